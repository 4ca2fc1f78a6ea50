#include "client/python/binding/connection.h"

#include "client/cpp/lazy/lazy_graph.h"

namespace linalgd::python {
namespace {

[[noreturn]] void RaiseUnusable(std::string_view reason, std::string_view text) {
  Raise(linalg::ErrorWithReasonName(absl::StatusCode::kFailedPrecondition, reason, text));
}

std::string PlaceOfCaller() {
  static nb::handle function;
  if (!function.is_valid()) function = Imported("_errors", "place_of_caller").release();
  return nb::cast<std::string>(python::Call(function));
}

}  // namespace

void RaiseIfForked() {
  if (!IsForked()) return;
  RaiseUnusable("FORKED",
                "this process was forked from one that had used linalgd, and gRPC does not work after a fork. Start "
                "workers with multiprocessing.get_context(\"spawn\"), to which clients can be pickled, or use threads");
}

Connection::Connection(nb::handle owner, std::string addresses, const CredentialArguments& credentials, int connections,
                       int64_t chunk_bytes, std::chrono::milliseconds connect_timeout,
                       std::chrono::milliseconds retry_for, bool shared_memory, const CallArguments& defaults)
    : owner_(owner),
      addresses_(std::move(addresses)),
      options_{.connections = connections,
               .chunk_bytes = chunk_bytes,
               .connect_timeout = connect_timeout,
               .retry_for = retry_for,
               .shared_memory = shared_memory},
      defaults_(LimitsOf(defaults)) {
  const auto& [token, tls, ca, cert, key] = credentials;
  credentials_ = {token, tls, TextOf(ca), TextOf(cert), TextOf(key)};
}

absl::Status Connection::Try(const CallArguments& arguments, Work work) {
  RaiseIfForked();
  absl::Status status = InterruptibleCall(arguments, closed_).Run([&](CallOptions& options) -> absl::Status {
    LINALG_ASSIGN_OR_RETURN(const std::shared_ptr<const Client> client, Connected(options));
    return work(*client, options);
  });
  if (absl::IsCancelled(status) && closed_) RaiseUnusable("CLOSED", "the client is closed");
  return status;
}

absl::Status Connection::TryAsOwner(Work work) {
  return Try(nb::cast<CallArguments>(python::Call(owner_.attr("_settings").attr("arguments"))), work);
}

std::shared_ptr<const Client> Connection::client() {
  RaiseIfForked();
  while (true) {
    if (const std::lock_guard lock(mutex_); client_) return client_;
    Check(TryAsOwner([](const Client&, const CallOptions&) { return absl::OkStatus(); }));
  }
}

Traffic Connection::traffic() {
  const std::lock_guard lock(mutex_);
  return client_ ? client_->traffic() : final_traffic_;
}

void Connection::Close() {
  if (IsForked()) {
    static_cast<void>(new auto(std::move(client_)));  // Leaked, since its threads and tensors are the parent's.
    return;
  }
  const WithoutGil released;
  std::unique_lock lock(mutex_);
  closed_ = true;
  const std::shared_ptr<const Client> client = std::move(client_);
  if (!client) return;
  final_traffic_ = client->traffic();
  lock.unlock();
  client->graph()->Close();
  client->ReleaseAll();
}

// The lock is not held while connecting, when a signal handler may run. So threads may race, and the first wins.
absl::StatusOr<std::shared_ptr<const Client>> Connection::Connected(CallOptions& call) {
  if (const std::lock_guard lock(mutex_); client_) return client_;
  if (closed_) return absl::CancelledError();
  StartNetworking();
  const auto start = std::chrono::steady_clock::now();
  LINALG_ASSIGN_OR_RETURN(Client client, Client::Connect(addresses_, options_, credentials_, call));
  if (call.timeout) {
    *call.timeout -= std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  }
  client.SetArrayOptions(defaults_);
  const auto block = [this](internal::Embedding::Work work) {
    return TryAsOwner([&](const Client&, const CallOptions& options) { return work(options); });
  };
  client.graph()->embedding() = {block, PlaceOfCaller, owner_.ptr()};
  const std::lock_guard lock(mutex_);
  if (closed_) return absl::CancelledError();
  if (!client_) client_ = std::make_shared<const Client>(std::move(client));
  return client_;
}

}  // namespace linalgd::python
