// The operations of solvers.proto, and Astype: their options, their reports, and both whole and in chunks.
#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

using Complex = std::complex<double>;
using ::testing::DoubleNear;
using ::testing::IsNan;
using ::testing::Pointwise;

constexpr int64_t kItems = 40;  // Several chunks of `chunked_`.
constexpr int64_t kOrder = 3;
constexpr std::array kTriangles = {Triangle::kLower, Triangle::kUpper};

// One triangle of `a`, with `rest` in the other.
Tensor<Complex> Masked(const Tensor<Complex>& a, Triangle triangle, Complex rest) {
  return Tabulate(a.shape(), [&](const Dims& i) {
    return (triangle == Triangle::kLower ? i[1] >= i[2] : i[1] <= i[2]) ? a[i] : rest;
  });
}

// Item i is diag(1, corners[i]).
Tensor<> WithCorners(const std::vector<double>& corners) {
  return Tabulate({std::ssize(corners), 2, 2}, [&](const Dims& i) {
    if (i[1] != i[2]) return 0.0;
    return i[1] == 0 ? 1 : corners[i[0]];
  });
}

class Solvers : public ClientTest {
 protected:
  // Well conditioned, with a real and positive diagonal.
  Tensor<Complex> Factor(Triangle triangle) {
    Tensor<Complex> a = Any<Complex>({kItems, kOrder, kOrder});
    ForEachIndex({kItems, kOrder}, [&](const Dims& i) { a[{i[0], i[1], i[1]}] = Between(random_, 10, 20); });
    return Masked(a, triangle, 0);
  }

  // Checks that solve(client, x) gives `expected`, whether or not the batch is cut.
  template <class Solve>
  void ExpectResult(const Tensor<Complex>& expected, Solve solve) {
    for (const Client* client : {&client_, &chunked_}) {
      auto x = Blank<Complex>(expected.shape());
      const Report report = Must(solve(*client, x.array()));
      EXPECT_TRUE(Matches(x, expected, kRounding));
      EXPECT_EQ(report.info(), std::vector<int32_t>(kItems, 0));
      EXPECT_EQ(ChunksOf(report) > 1, client == &chunked_);
    }
  }
};

TEST_F(Solvers, CholeskyAndItsSolvesReadOneTriangle) {
  for (const Triangle triangle : kTriangles) {
    const CholeskyOptions options{.triangle = triangle};
    const auto c = Factor(triangle);
    const auto adjoint = Transposed(c, /*conjugate=*/true);
    const auto whole = triangle == Triangle::kLower ? Product(c, adjoint) : Product(adjoint, c);
    const auto a = Masked(whole, triangle, NAN);
    const auto x = Any<Complex>({kItems, kOrder, 2});
    const auto b = Product(whole, x);
    Resident kept;
    Must(chunked_.Cholesky(a.array(), kept, options, best_device_));

    ExpectResult(c, [&](const Client& client, const Output& out) {
      return client.Cholesky(a.array(), out, options, best_device_);
    });
    ExpectResult(x, [&](const Client& client, const Output& out) {
      return client.CholeskySolve(kept, b.array(), out, options, best_device_);
    });
    for (const auto solve : {&Client::PositiveSolve, &Client::PositiveSolveWithReport}) {
      ExpectResult(x, [&](const Client& client, const Output& out) {
        return (client.*solve)(a.array(), b.array(), out, options, best_device_);
      });
    }
  }
}

TEST_F(Solvers, TriangularSolve) {
  const auto x = Any<Complex>({kItems, kOrder, 2});
  for (const Triangle triangle : kTriangles) {
    const auto factor = Factor(triangle);
    const auto a = Masked(factor, triangle, NAN);
    for (const bool unit : {false, true}) {
      const auto t = Tabulate(a.shape(), [&](const Dims& i) { return unit && i[1] == i[2] ? 1 : factor[i]; });
      for (const Transpose trans : kTransposes) {
        const auto b = Product(Applied(trans, t), x);
        ExpectResult(x, [&](const Client& client, const Output& out) {
          return client.TriangularSolve(a.array(), b.array(), out,
                                        {.triangle = triangle, .unit_diagonal = unit, .trans = trans}, best_device_);
        });
      }
    }
  }
}

