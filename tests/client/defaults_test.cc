// What the client does where a default would give a wrong answer.
#include <cmath>
#include <vector>

#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Gt;
using ::testing::Lt;
using ::testing::Pointwise;

class Defaults : public ClientTest {
 protected:
  static Array<const double> Square(const std::vector<double>& elements) {
    const auto order = static_cast<int64_t>(std::sqrt(elements.size()));
    return Dense(elements.data(), {order, order});
  }

  std::vector<double> x_;
};

TEST_F(Defaults, AMatrixThatIsSingularToWorkingPrecisionFails) {
  const double next = std::nextafter(1.0, 2.0);
  const std::vector<double> elements = {1, 1, 1, next};
  const auto a = Square(elements);
  const std::vector<double> b = {1, 0};
  Resident lu, pivots, c;
  EXPECT_EQ(Must(client_.LuFactor(a, lu, pivots, best_device_)).failed_items, 0);
  EXPECT_EQ(Must(client_.Cholesky(a, c, {}, best_device_)).failed_items, 0);
  const auto expect_flagged = [&](const absl::StatusOr<Report>& report) {
    EXPECT_THAT(Must(report).info(), ElementsAre(3));
    EXPECT_EQ(report->failed_items, 1);
    EXPECT_NEAR(x_[0], 1 / (next - 1), 4);
  };
  expect_flagged(client_.Solve(a, b, x_, {}, best_device_));
  expect_flagged(client_.PositiveSolve(a, b, x_, {}, best_device_));
  expect_flagged(client_.SolveWithReport(a, b, x_, {}, best_device_));
  expect_flagged(client_.LuSolve(lu, pivots, b, x_, {}, best_device_));
  expect_flagged(client_.CholeskySolve(c, b, x_, {}, best_device_));
  expect_flagged(client_.Inverse(a, x_, best_device_));
}

TEST_F(Defaults, TheErrorBoundIgnoresScaling) {
  const std::vector<double> elements = {2e60, 1, 1, 3e-60};
  const std::vector<double> b = {3e30, 4e-30};
  for (const Report& report : {Must(client_.SolveWithReport(Square(elements), b, x_, {}, best_device_)),
                               Must(client_.PositiveSolveWithReport(Square(elements), b, x_, {}, best_device_))}) {
    EXPECT_EQ(report.failed_items, 0);
    EXPECT_THAT(report.rcond(), ElementsAre(Lt(1e-100)));
    EXPECT_THAT(report.error_bound(), ElementsAre(testing::AllOf(Gt(1e-16), Lt(1e-14))));
  }
}

TEST_F(Defaults, ScaledColumnsGiveScaledRowsOfTheInverse) {
  const std::vector<double> elements = {2e200, 1e-200, 1e200, 3e-200};
  Must(client_.Inverse(Square(elements), x_, best_device_));
  EXPECT_THAT((std::vector{x_[0] * 1e200, x_[1] * 1e200, x_[2] * 1e-200, x_[3] * 1e-200}),
              Pointwise(DoubleNear(1e-15), {0.6, -0.2, -0.2, 0.4}));
}

TEST_F(Defaults, ATriangleThatIsLeftOutIsChecked) {
  const std::vector<double> upper = {2, 1, 0, 2};
  const std::vector<double> unsymmetric = {4, 3, 1, 4};
  const std::vector<double> b = {4, 2};
  const auto refused = [](const absl::StatusOr<Report>& report) {
    return Fails(report, Reason::kInvalidParameter, "name the triangle");
  };
  EXPECT_TRUE(refused(client_.TriangularSolve(Square(upper), b, x_, {}, best_device_)));
  EXPECT_TRUE(refused(client_.CholeskySolve(Square(upper), b, x_, {}, best_device_)));
  EXPECT_TRUE(refused(client_.PositiveSolve(Square(unsymmetric), b, x_, {}, best_device_)));
  EXPECT_TRUE(refused(client_.PositiveSolveWithReport(Square(unsymmetric), b, x_, {}, best_device_)));
  EXPECT_TRUE(refused(client_.Cholesky(Square(unsymmetric), x_, {}, best_device_)));
  Must(client_.TriangularSolve(Square(upper), b, x_, {.triangle = Triangle::kLower}, best_device_));
  EXPECT_THAT(x_, ElementsAre(2, 1));
}

TEST_F(Defaults, AnAddendNeedsBeta) {
  const std::vector<double> elements = {1, 2, 3, 4};
  const auto a = Square(elements);
  const std::vector<double> v = {1, 1};
  EXPECT_TRUE(Fails(client_.Gemm(a, a, x_, {.c = a}), Reason::kInvalidParameter, "beta is required"));
  EXPECT_TRUE(Fails(client_.Gemv(a, v, x_, {.y = v}), Reason::kInvalidParameter, "beta is required"));
  Must(client_.Gemv(a, v, x_, {.beta = 0, .y = v}));
  EXPECT_THAT(x_, ElementsAre(3, 7));
  Must(client_.Gemv(a, v, x_, {.beta = {2, 0}, .y = v}));
  EXPECT_THAT(x_, ElementsAre(5, 9));
}

TEST_F(Defaults, AnIterationGoesOnUntilEveryRowIsSolved) {
  const std::vector<int32_t> offsets = {0, 1, 3, 5};
  const std::vector<int32_t> indices = {0, 1, 2, 1, 2};
  const std::vector<double> values = {1, 2e-10, 1e-10, 1e-10, 3e-10};
  const std::vector<double> b = {1, 3e-10, 4e-10};
  const SparsePattern pattern({.format = SparseFormat::kCsr}, 3, 3, {.offsets = offsets, .indices = indices});
  EXPECT_EQ(Must(client_.IterativeSolve({pattern, values}, b, x_, {}, best_device_)).failed_items, 0);
  EXPECT_THAT(x_, Each(DoubleNear(1, 1e-14)));
}

TEST_F(Defaults, ABufferThatIsRefilledBetweenStepsIsAMistake) {
  std::vector<double> buffer(12, 1);
  const std::vector<Input> views = {buffer, Strided(buffer.data(), {2, 2}, {1, 6}), Dense(buffer.data() + 6, {3})};
  for (const Input& first : views) {
    for (const Input& second : views) {
      Program program;
      program.Add(first, 1);
      ++buffer[7];
      program.Store(program.Add(second, 1), x_);
      EXPECT_TRUE(Fails(client_.Run(program), Reason::kInvalidProgram, "has changed since an earlier step"));
    }
  }
}

TEST_F(Defaults, ABufferMayBeFilledPartByPartAndBetweenRuns) {
  std::vector<double> buffer(4);
  std::vector<double> second;
  Program program;
  const auto even = Strided(buffer.data(), {2}, {2});
  program.Store(program.Add(even, even), x_);
  buffer[1] = buffer[3] = 5;
  program.Store(program.Add(Strided(buffer.data() + 1, {2}, {2}), even), second);
  buffer[2] = 1;
  Must(client_.Run(program));
  EXPECT_THAT(x_, ElementsAre(0, 2));
  EXPECT_THAT(second, ElementsAre(5, 6));
}

}  // namespace
}  // namespace linalgd::test
