"""What the daemon needs of gRPC, CivetWeb and systemd."""

import os
import re
import socket
import stat
from pathlib import Path

import pytest

from test_monitoring import scrape

DEPLOY = Path(__file__).parents[2] / "deploy"
UNIT = (DEPLOY / "systemd/linalgd.service").read_text()
LONGEST_TOKEN = "t" * 7000


def unit_setting(name):
    return re.search(f"^{name}=(.*)", UNIT, re.MULTILINE)[1]


def test_a_token_that_loads_can_be_used(start_daemon, launch, connect, tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text(f"ann:{LONGEST_TOKEN}\n")
    headers = {"authorization": f"Bearer {LONGEST_TOKEN}", "x-request-id": "r" * 64}
    connect(start_daemon(f"--token-file={tokens}").address, headers=headers).assert_serves()

    tokens.write_text(f"ann:{LONGEST_TOKEN}t\n")
    daemon = launch("--listen=127.0.0.1:0", "--device=cpu", f"--token-file={tokens}")
    assert daemon.process.stdout.readline() == b""
    assert daemon.wait() == 2
    assert re.search("line 1 .* 7001 bytes, and at most 7000", daemon.log)


def test_metrics_on_ipv6_are_served_or_refused_as_a_setting(launch):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    daemon = launch("--listen=127.0.0.1:0", "--device=cpu", "--metrics-listen=[::1]:0")
    if daemon.process.stdout.readline():
        assert scrape(daemon.next_announced("metrics"))
    else:
        assert (daemon.wait(), "needs an IPv4 address" in daemon.log) == (2, True), daemon.log


def test_the_units_sockets_admit_its_group_alone(launch, tmp_path):
    before = os.umask(int(unit_setting("UMask"), 8))
    try:
        daemon = launch(f"--listen=unix:{tmp_path}/s", "--device=cpu")
    finally:
        os.umask(before)
    daemon.wait_until_listening()
    assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("s", "s.shm")} == {0o770}


def test_the_kernel_caches_are_writable_in_the_unit_the_image_and_the_chart():
    folder = "/var/cache/" + unit_setting("CacheDirectory")
    variables = f"CUDA_CACHE_PATH={folder} LINALGD_KERNEL_CACHE={folder}/fused"
    assert unit_setting("Environment") == variables
    assert f"ENV {variables}\n" in (DEPLOY / "Dockerfile").read_text()
    assert f"-o linalgd -g linalgd {folder}\n" in (DEPLOY / "image/install.sh").read_text()
    assert f"mountPath: {folder}}}" in (DEPLOY / "helm/linalgd/templates/deployment.yaml").read_text()
