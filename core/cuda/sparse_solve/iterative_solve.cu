// iterative_solve: a block group inspects an item, computes its preconditioner and iterates on its columns. It is one
// launch unless it outlasts a slice.
#include "core/cuda/common/for_each.cuh"
#include "core/cuda/sparse_solve/factoring.cuh"
#include "core/cuda/sparse_solve/krylov_system.cuh"

namespace linalg::cuda {
namespace {

// Infinite for NaN, which a maximum would lose.
template <class T>
__device__ double LargerPart(T value) {
  if constexpr (kIsComplex<T>) {
    return fmax(LargerPart(value.re), LargerPart(value.im));
  } else {
    return isnan(value) ? INFINITY : fabs(value);
  }
}

template <class T>
__device__ __noinline__ FaultFlags FactorInBlockGroup(const IterativeSolves& p, const T* entries) {
  const bool cholesky = p.cholesky;
  const IncompleteFactors<T> work{p.a.pattern, cholesky, 0, Entries<T>::InOrder(entries), OwnPart<T>(p.factors)};
  return p.factoring.by_rows ? FactorIncompletely<true>(p.block_groups, p.factoring.schedule, work)
                             : FactorIncompletely<false>(p.block_groups, p.factoring.schedule, work);
}

// Over some columns of one item.
struct ItemStatus {
  int32_t info = 0;
  int32_t iterations = 0;
  double residual = 0;
};

// How far a block group has got.
template <class T>
struct Bookmark {
  int64_t task = 0;
  int64_t column = kNoIndex;  // Until the item is prepared.
  ItemStatus item_status;
  krylov::State<DoubleOf<T>> state;
};

__device__ void CopyInBlock(std::byte* to, const std::byte* from, int64_t bytes) {
  for (int64_t i = threadIdx.x; i < bytes / static_cast<int64_t>(sizeof(uint4)); i += blockDim.x) {
    reinterpret_cast<uint4*>(to)[i] = reinterpret_cast<const uint4*>(from)[i];
  }
}

template <class T>
class ItemSolver {
 public:
  __device__ ItemSolver(const IterativeSolves& p, BlockGroup& block_group, int64_t item)
      : p_(p),
        block_group_(block_group),
        item_(item),
        entries_(p.entries.bytes > 0 ? OwnPart<T>(p.entries) : ItemOf<T>(p.a.values, item).data) {}

  // Goes on from `at`, and returns whether it got to the end.
  __device__ bool Solve(int32_t group, Bookmark<T>& at) {
    if (at.column == kNoIndex) {
      at.item_status.info = Prepare(group);
      if (at.item_status.info != 0) at.item_status.residual = NAN;
      at.column = group;
    }
    const bool ok = at.item_status.info == 0 || at.item_status.info == kInfoNotConverged;
    while (at.column < p_.x.cols && p_.x.rows > 0) {
      if (!ok) {
        FillColumn(at.column, NotANumber<T>());
      } else if (!SolveColumn(at)) {
        return false;
      }
      at.column += p_.groups;
      if (at.column < p_.x.cols && !block_group_.Proceed()) return false;
    }
    return true;
  }

 private:
  // Returns `info`.
  __device__ int32_t Prepare(int32_t group) {
    const Pattern& pattern = p_.a.pattern;
    const auto stored = Entries<T>::Of(p_.a, item_);
    Numbers<2> largest{};  // In A, and in the vectors.
    ForOwn(pattern.entries, [&](int32_t entry) {
      const T value = stored[entry];
      if (p_.entries.bytes > 0) entries_[entry] = value;
      largest.at[0] = fmax(largest.at[0], LargerPart(value));
    });
    ForOwn(DivideRoundingUp(p_.x.cols - group, p_.groups) * pattern.rows, [&](int64_t element) {
      const int64_t columns_before = element < pattern.rows ? 0 : element / pattern.rows;
      const int64_t i = element - columns_before * pattern.rows;
      const int64_t j = group + columns_before * p_.groups;
      largest.at[1] = fmax(largest.at[1], LargerPart(ItemOf<T>(p_.b, item_)(i, j)));
      if (p_.x0.present) largest.at[1] = fmax(largest.at[1], LargerPart(ItemOf<T>(p_.x0, item_)(i, j)));
    });
    largest = block_group_.Reduce<Greatest>(largest);
    if (isinf(largest.at[0]) || isinf(largest.at[1])) return kInfoNotFinite;
    if (!p_.preconditioned) {
      ScaleBy(largest.at[0]);
      return 0;
    }
    const FaultFlags faults = p_.substitutes ? FactorInBlockGroup<T>(p_, entries_) : InvertDiagonal();
    return faults.OfBlockGroup(block_group_, pattern.missing_diagonal).Info(pattern);
  }

