// Householder QR of one matrix with no more columns than rows, whose entries are not too large to square.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/cpu/solvers/reflectors.h"

namespace linalg::cpu {

// Scales each of some padded columns by Normalize(). False if one is not finite.
template <class T>
bool NormalizeColumns(Team& team, Matrix<T> a, Real<T>* scales) {
  team.Split(a.cols, 1, kElementCost * a.col_stride, [&](Interval cols, Team& /*member*/) {
    for (int64_t j = cols.begin; j < cols.end; ++j) scales[j] = Normalize(&a(0, j), LinesOf<T>({0, a.rows}));
  });
  return team.Proceed(0) && std::find(scales, scales + a.cols, 0) == scales + a.cols;
}

template <class T>
class HouseholderQr {
 public:
  HouseholderQr(int64_t rows, int64_t cols, Workspace& memory)
      : q_(rows, cols, /*shift=*/0, memory),
        r_(TakeColumnMajor<T>(memory, cols, cols)),
        room_(memory.Take<T>(q_.RoomSize(cols))) {}

  // The padded columns where the matrix goes before Factor().
  Matrix<T> input() const { return q_.vectors(); }
  const Reflectors<T>& q() const { return q_; }
  Matrix<T> r() const { return r_; }

  void Factor(Team& team) const {
    const Matrix<T> a = input();
    for (Interval panel = q_.PanelAt(0); panel.size() > 0; panel = q_.PanelAt(panel.end)) {
      for (int64_t begin = panel.begin; begin < panel.end; begin += kReflectedGroup) {
        const Interval group{begin, std::min(begin + kReflectedGroup, panel.end)};
        for (int64_t k = group.begin; k < group.end; ++k) {
          if (!team.Proceed(kElementCost * a.rows)) return;
          std::fill(std::copy_n(&a(0, k), k, &r_(0, k)), &r_(0, k) + r_.rows, T(0));
          r_(k, k) = q_.Make(k);
          q_.ApplyOneByOne(team, {k, k + 1}, /*adjoint=*/true, a.Columns({k + 1, group.end}));
        }
        q_.ApplyOneByOne(team, group, /*adjoint=*/true, a.Columns({group.end, panel.end}));
      }
      q_.Combine(team, panel);
      q_.ApplyPanel(team, panel, /*adjoint=*/true, a.Columns({panel.end, a.cols}), room_);
    }
  }

 private:
  Reflectors<T> q_;
  Matrix<T> r_;
  T* room_;
};

}  // namespace linalg::cpu
