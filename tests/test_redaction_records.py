"""Every place in a record, and the settings that change redaction."""

import json
import re

import pytest
from google.protobuf.descriptor import FieldDescriptor

from harness import otlp
from spansieve.base.errors import UserError
from spansieve.config import Config
from spansieve.otlp.decode import Payload
from spansieve.otlp.signals import LOGS, TRACES
from spansieve.otlp.values import to_dict
from spansieve.pipeline.cleaner import Cleaner
from spansieve.pipeline.work import Reply
from spansieve.redact.secret import load_key

EMAIL = "ana@example.org"


@pytest.fixture(scope="module")
def clean(redactor):
    def clean(request, **config):
        signal = otlp.signal_of(request)
        cleaned = Cleaner(Config(**config), redactor).clean(Payload(signal, request.SerializeToString()), Reply.ALL)
        return signal.request.FromString(cleaned.reply)

    return clean


def attributes_after(clean, attributes):
    return to_dict(next(TRACES.walk(clean(otlp.request(otlp.span(attributes=attributes))))).attributes)


def fill(message, depth=0):
    """Put the value in every string that the protocol has, so that a field added to it fails this test."""
    for field in message.DESCRIPTOR.fields:
        if field.containing_oneof and field.name != ("kvlist_value" if depth < 6 else "string_value"):
            continue
        if field.type == FieldDescriptor.TYPE_MESSAGE:
            value = getattr(message, field.name)
            fill(value.add() if field.is_repeated else value, depth + 1)
        elif field.type == FieldDescriptor.TYPE_STRING and field.is_repeated:
            getattr(message, field.name).append(EMAIL)
        elif field.type == FieldDescriptor.TYPE_STRING:
            setattr(message, field.name, EMAIL)
        elif field.type == FieldDescriptor.TYPE_BYTES:
            setattr(message, field.name, {"trace_id": b"t" * 16, "span_id": b"s" * 8}.get(field.name, EMAIL.encode()))


@pytest.mark.parametrize("signal", [TRACES, LOGS], ids=lambda signal: signal.name)
def test_every_string_of_the_protocol(clean, signal):
    request = signal.request()
    fill(request)
    data = clean(request).SerializeToString()
    assert EMAIL.encode() not in data
    assert data.count(b"<EMAIL_ADDRESS:") >= request.SerializeToString().count(EMAIL.encode()) - 1 > 15


@pytest.mark.parametrize("name", otlp.CAPTURE_NAMES)
def test_no_capture_leaks_and_a_second_pass_changes_nothing(clean, name):
    requests, expected = otlp.capture(name)
    planted = [*expected["planted"], *expected.get("planted_partial", ()), "Okonkwo", "okonkwo", "1111 1111"]
    for request in requests:
        once = clean(request)
        assert otlp.leaked(once.SerializeToString(), planted) == []
        assert clean(once) == once
        kinds = set(re.findall(rb"<([A-Z_]+)[:>]", once.SerializeToString()))
        assert kinds <= {
            b"PERSON",
            b"EMAIL_ADDRESS",
            b"PHONE_NUMBER",
            b"CREDIT_CARD",
            b"LOCATION",
            b"MEDIA",
            b"USERNAME",
        }


def test_values_of_every_type(clean):
    after = attributes_after(
        clean,
        {
            "paid_with": 4111111111111111,
            "caller": 13812345678.0,
            "user.phone": 5550132,
            "memory.bytes": 17179869184,
            "sent_at": 1700000000000006,
            "text": f"to {EMAIL}".encode(),
            "picture": b"\x89PNG\r\n\x1a\n" + bytes(20),
            "list": [EMAIL, {"password": {"value": "sesame"}, "n": 1}],
            "http.request.header.authorization": ["Bearer sesame"],
            "client.address": "10.1.2.3",
            "server.address": "10.1.2.3",
            "gen_ai.agent.name": "Maria",
            "gen_ai.request.model": "Claude Sonnet",
        },
    )
    assert json.loads(re.sub(r":[0-9a-f]{16}>", ">", json.dumps(after, default=lambda data: [data.decode()]))) == {
        "paid_with": "<CREDIT_CARD>",
        "caller": "<PHONE_NUMBER>",
        "user.phone": "<PHONE_NUMBER>",
        "memory.bytes": 17179869184,
        "sent_at": 1700000000000006,
        "text": ["to <EMAIL_ADDRESS>"],
        "picture": "<MEDIA:image/png:28>",
        "list": ["<EMAIL_ADDRESS>", {"password": {"value": "<CREDENTIAL>"}, "n": 1}],
        "http.request.header.authorization": ["Bearer <CREDENTIAL>"],
        "client.address": "<IP_ADDRESS>",
        "server.address": "10.1.2.3",
        "gen_ai.agent.name": "Maria",
        "gen_ai.request.model": "Claude Sonnet",
        "spansieve.redacted.credit_card.count": 1,
        "spansieve.redacted.phone_number.count": 2,
        "spansieve.redacted.email_address.count": 2,
        "spansieve.redacted.media.count": 1,
        "spansieve.redacted.credential.count": 2,
        "spansieve.redacted.ip_address.count": 1,
    }


