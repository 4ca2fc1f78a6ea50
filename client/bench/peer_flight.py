"""Arrow Flight, with a server that keeps what is put as it arrived, and a client that gets it into a warm array."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import flight

from rig import Rig, Samples, timed

SCHEMA = pa.schema([("x", pa.float64())])
BATCH_ROWS = (4 << 20) // 8


class Store(flight.FlightServerBase):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("grpc://127.0.0.1:0")
        self._tables: dict[bytes, Any] = {}

    def do_put(self, _context: Any, descriptor: Any, reader: Any, _writer: Any) -> None:
        self._tables[descriptor.command] = reader.read_all()

    def do_get(self, _context: Any, ticket: Any) -> Any:
        return flight.RecordBatchStream(self._tables.pop(ticket.ticket))


def serve() -> None:
    store = Store()
    print(f"listening on 127.0.0.1:{store.port}", flush=True)
    store.serve()


def transfer(rig: Rig, address: str) -> Samples:
    sent = np.random.default_rng(1).random(rig.batch_bytes // 8)
    received = np.empty_like(sent)
    sent_parts, received_parts = np.array_split(sent, rig.connections), np.array_split(received, rig.connections)
    options = [("grpc.use_local_subchannel_pool", 1)]
    clients = [flight.connect(f"grpc://{address}", generic_options=options) for _ in range(rig.connections)]

    def put(part: int) -> None:
        writer, _ = clients[part].do_put(flight.FlightDescriptor.for_command(str(part)), SCHEMA)
        with writer:
            writer.write_table(pa.table([sent_parts[part]], schema=SCHEMA), max_chunksize=BATCH_ROWS)

    def get(part: int) -> None:
        filled = 0
        for chunk in clients[part].do_get(flight.Ticket(str(part))):
            values = chunk.data.column(0).to_numpy()
            received_parts[part][filled : filled + len(values)] = values
            filled += len(values)

    def on_every_connection(move: Callable[[int], None]) -> None:
        with ThreadPoolExecutor(len(clients)) as pool:
            list(pool.map(move, range(len(clients))))

    def check(_: None) -> None:
        if not np.array_equal(sent, received):
            raise RuntimeError("what arrived is not what was sent")

    samples: Samples = {"upload": [], "download": []}
    for _ in range(min(rig.repeats, 3) + 1):
        samples["upload"] += timed(partial(on_every_connection, put), lambda _: received.fill(0), 1)
        samples["download"] += timed(partial(on_every_connection, get), check, 1)
    return {name: seconds[1:] for name, seconds in samples.items()}


if __name__ == "__main__":
    serve()
