// The reductions' mathematics, for both back ends. A reducer of elements of the computed type T has:
//
//   State Start()                        the state of no elements
//   void Add(State&, T x, T y, index)    takes in an element. Indices rise, and y is that of a second operand
//   State Merge(State, State)            the state of the elements of both
//   Result Finish(State, Finishing)
#pragma once

#include "core/algorithms/array/scalar_math.h"
#include "core/ops/array/finishing.h"

namespace linalg::arrays {

// A state of this type can be held with each of its parts in a vector of its own.
template <class E, int kCount>
struct Parts {
  using Element = E;
  static constexpr int kParts = kCount;

  E at[kCount];  // NOLINT(modernize-avoid-c-arrays): std::array has no device code.
};

template <class E, int kCount>
struct Additive {
  using State = Parts<E, kCount>;

  LINALG_KERNEL_CODE static State Start() { return {}; }
  LINALG_KERNEL_CODE static State Merge(State a, State b) {
    for (int k = 0; k < kCount; ++k) a.at[k] += b.at[k];
    return a;
  }
};

// A total of elements of type T, in the widest type of their kind.
template <class T>
struct Total : Additive<std::conditional_t<std::is_integral_v<T>, uint64_t, double>, kIsComplex<T> ? 2 : 1> {
  using Wide = std::conditional_t<kIsComplex<T>, Complex<double>, typename Total::State::Element>;
  using Result =
      std::conditional_t<std::is_integral_v<T>, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>, T>;

  LINALG_KERNEL_CODE static Wide ValueOf(typename Total::State state) {
    if constexpr (kIsComplex<T>) {
      return {state.at[0], state.at[1]};
    } else {
      return state.at[0];
    }
  }

  LINALG_KERNEL_CODE static typename Total::State StateOf(Wide value) {
    if constexpr (kIsComplex<T>) {
      return {{value.real(), value.imag()}};
    } else {
      return {{value}};
    }
  }

  LINALG_KERNEL_CODE static Result Finish(typename Total::State state, [[maybe_unused]] Finishing finishing) {
    if constexpr (!std::is_integral_v<T>) {
      for (int k = 0; finishing.divisor != 1 && k < state.kParts; ++k) state.at[k] /= finishing.divisor;
    }
    return Converted<Result>(ValueOf(state));
  }
};

template <class T>
struct Sum : Total<T> {
  LINALG_KERNEL_CODE static void Add(typename Sum::State& state, T x, T /*y*/, int64_t /*index*/) {
    state = Sum::Merge(state, Sum::StateOf(Converted<typename Sum::Wide>(x)));
  }
};

template <class T>
struct Product : Total<T> {
  using State = typename Total<T>::State;

  LINALG_KERNEL_CODE static State Start() { return {{1}}; }
  LINALG_KERNEL_CODE static State Merge(State a, State b) {
    return Product::StateOf(Times(Product::ValueOf(a), Product::ValueOf(b)));
  }
  LINALG_KERNEL_CODE static void Add(State& state, T x, T /*y*/, int64_t /*index*/) {
    state = Merge(state, Product::StateOf(Converted<typename Product::Wide>(x)));
  }
};

template <class T>
struct InnerProduct : Total<T> {
  using Result = T;
  static constexpr bool kIsBinary = true;

  LINALG_KERNEL_CODE static void Add(typename InnerProduct::State& state, T x, T y, int64_t /*index*/) {
    using Wide = typename InnerProduct::Wide;
    if constexpr (kIsComplex<T>) x = T(x.real(), -x.imag());
    state = InnerProduct::Merge(state, InnerProduct::StateOf(Times(Converted<Wide>(x), Converted<Wide>(y))));
  }
  LINALG_KERNEL_CODE static T Finish(typename InnerProduct::State state, Finishing /*finishing*/) {
    return Converted<T>(InnerProduct::ValueOf(state));
  }
};

template <class T>
struct Count : Additive<int64_t, 1> {
  using Result = int64_t;

  LINALG_KERNEL_CODE static void Add(State& state, T x, T /*y*/, int64_t /*index*/) {
    state.at[0] += Converted<bool>(x);
  }
  LINALG_KERNEL_CODE static Result Finish(State state, Finishing /*finishing*/) { return state.at[0]; }
};

template <class T, bool kGreatest>
struct Extreme {
  using State = Parts<Loaded<T>, 1>;
  using Result = T;

  LINALG_KERNEL_CODE static State Start() { return {{kGreatest ? kLeast<T> : kLargest<T>}}; }
  LINALG_KERNEL_CODE static State Merge(State a, State b) {
    if constexpr (std::is_integral_v<T>) {  // In the form that compilers know as a reduction.
      return {{(kGreatest ? a.at[0] < b.at[0] : b.at[0] < a.at[0]) ? b.at[0] : a.at[0]}};
    } else {
      return {{kGreatest ? Larger(b.at[0], a.at[0]) : Smaller(b.at[0], a.at[0])}};
    }
  }
  LINALG_KERNEL_CODE static void Add(State& state, T x, T /*y*/, int64_t /*index*/) { state = Merge(state, {{x}}); }
  LINALG_KERNEL_CODE static Result Finish(State state, Finishing /*finishing*/) { return state.at[0]; }
};

template <class T>
using Greatest = Extreme<T, true>;
template <class T>
using Least = Extreme<T, false>;

template <class T, bool kGreatest>
struct PlaceOfExtreme {
  using Value = Extreme<T, kGreatest>;
  struct State {
    Loaded<T> value;
    int64_t index;
  };
  using Result = int64_t;

