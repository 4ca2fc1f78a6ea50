// Takes the values and vectors of eigh or svd out of their lanes, each item's in its own order.
#pragma once

#include <initializer_list>

#include "core/algorithms/spectrum.h"
#include "core/algorithms/team.h"
#include "core/cpu/decompositions/lanes.h"

namespace linalg::cpu {

template <class T>
struct LaneVectors {
  algorithms::View<LanesOf<T>> columns;
  MatrixBatch result;  // With no columns, if they are not wanted.
};

// `d` is what the iteration has left.
template <class T, bool kSingular, class R = Lanes<Real<T>>>
void StoreSpectrum(const R* d, algorithms::Outcome<R> outcome, Interval group, const MatrixBatch& values,
                   const MatrixBatch& info, std::initializer_list<LaneVectors<T>> sets) {
  const int n = static_cast<int>(values.rows);
  const algorithms::Spectrum<R, kSingular> spectrum{n, d, outcome.unscaling};
  for (int j = 0; j < n; ++j) {
    const R value = spectrum.Value(j);
    const R places = spectrum.Place(algorithms::Alone(), j);
    for (int64_t lane = 0; lane < group.size(); ++lane) {
      const auto place = static_cast<int64_t>(places[lane]);
      Matrix<Real<T>>::Item(values, group.begin + lane)(place, 0) = value[lane];
      for (const LaneVectors<T>& set : sets) {
        if (set.result.cols == 0) continue;
        const auto result = Matrix<T>::Item(set.result, group.begin + lane);
        for (int i = 0; i < n; ++i) result(i, place) = InLane<T>(set.columns(i, j), lane);
      }
    }
  }
  for (int64_t lane = 0; lane < group.size(); ++lane) *info.item<int32_t>(group.begin + lane) = outcome.info[lane];
}

}  // namespace linalg::cpu
