// What the solvers that work in SIMD lanes share. A system is a square matrix, then its right-hand sides.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "core/cpu/interleaved/solvers.h"
#include "core/cpu/interleaved/transfer.h"

namespace linalg::cpu {

// x = inverse(t) x, in the columns beyond the first n of `system`, which hold t. Calls the prefetcher n times.
template <Triangle kTriangle, class T>
[[gnu::noinline, gnu::flatten]] void SolveTriangle(Diagonal diagonal, const InterleavedMatrix<T> system, int64_t n,
                                                   int64_t width, Prefetcher<T>& shared_prefetcher) {
  constexpr int64_t kDirection = kTriangle == Triangle::kLower ? 1 : -1;
  const int64_t start = kTriangle == Triangle::kLower ? 0 : n - 1;
  Prefetcher<T> prefetcher = shared_prefetcher;
  InBlocks<4>(n, width, [&]<int64_t kColumns>(int64_t left) {
    const InterleavedMatrix<T> x = system.From(0, left);
    for (int64_t step = 0, i = start; step < n; ++step, i += kDirection) {
      prefetcher();
      std::array<InterleavedValue<T>, kColumns> row;
      for (int64_t j = 0; j < kColumns; ++j) row[j] = x.Get(i, j);
      // The latest unknown comes last, so that rows overlap in the processor.
      for (int64_t p = start; p != i; p += kDirection) {
        const InterleavedValue<T> factor = system.Get(i, p);
        for (int64_t j = 0; j < kColumns; ++j) row[j] = MinusProduct(row[j], factor, x.Get(p, j));
      }
      if (diagonal == Diagonal::kStored) {
        const InterleavedValue<T> divisor = system.Get(i, i);
        for (int64_t j = 0; j < kColumns; ++j) row[j] = row[j] / divisor;
      }
      for (int64_t j = 0; j < kColumns; ++j) x.Set(i, j, row[j]);
    }
  });
  shared_prefetcher = prefetcher;
}

// The lanes whose factors could safely be substituted. No zero is skipped, so a NaN or an Inf off the diagonal shows
// in every column of the solution.
template <class T>
VectorMask<T> SafeSubstitutions(Diagonal diagonal, const InterleavedMatrix<T> system, int64_t n) {
  const VectorTag<T> tag;
  VectorMask<T> ok = hn::FirstN(tag, kLanes<T>);
  for (int64_t i = 0; i < n; ++i) {
    const auto finite = hn::Le(Magnitude(system.Get(i, n)), hn::Set(tag, std::numeric_limits<Real<T>>::max()));
    ok = hn::And(ok, finite);
    if (diagonal == Diagonal::kStored) ok = hn::And(ok, IsInvertible(system.Get(i, i)));
  }
  return ok;
}

// Sets the group's `info` to 0, and has the items in the other lanes redone.
template <class T>
HWY_INLINE void Conclude(const MatrixBatch& infos, Interval group, VectorMask<T> ok, Redo redo) {
  for (int64_t item = group.begin; item < group.end; ++item) *infos.item<int32_t>(item) = 0;
  if (hn::AllTrue(VectorTag<T>(), ok)) return;
  std::array<uint8_t, 8> bits{};
  hn::StoreMaskBits(VectorTag<T>(), ok, bits.data());
  for (int64_t lane = 0; lane < group.size(); ++lane) {
    if ((bits[lane / 8] >> (lane % 8) & 1) == 0) redo(group.begin + lane);
  }
}

}  // namespace linalg::cpu
