// Offsets past 2^31 bytes and 2^31 elements. These tests need about 8 GiB of memory.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <list>

#include "tests/conformance/harness.h"

namespace linalg::conformance {
namespace {

constexpr int64_t kPastInt32 = 46341;  // The first size whose square passes 2^31.

// Operands and results are short patterns, repeated. A period is three items, so that an offset that wraps at a
// power of two lands on a different value.
class Huge : public Conformance {
 protected:
  void SetUp() override {
    if (!IsRequested(kHugeVariable)) GTEST_SKIP() << "needs about 8 GiB of memory; set " << kHugeVariable << "=1";
    Conformance::SetUp();
  }

  // Item t is all t % 3 + 1.
  static Tensor Steps(int64_t rows, int64_t cols) {
    return Tensor::Generate(dtype(), {3, rows, cols}, [](int64_t t, int64_t, int64_t) { return t + 1; });
  }

  TensorSpec Repeated(const Tensor& pattern, const Dims& shape) {
    const std::vector<std::byte>& period =
        patterns_.emplace_back(Stored::As(pattern, Storage::kRowMajor, random())).bytes;
    const int64_t bytes = ElementCount(shape) * SizeOf(pattern.dtype);
    const auto gather = [&period, bytes](std::byte* destination) {
      for (int64_t done = 0; done < bytes; done += std::ssize(period)) {
        std::memcpy(destination + done, period.data(), std::min(std::ssize(period), bytes - done));
      }
    };
    return {.dtype = pattern.dtype, .shape = shape, .source = InlineData{bytes, gather}};
  }

  // Of the first result.
  void ExpectRepeated(const Operation& operation, std::vector<std::optional<TensorSpec>> operands,
                      const Tensor& pattern, const Dims& shape) {
    operands.resize(operation.signature.operands.size());
    const auto outputs = RunStep({.operation = &operation, .operands = std::move(operands)});
    ASSERT_TRUE(outputs.ok()) << outputs.status();
    const OutputTensor& output = outputs->at(0);
    ASSERT_EQ(output.view, View::Dense(dtype(), shape));

    const int64_t period = std::ssize(pattern.values);
    for (int64_t start = 0; start < output.view.count(); start += period) {
      const int64_t count = std::min(period, output.view.count() - start);
      const std::byte* part = output.data.data() + start * SizeOf(dtype());
      if (start > 0 && std::memcmp(part, output.data.data(), count * SizeOf(dtype())) == 0) continue;
      ASSERT_TRUE(Matches(Load(part, View::Dense(dtype(), {count})),
                          Of({count}, {pattern.values.begin(), pattern.values.begin() + count})))
          << "from element " << start;
    }
  }

  // How many such items make the last one start at or past byte 2^31.
  static int64_t CountPast2GiB(int64_t rows, int64_t cols) {
    return ((int64_t{1} << 31) - 1) / (rows * cols * SizeOf(dtype())) + 2;
  }

  // 2 x = b, through solve and lu_solve.
  void ExpectHalved(int64_t count, int64_t n, int64_t columns) {
    const Dims shape = {count, n, columns};
    const TensorSpec a = Repeated(Tensor::Diagonal(dtype(), {n, n}, 2), {count, n, n});
    const TensorSpec pivots =
        Repeated(Tensor::Generate(DType::kInt32, {n}, [](int64_t, int64_t k, int64_t) { return k + 1; }), {count, n});
    const TensorSpec b = Repeated(Steps(n, columns), shape);
    ExpectRepeated(OperationNamed("solve"), {a, b}, Steps(n, columns).Scaled(0.5), shape);
    ExpectRepeated(OperationNamed("lu_solve"), {a, pivots, b}, Steps(n, columns).Scaled(0.5), shape);
  }

