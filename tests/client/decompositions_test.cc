// The methods for decompositions, matrix functions and bands: their options, and several results whole and in chunks.
#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

using Complex = std::complex<double>;
using ::testing::DoubleNear;
using ::testing::Pointwise;
using ::testing::UnorderedElementsAre;

constexpr int64_t kItems = 40;  // Several chunks of `chunked_`.

// m diag(d), for each item.
template <class T>
Tensor<Complex> Scaled(const Tensor<Complex>& m, const Tensor<T>& d) {
  return Tabulate(m.shape(), [&](const Dims& i) { return m[i] * d[{i[0], i[2]}]; });
}

auto AreNear(const std::vector<double>& expected) { return Pointwise(DoubleNear(kRounding), expected); }

class Decompositions : public ClientTest {
 protected:
  // Calls check() after each of call(client), for a batch that goes whole and for one that is cut.
  template <class Call, class Check>
  void WholeAndCut(Call call, Check check) {
    for (const Client* client : {&client_, &chunked_}) {
      const Report report = Must(call(*client));
      EXPECT_EQ(report.info(), std::vector<int32_t>(kItems, 0));
      EXPECT_EQ(ChunksOf(report) > 1, client == &chunked_);
      check();
    }
  }

  // A matrix of two columns.
  static Array<const double> Rows(const std::vector<double>& numbers) {
    return Dense(numbers.data(), {std::ssize(numbers) / 2, 2});
  }

  std::vector<double> out_;
};

TEST_F(Decompositions, EighAndEigGiveAValueForEachVector) {
  const auto a = Any<Complex>({kItems, 3, 3});
  const auto hermitian = Product(a, Transposed(a, /*conjugate=*/true));
  auto real_w = Blank({kItems, 3});
  auto w = Blank<Complex>({kItems, 3});
  auto v = Blank<Complex>(a.shape());
  WholeAndCut([&](const Client& client) { return client.Eigh(hermitian.array(), real_w.array(), v.array(), {}, best_device_); },
              [&] { EXPECT_TRUE(Matches(Product(hermitian, v), Scaled(v, real_w), kRounding)); });
  WholeAndCut([&](const Client& client) { return client.Eig(a.array(), w.array(), v.array(), best_device_); },
              [&] { EXPECT_TRUE(Matches(Product(a, v), Scaled(v, w), kRounding)); });
  std::vector<Complex> values;
  Must(client_.Eigvals(Rows({0, -1, 1, 0}), values, best_device_));
  EXPECT_THAT(values, UnorderedElementsAre(Complex(0, 1), Complex(0, -1)));
}

TEST_F(Decompositions, EighReadsTheNamedTriangleOfBothMatrices) {
  const std::vector<double> a = {2, 50, 1, 2};
  const std::vector<double> upper = {2, 1, 0, 2};
  Must(client_.Eigvalsh(Rows(a), out_, {}, best_device_));
  EXPECT_THAT(out_, AreNear({1, 3}));
  Must(client_.Eigh(Rows(a), out_, {}, {.triangle = Triangle::kUpper, .b = Rows(upper)}, best_device_));
  EXPECT_THAT(out_, AreNear({-48, 52.0 / 3}));
  EXPECT_TRUE(Fails(client_.Eigvalsh(Rows(upper), out_), Reason::kInvalidParameter, "but a holds a matrix that is upper"));
  EXPECT_TRUE(Fails(client_.Eigvalsh(Rows(a), out_, {.b = Rows(upper)}), Reason::kInvalidParameter, "but b holds"));
  EXPECT_TRUE(Fails(client_.Pinv(Rows(upper), out_, {.hermitian = true}), Reason::kInvalidParameter, "with hermitian"));
}

