// Tiny products, one to a SIMD lane.
#pragma once

#include <array>
#include <cstdint>

#include "core/cpu/interleaved/transfer.h"
#include "core/cpu/tile_buffer.h"

namespace linalg::cpu {

// product = a b, for the first kRows x kColumns block.
template <int64_t kRows, int64_t kColumns, class T>
void MultiplyBlock(const InterleavedMatrix<T> a, const InterleavedMatrix<T> b, int64_t depth,
                   InterleavedMatrix<T> product) {
  std::array<InterleavedValue<T>, kRows * kColumns> sums;
  for (int64_t s = 0; s < kRows * kColumns; ++s) sums[s] = a.Get(s / kColumns, 0) * b.Get(0, s % kColumns);
  for (int64_t p = 1; p < depth; ++p) {
    for (int64_t s = 0; s < kRows * kColumns; ++s) {
      sums[s] = PlusProduct(sums[s], a.Get(s / kColumns, p), b.Get(p, s % kColumns));
    }
  }
  for (int64_t s = 0; s < kRows * kColumns; ++s) product.Set(s / kColumns, s % kColumns, sums[s]);
}

// As Scaled() in scalar.h, for a coefficient that is not 0.
template <class T>
void Scale(T coefficient, InterleavedMatrix<T> x, int64_t elements) {
  if (coefficient == T(1)) return;
  for (int64_t j = 0; j < elements; ++j) x.Set(0, j, InterleavedValue<T>::All(coefficient) * x.Get(0, j));
}

// result = alpha a b + beta c, for batches of matrices that are not empty. alpha is not 0, and c is not read if beta
// is.
template <class T>
struct InterleavedProduct {
  [[gnu::noinline, gnu::flatten]] void Run(Interval items) const {
    const int64_t rows = result.rows;
    const int64_t cols = result.cols;
    TileBuffer<std::byte> buffer(InterleavedMatrix<T>::Bytes((rows + cols) * a.cols + 2 * rows * cols));
    std::byte* scratch = buffer.data();
    const auto take = [&](const MatrixBatch& batch) {
      const auto matrix = InterleavedMatrix<T>::In(scratch, batch.cols);
      scratch += InterleavedMatrix<T>::Bytes(batch.rows * batch.cols);
      return matrix;
    };
    const InterleavedMatrix<T> left_factor = take(a);
    const InterleavedMatrix<T> right_factor = take(b);
    const int64_t depth = a.cols;
    const InterleavedMatrix<T> sums = take(result);
    const InterleavedMatrix<T> addend = take(result);
    const Prefetcher<T> fetch_a(a, rows);
    const Prefetcher<T> fetch_b(b, rows);
    const Prefetcher<T> fetch_result(result, rows);
    ForEachLaneGroup<T>(items, [&](Interval group, Interval next) {
      Interleaving<T>::Load(a, group, left_factor);
      Interleaving<T>::Load(b, group, right_factor);
      std::array prefetchers = {fetch_a.Of(next), fetch_b.Of(next), fetch_result.Of(next)};
      InBlocks<2>(0, rows, [&]<int64_t kRows>(int64_t top) {
        for (Prefetcher<T>& prefetcher : prefetchers) prefetcher(kRows);
        InBlocks<4 / kParts<T>>(0, cols, [&]<int64_t kColumns>(int64_t left) {
          MultiplyBlock<kRows, kColumns>(left_factor.From(top, 0), right_factor.From(0, left), depth,
                                         sums.From(top, left));
        });
      });
      Scale(alpha, sums, rows * cols);
      if (beta != T(0)) {
        Interleaving<T>::Load(c, group, addend);
        Scale(beta, addend, rows * cols);
        for (int64_t j = 0; j < rows * cols; ++j) sums.Set(0, j, sums.Get(0, j) + addend.Get(0, j));
      }
      Interleaving<T>::Store(sums, result, group);
    });
  }

  T alpha;
  MatrixBatch a;
  MatrixBatch b;
  T beta;
  MatrixBatch c;
  MatrixBatch result;
};

}  // namespace linalg::cpu
