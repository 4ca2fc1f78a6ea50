#include "core/engine/plan/tensor_source.h"

namespace linalg {
namespace {

absl::StatusOr<View> DescribedView(const TensorSpec& spec, DType dtype, int64_t storage_count) {
  LINALG_RETURN_IF_ERROR(CheckShape(spec.shape));
  View view = View::Dense(dtype, spec.shape);
  if (!spec.strides.empty()) view.strides = spec.strides;
  view.offset = spec.offset.value_or(0);
  return CheckedView(std::move(view), storage_count);
}

absl::StatusOr<StoredTensor> FindInline(const TensorSpec& spec, const InlineData& data, bool dry_run) {
  if (!spec.dtype) return Error(Reason::kInvalidTensor, "dtype is required with data, but is missing");
  if (dry_run && data.bytes == 0) {
    LINALG_ASSIGN_OR_RETURN(const View view, DescribedView(spec, *spec.dtype, kMaxElements));
    return StoredTensor{{.bytes = view.ByteReach().end, .inline_data = &data}, view};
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
  return StoredTensor{{.bytes = data.bytes, .inline_data = &data}, std::move(view)};
}

}  // namespace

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

absl::StatusOr<StoredTensor> FindStored(const TensorSpec& spec, const std::string& owner, ResidentStore& store,
                                        bool dry_run) {
  if (const auto* data = std::get_if<InlineData>(&spec.source)) return FindInline(spec, *data, dry_run);
  LINALG_ASSIGN_OR_RETURN(const auto tensor, store.Find(owner, std::get<HandleSource>(spec.source).handle));
  LINALG_RETURN_IF_ERROR(CheckSameDType(spec, tensor->view));
  LINALG_ASSIGN_OR_RETURN(View view, ViewOfStored(spec, tensor->view));
  const Range reach = view.ByteReach();
  if (!dry_run) LINALG_RETURN_IF_ERROR(tensor->written.CheckWritten(reach));
  view.offset -= reach.begin / SizeOf(view.dtype);
  return StoredTensor{{.bytes = reach.size(), .resident = tensor, .resident_begin = reach.begin}, std::move(view)};
}

}  // namespace linalg
