// Recording steps, and sending them in the background. evaluation.cc has the rest of LazyGraph.
#include "client/cpp/lazy/lazy_graph.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "client/cpp/net/cluster.h"
#include "client/cpp/net/lease.h"
#include "client/cpp/record/host_array.h"

namespace linalgd::internal {
namespace {

using linalg::Error;

// Steps are queued from the first count on, when one is like the first of them. The programs of a loop are then alike
// too, and each finds the blocks of memory that the last one freed.
constexpr size_t kFewestQueuedSteps = 384;
constexpr size_t kMostQueuedSteps = 768;
constexpr size_t kMostQueuedPrograms = 2;
// Of the arrays in the client that pending steps use, since those must fit in a message.
constexpr int64_t kMostLocalBytes = 2 << 20;

bool IsGone(const std::weak_ptr<LazyStep>& step) { return step.expired(); }

LazySteps Living(const std::vector<std::weak_ptr<LazyStep>>& steps) {
  LazySteps living;
  for (const std::weak_ptr<LazyStep>& step : steps) {
    if (std::shared_ptr<LazyStep> held = step.lock()) living.push_back(std::move(held));
  }
  return living;
}

// The results that none of the steps uses.
ArrayValues EndsOf(const LazySteps& steps) {
  std::set<const ArrayValue*> used;
  ArrayValues ends;
  for (const std::shared_ptr<LazyStep>& step : steps) {
    for (const Resident& operand : step->operands) used.insert(operand.value().get());
    for (const std::weak_ptr<ArrayValue>& result : step->results) ends.push_back(result.lock());
  }
  std::erase_if(ends, [&](const std::shared_ptr<ArrayValue>& value) { return !value || used.contains(value.get()); });
  return ends;
}

// The results that something other than these steps refers to.
ArrayValues HeldResultsOf(const LazySteps& steps) {
  absl::flat_hash_map<const ArrayValue*, int64_t> reads;
  for (const std::shared_ptr<LazyStep>& step : steps) {
    for (const Resident& operand : step->operands) ++reads[operand.value().get()];
  }
  ArrayValues held;
  for (const std::shared_ptr<LazyStep>& step : steps) {
    for (const std::weak_ptr<ArrayValue>& result : step->results) {
      std::shared_ptr<ArrayValue> value = result.lock();
      if (value && value.use_count() > reads[value.get()] + 1) held.push_back(std::move(value));
    }
  }
  return held;
}

}  // namespace

LazyGraph::LazyGraph(const Client& client, std::shared_ptr<Cluster> cluster)
    : link_(std::make_shared<Link>(Link{client, std::move(cluster)})),
      large_bytes_(link_->cluster->budgets().working_bytes) {}

void LazyGraph::Close() {
  std::vector<ArrayValues> held;  // They hold this graph in turn.
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  held.reserve(queued_.size());
  for (Queued& queued : queued_) held.push_back(std::move(queued.held));
  const std::shared_ptr<const Link> link = std::move(link_);
  const std::jthread worker = std::move(worker_);
  changed_.notify_all();
  lock.unlock();
}

void LazyGraph::set_options(const CallOptions& call) {
  const std::lock_guard lock(mutex_);
  options_ = call;
}

absl::Status LazyGraph::Block(Embedding::Work work) const {
  if (embedding_.block && !is_closed_) return embedding_.block(work);
  std::unique_lock lock(mutex_);
  const CallOptions call = options_;
  lock.unlock();
  return work(call);
}

Resident LazyGraph::Local(DType dtype, const Dims& shape, std::string bytes) {
  auto value = std::make_shared<ArrayValue>();
  value->graph = shared_from_this();
  value->dtype = dtype;
  value->shape = shape;
  value->local = std::move(bytes);
  return {std::move(value), View::Dense(dtype, shape)};
}

Resident LazyGraph::FromHost(const HostArray& array) {
  if (!array.status.ok()) return Resident::Refused(array.status);
  const View& view = array.view;
  if (view.bytes() <= kLargestInlineBytes) {
    std::string bytes(view.bytes(), '\0');
    if (!bytes.empty())
      Gather(array, Box::Whole(view.shape), Layout::kRowMajor, reinterpret_cast<std::byte*>(bytes.data()));
    return Local(view.dtype, view.shape, std::move(bytes));
  }
  Resident copy;
  const absl::Status status = Block([&](const CallOptions& call) -> absl::Status {
    const std::shared_ptr<const Link> link = (Lock(), link_);
    if (!link) return Error(Reason::kUnknownHandle, "the client is closed");
    absl::StatusOr<Resident> put = link->client.Put(Input(array), call);
    if (HasReason(put.status(), Reason::kResidentFull) && Drain(call)) put = link->client.Put(Input(array), call);
    if (!absl::IsResourceExhausted(put.status()) || array.list) {
      LINALG_ASSIGN_OR_RETURN(copy, std::move(put));
      return absl::OkStatus();
    }
    copy = {std::make_shared<ArrayValue>(), view};
    ArrayValue& value = *copy.value();
    value.dtype = view.dtype;
    value.shape = view.shape;
    value.host = std::make_unique<StreamedArray>(StreamedArray{array, HashOfContents(array)});
    value.is_streamed = true;
    return absl::OkStatus();
  });
  if (!status.ok()) return Resident::Refused(status);
  Adopt(copy);
  return copy;
}

LazyGraph::Results LazyGraph::Record(const std::shared_ptr<LazyStep>& step) {
  const absl::StatusOr<linalg::Binding> binding = BindStep(*step);
  Results results;
  absl::Status status = binding.status();
  if (status.ok()) status = Join(step, *binding, results);
  if (status.ok()) return results;
  if (const std::string_view name = step->operation->name; !binding.ok() && name != step->origin.label) {
    status =
        linalg::ErrorWithReasonName(status.code(), ReasonName(status),
                                    std::string(step->origin.label).append(std::string(status.message()), name.size()));
  }
  return Results(step->operation->signature.results.size(), Resident::Refused(status));
}

absl::Status LazyGraph::Join(const std::shared_ptr<LazyStep>& step, const linalg::Binding& binding, Results& results) {
  if (step->origin.spoiled != Spoiled::kNever)
    step->info_bytes = linalg::ElementCount(binding.batch) * SizeOf(DType::kInt32);
  const size_t kind = absl::HashOf(step->operation, binding.results[0].shape, step->origin.place);
  std::unique_lock lock(mutex_);
  // Once all earlier steps have run, a job that is recorded again is cut where it was before.
  while (!pending_.empty() && IsGone(pending_.back())) pending_.pop_back();
  if (pending_.empty()) pending_bytes_ = 0;
  const bool repeats = pending_.size() >= kFewestQueuedSteps && kind == first_kind_;
  if (repeats || pending_.size() >= kMostQueuedSteps || pending_bytes_ > large_bytes_) {
    lock.unlock();
    LINALG_RETURN_IF_ERROR(QueuePending());
    lock.lock();
  }
  for (const Resident& operand : step->operands) {
    ArrayValue& value = *operand.value();
    if (value.graph.get() != this) {
      return Error(Reason::kInvalidParameter, "{}: the arrays belong to different clients; move one to the other's",
                   step->origin.label);
    }
    if (value.IsReleased()) return Error(Reason::kUnknownHandle, "the array was released, or its client closed");
    step->reads_streamed |= value.is_streamed;
    if (std::exchange(value.is_operand, true)) continue;
    if (value.lease) {
      value.lease->DeferRelease(value.bytes());
      pending_bytes_ += value.bytes();
    } else if (value.local) {
      pending_bytes_ += value.bytes() * std::max<int64_t>(large_bytes_ / kMostLocalBytes, 1);
    }
  }
  for (const linalg::BoundResult& bound : binding.results) {
    auto value = std::make_shared<ArrayValue>();
    value->graph = step->operands[0].value()->graph;
    value->dtype = bound.dtype;
    value->shape = bound.shape;
    value->step = step;
    value->is_streamed = step->reads_streamed && value->bytes() > large_bytes_;
    step->results.emplace_back(value);
    results.emplace_back(std::move(value), View::Dense(bound.dtype, bound.shape));
  }
  step->number = ++last_number_;
  if (step->reads_streamed) {
    if (streaming_.size() == streaming_.capacity()) std::erase_if(streaming_, IsGone);
    streaming_.push_back(step);
    return absl::OkStatus();
  }
  if (pending_.empty()) first_kind_ = kind;
  pending_.push_back(step);
  return absl::OkStatus();
}

absl::Status LazyGraph::QueuePending() {
  std::unique_lock lock(mutex_);
  std::erase_if(pending_, IsGone);
  if (pending_.size() < kFewestQueuedSteps / 2 && pending_bytes_ <= large_bytes_) return absl::OkStatus();
  if (queued_.size() >= kMostQueuedPrograms) {
    lock.unlock();
    LINALG_RETURN_IF_ERROR(Block([this](const CallOptions& call) {
      std::unique_lock waiting(mutex_);
      return Wait(waiting, call, [this] { return queued_.size() < kMostQueuedPrograms; });
    }));
    lock.lock();
  }
  // Going on in silence would let the graph grow without end.
  LINALG_RETURN_IF_ERROR(std::exchange(background_error_, {}));
  if (is_closed_) return absl::OkStatus();
  ArrayValues held = HeldResultsOf(Living(pending_));
  queued_.push_back({std::exchange(pending_, {}), std::move(held)});
  pending_bytes_ = 0;
  if (!worker_.joinable()) worker_ = std::jthread(std::bind_front(&LazyGraph::RunQueued, this));
  changed_.notify_all();
  return absl::OkStatus();
}

void LazyGraph::RunQueued(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !queued_.empty(); }) && !is_closed_) {
    Queued queued = std::move(queued_.front());
    const CallOptions call{.timeout = options_.timeout, .stop = stop};
    lock.unlock();
    const absl::Status status = ComputeWhatFits(queued.steps, call, std::move(queued.held));
    lock.lock();
    background_error_ = status;
    queued_.pop_front();
    ++programs_run_;
    changed_.notify_all();
  }
}

