"""OTLP over gRPC, the processor's RPC, and gRPC health."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

import grpc
from google.protobuf.any_pb2 import Any
from google.protobuf.message import DecodeError
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from spansieve.errors import RefusedError, UnavailableError, UndecodableError, UserError
from spansieve.otlp.decode import MAX_REQUEST_BYTES, Payload
from spansieve.otlp.ids import INVALID_SPAN
from spansieve.otlp.signals import SIGNALS, Signal
from spansieve.pipeline.engine import MAX_REQUESTS, Engine
from spansieve.pipeline.work import Reply
from spansieve.server.auth import Gate
from spansieve.server.config import TlsConfig
from spansieve.server.sieve_pb2 import REPLY_ALL, REPLY_STRUCTURE, ProcessRequest, ProcessResponse

RETRY_SECONDS = 1
CODES = {
    "undecodable": grpc.StatusCode.INVALID_ARGUMENT,
    "too_large": grpc.StatusCode.RESOURCE_EXHAUSTED,
    "unavailable": grpc.StatusCode.UNAVAILABLE,
    "unauthenticated": grpc.StatusCode.UNAUTHENTICATED,
    "forbidden": grpc.StatusCode.PERMISSION_DENIED,
}
SIEVE_SERVICE = "spansieve.v1.Sieve"
_REPLIES = {REPLY_ALL: Reply.ALL, REPLY_STRUCTURE: Reply.STRUCTURE}
_OPTIONS = (
    # Otherwise a second sidecar would bind the same port silently, and take half of every trace.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES + 1024),
    ("grpc.max_send_message_length", -1),
    # The Collector's exporter pings every ten seconds by default.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5000),
)


def status_of(error: RefusedError) -> Status:
    status = Status(code=CODES[error.cause].value[0], message=str(error))
    if isinstance(error, UnavailableError):
        detail = Any()
        detail.Pack(RetryInfo(retry_delay={"seconds": RETRY_SECONDS}))
        status.details.append(detail)
    return status


def _refuse(context: grpc.ServicerContext, error: RefusedError) -> NoReturn:
    context.set_trailing_metadata((("grpc-status-details-bin", status_of(error).SerializeToString()),))
    context.abort(CODES[error.cause], str(error))


def _credentials(tls: TlsConfig) -> grpc.ServerCredentials:
    clients = tls.client_ca_file.read_bytes() if tls.client_ca_file else None
    return grpc.ssl_server_credentials(
        [(tls.key_file.read_bytes(), tls.cert_file.read_bytes())], clients, bool(clients)
    )


class GrpcListener:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        config = engine.config
        address = config.listen.grpc
        self._gate = Gate(config, address, "write")
        # With more threads than the engine admits requests, a refusal and a health check are always quick.
        self._server = grpc.server(ThreadPoolExecutor(MAX_REQUESTS + 32), options=_OPTIONS)
        sieve = {}
        for signal in SIGNALS.values():
            self._server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(signal.service, {"Export": self._method(signal, self._export)})]
            )
            sieve[f"Process{signal.name.title()}"] = self._method(signal, self._process)
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SIEVE_SERVICE, sieve)])
        self._health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        self.set_serving(False)
        try:
            if config.tls and not address.startswith("unix:"):
                self.port = self._server.add_secure_port(address, _credentials(config.tls))
            else:
                self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise UserError(f"cannot listen on {address}: is it in use? Set listen.grpc to another") from None
        self._server.start()

    def set_serving(self, is_serving: bool) -> None:
        answer = health_pb2.HealthCheckResponse
        for service in ("", SIEVE_SERVICE, *(signal.service for signal in SIGNALS.values())):
            self._health.set(service, answer.SERVING if is_serving else answer.NOT_SERVING)

    def stop(self, grace: float) -> None:
        self.set_serving(False)
        self._server.stop(grace).wait()

    def _method(self, signal: Signal, serve: Callable[[Signal, bytes], bytes]) -> "grpc.RpcMethodHandler[bytes, bytes]":
        """Declared as a stream, so that the token is checked before the message is read into memory."""

        def handle(messages: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
            try:
                self._gate.admit(str(dict(context.invocation_metadata()).get("authorization", "")))
                data = next(messages, None)
                if data is None:
                    raise UndecodableError("the call has no message")
                return serve(signal, data)
            except RefusedError as error:
                self._engine.count_refusal(error)
                _refuse(context, error)

        return grpc.stream_unary_rpc_method_handler(handle)

    def _export(self, signal: Signal, data: bytes) -> bytes:
        cleaned = self._engine.accept(Payload(signal, data))
        return signal.reply(cleaned.rejected, INVALID_SPAN).SerializeToString()

    def _process(self, signal: Signal, data: bytes) -> bytes:
        try:
            request = ProcessRequest.FromString(data)
        except DecodeError:
            raise UndecodableError("not a spansieve.v1.ProcessRequest") from None
        cleaned = self._engine.accept(Payload(signal, request.otlp), _REPLIES.get(request.reply, Reply.NONE))
        reason = INVALID_SPAN if cleaned.rejected else ""
        return ProcessResponse(otlp=cleaned.reply, rejected=cleaned.rejected, error_message=reason).SerializeToString()
