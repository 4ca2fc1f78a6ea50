#include "client/cpp/chunks/dispatch.h"

#include <deque>

#include "client/cpp/net/stream_slots.h"
#include "proto/wire/status.h"

namespace linalgd::internal {
namespace {

Retrier::Candidates Candidates(const Job& job, Cluster& cluster, size_t turn) {
  if (job.pinned()) return Only(job.pinned());
  if (job.keeps()) return [&cluster] { return cluster.HomeFirst(); };
  return [&cluster, turn] { return cluster.InTurn(turn); };
}

absl::StatusOr<Payloads> SendWhole(const Job& job, ChunkRequest& chunk_request, Daemon& daemon, bool may_use_stream,
                                   const CallContext& call_context, v1::RunResponse& reply) {
  const bool quick = chunk_request.region || job.plan().message_bytes() <= kLargestQuickBytes;
  if (quick && may_use_stream && job.IsBrief()) {
    auto payloads = daemon.Warm().Run(call_context, chunk_request.request, reply, chunk_request.attachments,
                                      job.budgets().warm_streams);
    if (payloads) return *std::move(payloads);
  }
  return (quick ? daemon.Quick() : daemon.Bulk())
      .Call("Run", call_context, chunk_request.request.run(), reply, chunk_request.attachments);
}

// A lone chunk needs no thread.
absl::Status RunWhole(Job& job, const std::shared_ptr<Daemon>& daemon, const CallContext& call_context) {
  for (bool may_use_stream = true, may_analyze_again = true;;) {
    LINALG_ASSIGN_OR_RETURN(ChunkRequest chunk_request, job.Begin(0, daemon, call_context));
    v1::RunResponse reply;
    const absl::StatusOr<Payloads> payloads =
        SendWhole(job, chunk_request, *daemon, may_use_stream, call_context, reply);
    chunk_request.region.NoteAnswer(payloads.status());
    if (payloads.ok()) return job.Complete(chunk_request, reply, *payloads, daemon, call_context);
    if (absl::IsAborted(payloads.status()) && std::exchange(may_use_stream, false)) continue;
    if (chunk_request.ForgetAnalysesIfLost(payloads.status()) && std::exchange(may_analyze_again, false)) continue;
    return job.Explain(chunk_request, payloads.status());
  }
}

// Takes chunks from those that all workers share, and sees each through, on another daemon if it must.
class Worker {
 public:
  Worker(Job& job, std::atomic<int64_t>& next_chunk, StreamSlots& slots, size_t depth, Retrier::Candidates candidates,
         Retried retried, const CallContext& call_context)
      : job_(job),
        next_chunk_(next_chunk),
        slots_(slots),
        depth_(depth),
        progress_(call_context.progress),
        call_context_(call_context),
        retrier_(std::move(candidates), call_context, retried) {
    call_context_.progress = &progress_;
  }

  absl::Status Run() {
    return retrier_.Run([&](const std::shared_ptr<Daemon>& daemon) {
      progress_.StartOver();
      forgot_analyses_ = false;
      const absl::Status status = Streams(daemon);
      return forgot_analyses_ ? Streams(daemon) : status;
    });
  }

 private:
  // Whether there is a chunk to send after the first `sent` that this worker owes.
  bool HasNext(size_t sent) {
    if (sent < owed_.size()) return true;
    const int64_t chunk = next_chunk_++;
    if (chunk < job_.plan().count()) owed_.push_back(chunk);
    return sent < owed_.size();
  }

  absl::Status Streams(const std::shared_ptr<Daemon>& daemon) {
    const Connection& connection = daemon->Bulk();
    do {
      LINALG_RETURN_IF_ERROR(slots_.Run(connection.link(), call_context_, [&] { return Stream(daemon, connection); }));
    } while (HasNext(0));
    return absl::OkStatus();
  }

  // Whether a stream that has had a chunk should take another.
  bool MayGoOn(const Link& link) {
    // While an oversized chunk's tensors travel, an open stream would seem to the daemon to have stalled.
    return !job_.IsOversized() && !job_.budgets().one_message_per_rpc && slots_.open(link) <= link.streams();
  }

  // `since` is when the link began on the chunk.
  void NoteTravel(Link& link, Duplex::PollClock::time_point since, const v1::Execution& execution) {
    const Link::Seconds on_daemon(execution.queue_seconds() + execution.copy_seconds() + execution.compute_seconds());
    link.NoteMessage(job_.plan().message_bytes(), Duplex::PollClock::now() - since - on_daemon, slots_.open(link));
  }

  // May end with chunks left for another.
  absl::Status Stream(const std::shared_ptr<Daemon>& daemon, const Connection& connection) {
    std::deque<ChunkRequest> sent;
    Duplex call(connection, "Stream", call_context_);
    Duplex::PollClock::time_point since;
    for (bool is_new = true;;) {
      if (!call.writing() && sent.size() < depth_ && (std::exchange(is_new, false) || MayGoOn(connection.link())) &&
          HasNext(sent.size())) {
        LINALG_ASSIGN_OR_RETURN(ChunkRequest chunk_request, job_.Begin(owed_[sent.size()], daemon, call_context_));
        call.StartWrite(chunk_request.request, std::exchange(chunk_request.attachments, {}));
        if (sent.empty()) since = Duplex::PollClock::now();
        sent.push_back(std::move(chunk_request));
      }
      if (!call.reading() && !sent.empty()) call.StartRead();
      if (!call.writing() && !call.reading()) {
        // Every reply is in, so how the stream ends no longer matters.
        call.Finish().IgnoreError();
        return absl::OkStatus();
      }
      const Duplex::Event event = call.Next();
      if (event == Duplex::Event::kEnded) return call.FinishEarly();
      if (event == Duplex::Event::kWritten) continue;

      v1::StreamResponse reply;
      LINALG_ASSIGN_OR_RETURN(const Payloads payloads, call.TakeReply(reply));
      const absl::Status refusal = reply.has_failure() ? linalg::wire::FromFailure(reply.failure()) : absl::OkStatus();
      sent.front().region.NoteAnswer(refusal);
      if (!refusal.ok()) {
        forgot_analyses_ = sent.front().ForgetAnalysesIfLost(refusal);
        return job_.Explain(sent.front(), refusal);
      }
      if (!job_.IsOversized()) NoteTravel(connection.link(), since, reply.result().execution());
      since = Duplex::PollClock::now();
      LINALG_RETURN_IF_ERROR(job_.Complete(sent.front(), reply.result(), payloads, daemon, call_context_));
      sent.pop_front();
      owed_.pop_front();
      progress_.Settle();
      retrier_.NoteProgress();
    }
  }

