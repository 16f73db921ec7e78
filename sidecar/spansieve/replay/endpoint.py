"""A candidate behind an OpenAI-compatible API."""

import copy
import os
import time
from typing import Any

from spansieve.base.json_values import structure
from spansieve.replay.candidate import Answer, CandidateError, Request, ToolCall


class Endpoint:
    """`base_url` and `api_key` default to OPENAI_BASE_URL and OPENAI_API_KEY, as in the `openai` package.

    That package retries a rate limit or an outage, and waits as long as `Retry-After` says.
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 60,
        retries: int = 3,
        per_minute: float | None = None,
    ) -> None:
        import openai  # slow to import, and not needed for a candidate in Python

        self._model = model
        self._gap = 60 / per_minute if per_minute else 0.0
        # A list, so that copies for other models share one pace.
        self._next_at = [0.0]
        self._client = openai.OpenAI(
            base_url=base_url,
            api_key=api_key or os.environ.get("OPENAI_API_KEY") or "none",
            timeout=timeout,
            max_retries=retries,
            # The text goes to the endpoint that was named, and to no other that it points at.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def with_model(self, model: str) -> "Endpoint":
        other = copy.copy(self)
        other._model = model
        return other

    def __call__(self, request: Request) -> Answer:
        import openai

        time.sleep(max(self._next_at[0] - time.monotonic(), 0))
        self._next_at[0] = time.monotonic() + self._gap
        options: dict[str, Any] = {"messages": request.messages, **request.parameters}
        if request.tools:
            options["tools"] = request.tools
        if "max_tokens" in options and self._client.base_url.host == "api.openai.com":
            options["max_completion_tokens"] = options.pop("max_tokens")  # its reasoning models refuse the older name
        try:
            choice = self._client.chat.completions.create(model=self._model, **options).choices[0]
            message = choice.message
            calls = [ToolCall(c.function.name, structure(c.function.arguments) or {}) for c in message.tool_calls or ()]
            refused = bool(message.refusal) or choice.finish_reason == "content_filter"
        except openai.APIStatusError as error:
            # An answer about a wrong key can quote the key.
            detail = "" if error.status_code in (401, 403) else f": {error.message[:300]}"
            raise CandidateError(f"the endpoint answered {error.status_code}{detail}") from None
        except openai.APIError as error:
            raise CandidateError(f"no answer from {self._client.base_url.host}: {error.message}") from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise CandidateError("the endpoint's answer is not a chat completion") from None
        return Answer(message.content or message.refusal or "", calls, refused)
