#include "client/cpp/chunks/unpacker.h"

#include <gtest/gtest.h>

#include "tests/client/tensor.h"

namespace linalgd::test {
namespace {

TEST(Unpacker, PutsPiecesOfAnySizeInTheirPlaces) {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    Dims shape(Between(random, 2, 4));
    for (int64_t& size : shape) size = Between(random, 1, 5);
    internal::Box box = internal::Box::Whole(shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      box.begin[axis] = Between(random, 0, 1) * Between(random, 0, shape[axis] - 1);
      box.shape[axis] -= box.begin[axis];
    }
    const auto layout = trial % 2 == 0 ? linalg::Layout::kRowMajor : linalg::Layout::kColumnMajor;
    const linalg::View dense = linalg::View::Dense(DType::kFloat64, box.shape, layout);
    std::vector<double> sent(dense.count());
    std::iota(sent.begin(), sent.end(), 1);

    Tensor<> received = Tensor<>::Scattered(shape, random);
    Tensor<> expected = received;
    ForEachIndex(box.shape, [&](Dims index) {
      const int64_t place = std::inner_product(index.begin(), index.end(), dense.strides.begin(), int64_t{0});
      for (size_t axis = 0; axis < index.size(); ++axis) index[axis] += box.begin[axis];
      expected[index] = sent[place];
    });

    const internal::HostArray array = internal::Describe(received.array());
    internal::Unpacker unpacker(array, box, layout);
    for (auto bytes = std::as_bytes(std::span(sent)); !bytes.empty();) {
      const int64_t piece = std::min(Between(random, 0, 1 << Between(random, 1, 10)), std::ssize(bytes));
      unpacker.Append(bytes.first(piece));
      bytes = bytes.subspan(piece);
      ASSERT_EQ(unpacker.missing_bytes(), std::ssize(bytes));
    }
    ASSERT_EQ(received.elements(), expected.elements()) << "trial " << trial;
    ASSERT_TRUE(received.PaddingIsIntact()) << "trial " << trial;
  }
}

TEST(Unpacker, FillsPartOfALargeArrayAtAnyAlignment) {
  Random random(2);
  constexpr int64_t kPart = 5000;
  std::vector<double> sent(kPart);
  std::iota(sent.begin(), sent.end(), 1);
  std::vector<double> received(5 << 20);
  const internal::HostArray array = internal::Describe(Array<double>{received.data(), {std::ssize(received)}});
  for (int64_t begin = 1; begin <= 16; ++begin) {
    std::fill_n(received.begin(), 2 * kPart, 0);
    internal::Unpacker unpacker(array, {{begin}, {kPart}}, linalg::Layout::kRowMajor);
    for (auto bytes = std::as_bytes(std::span(sent)); !bytes.empty();) {
      const int64_t piece = std::min(Between(random, 0, 1 << Between(random, 1, 10)), std::ssize(bytes));
      unpacker.Append(bytes.first(piece));
      bytes = bytes.subspan(piece);
    }
    ASSERT_TRUE(std::equal(sent.begin(), sent.end(), received.begin() + begin)) << begin;
    ASSERT_EQ(received[begin - 1], 0);
    ASSERT_EQ(received[begin + kPart], 0);
  }
}

}  // namespace
}  // namespace linalgd::test
