// inverse, det and slogdet, which all follow from LU.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "core/cpu/dense_blas.h"
#include "core/cpu/lu_factors.h"

namespace linalg::cpu {
namespace {

template <class T>
class Inverter {
 public:
  Inverter(const KernelCall& call, Workspace& memory) : call_(call), factors_(call.operands[0].rows, memory) {}

  double cost() const { return 3 * LuCost<T>(call_.operands[0]); }

  void Run(Team& team, int64_t item) const {
    const auto x = Matrix<T>::Item(call_.results[0], item);
    const int32_t info = factors_.Factor(team, Matrix<const T>::Item(call_.operands[0], item));
    *call_.results[1].item<int32_t>(item) = info;
    if (info != 0) return Blas<T>::Fill(team, x, NotANumber<T>());
    DenseLu<T>::Invert(team, factors_.lu(), factors_.pivots(), x);
  }

 private:
  const KernelCall& call_;
  LuFactors<T> factors_;
};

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

template <class T>
class Determinant {
 public:
  Determinant(const KernelCall& call, Workspace& memory) : call_(call), factors_(call.operands[0].rows, memory) {}

  double cost() const { return LuCost<T>(call_.operands[0]); }

  void Run(Team& team, int64_t item) const {
    const int32_t info = factors_.Factor(team, Matrix<const T>::Item(call_.operands[0], item));
    if (!team.Proceed(0)) return;
    *call_.results.back().item<int32_t>(item) = info;
    const bool logarithmic = call_.results.size() == 3;
    T& first = *call_.results[0].item<T>(item);
    if (info != 0) {
      first = info > 0 ? T(0) : NotANumber<T>();
      if (logarithmic) Logarithm(item) = info > 0 ? -std::numeric_limits<Real<T>>::infinity() : NotANumber<Real<T>>();
      return;
    }
    const Matrix<const T> lu = factors_.lu();
    ScaledProduct<T> product;
    for (int64_t k = 0; k < lu.rows; ++k) product.MultiplyBy(factors_.pivots()(k, 0) == k + 1 ? lu(k, k) : -lu(k, k));
    first = logarithmic ? product.sign() : product.value();
    if (logarithmic) Logarithm(item) = product.LogModulus();
  }

 private:
  Real<T>& Logarithm(int64_t item) const { return *call_.results[1].item<Real<T>>(item); }

  const KernelCall& call_;
  LuFactors<T> factors_;
};

}  // namespace

TeamKernel DeterminantKernel(DType dtype) { return ItemByItemKernel<Determinant>(dtype); }
TeamKernel InverseKernel(DType dtype) { return ItemByItemKernel<Inverter>(dtype); }

}  // namespace linalg::cpu
