"""The pseudonym key is never replaced in silence, and a deliberate change loses no pseudonym."""

import json
import secrets
import shutil

import pytest

from harness import otlp
from harness.processes import KEEP_ALL

EMAIL = "ana@example.org"


def store_a_run(sidecar):
    """Returns its trace id and the pseudonym in it, and leaves the sidecar stopped."""
    sidecar.start().send(otlp.request(call := otlp.chat(attributes={"note": EMAIL})))
    assert sidecar.stop() == 0
    return call.trace_id.hex(), sidecar.of("otel_traces", call.trace_id)[0]["SpanAttributes"]["note"]


def forget(sidecar):
    return sidecar.cli("forget", "--value", "--dry-run", stdin=EMAIL.encode())


@pytest.mark.parametrize("fault", ["missing", "changed"])
def test_a_key_that_is_missing_or_changed_is_refused_until_it_is_abandoned(launch, fault):
    sidecar = launch.sidecar(start=False, sampling=KEEP_ALL)
    trace_id, _ = store_a_run(sidecar)
    key = sidecar.data_dir / "pseudonym.key"
    right = key.read_bytes()
    key.unlink() if fault == "missing" else key.write_text(secrets.token_hex(32))
    for done in (forget(sidecar), *(sidecar.cli(command, stdin=b"") for command in ("serve", "redact", "check"))):
        assert (done.returncode, b"pseudonym key" in done.stderr, b"Erased" in done.stderr) == (1, True, False)
    assert key.exists() == (fault == "changed")

    assert sidecar.cli("key", "abandon").returncode == 0
    later, _ = store_a_run(sidecar)
    done = forget(sidecar)
    assert (done.returncode, done.stdout.decode().split(), b"abandoned key" in done.stderr) == (1, [later], True)

    (sidecar.folder / "found.key").write_bytes(b"\xef\xbb\xbf" + right.replace(b"\n", b"\r\n"))
    sidecar.configure(redaction={"mode": "patterns", "former_key_files": ["found.key"]})
    done = forget(sidecar)
    assert (done.returncode, done.stdout.decode().split()) == (0, sorted([trace_id, later]))


def test_a_server_remembers_the_key_when_the_data_directory_is_lost(launch):
    sidecar = launch.sidecar(start=False, sampling=KEEP_ALL, clickhouse=launch.clickhouse().config)
    store_a_run(sidecar)
    shutil.rmtree(sidecar.data_dir)
    for done in (sidecar.cli("serve"), forget(sidecar)):
        assert (done.returncode, b"is missing" in done.stderr) == (1, True)


@pytest.mark.parametrize("owner", ["sidecar", "user"])
def test_after_a_rotation_old_and_new_pseudonyms_are_found(launch, owner):
    sidecar = launch.sidecar(start=False, sampling=KEEP_ALL)
    if owner == "user":
        for name in ("old.key", "new.key"):
            (sidecar.folder / name).write_text(secrets.token_hex(32))
        sidecar.configure(redaction={"mode": "patterns", "key_file": "old.key"})
    old_id, old = store_a_run(sidecar)
    assert sidecar.cli("key", "rotate").returncode == (owner == "user")
    if owner == "user":
        sidecar.configure(redaction={"mode": "patterns", "key_file": "new.key", "former_key_files": ["old.key"]})
    new_id, new = store_a_run(sidecar)

    searched = json.loads(sidecar.cli("runs", "--json", "--search", EMAIL).stdout)
    assert old != new
    assert (
        sorted(run["trace_id"] for run in searched)
        == forget(sidecar).stdout.decode().split()
        == sorted([old_id, new_id])
    )
