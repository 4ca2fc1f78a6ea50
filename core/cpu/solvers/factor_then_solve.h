// Kernels that prepare their first operand, once if it is broadcast, and then solve for the second.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/cpu/interleaved/report.h"
#include "core/cpu/products/dense_blas.h"
#include "core/cpu/schedule.h"
#include "core/ops/info.h"

namespace linalg::cpu {

// The results begin with x and `info`. A Method is made from the call and a Workspace for its factors, and has:
//   FactorCost() and SolveCost(b);
//   RoomSize(b), the elements of working memory that one solve needs;
//   Factor(team, a), which returns `info`;
//   Solve(team, b, x, room), for an x that is not empty, if IsComputed(info);
//   perhaps kInterleaved, which does it all for small items in SIMD lanes;
//   and perhaps Report(team, item, room), which writes the other results once x and `info` stand.
template <class T, class Method>
class FactorThenSolve {
 public:
  static void Run(Team& team, const KernelCall& call) {
    if (call.operands[0].item_stride != 0) return Each::Run(team, call);
    Workspace memory(call.scratch);
    Shared(call, team.size(), memory).Run(team);
  }

  static int64_t ScratchBytes(int threads, const KernelCall& call) {
    if (call.operands[0].item_stride != 0) return Each::ScratchBytes(threads, call);
    Workspace measured(nullptr);
    const Shared shared(call, threads, measured);
    return measured.used_bytes();
  }

 private:
  static constexpr bool kReports = requires { &Method::Report; };
  static constexpr bool kHasInterleaved = requires { Method::kInterleaved; };

  class Worker {
   public:
    Worker(const KernelCall& call, Workspace& memory)
        : call_(call), method_(call, memory), room_(memory.Take<T>(method_.RoomSize(call.operands[1]))) {}

    double cost() const { return method_.FactorCost() + method_.SolveCost(call_.operands[1]); }

    void Offer(Schedule<T>& schedule) const {
      const int64_t columns = call_.operands[1].cols;
      const int64_t spare_columns = kReports ? InterleavedReport<T>::SpareColumns(call_.operands[0].rows, columns) : 0;
      if (columns > 0) schedule.Offer(Method::kInterleaved, columns, spare_columns);
    }

    void Run(Team& team, int64_t item) {
      const int32_t info = method_.Factor(team, Matrix<const T>::Item(call_.operands[0], item));
      *call_.results[1].item<int32_t>(item) = info;
      Solve(team, method_, info, Matrix<const T>::Item(call_.operands[1], item),
            Matrix<T>::Item(call_.results[0], item), room_);
      if constexpr (kReports) method_.Report(team, item, room_);
    }

   private:
    const KernelCall& call_;
    Method method_;
    T* room_;
  };

  using Each = std::conditional_t<kHasInterleaved, InterleavedFirst<T, Worker>, ItemByItem<Worker>>;

  static void Solve(Team& team, const Method& method, int32_t info, Matrix<const T> b, Matrix<T> x, T* room) {
    if (x.size() == 0 || !team.Proceed(0)) return;
    if (!IsComputed(info, x.rows)) return Blas<T>::Fill(team, x, NotANumber<T>());
    method.Solve(team, b, x, room);
  }

  // One factorization serves all items, and vectors are solved side by side.
  class Shared {
   public:
    Shared(const KernelCall& call, int threads, Workspace& memory)
        : call_(call), method_(call, memory), b_(call.operands[1]), x_(call.results[0]), count_(call.count) {
      // Room for a broadcast b, once for each item, could be far more than the operands and results take.
      if (!kReports && b_.cols == 1 && (b_.item_stride != 0 || method_.RoomSize(b_) == 0)) {
        b_ = ItemsAsColumns(b_, count_);
        x_ = ItemsAsColumns(x_, count_);
        count_ = 1;
      }
      room_size_ = RoundUp(method_.RoomSize(b_), kCacheLineBytes / sizeof(T));
      rooms_ = memory.Take<T>(Team::ItemsAtOnce(threads, count_, method_.SolveCost(b_)) * room_size_);
    }

    void Run(Team& team) {
      const int32_t info = method_.Factor(team, Matrix<const T>::Item(call_.operands[0], 0));
      for (int64_t item = 0; item < call_.count; ++item) *call_.results[1].item<int32_t>(item) = info;
      team.ForEachItem(count_, method_.SolveCost(b_), [&](int64_t item, Team& member) {
        T* const room = rooms_ + member.thread_index() * room_size_;
        Solve(member, method_, info, Matrix<const T>::Item(b_, item), Matrix<T>::Item(x_, item), room);
        if constexpr (kReports) method_.Report(member, item, room);
      });
    }

   private:
    const KernelCall& call_;
    Method method_;
    MatrixBatch b_;
    MatrixBatch x_;
    int64_t count_;
    int64_t room_size_;
    T* rooms_;
  };
};

// Static for the reason given at ItemByItemKernel().
template <template <class> class Method>
static TeamKernel FactorThenSolveKernel(DType dtype) {
  return KernelFor<kFullPrecisionDTypes>(dtype, []<class T>() {
    return TeamKernel{FactorThenSolve<T, Method<T>>::Run, FactorThenSolve<T, Method<T>>::ScratchBytes};
  });
}

}  // namespace linalg::cpu
