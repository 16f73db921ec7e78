"""Texts of one shape at any size, and the work that a sidecar's worker spends on one."""

import cProfile
import json
import random

from harness import otlp
from spansieve.config import Config
from spansieve.otlp import semconv as sc
from spansieve.otlp.decode import Payload
from spansieve.pipeline.cleaner import Cleaner
from spansieve.pipeline.work import Reply

CELLS = ["user", "admin", "phone", "Boston", '"Austin, TX"', '"12 Main St, Apt 4"', "m§@example.org", "§", "", "name"]
ESCAPES = [
    "\\n",
    '\\"',
    "\\\\",
    "\\u00e9",
    "%20",
    "%2540",
    "&amp;",
    "&amp;amp;",
    "&#64;",
    f"&{'amp;' * 40}",
    "＠",
    "ana§",
]
WORDS = [
    "token,",
    "password=",
    "Cookie: ",
    "user: [",
    "call 415-555-0§",
    "Maria ",
    "sk-",
    "key",
    "(",
    ";",
    "张伟",
    "x§",
]


def _repeated(unit, size):
    return "".join(unit.replace("§", str(number)) for number in range(1000, 1000 + size // len(unit)))


def table(rng: random.Random, size):
    sign, width = rng.choice(",,;\t|"), rng.randint(2, 5)
    rows = (sign.join(rng.choices(CELLS, k=width + (rng.random() < 0.2))) + "\n" for _ in range(3))
    return (
        sign.join(rng.choices(["id", "email", "role", "city", "user"], k=width)) + "\n" + _repeated("".join(rows), size)
    )


def escapes(rng: random.Random, size):
    return _repeated("".join(rng.choices(ESCAPES, k=5)) + rng.choice(["", " "]) + "§", size)


def nesting(rng: random.Random, size):
    """Objects in objects and JSON in strings, side by side or one inside the other."""
    if rng.random() < 0.5:
        opening, closing = rng.choice([('{"user": ', "}"), ("[", "]"), ('{"password": [§, ', "]}")])
        return (text := _repeated(opening, size // 2)) + "1" + closing * text.count(opening[:1])
    value = {"email": "m§@example.org", "note": "x"}
    for _ in range(rng.randint(1, 5)):
        value = rng.choice([json.dumps, lambda inner: {"user": inner}, lambda inner: [inner]])(value)
    return f"[{_repeated(json.dumps(value) + ', ', size)}0]"


def long_line(rng: random.Random, size):
    return _repeated("".join(rng.choices(WORDS, k=rng.randint(1, 5))), size)


SHAPES = (table, escapes, nesting, long_line)


def counted_work(redactor, text):
    """The calls, to Python and to native code, in cleaning a prompt with this text as a tool's result."""
    messages = [{"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": text}]}]
    request = otlp.request(otlp.chat(attributes={sc.INPUT_MESSAGES: json.dumps(messages)}))
    cleaner, profile = Cleaner(Config(), redactor), cProfile.Profile()
    profile.runcall(cleaner.clean, Payload(otlp.TRACES, request.SerializeToString()), Reply.NONE)
    return sum(entry.callcount for entry in profile.getstats())
