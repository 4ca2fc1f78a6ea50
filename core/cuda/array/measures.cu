// count_nonzero, vecdot, the norms, var and std.
#include "core/cuda/array/reduce.cuh"

namespace linalg::cuda {

ReducerLaunchers CountLaunchers(DType dtype) { return LaunchersOf<arrays::Count, kAllDTypes>(dtype); }

ReducerLaunchers InnerProductLaunchers(DType dtype) { return LaunchersOf<arrays::InnerProduct, kNumericDTypes>(dtype); }

ReducerLaunchers NormLaunchers(DType dtype) { return LaunchersOf<arrays::Norm, kFloatingDTypes>(dtype); }

ReducerLaunchers OneNormLaunchers(DType dtype) { return LaunchersOf<arrays::OneNorm, kFloatingDTypes>(dtype); }

ReducerLaunchers VarianceLaunchers(DType dtype) { return LaunchersOf<arrays::Variance, kRealFloatingDTypes>(dtype); }

}  // namespace linalg::cuda
