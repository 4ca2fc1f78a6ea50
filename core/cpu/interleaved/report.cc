// Solves with reports for small matrices, one to a SIMD lane.
#include "core/ops/solvers/report.h"

#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "core/cpu/interleaved/cholesky.h"
#include "core/cpu/interleaved/elimination.h"
#include "core/cpu/interleaved/screen.h"
#include "core/ops/solvers/probe.h"

namespace linalg::cpu {
namespace {

// A system lies in the lanes as its factors, x, as many spare columns, the matrix, and the weights of the error bound.
template <class T>
class Reporter {
 public:
  Reporter(const KernelCall& call, std::byte* scratch, bool positive)
      : call_(call),
        positive_(positive),
        a_(positive ? LowerOperand(call) : call.operands[0]),
        n_(a_.rows),
        columns_(call.operands[1].cols),
        system_(InterleavedMatrix<T>::In(scratch,
                                         RowLength(n_ + columns_ + InterleavedReport<T>::SpareColumns(n_, columns_)))),
        x_(system_.From(0, n_)),
        spare_(x_.From(0, columns_)),
        matrix_(spare_.From(0, columns_)),
        weights_(matrix_.From(0, n_)) {}

  void Run(Interval items, Redo redo) const {
    const Prefetcher<T> fetch_a(a_, n_);
    ForEachLaneGroup<T>(items, [&](Interval group, Interval next) {
      LoadMatrix(group);
      Vector<T> norm = Number(0);
      for (int64_t j = 0; j < n_; ++j) norm = hn::Max(norm, ColumnNorm(matrix_, j));
      Interleaving<T>::Load(call_.operands[1], group, x_);
      VectorMask<T> ok = hn::And(Solve(fetch_a.Of(next)), IsInSafeRange(norm));
      Interleaving<T>::Store(x_, call_.results[0], group);
      Interleaving<T>::Load(call_.operands[1], group, spare_);
      StoreFigure(BackwardError(norm, ok), call_.results[2], group);
      FindWeights(ok);
      for (int64_t i = 0; i < n_; ++i) system_.Set(i, i, Reciprocal(system_.Get(i, i)));
      const Vector<T> condition = hn::Mul(norm, EstimateInverseNorm(ok));
      StoreFigure(hn::Div(Number(1), hn::Max(condition, Number(1))), call_.results[3], group);
      StoreFigure(EstimateErrorBound(ok), call_.results[4], group);
      Conclude<T>(call_.results[1], group, ok, redo);
    });
  }

 private:
  using Value = InterleavedValue<T>;
  static constexpr VectorTag<T> kTag{};
  // Between norms of this and its reciprocal, a residual neither overflows nor vanishes, even squared if it is complex.
  static constexpr int kSafeExponent = std::numeric_limits<Real<T>>::max_exponent * 3 / 8 / kParts<T>;

  static Vector<T> Number(Real<T> x) { return hn::Set(kTag, x); }

  static Vector<T> Size(Value x) { return kIsComplex<T> ? hn::Sqrt(SquaredModulus(x)) : hn::Abs(x.re); }

  static VectorMask<T> IsInSafeRange(Vector<T> norm) {
    return hn::And(hn::Ge(norm, Number(std::ldexp(Real<T>{1}, -kSafeExponent))),
                   hn::Le(norm, Number(std::ldexp(Real<T>{1}, kSafeExponent))));
  }

  static void StoreFigure(Vector<T> figure, const MatrixBatch& result, Interval group) {
    std::array<Real<T>, kLanes<T>> lanes;
    hn::StoreU(figure, kTag, lanes.data());
    for (int64_t lane = 0; lane < group.size(); ++lane) *result.item<double>(group.begin + lane) = lanes[lane];
  }

  Vector<T> ColumnNorm(const InterleavedMatrix<T> a, int64_t j) const {
    Vector<T> sum = Number(0);
    for (int64_t i = 0; i < n_; ++i) sum = hn::Add(sum, Size(a.Get(i, j)));
    return sum;
  }

  void LoadMatrix(Interval group) const {
    Interleaving<T>::Load(a_, group, matrix_);
    if (positive_) Mirror(matrix_, n_);
    const InterleavedMatrix<T> from = matrix_;
    const InterleavedMatrix<T> to = system_;
    const int64_t n = n_;
    for (int64_t i = 0; i < n; ++i) {
      if (positive_) from.Set(i, i, {from.Get(i, i).re, Number(0)});
      for (int64_t j = 0; j < n; ++j) to.Set(i, j, from.Get(i, j));
    }
  }

