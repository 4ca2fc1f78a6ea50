#include "tests/core/array.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace linalg::test {
namespace {

template <class T>
constexpr bool kIsComplex = IsComplex(DTypeOf<T>());

}  // namespace

Number Array::At(const Dims& index) const {
  int64_t flat = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    flat = flat * shape[axis] + (shape[axis] == 1 ? 0 : index[index.size() - shape.size() + axis]);
  }
  return values.at(flat);
}

std::ostream& operator<<(std::ostream& out, const Array& array) {
  constexpr size_t kMostShown = 32;
  out << NameOf(array.dtype) << FormatDims(array.shape);
  for (size_t i = 0; i < std::min(array.values.size(), kMostShown); ++i) out << ' ' << array.values[i];
  return out;
}

Array Full(const Dims& shape, Number value, DType dtype) {
  return {shape, std::vector<Number>(ElementCount(shape), value), dtype};
}

Array Counting(const Dims& shape, DType dtype) {
  Array array = Full(shape, 0, dtype);
  for (size_t i = 0; i < array.values.size(); ++i) array.values[i] = dtype == DType::kBool ? i % 2 : i;
  return array;
}

Array Int32s(const Dims& shape, const std::vector<Number>& values) { return {shape, values, DType::kInt32}; }

std::vector<Dims> Indices(const Dims& shape) {
  std::vector<Dims> indices(ElementCount(shape), Dims(shape.size()));
  for (size_t i = 0; i < indices.size(); ++i) {
    int64_t rest = i;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) indices[i][axis] = rest % shape[axis];
  }
  return indices;
}

Dims Join(Dims first, const Dims& second) {
  for (const int64_t size : second) first.push_back(size);
  return first;
}

int64_t Position(const View& view, const Dims& index) {
  int64_t position = view.offset;
  for (size_t axis = 0; axis < index.size(); ++axis) position += index[axis] * view.strides[axis];
  return position;
}

std::vector<std::byte> Encode(const Array& array) {
  return WithScalar(array.dtype, [&]<class T>() {
    std::vector<std::byte> bytes(array.values.size() * sizeof(T));
    for (size_t i = 0; i < array.values.size(); ++i) {
      T element;
      if constexpr (kIsComplex<T>) {
        element = static_cast<T>(array.values[i]);
      } else {
        element = static_cast<T>(array.values[i].real());
      }
      std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
    }
    return bytes;
  });
}

Array Decode(const View& view, std::span<const std::byte> storage) {
  Array array{.shape = view.shape, .dtype = view.dtype};
  for (const Dims& index : Indices(view.shape)) {
    array.values.push_back(WithScalar(view.dtype, [&]<class T>() -> Number {
      const size_t position = Position(view, index);
      if (position >= storage.size() / sizeof(T)) throw std::out_of_range("the view leaves its storage");
      T element;
      std::memcpy(&element, &storage[position * sizeof(T)], sizeof(T));
      if constexpr (kIsComplex<T>) {
        return element;
      } else {
        return static_cast<double>(element);
      }
    }));
  }
  return array;
}

InlineData Bytes(std::vector<std::byte> bytes) {
  const int64_t size = std::ssize(bytes);
  return {size, [bytes = std::move(bytes)](std::byte* to) { std::copy(bytes.begin(), bytes.end(), to); }};
}

TensorSpec Inline(const Array& array) {
  return {.dtype = array.dtype, .shape = array.shape, .source = Bytes(Encode(array))};
}

}  // namespace linalg::test
