"""Runs linalg-demo, which lies beside the daemon's binary."""

import subprocess

from linalgd_process import PATIENCE_SECONDS


def run_demo(binary, server):
    command = [binary.with_name("linalg-demo"), f"--server={server}", "--cells=200"]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False)


def test_the_answer_is_right(binary, daemon):
    demo = run_demo(binary, daemon.address)
    assert demo.returncode == 0, demo.stderr
    assert "16000 solves" in demo.stdout
    assert "The answer is right." in demo.stdout


def test_without_a_daemon_it_says_how_to_start_one(binary, tmp_path):
    demo = run_demo(binary, f"unix:{tmp_path}/nobody")
    assert demo.returncode == 1
    assert "To start a daemon" in demo.stderr
