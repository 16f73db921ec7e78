"""Fake credentials and identifiers, made at run time in their issuers' formats, and texts to plant them in."""

import base64
import json
import random
import string
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

B62 = string.ascii_letters + string.digits
URL64 = B62 + "-_"
HEX = "0123456789abcdef"
Maker = Callable[[random.Random], str]


def chars(rng: random.Random, alphabet: str, count: int) -> str:
    return "".join(rng.choices(alphabet, k=count))


def _token(*pieces: str | tuple[str, int]) -> Maker:
    return lambda rng: "".join(piece if isinstance(piece, str) else chars(rng, *piece) for piece in pieces)


def _jwt(rng: random.Random) -> str:
    parts = [b'{"alg":"HS256","typ":"JWT"}', json.dumps({"sub": chars(rng, HEX, 9)}).encode(), rng.randbytes(32)]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def _private_key(rng: random.Random) -> str:
    kind = rng.choice(["", "RSA ", "EC ", "OPENSSH "]) + "PRIVATE KEY"
    body = base64.encodebytes(rng.randbytes(rng.randrange(90, 900))).decode()
    return f"-----BEGIN {kind}-----\n{body}-----END {kind}-----"


# Known by their own form, wherever they stand.
TOKENS: dict[str, Maker] = {
    "openai": _token("sk-", (B62, 48)),
    "openai project": _token("sk-", "proj-", (URL64, 156)),
    "anthropic": _token("sk-", "ant-api03-", (URL64, 93), "AA"),
    "deepseek": _token("sk-", (HEX, 32)),
    "openrouter": _token("sk-", "or-v1-", (HEX, 64)),
    "zhipu": _token((HEX, 32), ".", (B62, 16)),
    "google": _token("AIza", (URL64, 35)),
    "google oauth": _token("ya29", ".", (URL64, 120)),
    "hugging face": _token("hf_", (string.ascii_letters, 34)),
    "groq": _token("gsk_", (B62, 52)),
    "xai": _token("xai-", (B62, 80)),
    "replicate": _token("r8_", (B62, 37)),
    "langsmith": _token("lsv2_", "pt_", (HEX, 32), "_", (HEX, 10)),
    "aws": _token("AKIA", (string.ascii_uppercase + "234567", 16)),
    "alibaba": _token("LTAI", (B62, 20)),
    "tencent": _token("AKID", (B62, 32)),
    "digitalocean": _token("dop_", "v1_", (HEX, 64)),
    "github": _token("ghp_", (B62, 36)),
    "github fine-grained": _token("github_", "pat_", (B62, 22), "_", (B62, 59)),
    "gitlab": _token("glpat", "-", (URL64, 20)),
    "npm": _token("npm_", (B62, 36)),
    "pypi": _token("pypi-", "AgEIcHlwaS5vcmc", (URL64, 90)),
    "stripe": _token("sk_", "live_", (B62, 24)),
    "stripe webhook": _token("whsec", "_", (B62, 32)),
    "square": _token("sq0atp", "-", (URL64, 22)),
    "slack": _token("xoxb", "-", (string.digits, 12), "-", (string.digits, 13), "-", (B62, 24)),
    "sendgrid": _token("SG", ".", (URL64, 22), ".", (URL64, 43)),
    "twilio": _token("SK", (HEX, 32)),
    "jwt": _jwt,
    "private key": _private_key,
}
_PASSWORD = _token((string.ascii_letters, 2), (B62 + "!#$%*-_+^", 8), (string.digits, 1), (B62, 2))
_URL_SAFE = _token((URL64, 14), (string.digits, 1))
_OPAQUE = _token((B62, 31), (string.digits, 1))
# Known only by their place.
PLACED: list[tuple[str, Maker]] = [
    ("Authorization: Bearer {}", _OPAQUE),
    (
        "curl -H 'Authorization: Basic {}' https://api.example.com",
        lambda r: base64.b64encode(f"bob:{_PASSWORD(r)}".encode()).decode(),
    ),
    ("Cookie: {}", lambda rng: f"theme=dark; sid={_OPAQUE(rng)}"),
    ("Set-Cookie: session={}; Path=/; HttpOnly", _OPAQUE),
    ("x-api-key: {}", _token((HEX, 32))),
    ("postgres://app:{}@db.internal:5432/shop", _URL_SAFE),
    ("redis://:{}@cache:6379/0", _URL_SAFE),
    ("Server=db;Database=shop;User Id=sa;Password={};Encrypt=true", _PASSWORD),
    (
        "DefaultEndpointsProtocol=https;AccountName=shop;AccountKey={};",
        lambda r: base64.b64encode(r.randbytes(64)).decode(),
    ),
    ("export AWS_SECRET_ACCESS_KEY={}", _token((B62 + "/+", 40))),
    ("DB_PASSWORD={}", _PASSWORD),
    ("password: {}", _PASSWORD),
    ('client_secret = "{}"', _PASSWORD),
    ("{{'user': 'app', 'password': '{}'}}", _PASSWORD),
    ("<password>{}</password>", _PASSWORD),
    ("https://api.example.com/v1/items?access_token={}&page=2", _OPAQUE),
    ("mysql -u root -p{} shop", _URL_SAFE),
    ("my password is {} and it does not work", _PASSWORD),
    ("我的密码是{}，登录不了", _PASSWORD),
]


