"""That a scenario measures and judges rightly. Whether the daemon is fast enough to pass is not tested."""

import csv
import json

import pytest

TOKENS = {"ann": "s3cret-of-ann-0123456789", "bob": "s3cret-of-bob-0123456789"}
BRIEFLY = "--token-file tokens --duration 0.2s --warmup 0 --size 64"
MIB = 1 << 20


@pytest.fixture(autouse=True)
def tokens(tmp_path):
    """Ann has two tokens, so the second name is not on the second line."""
    lines = ["# Callers", f"ann:{TOKENS['ann']}", f"ann:{TOKENS['ann']}-next", "", f"bob:{TOKENS['bob']}"]
    (tmp_path / "tokens").write_text("\n".join(lines) + "\n")
    return tmp_path / "tokens"


@pytest.fixture
def shared(start_daemon, tokens):
    """Gives shared(*flags), the address of a daemon that knows both names."""
    return lambda *flags, mib=512: start_daemon(f"--token-file={tokens}", f"--host-memory={mib}MiB", *flags).address


def judged(load, flags, server):
    """The JSON report, whose exit status must follow from its verdicts."""
    done = load.run(f"{flags} --json -", server, status=(0, 3))
    report = json.loads(done.stdout)
    assert done.returncode == (0 if all(verdict["passed"] for verdict in report["verdicts"]) else 3)
    return report


def steps_of(report):
    return {step["label"]: step for step in report["steps"]}


@pytest.mark.parametrize("way", ["many-items", "huge-item", "programs", "resident", "streams", "buffers", "flood"])
def test_the_verdict_beside_a_greedy_caller_follows_from_the_figures(load, shared, way):
    report = judged(load, f"{BRIEFLY} --scenario {way}", shared("--max-calls=64"))
    (verdict,) = report["verdicts"]
    alone, beside = report["steps"][0], steps_of(report)[way]
    assert alone["checked"] > 0
    assert verdict["part"] == way
    assert verdict["p99_seconds"] == beside["p99_seconds"]
    assert verdict["limit_seconds"] == pytest.approx(3 * alone["p99_seconds"] + 0.02)
    assert verdict["passed"] == (beside["errors"] == 0 and beside["p99_seconds"] <= verdict["limit_seconds"])


def test_a_hoarder_takes_until_it_is_refused(load, shared):
    flags = "--token-file tokens --scenario resident,streams,regions --greedy-only"
    report = load.report(flags, shared("--max-calls=40", "--resident-quota=21MiB"))
    resident, streams, regions = (verdict["greedy"] for verdict in report["verdicts"])
    assert report["steps"] == []
    assert 20 * MIB < resident["held_bytes"] <= 21 * MIB
    assert 20 <= streams["granted"] <= 40
    assert 16 * MIB < regions["held_bytes"] <= 52 * MIB
    assert resident["refused"] > 0
    assert regions["refused"] > 0


def test_the_greedy_caller_has_the_second_name_and_gives_back_what_it_took(load, shared):
    """Under one name, or with the first run's tensors left over, the quota would have no room."""
    server = shared("--resident-quota=8MiB")
    for _ in range(2):
        report = judged(load, f"{BRIEFLY} --scenario resident", server)
        assert report["verdicts"][0]["greedy"]["held_bytes"] > 7 * MIB
        assert steps_of(report)["resident"]["errors"] == 0


@pytest.mark.parametrize("operands", ["resident", "travelling"])
def test_shares_are_of_the_work_done_in_the_same_time(load, shared, operands):
    report = judged(load, f"--token-file tokens --scenario shares-{operands}", shared(mib=2048))
    few, many = report["steps"]
    assert few["callers"] < many["callers"]
    assert few["workload"] == many["workload"]
    assert few["checked"] > 0
    assert many["checked"] > 0
    if calls := few["calls"] + many["calls"]:
        assert report["verdicts"][0]["share_of_few"] == pytest.approx(few["calls"] / calls)


def test_a_lone_caller_is_in_every_report_and_no_token_is(load, shared, tmp_path):
    done = load.run(f"{BRIEFLY} --scenario lone --json - --csv r.csv --html r.html", shared())
    rates = [verdict["calls_per_second"] for verdict in json.loads(done.stdout)["verdicts"]]
    table, page = (tmp_path / "r.csv").read_text(), (tmp_path / "r.html").read_text()
    assert [float(row["calls_per_second"]) for row in csv.DictReader(table.splitlines())] == rates
    assert len(rates) == page.count("Passed lone") == done.stderr.count("Passed lone") == 3
    assert "s3cret" not in done.stdout + done.stderr + table + page


def test_the_medium_call_is_sized_unless_a_size_is_given(load, shared):
    flags = "--token-file tokens --duration 0.1s --scenario regions"
    server = shared()
    assert judged(load, flags, server)["workloads"][0]["axes"]["n"] != 8
    assert judged(load, f"{flags} --size 8", server)["workloads"][0]["axes"]["n"] == 8


def test_regions_are_left_out_where_no_memory_is_shared(load, shared):
    flags = "--token-file tokens --duration 0.1s --greedy-only --scenario regions,streams"
    report = load.report(flags, shared("--no-shared-memory", "--max-calls=16"))
    assert [verdict["part"] for verdict in report["verdicts"]] == ["streams"]
    assert "regions was left out" in report["notes"][-1]


def test_a_scenario_whose_parts_are_all_left_out_could_not_run(load, shared):
    done = load.run(f"{BRIEFLY} --scenario regions", shared("--no-shared-memory"), status=1)
    assert "regions was left out" in done.stdout
    assert "every part of the scenario was left out" in done.stderr


def test_a_greedy_caller_alone_passes_nothing(load, shared, tmp_path):
    flags = "--token-file tokens --duration 0.1s --greedy-only --scenario streams --json - --html r.html"
    done = load.run(flags, shared("--max-calls=16"))
    assert [verdict["passed"] for verdict in json.loads(done.stdout)["verdicts"]] == [None]
    for report in (done.stderr, (tmp_path / "r.html").read_text()):
        assert "Ran streams" in report
        assert "Passed" not in report


def test_a_missed_verdict_is_a_missed_threshold(load, shared):
    """No solve of this order is answered within a millisecond."""
    flags = "--token-file tokens --duration 0.1s --size 1500 --timeout 1ms --scenario streams"
    report = load.report(flags, shared("--max-calls=16"), status=3)
    assert not report["verdicts"][0]["passed"]
    assert report["failures"][0].startswith("streams: ")


def test_a_wrong_answer_outranks_every_verdict(load, proxy):
    def falsify(_number, reply, _context):
        for output in getattr(reply, "outputs", []):
            output.tensor.data = bytes(len(output.tensor.data))

    report = load.report(f"{BRIEFLY} --scenario regions", proxy(falsify), status=4)
    assert "wrong answers" in report["failures"][-1]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("ann:s3cret\nann:s3cret2\n", "two different names"), ("ann:s3cret\ns3cret\n", "line 2"), (None, "--token-file")],
)
def test_a_bad_token_file_is_explained_without_its_tokens(load, tokens, text, complaint):
    tokens.unlink()
    if text:
        tokens.write_text(text)
    done = load.run(f"{BRIEFLY} --scenario all", status=1)
    assert complaint in done.stderr
    assert "s3cret" not in done.stderr