  // Leaves both triangular factors where the matrix was. Returns the OK lanes.
  VectorMask<T> Solve(Prefetcher<T> prefetcher) const {
    const int64_t width = n_ + columns_;
    Prefetcher<T> idle = prefetcher.Of({});
    if (positive_) {
      const VectorMask<T> ok = FactorLower(system_, n_, prefetcher);
      SolveWithFactor(system_, n_, width, idle);
      return hn::And(ok, ScreenCholesky(system_, n_));
    }
    const VectorMask<T> ok = InterleavedElimination<T>(system_, n_, width, system_.At(n_, 0)).Run(prefetcher, idle);
    SolveTriangle<Triangle::kUpper>(Diagonal::kStored, system_, n_, width, idle);
    return hn::And(ok, ScreenLu(system_, n_));
  }

  // On the first spare column, with that triangle of the factors or of their conjugate transpose. The diagonal holds
  // reciprocals.
  template <Triangle kTriangle, bool kAdjoint>
  void Substitute() const {
    constexpr bool kLower = kTriangle == Triangle::kLower;
    const bool unit_diagonal = !positive_ && kLower != kAdjoint;
    // Vector stores may alias anything, so only local copies stay in registers.
    const InterleavedMatrix<T> factors = system_;
    const InterleavedMatrix<T> v = spare_;
    const int64_t n = n_;
    const auto entry = [&](int64_t i, int64_t j) {
      return kAdjoint ? Conjugate(factors.Get(j, i)) : factors.Get(i, j);
    };
    for (int64_t step = 0; step < n; ++step) {
      const int64_t i = kLower ? step : n - 1 - step;
      Value sum = v.Get(i, 0);
      for (int64_t done = 0; done < step; ++done) {
        const int64_t p = kLower ? done : n - 1 - done;
        sum = MinusProduct(sum, entry(i, p), v.Get(p, 0));
      }
      v.Set(i, 0, unit_diagonal ? sum : sum * entry(i, i));
    }
  }

  template <bool kAdjoint>
  void SolveSpare() const {
    Substitute<Triangle::kLower, kAdjoint>();
    Substitute<Triangle::kUpper, kAdjoint>();
  }

  static VectorMask<T> IsFinite(Vector<T> x) { return hn::Le(x, Number(std::numeric_limits<Real<T>>::max())); }

  // Hager's method, as report.h lays it out, but without the swaps of rows, which leave the norm as it is. Lanes in
  // which it overflows are no longer OK.
  Vector<T> EstimateInverseNorm(VectorMask<T>& ok) const {
    Real<T> given = 0;
    for (int64_t i = 0; i < n_; ++i) {
      spare_.Set(i, 0, Value::All(ProbeEntry(i)));
      given += std::abs(ProbeEntry(i));
    }
    Vector<T> largest = Number(0);
    for (int round = 0;; ++round) {
      SolveSpare</*kAdjoint=*/false>();
      const Vector<T> estimate = hn::Mul(ColumnNorm(spare_, 0), Number(round == 0 ? 1 / given : 1));
      ok = hn::And(ok, IsFinite(estimate));
      largest = hn::Max(largest, estimate);
      if (round == kConditionRounds) return largest;
      KeepPhases();
      SolveSpare</*kAdjoint=*/true>();
      KeepLargestAsUnit(/*skipped=*/Number(-1));
    }
  }

  // Likewise, with the weights in the order of the factors' rows.
  Vector<T> EstimateErrorBound(VectorMask<T>& ok) const {
    for (int64_t i = 0; i < n_; ++i) spare_.Set(i, 0, Value::All(ProbeEntry(i)));
    Vector<T> largest = Number(0);
    Vector<T> row = Number(-1);
    for (int round = 0; round < kConditionRounds; ++round) {
      if (round > 0) KeepPhases();
      for (int64_t i = 0; i < n_; ++i) spare_.Set(i, 0, spare_.Get(i, 0) * weights_.Get(i, 0));
      SolveSpare</*kAdjoint=*/false>();
      row = KeepLargestAsUnit(/*skipped=*/row);
      SolveSpare</*kAdjoint=*/true>();
      Vector<T> estimate = Number(0);
      for (int64_t i = 0; i < n_; ++i) estimate = hn::MulAdd(Size(spare_.Get(i, 0)), weights_.Get(i, 0).re, estimate);
      ok = hn::And(ok, IsFinite(estimate));
      largest = hn::Max(largest, estimate);
    }
    return largest;
  }

  // Divides each entry of the first spare column by its modulus.
  void KeepPhases() const {
    for (int64_t i = 0; i < n_; ++i) {
      const Value y = spare_.Get(i, 0);
      const Vector<T> size = Size(y);
      const VectorMask<T> zero = hn::Eq(size, Number(0));
      spare_.Set(i, 0,
                 {hn::IfThenElse(zero, Number(1), hn::Div(y.re, size)), hn::IfThenZeroElse(zero, hn::Div(y.im, size))});
    }
  }