  LINALG_KERNEL_CODE static bool Beats(Loaded<T> x, Loaded<T> y) {
    return (kGreatest ? x > y : x < y) | (HasNan(x) & !HasNan(y));
  }

  // If no element beats the start, they all equal it, and the first is the answer.
  LINALG_KERNEL_CODE static State Start() { return {Value::Start().at[0], 0}; }
  LINALG_KERNEL_CODE static State Merge(State a, State b) {
    return Beats(b.value, a.value) || (b.index < a.index && !Beats(a.value, b.value)) ? b : a;
  }
  LINALG_KERNEL_CODE static void Add(State& state, T x, T /*y*/, int64_t index) {
    if (Beats(x, state.value)) state = {x, index};
  }
  LINALG_KERNEL_CODE static Result Finish(State state, Finishing /*finishing*/) { return state.index; }
};

template <class T>
using PlaceOfGreatest = PlaceOfExtreme<T, true>;
template <class T>
using PlaceOfLeast = PlaceOfExtreme<T, false>;

template <class T>
struct OneNorm : Total<RealOf<T>> {
  LINALG_KERNEL_CODE static void Add(typename OneNorm::State& state, T x, T /*y*/, int64_t /*index*/) {
    state.at[0] += Modulus(x);
  }
};

// Squares of floats fit a double. Those of doubles go to three sums by their size, scaled as in Blue's method.
template <class T>
struct Norm : Additive<double, sizeof(RealOf<T>) == 8 ? 3 : 1> {
  using State = typename Additive<double, sizeof(RealOf<T>) == 8 ? 3 : 1>::State;
  using Result = RealOf<T>;
  static constexpr double kUp = 0x1p537;
  static constexpr double kDown = 0x1p-538;

  LINALG_KERNEL_CODE static void AddSquare(State& state, double x) {
    if constexpr (State::kParts == 3) {
      const bool is_small = fabs(x) < 0x1p-511;
      const bool is_large = fabs(x) > 0x1p486;
      const double small = (is_small ? x : 0) * kUp;
      const double large = (is_large ? x : 0) * kDown;
      state.at[1] += small * small;
      state.at[2] += large * large;
      x = is_small | is_large ? 0 : x;
    }
    state.at[0] += x * x;
  }
  LINALG_KERNEL_CODE static void Add(State& state, T x, T /*y*/, int64_t /*index*/) {
    if constexpr (kIsComplex<T>) {
      AddSquare(state, x.real());
      AddSquare(state, x.imag());
    } else {
      AddSquare(state, x);
    }
  }
  LINALG_KERNEL_CODE static Result Finish(State state, Finishing /*finishing*/) {
    if constexpr (State::kParts == 3) {
      if (state.at[2] > 0) return sqrt(state.at[2] + state.at[0] * kDown * kDown) / kDown;
      if (state.at[1] > 0) return hypot(sqrt(state.at[0]), sqrt(state.at[1]) / kUp);
    }
    return static_cast<Result>(sqrt(state.at[0]));
  }
};

// In one pass. A short run is summed as distances from its first element, and runs are merged by Chan's formula.
template <class T>
struct Variance {
  using State = Parts<double, 4>;
  using Result = T;
  enum { kCount, kOrigin, kSum, kSquares };

  // Of the distances from their mean.
  LINALG_KERNEL_CODE static double Squares(State state, double mean) {
    return Larger(state.at[kSquares] - state.at[kSum] * mean, 0.0);
  }

  LINALG_KERNEL_CODE static State Start() { return {}; }
  LINALG_KERNEL_CODE static void Add(State& state, T x, T /*y*/, int64_t /*index*/) {
    state.at[kOrigin] = state.at[kCount] == 0 ? x : state.at[kOrigin];
    const double distance = x - state.at[kOrigin];
    state.at[kCount] += 1;
    state.at[kSum] += distance;
    state.at[kSquares] += distance * distance;
  }
  LINALG_KERNEL_CODE static State Merge(State a, State b) {
    if (a.at[kCount] == 0) return b;
    if (b.at[kCount] == 0) return a;
    const double count = a.at[kCount] + b.at[kCount];
    const double mean_a = a.at[kSum] / a.at[kCount];
    const double mean_b = b.at[kSum] / b.at[kCount];
    const double gap = (b.at[kOrigin] - a.at[kOrigin]) + (mean_b - mean_a);
    const double move = gap * (b.at[kCount] / count);
    const double origin = a.at[kOrigin] + (mean_a + move);
    const double mean = (mean_a + move) - (origin - a.at[kOrigin]);  // What the new origin lost to rounding.
    const double squares = Squares(a, mean_a) + Squares(b, mean_b) + gap * move * a.at[kCount];
    return {{count, origin, count * mean, squares + count * mean * mean}};
  }
  LINALG_KERNEL_CODE static Result Finish(State state, Finishing finishing) {
    const double variance = Squares(state, state.at[kSum] / state.at[kCount]) / finishing.divisor;
    return static_cast<T>(finishing.takes_root ? sqrt(variance) : variance);
  }
};

template <class Reducer>
inline constexpr bool kIsBinary = requires {
  Reducer::kIsBinary;
};

}  // namespace linalg::arrays
