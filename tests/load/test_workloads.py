"""What the calls are: operations, dtypes, shapes, kinds of operands, and mixes."""

import contextlib
import threading

import pytest
from load_process import BRIEFLY
from meddling_proxy import Proxy

from linalgd_process import PATIENCE_SECONDS

FULL = ["float32", "float64", "complex64", "complex128"]
SPARSE = [
    "sparse_gemm",
    "sparse_gemv",
    "sparse_triangular_solve",
    "ilu0",
    "ic0",
    "iterative_solve",
    "sparse_to_dense",
    "sparse_repack",
]
SOLVERS = [
    "cholesky",
    "cholesky_solve",
    "positive_solve",
    "triangular_solve",
    "inverse",
    "slogdet",
    "det",
    "least_squares",
    "solve_with_report",
    "positive_solve_with_report",
]
DECOMPOSITIONS = [
    *("eigh", "eigvalsh", "eig", "eigvals", "svd", "svdvals", "qr", "qr_raw"),
    *("pinv", "matrix_rank", "cond", "matrix_power", "expm", "solve_banded"),
]
DTYPES = dict.fromkeys(["gemm", "gemv", "dgmm", "astype"], (*FULL, "float16", "bfloat16")) | dict.fromkeys(
    ["add", "lu_factor", "lu_solve", "solve", "swap_rows", *SOLVERS, *DECOMPOSITIONS, *SPARSE], FULL
)


@pytest.mark.parametrize("operands", ["unary", "streamed", "resident"])
@pytest.mark.parametrize("op", DTYPES)
def test_every_operation_and_dtype_gets_right_answers(load, device, op, operands):
    mix = " ".join(f"--mix dtype={dtype}" for dtype in DTYPES[op])
    report = load.report(
        f"--op {op} --size 13 --bytes 64KiB --chunk-bytes 32KiB --operands {operands} --device {device} {mix} "
        "--concurrency 2 --count 60 --warmup 0 --checks 10"
    )
    assert [(w["op"], w["dtype"], w["operands"]) for w in report["workloads"]] == [
        (op, dtype, operands) for dtype in DTYPES[op]
    ]
    (step,) = report["steps"]
    assert (step["calls"], step["wrong"]) == (60, 0)
    assert all(workload["checked"] > 0 for workload in step["workloads"])
    assert step[f"{device}_chunks"] == step["cpu_chunks"] + step["gpu_chunks"]
    assert (step[f"{device}_chunks"] > 60) == (operands == "streamed")


@pytest.mark.parametrize(("size", "dtype"), [(1, "complex64"), (2, "float32"), (150, "float32"), (150, "complex128")])
def test_solvers_pass_their_checks_at_other_sizes(load, device, size, dtype):
    mix = " ".join(f"--mix op={op}" for op in SOLVERS)
    step = load.step(f"--size {size} --dtype {dtype} --device {device} {mix} --concurrency 2 --count 100 --warmup 0")
    assert all(w["checked"] > 0 and w["wrong"] == 0 for w in step["workloads"])


def test_least_squares_is_tall_unless_told_otherwise(load):
    report = load.report(f"--op least_squares --mix n=3 --mix m=8 {BRIEFLY}")
    assert [w["axes"] for w in report["workloads"]] == [{"m": 6, "n": 3, "k": 1}, {"m": 8, "n": 8, "k": 1}]


def test_astype_gives_the_type_asked_for(load, device):
    mix = "--mix dtype=float32 --mix dtype=complex128 --mix to=float16 --mix to=bfloat16 --mix op=add,to=float16"
    workloads = load.report(f"--op astype --size 100 --device {device} {mix} {BRIEFLY}")["workloads"]
    assert [w["to"] for w in workloads] == ["float64", "complex64", "float16", "bfloat16", None]
    assert workloads[2]["name"].startswith("astype float64 to=float16 m=100")
    assert workloads[2]["bytes_per_call"] == 100 * 100 * (8 + 2)


def test_rates_follow_from_the_shapes(load):
    step = load.step(f"--op gemm --dtype float32 --size 4 --axes m=2,k=3 --batch 5 {BRIEFLY}")
    calls_per_second = 10 / step["seconds"]
    assert step["calls_per_second"] == pytest.approx(calls_per_second)
    assert step["items_per_second"] == pytest.approx(calls_per_second * 5)
    assert step["gb_per_second"] == pytest.approx(calls_per_second * 5 * (2 * 3 + 3 * 4 + 2 * 4) * 4 / 1e9)
    assert step["gflop_per_second"] == pytest.approx(calls_per_second * 5 * (2 * 2 * 3 * 4) / 1e9)


def test_sparse_rates_count_entries_and_no_pattern(load):
    step = load.step(f"--op sparse_gemv --axes m=6,k=9 --row-entries 4 --batch 5 {BRIEFLY}")
    assert step["gb_per_second"] == pytest.approx(step["items_per_second"] * (6 * 4 + 9 + 6) * 8 / 1e9)
    assert step["gflop_per_second"] == pytest.approx(step["items_per_second"] * (2 * 6 * 4) / 1e9)


