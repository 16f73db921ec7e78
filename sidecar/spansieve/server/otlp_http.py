"""OTLP over HTTP, with health and metrics."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from google.protobuf import json_format
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from spansieve.base.errors import RefusedError
from spansieve.otlp.decode import Payload
from spansieve.otlp.ids import INVALID_SPAN
from spansieve.otlp.signals import SIGNALS
from spansieve.pipeline.admission import MAX_REQUESTS, Hold
from spansieve.pipeline.engine import Engine
from spansieve.server.auth import AccessCheck
from spansieve.server.grpc_listener import RETRY_SECONDS, status_of
from spansieve.server.http_bodies import ENCODINGS, read_body, unpacked

PROTOBUF, JSON = "application/x-protobuf", "application/json"
STATUS_CODES = {"undecodable": 400, "too_large": 413, "unavailable": 503, "unauthenticated": 401, "forbidden": 403}


def _answer(message: Message, is_json: bool, status: int = 200) -> Response:
    body = json_format.MessageToJson(message, indent=None) if is_json else message.SerializeToString()
    headers = {"Retry-After": str(RETRY_SECONDS)} if status == 503 else None
    return Response(body, status, headers, JSON if is_json else PROTOBUF)


def otlp_app(engine: Engine) -> Starlette:
    writers, readers = (
        AccessCheck(engine.config, engine.config.listen.http, "write"),
        AccessCheck(engine.config, engine.config.listen.http, "read"),
    )
    threads = ThreadPoolExecutor(MAX_REQUESTS + 32)

    async def export(request: Request) -> Response:
        signal = SIGNALS[request.url.path.rpartition("/")[2]]
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        encoding = request.headers.get("content-encoding", "").strip().lower() or "identity"
        is_json = media_type == JSON
        if media_type not in (PROTOBUF, JSON) or encoding not in ENCODINGS:
            problem = f"send Content-Type {PROTOBUF} or {JSON}, with Content-Encoding gzip, deflate, zstd or none"
            return _answer(Status(code=3, message=problem), media_type != PROTOBUF, 415)

        def accept(body: bytes, hold: Hold) -> Message:
            data = unpacked(body, encoding, engine.admission, hold)
            return signal.reply(engine.accept(Payload(signal, data, is_json), hold=hold).rejected, INVALID_SPAN)

        try:
            writers.admit(request.headers.get("authorization", ""))
            with engine.admission.hold() as hold:
                body = await read_body(request, engine.admission, hold)
                return _answer(await asyncio.get_running_loop().run_in_executor(threads, accept, body, hold), is_json)
        except RefusedError as error:
            engine.count_refusal(error)
            return _answer(status_of(error), is_json, STATUS_CODES[error.cause])

    async def healthz(request: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readyz(request: Request) -> Response:
        stuck, is_halted = engine.stuck()
        is_ready = engine.is_ready and (not is_halted or request.query_params.get("exclude") == "sinks")
        lines = ["ready" if is_ready else "not ready", *(f"stuck: {stage.name}" for stage in stuck), ""]
        return PlainTextResponse("\n".join(lines), 200 if is_ready else 503)

    def metrics(request: Request) -> Response:
        try:
            readers.admit(request.headers.get("authorization", ""))
        except RefusedError as error:
            return PlainTextResponse(str(error), STATUS_CODES[error.cause])
        return Response(generate_latest(engine.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    exports = [Route(f"/v1/{name}", export, methods=["POST"]) for name in SIGNALS]
    return Starlette(
        routes=[*exports, Route("/healthz", healthz), Route("/readyz", readyz), Route("/metrics", metrics)]
    )
