"""When the calls are made. Times are only compared with delays that a test injects, and only from below."""

import time

import grpc
import pytest

# A busy machine may make an open loop miss calls.
OPEN = "--warmup 0 --max-errors 1"


def test_with_no_flag_but_the_server_it_sweeps_and_prints_a_table(load, daemon):
    done = load.run()
    assert f"at {daemon.address}" in done.stdout
    assert "solve float64 k=1 n=8 batch=1 unary" in done.stdout
    assert [line.split()[0] for line in done.stdout.splitlines() if " caller" in line] == ["1", "4", "16", "64"]
    assert "Wrong: 0." in done.stdout
    assert "calls/s, p50" in done.stderr


def test_each_step_makes_exactly_the_count_and_the_best_is_named(load):
    report = load.report("--concurrency 1,3,20 --count 7 --warmup 0")
    steps = report["steps"]
    assert [(s["callers"], s["calls"], s["offered_rate"]) for s in steps] == [(1, 7, None), (3, 7, None), (20, 7, None)]
    assert steps[report["best_step"]]["calls_per_second"] == max(s["calls_per_second"] for s in steps)


def test_a_step_lasts_for_its_duration(load):
    assert load.step("--concurrency 1 --duration 200ms --warmup 0")["seconds"] >= 0.2


def test_warm_up_calls_are_made_but_not_counted(load, proxy):
    seen = []
    step = load.step("--rate 100 --count 5 --warmup 100ms --max-errors 1", proxy(lambda n, *_: seen.append(n)))
    assert step["calls"] + step["missed"] == 5
    assert len(seen) > 1 + step["calls"]


@pytest.mark.parametrize("arrivals", ["poisson", "constant"])
def test_an_open_loop_offers_each_rate_for_the_duration(load, arrivals):
    steps = load.report(f"--rate 50,200 --duration 200ms --arrivals {arrivals} {OPEN}")["steps"]
    assert [(s["offered_rate"], s["calls"] + s["missed"]) for s in steps] == [(50, 10), (200, 40)]
    assert all(s["seconds"] >= 0.2 for s in steps)


def test_only_an_open_loop_counts_the_wait_for_a_free_caller(load, proxy):
    slow = proxy(lambda *_: time.sleep(0.03))
    closed = load.step("--concurrency 1 --count 8 --warmup 0", slow)
    assert closed["mean_seconds"] >= 0.03
    assert closed["mean_seconds"] * 8 <= closed["seconds"]
    assert closed["send_delay_p99_seconds"] is None

    # All are due at once, and the k-th is answered after k delays.
    opened = load.step(f"--rate 1e6 --count 8 --max-in-flight 1 {OPEN}", slow)
    assert opened["max_seconds"] >= 8 * 0.03 - 1e-3
    assert opened["mean_seconds"] >= 4.5 * 0.03 - 1e-3


def test_an_overloaded_open_loop_ends_and_counts_what_it_never_sent(load, proxy):
    slow = proxy(lambda number, *_: number and time.sleep(0.05))
    step = load.step("--rate 1e9 --duration 100ms --max-in-flight 1 --warmup 0", slow, status=3)
    assert step["calls"] + step["missed"] == 10**8
    assert step["p50_seconds"] >= 0.5


def test_a_search_closes_in_below_a_rate_that_failed(load, proxy):
    def fail_the_first_open_step(number, _, context):
        if number == 11:
            context.abort(grpc.StatusCode.DATA_LOSS, "made up")

    report = load.report(
        "--search --max-p99 1m --count 10 --max-in-flight 2 --warmup 0", proxy(fail_the_first_open_step)
    )
    closed, *tried = report["steps"]
    assert closed["offered_rate"] is None
    assert (tried[0]["offered_rate"], tried[0]["errors"]) == (closed["calls_per_second"], 1)
    best = report["steps"][report["best_step"]]["offered_rate"]
    assert best == max(s["offered_rate"] for s in tried if s["calls"] == 10)
    assert best < min(s["offered_rate"] for s in tried if s["calls"] < 10) <= 1.05 * best


def test_a_search_goes_above_a_closed_loop_only_while_answers_keep_up(load, proxy):
    slow_at_first = proxy(lambda number, *_: 1 <= number <= 5 and time.sleep(0.02))
    report = load.report(f"--search --max-p99 1m --count 5 --max-in-flight 1 {OPEN}", slow_at_first)
    closed, first, second, *_ = steps = report["steps"]
    assert second["offered_rate"] == 2 * first["offered_rate"] == 2 * closed["calls_per_second"]
    kept_up = [s["offered_rate"] for s in steps[1:] if s["calls_per_second"] >= 0.98 * s["offered_rate"]]
    assert steps[report["best_step"]]["offered_rate"] == max([first["offered_rate"], *kept_up])


def test_a_search_that_loses_the_daemon_ends_with_the_best_so_far(load, proxy):
    lost = proxy(lambda number, _, context: number > 10 and context.abort(grpc.StatusCode.UNAVAILABLE, "made up"))
    report = load.report(f"--search --max-p99 1m --count 5 --max-in-flight 1 {OPEN}", lost, status=1)
    assert (len(report["steps"]), report["best_step"]) == (3, 1)
    assert "given up" in report["failures"][0]


def test_a_search_that_finds_no_rate_fails(load):
    report = load.report("--search --max-p50 1ns --duration 20ms --max-in-flight 2 --warmup 0", status=3)
    assert report["best_step"] is None
    assert "no rate met the limits" in report["failures"]


def test_idle_streams_do_not_fill_a_daemon_that_allows_few_calls(load, start_daemon):
    flags = "--concurrency 6 --mix size=8,weight=10 --mix size=32,batch=100 --count 2000 --warmup 0"
    assert load.step(flags, start_daemon("--max-calls=12").address)["errors"] == 0


def test_an_address_that_does_not_answer_stops_the_test(load, daemon, tmp_path):
    done = load.run("", f"{daemon.address},unix:{tmp_path}/none", status=1)
    assert "--server has 2 addresses, but only 1" in done.stderr


def test_a_flag_is_not_taken_for_a_report_s_name(load):
    assert "--json: needs a file name" in load.run("--json --html", status=2).stderr