def test_keys_that_get_the_same_label_both_stay(clean):
    after = attributes_after(clean, {"4111111111111111": "a", "5555555555554444": "b"})
    assert (after["<CREDIT_CARD>"], after["<CREDIT_CARD>#2"]) == ("a", "b")


def test_a_senders_marks_skip_nothing(clean):
    assert EMAIL not in attributes_after(clean, {"spansieve.redacted.email_address.count": 1, "note": EMAIL})["note"]


def test_what_cannot_be_scanned_is_replaced_and_the_rest_goes_on(clean):
    after = attributes_after(clean, {"deep": f"{EMAIL} and ana%{'25' * 50}40example.org, too", "fine": "yes"})
    assert re.fullmatch(r"<EMAIL_ADDRESS:\w+> and <UNSCANNED>, too", after["deep"])
    assert after["fine"] == "yes"


def test_dropping_content_keeps_the_structure(clean):
    for name in otlp.CAPTURE_NAMES:
        for request in otlp.capture(name)[0]:
            data = clean(request, redaction={"content": "drop"}).SerializeToString()
            assert otlp.leaked(data, ["my order", "support agent for", "has shipped", "email required", "88213"]) == []
    (request,), _ = otlp.capture("otel-genai-openai-agents")
    spans = list(TRACES.walk(clean(request, redaction={"content": "drop"})))
    assert {"gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.response.id"} <= to_dict(
        spans[0].attributes
    ).keys()
    assert (spans[3].status.code, to_dict(spans[3].attributes)["gen_ai.tool.name"]) == (2, "lookup_order")


RECOGNIZERS = """
recognizers:
  - name: staff numbers
    supported_language: en
    supported_entity: STAFF_ID
    patterns: [{name: staff, regex: '\\bEMP-\\d{6}\\b', score: 0.9}]
  - name: lockers
    supported_entity: LOCKER
    patterns: [{name: weak, regex: '\\b\\d{3}\\b', score: 0.01}]
    context: [locker]
  - name: code names
    supported_entity: PROJECT
    deny_list: [Bluebird]
  - name: slow
    supported_entity: SLOW
    patterns: [{name: slow, regex: '(z|zz)+!$', score: 0.9}]
"""


def test_the_users_own_settings(make_redactor, tmp_path):
    (tmp_path / "own.yaml").write_text(RECOGNIZERS, encoding="utf-8-sig", newline="\r\n")
    redactor = make_redactor(
        mode="patterns",
        operators={
            "credit_card": {"type": "mask", "masking_char": "*", "chars_to_mask": 12, "from_end": False},
            "PHONE_NUMBER": {"type": "replace", "new_value": '"phone"'},
            "US_SSN": "hash",
            "IP_ADDRESS": "keep",
        },
        allow=["Support@Example.org"],
        allow_patterns=[r".*@ourshop\.example"],
        keys={"loyaltyCode": "LOYALTY"},
        recognizers=tmp_path / "own.yaml",
    )
    for text, clean in {
        "4111111111111111 from 203.0.113.9": "************1111 from 203.0.113.9",
        "[13812345678]": '["*phone*"]',
        "support@example.org, x@ourshop.example": "support@example.org, x@ourshop.example",
        "x@example.org": "<EMAIL_ADDRESS>",
        '{"loyalty_code": "gold one"}': '{"loyalty_code": "<LOYALTY>"}',
        "工号EMP-123456的bluebird": "工号<STAFF_ID>的<PROJECT>",
        "locker 123": "locker <LOCKER>",
        "page 123": "page 123",
        "Maria Okonkwo": "Maria Okonkwo",
        "z" * 80 + "!?": "<UNSCANNED>",
    }.items():
        assert re.sub(r":[0-9a-f]{16}>", ">", redactor.redact(text).text) == clean
    (digest,) = {redactor.redact(f"{lead}536-22-8726").text[-64:] for lead in ("", "x " * 200)}
    assert re.fullmatch("[0-9a-f]{64}", digest)


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"operators": {"EMIAL": "redact"}}, "EMIAL: unknown type"),
        ({"operators": {"PERSON": "mask"}}, "masking_char"),
        ({"key_file": "absent.key"}, "absent.key"),
        ({"recognizers": "absent.yaml"}, "absent.yaml"),
    ],
)
def test_bad_settings_are_refused_at_the_start(make_redactor, config, named):
    with pytest.raises(UserError, match=named):
        make_redactor(mode="patterns", **config)


def test_a_key_file_survives_an_editor(tmp_path):
    made = load_key(None, tmp_path)
    (tmp_path / "copy").write_bytes(b"\xef\xbb\xbf" + made + b"\r\n\r\n")
    assert load_key(tmp_path / "copy", tmp_path) == load_key(None, tmp_path) == made
    assert (tmp_path / "pseudonym.key").stat().st_mode & 0o077 == 0
