#include "core/bench/accuracy.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "core/bench/contender.h"
#include "core/bench/reference.h"
#include "core/engine/backend_loader.h"

namespace linalg::bench {
namespace {

constexpr int64_t kItems = 40;
constexpr uint64_t kSeed = 1;

std::vector<const Operation*> DenseOperations() {
  std::vector<const Operation*> operations = MeasuredOperations();
  std::erase_if(operations, [](const Operation* operation) { return operation->signature.is_sparse(); });
  return operations;
}

// A right result from the CPU back end, for tests to spoil. One size is checked whole, and one on a sample.
class BenchAccuracy : public testing::TestWithParam<std::tuple<const Operation*, int64_t>> {
 protected:
  BenchAccuracy()
      : machine_(Machine::Create(LoadBackend("cpu", {}).value(), FillOnHost).value()),
        problem_(MakeProblem(machine_,
                             {.operation = std::get<0>(GetParam()), .n = std::get<1>(GetParam()), .count = kItems},
                             kSeed)
                     .value()),
        own_(OwnContender(machine_, problem_).value()) {}

  void SetUp() override { ASSERT_TRUE(own_.run(kItems).ok()); }

  bool ErrorIsSmall() { return WorstError(machine_, problem_, own_.results, kSeed).value() < ErrorLimit(problem_); }
  bool MatchesLapack() { return DifferenceFromLapack(machine_, problem_, own_.results).value() < 1e-9; }
  bool InfoPasses() { return InfoIsRight(machine_, problem_, own_.results, kSeed).value(); }

  Machine machine_;
  Problem problem_;
  Contender own_;
};

TEST_P(BenchAccuracy, OneWrongElementAtEitherEndIsNoticed) {
  const MatrixBatch& result = own_.results[0];
  for (double* element : {result.item<double>(0), result.item<double>(kItems) - 1}) {
    const double right = *element;
    ASSERT_TRUE(ErrorIsSmall() && MatchesLapack());
    for (const double wrong : {right + 1e-5, std::numeric_limits<double>::quiet_NaN()}) {
      *element = wrong;
      EXPECT_FALSE(ErrorIsSmall()) << wrong;
      EXPECT_FALSE(MatchesLapack()) << wrong;
    }
    *element = right;
  }
}

TEST_P(BenchAccuracy, WrongInfoAndPivotsAreNoticed) {
  ASSERT_TRUE(InfoPasses());
  const std::vector<Parameter>& results = problem_.operation->signature.results;
  if (const auto info = FindParameter(results, "info")) {
    for (const auto& [item, value] : {std::pair(kItems - 1, 1), std::pair(kItems / 2, -1)}) {
      *own_.results[*info].item<int32_t>(item) = value;
      EXPECT_FALSE(InfoPasses()) << value;
      *own_.results[*info].item<int32_t>(item) = 0;
    }
  }
  if (const auto pivots = FindParameter(results, "pivots")) {
    int32_t& first = *own_.results[*pivots].item<int32_t>(0);
    for (const int64_t wrong : {first % problem_.n + 1, int64_t{0}, problem_.n + 1}) {
      first = wrong;
      EXPECT_FALSE(ErrorIsSmall()) << wrong;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, BenchAccuracy,
                         testing::Combine(testing::ValuesIn(DenseOperations()), testing::Values(5, 70)),
                         [](const auto& test) {
                           return std::string(std::get<0>(test.param)->name) + "_" +
                                  std::to_string(std::get<1>(test.param));
                         });

}  // namespace
}  // namespace linalg::bench
