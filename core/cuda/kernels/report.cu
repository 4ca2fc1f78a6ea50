// The sums behind the report on a system of any size. A column never leaves its warp, so that each sum has one order.
#include "core/cuda/kernels/careful.cuh"
#include "core/cuda/kernels/for_each.cuh"
#include "core/cuda/kernels/hermitian.cuh"
#include "core/cuda/kernels/lane_sums.cuh"
#include "core/cuda/kernels/report.cuh"
#include "core/cuda/kernels/solver_launchers.h"
#include "core/ops/probe.h"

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

  __device__ static T SumOverWarp(T value) {
    if constexpr (kIsComplex<T>) {
      return {CombinedOverLanes(kWarpSize, value.re, Plus()), CombinedOverLanes(kWarpSize, value.im, Plus())};
    } else {
      return CombinedOverLanes(kWarpSize, value, Plus());
    }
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
    if (lane == 0) RaiseTo(&maxima[t](0, 0), error);
  }

  Batch<T> residuals, x, b;
  Batch<double> norms, maxima;
};

struct WriteError {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const {
    backward_error[t](0, 0) = info[t](0, 0) == 0 ? maxima[t](0, 0) : NAN;
  }

  Batch<int32_t> info;
  Batch<double> maxima, backward_error;
};

// An estimate is of the condition number.
template <class T>
struct Hager {
  using R = RealOf<T>;

  __device__ void operator()(int64_t t, int64_t /*j*/, int64_t lane) const {
    const int64_t n = solution.rows;
    const double weight = WeightFor(n);
    const double norm = norms[t](0, 0);
    const auto size = static_cast<R>(fmin(norm / weight, 1.0));  // Of right-hand sides.
    if (step == HagerStep::kAfterProbe || step == HagerStep::kAfterUnitVector) {
      double source = 1;
      if (step == HagerStep::kAfterProbe) {
        source = 0;
        for (int64_t i = lane; i < n; i += kWarpSize) source += fabsf(ProbeEntry(i));
        source = CombinedOverLanes(kWarpSize, source, Plus());
      }
      const double estimate = NormByWarp(solution, t, 0, weight) / weight * (norm / size) / weight / source;
      if (lane == 0)
        estimates[t](0, 0) = step == HagerStep::kAfterProbe ? estimate : Worse(estimates[t](0, 0), estimate);
    }
    const int64_t largest = step == HagerStep::kAfterAdjoint ? LargestRow(t, lane) : 0;
    for (int64_t i = lane; i < n; i += kWarpSize) {
      const T direction = step == HagerStep::kStart          ? MakeReal<T>(ProbeEntry(i))
                          : step == HagerStep::kAfterAdjoint ? MakeReal<T>(i == largest ? 1 : 0)
                                                             : SignOf(solution[t](i, 0));
      right_side[t](i, 0) = TimesReal(direction, size);
    }
  }

  __device__ static T SignOf(T value) {
    return IsZero(value) ? MakeReal<T>(1) : Divide(value, MakeReal<T>(Modulus(value)));
  }

  __device__ int64_t LargestRow(int64_t t, int64_t lane) const {
    PivotCandidate best{-1, 0};
    for (int64_t i = lane; i < solution.rows; i += kWarpSize) best.Consider({Modulus(solution[t](i, 0)), i});
    return WarpTeam::Best(best).row;
  }

  HagerStep step;
  Batch<T> solution, right_side;
  Batch<double> norms, estimates;
};

struct WriteRcond {
  __device__ void operator()(int64_t t, int64_t /*i*/, int64_t /*j*/) const {
    rcond[t](0, 0) = Rcond(info[t](0, 0), is_empty ? 1 : estimates[t](0, 0));
  }

  Batch<int32_t> info;
  Batch<double> estimates, rcond;
  bool is_empty;
};

}  // namespace

cudaError_t LaunchMatrixNorms(cudaStream_t stream, int64_t count, const MatrixBatch& a, const MatrixBatch& maxima) {
  return WithDeviceScalar<kFullPrecisionDTypes>(a.dtype, [&](auto tag) {
    const MatrixNorm<typename decltype(tag)::Type> norm{a, RunsDownColumns(a), maxima};
    return norm.by_warps ? ForEachIndexByWarp(stream, count, a.cols, norm) : ForEachIndex(stream, count, a.cols, norm);
  });
}

cudaError_t LaunchHermitianResiduals(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                     const MatrixBatch& residuals, const MatrixBatch& maxima) {
  return WithDeviceScalar<kFullPrecisionDTypes>(residuals.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return ForEachIndexByWarp(stream, count, residuals.rows,
                              HermitianRow<T>{{systems.a}, systems.x, systems.b, residuals, maxima});
  });
}

cudaError_t LaunchHagerStep(cudaStream_t stream, int64_t count, HagerStep step, const MatrixBatch& norms,
                            const MatrixBatch& solution, const MatrixBatch& right_side, const MatrixBatch& estimates) {
  return WithDeviceScalar<kFullPrecisionDTypes>(solution.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return ForEachIndexByWarp(stream, count, 1, Hager<T>{step, solution, right_side, norms, estimates});
  });
}

cudaError_t LaunchWriteRcond(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                             const MatrixBatch& estimates) {
  return ForEachIndex(stream, count, 1, WriteRcond{systems.info, estimates, systems.rcond, systems.a.rows == 0});
}

cudaError_t LaunchBackwardErrors(cudaStream_t stream, int64_t count, const SolvedSystems& systems,
                                 const MatrixBatch& norms, const MatrixBatch& residuals, const MatrixBatch& maxima) {
  const cudaError_t error = WithDeviceScalar<kFullPrecisionDTypes>(residuals.dtype, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    return ForEachIndexByWarp(stream, count, residuals.rows == 0 ? 0 : residuals.cols,
                              ColumnError<T>{residuals, systems.x, systems.b, norms, maxima});
  });
  if (error != cudaSuccess) return error;
  return ForEachIndex(stream, count, 1, WriteError{systems.info, maxima, systems.backward_error});
}

}  // namespace linalg::cuda
