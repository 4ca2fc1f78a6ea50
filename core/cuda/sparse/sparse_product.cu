// Sparse matrices times vectors, a segment to a warp; and times rows of several elements, a row to a few lanes.
#include <utility>

#include "core/cuda/common/for_each.cuh"
#include "core/cuda/sparse/segment.cuh"
#include "core/cuda/sparse/sparse_item.cuh"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarpSize;
template <class T>
constexpr int kRunBlocksPerProcessor = sizeof(T) == 16  ? 3
                                       : sizeof(T) == 8 ? 5
                                                        : 7;

template <class T>
struct Products {
  explicit Products(const SparseProducts& p)
      : count(p.a.count),
        pattern(p.a.pattern),
        compressed(pattern.RowsOf(p.transposed)),
        conjugate(p.conjugate != p.b.conjugate),
        alpha(MakeScalar<T>(p.alpha.real(), p.alpha.imag())),
        beta(MakeScalar<T>(p.beta.real(), p.beta.imag())),
        plain(p.alpha == 1.0 && p.beta == 0.0),
        values(p.a.values),
        b(p.b),
        c(p.c),
        result(p.result),
        piece_sums(reinterpret_cast<T*>(p.piece_sums)) {}

  // Of one item, as the vectors of a batch that shares its matrix.
  void MakeColumnsItems() {
    count = result.cols;
    values.item_stride = 0;
    for (MatrixBatch* batch : {&b, &c, &result}) {
      batch->item_stride = std::exchange(batch->col_stride, 0);
      batch->cols = 1;
    }
  }

  // Never fused with its addition, so that the kernels for one item and for many give the same bits.
  __device__ T Term(T value, T factor) const {
    if constexpr (kIsComplex<T>) {
      return ConjugateIf(conjugate, value) * factor;
    } else {
      return RoundedProduct(value, factor);
    }
  }

  __device__ T ResultOf(int64_t item, int32_t outer, int64_t column, T sum) const {
    sum = ConjugateIf(b.conjugate, sum);
    if (plain) return sum;
    return IsZero(beta) ? Scaled(alpha, sum) : Scaled(alpha, sum) + Scaled(beta, c.Load(item, outer, column));
  }

  __device__ void Store(int64_t item, int32_t outer, int64_t column, T sum) const {
    result[item](outer, column) = ResultOf(item, outer, column, sum);
  }

  __device__ T* PieceSums(int64_t item, int64_t column) const {
    return piece_sums + (item * result.cols + column) * compressed.segments.segments;
  }

  int64_t count;
  Pattern pattern;
  CompressedRows compressed;
  bool conjugate;  // Of the values. b is read as it is stored, since conj(a) conj(b) is conj(a b).
  T alpha, beta;
  bool plain;
  Batch<T> values, b, c, result;
  T* piece_sums;
};

// The shuffle shows the compiler that all lanes agree, which spares it their registers and its tests for divergence.
__device__ int WarpInBlock() { return Broadcast(threadIdx.x / kWarpSize, 0); }

// Numbers the warps of a launch by part, then column, then run of items.
struct WarpOrder {
  struct Share {
    uint32_t part, column, run;
  };

  WarpOrder(int64_t parts, int64_t columns, int64_t runs)
      : parts(parts), columns(columns), warps(parts * columns * runs) {}

  __device__ uint32_t Mine() const { return blockIdx.x * kWarps + WarpInBlock(); }

  __device__ Share MyShare() const {
    const auto [rest, part] = parts.Split(Mine());
    const auto [run, column] = columns.Split(rest);
    return {part, column, run};
  }

  Divisor parts, columns;
  int64_t warps;
};

template <class Kernel, class... Arguments>
cudaError_t LaunchWarps(cudaStream_t stream, Kernel kernel, WarpOrder order, const Arguments&... arguments) {
  if (order.warps > INT32_MAX) return cudaErrorInvalidValue;  // Far more than a tile has.
  return LaunchKernel(kernel, DivideRoundingUp(order.warps, kWarps), kThreads, 0, stream, order, arguments...);
}

