// Each operation with its options, on scattered memory, against plain loops.
#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

using Complex = std::complex<double>;
using Operations = ClientTest;

TEST_F(Operations, Gemm) {
  const auto a = Any<Complex>({5, 2, 3});
  const auto b = Any<Complex>({3, 4});
  const auto c = Any<Complex>({5, 2, 4});
  const Complex alpha(2, -1);
  const Complex beta(0, 3);
  const auto ab = Product(a, b);
  const auto expected = Tabulate(c.shape(), [&](const Dims& i) { return alpha * ab[i] + beta * c[i]; });
  for (const Transpose trans_a : kTransposes) {
    for (const Transpose trans_b : kTransposes) {
      auto result = Blank<Complex>(c.shape());
      Must(client_.Gemm(Applied(trans_a, a).array(), Applied(trans_b, b).array(), result.array(),
                        {.alpha = alpha, .beta = beta, .c = c.array(), .trans_a = trans_a, .trans_b = trans_b},
                        best_device_));
      EXPECT_TRUE(Matches(result, expected));
    }
  }
}

TEST_F(Operations, Gemv) {
  const auto a = Any<Complex>({5, 2, 3});
  const auto x = Any<Complex>({5, 3});
  const auto y = Any<Complex>({2});
  const auto expected = Tabulate({5, 2}, [&](const Dims& i) {
    Complex sum = 0;
    for (int64_t k = 0; k < 3; ++k) sum += a[{i[0], i[1], k}] * x[{i[0], k}];
    return 2.0 * sum - y[i];
  });
  for (const Transpose trans : kTransposes) {
    auto result = Blank<Complex>({5, 2});
    Must(client_.Gemv(Applied(trans, a).array(), x.array(), result.array(),
                      {.alpha = 2, .beta = -1, .y = y.array(), .trans = trans}, best_device_));
    EXPECT_TRUE(Matches(result, expected));
  }
}

TEST_F(Operations, Dgmm) {
  const auto a = Any<float>({4, 3, 3});
  const auto d = Any<float>({4, 3});
  for (const Side side : {Side::kLeft, Side::kRight}) {
    auto result = Blank<float>(a.shape());
    Must(client_.Dgmm(a.array(), d.array(), result.array(), {.side = side}, best_device_));
    const auto scaled = [&](const Dims& i) { return a[i] * d[{i[0], i[side == Side::kLeft ? 1 : 2]}]; };
    EXPECT_TRUE(Matches(result, Tabulate(a.shape(), scaled)));
  }
}

TEST_F(Operations, HalvesMayGiveFloats) {
  // 2049 is not a float16.
  const std::vector a = {Float16(2048), Float16(1)};
  const std::vector ones(2, Float16(1));
  std::vector<float> result;
  Must(client_.Gemm(Dense(a.data(), {1, 2}), Dense(ones.data(), {2, 1}), result, {.result_dtype = DType::kFloat32}));
  EXPECT_THAT(result, ElementsAre(2049));
  Must(client_.Gemv(Dense(a.data(), {1, 2}), a, result, {.result_dtype = DType::kFloat32}));
  EXPECT_THAT(result, ElementsAre(2048 * 2048 + 1));
  Must(client_.Dgmm(Dense(a.data(), {1, 2}), a, result, {.result_dtype = DType::kFloat32}));
  EXPECT_THAT(result, ElementsAre(2048 * 2048, 1));
}

TEST_F(Operations, AddTakesTensorsAndNumbers) {
  const auto a = Any<float>({4, 2, 3});
  const auto b = Any<float>({3});
  const auto alpha = Any<float>({4, 1, 1});
  auto result = Blank<float>(a.shape());
  Must(client_.Add(a.array(), b.array(), result.array(), {.alpha = alpha.array(), .beta = -2}, best_device_));
  EXPECT_TRUE(Matches(result, Tabulate(a.shape(), [&](const Dims& i) { return alpha[i] * a[i] - 2 * b[i]; })));

  std::vector<Complex> sum;
  Must(client_.Add(Complex(0, 1), std::vector<Complex>{1, 2}, sum));
  EXPECT_THAT(sum, ElementsAre(Complex(1, 1), Complex(2, 1)));
  Must(client_.Add(Complex(0, 1), 2, sum));
  EXPECT_THAT(sum, ElementsAre(Complex(2, 1)));
  EXPECT_EQ(Must(client_.Put(Complex(0, 1))).dtype(), DType::kComplex128);
}

