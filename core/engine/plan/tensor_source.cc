#include "core/engine/plan/tensor_source.h"

#include "core/tensor/error.h"

namespace linalg {
namespace {

absl::StatusOr<View> DescribedView(const TensorSpec& spec, DType dtype, int64_t storage_count) {
  LINALG_RETURN_IF_ERROR(CheckShape(spec.shape));
  View view = View::Dense(dtype, spec.shape);
  if (!spec.strides.empty()) view.strides = spec.strides;
  view.offset = spec.offset.value_or(0);
  return CheckedView(std::move(view), storage_count);
}

}  // namespace

absl::StatusOr<InlineView> ViewOfInline(const TensorSpec& spec, const InlineData& data, bool dry_run) {
  if (!spec.dtype) return Error(Reason::kInvalidTensor, "dtype is required with data, but is missing");
  if (dry_run && data.bytes == 0) {
    LINALG_ASSIGN_OR_RETURN(const View view, DescribedView(spec, *spec.dtype, kMaxElements));
    return InlineView{view, view.ByteReach().end};
  }
  LINALG_RETURN_IF_ERROR(CheckShape(spec.shape));
  const int64_t width = SizeOf(*spec.dtype);
  const int64_t dense_bytes = ElementCount(spec.shape) * width;
  if (spec.strides.empty() && !spec.offset && data.bytes != dense_bytes) {
    return Error(Reason::kInvalidTensor, "{} of shape {} needs {} bytes of data, but has {}", NameOf(*spec.dtype),
                 FormatDims(spec.shape), dense_bytes, data.bytes);
  }
  if (data.bytes % width != 0) {
    return Error(Reason::kInvalidTensor, "data must hold whole {} elements of {} bytes, but has {} bytes",
                 NameOf(*spec.dtype), width, data.bytes);
  }
  LINALG_ASSIGN_OR_RETURN(View view, DescribedView(spec, *spec.dtype, data.bytes / width));
  return InlineView{std::move(view), data.bytes};
}

bool NamesWhole(const TensorSpec& spec, const View& whole) {
  return spec.strides.empty() && !spec.offset && (spec.shape.empty() || spec.shape == whole.shape);
}

absl::Status CheckSameDType(const TensorSpec& spec, const View& whole) {
  if (spec.dtype.value_or(whole.dtype) == whole.dtype) return absl::OkStatus();
  return Error(Reason::kUnsupportedDtype, "dtype says {}, but the tensor it names is {}; nothing is converted unasked",
               NameOf(*spec.dtype), NameOf(whole.dtype));
}

absl::StatusOr<View> ViewOfStored(const TensorSpec& spec, const View& whole) {
  if (NamesWhole(spec, whole)) return whole;
  if (spec.strides.empty() && !spec.shape.empty() && !whole.IsDense(Layout::kRowMajor)) {
    return Error(Reason::kInvalidTensor, "a view of a column-major tensor needs strides, but has none");
  }
  LINALG_ASSIGN_OR_RETURN(View view, DescribedView(spec, whole.dtype, whole.count()));
  // Without strides or an offset a shape is a reshape, and one that drops elements is far likelier a slip than a slice.
  if (spec.strides.empty() && !spec.offset && view.count() != whole.count()) {
    return Error(Reason::kInvalidTensor, "shape {} does not cover the tensor of shape {}; give an offset to take part",
                 FormatDims(view.shape), FormatDims(whole.shape));
  }
  view.offset += whole.offset;
  return view;
}

absl::StatusOr<ResidentView> ViewOfResident(const TensorSpec& spec, const ResidentTensor& tensor, bool dry_run) {
  LINALG_RETURN_IF_ERROR(CheckSameDType(spec, tensor.view));
  LINALG_ASSIGN_OR_RETURN(View view, ViewOfStored(spec, tensor.view));
  const Range reach = view.ByteReach();
  if (!dry_run) LINALG_RETURN_IF_ERROR(tensor.written.CheckWritten(reach));
  view.offset -= reach.begin / SizeOf(view.dtype);
  return ResidentView{std::move(view), reach};
}

}  // namespace linalg