TEST_F(Solvers, AnInverseFeedsLaterSteps) {
  const auto a = Invertible<Complex>({kItems, kOrder, kOrder});
  const auto x = Any<Complex>({kItems, kOrder, 2});
  const auto b = Product(a, x);
  ExpectResult(x, [&](const Client& client, const Output& out) {
    Program program;
    program.Store(program.Gemm(program.Inverse(a.array()), b.array()), out);
    return client.Run(program, best_device_);
  });
  double reciprocal = 0;
  Must(client_.Inverse(Tabulate({1, 1}, [](const Dims&) { return 4.0; }).array(), reciprocal));
  EXPECT_EQ(reciprocal, 0.25);
}

TEST_F(Solvers, LeastSquaresAveragesRepeatedEquations) {
  const auto square = Invertible<Complex>({kItems, kOrder, kOrder});
  const auto x = Any<Complex>({kItems, kOrder, 2});
  const auto a = Tabulate({kItems, 2 * kOrder, kOrder}, [&](const Dims& i) { return square[{i[0], i[1] / 2, i[2]}]; });
  const auto exact = Product(a, x);
  const auto b = Tabulate(exact.shape(), [&](const Dims& i) { return exact[i] + (i[1] % 2 == 0 ? 5.0 : -5.0); });
  ExpectResult(x, [&](const Client& client, const Output& out) {
    return client.LeastSquares(a.array(), b.array(), out, {}, best_device_);
  });
}

TEST_F(Solvers, TheToleranceDecidesWhatIsRankDeficient) {
  const auto failures = [&](double angle, const LeastSquaresOptions& options) {
    const std::array<double, 4> a = {1, 1, 0, angle};
    std::vector<double> x;
    return Must(client_.LeastSquares(Dense(a.data(), {2, 2}), std::vector{1.0, 0.0}, x, options)).failed_items;
  };
  EXPECT_EQ(failures(1e-6, {}), 0);
  EXPECT_EQ(failures(1e-6, {.tolerance = 1e-3}), 1);
  EXPECT_EQ(failures(1e-20, {}), 1);
  EXPECT_EQ(failures(1e-20, {.tolerance = 0}), 0);
}

TEST_F(Solvers, DeterminantsOfChunksLandInTheirPlaces) {
  const auto a = Invertible<Complex>({kItems, 2, 2});
  const auto det = Tabulate({kItems}, [&](const Dims& i) {
    return a[{i[0], 0, 0}] * a[{i[0], 1, 1}] - a[{i[0], 0, 1}] * a[{i[0], 1, 0}];
  });
  ExpectResult(det, [&](const Client& client, const Output& out) { return client.Det(a.array(), out, best_device_); });

  const auto sign = Tabulate({kItems}, [&](const Dims& i) { return det[i] / std::abs(det[i]); });
  const auto logarithm = Tabulate({kItems}, [&](const Dims& i) { return std::log(std::abs(det[i])); });
  Resident kept;
  ExpectResult(sign, [&](const Client& client, const Output& out) {
    return client.Slogdet(a.array(), out, kept, best_device_);
  });
  auto fetched = Blank({kItems});
  Must(client_.Get(kept, fetched.array()));
  EXPECT_TRUE(Matches(fetched, logarithm, kRounding));
}

TEST_F(Solvers, EachOperationSaysWhichItemsFailed) {
  const auto matrices = WithCorners({4, 0, -1, NAN});
  const Array<const double> a = matrices.array();
  const std::vector<double> b = {1, 1};
  std::vector<double> x;
  const auto verdict = [](const absl::StatusOr<Report>& report) {
    return std::pair(Must(report).info(), report->failed_items);
  };
  using Verdict = std::pair<std::vector<int32_t>, int64_t>;
  const Verdict indefinite({0, 2, 2, -1}, 3);
  EXPECT_EQ(verdict(client_.Cholesky(a, x)), indefinite);
  EXPECT_EQ(verdict(client_.PositiveSolve(a, b, x)), indefinite);
  EXPECT_EQ(verdict(client_.PositiveSolveWithReport(a, b, x)), indefinite);
  const Verdict singular({0, 2, 0, -1}, 2);
  EXPECT_EQ(verdict(client_.CholeskySolve(a, b, x)), singular);
  EXPECT_EQ(verdict(client_.TriangularSolve(a, b, x)), singular);
  EXPECT_EQ(verdict(client_.Inverse(a, x)), singular);
  EXPECT_EQ(verdict(client_.LeastSquares(a, b, x)), singular);
  EXPECT_EQ(verdict(client_.SolveWithReport(a, b, x)), singular);
  const Verdict not_finite({0, 2, 0, -1}, 1);
  EXPECT_EQ(verdict(client_.Slogdet(a, {}, x)), not_finite);
  EXPECT_EQ(verdict(client_.Det(a, x)), not_finite);
  EXPECT_THAT(x, ElementsAre(4, 0, -1, IsNan()));

  Program program;
  program.Store(program.Det(program.Add(a, 0)), x);
  program.Cholesky(a);
  EXPECT_EQ(Must(client_.Run(program)).failed_items, not_finite.second + indefinite.second);
  EXPECT_EQ(Must(client_.Run(program, {.omit_info = true})).failed_items, 0);
}

