// What the suites of the dense operations beyond LU share: the shapes that they go through, and batches in which some
// items fail.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/ops/info.h"
#include "tests/conformance/harness.h"
#include "tests/conformance/matrices.h"

namespace linalg::conformance {

inline constexpr std::array kTriangles = {Triangle::kLower, Triangle::kUpper};

// The shapes of a square matrix and of its right-hand sides.
struct Shapes {
  static Shapes Of(int64_t count, int64_t n, int64_t columns) { return {{count, n, n}, {count, n, columns}}; }

  Dims a;
  Dims b;
};

// Each order from 1 to 33, in a batch that spans several warps and ends within one.
std::vector<Shapes> EverySmallOrder();
// Either side of panels, and up to `largest`.
std::vector<Shapes> LargeOrders(int64_t largest);
// Counts either side of vectors, warps and blocks, one past a grid's limit, several axes, and empty ones.
std::vector<Shapes> Batches();
// Vectors, and from no columns to many.
std::vector<Shapes> RightHandSides();
// Of either operand, and of both.
std::vector<Shapes> Broadcasts();
// One for each family of kernels.
std::vector<Shapes> BriefShapes();

// Matrices and the `info` that each must get.
struct Sample {
  // All of them sound.
  Sample(Tensor matrices);

  Tensor a;
  Tensor infos;
};

struct Fault {
  int32_t info;
  std::function<void(Tensor& matrix)> spoil;
};

// Each fault gets an item, between two sound ones. make(shape) gives sound matrices.
Sample WithFaults(const std::function<Tensor(const Dims&)>& make, int64_t rows, int64_t cols,
                  const std::vector<Fault>& faults);

// Every position below a small n. Otherwise the ends, and either side of where panels end.
std::vector<int64_t> FaultPositions(int64_t n);
// NaN and Inf at some places on and below the diagonal. With `anywhere`, also above it.
std::vector<Fault> NotFiniteFaults(DType dtype, int64_t rows, int64_t cols, bool anywhere);
// At each of FaultPositions(n), and in the last column too.
std::vector<Fault> ZeroColumnFaults(int64_t n);
// All that makes LU fail: those two, and finite entries whose factors overflow.
std::vector<Fault> EliminationFaults(DType dtype, int64_t n);

// Powers of two: a subnormal one, and the largest that can be doubled. Both are squares.
std::array<double, 2> ExtremeScales(DType dtype);
// Powers of two whose squares are far out of range, but which leave room for any rounding error.
std::array<double, 2> FarScales(DType dtype);

// Checks a call's `info` and its failed items, and picks out the others, on one batch axis.
class Verdicts {
 public:
  Verdicts(const Sample& sample, const Dims& other_batch, const Tensor& info);

  // Of an operand.
  Tensor Sound(const Tensor& matrices) const { return Select(matrices.WithBatch(infos_.shape), /*sound=*/true); }

  // Of a result with these axes beyond the batch. Failed items must hold NaN, or `if_positive` where `info` is.
  Tensor SoundResult(const Tensor& result, const Dims& core, Scalar if_positive = {kNan, kNan}) const;
  Tensor SoundSolutions(const Tensor& x, int64_t n, const Tensor& b) const;

 private:
  Tensor Select(const Tensor& matrices, bool sound) const;

  Tensor infos_;
};

class SolverConformance : public Conformance {
 protected:
  // Of an operation whose results begin with x and `info`, and which was given the sample in some form.
  static void ExpectSolutions(const std::vector<Tensor>& results, const Sample& sample, const Tensor& b);

  // Calls body(shapes) for each, with a storage drawn by chance.
  void ForEach(const std::vector<Shapes>& list, const std::function<void(const Shapes&)>& body);
};

}  // namespace linalg::conformance
