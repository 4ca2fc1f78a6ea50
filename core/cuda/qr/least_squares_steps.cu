// What comes before and after the QR of a large least-squares problem: scaling, and the status on its rank.
#include "core/cuda/common/exponents.cuh"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/qr/launchers.h"
#include "core/cuda/qr/reflection.cuh"
#include "core/ops/info.h"
#include "core/ops/solvers/probe.h"

namespace linalg::cuda {
namespace {

constexpr int kStripRows = 32;

// Strips interleave, so that neighbouring threads read neighbours in either layout.
template <class T>
struct ExponentOfStrip {
  __device__ void operator()(int64_t t, int64_t strip, int64_t j) const {
    int exponent = 0;
#pragma unroll 8
    for (int64_t i = strip; i < from.rows; i += strips) exponent = max(exponent, ExponentBits(from[t](i, j)));
    if (exponent > exponents[t](j, 0)) atomicMax(&exponents[t](j, 0), exponent);
  }

  Batch<T> from;
  Batch<int32_t> exponents;
  int64_t strips;
};

template <class T>
struct ScaledElement {
  template <class Index>
  __device__ T operator()(Place<Index> at) const {
    return TimesReal(from.Load(at), NormalizingScale<RealOf<T>>(exponents(Place<Index>{at.t, at.j, 0})));
  }

  Batch<T> from;
  Batch<int32_t> exponents;
};

template <class T>
struct ColumnLength {
  __device__ void operator()(int64_t t, int64_t j, int64_t /*unused*/) const {
    RealOf<T> square = 0;
#pragma unroll 8
    for (int64_t i = 0; i <= j; ++i) square += SquaredModulus(r[t](i, j));
    lengths[t](j, 0) = sqrt(square);
    right_side[t](j, 0) = MakeReal<T>(ProbeEntry(j) * sqrt(square));
  }

  Batch<T> r;
  Batch<RealOf<T>> lengths;
  Batch<T> right_side;
};

// By a whole warp.
template <class T>
struct JudgeRank {
  __device__ void operator()(int64_t t, int64_t /*unused*/, int64_t lane) const {
    int32_t fault = INT32_MAX;
    double y_square = 0;
    double z_square = 0;
    for (int64_t j = lane; j < r.cols; j += kWarpSize) {
      if (IsDependent(r[t](j, j), lengths[t](j, 0), tolerance)) fault = min(fault, static_cast<int32_t>(j + 1));
      if (!IsFiniteExponent<RealOf<T>>(exponents[t](j, 0))) fault = kInfoNotFinite;
      y_square += WideSquare(y[t](j, 0));
      z_square += WideSquare(TimesReal(z[t](j, 0), lengths[t](j, 0)));
    }
    const int32_t item_status = RankStatus(kWarpSize, fault, y_square, z_square, tolerance, r.cols);
    if (lane == 0) info[t](0, 0) = item_status;
  }

  Batch<int32_t> exponents;
  Batch<T> r;
  Batch<RealOf<T>> lengths;
  Batch<T> y, z;
  double tolerance;
  Batch<int32_t> info;
};

template <class T>
struct UnscaleElement {
  __device__ void operator()(int64_t t, int64_t i, int64_t j) const {
    using R = RealOf<T>;
    const int power = NormalizingPower<R>(a_exponents[t](i, 0)) - NormalizingPower<R>(b_exponents[t](j, 0));
    to[t](i, j) = info[t](0, 0) == 0 ? TimesPowerOfTwo(from[t](i, j), power) : NotANumber<T>();
  }

  Batch<int32_t> a_exponents, b_exponents, info;
  Batch<T> from, to;
};

}  // namespace

cudaError_t LaunchScaleColumns(cudaStream_t stream, int64_t count, const MatrixBatch& from,
                               const MatrixBatch& exponents, const MatrixBatch& to) {
  MatrixBatch strips = from;
  strips.rows = DivideRoundingUp(from.rows, kStripRows);
  return WithDeviceScalar(from.dtype, [&]<class T>() {
    RETURN_IF_CUDA_ERROR(ForEachElement(stream, count, strips, ExponentOfStrip<T>{from, exponents, strips.rows}));
    return MapElements<T>(stream, count, to, {from, exponents}, ScaledElement<T>{from, exponents});
  });
}

cudaError_t LaunchColumnLengths(cudaStream_t stream, int64_t count, const MatrixBatch& r, const MatrixBatch& lengths,
                                const MatrixBatch& right_side) {
  return WithDeviceScalar(r.dtype, [&]<class T>() {
    return ForEachIndex(stream, count, r.cols, ColumnLength<T>{r, lengths, right_side});
  });
}

cudaError_t LaunchJudgeRank(cudaStream_t stream, int64_t count, const RankEvidence& evidence, const MatrixBatch& info) {
  return WithDeviceScalar(evidence.r.dtype, [&]<class T>() {
    return ForEachIndexByWarp(stream, count, 1,
                              JudgeRank<T>{evidence.exponents, evidence.r, evidence.lengths, evidence.y, evidence.z,
                                           evidence.tolerance, info});
  });
}

cudaError_t LaunchUnscale(cudaStream_t stream, int64_t count, const MatrixBatch& a_exponents,
                          const MatrixBatch& b_exponents, const MatrixBatch& info, const MatrixBatch& from,
                          const MatrixBatch& to) {
  return WithDeviceScalar(to.dtype, [&]<class T>() {
    return ForEachElement(stream, count, to, UnscaleElement<T>{a_exponents, b_exponents, info, from, to});
  });
}

}  // namespace linalg::cuda