TEST_F(Solvers, AReportHasFiguresForEachItem) {
  std::vector<double> corners(kItems);
  for (int i = 0; i < kItems; ++i) corners[i] = 1.0 / (i + 1);
  const auto a = WithCorners(corners);
  const std::vector<double> b = {1, 1};
  Resident x;
  for (const Report& report : {Must(chunked_.SolveWithReport(a.array(), b, x, {}, best_device_)),
                               Must(chunked_.PositiveSolveWithReport(a.array(), b, x, {}, best_device_))}) {
    EXPECT_GT(ChunksOf(report), 1);
    EXPECT_THAT(report.rcond(), Pointwise(DoubleNear(kRounding), corners));
    EXPECT_THAT(report.backward_error(), Pointwise(DoubleNear(1e-15), std::vector<double>(kItems, 0)));
  }
  EXPECT_THAT(Must(client_.SolveWithReport(a.array(), b, x, {}, {.omit_info = true})).rcond(), IsEmpty());
}

TEST_F(Solvers, SolveWithReportTransposes) {
  const auto a = Invertible<Complex>({kItems, kOrder, kOrder});
  const auto x = Any<Complex>({kItems, kOrder, 2});
  for (const Transpose trans : kTransposes) {
    const auto b = Product(Applied(trans, a), x);
    ExpectResult(x, [&](const Client& client, const Output& out) {
      return client.SolveWithReport(a.array(), b.array(), out, {.trans = trans}, best_device_);
    });
  }
}

TEST_F(Solvers, AstypeIsCutAlongAnyAxis) {
  const auto a = Any({30, 50});
  Resident narrow;
  EXPECT_GT(ChunksOf(Must(chunked_.Astype(a.array(), DType::kFloat16, narrow, best_device_))), 1);
  EXPECT_EQ(narrow.dtype(), DType::kFloat16);
  auto wide = Blank<Complex>(a.shape());
  EXPECT_GT(ChunksOf(Must(chunked_.Astype(narrow, DType::kComplex128, wide.array(), best_device_))), 1);
  EXPECT_TRUE(Matches(wide, Tabulate(a.shape(), [&](const Dims& i) { return Complex(a[i]); })));
}

TEST_F(Solvers, BadArgumentsAreExplained) {
  const auto wide = Any({2, 3});
  const auto tall = Any({3, 2});
  std::vector<double> out;
  double number = 0;
  EXPECT_TRUE(Fails(client_.Cholesky(wide.array(), out), Reason::kShapeMismatch, "must be square"));
  EXPECT_TRUE(Fails(client_.LeastSquares(wide.array(), tall.array(), out), Reason::kShapeMismatch, "needs 2 rows"));
  EXPECT_TRUE(Fails(client_.LeastSquares(tall.array(), tall.array(), out, {.tolerance = -1}), Reason::kInvalidParameter,
                    "tolerance"));
  EXPECT_TRUE(Fails(client_.Det(Any({2, 3, 3}).array(), number), Reason::kShapeMismatch, "[2]"));
  EXPECT_TRUE(Fails(client_.Astype(Complex(0, 1), DType::kFloat64, out), Reason::kUnsupportedDtype, "imaginary"));
  EXPECT_TRUE(Fails(client_.Astype(1, DType::kFloat32, out), Reason::kUnsupportedDtype, "destination is float64"));
}

}  // namespace
}  // namespace linalgd::test
