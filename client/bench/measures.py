"""Each measure takes linalgd and its rivals side by side, and says which targets hold."""

import functools
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from rig import Rig, Samples, example_sizes, medians

GPU_TILE_FLOPS = 1e11


@dataclass(frozen=True)
class Target:
    name: str
    value: float
    limit: float
    at_least: bool = False

    @property
    def met(self) -> bool:
        return self.value >= self.limit if self.at_least else self.value <= self.limit


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str
    figures: dict[str, float]
    targets: list[Target] = field(default_factory=list)


@functools.cache
def _grpcio_service(rig: Rig) -> Samples:
    with rig.peer_server("peer_torch.py") as server:
        return rig.peer("peer_torch.py", "bulk", server)


def solve(rig: Rig, peers: bool) -> Measure:
    with rig.daemon() as daemon:
        ours = statistics.median(rig.probe(daemon, "solve")["solve"]) * 1e3
    measure = Measure(f"Solve {rig.batch_bytes >> 20} MiB of float64, n = 32", "ms", {"linalgd": ours})
    if peers:
        local = medians(rig.peer("peer_torch.py", "in-process"))["solve"] * 1e3
        remote = medians(_grpcio_service(rig))
        measure.figures["PyTorch in process"] = local
        measure.figures["grpcio service, in chunks"] = remote["chunked"] * 1e3
        measure.figures["grpcio service"] = remote["plain"] * 1e3
        measure.targets.append(Target("speed-up on PyTorch in process", local / ours, 1.7, at_least=True))
        measure.targets.append(
            Target("speed-up on the grpcio service", remote["plain"] * 1e3 / ours, 35, at_least=True)
        )
    return measure


def python(rig: Rig, peers: bool) -> Measure:
    with rig.daemon() as daemon:
        ours = medians(rig.peer("python_client.py", "linalgd", daemon))
    numpy = statistics.median(rig.peer("python_client.py", "numpy")["solve"])
    seconds = {"linalgd solve": ours["solve"], "linalgd lu_solve, resident factors": ours["lu_solve"], "NumPy": numpy}
    targets = [
        Target("solve, speed-up on NumPy", numpy / ours["solve"], 1.5, at_least=True),
        Target("lu_solve, speed-up on NumPy's solve", numpy / ours["lu_solve"], 15, at_least=True),
        Target("client's MiB beyond inputs and outputs", ours["extra bytes"] / 2**20, 256),
    ]
    if peers:
        theirs = seconds["grpcio service"] = statistics.median(_grpcio_service(rig)["plain"])
        targets.append(Target("solve, speed-up on the grpcio service", theirs / ours["solve"], 5, at_least=True))
    figures = {name: time * 1e3 for name, time in seconds.items()}
    return Measure(f"From Python: {rig.batch_bytes >> 20} MiB of float64, n = 32", "ms", figures, targets)


def examples(rig: Rig, peers: bool) -> Measure:
    with rig.daemon() as daemon:
        ours = medians(rig.peer("worked_examples.py", "linalgd", daemon))
    seconds = {"linalgd": ours, "NumPy": medians(rig.peer("worked_examples.py", "numpy"))}
    if peers:
        seconds["PyTorch in process"] = medians(rig.peer("worked_examples.py", "torch"))
    filters, frequencies = example_sizes(rig.batch_bytes)
    return Measure(
        f"From Python: 100 steps of {filters:,} Kalman filters; a sweep of {frequencies:,} frequencies, n = 128",
        "ms",
        {f"{job}, {who}": times[job] * 1e3 for job in ours for who, times in seconds.items()},
        [Target(f"{job}, speed-up on NumPy", seconds["NumPy"][job] / ours[job], 20, at_least=True) for job in ours],
    )


def transfer(rig: Rig, peers: bool) -> Measure:
    size = 2 * rig.batch_bytes
    with rig.daemon() as daemon:
        ours = medians(rig.probe(daemon, "transfer", size))
    ways = ("upload", "download")
    seconds = {"bare sockets": ours["sockets"]} | {f"linalgd {way}": ours[way] for way in ways}
    if peers:
        with rig.peer_server("peer_flight.py") as server:
            theirs = medians(rig.peer("peer_flight.py", "transfer", server, size))
        seconds |= {f"Arrow Flight {way}": theirs[way] for way in ways}
    return Measure(
        f"Move {size >> 20} MiB on {rig.connections} connections",
        "GB/s",
        {name: size / 1e9 / time for name, time in seconds.items()},
        [Target(f"{way}, share of bare sockets", ours["sockets"] / ours[way], 0.6, at_least=True) for way in ways],
    )