  __device__ void ScaleBy(double largest) {
    constexpr int kMost = std::numeric_limits<RealOf<T>>::max_exponent - 2;
    const int exponent = largest == 0 ? 0 : max(-kMost, min(ilogb(largest), kMost));
    const T scale = MakeScalar<T>(TimesPowerOfTwo(1.0, -exponent));
    ForOwn(p_.a.pattern.rows, [&](int32_t row) { SpareVector<T>(p_)[row] = scale; });
  }

  __device__ FaultFlags InvertDiagonal() {
    FaultFlags faults;
    ForOwn(p_.a.pattern.rows, [&](int32_t row) {
      const int32_t entry = p_.a.pattern.by_row.DiagonalOf(row);
      if (entry == kNoIndex) return;
      if (IsZero(entries_[entry])) faults.NoteSingular(row);
      faults.NoteValue(SpareVector<T>(p_)[row] = Divide(MakeScalar<T>(1), entries_[entry]));
    });
    return faults;
  }

  __device__ void FillColumn(int64_t column, T value) {
    ForOwn(p_.a.pattern.rows, [&](int32_t i) { ItemOf<T>(p_.x, item_)(i, column) = value; });
  }

  __device__ bool SolveColumn(Bookmark<T>& at) {
    const int64_t column = at.column;
    const Matrix<T> b = ItemOf<T>(p_.b, item_).From(0, column);
    Numbers<2> largest{};
    ForOwn(p_.a.pattern.rows, [&](int32_t i) { largest.at[0] = fmax(largest.at[0], LargerPart(b(i, 0))); });
    largest = block_group_.Reduce<Greatest>(largest);
    if (largest.at[0] == 0) {
      FillColumn(column, T{});
      return true;
    }

    KrylovSystem<T> system(p_, block_group_, entries_, {b.data, b.row_stride, ilogb(largest.at[0])});
    if (!at.state.under_way) {
      system.Guess(p_.x0.present ? ItemOf<const T>(p_.x0, item_).From(0, column) : Matrix<const T>{});
    }
    const double squared_norm = system.SquaredNormOfB();
    const krylov::Goal goal{p_.rtol, squared_norm, conditioning::kEpsilon<RealOf<T>>, p_.max_iterations};
    const bool ended = p_.cg ? krylov::Solve<krylov::Cg>(system, goal, at.state)
                             : krylov::Solve<krylov::Bicgstab>(system, goal, at.state);
    if (!ended) return false;
    system.Store(ItemOf<T>(p_.x, item_).From(0, column));

    const krylov::Progress& progress = at.state.progress;
    ItemStatus& item_status = at.item_status;
    const double residual = sqrt(progress.squared_residual / squared_norm);
    if (!at.state.Converged()) item_status.info = kInfoNotConverged;
    if (isnan(residual) || residual > item_status.residual) item_status.residual = residual;
    item_status.iterations = max(item_status.iterations, progress.iterations);
    return true;
  }

