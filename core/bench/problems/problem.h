// What is measured: an operation and its random operands, whose shapes follow from its signature.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/bench/machine.h"
#include "core/bench/problems/sparse_source.h"
#include "core/ops/registry.h"

namespace linalg::bench {

// Where the signatures of sparse operations have them.
inline constexpr size_t kSparseValues = 0;
inline constexpr size_t kSparseTables = 1;
inline constexpr size_t kSparseB = 2;

// All that have a check, but for the conversions of sparse values and matrix_rank, which is svdvals and a count.
std::vector<const Operation*> MeasuredOperations();

// One row of the report. An operation ignores what it has no use for.
struct Case {
  // Whether the operation has one of these names.
  bool Is(auto... names) const { return ((operation == &OperationNamed(names)) || ...); }
  bool is_sparse() const { return source != nullptr; }
  const verify::Check& check() const { return *verify::FindCheck(operation->name); }
  // Whether it is one of the dense operations beyond LU, which solvers.proto defines.
  bool is_solver() const {
    return reads_one_triangle() || Is("solve_with_report", "inverse", "det", "slogdet", "least_squares");
  }
  // Whether it is one of those whose baselines are too slow for a whole batch, or need their own form of the results.
  bool is_decomposition() const {
    return Is("eigh", "eigvalsh", "eig", "eigvals", "svd", "svdvals", "qr", "qr_raw", "expm", "solve_banded");
  }
  bool takes_rows() const { return Is("least_squares", "svd", "svdvals", "qr", "qr_raw", "pinv"); }
  bool is_tridiagonal() const { return options.lower == 1 && options.upper == 1 && right_hand_sides == 1; }
  bool reads_one_triangle() const { return check().Takes("triangle"); }
  // The letter of the axis that counts right-hand sides, or 0.
  char columns_axis() const;

  // Throws if the operation would refuse the case.
  Binding Bound() const;
  // The batch whose operands take about `bytes`, and at least one item; fewer if the results are far larger.
  int64_t ItemsIn(int64_t bytes) const;
  // What is not the default and matters to the operation, as "column-major trans=T".
  std::string DescribeVariant() const;

  const Operation* operation = nullptr;
  DType dtype = DType::kFloat64;
  int64_t n = 0;  // Every size but the number of right-hand sides, and `rows`.
  int64_t right_hand_sides = 1;
  int64_t count = 1;
  std::shared_ptr<const SparseSource> source;  // Of a sparse operation.
  verify::Options options = {.preconditioner = Preconditioner::kJacobi};
  Layout layout = Layout::kRowMajor;  // Of operands and results.
  int64_t leading_dimension = 0;      // Of the n x n operands; 0 is n.
  int64_t rows = 0;                   // See takes_rows(). 0 is n, or 2 n for least_squares.
};

// A case with its operands in a machine's memory.
struct Problem : Case {
  // Each operand read once, and each result written once. A pattern counts once for the batch.
  int64_t least_bytes() const;

  Binding binding = Bound();
  Batches stored;    // In the signature's order.
  Batches operands;  // The same as a kernel gets them: transposed and conjugated.
  // For lu_solve and cholesky_solve, the matrices whose factors they are given.
  MatrixBatch unfactored = AbsentBatch();
  bool for_vendor = false;    // See verify::Item::from_vendor.
  bool times_copies = false;  // Whether a vendor is timed with the copies that keep its operands intact.
};

Problem MakeProblem(Machine& machine, const Case& spec, uint64_t seed);

// What the baselines of our kernel do instead, with the same operands: a plain solve for a report, and LU for a
// determinant.
Problem PosedToBaselines(Problem problem);

// Uninitialized, in the signature's order.
Batches TakeResults(Machine& machine, const Problem& problem, Layout layout);

// The rest is for sparse operations, in sparse_problem.cc.

// Throws for flags that the benchmark has no sparse form of, and for patterns that the operation must fail on.
void CheckSparseCase(const Case& spec);

// Stores the values and the pattern, and any right-hand sides that the source has. A few items are made on the host,
// and the batch repeats them.
void AddSparseOperands(Machine& machine, Problem& problem, uint64_t seed);

// The same systems as a dense `solve`; nothing if they would be too large.
std::optional<Problem> AsDenseSolve(Machine& machine, const Problem& problem);

}  // namespace linalg::bench
