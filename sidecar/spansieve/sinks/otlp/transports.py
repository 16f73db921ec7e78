"""One OTLP export, over HTTP or gRPC. A backend's error text is not passed on: it may echo a header."""

import gzip
import ssl
from urllib.parse import urlsplit

import grpc
import httpx

from spansieve.base.errors import UnavailableError, UndecodableError
from spansieve.otlp.signals import Signal
from spansieve.sinks.otlp.config import ForwardConfig

# Only these blame the data. A wrong key or path can be mended, so all else is tried again.
_BAD_DATA_STATUSES = (400, 413, 422)


class HttpTransport:
    def __init__(self, config: ForwardConfig) -> None:
        self._endpoint = config.endpoint
        headers = {name: value.get_secret_value() for name, value in config.headers.items()}
        headers |= {"content-type": "application/x-protobuf", "content-encoding": "gzip"}
        trust = ssl.create_default_context(cafile=config.ca_file)
        self._client = httpx.Client(headers=headers, timeout=config.timeout, verify=trust)

    def export(self, signal: Signal, data: bytes) -> bytes:
        try:
            answer = self._client.post(f"{self._endpoint}/v1/{signal.name}", content=gzip.compress(data, 1))
        except httpx.HTTPError as error:
            raise UnavailableError(type(error).__name__) from None
        if answer.is_success:
            return answer.content
        if answer.status_code in _BAD_DATA_STATUSES:
            raise UndecodableError(f"HTTP {answer.status_code}")
        delay = answer.headers.get("retry-after", "")
        raise UnavailableError(f"HTTP {answer.status_code}", retry_after=int(delay) if delay.isdigit() else 0)

    def close(self) -> None:
        self._client.close()


class GrpcTransport:
    def __init__(self, config: ForwardConfig) -> None:
        url = urlsplit(config.endpoint)
        options = [("grpc.max_reconnect_backoff_ms", 5000)]
        if url.scheme == "https":
            trust = grpc.ssl_channel_credentials(config.ca_file.read_bytes() if config.ca_file else None)
            self._channel = grpc.secure_channel(url.netloc, trust, options)
        else:
            self._channel = grpc.insecure_channel(url.netloc, options)
        self._metadata = tuple((name.lower(), value.get_secret_value()) for name, value in config.headers.items())
        self._timeout = config.timeout

    def export(self, signal: Signal, data: bytes) -> bytes:
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(f"/{signal.service}/Export")
        try:
            return call(data, timeout=self._timeout, metadata=self._metadata)
        except grpc.RpcError as error:
            code = error.code()
            is_too_large = code == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in (error.details() or "")
            if is_too_large or code == grpc.StatusCode.INVALID_ARGUMENT:
                raise UndecodableError(code.name) from None
            raise UnavailableError(code.name) from None

    def close(self) -> None:
        self._channel.close()
