#include "core/engine/run/tiled_step.h"

#include <algorithm>

#include "core/engine/fusion/grouping.h"
#include "core/ops/registry.h"
#include "core/ops/solvers/triangle_check.h"
#include "core/ops/solvers/triangles.h"

namespace linalg {
namespace {

// Not by count(), which can overflow for an operand broadcast over the batch.
bool IsEmpty(const View& view) { return std::find(view.shape.begin(), view.shape.end(), 0) != view.shape.end(); }

// `view` has batch axes, then rows and columns.
MatrixBatch BatchOf(const View& view, size_t axis, std::span<const int64_t> index, std::byte* storage) {
  const size_t rows = view.rank() - 2;
  MatrixBatch batch{.data = storage, .dtype = view.dtype, .rows = view.shape[rows], .cols = view.shape[rows + 1]};
  if (IsEmpty(view)) return batch;
  batch.item_stride = view.strides[axis];
  batch.row_stride = view.strides[rows];
  batch.col_stride = view.strides[rows + 1];
  int64_t offset = view.offset;
  for (size_t i = 0; i < index.size(); ++i) offset += index[i] * view.strides[i];
  if (storage != nullptr) batch.data = storage + offset * SizeOf(view.dtype);
  return batch;
}

// Merges the batch axes of `views`, leaving at least one, and returns the longest.
size_t FlattenBatch(std::span<View> views) {
  const size_t rank = CoalesceAxes(views, views[0].rank() - 2);
  if (rank == 0) {
    for (View& view : views) {
      view.strides.insert(view.strides.begin(), view.count());
      view.shape.insert(view.shape.begin(), 1);
    }
    return 0;
  }
  const Dims& shape = views[0].shape;
  size_t longest = 0;
  for (size_t axis = 1; axis < rank; ++axis) {
    if (shape[axis] >= shape[longest]) longest = axis;
  }
  return longest;
}

// Calls visit(index of the first item, count) for each tile along `axis`, at each index of the other batch axes.
template <class Visit>
absl::Status ForEachTile(const View& view, size_t axis, int64_t tile_items, const Visit& visit) {
  Dims outer_shape(view.shape.begin(), view.shape.end() - 2);
  const int64_t items = std::exchange(outer_shape[axis], 1);
  Dims outer(outer_shape.size(), 0);
  do {
    for (Dims index = outer; index[axis] < items; index[axis] += tile_items) {
      LINALG_RETURN_IF_ERROR(visit(index, std::min(tile_items, items - index[axis])));
    }
  } while (NextIndex(outer, outer_shape));
  return absl::OkStatus();
}

// The index in `batch` of the item that has `index` once its axes are merged into `merged`.
Dims UnmergedIndex(std::span<const int64_t> index, std::span<const int64_t> merged, Dims batch) {
  int64_t flat = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) flat = flat * merged[axis] + index[axis];
  for (size_t axis = batch.size(); axis-- > 0;) {
    const int64_t size = batch[axis];
    batch[axis] = flat % size;
    flat /= size;
  }
  return batch;
}

absl::StatusOr<const Kernel*> FindKernel(const Backend& backend, const Operation& operation, DType dtype) {
  const auto found = backend.kernels().find({operation.name, dtype});
  if (found != backend.kernels().end()) return &found->second;
  return Error(Reason::kUnknownOperation, "{}: {} has no kernel for {}", operation.name, backend.info().description,
               NameOf(dtype));
}

}  // namespace

