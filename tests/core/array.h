// Tensors as plain lists of numbers. Indexing is written out here, and shares no code with views or back ends.
#pragma once

#include <complex>
#include <ostream>
#include <span>
#include <vector>

#include "core/engine/program.h"

namespace linalg::test {

using Number = std::complex<double>;

struct Array {
  // `index` may have more axes than the array, and is broadcast.
  Number At(const Dims& index) const;
  bool operator==(const Array&) const = default;

  Dims shape;
  std::vector<Number> values;  // Row-major.
  DType dtype = DType::kFloat64;
};

std::ostream& operator<<(std::ostream& out, const Array& array);

Array Full(const Dims& shape, Number value, DType dtype = DType::kFloat64);
// 0, 1, 2, ...
Array Counting(const Dims& shape, DType dtype = DType::kFloat64);
Array Int32s(const Dims& shape, const std::vector<Number>& values);

// Every index of `shape`, in row-major order.
std::vector<Dims> Indices(const Dims& shape);
Dims Join(Dims first, const Dims& second);
int64_t Position(const View& view, const Dims& index);

std::vector<std::byte> Encode(const Array& array);
Array Decode(const View& view, std::span<const std::byte> storage);

InlineData Bytes(std::vector<std::byte> bytes);
TensorSpec Inline(const Array& array);

}  // namespace linalg::test