 private:
  std::list<Stored> patterns_;
};

using HugeLu = Huge;

TEST_P(HugeLu, RightHandSidesPast2GiB) { ExpectHalved(CountPast2GiB(2, 131072), 2, 131072); }

TEST_P(HugeLu, MatricesPast2GiB) {
  for (const int64_t n : {8, 32, 40}) {  // At 40 there are also more items than a grid's second axis holds.
    const Dims shape = {CountPast2GiB(n, n), n, n};
    ExpectHalved(shape[0], n, 1);
    const Tensor diagonal =
        Tensor::Generate(dtype(), {3, n, n}, [](int64_t t, int64_t i, int64_t j) { return i == j ? t + 1 : 0; });
    ExpectRepeated(OperationNamed("lu_factor"), {Repeated(diagonal, shape)}, diagonal, shape);
  }
}

TEST_P(HugeLu, OtherFactorizationsPast2GiB) {
  for (const int64_t n : {8, 40}) {
    const Dims shape = {CountPast2GiB(n, n), n, n};
    const auto diagonal = [n](double power) {
      return Tensor::Generate(dtype(), {3, n, n},
                              [=](int64_t t, int64_t i, int64_t j) { return i == j ? std::pow(4, t * power) : 0; });
    };
    const TensorSpec a = Repeated(diagonal(1), shape);
    ExpectRepeated(OperationNamed("cholesky"), {a}, diagonal(0.5), shape);
    ExpectRepeated(OperationNamed("inverse"), {a}, diagonal(-1), shape);
  }
}

TEST_P(HugeLu, AddAndSwapRowsPast2GiB) {
  const Dims shape = {CountPast2GiB(2, 512), 2, 512};
  const Tensor a = Uniform({3, 2, 512});
  const Tensor swapped =
      Tensor::Generate(dtype(), a.shape, [&](int64_t t, int64_t i, int64_t j) { return a.at(t, 1 - i, j); });
  ExpectRepeated(OperationNamed("swap_rows"), {Repeated(a, shape), Repeated(Tensor::Full(DType::kInt32, {1}, 2), {1})},
                 swapped, shape);
  ExpectRepeated(OperationNamed("add"), {Repeated(a, shape), Repeated(a, shape)}, a.Scaled(2), shape);
}

INSTANTIATE_TEST_SUITE_P(, HugeLu, testing::ValuesIn(Targets(kFullPrecisionDTypes)), testing::PrintToStringParamName());

using HugeProduct = Huge;

TEST_P(HugeProduct, ItemsPast2GiB) {
  const Dims shape = {CountPast2GiB(2, 512), 2, 512};
  const Tensor pattern = Steps(2, 512);
  const TensorSpec a = Repeated(pattern, shape);
  const TensorSpec twos = Repeated(Full({512}, 2), {512});
  ExpectRepeated(OperationNamed("gemm"), {Repeated(Full({2, 2}, 1), {2, 2}), a}, pattern.Scaled(2), shape);
  ExpectRepeated(OperationNamed("gemv"), {a, twos}, Steps(2, 1).Scaled(1024), {shape[0], 2});
  ExpectRepeated(OperationNamed("dgmm"), {a, twos}, pattern.Scaled(2), shape);
}

TEST_P(HugeProduct, OneMatrixPast2To31Elements) {
  // Wider types would need up to 32 GiB, so they pass 2^31 bytes only.
  const int64_t rows = IsHalf(dtype()) ? kPastInt32 : CountPast2GiB(1, kPastInt32);
  ExpectRepeated(OperationNamed("gemm"), {Repeated(Steps(1, 1), {rows, 1}), Repeated(Full({1}, 1), {1, kPastInt32})},
                 Steps(1, kPastInt32), {rows, kPastInt32});
}

INSTANTIATE_TEST_SUITE_P(, HugeProduct, testing::ValuesIn(Targets(kProductDTypes)), testing::PrintToStringParamName());

using HugeGpuProduct = Huge;

// The GPU cuts this much work into pieces, between which it looks at the deadline.
TEST_P(HugeGpuProduct, OneMatrixInSeveralPieces) {
  constexpr int64_t kSize = 16384;
  const Dims shape = {kSize, kSize};
  ExpectRepeated(OperationNamed("gemm"),
                 {Repeated(Steps(1, kSize), shape), Repeated(Full({kSize}, 1.0 / kSize), shape)}, Steps(1, kSize),
                 shape);
}

INSTANTIATE_TEST_SUITE_P(, HugeGpuProduct,
                         testing::Values(Target{Device::kGpu, DType::kFloat16}, Target{Device::kGpu, DType::kFloat32}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
