// expm.
#include <algorithm>
#include <utility>

#include "core/cuda/common/launchers.h"
#include "core/cuda/exponential/launchers.h"
#include "core/cuda/operations.h"
#include "core/cuda/tuning.h"

namespace linalg::cuda {
namespace {

class Exponential {
 public:
  Exponential(const KernelCall& call, Scratch& scratch, const Device& device)
      : call_(call), is_small_(FitsSmallExponential(call.operands[0], device.shared_bytes())) {
    const MatrixBatch& a = call.operands[0];
    if (is_small_) return;
    // cuBLAS is faster where every column starts at a multiple of 16 bytes.
    const int64_t step = 16 / SizeOf(a.dtype);
    const int64_t order = (a.rows + step - 1) / step * step;
    const int64_t count =
        std::clamp<int64_t>(tuning::kExponentialPieceBytes / (order * order * SizeOf(a.dtype)), 1, call.count);
    const DType real = RealDTypeOf(a.dtype);
    work_.count = count;
    for (MatrixBatch& power : work_.powers) power = scratch.TakeMatrices(a.dtype, count, order, order);
    work_.f = scratch.TakeMatrices(a.dtype, count, order, order);
    work_.column_sums = scratch.TakeMatrices(real, count, order, 2);
    work_.units = scratch.TakeMatrices(real, count, order, 1);
    work_.scales = scratch.TakeMatrices(real, count, 2, 1);
    work_.squarings = scratch.Take<int32_t>(count + 1);
  }

  absl::Status Run(CudaStream& stream) const {
    const MatrixBatch& a = call_.operands[0];
    const MatrixBatch& e = call_.results[0];
    const MatrixBatch& info = call_.results[1];
    if (is_small_) return Check(LaunchSmallExponential(stream, call_.count, a, e, info));
    // The exponential of the transpose is the transpose of the exponential, so the work can run as memory does.
    const bool transposes = std::abs(a.col_stride) < std::abs(a.row_stride);
    Checkpoints checkpoints(stream, call_);
    for (int64_t first = 0; first < call_.count; first += work_.count) {
      ExponentialWork piece = work_;
      piece.count = std::min(work_.count, call_.count - first);
      piece.a = ItemsFrom(transposes ? a.Transposed() : a, first);
      piece.e = ItemsFrom(transposes ? e.Transposed() : e, first);
      piece.info = ItemsFrom(info, first);
      LINALG_RETURN_IF_ERROR(RunLarge(stream, piece, checkpoints));
    }
    return absl::OkStatus();
  }

 private:
  static absl::Status RunLarge(CudaStream& stream, const ExponentialWork& work, Checkpoints& checkpoints) {
    const auto multiply = [&](const MatrixBatch& x, const MatrixBatch& y, double kept, const MatrixBatch& result) {
      LINALG_RETURN_IF_ERROR(stream.blas().Multiply(work.count, 1, x, y, kept, result));
      const double terms = 1.0 * work.count * x.rows * x.rows * x.rows;
      return checkpoints.After(RealFlops(x.dtype, terms, terms));
    };
    const MatrixBatch* const powers = work.powers;
    int32_t* const most_squarings = work.squarings + work.count;
    LINALG_RETURN_IF_ERROR(stream.Clear(1, {.data = most_squarings, .dtype = DType::kInt32, .rows = 1, .cols = 1}));
    LINALG_RETURN_IF_ERROR(Check(LaunchFirstScaling(stream, work)));
    LINALG_RETURN_IF_ERROR(multiply(powers[0], powers[0], 0, powers[1]));
    LINALG_RETURN_IF_ERROR(multiply(powers[1], powers[0], 0, powers[2]));
    LINALG_RETURN_IF_ERROR(multiply(powers[2], powers[2], 0, powers[3]));
    LINALG_RETURN_IF_ERROR(Check(LaunchCombinePowers(stream, work)));
    LINALG_RETURN_IF_ERROR(multiply(powers[0], powers[1], 1, powers[2]));
    LINALG_RETURN_IF_ERROR(Check(LaunchPrepareLastProduct(stream, work)));
    LINALG_RETURN_IF_ERROR(multiply(powers[3], powers[2], 1, work.f));

    int32_t squarings = 0;
    LINALG_RETURN_IF_ERROR(stream.Fetch(&squarings, most_squarings, sizeof(squarings)));
    MatrixBatch f = work.f;
    MatrixBatch next = powers[0];
    for (int32_t done = 0; done <= squarings; ++done) {
      LINALG_RETURN_IF_ERROR(Check(LaunchPrepareSquaring(stream, work, done, f, next)));
      if (done < squarings) LINALG_RETURN_IF_ERROR(multiply(f, f, 1, next));
      std::swap(f, next);
    }
    return Check(LaunchSpoilFailed(stream, work.count, work.info, work.e));
  }

  const KernelCall& call_;
  bool is_small_;
  ExponentialWork work_;  // For a piece of the batch.
};

const Registration kKernels([](const Registry& registry) { registry.Add<Exponential>("expm", registry.device); });

}  // namespace
}  // namespace linalg::cuda
