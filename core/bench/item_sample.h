// What the checks of dense results share.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

#include "core/bench/problem.h"
#include "core/bench/sample.h"

namespace linalg::bench {

using Wide = std::complex<long double>;
using Lines = std::vector<Line>;

inline constexpr int64_t kLargestWholeItem = 32;

double EpsilonOf(DType dtype);

// As LAPACK measures a complex number.
template <class Real>
double Magnitude(std::complex<Real> value) {
  return std::abs(value.real()) + std::abs(value.imag());
}

double Norm(const Line& line);
Wide Dot(const Line& a, const Line& b, int64_t terms);

// The 1-norm of these rows of a square matrix. Of fewer than all, it is in proportion to their number.
double NormOfRows(const Lines& rows);

// One item of a problem and its results, and which rows and columns of the first result are looked at.
class ItemSample {
 public:
  ItemSample(Machine& machine, const Problem& problem, const Batches& results, int64_t item, uint64_t seed);

 protected:
  absl::StatusOr<Lines> Rows(const MatrixBatch& batch) const { return FetchRows(machine_, batch, item_, rows_); }
  absl::StatusOr<Lines> Columns(const MatrixBatch& batch) const {
    return FetchRows(machine_, batch.Transposed(), item_, cols_);
  }
  absl::StatusOr<Line> Vector(const MatrixBatch& batch) const;

  // The largest |b - a x| / (|a| |x| u) of any column, in the 1-norm of the sampled rows. Each of those meets all of x.
  absl::StatusOr<double> SolutionRatio(const MatrixBatch& matrices, const MatrixBatch& right_hand_sides) const;
  absl::StatusOr<double> SolutionRatio(const Lines& a, const MatrixBatch& right_hand_sides) const;

  Machine& machine_;
  const Problem& problem_;
  const Batches& operands_;
  const Batches& results_;
  int64_t item_;
  double epsilon_;
  Indices rows_;
  Indices cols_;
};

}  // namespace linalg::bench