  const IterativeSolves& p_;
  BlockGroup& block_group_;
  int64_t item_;
  T* entries_;
};

// Several groups add theirs to reports that were cleared. They agree on a failure, unless it is kInfoNotFinite, which
// has all bits set.
__device__ void Report(const IterativeSolves& p, int64_t item, ItemStatus item_status) {
  int32_t& info = At<int32_t>(p.info, item);
  int32_t& iterations = At<int32_t>(p.iterations, item);
  auto& residual = At<unsigned long long>(p.residual, item);
  // They order as the values do, with NaN on top.
  const unsigned long long residual_bits = __double_as_longlong(item_status.residual) & INT64_MAX;
  if (p.groups == 1) {
    info = item_status.info;
    iterations = item_status.iterations;
    residual = residual_bits;
  } else {
    atomicOr(&info, item_status.info);
    atomicMax(&iterations, item_status.iterations);
    atomicMax(&residual, residual_bits);
  }
}

template <class T>
__global__ __launch_bounds__(kGroupBlockThreads, kIterativeBlocksPerProcessor) void IterativeSolveKernel(
    const __grid_constant__ IterativeSolves p) {
  BlockGroup block_group(p.block_groups);
  static_assert(sizeof(Bookmark<T>) <= kBookmarkBytes);
  Bookmark<T>& kept = *OwnPart<Bookmark<T>>(p.bookmark);
  std::byte* const in_block = SharedMemory() + p.shared_bytes - p.parked.bytes;
  const int64_t tasks = p.a.count * p.groups;
  Bookmark<T> at{BlockGroupIndex()};
  if (p.block_groups.resumes) {
    at = kept;
    if (at.task >= tasks) return;
    CopyInBlock(in_block, OwnPart<std::byte>(p.parked), p.parked.bytes);
    SyncBlockGroup(p.block_groups);
  }
  while (at.task < tasks) {
    const int64_t item = p.groups == 1 ? at.task : at.task / p.groups;
    if (!ItemSolver<T>(p, block_group, item).Solve(at.task - item * p.groups, at)) break;
    if (RankInBlockGroup() == 0) Report(p, item, at.item_status);
    at = {at.task + gridDim.y};
    if (at.task < tasks && !block_group.Proceed()) break;
  }
  if (RankInBlockGroup() == 0) kept = at;
  if (at.task >= tasks) return;
  if (RankInBlockGroup() == 0) *p.block_groups.unfinished = 1;
  __syncthreads();
  CopyInBlock(OwnPart<std::byte>(p.parked), in_block, p.parked.bytes);
}

}  // namespace

cudaError_t LaunchIterativeSolves(cudaStream_t stream, const IterativeSolves& solves) {
  const auto clear_reports = [=] __device__(int64_t t) {
    At<int32_t>(solves.info, t) = At<int32_t>(solves.iterations, t) = 0;
    At<double>(solves.residual, t) = 0;
  };
  if (solves.groups > 1 && !solves.block_groups.resumes) {
    RETURN_IF_CUDA_ERROR(ForEach(stream, EachItem(solves.a.count), clear_reports));
  }
  RETURN_IF_CUDA_ERROR(WithDeviceScalar(solves.x.dtype, [&]<class T>() {
    RETURN_IF_CUDA_ERROR(AllowSharedMemory(IterativeSolveKernel<T>, solves.shared_bytes, kBlockGroupSharedBytes));
    return LaunchBlockGroups(stream, IterativeSolveKernel<T>, solves, solves.shared_bytes);
  }));
  if (solves.groups == 1) return cudaSuccess;
  // One group may find NaN or Inf in its own columns, which fails those of the others too.
  const auto fail_whole_items = [=] __device__<class T>(int64_t t, int64_t i, int64_t j) {
    if (At<int32_t>(solves.info, t) != kInfoNotFinite) return;
    At<T>(solves.x, t, i, j) = NotANumber<T>();
    if (i == 0 && j == 0) At<int32_t>(solves.iterations, t) = 0;
  };
  return ForEach(stream, Elements(solves.a.count, solves.x), solves.x.dtype, fail_whole_items);
}

}  // namespace linalg::cuda
