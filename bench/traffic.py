"""Seeded traffic. New text is cut at random places from the source code and the READMEs of installed packages."""

import json
import random
import re
import sysconfig
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from harness import otlp
from planted import IDENTIFIERS

Span = Any
Message = dict[str, Any]

ERROR_SHARE = 0.03
SYSTEM = "You are a careful assistant for an online shop's engineers and customers. Use the tools before you answer."
GIVEN = "Amara Ben Chloe Dmitri Elena Farid Grace Hiro Ingrid Jamal Katya Liam Mei Noor Oscar Priya Rosa Sven".split()
FAMILY = "Adeyemi Brown Castillo Dubois Eriksson Fischer Gupta Haddad Ito Jones Kowalski Lopez Murphy Nguyen".split()
GOODS = "lamp kettle backpack monitor blanket speaker jacket router camera notebook".split()
HAN_WORDS = (
    "我们 你好 请问 订单 已经 发货 快递 什么时候 可以 退款 申请 客服 商品 质量 问题 需要 帮助 查询 物流 "
    "信息 系统 配置 文件 运行 任务 失败 重新 尝试 数据 接口 返回 结果 用户 服务 时间 地区 价格 优惠 "
    "活动 库存 不足 确认 收货 谢谢 因为 所以 但是 如果 的 了 在 是 和 就 都 还 没有 "
    "今天 明天 仓库 包装 损坏 更换 处理 进度 模型 回答 测试 版本 更新 完成 "
).split()


@cache
def _corpus(kind: str) -> str:
    root = Path(sysconfig.get_path("purelib"))
    paths = sorted(root.glob("*.dist-info/METADATA") if kind == "prose" else root.glob("*/*/*.py"))
    texts = [path.read_text(errors="replace")[:40_000] for path in paths]
    if kind == "code":
        return "\n".join(texts)
    from pydoc_data.topics import topics

    paragraphs = (part for text in [*texts, *topics.values()] for part in text.split("\n\n"))
    return "\n".join(" ".join(part.split()) for part in paragraphs if re.fullmatch(r"[A-Z][^|<>{}\[\]=]{80,}", part))