// Where the values of this lane's slots are stored. Each table's loads travel together.
template <class T>
__device__ void FindPositions(const Products<T>& p, const Segment& segment, int32_t (&positions)[kLaneSlots]) {
#pragma unroll
  for (int e = 0; e < kLaneSlots; ++e) positions[e] = segment.SlotAt(e).position;
  const auto look_up = [&](const int32_t* table) {
#pragma unroll
    for (int32_t& position : positions) position = __ldg(table + position);
  };
  if (p.compressed.entries != nullptr) look_up(p.compressed.entries);
  if (!p.pattern.in_order) look_up(p.pattern.source_list);
}

template <class T>
__global__ __launch_bounds__(kThreads) void SegmentKernel(WarpOrder order, const __grid_constant__ Products<T> p) {
  __shared__ SegmentBuffer<T> buffers[kWarps];
  if (order.Mine() >= order.warps) return;
  const WarpOrder::Share share = order.MyShare();
  const Segment segment(p.compressed, share.part);
  int32_t indices[kLaneSlots];
#pragma unroll
  for (int e = 0; e < kLaneSlots; ++e) indices[e] = __ldg(p.compressed.indices + segment.SlotAt(e).position);
  const Matrix<T> stored = p.values[share.run];
  const Matrix<T> x = p.b[share.run].From(0, share.column);
  SegmentBuffer<T>& buffer = buffers[WarpInBlock()];
  T values[kLaneSlots];
  int32_t positions[kLaneSlots];
  FindPositions(p, segment, positions);
#pragma unroll
  for (int e = 0; e < kLaneSlots; ++e) values[e] = stored(positions[e], 0);
  T factors[kLaneSlots];
#pragma unroll
  for (int e = 0; e < kLaneSlots; ++e) factors[e] = x(indices[e], 0);
  const T kept = segment.Put(buffer, [&](int e) { return p.Term(values[e], factors[e]); });
  segment.AddUp(
      buffer, kept, [&](int /*copy*/, int32_t outer, T sum) { p.Store(share.run, outer, share.column, sum); },
      [&](T sum) { p.PieceSums(share.run, share.column)[share.part] = sum; });
}

struct SegmentRun {
  int steps;
  int copies;                           // The items of a step.
  int64_t value_stride, factor_stride;  // From one step to the next.
};

// base[offset]. Left to itself, the compiler would widen the offsets ahead of a loop, into twice the registers.
template <class T>
__device__ T& At(T* base, int32_t offset) {
  T* address;
  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(address) : "r"(offset), "n"(sizeof(T)), "l"(base));
  __builtin_assume(__isGlobal(address));
  return *address;
}

__device__ int32_t ShortOffset(const MatrixBatch& batch, int item, int32_t row) {
  return item * static_cast<int32_t>(batch.item_stride) + row * static_cast<int32_t>(batch.row_stride);
}