TEST_F(Operations, LuFactorsMultiplyToTheSwappedMatrix) {
  const auto a = Any({6, 5, 3});
  auto lu = Blank(a.shape());
  auto pivots = Blank<int32_t>({6, 3});
  EXPECT_THAT(Must(client_.LuFactor(a.array(), lu.array(), pivots.array(), best_device_)).info(),
              ElementsAre(0, 0, 0, 0, 0, 0));
  const auto l = Tabulate({6, 5, 3}, [&](const Dims& i) { return i[1] > i[2] ? lu[i] : 1.0 * (i[1] == i[2]); });
  const auto u = Tabulate({6, 3, 3}, [&](const Dims& i) { return i[1] <= i[2] ? lu[i] : 0; });
  auto swapped = a;
  ForEachIndex({6, 3, 3}, [&](const Dims& i) {
    std::swap(swapped[i], swapped[{i[0], pivots[{i[0], i[1]}] - 1, i[2]}]);
  });
  EXPECT_TRUE(Matches(Product(l, u), swapped, kRounding));
  EXPECT_TRUE(lu.PaddingIsIntact() && pivots.PaddingIsIntact());

  std::vector<int32_t> pivots_alone;
  Must(client_.LuFactor(a.array(), {}, pivots_alone, best_device_));
  EXPECT_EQ(pivots_alone, pivots.elements());
}

TEST_F(Operations, SolveAndLuSolve) {
  const auto a = Invertible<Complex>({3, 4, 4});
  const auto expected = Any<Complex>({3, 4, 2});
  auto lu = Blank<Complex>(a.shape());
  auto pivots = Blank<int32_t>({3, 4});
  Must(client_.LuFactor(a.array(), lu.array(), pivots.array(), best_device_));
  for (const Transpose trans : kTransposes) {
    const auto b = Product(Applied(trans, a), expected);
    auto x = Blank<Complex>(b.shape());
    Must(client_.Solve(a.array(), b.array(), x.array(), {.trans = trans}, best_device_));
    EXPECT_TRUE(Matches(x, expected, kRounding));
    x = Blank<Complex>(b.shape());
    Must(client_.LuSolve(lu.array(), pivots.array(), b.array(), x.array(), {.trans = trans}, best_device_));
    EXPECT_TRUE(Matches(x, expected, kRounding));
  }
}

TEST_F(Operations, SwapRows) {
  const auto swapped = [&](const SwapRowsOptions& options) {
    std::vector<double> rows = {1, 2, 3, 4};
    Must(client_.SwapRows(rows, std::vector<int32_t>{2, 3, 4}, rows, options, best_device_));
    return rows;
  };
  EXPECT_THAT(swapped({}), ElementsAre(2, 3, 4, 1));
  EXPECT_THAT(swapped({.k1 = 2}), ElementsAre(1, 3, 4, 2));
  EXPECT_THAT(swapped({.k2 = 2}), ElementsAre(2, 3, 1, 4));
  EXPECT_THAT(swapped({.increment = -1}), ElementsAre(4, 1, 2, 3));
}

TEST_F(Operations, EmptyAxes) {
  for (const Client& client : {client_, chunked_}) {
    std::vector<double> result = {1};
    EXPECT_THAT(Must(client.Solve(Dense<double>(nullptr, {0, 3, 3}), Any({3}).array(), result)).info(), IsEmpty());
    EXPECT_THAT(result, IsEmpty());
    Must(client.Gemm(Any({100, 2, 0}).array(), Any({0, 2}).array(), result));
    EXPECT_EQ(result, std::vector<double>(400, 0));
    EXPECT_EQ(Must(client.Solve(Invertible({100, 3, 3}).array(), Any({3, 0}).array(), result)).info(),
              std::vector<int32_t>(100, 0));
  }
}

