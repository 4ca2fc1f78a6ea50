// Arrays in the caller's own memory.
#pragma once

#include "core/tensor/error.h"
#include "core/tensor/view.h"

namespace linalgd {

using linalg::Bfloat16;
using linalg::Dims;
using linalg::DType;
using linalg::Float16;
using linalg::HasReason;
using linalg::Layout;
using linalg::Reason;
using linalg::ReasonName;

// A view, which owns nothing. T is float, double, std::complex of either, Float16, Bfloat16, bool, or one of int8_t to
// uint64_t, and may be const. Make one with Dense or Strided.
template <class T>
struct Array {
  T* data = nullptr;
  Dims shape;
  Dims strides;  // If empty, the array is dense in `layout`.
  Layout layout = Layout::kRowMajor;
};

// `layout` orders the last two axes; any before them are the batch, and are row-major.
template <class T>
Array<T> Dense(T* data, const Dims& shape, Layout layout = Layout::kRowMajor) {
  return {.data = data, .shape = shape, .layout = layout};
}

// Element (i, j, ...) is data[i * strides[0] + j * strides[1] + ...]. Strides may be padded or negative, and in an
// input zero. A batch of column-major matrices with leading dimension ld is Strided(p, {count, m, n}, {ld * n, 1, ld}).
template <class T>
Array<T> Strided(T* data, const Dims& shape, const Dims& strides) {
  return {.data = data, .shape = shape, .strides = strides};
}

}  // namespace linalgd