absl::StatusOr<TiledStep> TiledStep::Create(const PlannedStep& step, const Backend& backend, int64_t scratch_limit,
                                            bool is_contended) {
  TiledStep tiled;
  tiled.step_ = &step;
  if (step.fused) {
    tiled.scratch_bytes_ = step.fused->kernel->scratch_bytes();
    return tiled;
  }
  LINALG_ASSIGN_OR_RETURN(tiled.kernel_, FindKernel(backend, *step.operation, step.binding.dtype));
  if (step.binding.triangle_check) {
    LINALG_ASSIGN_OR_RETURN(tiled.inspect_triangles_,
                            FindKernel(backend, OperationNamed("inspect_triangles"), step.binding.dtype));
  }
  tiled.tile_indices_ = std::max<int64_t>(backend.info().tile_bytes / SizeOf(DType::kInt32), 1);
  const auto is_empty = [](const Value& result) { return result.view.count() == 0; };
  if (std::all_of(step.results.begin(), step.results.end(), is_empty)) return tiled;
  if (step.operation->takes_arrays()) {
    const Effort effort = EffortOf({&step, 1});
    tiled.items_ = 1;
    tiled.tiles_per_item_ = std::max(effort.flops / std::max(backend.info().tile_flops, 1.0),
                                     effort.touched_bytes / std::max<int64_t>(backend.info().tile_bytes, 1));
    tiled.scratch_bytes_ = tiled.kernel_->scratch_bytes(tiled.CallFor(tiled.ArraysIn({}), {}));
    return tiled;
  }
  tiled.views_.reserve(step.binding.operands.size() + step.results.size());
  for (const std::optional<BoundOperand>& operand : step.binding.operands) {
    if (operand) tiled.views_.push_back(operand->view);
  }
  for (size_t i = 0; i < step.results.size(); ++i) {
    tiled.views_.push_back(AsMatrices(step.results[i].view, step.binding.results[i].core_rank));
  }
  tiled.axis_ = FlattenBatch(tiled.views_);
  tiled.items_ = tiled.views_[0].shape[tiled.axis_];
  // The host's kernels give way by themselves.
  const bool is_device = backend.info().device_memory_bytes > 0;
  tiled.ChooseTileSize(backend.info(), scratch_limit, is_contended && is_device ? kContendedTile : 1);
  return tiled;
}

TiledStep::Arrays TiledStep::ArraysIn(std::span<const Buffer> buffers) const {
  Arrays arrays;
  const auto add = [&](size_t buffer, const View& view) {
    std::byte* data = buffers.empty() || IsEmpty(view) ? nullptr : buffers[buffer].data();
    arrays.push_back(
        {data == nullptr ? data : data + view.offset * SizeOf(view.dtype), view.dtype, view.shape, view.strides});
  };
  for (size_t i = 0; i < step_->operand_buffers.size(); ++i) {
    add(step_->operand_buffers[i], step_->binding.operands[i]->view);
  }
  add(step_->results[0].buffer_index, step_->results[0].view);
  return arrays;
}

KernelCall TiledStep::CallFor(const Arrays& arrays, KernelCall common) const {
  common.arrays = arrays;
  common.operation = step_->operation->name;
  common.attributes = &step_->binding.attributes;
  return common;
}

void TiledStep::ChooseTileSize(const BackendInfo& info, int64_t scratch_limit, double most_tiles) {
  double item_bytes = 0;
  for (const View& view : views_) {
    if (view.strides[axis_] != 0) item_bytes += ElementCount(std::span(view.shape).last(2)) * SizeOf(view.dtype);
  }
  // Every tile factors a broadcast matrix again, so a tile's solves should cost at least as much as that.
  const double shared_flops = views_[0].strides[axis_] == 0 ? step_->binding.first_operand_flops : 0;
  const double flops_share =
      (step_->binding.item_flops - shared_flops) / std::max({info.tile_flops, shared_flops, 1.0});
  tiles_per_item_ = std::max(flops_share, item_bytes / std::max<int64_t>(info.tile_bytes, 1));
  tile_items_ = tiles_per_item_ * items_ <= most_tiles ? items_ : std::max<int64_t>(1, most_tiles / tiles_per_item_);
  while (true) {
    const int64_t tiles = (items_ + tile_items_ - 1) / tile_items_;
    tile_items_ = (items_ + tiles - 1) / tiles;  // Evenly, so that the last is not a runt.
    scratch_bytes_ = ScratchFor(tile_items_);
    if (const int64_t last = items_ % tile_items_; last > 0) {
      scratch_bytes_ = std::max(scratch_bytes_, ScratchFor(last));
    }
    if (scratch_bytes_ <= scratch_limit || tile_items_ == 1) return;
    tile_items_ /= 2;
  }
}

