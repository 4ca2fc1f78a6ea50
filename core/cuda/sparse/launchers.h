// What host code sees of the sparse kernels, on the terms of launchers.h. Also included by .cu files, so C++17.
#pragma once

#include <cuda_runtime_api.h>

#include <complex>
#include <cstddef>
#include <cstdint>

#include "core/ops/attributes.h"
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
  std::byte* piece_sums;  // If op(a) has long lines: an element for each strip of each column of each item.
};

cudaError_t LaunchSparseProducts(cudaStream_t stream, const SparseProducts& products);

// The rest are whole operations in one launch, in which a team of threads takes one item after another.

inline constexpr int kWarpBits = 5;
inline constexpr int kTeamBlockWarps = 8;     // At most.
inline constexpr int kMostTeamReduction = 4;  // Numbers at once.
inline constexpr int kArrivalsApart = 32;
inline constexpr int kTeamSharedBytes = 1024;  // The most that a block's reductions take.

// The blocks of that size that a processor has registers for.
constexpr int TriangularBlocksPerProcessor(int64_t element_bytes, bool by_rows) {
  return element_bytes == 16 ? 2 : by_rows ? 4 : 3;
}
inline constexpr int kIterativeBlocksPerProcessor = 2;

struct Teams {
  int32_t count = 1;
  int32_t blocks = 1;       // Of each.
  int32_t block_warps = 1;  // Of each of those.
  // Only for teams of several blocks, all of which must fit the device at once.
  int32_t room = 0;              // The parts of the TeamRoom that they all take.
  uint32_t* arrivals = nullptr;  // kArrivalsApart for each team.
  double* partials = nullptr;    // 2 kMostTeamReduction for each block.
  // Once it is not 0 the kernel ends soon, and its results mean nothing.
  const int32_t* stop = nullptr;
  // If this is not 0, each team pauses after so many thousand cycles. It then sets `unfinished`, and goes on in another
  // launch with `resumes`.
  uint32_t slice_kilocycles = 0;
  int32_t* unfinished = nullptr;
  bool resumes = false;
};

// How a team shares out sums that wait for one another.
struct Flow {
  int32_t warps = 1;      // That take part, if the team has so many.
  int32_t lane_bits = 0;  // 2^this lanes share a sum.
};

inline constexpr int kLongestFactoredRow = 176;  // Its entries and their columns fit a strip buffer.
constexpr int RowBufferBytes(int element_bytes) { return kLongestFactoredRow * (element_bytes + sizeof(int32_t)); }

struct Factoring {
  Flow flow;
  // A warp takes a row, if no line is longer than that. Otherwise each entry is a sum of its own.
  bool by_rows = false;
};

// A substitution with one triangle, or its transpose.
struct Sweep {
  Lines lines;
  const int32_t* order;  // Of the lines.
  bool backwards;        // Through `order`.
  bool forward;          // A line needs the unknowns before its own, and otherwise those after.
  bool unit_diagonal;
  bool whole_diagonal;  // Is in the pattern.
  bool conjugate;
  Flow flow;
};

// sparse_triangular.cu

struct SingularityReports {
  MatrixBatch info, symbolic_row, numeric_row;
};

struct TriangularSolves {
  SparseBatch a;
  bool lower;
  double tolerance;
  Sweep sweep;
  MatrixBatch b, x;
  SingularityReports reports;
  Teams teams;
};

cudaError_t LaunchTriangularSolves(cudaStream_t stream, const TriangularSolves& solves);

struct IncompleteFactorizations {
  SparseBatch a;
  bool cholesky;
  double tolerance;
  Factoring factoring;
  MatrixBatch factors;
  SingularityReports reports;
  Teams teams;
  std::byte* entries;  // Unless the pattern is in order: room for each team's.
};

cudaError_t LaunchIncompleteFactorizations(cudaStream_t stream, const IncompleteFactorizations& factorizations);

// iterative_solve.cu

// Those of the method, and one for the preconditioner.
inline constexpr int kIterationVectors = krylov::kVectorCount + 1;

// Of the shared memory in which a warp adds up a strip. The excess keeps its lanes in different banks.
constexpr int StripBufferBytes(int sum_bytes) { return (kStripLength + kStripLength * sum_bytes / 128) * sum_bytes; }

__host__ __device__ constexpr bool Substitutes(Preconditioner preconditioner) {
  return preconditioner == Preconditioner::kIlu0 || preconditioner == Preconditioner::kIc0;
}

// An array that each team has for itself.
struct TeamArray {
  int64_t bytes = 0;
  int32_t shared_offset = kNoIndex;  // If it is in shared memory.
  std::byte* memory = nullptr;       // Otherwise: team after team.
};

inline constexpr int kBookmarkBytes = 128;

struct IterativeSolves {
  SparseBatch a;
  IterativeMethod method;
  Preconditioner preconditioner;
  double rtol;  // As in krylov::Goal.
  int32_t max_iterations;
  MatrixBatch b, x0, x, info, iterations, residual;
  int32_t groups = 1;  // An item's columns are dealt to this many teams.
  Teams teams = {};
  // Of a block, which starts with a strip buffer of double-precision sums for each warp.
  int32_t shared_bytes = 0;
  TeamArray vectors = {};
  TeamArray entries = {};     // Empty if the values are read where they lie, which takes their being in order.
  TeamArray piece_sums = {};  // If there are long rows: one of those sums for each strip.
  // In device memory, over a pause: where the team had got to, and the end of its shared memory.
  TeamArray bookmark = {};
  TeamArray parked = {};
  // For ILU(0) and IC(0), with which neither `factors` nor `vectors` may be in shared memory.
  TeamArray factors = {};
  Factoring factoring = {};
  Sweep sweeps[2] = {};
};

cudaError_t LaunchIterativeSolves(cudaStream_t stream, const IterativeSolves& solves);

}  // namespace linalg::cuda
