// The loops of a generated kernel. kLanes threads of a warp share an item; with one, every loop is unrolled, so that
// the item stays in registers.
#pragma once

#include "core/algorithms/array/reducers.h"

#define LINALG_LAMBDA __attribute__((always_inline))

namespace linalg::arrays {

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = ~0U;

template <int kCount>
struct Arguments {
  int64_t begin, end;  // The items of this launch.
  char* scratch;
  int64_t* guard;  // Where `step` goes if the group cannot finish.
  int64_t step;
  int64_t at[kCount];

  __forceinline__ void Fail() const { *guard = step; }
  __forceinline__ double Number(int i) const { return __longlong_as_double(at[i]); }
};

// Hides that a value is the same for every item. Otherwise all that follows from it would be hoisted into registers.
__forceinline__ int Opaque(int x) {
  asm volatile("" : "+r"(x));
  return x;
}

template <class T>
__forceinline__ T Load(const T* from) {
  if constexpr (std::is_same_v<T, bool>) {
    return __ldg(reinterpret_cast<const uint8_t*>(from)) != 0;
  } else if constexpr (kIsComplex<T>) {
    const auto parts = __ldg(reinterpret_cast<const std::conditional_t<sizeof(T) == 8, float2, double2>*>(from));
    return {parts.x, parts.y};
  } else {
    return __ldg(from);
  }
}

template <class T>
__forceinline__ T Conjugate(T x) {
  if constexpr (kIsComplex<T>) {
    return {x.real(), -x.imag()};
  } else {
    return x;
  }
}

// Kernels are compiled without contraction, so that no value is rounded in two ways. Only sums of products ask for it.
template <class T>
__forceinline__ T PlusProduct(T sum, T x, T y) {
  if constexpr (kIsComplex<T>) {
    return {fma(-x.imag(), y.imag(), fma(x.real(), y.real(), sum.real())),
            fma(x.imag(), y.real(), fma(x.real(), y.imag(), sum.imag()))};
  } else {
    return fma(x, y, sum);
  }
}

template <class T>
__forceinline__ T Scaled(T x, RealOf<T> factor) {
  if constexpr (kIsComplex<T>) {
    return {x.real() * factor, x.imag() * factor};
  } else {
    return x * factor;
  }
}

// The reducer of a matrix product.
template <class T>
struct Dot {
  using State = T;

  static __forceinline__ T Start() { return T(0); }
  static __forceinline__ void Add(T& sum, T x, T y, int64_t /*index*/) { sum = PlusProduct(sum, x, y); }
  static __forceinline__ T Merge(T a, T b) { return a + b; }
  static __forceinline__ T Finish(T sum, Finishing /*finishing*/) { return sum; }
};

// The position that `index` names along an axis, or 0 once the kernel has failed.
template <int kCount>
__forceinline__ int64_t PositionOf(int64_t index, int64_t size, const Arguments<kCount>& arguments) {
  const int64_t position = index < 0 ? index + size : index;
  const bool is_inside = static_cast<uint64_t>(position) < static_cast<uint64_t>(size);
  if (!is_inside) arguments.Fail();
  return is_inside ? position : 0;
}

template <int kCount, class F>
__forceinline__ void Unrolled(const F& f) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) f(i);
}

// Calls store(i, value(i)) for each i below kCount, with the loads of several values under way together.
template <int kLanes, int kCount, class Value, class Store>
__forceinline__ void Fill(unsigned lane, const Value& value, const Store& store) {
  constexpr int kRounds = kCount / kLanes;
  constexpr int kTogether = kLanes == 1 ? 1 : 8;
  const auto rounds = [&]<int kSome, bool kWithTail>(unsigned first) LINALG_LAMBDA {
    decltype(value(lane)) values[kSome + 1];
    const unsigned last = first + kSome * kLanes;
    Unrolled<kSome>([&](int k) LINALG_LAMBDA { values[k] = value(first + k * kLanes); });
    if constexpr (kWithTail) values[kSome] = value(min(last, kCount - 1U));
    Unrolled<kSome>([&](int k) LINALG_LAMBDA { store(first + k * kLanes, values[k]); });
    if (kWithTail && last < kCount) store(last, values[kSome]);
  };
#pragma unroll(kLanes == 1 ? kCount : 1)
  for (int k = 0; k < kRounds / kTogether; ++k)
    rounds.template operator()<kTogether, false>(lane + k * kTogether * kLanes);
  rounds.template operator()<kRounds % kTogether, kCount % kLanes != 0>(lane +
                                                                        kRounds / kTogether * kTogether * kLanes);
}

