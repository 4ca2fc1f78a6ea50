// What comes before and after the QR of a large least-squares problem: scaling, and the status on its rank.
#include "core/cuda/common/exponents.cuh"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/qr/launchers.h"
#include "core/cuda/qr/reflection.cuh"
#include "core/ops/info.h"
#include "core/ops/solvers/probe.h"

namespace linalg::cuda {

cudaError_t LaunchScaleColumns(cudaStream_t stream, int64_t count, const MatrixBatch& from,
                               const MatrixBatch& exponents, const MatrixBatch& to) {
  // Strips interleave, so that neighbouring threads read neighbours in either layout.
  constexpr int kStripRows = 32;
  MatrixBatch strips = from;
  strips.rows = DivideRoundingUp(from.rows, kStripRows);
  const auto measure = [=] __device__<class T>(int64_t t, int64_t strip, int64_t j) {
    int exponent = 0;
#pragma unroll 8
    for (int64_t i = strip; i < from.rows; i += strips.rows) {
      exponent = max(exponent, ExponentBits(At<T>(from, t, i, j)));
    }
    if (exponent > At<int32_t>(exponents, t, j)) atomicMax(&At<int32_t>(exponents, t, j), exponent);
  };
  RETURN_IF_CUDA_ERROR(ForEach(stream, Elements(count, strips), from.dtype, measure));
  return MapTyped(stream, count, to, {from, exponents}, [=] __device__<class T, class Index>(Place<Index> at) {
    const int exponent = Batch<int32_t>(exponents)(Place<Index>{at.t, at.j, 0});
    return TimesReal(Batch<T>(from).Load(at), NormalizingScale<RealOf<T>>(exponent));
  });
}

cudaError_t LaunchColumnLengths(cudaStream_t stream, int64_t count, const MatrixBatch& r, const MatrixBatch& lengths,
                                const MatrixBatch& right_side) {
  return ForEach(stream, Indices(count, r.cols), r.dtype, [=] __device__<class T>(int64_t t, int64_t j) {
    RealOf<T> square = 0;
#pragma unroll 8
    for (int64_t i = 0; i <= j; ++i) square += SquaredModulus(At<T>(r, t, i, j));
    At<RealOf<T>>(lengths, t, j) = sqrt(square);
    At<T>(right_side, t, j) = MakeReal<T>(ProbeEntry(j) * sqrt(square));
  });
}

cudaError_t LaunchJudgeRank(cudaStream_t stream, int64_t count, const RankEvidence& evidence, const MatrixBatch& info) {
  return ForEach(stream, Warps(count, 1), evidence.r.dtype, [=] __device__<class T>(int64_t t, int64_t, int64_t lane) {
    const auto& [exponents, r, lengths, y, z, tolerance] = evidence;
    int32_t fault = INT32_MAX;
    double y_square = 0;
    double z_square = 0;
    for (int64_t j = lane; j < r.cols; j += kWarpSize) {
      const auto length = At<RealOf<T>>(lengths, t, j);
      if (IsDependent(At<T>(r, t, j, j), length, tolerance)) fault = min(fault, static_cast<int32_t>(j + 1));
      if (!IsFiniteExponent<RealOf<T>>(At<int32_t>(exponents, t, j))) fault = kInfoNotFinite;
      y_square += WideSquare(At<T>(y, t, j));
      z_square += WideSquare(TimesReal(At<T>(z, t, j), length));
    }
    const int32_t item_status = RankStatus(kWarpSize, fault, y_square, z_square, tolerance, r.cols);
    if (lane == 0) At<int32_t>(info, t) = item_status;
  });
}

cudaError_t LaunchUnscale(cudaStream_t stream, int64_t count, const MatrixBatch& a_exponents,
                          const MatrixBatch& b_exponents, const MatrixBatch& info, const MatrixBatch& from,
                          const MatrixBatch& to) {
  return ForEach(stream, Elements(count, to), to.dtype, [=] __device__<class T>(int64_t t, int64_t i, int64_t j) {
    using R = RealOf<T>;
    const int power =
        NormalizingPower<R>(At<int32_t>(a_exponents, t, i)) - NormalizingPower<R>(At<int32_t>(b_exponents, t, j));
    At<T>(to, t, i, j) = At<int32_t>(info, t) == 0 ? TimesPowerOfTwo(At<T>(from, t, i, j), power) : NotANumber<T>();
  });
}

}  // namespace linalg::cuda
