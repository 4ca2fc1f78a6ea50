// All of Eigen's arithmetic is behind this function, so that it is compiled once.
#pragma once

#include "core/cpu/matrix.h"

namespace linalg::cpu {

// y += alpha a x on this thread, in the four full-precision types. x and y are columns of any stride, and `a` has
// contiguous rows or columns. None is empty or conjugated.
template <class T>
void AddGemv(T alpha, Matrix<const T> a, Matrix<const T> x, Matrix<T> y);

}  // namespace linalg::cpu