// Stores kCount elements for each thread's item, one item after another. They pass through the warp's `staging`, so
// that neighbouring threads write neighbouring elements.
template <int kCount, class T, class Value>
__forceinline__ void StoreItems(T* first, int items, T* staging, const Value& value) {
  constexpr unsigned kPitch = kCount | 1;
  const unsigned lane = Opaque(threadIdx.x % kWarp);
  Unrolled<kCount>([&](int i) LINALG_LAMBDA { staging[lane * kPitch + i] = value(i); });
  __syncwarp();
#pragma unroll 4
  for (unsigned i = lane; i < items * kCount; i += kWarp) first[i] = staging[kPitch == kCount ? i : i + i / kCount];
  __syncwarp();
}

// Over the lanes that differ only in the bits from kFirst up to kEnd. The lowest of them gets the states in order.
template <class Reducer, int kFirst, int kEnd>
__forceinline__ typename Reducer::State MergeLanes(typename Reducer::State state) {
  constexpr int kWords = (sizeof(state) + 3) / 4;
#pragma unroll
  for (int bit = kFirst; bit < kEnd; bit *= 2) {
    int words[kWords] = {};
    memcpy(words, &state, sizeof(state));
    Unrolled<kWords>([&](int i) LINALG_LAMBDA { words[i] = __shfl_xor_sync(kAllLanes, words[i], bit); });
    typename Reducer::State other;
    memcpy(&other, words, sizeof(state));
    state = Reducer::Merge(state, other);
  }
  return state;
}

// Reduces a(batch, row, k) and b(batch, column, k) over k. A thread holds the states of kRows by kColumns results, and
// kSplit threads share the k of one such tile.
template <class Reducer, int kLanes, int kBatch, int kM, int kN, int kK, int kRows, int kColumns, int kSplit>
class Contraction {
 public:
  using State = typename Reducer::State;

  // Calls store(batch, row, column, state) once for each result of an item.
  template <class A, class B, class Store>
  static __forceinline__ void Run(unsigned lane, const A& a, const B& b, const Store& store) {
#pragma unroll(kLanes == 1 || kRounds <= 2 ? kRounds : 1)
    for (int round = 0; round < kRounds; ++round) {
      Tile tile;
      tile.Start();
      tile.Add(Place(lane, round), a, b);
      tile.template Emit<false>(Place(lane, round), store);
    }
  }

  // An object holds totals over all the items of its thread.
  __forceinline__ Contraction() {
    Unrolled<kRounds>([&](int round) LINALG_LAMBDA { tiles_[round].Start(); });
  }

  template <class A, class B>
  __forceinline__ void Add(unsigned lane, const A& a, const B& b) {
    Unrolled<kRounds>([&](int round) LINALG_LAMBDA { tiles_[round].Add(Place(lane, round), a, b); });
  }

  // Each warp has a state for each result in `partials`, to which a later launch adds.
  __forceinline__ void Save(State* partials, bool is_first) {
    const unsigned warps = gridDim.x * blockDim.x / kWarp;
    State* const own = partials + (blockIdx.x * blockDim.x + threadIdx.x) / kWarp;
    const auto save = [&](int batch, int row, int column, State state) LINALG_LAMBDA {
      State& saved = own[int64_t{(batch * kM + row) * kN + column} * warps];
      if (threadIdx.x % kWarp < kLanes) saved = is_first ? state : Reducer::Merge(saved, state);
    };
    Unrolled<kRounds>(
        [&](int round) LINALG_LAMBDA { tiles_[round].template Emit<true>(Place(threadIdx.x % kLanes, round), save); });
  }

 private:
  static constexpr unsigned kDown = (kM + kRows - 1) / kRows;
  static constexpr unsigned kAcross = (kN + kColumns - 1) / kColumns;
  static constexpr unsigned kTiles = kBatch * kDown * kAcross;
  static constexpr int kTilesAtOnce = kLanes / kSplit;
  static constexpr int kRounds = (kTiles + kTilesAtOnce - 1) / kTilesAtOnce;
  static constexpr int kSteps = (kK + kSplit - 1) / kSplit;

