// One Householder reflection, I - v v^H / weight. Below its head, v is the column that it reflects.
#pragma once

#include <limits>

#include "core/cuda/common/lane_sums.cuh"
#include "core/cuda/common/scalar.cuh"

namespace linalg::cuda {

// For a column that has been scaled to about 1, beside which a square that underflows is nothing.
template <class T>
struct Reflection {
  using R = RealOf<T>;

  // `below` is the sum of squares under the column's first entry.
  __device__ Reflection(T first, R below) {
    const R square = SquaredModulus(first);
    const R size = kIsComplex<T> ? sqrt(square) : fabs(RealPartOf(first));
    const R length = sqrt(square + below);
    T phase = MakeReal<T>(copysign(R{1}, RealPartOf(first)));
    if (kIsComplex<T> && square >= kSmallest) phase = TimesReal(first, 1 / size);
    head = TimesReal(phase, size + length);
    diagonal = TimesReal(phase, -length);
    weight = length * (size + length);
  }

  // How much of v to take from a column whose product with it, v^H c, is this.
  __device__ T ShareOf(T product) const { return weight >= kSmallest ? TimesReal(product, 1 / weight) : T{}; }

  static constexpr R kSmallest = std::numeric_limits<R>::min();

  T head;
  T diagonal;  // What the column becomes.
  R weight;
};

// c + conj(a) b.
template <class T>
__device__ T AddInnerProduct(T c, T a, T b) {
  return AddProduct(c, ConjugateIf(true, a), b);
}

// Step 2 of core/ops/solvers/least_squares.h. A column too short to be reflected counts as dependent whatever the
// tolerance.
template <class T>
__device__ bool IsDependent(T diagonal, RealOf<T> length, double tolerance) {
  const RealOf<T> square = SquaredModulus(diagonal);
  return !(square >= Reflection<T>::kSmallest && sqrt(square) > tolerance * length);
}

// Step 3, and the `info` of n columns, from each lane's first fault (or INT32_MAX) and its parts of two sums of
// squares.
__device__ inline int32_t RankStatus(int lanes, int32_t fault, double y_square, double z_square, double tolerance,
                                     int32_t n) {
  fault = CombinedOverLanes(lanes, fault, Least());
  const double y_length = sqrt(CombinedOverLanes(lanes, y_square, Plus()));
  const double z_length = sqrt(CombinedOverLanes(lanes, z_square, Plus()));
  if (fault != INT32_MAX) return fault;
  return y_length > tolerance * z_length ? 0 : n;
}

template <class T>
__device__ double WideSquare(T value) {
  return SquaredModulus(Converted<DoubleOf<T>>(value));
}

}  // namespace linalg::cuda
