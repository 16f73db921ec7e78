"""`spansieve redact`."""

import io
import json
import sys

from spansieve.config import Config
from spansieve.otlp.decode import whole_characters
from spansieve.redact.setup import RedactorSetup


def redact(config: Config, jsonl: bool) -> bool:
    """Returns whether every line was usable. A bad line is reported, and the rest goes on."""
    redactor = RedactorSetup.prepare(config.redaction, config.data_dir).build()
    encoding = json.detect_encoding(sys.stdin.buffer.peek(4)[:4])  # type: ignore[union-attr]
    source = io.TextIOWrapper(sys.stdin.buffer, encoding, "replace", newline=None if jsonl else "")
    if not jsonl:
        sys.stdout.buffer.write(redactor.redact(source.read()).text.encode())
        return True
    is_whole = True
    for number, line in enumerate(source, 1):
        if not line.strip():
            continue
        try:
            text = {key.lower(): value for key, value in json.loads(line).items()}["text"]
            clean, findings = redactor.redact(whole_characters(text))
            found = [{"start": item.start, "end": item.end, "type": item.type, "rule": item.rule} for item in findings]
            result: dict[str, object] = {"text": clean, "findings": found}
        except (ValueError, KeyError, AttributeError, RecursionError):
            # One line out for each line in, so that a reader can pair them.
            result = {"error": f'line {number}: expected a JSON object with a string under "text"'}
            print(result["error"], file=sys.stderr)
            is_whole = False
        sys.stdout.buffer.write(json.dumps(result, ensure_ascii=False).encode() + b"\n")
        sys.stdout.buffer.flush()
    return is_whole
