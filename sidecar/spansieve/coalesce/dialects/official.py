"""The earlier generations of OpenTelemetry's own conventions."""

import re
from typing import Any

from spansieve.base.json_values import structure
from spansieve.coalesce.dialect import EVENTS, Alias, Dialect, alias, event, on, through
from spansieve.coalesce.messages import MESSAGE_EVENTS
from spansieve.coalesce.source import Source
from spansieve.otlp import semconv as sc

_TURN = re.compile(r"^(system|developer|user|assistant|tool): ?", re.MULTILINE)
_CHOICE = "gen_ai.choice"


def _transcript(prompt: Any) -> Any:
    """One text of `role: content` lines is split into its turns."""
    if not isinstance(prompt, str) or not _TURN.match(prompt):
        return prompt
    pieces = _TURN.split(prompt)[1:]
    turns = zip(pieces[::2], (content.removesuffix("\n") for content in pieces[1::2]), strict=True)
    return [{"role": role, "content": "" if content == "None" else content} for role, content in turns]


def _message_events(outputs: bool) -> Alias:
    def read(source: Source) -> Any:
        return [
            {"role": MESSAGE_EVENTS[name]} | _event_fields(values)
            for name, values in source.events
            if name in MESSAGE_EVENTS and (name == _CHOICE) == outputs
        ] or None

    return Alias(f"`{_CHOICE}` events" if outputs else "`gen_ai.ROLE.message` events", EVENTS, read)


def _event_fields(values: dict[str, Any]) -> dict[str, Any]:
    body = structure(values.get("gen_ai.event.content"))
    fields = body if isinstance(body, dict) else values
    message = structure(fields.get("message"))
    own = {key: value for key, value in fields.items() if "." not in key}
    return own | {"message": message} if isinstance(message, dict) and "role" in message else own


_PROMPTS = (
    event(sc.DETAILS_EVENT, sc.INPUT_MESSAGES),
    _message_events(outputs=False),
    through("gen_ai.prompt", _transcript, is_whole=True),
    through(event("gen_ai.content.prompt", "gen_ai.prompt"), _transcript),
)
_COMPLETIONS = (
    event(sc.DETAILS_EVENT, sc.OUTPUT_MESSAGES),
    _message_events(outputs=True),
    alias("gen_ai.completion"),
    event("gen_ai.content.completion", "gen_ai.completion"),
)

OFFICIAL = Dialect(
    "OpenTelemetry",
    {
        sc.PROVIDER: ["gen_ai.system"],
        sc.SEED: ["gen_ai.openai.request.seed"],
        sc.OUTPUT_TYPE: ["gen_ai.openai.request.response_format"],
        "openai.request.service_tier": ["gen_ai.openai.request.service_tier"],
        "openai.response.service_tier": ["gen_ai.openai.response.service_tier"],
        "openai.response.system_fingerprint": ["gen_ai.openai.response.system_fingerprint"],
        sc.INPUT_TOKENS: ["gen_ai.usage.prompt_tokens"],
        sc.OUTPUT_TOKENS: ["gen_ai.usage.completion_tokens"],
        sc.CACHE_READ_TOKENS: ["gen_ai.usage.cache_read_input_tokens"],
        sc.CACHE_WRITE_TOKENS: [
            "gen_ai.usage.cache_creation.input_tokens",
            "gen_ai.usage.cache_creation_input_tokens",
            "gen_ai.usage.cache_write_input_tokens",
        ],
        sc.REASONING_TOKENS: ["gen_ai.usage.reasoning_tokens"],
        sc.FINISH_REASONS: [event(_CHOICE, "finish_reason"), "anthropic.message.stop_reason"],
        sc.CONVERSATION_ID: ["session.id"],
        sc.VERSION: ["gen_ai.agent.version"],
        sc.USER_ID: ["enduser.id"],
        sc.TOOL_DEFINITIONS: [event(sc.DETAILS_EVENT, sc.TOOL_DEFINITIONS)],
        sc.SYSTEM_INSTRUCTIONS: [event(sc.DETAILS_EVENT, sc.SYSTEM_INSTRUCTIONS)],
        sc.INPUT_MESSAGES: [on(sc.CONVERSING, item) for item in _PROMPTS],
        sc.OUTPUT_MESSAGES: [on(sc.CONVERSING, item) for item in _COMPLETIONS],
    },
)
