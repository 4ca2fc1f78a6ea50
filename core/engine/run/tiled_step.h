#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "core/backend/backend.h"
#include "core/engine/plan/plan.h"

namespace linalg {

// The part of a back end's tile that is launched at once while several callers use the device. Its flops take a slow
// kernel ten times as long as a product, and others wait for the launches of several streams.
inline constexpr double kContendedTile = 0.125;

// Keeps a stream no more than about a tile ahead of the last look at whether the caller has given up, or another
// has its turn.
class Throttle {
 public:
  Throttle(DeviceStream& stream, std::function<absl::Status()> check_stop)
      : stream_(stream), check_stop_(std::move(check_stop)) {}

  // Call before queueing so many tiles' worth of work.
  absl::Status Allow(double tiles) {
    constexpr double kLaunchCost = 1e-3;  // In tiles, so that a long loop of tiny launches can be stopped too.
    tiles = std::max(tiles, kLaunchCost);
    if (backlog_ > 0 && backlog_ + tiles > (stream_.tenant.has_rivals ? kContendedTile : 1)) {
      LINALG_RETURN_IF_ERROR(stream_.Wait());
      LINALG_RETURN_IF_ERROR(check_stop_());
      LINALG_RETURN_IF_ERROR(stream_.tenant.give_way());
      backlog_ = 0;
    }
    backlog_ += tiles;
    return absl::OkStatus();
  }

  DeviceStream& stream() const { return stream_; }
  const std::function<absl::Status()>& check_stop() const { return check_stop_; }

 private:
  DeviceStream& stream_;
  std::function<absl::Status()> check_stop_;
  double backlog_ = 0;  // In tiles.
};

// A step fitted to one back end: its batch flattened, and cut into tiles that a kernel takes in one call.
//
// Batch axes are merged where the strides allow. Kernels run along the longest that is left, and any others are loops
// round them, so broadcasting never copies. A step that takes arrays is one call, which its kernel cuts up.
class TiledStep {
 public:
  // Tiles shrink until they need no more than `scratch_limit` bytes of scratch, or hold one item.
  static absl::StatusOr<TiledStep> Create(const PlannedStep& step, const Backend& backend, int64_t scratch_limit,
                                          bool is_contended = false);

  int64_t scratch_bytes() const { return scratch_bytes_; }

  // Checks the step's indices, then launches its tiles, each after any check of its triangles.
  // `common` has what the step's calls share with the rest of their run: the scratch and the members that follow it.
  absl::Status Run(Throttle& throttle, std::span<const Buffer> buffers, KernelCall common) const;

 private:
  using Batches = absl::InlinedVector<MatrixBatch, 6>;

  using Arrays = absl::InlinedVector<StridedArray, 4>;

  // Without `buffers`, they have no data.
  Arrays ArraysIn(std::span<const Buffer> buffers) const;
  KernelCall CallFor(const Arrays& arrays, KernelCall common) const;
  void ChooseTileSize(const BackendInfo& info, int64_t scratch_limit, double most_tiles);
  int64_t ScratchFor(int64_t count) const;
  // The operands and then the results, from the item at `index`. Without `buffers`, they have no data.
  Batches BatchesAt(std::span<const int64_t> index, std::span<const Buffer> buffers) const;
  KernelCall CallFor(const Batches& batches, int64_t count) const;
  absl::Status RunFused(Throttle& throttle, std::span<const Buffer> buffers, const KernelCall& common) const;
  absl::Status CheckIndices(const IndexRule& rule, Throttle& throttle, std::span<const Buffer> buffers) const;
  absl::Status CheckTriangle(const TriangleCheck& check, size_t operand, DeviceStream& stream,
                             const KernelCall& call) const;

  const PlannedStep* step_ = nullptr;
  const Kernel* kernel_ = nullptr;
  const Kernel* inspect_triangles_ = nullptr;  // If the step has a triangle to check.
  std::vector<View> views_;  // The operands that are present, then the results; batch axes, rows and columns.
  size_t axis_ = 0;          // The one that kernels run along.
  int64_t items_ = 0;        // Along that axis; 0 if there is nothing to compute.
  int64_t tile_items_ = 1;
  double tiles_per_item_ = 0;
  int64_t tile_indices_ = 1;  // How many indices are checked in the time of a tile.
  int64_t scratch_bytes_ = 0;
};

}  // namespace linalg
