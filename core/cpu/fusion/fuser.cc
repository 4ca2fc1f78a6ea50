#include "core/cpu/fusion/fuser.h"

#include <algorithm>

#include "core/cpu/fusion/tile_program.h"
#include "core/tensor/error.h"

namespace linalg::cpu {
namespace {

constexpr int64_t kGrain = 16;  // Of a tile's items, so that they fill any vector.
constexpr int64_t kUsualTileBytes = 384 << 10;
constexpr int64_t kLargestTileBytes = 1 << 20;
constexpr int64_t kMostTileItems = 4096;
// Steps that move less than this find their operands in the cache as it is.
constexpr double kFewestBytes = 1 << 20;
// What a transposition and a kernel call cost, as so many bytes from memory.
constexpr double kTransposedElementBytes = 4;
constexpr double kCallBytes = 2000;

// An odd multiple of the grain, so that the rows of a value do not all fall in the same sets of the cache.
int64_t TileItemsOf(const TileLayout& layout) {
  const int64_t most =
      std::min({kUsualTileBytes / std::max<int64_t>(layout.item_bytes, 1), kMostTileItems, layout.group.items});
  return ((std::max<int64_t>(most / kGrain, 1) - 1) | 1) * kGrain;
}

class TiledGroup final : public FusedKernel {
 public:
  TiledGroup(ThreadPool& pool, Backend& serial, TileLayout layout)
      : pool_(pool),
        serial_(serial),
        layout_(std::move(layout)),
        tile_items_(TileItemsOf(layout_)),
        tiles_(std::max<int64_t>((layout_.group.items - kGrain) / tile_items_ + 1, 1)),
        last_items_(layout_.group.items - (tiles_ - 1) * tile_items_),
        usual_(layout_, serial.kernels(), tile_items_),
        last_(layout_, serial.kernels(), last_items_),
        memory_bytes_(layout_.item_bytes * RoundUp(std::max(tile_items_, last_items_), kGrain)),
        thread_bytes_(memory_bytes_ + RoundUp(std::max(usual_.scratch_bytes, last_.scratch_bytes), kCacheLineBytes)) {}

  int64_t scratch_bytes() const override { return threads() * thread_bytes_ + tiles_ * layout_.partial_bytes; }

  absl::Status Run(DeviceStream& stream, const FusedCall& call) const override {
    const fusion::Group& group = layout_.group;
    LINALG_RETURN_IF_ERROR(call.allow(1));
    LINALG_ASSIGN_OR_RETURN(const std::unique_ptr<DeviceStream> serial, serial_.CreateStream(StreamPriority::kNormal));
    const Tile common{.buffers = call.buffers,
                      .partials = call.common.scratch + threads() * thread_bytes_,
                      .stream = serial.get(),
                      .guard = call.common.index_guard};
    const double tile_cost = (group.flops + kElementCost * group.unfused_bytes / sizeof(double)) / tiles_;
    LINALG_RETURN_IF_ERROR(pool_.Run(stream.tenant, call.common.check_stop, [&](Team& team) {
      team.Split(tiles_, 1, tile_cost, [&](Interval tiles, Team& member) {
        Tile tile = common;
        tile.memory = call.common.scratch + member.thread_index() * thread_bytes_;
        tile.scratch = tile.memory + memory_bytes_;
        for (int64_t i = tiles.begin; i < tiles.end; ++i) {
          tile.first = i * tile_items_;
          tile.partials = common.partials + i * layout_.partial_bytes;
          for (const TileStep& step : (i + 1 < tiles_ ? usual_ : last_).steps) {
            if (!step(tile).ok()) throw std::bad_alloc();  // With no caller to stop it, a kernel fails in no other way.
          }
        }
      });
    }));
    return FinishTotals(layout_, serial_.kernels(), tiles_, common);
  }

 private:
  int64_t threads() const { return std::min<int64_t>(pool_.threads(), tiles_); }

  ThreadPool& pool_;
  Backend& serial_;
  TileLayout layout_;
  int64_t tile_items_;
  int64_t tiles_;
  int64_t last_items_;  // At least a grain.
  TileProgram usual_;
  TileProgram last_;
  int64_t memory_bytes_;
  int64_t thread_bytes_;
};

class CpuFuser final : public Fuser {
 public:
  CpuFuser(ThreadPool& pool, std::unique_ptr<Backend> serial) : pool_(pool), serial_(std::move(serial)) {}

  bool Takes(const fusion::Node& node) const override { return IsTileable(node); }
  bool compiles() const override { return false; }

  std::unique_ptr<FusedKernel> Fuse(const fusion::Group& group) override {
    if (group.unfused_bytes < kFewestBytes) return nullptr;
    std::optional<TileLayout> layout = TileLayout::Of(group);
    if (!layout || layout->item_bytes * kGrain > kLargestTileBytes) return nullptr;
    const double tiles = 1.0 * group.items / TileItemsOf(*layout);
    const double cost = group.bytes + kTransposedElementBytes * group.items * layout->transposed_elements +
                        tiles * (kCallBytes * group.steps + 2.0 * layout->partial_bytes);
    return cost < group.unfused_bytes ? std::make_unique<TiledGroup>(pool_, *serial_, *std::move(layout)) : nullptr;
  }

 private:
  ThreadPool& pool_;
  std::unique_ptr<Backend> serial_;
};

}  // namespace

std::unique_ptr<Fuser> MakeFuser(ThreadPool& pool, std::unique_ptr<Backend> serial) {
  return std::make_unique<CpuFuser>(pool, std::move(serial));
}

}  // namespace linalg::cpu