def test_the_flops_of_an_iteration_follow_its_length(load):
    def flops_per_item(preconditioner):
        flags = f"--op iterative_solve --size 50 --row-entries 1 --preconditioner {preconditioner}"
        step = load.step(f"{flags} {BRIEFLY}")
        return step["gflop_per_second"] / step["items_per_second"]

    # Jacobi solves a diagonal system at once.
    assert flops_per_item("none") > 2 * flops_per_item("jacobi")


def test_every_method_and_preconditioner_converges(load, device):
    kinds = [(m, p) for m in ("cg", "bicgstab") for p in ("none", "jacobi", "ilu0", "ic0")]
    mix = " ".join(f"--mix method={m},preconditioner={p}" for m, p in kinds)
    report = load.report(
        f"--op iterative_solve --dtype complex64 --size 101 --row-entries 6 --batch 3 --device {device} {mix} "
        "--concurrency 2 --count 100 --warmup 0"
    )
    assert [(w["method"], w["preconditioner"]) for w in report["workloads"]] == kinds
    assert all(w["checked"] > 0 and w["wrong"] == 0 for w in report["steps"][0]["workloads"])


def test_a_pattern_is_analysed_once_for_each_daemon_and_released(load, daemon, start_daemon):
    with contextlib.ExitStack() as stack:
        proxies = [
            stack.enter_context(contextlib.closing(Proxy(target.address, lambda *_: None)))
            for target in (daemon, start_daemon())
        ]
        load.report(
            "--op sparse_gemv --batch 200 --chunk-bytes 8KiB --operands streamed --concurrency 3 --count 6 --warmup 0",
            ",".join(proxy.address for proxy in proxies),
        )
    for proxy in proxies:
        assert proxy.methods.count("Stream") > 1
        assert (proxy.methods.count("AnalyzeSparse"), proxy.methods.count("Release")) == (1, 1)


def test_a_mix_may_be_sparse_and_dense(load):
    report = load.report(f"--mix op=solve --mix op=ilu0,size=3 --mix op=sparse_gemv,row-entries=2 {BRIEFLY}")
    assert [w["row_entries"] for w in report["workloads"]] == [None, 3, 2]
    assert report["workloads"][1]["name"] == "ilu0 float64 n=3 row-entries=3 batch=1 unary"


@pytest.mark.parametrize(("size", "batch", "operands"), [("1KiB", 1, "unary"), ("1MiB", 2**20 // 576, "streamed")])
def test_bytes_decide_the_batch_and_the_batch_the_kind_of_call(load, size, batch, operands):
    (workload,) = load.report(f"--bytes {size} --chunk-bytes 256KiB {BRIEFLY}")["workloads"]
    assert (workload["batch"], workload["operands"]) == (batch, operands)


def test_a_call_too_small_to_stream_is_refused(load):
    assert "lower --chunk-bytes" in load.run("--operands streamed", status=1).stderr


def test_a_workload_too_large_for_this_machine_is_refused(load):
    assert "this machine has" in load.run("--size 1000 --batch 10000000", status=1).stderr


def test_a_mix_follows_its_weights_and_inherits_flags(load):
    report = load.report(
        "--size 3 --mix op=gemm,k=5,weight=3 --mix op=solve,batch=2 --concurrency 1 --count 600 --warmup 0"
    )
    assert [(w["axes"], w["batch"]) for w in report["workloads"]] == [
        ({"m": 3, "k": 5, "n": 3}, 1),
        ({"n": 3, "k": 1}, 2),
    ]
    gemm, solve = report["steps"][0]["workloads"]
    assert gemm["calls"] + solve["calls"] == report["steps"][0]["calls"] == 600
    assert gemm["calls"] == pytest.approx(450, abs=50)


def test_calls_beside_stay_out_of_the_totals(load, proxy):
    others = threading.Semaphore(0)

    def let_others_through_first(number, reply, _):
        if reply.outputs[0].tensor.shape[0] == 7:
            others.release()
        elif number > 1:
            while others.acquire(blocking=False):
                pass
            # The second reply from now shows that the first has been counted.
            assert all(others.acquire(timeout=PATIENCE_SECONDS) for _ in range(2))

    step = load.step("--beside batch=7 --concurrency 1 --count 3 --warmup 0", proxy(let_others_through_first))
    main, beside = step["workloads"]
    assert step["calls"] == main["calls"] == 3
    assert step["items_per_second"] == step["calls_per_second"]
    assert beside["calls"] >= 3


def test_every_daemon_is_reported(load, daemon, start_daemon):
    servers = [daemon.address, start_daemon().address]
    assert [server["address"] for server in load.report(BRIEFLY, ",".join(servers))["servers"]] == servers
