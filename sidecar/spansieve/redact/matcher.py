"""One hyperscan pass says where each detector should look. The detector then decides, in Python."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version

import hyperscan
from platformdirs import user_cache_path

from spansieve.redact import addresses
from spansieve.redact.findings import LOCATION, MEDIA, Finding

# Nothing else is looked for inside media of this many characters.
_LARGE_MEDIA = 4096
# A pattern reads further only once it has matched, so that many misses in one long token stay linear.
_REACH = 20_000

Check = Callable[[re.Match[str]], object]


@dataclass(frozen=True)
class Detector:
    """`trigger` is a hyperscan pattern over UTF-8, or several. `find` gets the text and where one starts.

    `rule` is the id of the findings that name no other.
    """

    rule: str
    trigger: str | Sequence[str]
    find: Callable[[str, int], Iterable[Finding]]


@dataclass(frozen=True)
class Sweep:
    """A detector that reads far beyond a hit. `find` gets all hits at once, in order, and reads nothing twice."""

    trigger: Sequence[str]
    find: Callable[[str, Sequence[int]], Iterable[Finding]]


def pattern(rule: str, kind: str, trigger: str, regex: str, check: Check | None = None) -> Detector:
    """A detector whose `regex` starts where its trigger does. A group named `v` narrows the finding."""
    compiled = re.compile(regex, re.ASCII)
    group: str | int = "v" if "v" in compiled.groupindex else 0

    def find(text: str, start: int) -> Iterable[Finding]:
        match = compiled.match(text, start, start + _REACH)
        if match and match.end() > start + _REACH // 2:
            match = compiled.match(text, start)
        return [Finding(*match.span(group), kind, rule)] if match and (not check or check(match)) else ()

    return Detector(rule, trigger, find)


# What people put between the name of a thing and the thing: "phone number is now: ...".
_FILLER = (
    r"(?:[\s:=#.,*()\"'`?-]|(?:number|num|no|id|code|is|was|are|be|it|s|now|at|on|to|of|my|the|me|us"
    r"|should|would|will|has|been|changed|set|as)\b|号码|号|是|为|改为|改成|换成|就是|的){0,16}+"
)


def cued(rule: str, kind: str, cues: str, value: str, check: Check | None = None) -> Detector:
    """A value that only its label makes recognisable."""
    return pattern(rule, kind, f"(?i){cues}", rf"(?i:(?:{cues}){_FILLER})(?P<v>{value})", check)


def _triggers(detector: Detector | Sweep) -> Sequence[str]:
    return [detector.trigger] if isinstance(detector.trigger, str) else detector.trigger


def _compiled(triggers: list[str], flags: list[int]) -> hyperscan.Database:
    """Compiling takes over a second, so the result is kept in the user's cache where that can be written."""
    digest = hashlib.sha256(repr((triggers, flags, version("hyperscan"))).encode()).hexdigest()
    path = user_cache_path("spansieve") / "patterns" / digest[:32]
    with suppress(OSError, hyperscan.error):
        database = hyperscan.loadb(path.read_bytes(), hyperscan.HS_MODE_BLOCK)
        database.scratch = hyperscan.Scratch(database)
        return database
    database = hyperscan.Database()
    database.compile([trigger.encode() for trigger in triggers], range(len(triggers)), flags=flags)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(hyperscan.dumpb(database))
        draft.replace(path)
    return database


class Matcher:
    def __init__(self, detectors: Sequence[Detector | Sweep]) -> None:
        self._detectors = [detector for detector in detectors for _ in _triggers(detector)]
        triggers = [trigger for detector in detectors for trigger in _triggers(detector)]
        flags = [hyperscan.HS_FLAG_SOM_LEFTMOST] * len(triggers) + [0] * len(addresses.TRIGGERS)
        triggers += addresses.TRIGGERS
        self._database = _compiled(triggers, flags)

    def find(self, text: str) -> list[Finding]:
        detectors, count = self._detectors, len(self._detectors)
        hits: set[tuple[int, int]] = set()
        data = text.encode()
        self._database.scan(
            data,
            lambda index, start, end, _flags, _context: hits.add((start if index < count else end, index)),
        )
        findings: list[Finding] = []
        if not hits:
            return findings
        address_hits = []
        swept: dict[Callable[[str, Sequence[int]], Iterable[Finding]], list[int]] = {}
        latest: dict[object, Finding] = {}
        media_end = byte = position = 0
        for offset, index in sorted(hits):
            if len(data) == len(text):
                position = offset
            elif offset > byte:
                while offset < len(data) and data[offset] & 0xC0 == 0x80:
                    offset += 1
                position += len(data[byte:offset].decode())
                byte = offset
            if position < media_end:
                continue
            if index >= count:
                address_hits.append(position)
                continue
            if isinstance(detector := detectors[index], Sweep):
                swept.setdefault(detector.find, []).append(position)
                continue
            finder = detector.find
            # A detector does not look again inside what it has just found, which keeps the work linear.
            if (last := latest.get(finder)) and last.start <= position < last.end:
                continue
            for finding in finder(text, position):
                findings.append(finding if finding.rule else finding._replace(rule=detector.rule))
                latest[finder] = finding
                if finding.type == MEDIA and finding.end - position > _LARGE_MEDIA:
                    media_end = finding.end
        for sweep, positions in swept.items():
            findings += sweep(text, positions)
        if address_hits:
            findings += (
                Finding(*span, LOCATION, "address.street") for span in addresses.find_addresses(text, address_hits)
            )
        return findings
