// The sums behind the report on a system of any size. A column never leaves its warp, so that each sum has one order.
#include "core/cuda/common/fallback.cuh"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/common/lane_sums.cuh"
#include "core/cuda/inverse/launchers.h"
#include "core/cuda/inverse/report.cuh"
#include "core/cuda/small/launchers.h"
#include "core/ops/solvers/probe.h"

namespace linalg::cuda {
namespace {

// Of every term of a norm, so that no sum of `rows` overflows.
__device__ double WeightFor(int64_t rows) { return 1.0 / (int64_t{4} << (63 - __clzll(rows | 1))); }

// Over rows first, first + step, ...
template <class T>
__device__ double PartOfNorm(const Batch<T>& a, int64_t t, int64_t j, int first, int step, RealOf<T> weight) {
  double sum = 0;
#pragma unroll 8
  for (int64_t i = first; i < a.rows; i += step) sum += WeightedModulus(a[t](i, j), weight);
  return sum;
}

template <class T>
__device__ double NormByWarp(const Batch<T>& a, int64_t t, int64_t j, double weight) {
  return CombinedOverLanes(kWarpSize, PartOfNorm(a, t, j, threadIdx.x % kWarpSize, kWarpSize, weight), Plus());
}

// Numbers that are not negative order as their bits do, with NaN on top.
__device__ void RaiseTo(double* maximum, double value) {
  atomicMax(reinterpret_cast<unsigned long long*>(maximum), __double_as_longlong(fabs(value)));
}

template <class T>
struct MatrixNorm {
  __device__ void operator()(int64_t t, int64_t j, int64_t lane) const {
    const double weight = WeightFor(a.rows);
    const double norm = by_warps ? NormByWarp(a, t, j, weight) : PartOfNorm(a, t, j, 0, 1, weight);
    if (lane == 0) RaiseTo(&maxima[t](0, 0), norm);
  }

  Batch<T> a;
  bool by_warps;
  Batch<double> maxima;
};

// An element of the Hermitian matrix that has a given lower triangle.
template <class T>
struct HermitianElement {
  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    const T stored = lower.Load(Place<Index>{at.t, max(at.i, at.j), min(at.i, at.j)});
    return at.i == at.j ? MakeReal<T>(RealPartOf(stored)) : ConjugateIf(at.i < at.j, stored);
  }

  Batch<T> lower;
};

// A row's norm is that of the column with its number.
template <class T>
struct HermitianRow {
  __device__ void operator()(int64_t t, int64_t i, int64_t lane) const {
    const auto weight = static_cast<RealOf<T>>(WeightFor(x.rows));
    RealOf<T> norm = 0;
    T residual = lane == 0 ? b.Load(t, i, 0) : T{};
#pragma unroll 4
    for (int64_t j = lane; j < x.rows; j += kWarpSize) {
      const T entry = a(Place<int64_t>{t, i, j});
      norm += WeightedModulus(entry, weight);
      residual = SubtractProduct(residual, entry, x.Load(t, j, 0));
    }
    norm = CombinedOverLanes(kWarpSize, norm, Plus());
    residual = SumOverWarp(residual);
    if (lane != 0) return;
    RaiseTo(&maxima[t](0, 0), norm);
    residuals[t](i, 0) = residual;
  }

  HermitianElement<T> a;
  Batch<T> x, b, residuals;
  Batch<double> maxima;
};

template <class T>
struct ColumnError {
  __device__ void operator()(int64_t t, int64_t j, int64_t lane) const {
    const double weight = WeightFor(x.rows);
    const double error = BackwardError(NormByWarp(residuals, t, j, /*weight=*/1), norms[t](0, 0),
                                       NormByWarp(x, t, j, weight), NormByWarp(b, t, j, weight), weight);
    RealOf<T> largest = 0;
    for (int64_t i = lane; i < x.rows; i += kWarpSize)
      largest = fmax(largest, WeightedModulus(x[t](i, j), RealOf<T>{1}));
    largest = CombinedOverLanes(kWarpSize, largest, Greatest());
    if (lane != 0) return;
    RaiseTo(&maxima[t](0, 0), error);
    column_sizes[t](j, 0) = largest;
  }

  Batch<T> residuals, x, b;
  Batch<double> norms, maxima, column_sizes;
};

struct WriteError {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const {
    backward_error[t](0, 0) = IsComputed(info[t](0, 0), order) ? maxima[t](0, 0) : NAN;
  }

