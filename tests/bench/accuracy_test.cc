#include "core/bench/accuracy/accuracy.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <utility>

#include "core/backend/backend_loader.h"
#include "core/bench/candidate.h"
#include "core/bench/measure.h"

namespace linalg::bench {
namespace {

constexpr int64_t kItems = 40;
constexpr uint64_t kSeed = 1;

std::vector<const Operation*> DenseOperations() {
  std::vector<const Operation*> operations = MeasuredOperations();
  std::erase_if(operations, [](const Operation* operation) { return operation->signature.is_sparse(); });
  return operations;
}

Machine CpuMachine() { return Machine(LoadBackend("cpu", {}).value()); }

// A right result from the CPU back end, for tests to spoil.
class Solved {
 public:
  Solved(std::string_view name, int64_t n, DType converted = DType::kFloat64, int64_t count = kItems)
      : machine_(CpuMachine()),
        problem_(MakeProblem(
            machine_, {.operation = &OperationNamed(name), .n = n, .count = count, .options = {.dtype = converted}},
            kSeed)),
        own_(OwnCandidate(machine_, problem_)) {
    own_.run(count);
    EXPECT_TRUE(ErrorIsSmall());
  }

  bool ErrorIsSmall() { return WorstError(machine_, problem_, own_.results, kSeed) < problem_.check().limit; }
  // `otherwise` is for an operation that LAPACK lacks.
  bool MatchesLapack(bool otherwise) {
    const std::optional<double> difference = DifferenceFromLapack(machine_, problem_, own_.results);
    return difference ? *difference < 1e-9 : otherwise;
  }
  bool InfoPasses() { return InfoIsRight(machine_, problem_, own_.results, kSeed); }

  template <class T = double>
  T* FirstItem(size_t result) {
    return own_.results[result].item<T>(0);
  }

  template <class T>
  bool Notices(T& element, T wrong) {
    const T right = std::exchange(element, wrong);
    const bool noticed = !ErrorIsSmall();
    element = right;
    return noticed;
  }

 protected:
  Machine machine_;
  Problem problem_;
  Candidate own_;
};

// One size is checked whole, and one on a sample.
class BenchAccuracy : public testing::TestWithParam<std::tuple<const Operation*, int64_t>>, public Solved {
 protected:
  BenchAccuracy() : Solved(std::get<0>(GetParam())->name, std::get<1>(GetParam())) {}
};

TEST_P(BenchAccuracy, OneWrongElementAtEitherEndIsNoticed) {
  const MatrixBatch& result = own_.results[0];
  for (double* element :
       {result.item<double>(0), result.item<double>(IsComplex(result.dtype) ? 2 * kItems : kItems) - 1}) {
    const double right = *element;
    ASSERT_TRUE(ErrorIsSmall() && MatchesLapack(true));
    for (const double wrong : {right + 1e-5, std::numeric_limits<double>::quiet_NaN()}) {
      *element = wrong;
      EXPECT_FALSE(ErrorIsSmall()) << wrong;
      EXPECT_FALSE(MatchesLapack(false)) << wrong;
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
                         testing::Combine(testing::ValuesIn(DenseOperations()), testing::Values(5, 33)),
                         [](const auto& test) {
                           return std::string(std::get<0>(test.param)->name) + "_" +
                                  std::to_string(std::get<1>(test.param));
                         });

TEST(BenchChecks, ItemsTooLargeToCopyAreReadRowByRow) {
  for (const char* name :
       {"gemm", "lu_factor", "lu_solve", "cholesky", "det", "least_squares", "positive_solve_with_report"}) {
    Solved solved(name, 400, DType::kFloat64, /*count=*/1);
    EXPECT_TRUE(solved.Notices(*solved.FirstItem(0), *solved.FirstItem(0) * (1 + 1e-5))) << name;
  }
}

TEST(BenchChecks, CholeskyNeedsZerosAndAPositiveDiagonal) {
  Solved solved("cholesky", 5);
  double* const factor = solved.FirstItem(0);
  EXPECT_TRUE(solved.Notices(factor[1], 1e-30));
  EXPECT_TRUE(solved.Notices(factor[24], -factor[24]));
}

TEST(BenchChecks, DeterminantsNeedTheirSignAndLogarithm) {
  for (const int64_t n : {5, 200}) {
    Solved slogdet("slogdet", n);
    EXPECT_TRUE(slogdet.Notices(*slogdet.FirstItem(0), -*slogdet.FirstItem(0)));
    EXPECT_TRUE(slogdet.Notices(*slogdet.FirstItem(1), *slogdet.FirstItem(1) + 1e-6));
  }
}

TEST(BenchChecks, ReportsNeedTrueFigures) {
  for (const char* name : {"solve_with_report", "positive_solve_with_report"}) {
    Solved solved(name, 5);
    double& backward_error = *solved.FirstItem(2);
    double& rcond = *solved.FirstItem(3);
    for (const double wrong : {1e-12, -1e-17, std::nan("")})
      EXPECT_TRUE(solved.Notices(backward_error, wrong)) << wrong;
    for (const double wrong : {0.0, rcond / 100, rcond * 100, std::nan("")})
      EXPECT_TRUE(solved.Notices(rcond, wrong)) << wrong;
  }
}

TEST(BenchChecks, AstypeMustRoundToNearest) {
  Solved solved("astype", 5, DType::kFloat32);
  float& element = *solved.FirstItem<float>(0);
  for (const float direction : {-2.0F, 2.0F}) EXPECT_TRUE(solved.Notices(element, std::nextafter(element, direction)));
}

// Offers routines that fail, do nothing, and solve with the back end's own kernel.
class UnreliableVendor final : public Vendor {
 public:
  std::vector<Routine> RoutinesFor(const Problem& /*problem*/) override {
    const auto answering = [](const absl::Status& status) {
      return [status](const VendorJob& /*job*/) { return [status](int64_t /*count*/) { ThrowIfError(status); }; };
    };
    const auto solving = [](const VendorJob& job) {
      return job.machine.PrepareKernel(job.problem.operation->name, job.problem.count, job.problem.operands,
                                       job.results);
    };
    return {{.name = "failing", .prepare = answering(absl::InternalError("refused"))},
            {.name = "idle", .prepare = answering(absl::OkStatus())},
            {.name = "right", .prepare = solving, .last_resort = true},
            {.name = "needless", .prepare = answering(absl::InternalError("refused")), .last_resort = true}};
  }

  void Copy(void* /*destination*/, const void* /*source*/, int64_t /*bytes*/) override { Throw("no copy is timed"); }
  void Wait() override {}
};

TEST(BenchChecks, RoutinesThatFailOrAreWrongAreLeftOutVisibly) {
  Machine machine = CpuMachine();
  UnreliableVendor vendor;
  testing::internal::CaptureStderr();
  const auto measurement =
      Measure(machine, &vendor, {.operation = &OperationNamed("positive_solve"), .n = 5, .count = kItems}, {}, kSeed);
  const std::string said = testing::internal::GetCapturedStderr();
  EXPECT_EQ(measurement.vendor.value_or(Score{}).name, "right");
  EXPECT_NE(said.find("failing is left out of positive_solve of float64 at n = 5: refused"), std::string::npos) << said;
  EXPECT_NE(said.find("idle is left out of positive_solve of float64 at n = 5: its result is wrong"), std::string::npos)
      << said;
  EXPECT_EQ(said.find("needless"), std::string::npos) << said;
}

}  // namespace
}  // namespace linalg::bench
