#include "client/cpp/chunks/job.h"

#include "absl/strings/match.h"
#include "client/cpp/chunks/step_message.h"
#include "client/cpp/lazy/array_value.h"
#include "client/cpp/record/pattern_state.h"
#include "core/tensor/random_hex.h"
#include "proto/wire/tensors.h"

namespace linalgd::internal {
namespace {

using linalg::Error;

void AddNonzeros(std::span<const int32_t> info, FailedItem first, std::vector<FailedItem>& nonzeros) {
  for (int64_t i = 0; i < std::ssize(info); ++i) {
    if (info[i] != 0) nonzeros.push_back({first.step, first.item + i, info[i]});
  }
}

// Of a reply's `info` for so many items, from `first` on.
absl::Status AddNonzeros(const v1::NamedTensor& output, const Payloads& payloads, int64_t items, FailedItem first,
                         std::vector<FailedItem>& nonzeros) {
  if (!output.has_nonzeros()) {
    std::vector<int32_t> info(items);
    LINALG_RETURN_IF_ERROR(Unpack(payloads.Of(output.tensor().data()), Describe(info), Box::Whole({items})));
    AddNonzeros(info, first, nonzeros);
    return absl::OkStatus();
  }
  const linalg::wire::Payload& list = payloads.Of(output.nonzeros().data());
  if (list.size == 0) return absl::OkStatus();
  std::vector<int64_t> pairs(list.size / 16 * 2);
  LINALG_RETURN_IF_ERROR(Unpack(list, Describe(pairs), Box::Whole({std::ssize(pairs)})));
  for (size_t i = 0; i < pairs.size(); i += 2) {
    if (pairs[i] < 0 || pairs[i] >= items) return Error(Reason::kInternal, "the daemon listed item {}", pairs[i]);
    nonzeros.push_back({first.step, first.item + pairs[i], static_cast<int32_t>(pairs[i + 1])});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Job>> Job::Create(const Graph& graph, const Budgets& budgets,
                                                 const CallOptions& options) {
  LINALG_RETURN_IF_ERROR(graph.status);
  auto job = std::make_unique<Job>(graph, budgets, options);
  LINALG_RETURN_IF_ERROR(job->FindPinned());
  LINALG_RETURN_IF_ERROR(job->PrepareDestinations());
  std::vector<size_t> fetched;
  // An `info` is mostly an empty list, so it shapes the chunks only if all of it might not fit a reply.
  int64_t room_for_infos = budgets.inline_bytes / 2;
  for (const Destination& destination : job->destinations_) {
    if (destination.info_step && (room_for_infos -= graph.nodes[destination.node].view.bytes()) >= 0) continue;
    if (destination.keep == nullptr) fetched.push_back(destination.node);
  }
  job->plan_.emplace(graph, fetched, budgets);
  // One request with one reply has read all its inputs before it writes anything, and is never repeated after that.
  if (!job->IsOneMessage()) LINALG_RETURN_IF_ERROR(job->CopyOverlappedInputs());
  if (job->keeps()) job->request_id_ = linalg::RandomHex();
  return job;
}

absl::Status Job::FindPinned() {
  for (const Node& node : graph_.nodes) {
    const auto* tensor = std::get_if<Resident>(&node.source);
    if (tensor == nullptr) continue;
    LINALG_RETURN_IF_ERROR(CheckNotReleased(*tensor));
    const std::shared_ptr<Daemon>& daemon = tensor->lease()->daemon();
    if (!pinned_) pinned_ = daemon;
    if (daemon != pinned_ && daemon->instance_id() != pinned_->instance_id()) {
      return Error(Reason::kWrongInstance, "a call's resident tensors must be on one daemon, but are on {} and {}",
                   pinned_->address(), daemon->address());
    }
  }
  return absl::OkStatus();
}

absl::Status Job::PrepareDestinations() {
  for (const Stored& stored : graph_.stored) {
    Destination& destination = destinations_.emplace_back(Destination{.node = stored.node});
    if (auto* const* keep = std::get_if<Resident*>(&stored.destination.destination())) {
      destination.keep = *keep;
      destination.axes = &stored.axes;
      continue;
    }
    const Node& node = graph_.nodes[stored.node];
    const View view = Arranged(node.view, stored.axes);
    destination.target = std::get<Output::Prepare>(stored.destination.destination())(view.shape);
    absl::StatusOr<HostArray> array = AsDestination(destination.target.array, view);
    if (array.ok() && stored.axes) array = Unarranged(*std::move(array), *stored.axes, node.view.shape);
    if (!array.ok()) return linalg::WithContext(array.status(), node.ref);
    destination.target.array = *std::move(array);
  }
  if (options_.omit_info) return absl::OkStatus();
  for (const Step& step : graph_.steps) {
    for (size_t i = 0; step.is_reported && i < step.results.size(); ++i) {
      if (step.operation->signature.results[i].is_report) AddReportDestination(step, step.results[i]);
    }
  }
  return absl::OkStatus();
}

void Job::AddReportDestination(const Step& step, const Argument& result) {
  const View& view = graph_.nodes[result.node].view;
  const auto add_to = [&](auto& reports) {
    auto* elements = reports.emplace_back(view.count()).data();
    destinations_.push_back({.node = result.node, .target = {Describe(Dense(elements, view.shape))}});
  };
  if (result.name == "info") {
    return destinations_.push_back({.node = result.node, .info_step = infos_.AddStep(*step.operation, view.count())});
  }
  if (result.name == "symbolic_row") return add_to(report_.symbolic_rows);
  if (result.name == "numeric_row") return add_to(report_.numeric_rows);
  if (result.name == "iterations") return add_to(report_.iteration_counts);
  if (result.name == "residual") return add_to(report_.residuals);
  if (result.name == "backward_error") return add_to(report_.backward_errors);
  if (result.name == "rcond") return add_to(report_.rconds);
  if (result.name == "error_bound") return add_to(report_.error_bounds);
}

absl::Status Job::CopyOverlappedInputs() {
  std::vector<const HostArray*> written;
  for (const Destination& destination : destinations_) {
    if (destination.keep == nullptr && !destination.info_step) written.push_back(&destination.target.array);
  }
  const Footprint footprint(written);
  for (size_t node = 0; node < graph_.nodes.size(); ++node) {
    const auto* array = std::get_if<HostArray>(&graph_.nodes[node].source);
    if (array == nullptr || !footprint.Overlaps(*array)) continue;
    LINALG_ASSIGN_OR_RETURN(copies_[node], Cloned(*array));
  }
  return absl::OkStatus();
}

bool Job::IsOneMessage() const { return plan_->count() == 1 && !IsOversized(); }

bool Job::IsBrief() const {
  double work = 0;  // Flops and bytes.
  for (const Step& step : graph_.steps) work += step.flops;
  for (const Node& node : graph_.nodes) work += node.view.bytes();
  const bool on_gpu = budgets_.has_gpu && options_.device != Device::kCpu;
  // How long sparse work takes depends on more than its size.
  return IsOneMessage() && work <= (IsSparse() ? 4e6 : on_gpu ? 2e10 : 1e8);
}

bool Job::IsSparse() const {
  return std::any_of(graph_.nodes.begin(), graph_.nodes.end(), std::mem_fn(&Node::pattern));
}

// A few chunks leave threads over.
int Job::CopyThreads() const {
  return static_cast<int>(std::max<int64_t>(budgets_.connections * 3 / 2 / plan_->count(), 1));
}

bool Job::keeps() const {
  return std::any_of(destinations_.begin(), destinations_.end(),
                     [](const Destination& destination) { return destination.keep != nullptr; });
}

const HostArray& Job::HostInput(size_t node) const {
  const auto copy = copies_.find(node);
  return copy != copies_.end() ? copy->second : std::get<HostArray>(graph_.nodes[node].source);
}

ResidentOptions Job::Temporary() const { return ResidentOptions::Temporary(options_.device); }

absl::Status Job::AllocateKept(const std::shared_ptr<Daemon>& daemon, const CallContext& call_context) {
  for (size_t index = 0; index < destinations_.size(); ++index) {
    Destination& destination = destinations_[index];
    if (destination.keep == nullptr) continue;
    destination.kept = {};  // An earlier attempt's, which would take room.
    const View& view = graph_.nodes[destination.node].view;
    const ResidentOptions resident_options{options_.device, options_.idle_expiry,
                                           fmt::format("{}/{}", request_id_, index)};
    LINALG_ASSIGN_OR_RETURN(
        destination.kept, Allocate(daemon, view.dtype, view.shape, Layout::kRowMajor, resident_options, call_context));
    request_id_ = linalg::RandomHex();  // Or a later attempt would get this tensor again, after releasing it.
  }
  items_done_ = 0;
  infos_.Clear();
  return absl::OkStatus();
}

absl::StatusOr<Resident> Job::SharedInput(size_t node, const std::shared_ptr<Daemon>& daemon,
                                          const CallContext& call_context) {
  std::unique_lock map_lock(mutex_);
  SharedInputs& shared = shared_[daemon];
  map_lock.unlock();

  std::unique_lock lock(shared.mutex, std::defer_lock);
  while (!lock.try_lock_for(kWaitSlice)) LINALG_RETURN_IF_ERROR(call_context.Check());
  if (std::pair life(daemon->instance_id(), generation_.load()); life != shared.life) {
    shared.tensors.clear();
    shared.life = std::move(life);
  }
  if (!shared.tensors.contains(node)) {
    const HostArray& array = HostInput(node);
    auto tensor = Upload(daemon, array, Box::Whole(array.view.shape), Temporary(), budgets_, call_context);
    if (!tensor.ok() && !absl::IsResourceExhausted(tensor.status())) return tensor;
    shared.tensors[node] = tensor.value_or(Resident());
  }
  return shared.tensors[node];
}

absl::StatusOr<std::vector<ChunkRequest::Sent>> Job::AddInputs(ChunkRequest& chunk_request,
                                                               const std::shared_ptr<Daemon>& daemon,
                                                               const CallContext& call_context) {
  std::vector<ChunkRequest::Sent> sent;
  int64_t room = budgets_.inline_bytes;
  for (size_t index = 0; index < graph_.nodes.size(); ++index) {
    const Node& node = graph_.nodes[index];
    if (std::holds_alternative<std::monostate>(node.source)) continue;
    v1::NamedTensor& input = *chunk_request.request.mutable_run()->mutable_program()->add_inputs();
    input.set_name(node.ref);
    v1::Tensor& message = *input.mutable_tensor();
    if (const PatternState* pattern = node.pattern()) {
      const ResidentOptions resident_options =
          options_.idle_expiry ? ResidentOptions{options_.device, options_.idle_expiry} : Temporary();
      LINALG_ASSIGN_OR_RETURN(auto analysis, pattern->analyses.On(daemon, resident_options, budgets_, call_context));
      message.set_handle(analysis->handle());
      chunk_request.analyses.emplace_back(pattern, std::move(analysis));
      continue;
    }
    const Box part = plan_->PartOf(index, chunk_request.chunk);

    Resident whole;
    if (const auto* tensor = std::get_if<Resident>(&node.source)) whole = *tensor;
    if (plan_->IsShared(index)) {
      LINALG_ASSIGN_OR_RETURN(whole, SharedInput(index, daemon, call_context));
      chunk_request.uploaded.push_back(whole);
    }
    if (!whole.empty()) {
      message.set_handle(whole.handle());
      DescribeView(Within(whole.view(), part), message);
      continue;
    }
    const HostArray& array = HostInput(index);
    if (const int64_t bytes = linalg::ElementCount(part.shape) * SizeOf(node.view.dtype); bytes <= room) {
      room -= bytes;
      sent.push_back({&array, part, &message});
    } else {
      LINALG_ASSIGN_OR_RETURN(const Resident tensor, Upload(daemon, array, part, Temporary(), budgets_, call_context));
      message.set_handle(chunk_request.uploaded.emplace_back(tensor).handle());
    }
  }
  return sent;
}

std::vector<ChunkRequest::Returned> Job::AddOutputs(ChunkRequest& chunk_request) const {
  const auto part_of = [&](const Destination& destination) {
    const View& view = graph_.nodes[destination.node].view;
    return Within(View::Dense(view.dtype, view.shape), plan_->PartOf(destination.node, chunk_request.chunk));
  };
  int64_t room = budgets_.inline_bytes;
  if (IsOversized()) {
    int64_t bytes = 0;
    for (const Destination& destination : destinations_) {
      if (!destination.info_step && destination.keep == nullptr) bytes += part_of(destination).bytes();
    }
    // Temporaries are renewed only once the reply has named them, so it must arrive quickly even on a slow link.
    if (bytes > room) room = std::min<int64_t>(room, 64 << 10);
  }
  std::vector<ChunkRequest::Returned> returned;
  int64_t room_for_infos = budgets_.inline_bytes / 2;
  for (size_t index = 0; index < destinations_.size(); ++index) {
    const Destination& destination = destinations_[index];
    if (!plan_->IsFirstWithItsPart(destination.node, chunk_request.chunk)) continue;
    chunk_request.destinations.push_back(index);
    v1::Output& output = *chunk_request.request.mutable_run()->mutable_program()->add_outputs();
    output.set_ref(graph_.nodes[destination.node].ref);
    const View part = part_of(destination);
    if (destination.info_step) {
      if ((room_for_infos -= part.bytes()) >= 0) {
        output.set_nonzeros(true);
      } else {
        Temporary().SetLife(*output.mutable_keep());
      }
    } else if (destination.keep == nullptr) {
      output.set_layout(linalg::wire::ToProto(NaturalLayout(destination.target.array.view)));
      if (part.bytes() <= room) {
        room -= part.bytes();
        returned.push_back({part.bytes(), &output});
      } else {
        Temporary().SetLife(*output.mutable_keep());
      }
    } else if (plan_->count() == 1) {
      ResidentOptions{.idle_expiry = options_.idle_expiry}.SetLife(*output.mutable_keep());
    } else {
      output.mutable_write()->set_handle(destination.kept.handle());
      output.mutable_write()->set_offset(part.count() == 0 ? 0 : part.offset);
    }
  }
  return returned;
}

absl::StatusOr<ChunkRequest> Job::Begin(int64_t chunk, const std::shared_ptr<Daemon>& daemon,
                                        const CallContext& call_context) {
  ChunkRequest chunk_request{.chunk = (*plan_)[chunk]};
  v1::RunRequest& request = *chunk_request.request.mutable_run();
  request.mutable_options()->set_device(ToProto(options_.device));
  request.mutable_options()->set_omit_info(true);
  // With inputs uploaded anew, a repeat would be a different request.
  if (IsOneMessage()) request.mutable_options()->set_request_id(request_id_);
  const bool is_packed = graph_.analysed && plan_->count() == 1;
  if (!is_packed) AddSteps(graph_, *plan_, chunk_request.chunk, *request.mutable_program());
  const absl::StatusOr<std::vector<ChunkRequest::Sent>> sent = AddInputs(chunk_request, daemon, call_context);
  if (!sent.ok()) return Explain(chunk_request, sent.status());
  LINALG_RETURN_IF_ERROR(
      chunk_request.Attach(*sent, AddOutputs(chunk_request), daemon->regions(), CopyThreads(), call_context));
  if (is_packed)
    request.mutable_program()->set_packed_steps(chunk_request.attachments.Add(PackedStepsOf(graph_, *plan_)));
  return chunk_request;
}

absl::Status Job::Complete(const ChunkRequest& chunk_request, const v1::RunResponse& reply, const Payloads& payloads,
                           const std::shared_ptr<Daemon>& daemon, const CallContext& call_context) {
  const auto& asked = chunk_request.request.run().program().outputs();
  if (reply.outputs_size() != asked.size()) {
    return Error(Reason::kInternal, "the daemon sent {} outputs for {}", reply.outputs_size(), asked.size());
  }
  // Every new handle gets its owner before anything can fail.
  std::vector<std::shared_ptr<Lease>> leases(asked.size());
  for (int i = 0; i < asked.size(); ++i) {
    if (!asked[i].has_keep()) continue;
    leases[i] = std::make_shared<Lease>(daemon, reply.outputs(i).tensor().handle(), asked[i].keep().temporary());
  }
  call_context.NoteProgressOn(daemon->Quick().link());
  std::vector<FailedItem> nonzeros;
  for (int i = 0; i < asked.size(); ++i) {
    if (asked[i].has_write()) continue;
    Destination& destination = destinations_[chunk_request.destinations[i]];
    const View& whole = graph_.nodes[destination.node].view;
    const Box part = plan_->PartOf(destination.node, chunk_request.chunk);
    const Layout layout = linalg::wire::FromProto(asked[i].layout());
    const Resident tensor = leases[i] ? Resident(leases[i], View::Dense(whole.dtype, part.shape, layout)) : Resident();
    const auto download = [&](const HostArray& array, const Box& box) {
      return Explain(chunk_request, Download(tensor, array, box, budgets_, call_context));
    };
    if (destination.info_step) {
      const View items = Within(View::Dense(whole.dtype, whole.shape), part);
      const FailedItem first{*destination.info_step, items.offset};
      if (tensor.empty()) {
        LINALG_RETURN_IF_ERROR(AddNonzeros(reply.outputs(i), payloads, items.count(), first, nonzeros));
      } else {
        std::vector<int32_t> info(items.count());
        LINALG_RETURN_IF_ERROR(download(Describe(Dense(info.data(), part.shape)), Box::Whole(part.shape)));
        AddNonzeros(info, first, nonzeros);
      }
    } else if (tensor.empty()) {
      LINALG_RETURN_IF_ERROR(chunk_request.Unpack(i, reply, payloads, destination.target.array, part, CopyThreads()));
    } else if (destination.keep != nullptr) {
      destination.kept = tensor;
    } else {
      LINALG_RETURN_IF_ERROR(download(destination.target.array, part));
    }
  }
  const v1::Execution& execution = reply.execution();
  const std::lock_guard lock(mutex_);
  infos_.Add(nonzeros);
  const bool on_gpu = execution.device() == v1::DEVICE_GPU;
  ++(on_gpu ? report_.gpu_chunks : report_.cpu_chunks);
  ++report_.chunks[{daemon->address(), on_gpu ? Device::kGpu : Device::kCpu}];
  report_.reserved_bytes =
      std::max(report_.reserved_bytes, reply.cost().working_bytes() + reply.cost().resident_bytes());
  report_.queue_seconds += execution.queue_seconds();
  report_.copy_seconds += execution.copy_seconds();
  report_.compute_seconds += execution.compute_seconds();
  items_done_ += linalg::ElementCount(chunk_request.chunk.shape);
  if (options_.progress) options_.progress(items_done_, linalg::ElementCount(plan_->batch()));
  return absl::OkStatus();
}

absl::Status Job::Explain(const ChunkRequest& chunk_request, const absl::Status& refusal) {
  if (refusal.ok()) return refusal;
  // Only tensors that the job uploaded for itself were lost, so it can start over.
  if (!pinned_ && HasReason(refusal, Reason::kWrongInstance)) {
    return Error(Reason::kUnreachable, "the daemon restarted: {}", std::string(refusal.message()));
  }
  // They also expire if this process is suspended.
  const auto is_named = [&](const Resident& tensor) {
    return !tensor.empty() && absl::StrContains(refusal.message(), tensor.handle());
  };
  if (HasReason(refusal, Reason::kUnknownHandle) &&
      (!pinned_ || std::ranges::any_of(chunk_request.uploaded, is_named))) {
    ++generation_;
    return Error(Reason::kOverloaded, "the call's temporary tensors expired: {}", std::string(refusal.message()));
  }
  // The daemon counts items from the start of the chunk.
  if (plan_->count() > 1 && HasReason(refusal, Reason::kIndexOutOfRange)) {
    return linalg::WithContext(refusal, "counting from item " + linalg::FormatDims(chunk_request.chunk.begin));
  }
  return refusal;
}

Report Job::Commit() && {
  for (Destination& destination : destinations_) {
    if (destination.target.commit) destination.target.commit();
    if (destination.keep == nullptr) continue;
    *destination.keep = Resident(destination.kept.lease(), Arranged(destination.kept.view(), *destination.axes));
  }
  std::move(infos_).Fill(report_, options_.only_failures);
  return std::move(report_);
}

}  // namespace linalgd::internal