  int64_t order;
  Batch<int32_t> info;
  Batch<double> maxima, backward_error;
};

// Of the right-hand sides of Hager's method, from a matrix's norm.
template <class R>
__device__ R RightSideScale(double norm, int64_t n) {
  return static_cast<R>(fmin(norm / WeightFor(n), 1.0));
}

// Each row's largest in x, and the residual's part of its weight.
template <class T>
struct RowSizes {
  __device__ void operator()(int64_t t, int64_t i, int64_t lane) const {
    const int lanes = by_warps ? kWarpSize : 1;
    double of_x = 0;
    double of_residual = 0;
    for (int64_t j = lane; j < x.cols; j += lanes) {
      // A column of zeros gives NaN, which fmax drops.
      of_x = fmax(of_x, Magnitude(x[t](i, j)) / column_sizes[t](j, 0));
      of_residual = fmax(of_residual, Magnitude(residuals[t](i, j)) / column_sizes[t](j, 0));
    }
    of_x = CombinedOverLanes(lanes, of_x, Greatest());
    of_residual = CombinedOverLanes(lanes, of_residual, Greatest());
    if (lane != 0) return;
    row_sizes[t](i, 0) = of_x;
    weights[t](i, 0) = kResidualWeight * of_residual / RightSideScale<RealOf<T>>(norms[t](0, 0), x.rows);
  }

  Batch<T> x, residuals;
  Batch<double> norms, column_sizes, row_sizes, weights;
  bool by_warps;
};

// Adds the part for the rounding of the residual.
template <class T>
struct RowWeight {
  __device__ void operator()(int64_t t, int64_t i, int64_t lane) const {
    const int lanes = by_warps ? kWarpSize : 1;
    const int64_t n = a.rows;
    // A subnormal scale has no reciprocal, so its root goes with each factor.
    const double root = rsqrt(double{RightSideScale<RealOf<T>>(norms[t](0, 0), n)});
    const double factor = RoundingWeight<RealOf<T>>(n) * root;
    double sum = 0;
#pragma unroll 4
    for (int64_t j = lane; j < n; j += lanes) {
      const T entry = hermitian ? HermitianElement<T>{a}(Place<int64_t>{t, i, j}) : a[t](i, j);
      sum += Magnitude(entry) * root * (factor * row_sizes[t](j, 0));
    }
    sum = CombinedOverLanes(lanes, sum, Plus());
    if (lane == 0) weights[t](i, 0) += sum;
  }

  Batch<T> a;
  Batch<double> norms, row_sizes, weights;
  bool hermitian, by_warps;
};

// The first estimate is of the condition number.
template <class T>
struct Hager {
  using R = RealOf<T>;

  __device__ void operator()(int64_t t, int64_t j, int64_t lane) const {
    const int64_t n = solution.rows;
    const R scale = RightSideScale<R>(norms[t](0, 0), n);
    const bool bounds = j == 1;
    // The two estimates take their solves with A and with its adjoint in opposite roles.
    const bool measures = step != HagerStep::kStart && (step == HagerStep::kAfterAdjoint) == bounds;
    const bool chooses = step != HagerStep::kStart && !measures;
    double& estimate = estimates[t](0, j);
    const double found = !measures ? 0 : bounds ? WeightedSum(t, lane) : Condition(t, lane, scale);
    if (lane == 0) estimate = step == HagerStep::kStart ? 0 : Worse(estimate, found);
    double& last_row = estimates[t](0, 2);
    const bool skips = bounds && step == HagerStep::kAfterUnitVector;
    const int64_t largest = chooses ? LargestRow(t, j, lane, skips ? static_cast<int64_t>(last_row) : -1) : 0;
    if (lane == 0 && bounds && chooses) last_row = largest;
    for (int64_t i = lane; i < n; i += kWarpSize) {
      const T direction = chooses    ? MakeReal<T>(i == largest ? 1 : 0)
                          : measures ? PhaseOf(solution[t](i, j))
                                     : MakeReal<T>(ProbeEntry(i));
      const double size = bounds && !chooses ? weights[t](i, 0) / RoundingWeight<R>(n) * scale : scale;
      right_side[t](i, j) = TimesReal(direction, static_cast<R>(size));
    }
  }

  __device__ double Condition(int64_t t, int64_t lane, R scale) const {
    const double weight = WeightFor(solution.rows);
    double source = 1;
    if (step == HagerStep::kAfterProbe) {
      source = 0;
      for (int64_t i = lane; i < solution.rows; i += kWarpSize) source += fabsf(ProbeEntry(i));
      source = SumOverWarp(source);
    }
    return NormByWarp(solution, t, 0, weight) / weight * (norms[t](0, 0) / scale) / weight / source;
  }

