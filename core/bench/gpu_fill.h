// Inputs made on the GPU, since uploading them would take longer than all that is measured. All wait for their work.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/verify/inputs/fill.h"

namespace linalg::bench {

cudaError_t FillOnGpu(const verify::RandomFill& fill);

// pointers[t] = first + t * item_bytes.
cudaError_t PointToItems(void** pointers, int64_t count, void* first, int64_t item_bytes);

// repeated[p] = item[p % period] + p / period * step, for p below `length`.
cudaError_t RepeatIndices(int32_t* repeated, int64_t length, const int32_t* item, int32_t period, int32_t step);

}  // namespace linalg::bench
