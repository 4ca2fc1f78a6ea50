#include "core/cpu/solvers/conditioning.h"

#include <algorithm>
#include <cmath>

#include "core/cpu/products/dense_blas.h"
#include "core/cpu/simd.h"
#include "core/cpu/solvers/dense_lu.h"
#include "core/cpu/solvers/row_swaps.h"
#include "core/ops/solvers/conditioning.h"
#include "core/ops/solvers/probe.h"

namespace linalg::cpu {
namespace {

// The sum of the magnitudes of real numbers that lie side by side, or of their squares.
template <class R>
R SumOfRun(const R* parts, int64_t count, bool squares) {
  const VectorTag<R> tag;
  Vector<R> sums = hn::Zero(tag);
  int64_t i = 0;
  for (; i + kLanes<R> <= count; i += kLanes<R>) {
    const Vector<R> part = hn::Abs(hn::LoadU(tag, parts + i));
    sums = squares ? hn::MulAdd(part, part, sums) : hn::Add(sums, part);
  }
  R sum = hn::GetLane(hn::SumOfLanes(tag, sums));
  for (; i < count; ++i) sum += squares ? parts[i] * parts[i] : std::abs(parts[i]);
  return sum;
}

// The same for each column of `u`, above the diagonal. `sums` has room for a row of u.
template <class T>
void SumAboveDiagonal(const Matrix<const T> u, bool squares, Real<T>* __restrict sums) {
  const int64_t n = u.rows;
  const auto parts = [&](int64_t i, int64_t j) { return reinterpret_cast<const Real<T>*>(&u(i, j)); };
  if (u.row_stride == 1) {
    for (int64_t k = 0; k < n; ++k) sums[k] = SumOfRun(parts(0, k), k * kParts<T>, squares);
    return;
  }
  std::fill_n(sums, n * kParts<T>, 0);
  for (int64_t i = 0; i + 1 < n; ++i) {
    Real<T>* const rest = sums + (i + 1) * kParts<T>;
    const auto add = [&](int64_t e, Real<T> part) { rest[e] += squares ? part * part : std::abs(part); };
    const int64_t count = (n - 1 - i) * kParts<T>;
    if (u.col_stride == 1) {
      for (int64_t e = 0; e < count; ++e) add(e, parts(i, i + 1)[e]);
    } else {
      for (int64_t e = 0; e < count; ++e) add(e, parts(i, i + 1 + e / kParts<T>)[e % kParts<T>]);
    }
  }
  for (int64_t k = 0; kIsComplex<T> && k < n; ++k) sums[k] = sums[2 * k] + sums[2 * k + 1];
}

// What factoring a matrix again writes.
template <class T>
struct LuStorage {
  Matrix<T> lu;
  int32_t* pivots = nullptr;
  std::byte* scratch = nullptr;
};

// The System of core/ops/solvers/conditioning.h.
template <class T>
class FactoredSystem {
 public:
  using R = Real<T>;

  FactoredSystem(Team& team, bool cholesky, Matrix<const T> factors, std::optional<Matrix<const T>> a,
                 const LuStorage<T>& storage, T* vectors, double* sizes)
      : team_(team),
        cholesky_(cholesky),
        n_(factors.rows),
        l_(factors),
        u_(cholesky ? factors.Adjoint() : factors),
        a_(a),
        storage_(storage),
        pivots_(Matrix<const int32_t>::ColumnMajor(storage.pivots, n_, 1)),
        vectors_(vectors),
        rows_(sizes),
        spare_(sizes + n_) {}

  int32_t Info(int32_t factored = 0) {
    return team_.Proceed(kElementCost * n_ * n_) ? conditioning::Judge<R>(*this, factored) : factored;
  }

  int64_t order() const { return n_; }
  bool has_matrix() const { return a_.has_value(); }
  bool can_refactor() const { return storage_.pivots != nullptr; }

  // The exact sum strides through one factor, so a cheap bound on it first clears most pivots. Partial pivoting keeps
  // the magnitude of L's entries within 2 unless rows were weighted, and the squares of a row of a Cholesky factor add
  // up to the matrix's diagonal.
  conditioning::WeakestPivot FindWeakestPivot() const {
    R* const bounds = reinterpret_cast<R*>(vectors_);
    if (cholesky_ && a_) {
      for (int64_t k = 0; k < n_; ++k) bounds[k] = std::real((*a_)(k, k));
    } else {
      SumAboveDiagonal(u_, /*squares=*/cholesky_, bounds);
    }
    const R least = (kParts<T> + conditioning::kMultiplierPadding<R>)*conditioning::SuspectFraction<R>(n_);
    conditioning::WeakestPivot weakest;
    for (int64_t k = 0; k < n_; ++k) {
      const R l_kk = cholesky_ ? Magnitude(l_(k, k)) : 1;
      const R u_kk = Magnitude(u_(k, k));
      if (!weighted_ && l_kk * u_kk > least * bounds[k]) continue;
      double sum = 0;
      double column = 0;
      for (int64_t j = 0; j < k; ++j) {
        const double above = Size(u_(j, k)) / u_kk;
        sum += (Size(l_(k, j)) / l_kk) * above;
        column += weighted_ ? above * (rows_[k] / rows_[j]) : above;
      }
      const double fraction = 1 / conditioning::Cancellation<R>(n_, sum, cholesky_ ? 0 : column);
      if (fraction < weakest.fraction) weakest = {k, fraction};
    }
    return weakest;
  }

