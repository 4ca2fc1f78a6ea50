// What is measured: an operation and its random operands, whose shapes follow from its signature.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/bench/machine.h"
#include "core/bench/problems/sparse_source.h"
#include "core/ops/operation.h"
#include "core/verify/check.h"

namespace linalg::bench {

// How the operands are stored and used. An operation ignores what it has no use for.
struct Variant {
  Layout layout = Layout::kRowMajor;  // Of operands and results.
  int64_t leading_dimension = 0;      // Of the n x n operands; 0 is n.
  Transpose trans = Transpose::kNone;
  Transpose trans_b = Transpose::kNone;
  Side side = Side::kRight;
  double beta = 0;
  Precision precision = Precision::kFull;
  IterativeMethod method = IterativeMethod::kBicgstab;
  Preconditioner preconditioner = Preconditioner::kJacobi;
  std::optional<double> rtol;
  Triangle triangle = Triangle::kLower;  // Of dense operands.
  bool unit_diagonal = false;
  int64_t rows = 0;                   // Of least_squares; 0 is 2 n.
  std::optional<DType> result_dtype;  // Of astype; by default the other of single and double precision.
};

// One row of the report.
struct Case {
  bool Is(const Operation& other) const { return operation == &other; }
  bool is_sparse() const { return source != nullptr; }
  const verify::Check& check() const { return *verify::FindCheck(operation->name); }
  verify::Options options() const;
  // Whether it is one of the dense operations beyond LU, which solvers.proto defines.
  bool is_solver() const;
  bool has_report() const { return check().checks_reports; }
  bool reads_one_triangle() const { return check().Takes("triangle"); }
  // Of the first operand.
  int64_t rows() const;
  // The batch whose operands take about `bytes`, and at least one item; fewer if the results are far larger.
  int64_t ItemsIn(int64_t bytes) const;
  // What is not the default in `variant` and matters to the operation, as "column-major trans=T".
  std::string DescribeVariant() const;

  const Operation* operation = nullptr;
  DType dtype = DType::kFloat64;
  int64_t n = 0;  // Every size but the number of right-hand sides, and rows().
  int64_t right_hand_sides = 1;
  int64_t count = 1;
  Variant variant;
  std::shared_ptr<const SparseSource> source;  // Of a sparse operation.
};

// All that have a check, but for the conversions of sparse values.
std::vector<const Operation*> MeasuredOperations();

bool HasRightHandSides(const Operation& operation);

// Refuses what the operation would refuse.
absl::StatusOr<Binding> BindCase(const Case& spec);

// A case with its operands in a machine's memory.
struct Problem : Case {
  // Unknown for an iteration.
  std::optional<double> flops() const;
  // Each operand read once, and each result written once.
  int64_t least_bytes() const;

  Attributes attributes;
  Binding binding;
  Batches stored;    // In the signature's order.
  Batches operands;  // The same as a kernel gets them: transposed and conjugated.
  MatrixBatch unfactored =
      AbsentBatch();          // For lu_solve and cholesky_solve, the matrices whose factors they are given.
  bool for_vendor = false;    // See verify::Item::from_vendor.
  bool times_copies = false;  // Whether a vendor is timed with the copies that keep its operands intact.
};

absl::StatusOr<Problem> MakeProblem(Machine& machine, const Case& spec, uint64_t seed);

// What the baselines of our kernel do instead, with the same operands: a plain solve for a report, and LU for a
// determinant.
absl::StatusOr<Problem> PosedToBaselines(const Problem& problem);

// Uninitialized, in the signature's order.
absl::StatusOr<Batches> TakeResults(Machine& machine, const Problem& problem, Layout layout);

}  // namespace linalg::bench
