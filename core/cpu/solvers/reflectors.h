// Householder reflectors H = I - tau v v^H, as LAPACK defines them, and their product Q = H(0) H(1) ...
#pragma once

#include <cstdint>

#include "core/cpu/solvers/padded_columns.h"

namespace linalg::cpu {

// Instantiated for the four full-precision types. Every matrix here has padded columns.
//
// The reflectors of a panel act together as I - V F V^H with an upper triangular F, which is the compact WY form.
template <class T>
class Reflectors {
 public:
  // Reflector k acts on the rows from k + shift on.
  Reflectors(int64_t rows, int64_t count, int64_t shift, Workspace& memory)
      : Reflectors(TakePadded<T>(memory, rows, count), shift, memory) {}
  Reflectors(Matrix<T> vectors, int64_t shift, Workspace& memory)
      : v_(vectors),
        shift_(shift),
        f_(TakePadded<T>(memory, IsBlocked() ? kQrPanelWidth : 0, v_.cols)),
        taus_(memory.Take<T>(v_.cols)) {}

  // Each v, with its zeros and its 1.
  Matrix<T> vectors() const { return v_; }
  T& tau(int64_t k) const { return taus_[k]; }

  bool IsBlocked() const { return v_.cols > kUnblockedQrColumns; }
  Interval PanelAt(int64_t begin) const {
    return {begin, IsBlocked() ? std::min(begin + kQrPanelWidth, v_.cols) : v_.cols};
  }
  // In elements, for reflecting so many columns.
  int64_t RoomSize(int64_t columns) const { return IsBlocked() ? 2 * kQrPanelWidth * columns : 0; }

  // Replaces column k of vectors(), whose entries are not too large to square, with its reflector. Returns the real
  // number that H^H leaves of the rows on which it acts.
  Real<T> Make(int64_t k) const;

  // Makes a panel ready to be applied, once its reflectors are made.
  void Combine(Team& team, Interval panel) const;
  void CombineAll(Team& team) const;

  // c = Q c or Q^H c. If c is the identity's columns from `first` on, ApplyToIdentity() passes over its zeros.
  void Apply(Team& team, Matrix<T> c, T* room) const { ApplyToIdentity(team, c, v_.rows, room); }
  void ApplyToIdentity(Team& team, Matrix<T> c, int64_t first, T* room) const;
  void ApplyAdjoint(Team& team, Matrix<T> c, T* room) const;

  // The same with only some of the reflectors.
  void ApplyPanel(Team& team, Interval panel, bool adjoint, Matrix<T> c, T* room) const;
  void ApplyOneByOne(Team& team, Interval reflectors, bool adjoint, Matrix<T> c) const;

 private:
  Interval RowsOf(int64_t k) const { return {k + shift_, v_.rows}; }

  Matrix<T> v_;
  int64_t shift_;
  Matrix<T> f_;  // The panels' F, side by side.
  T* taus_;
};

}  // namespace linalg::cpu
