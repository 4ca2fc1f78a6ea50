#include <gtest/gtest.h>

#include <limits>

#include "core/backend/backend_loader.h"
#include "core/bench/accuracy/accuracy.h"
#include "core/bench/candidate.h"

namespace linalg::bench {
namespace {

constexpr int64_t kItems = 40;
constexpr uint64_t kSeed = 1;

std::vector<const Operation*> SparseOperations() {
  std::vector<const Operation*> operations = MeasuredOperations();
  std::erase_if(operations, [](const Operation* operation) { return !operation->signature.is_sparse(); });
  return operations;
}

// A right result from the CPU back end, for tests to spoil.
class BenchSparseAccuracy : public testing::TestWithParam<const Operation*> {
 protected:
  void Solve(const std::string& pattern, int64_t count) {
    Case spec{.operation = GetParam(), .count = count, .source = MakeSparseSource(pattern)};
    spec.n = spec.source->n();
    spec.right_hand_sides = spec.columns_axis() != 0 ? 3 : 1;
    problem_ = MakeProblem(machine_, spec, kSeed);
    own_ = OwnCandidate(machine_, problem_);
    own_.run(count);
    ASSERT_TRUE(ErrorIsSmall());
  }

  bool ErrorIsSmall() { return WorstError(machine_, problem_, own_.results, kSeed) < problem_.check().limit; }

  void ExpectNoticed(double& element) {
    const double right = element;
    for (const double wrong : {right + 1e-5, std::numeric_limits<double>::quiet_NaN()}) {
      element = wrong;
      EXPECT_FALSE(ErrorIsSmall()) << wrong << " for " << right;
    }
    element = right;
  }

  Machine machine_ = Machine(LoadBackend("cpu", {}).value());
  Problem problem_{{.operation = &OperationNamed("solve"), .n = 1}};
  Candidate own_;
};

TEST_P(BenchSparseAccuracy, EveryWrongElementOfASmallItemIsNoticed) {
  ASSERT_NO_FATAL_FAILURE(Solve("random:12:5", 1));
  const MatrixBatch& result = own_.results[0];
  for (int64_t position = 0; position < result.item_stride; ++position) ExpectNoticed(result.item<double>(0)[position]);
}

TEST_P(BenchSparseAccuracy, EitherEndOfASampledBatchIsChecked) {
  ASSERT_NO_FATAL_FAILURE(Solve("grid2d:20", kItems));
  ExpectNoticed(own_.results[0].item<double>(0)[0]);
  ExpectNoticed(own_.results[0].item<double>(kItems)[-1]);
}

TEST_P(BenchSparseAccuracy, AnyFlaggedItemIsNoticed) {
  ASSERT_NO_FATAL_FAILURE(Solve("grid2d:3", kItems));
  ASSERT_TRUE(InfoIsRight(machine_, problem_, own_.results, kSeed));
  const auto info = FindParameter(GetParam()->signature.results, "info");
  for (int64_t item = 0; info && item < kItems; ++item) {
    *own_.results[*info].item<int32_t>(item) = 1;
    EXPECT_FALSE(InfoIsRight(machine_, problem_, own_.results, kSeed)) << item;
    *own_.results[*info].item<int32_t>(item) = 0;
  }
}

INSTANTIATE_TEST_SUITE_P(All, BenchSparseAccuracy, testing::ValuesIn(SparseOperations()),
                         [](const auto& test) { return std::string(test.param->name); });

}  // namespace
}  // namespace linalg::bench
