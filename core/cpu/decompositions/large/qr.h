// householder_qr, one item at a time.
#pragma once

#include <cstdint>

#include "core/cpu/solvers/householder_qr.h"

namespace linalg::cpu {

// A Worker of ItemByItem, instantiated for the four full-precision types.
template <class T>
class QrWorker {
 public:
  QrWorker(const KernelCall& call, Workspace& memory);

  double cost() const;
  void Run(Team& team, int64_t item) const;

 private:
  int32_t Decompose(Team& team, int64_t item) const;
  bool ReflectRest(Team& team, Matrix<const T> a, Matrix<T> r) const;
  void Unscale(Team& team, Matrix<T> columns) const;

  const KernelCall& call_;
  int64_t m_;
  int64_t n_;
  HouseholderQr<T> qr_;  // Of the first min(m, n) columns.
  Matrix<T> strip_;      // Of the other columns, or of Q.
  Real<T>* scales_;
  T* room_;
};

}  // namespace linalg::cpu
