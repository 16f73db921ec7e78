"""OTLP over gRPC, the processor's RPC, and gRPC health."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

import grpc
from google.protobuf.any_pb2 import Any
from google.protobuf.message import DecodeError
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from spansieve.base.errors import RefusedError, UnavailableError, UndecodableError, UserError
from spansieve.base.listening import TlsConfig
from spansieve.otlp.decode import MAX_REQUEST_BYTES, Payload
from spansieve.otlp.ids import INVALID_SPAN
from spansieve.otlp.signals import SIGNALS, Signal
from spansieve.pipeline.admission import MAX_REQUESTS, Hold
from spansieve.pipeline.engine import Engine
from spansieve.pipeline.work import Reply
from spansieve.server.auth import AccessCheck
from spansieve.server.grpc_uploads import Context, Uploads
from spansieve.server.sieve_pb2 import REPLY_ALL, REPLY_STRUCTURE, ProcessRequest, ProcessResponse

T = TypeVar("T")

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


def _credentials(tls: TlsConfig) -> grpc.ServerCredentials:
    clients = tls.client_ca_file.read_bytes() if tls.client_ca_file else None
    return grpc.ssl_server_credentials(
        [(tls.key_file.read_bytes(), tls.cert_file.read_bytes())], clients, bool(clients)
    )


class GrpcListener:
    """It has an event loop on a thread of its own, so a call that has not sent its message occupies no thread."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._access_check = AccessCheck(engine.config, engine.config.listen.grpc, "write")
        self._uploads = Uploads(engine.admission.max_bytes)
        # With more threads than the engine admits requests, a refusal is always quick.
        self._threads = ThreadPoolExecutor(MAX_REQUESTS + 32)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="grpc", daemon=True).start()
        self.port = self._run(self._start())

    def _run(self, work: Coroutine[None, None, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self) -> int:
        config = self._engine.config
        address = config.listen.grpc
        self._server = grpc.aio.server(options=_OPTIONS)
        sieve = {}
        for signal in SIGNALS.values():
            self._server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(signal.service, {"Export": self._method(signal, self._export)})]
            )
            sieve[f"Process{signal.name.title()}"] = self._method(signal, self._process)
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SIEVE_SERVICE, sieve)])
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        await self._set_serving(False)
        try:
            if config.tls and not address.startswith("unix:"):
                port = self._server.add_secure_port(address, _credentials(config.tls))
            else:
                port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise UserError(f"cannot listen on {address}: is it in use? Set listen.grpc to another") from None
        await self._server.start()
        return port

    def set_serving(self, is_serving: bool) -> None:
        self._run(self._set_serving(is_serving))

    async def _set_serving(self, is_serving: bool) -> None:
        answer = health_pb2.HealthCheckResponse
        for service in ("", SIEVE_SERVICE, *(signal.service for signal in SIGNALS.values())):
            await self._health.set(service, answer.SERVING if is_serving else answer.NOT_SERVING)

    def stop(self, grace: float) -> None:
        self.set_serving(False)
        self._loop.call_soon_threadsafe(self._uploads.end_all)
        self._run(self._server.stop(grace))

    def _method(
        self, signal: Signal, serve: Callable[[Signal, bytes, Hold], bytes]
    ) -> "grpc.RpcMethodHandler[bytes, bytes]":
        """Declared as a stream, so that the token is checked before the message is read into memory."""
        admission = self._engine.admission

        def serve_held(data: bytes, hold: Hold, held: ExitStack) -> bytes:
            with held:
                return serve(signal, data, hold)

        async def handle(_messages: object, context: Context) -> bytes:
            try:
                self._access_check.admit(str(dict(context.invocation_metadata() or ()).get("authorization", "")))
                data = await self._uploads.read(context)
                # The room is held until the work ends, even if the caller has gone by then.
                with ExitStack() as held:
                    admission.resize(hold := held.enter_context(admission.hold()), len(data))
                    serving = self._loop.run_in_executor(self._threads, serve_held, data, hold, held.pop_all())
                return await asyncio.shield(serving)
            except RefusedError as error:
                self._engine.count_refusal(error)
                details = ("grpc-status-details-bin", status_of(error).SerializeToString())
                code, message = CODES[error.cause], str(error)
            await context.abort(code, message, (details,))

        return grpc.stream_unary_rpc_method_handler(handle)

    def _export(self, signal: Signal, data: bytes, hold: Hold) -> bytes:
        cleaned = self._engine.accept(Payload(signal, data), hold=hold)
        return signal.reply(cleaned.rejected, INVALID_SPAN).SerializeToString()

    def _process(self, signal: Signal, data: bytes, hold: Hold) -> bytes:
        try:
            request = ProcessRequest.FromString(data)
        except DecodeError:
            raise UndecodableError("not a spansieve.v1.ProcessRequest") from None
        cleaned = self._engine.accept(Payload(signal, request.otlp), _REPLIES.get(request.reply, Reply.NONE), hold)
        reason = INVALID_SPAN if cleaned.rejected else ""
        return ProcessResponse(otlp=cleaned.reply, rejected=cleaned.rejected, error_message=reason).SerializeToString()
