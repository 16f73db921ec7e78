"""Reads and unpacks the body of an OTLP/HTTP request, within `limits.in_flight`."""

import asyncio
import gzip
import io
import mmap
import zlib
from collections.abc import Callable, Iterator
from functools import partial

import zstandard
from starlette.requests import ClientDisconnect, Request

from spansieve.base.errors import UnavailableError, UndecodableError
from spansieve.otlp.decode import MAX_REQUEST_BYTES, check_size
from spansieve.pipeline.admission import UPLOAD_SECONDS, Admission, Hold

_STEP = 1 << 20


def _inflate(data: bytes) -> Iterator[bytes]:
    stream = zlib.decompressobj()
    while not stream.eof:
        if not (chunk := stream.decompress(data, _STEP)) and not stream.eof:
            raise EOFError
        data = stream.unconsumed_tail
        yield chunk


def _in_steps(file: io.BufferedIOBase | zstandard.ZstdDecompressionReader) -> Iterator[bytes]:
    return iter(partial(file.read, _STEP), b"")


_UNPACKERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": lambda data: _in_steps(gzip.GzipFile(fileobj=io.BytesIO(data))),
    "deflate": _inflate,
    "zstd": lambda data: _in_steps(zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)),
}
ENCODINGS = ("identity", *_UNPACKERS)


async def read_body(request: Request, admission: Admission, hold: Hold) -> bytes:
    check_size(int(request.headers.get("content-length", 0)))
    loop, body = asyncio.get_running_loop(), io.BytesIO()

    def give_way() -> None:
        if hold.evict and not timeout.expired():
            timeout.reschedule(0)

    try:
        async with asyncio.timeout(UPLOAD_SECONDS) as timeout:
            hold.evict = partial(loop.call_soon_threadsafe, give_way)
            async for chunk in request.stream():
                check_size(size := body.tell() + len(chunk))
                admission.resize(hold, size)
                body.write(chunk)
        return body.getvalue()
    except ClientDisconnect:
        raise UndecodableError("the request was cut off") from None
    except TimeoutError:
        raise UnavailableError("the request arrived too slowly") from None
    finally:
        hold.evict = None
        body.close()


def unpacked(body: bytes, encoding: str, admission: Admission, hold: Hold) -> bytes:
    """A step at a time, so that a small request cannot unpack into a large one unseen."""
    if encoding not in _UNPACKERS:
        return body
    # Mapped pages go back to the system on a refusal, where each thread's heap would keep them.
    with mmap.mmap(-1, MAX_REQUEST_BYTES, mmap.MAP_PRIVATE) as data:
        try:
            for chunk in _UNPACKERS[encoding](body):
                check_size(size := data.tell() + len(chunk))
                admission.resize(hold, len(body) + size)
                data.write(chunk)
        except (OSError, EOFError, zlib.error, zstandard.ZstdError):
            raise UndecodableError(f"the body is not valid {encoding}") from None
        return data[: data.tell()]
