#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <thread>
#include <vector>

#include "client/cpp/net/addresses.h"
#include "client/cpp/net/retrier.h"

namespace linalgd::internal {

// Sizes that suit every daemon of a client.
struct Budgets {
  int connections = 1;
  int64_t chunk_bytes = 0;      // Of the tensors in one message, where there is a choice.
  int64_t uncut_bytes = 0;      // A batch of no more is one chunk all the same.
  int64_t inline_bytes = 0;     // More than this goes through Upload or Download.
  int64_t in_flight_bytes = 0;  // Of the requests that one call has a daemon working on at once.
  int64_t working_bytes = 0;    // Of one chunk.
  double flops = 0;             // Of one chunk.
  int64_t steps = 0;            // Of one program.
  int64_t warm_streams = 0;     // On one connection.
  bool has_gpu = false;
  bool one_message_per_rpc = false;  // A proxy limits the sum of an RPC's requests.
};

// The daemons of one client. While it is in use, it follows its names as daemons come and go. Thread-safe.
class Cluster {
 public:
  struct Answer {
    std::string address;
    v1::GetServerInfoResponse info;
  };

  static absl::StatusOr<std::shared_ptr<Cluster>> Connect(std::string_view addresses, const ClientOptions& options,
                                                          const Credentials& credentials, const CallOptions& call);

  Cluster(std::vector<Address> addresses, ClientOptions options, Credentials credentials);
  ~Cluster();

  Budgets budgets() const;
  // After a call that was cut by `used` has failed: whether a proxy refused its size, and budgets() is now smaller.
  bool ShrinkAfter(const absl::Status& failure, const Budgets& used);
  // Its arguments must outlive it.
  CallContext ContextOf(const CallOptions& call, CallRecord* record = nullptr) const;

  // Looks the names up again, and asks every address who is there. Fails if none answers, or any refuses the token.
  absl::StatusOr<std::vector<Answer>> Search(const CallContext& call_context);

  // All daemons in the order to try them, with the suspects last. Successive turns start with different ones.
  Daemons InTurn(size_t turn);
  size_t NextTurn() { return turn_++; }
  // The same, but starting with the one that holds this client's tensors, so that they can be used together.
  Daemons HomeFirst();
  void SetHome(const std::shared_ptr<Daemon>& daemon);

  void ReleaseAll();
  // Handles::Settle(), on the daemon that holds this client's tensors.
  void SettleReleases(int64_t least_bytes = 1);

  const TrafficCounters& traffic() const { return *traffic_; }

 private:
  // Those that the names stand for now. A name that cannot be looked up keeps the daemons that it had.
  Daemons LookUp(absl::Status& failure);
  // In the background, so that no call waits to learn who has come or come back. Needs the mutex.
  void SearchIfDue();

  const std::vector<Address> addresses_;
  const ClientOptions options_;
  const Credentials credentials_;
  const std::shared_ptr<TrafficCounters> traffic_ = std::make_shared<TrafficCounters>();
  std::atomic<size_t> turn_;

  mutable std::mutex mutex_;
  std::vector<Daemons> resolved_;  // By position in `addresses_`.
  // By name and numeric address. One that is no longer resolved lasts as long as its leases.
  std::map<std::pair<std::string, std::string>, std::weak_ptr<Daemon>> known_;
  Daemons daemons_;  // Those that calls go to.
  std::weak_ptr<Daemon> home_;
  Budgets budgets_;
  std::optional<int64_t> proxy_bytes_;  // Of the tensors in one RPC, once a proxy has refused more.
  std::chrono::steady_clock::time_point searched_at_;
  std::atomic<bool> searching_ = false;
  std::jthread searcher_;
};

}  // namespace linalgd::internal
