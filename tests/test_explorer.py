"""The explorer in a real browser, its JSON API, and the commands that share its queries."""

import csv
import io
import json
import os
import random
import secrets
import shutil
import time

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from harness import otlp
from harness.processes import KEEP_NONE
from spansieve.cli.samples import SERVICE, sample_runs
from spansieve.otlp import semconv as sc

HOSTILE = "=HYPERLINK(1)<img src=x onerror=alert(1)></script>'; DROP TABLE x --\x1b[2J[red]"
CAUSES = ["bad_arguments", "broken_tool", "empty_retrieval", "cut_off", "loop", "unanswered_call", "model"]
PAGES = ["runs", "conversations", "dashboard", "compare", "review", "audit"]


@pytest.fixture(scope="module")
def sidecar(launch_shared):
    policies = [{"type": kind} for kind in ("tool_loop", "finish_reason", "score")]
    started = launch_shared.sidecar(redaction={}, sampling={"policies": policies})
    requests = [request for _, request in sample_runs(random.Random(1), time.time_ns())]
    started.ids = [otlp.trace_ids(request)[0] for request in requests]
    keys = dict.fromkeys(("gen_ai.prompt", sc.CONVERSATION_ID, sc.VERSION, sc.REQUEST_MODEL, "error.type"), HOSTILE)
    hostile = otlp.chat(attributes=keys)
    hostile.name, started.hostile = HOSTILE, hostile.trace_id.hex()
    started.send(*requests, otlp.request(hostile, service=HOSTILE))
    started.flush([*started.ids, started.hostile])
    return started


@pytest.fixture(scope="module")
def browser():
    if not (path := os.environ.get("SPANSIEVE_TEST_CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs chromium on PATH, or its path in SPANSIEVE_TEST_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, sidecar):
    with browser.new_context(base_url=f"http://{sidecar.ui}") as context:
        opened, problems = context.new_page(), []
        expect.set_options(timeout=60_000)
        opened.on("pageerror", lambda error: problems.append(error))
        opened.on("dialog", lambda dialog: problems.append(dialog.message))
        opened.on("console", lambda message: message.type == "error" and problems.append(message.text))
        yield opened
    assert problems == []


def api(sidecar, path, **query):
    answer = httpx.get(f"http://{sidecar.ui}/api/{path}", params=query, timeout=60)
    assert answer.status_code == 200, answer.text
    return answer.json()


def post_score(sidecar, headers=None, **score):
    return httpx.post(f"http://{sidecar.ui}/api/scores", json=score, headers=headers, timeout=60)


def test_find_a_failure_and_read_what_the_model_saw(page, sidecar):
    page.goto("/")
    page.get_by_label("Search").fill("amara.lindqvist@example.org")
    page.get_by_label("Likely cause").select_option("bad_arguments")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="invoke_agent support").click()

    expect(page.locator(".cause")).to_contain_text("lookup_order refused the model's arguments")
    expect(page.locator(".cause li")).to_contain_text('"email": ""')
    expect(page.locator("#verdict")).to_contain_text("a step failed")
    expect(page.locator(".message mark:visible").first).to_contain_text("PERSON:")
    last = page.locator(".step").last
    expect(last.locator(".message:visible b")).to_have_text(["tool result", "assistant"])
    last.get_by_text("4 earlier messages, sent again").click()
    expect(last.get_by_text("Where is my order?").first).to_be_visible()
    assert "Amara" not in page.content()


def test_a_failing_score_from_the_button_rescues_a_dropped_run_for_review(page, sidecar):
    trace_id = sidecar.ids[20]
    page.goto(f"/runs/{trace_id}")
    expect(page.get_by_text("This run was dropped")).to_be_visible()
    expect(page.locator(".step")).to_have_count(5)
    expect(page.locator(".message")).to_have_count(0)

    page.get_by_label("Explanation").fill("Rude to Maria Okonkwo")
    page.get_by_role("button", name="Failed").click()
    expect(page.locator(".scores")).to_contain_text("Rude to PERSON:")
    expect(page.get_by_text("is on its way").first).to_be_visible()

    page.get_by_role("link", name="Review", exact=True).click()
    page.locator(f'a[href="/runs/{trace_id}"]').click()
    page.get_by_role("button", name="Reviewed").click()
    expect(page.locator(".scores")).to_contain_text("review  done")
    assert trace_id not in [run["trace_id"] for run in api(sidecar, "review")]


def test_the_dashboard_by_version_and_a_comparison(page):
    page.goto(f"/dashboard?service={SERVICE}")
    page.get_by_label("Slice by").select_option("version")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#summary th")).to_contain_text(["1.4.2", "1.5.0"])
    expect(page.locator("canvas")).to_have_count(4)
    expect(page.locator("#tools")).to_contain_text("lookup_order")

    page.get_by_role("link", name="Compare").click()
    for side, version in (("a", "1.4.2"), ("b", "1.5.0")):
        page.locator(f"[name={side}_version]").fill(version)
        page.locator(f"[name={side}_outcome]").select_option("")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("tbody tr").first).to_contain_text("Cost")
    expect(page.locator("tbody tr").first).to_contain_text("B is higher")


