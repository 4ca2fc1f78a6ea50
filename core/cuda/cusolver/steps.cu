#include "core/algorithms/phase.h"
#include "core/algorithms/view.h"
#include "core/cuda/common/exponents.cuh"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/common/numbers.cuh"
#include "core/cuda/common/warp.cuh"
#include "core/cuda/cusolver/launchers.h"
#include "core/ops/info.h"

namespace linalg::cuda {
namespace {

template <class T>
__device__ T Entry(const Batch<T>& batch, Screening screening, int64_t t, int64_t i, int64_t j) {
  if (screening != Screening::kHermitian) return batch.Load(t, i, j);
  const T lower = batch.Load(t, max(i, j), min(i, j));
  return i == j ? MakeReal<T>(RealPartOf(lower)) : ConjugateIf(i < j, lower);
}

// Leaves the ExponentBits() of each column's largest entry in `exponents`.
cudaError_t MeasureColumns(cudaStream_t stream, int64_t count, const MatrixBatch& from, Screening screening,
                           const MatrixBatch& exponents) {
  constexpr int kStripRows = 8;
  MatrixBatch strips = from;
  strips.rows = DivideRoundingUp(from.rows, kStripRows);
  RETURN_IF_CUDA_ERROR(cudaMemsetAsync(exponents.data, 0, count * from.cols * sizeof(int32_t), stream));
  return ForEach(stream, Elements(count, strips), from.dtype,
                 [=] __device__<class T>(int64_t t, int64_t strip, int64_t j) {
                   int exponent = 0;
#pragma unroll 4
                   for (int64_t i = strip; i < from.rows; i += strips.rows) {
                     exponent = max(exponent, ExponentBits(Entry<T>(from, screening, t, i, j)));
                   }
                   if (exponent > At<int32_t>(exponents, t, j)) atomicMax(&At<int32_t>(exponents, t, j), exponent);
                 });
}

// Turns those exponents into powers and faults.
cudaError_t ChoosePowers(cudaStream_t stream, Screening screening, const Screened& items) {
  return ForEach(stream, Warps(items.count, 1), items.matrices.dtype,
                 [=] __device__<class T>(int64_t t, int64_t, int64_t lane) {
                   using R = RealOf<T>;
                   const Matrix<int32_t> powers = ItemOf<int32_t>(items.powers, t);
                   int largest = 0;
                   for (int64_t j = lane; j < items.powers.rows; j += kWarpSize) largest = max(largest, powers(j, 0));
                   largest = Largest(largest);
                   const int spared = screening == Screening::kIntoRange ? kExponentBias<R> / 4 : 0;
                   for (int64_t j = lane; j < items.powers.rows; j += kWarpSize) {
                     const int power = NormalizingPower<R>(screening == Screening::kColumns ? powers(j, 0) : largest);
                     powers(j, 0) = power < 0 ? min(power + spared, 0) : power;
                   }
                   if (lane == 0) {
                     At<int32_t>(items.faults, t) = IsFiniteExponent<R>(largest) ? 0 : kInfoNotFinite;
                     At<int32_t>(items.solver_info, t) = 0;
                   }
                 });
}

template <class T>
__device__ T UnlessFaulty(const Screened& items, int64_t t, T value) {
  return At<int32_t>(items.faults, t) == 0 ? value : NotANumber<T>();
}

__device__ int64_t PlaceOf(const Screened& items, int64_t t, int64_t j) {
  return items.places.present ? At<int32_t>(items.places, t, j) : j;
}

// The sum of term(i) over a column, by a warp.
template <class Term>
__device__ auto SumOfColumn(int64_t rows, int64_t lane, const Term& term) {
  decltype(term(0)) sum = 0;
  for (int64_t i = lane; i < rows; i += kWarpSize) sum += term(i);
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(kWholeWarp, sum, distance);
  return sum;
}

// Of an error over n epsilon. LAPACK's tests allow 30, and sound vectors are seldom above 4.
constexpr int kLargestErrorRatio = 12;

// An entry of the eigenvectors that geev has left in `from`, where those of a real matrix are pairs of real columns.
template <class T>
__device__ Complex<RealOf<T>> Unpacked(const MatrixBatch& values, const MatrixBatch& from, int64_t t, int64_t i,
                                       int64_t j) {
  const Matrix<T> parts = ItemOf<T>(from, t);
  if constexpr (kIsComplex<T>) {
    return parts(i, j);
  } else {
    // The first of a pair is above the real axis. The values of a failed item may be anything.
    const T side = At<Complex<T>>(values, t, j).im;
    if (side > 0 && j + 1 < from.cols) return {parts(i, j), parts(i, j + 1)};
    if (side < 0 && j > 0) return {parts(i, j - 1), -parts(i, j)};
    return {parts(i, j), 0};
  }
}

}  // namespace

cudaError_t LaunchScreen(cudaStream_t stream, const MatrixBatch& from, Screening screening, const Screened& to) {
  RETURN_IF_CUDA_ERROR(MeasureColumns(stream, to.count, from, screening, to.powers));
  RETURN_IF_CUDA_ERROR(ChoosePowers(stream, screening, to));
  return ForEach(stream, Elements(to.count, to.matrices), from.dtype,
                 [=] __device__<class T>(int64_t t, int64_t i, int64_t j) {
                   const T scaled = TimesPowerOfTwo(Entry<T>(from, screening, t, i, j), At<int32_t>(to.powers, t, j));
                   At<T>(to.matrices, t, i, j) = At<int32_t>(to.faults, t) == 0 ? scaled : MakeReal<T>(i == j ? 1 : 0);
                 });
}

cudaError_t LaunchJudgeOrthogonality(cudaStream_t stream, const Screened& items, const MatrixBatch& gram) {
  return ForEach(
      stream, Warps(items.count, gram.cols), gram.dtype, [=] __device__<class T>(int64_t t, int64_t j, int64_t lane) {
        const RealOf<T> sum = SumOfColumn(
            gram.rows, lane, [&](int64_t i) { return Modulus(At<T>(gram, t, i, j) + MakeReal<T>(i == j ? -1 : 0)); });
        if (lane == 0 && !(sum <= kLargestErrorRatio * gram.rows * algorithms::kEpsilon<RealOf<T>>))
          atomicExch(&At<int32_t>(items.solver_info, t), 1);
      });
}

cudaError_t LaunchJudgeResiduals(cudaStream_t stream, const Screened& items, const MatrixBatch& a,
                                 const MatrixBatch& values, const MatrixBatch& vectors, const MatrixBatch& product,
                                 const MatrixBatch& norms) {
  const int64_t n = a.rows;
  RETURN_IF_CUDA_ERROR(
      ForEach(stream, Warps(items.count, n), a.dtype, [=] __device__<class T>(int64_t t, int64_t j, int64_t lane) {
        const RealOf<T> sum = SumOfColumn(n, lane, [&](int64_t i) { return Modulus(At<T>(a, t, i, j)); });
        if (lane == 0) At<RealOf<T>>(norms, t, j) = sum;
      }));
  return ForEach(stream, Warps(items.count, n), a.dtype, [=] __device__<class T>(int64_t t, int64_t j, int64_t lane) {
    using R = RealOf<T>;
    const Complex<R> negated = At<Complex<R>>(values, t, j) * MakeReal<Complex<R>>(-1);
    const R residual = SumOfColumn(n, lane, [&](int64_t i) {
      return Modulus(Unpacked<T>(values, product, t, i, j) + negated * Unpacked<T>(values, vectors, t, i, j));
    });
    bool is_small = false;
    for (int64_t k = lane; k < n; k += kWarpSize) {
      is_small |= residual <= kLargestErrorRatio * n * algorithms::kEpsilon<R> * At<R>(norms, t, k);
    }
    if (!__any_sync(kWholeWarp, is_small) && lane == 0) atomicExch(&At<int32_t>(items.solver_info, t), 1);
  });
}

cudaError_t LaunchSortValues(cudaStream_t stream, const Screened& items, const MatrixBatch& values, bool descending) {
  return ForEach(
      stream, Warps(items.count, values.rows), values.dtype,
      [=] __device__<class T>(int64_t t, int64_t j, int64_t lane) {
        using R = RealOf<T>;
        // fmin() turns the NaN of a failed item into Inf, so that no two share a place.
        const auto key = [&](int64_t i) { return fmin(At<R>(values, t, i) * R(descending ? -1 : 1), R(INFINITY)); };
        const int place = SumOfColumn(values.rows, lane,
                                      [&](int64_t i) { return (i < j ? key(i) <= key(j) : key(i) < key(j)) ? 1 : 0; });
        if (lane == 0) At<int32_t>(items.places, t, j) = place;
      });
}

cudaError_t LaunchWriteValues(cudaStream_t stream, const Screened& items, const MatrixBatch& from,
                              const MatrixBatch& values, const MatrixBatch& info) {
  return ForEach(
      stream, Warps(items.count, 1), values.dtype, [=] __device__<class T>(int64_t t, int64_t, int64_t lane) {
        bool failed = At<int32_t>(items.solver_info, t) != 0;
        for (int64_t i = lane; i < values.rows; i += kWarpSize) failed |= !IsFinite(At<T>(from, t, i));
        int32_t fault = At<int32_t>(items.faults, t);
        if (__any_sync(kWholeWarp, failed) && fault == 0) fault = kInfoNotConverged;
        __syncwarp();
        if (lane == 0) At<int32_t>(info, t) = At<int32_t>(items.faults, t) = fault;
        for (int64_t i = lane; i < values.rows; i += kWarpSize) {
          At<T>(values, t, PlaceOf(items, t, i)) =
              fault == 0 ? TimesPowerOfTwo(At<T>(from, t, i), -At<int32_t>(items.powers, t)) : NotANumber<T>();
        }
      });
}

cudaError_t LaunchFindPhases(cudaStream_t stream, int64_t count, const MatrixBatch& vectors,
                             const MatrixBatch& phases) {
  return ForEach(stream, Indices(count, vectors.cols), vectors.dtype, [=] __device__<class T>(int64_t t, int64_t j) {
    const algorithms::Item<NumberFor<T>> item(vectors, t);
    At<NumberFor<T>>(phases, t, j) = algorithms::LeadingPhase(vectors.rows, [&](int i) { return item.Get(i, j); });
  });
}

cudaError_t LaunchWriteVectors(cudaStream_t stream, const Screened& items, const MatrixBatch& from,
                               const MatrixBatch& phases, const MatrixBatch& to) {
  return ForEach(stream, Elements(items.count, to), to.dtype, [=] __device__<class T>(int64_t t, int64_t i, int64_t j) {
    using Number = NumberFor<T>;
    Number entry = algorithms::Item<Number>(from, t).Get(i, j);
    if (phases.present) entry = algorithms::Rephased(entry, algorithms::Item<Number>(phases, t).Get(j));
    At<Number>(to, t, i, PlaceOf(items, t, j)) =
        At<int32_t>(items.faults, t) == 0 ? entry : algorithms::NotANumber<Number>();
  });
}

cudaError_t LaunchUnpackPairs(cudaStream_t stream, int64_t count, const MatrixBatch& values, const MatrixBatch& from,
                              const MatrixBatch& to) {
  return ForEach(stream, Elements(count, to), to.dtype, [=] __device__<class T>(int64_t t, int64_t i, int64_t j) {
    At<Complex<RealOf<T>>>(to, t, i, j) = Unpacked<RealOf<T>>(values, from, t, i, j);
  });
}

cudaError_t LaunchWriteTriangle(cudaStream_t stream, const Screened& items, bool with_reflectors,
                                const MatrixBatch& r) {
  return ForEach(stream, Elements(items.count, r), r.dtype, [=] __device__<class T>(int64_t t, int64_t i, int64_t j) {
    T entry = i <= j || with_reflectors ? At<T>(items.matrices, t, i, j) : T{};
    if (i <= j) entry = TimesPowerOfTwo(entry, -At<int32_t>(items.powers, t, j));
    At<T>(r, t, i, j) = UnlessFaulty(items, t, entry);
  });
}

}  // namespace linalg::cuda
