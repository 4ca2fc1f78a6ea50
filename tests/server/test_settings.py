"""Flags, LINALGD_* variables and the config file."""

import re

import pytest

USAGE_ERROR = 2
BASE = {"listen": "127.0.0.1:0", "device": "cpu"}


def variable(name):
    return "LINALGD_" + name.upper().replace("-", "_")


@pytest.fixture
def config(tmp_path):
    """Gives config(text), the flag for a file with that text."""

    def write(text):
        (tmp_path / "linalgd.toml").write_bytes(text.encode())
        return f"--config={tmp_path / 'linalgd.toml'}"

    return write


@pytest.fixture(params=["flag", "variable", "file"])
def launch_with(request, launch, config):
    """Gives launch_with(settings), which passes a dict to the daemon in each of the three ways in turn."""

    def run(settings):
        settings = BASE | settings
        if request.param == "flag":
            return launch(*(f"--{name}={value}" for name, value in settings.items()))
        if request.param == "variable":
            return launch(env={variable(name): value for name, value in settings.items()})
        return launch(config("".join(f'{name} = "{value}"\n' for name, value in settings.items())))

    return run


def test_every_setting_takes_effect(launch_with, connect):
    sizes = {"host-memory": "100MB", "max-message": "2MiB"}
    limits = {"max-flops": "1e9", "max-calls": "7", "max-queued": "0", "idle-expiry": "90"}
    limits |= {"max-rank": "5", "max-steps": "6"}
    daemon = launch_with(sizes | limits | {"threads": "3", "drain": "4", "log-level": "debug"}).wait_until_listening()
    client = connect(daemon.address)
    info = client.call("GetServerInfo")
    assert sum(share.capacity_bytes for share in info.memory) == 10**8
    assert (info.limits.max_message_bytes, info.limits.max_flops) == (2**21, 1e9)
    assert (info.limits.max_calls, info.limits.max_queued, info.limits.default_idle_expiry_seconds) == (7, 0, 90)
    assert (info.limits.max_rank, info.limits.max_steps) == (5, 6)
    assert [entry.description.endswith("3 threads") for entry in info.devices] == [True]
    with client.refusal("INVALID_ARGUMENT", "INVALID_PARAMETER", "a is required"):
        client.call("Solve")
    client.close()
    daemon.process.terminate()
    assert daemon.wait() == 0
    assert "failed with INVALID_PARAMETER" in daemon.log
    assert "have 4 s to finish" in daemon.log


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("device", "tpu", '--device takes auto, cpu, gpu or gpu:N, but is "tpu"'),
        ("device", "gpu:-1", '--device takes auto, cpu, gpu or gpu:N, but is "gpu:-1"'),
        ("threads", "0", "--threads must be from 1 to 1024, but is 0"),
        ("threads", "many", "--threads"),
        ("host-memory", "512", "--host-memory must be at least 16 MiB, but is 512 bytes"),
        ("host-memory", "2 gallons", "--host-memory takes a size such as 512MiB"),
        ("host-memory", "-1GiB", "--host-memory takes a size such as 512MiB"),
        ("host-memory", "1.2.3GiB", "--host-memory takes a size such as 512MiB"),
        ("host-memory", "99999999999TiB", "up to 1 PiB"),
        ("device-memory", "0", "--device-memory must be at least 16 MiB"),
        ("max-message", "2GiB", "--max-message must be from 1 MiB to"),
        ("fusion", "yes", "--fusion must be on or off, but is yes"),
        ("max-flops", "nan", "--max-flops must be positive"),
        ("max-rank", "33", "--max-rank must be from 2 to 32, but is 33"),
        ("max-steps", "0", "--max-steps must be from 1 to 1024, but is 0"),
        ("max-connections", "0", "--max-connections must be positive"),
        ("max-calls", "0", "--max-calls must be positive"),
        ("max-queued", "-1", "--max-queued cannot be negative"),
        ("idle-expiry", "-1", "--idle-expiry"),
        ("drain", "1m", "--drain"),
        ("log-level", "loud", '--log-level takes debug, info, warn, error or off, but is "loud"'),
        ("allow-unauthenticated", "perhaps", "--allow-unauthenticated"),
        ("listen", "50051", "--listen takes HOST:PORT, [IPV6]:PORT or unix:PATH"),
        ("listen", "127.0.0.1:65536", "--listen takes HOST:PORT"),
        ("listen", "::1:0", "--listen takes HOST:PORT"),
        ("listen", "unix:", "a socket's path needs 1 to 107 bytes, but has 0"),
    ],
)
def test_bad_value_is_refused(launch_with, name, value, text):
    daemon = launch_with({name: value})
    assert daemon.wait() == USAGE_ERROR
    assert text in daemon.log


