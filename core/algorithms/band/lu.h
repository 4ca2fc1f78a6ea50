// LU with partial pivoting of any band, and substitution with its factors. It divides by pivots, goes on past those
// that are zero, and loses no NaN.
//
// One matrix can take seconds, so all work on it is in sweeps that can be interrupted. The threads of a Sweeper make
// each of these calls together, and afterwards see one another's writes:
//
//   ForEach(count, body)          calls body(i)
//   ForEach(inner, outer, body)   calls body(j)(i), where neighbours in i should be neighbours in memory
//   Largest(count, value)         the first largest value(i) and its i, as a Tally. NaN never wins, and -1 is the least
//   Sum(count, value)
//   Sweep(steps, step_elements, tally, body)
//       calls body(begin, end, tally) for slices of the steps in order, and returns the tally. Once interrupted it does
//       nothing. To go on later, the algorithm is run again, and the sweeps that it had finished return their tallies
//
// If its kUpdatesByPanels is true, it also has UpdateRest(lu, first, end, last), which applies the steps of columns
// [first, end) to those from `end` to `last`.
#pragma once

#include <cstdint>

#include "core/algorithms/band/systems.h"
#include "core/algorithms/number.h"
#include "core/algorithms/view.h"
#include "core/ops/info.h"

namespace linalg::algorithms {

struct Tally {
  double value = 0;
  int64_t position = 0;
};

// The first largest value(i) of a whole sweep, if it is above `least`.
template <class Sweeper, class Value>
LINALG_INLINE Tally SweepForLargest(Sweeper& team, int64_t steps, int64_t step_elements, double least,
                                    const Value& value) {
  return team.Sweep(steps, step_elements, {least}, [&](int64_t begin, int64_t end, Tally& best) {
    const Tally found = team.Largest(static_cast<int>(end - begin), [&](int i) { return value(begin + i); });
    if (found.value > best.value) best = {found.value, begin + found.position};
  });
}

// Calls body(i) for steps that do not depend on one another.
template <class Sweeper, class Body>
LINALG_INLINE void SweepEach(Sweeper& team, int64_t steps, int64_t step_elements, const Body& body) {
  team.Sweep(steps, step_elements, {}, [&](int64_t begin, int64_t end, Tally&) {
    team.ForEach(static_cast<int>(end - begin), [&](int i) { body(begin + i); });
  });
}

// Calls body(k) for each step in turn, on all threads.
template <class Sweeper, class Body>
LINALG_INLINE void SweepInTurn(Sweeper& team, int64_t steps, int64_t step_elements, const Body& body) {
  team.Sweep(steps, step_elements, {}, [&](int64_t begin, int64_t end, Tally&) {
    for (int64_t k = begin; k < end; ++k) body(k);
  });
}

// x / y for any y, by Smith's method if they are complex.
template <class T>
LINALG_INLINE T Quotient(T x, T y) {
  if constexpr (kIsComplex<T>) {
    using R = RealOf<T>;
    const R size = LargerPart(y);
    const R scale = size > 1 ? R(0.5) : size < kSmallestNormal<T> / kEpsilon<T> ? 1 / kEpsilon<T> : R(1);
    x = x * scale;
    y = y * scale;
    if (Abs(y.re) < Abs(y.im)) {
      x = {x.im, -x.re};
      y = {y.im, -y.re};
    }
    const R ratio = y.im / y.re;
    return T{x.re + x.im * ratio, x.im - x.re * ratio} / (y.re + y.im * ratio);
  } else {
    return x / y;
  }
}

// The factors, column by column as LAPACK's gbtrf leaves them: later swaps are not applied to the multipliers.
template <class T>
struct BandLu {
  // Panels need zeros above the band, so that the rows of each are a full rectangle.
  static LINALG_HOST_DEVICE int64_t Height(const BandSystems& systems, int panel) {
    return int64_t{panel} + systems.fill + systems.lower;
  }

  static LINALG_INLINE BandLu In(T* data, int32_t* offsets, const BandSystems& systems, int panel) {
    return {data, offsets, systems.n, Height(systems, panel), systems.lower, systems.upper, systems.fill, panel};
  }