def _luhn(rng: random.Random, prefix: str, length: int) -> str:
    body = prefix + chars(rng, string.digits, length - len(prefix) - 1)
    total = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(reversed(body)))
    return body + str(-total % 10)


def _card(rng: random.Random) -> str:
    prefix, length = rng.choice(
        [("4", 16), ("53", 16), ("2221", 16), ("37", 15), ("62", 16), ("6217", 19), ("6011", 16)]
    )
    number = _luhn(rng, prefix, length)
    cuts = [0, 4, 10] if length == 15 else list(range(0, length, 4))
    return rng.choice(["", " ", "-"]).join(number[a:b] for a, b in zip(cuts, [*cuts[1:], length], strict=True))


def _resident_id(rng: random.Random) -> str:
    born = f"{rng.randrange(1950, 2010)}{rng.randrange(1, 13):02}{rng.randrange(1, 29):02}"
    body = rng.choice(["110105", "330106", "440304", "510107"]) + born + chars(rng, string.digits, 3)
    return body + "10X98765432"[sum(int(digit) * pow(2, 17 - place, 11) for place, digit in enumerate(body)) % 11]


def _iban(rng: random.Random) -> str:
    country, account = rng.choice(
        [("DE", chars(rng, string.digits, 18)), ("GB", "NWBK" + chars(rng, string.digits, 14))]
    )
    check = 98 - int("".join(str(int(char, 36)) for char in f"{account}{country}00")) % 97
    whole = f"{country}{check:02}{account}"
    return rng.choice(["", " "]).join(whole[at : at + 4] for at in range(0, len(whole), 4))


def _digits(*forms: str) -> Maker:
    """In a form, # is any digit and N is one from 2 to 8."""
    choices = {"#": string.digits, "N": "2345678"}
    return lambda rng: "".join(rng.choice(choices.get(char, char)) for char in rng.choice(forms))


def full_width(text: str) -> str:
    return "".join(chr(ord(char) + 0xFEE0) if char.isdigit() else char for char in text)


IDENTIFIERS: dict[str, Maker] = {
    "email": _token((string.ascii_lowercase, 5), (".+_", 1), (B62, 4), "@", (string.ascii_lowercase, 6), ".com"),
    "card": _card,
    "resident id": _resident_id,
    "iban": _iban,
    "chinese mobile": _digits("13#########", "18# #### ####", "+86 15#########", "+86-139-####-####"),
    "phone": _digits("+1 N## N## ####", "(N##) N##-####", "N##-N##-####", "+44 20 7### ####", "+49 30 N#######"),
    "ssn": _digits("2##-N#-N###"),
    "ip": _digits("8N.N#.1##.N", "2a03:N###:f1##::N#"),
}
_PROSE = [
    "Here it is: {} Thanks.",
    "first line\n{}\nlast line",
    "value\t{}",
    "({})",
    "请看{}谢谢",
    "这是我的{}，麻烦查一下",
]
ENCODINGS: dict[str, Callable[[str], str]] = {
    "json": lambda text: json.dumps({"content": text}),
    "json, not escaped": lambda text: json.dumps([text], ensure_ascii=False),
    "json, twice": lambda text: json.dumps({"arguments": json.dumps({"note": text})}),
    "json, cut off": lambda text: json.dumps({"content": text, "more": "and so on"})[:-5],
    "json in prose": lambda text: f"The tool said {json.dumps({'note': text})} and stopped.",
    "repr": lambda text: repr({"note": text}),
    "url": lambda text: f"https://example.com/search?q={quote(text)}&page=2",
}


def _record(
    rng: random.Random, kind: str, template: str, value: str, encodings: list[Callable[[str], str]]
) -> dict[str, Any]:
    """The value's place is where the encoded text differs from the same text with a marker in its stead."""
    encode = rng.choice(encodings)
    text = encode(template.format(value))
    before, _, after = encode(template.format("MARKER")).partition("MARKER")
    return {"text": text, "spans": [{"start": len(before), "end": len(text) - len(after), "type": kind}]}


def credential_records(count: int, seed: int) -> Iterator[dict[str, Any]]:
    rng = random.Random(seed)
    for _ in range(count):
        if rng.random() < 0.5:
            kind = rng.choice(list(TOKENS))
            template, make = rng.choice(_PROSE), TOKENS[kind]
        else:
            kind, (template, make) = "placed", rng.choice(PLACED)
        yield _record(rng, kind, template, make(rng), [str, *ENCODINGS.values()])


def identifier_records(count: int, seed: int) -> Iterator[dict[str, Any]]:
    rng = random.Random(seed)
    for _ in range(count):
        kind = rng.choice(list(IDENTIFIERS))
        value = IDENTIFIERS[kind](rng)
        value = full_width(value) if rng.random() < 0.15 else value
        yield _record(rng, kind, rng.choice(_PROSE), value, list(ENCODINGS.values()))