  __device__ double WeightedSum(int64_t t, int64_t lane) const {
    double sum = 0;
    for (int64_t i = lane; i < solution.rows; i += kWarpSize) sum += Modulus(solution[t](i, 1)) * weights[t](i, 0);
    return SumOverWarp(sum);
  }

  __device__ int64_t LargestRow(int64_t t, int64_t j, int64_t lane, int64_t skipped) const {
    PivotCandidate best{-1, 0};
    for (int64_t i = lane; i < solution.rows; i += kWarpSize) {
      if (i != skipped) best.Consider({Modulus(solution[t](i, j)), i});
    }
    return WholeWarp::Best(best).row;
  }

  HagerStep step;
  Batch<T> solution, right_side;
  Batch<double> norms, weights, estimates;
};

struct WriteEstimates {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const {
    rcond[t](0, 0) = Rcond(info[t](0, 0), order, order == 0 ? 1 : estimates[t](0, 0));
    error_bound[t](0, 0) = ErrorBound(info[t](0, 0), backward_error[t](0, 0), estimates[t](0, 1));
  }

  int64_t order;
  Batch<int32_t> info;
  Batch<double> estimates, backward_error, rcond, error_bound;
};

}  // namespace

cudaError_t LaunchCompleteHermitian(cudaStream_t stream, int64_t count, const MatrixBatch& from,
                                    const MatrixBatch& to) {
  return WithDeviceScalar(
      to.dtype, [&]<class T>() { return MapElements<T>(stream, count, to, {from}, HermitianElement<T>{from}); });
}

cudaError_t LaunchMatrixNorms(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& maxima) {
  return WithDeviceScalar(a.dtype, [&]<class T>() {
    const MatrixNorm<T> norm{a, RunsDownColumns(a), maxima};
    return norm.by_warps ? ForEachIndexByWarp(stream, count, a.cols, norm) : ForEachIndex(stream, count, a.cols, norm);
  });
}

cudaError_t LaunchHermitianResiduals(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                     const MatrixBatch& residuals, const MatrixBatch& maxima) {
  return WithDeviceScalar(residuals.dtype, [&]<class T>() {
    return ForEachIndexByWarp(stream, count, residuals.rows,
                              HermitianRow<T>{{systems.a}, systems.x, systems.b, residuals, maxima});
  });
}

cudaError_t LaunchBoundWeights(cudaStream_t stream, int64_t count, const SolvedSystems& systems, bool hermitian,
                               const BoundWeights& w) {
  return WithDeviceScalar(systems.x.dtype, [&]<class T>() {
    const auto for_each_row = [&](const auto& f) {
      const int64_t n = systems.a.rows;
      return f.by_warps ? ForEachIndexByWarp(stream, count, n, f) : ForEachIndex(stream, count, n, f);
    };
    RETURN_IF_CUDA_ERROR(for_each_row(RowSizes<T>{systems.x, w.residuals, w.norms, w.column_sizes, w.row_sizes,
                                                  w.weights, /*by_warps=*/systems.x.cols > kWarpSize}));
    return for_each_row(
        RowWeight<T>{systems.a, w.norms, w.row_sizes, w.weights, hermitian, /*by_warps=*/!RunsDownColumns(systems.a)});
  });
}

cudaError_t LaunchHagerStep(cudaStream_t stream, int64_t count, HagerStep step, const HagerVectors& v) {
  return WithDeviceScalar(v.solution.dtype, [&]<class T>() {
    return ForEachIndexByWarp(stream, count, 2,
                              Hager<T>{step, v.solution, v.right_side, v.norms, v.weights, v.estimates});
  });
}

cudaError_t LaunchWriteEstimates(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                 const MatrixBatch& estimates) {
  return ForEachIndex(stream, count, 1,
                      WriteEstimates{systems.a.rows, systems.info, estimates, systems.backward_error, systems.rcond,
                                     systems.error_bound});
}

cudaError_t LaunchBackwardErrors(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                 const MatrixBatch& norms, const MatrixBatch& residuals, const MatrixBatch& maxima,
                                 const MatrixBatch& column_sizes) {
  const cudaError_t error = WithDeviceScalar(residuals.dtype, [&]<class T>() {
    return ForEachIndexByWarp(stream, count, residuals.rows == 0 ? 0 : residuals.cols,
                              ColumnError<T>{residuals, systems.x, systems.b, norms, maxima, column_sizes});
  });
  if (error != cudaSuccess) return error;
  return ForEachIndex(stream, count, 1, WriteError{systems.a.rows, systems.info, maxima, systems.backward_error});
}

}  // namespace linalg::cuda
