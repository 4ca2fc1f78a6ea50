// The parts of core/tensor that programs do not reach: rounding, promotion, host copies, loop nests and error texts.
#include <cmath>
#include <limits>
#include <random>

#include "core/tensor/dtype_sets.h"
#include "core/tensor/strided_array.h"
#include "core/tensor/strided_copy.h"
#include "tests/core/fixture.h"

namespace linalg::test {
namespace {

template <class Half>
double ValueOf(int bits) {
  Half half{};
  half.bits = bits;
  return static_cast<double>(half);
}

template <class Half>
void ExpectRoundsToNearestEven(int infinity_bits) {
  for (int bits = 0; bits + 1 < infinity_bits; ++bits) {
    const double low = ValueOf<Half>(bits);
    const double high = ValueOf<Half>(bits + 1);
    const double middle = (low + high) / 2;
    ASSERT_EQ(Half(-low).bits, bits | 0x8000);
    ASSERT_EQ(Half(std::nextafter(middle, low)).bits, bits);
    ASSERT_EQ(Half(middle).bits, bits + bits % 2);
    ASSERT_EQ(Half(std::nextafter(middle, high)).bits, bits + 1);
  }
  EXPECT_EQ(Half(1e300).bits, infinity_bits);
  EXPECT_EQ(ValueOf<Half>(infinity_bits), std::numeric_limits<double>::infinity());
  EXPECT_TRUE(std::isnan(static_cast<double>(Half(std::nan("")))));
}

TEST(HalfTest, Float16) {
  EXPECT_EQ(ValueOf<Float16>(0x0001), 0x1p-24);
  EXPECT_EQ(ValueOf<Float16>(0x3c00), 1);
  EXPECT_EQ(ValueOf<Float16>(0x7bff), 65504);
  ExpectRoundsToNearestEven<Float16>(0x7c00);
}

TEST(HalfTest, Bfloat16) {
  EXPECT_EQ(ValueOf<Bfloat16>(0x0001), 0x1p-133);
  EXPECT_EQ(ValueOf<Bfloat16>(0x3f80), 1);
  ExpectRoundsToNearestEven<Bfloat16>(0x7f80);
}

TEST(StridedCopyTest, MovesEveryElementAndNoPadding) {
  constexpr int64_t kStorage = 2048;
  std::mt19937 random(1);
  const auto any_view = [&](DType dtype, const Dims& shape) {
    Dims padded = shape;
    for (int64_t& size : padded) size += random() % 3 == 0 ? 1 : 0;
    View view = View::Dense(dtype, padded, random() % 2 == 0 ? Layout::kRowMajor : Layout::kColumnMajor);
    view.shape = shape;
    view.offset = kStorage / 2;
    for (int64_t& stride : view.strides) stride *= random() % 5 == 0 ? -1 : 1;
    return view;
  };
  for (size_t round = 0; round < 200; ++round) {
    const DType dtype = kAllDTypes[round % kAllDTypes.size()];
    Dims shape(random() % 5);
    for (int64_t& size : shape) size = random() % 5;
    const View from = any_view(dtype, shape);
    const View to = any_view(dtype, shape);
    const Array source = Counting({kStorage}, dtype);
    Array expected = Full({kStorage}, -1, dtype);
    std::vector<std::byte> got = Encode(expected);
    for (const Dims& at : Indices(shape)) expected.values.at(Position(to, at)) = source.values.at(Position(from, at));
    StridedCopy(Encode(source).data(), from, got.data(), to);
    ASSERT_TRUE(got == Encode(expected)) << "round " << round;
  }
}

TEST(ErrorTest, ContextKeepsCodeAndReason) {
  const absl::Status status = WithContext(Error(Reason::kNotWritten, "{} bytes", 3), "step s");
  EXPECT_EQ(status.code(), absl::StatusCode::kFailedPrecondition);
  EXPECT_EQ(ReasonName(status), "NOT_WRITTEN");
  EXPECT_EQ(std::string(status.message()), "step s: 3 bytes");
}

TEST(ErrorTest, CallersTextIsEscapedAndCutShort) {
  EXPECT_EQ(Quoted("a\n\xff"), R"("a\n\xff")");
  EXPECT_EQ(Quoted(std::string(1000, 'a')), '"' + std::string(80, 'a') + "\"...");
}

TEST(PromoteTest, GivesTheLeastTypeThatHoldsBoth) {
  using enum DType;
  EXPECT_EQ(Promote(kBool, kUint8), kUint8);
  EXPECT_EQ(Promote(kInt8, kUint8), kInt16);
  EXPECT_EQ(Promote(kUint32, kInt16), kInt64);
  EXPECT_EQ(Promote(kUint64, kInt8), std::nullopt);
  EXPECT_EQ(Promote(kInt8, kFloat16), kFloat16);
  EXPECT_EQ(Promote(kInt16, kFloat16), kFloat32);
  EXPECT_EQ(Promote(kInt32, kFloat32), kFloat64);
  EXPECT_EQ(Promote(kFloat16, kBfloat16), kFloat32);
  EXPECT_EQ(Promote(kFloat64, kComplex64), kComplex128);
  for (const DType a : kAllDTypes) {
    for (const DType b : kAllDTypes) EXPECT_EQ(Promote(a, b), Promote(b, a));
  }
}

// The size of each loop and the strides of two arrays, innermost first.
using Loops = std::vector<std::array<int64_t, 3>>;

Loops LoopsOf(const LoopNest& nest) {
  Loops loops(nest.rank);
  for (int i = 0; i < nest.rank; ++i) loops[i] = {nest.axes[i].size, nest.axes[i].strides[0], nest.axes[i].strides[1]};
  return loops;
}

TEST(LoopNestTest, MergesTheAxesThatEveryArrayContinues) {
  const Dims shape = {2, 1, 3, 4};
  const Dims dense = {12, 99, 4, 1};
  const Dims broadcast = {0, 0, 4, 1};
  const std::array arrays = {StridedArray{.shape = shape, .strides = dense},
                             StridedArray{.shape = shape, .strides = broadcast}};
  const LoopNest nest(arrays);
  EXPECT_EQ(nest.count, 24);
  EXPECT_EQ(LoopsOf(nest), (Loops{{12, 1, 1}, {2, 12, 0}}));
  EXPECT_EQ(LoopsOf(nest.Of(0)), (Loops{{24, 1, 0}}));
  EXPECT_EQ(LoopsOf(LoopNest(arrays, 0b0101)), (Loops{{3, 4, 4}, {2, 12, 0}}));
  EXPECT_EQ(LoopNest(arrays, 0).count, 1);
}

TEST(LoopNestTest, SortsIntoTheOrderOfMemoryWithBroadcastAxesOutermost) {
  const Dims shape = {2, 3, 4};
  const Dims strides = {-1, 2, 0};
  const LoopNest nest(std::array{StridedArray{.shape = shape, .strides = strides}});
  EXPECT_EQ(LoopsOf(nest.SortedBy(0)), (Loops{{2, -1, 0}, {3, 2, 0}, {4, 0, 0}}));
}

}  // namespace
}  // namespace linalg::test
