// Kernels in which a thread has a square item of constant order in its registers.
#pragma once

#include <utility>

#include "core/algorithms/team.h"
#include "core/algorithms/view.h"
#include "core/cuda/common/numbers.cuh"
#include "core/cuda/common/staging.cuh"
#include "core/cuda/decompositions/launchers.h"
#include "core/cuda/decompositions/tuning.h"

namespace linalg::cuda {

inline constexpr int kTinyThreads = 64;

using Unrolled = algorithms::Alone<true>;

// A block's items, which pass through its shared memory so that their loads and stores coalesce. A thread beyond the
// batch works on the block's first item, and stores nothing.
template <class T, int kOrder>
class TinyItems {
 public:
  explicit __device__ TinyItems(int64_t count)
      : first_(int64_t{blockIdx.x} * kTinyThreads),
        items_(static_cast<int>(min(count - first_, int64_t{kTinyThreads}))) {}

  __device__ bool has_item() const { return threadIdx.x < items_; }
  __device__ int64_t item() const { return first_ + threadIdx.x; }

  // Returns a function that gives the entries of this thread's item, until the next Store().
  __device__ auto Load(const Staging<T>& from) const {
    from.StartLoading(first_, items_, shared());
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    return [&from, slot = has_item() ? threadIdx.x : 0](int i, int j) {
      const T entry = shared()[from.Offset(slot, i, j)];
      return from.conjugate ? algorithms::Conj(entry) : entry;
    };
  }

  // Stores entry(i, j) in column place(j).
  template <class Entry, class Place>
  __device__ __forceinline__ void Store(const Staging<T>& to, const Entry& entry, const Place& place) const {
    __syncthreads();
    ForEntries([&](int i, int j) { shared()[to.Offset(threadIdx.x, i, place(j))] = entry(i, j); });
    __syncthreads();
    to.Store(shared(), first_, items_);
  }

  template <class F>
  __device__ __forceinline__ static void ForEntries(const F& f) {
    Unrolled::ForSteps(0, kOrder, [&](int j) { Unrolled::ForSteps(0, kOrder, [&](int i) { f(i, j); }); });
  }

  // Stores the values and info of eigh or svd, and sets where each value has gone.
  template <class Spectrum, class R>
  __device__ __forceinline__ void StoreValues(const SpectrumProblems& problems, const Spectrum& spectrum, R info,
                                              int* places) const {
    Unrolled::ForSteps(0, kOrder, [&](int j) {
      places[j] = static_cast<int>(spectrum.Place(Unrolled(), j));
      if (has_item()) At<R>(problems.values, item(), places[j]) = spectrum.Value(j);
    });
    if (has_item()) At<int32_t>(problems.info, item()) = static_cast<int32_t>(info);
  }

 private:
  __device__ static T* shared() { return reinterpret_cast<T*>(SharedMemory()); }

  int64_t first_;
  int items_;
};

// Launches kernel_of<T, order>() on the problems and a Staging of each of the matrices, of which `a` is the first.
template <int (*kLargestOrder)(int64_t), class KernelOf, class Problems, class... Matrices>
cudaError_t LaunchTiny(cudaStream_t stream, KernelOf kernel_of, const Problems& problems, const Matrices&... matrices) {
  return WithNumber(problems.a.dtype, [&]<class T>() {
    constexpr auto kOrders = std::make_integer_sequence<int, kLargestOrder(sizeof(T))>();
    const auto kernels = [&]<int... kBelow>(std::integer_sequence<int, kBelow...>) {
      return std::array{kernel_of.template operator()<T, kBelow + 1>()...};
    }
    (kOrders);
    return LaunchKernel(kernels.at(problems.a.rows - 1), DivideRoundingUp(problems.count, kTinyThreads), kTinyThreads,
                        kTinyThreads * std::max({Staging<T>(matrices).BytesPerItem()...}), stream, problems,
                        Staging<T>(matrices)...);
  });
}

}  // namespace linalg::cuda