// A warp keeps a segment's offsets in its registers for a run of items, and loads the next while it adds up the last.
template <class T>
__global__ __launch_bounds__(kThreads,
                             kRunBlocksPerProcessor<T>) void SegmentRunKernel(WarpOrder order,
                                                                              const __grid_constant__ Products<T> p,
                                                                              SegmentRun run) {
  __shared__ SegmentBuffer<T> buffers[kWarps];
  if (order.Mine() >= order.warps) return;
  const WarpOrder::Share share = order.MyShare();
  const Segment segment(p.compressed, share.part, run.copies);
  int32_t value_offsets[kLaneSlots];
  int32_t factor_offsets[kLaneSlots];
  FindPositions(p, segment, value_offsets);
#pragma unroll
  for (int e = 0; e < kLaneSlots; ++e) {
    const Segment::Slot slot = segment.SlotAt(e);
    value_offsets[e] = ShortOffset(p.values, slot.copy, value_offsets[e]);
    factor_offsets[e] = ShortOffset(p.b, slot.copy, __ldg(p.compressed.indices + slot.position));
  }

  // The last run overlaps the one before it, and writes the same bits again.
  const int items = run.steps * run.copies;
  const int64_t first = min(int64_t{share.run} * items, p.count - items);
  const T* stored = p.values[first].data;
  const T* x = &p.b[first](0, share.column);
  T* const y = &p.result[first](0, share.column);
  T values[kLaneSlots] = {};
  T factors[kLaneSlots] = {};
  const auto load_next = [&] {
    segment.ForSlotsInUse([&](int e) {
      values[e] = At(stored, value_offsets[e]);
      factors[e] = At(x, factor_offsets[e]);
    });
    stored += run.value_stride;
    x += run.factor_stride;
  };
  SegmentBuffer<T>& buffer = buffers[WarpInBlock()];
  load_next();
#pragma unroll 1
  for (int item = 0; item < items; item += run.copies) {
    const T kept = segment.Put(buffer, [&](int e) { return p.Term(values[e], factors[e]); });
    if (item + run.copies < items) load_next();
    const auto store = [&](int copy, int32_t outer, T sum) {
      At(y, ShortOffset(p.result, item + copy, outer)) = p.ResultOf(first + item + copy, outer, share.column, sum);
    };
    segment.AddUp(buffer, kept, store, [&](T sum) { p.PieceSums(first + item, share.column)[share.part] = sum; });
  }
}

template <class T>
__global__ __launch_bounds__(kThreads) void LongRowKernel(WarpOrder order, const __grid_constant__ Products<T> p) {
  if (order.Mine() >= order.warps) return;
  const WarpOrder::Share share = order.MyShare();
  AddUpLongRow(p.compressed, share.part, p.PieceSums(share.run, share.column),
               [&](int32_t outer, T sum) { p.Store(share.run, outer, share.column, sum); });
}

template <class T>
int CopiesFor(const Products<T>& p) {
  const int64_t room =
      kSegmentLength / std::max<int64_t>(CopyPitch(std::min(p.pattern.entries, kSegmentLength)), p.compressed.count);
  return std::clamp<int64_t>(room, 1, p.count);
}

template <class T>
cudaError_t LaunchSegments(cudaStream_t stream, const Products<T>& p) {
  const int64_t segments = p.compressed.segments.segments;
  const int64_t columns = p.result.cols;
  const int copies = CopiesFor(p);
  const int64_t all_steps = p.count / copies;
  const int steps = std::clamp<int64_t>(segments * columns * all_steps / tuning::kAmpleSegmentWarps, 1,
                                        std::min<int64_t>(all_steps, tuning::MostSegmentSteps(sizeof(T))));
  const int items = steps * copies;
  if (items == 1 || !HasShortOffsets(p.values, copies) || !HasShortOffsets(p.b, copies) ||
      !HasShortOffsets(p.result, items)) {
    return LaunchWarps(stream, SegmentKernel<T>, {segments, columns, p.count}, p);
  }
  return LaunchWarps(stream, SegmentRunKernel<T>, {segments, columns, DivideRoundingUp(p.count, items)}, p,
                     SegmentRun{steps, copies, copies * p.values.item_stride, copies * p.b.item_stride});
}

// A thread sums kWidth neighbouring columns of one row, or of one piece of a long row.
template <class T, int kWidth>
struct SparseTimesRows {
  using Unit = Pack<T, kWidth>;

