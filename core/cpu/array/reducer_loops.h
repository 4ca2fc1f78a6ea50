// A reducer's loops over contiguous elements, behind pointers, so that one driver serves every reducer and type.
#pragma once

#include <algorithm>
#include <array>

#include "core/algorithms/array/indices.h"
#include "core/algorithms/array/reducers.h"
#include "core/cpu/scalar.h"
#include "core/ops/array/reductions.h"

namespace linalg::cpu {

// A dense tile of the operands. Its first element has this index among those that are reduced.
struct ReducedTile {
  const std::byte* x;
  const std::byte* y;
  int64_t rows;
  int64_t columns;
  int64_t first_index;
};

struct ReducerLoops {
  int64_t state_bytes;
  DType result_dtype;
  void (*start)(std::byte* states, int64_t count);
  void (*add_rows)(std::byte* states, ReducedTile tile);     // Each row goes to a state of its own.
  void (*add_columns)(std::byte* states, ReducedTile tile);  // Each column does.
  void (*merge)(std::byte* states, const std::byte* later, int64_t count);
  void (*finish)(const std::byte* states, int64_t count, Finishing finishing, std::byte* results);
};

template <class Reducer, class T>
class LoopsOf {
 public:
  static constexpr ReducerLoops Table() {
    return {sizeof(State), DTypeOf<Result>(), Start, AddRows, AddColumns, Merge, Finish};
  }

  // Of one contiguous run.
  static typename Reducer::State Total(const Loaded<T>* x, const Loaded<T>* y, int64_t count, int64_t first_index) {
    State total = Reducer::Start();
    int64_t done = 0;
    if constexpr (kFindsPlace) {
      // Two passes in vectors beat one that branches.
      total.value = LoopsOf<typename Reducer::Value, T>::Total(x, y, count, 0).at[0];
      const auto is_it = [&](int64_t i) {
        const auto value = static_cast<T>(x[i]);
        return (value == static_cast<T>(total.value)) | arrays::HasNan(value);
      };
      constexpr int64_t kStretch = 256 / sizeof(T);
      int64_t first = 0;
      for (; first + kStretch < count; first += kStretch) {
        arrays::Unsigned<sizeof(T)> found = 0;
#pragma GCC unroll 1
        for (int64_t i = 0; i < kStretch; ++i) found |= is_it(first + i) ? 1 : 0;
        if (found != 0) break;
      }
      while (!is_it(first)) ++first;
      total.index = first_index + first;
      return total;
    } else if constexpr (!std::is_integral_v<typename State::Element>) {
      // The compiler reorders a loop over integers by itself.
      constexpr int64_t kLanes = 128 / sizeof(typename State::Element);
      done = count / kLanes * kLanes;
      if (done > 0) total = TotalInLanes<kLanes>(x, y, done);
    }
    for (int64_t i = done; i < count; ++i) Add(total, x, y, i, first_index + i);
    return total;
  }

 private:
  using State = typename Reducer::State;
  using Result = typename Reducer::Result;
  static constexpr bool kFindsPlace = requires(State state) { state.index; };

  static T At(const Loaded<T>* x, int64_t i) {
    if constexpr (kIsComplex<T>) {
      return {reinterpret_cast<const Real<T>*>(x)[2 * i], reinterpret_cast<const Real<T>*>(x)[2 * i + 1]};
    } else {
      return static_cast<T>(x[i]);
    }
  }

  static void Add(State& state, const Loaded<T>* x, const Loaded<T>* y, int64_t i, int64_t index) {
    Reducer::Add(state, At(x, i), arrays::kIsBinary<Reducer> ? At(y, i) : T(), index);
  }

  template <int64_t kLanes>
  struct Lanes {
    State Get(int64_t lane) const {
      State state;
      for (int k = 0; k < State::kParts; ++k) state.at[k] = parts[k][lane];
      return state;
    }
    void Set(int64_t lane, State state) {
      for (int k = 0; k < State::kParts; ++k) parts[k][lane] = state.at[k];
    }
    template <int64_t kHalf = kLanes / 2>
    State Merged() {
#pragma GCC unroll 1
      for (int64_t lane = 0; lane < kHalf; ++lane) Set(lane, Reducer::Merge(Get(lane), Get(lane + kHalf)));
      if constexpr (kHalf > 1) return Merged<kHalf / 2>();
      return Get(0);
    }

    std::array<std::array<typename State::Element, kLanes>, State::kParts> parts;
  };

  template <int64_t kLanes>
  static State TotalInLanes(const Loaded<T>* x, const Loaded<T>* y, int64_t count) {
    Lanes<kLanes> lanes;
    for (int64_t lane = 0; lane < kLanes; ++lane) lanes.Set(lane, Reducer::Start());
    for (int64_t i = 0; i < count; i += kLanes) {
      // Unrolled first, it would be left in scalars.
#pragma GCC unroll 1
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        State state = lanes.Get(lane);
        Add(state, x, y, i + lane, 0);
        lanes.Set(lane, state);
      }
    }
    return lanes.Merged();
  }

  static const Loaded<T>* RowOf(const std::byte* data, const ReducedTile& tile, int64_t row) {
    return reinterpret_cast<const Loaded<T>*>(data) + row * tile.columns;
  }

  static void Start(std::byte* states, int64_t count) {
    std::fill_n(reinterpret_cast<State*>(states), count, Reducer::Start());
  }

  [[gnu::flatten]] static void AddRows(std::byte* states, ReducedTile tile) {
    for (int64_t row = 0; row < tile.rows; ++row) {
      State& state = reinterpret_cast<State*>(states)[row];
      if constexpr (kFindsPlace) {
        // Most later blocks hold nothing better, and need no search.
        const auto best = [&] {
          return LoopsOf<typename Reducer::Value, T>::Total(RowOf(tile.x, tile, row), nullptr, tile.columns, 0);
        };
        if (state.index > 0 && !Reducer::Beats(best().at[0], state.value)) continue;
      }
      state = Reducer::Merge(state,
                             Total(RowOf(tile.x, tile, row), RowOf(tile.y, tile, row), tile.columns, tile.first_index));
    }
  }

  [[gnu::flatten]] static void AddColumns(std::byte* __restrict states, ReducedTile tile) {
    const auto add = [&](int64_t row) {
      for (int64_t i = 0; i < tile.columns; ++i) {
        Add(reinterpret_cast<State*>(states)[i], RowOf(tile.x, tile, row), RowOf(tile.y, tile, row), i,
            tile.first_index + row);
      }
    };
    // GCC joins the rows in pairs, and makes no vector loop for the one or two that are left.
    if (tile.rows <= 2) {
      add(0);
      if (tile.rows == 2) add(1);
      return;
    }
    for (int64_t row = 0; row < tile.rows; ++row) add(row);
  }

  static void Merge(std::byte* __restrict states, const std::byte* __restrict later, int64_t count) {
    auto* const merged = reinterpret_cast<State*>(states);
    for (int64_t i = 0; i < count; ++i) merged[i] = Reducer::Merge(merged[i], reinterpret_cast<const State*>(later)[i]);
  }

  static void Finish(const std::byte* __restrict states, int64_t count, Finishing finishing,
                     std::byte* __restrict results) {
    for (int64_t i = 0; i < count; ++i) {
      reinterpret_cast<Loaded<Result>*>(results)[i] =
          Reducer::Finish(reinterpret_cast<const State*>(states)[i], finishing);
    }
  }
};

}  // namespace linalg::cpu