  void Start(int64_t k) {
    left_scale_ = cholesky_ ? Size(u_(k, k)) : std::sqrt(Size(u_(k, k)));
    right_scale_ = cholesky_ ? 1 : left_scale_;
    std::fill_n(vectors_, 2 * n_, T(0));
    At(conditioning::kLeft)(k, 0) = static_cast<R>(left_scale_);
    At(conditioning::kRight)(k, 0) = static_cast<R>(right_scale_);
  }

  void SolveLower(conditioning::Vector v) const { Solve(Triangle::kLower, l_, v); }
  void SolveUpper(conditioning::Vector v) const { Solve(Triangle::kUpper, u_, v); }

  void MeasureRows() const {
    StartMeasuring();
    if (cholesky_) {
      ForEachEntry(*a_, Triangle::kLower, [&](int64_t i, int64_t j, double size) {
        rows_[i] += size * spare_[j];
        rows_[j] += size * spare_[i];
      });
      for (int64_t i = 0; i < n_; ++i) rows_[i] += std::real((*a_)(i, i)) * spare_[i];
      return;
    }
    ForEachEntry(*a_, std::nullopt, [&](int64_t i, int64_t j, double size) { rows_[i] += size * spare_[j]; });
    ApplySwaps(team_, ForwardSwaps({0, n_}), pivots_, Matrix<double>::ColumnMajor(rows_, n_, 1));
  }

  // Terms are scaled to about 1 before they are squared.
  void MeasureRounding() const {
    StartMeasuring();
    const double shrink = 1 / right_scale_;
    ForEachEntry(u_, Triangle::kUpper,
                 [&](int64_t i, int64_t j, double u) { rows_[i] += Square(u * spare_[j] * shrink); });
    for (int64_t i = 0; i < n_; ++i) {
      spare_[i] = std::sqrt(rows_[i] + Square(Size(u_(i, i)) * spare_[i] * shrink)) * (right_scale_ / left_scale_);
      rows_[i] = Square((cholesky_ ? Size(l_(i, i)) : 1) * spare_[i]);
    }
    ForEachEntry(l_, Triangle::kLower, [&](int64_t i, int64_t j, double l) { rows_[i] += Square(l * spare_[j]); });
    for (int64_t i = 0; i < n_; ++i) rows_[i] = std::sqrt(rows_[i]) * left_scale_;
  }

  double WeightedNorm(bool euclidean) const {
    double sum = 0;
    for (int64_t i = 0; i < n_; ++i) {
      const double term = rows_[i] * Size(At(conditioning::kLeft)(i, 0));
      sum += euclidean ? term * term : term;
    }
    return euclidean ? std::sqrt(sum) : sum;
  }

  void RestartFromRows() const {
    for (int64_t i = 0; i < n_; ++i) {
      At(conditioning::kRight)(i, 0) = Phase(At(conditioning::kLeft)(i, 0)) * static_cast<R>(rows_[i]);
    }
  }

  double RowSpread() const {
    const auto [least, most] = std::minmax_element(rows_, rows_ + n_);
    return *most / *least;
  }

  void StartProbe(bool inverse_pivots) {
    left_scale_ = right_scale_ = 1;
    for (int64_t j = 0; j < n_; ++j) {
      vectors_[j] = vectors_[n_ + j] = static_cast<R>(ProbeEntry(j) / (inverse_pivots ? Size(u_(j, j)) : 1));
    }
  }

  void AddModuli() const {
    for (int64_t j = 0; j < n_; ++j) {
      At(conditioning::kRight)(j, 0) = static_cast<R>(Size(vectors_[j]) + Size(vectors_[n_ + j]));
    }
  }

  void KeepRows() const {
    for (int64_t i = 0; i < n_; ++i) At(conditioning::kLeft)(i, 0) = static_cast<R>(rows_[i]);
  }

  double Growth() const {
    double growth = 0;
    for (int64_t i = 0; i < n_; ++i) growth = std::max(growth, Size(At(conditioning::kLeft)(i, 0)) / rows_[i]);
    return growth;
  }