def latency(rig: Rig, _peers: bool) -> Measure:
    with rig.daemon() as daemon:
        samples = rig.probe(daemon, "latency")
    typical = medians(samples)
    after_quiet = max(samples["after quiet"])
    return Measure(
        "One 8 x 8 solve, one caller",
        "us",
        {
            "empty RPC": typical["empty"] * 1e6,
            "solve": typical["solve"] * 1e6,
            "solve, an RPC each": typical["unary solve"] * 1e6,
            "worst after quiet": after_quiet * 1e6,
        },
        [
            Target("times an empty RPC", typical["solve"] / typical["empty"], 1.25),
            Target("ms after 1 to 2 s of quiet", after_quiet * 1e3, 5),
        ],
    )


def callers(rig: Rig, peers: bool) -> Measure:
    with rig.daemon() as daemon:
        ours = max(step["calls_per_second"] for step in rig.load(daemon, "--concurrency=4,16,64")["steps"])
    measure = Measure("8 x 8 solves, best number of callers", "calls/s", {"linalgd": ours})
    if peers:
        with rig.peer_server("peer_torch.py") as server:
            theirs = 1 / min(medians(rig.peer("peer_torch.py", "small", server)).values())
            on_its_cpu = 1 / min(medians(rig.peer("peer_torch.py", "small-on-cpu", server)).values())
        measure.figures["grpcio service"] = theirs
        measure.figures["grpcio service, on the CPU"] = on_its_cpu
        measure.targets.append(Target("times the grpcio service", ours / theirs, 15, at_least=True))
    return measure


def isolation(rig: Rig, _peers: bool) -> Measure:
    # An open loop, since a closed one would count a stall as one slow call.
    small_calls = ("--rate=1000", "--duration=2s")
    with rig.daemon() as daemon:
        p99 = {"idle": rig.load(daemon, *small_calls)}
        p99["beside its own bulk stream"] = rig.load(daemon, *small_calls, f"--beside=size=32,bytes={rig.batch_bytes}")
        for connections in (rig.connections, 4, 2):
            with replace(rig, connections=connections).flood(daemon):
                p99[f"beside another client's, on {connections} connections"] = rig.load(daemon, *small_calls)
        # These share only the host, so they show how much of the delay is none of the daemon's doing.
        with rig.daemon() as other, rig.flood(other):
            p99["beside one to another daemon"] = rig.load(daemon, *small_calls)
        if p99["idle"]["servers"][0]["gpu"]:
            p99["on the GPU, idle"] = rig.load(daemon, *small_calls, "--device=gpu")
            work = f"--beside=op=gemm,size={rig.largest_order},operands=resident"
            p99["on the GPU, beside resident products"] = rig.load(daemon, *small_calls, "--device=gpu", work)
    figures = {name: report["steps"][0]["p99_seconds"] * 1e6 for name, report in p99.items()}
    streams = ("beside its own bulk stream", f"beside another client's, on {rig.connections} connections")
    targets = [Target("beside a bulk stream, times idle", max(figures[name] for name in streams) / figures["idle"], 5)]
    figures["a call of its own stream, meanwhile"] = p99[streams[0]]["steps"][0]["workloads"][1]["mean_seconds"] * 1e6
    if report := p99.get("on the GPU, beside resident products"):
        tiles = max(report["workloads"][1]["flops_per_call"] / GPU_TILE_FLOPS, 1)
        figures["one tile"] = report["steps"][0]["workloads"][1]["compute_seconds"] / tiles * 1e6
        added = figures["on the GPU, beside resident products"] - figures["on the GPU, idle"]
        targets.append(Target("beside resident products, tiles added", added / figures["one tile"], 1))
    return Measure("p99 of 8 x 8 solves", "us", figures, targets)


def growth(rig: Rig, _peers: bool) -> Measure:
    figures = {}
    with rig.daemon() as daemon:
        for size in (rig.batch_bytes // 2, rig.batch_bytes * 5):
            figures[f"{size >> 20} MiB, ms"] = statistics.median(rig.probe(daemon, "solve", size)["solve"]) * 1e3
            figures[f"{size >> 20} MiB, server's peak MiB"] = daemon.peak_memory_bytes() / 2**20
    time, memory, tenfold_time, tenfold_memory = figures.values()
    targets = [
        Target("times the time", tenfold_time / time, 11),
        Target("times the memory", tenfold_memory / memory, 1.1),
    ]
    return Measure("Ten times the batch", "", figures, targets)


def placement(rig: Rig, _peers: bool) -> Measure:
    with rig.daemon() as daemon:
        seconds = medians(rig.probe(daemon, "placement"))
    cases = [name.removesuffix("/auto") for name in seconds if name.endswith("/auto")]
    ratios = {case: seconds[f"{case}/auto"] / min(seconds[f"{case}/cpu"], seconds[f"{case}/gpu"]) for case in cases}
    worst = max(ratios, key=ratios.__getitem__)
    figures = {name: time * 1e6 for name, time in seconds.items()}
    return Measure("Placement", "us", figures, [Target(f"auto over the better device, {worst}", ratios[worst], 1.15)])


MEASURES: dict[str, Callable[[Rig, bool], Measure]] = {
    measure.__name__: measure
    for measure in (solve, python, examples, transfer, latency, callers, isolation, growth, placement)
}