  LINALG_INLINE T& operator()(int64_t i, int64_t j) const { return data[j * (height - 1) + i + (height - 1 - lower)]; }
  // How many entries column k has below its pivot and above it, and row k to its right.
  LINALG_INLINE int Below(int64_t k) const { return AtMost(lower, n - 1 - k); }
  LINALG_INLINE int Above(int64_t k) const { return AtMost(fill, k); }
  LINALG_INLINE int Right(int64_t k) const { return AtMost(fill, n - 1 - k); }

  static LINALG_INLINE int AtMost(int count, int64_t limit) { return count < limit ? count : static_cast<int>(limit); }

  T* data;
  int32_t* offsets;  // Step k swapped rows k and k + offsets[k].
  int64_t n;
  int64_t height;
  int lower, upper, fill;
  int panel;  // The columns that are eliminated before the rest is updated.
};

// Updates no column from `end` on. `reach` is the last column that any pivot's row has touched.
template <class T, class Sweeper>
LINALG_INLINE void EliminateColumn(Sweeper& team, const BandLu<T>& lu, double* weights, int64_t k, int64_t end,
                                   int64_t& reach) {
  T* const column = &lu(k, k);
  const int below = lu.Below(k);
  const int offset = static_cast<int>(team.Largest(below + 1,
                                                   [&](int i) -> double {
                                                     const double size = LargerPart(column[i]);
                                                     return weights == nullptr ? size : size / weights[k + i];
                                                   })
                                          .position);
  const int64_t touched = k + lu.AtMost(lu.upper + offset, lu.n - 1 - k);
  if (touched > reach) reach = touched;
  const int right = lu.AtMost(static_cast<int>(reach - k), end - 1 - k);
  const int64_t stride = lu.height - 1;
  team.ForEach(offset == 0 ? 1 : right + 1, [&](int j) {
    if (j == 0) lu.offsets[k] = offset;
    if (offset == 0) return;
    Swap(column[j * stride], column[j * stride + offset]);
    if (j == 0 && weights != nullptr) Swap(weights[k], weights[k + offset]);
  });
  const T pivot = column[0];
  if (Re(pivot) == 0 && Im(pivot) == 0) return;
  team.ForEach(below, [&](int i) { column[i + 1] = Quotient(column[i + 1], pivot); });
  team.ForEach(below, right, [&](int j) {
    T* const target = column + (j + 1) * stride;
    return [=, u = -target[0]](int i) { target[i + 1] = PlusProduct(target[i + 1], column[i + 1], u); };
  });
}

// Returns `info`. Unless `weights` is null, pivots are chosen as if each row were divided by its weight, and the
// weights are swapped with the rows.
template <class T, class Sweeper>
[[gnu::noinline]] LINALG_KERNEL_CODE int32_t FactorBand(Sweeper& team, const Item<T> ab, const BandLu<T> lu,
                                                        double* weights) {
  const int height = static_cast<int>(lu.height);
  team.Sweep(lu.n, height, {}, [&](int64_t begin, int64_t end, Tally&) {
    team.ForEach(height, static_cast<int>(end - begin), [&](int step) {
      const int64_t j = begin + step;
      const int spare = height - 1 - lu.lower - lu.upper;
      const int first = spare + lu.upper - lu.AtMost(lu.upper, j);
      const int last = spare + lu.upper + lu.Below(j);
      return [=, &ab, target = lu.data + j * height](int i) {
        target[i] = i < first || i > last ? Make<T>(0) : ab.Get(i - spare, j);
      };
    });
  });

  const int64_t panels = (lu.n + lu.panel - 1) / lu.panel;
  const int64_t panel_elements = int64_t{lu.panel} * (lu.lower + 1) * (lu.fill + 1);
  team.Sweep(panels, panel_elements, {}, [&](int64_t begin, int64_t end, Tally& reach) {
    for (int64_t panel = begin; panel < end; ++panel) {
      if constexpr (Sweeper::kUpdatesByPanels) {
        if (lu.panel > 1) {
          const int64_t first = panel * lu.panel;
          const int64_t rest = first + lu.AtMost(lu.panel, lu.n - first);
          for (int64_t k = first; k < rest; ++k) EliminateColumn(team, lu, weights, k, rest, reach.position);
          team.UpdateRest(lu, first, rest, reach.position);
          continue;
        }
      }
      EliminateColumn(team, lu, weights, panel, lu.n, reach.position);
    }
  });

  constexpr double kZeroPivot = 1;
  constexpr double kNotFinite = 2;
  const Tally fault = SweepForLargest(team, lu.n, height, 0, [&](int64_t j) {
    int infinite = 0;
    for (int i = 0; i < height; ++i) infinite |= IsFinite(lu.data[j * height + i]) ? 0 : 1;
    return infinite != 0 ? kNotFinite : LargerPart(lu(j, j)) == 0 ? kZeroPivot : 0;
  });
  if (fault.value == kNotFinite) return kInfoNotFinite;
  return fault.value == kZeroPivot ? static_cast<int32_t>(fault.position + 1) : 0;
}

// Subtracts factors[i] times the row at `source` from row i of `target`.
template <class T, class Sweeper>
LINALG_INLINE void SubtractMultiples(Sweeper& team, int rows, const T* factors, const T* source, T* target, int width) {
  if (width == 1) {
    team.ForEach(rows, [=, x = -*source](int i) { target[i] = PlusProduct(target[i], factors[i], x); });
  } else {
    team.ForEach(width, rows, [&](int i) {
      return [=, row = target + int64_t{i} * width, factor = -factors[i]](int j) {
        row[j] = PlusProduct(row[j], factor, source[j]);
      };
    });
  }
}

// These two work in place, on dense rows of `width` columns. The first also swaps them.
template <class T, class Sweeper>
[[gnu::noinline]] LINALG_KERNEL_CODE void SolveBandLower(Sweeper& team, const BandLu<T> lu, T* x, int width) {
  SweepInTurn(team, lu.n, int64_t{width} * (lu.lower + 1), [&](int64_t k) {
    T* const row = x + k * width;
    if (const int64_t offset = lu.offsets[k]; offset != 0) {
      team.ForEach(width, [&](int j) { Swap(row[j], row[offset * width + j]); });
    }
    SubtractMultiples(team, lu.Below(k), &lu(k, k) + 1, row, row + width, width);
  });
}

template <class T, class Sweeper>
[[gnu::noinline]] LINALG_KERNEL_CODE void SolveBandUpper(Sweeper& team, const BandLu<T> lu, T* x, int width) {
  SweepInTurn(team, lu.n, int64_t{width} * (lu.fill + 1), [&](int64_t step) {
    const int64_t k = lu.n - 1 - step;
    const int above = lu.Above(k);
    T* const row = x + k * width;
    team.ForEach(width, [=, pivot = lu(k, k)](int j) { row[j] = Quotient(row[j], pivot); });
    SubtractMultiples(team, above, &lu(k - above, k), row, x + (k - above) * width, width);
  });
}

// Writes one of the tiles of x that belong to a matrix with this `info`. `room` holds a tile.
template <class T, class Sweeper>
LINALG_INLINE void SolveBandTile(Sweeper& team, const BandLu<T>& lu, int32_t info, const BandTiles& tiles,
                                 int64_t matrix, int64_t tile, T* room) {
  const int64_t item = matrix + tile / tiles.per_item;
  const int64_t left = tile % tiles.per_item * tiles.width;
  const int width = lu.AtMost(tiles.width, tiles.b.cols - left);
  // Calls move(i, column, element of the room), in the order in which `batch` is stored.
  const auto transfer = [&](const MatrixBatch& batch, const auto& move) {
    const bool by_rows = width > 1 && (batch.col_stride == 1 || batch.col_stride == 0);
    team.Sweep(lu.n, width, {}, [&](int64_t begin, int64_t end, Tally&) {
      const int rows = static_cast<int>(end - begin);
      const auto visit = [&](int i, int j) { move(begin + i, left + j, room[(begin + i) * width + j]); };
      if (by_rows) {
        team.ForEach(width, rows, [&](int i) { return [&visit, i](int j) { visit(i, j); }; });
      } else {
        team.ForEach(rows, width, [&](int j) { return [&visit, j](int i) { visit(i, j); }; });
      }
    });
  };
  const bool computed = IsComputed(info, lu.n);
  if (computed) {
    transfer(tiles.b, [b = Item<T>(tiles.b, item)](int64_t i, int64_t j, T& held) { held = b.Get(i, j); });
    SolveBandLower(team, lu, room, width);
    SolveBandUpper(team, lu, room, width);
  }
  transfer(tiles.x, [computed, x = Item<T>(tiles.x, item)](int64_t i, int64_t j, const T& held) {
    x.Set(i, j, computed ? held : NotANumber<T>());
  });
}

}  // namespace linalg::algorithms
