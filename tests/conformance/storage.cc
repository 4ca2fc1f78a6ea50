#include "tests/conformance/storage.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace linalg::conformance {
namespace {

template <class T>
T Encode(Scalar value) {
  if constexpr (IsComplex(DTypeOf<T>())) {
    return static_cast<T>(value);
  } else {
    return static_cast<T>(value.real());
  }
}

template <class T>
Scalar Decode(T value) {
  if constexpr (IsComplex(DTypeOf<T>())) {
    return value;
  } else {
    return static_cast<double>(value);
  }
}

bool IsConstantAlong(const Tensor& tensor, size_t axis) {
  const int64_t step = ElementCount(std::span(tensor.shape).subspan(axis + 1));
  for (int64_t i = 0; i < std::ssize(tensor.values); ++i) {
    if (i / step % tensor.shape[axis] > 0 && tensor.values[i] != tensor.values[i - step]) return false;
  }
  return true;
}

Stored Scatter(const Tensor& tensor, Random& random) {
  const Dims& shape = tensor.shape;
  const auto rank = std::ssize(shape);
  Dims fastest_first(rank);
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  // Mostly only the matrix axes change places: padded matrices go to the fast kernels, which are the ones to test.
  if (rank >= 2 && random.OneIn(2)) std::swap(fastest_first[0], fastest_first[1]);
  if (random.OneIn(4)) {
    for (int64_t i = 1; i < rank; ++i) std::swap(fastest_first[i], fastest_first[random.Between(0, i)]);
  }

  Dims strides(rank, 0);
  int64_t offset = random.Between(0, 3);
  int64_t step = random.OneIn(5) ? 2 : 1;
  for (const int64_t axis : fastest_first) {
    if (shape[axis] <= 1) {
      strides[axis] = random.Between(-3, 3);
    } else if (!IsConstantAlong(tensor, axis) || random.OneIn(3)) {
      const bool reversed = random.OneIn(5);
      strides[axis] = reversed ? -step : step;
      if (reversed) offset += (shape[axis] - 1) * step;
      step = step * shape[axis] + random.Between(0, 3);
    }
  }
  return Stored::With(tensor, strides, offset);
}

InlineData Refer(const std::vector<std::byte>& bytes) {
  return {std::ssize(bytes), [&bytes](std::byte* destination) { std::copy(bytes.begin(), bytes.end(), destination); }};
}

}  // namespace

Stored Stored::With(const Tensor& tensor, const Dims& strides, int64_t offset) {
  const std::vector<int64_t> offsets = Offsets(tensor.shape, strides, offset);
  const int64_t count = offsets.empty() ? offset : *std::max_element(offsets.begin(), offsets.end()) + 1;
  Stored stored{{tensor.dtype, tensor.shape, strides, offset}, std::vector<std::byte>(count * SizeOf(tensor.dtype))};
  WithScalar(tensor.dtype, [&]<class T>() {
    T* memory = reinterpret_cast<T*>(stored.bytes.data());
    std::fill_n(memory, count,
                Encode<T>(IsInteger(tensor.dtype) ? Scalar(sizeof(T) < 4 ? 99 : 1 << 30) : Scalar(kNan, kNan)));
    for (size_t i = 0; i < offsets.size(); ++i) memory[offsets[i]] = Encode<T>(tensor.values[i]);
  });
  return stored;
}

Stored Stored::As(const Tensor& tensor, Storage storage, Random& random) {
  if (storage == Storage::kScattered && !tensor.shape.empty()) return Scatter(tensor, random);
  const Layout layout = storage == Storage::kColumnMajor ? Layout::kColumnMajor : Layout::kRowMajor;
  return With(tensor, View::Dense(tensor.dtype, tensor.shape, layout).strides, 0);
}

TensorSpec Stored::Spec() const { return {view.dtype, view.shape, view.strides, view.offset, Refer(bytes)}; }

TensorSpec Stored::MemorySpec() const {
  return {.dtype = view.dtype, .shape = {std::ssize(bytes) / SizeOf(view.dtype)}, .source = Refer(bytes)};
}

Tensor Load(const std::byte* bytes, const View& view) {
  Tensor tensor{view.dtype, view.shape, {}};
  tensor.values.reserve(view.count());
  WithScalar(view.dtype, [&]<class T>() {
    const T* memory = reinterpret_cast<const T*>(bytes);
    for (const int64_t offset : Offsets(view.shape, view.strides, view.offset)) {
      tensor.values.push_back(Decode(memory[offset]));
    }
  });
  return tensor;
}

}  // namespace linalg::conformance
