// sort and argsort, a group of rows at a time.
#include "core/cuda/array/slicer.h"
#include "core/cuda/array/sort_launchers.h"

namespace linalg::cuda {
namespace {

constexpr int64_t kGroupElements = int64_t{1} << 27;
constexpr int64_t kPassesPerSort = 8;  // Roughly, over its elements.

// In the time that a block takes for a key, the whole device takes about 64, after a start that is worth 10,000.
bool GoesRowByRow(int64_t rows, int64_t length) { return rows == 1 || rows * (10'000 + length / 64) < length; }

class Sort {
 public:
  Sort(const KernelCall& call, Scratch& scratch, const Device& device)
      : call_(call),
        sort_{.nest = LoopNest(call.arrays.first(1)),
              .dtype = call.arrays[0].dtype,
              .descending = call.attributes->At<bool>("descending"),
              .gives_positions = call.operation == "argsort",
              .x = call.arrays[0].data,
              .y = call.arrays[1].data} {
    pairs_.key_bits = static_cast<int>(8 * SizeOf(sort_.dtype));
    pairs_.length = call.arrays[0].shape.back();
    pairs_.rows = std::clamp<int64_t>(kGroupElements / pairs_.length, 1, sort_.nest.count / pairs_.length);
    if (GoesRowByRow(pairs_.rows, pairs_.length)) {
      pairs_.rows = 1;
      launch_ = LaunchRadixSort;
    } else {
      pairs_.row_starts = scratch.Take<int32_t>(pairs_.rows + 1);
    }
    for (const int side : {0, 1}) {
      pairs_.keys[side] = scratch.Take<std::byte>(pairs_.rows * pairs_.length * pairs_.key_bytes());
      pairs_.positions[side] = scratch.Take<uint32_t>(pairs_.rows * pairs_.length);
    }
    sized_ = device.MakeCurrent();
    if (sized_.ok()) sized_ = Check(launch_(nullptr, pairs_), "sizing a sort");
    pairs_.workspace = scratch.Take<std::byte>(std::max<int64_t>(static_cast<int64_t>(pairs_.workspace_bytes), 1));
  }

  absl::Status Run(CudaStream& stream) const {
    LINALG_RETURN_IF_ERROR(sized_);
    Slicer slicer(stream, call_);
    const int64_t group = pairs_.rows * pairs_.length;
    for (int64_t first = 0; first < sort_.nest.count; first += group) {
      const Slice slice{first, std::min(first + group, sort_.nest.count)};
      SortedPairs pairs = pairs_;
      pairs.rows = (slice.end - first) / pairs.length;
      LINALG_RETURN_IF_ERROR(slicer.Admit(kPassesPerSort * (slice.end - first)));
      LINALG_RETURN_IF_ERROR(Check(LaunchMakePairs(stream, sort_, pairs, slice)));
      LINALG_RETURN_IF_ERROR(Check(launch_(stream, pairs)));
      LINALG_RETURN_IF_ERROR(Check(LaunchWriteSorted(stream, sort_, pairs, slice)));
    }
    return absl::OkStatus();
  }

 private:
  const KernelCall& call_;
  SortCall sort_;
  SortedPairs pairs_;  // Of a whole group.
  cudaError_t (*launch_)(cudaStream_t, SortedPairs&) = LaunchSegmentedSort;
  absl::Status sized_;
};

const Registration kKernels([](const Registry& registry) {
  registry.Add<Sort>("sort", registry.device);
  registry.Add<Sort>("argsort", registry.device);
});

}  // namespace
}  // namespace linalg::cuda
