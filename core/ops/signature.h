#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

namespace linalg {

// One operand or result of a signature.
struct Parameter {
  enum class Type {
    kCommon,   // One dtype for all such operands, from the operation's list.
    kResult,   // The same, unless the attribute result_dtype widens it.
    kReal,     // The real type that is as precise as those operands.
    kComplex,  // The complex one.
    kBool,
    kInt32,
    kInt64,
    kFloat64,
    kPattern,  // The int32 tables of an analysed sparse pattern. The axes are the pattern's, and there is no batch.
  };

  std::string_view name;
  std::vector<char> axes;  // At most two.
  bool last_axis_optional = false;
  bool optional = false;
  bool repeats = false;
  std::string_view transposed_by;
  Type type = Type::kCommon;
  bool is_report = false;  // `info` and the results after it say how each item fared, and an RPC never keeps them.
};

// The shapes of an operation, written as for NumPy's generalized ufuncs: "lu(n,n) pivots(n):i32 b(n,k?) -> x(n,k?)".
//
//   a(m,k)        the last axes of `a`; any before them are the batch. One letter is one size throughout.
//   b(n,k?)       `b` is a vector if it has exactly one axis, and then no parameter has the axis k.
//   a(m,k)^trans  the axes are those of `a` after the Transpose attribute `trans`.
//   [c(m,n)]      may be left out.
//   x             has no fixed axes, in an operation that is not Kind::kBatched.
//   x...          the last operand may be given any number of times, from once to kMaxOperands.
//   :bool, :i32, :i64, :f64, :real, :complex, :result, :pattern   see Parameter::Type. Results default to :result.
//   a.values      a field of the message `a`. A sparse matrix is its values, and then their pattern.
struct Signature {
  // `text` is a literal: the signature points into it, and a mistake in it aborts.
  explicit Signature(std::string_view text);

  bool is_sparse() const { return operands.size() > 1 && operands[1].type == Parameter::Type::kPattern; }

  // The parameter of argument `i`.
  const Parameter& operand(size_t i) const { return operands[std::min(i, operands.size() - 1)]; }

  std::string_view text;
  std::vector<Parameter> operands;
  std::vector<Parameter> results;
};

std::optional<size_t> FindParameter(const std::vector<Parameter>& parameters, std::string_view name);

}  // namespace linalg
