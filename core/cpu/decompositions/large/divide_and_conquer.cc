#include "core/cpu/decompositions/large/divide_and_conquer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <utility>

#include "core/cpu/decompositions/large/secular_equation.h"

namespace linalg::cpu {
namespace {

using V = Vector<double>;
constexpr VectorTag<double> kTag;
constexpr int64_t kStep = kLanes<double>;
constexpr double kDivisionCost = 32;  // With the rest of a term of the secular equation.

// The columns of lists_.
enum List : uint8_t { kPoles, kWeights, kOrigins, kOffsets, kOldValues, kOldFirstRow, kOldLastRow, kLists };

// c = -a b, where b has padded rows.
void SetToNegatedProduct(Team& team, Matrix<const double> a, Matrix<const double> b, Matrix<double> c) {
  if (c.cols > kDirectMergeOrder) {
    Blas<double>::Fill(team, c, 0);
    if (a.cols > 0) Blas<double>::SubtractProduct(team, a, b, c);
    return;
  }
  for (int64_t j = 0; j < c.cols; j += kStep) {
    ForEachColumnGroup<4>({0, c.rows}, [&](int64_t top, auto height) {
      std::array<V, height> sums;
      sums.fill(hn::Zero(kTag));
      for (int64_t p = 0; p < a.cols; ++p) {
        for (int64_t i = 0; i < height; ++i) {
          sums[i] = hn::NegMulAdd(hn::Set(kTag, a(top + i, p)), LoadVector(&b(p, j)), sums[i]);
        }
      }
      alignas(kCacheLineBytes) std::array<std::array<double, kStep>, height> rows;
      for (int64_t i = 0; i < height; ++i) StoreVector(sums[i], rows[i].data());
      for (int64_t lane = 0; lane < std::min(kStep, c.cols - j); ++lane) {
        for (int64_t i = 0; i < height; ++i) (&c(top, j + lane))[i] = rows[i][lane];
      }
    });
  }
}

}  // namespace

template <Band kBand>
DivideAndConquer<kBand>::DivideAndConquer(int64_t n, bool with_vectors, Workspace& memory)
    : n_(n),
      d_(memory.Take<double>(n)),
      e_(memory.Take<double>(n)),
      z_(memory.Take<double>(n + 1)),
      first_row_(memory.Take<double>(n + 1)),
      last_row_(memory.Take<double>(n + 1)),
      supports_(memory.Take<Support>(n + 1)),
      order_(memory.Take<int64_t>(n)),
      sorted_(memory.Take<int64_t>(n)),
      places_(memory.Take<int64_t>(n)),
      lists_(TakePadded<double>(memory, n + kStep, kLists)),
      right_(TakePadded<double>(memory, n + kSpareColumns, with_vectors ? n + kSpareColumns : 0)),
      left_(TakePadded<double>(memory, n, with_vectors && kIsSvd ? n : 0)),
      gathered_(TakePadded<double>(memory, n + kSpareColumns, with_vectors ? n : 0)),
      secular_vectors_(TakePadded<double>(memory, n, gathered_.cols).data) {}

template <Band kBand>
bool DivideAndConquer<kBand>::Solve(Team& team) const {
  e_[n_ - 1] = 0;
  std::fill_n(first_row_, n_ + 1, 1);
  std::fill_n(last_row_, n_ + 1, 1);
  SetToIdentity(team, right_);
  SetToIdentity(team, left_);
  return SolveBlock(team, {0, n_}) && team.Proceed(0);
}

template <Band kBand>
bool DivideAndConquer<kBand>::SolveBlock(Team& team, Interval block) const {
  if (block.size() + kSpareColumns == 1) {
    if (!kIsSvd) order_[block.begin] = block.begin;
    return true;
  }
  const int64_t middle = block.begin + block.size() / 2;
  Merge merge{.block = block, .bottom = middle + kSpareColumns};
  if constexpr (!kIsSvd) {
    d_[middle - 1] -= std::abs(e_[middle - 1]);
    d_[middle] -= std::abs(e_[middle - 1]);
  }
  if (!SolveBlock(team, {block.begin, middle}) || !SolveBlock(team, {merge.bottom, block.end})) return false;
  if (!team.Proceed(4 * kItemCost * block.size())) return false;

  const double tolerance = FormZ(merge);
  const auto by_value = [d = d_](int64_t i, int64_t j) { return d[i] < d[j]; };
  if constexpr (kIsSvd) sorted_[0] = middle;
  std::merge(order_ + block.begin, order_ + middle, order_ + merge.bottom, order_ + block.end, sorted_ + kSpareColumns,
             by_value);
  Deflate(team, merge, tolerance);
  Arrange(merge);
  if (merge.kept == 0 && right_.cols > 0) UpdateBasis(team, merge, right_.Block(block, block));
  if (merge.kept > 0 && !SolveSecular(team, merge)) return false;

  // The roots come first, and ascend. Rotations may have moved the other values slightly out of order.
  for (int64_t i = 0; i < block.size(); ++i) sorted_[i] = block.begin + i;
  std::sort(sorted_ + merge.kept, sorted_ + block.size(), by_value);
  std::merge(sorted_, sorted_ + merge.kept, sorted_ + merge.kept, sorted_ + block.size(), order_ + block.begin,
             by_value);
  return true;
}

// Sets the scale, and returns the size of what may be neglected. That and z are scaled, but d is not.
template <Band kBand>
double DivideAndConquer<kBand>::FormZ(Merge& merge) const {
  const int64_t joint = merge.bottom - 1;
  double top = kIsSvd ? std::exchange(d_[joint], 0) : e_[joint];
  double bottom = kIsSvd ? e_[joint] : std::abs(top);
  double largest = std::max(std::abs(top), std::abs(bottom));
  for (int64_t j = merge.block.begin; j < merge.block.end; ++j) largest = std::max(largest, std::abs(d_[j]));
  merge.scale = UnitScale(largest);
  top *= merge.scale;
  bottom *= merge.scale;
  if constexpr (!kIsSvd) {
    bottom = std::sqrt(bottom);
    top = std::copysign(bottom, top);
  }
  for (int64_t j = merge.block.begin; j < merge.bottom; ++j) {
    z_[j] = top * std::exchange(last_row_[j], 0);
    supports_[j] = kTop;
  }
  for (int64_t j = merge.bottom; j < merge.right_rows().end; ++j) {
    z_[j] = bottom * std::exchange(first_row_[j], 0);
    supports_[j] = kBottom;
  }
  return 2 * std::numeric_limits<double>::epsilon() * std::max(largest * merge.scale, 1.0);
}

// A value stands as it is if its z is negligible, or can be rotated into that of a value next to it.
template <Band kBand>
void DivideAndConquer<kBand>::Deflate(Team& team, Merge& merge, double tolerance) const {
  const int64_t size = merge.block.size();
  const int64_t zero_pole = sorted_[0];
  if (kIsSvd && std::abs(z_[merge.block.end]) > tolerance) Rotate(merge, zero_pole, merge.block.end, false);
  const double z_weight = kIsSvd ? 1 : std::sqrt(2 * std::abs(e_[merge.bottom - 1]) * merge.scale);
  int64_t kept = kSpareColumns;
  int64_t deflated = 0;
  for (int64_t rank = kept; rank < size; ++rank) {
    const int64_t j = sorted_[rank];
    if (std::abs(z_[j]) * z_weight <= tolerance) {
      places_[deflated++] = j;
    } else if (kIsSvd && d_[j] * merge.scale <= tolerance) {
      d_[j] *= std::abs(z_[zero_pole]) / std::hypot(z_[zero_pole], z_[j]);
      if (team.Proceed(kElementCost * size)) Rotate(merge, zero_pole, j, /*both_sides=*/false);
      places_[deflated++] = j;
    } else {
      if (kept > kSpareColumns) {
        const int64_t i = sorted_[kept - 1];
        const double gap = d_[j] - d_[i];
        const double squares = z_[i] * z_[i] + z_[j] * z_[j];
        if (std::abs(gap * merge.scale * z_[i] * z_[j]) <= tolerance * squares) {
          const double shift = gap * (z_[i] * z_[i] / squares);
          d_[i] += shift;
          d_[j] -= shift;
          if (team.Proceed(kElementCost * size)) Rotate(merge, j, i, /*both_sides=*/kIsSvd);
          places_[deflated++] = sorted_[--kept];
        }
      }
      sorted_[kept++] = j;
    }
  }
  std::copy_n(places_, deflated, sorted_ + kept);
  merge.kept = kept;
}

// Turns two vectors, so that all of their z belongs to one.
template <Band kBand>
void DivideAndConquer<kBand>::Rotate(const Merge& merge, int64_t keep, int64_t clear, bool both_sides) const {
  const double length = std::copysign(std::sqrt(z_[keep] * z_[keep] + z_[clear] * z_[clear]), z_[keep]);
  const auto rotate = [c = z_[keep] / length, s = z_[clear] / length](double& x, double& y) {
    const double turned = c * x + s * y;
    y = c * y - s * x;
    x = turned;
  };
  const auto rotate_columns = [&](Matrix<double> basis, Interval rows) {
    if (basis.cols == 0) return;
    double* const x = &basis(0, keep);
    double* const y = &basis(0, clear);
    for (int64_t i = rows.begin; i < rows.end; ++i) rotate(x[i], y[i]);
  };
  z_[keep] = length;
  rotate(first_row_[keep], first_row_[clear]);
  rotate(last_row_[keep], last_row_[clear]);
  rotate_columns(right_, merge.right_rows());
  if (both_sides) rotate_columns(left_, merge.block);
  supports_[keep] = static_cast<Support>(supports_[keep] | supports_[clear]);
}

// Fills lists_ and places_, and moves the deflated values to the end of the block.
template <Band kBand>
void DivideAndConquer<kBand>::Arrange(Merge& merge) const {
  const int64_t size = merge.block.size();
  for (int64_t i = 0; i < size; ++i) {
    const int64_t j = sorted_[i];
    lists_(i, kPoles) = d_[j] * merge.scale;
    lists_(i, kWeights) = z_[j];
    lists_(i, kOldValues) = d_[j];
    lists_(i, kOldFirstRow) = first_row_[j];
    lists_(i, kOldLastRow) = last_row_[j];
  }
  for (int64_t i = merge.kept; i < size; ++i) {
    d_[merge.block.begin + i] = lists_(i, kOldValues);
    first_row_[merge.block.begin + i] = lists_(i, kOldFirstRow);
    last_row_[merge.block.begin + i] = lists_(i, kOldLastRow);
    places_[i] = i;
  }
  if (right_.cols == 0) return;
  std::array<int64_t, kBoth + 1> counts{};
  for (int64_t i = 0; i < merge.kept; ++i) places_[i] = counts[supports_[sorted_[i]]]++;
  merge.top_only = counts[kTop];
  merge.bottom_only = counts[kBottom];
  const std::array<int64_t, kBoth + 1> starts = {0, 0, merge.kept - merge.bottom_only, merge.top_only};
  for (int64_t i = 0; i < merge.kept; ++i) places_[i] += starts[supports_[sorted_[i]]];
}

template <Band kBand>
bool DivideAndConquer<kBand>::SolveSecular(Team& team, const Merge& merge) const {
  const int64_t k = merge.kept;
  const SecularEquation<kIsSvd> equation{k, &lists_(0, kPoles), &lists_(0, kWeights), &lists_(0, kOrigins),
                                         &lists_(0, kOffsets)};
  const auto for_each_vector = [&](double passes, const auto& body) {
    team.Split(k, kStep, passes * kDivisionCost * k, [&](Interval range, Team& /*member*/) {
      for (int64_t first = range.begin; first < range.end; first += kStep) body(first);
    });
  };
  // The zero pole is never deflated. Its z is raised, but only as far as keeps the sums in range.
  constexpr double kSmallestZ = 0x1p-160;
  const double z_of_first = std::abs(equation.z[0]);
  if (kIsSvd && z_of_first < kSmallestZ) equation.z[0] = std::copysign(kSmallestZ, equation.z[0]);
  double z_squared = 0;
  for (int64_t i = 0; i < k; ++i) z_squared += equation.z[i] * equation.z[i];
  equation.Pad();
  std::atomic<bool> found = true;
  for_each_vector(5, [&](int64_t first) {
    if (!equation.FindRoots(first, z_squared)) found = false;
  });
  if (!found) return false;
  for_each_vector(1, [&](int64_t first) { equation.FitZ(first); });

  // Returns what normalizes the vectors whose entries are entry(i).
  const bool with_vectors = right_.cols > 0;
  const int64_t stride = PaddedStride<double>(k);
  const auto form_vectors = [&](int64_t first, const auto& entry) {
    V squares = hn::Zero(kTag);
    for (int64_t i = 0; i < k; ++i) {
      const V x = entry(i);
      squares = hn::MulAdd(x, x, squares);
      if (with_vectors) StoreVector(x, secular_vectors_ + places_[i] * stride + first);
    }
    const V factor = hn::Set(kTag, 1) / hn::Sqrt(squares);
    for (int64_t i = 0; with_vectors && i < k; ++i) {
      double* const place = secular_vectors_ + i * stride + first;
      StoreVector(hn::Neg(factor) * LoadVector(place), place);
    }
    return factor;
  };
  for_each_vector(2, [&](int64_t first) {
    V first_row = hn::Zero(kTag);
    V last_row = first_row;
    const V factor = form_vectors(first, [&](int64_t i) {
      const V x = equation.Entry(i, first);
      first_row = hn::MulAdd(hn::Set(kTag, lists_(i, kOldFirstRow)), x, first_row);
      last_row = hn::MulAdd(hn::Set(kTag, lists_(i, kOldLastRow)), x, last_row);
      return x;
    });
    alignas(kCacheLineBytes) std::array<double, 3 * kStep> results;
    StoreVector(equation.Roots(first) / hn::Set(kTag, merge.scale), results.data());
    StoreVector(first_row * factor, &results[kStep]);
    StoreVector(last_row * factor, &results[2 * kStep]);
    for (int64_t lane = 0; lane < std::min(kStep, k - first); ++lane) {
      const int64_t j = merge.block.begin + first + lane;
      d_[j] = results[lane];
      first_row_[j] = results[kStep + lane];
      last_row_[j] = results[2 * kStep + lane];
    }
  });
  if (kIsSvd && k == 1) d_[merge.block.begin] = z_of_first / merge.scale;  // Exact, even if it is zero.
  if (with_vectors) UpdateBasis(team, merge, right_.Block(merge.right_rows(), merge.block));
  if (with_vectors && kIsSvd) {
    for_each_vector(2, [&](int64_t first) {
      form_vectors(first, [&](int64_t i) {
        return i == 0 ? hn::Set(kTag, -1) : hn::Set(kTag, equation.d[i]) * equation.Entry(i, first);
      });
    });
    UpdateBasis(team, merge, left_.Block(merge.block, merge.block));
  }
  return team.Proceed(0);
}

// Multiplies the kept vectors by the secular ones, passing over the halves that are zero.
template <Band kBand>
void DivideAndConquer<kBand>::UpdateBasis(Team& team, const Merge& merge, Matrix<double> basis) const {
  const int64_t k = merge.kept;
  const auto gathered = Matrix<double>::ColumnMajor(gathered_.data, basis.rows, basis.cols);
  team.Split(basis.cols, 1, kElementCost * basis.rows, [&](Interval cols, Team& /*member*/) {
    for (int64_t i = cols.begin; i < cols.end; ++i) {
      std::copy_n(&basis(0, sorted_[i] - merge.block.begin), basis.rows, &gathered(0, places_[i]));
    }
  });
  if (k < basis.cols)
    Blas<double>::Copy(team, gathered.Columns({k, basis.cols}).Const(), basis.Columns({k, basis.cols}));
  const Matrix<const double> secular{secular_vectors_, k, k, PaddedStride<double>(k), 1};
  const auto multiply = [&](Interval rows, Interval inner) {
    SetToNegatedProduct(team, gathered.Block(rows, inner).Const(), secular.Rows(inner), basis.Block(rows, {0, k}));
  };
  const int64_t top_rows = merge.bottom - merge.block.begin;
  multiply({0, top_rows}, {0, k - merge.bottom_only});
  multiply({top_rows, basis.rows}, {merge.top_only, k});
}

template class DivideAndConquer<Band::kTridiagonal>;
template class DivideAndConquer<Band::kBidiagonal>;

}  // namespace linalg::cpu
