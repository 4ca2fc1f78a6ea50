// The reductions and scans of arrays: how they are cut into launches, blocks and lanes. That depends on shapes and
// strides alone, and not on the device.
#include <bit>
#include <cstdlib>

#include "core/cuda/array/reduction_launchers.h"
#include "core/cuda/array/slicer.h"
#include "core/tensor/rounding.h"

namespace linalg::cuda {
namespace {

using Stage = ReductionPass::Stage;
using LaunchersFor = ReducerLaunchers (*)(DType);

constexpr int64_t kFillingBlocks = 1024;  // About as many as a large device runs at once.
constexpr int64_t kFillingThreads = kFillingBlocks * kReductionThreads;
constexpr int64_t kLongestRun = 4096;  // Of elements that one thread takes in.
constexpr int kWarpBits = 5;

int BitsBelow(int64_t count) { return std::bit_width(static_cast<uint64_t>(std::max<int64_t>(count, 1))) - 1; }
int BitsAbove(int64_t count) { return count <= 1 ? 0 : BitsBelow(count - 1) + 1; }

// A broadcast axis is the farthest, as in LoopNest::SortedBy().
uint64_t InnerDistance(const LoopNest& nest, int array) {
  return static_cast<uint64_t>(std::abs(nest.axes[0].strides[array])) - 1;
}

// What the two have in common. A launch takes a group of outputs, and a span of what is reduced.
class Tiling {
 protected:
  Tiling(const KernelCall& call, bool is_scan) : call_(call) {
    const Reduction reduction(call.operation, call.arrays, *call.attributes);
    const bool is_binary = call.arrays.size() > 2;
    LoopNest kept = reduction.kept;
    for (int64_t axis = 0, stride = 1; axis < kept.rank; stride *= kept.axes[axis++].size) {
      kept.axes[axis].strides[ReducedArrays::kResult] = is_scan ? kept.axes[axis].strides[1] : stride;
    }
    // Threads follow the memory of this array.
    const int lead = is_scan || (is_binary && kept.axes[0].strides[0] == 0) ? 1 : 0;
    arrays_ = {kept.SortedBy(lead),     reduction.reduced,  call.arrays[0].data, call.arrays[is_binary ? 1 : 0].data,
               call.arrays.back().data, reduction.finishing};

    const int64_t fitting = kSliceElements / std::max<int64_t>(length(), 1) / kReductionThreads * kReductionThreads;
    group_ = std::min(kept.count, std::max<int64_t>(fitting, kReductionThreads));
    span_ = std::clamp<int64_t>(length(), 1, kSliceElements / group_);
    const int64_t round = std::max<int64_t>(32 / SizeOf(call.arrays[0].dtype), 4);  // Elements in flight for a thread.
    shape_.lanes_first = kept.count == 1 || InnerDistance(arrays_.reduced, lead) < InnerDistance(arrays_.kept, lead);
    shape_.lane_bits = shape_.lanes_first ? LaneBitsAlongRows(round) : LaneBitsDownColumns(round);

    const int64_t lanes = int64_t{1} << shape_.lane_bits;
    const int64_t run = CeilDiv(span_, lanes);
    const int64_t blocks = CeilDiv(group_ * lanes, kReductionThreads);
    int64_t chunks = CeilDiv(run, kLongestRun);
    // Chunks cost another launch, and a scan must read x twice for them.
    if (run > 8 * round && blocks < (is_scan ? kFillingBlocks / 2 : kFillingBlocks)) {
      chunks = std::max(chunks, std::min(2 * kFillingBlocks / blocks, run / (4 * round)));
    }
    shape_.chunk = CeilDiv(CeilDiv(run, chunks), round) * round * lanes;
    chunks_ = CeilDiv(span_, shape_.chunk);
    span_ = chunks_ * shape_.chunk;
  }

  int64_t length() const { return arrays_.reduced.count; }
  bool is_whole() const { return length() <= shape_.chunk; }

  template <class Body>
  absl::Status ForEachGroup(const Body& body) const {
    ReductionPass pass = shape_;
    for (; pass.first_output < arrays_.kept.count; pass.first_output += group_) {
      pass.outputs = std::min(group_, arrays_.kept.count - pass.first_output);
      LINALG_RETURN_IF_ERROR(body(pass));
    }
    return absl::OkStatus();
  }

  // Calls launch(pass) for each span of a group, of which there is one even if nothing is reduced.
  template <class Launch>
  absl::Status ForEachSpan(Slicer& slicer, ReductionPass pass, const Launch& launch) const {
    do {
      pass.end = pass.begin + std::min(span_, length() - pass.begin);
      LINALG_RETURN_IF_ERROR(slicer.Admit(pass.outputs * std::max<int64_t>(pass.end - pass.begin, 1)));
      LINALG_RETURN_IF_ERROR(Check(launch(pass)));
      pass.begin = pass.end;
    } while (pass.begin < length());
    return absl::OkStatus();
  }

