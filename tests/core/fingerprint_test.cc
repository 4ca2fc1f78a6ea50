#include "core/engine/store/fingerprint.h"

#include <gtest/gtest.h>

#include <set>

#include "core/ops/registry.h"

namespace linalg {
namespace {

// Whatever their hashes, such calls must not be taken for one another.
TEST(Fingerprint, CallsWithOtherOutcomesHaveOtherOutlines) {
  const Step solve{.name = "s", .operation = &OperationNamed("solve")};
  const std::vector<Program> programs = {{},
                                         {.outputs = {{.ref = "a"}}},
                                         {.outputs = {{.ref = "a"}, {.ref = "b"}}},
                                         {.outputs = {{.ref = "a>0 1:b"}}},
                                         {.outputs = {{.ref = "a", .destination = WriteOutput{}}}},
                                         {.steps = {solve}},
                                         {.steps = {solve}, .omit_info = true},
                                         {.steps = {{.name = "s", .operation = &OperationNamed("gemm")}}}};
  std::set<std::string> outlines = {Fingerprint::Of(AllocateSpec{}).outline, Fingerprint::Of(AnalyzeSpec{}).outline,
                                    Fingerprint::Of(ConvertSpec{}).outline};
  for (const Program& program : programs) outlines.insert(Fingerprint::Of(program).outline);
  EXPECT_EQ(outlines.size(), programs.size() + 3);
}

}  // namespace
}  // namespace linalg
