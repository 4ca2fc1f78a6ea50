#include "core/engine/pattern_analyzer.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "core/engine/plan/tensor_source.h"
#include "core/engine/run/execution.h"
#include "core/engine/store/transfer.h"
#include "core/sparse/analysis.h"
#include "core/tensor/strided_copy.h"

namespace linalg {
namespace {

TensorSpec InlineCopyOf(const std::shared_ptr<ResidentTensor>& tensor) {
  const auto gather = [tensor](std::byte* to) { std::copy_n(tensor->buffer.data(), tensor->buffer.size(), to); };
  return {
      .dtype = tensor->view.dtype, .shape = tensor->view.shape, .source = InlineData{tensor->buffer.size(), gather}};
}

}  // namespace

// An index array, checked but not yet read.
struct PatternAnalyzer::IndexSource {
  View view;  // Of the bytes in `range`.
  Range range;
  const InlineData* data = nullptr;
  std::shared_ptr<ResidentTensor> resident;
};

absl::StatusOr<std::shared_ptr<ResidentTensor>> PatternAnalyzer::Analyze(const PatternSpec& spec,
                                                                         std::optional<Device> device) const {
  int64_t bytes = 0;
  const auto resolve = [&](std::string_view name, const TensorSpec& array) -> absl::StatusOr<IndexSource> {
    absl::StatusOr<IndexSource> source = Resolve(array);
    if (!source.ok()) return WithContext(source.status(), name);
    bytes += source->range.size() + source->view.bytes();
    return source;
  };
  LINALG_ASSIGN_OR_RETURN(const auto sources, spec.Map<IndexSource>(resolve));
  const auto measure = [](std::string_view, const IndexSource& source) -> absl::StatusOr<IndexArray> {
    return IndexArray{source.view.dtype, source.view.count()};
  };
  LINALG_ASSIGN_OR_RETURN(const int64_t stored, StoredValues(*sources.Map<IndexArray>(measure)));
  LINALG_ASSIGN_OR_RETURN(const Reservation memory,
                          ReserveWorking(bytes + AnalysisBytes(spec.rows, spec.columns, stored)));

  std::vector<Buffer> held;
  const auto read = [&](std::string_view, const IndexSource& source) -> absl::StatusOr<IndexArray> {
    LINALG_ASSIGN_OR_RETURN(held.emplace_back(), ReadDensely(source));
    return IndexArray{source.view.dtype, source.view.count(), held.back().data()};
  };
  LINALG_ASSIGN_OR_RETURN(const PatternArrays arrays, sources.Map<IndexArray>(read));
  LINALG_ASSIGN_OR_RETURN(const AnalyzedPattern analyzed, linalg::Analyze(arrays, [&] { return caller_.CheckStop(); }));

  LINALG_ASSIGN_OR_RETURN(auto tensor, AllocateVector(DType::kInt32, std::ssize(analyzed.tables), device));
  tensor->pattern = analyzed.info;
  const Range whole{0, tensor->view.bytes()};
  LINALG_ASSIGN_OR_RETURN(const StreamPool::Lease stream, StreamFor(tensor->device, whole.size()));
  LINALG_RETURN_IF_ERROR(
      WriteOnce(*stream, reinterpret_cast<const std::byte*>(analyzed.tables.data()), *tensor, whole));
  return tensor;
}

absl::StatusOr<PatternSpec> PatternAnalyzer::Convert(const ResidentTensor& analysis,
                                                     const ConversionTarget& target) const {
  const PatternInfo& info = *analysis.pattern;
  LINALG_ASSIGN_OR_RETURN(const Reservation memory, ReserveWorking(analysis.view.bytes() + ConversionBytes(info)));
  LINALG_ASSIGN_OR_RETURN(const Buffer tables, BytesOnHost(analysis, {0, analysis.view.bytes()}));

  std::vector<std::shared_ptr<ResidentTensor>> arrays;  // In the order that Map() visits them.
  const auto allocate = [&](DType dtype, int64_t size) -> absl::StatusOr<void*> {
    LINALG_ASSIGN_OR_RETURN(arrays.emplace_back(), AllocateVector(dtype, size, Device::kCpu));
    return arrays.back()->buffer.data();
  };
  const Pattern source(info, reinterpret_cast<const int32_t*>(tables.data()));
  LINALG_ASSIGN_OR_RETURN(const PatternArrays converted, linalg::Convert(source, target, allocate));
  size_t next = 0;
  return converted.Map<TensorSpec>(
      [&](std::string_view, const IndexArray&) -> absl::StatusOr<TensorSpec> { return InlineCopyOf(arrays[next++]); });
}

absl::StatusOr<PatternAnalyzer::IndexSource> PatternAnalyzer::Resolve(const TensorSpec& spec) const {
  LINALG_RETURN_IF_ERROR(limits_.CheckRank(spec.shape.size()));
  if (const auto* data = std::get_if<InlineData>(&spec.source)) {
    LINALG_ASSIGN_OR_RETURN(InlineView checked, ViewOfInline(spec, *data, /*dry_run=*/false));
    return IndexSource{.view = std::move(checked.view), .range = {0, checked.bytes}, .data = data};
  }
  const auto* handle = std::get_if<HandleSource>(&spec.source);
  if (handle == nullptr) {
    return Error(Reason::kInvalidProgram, "a pattern is analysed before its program runs, so this cannot be a ref");
  }
  LINALG_ASSIGN_OR_RETURN(std::shared_ptr<ResidentTensor> tensor, store_.Find(caller_.name, handle->handle));
  LINALG_ASSIGN_OR_RETURN(ResidentView part, ViewOfResident(spec, *tensor, /*dry_run=*/false));
  return IndexSource{.view = std::move(part.view), .range = part.reach, .resident = std::move(tensor)};
}

absl::StatusOr<Buffer> PatternAnalyzer::ReadDensely(const IndexSource& source) const {
  if (source.view.count() == 0) return Buffer();
  LINALG_ASSIGN_OR_RETURN(
      Buffer stored, source.resident ? BytesOnHost(*source.resident, source.range) : AllocateHost(source.range.size()));
  if (source.data != nullptr) source.data->gather(stored.data());
  const View dense = View::Dense(source.view.dtype, source.view.shape);
  if (source.view == dense) return stored;
  LINALG_ASSIGN_OR_RETURN(Buffer copy, AllocateHost(dense.bytes()));
  StridedCopy(stored.data(), source.view, copy.data(), dense);
  return copy;
}

absl::StatusOr<Buffer> PatternAnalyzer::BytesOnHost(const ResidentTensor& tensor, Range range) const {
  Buffer bytes = tensor.buffer.Slice(range.begin, range.size());
  if (tensor.device == Device::kCpu) return bytes;
  LINALG_ASSIGN_OR_RETURN(Buffer copy, AllocateHost(bytes.size()));
  LINALG_ASSIGN_OR_RETURN(const StreamPool::Lease stream, StreamFor(tensor.device, bytes.size()));
  LINALG_RETURN_IF_ERROR(stream->Copy(copy.data(), bytes.data(), bytes.size()));
  LINALG_RETURN_IF_ERROR(stream->Wait());
  return copy;
}

absl::StatusOr<std::shared_ptr<ResidentTensor>> PatternAnalyzer::AllocateVector(DType dtype, int64_t size,
                                                                                std::optional<Device> device) const {
  const View view = View::Dense(dtype, {size});
  LINALG_ASSIGN_OR_RETURN(Reservation quota, quotas_.Reserve(caller_.name, ResidentCharge(view.bytes())));
  LINALG_ASSIGN_OR_RETURN(auto tensor, AllocateResident(view, device, resources_));
  tensor->quota = std::move(quota);
  return tensor;
}

absl::StatusOr<Reservation> PatternAnalyzer::ReserveWorking(int64_t bytes) const {
  return resources_.cpu->working(resources_.SizeOf(bytes, 0)).Reserve(bytes, caller_);
}

absl::StatusOr<StreamPool::Lease> PatternAnalyzer::StreamFor(Device device, int64_t bytes) const {
  return resources_.on(device).streams(resources_.SizeOf(bytes, 0)).Acquire(caller_);
}

}  // namespace linalg
