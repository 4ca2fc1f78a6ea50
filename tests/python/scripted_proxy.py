"""A gRPC proxy before a real daemon, through which a test places a fault between two RPCs of a client's call."""

import collections
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import grpc


@dataclass
class Rpc:
    method: str
    number: int  # Among that method's RPCs, from 0.
    context: grpc.ServicerContext

    def fail(self, text="Socket closed"):
        """Ends it as gRPC does when its connection breaks."""
        self.context.abort(grpc.StatusCode.UNAVAILABLE, text)


class ScriptedProxy(grpc.GenericRpcHandler):
    """Calls before(rpc) before it passes an RPC on. As a context, it serves at `address`.

    If that returns True, the caller gets an empty reply, and the RPC stays on its way until `deliver_delayed()`.
    """

    def __init__(self, target, before):
        self.counts = collections.Counter()
        self._before = before
        self._delayed = []
        self._lock = threading.Lock()
        self._channel = grpc.insecure_channel(target, [("grpc.enable_http_proxy", 0)])
        self._server = grpc.server(ThreadPoolExecutor(32), [self])
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0).wait()
        self._channel.close()

    def deliver_delayed(self):
        while self._delayed:
            path, request = self._delayed.pop(0)
            self._channel.unary_unary(path)(request)

    def service(self, details):
        method = details.method.rpartition("/")[2]
        headers = [(name, value) for name, value in details.invocation_metadata if name.startswith("linalg-")]

        def forward(requests, context):
            with self._lock:
                rpc = Rpc(method, self.counts[method], context)
                self.counts[method] += 1
            if self._before(rpc):
                self._delayed.append((details.method, next(requests)))
                yield b""
                return
            try:
                # On the wire, one message is a stream of one.
                yield from self._channel.stream_stream(details.method)(requests, metadata=headers)
            except grpc.RpcError as error:
                context.set_trailing_metadata(error.trailing_metadata())
                context.abort(error.code(), error.details())

        return grpc.stream_stream_rpc_method_handler(forward)
