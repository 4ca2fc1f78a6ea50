#include "client/cpp/net/cluster.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "absl/strings/str_split.h"
#include "client/cpp/net/credentials.h"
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

// The numeric addresses behind `address`; or itself if there is only one, so that gRPC looks it up again when it moves.
absl::StatusOr<std::set<std::string>> Resolve(const std::string& address) {
  if (address.starts_with("unix:") && address != "unix:") return std::set{address};
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == 0 || colon == std::string::npos || address.find('/') != std::string::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 1 || port > UINT16_MAX) {
    return Error(Reason::kInvalidParameter, "an address is HOST:PORT or unix:PATH, but this is {}",
                 linalg::Quoted(address));
  }
  const std::string host = address.starts_with('[') ? address.substr(1, colon - 2) : address.substr(0, colon);
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first); error != 0) {
    return Error(Reason::kUnreachable, "cannot look up {}: {}", linalg::Quoted(host), gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  std::set<std::string> found;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> number{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, number.data(), number.size(), nullptr, 0, NI_NUMERICHOST);
    found.insert(fmt::format(fmt::runtime(entry->ai_family == AF_INET6 ? "[{}]:{}" : "{}:{}"), number.data(), port));
  }
  return found.size() == 1 ? std::set{address} : found;
}

Budgets BudgetsFor(const std::vector<v1::Limits>& all, const ClientOptions& options) {
  int64_t message = INT64_MAX;
  int64_t working = INT64_MAX;
  double flops = HUGE_VAL;
  int64_t calls = INT64_MAX;
  for (const v1::Limits& limits : all) {
    message = std::min(message, limits.max_message_bytes());
    working = std::min(working, limits.max_working_bytes());
    flops = std::min(flops, limits.max_flops());
    calls = std::min(calls, limits.max_calls());
  }
  // The fractions leave room for the rest of a message, for kernels' scratch, and for other callers.
  const int64_t chunk = std::min(options.chunk_bytes, message / 4);
  return {.connections = options.connections,
          .chunk_bytes = chunk,
          .inline_bytes = std::min(8 * chunk, message / 2),
          .in_flight_bytes = 2 * message,
          .working_bytes = working / 4,
          .flops = flops / 2,
          .warm_streams = options.reuse_streams ? calls / 16 / options.connections : 0};
}

bool IsLoss(const absl::Status& status) {
  return HasReason(status, Reason::kUnreachable) || HasReason(status, Reason::kDeviceLost);
}

bool MayPass(const absl::Status& status) { return IsLoss(status) || HasReason(status, Reason::kOverloaded); }

}  // namespace

absl::StatusOr<std::shared_ptr<Cluster>> Cluster::Connect(std::string_view addresses, const ClientOptions& options) {
  LINALG_RETURN_IF_ERROR(CheckOptions(options));
  LINALG_ASSIGN_OR_RETURN(const Credentials credentials, ReadCredentials(options));
  Daemons candidates;
  absl::Status failure;
  for (const auto listed : absl::StrSplit(std::string(addresses), ',')) {
    const std::string address(absl::StripAsciiWhitespace(listed));
    const std::string name = address.starts_with("unix:") ? "localhost" : address;
    const auto resolved = Resolve(address);
    if (absl::IsInvalidArgument(resolved.status())) return resolved.status();
    failure.Update(resolved.status());
    for (const std::string& target : resolved.value_or(std::set<std::string>())) {
      candidates.push_back(std::make_shared<Daemon>(Endpoint{target, name, credentials}, options));
    }
  }
  if (candidates.empty()) return failure;

  std::vector<absl::StatusOr<v1::GetServerInfoResponse>> answers(candidates.size());
  LINALG_RETURN_IF_ERROR(InParallel(static_cast<int>(candidates.size()), {.retry_for = options.retry_for},
                                    [&](int i, const CallContext& call_context) {
                                      WhileOverloaded(call_context, [&] {
                                        return (answers[i] = candidates[i]->Probe(call_context)).status();
                                      }).IgnoreError();
                                      return absl::OkStatus();
                                    }));
  // One that does not answer may yet come up, but one daemon under two addresses counts once.
  Daemons daemons;
  std::set<std::string> instances;
  std::vector<v1::Limits> limits;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (HasReason(answers[i].status(), Reason::kUnauthenticated)) return answers[i].status();
    // That says more than another address of the same name where nothing listens.
    if (BlamesTls(answers[i].status())) failure = answers[i].status();
    failure.Update(answers[i].status());
    if (answers[i].ok() ? instances.insert(answers[i]->instance_id()).second : MayPass(answers[i].status())) {
      daemons.push_back(candidates[i]);
    }
    if (answers[i].ok()) limits.push_back(answers[i]->limits());
  }
  if (!limits.empty()) {
    return std::make_shared<Cluster>(std::move(daemons), BudgetsFor(limits, options), options.retry_for);
  }
  if (!IsLoss(failure) || BlamesTls(failure)) return failure;
  return Error(Reason::kUnreachable, "{}. To start a daemon, run `linalgd`, or `./run serve` in its source",
               std::string(failure.message()));
}

