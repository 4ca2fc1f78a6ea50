// max, min, argmax, argmin, any and all.
#include "core/cuda/array/reduce.cuh"

namespace linalg::cuda {

ReducerLaunchers GreatestLaunchers(DType dtype) { return LaunchersOf<arrays::Greatest, kOrderedDTypes>(dtype); }

ReducerLaunchers LeastLaunchers(DType dtype) { return LaunchersOf<arrays::Least, kOrderedDTypes>(dtype); }

ReducerLaunchers PlaceOfGreatestLaunchers(DType dtype) {
  return LaunchersOf<arrays::PlaceOfGreatest, kOrderedDTypes>(dtype);
}

ReducerLaunchers PlaceOfLeastLaunchers(DType dtype) { return LaunchersOf<arrays::PlaceOfLeast, kOrderedDTypes>(dtype); }

}  // namespace linalg::cuda