TEST_F(Operations, ReportWhereTheyRan) {
  std::vector<double> sum;
  const Report on_cpu = Must(client_.Add(1, 2, sum, {}, {.device = Device::kCpu}));
  EXPECT_EQ(on_cpu.cpu_chunks, 1);
  EXPECT_EQ(on_cpu.gpu_chunks, 0);
  const absl::StatusOr<Report> on_gpu = client_.Add(1, 2, sum, {}, {.device = Device::kGpu});
  if (best_device_.device == Device::kGpu) {
    EXPECT_EQ(Must(on_gpu).gpu_chunks, 1);
  } else {
    EXPECT_TRUE(Fails(on_gpu, Reason::kNoGpu));
  }
}

TEST_F(Operations, BadArgumentsAreExplainedAndChangeNothing) {
  const auto square = Invertible({3, 3});
  const Array<const double> a = square.array();
  std::vector<double> out = {7};
  std::vector<float> floats(9);
  std::array<double, 9> nine{};
  EXPECT_TRUE(Fails(client_.Gemm(a, Any({2, 3}).array(), out), Reason::kShapeMismatch, "[2, 3]"));
  EXPECT_TRUE(Fails(client_.Gemm(a, Dense(floats.data(), {3, 3}), out), Reason::kUnsupportedDtype, "float32"));
  EXPECT_TRUE(Fails(client_.Gemm(a, {}, out), Reason::kInvalidParameter, "gemm"));
  EXPECT_TRUE(Fails(client_.Gemm(a, a, out, {.beta = 1}), Reason::kInvalidParameter, "beta"));
  EXPECT_TRUE(Fails(client_.Add(a, Complex(0, 1), out), Reason::kInvalidParameter, "imaginary"));
  EXPECT_TRUE(Fails(client_.Add(a, Dense<double>(nullptr, {3}), out), Reason::kInvalidTensor, "add: b: "));
  EXPECT_TRUE(Fails(client_.Add(a, Dense(a.data, {-1}), out), Reason::kInvalidTensor, "[-1]"));
  EXPECT_TRUE(Fails(client_.Add(a, Strided(a.data, {3, 3}, {1}), out), Reason::kInvalidTensor, "needs 2 strides"));
  EXPECT_TRUE(Fails(client_.Add(a, Strided(a.data, {3}, {INT64_MAX}), out), Reason::kInvalidTensor, "strides"));
  EXPECT_TRUE(Fails(client_.Add(a, std::vector{a, Dense(a.data, {1, 1})}, out), Reason::kShapeMismatch, "item 1"));
  EXPECT_TRUE(Fails(client_.Add(a, Resident(), out), Reason::kInvalidTensor, "holds no tensor"));
  EXPECT_TRUE(Fails(client_.SwapRows(a, std::vector<int32_t>{4}, out), Reason::kIndexOutOfRange, "4"));
  EXPECT_TRUE(Fails(client_.Put({}), Reason::kInvalidParameter, "absent"));
  EXPECT_TRUE(Fails(client_.Put(a, {.idle_expiry = std::chrono::seconds(-1)}), Reason::kInvalidParameter, "-1 s"));

  EXPECT_TRUE(Fails(client_.Gemm(a, a, floats), Reason::kUnsupportedDtype, "destination is float32"));
  EXPECT_TRUE(Fails(client_.Gemm(a, a, std::span(out)), Reason::kShapeMismatch, "[3, 3]"));
  EXPECT_TRUE(Fails(client_.Gemm(a, a, Strided(nine.data(), {3, 3}, {0, 1})), Reason::kInvalidTensor, "a place"));
  EXPECT_TRUE(Fails(client_.Gemm(a, a, Strided(nine.data(), {3, 3}, {2, 1})), Reason::kInvalidTensor, "a place"));
  const std::vector crowded_list = {Dense(nine.data(), {2, 2}), Strided(&nine[4], {2, 2}, {1, 1})};
  EXPECT_TRUE(Fails(client_.Add(Any({2, 2, 2}).array(), 1, crowded_list), Reason::kInvalidTensor, "a place"));
  EXPECT_THAT(out, ElementsAre(7));
  EXPECT_THAT(nine, Each(0));

  Must(client_.Gemm(a, a, out));
  EXPECT_EQ(out, Product(square, square).elements());
}

}  // namespace
}  // namespace linalgd::test
