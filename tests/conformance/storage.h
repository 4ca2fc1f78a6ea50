// Between the tests' tensors and the bytes that the engine takes and returns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/engine/program.h"
#include "tests/conformance/tensor.h"

namespace linalg::conformance {

enum class Storage {
  kRowMajor,
  kColumnMajor,
  // Axes in any order, with gaps, an offset, and negative strides; zero strides where the tensor repeats itself; and
  // any stride on an axis of size 1.
  kScattered,
};

// A tensor in memory. What lies between the elements is NaN, or for integers an index far out of range, so that a
// kernel that reads it spoils its result.
struct Stored {
  static Stored With(const Tensor& tensor, const Dims& strides, int64_t offset);
  static Stored As(const Tensor& tensor, Storage storage, Random& random);

  // These refer to this object's bytes: the tensor, and all of its memory as a vector.
  TensorSpec Spec() const;
  TensorSpec MemorySpec() const;

  View view;
  std::vector<std::byte> bytes;
};

Tensor Load(const std::byte* bytes, const View& view);

}  // namespace linalg::conformance