  // The pieces come first, since they take longest.
  __device__ void operator()(int64_t item, int64_t task, int64_t unit) const {
    const int64_t column = unit * kWidth;
    const bool is_piece = task < piece_tasks;
    const int32_t outer = is_piece ? p.compressed.segments.cuts[2 * task + 1] : task - piece_tasks;
    int32_t begin = p.compressed.starts[outer];
    int32_t end = p.compressed.starts[outer + 1];
    if (is_piece != (end - begin > kSegmentLength)) return;
    if (is_piece) {
      begin = p.compressed.segments.cuts[2 * task];
      end = min(end, p.compressed.segments.cuts[2 * task + 2]);
    }
    Unit sums = SumOf(item, begin, end, column);
    if (kWidth > 1 && stores_units && !is_piece) {
      *reinterpret_cast<Unit*>(&p.result[item](outer, column)) = sums;
      return;
    }
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      if (is_piece) {
        p.PieceSums(item, column + j)[task] = sums.at[j];
      } else {
        p.Store(item, outer, column + j, sums.at[j]);
      }
    }
  }

  __device__ Unit SumOf(int64_t item, int32_t begin, int32_t end, int64_t column) const {
    constexpr int kTerms = 4;
    const Matrix<T> stored = p.values[item];
    const Matrix<T> b = p.b[item].From(0, column);
    Unit sums = {};
#pragma unroll 1
    for (int32_t left = end - begin; left > 0; left -= kTerms) {
      const auto position = [&](int t) { return end - max(left - t, 1); };
      int32_t indices[kTerms];
      T values[kTerms];
      Unit rows[kTerms];
#pragma unroll
      for (int t = 0; t < kTerms; ++t) indices[t] = __ldg(p.compressed.indices + position(t));
      if (p.pattern.in_order && p.compressed.entries == nullptr) {
#pragma unroll
        for (int t = 0; t < kTerms; ++t) values[t] = stored(position(t), 0);
      } else {
#pragma unroll
        for (int t = 0; t < kTerms; ++t) {
          values[t] = p.pattern.ValueOf(p.compressed.EntryAt(position(t)), stored.data, stored.row_stride);
        }
      }
#pragma unroll
      for (int t = 0; t < kTerms; ++t) rows[t] = *reinterpret_cast<const Unit*>(&b(indices[t], 0));
#pragma unroll
      for (int e = 0; e < kTerms * kWidth; ++e) {
        const int t = e / kWidth;
        T& sum = sums.at[e % kWidth];
        if (t < left) sum = AddProduct(sum, ConjugateIf(p.conjugate, values[t]), rows[t].at[e % kWidth]);
      }
    }
    return sums;
  }

  Products<T> p;
  int32_t piece_tasks;  // One for each segment, if there are long rows.
  bool stores_units;
};

template <int kWidth, class T>
cudaError_t LaunchSparseTimesRows(cudaStream_t stream, const Products<T>& p) {
  const int32_t piece_tasks = p.compressed.segments.long_rows > 0 ? p.compressed.segments.segments : 0;
  MatrixBatch threads;
  threads.rows = int64_t{piece_tasks} + p.compressed.count;
  threads.cols = threads.row_stride = p.result.cols / kWidth;
  threads.col_stride = 1;
  const bool stores_units = p.plain && !p.b.conjugate && RowsArePacks(p.result);
  return ForEach(stream, Elements(p.count, threads), SparseTimesRows<T, kWidth>{p, piece_tasks, stores_units});
}

template <class T>
cudaError_t LaunchProducts(cudaStream_t stream, Products<T> p) {
  cudaError_t error = cudaSuccess;
  if (p.result.cols >= tuning::kFewestRowColumns && !RunsDownColumns(p.b)) {
    error = RowsArePacks(p.b) ? LaunchSparseTimesRows<Pack<T>::kWidth>(stream, p) : LaunchSparseTimesRows<1>(stream, p);
  } else {
    if (p.count == 1) p.MakeColumnsItems();
    error = LaunchSegments(stream, p);
  }
  if (error != cudaSuccess || p.compressed.segments.long_rows == 0) return error;
  return LaunchWarps(stream, LongRowKernel<T>, {p.compressed.segments.long_rows, p.result.cols, p.count}, p);
}

}  // namespace

cudaError_t LaunchSparseProducts(cudaStream_t stream, const SparseProducts& products) {
  return WithDeviceScalar(products.result.dtype,
                          [&]<class T>() { return LaunchProducts(stream, Products<T>(products)); });
}

}  // namespace linalg::cuda
