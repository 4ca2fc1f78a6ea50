// What the conformance suite, linalg-bench and linalg-load must know of an operation beyond its signature: which inputs
// it needs, and whether an answer is right. Checks are plain loops in long double, and share no code with a kernel.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/ops/decompositions/decompositions.h"
#include "core/ops/precision.h"
#include "core/verify/inputs/patterns.h"
#include "core/verify/matrix.h"

namespace linalg::verify {

// In the order of their enums.
inline constexpr std::array kMethodNames = {"cg", "bicgstab"};
inline constexpr std::array kPreconditionerNames = {"none", "jacobi", "ilu0", "ic0"};

// The attributes that checks understand. An operation ignores those that its Check does not list.
struct Options {
  // Of an iteration. By default 1e-8, or 1e-5 in single precision.
  double RtolFor(DType operands) const;
  // By default the other of single and double precision.
  DType ConvertedFrom(DType operands) const;
  const char* method_name() const { return kMethodNames.at(static_cast<int>(method) - 1); }
  const char* preconditioner_name() const { return kPreconditionerNames.at(static_cast<int>(preconditioner) - 1); }

  Transpose trans = Transpose::kNone;  // Also `trans_a`.
  Transpose trans_b = Transpose::kNone;
  Side side = Side::kRight;
  Scalar alpha = 1;
  Scalar beta = 0;
  Triangle triangle = Triangle::kLower;
  bool unit_diagonal = false;
  Precision precision = Precision::kFull;
  IterativeMethod method = IterativeMethod::kBicgstab;
  Preconditioner preconditioner = Preconditioner::kNone;
  std::optional<double> rtol;  // Also `tolerance`.
  std::optional<DType> dtype;
  bool full_matrices = true;
  QrMode mode = QrMode::kReduced;
  std::optional<double> atol;
  bool hermitian = false;
  bool min_norm = false;
  ConditionNorm norm = ConditionNorm::kTwo;
  int64_t power = 3;
  int64_t lower = 1;
  int64_t upper = 1;
};

// All of 0 to size - 1 if those are at most `most`. Otherwise a random one from each of `most` equal stretches, and of
// more than two, the first and the last.
std::vector<int64_t> SpreadIndices(int64_t size, int64_t most, uint64_t seed);

// What inputs are made for.
enum class Purpose {
  kTiming,   // Plain random matrices, of which a few are singular. Hermitian ones have both triangles.
  kTesting,  // Well conditioned, and a triangle that must not be read holds other numbers.
};

// One item of a call, with its answer.
struct Item {
  DType dtype() const { return operands[0].dtype; }
  // Which of so many rows, or columns, a check looks at. Equally many are the same ones, and so meet on the diagonal.
  std::vector<int64_t> Rows(int64_t size) const { return SpreadIndices(size, most_rows, seed); }
  std::vector<int64_t> Columns(int64_t size) const { return SpreadIndices(size, most_columns, seed); }
  // Whether a matrix of this order is too large for a check of n^3 steps, and the caller has asked for a sample.
  bool IsSampled(int64_t order) const {
    return order > kLargestOrderInFull && std::min(most_rows, most_columns) < order;
  }
  // Which columns a check looks at if each takes it many passes.
  std::vector<int64_t> FewColumns(int64_t size) const {
    return SpreadIndices(size, IsSampled(size) ? std::min<int64_t>(most_columns, 2) : most_columns, seed);
  }

  static constexpr int64_t kLargestOrderInFull = 256;

  // In the signature's order, and as stored. Patterns are absent, and so may be what is optional or is not checked.
  std::vector<Matrix> operands;
  std::vector<Matrix> results;
  Options options;
  const Csr* pattern = nullptr;  // Of a sparse first operand.
  Purpose purpose = Purpose::kTesting;
  int64_t most_rows = INT64_MAX;
  int64_t most_columns = INT64_MAX;
  uint64_t seed = 0;
  // Another library's factors need only multiply out; they may break our rules on unused entries, multipliers and
  // the phases of vectors.
  bool from_vendor = false;
  // What spares a check from reading all of a large matrix, if the caller has it: the matrix whose factors a solve was
  // given, or the LU factors and pivots of a determinant's matrix.
  std::vector<Matrix> shortcuts;
};

// What the first operand must be. The others are uniform in [-1, 1], or pivots if they are integers.
enum class Inputs {
  kUniform,
  kFullRank,
  kUnitDeterminant,   // With a determinant that neither overflows nor underflows.
  kPositiveDefinite,  // Its triangles are well conditioned too.
  kLuFactors,
  kHermitian,   // Indefinite.
  kModestNorm,  // Uniform, and scaled to a 2-norm near 1.
  kBand,        // The diagonals of a well conditioned matrix, whose elimination swaps some rows.
};

// Each kind of error has one limit. What it may grow by with the size is part of the error's scale.
inline constexpr double kExactLimit = 1;  // For an error that is 0 or kWrong, or is over what the caller asked for.
inline constexpr double kElementwiseLimit = 4;  // For Sum::ErrorOf() one or two terms.
inline constexpr double kProductLimit = 16;     // For Sum::ErrorOf() any number.
inline constexpr double kResidualLimit = 30;    // For the ratios of LAPACK's tests.

inline constexpr int kCubicPasses = 128;  // Of a check that eliminates or reduces a matrix.

struct Check {
  bool Takes(std::string_view attribute) const;
  bool Accepts(const Item& item) const { return error(item) < limit; }

  std::string_view operation;
  Inputs inputs = Inputs::kUniform;
  Real (*error)(const Item& item) = nullptr;  // It does not read `info`.
  double limit = kResidualLimit;
  std::string_view options;  // The names of those that the operation takes, with spaces between.
  // Two letters, if the first axis must by default be `tied_ratio` times as long as the second.
  std::string_view tied_axes;
  int tied_ratio = 1;
  int passes = 1;               // About how often `error` goes over the first operand for each column.
  bool checks_reports = false;  // Whether `error` reads the results that follow `info`.
};

// Null if there is none.
const Check* FindCheck(std::string_view operation);

// The rows of each file in checks/.
std::span<const Check> ArrayChecks();
std::span<const Check> BandChecks();
std::span<const Check> EigenvalueChecks();
std::span<const Check> LeastSquaresChecks();
std::span<const Check> MatrixFunctionChecks();
std::span<const Check> ProductChecks();
std::span<const Check> QrChecks();
std::span<const Check> SingularValueChecks();
std::span<const Check> SolverChecks();
std::span<const Check> SparseChecks();

// The worst error(row, col) in these rows and the sampled columns of the first result.
Real WorstElement(const Item& item, const std::vector<int64_t>& rows,
                  const std::function<Real(int64_t, int64_t)>& error);
// The worst Sum::ErrorOf() the sampled elements of the first result.
Real ElementError(const Item& item, const std::function<Sum(int64_t row, int64_t col)>& expected);

// Which of so many rows the swaps bring to each position. Nothing if a pivot is not one that LU could give.
std::optional<std::vector<int64_t>> RowOrder(const Matrix& pivots, int64_t rows);

}  // namespace linalg::verify
