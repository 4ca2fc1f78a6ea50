// Moves a chunk of each of a warp's band systems between global and shared memory.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "core/cuda/common/grid.cuh"
#include "core/cuda/tuning.h"

namespace linalg::cuda {

// The vectors that lie along each system: its diagonals, or its column of b or x.
struct Lines {
  // What neighbouring lanes move: packs or elements of one system, or the same element of several.
  enum class Access : uint8_t { kPacks, kElements, kAcross };

  static Lines OfDiagonals(const MatrixBatch& ab) {
    return Of(ab.Transposed(), /*sides=*/1, /*side_stride=*/0, ab.rows > 1 ? ab.row_stride : 0);
  }
  static Lines OfSides(const MatrixBatch& b) { return Of(b, b.cols, b.cols > 1 ? b.col_stride : 0, /*line_stride=*/0); }

  static Lines Of(const MatrixBatch& columns, int64_t sides, int64_t side_stride, int64_t line_stride) {
    const int64_t step = columns.row_stride;
    const int64_t system_stride = sides >= tuning::kFewestAdjacentBandColumns ? side_stride : columns.item_stride;
    const int64_t strides = columns.rows | columns.item_stride | side_stride | line_stride;
    const bool are_packs = step == 1 && IsAlignedForPacks(columns.data) && strides * SizeOf(columns.dtype) % 16 == 0;
    const bool is_across = system_stride != 0 && std::abs(system_stride) < std::abs(step);
    const Access access = is_across ? Access::kAcross : are_packs ? Access::kPacks : Access::kElements;
    return {columns.data, columns.item_stride, side_stride, line_stride, step, access};
  }

  void* data;
  int64_t item_stride, side_stride, line_stride, step;
  Access access;
};

// A chunk of one line of each system. The spare pack puts neighbouring threads in different banks.
template <class T, int kPacks>
struct Plane {
  __device__ T* Line(int system) { return reinterpret_cast<T*>(packs[system]); }

  __device__ void CopyFirstLine(int system) {
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) packs[system][pack] = packs[0][pack];
  }

  Pack<T> packs[kWarpSize][kPacks + 1];
};

// Lanes lie along a line, with a Unit each.
template <class Unit, class T, int kPacks, class Move>
__device__ void TransferAlong(const Lines& lines, T* data, const int64_t* starts, int live, int length,
                              Plane<T, kPacks>* planes, int count, const Move& move) {
  constexpr int kElements = sizeof(Unit) / sizeof(T);
  constexpr int kUnits = kPacks * 16 / sizeof(Unit);
  constexpr int kLanes = kUnits < kWarpSize ? kUnits : kWarpSize;
  constexpr int kSystems = kWarpSize / kLanes;
  // The addresses of several turns are found first, since a copy would wait for each in turn.
  constexpr int kTurns = kLanes < 8 ? kLanes : 8;
#pragma unroll 1
  for (int i = threadIdx.x % kLanes * kElements; i < length; i += kLanes * kElements) {
#pragma unroll 1
    for (int first = threadIdx.x / kLanes; first < live; first += kTurns * kSystems) {
      T* stored[kTurns];
#pragma unroll
      for (int turn = 0; turn < kTurns; ++turn) stored[turn] = data + i * lines.step + starts[first + turn * kSystems];
#pragma unroll 1
      for (int line = 0; line < count; ++line) {
#pragma unroll
        for (int turn = 0; turn < kTurns; ++turn) {
          const int system = first + turn * kSystems;
          if (system < live)
            move(reinterpret_cast<Unit&>(planes[line].Line(system)[i]), reinterpret_cast<Unit&>(*stored[turn]));
          stored[turn] += lines.line_stride;
        }
      }
    }
  }
}

// Calls move(in shared memory, in global memory), with packs or with elements, for elements [left, left + length) of
// `count` lines of the first `live` systems. `starts` has an offset for every lane's system.
template <class T, int kPacks, class Move>
__device__ void Transfer(const Lines& lines, const int64_t* starts, int live, int64_t left, int length,
                         Plane<T, kPacks>* planes, int count, const Move& move) {
  T* data = static_cast<T*>(lines.data) + left * lines.step;
  if (lines.access == Lines::Access::kPacks) {
    TransferAlong<Pack<T>>(lines, data, starts, live, length, planes, count, move);
  } else if (lines.access == Lines::Access::kElements) {
    TransferAlong<T>(lines, data, starts, live, length, planes, count, move);
  } else if (threadIdx.x < live) {
    data += starts[threadIdx.x];
#pragma unroll 1
    for (int line = 0; line < count; ++line, data += lines.line_stride) {
#pragma unroll 8
      for (int i = 0; i < length; ++i) move(planes[line].Line(threadIdx.x)[i], data[i * lines.step]);
    }
  }
}

}  // namespace linalg::cuda
