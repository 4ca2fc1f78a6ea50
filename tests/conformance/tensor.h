// The tests' own tensors: one element type for every dtype, so that no test is a template.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include "core/ops/attributes.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "core/verify/matrix.h"

namespace linalg::conformance {

using verify::Limits;
using verify::Round;
using verify::Scalar;

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInf = std::numeric_limits<double>::infinity();

// Where each element lies, in row-major order of the elements.
std::vector<int64_t> Offsets(const Dims& shape, const Dims& strides, int64_t offset = 0);

// Dense and row-major, with values that `dtype` holds exactly. Seen as a batch of matrices, a vector is one column.
struct Tensor {
  using Formula = std::function<Scalar(int64_t item, int64_t row, int64_t col)>;

  static Tensor Of(DType dtype, Dims shape, std::vector<Scalar> values);
  static Tensor Full(DType dtype, const Dims& shape, Scalar value);
  static Tensor Generate(DType dtype, const Dims& shape, const Formula& formula);
  static Tensor Diagonal(DType dtype, const Dims& shape, Scalar value);

  int64_t rows() const { return shape.empty() ? 1 : shape[shape.size() < 2 ? 0 : shape.size() - 2]; }
  int64_t cols() const { return shape.size() < 2 ? 1 : shape.back(); }
  Dims batch() const { return shape.size() < 2 ? Dims{} : Dims(shape.begin(), shape.end() - 2); }
  int64_t items() const { return ElementCount(batch()); }

  Scalar& at(int64_t item, int64_t row, int64_t col) { return values[(item * rows() + row) * cols() + col]; }
  Scalar at(int64_t item, int64_t row, int64_t col) const { return values[(item * rows() + row) * cols() + col]; }
  int64_t Integer(int64_t position) const { return static_cast<int64_t>(values[position].real()); }

  verify::Matrix Matrix(int64_t item) const;  // It refers to `values`.
  Tensor Item(int64_t item) const;
  void SetItem(int64_t item, const Tensor& matrix);
  Tensor Reshaped(Dims target) const;
  Tensor BroadcastTo(const Dims& target) const;
  Tensor WithBatch(const Dims& target) const;
  Tensor Scaled(Scalar factor) const;
  // op(this). Each op is its own inverse.
  Tensor After(Transpose op) const;

  DType dtype = DType::kFloat64;
  Dims shape;
  std::vector<Scalar> values;
};

Dims Join(Dims batch, const Dims& core);
Dims JointShape(const Dims& a, const Dims& b);

// The same numbers on every run and every platform.
class Random {
 public:
  // From `lowest` to `highest`, both included.
  int64_t Between(int64_t lowest, int64_t highest);
  bool OneIn(int64_t n) { return Between(1, n) == 1; }

  template <class Choices>
  typename Choices::value_type Pick(const Choices& choices) {
    return choices[Between(0, std::ssize(choices) - 1)];
  }

  // Each part is uniform in [-1, 1]. Such matrices swap rows at nearly every step of a factorization.
  Tensor Uniform(DType dtype, const Dims& shape);
  Tensor Integers(const Dims& shape, int64_t lowest, int64_t highest);

  // Up to three batch axes.
  Dims Batch();
  // A shape that broadcasts to `shape`: some leading axes are dropped, and some others have size 1.
  Dims Narrowed(const Dims& shape);
  // `tensor`, made constant along some of its first `axes` axes so that it can be stored with zero strides.
  Tensor WithRepeats(const Tensor& tensor, size_t axes);

 private:
  std::mt19937_64 engine_;
};

}  // namespace linalg::conformance