// Clients start at random, so that they do not all crowd the first daemon.
Cluster::Cluster(Daemons daemons, Budgets budgets, std::chrono::milliseconds retry_for)
    : daemons_(std::move(daemons)),
      budgets_(budgets),
      retry_for_(retry_for),
      turn_(std::random_device()()),
      home_(turn_.load()) {}

Cluster::~Cluster() {
  for (const std::shared_ptr<Daemon>& daemon : daemons_) daemon->NoteAbandoned();
}

CallContext Cluster::ContextOf(const CallOptions& call) const {
  const CallContext call_context{.stop = call.stop, .retry_for = retry_for_};
  return call.timeout ? call_context.LimitedTo(*call.timeout) : call_context;
}

Daemons Cluster::InTurn() { return StartingAt(turn_++); }

Daemons Cluster::HomeFirst() const { return StartingAt(home_); }

void Cluster::SetHome(const Daemon& daemon) {
  for (size_t i = 0; i < daemons_.size(); ++i) {
    if (daemons_[i].get() == &daemon) home_ = i;
  }
}

Daemons Cluster::StartingAt(size_t first) const {
  Daemons order = daemons_;
  if (order.size() == 1) return order;
  std::rotate(order.begin(), order.begin() + static_cast<int64_t>(first % order.size()), order.end());
  const auto suspects =
      std::stable_partition(order.begin(), order.end(), [](const auto& daemon) { return !daemon->suspect(); });
  std::for_each(suspects, order.end(), [](const auto& daemon) { daemon->ProbeInBackground(); });
  return order;
}

absl::Status Retrier::Run(Attempt attempt) {
  for (size_t tries = 1;; ++tries) {
    const std::shared_ptr<Daemon>& daemon = daemons_[(tries - 1) % daemons_.size()];
    // Work is not blamed for a daemon that was gone before it arrived.
    absl::Status status =
        daemon->suspect() || lost_instance_ ? daemon->Probe(call_context_).status() : call_context_.Check();
    if (status.ok()) {
      const std::string instance = daemon->instance_id();
      status = attempt(daemon);
      if (IsLoss(status)) {
        daemon->NoteLost();
        if (lost_instance_.value_or(instance) != instance) {
          return linalg::WithContext(status, "two daemons were lost while they had this work, so it is not sent again");
        }
        lost_instance_ = instance;
      }
    }
    if (!MayPass(status)) return status;
    if (tries % daemons_.size() == 0) LINALG_RETURN_IF_ERROR(backoff_.Pause(call_context_, status));
  }
}

void Retrier::NoteProgress() {
  call_context_.NoteProgress();
  backoff_ = {};
  lost_instance_.reset();
}

}  // namespace linalgd::internal
