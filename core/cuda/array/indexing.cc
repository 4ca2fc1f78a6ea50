// The operations that make, move and find the elements of arrays.
#include <bit>
#include <vector>

#include "core/cuda/array/slicer.h"
#include "core/tensor/shape.h"

namespace linalg::cuda {
namespace {

// From here on, a part of a concatenation with contiguous rows is worth a launch that can pack them.
constexpr int64_t kLargePart = 1 << 20;
constexpr int64_t kLongRow = 32;

absl::Status Arange(CudaStream& stream, const KernelCall& call) {
  return Slicer(stream, call).Run(call.arrays[2].shape[0], [&](Slice slice) {
    return LaunchArange(stream, call.arrays[0], call.arrays[1], call.arrays[2], slice);
  });
}

// Where each index takes a contiguous row, makes its words twice as wide if they stay aligned.
bool WidenWords(TakeCall& take) {
  const auto axes = std::span(take.nest.axes).first(take.nest.rank);
  if (take.word_bytes == 16 || axes.empty() || axes[0].strides != LoopNest::Strides{1, 0, 0}) return false;
  int64_t steps = axes[0].size | take.stride;
  for (const LoopNest::Axis& axis : axes.subspan(1)) steps |= axis.strides[0];
  const uintptr_t addresses = reinterpret_cast<uintptr_t>(take.x) | reinterpret_cast<uintptr_t>(take.y);
  if (steps % 2 != 0 || addresses % (2 * take.word_bytes) != 0) return false;
  take.word_bytes *= 2;
  take.stride /= 2;
  take.nest.count /= 2;
  axes[0].size /= 2;
  for (LoopNest::Axis& axis : axes.subspan(1)) axis.strides[0] /= 2;
  return true;
}

absl::Status Take(CudaStream& stream, const KernelCall& call) {
  const IndexedAxis axis = IndexedAxis::OfTake(call.arrays, *call.attributes);
  const StridedArray& x = call.arrays[0];
  TakeCall take{.nest = axis.nest,
                .size = axis.size,
                .stride = axis.stride,
                .word_bytes = SizeOf(x.dtype),
                .x = x.data,
                .indices = call.arrays[1].as<int64_t>(),
                .y = call.arrays[2].data,
                .guard = call.index_guard};
  while (WidenWords(take)) {
  }
  return Slicer(stream, call).Run(take.nest.count, [&](Slice slice) { return LaunchTake(stream, take, slice); });
}

ScatterCall ScatterCallOf(const KernelCall& call) {
  const IndexedAxis axis = IndexedAxis::OfScatter(call.arrays, *call.attributes);
  const StridedArray& indices = call.arrays[1];
  return {axis.nest,
          {indices.as<int64_t>(), indices.strides[0], axis.size, axis.stride, call.index_guard},
          call.arrays[3].dtype,
          call.arrays[2].data,
          call.arrays[3].data};
}

class IndexPut {
 public:
  IndexPut(const KernelCall& call, Scratch& scratch)
      : call_(call), scatter_(ScatterCallOf(call)), owners_(scratch.Take<uint64_t>(scatter_.targets.size)) {}

  absl::Status Run(CudaStream& stream) const {
    Slicer slicer(stream, call_);
    LINALG_RETURN_IF_ERROR(slicer.Copy(ArrayCopy::Between(call_.arrays[0], call_.arrays[3])));
    for (const bool clears : {true, false}) {
      LINALG_RETURN_IF_ERROR(slicer.Run(call_.arrays[1].shape[0], [&](Slice slice) {
        return LaunchClaim(stream, scatter_.targets, clears, owners_, slice);
      }));
    }
    return slicer.Run(scatter_.nest.count, [&](Slice slice) { return LaunchPut(stream, scatter_, owners_, slice); });
  }

 private:
  const KernelCall& call_;
  ScatterCall scatter_;
  uint64_t* owners_;
};

class IndexAdd {
 public:
  IndexAdd(const KernelCall& call, Scratch& scratch) : call_(call), scatter_(ScatterCallOf(call)) {
    const int64_t numbers = ElementCount(call.arrays[3].shape) * (IsComplex(scatter_.dtype) ? 2 : 1);
    sums_.high = scratch.Take<double>(numbers);
    if (call.is_repeatable && !IsInteger(scatter_.dtype)) {
      sums_.low = scratch.Take<double>(numbers);
      sums_.exponents = scratch.Take<int32_t>(numbers);
      // So that a sum stays exact even if every index is the same.
      const int count_bits = std::bit_width(static_cast<uint64_t>(call.arrays[1].shape[0]));
      sums_.fold_bits = std::max(std::numeric_limits<double>::digits - count_bits, 1);
    }
    sum_bytes_ = scratch.used_bytes();
  }

