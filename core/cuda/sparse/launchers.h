// What host code sees of the sparse kernels, on the terms of launchers.h.
#pragma once

#include <cuda_runtime_api.h>

#include <complex>
#include <cstddef>
#include <cstdint>

#include "core/sparse/krylov.h"
#include "core/sparse/pattern.h"
#include "core/tensor/matrix_batch.h"

namespace linalg::cuda {

// `count` matrices of one pattern. Only LaunchSumDuplicates() sums duplicates: see AfterSumming.
struct SparseBatch {
  int64_t count;
  Pattern pattern;
  MatrixBatch values;
};

// sparse_copies.cu

// `sums` gets the value of each entry.
cudaError_t LaunchSumDuplicates(cudaStream_t stream, const SparseBatch& a, const MatrixBatch& sums);

// Leaves the elements that are not entries alone.
cudaError_t LaunchPlaceEntries(cudaStream_t stream, const SparseBatch& a, const MatrixBatch& dense);

// `origins` is room for an int32 for each value of one result.
cudaError_t LaunchRepack(cudaStream_t stream, const SparseBatch& a, const Pattern& onto, int32_t* origins,
                         const MatrixBatch& result);

// sparse_product.cu

// alpha op(a) b + beta c, where alpha is not 0, a has entries and the result is not empty.
struct SparseProducts {
  SparseBatch a;
  bool transposed;
  bool conjugate;
  std::complex<double> alpha, beta;
  MatrixBatch b, c, result;
  std::byte* piece_sums;  // If op(a) has long rows: an element for each segment of each column of each item.
};

cudaError_t LaunchSparseProducts(cudaStream_t stream, const SparseProducts& products);

// The rest are whole operations in one launch, in which a block group of threads takes one item after another.

inline constexpr int kWarpBits = 5;
inline constexpr int kGroupBlockWarps = 8;          // At most.
inline constexpr int kMostBlockGroupReduction = 4;  // Numbers at once.
inline constexpr int kArrivalsApart = 32;
inline constexpr int kBlockGroupSharedBytes = 1024;  // The most that a block's reductions take.

// The blocks of that size that a processor has registers for.
constexpr int TriangularBlocksPerProcessor(int64_t element_bytes, bool by_rows) {
  return element_bytes == 16 ? 2 : by_rows ? 4 : 3;
}
inline constexpr int kIterativeBlocksPerProcessor = 2;

struct BlockGroups {
  int32_t count = 1;
  int32_t blocks = 1;       // Of each.
  int32_t block_warps = 1;  // Of each of those.
  // Only for block groups of several blocks, all of which must fit the device at once.
  int32_t room = 0;              // The parts of the CooperativeLaunchLimiter that they all take.
  uint32_t* arrivals = nullptr;  // kArrivalsApart for each block group.
  double* partials = nullptr;    // 2 kMostBlockGroupReduction for each block.
  // Once it is not 0 the kernel ends soon, and its results mean nothing.
  const int32_t* stop = nullptr;
  // If this is not 0, each block group pauses after so many thousand cycles. It then sets `unfinished`, and goes on in
  // another launch with `resumes`.
  uint32_t slice_kilocycles = 0;
  int32_t* unfinished = nullptr;
  bool resumes = false;
};

// How a block group shares out sums that wait for one another.
struct WarpSchedule {
  int32_t warps = 1;      // That take part, if the block group has so many.
  int32_t lane_bits = 0;  // 2^this lanes share a sum.
};

inline constexpr int kLongestFactoredRow = 176;  // Its entries and their columns fit a segment buffer.
constexpr int RowBufferBytes(int element_bytes) { return kLongestFactoredRow * (element_bytes + sizeof(int32_t)); }

struct Factoring {
  WarpSchedule schedule;
  // A warp takes a row, if no row is longer than that. Otherwise each entry is a sum of its own.
  bool by_rows = false;
};

// A substitution with one triangle, or its transpose.
struct SubstitutionPlan {
  CompressedRows compressed;
  const int32_t* order;  // Of the rows.
  bool backwards;        // Through `order`.
  bool forward;          // A row needs the unknowns before its own, and otherwise those after.
  bool unit_diagonal;
  bool whole_diagonal;  // Is in the pattern.
  bool conjugate;
  WarpSchedule schedule;
};

// sparse_triangular.cu

struct SingularityReports {
  MatrixBatch info, symbolic_row, numeric_row;
};

struct TriangularSolves {
  SparseBatch a;
  bool lower;
  double tolerance;
  SubstitutionPlan substitution;
  MatrixBatch b, x;
  SingularityReports reports;
  BlockGroups block_groups;
};

cudaError_t LaunchTriangularSolves(cudaStream_t stream, const TriangularSolves& solves);

struct IncompleteFactorizations {
  SparseBatch a;
  bool cholesky;
  double tolerance;
  Factoring factoring;
  MatrixBatch factors;
  SingularityReports reports;
  BlockGroups block_groups;
  std::byte* entries;  // Unless the pattern is in order: room for each block group's.
};

cudaError_t LaunchIncompleteFactorizations(cudaStream_t stream, const IncompleteFactorizations& factorizations);

// iterative_solve.cu

// Those of the method, and one for the preconditioner.
inline constexpr int kIterationVectors = krylov::kVectorCount + 1;

// Of the shared memory in which a warp adds up a segment. The excess keeps its lanes in different banks.
constexpr int SegmentBufferBytes(int sum_bytes) {
  return (kSegmentLength + kSegmentLength * sum_bytes / 128) * sum_bytes;
}

// An array that each block group has for itself.
struct BlockGroupArray {
  int64_t bytes = 0;
  int32_t shared_offset = kNoIndex;  // If it is in shared memory.
  std::byte* memory = nullptr;       // Otherwise: block group after block group.
};

inline constexpr int kBookmarkBytes = 128;

struct IterativeSolves {
  SparseBatch a;
  bool cg;  // Or else BiCGSTAB.
  bool preconditioned;
  bool substitutes;  // The preconditioner is ILU(0) or IC(0).
  bool cholesky;     // It is IC(0).
  double rtol;       // As in krylov::Goal.
  int32_t max_iterations;
  MatrixBatch b, x0, x, info, iterations, residual;
  int32_t groups = 1;  // An item's columns are dealt to this many block groups.
  BlockGroups block_groups = {};
  // Of a block, which starts with a segment buffer of double-precision sums for each warp.
  int32_t shared_bytes = 0;
  BlockGroupArray vectors = {};
  BlockGroupArray entries = {};     // Empty if the values are read where they lie, which takes their being in order.
  BlockGroupArray piece_sums = {};  // If there are long rows: one of those sums for each segment.
  // In device memory, over a pause: where the block group had got to, and the end of its shared memory.
  BlockGroupArray bookmark = {};
  BlockGroupArray parked = {};
  // For ILU(0) and IC(0), with which neither `factors` nor `vectors` may be in shared memory.
  BlockGroupArray factors = {};
  Factoring factoring = {};
  SubstitutionPlan substitutions[2] = {};
};

cudaError_t LaunchIterativeSolves(cudaStream_t stream, const IterativeSolves& solves);

}  // namespace linalg::cuda
