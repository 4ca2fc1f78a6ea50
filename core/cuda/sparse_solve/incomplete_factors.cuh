// What the two ways to ILU(0) and IC(0) share.
#pragma once

#include <cstdint>

#include "core/cuda/sparse/sparse_item.cuh"
#include "core/cuda/sparse_solve/schedule.cuh"

namespace linalg::cuda {

template <class T>
struct IncompleteFactors {
  using Operand = Awaited<T, int32_t>;  // By its entry.

  __device__ Operand PivotOf(int32_t row) const {
    const int32_t entry =
        pattern.missing_diagonal == kNoIndex ? pattern.by_row.splits[row] : pattern.by_row.DiagonalOf(row);
    return entry == kNoIndex ? Operand::Known(NotANumber<T>()) : Operand::At(entry);
  }

  // The factor on the diagonal, from what is left there.
  __device__ T JudgePivot(int32_t row, T rest) {
    if ((cholesky ? RealPartOf(rest) : Modulus(rest)) <= tolerance) {
      faults.NoteSingular(row);
      return NotANumber<T>();
    }
    return cholesky ? MakeScalar<T>(sqrt(RealPartOf(rest))) : rest;
  }

  __device__ void Finish(int32_t entry, T factor, bool nearby) {
    Publish(factors + entry, factor, nearby);
    faults.NoteValue(factor);
  }

  const Pattern& pattern;
  bool cholesky;
  double tolerance;
  Entries<T> matrix;
  T* factors;  // In device memory, in the order of the entries.
  FaultFlags faults = {};
};

}  // namespace linalg::cuda