  // A tile's rows and columns are spread out, so that neighbouring lanes read neighbouring elements. Those past the end
  // repeat the last, and are not stored.
  struct Place {
    __forceinline__ Place(unsigned lane, int round) : part(lane % kSplit) {
      const unsigned wanted = round * kTilesAtOnce + lane / kSplit;
      exists = kTiles % kTilesAtOnce == 0 || wanted < kTiles;
      const unsigned tile = exists ? wanted : kTiles - 1;
      batch = kBatch == 1 ? 0 : tile / (kDown * kAcross);
      top = tile / kAcross % kDown;
      left = tile % kAcross;
    }

    __forceinline__ bool HasRow(int i) const { return (i + 1) * kDown <= kM || top + i * kDown < kM; }
    __forceinline__ bool HasColumn(int j) const { return (j + 1) * kAcross <= kN || left + j * kAcross < kN; }
    __forceinline__ unsigned Row(int i) const { return HasRow(i) ? top + i * kDown : kM - 1; }
    __forceinline__ unsigned Column(int j) const { return HasColumn(j) ? left + j * kAcross : kN - 1; }

    unsigned part, batch, top, left;
    bool exists;
  };

  struct Tile {
    template <class F>
    __forceinline__ void ForEach(const F& f) {
      Unrolled<kRows>([&](int i) LINALG_LAMBDA { Unrolled<kColumns>([&](int j) LINALG_LAMBDA { f(i, j); }); });
    }

    __forceinline__ void Start() {
      ForEach([&](int i, int j) LINALG_LAMBDA { at[i][j] = Reducer::Start(); });
    }

    template <class A, class B>
    __forceinline__ void Add(const Place& place, const A& a, const B& b) {
#pragma unroll(kLanes == 1 || kSteps * kRows * kColumns <= 128 ? kSteps : kRows * kColumns <= 8 ? 8 : 2)
      for (int step = 0; step < kSteps; ++step) {
        const unsigned k = step * kSplit + place.part;
        if (kK % kSplit != 0 && k >= kK) continue;
        decltype(a(0, 0, 0)) x[kRows], y[kColumns];
        Unrolled<kRows>([&](int i) LINALG_LAMBDA { x[i] = a(place.batch, place.Row(i), k); });
        Unrolled<kColumns>([&](int j) LINALG_LAMBDA { y[j] = b(place.batch, place.Column(j), k); });
        ForEach([&](int i, int j) LINALG_LAMBDA { Reducer::Add(at[i][j], x[i], y[j], k); });
      }
    }

    template <bool kOverItems, class Store>
    __forceinline__ void Emit(const Place& place, const Store& store) {
      ForEach([&](int i, int j) LINALG_LAMBDA {
        State state = MergeLanes<Reducer, 1, kSplit>(at[i][j]);
        if constexpr (kOverItems) state = MergeLanes<Reducer, kLanes, kWarp>(state);
        if (place.exists && place.part == 0 && place.HasRow(i) && place.HasColumn(j)) {
          store(place.batch, place.Row(i), place.Column(j), state);
        }
      });
    }

    State at[kRows][kColumns];
  };

  Tile tiles_[kRounds];
};

// A block merges the warps' states of one total.
template <class Reducer, class Result>
__forceinline__ void FinishTotal(const char* partials, int64_t warps, int64_t index, Finishing finishing,
                                 Result* results) {
  using State = typename Reducer::State;
  __shared__ State states[kWarp];
  const State* const own = reinterpret_cast<const State*>(partials) + index * warps;
  State state = Reducer::Start();
#pragma unroll 4
  for (int i = threadIdx.x; i < warps; i += blockDim.x) state = Reducer::Merge(state, own[i]);
  state = MergeLanes<Reducer, 1, kWarp>(state);
  if (threadIdx.x % kWarp == 0) states[threadIdx.x / kWarp] = state;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int i = 1; i < blockDim.x / kWarp; ++i) state = Reducer::Merge(state, states[i]);
  results[index] = Reducer::Finish(state, finishing);
}

}  // namespace linalg::arrays