int64_t TiledStep::ScratchFor(int64_t count) const {
  return kernel_->scratch_bytes ? kernel_->scratch_bytes(CallFor(BatchesAt({}, {}), count)) : 0;
}

TiledStep::Batches TiledStep::BatchesAt(std::span<const int64_t> index, std::span<const Buffer> buffers) const {
  Batches batches;
  auto view = views_.begin();
  const auto add = [&](size_t buffer_index) {
    batches.push_back(BatchOf(*view++, axis_, index, buffers.empty() ? nullptr : buffers[buffer_index].data()));
  };
  for (size_t i = 0; i < step_->binding.operands.size(); ++i) {
    if (const std::optional<BoundOperand>& operand = step_->binding.operands[i]) {
      add(step_->operand_buffers[i]);
      batches.back().conjugate = operand->conjugate;
    } else {
      batches.push_back({.present = false});
    }
  }
  for (const Value& result : step_->results) add(result.buffer_index);
  return batches;
}

KernelCall TiledStep::CallFor(const Batches& batches, int64_t count) const {
  const size_t operands = step_->binding.operands.size();
  return {.count = count,
          .operands = std::span(batches).first(operands),
          .results = std::span(batches).subspan(operands),
          .attributes = &step_->binding.attributes,
          .patterns = step_->binding.patterns};
}

absl::Status TiledStep::CheckIndices(const IndexRule& rule, Throttle& throttle, std::span<const Buffer> buffers) const {
  View view = step_->binding.operands[rule.operand]->view;
  const size_t entries = view.rank() - 2;
  view = view.Sliced(entries, {rule.first, rule.first + rule.count});
  if (IsEmpty(view)) return absl::OkStatus();
  if (rule.count > 1) view.strides[entries] *= rule.step;
  for (size_t axis = 0; axis <= entries; ++axis) {
    if (view.strides[axis] == 0) view.shape[axis] = 1;  // What is broadcast is checked once.
  }
  const Dims batch(view.shape.begin(), view.shape.end() - 2);
  const size_t axis = FlattenBatch({&view, 1});
  // Overlapping strides can make a few bytes into any number of indices, so these go by tiles too.
  const int64_t per_item = view.shape[view.rank() - 2];
  const int64_t tile_items = std::max<int64_t>(tile_indices_ / per_item, 1);
  return ForEachTile(view, axis, tile_items, [&](Dims index, int64_t count) -> absl::Status {
    LINALG_RETURN_IF_ERROR(throttle.Allow(1.0 * count * per_item / tile_indices_));
    const MatrixBatch indices = BatchOf(view, axis, index, buffers[step_->operand_buffers[rule.operand]].data());
    LINALG_ASSIGN_OR_RETURN(const std::optional<IndexFault> fault,
                            throttle.stream().FindIndexFault(indices, count, rule.lowest, rule.highest));
    if (!fault) return absl::OkStatus();
    index[axis] += fault->item;
    Dims position = UnmergedIndex(index, view.shape, batch);
    position.push_back(rule.first + fault->position * rule.step);
    const std::string_view name = step_->operation->signature.operands[rule.operand].name;
    return Error(Reason::kIndexOutOfRange, "{}: {} must be from {} to {}, but {}{} is {}", step_->operation->name, name,
                 rule.lowest, rule.highest, name, FormatDims(position), fault->value);
  });
}