def test_conversations_lead_to_their_runs(page):
    page.goto("/conversations")
    page.get_by_role("link", name="chat-returning").click()
    expect(page.locator("tbody tr")).to_have_count(20)


def test_trace_text_stays_text_and_no_page_is_wider_than_a_phone(page, sidecar):
    page.set_viewport_size({"width": 390, "height": 800})
    for path in (*PAGES, "dashboard?by=version", f"runs/{sidecar.hostile}", f"runs/{sidecar.ids[0]}"):
        assert page.goto(f"/{path}").status == 200
        assert (page.locator("img").count(), page.evaluate("document.documentElement.scrollWidth")) == (0, 390), path
    for name in ("service", "version", "model", "conversation", "search"):
        assert [run["trace_id"] for run in api(sidecar, "runs", **{name: HOSTILE})] == [sidecar.hostile]
    table = httpx.get(f"http://{sidecar.ui}/api/runs.csv", params={"service": HOSTILE}).content.decode("utf-8-sig")
    assert [row["name"] for row in csv.DictReader(io.StringIO(table))] == ["'" + HOSTILE]
    for arguments in (["runs"], ["show", sidecar.hostile], ["report", "--by", "version"], ["runs", "--json"]):
        output = sidecar.cli(*arguments, env={"FORCE_COLOR": "1", "COLUMNS": "900"}).stdout
        assert (b"[red]" in output, b"\x1b[2J" in output) == (True, False), arguments


def test_each_kind_of_failure_is_diagnosed(sidecar):
    found = [[cause["cause"] for cause in api(sidecar, f"runs/{id_}")["diagnosis"]] for id_ in sidecar.ids[:8]]
    assert found == [*([cause] for cause in CAUSES), []]


@pytest.mark.parametrize(
    ("query", "places"),
    [
        ({"error": "true"}, [0, 1]),
        ({"tool": "issue_refund"}, [6]),
        ({"reason": "tool_loop"}, [4]),
        ({"score": "human_takeover>=1"}, [1]),
        ({"score": "abandoned"}, [5]),
        ({"since": "9m", "model": "gpt-4o"}, [1]),
        ({"search": "订单到哪"}, [1, 4]),
        ({"search": "陈美玲", "cause": "loop"}, [4]),
        ({"min_cost": 1}, []),
        ({"order": "cost", "limit": 1, "version": "1.4.2"}, [4]),
        ({"limit": 2, "offset": 1}, [1, 2]),
    ],
    ids=str,
)
def test_filters(sidecar, query, places):
    assert [run["trace_id"] for run in api(sidecar, "runs", service=SERVICE, **query)] == [
        sidecar.ids[n] for n in places
    ]


@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("runs?since=soon", 400, "since: write a time ago"),
        ("runs?sql=SELECT 1", 400, "sql: unknown field"),
        ("runs?limit=0", 400, "limit"),
        ("runs?order=TraceId", 400, "order"),
        ("dashboard?by=1;", 400, "slice by"),
        ("runs/xyz", 400, "32 hex digits"),
        ("runs/" + "0" * 32, 404, "no GenAI run"),
    ],
)
def test_a_bad_question_is_named(sidecar, path, status, named):
    answer = httpx.get(f"http://{sidecar.ui}/api/{path}")
    assert (answer.status_code, named in answer.json()["error"]) == (status, True)


def test_other_origins_are_refused(sidecar):
    for headers in ({"host": "rebound.example"}, {"origin": "http://other.example"}, {"sec-fetch-site": "cross-site"}):
        assert httpx.get(f"http://{sidecar.ui}/api/runs", headers=headers).status_code == 403
        assert post_score(sidecar, headers, trace_id=sidecar.ids[9], name="x", value=1).status_code == 403
    assert (
        post_score(sidecar, {"content-type": "text/plain"}, trace_id=sidecar.ids[9], name="x", value=1).status_code
        == 415
    )


