// standard_eigh, one item at a time.
#pragma once

#include <cstdint>

#include "core/cpu/decompositions/large/divide_and_conquer.h"
#include "core/cpu/decompositions/large/reduction.h"

namespace linalg::cpu {

// A Worker of ItemByItem, instantiated for the four full-precision types.
template <class T>
class EighWorker {
 public:
  EighWorker(const KernelCall& call, Workspace& memory);

  double cost() const;
  void Run(Team& team, int64_t item) const;

 private:
  int32_t Decompose(Team& team, int64_t item) const;
  void Tridiagonalize(Team& team) const;

  const KernelCall& call_;
  int64_t n_;
  Matrix<T> a_;  // Its lower triangle, and the whole of each diagonal block whose columns are one line long.
  Reflectors<T> q_;
  Matrix<T> work_;
  StripSums<T> sums_;
  DivideAndConquer<Band::kTridiagonal> tridiagonal_;
  Matrix<T> vectors_;
  T* room_;
};

}  // namespace linalg::cpu
