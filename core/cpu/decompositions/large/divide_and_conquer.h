// The eigenvalues of a real symmetric tridiagonal matrix, or the singular values of an upper bidiagonal one.
#pragma once

#include <cstdint>

#include "core/cpu/item_by_item.h"

namespace linalg::cpu {

enum class Band { kTridiagonal, kBidiagonal };

// Cuppen's method, as Gu and Eisenstat made it stable and extended it to the SVD. In the bases of its two halves' own
// vectors, a block is diagonal but for one vector z, and a secular equation gives its values and vectors. Only the
// first and last rows of the bases go into z, so values alone take O(n^2) work, and have the same bits.
//
// A bidiagonal block has one more column than rows, and so a last right vector that belongs to no value. The whole
// matrix gets a column of zeros for that. Work is in double for every type, whose range the secular equation needs.
template <Band kBand>
class DivideAndConquer {
 public:
  DivideAndConquer(int64_t n, bool with_vectors, Workspace& memory);

  // Where the matrix goes before Solve(). Its norm is not far above 1.
  double* diagonal() const { return d_; }
  double* off_diagonal() const { return e_; }

  // False if an iteration did not converge, or the call has stopped.
  bool Solve(Team& team) const;

  // By rank, from the smallest value up.
  double value(int64_t rank) const { return d_[order_[rank]]; }
  const double* right_vector(int64_t rank) const { return &right_(0, order_[rank]); }
  const double* left_vector(int64_t rank) const { return &left_(0, order_[rank]); }

 private:
  static constexpr bool kIsSvd = kBand == Band::kBidiagonal;
  static constexpr int64_t kSpareColumns = kIsSvd ? 1 : 0;

  // The halves of a block in which a vector may not be zero.
  enum Support : uint8_t { kTop = 1, kBottom = 2, kBoth = 3 };

  // A block whose halves are solved. The top half of a bidiagonal one is followed by the row that joins them, which
  // counts as the top's, as does the spare column there.
  struct Merge {
    Interval right_rows() const { return {block.begin, block.end + kSpareColumns}; }

    Interval block;
    int64_t bottom = 0;  // Where the second half begins.
    double scale = 1;
    int64_t kept = 0;  // The size of the secular equation. The other values are deflated.
    int64_t top_only = 0;
    int64_t bottom_only = 0;
  };

  bool SolveBlock(Team& team, Interval block) const;
  double FormZ(Merge& merge) const;
  void Deflate(Team& team, Merge& merge, double tolerance) const;
  void Rotate(const Merge& merge, int64_t keep, int64_t clear, bool both_sides) const;
  void Arrange(Merge& merge) const;
  bool SolveSecular(Team& team, const Merge& merge) const;
  void UpdateBasis(Team& team, const Merge& merge, Matrix<double> basis) const;

  int64_t n_;
  double* d_;  // Becomes the values.
  double* e_;
  // By column of the bases.
  double* z_;
  double* first_row_;  // Of a block's right vectors.
  double* last_row_;
  Support* supports_;
  int64_t* order_;  // Of a solved block's columns, by value.

  // Of one merge.
  int64_t* sorted_;       // The columns: those that are kept, by value, and then the others.
  int64_t* places_;       // Where each of sorted_ is gathered, so that the kept ones are grouped by support.
  Matrix<double> lists_;  // In the order of sorted_, or of the roots.

  // Empty without vectors.
  Matrix<double> right_;
  Matrix<double> left_;
  Matrix<double> gathered_;
  double* secular_vectors_;  // Row-major and negated, with rows in the order of gathered_.
};

}  // namespace linalg::cpu
