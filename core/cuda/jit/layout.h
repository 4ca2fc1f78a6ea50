// How a group becomes a kernel: how many threads share an item, which results are stored, and where.
#pragma once

#include <optional>
#include <vector>

#include "core/cuda/jit/nodes.h"

namespace linalg::cuda::jit {

inline constexpr int kWarp = 32;
inline constexpr int kBlockThreads = 128;

struct NodeLayout {
  enum class Storage {
    kUnused,
    kInline,  // Each reader computes the elements that it needs.
    kItem,    // In registers if a thread has the item to itself, and otherwise in shared memory.
    kBlock,   // In shared memory, once for all items.
    kTotal,
  };

  Storage storage = Storage::kUnused;
  Dims strides;        // Of a stored result.
  int64_t count = 0;   // Its elements, with any padding.
  int64_t offset = 0;  // In bytes, within the memory of an item or a block, or the scratch of one warp.
  // Of a contraction: the results that a thread holds, and the threads that share their sums.
  int rows = 1;
  int columns = 1;
  int split = 1;
};

struct KernelLayout {
  int64_t shared_bytes() const { return block_bytes + kBlockThreads / lanes * item_bytes; }
  int64_t items_per_block() const { return int64_t{kBlockThreads} / lanes * items_per_thread; }

  fusion::Group group;  // With nodes that copy operands into shared memory.
  std::vector<NodeLayout> nodes;
  int lanes = 1;  // Of an item.
  int items_per_thread = 1;
  int64_t item_bytes = 0;  // Of shared memory.
  int64_t block_bytes = 0;
  int64_t warp_scratch_bytes = 0;  // For the states of totals.
  double item_seconds = 0;         // An estimate of its instructions, on a device that is full.
  int64_t resident_warps = 0;      // Likewise, on one processor.
};

// The fastest layout that fits a block's shared memory; or none. It does not depend on the number of items.
std::optional<KernelLayout> ChooseLayout(const fusion::Group& group, int64_t most_shared_bytes);

// Whether the kernel should beat the group's steps.
bool Pays(const KernelLayout& layout);

// Whether a thread that has an item to itself sends this output through shared memory.
bool IsStaged(const fusion::Node& node);

}  // namespace linalg::cuda::jit
