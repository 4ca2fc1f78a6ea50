// What the load tester must know of an operation beyond its signature.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "client/load/matrix.h"
#include "client/load/random.h"

namespace linalgd::load {

// One item's operands or results, in the signature's order, without optional operands, patterns and reports.
using Matrices = std::span<const Matrix>;

struct Recipe {
  std::string_view operation;
  // The error in one column of the first result, as a multiple of what rounding can explain. Above 1, or NaN, is wrong.
  double (*error)(Matrices operands, Matrices results, int64_t column) = nullptr;
  // Turns operands that are uniform in [-1, 1) into valid ones. Null if they are already.
  void (*prepare)(Matrices operands, Random& random) = nullptr;
  // Two letters, if the first axis must by default be `tied_ratio` times as long as the second.
  std::string_view tied_axes;
  int tied_ratio = 1;
  // About how often `error` goes over the first operand.
  int passes = 1;
  // The reports that follow `info` are results too.
  bool checks_reports = false;
  // The upper one holds other numbers, so the request must name it.
  bool reads_lower_triangle = false;
};

// Null if there is none.
const Recipe* FindRecipe(std::string_view operation);

// Of those that have one, as "gemm, gemv, ...".
std::string OperationNames();

}  // namespace linalgd::load
