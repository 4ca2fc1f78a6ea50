// The steps of a tile that call an operation's own kernel.
#pragma once

#include <algorithm>
#include <vector>

#include "core/algorithms/array/indices.h"
#include "core/cpu/fusion/tile_transfer.h"
#include "core/cpu/matrix.h"
#include "core/cpu/tuning.h"
#include "core/ops/solvers/triangles.h"
#include "core/tensor/aligned_scratch.h"

namespace linalg::cpu {

// A call of a kernel that takes arrays.
struct ArrayStep {
  template <class Use>
  auto WithCall(const Tile* tile, const Use& use) const {
    absl::InlinedVector<StridedArray, 6> strided;
    for (const TileArray& array : arrays) {
      strided.push_back(
          {tile != nullptr ? array.In(*tile) : nullptr, array.view.dtype, array.view.shape, array.view.strides});
    }
    KernelCall call{.attributes = &attributes, .arrays = strided, .operation = operation};
    if (tile != nullptr) std::tie(call.scratch, call.index_guard) = std::pair(tile->scratch, tile->guard);
    return use(call);
  }

  absl::Status operator()(const Tile& tile) const {
    return WithCall(&tile, [&](const KernelCall& call) { return kernel->run(*tile.stream, call); });
  }
  int64_t ScratchBytes() const { return WithCall(nullptr, kernel->scratch_bytes); }

  const Kernel* kernel;
  std::string_view operation;
  Attributes attributes;
  std::vector<TileArray> arrays;
};

// A call of a kernel that takes a batch of matrices. If the batch is the tile's items, the kernel writes its results
// one item after another to the scratch, and they are interleaved from there.
struct MatrixStep {
  absl::Status operator()(const Tile& tile) const {
    AlignedScratch<kCacheLineBytes> scratch(tile.scratch);
    const Batches batches = BatchesIn(&tile, scratch);
    const KernelCall call = CallFor(batches, scratch.Take<std::byte>(0));
    if (inspector != nullptr) LINALG_RETURN_IF_ERROR(CheckTriangle(tile, call));
    LINALG_RETURN_IF_ERROR(kernel->run(*tile.stream, call));
    for (size_t i = 0; i < results.size(); ++i) {
      const MatrixBatch& result = call.results[i];
      CopyTransposed(result.dtype, result.item<std::byte>(0), result.item_stride, results[i].In(tile), count, count,
                     result.item_stride);
    }
    return absl::OkStatus();
  }

  int64_t ScratchBytes() const {
    AlignedScratch<kCacheLineBytes> scratch(nullptr);
    const Batches batches = BatchesIn(nullptr, scratch);
    return scratch.used_bytes() + kernel->scratch_bytes(CallFor(batches, nullptr));
  }

  using Batches = absl::InlinedVector<MatrixBatch, 6>;

  Batches BatchesIn(const Tile* tile, AlignedScratch<kCacheLineBytes>& scratch) const {
    Batches batches = shapes;
    for (size_t i = 0; tile != nullptr && i < arrays.size(); ++i) {
      if (batches[i].present) batches[i].data = arrays[i].In(*tile);
    }
    for (size_t i = arrays.size(); i < batches.size(); ++i) {
      batches[i].data = scratch.Take<std::byte>(count * batches[i].item_stride * SizeOf(batches[i].dtype));
    }
    return batches;
  }

  KernelCall CallFor(const Batches& batches, std::byte* scratch) const {
    return {.count = count,
            .operands = std::span(batches).first(operand_count),
            .results = std::span(batches).subspan(operand_count),
            .attributes = &attributes,
            .scratch = scratch};
  }

  absl::Status CheckTriangle(const Tile& tile, const KernelCall& call) const {
    const MatrixBatch a =
        StoredTriangle(attributes) == Triangle::kLower ? call.operands[0] : call.operands[0].Transposed();
    const Attributes hermitian = Attributes().Set("hermitian", true);
    const MatrixBatch& faults = call.results.back();
    LINALG_RETURN_IF_ERROR(inspector->run(
        *tile.stream, {.count = count, .operands = {&a, 1}, .results = {&faults, 1}, .attributes = &hermitian}));
    if (std::any_of(faults.item<int32_t>(0), faults.item<int32_t>(count), std::identity()))
      arrays::Report(tile.guard, 0, 0);
    return absl::OkStatus();
  }

  const Kernel* kernel = nullptr;
  const Kernel* inspector = nullptr;  // Of triangles.
  Attributes attributes;
  int64_t count = 0;
  size_t operand_count = 0;
  Batches shapes;                  // The operands and then the results, without their data.
  std::vector<TileArray> arrays;   // Of the first of those.
  std::vector<TileArray> results;  // Where the others go.
};

}  // namespace linalg::cpu
