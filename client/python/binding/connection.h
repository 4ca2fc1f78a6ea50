#pragma once

#include <mutex>

#include "client/python/binding/interpreter.h"

namespace linalgd::python {

// The token, whether to use TLS, and the contents of ca, cert and key. A tuple can be pickled.
using CredentialArguments = std::tuple<std::string, bool, nb::bytes, nb::bytes, nb::bytes>;

inline std::string TextOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

void RaiseIfForked();

// A Client that connects when it is first used, and that can be closed while other threads use it.
class Connection {
 public:
  // `owner` is Python's Client, and `defaults` are its settings for a call.
  Connection(nb::handle owner, std::string addresses, const CredentialArguments& credentials, int connections,
             int64_t chunk_bytes, std::chrono::milliseconds connect_timeout, std::chrono::milliseconds retry_for,
             bool shared_memory, const CallArguments& defaults);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { Close(); }

  using Work = absl::FunctionRef<absl::Status(const Client&, const CallOptions&)>;

  // Raises only for what is Python's own, such as a signal.
  absl::Status Try(const CallArguments& arguments, Work work);
  void Call(const CallArguments& arguments, Work work) { Check(Try(arguments, work)); }
  // Connects if it has to.
  std::shared_ptr<const Client> client();
  Traffic traffic();
  void Close();

 private:
  absl::StatusOr<std::shared_ptr<const Client>> Connected(CallOptions& call);
  // With the owner's settings.
  absl::Status TryAsOwner(Work work);

  const nb::handle owner_;
  const std::string addresses_;
  const ClientOptions options_;
  const CallOptions defaults_;
  Credentials credentials_;
  std::atomic<bool> closed_ = false;
  std::mutex mutex_;
  std::shared_ptr<const Client> client_;
  Traffic final_traffic_;
};

}  // namespace linalgd::python
