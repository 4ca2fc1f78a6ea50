// From the pivots of LU to the results of det and slogdet.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "core/backend/backend.h"
#include "core/cpu/scalar.h"

namespace linalg::cpu {

// A product of finite factors other than zero, with its exponent kept apart.
template <class T>
class ScaledProduct {
 public:
  void MultiplyBy(T factor) {
    fraction_ *= Number(factor);
    const Part size = std::abs(std::real(fraction_)) + std::abs(std::imag(fraction_));
    if (size < 1 / kLimit) {
      fraction_ *= kLimit;
      exponent_ -= kLimitExponent;
    } else if (size > kLimit) {
      fraction_ /= kLimit;
      exponent_ += kLimitExponent;
    }
  }

  T value() const {
    // Two steps beyond the limit are out of any T's range, and still within a Part's.
    const auto exponent = static_cast<int>(std::clamp(exponent_, -2 * kLimitExponent, 2 * kLimitExponent));
    return static_cast<T>(exponent == 0 ? fraction_ : fraction_ * std::ldexp(Part{1}, exponent));
  }

  T sign() const { return static_cast<T>(fraction_ / std::abs(fraction_)); }
  Real<T> LogModulus() const {
    return static_cast<Real<T>>(std::log(std::abs(fraction_)) + exponent_ * std::numbers::ln2_v<Part>);
  }

 private:
  using Part = long double;
  using Number = std::conditional_t<kIsComplex<T>, std::complex<Part>, Part>;
  static constexpr int64_t kLimitExponent = 2048;
  static constexpr Part kLimit = 0x1p2048L;

  Number fraction_ = 1;
  int64_t exponent_ = 0;
};

// slogdet has a result more than det.
inline bool IsLogarithmic(const KernelCall& call) { return call.results.size() == 3; }

// pivot(k) is the k-th, negated if its step swapped rows.
template <class T, class Pivot>
void StoreDeterminant(const KernelCall& call, int64_t item, const Pivot& pivot) {
  ScaledProduct<T> product;
  for (int64_t k = 0; k < call.operands[0].rows; ++k) product.MultiplyBy(pivot(k));
  *call.results[0].item<T>(item) = IsLogarithmic(call) ? product.sign() : product.value();
  if (IsLogarithmic(call)) *call.results[1].item<Real<T>>(item) = product.LogModulus();
}

}  // namespace linalg::cpu
