import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--nonsense", "--nonsense"),
        ("--op invert", "lu_factor"),
        ("--dtype int32", "float32"),
        ("--op solve --dtype float16", "float16"),
        ("--size 0", "--size"),
        ("--size 1000000000 --batch 1000000000", "shape"),
        ("--axes k", "such as k=4"),
        ("--axes z=3", "no axis z"),
        ("--op ilu0 --axes s=3", "--row-entries"),
        ("--op ilu0 --row-entries 0", "--row-entries"),
        ("--op ilu0 --size 1000000000", "2^31"),
        ("--op sparse_gemv --dtype float16", "float16"),
        ("--op astype --to int32", "bfloat16"),
        ("--op astype --dtype complex64 --to float32", "imaginary"),
        ("--method gmres", "bicgstab"),
        ("--batch 2 --bytes 1MiB", "excludes"),
        ("--mix op=gemm,colour=red", "colour=red"),
        ("--mix weight=0", "weight"),
        ("--beside weight=2", "weight=2"),
        ("--concurrency 1,0", "--concurrency"),
        ("--rate nan", "--rate"),
        ("--rate 10 --concurrency 2", "excludes"),
        ("--arrivals constant", "--rate or --search"),
        ("--max-in-flight 3", "--rate or --search"),
        ("--search", "needs a limit"),
        ("--duration 5", "such as 500us"),
        ("--duration 1s --count 5", "excludes"),
        ("--max-errors 2", "from 0 to 1"),
        ("--scenario all", "--token-file"),
        ("--scenario rude --token-file t", "huge-item"),
        ("--scenario all --token-file t --rate 5", "excludes --rate"),
        ("--scenario lone --token-file t --greedy-only", "has a greedy caller"),
        ("--greedy-only", "--scenario"),
        ("--json - --csv -", "the same file"),
    ],
)
def test_a_bad_flag_is_explained(load, flags, complaint):
    done = load.run(flags, status=2)
    assert complaint in done.stderr
    assert done.stdout == ""


def test_the_manual_has_just_the_flags_of_the_help(load):
    def flags_in(text):
        return set(re.findall(r"--[a-z][a-z0-9-]+", text))

    manual = (Path(__file__).parents[2] / "docs/load-testing.md").read_text()
    assert flags_in(manual) == flags_in(load.run("--help").stdout)