  // A pass over the states of a group, each output's as one chunk.
  static ReductionPass OverStates(ReductionPass pass) {
    pass.stage = Stage::kMerge;
    pass.lanes_first = true;
    pass.lane_bits = std::min(BitsBelow(pass.pitch / 2), kReductionBits);
    pass.end = pass.chunk = pass.pitch;
    return pass;
  }

  const KernelCall& call_;
  ReducedArrays arrays_;
  ReductionPass shape_;  // What the passes share.
  int64_t group_ = 0;
  int64_t span_ = 0;
  int64_t chunks_ = 0;  // Of a span.

 private:
  int LaneBitsAlongRows(int64_t round) const {
    int bits = std::min(BitsBelow(span_ / round), kReductionBits);
    // With threads to spare, longer runs save merging.
    while (bits > kWarpBits && (group_ << bits) > 2 * kFillingThreads && (span_ >> bits) < 4 * round) --bits;
    return bits;
  }

  int LaneBitsDownColumns(int64_t round) const {
    int bits = std::max(kReductionBits - BitsAbove(group_), 0);
    while (bits < kReductionBits - kWarpBits && (group_ << bits) < kFillingThreads && (span_ >> bits) >= 2 * round) {
      ++bits;
    }
    return bits;
  }
};

// Every span adds to the same states, so scratch stays small however long a broadcast axis is.
template <LaunchersFor kLaunchers>
class Reduce : Tiling {
 public:
  Reduce(const KernelCall& call, Scratch& scratch) : Tiling(call, false), launchers_(kLaunchers(call.arrays[0].dtype)) {
    if (is_whole()) return;
    shape_.pitch = chunks_;
    shape_.states = scratch.Take<std::byte>(group_ * shape_.pitch * launchers_.state_bytes);
  }

  absl::Status Run(CudaStream& stream) const {
    Slicer slicer(stream, call_);
    return ForEachGroup([&](const ReductionPass& group) {
      LINALG_RETURN_IF_ERROR(ForEachSpan(slicer, group, [&](ReductionPass pass) {
        if (!is_whole()) pass.stage = pass.begin == 0 ? Stage::kSetStates : Stage::kAddStates;
        return launchers_.reduce(stream, arrays_, pass);
      }));
      return is_whole() ? absl::OkStatus() : Check(launchers_.reduce(stream, arrays_, OverStates(group)));
    });
  }

 private:
  ReducerLaunchers launchers_;
};

// Several chunks are first reduced, and their states scanned.
template <LaunchersFor kLaunchers>
class Scan : Tiling {
 public:
  Scan(const KernelCall& call, Scratch& scratch) : Tiling(call, true), launchers_(kLaunchers(call.arrays[0].dtype)) {
    if (is_whole()) return;
    shape_.stage = Stage::kSetStates;
    shape_.pitch = CeilDiv(length(), shape_.chunk);
    shape_.states = scratch.Take<std::byte>(group_ * shape_.pitch * launchers_.state_bytes);
  }

  absl::Status Run(CudaStream& stream) const {
    Slicer slicer(stream, call_);
    return ForEachGroup([&](const ReductionPass& group) {
      const auto launch_spans = [&](ReducerLaunchers::Launcher launch) {
        return ForEachSpan(slicer, group, [&](ReductionPass pass) {
          pass.states += pass.begin / pass.chunk * launchers_.state_bytes;
          return launch(stream, arrays_, pass);
        });
      };
      if (!is_whole()) {
        LINALG_RETURN_IF_ERROR(launch_spans(launchers_.reduce));
        LINALG_RETURN_IF_ERROR(Check(ScanStates(stream, OverStates(group))));
      }
      return launch_spans(launchers_.scan);
    });
  }

 private:
  cudaError_t ScanStates(cudaStream_t stream, ReductionPass pass) const {
    ReducedArrays states{.x = pass.states, .result = pass.states};
    states.kept.Enclose(LoopNest::Axis{pass.outputs, {pass.pitch, pass.pitch, pass.pitch}});
    states.reduced.Enclose(LoopNest::Axis{pass.pitch, {1, 1}});
    pass.first_output = 0;
    return kLaunchers(WidestDTypeOf(call_.arrays[0].dtype)).scan(stream, states, pass);
  }

  ReducerLaunchers launchers_;
};

const Registration kKernels([](const Registry& registry) {
#define LINALG_ROW(name, Reducer, dtypes) registry.Add<Reduce<Reducer##Launchers>>(name);
  LINALG_REDUCTIONS(LINALG_ROW)
#undef LINALG_ROW
#define LINALG_ROW(name, Reducer, dtypes) registry.Add<Scan<Reducer##Launchers>>(name);
  LINALG_SCANS(LINALG_ROW)
#undef LINALG_ROW
});

}  // namespace
}  // namespace linalg::cuda
