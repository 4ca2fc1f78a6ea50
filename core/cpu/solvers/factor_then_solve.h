// Kernels that prepare their first operand, once if it is broadcast, and then solve for the last.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/cpu/interleaved/solvers.h"
#include "core/cpu/products/dense_blas.h"
#include "core/ops/info.h"

namespace linalg::cpu {

// One solve of a FactorThenSolve.
template <class T>
struct Sides {
  Matrix<const T> b;
  Matrix<T> x;
  T* room = nullptr;
  int64_t item = 0;
};

// The results begin with x and `info`. A Method is made from the call and a Workspace for its factors, and has:
//   FactorCost() and SolveCost(b);
//   RoomSize(b), the elements of working memory that one solve needs;
//   Factor(team, a), which returns `info`;
//   Solve(team, sides), for an x that is not empty, if IsComputed(info);
//   kInterleaved, which does it all for small items in SIMD lanes, or is null;
//   and perhaps Report(team, sides), which writes the other results once x and `info` stand.
template <class T, class Method>
class FactorThenSolve {
 public:
  static void RunCall(Team& team, const KernelCall& call) {
    if (call.operands[0].item_stride != 0) return ItemByItem<FactorThenSolve>::Run(team, call);
    Workspace memory(call.scratch);
    FactorThenSolve(call, memory, team.size()).RunAll(team);
  }

  static int64_t ScratchBytes(int threads, const KernelCall& call) {
    if (call.operands[0].item_stride != 0) return ItemByItem<FactorThenSolve>::ScratchBytes(threads, call);
    Workspace measured(nullptr);
    const FactorThenSolve shared(call, measured, threads);
    return measured.used_bytes();
  }

  static constexpr TeamKernel kKernel{RunCall, ScratchBytes};

 private:
  friend class ItemByItem<FactorThenSolve>;  // For which this is the Worker.

  static constexpr bool kReports = requires { &Method::Report; };

  // So many threads share one factorization.
  FactorThenSolve(const KernelCall& call, Workspace& memory, int threads = 1)
      : call_(call), method_(call, memory), b_(call.operands.back()), x_(call.results[0]), count_(call.count) {
    const auto matrix = call.operands.first(call.operands.size() - 1);
    const bool is_shared = std::all_of(matrix.begin(), matrix.end(), [](auto& part) { return part.item_stride == 0; });
    // Vectors are solved side by side. Room for a broadcast b, once for each item, could be far more than the operands
    // and results take.
    if (is_shared && !kReports && b_.cols == 1 && (b_.item_stride != 0 || method_.RoomSize(b_) == 0)) {
      b_ = ItemsAsColumns(b_, count_);
      x_ = ItemsAsColumns(x_, count_);
      count_ = 1;
    }
    room_size_ = RoundUp(method_.RoomSize(b_), kCacheLineBytes / sizeof(T));
    rooms_ = memory.Take<T>(Team::ItemsAtOnce(threads, count_, method_.SolveCost(b_)) * room_size_);
  }

  double cost() const { return method_.FactorCost() + method_.SolveCost(b_); }

  InterleavedPath interleaved() const {
    const int64_t spare_columns = kReports ? InterleavedReport<T>::SpareColumns(x_.rows, b_.cols) : 0;
    InterleavedKernel* const kernel = b_.cols > 0 ? Method::kInterleaved : nullptr;
    return kernel == nullptr ? InterleavedPath() : Interleave<T>(call_, kernel, b_.cols, spare_columns);
  }

  void Run(Team& team, int64_t item) {
    const int32_t info = method_.Factor(team, Matrix<const T>::Item(call_.operands[0], item));
    *call_.results[1].item<int32_t>(item) = info;
    Solve(team, item, info, rooms_);
  }

  void RunAll(Team& team) {
    const int32_t info = method_.Factor(team, Matrix<const T>::Item(call_.operands[0], 0));
    for (int64_t item = 0; item < call_.count; ++item) *call_.results[1].item<int32_t>(item) = info;
    team.ForEachItem(count_, method_.SolveCost(b_), [&](int64_t item, Team& member) {
      Solve(member, item, info, rooms_ + member.thread_index() * room_size_);
    });
  }

  void Solve(Team& team, int64_t item, int32_t info, T* room) const {
    const Sides<T> sides{Matrix<const T>::Item(b_, item), Matrix<T>::Item(x_, item), room, item};
    if (sides.x.size() > 0 && team.Proceed(0)) {
      IsComputed(info, x_.rows) ? method_.Solve(team, sides) : Blas<T>::Fill(team, sides.x, NotANumber<T>());
    }
    if constexpr (kReports) method_.Report(team, sides);
  }

  const KernelCall& call_;
  Method method_;
  MatrixBatch b_;
  MatrixBatch x_;
  int64_t count_;
  int64_t room_size_;
  T* rooms_;
};

}  // namespace linalg::cpu
