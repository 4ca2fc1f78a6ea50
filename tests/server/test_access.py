"""Tokens, TLS and client certificates; and what one caller can see of another."""

import shutil
import signal
import subprocess
import threading

import grpc
import numpy as np
import pytest

from certificates import Authority
from linalgd_process import PATIENCE_SECONDS, wait_until
from stock_client import SERVICE, array, assert_error, field, solve_program

TOKENS = {"ann": "secret-of-ann", "bob": "secret:of:bob"}
SERVING = b"\x08\x01"


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def tls(authority, identity=None):
    cert, key = (path.read_bytes() for path in identity) if identity else (None, None)
    return grpc.ssl_channel_credentials(authority.cert.read_bytes(), key, cert)


def health_of(client):
    return client.channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=PATIENCE_SECONDS)


def code_of(call):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    return caught.value.code().name


def reload(daemon):
    before = daemon.log.count("credentials")
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: daemon.log.count("credentials") > before)


@pytest.fixture
def token_file(tmp_path):
    """As Windows would save it."""
    path = tmp_path / "tokens"
    path.write_bytes(b"\xef\xbb\xbf# Callers\r\n\r\nann:secret-of-ann\r\n bob : secret:of:bob \r\n")
    return path


@pytest.fixture
def guarded(start_daemon, token_file):
    daemon = start_daemon(f"--token-file={token_file}", "--resident-quota=1MiB", "--log-level=debug")
    yield daemon
    assert "secret" not in daemon.log


@pytest.fixture
def callers(guarded, connect):
    return [connect(guarded.address, headers=bearer(token)) for token in TOKENS.values()]