// An array that can never fit stays pending, and fails only its own reader, unless a long chain of steps is growing on
// it.
absl::Status LazyGraph::ComputeWhatFits(const WeakSteps& steps, const CallOptions& call, ArrayValues held) {
  absl::Status status = Compute(Living(steps), {}, call);
  held.clear();
  if (!absl::IsResourceExhausted(status)) return status;
  for (ArrayValues ends = (Lock(), EndsOf(Living(steps))); const std::shared_ptr<ArrayValue>& value : ends) {
    status = Compute({}, {.targets = {value}}, call);
    if (status.ok()) continue;
    const std::lock_guard lock(mutex_);
    if (!HasReason(status, Reason::kTooLarge) || WithAncestors({}, {value}).size() >= kMostQueuedSteps) return status;
  }
  return absl::OkStatus();
}

bool LazyGraph::Drain(const CallOptions& call) {
  std::unique_lock lock(mutex_);
  const bool had_queued = !queued_.empty();
  if (!Wait(lock, call, [this] { return queued_.empty(); }).ok()) return false;
  const WeakSteps steps = pending_;
  lock.unlock();
  return std::ranges::all_of(steps, IsGone) ? had_queued : ComputeWhatFits(steps, call).ok();
}

// Those that depend on `operand`, and are small enough to keep.
ArrayValues LazyGraph::StreamedResultsOf(const ArrayValue& operand) {
  std::set<const ArrayValue*> dependent = {&operand};
  const auto depends = [&](const Resident& array) { return dependent.contains(array.value().get()); };
  ArrayValues small;
  for (const std::shared_ptr<LazyStep>& step : WithAncestors(Living(streaming_), {})) {
    if (std::ranges::none_of(step->operands, depends)) continue;
    for (const std::weak_ptr<ArrayValue>& result : step->results) {
      const std::shared_ptr<ArrayValue> value = result.lock();
      if (value && dependent.insert(value.get()).second && !value->is_streamed) small.push_back(value);
    }
  }
  return small;
}

void LazyGraph::Forget(ArrayValue& value) {
  if ((Lock(), value.is_operand && !value.is_released)) {
    Block([&](const CallOptions& call) {
      Drain(call);
      ArrayValues streamed = (Lock(), StreamedResultsOf(value));
      return Evaluate(std::move(streamed), call);
    }).IgnoreError();
  }
  const std::lock_guard lock(mutex_);
  value.is_released = true;
}

bool LazyGraph::HasExpired(const Resident& array) const {
  const std::shared_ptr<Lease> lease = (Lock(), array.value()->lease);
  if (!lease) return false;
  v1::ListTensorsRequest request;
  request.set_page_size(1);
  request.set_page_token(lease->handle().substr(0, lease->handle().size() - 1));  // The handle comes next after it.
  v1::ListTensorsResponse reply;
  const CallContext briefly = CallContext().LimitedTo(std::chrono::seconds(1));
  if (!lease->daemon()->Quick().Call("ListTensors", briefly, request, reply).ok()) return false;
  return reply.tensors().empty() || reply.tensors(0).tensor().handle() != lease->handle();
}

}  // namespace linalgd::internal