  // Rows are scaled by powers of two, so undoing that leaves factors of A itself.
  int32_t Refactor(bool weighted) {
    weighted_ = weighted;
    const Matrix<T> lu = storage_.lu;
    if (!weighted) return DenseLu<T>::Factor(team_, *a_, lu, storage_.pivots, storage_.scratch);
    const auto sizes = Matrix<double>::ColumnMajor(rows_, n_, 1);
    const double largest = *std::max_element(rows_, rows_ + n_);
    ApplySwaps(team_, BackwardSwaps({0, n_}), pivots_, sizes);
    Blas<T>::Copy(team_, *a_, lu);
    for (int64_t i = 0; i < n_; ++i) {
      rows_[i] = std::ldexp(1.0, std::ilogb(std::max(rows_[i] / largest, conditioning::kLeastRowSize<R>)));
      for (int64_t j = 0; j < n_; ++j) lu(i, j) /= static_cast<R>(rows_[i]);
    }
    DenseLu<T>::Factor(team_, lu.Const(), lu, storage_.pivots, storage_.scratch);
    if (!team_.Proceed(kElementCost * n_ * n_)) return kInfoNotFinite;
    ApplySwaps(team_, ForwardSwaps({0, n_}), pivots_, sizes);
    for (int64_t i = 0; i < n_; ++i) {
      for (int64_t j = 0; j < n_; ++j) lu(i, j) *= static_cast<R>(j < i ? rows_[i] / rows_[j] : rows_[i]);
    }
    return DenseLu<T>::Inspect(team_, lu.Const());
  }

 private:
  static double Square(double x) { return x * x; }

  // The modulus, without the cost of guarding its squares unless they leave the range.
  static double Size(T x) {
    if constexpr (kIsComplex<T>) {
      const double square = Square(x.real()) + Square(x.imag());
      if (std::isnormal(square)) return std::sqrt(square);
    }
    return static_cast<double>(Modulus(x));
  }

  Matrix<T> At(conditioning::Vector v) const { return Matrix<T>::ColumnMajor(vectors_ + v * n_, n_, 1); }

  void Solve(Triangle triangle, Matrix<const T> factor, conditioning::Vector v) const {
    const Diagonal diagonal = triangle == Triangle::kLower && !cholesky_ ? Diagonal::kUnit : Diagonal::kStored;
    if (v == conditioning::kLeft) {
      factor = factor.Adjoint();
      triangle = triangle == Triangle::kLower ? Triangle::kUpper : Triangle::kLower;
    }
    Blas<T>::SolveTriangle(team_, triangle, diagonal, factor, At(v));
  }

  // Calls visit(i, j, modulus) in the order of memory: for all entries, or for one triangle without its diagonal.
  template <class Visit>
  void ForEachEntry(const Matrix<const T> a, std::optional<Triangle> triangle, const Visit& visit) const {
    const bool by_columns = a.RunsDownColumns();
    const bool before_diagonal = (triangle == Triangle::kLower) != by_columns;
    for (int64_t line = 0; line < n_; ++line) {
      const Interval part = !triangle ? Interval{0, n_} : before_diagonal ? Interval{0, line} : Interval{line + 1, n_};
      if (by_columns) {
        for (int64_t i = part.begin; i < part.end; ++i) visit(i, line, Size(a(i, line)));
      } else {
        for (int64_t j = part.begin; j < part.end; ++j) visit(line, j, Size(a(line, j)));
      }
    }
  }

  // Leaves the moduli of kRight in `spare_`.
  void StartMeasuring() const {
    for (int64_t j = 0; j < n_; ++j) spare_[j] = Size(At(conditioning::kRight)(j, 0));
    std::fill_n(rows_, n_, 0);
  }

  Team& team_;
  bool cholesky_;
  int64_t n_;
  Matrix<const T> l_, u_;
  std::optional<Matrix<const T>> a_;
  LuStorage<T> storage_;
  Matrix<const int32_t> pivots_;
  T* vectors_;
  double* rows_;
  double* spare_;
  double left_scale_ = 1;
  double right_scale_ = 1;
  bool weighted_ = false;  // Then Refactor() has left the sizes of the rows in `rows_`, for FindWeakestPivot().
};

}  // namespace

template <class T>
int32_t Conditioning<T>::OfLu(Team& team, Matrix<const T> lu) const {
  return FactoredSystem<T>(team, /*cholesky=*/false, lu, /*a=*/{}, /*storage=*/{}, vectors_, sizes_).Info();
}

template <class T>
int32_t Conditioning<T>::OfLu(Team& team, Matrix<const T> a, Matrix<T> lu, int32_t* pivots, std::byte* scratch,
                              int32_t info) const {
  return FactoredSystem<T>(team, /*cholesky=*/false, lu.Const(), a, {lu, pivots, scratch}, vectors_, sizes_).Info(info);
}

template <class T>
int32_t Conditioning<T>::OfCholesky(Team& team, Matrix<const T> l, std::optional<Matrix<const T>> a) const {
  return FactoredSystem<T>(team, /*cholesky=*/true, l, a, /*storage=*/{}, vectors_, sizes_).Info();
}

LINALG_INSTANTIATE(class Conditioning);

}  // namespace linalg::cpu
