#include "client/cpp/net/cluster.h"

#include <algorithm>
#include <random>

#include "client/cpp/net/link_faults.h"
#include "core/tensor/error.h"

namespace linalgd::internal {
namespace {

using linalg::Error;
using linalg::Reason;

constexpr int kMostConnections = 256;
constexpr int64_t kSmallestChunkBytes = 64;

absl::Status CheckOptions(const ClientOptions& options) {
  if (options.connections < 1 || options.connections > kMostConnections) {
    return Error(Reason::kInvalidParameter, "connections must be from 1 to {}, but is {}", kMostConnections,
                 options.connections);
  }
  if (options.chunk_bytes < kSmallestChunkBytes) {
    return Error(Reason::kInvalidParameter, "chunk_bytes must be at least {}, but is {}", kSmallestChunkBytes,
                 options.chunk_bytes);
  }
  return absl::OkStatus();
}

Budgets BudgetsFor(const std::vector<Cluster::Answer>& answers, const ClientOptions& options, bool shares_memory) {
  int64_t message = INT64_MAX;
  int64_t working = INT64_MAX;
  double flops = HUGE_VAL;
  int64_t calls = INT64_MAX;
  int64_t steps = INT64_MAX;
  bool has_gpu = true;
  for (const Cluster::Answer& answer : answers) {
    const v1::Limits& limits = answer.info.limits();
    message = std::min(message, limits.max_message_bytes());
    working = std::min(working, limits.max_working_bytes());
    flops = std::min(flops, limits.max_flops());
    calls = std::min(calls, limits.max_calls());
    steps = std::min<int64_t>(steps, limits.max_steps());
    has_gpu = has_gpu && answer.info.devices_size() > 1;
  }
  // The fractions leave room for the rest of a message, for kernels' scratch, and for other callers.
  const int64_t chunk = std::min(options.chunk_bytes, message / 4);
  // Through shared memory, threads share the copying of one chunk, and a GPU takes it sooner than streams could open.
  const bool is_near = shares_memory && has_gpu && chunk >= ClientOptions().chunk_bytes;
  return {.connections = options.connections,
          .chunk_bytes = chunk,
          .uncut_bytes = is_near ? std::min(4 * chunk, message / 4) : chunk,
          .inline_bytes = std::min(8 * chunk, message / 2),
          .in_flight_bytes = 2 * message,
          .working_bytes = working / 4,
          .flops = flops / 2,
          .steps = steps,
          .warm_streams = options.reuse_streams ? calls / 16 / options.connections : 0,
          .has_gpu = has_gpu};
}

bool IsSuspect(const std::shared_ptr<Daemon>& daemon) { return daemon->suspect(); }

}  // namespace

absl::StatusOr<std::shared_ptr<Cluster>> Cluster::Connect(std::string_view addresses, const ClientOptions& options,
                                                          const Credentials& credentials, const CallOptions& call) {
  LINALG_RETURN_IF_ERROR(CheckOptions(options));
  LINALG_ASSIGN_OR_RETURN(std::vector<Address> parsed, ParseAddresses(addresses));
  auto cluster = std::make_shared<Cluster>(std::move(parsed), options, credentials);
  absl::Status status = cluster->Search(cluster->ContextOf(call)).status();
  if (status.ok()) {
    cluster->SetHome(cluster->InTurn(cluster->NextTurn()).front());
    return cluster;
  }
  if (!IsLoss(status) || BlamesTls(status)) return status;
  return Error(Reason::kUnreachable, "{}. To start a daemon, run `linalgd`, or `./run serve` in its source",
               std::string(status.message()));
}

// Clients start at random, so that they do not all crowd the first daemon.
Cluster::Cluster(std::vector<Address> addresses, ClientOptions options, Credentials credentials)
    : addresses_(std::move(addresses)),
      options_(std::move(options)),
      credentials_(std::move(credentials)),
      turn_(std::random_device()()),
      resolved_(addresses_.size()) {}

Cluster::~Cluster() {
  searcher_ = {};
  for (const Daemons& daemons : resolved_) {
    for (const std::shared_ptr<Daemon>& daemon : daemons) {
      daemon->set_abandoned(true);
      daemon->handles().Settle(1);
    }
  }
}

Budgets Cluster::budgets() const {
  const std::lock_guard lock(mutex_);
  Budgets budgets = budgets_;
  if (!proxy_bytes_) return budgets;
  budgets.inline_bytes = std::min(budgets.inline_bytes, *proxy_bytes_);
  budgets.uncut_bytes = budgets.chunk_bytes = std::min(budgets.chunk_bytes, *proxy_bytes_);
  budgets.warm_streams = 0;
  budgets.one_message_per_rpc = true;
  return budgets;
}

bool Cluster::ShrinkAfter(const absl::Status& failure, const Budgets& used) {
  constexpr int64_t kFirstGuess = 960 << 10;  // Within nginx's default of 1 MiB.
  constexpr int64_t kLeast = 30 << 10;
  if (!IsTooLargeForProxy(failure)) return false;
  const int64_t bytes = used.one_message_per_rpc ? used.inline_bytes / 2 : kFirstGuess;
  if (bytes < kLeast) return false;
  const std::lock_guard lock(mutex_);
  proxy_bytes_ = std::min(proxy_bytes_.value_or(bytes), bytes);
  return true;
}

CallContext Cluster::ContextOf(const CallOptions& call, CallRecord* record) const {
  const CallContext call_context{.stop = call.stop,
                                 .retry_for = options_.retry_for,
                                 .while_waiting = call.while_waiting ? &call.while_waiting : nullptr,
                                 .record = record,
                                 .traffic = traffic_.get()};
  return call.timeout ? call_context.LimitedTo(*call.timeout) : call_context;
}

Daemons Cluster::LookUp(absl::Status& failure) {
  Daemons found;
  for (size_t i = 0; i < addresses_.size(); ++i) {
    const absl::StatusOr<std::set<std::string>> numbers = Resolve(addresses_[i]);
    failure.Update(numbers.status());
    const std::string name = addresses_[i].is_unix() ? "localhost" : addresses_[i].text;
    const std::lock_guard lock(mutex_);
    if (numbers.ok()) {
      const Daemons before = std::exchange(resolved_[i], {});
      for (const std::string& number : *numbers) {
        std::shared_ptr<Daemon>& daemon = resolved_[i].emplace_back(known_[{name, number}].lock());
        if (!daemon)
          known_[{name, number}] = daemon =
              std::make_shared<Daemon>(Endpoint{number, name, credentials_, traffic_}, options_);
        daemon->set_abandoned(false);
      }
      for (const std::shared_ptr<Daemon>& daemon : before) daemon->set_abandoned(!numbers->contains(daemon->address()));
    }
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
    found.insert(found.end(), resolved_[i].begin(), resolved_[i].end());
  }
  return found;
}

absl::StatusOr<std::vector<Cluster::Answer>> Cluster::Search(const CallContext& call_context) {
  absl::Status failure;
  const Daemons found = LookUp(failure);
  if (found.empty()) return failure;
  std::vector<absl::StatusOr<v1::GetServerInfoResponse>> replies(found.size());
  InParallel(static_cast<int>(found.size()), call_context, [&](int i, const CallContext& inner) {
    WhileOverloaded(inner, [&] { return (replies[i] = found[i]->Probe(inner)).status(); }).IgnoreError();
    return absl::OkStatus();
  }).IgnoreError();

  // One that does not answer may yet come up, but one daemon under two addresses counts once.
  Daemons daemons;
  std::set<std::string> instances;
  std::vector<Answer> answers;
  for (size_t i = 0; i < found.size(); ++i) {
    const absl::Status& status = replies[i].status();
    // These say more than another address of the same name where nothing listens.
    const bool telling = BlamesTls(status) || absl::IsUnauthenticated(status);
    if (!status.ok() && (failure.ok() || telling) && !absl::IsUnauthenticated(failure)) failure = status;
    if (status.ok() && instances.insert(replies[i]->instance_id()).second) {
      answers.push_back({found[i]->address(), *std::move(replies[i])});
      daemons.push_back(found[i]);
    } else if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) || absl::IsCancelled(status)) {
      daemons.push_back(found[i]);
    }
  }
  const std::lock_guard lock(mutex_);
  searched_at_ = std::chrono::steady_clock::now();
  daemons_ = answers.empty() ? found : daemons;
  if (answers.empty()) return failure;
  budgets_ = BudgetsFor(answers, options_, daemons.size() == 1 && daemons[0]->regions().available());
  if (absl::IsUnauthenticated(failure)) return failure;
  return answers;
}