  absl::Status Run(CudaStream& stream) const {
    Slicer slicer(stream, call_);
    const auto scatter = [&](bool finds_exponents) {
      return slicer.Run(scatter_.nest.count, [&](Slice slice) {
        return LaunchScatterSums(stream, scatter_, sums_, finds_exponents, slice);
      });
    };
    LINALG_RETURN_IF_ERROR(Check(cudaMemsetAsync(call_.scratch, 0, sum_bytes_, stream)));
    if (sums_.exponents != nullptr) LINALG_RETURN_IF_ERROR(scatter(true));
    LINALG_RETURN_IF_ERROR(scatter(false));
    const LoopNest nest(call_.arrays.first(1));
    return slicer.Run(nest.count, [&](Slice slice) {
      return LaunchAddSums(stream, call_.arrays[0], nest, sums_, scatter_.y, slice);
    });
  }

 private:
  const KernelCall& call_;
  ScatterCall scatter_;
  ScatteredSums sums_;
  int64_t sum_bytes_ = 0;
};

absl::Status Assign(CudaStream& stream, const KernelCall& call) {
  Slicer slicer(stream, call);
  const ArrayCopy values = AssignCopy(call.arrays, *call.attributes);
  if (values.nest.count < ElementCount(call.arrays[2].shape)) {
    LINALG_RETURN_IF_ERROR(slicer.Copy(ArrayCopy::Between(call.arrays[0], call.arrays[2])));
  }
  return slicer.Copy(values);
}

bool CanBeJoint(const ArrayCopy& copy) {
  const LoopNest& nest = copy.nest;
  const bool has_rows = nest.axes[0].strides[1] == 1 && nest.axes[0].size >= kLongRow;
  return copy.from_dtype == copy.to_dtype && nest.rank <= kMostJointAxes &&
         nest.count <= (has_rows ? kLargePart : kMostJointElements);
}

absl::Status Concat(CudaStream& stream, const KernelCall& call) {
  const int axis = AxisOf(*call.attributes, call.arrays.back().rank());
  const size_t operands = call.arrays.size() - 1;
  Slicer slicer(stream, call);
  std::vector<CastCall> joint;
  joint.reserve(std::min(operands, kMostJointCopies));
  int64_t position = 0;
  for (size_t operand = 0; operand < operands; position += call.arrays[operand++].shape[axis]) {
    const ArrayCopy copy = ConcatCopy(call.arrays, axis, operand, position);
    if (copy.nest.count == 0) continue;
    if (!CanBeJoint(copy)) {
      LINALG_RETURN_IF_ERROR(slicer.Copy(copy));
      continue;
    }
    LINALG_RETURN_IF_ERROR(slicer.Admit(copy.nest.count));
    joint.push_back(Slicer::CastCallOf(copy));
    if (joint.size() < kMostJointCopies) continue;
    LINALG_RETURN_IF_ERROR(Check(LaunchJointCopies(stream, joint)));
    joint.clear();
  }
  return joint.empty() ? absl::OkStatus() : Check(LaunchJointCopies(stream, joint));
}

class Nonzero {
 public:
  Nonzero(const KernelCall& call, Scratch& scratch)
      : call_(call),
        nonzero_{.nest = LoopNest(call.arrays.first(1)),
                 .flags = call.arrays[0].as<uint8_t>(),
                 .positions = call.arrays[1].as<int64_t>(),
                 .length = call.arrays[1].shape[0],
                 .counts = scratch.Take<int32_t>(kMostNonzeroChunks),
                 .found = scratch.Take<int64_t>(2)} {}

  absl::Status Run(CudaStream& stream) const {
    const auto launch = [&](Slice slice) { return LaunchNonzero(stream, nonzero_, slice); };
    LINALG_RETURN_IF_ERROR(Slicer(stream, call_).Run(nonzero_.nest.count, launch));
    return Check(LaunchNonzeroPadding(stream, nonzero_));
  }

 private:
  const KernelCall& call_;
  NonzeroCall nonzero_;
};

absl::Status Search(CudaStream& stream, const KernelCall& call) {
  const LoopNest nest(call.arrays.subspan(1, 1));
  const bool right = call.attributes->At<bool>("right");
  return Slicer(stream, call).Run(nest.count, [&](Slice slice) {
    return LaunchSearch(stream, call.arrays[0], call.arrays[1], nest, right, call.arrays[2].as<int64_t>(), slice);
  });
}

const Registration kKernels([](const Registry& registry) {
  registry.Add<WithoutScratch<Arange>>("arange");
  registry.Add<WithoutScratch<Take>>("take");
  registry.Add<IndexPut>("index_put");
  registry.Add<IndexAdd>("index_add");
  registry.Add<WithoutScratch<Assign>>("assign");
  registry.Add<WithoutScratch<Concat>>("concat");
  registry.Add<Nonzero>("nonzero");
  registry.Add<WithoutScratch<Search>>("searchsorted");
});

}  // namespace
}  // namespace linalg::cuda
