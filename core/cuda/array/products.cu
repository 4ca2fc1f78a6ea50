// prod and cumulative_prod.
#include "core/cuda/array/scan.cuh"

namespace linalg::cuda {

ReducerLaunchers ProductLaunchers(DType dtype) { return LaunchersWithScanOf<arrays::Product>(dtype); }

}  // namespace linalg::cuda