@pytest.mark.parametrize(
    ("text", "size"), [("1.5MiB", 3 << 19), ("2 mb", 2 * 10**6), ("3Mi", 3 << 20), ("1048577", 2**20 + 1)]
)
def test_sizes(start_daemon, connect, text, size):
    client = connect(start_daemon(f"--max-message={text}").address)
    assert client.call("GetServerInfo").limits.max_message_bytes == size


def test_flag_beats_variable_which_beats_file(start_daemon, connect, config):
    file = config("max-calls = 11\nmax-queued = 12\nidle-expiry = 13\n")
    daemon = start_daemon(file, "--max-calls=31", env={"LINALGD_MAX_CALLS": "21", "LINALGD_MAX_QUEUED": "22"})
    limits = connect(daemon.address).call("GetServerInfo").limits
    assert (limits.max_calls, limits.max_queued, limits.default_idle_expiry_seconds) == (31, 22, 13)


def test_file_from_windows_named_by_a_variable(start_daemon, connect, config):
    path = config("\ufeffmax-calls = 11\r\n# A comment.\r\nmax-queued = 12  # Another.\r\n").removeprefix("--config=")
    limits = connect(start_daemon(env={"LINALGD_CONFIG": path}).address).call("GetServerInfo").limits
    assert (limits.max_calls, limits.max_queued) == (11, 12)


def test_several_addresses_in_a_variable_or_a_file(launch, config):
    for daemon in (
        launch("--device=cpu", env={"LINALGD_LISTEN": "127.0.0.1:0,127.0.0.1:0"}),
        launch("--device=cpu", config('listen = ["127.0.0.1:0", "127.0.0.1:0"]')),
    ):
        assert len(set(daemon.wait_until_listening(2).addresses)) == 2


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("host_memory = '1GiB'", 'but the file has "host_memory"'),
        ("[server]\nthreads = 1", 'but the file has "[server]"'),
        ("version = true", 'but the file has "version"'),
    ],
)
def test_unknown_key_is_refused(launch, config, content, text):
    daemon = launch("--listen=127.0.0.1:0", config(content))
    assert daemon.wait() == USAGE_ERROR
    assert text in daemon.log


@pytest.mark.parametrize("name", ["absent.toml", "."])
def test_unreadable_file_is_refused(launch, tmp_path, name):
    path = str(tmp_path / name)
    listen = "--listen=127.0.0.1:0"
    for daemon in (launch(listen, f"--config={path}"), launch(listen, env={"LINALGD_CONFIG": path})):
        assert daemon.wait() == USAGE_ERROR
        assert path in daemon.log


def test_unknown_flag_is_refused(launch):
    daemon = launch("--listen=127.0.0.1:0", "--port=1")
    assert daemon.wait() == USAGE_ERROR
    assert "--port" in daemon.log


def test_help_gives_the_default_address_and_each_flags_variable(launch):
    daemon = launch("--help")
    text = daemon.process.stdout.read().decode()
    assert daemon.wait() == 0
    assert "127.0.0.1:50051" in text
    flags = set(re.findall(r"^ +--([a-z-]+)", text, re.MULTILINE)) - {"version", "check"}
    assert {variable(flag) for flag in flags} == set(re.findall(r"LINALGD_\w+", text)) >= {"LINALGD_HOST_MEMORY"}