@pytest.mark.parametrize("headers", [{}, bearer("secret-of-an"), bearer(""), {"authorization": "secret-of-ann"}])
def test_only_health_is_open_to_a_stranger(guarded, connect, headers):
    stranger = connect(guarded.address, headers=headers)
    assert health_of(stranger) == SERVING
    paths = [f"/{SERVICE.full_name}/{method.name}" for method in SERVICE.methods]
    paths += [f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo" for version in ("v1", "v1alpha")]
    for path in paths:
        with pytest.raises(grpc.RpcError) as caught:
            list(stranger.channel.stream_stream(path)(iter([field(7, b"")]), timeout=PATIENCE_SECONDS))
        assert_error(caught.value, "UNAUTHENTICATED", "UNAUTHENTICATED", "token")


def test_a_stranger_is_refused_before_it_sends_a_body(guarded, connect):
    done = threading.Event()
    never = iter(done.wait, True)
    try:
        assert (
            code_of(lambda: connect(guarded.address).stub.Upload(never, timeout=PATIENCE_SECONDS)) == "UNAUTHENTICATED"
        )
    finally:
        done.set()


def test_a_tensor_is_its_owners_alone(callers):
    ann, bob = callers
    tensor = ann.put(np.arange(4.0))
    assert bob.handles() == []
    for attempt in (
        lambda: bob.download(tensor.handle),
        lambda: bob.upload(tensor.handle, [(0, b"x")]),
        lambda: bob.call("Add", a=tensor, b=tensor),
        lambda: bob.call("Release", handles=[tensor.handle]),
    ):
        with bob.refusal("NOT_FOUND", "UNKNOWN_HANDLE", "unknown"):
            attempt()
    assert ann.get(tensor).tolist() == [0, 1, 2, 3]
    handles = {caller.call("Allocate", dtype=tensor.dtype, request_id="same").tensor.handle for caller in callers}
    assert len(handles) == 2


def test_each_caller_has_a_quota(callers):
    ann, bob = callers
    most = np.ones(100_000)
    ways = [ann.put, lambda a: ann.call("Add", a=a, b=a, options={"keep": True, "request_id": str(len(a))})]
    for first in ways:
        first(most)
        for second in ways:
            with ann.refusal("RESOURCE_EXHAUSTED", "RESIDENT_FULL", "--resident-quota"):
                second(most[1:])
        bob.put(most)
        for caller in callers:
            caller.release_all()
        wait_until(lambda: ann.used_bytes() == 0)


def test_reused_memory_shows_nothing_of_an_earlier_call(la):
    secret = np.full((64, 8, 8), 1234.5)
    for _ in range(5):
        la.call("Add", a=secret, b=0 * secret)
        la.call("Release", handles=[la.put(secret).handle])
        unfilled = la.call("Allocate", dtype="DTYPE_FLOAT64", shape=secret.shape).tensor
        la.upload(unfilled.handle, [(0, bytes(8))])
        for attempt in (lambda t=unfilled: la.download(t.handle), lambda t=unfilled: la.call("Add", a=t, b=t)):
            with la.refusal("FAILED_PRECONDITION", "NOT_WRITTEN", "written"):
                attempt()
        assert np.isnan(array(la.call("Solve", a=0 * secret, b=np.ones(secret.shape)).x)).all()
        assert not array(la.call("Gemm", a=np.ones((64, 8, 0)), b=np.ones((0, 8))).c).any()


def test_sighup_reloads_tokens_and_ends_the_streams_of_a_withdrawn_one(guarded, callers, token_file, connect):
    ann, bob = callers
    tensor = ann.put(np.ones(2))
    program = solve_program(np.eye(2), np.ones(2))
    with bob.stream() as (send, replies):
        send(program=program)
        assert next(replies).HasField("result")
        token_file.write_text("ann:secret-anew\n")
        reload(guarded)
        send(program=program)
        assert code_of(lambda: next(replies)) == "UNAUTHENTICATED"
    assert code_of(ann.assert_serves) == "UNAUTHENTICATED"
    renewed = connect(guarded.address, headers=bearer("secret-anew"))
    assert renewed.handles() == [tensor.handle]

    token_file.write_text("secret-without-a-name\n")
    reload(guarded)
    assert "keeping the old credentials: --token-file: line 1" in guarded.log
    renewed.assert_serves()


def test_a_withdrawn_token_ends_a_download(start_daemon, token_file, connect):
    daemon = start_daemon(f"--token-file={token_file}")
    bob = connect(daemon.address, headers=bearer(TOKENS["bob"]))
    tensor = bob.call("Gemm", a=np.ones((4000, 1)), b=np.ones((1, 4000)), options={"keep": True}).c
    chunks = bob.stub.Download(bob.request("Download", handle=tensor.handle), timeout=PATIENCE_SECONDS)
    next(chunks)
    token_file.write_text("ann:secret\n")
    reload(daemon)
    assert code_of(lambda: list(chunks)) == "UNAUTHENTICATED"


def test_tls_and_its_reload(start_daemon, connect, authority, tmp_path):
    daemon = start_daemon(*(flags := Authority(tmp_path / "old").server_flags()))
    old = connect(
        daemon.address, credentials=grpc.ssl_channel_credentials((tmp_path / "old/authority.crt").read_bytes())
    )
    old.assert_serves()
    for outsider in (connect(daemon.address), connect(daemon.address, credentials=tls(authority))):
        assert code_of(outsider.assert_serves) == "UNAVAILABLE"
    for new, flag in zip(authority.issue("renewed"), flags, strict=True):
        shutil.copy(new, flag.partition("=")[2])
    reload(daemon)
    connect(daemon.address, credentials=tls(authority)).assert_serves()
    old.assert_serves()


def test_client_certificates_name_the_owners(start_daemon, connect, authority, tmp_path):
    daemon = start_daemon(*authority.server_flags(), f"--tls-client-ca={authority.cert}")
    ann, ann_again, bob = (
        connect(daemon.address, credentials=tls(authority, authority.issue(name))) for name in ("ann", "ann", "bob")
    )
    tensor = ann.put(np.ones(2))
    assert (ann_again.handles(), bob.handles()) == ([tensor.handle], [])
    for identity in (None, Authority(tmp_path / "other").issue("ann")):
        assert code_of(connect(daemon.address, credentials=tls(authority, identity)).assert_serves) == "UNAVAILABLE"


def test_the_health_port_offers_nothing_else_and_check_asks_it(start_daemon, connect, authority, binary):
    daemon = start_daemon(*authority.server_flags(), "--health-listen=127.0.0.1:0")
    address = daemon.next_announced("health")
    assert health_of(connect(address)) == SERVING
    assert code_of(connect(address).assert_serves) == "UNIMPLEMENTED"
    check = [binary, "--check", f"--health-listen={address}"]
    assert subprocess.run(check, check=False).returncode == 0
    daemon.process.terminate()
    wait_until(lambda: "stopping" in daemon.log)
    wait_until(lambda: subprocess.run(check, capture_output=True, check=False).returncode == 1)


def test_check_asks_the_main_port_if_there_is_no_other(guarded, binary):
    assert subprocess.run([binary, "--check", f"--listen={guarded.address}"], check=False).returncode == 0


def test_bad_credentials_are_named_at_the_start(launch, authority, tmp_path):
    (cert, key), (_, other_key) = authority.issue("one"), authority.issue("other")
    files = {"empty": "# None\n", "spaced": "ann:a secret\n", "shared": "ann:secret\nbob:secret\n"}
    pem = cert.read_text()
    files |= {"cut": pem + pem[:200], "holed": pem + pem[:100] + pem[230:] + pem, "unset": 'token-file = ""\n'}
    files["expired"] = subprocess.check_output(["openssl", "x509", "-in", cert, "-key", key, "-days", "-1"], text=True)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for flags, cause in {
        f"--token-file={tmp_path}/none": "No such file",
        f"--token-file={tmp_path}": "Is a directory",
        "--token-file=/dev/zero": "larger than 4 MiB",
        f"--tls-cert={cert} --tls-key=-----BEGIN-secret": "not its contents",
        f"--token-file={tmp_path}/empty": "no line of the form",
        f"--token-file={tmp_path}/spaced": "line 1",
        f"--token-file={tmp_path}/shared": "to another name",
        f"--config={tmp_path}/unset": "--token-file needs a file",
        f"--tls-cert={tmp_path}/cut --tls-key={key}": "damaged after certificate number 1",
        f"--tls-cert={cert} --tls-key={key} --tls-client-ca={tmp_path}/holed": "damaged after certificate number 1",
        f"--tls-cert={tmp_path}/expired --tls-key={key}": "has expired",
        f"--tls-cert={cert}": "need each other",
        f"--tls-client-ca={cert}": "needs --tls-cert",
        f"--tls-cert={key} --tls-key={key}": "no PEM certificate",
        f"--tls-cert={cert} --tls-key={cert}": "no PEM key",
        f"--tls-cert={cert} --tls-key={other_key}": "is not the key",
        f"--tls-cert={cert} --tls-key={key} --tls-client-ca={key}": "--tls-client-ca",
    }.items():
        daemon = launch("--listen=127.0.0.1:0", "--device=cpu", *flags.split())
        assert (daemon.wait(), cause in daemon.log, "secret" in daemon.log) == (2, True, False), daemon.log


@pytest.mark.parametrize("flag", ["--token-file", "--tls-client-ca", "--tls-cert", "--tls-key"])
def test_an_empty_name_does_not_turn_a_check_off(launch, flag):
    daemon = launch("--listen=127.0.0.1:0", "--device=cpu", flag, "")
    assert (daemon.wait(), f"{flag} needs a file" in daemon.log) == (2, True), daemon.log