  Job& job_;
  std::atomic<int64_t>& next_chunk_;
  StreamSlots& slots_;
  const size_t depth_;
  Progress progress_;
  CallContext call_context_;  // The call's, with `progress_`.
  Retrier retrier_;
  std::deque<int64_t> owed_;      // Taken and not complete, in the order that they are sent.
  bool forgot_analyses_ = false;  // The last stream ended with a refusal that new ones may cure.
};

// `candidates` gives those of each worker.
absl::Status RunInChunks(Job& job, absl::FunctionRef<Retrier::Candidates(int worker)> candidates, Retried retried,
                         const CallContext& call_context) {
  const Budgets& budgets = job.budgets();
  const int64_t message_bytes = std::max<int64_t>(job.plan().message_bytes(), 1);
  // Items too large for a message are striped over the connections themselves, and fill much of a daemon's memory.
  const int64_t streams_each =
      job.IsOversized() ? 1 : std::clamp<int64_t>(budgets.in_flight_bytes / message_bytes, 1, budgets.connections);
  const Daemons daemons = candidates(0)();
  const int64_t awake = std::count_if(daemons.begin(), daemons.end(), [](const auto& d) { return !d->suspect(); });
  const int64_t workers = std::min(job.plan().count(), streams_each * std::max<int64_t>(awake, 1));
  // Enough ahead to cover the round trip, but not so many that one worker takes a short batch for itself.
  constexpr int64_t kDeepest = 2;
  const int64_t depth = job.IsOversized() ? 1 : std::min(kDeepest, job.plan().count() / workers);

  std::atomic<int64_t> next_chunk = 0;
  StreamSlots slots;
  return InParallel(static_cast<int>(workers), call_context, [&](int worker, const CallContext& inner) {
    return Worker(job, next_chunk, slots, depth, candidates(worker), retried, inner).Run();
  });
}

}  // namespace

absl::Status Dispatch(Job& job, Cluster& cluster, const CallContext& call_context) {
  const size_t turn = cluster.NextTurn();
  const bool whole = job.plan().count() == 1;
  const Retried retried{.resident_full = job.IsOversized() || (job.IsSparse() && !job.keeps())};
  if (!whole && !job.keeps()) {
    return RunInChunks(
        job, [&](int worker) { return Candidates(job, cluster, turn + worker); }, retried, call_context);
  }
  // What is kept lies on one daemon. If that is lost, the job starts over on another, unless its operands were there.
  const auto run_on = [&](const std::shared_ptr<Daemon>& daemon) -> absl::Status {
    if (whole) return RunWhole(job, daemon, call_context);
    LINALG_RETURN_IF_ERROR(job.AllocateKept(daemon, call_context));
    return RunInChunks(
        job, [&](int) { return Only(daemon); }, {job.pinned() != nullptr, retried.resident_full}, call_context);
  };
  return Retrier(Candidates(job, cluster, turn), call_context, whole ? retried : Retried())
      .Run([&](const std::shared_ptr<Daemon>& daemon) {
        absl::Status status = run_on(daemon);
        if (status.ok() && job.keeps() && !job.pinned()) cluster.SetHome(daemon);
        return status;
      });
}

absl::Status DryRun(Job& job, Cluster& cluster, const CallContext& call_context, Explanation& explanation) {
  v1::RunResponse reply;
  const auto ask = [&](const std::shared_ptr<Daemon>& daemon) -> absl::Status {
    if (job.plan().count() > 1) LINALG_RETURN_IF_ERROR(job.AllocateKept(daemon, call_context));
    LINALG_ASSIGN_OR_RETURN(ChunkRequest chunk_request, job.Begin(0, daemon, call_context));
    chunk_request.request.mutable_run()->set_dry_run(true);
    const absl::Status status =
        SendWhole(job, chunk_request, *daemon, /*may_use_stream=*/false, call_context, reply).status();
    chunk_request.region.NoteAnswer(status);
    return job.Explain(chunk_request, status);
  };
  LINALG_RETURN_IF_ERROR(Retrier(Candidates(job, cluster, 0), call_context).Run(ask));
  explanation.device = reply.execution().device() == v1::DEVICE_GPU ? Device::kGpu : Device::kCpu;
  explanation.flops = reply.cost().flops();
  explanation.working_bytes = reply.cost().working_bytes();
  for (const v1::FusedGroup& group : reply.groups()) {
    explanation.groups.push_back({{group.operations().begin(), group.operations().end()},
                                  group.items(),
                                  group.flops(),
                                  group.bytes(),
                                  group.unfused_bytes()});
  }
  return absl::OkStatus();
}

}  // namespace linalgd::internal