  // Replaces that column by the unit vector of its largest entry, other than in the row `skipped`. Returns its row.
  Vector<T> KeepLargestAsUnit(Vector<T> skipped) const {
    Vector<T> largest = Number(0);
    Vector<T> row = Number(0);
    for (int64_t i = 0; i < n_; ++i) {
      const Vector<T> size = hn::IfThenZeroElse(hn::Eq(skipped, Number(i)), Magnitude(spare_.Get(i, 0)));
      row = hn::IfThenElse(hn::Gt(size, largest), Number(i), row);
      largest = hn::Max(size, largest);
    }
    for (int64_t i = 0; i < n_; ++i)
      spare_.Set(i, 0, {hn::IfThenElseZero(hn::Eq(row, Number(i)), Number(1)), Number(0)});
    return row;
  }

  // Turns b, in the spare columns, into the residuals.
  Vector<T> BackwardError(Vector<T> norm, VectorMask<T>& ok) const {
    Vector<T> largest = Number(0);
    for (int64_t j = 0; j < columns_; ++j) {
      const Vector<T> size = hn::MulAdd(norm, ColumnNorm(x_, j), ColumnNorm(spare_, j));
      InBlocks<4>(0, n_, [&]<int64_t kRows>(int64_t top) {
        std::array<Value, kRows> residual;
        for (int64_t i = 0; i < kRows; ++i) residual[i] = spare_.Get(top + i, j);
        for (int64_t p = 0; p < n_; ++p) {
          for (int64_t i = 0; i < kRows; ++i)
            residual[i] = MinusProduct(residual[i], matrix_.Get(top + i, p), x_.Get(p, j));
        }
        for (int64_t i = 0; i < kRows; ++i) spare_.Set(top + i, j, residual[i]);
      });
      ok = hn::And(ok, IsInSafeRange(size));
      largest = hn::Max(largest, hn::Div(ColumnNorm(spare_, j), size));
    }
    return largest;
  }

  // From x and the residuals, whose first columns it overwrites with each row's largest. Complex magnitudes stand in
  // for moduli, whose squares could vanish.
  void FindWeights(VectorMask<T>& ok) const {
    for (int64_t j = 0; j < columns_; ++j) {
      Vector<T> largest = Number(0);
      for (int64_t i = 0; i < n_; ++i) largest = hn::Max(largest, Size(x_.Get(i, j)));
      ok = hn::And(ok, IsInSafeRange(largest));
      const Vector<T> reciprocal = hn::Div(Number(1), largest);
      for (const InterleavedMatrix<T> columns : {x_, spare_}) {
        for (int64_t i = 0; i < n_; ++i) {
          const Vector<T> size = hn::Mul(Magnitude(columns.Get(i, j)), reciprocal);
          columns.Set(i, 0, {j == 0 ? size : hn::Max(size, columns.Get(i, 0).re), Number(0)});
        }
      }
    }
    const Vector<T> rounding = Number(RoundingWeight<Real<T>>(n_));
    for (int64_t i = 0; i < n_; ++i) {
      Vector<T> sum = Number(0);
      for (int64_t j = 0; j < n_; ++j) sum = hn::MulAdd(Magnitude(matrix_.Get(i, j)), x_.Get(j, 0).re, sum);
      weights_.Set(i, 0, {hn::MulAdd(rounding, sum, hn::Mul(Number(kResidualWeight), spare_.Get(i, 0).re)), Number(0)});
    }
    const Real<T>* const pivot_rows = system_.At(n_, 0);
    for (int64_t k = 0; k + 1 < n_ && !positive_; ++k) {
      for (int64_t lane = 0; lane < kLanes<T>; ++lane) {
        std::swap(weights_.At(k, 0)[lane],
                  weights_.At(static_cast<int64_t>(pivot_rows[k * kLanes<T> + lane]), 0)[lane]);
      }
    }
  }

  const KernelCall& call_;
  bool positive_;
  MatrixBatch a_;
  int64_t n_;
  int64_t columns_;
  InterleavedMatrix<T> system_;
  InterleavedMatrix<T> x_;
  InterleavedMatrix<T> spare_;
  InterleavedMatrix<T> matrix_;
  InterleavedMatrix<T> weights_;
};

}  // namespace

template <class T>
void InterleavedReport<T>::General(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  Reporter<T>(call, scratch, /*positive=*/false).Run(items, redo);
}

template <class T>
void InterleavedReport<T>::Positive(const KernelCall& call, Interval items, std::byte* scratch, Redo redo) {
  Reporter<T>(call, scratch, /*positive=*/true).Run(items, redo);
}

LINALG_INSTANTIATE(struct InterleavedReport);

}  // namespace linalg::cpu
