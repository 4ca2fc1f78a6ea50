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
__device__ double PartOfNorm(const MatrixBatch& a, int64_t t, int64_t j, int first, int step, RealOf<T> weight) {
  double sum = 0;
#pragma unroll 8
  for (int64_t i = first; i < a.rows; i += step) sum += WeightedModulus(At<T>(a, t, i, j), weight);
  return sum;
}

template <class T>
__device__ double NormByWarp(const MatrixBatch& a, int64_t t, int64_t j, double weight) {
  return CombinedOverLanes(kWarpSize, PartOfNorm<T>(a, t, j, threadIdx.x % kWarpSize, kWarpSize, weight), Plus());
}

// Numbers that are not negative order as their bits do, with NaN on top.
__device__ void RaiseTo(double* maximum, double value) {
  atomicMax(reinterpret_cast<unsigned long long*>(maximum), __double_as_longlong(fabs(value)));
}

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

// Of the right-hand sides of Hager's method, from a matrix's norm.
template <class R>
__device__ R RightSideScale(double norm, int64_t n) {
  return static_cast<R>(fmin(norm / WeightFor(n), 1.0));
}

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
    return NormByWarp<T>(solution, t, 0, weight) / weight * (norms[t](0, 0) / scale) / weight / source;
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

}  // namespace

cudaError_t LaunchCompleteHermitian(cudaStream_t stream, int64_t count, const MatrixBatch& from,
                                    const MatrixBatch& to) {
  return WithDeviceScalar(
      to.dtype, [&]<class T>() { return MapElements<T>(stream, count, to, {from}, HermitianElement<T>{from}); });
}

cudaError_t LaunchMatrixNorms(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& maxima) {
  const bool by_warps = RunsDownColumns(a);
  const auto measure_column = [=] __device__<class T>(int64_t t, int64_t j, int64_t lane) {
    const double weight = WeightFor(a.rows);
    const double norm = by_warps ? NormByWarp<T>(a, t, j, weight) : PartOfNorm<T>(a, t, j, 0, 1, weight);
    if (lane == 0) RaiseTo(&At<double>(maxima, t), norm);
  };
  return ForEach(stream, Warps(count, a.cols, by_warps), a.dtype, measure_column);
}

// A row's norm is that of the column with its number.
cudaError_t LaunchHermitianResiduals(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                     const MatrixBatch& residuals, const MatrixBatch& maxima) {
  const int64_t n = residuals.rows;
  return ForEach(stream, Warps(count, n), residuals.dtype, [=] __device__<class T>(int64_t t, int64_t i, int64_t lane) {
    const auto weight = static_cast<RealOf<T>>(WeightFor(n));
    RealOf<T> norm = 0;
    T residual = lane == 0 ? Batch<T>(systems.b).Load(t, i, 0) : T{};
#pragma unroll 4
    for (int64_t j = lane; j < n; j += kWarpSize) {
      const T entry = HermitianElement<T>{systems.a}(Place<int64_t>{t, i, j});
      norm += WeightedModulus(entry, weight);
      residual = SubtractProduct(residual, entry, Batch<T>(systems.x).Load(t, j, 0));
    }
    norm = CombinedOverLanes(kWarpSize, norm, Plus());
    residual = SumOverWarp(residual);
    if (lane != 0) return;
    RaiseTo(&At<double>(maxima, t), norm);
    At<T>(residuals, t, i) = residual;
  });
}

cudaError_t LaunchBackwardErrors(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                 const MatrixBatch& norms, const MatrixBatch& residuals, const MatrixBatch& maxima,
                                 const MatrixBatch& column_sizes) {
  const int64_t n = residuals.rows;
  const auto measure_column = [=] __device__<class T>(int64_t t, int64_t j, int64_t lane) {
    const double weight = WeightFor(n);
    const double error =
        BackwardError(NormByWarp<T>(residuals, t, j, /*weight=*/1), At<double>(norms, t),
                      NormByWarp<T>(systems.x, t, j, weight), NormByWarp<T>(systems.b, t, j, weight), weight);
    RealOf<T> largest = 0;
    for (int64_t i = lane; i < n; i += kWarpSize) {
      largest = fmax(largest, WeightedModulus(At<T>(systems.x, t, i, j), RealOf<T>{1}));
    }
    largest = CombinedOverLanes(kWarpSize, largest, Greatest());
    if (lane != 0) return;
    RaiseTo(&At<double>(maxima, t), error);
    At<double>(column_sizes, t, j) = largest;
  };
  RETURN_IF_CUDA_ERROR(ForEach(stream, Warps(count, n == 0 ? 0 : residuals.cols), residuals.dtype, measure_column));
  return ForEach(stream, EachItem(count), [=] __device__(int64_t t) {
    At<double>(systems.backward_error, t) = IsComputed(At<int32_t>(systems.info, t), n) ? At<double>(maxima, t) : NAN;
  });
}

