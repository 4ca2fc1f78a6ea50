// The fallback LU and substitution for matrices of any size in device memory.
#include "core/cuda/common/fallback.cuh"
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/common/item_status.cuh"
#include "core/cuda/lu/launchers.h"

namespace linalg::cuda {
namespace {

// Columns [first, end) of each selected item, from row `first` down.
template <class T>
struct Panel {
  __device__ bool Skips(int64_t t) const { return selected != nullptr && selected[t] == 0; }
  __device__ int32_t* Pivots(int64_t t) const { return pivots + t * min(lu.rows, lu.cols); }

  const int32_t* selected;
  Batch<T> lu;
  int32_t* pivots;
  int64_t first, end;
};

constexpr int kMaxPanelThreads = 512;

template <class T>
__global__ __launch_bounds__(kMaxPanelThreads) void FactorPanelKernel(int64_t count, Panel<T> panel) {
  const int64_t first = panel.first;
  for (int64_t t = blockIdx.x; t < count; t += gridDim.x) {
    if (panel.Skips(t)) continue;
    FallbackFactor<WholeBlock>(panel.lu[t].From(first, first), panel.lu.rows - first, panel.end - first,
                               panel.Pivots(t) + first, first + 1);
  }
}

constexpr int kStripWidth = 8;

template <class T>
cudaError_t LaunchPanel(cudaStream_t stream, int64_t count, const Panel<T>& panel) {
  const int64_t warps = DivideRoundingUp(panel.lu.rows - panel.first, kWarpSize);
  const auto threads = static_cast<unsigned>(std::min<int64_t>(warps * kWarpSize, kMaxPanelThreads));
  RETURN_IF_CUDA_ERROR(LaunchKernel(FactorPanelKernel<T>, BlocksFor(count), threads, 0, stream, count, panel));

  // Repeats the panel's swaps in one column outside it. To the right of the panel, also finishes the panel's rows of U.
  const auto follow = [=] __device__(int64_t t, int64_t outside) {
    if (panel.Skips(t)) return;
    const Matrix<T> a = panel.lu[t];
    const int64_t j = outside < panel.first ? outside : outside + panel.end - panel.first;
    for (int64_t k = panel.first; k < panel.end; ++k) Exchange(a(k, j), a(panel.Pivots(t)[k] - 1, j));
    if (j < panel.first) return;
    for (int64_t i = panel.first + 1; i < panel.end; ++i) {
      T value = a(i, j);
      for (int64_t k = panel.first; k < i; ++k) value = SubtractProduct(value, a(i, k), a(k, j));
      a(i, j) = value;
    }
  };
  RETURN_IF_CUDA_ERROR(ForEach(stream, Indices(count, panel.lu.cols - (panel.end - panel.first)), follow));

  // Updates kStripWidth elements of one row below and to the right of the panel, which share their loads from L. Strips
  // interleave, so that neighbouring threads read neighbours in either layout.
  MatrixBatch shape = panel.lu;
  shape.rows -= panel.end;
  shape.cols = DivideRoundingUp(shape.cols - panel.end, kStripWidth);
  return ForEach(stream, Elements(count, shape), [=] __device__(int64_t t, int64_t row, int64_t strip) {
    if (panel.Skips(t)) return;
    const Matrix<T> a = panel.lu[t];
    const int64_t i = panel.end + row;
    const int64_t strips = DivideRoundingUp(panel.lu.cols - panel.end, kStripWidth);
    const auto column = [&](int j) { return panel.end + strip + j * strips; };
    T values[kStripWidth];
#pragma unroll
    for (int j = 0; j < kStripWidth; ++j) values[j] = column(j) < panel.lu.cols ? a(i, column(j)) : T{};
#pragma unroll 1
    for (int64_t k = panel.first; k < panel.end; ++k) {
      const T multiplier = a(i, k);
#pragma unroll
      for (int j = 0; j < kStripWidth; ++j) {
        if (column(j) < panel.lu.cols) values[j] = SubtractProduct(values[j], multiplier, a(k, column(j)));
      }
    }
#pragma unroll
    for (int j = 0; j < kStripWidth; ++j) {
      if (column(j) < panel.lu.cols) a(i, column(j)) = values[j];
    }
  });
}

constexpr int kRepairWarps = 4;

// A warp to a column. Besides extreme pivots, a solution that is not finite is suspect: a substitution that inverts
// blocks of the factors can overflow where the plain one does not.
template <class T>
__global__ void RepairSolutionsKernel(int64_t columns, Batch<int32_t> statuses, Batch<T> factors, Passes passes,
                                      Batch<int64_t> origins, Batch<T> b, Batch<T> x) {
  const int64_t n = x.rows;
  for (int64_t column = blockIdx.x * kRepairWarps + threadIdx.x / kWarpSize; column < columns;
       column += gridDim.x * kRepairWarps) {
    const int64_t t = column / x.cols;
    const int64_t j = column % x.cols;
    const Matrix<T> solution = x[t].From(0, j);
    const int32_t item_status = statuses[t](0, 0);
    if (InfoOf(item_status) != 0) {
      for (int64_t i = WholeWarp::rank(); i < n; i += kWarpSize) solution(i, 0) = NotANumber<T>();
      continue;
    }
    bool trusted = item_status == kOk;
    for (int64_t i = WholeWarp::rank(); i < n; i += kWarpSize) trusted &= IsFinite(solution(i, 0));
    if (__all_sync(kWholeWarp, trusted)) continue;
    for (int64_t i = WholeWarp::rank(); i < n; i += kWarpSize) {
      solution(i, 0) = b.Load(t, origins.present ? origins[t](i, 0) : i, j);
    }
    FallbackSubstitute(factors[t], n, passes, solution, factors.conjugate);
  }
}

}  // namespace

cudaError_t LaunchFallbackPanel(cudaStream_t stream, int64_t count, const int32_t* selected, const MatrixBatch& lu,
                                int32_t* pivots, int64_t first) {
  const int64_t end = std::min({first + kPanelWidth, lu.rows, lu.cols});
  return WithDeviceScalar(lu.dtype, [&]<class T>() {
    return LaunchPanel(stream, count, Panel<T>{selected, lu, pivots, first, end});
  });
}

cudaError_t LaunchRepairSolutions(cudaStream_t stream, int64_t count, const MatrixBatch& statuses,
                                  const MatrixBatch& factors, Passes passes, const MatrixBatch& origins,
                                  const MatrixBatch& b, const MatrixBatch& x) {
  const int64_t columns = count * x.cols;
  if (columns == 0) return cudaSuccess;
  return WithDeviceScalar(x.dtype, [&]<class T>() {
    return LaunchKernel(RepairSolutionsKernel<T>, BlocksFor(columns, kRepairWarps), kRepairWarps * kWarpSize, 0, stream,
                        columns, statuses, factors, passes, origins, b, x);
  });
}

}  // namespace linalg::cuda
