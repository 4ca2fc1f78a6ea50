// A number of core/algorithms/ that holds one item in each SIMD lane.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/algorithms/view.h"
#include "core/cpu/interleaved/transfer.h"
#include "core/cpu/item_by_item.h"

namespace linalg::cpu {

// A namespace of their own keeps the algorithms from finding this back end's scalar functions by their arguments.
namespace lanes {

template <class F>
struct LaneMask {
  friend HWY_INLINE LaneMask operator&&(LaneMask x, LaneMask y) { return {hn::And(x.bits, y.bits)}; }
  friend HWY_INLINE LaneMask operator||(LaneMask x, LaneMask y) { return {hn::Or(x.bits, y.bits)}; }
  friend HWY_INLINE LaneMask operator!(LaneMask x) { return {hn::Not(x.bits)}; }
  friend HWY_INLINE bool Any(LaneMask x) { return !hn::AllFalse(VectorTag<F>(), x.bits); }

  VectorMask<F> bits;
};

// F is float or double.
template <class F>
struct Lanes {
  using Mask = LaneMask<F>;

  Lanes() = default;
  HWY_INLINE Lanes(F x) : all(hn::Set(VectorTag<F>(), x)) {}
  HWY_INLINE Lanes(Vector<F> x) : all(x) {}

  HWY_INLINE F operator[](int64_t lane) const { return all.raw[lane]; }

  friend HWY_INLINE Lanes operator+(Lanes x, Lanes y) { return hn::Add(x.all, y.all); }
  friend HWY_INLINE Lanes operator-(Lanes x, Lanes y) { return hn::Sub(x.all, y.all); }
  friend HWY_INLINE Lanes operator*(Lanes x, Lanes y) { return hn::Mul(x.all, y.all); }
  friend HWY_INLINE Lanes operator/(Lanes x, Lanes y) { return hn::Div(x.all, y.all); }
  friend HWY_INLINE Lanes operator-(Lanes x) { return hn::Neg(x.all); }
  friend HWY_INLINE Mask operator==(Lanes x, Lanes y) { return {hn::Eq(x.all, y.all)}; }
  friend HWY_INLINE Mask operator<(Lanes x, Lanes y) { return {hn::Lt(x.all, y.all)}; }
  friend HWY_INLINE Mask operator<=(Lanes x, Lanes y) { return {hn::Le(x.all, y.all)}; }
  friend HWY_INLINE Mask operator>(Lanes x, Lanes y) { return y < x; }
  friend HWY_INLINE Mask operator>=(Lanes x, Lanes y) { return y <= x; }

  friend HWY_INLINE Lanes Select(Mask mask, Lanes yes, Lanes no) { return hn::IfThenElse(mask.bits, yes.all, no.all); }
  friend HWY_INLINE Lanes Abs(Lanes x) { return hn::Abs(x.all); }
  friend HWY_INLINE Lanes Max(Lanes x, Lanes y) { return hn::Max(x.all, y.all); }
  friend HWY_INLINE Lanes Min(Lanes x, Lanes y) { return hn::Min(x.all, y.all); }
  friend HWY_INLINE Lanes Sqrt(Lanes x) { return hn::Sqrt(x.all); }
  friend HWY_INLINE Lanes CopySign(Lanes magnitude, Lanes sign) { return hn::CopySign(magnitude.all, sign.all); }
  friend HWY_INLINE Lanes QuickReciprocal(Lanes x) { return 1 / x; }
  friend HWY_INLINE Lanes QuickReciprocalRoot(Lanes x) { return 1 / Sqrt(x); }
  friend HWY_INLINE Lanes PowerOfTwoBelow(Lanes x) { return hn::And(x.all, Lanes(INFINITY).all); }

  Vector<F> all;
};

}  // namespace lanes

using lanes::Lanes;

// For the element type T of a tensor.
template <class T>
using LanesOf = std::conditional_t<kIsComplex<T>, algorithms::Complex<Lanes<Real<T>>>, Lanes<Real<T>>>;

template <class T>
HWY_INLINE T InLane(const LanesOf<T>& x, int64_t lane) {
  if constexpr (kIsComplex<T>) {
    return {x.re[lane], x.im[lane]};
  } else {
    return x[lane];
  }
}

// Up to kLanes matrices in working memory.
template <class T>
class LaneMatrix : public algorithms::View<LanesOf<T>> {
 public:
  // An odd length of row spreads a column over the cache's sets.
  LaneMatrix(Workspace& memory, int rows, int cols)
      : algorithms::View<LanesOf<T>>{memory.Take<LanesOf<T>>(int64_t{rows} * (cols | 1)), cols | 1, 1} {}

  // Both go by the size of the batch's matrices. Spare lanes repeat the last item.
  void Load(const MatrixBatch& batch, Interval items) const { Interleaving<T>::Load(batch, items, interleaved()); }
  void Store(const MatrixBatch& batch, Interval items) const {
    if (batch.rows > 0 && batch.cols > 0) Interleaving<T>::Store(interleaved(), batch, items);
  }

 private:
  InterleavedMatrix<T> interleaved() const {
    return InterleavedMatrix<T>::In(reinterpret_cast<std::byte*>(this->data), this->row_stride);
  }
};

// A kernel that gives every item a lane. A Worker is made from the call and a Workspace, has the cost() of a group of
// items, and Run(group).
template <class T, class Worker>
class GroupByGroup {
 public:
  static void Run(Team& team, const KernelCall& call) {
    Workspace measured(nullptr);
    const double cost = Worker(call, measured).cost() + kItemCost;
    team.Split(call.count, kLanes<T>, cost / kLanes<T>, [&](Interval items, Team& member) {
      Workspace memory(call.scratch + member.thread_index() * measured.used_bytes());
      const Worker worker(call, memory);
      ForEachLaneGroup<T>(items, [&](Interval group, Interval /*next*/) {
        if (member.Proceed(cost)) worker.Run(group);
      });
    });
  }

  static int64_t ScratchBytes(int threads, const KernelCall& call) {
    Workspace measured(nullptr);
    [[maybe_unused]] const Worker model(call, measured);
    return std::min<int64_t>(threads, CeilDiv(call.count, kLanes<T>)) * measured.used_bytes();
  }

  static constexpr TeamKernel kKernel{Run, ScratchBytes};
};

}  // namespace linalg::cpu

template <class F>
struct linalg::algorithms::LaneTraits<linalg::cpu::Lanes<F>> {
  using Float = F;
};