cudaError_t LaunchBoundWeights(cudaStream_t stream, int64_t count, const SolvedSystems& systems, bool hermitian,
                               const BoundWeights& w) {
  const MatrixBatch a = systems.a;
  const MatrixBatch x = systems.x;
  const int64_t n = a.rows;
  // Each row's largest in x, and the residual's part of its weight.
  const int x_lanes = x.cols > kWarpSize ? kWarpSize : 1;
  const auto size_row = [=] __device__<class T>(int64_t t, int64_t i, int64_t lane) {
    double of_x = 0;
    double of_residual = 0;
    for (int64_t j = lane; j < x.cols; j += x_lanes) {
      // A column of zeros gives NaN, which fmax drops.
      of_x = fmax(of_x, Magnitude(At<T>(x, t, i, j)) / At<double>(w.column_sizes, t, j));
      of_residual = fmax(of_residual, Magnitude(At<T>(w.residuals, t, i, j)) / At<double>(w.column_sizes, t, j));
    }
    of_x = CombinedOverLanes(x_lanes, of_x, Greatest());
    of_residual = CombinedOverLanes(x_lanes, of_residual, Greatest());
    if (lane != 0) return;
    At<double>(w.row_sizes, t, i) = of_x;
    At<double>(w.weights, t, i) = kResidualWeight * of_residual / RightSideScale<RealOf<T>>(At<double>(w.norms, t), n);
  };
  RETURN_IF_CUDA_ERROR(ForEach(stream, Warps(count, n, x_lanes > 1), x.dtype, size_row));

  // Adds the part for the rounding of the residual.
  const int a_lanes = RunsDownColumns(a) ? 1 : kWarpSize;
  const auto weigh_row = [=] __device__<class T>(int64_t t, int64_t i, int64_t lane) {
    // A subnormal scale has no reciprocal, so its root goes with each factor.
    const double root = rsqrt(double{RightSideScale<RealOf<T>>(At<double>(w.norms, t), n)});
    const double factor = RoundingWeight<RealOf<T>>(n) * root;
    double sum = 0;
#pragma unroll 4
    for (int64_t j = lane; j < n; j += a_lanes) {
      const T entry = hermitian ? HermitianElement<T>{a}(Place<int64_t>{t, i, j}) : At<T>(a, t, i, j);
      sum += Magnitude(entry) * root * (factor * At<double>(w.row_sizes, t, j));
    }
    sum = CombinedOverLanes(a_lanes, sum, Plus());
    if (lane == 0) At<double>(w.weights, t, i) += sum;
  };
  return ForEach(stream, Warps(count, n, a_lanes > 1), x.dtype, weigh_row);
}

cudaError_t LaunchHagerStep(cudaStream_t stream, int64_t count, HagerStep step, const HagerVectors& v) {
  return WithDeviceScalar(v.solution.dtype, [&]<class T>() {
    return ForEach(stream, Warps(count, 2), Hager<T>{step, v.solution, v.right_side, v.norms, v.weights, v.estimates});
  });
}

cudaError_t LaunchWriteEstimates(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                 const MatrixBatch& estimates) {
  return ForEach(stream, EachItem(count), [=] __device__(int64_t t) {
    const int64_t n = systems.a.rows;
    const int32_t info = At<int32_t>(systems.info, t);
    At<double>(systems.rcond, t) = Rcond(info, n, n == 0 ? 1 : At<double>(estimates, t, 0, 0));
    At<double>(systems.error_bound, t) =
        ErrorBound(info, At<double>(systems.backward_error, t), At<double>(estimates, t, 0, 1));
  });
}

}  // namespace linalg::cuda
