#pragma once

#include <grpcpp/server_builder.h>
#include <grpcpp/support/byte_buffer.h>

#include "server/net/listener.h"

namespace linalg {

// Gives connections to the server that `builder` will build, which must have started by then.
inline Listener::Receiver AddReceiver(grpc::ServerBuilder& builder,
                                      std::shared_ptr<grpc::ServerCredentials> credentials) {
  const std::shared_ptr acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, std::move(credentials));
  return [acceptor](Descriptor socket) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection{.fd = socket.Release()};
    acceptor->HandleNewConnection(&connection);
  };
}

}  // namespace linalg
