// All of Eigen's arithmetic is behind this function, so that it is compiled once.
#pragma once

#include "core/cpu/matrix.h"

namespace linalg::cpu {

// c += alpha a b on this thread, in the four full-precision types. Each matrix has contiguous rows or columns, and is
// neither empty nor conjugated. Packs no more than a and b hold: on the stack if that is little.
template <class T>
void AddEigenProduct(T alpha, Matrix<const T> a, Matrix<const T> b, Matrix<T> c);

}  // namespace linalg::cpu
