// The parts of core/tensor that programs do not reach: half-precision rounding, host copies and error texts.
#include <cmath>
#include <limits>
#include <random>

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

}  // namespace
}  // namespace linalg::test
