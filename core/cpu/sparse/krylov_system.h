// The System of core/sparse/krylov.h.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "core/cpu/sparse/preconditioner.h"
#include "core/ops/solvers/conditioning.h"
#include "core/sparse/krylov.h"

namespace linalg::cpu {

template <class T>
class KrylovSystem {
 public:
  using Scalar = std::conditional_t<kIsComplex<T>, std::complex<double>, double>;
  using Vector = krylov::Vector;
  using Vectors = std::array<T*, krylov::kVectorCount>;

  // `exponent` is that of the largest part of the column `b`.
  KrylovSystem(Team& team, const Pattern& pattern, const T* entries, const ItemPreconditioner<T>& preconditioner,
               const Vectors& vectors, Matrix<const T> b, int exponent)
      : team_(team),
        rows_(pattern.by_row),
        entries_(entries),
        preconditioner_(preconditioner),
        vectors_(vectors),
        b_(b),
        product_cost_(kSparseTermCost<T> * (1.0 * pattern.entries + pattern.rows)),
        shrink_(-exponent),
        restore_(exponent) {}

  double SquaredNormOfB() const {
    double sum = 0;
    for (int32_t i = 0; i < rows_.count; ++i) sum += SquaredModulus(shrink_(b_(i, 0)));
    return sum;
  }

  void Guess(std::optional<Matrix<const T>> x0) {
    for (int32_t i = 0; i < rows_.count; ++i) vectors_[krylov::kX][i] = x0 ? T(shrink_((*x0)(i, 0))) : T(0);
  }

  void Store(Matrix<T> x) const {
    for (int32_t i = 0; i < rows_.count; ++i) x(i, 0) = T(restore_(vectors_[krylov::kX][i]));
  }

  static Scalar Ratio(Scalar a, Scalar b) { return Quotient(a, b); }
  static Scalar Product(Scalar a, Scalar b) { return Times(a, b); }
  static double RealPart(Scalar a) { return std::real(a); }
  static Scalar Real(double a) { return a; }
  static bool IsUsable(Scalar a) { return IsFinite(a) && a != Scalar(0); }

  double Residual() {
    T* x = vectors_[krylov::kX];
    T* r = vectors_[krylov::kResidual];
    // What overflows or underflows when x is returned must count now.
    std::transform(x, x + rows_.count, x, [&](T value) { return T(shrink_(T(restore_(value)))); });
    ForEachRow([&](int64_t i) { r[i] = T(shrink_(b_(i, 0)) - RowTimes<Scalar>(i, x)); });
    return RealPart(Dot(krylov::kResidual, krylov::kResidual));
  }

  krylov::RowErrors AssessRows() const {
    const T* x = vectors_[krylov::kX];
    const auto size = [](T value) { return Magnitude(Scalar(value)); };
    double largest_x = 0;
    for (int32_t i = 0; i < rows_.count; ++i) largest_x = std::max(largest_x, size(x[i]));
    krylov::RowErrors errors;
    for (int32_t i = 0; i < rows_.count; ++i) {
      krylov::RowErrors::Row row{.residual = size(vectors_[krylov::kResidual][i]),
                                 .b = Magnitude(shrink_(b_(i, 0))),
                                 .entries = rows_.starts[i + 1] - rows_.starts[i]};
      for (int32_t entry = rows_.starts[i]; entry < rows_.starts[i + 1]; ++entry) {
        row.products += size(entries_[entry]) * size(x[rows_.indices[entry]]);
        row.norm += size(entries_[entry]);
      }
      errors.Include(row, largest_x, conditioning::kEpsilon<cpu::Real<T>>);
    }
    return errors;
  }

  // Inlined into an iteration, its inner loop runs about a tenth slower.
  [[gnu::noinline]] void Multiply(Vector out, Vector in) {
    ForEachRow([&](int64_t i) { vectors_[out][i] = RowTimes<T>(i, vectors_[in]); });
  }

  void Precondition(Vector out, Vector in) { preconditioner_.Apply(vectors_[out], vectors_[in]); }
  void Copy(Vector out, Vector in) { std::copy_n(vectors_[in], rows_.count, vectors_[out]); }
  void Clear(Vector out) { std::fill_n(vectors_[out], rows_.count, T(0)); }

  void AddScaled(Vector out, Vector u, Scalar alpha, Vector v) {
    std::transform(vectors_[u], vectors_[u] + rows_.count, vectors_[v], vectors_[out],
                   [alpha](T first, T second) { return T(Scalar(first) + Times(alpha, Scalar(second))); });
  }

  void SubtractScaled(Vector out, Vector u, Scalar alpha, Vector v) { AddScaled(out, u, -alpha, v); }

  void Step(Scalar alpha, Vector direction, Vector image) {
    AddScaled(krylov::kCorrection, krylov::kCorrection, alpha, direction);
    SubtractScaled(krylov::kResidual, krylov::kResidual, alpha, image);
  }

  Scalar Dot(Vector u, Vector v) const {
    const auto term = [&](int64_t i) {
      return Times(ConjugateIf(true, Scalar(vectors_[u][i])), Scalar(vectors_[v][i]));
    };
    constexpr int64_t kSums = 4;
    std::array<Scalar, kSums> sums{};
    int64_t i = 0;
    for (; i + kSums <= rows_.count; i += kSums) {
      for (int64_t j = 0; j < kSums; ++j) sums[j] += term(i + j);
    }
    for (; i < rows_.count; ++i) sums[0] += term(i);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  std::pair<Scalar, Scalar> Dots(Vector u, Vector v, Vector w, Vector z) const { return {Dot(u, v), Dot(w, z)}; }

  bool Proceed() { return team_.Proceed(product_cost_); }

 private:
  // In two factors, since the power itself may be out of range.
  class PowerOfTwo {
   public:
    explicit PowerOfTwo(int exponent)
        : first_(std::ldexp(1.0, exponent / 2)), second_(std::ldexp(1.0, exponent - exponent / 2)) {}

    Scalar operator()(T value) const { return Scalar(value) * first_ * second_; }

   private:
    double first_;
    double second_;
  };

  static double SquaredModulus(Scalar value) { return std::real(Times(ConjugateIf(true, value), value)); }

  template <class Sum>
  Sum RowTimes(int64_t row, const T* x) const {
    const CompressedRows rows{.indices = rows_.indices};  // So the compiler sees that positions are entries.
    return SparseDot<Sum>(rows, rows_.starts[row], rows_.starts[row + 1], entries_, /*conjugate=*/false, x);
  }

  template <class Body>
  void ForEachRow(const Body& body) {
    team_.Split(rows_.count, 1, product_cost_ / rows_.count, [&](Interval part, Team&) {
      for (int64_t row = part.begin; row < part.end; ++row) body(row);
    });
  }

  Team& team_;
  CompressedRows rows_;
  const T* entries_;
  const ItemPreconditioner<T>& preconditioner_;
  Vectors vectors_;
  Matrix<const T> b_;
  double product_cost_;
  PowerOfTwo shrink_;
  PowerOfTwo restore_;
};

}  // namespace linalg::cpu
