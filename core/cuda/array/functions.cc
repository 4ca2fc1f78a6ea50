// The element-wise functions of arrays, and casts.
#include "core/cuda/array/launchers.h"
#include "core/cuda/array/slicer.h"

namespace linalg::cuda {
namespace {

absl::Status Map(Function function, CudaStream& stream, const KernelCall& call) {
  const auto operands = call.arrays.first(call.arrays.size() - 1);
  FunctionCall map{function, operands.back().dtype, LoopNest(operands), {}, call.arrays.back().data};
  std::ranges::transform(operands, map.operands.begin(), &StridedArray::data);
  const auto launch = IsInteger(map.dtype)   ? LaunchIntegerFunction
                      : IsComplex(map.dtype) ? LaunchComplexFunction
                                             : LaunchRealFunction;
  return Slicer(stream, call).Run(map.nest.count, [&](Slice slice) { return launch(stream, map, slice); });
}

absl::Status Cast(CudaStream& stream, const KernelCall& call) {
  return Slicer(stream, call).Copy(ArrayCopy::Between(call.arrays[0], call.arrays[1]));
}

const Registration kKernels([](const Registry& registry) {
  for (size_t row = 0; row < kFunctions.size(); ++row) {
    const auto run = [row](DeviceStream& stream, const KernelCall& call) {
      auto& cuda_stream = static_cast<CudaStream&>(stream);
      LINALG_RETURN_IF_ERROR(cuda_stream.device().MakeCurrent());
      return Map(static_cast<Function>(row), cuda_stream, call);
    };
    registry.Insert(OperationNamed(kFunctions[row].name), {.run = run});
  }
  registry.Add<WithoutScratch<Cast>>("cast");
});

}  // namespace

cudaError_t LaunchConvert(cudaStream_t stream, int64_t count, const MatrixBatch& from, const MatrixBatch& to) {
  if (from.dtype == to.dtype) return LaunchCopy(stream, count, from, to);
  const CastCall cast = Slicer::CastCallOf(ArrayCopy::Between(count, from, to));
  return cast.nest.count == 0 ? cudaSuccess : LaunchCast(stream, cast, {0, cast.nest.count});
}

}  // namespace linalg::cuda
