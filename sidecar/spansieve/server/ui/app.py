"""Routes. Each view answers as a page, and under /api as JSON."""

import asyncio
import csv
import io
import json
import logging
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup, escape
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from spansieve.base.cancelling import Scope
from spansieve.base.errors import NotFoundError, RefusedError, TooLargeError, UserError, describe
from spansieve.base.json_values import structure
from spansieve.config import Config
from spansieve.query import formats
from spansieve.query.filters import RunFilter
from spansieve.server.otlp_http import STATUS_CODES
from spansieve.server.ui.guard import HEADERS, Guard
from spansieve.service.service import Service

log = logging.getLogger(__name__)

_MAX_BODY = 1 << 20
View = Callable[[dict[str, Any], str], Any]


def _marked(value: Any) -> Markup:
    """Escaped text, with each pseudonym shortened and highlighted. JSON is laid out for reading."""
    value = structure(value)
    pieces = formats.MARKER.split(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2))
    mark = Markup('<mark title="{}">{}</mark>')
    return Markup().join(
        mark.format(p, formats.short_marker(p)[1:-1]) if n % 2 else escape(p) for n, p in enumerate(pieces)
    )


def _csv(rows: list[dict[str, Any]]) -> str:
    """A spreadsheet runs a cell that starts like a formula, so such text gets a leading quote."""

    def cell(value: Any) -> Any:
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
        return (
            f"'{text}"
            if isinstance(text, str) and (text.lstrip()[:1] in tuple("=+-@") or text[:1] in ("\t", "\r"))
            else text
        )

    output = io.StringIO()
    csv.writer(output).writerows([list(rows[0]), *(map(cell, row.values()) for row in rows)] if rows else [])
    return "\ufeff" + output.getvalue()


def _paging(query: dict[str, Any]) -> dict[str, int]:
    try:
        return {name: int(query.pop(name)) for name in ("limit", "offset") if name in query}
    except ValueError:
        raise UserError("limit and offset are whole numbers") from None


def _json(data: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(data), status, media_type="application/json")


def _views(service: Service) -> dict[str, tuple[str, View]]:
    def runs(query: dict[str, Any], who: str) -> Any:
        paging, order = _paging(query), query.pop("order", "newest")
        return service.runs(query, who, order, **paging)

    def paged(ask: Callable[..., Any]) -> View:
        def view(query: dict[str, Any], who: str) -> Any:
            paging = _paging(query)
            return ask(query, who, **paging)

        return view

    def dashboard(query: dict[str, Any], who: str) -> Any:
        by = query.pop("by", "")
        return service.dashboard(query, who, by)

    def compare(query: dict[str, Any], who: str) -> Any:
        shared = {key: value for key, value in query.items() if key[:2] not in ("a_", "b_")}
        a, b = (
            shared | {key[2:]: value for key, value in query.items() if key.startswith(side)} for side in ("a_", "b_")
        )
        if a == b:
            a, b = a | {"outcome": "successful"}, b | {"outcome": "failed"}
        return service.compare(a, b, who) | {"a": a, "b": b}

    return {
        "/runs": ("runs", runs),
        "/runs/{trace_id}": ("run", lambda query, who: service.run(query["trace_id"], who)),
        "/conversations": ("conversations", paged(service.conversations)),
        "/review": ("review", paged(service.review_queue)),
        "/dashboard": ("dashboard", dashboard),
        "/compare": ("compare", compare),
        "/audit": ("audit", lambda query, who: service.audit_log()),
    }


def explorer_app(service: Service, config: Config) -> Starlette:
    guard = Guard(config)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= formats.BY_UNIT | {"marked": _marked, "why_kept": formats.why_kept}
    pages.globals |= {"units": formats.BY_UNIT, "MEASURES": formats.MEASURES, "FILTERS": list(RunFilter.model_fields)}

    def page(request: Request, name: str, status: int = 200, **values: Any) -> Response:
        query = {key: value for key, value in request.query_params.items() if value}
        return HTMLResponse(pages.get_template(f"{name}.html").render(page=name, query=query, **values), status)

    def guarded(answer: Callable[[Request, str, bytes], Response]) -> Callable[[Request], Any]:
        async def endpoint(request: Request) -> Response:
            try:
                who, body = guard.admit(request), b""
                async for chunk in request.stream():
                    if len(body := body + chunk) > _MAX_BODY:
                        raise TooLargeError("the request is over 1 MiB")
                with (scope := Scope()).entered():
                    watching = asyncio.create_task(_cancel_on_leaving(request, scope))
                    try:
                        response = await run_in_threadpool(answer, request, who, body)
                    finally:
                        watching.cancel()
            except Exception as error:
                status, message = _failure(error)
                is_api = request.url.path.startswith("/api")
                response = (
                    _json({"error": message}, status) if is_api else page(request, "error", status, message=message)
                )
                if status == 401:
                    response.headers["WWW-Authenticate"] = 'Basic realm="spansieve: a read token is the password"'
            response.headers.update(HEADERS)
            return response

        return endpoint

    def route(path: str, name: str, view: View) -> Route:
        def answer(request: Request, who: str, body: bytes) -> Response:
            query = {key: value for key, value in request.query_params.items() if value} | request.path_params
            data = view(query, who)
            if path.endswith(".csv"):
                service.audit(who, "export", [row["trace_id"] for row in data])
                return Response(
                    _csv(data),
                    media_type="text/csv",
                    headers={"Content-Disposition": 'attachment; filename="runs.csv"'},
                )
            return _json(data) if path.startswith("/api") else page(request, name, data=data, choices=service.choices)

        return Route(path, guarded(answer))

    def add_score(request: Request, who: str, body: bytes) -> Response:
        if not request.headers.get("content-type", "").lower().startswith("application/json"):
            return _json({"error": "send Content-Type: application/json"}, 415)
        if not isinstance(values := structure(body.decode("utf-8-sig", "replace")), dict):
            raise UserError("the body is not a JSON object")
        return _json(service.score(values), 201)

    views = _views(service)
    return Starlette(
        routes=[
            route("/", *views["/runs"]),
            route("/api/runs.csv", *views["/runs"]),
            *(route(prefix + path, *view) for path, view in views.items() for prefix in ("", "/api")),
            Route("/api/scores", guarded(add_score), methods=["POST"]),
            Mount("/static", StaticFiles(directory=str(files(__package__) / "static"))),
        ]
    )


async def _cancel_on_leaving(request: Request, scope: Scope) -> None:
    """The body has been read, so what comes next is the end of the connection."""
    if (await request.receive())["type"] == "http.disconnect":
        scope.cancel()


def _failure(error: Exception) -> tuple[int, str]:
    if isinstance(error, RefusedError):
        return STATUS_CODES[error.cause], str(error)
    if isinstance(error, UserError):
        return 404 if isinstance(error, NotFoundError) else 400, str(error)
    log.error("the explorer failed: %s", describe(error))
    return 500, "something went wrong: see the sidecar's log"
