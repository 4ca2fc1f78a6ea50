// square_svd, one item at a time.
#pragma once

#include <cstdint>

#include "core/cpu/decompositions/large/divide_and_conquer.h"
#include "core/cpu/decompositions/large/reduction.h"

namespace linalg::cpu {

// A Worker of ItemByItem, instantiated for the four full-precision types.
template <class T>
class SvdWorker {
 public:
  SvdWorker(const KernelCall& call, Workspace& memory);

  double cost() const;
  void Run(Team& team, int64_t item) const;

 private:
  int32_t Decompose(Team& team, int64_t item) const;
  void Bidiagonalize(Team& team) const;

  const KernelCall& call_;
  int64_t n_;
  Reflectors<T> left_;  // The matrix is reduced in its vectors().
  Reflectors<T> right_;
  Matrix<T> work_;
  StripSums<T> sums_;
  DivideAndConquer<Band::kBidiagonal> bidiagonal_;
  Matrix<T> vectors_;  // Of each side in turn.
  T* room_;
};

}  // namespace linalg::cpu
