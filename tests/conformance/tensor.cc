#include "tests/conformance/tensor.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace linalg::conformance {

std::vector<int64_t> Offsets(const Dims& shape, const Dims& strides, int64_t offset) {
  std::vector<int64_t> offsets = {offset};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<int64_t> finer;
    finer.reserve(offsets.size() * shape[axis]);
    for (const int64_t start : offsets) {
      for (int64_t i = 0; i < shape[axis]; ++i) finer.push_back(start + i * strides[axis]);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

Tensor Tensor::Of(DType dtype, Dims shape, std::vector<Scalar> values) {
  for (Scalar& value : values) value = Round(dtype, value);
  if (std::ssize(values) != ElementCount(shape)) throw std::logic_error("the values do not fill " + FormatDims(shape));
  return {dtype, std::move(shape), std::move(values)};
}

Tensor Tensor::Full(DType dtype, const Dims& shape, Scalar value) {
  return {dtype, shape, std::vector<Scalar>(ElementCount(shape), Round(dtype, value))};
}

Tensor Tensor::Generate(DType dtype, const Dims& shape, const Formula& formula) {
  Tensor tensor{dtype, shape, {}};
  tensor.values.reserve(ElementCount(shape));
  const int64_t items = tensor.items();
  const int64_t rows = tensor.rows();
  const int64_t cols = tensor.cols();
  for (int64_t t = 0; t < items; ++t) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < cols; ++j) tensor.values.push_back(Round(dtype, formula(t, i, j)));
    }
  }
  return tensor;
}

Tensor Tensor::Diagonal(DType dtype, const Dims& shape, Scalar value) {
  return Generate(dtype, shape, [&](int64_t, int64_t i, int64_t j) { return i == j ? value : 0.0; });
}

verify::Matrix Tensor::Matrix(int64_t item) const {
  const MatrixBatch all{
      const_cast<Scalar*>(values.data()), DType::kComplex128, rows(), cols(), rows() * cols(), cols(), 1};
  return {ItemsFrom(all, item), dtype};
}

Tensor Tensor::Item(int64_t item) const {
  const int64_t size = rows() * cols();
  return {dtype, {rows(), cols()}, {values.begin() + item * size, values.begin() + (item + 1) * size}};
}

void Tensor::SetItem(int64_t item, const Tensor& matrix) {
  std::copy(matrix.values.begin(), matrix.values.end(), values.begin() + item * rows() * cols());
}

Tensor Tensor::Reshaped(Dims target) const {
  if (ElementCount(target) != ElementCount(shape)) {
    throw std::logic_error(FormatDims(shape) + " cannot be reshaped to " + FormatDims(target));
  }
  return {dtype, std::move(target), values};
}

Tensor Tensor::BroadcastTo(const Dims& target) const {
  if (target == shape) return *this;
  Dims strides(target.size(), 0);
  int64_t stride = 1;
  for (size_t back = 1; back <= shape.size(); ++back) {
    const int64_t size = shape[shape.size() - back];
    if (size != 1) strides.at(target.size() - back) = stride;
    stride *= size;
  }
  Tensor result{dtype, target, {}};
  for (const int64_t offset : Offsets(target, strides)) result.values.push_back(values.at(offset));
  return result;
}

Tensor Tensor::WithBatch(const Dims& target) const {
  return Reshaped(Join(batch(), {rows(), cols()})).BroadcastTo(Join(target, {rows(), cols()}));
}

Tensor Tensor::Scaled(Scalar factor) const {
  Tensor result = *this;
  for (Scalar& value : result.values) value = Round(dtype, value * factor);
  return result;
}

Tensor Tensor::After(Transpose op) const {
  if (op == Transpose::kNone) return *this;
  return Generate(dtype, Join(batch(), {cols(), rows()}), [&](int64_t t, int64_t i, int64_t j) {
    return op == Transpose::kConjugateTranspose ? std::conj(at(t, j, i)) : at(t, j, i);
  });
}

Dims Join(Dims batch, const Dims& core) {
  batch.insert(batch.end(), core.begin(), core.end());
  return batch;
}

Dims JointShape(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return JointShape(b, a);
  Dims joint = a;
  for (size_t back = 1; back <= b.size(); ++back) {
    if (joint[a.size() - back] == 1) joint[a.size() - back] = b[b.size() - back];
  }
  return joint;
}

int64_t Random::Between(int64_t lowest, int64_t highest) {
  return lowest + static_cast<int64_t>(engine_() % static_cast<uint64_t>(highest - lowest + 1));
}

Tensor Random::Uniform(DType dtype, const Dims& shape) {
  const auto part = [&] { return static_cast<double>(engine_() >> 11) * 0x1p-52 - 1; };
  return Tensor::Generate(dtype, shape, [&](int64_t, int64_t, int64_t) {
    return Scalar{part(), IsComplex(dtype) ? part() : 0};
  });
}

Tensor Random::Integers(const Dims& shape, int64_t lowest, int64_t highest) {
  return Tensor::Generate(DType::kInt32, shape, [&](int64_t, int64_t, int64_t) { return Between(lowest, highest); });
}

Dims Random::Batch() {
  Dims batch(Between(0, 3));
  for (int64_t& size : batch) size = Between(1, 4);
  return batch;
}

Dims Random::Narrowed(const Dims& shape) {
  Dims narrowed(shape.begin() + (OneIn(3) ? Between(0, std::ssize(shape)) : 0), shape.end());
  for (int64_t& size : narrowed) size = OneIn(3) ? 1 : size;
  return narrowed;
}

Tensor Random::WithRepeats(const Tensor& tensor, size_t axes) {
  Tensor seed = tensor;
  for (size_t axis = 0; axis < axes; ++axis) {
    if (OneIn(5)) seed.shape[axis] = std::min<int64_t>(seed.shape[axis], 1);
  }
  seed.values.resize(ElementCount(seed.shape));
  return seed.BroadcastTo(tensor.shape);
}

}  // namespace linalg::conformance
