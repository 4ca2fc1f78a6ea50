// sum, mean and cumulative_sum.
#include "core/cuda/array/scan.cuh"

namespace linalg::cuda {

ReducerLaunchers SumLaunchers(DType dtype) { return LaunchersWithScanOf<arrays::Sum>(dtype); }

}  // namespace linalg::cuda