TEST_F(Decompositions, TheFactorsOfSvdAndQrMultiplyOut) {
  const auto a = Any<Complex>({kItems, 4, 2});
  auto u = Blank<Complex>(a.shape());
  auto s = Blank({kItems, 2});
  auto right = Blank<Complex>({kItems, 2, 2});
  WholeAndCut(
      [&](const Client& client) { return client.Svd(a.array(), u.array(), s.array(), right.array(), {.full_matrices = false}, best_device_); },
      [&] { EXPECT_TRUE(Matches(Product(Scaled(u, s), right), a, kRounding)); });
  WholeAndCut([&](const Client& client) { return client.Qr(a.array(), u.array(), right.array(), {}, best_device_); },
              [&] { EXPECT_TRUE(Matches(Product(u, right), a, kRounding)); });

  auto no_q = Blank<Complex>({kItems, 4, 0});
  auto r = Blank<Complex>(right.shape());
  WholeAndCut([&](const Client& client) { return client.Qr(a.array(), no_q.array(), r.array(), {.mode = QrMode::kR}, best_device_); },
              [&] { EXPECT_TRUE(Matches(r, right, kRounding)); });
}

TEST_F(Decompositions, AProgramNamesTheirResults) {
  const std::vector<double> a = {2, 1, 1, 2};
  Program program;
  const Eigenpairs pairs = program.Eigh(Rows(a));
  const SvdResults factors = program.Svd(program.Dgmm(pairs.v, pairs.w));
  Resident kept;
  program.Store(factors.s, out_);
  program.Store(program.Qr(factors.u, {.mode = QrMode::kComplete}).r, kept);
  Must(client_.Run(program, best_device_));
  EXPECT_THAT(out_, AreNear({3, 1}));
  Must(client_.Svdvals(kept, out_, best_device_));
  EXPECT_THAT(out_, AreNear({1, 1}));
}

TEST_F(Decompositions, FunctionsOfAMatrixTakeTheirOptions) {
  const std::vector<double> a = {4, 0, 0, 1};
  int64_t rank = 0;
  double cond = 0;
  Must(client_.MatrixRank(Rows(a), rank, {.atol = 2}, best_device_));
  EXPECT_EQ(rank, 1);
  Must(client_.Cond(Rows(a), cond, {.norm = ConditionNorm::kMinusOne}, best_device_));
  EXPECT_EQ(cond, 0.25);
  Must(client_.Pinv(Rows(a), out_, {.rtol = 0.5}, best_device_));
  EXPECT_THAT(out_, AreNear({0.25, 0, 0, 0}));
  Must(client_.MatrixPower(Rows(a), -2, out_, best_device_));
  EXPECT_THAT(out_, AreNear({0.0625, 0, 0, 1}));
  Must(client_.Expm(Rows({0, 3, 0, 0}), out_, best_device_));
  EXPECT_THAT(out_, AreNear({1, 3, 0, 1}));
}

TEST_F(Decompositions, BandsAndShortestSolutions) {
  Must(client_.SolveBanded(Rows({2, 4, 1, NAN}), std::vector{2.0, 9.0}, /*lower=*/1, /*upper=*/0, out_, best_device_));
  EXPECT_THAT(out_, AreNear({1, 2}));
  Must(client_.LeastSquares(Rows({1, 2}), std::vector{5.0}, out_, {}, best_device_));
  EXPECT_THAT(out_, AreNear({1, 2}));
  Must(client_.LeastSquares(Rows({1, 2, 2, 4}), std::vector{5.0, 10.0}, out_, {.min_norm = true}, best_device_));
  EXPECT_THAT(out_, AreNear({1, 2}));
}

TEST_F(Decompositions, AFailedItemIsReportedByItsPlaceInTheBatch) {
  auto a = Any({kItems, 3, 3});
  a[{37, 1, 1}] = INFINITY;
  const Report report = Must(chunked_.Svd(a.array(), {}, out_, {}, {}, best_device_));
  ASSERT_EQ(report.failed_items, 1);
  EXPECT_EQ(report.info().at(37), -1);
}

}  // namespace
}  // namespace linalgd::test