class Writer:
    def __init__(self, seed: int, is_chinese: bool = False) -> None:
        self.rng = random.Random(seed)
        self._is_chinese = is_chinese

    def _cut(self, kind: str, size: int) -> str:
        corpus = _corpus(kind)
        pieces = []
        while size > 0:
            length = min(self.rng.randint(size // 2 + 1, size * 3 // 2 + 1), 4000)
            start = corpus.find(" ", self.rng.randrange(len(corpus) - 5000)) + 1
            pieces.append(corpus[start : start + length].rpartition(" ")[0])
            size -= max(length, min(size, 4000))
        return "\n".join(pieces)

    def prose(self, size: int) -> str:
        if self._is_chinese:
            clauses = ("".join(self.rng.choices(HAN_WORDS, k=6)) for _ in range(size // 36 + 1))
            return "，".join(clauses) + "。"
        return f"{self._cut('prose', size)} ({self.rng.randrange(10**5)})"

    def code(self, size: int) -> str:
        return self._cut("code", size) + f"  # {self.rng.randrange(10**5)}"

    def name(self) -> str:
        if self._is_chinese:
            return self.rng.choice("王李张刘陈杨赵黄周吴") + "".join(
                self.rng.choices("伟芳娜敏静磊强军洋勇艳杰娟涛明", k=2)
            )
        return f"{self.rng.choice(GIVEN)} {self.rng.choice(FAMILY)}"

    def question(self, size: int) -> str:
        contact = IDENTIFIERS[self.rng.choice(["email", "phone", "chinese mobile", "card"])](self.rng)
        lead = f"我是{self.name()}，{contact}。" if self._is_chinese else f"Hi, this is {self.name()} ({contact}). "
        return lead + self.prose(size)

    def tool_result(self, size: int) -> str:
        kind = self.rng.random()
        if kind < 0.4:
            return self.code(size)
        if kind < 0.6:
            return self.prose(size)
        items = [
            {
                "item_id": str(self.rng.randrange(10**9, 10**10)),
                "name": self.rng.choice(GOODS),
                "price": self.rng.randrange(99999) / 100,
            }
            for _ in range(size // 80 + 1)
        ]
        customer = {"name": self.name(), "email": IDENTIFIERS["email"](self.rng)} if self.rng.random() < 0.3 else None
        return json.dumps(
            {"order": f"W{self.rng.randrange(10**7)}", "customer": customer, "items": items, "status": "shipped"}
        )


def _current(history: list[Message], answer: Message, tokens: tuple[int, int]) -> dict[str, Any]:
    def parts(message: Message) -> Message:
        if message["role"] == "tool":
            part = {"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}
            return {"role": "tool", "parts": [part]}
        calls = [
            {
                "type": "tool_call",
                "id": call["id"],
                "name": "search",
                "arguments": json.loads(call["function"]["arguments"]),
            }
            for call in message.get("tool_calls", ())
        ]
        return {"role": message["role"], "parts": [{"type": "text", "content": message["content"]}, *calls]}

    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "gpt-4o-mini",
        "gen_ai.usage.input_tokens": tokens[0],
        "gen_ai.usage.output_tokens": tokens[1],
        "gen_ai.input.messages": json.dumps(list(map(parts, history))),
        "gen_ai.output.messages": json.dumps([parts(answer)]),
    }


def _flattened(history: list[Message], answer: Message, tokens: tuple[int, int]) -> dict[str, Any]:
    keys = {"llm.request.type": "chat", "gen_ai.system": "OpenAI", "gen_ai.request.model": "gpt-4o-mini"}
    for side, messages in (("prompt", history), ("completion", [answer])):
        for place, message in enumerate(messages):
            prefix = f"gen_ai.{side}.{place}."
            keys |= {prefix + key: value for key, value in message.items() if key != "tool_calls"}
            for call in message.get("tool_calls", ()):
                keys |= {
                    f"{prefix}tool_calls.0.{key}": value
                    for key, value in ({"id": call["id"]} | call["function"]).items()
                }
    return keys | {"gen_ai.usage.prompt_tokens": tokens[0], "gen_ai.usage.completion_tokens": tokens[1]}


def _langfuse(history: list[Message], answer: Message, tokens: tuple[int, int]) -> dict[str, Any]:
    values = {
        "type": "generation",
        "model.name": "gpt-4o-mini",
        "input": json.dumps({"messages": history}),
        "output": json.dumps(answer),
        "usage_details": json.dumps({"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}),
    }
    return {f"langfuse.observation.{key}": value for key, value in values.items()}


_TOOL_KEYS = {
    _current: (
        {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "search"},
        "gen_ai.tool.call.arguments",
        "gen_ai.tool.call.result",
    ),
    _flattened: (
        {"traceloop.span.kind": "tool", "traceloop.entity.name": "search"},
        "traceloop.entity.input",
        "traceloop.entity.output",
    ),
    _langfuse: ({"langfuse.observation.type": "tool"}, "langfuse.observation.input", "langfuse.observation.output"),
}


def agent_run(writer: Writer, turns: int | None = None, question_size: int = 200) -> list[Span]:
    """Half of the runs use the current keys, a quarter flattened ones and a quarter a provider's JSON."""
    rng = writer.rng
    dialect = rng.choice([_current, _current, _flattened, _langfuse])
    trace_id, root_id = rng.randbytes(16), rng.randbytes(8)
    history = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": writer.question(question_size)}]
    spans = []

    def add(name: str, attributes: dict[str, Any]) -> None:
        spans.append(otlp.span(trace_id, name, attributes, parent=root_id, span_id=rng.randbytes(8)))

    for turn in reversed(range(turns or min(2 + int(rng.expovariate(1 / 7)), 30))):
        answer: Message = {"role": "assistant", "content": writer.prose(120 if turn else 300)}
        call_id, arguments = f"call_{rng.randbytes(12).hex()}", json.dumps({"query": writer.prose(30)})
        if turn:
            answer["tool_calls"] = [
                {"id": call_id, "type": "function", "function": {"name": "search", "arguments": arguments}}
            ]
        add("chat gpt-4o-mini", dialect(history, answer, (rng.randrange(99, 9999), rng.randrange(9, 999))))
        if turn:
            result = writer.tool_result(500)
            keys, arguments_key, result_key = _TOOL_KEYS[dialect]
            add("search", keys | {arguments_key: arguments, result_key: result})
            history += [answer, {"role": "tool", "tool_call_id": call_id, "content": result}]
    spans[-1].status.code = 2 if rng.random() < ERROR_SHARE else 0
    keys = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "support",
        "gen_ai.conversation.id": trace_id.hex()[:12],
    }
    return [*spans, otlp.span(trace_id, "invoke_agent support", keys, span_id=root_id)]


def retrieval_turn(writer: Writer) -> list[Span]:
    """One question over 5 KB of retrieved prose and code."""
    rng = writer.rng
    documents = [writer.prose(1000) if place % 3 else writer.code(1000) for place in range(5)]
    question = "\n\n".join([*documents, writer.question(100)])
    history = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}]
    attributes = _current(history, {"role": "assistant", "content": writer.prose(300)}, (1500, 80))
    return [
        otlp.span(rng.randbytes(16), "chat", attributes, span_id=rng.randbytes(8), error=rng.random() < ERROR_SHARE)
    ]


def support_conversations(path: Path) -> Callable[[Writer], list[Span]]:
    """From lines of `text`, `role` and `conversation`. Each replay has other digits and endings, so that it is new."""
    conversations: dict[int, list[Message]] = {}
    for line in map(json.loads, path.read_text().split("\n")[:-1]):
        conversations.setdefault(line["conversation"], []).append(line)
    fixed = Writer(0)
    system = {"role": "system", "content": fixed.prose(6000)}
    schema = {"type": "object", "properties": {"id": {"type": "string", "description": fixed.prose(100)}}}
    tools = [
        {"type": "function", "name": f"tool_{n}", "description": fixed.prose(300), "parameters": schema}
        for n in range(12)
    ]

    def conversation(writer: Writer) -> list[Span]:
        rng, history, spans = writer.rng, [system], []
        trace_id, root_id = rng.randbytes(16), rng.randbytes(8)
        digits = str.maketrans("123456789", "".join(rng.sample("123456789", 9)))

        def add(attributes: dict[str, Any]) -> None:
            spans.append(otlp.span(trace_id, "step", attributes, parent=root_id, span_id=rng.randbytes(8)))

        for line in rng.choice(list(conversations.values())):
            role, text = line["role"], line["text"].translate(digits)
            answer: Message = {"role": role, "content": f"{text} ({rng.randrange(10**5)})"}
            if role == "tool":
                call_id, arguments = f"call_{rng.randbytes(12).hex()}", json.dumps({"id": f"W{rng.randrange(10**7)}"})
                call = {"id": call_id, "type": "function", "function": {"name": "search", "arguments": arguments}}
                answer = {"role": "assistant", "content": "", "tool_calls": [call]}
            if role != "user":
                add(_current(history, answer, (3000, 60)) | {"gen_ai.tool.definitions": json.dumps(tools)})
            history.append(answer)
            if role == "tool":
                keys, arguments_key, result_key = _TOOL_KEYS[_current]
                add(keys | {arguments_key: arguments, result_key: text})
                history.append({"role": "tool", "tool_call_id": call_id, "content": text})
        keys = {"gen_ai.operation.name": "invoke_agent"}
        return [*spans, otlp.span(trace_id, "agent", keys, span_id=root_id, error=rng.random() < ERROR_SHARE)]

    return conversation


def http_trace(writer: Writer, spans: int = 10, has_root: bool = True) -> list[Span]:
    rng = writer.rng
    trace_id, root_id = rng.randbytes(16), rng.randbytes(8)
    made = []
    for left in reversed(range(spans)):
        good, is_root = rng.choice(GOODS), has_root and not left
        attributes = {
            "http.request.method": "GET",
            "http.route": f"/{good}/:id",
            "url.path": f"/{good}/{rng.randrange(10**6)}",
            "http.response.status_code": 200,
            "server.address": "catalog.internal",
        }
        ids = {"span_id": root_id} if is_root else {"span_id": rng.randbytes(8), "parent": root_id}
        made.append(
            otlp.span(trace_id, f"GET /{good}/:id", attributes, error=is_root and rng.random() < ERROR_SHARE, **ids)
        )
    return made


# Each with the maker of one trace, and the spans in a request.
KINDS: dict[str, tuple[Callable[[Writer], list[Span]], int]] = {
    "agent runs": (agent_run, 100),
    "single turns": (lambda writer: agent_run(writer, turns=1, question_size=2000), 100),
    "retrieval": (retrieval_turn, 100),
    "small spans": (http_trace, 500),
    "Chinese": (agent_run, 100),
    "1 MB prompts": (lambda writer: agent_run(writer, turns=1, question_size=1_000_000), 2),
}


def requests(kind: str, seed: int) -> Iterator[tuple[bytes, int]]:
    """Endless export requests, each with its number of spans. Twenty traces are under way at a time."""
    writer = Writer(seed, is_chinese=kind == "Chinese")
    make, size = KINDS[kind]
    open_traces: list[list[Span]] = []
    while True:
        batch = []
        while len(batch) < size:
            while len(open_traces) < min(20, size // 2):
                open_traces.append(make(writer)[::-1])
            place = writer.rng.randrange(len(open_traces))
            batch.append(open_traces[place].pop())
            batch[-1].start_time_unix_nano = batch[-1].end_time_unix_nano = time.time_ns()
            if not open_traces[place]:
                del open_traces[place]
        yield otlp.request(*batch).SerializeToString(), size
