"""Tokens, TLS and secrets."""

import secrets
import ssl

import grpc
import httpx
import pytest

from harness import otlp
from harness.certificates import make_certificate
from harness.processes import KEEP_ALL, export
from spansieve.base.errors import UserError
from spansieve.config import Config, load_config

WRITE, READ = secrets.token_hex(16), secrets.token_hex(16)
PROTOBUF = {"content-type": "application/x-protobuf"}


def bearer(token):
    return {"authorization": f"Bearer {token}"} if token else {}


@pytest.mark.parametrize(("key", "access"), [("grpc", "write"), ("http", "write"), ("ui", "read")])
def test_another_address_needs_a_token_for_its_kind_of_access(key, access, monkeypatch):
    monkeypatch.setenv(f"SPANSIEVE_LISTEN__{key}", "0.0.0.0:1")
    tokens = {kind: {"name": kind, "token": secrets.token_hex(8), "access": kind} for kind in ("write", "read")}
    with pytest.raises(UserError, match=f"listen.{key} is not a loopback address"):
        load_config(None)
    with pytest.raises(ValueError, match=f"access: {access}"):
        Config(auth={"tokens": [token for kind, token in tokens.items() if kind != access]})
    assert getattr(Config(auth={"tokens": [tokens[access]]}).listen, key) == "0.0.0.0:1"


def test_tokens_from_a_file_and_the_environment(launch, tmp_path, monkeypatch):
    (tmp_path / "write").write_text(f"\ufeff{WRITE}\r\n")
    monkeypatch.setenv("READ_TOKEN", READ)
    tokens = [
        {"name": "collector", "token": f"${{file:{tmp_path}/write}}", "access": "write"},
        {"name": "ana", "token": "${env:READ_TOKEN}", "access": "read"},
    ]
    sidecar = launch.sidecar(auth={"tokens": tokens})
    request = otlp.request(otlp.span())

    def over_grpc(token):
        try:
            export(sidecar.grpc, request, metadata=list(bearer(token).items()))
        except grpc.RpcError as error:
            return error.code().name
        return "OK"

    def get(path, token):
        return httpx.get(f"http://{sidecar.http}/{path}", headers=bearer(token)).status_code

    offered = (None, "wrong", READ, WRITE)
    posts = [sidecar.post("/v1/traces", request.SerializeToString(), PROTOBUF | bearer(token)) for token in offered]
    assert list(map(over_grpc, offered)) == ["UNAUTHENTICATED", "UNAUTHENTICATED", "PERMISSION_DENIED", "OK"]
    assert [answer.status_code for answer in posts] == [401, 401, 403, 200]
    assert [get("metrics", token) for token in offered] == [401, 401, 200, 403]
    assert get("readyz", None) == 200
    assert otlp.leaked(sidecar.output, [WRITE, READ]) == []


def test_a_missing_secret_is_named(monkeypatch):
    monkeypatch.setenv("SPANSIEVE_CLICKHOUSE__PASSWORD", "${env:NOT_THERE}")
    with pytest.raises(UserError, match="NOT_THERE is not set"):
        load_config(None)


def test_mutual_tls_in_and_tls_to_clickhouse(launch, tmp_path):
    certificate, key = make_certificate(tmp_path)
    server = launch.clickhouse(certificate=(certificate, key))
    sidecar = launch.sidecar(
        tls={"cert_file": str(certificate), "key_file": str(key), "client_ca_file": str(certificate)},
        clickhouse={"url": f"https://tester@{server.address}", "password": "open@sesame", "ca_file": str(certificate)},
        sampling=KEEP_ALL,
    )
    request, trust = otlp.request(otlp.span()), certificate.read_bytes()

    def over_grpc(*identity):
        export(None, request, channel=grpc.secure_channel(sidecar.grpc, grpc.ssl_channel_credentials(trust, *identity)))

    context = ssl.create_default_context(cafile=certificate)
    with pytest.raises(grpc.RpcError):
        over_grpc()
    with pytest.raises(httpx.TransportError):
        httpx.get(f"https://{sidecar.http}/readyz", verify=context)
    over_grpc(key.read_bytes(), trust)
    context.load_cert_chain(certificate, key)
    assert httpx.get(f"https://{sidecar.http}/readyz", verify=context).status_code == 200
    sidecar.flush(otlp.trace_ids(request))
    assert len(sidecar.rows("SELECT 1 FROM otel_traces")) == 1


def test_a_unix_socket(launch, tmp_path_factory):
    address = f"unix://{tmp_path_factory.mktemp('s')}/s"
    sidecar = launch.sidecar(start=False)
    sidecar.configure(listen=sidecar.config["listen"] | {"grpc": address})
    sidecar.start()
    export(address, otlp.request(otlp.span()))
    assert sidecar.metric("records_received_total") == 1