void Cluster::SearchIfDue() {
  const std::chrono::seconds interval(std::any_of(daemons_.begin(), daemons_.end(), IsSuspect) ? 1 : 5);
  if (searching_ || std::chrono::steady_clock::now() - searched_at_ < interval) return;
  searching_ = true;
  searcher_ = std::jthread([this](std::stop_token stop) {
    Search({.stop = std::move(stop)}).IgnoreError();
    searching_ = false;
  });
}

Daemons Cluster::InTurn(size_t turn) {
  std::unique_lock lock(mutex_);
  SearchIfDue();
  Daemons order = daemons_;
  lock.unlock();
  if (order.size() == 1) return order;
  const auto suspects = std::stable_partition(order.begin(), order.end(), std::not_fn(IsSuspect));
  const size_t awake = std::max<size_t>(suspects - order.begin(), 1);
  std::rotate(order.begin(), order.begin() + static_cast<int64_t>(turn % awake), suspects);
  return order;
}

Daemons Cluster::HomeFirst() {
  Daemons order = InTurn(turn_);
  const std::lock_guard lock(mutex_);
  const auto home = std::find(order.begin(), order.end(), home_.lock());
  if (home != order.end() && !IsSuspect(*home)) std::rotate(order.begin(), home, home + 1);
  return order;
}

void Cluster::SetHome(const std::shared_ptr<Daemon>& daemon) {
  const std::lock_guard lock(mutex_);
  home_ = daemon;
}

void Cluster::SettleReleases(int64_t least_bytes) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Daemon> home = home_.lock();
  lock.unlock();
  if (home) home->handles().Settle(least_bytes);
}

void Cluster::ReleaseAll() {
  std::unique_lock lock(mutex_);
  const auto known = known_;
  lock.unlock();
  for (const auto& [address, held] : known) {
    if (const std::shared_ptr<Daemon> daemon = held.lock()) daemon->ReleaseAll();
  }
}

}  // namespace linalgd::internal
