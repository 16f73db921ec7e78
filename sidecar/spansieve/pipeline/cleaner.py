"""What a worker does with a request: decode, validate, coalesce, redact, and read each record's facts."""

import hashlib
import logging
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spansieve.base.deadlines import Deadlines
from spansieve.base.errors import describe
from spansieve.coalesce.coalescer import Coalescer, tokens
from spansieve.coalesce.source import Source
from spansieve.config import Config
from spansieve.otlp import semconv as sc
from spansieve.otlp.attributes import Attributes
from spansieve.otlp.decode import Payload, decode
from spansieve.otlp.ids import repair_ids
from spansieve.otlp.signals import Record, Signal
from spansieve.pipeline.drafts import Drafts
from spansieve.pipeline.work import WHOLE, Cleaned, Reply, Share
from spansieve.redact.findings import UNSCANNED
from spansieve.redact.records import RecordRedactor
from spansieve.redact.redactor import Redactor
from spansieve.redact.structure import strip_content
from spansieve.runs.extract import Extractor
from spansieve.runs.facts import Fact
from spansieve.runs.prices import Prices

log = logging.getLogger(__name__)

# Reading a record takes at most this share of the time that scanning the request's text may.
_READING_PACE = 0.1


@dataclass(slots=True)
class _Progress:
    """Through one request."""

    size: int
    accepted: int = 0
    rejected: int = 0
    steps: int = 0
    redactions: Counter[tuple[str, str]] = field(default_factory=Counter)
    log_copies: Counter[bytes] = field(default_factory=Counter)


class Cleaner:
    def __init__(self, config: Config, redactor: Redactor, deadlines: Deadlines | None = None) -> None:
        self._coalescer = Coalescer(config.coalesce)
        self._redactor = RecordRedactor(redactor)
        self._extractor = Extractor(Prices(config.prices), config.sampling.expected_errors)
        self._drops_content = config.redaction.content == "drop"
        self._deadlines = deadlines or Deadlines()

    def clean(self, payload: Payload, reply: Reply, share: Share = WHOLE) -> Cleaned:
        signal, request = payload.signal, decode(payload)
        if share.of > 1:
            _keep_share(signal, request, share)
        drafts, progress = Drafts(signal.name), _Progress(len(payload.data))
        self._coalescer.malformed.clear()
        for group in signal.resources(request):
            self._clean_resource(signal, group, drafts, progress)
        for record in signal.walk(request) if reply is Reply.STRUCTURE else ():
            strip_content(record)
        return Cleaned(
            pieces=drafts.pieces(),
            shared=drafts.shared,
            reply=b"" if reply is Reply.NONE else request.SerializeToString(),
            accepted=progress.accepted,
            rejected=progress.rejected,
            redactions=progress.redactions + self._redactor.take_counts(),
            malformed=self._coalescer.malformed,
        )

    def _clean_resource(self, signal: Signal, group: Any, drafts: Drafts, progress: _Progress) -> None:
        self._redactor.resource(group)
        resource = Attributes(group.resource.attributes)
        count = sum(len(signal.records(scoped)) for scoped in signal.scopes(group))
        resource_heading = drafts.heading(group.resource, group.schema_url, count)
        resource_hash = hashlib.blake2b(group.resource.SerializeToString(), digest_size=12)
        for scoped in signal.scopes(group):
            self._redactor.scope(scoped)
            progress.redactions += self._redactor.take_counts()
            records, scope = signal.records(scoped), scoped.scope.name
            scope_heading = drafts.heading(scoped.scope, scoped.schema_url, len(records))
            for index in reversed([index for index, record in enumerate(records) if not repair_ids(record)]):
                del records[index]
                progress.rejected += 1
            for record in records:
                fact = self._clean(
                    Source(record, Attributes(record.attributes), scope, resource), resource_hash, progress
                )
                fact.size = len(data := record.SerializeToString())
                drafts.add(record.trace_id, fact, data, resource_heading, scope_heading)
            progress.accepted += len(records)

    def _clean(self, source: Source, resource_hash: hashlib.blake2b, progress: _Progress) -> Fact:
        record = source.record
        is_coalesced, is_genai = self._attempt(progress, self._coalescer.coalesce, source)
        self._redactor.record(record)
        is_scanned = all(kind != UNSCANNED for kind, _ in self._redactor.counts)
        if self._redactor.counts:
            counts = self._redactor.take_counts()
            progress.redactions.update(counts)
            for (kind, _), count in counts.items():
                key = f"{sc.REDACTED}{kind.lower()}.count"
                source.attributes.set(key, count + (tokens(source.attributes, key) or 0))
        # Facts may hold only what is redacted, so they read the record anew.
        source = Source(record, source.attributes, source.scope, source.resource)
        record_id = record.span_id if isinstance(record, Span) else _log_id(record, resource_hash, progress.log_copies)
        fact = self._extractor.outline(source, record_id)
        is_read, _ = self._attempt(progress, self._extractor.fill, fact, source, is_genai or not is_coalesced)
        fact.is_unread = not (is_coalesced and is_scanned and is_read)
        if self._drops_content:
            strip_content(record)
            for score in fact.scores:
                score.explanation = ""
        return fact

    def _attempt(self, progress: _Progress, step: Callable[..., Any], *arguments: object) -> tuple[bool, Any]:
        """Whether a step came to its end, and its result. One that fails costs neither its record nor the request."""
        progress.steps += 1
        try:
            return True, self._deadlines.run(progress.steps, progress.size * _READING_PACE, step, *arguments)
        except Exception as error:
            log.warning("kept a record that could not be read in full: %s", describe(error))
            return False, None


def _log_id(record: Record, resource_hash: hashlib.blake2b, copies: Counter[bytes]) -> bytes:
    """A log record has no id. Its content stands in, with a number for equal records in one request."""
    content = resource_hash.copy()
    content.update(record.SerializeToString(deterministic=True))
    copies[digest := content.digest()] += 1
    return digest + copies[digest].to_bytes(4)


def _keep_share(signal: Signal, request: Any, share: Share) -> None:
    """Leave only the traces that fall to this worker, and the groups that still hold any."""

    def prune(items: Any, stays: Callable[[Any], object]) -> int:
        for index in reversed(range(len(items))):
            if not stays(items[index]):
                del items[index]
        return len(items)

    def is_ours(record: Record) -> bool:
        return zlib.crc32(record.trace_id) % share.of == share.place

    prune(signal.resources(request), lambda r: prune(signal.scopes(r), lambda s: prune(signal.records(s), is_ours)))
