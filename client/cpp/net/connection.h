// Calls over one connection. The only part of the client that sees gRPC.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "client/cpp/net/call_context.h"
#include "client/cpp/net/link.h"
#include "linalgd/options.h"
#include "proto/wire/codec.h"

namespace grpc {
class Channel;
}

namespace linalgd::internal {

using google::protobuf::Message;
using linalg::wire::Attachments;
using linalg::wire::Mailbox;
using linalg::wire::Payloads;

// Where connections go, and what they show and expect there.
struct Endpoint {
  std::string address;  // Numeric, so that all connections reach one daemon.
  std::string name;     // HOST:PORT as the user gave it, which a proxy routes by and the certificate must bear.
  Credentials credentials;
  std::shared_ptr<TrafficCounters> traffic = std::make_shared<TrafficCounters>();
  std::shared_ptr<Link> link = std::make_shared<Link>();
};

// Connects when first used, and again whenever it has to. Thread-safe.
//
// A call that ends because the daemon or the way to it is gone has the reason UNREACHABLE.
class Connection {
 public:
  // `endpoint` must outlive it. `affinity` lets a balancer send all connections of one client to one daemon.
  Connection(const Endpoint& endpoint, std::string affinity);

  // `method` is a literal, such as "Run". Returns the reply's bulk data.
  absl::StatusOr<Payloads> Call(std::string_view method, const CallContext& call_context, const Message& request,
                                Message& reply, const Attachments& attachments = {}) const;

  Link& link() const { return *endpoint_.link; }

  // The socket closes once the calls that are under way have ended.
  void Disconnect();

 private:
  friend class Duplex;
  class Context;

  std::shared_ptr<grpc::Channel> Channel(Context& context) const;

  const Endpoint& endpoint_;
  const std::string affinity_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<grpc::Channel> channel_;
  mutable std::chrono::seconds ping_timeout_{0};  // Of `channel_`.
};

// Whether an UNREACHABLE error says that the request never left.
bool NeverConnected(const absl::Status& status);

// Whether an UNREACHABLE error says that something listens there, but disagrees about TLS.
bool BlamesTls(const absl::Status& status);

// A streaming call that one thread drives, with at most one write and one read under way. The first thing to start is
// a write. Destroying it before Finish cancels it.
class Duplex {
 public:
  using PollClock = std::chrono::steady_clock;

  enum class Event { kWritten, kRead, kEnded };

  Duplex(const Connection& connection, std::string_view method, const CallContext& call_context);
  ~Duplex();

  bool writing() const;
  bool reading() const;

  void StartWrite(const Message& request, const Attachments& attachments, bool last = false);
  // The same, unless the daemon takes it from `mailbox`.
  void PutOrStartWrite(const Message& request, const Attachments& attachments, const Mailbox& mailbox);
  void StartRead();
  // In place of StartRead and kRead, if the reply comes there in time.
  bool ReadFrom(const Mailbox& mailbox, PollClock::time_point until);
  // Waits for what is under way, without sleeping before `poll_until`. After kEnded, only Finish is left.
  Event Next(PollClock::time_point poll_until = {});
  // After kRead.
  absl::StatusOr<Payloads> TakeReply(Message& reply);

  // Ends the requests, and waits for the call's status.
  absl::Status Finish();
  // For a call that ended with replies owed: its error, which is never OK.
  absl::Status FinishEarly();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace linalgd::internal
