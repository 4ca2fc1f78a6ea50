// swap_rows, held against reference LAPACK's laswp.
#include <cstdlib>

#include "core/tensor/error.h"
#include "tests/conformance/harness.h"
#include "tests/conformance/lapack.h"

namespace linalg::conformance {
namespace {

struct Swaps {
  std::optional<int> k1;
  std::optional<int> k2;
  std::optional<int> increment;
};

class SwapRows : public Conformance {
 protected:
  // Without k2, there must be one pivot for each row that is to be swapped.
  void ExpectAsLaswp(const Tensor& a, const Tensor& pivots, const Swaps& swaps = {}) {
    Attributes attributes;
    if (swaps.k1) attributes.Set("k1", *swaps.k1);
    if (swaps.k2) attributes.Set("k2", *swaps.k2);
    if (swaps.increment) attributes.Set("increment", *swaps.increment);

    const int length = pivots.shape.back();
    const Tensor lists = pivots.Reshaped(Join(pivots.shape, {1}));
    const Dims batch = JointShape(a.batch(), lists.batch());
    const Tensor all_lists = lists.WithBatch(batch);
    Tensor expected = a.WithBatch(batch);
    for (int64_t t = 0; t < expected.items(); ++t) {
      std::vector<int> list(length);
      for (int k = 0; k < length; ++k) list[k] = all_lists.Integer(t * length + k);
      expected.SetItem(t, LapackLaswp(expected.Item(t), swaps.k1.value_or(1), swaps.k2.value_or(length), list,
                                      swaps.increment.value_or(1)));
    }
    if (a.shape.size() == 1) expected.shape.pop_back();
    EXPECT_TRUE(Matches(Run(OperationNamed("swap_rows"), {a, pivots}, attributes)[0], expected));
  }
};

// In few enough calls for a race checker.
TEST_P(SwapRows, EveryKernelBriefly) {
  for (const int64_t n : {3, 32, 130}) ExpectAsLaswp(Uniform({9, n, n}), random().Integers({9, n}, 1, n));
}

TEST_P(SwapRows, Sizes) {
  for (const int64_t n : kSizes) {
    for (const Storage storage : StoragesFor(n)) {
      Use(storage);
      const int64_t m = random().Pick(kFewSizes);
      ExpectAsLaswp(Uniform({2, n, m}), random().Integers({2, n}, 1, n));
      ExpectAsLaswp(Uniform({m, n}), random().Integers({m}, 1, m), {.increment = -1});
      ExpectAsLaswp(Uniform({n}), random().Integers({3, n / 2}, 1, n));
    }
  }
  ExpectAsLaswp(Uniform({1100, 300}), random().Integers({1100}, 1, 1100));
  for (const int64_t m : {32768, 32769}) ExpectAsLaswp(Uniform({m, 1}), random().Integers({m}, 1, m));
  for (const int64_t m : {1024, 1025}) {
    for (const int increment : {1, -1}) {
      ExpectAsLaswp(Uniform({33, m, 2}), random().Integers({33, m}, 1, m), {.increment = increment});
    }
  }
}

TEST_P(SwapRows, BatchCounts) {
  for (const int64_t count : kBatchCounts) ExpectAsLaswp(Uniform({count, 5, 3}), random().Integers({count, 5}, 1, 5));
}

TEST_P(SwapRows, RangesAndIncrementsOnBroadcastAndScatteredOperands) {
  for (int round = 0; round < 200; ++round) {
    Use(random().Pick(kStorages));
    const int m = random().Between(1, 40);
    const int k1 = random().Between(1, m);
    const int k2 = random().Between(k1 - 1, m);
    const int increment = random().Pick(std::array{1, -1, 2, -2, 3, -5});
    const int length = k1 + std::max(k2 - k1, 0) * std::abs(increment) + random().Between(0, 2);

    // Entries that no swap reads may hold anything.
    const Dims batch = random().Batch();
    Tensor pivots = Tensor::Full(DType::kInt32, Join(random().Narrowed(batch), {length}), -9);
    for (int64_t start = 0; start < std::ssize(pivots.values); start += length) {
      for (int k = k1; k <= k2; ++k) {
        pivots.values[start + k1 - 1 + (k - k1) * std::abs(increment)] = random().Between(1, m);
      }
    }
    const Dims shape = Join(random().Narrowed(batch), {m, random().Between(1, 40)});
    ExpectAsLaswp(random().WithRepeats(Uniform(shape), shape.size()), pivots, {k1, k2, increment});
  }
}

TEST_P(SwapRows, NegativeIncrementUndoesThePositiveOne) {
  for (const int64_t n : kFewSizes) {
    Tensor a = Uniform({3, n, 4});
    a.at(1, 0, 0) = kNan;
    a.at(2, n - 1, 3) = kInf;
    const Tensor pivots = random().Integers({3, n}, 1, n);
    const Tensor swapped = Run(OperationNamed("swap_rows"), {a, pivots})[0];
    EXPECT_TRUE(Matches(Run(OperationNamed("swap_rows"), {swapped, pivots}, Attributes().Set("increment", -1))[0], a));
  }
}

TEST_P(SwapRows, RefusesPivotsOutOfRange) {
  for (const int64_t n : kFewSizes) {
    const Tensor a = Uniform({5, n, 2});
    const Tensor good = random().Integers({5, n}, 1, n);
    for (const int64_t bad : {int64_t{0}, int64_t{-1}, n + 1, int64_t{INT32_MAX}}) {
      Tensor pivots = good;
      pivots.values[random().Between(0, 5 * n - 1)] = bad;
      const absl::Status status = TryRun(OperationNamed("swap_rows"), {a, pivots}).status();
      EXPECT_TRUE(HasReason(status, Reason::kIndexOutOfRange)) << bad << ": " << status;
    }
    ExpectAsLaswp(a, good);
  }
}

TEST_P(SwapRows, LeavesItsOperandsUnchanged) {
  UseResidentOperands();
  for (const Storage storage : kStorages) {
    Use(storage);
    ExpectAsLaswp(Uniform({3, 33, 9}), random().Integers({3, 33}, 1, 33));
  }
}

TEST_P(SwapRows, PastTheGridLimit) {
  ExpectAsLaswp(Uniform({kPastGridLimit, 2, 1}), random().Integers({kPastGridLimit, 2}, 1, 2));
  ExpectAsLaswp(Uniform({kPastGridLimit, 2}), random().Integers({kPastGridLimit}, 1, kPastGridLimit));
  ExpectAsLaswp(Uniform({3, kPastGridLimit}), Tensor::Of(DType::kInt32, {2}, {3, 3}));
}

INSTANTIATE_TEST_SUITE_P(, SwapRows, testing::ValuesIn(Targets(kFullPrecisionDTypes)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace linalg::conformance
