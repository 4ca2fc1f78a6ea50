// Cuts a step on arrays into launches, with checkpoints between them.
#pragma once

#include <algorithm>

#include "core/cuda/array/strided_launchers.h"
#include "core/cuda/operations.h"
#include "core/ops/array/indexing.h"

namespace linalg::cuda {

class Slicer {
 public:
  Slicer(CudaStream& stream, const KernelCall& call) : stream_(stream), call_(call) {}

  // Makes a checkpoint if so many more elements would be over a slice's worth since the last.
  absl::Status Admit(int64_t elements) {
    if (queued_ > 0 && queued_ + elements > kSliceElements) {
      queued_ = 0;
      LINALG_RETURN_IF_ERROR(stream_.Checkpoint(call_));
    }
    queued_ += elements;
    return absl::OkStatus();
  }

  // Calls launch(slice) for the slices of `count` elements, in order.
  template <class Launch>
  absl::Status Run(int64_t count, const Launch& launch) {
    for (int64_t first = 0; first < count; first += kSliceElements) {
      const int64_t length = std::min(kSliceElements, count - first);
      LINALG_RETURN_IF_ERROR(Admit(length));
      LINALG_RETURN_IF_ERROR(Check(launch(Slice{first, first + length})));
    }
    return absl::OkStatus();
  }

  // Does nothing if the two arrays are one.
  absl::Status Copy(const ArrayCopy& copy) {
    if (copy.from == copy.to) return absl::OkStatus();
    const CastCall cast = CastCallOf(copy);
    return Run(copy.nest.count, [&](Slice slice) { return LaunchCast(stream_, cast, slice); });
  }

  static CastCall CastCallOf(const ArrayCopy& copy) {
    return {copy.from, copy.to, copy.from_dtype, copy.to_dtype, copy.nest};
  }

 private:
  CudaStream& stream_;
  const KernelCall& call_;
  int64_t queued_ = 0;
};

// The plan of an operation that needs no scratch.
template <absl::Status (*kRun)(CudaStream&, const KernelCall&)>
class WithoutScratch {
 public:
  WithoutScratch(const KernelCall& call, Scratch& /*scratch*/) : call_(call) {}

  absl::Status Run(CudaStream& stream) const { return kRun(stream, call_); }

 private:
  const KernelCall& call_;
};

}  // namespace linalg::cuda