// The faults go where the step will then write `info`.
absl::Status TiledStep::CheckTriangle(const TriangleCheck& check, size_t operand, DeviceStream& stream,
                                      const KernelCall& call) const {
  const MatrixBatch a = check.read == Triangle::kLower ? call.operands[operand] : call.operands[operand].Transposed();
  const Attributes attributes = Attributes().Set("hermitian", check.hermitian);
  const int64_t count = DistinctItems(a, call.count);
  const MatrixBatch& faults = call.results[FindParameter(step_->operation->signature.results, "info").value_or(0)];
  LINALG_RETURN_IF_ERROR(inspect_triangles_->run(stream, {.count = count,
                                                          .operands = {&a, 1},
                                                          .results = {&faults, 1},
                                                          .attributes = &attributes,
                                                          .check_stop = call.check_stop}));
  LINALG_ASSIGN_OR_RETURN(const std::optional<IndexFault> fault,
                          stream.FindIndexFault(faults, count, kNoTriangleFault, kNoTriangleFault));
  if (!fault) return absl::OkStatus();
  const Operation& operation = *step_->operation;
  const std::string_view name = operation.signature.operands[operand].name;
  if (fault->value == kNotHermitian) {
    return Error(Reason::kInvalidParameter,
                 "{}: {} must be {}, but holds a matrix that is not; to read only one triangle, name the triangle",
                 operation.name, name, IsComplex(a.dtype) ? "Hermitian" : "symmetric");
  }
  if (!call.attributes->IsDeclared("triangle")) {
    return Error(Reason::kInvalidParameter,
                 "{}: with hermitian, the lower triangle is read, but {} holds a matrix that is upper triangular",
                 operation.name, name);
  }
  const bool lower = StoredTriangle(*call.attributes) == Triangle::kLower;
  return Error(Reason::kInvalidParameter,
               "{}: the {} triangle is read by default, but {} holds a matrix that is {} triangular; name the triangle",
               operation.name, lower ? "lower" : "upper", name, lower ? "upper" : "lower");
}

absl::Status TiledStep::RunFused(Throttle& throttle, std::span<const Buffer> buffers, const KernelCall& common) const {
  absl::InlinedVector<std::byte*, 16> data;
  for (const size_t buffer : step_->operand_buffers) data.push_back(buffers[buffer].data());
  for (const Value& result : step_->results) data.push_back(buffers[result.buffer_index].data());
  return step_->fused->kernel->Run(throttle.stream(),
                                   {data, common, [&](double tiles) { return throttle.Allow(tiles); }});
}

absl::Status TiledStep::Run(Throttle& throttle, std::span<const Buffer> buffers, KernelCall common) const {
  if (step_->fused) return RunFused(throttle, buffers, common);
  if (const std::optional<IndexRule>& rule = step_->binding.index_rule) {
    LINALG_RETURN_IF_ERROR(CheckIndices(*rule, throttle, buffers));
  }
  if (items_ == 0) return absl::OkStatus();
  if (step_->operation->takes_arrays()) {
    LINALG_RETURN_IF_ERROR(throttle.Allow(tiles_per_item_));
    return kernel_->run(throttle.stream(), CallFor(ArraysIn(buffers), common));
  }

  return ForEachTile(views_[0], axis_, tile_items_, [&](const Dims& index, int64_t count) {
    LINALG_RETURN_IF_ERROR(throttle.Allow(count * tiles_per_item_));
    const Batches batches = BatchesAt(index, buffers);
    KernelCall call = CallFor(batches, count);
    call.scratch = common.scratch;
    call.check_stop = common.check_stop;
    if (const std::optional<TriangleCheck>& check = step_->binding.triangle_check) {
      const std::vector<Parameter>& operands = step_->operation->signature.operands;
      for (size_t i = 0; i < call.operands.size(); ++i) {
        if (!call.operands[i].present || operands[i].axes != operands[0].axes)
          continue;  // The b of eigh is read as a is.
        LINALG_RETURN_IF_ERROR(CheckTriangle(*check, i, throttle.stream(), call));
      }
    }
    return kernel_->run(throttle.stream(), call);
  });
}

}  // namespace linalg
