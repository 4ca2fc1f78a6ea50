// The `precision` option reaches the daemon, and only when it is given.
#include "tests/client/fixture.h"

namespace linalgd::test {
namespace {

using PrecisionOption = ClientTest;

TEST_F(PrecisionOption, LetsAGpuRoundAProduct) {
  constexpr int64_t kOrder = 512;
  constexpr float kLong = 1 + 0x1p-12F;  // TF32 rounds it to 1.
  const auto a = Tabulate({kOrder, kOrder}, [](const Dims&) { return kLong; });
  const auto identity = Tabulate({kOrder, kOrder}, [](const Dims& i) { return i[0] == i[1] ? 1.0F : 0.0F; });
  std::vector<float> c;
  const Report report =
      Must(client_.Gemm(a.array(), identity.array(), c, {.precision = Precision::kTf32}, best_device_));
  EXPECT_THAT(c, Each(report.gpu_chunks > 0 ? 1 : kLong));
  Must(client_.Gemm(a.array(), identity.array(), c, {}, best_device_));
  EXPECT_THAT(c, Each(kLong));
}

TEST_F(PrecisionOption, LetsASolveBeRefined) {
  const auto a = Invertible({2, 9, 9});
  const auto x = Any({2, 9, 1});
  auto result = Blank(x.shape());
  Must(client_.Solve(a.array(), Product(a, x).array(), result.array(), {.precision = Precision::kRefined},
                     best_device_));
  EXPECT_TRUE(Matches(result, x, kRounding));
}

TEST_F(PrecisionOption, IsRefusedWhereItMeansNothing) {
  const auto doubles = Invertible({2, 2});
  const auto floats = Invertible<float>({2, 2});
  std::vector<double> out;
  EXPECT_TRUE(Fails(client_.Gemm(doubles.array(), doubles.array(), out, {.precision = Precision::kTf32}),
                    Reason::kInvalidParameter, "gemm: precision tf32 needs float32 or complex64 operands"));
  EXPECT_TRUE(Fails(client_.Solve(floats.array(), floats.array(), out, {.precision = Precision::kRefined}),
                    Reason::kInvalidParameter, "solve: precision refined needs float64 or complex128 operands"));
  EXPECT_TRUE(Fails(client_.LuSolve(doubles.array(), std::vector<int32_t>{1, 2}, doubles.array(), out,
                                    {.precision = Precision::kRefined}),
                    Reason::kInvalidParameter, "lu_solve: precision refined is only for solve"));
}

}  // namespace
}  // namespace linalgd::test