def test_the_commands_give_the_same_and_reads_are_audited(sidecar):
    trace_id = sidecar.ids[30]
    assert json.loads(sidecar.cli("runs", "--json", "--error").stdout) == api(sidecar, "runs", error="true")
    assert json.loads(sidecar.cli("report", "--json", "--by", "model").stdout) == api(sidecar, "dashboard", by="model")
    assert sidecar.cli("score", trace_id, "tone", "pass", "--explanation", "fine").returncode == 0
    shown = json.loads(sidecar.cli("show", trace_id, "--json", env={"SUDO_USER": "ops"}).stdout)
    assert shown == api(sidecar, f"runs/{trace_id}")
    assert (shown["scores"], shown["kept"]) == ({"task_success": 1, "tone": 1}, False)
    assert b"Cost" in sidecar.cli("compare", "version=1.4.2", "version=1.5.0").stdout.splitlines()[1]
    assert sidecar.cli("forget", "--trace", trace_id, env={"SUDO_USER": "dpo"}).returncode == 0
    records = [
        (row["who"].partition("@")[0], row["action"]) for row in api(sidecar, "audit") if trace_id in row["trace_ids"]
    ]
    assert sorted(records) == [("anonymous", "read"), ("dpo", "erase"), ("ops", "read")]


def test_an_empty_store_tokens_and_weighted_rates(launch):
    read, write = secrets.token_hex(8), secrets.token_hex(8)
    tokens = [{"name": "ana", "token": read, "access": "read"}, {"name": "app", "token": write, "access": "write"}]
    sidecar = launch.sidecar(sampling=KEEP_NONE, auth={"tokens": tokens})
    client = httpx.Client(base_url=f"http://{sidecar.ui}", auth=("", read), timeout=60)
    assert [client.get(f"/{path}").status_code for path in PAGES] == [200] * len(PAGES)
    assert "No runs yet" in client.get("/dashboard").text
    assert [client.get("/", auth=auth).status_code for auth in (None, ("", write))] == [401, 403]

    calls = [otlp.chat(attributes={sc.CONVERSATION_ID: f"c{number}"}) for number in range(10)]
    sidecar.call("ingest", "traces", otlp.request(*calls).SerializeToString(), False)
    sidecar.flush(otlp.trace_ids(otlp.request(*calls)))
    as_app = {"authorization": f"Bearer {write}"}
    for score in (
        {"trace_id": calls[0].trace_id.hex(), "name": "task_success", "value": 0},
        {"conversation_id": "c1", "name": "task_success", "label": "pass", "weight": 9},
        {"trace_id": calls[2].trace_id.hex(), "name": "human_takeover", "value": 1},
        {"trace_id": calls[3].trace_id.hex(), "name": "human_takeover", "value": 1},
        {"trace_id": calls[3].trace_id.hex(), "span_id": calls[3].span_id.hex(), "name": "human_edit", "value": 1},
    ):
        assert post_score(sidecar, as_app, **score).json()["run_found"]
    assert [
        post_score(sidecar, as_app, name="x", **rest).status_code
        for rest in ({"value": 1}, {"conversation_id": "?", "value": 1})
    ] == [400, 404]

    (row,) = client.get("/api/dashboard").json()["slices"]
    wanted = {
        "runs": 10,
        "success_rate": 0.9,
        "success_coverage": 0.2,
        "takeover_rate": 0.2,
        "edit_rate": 0.5,
        "abandoned_rate": None,
    }
    assert {key: row[key] for key in wanted} == pytest.approx(wanted)
    client.get(f"/runs/{calls[0].trace_id.hex()}")
    assert [row["who"] for row in client.get("/api/audit").json()] == ["ana"]


def test_overlapping_sets_and_the_costliest_runs_agree_with_sql(sidecar):
    sets = {
        "a": ({"a_version": "1.5.0"}, "Version = '1.5.0'"),
        "b": ({"b_tool": "lookup_order"}, "has(Tools.Name, 'lookup_order')"),
    }
    compared = api(sidecar, "compare", **sets["a"][0], **sets["b"][0])
    measures = {row["measure"]: row for row in compared["measures"]}
    for side, (_, where) in sets.items():
        calls = "Tools.Calls[indexOf(Tools.Name, 'lookup_order')]"
        (true,) = sidecar.rows(f"SELECT count() n, avg(CostUsd) cost, avg({calls}) calls FROM genai_runs WHERE {where}")
        got = compared[f"{side}_runs"], measures["Cost"][side], measures["Calls to lookup_order"][side]
        assert got == pytest.approx((true["n"], true["cost"], true["calls"]))
    costliest = sidecar.rows("SELECT TraceId FROM genai_runs ORDER BY CostUsd DESC, TraceId LIMIT 10")
    shown = api(sidecar, "dashboard", by="version")["costliest"]
    assert [row["trace_id"] for row in shown] == [row["TraceId"] for row in costliest]
