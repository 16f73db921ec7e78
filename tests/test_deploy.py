"""The deployment files, as far as they can be run without a container engine."""

import json
import os
import random
import re
import secrets
import shutil
import subprocess
import time

import httpx
import pytest
import yaml

from harness import otlp
from harness.certificates import make_certificate
from harness.processes import COLLECTOR, KEEP_NONE, ROOT, STOCK_COLLECTOR, eventually, export, free_address, run_cli
from spansieve.cli.samples import sample_runs
from spansieve.otlp.signals import TRACES
from spansieve.otlp.values import to_dict

DEPLOY = ROOT / "deploy"
DASHBOARD = json.loads((DEPLOY / "grafana" / "dashboard.json").read_text())
PANELS = {panel["title"]: panel["targets"][0]["rawSql"] for panel in DASHBOARD["panels"]}
SIDECAR_CONFIGS = sorted([*(ROOT / "collector-config").glob("*.sidecar.yaml"), *DEPLOY.glob("*/sidecar.yaml")])
COLLECTOR_CONFIGS = {
    "collector-config/trial.yaml": STOCK_COLLECTOR,
    "collector-config/stock.yaml": STOCK_COLLECTOR,
    "collector-config/processor.yaml": COLLECTOR,
    "collector-config/inline.yaml": COLLECTOR,
    "deploy/compose/collector.yaml": COLLECTOR,
    "deploy/kubernetes/collector.yaml": COLLECTOR,
}
SECRETS_MOUNT = "/run/secrets/spansieve"


def run(*command, env=None):
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, env=os.environ | (env or {}), timeout=600)


def tool(name):
    return shutil.which(name, path=ROOT / "build/tools/bin") or shutil.which(name) or pytest.skip(f"needs {name}")


@pytest.fixture
def dotenv(tmp_path):
    assert run(DEPLOY / "compose" / "make-env.sh", tmp_path / "env").returncode == 0
    return tmp_path / "env"


@pytest.fixture
def credentials(dotenv):
    return dict(line.split("=") for line in dotenv.read_text().splitlines())


@pytest.fixture
def with_secrets(tmp_path, credentials):
    """Reads a sidecar's config, with a folder in place of the mounted Kubernetes Secret."""
    files = {
        "write-token": credentials["SIDECAR_WRITE_TOKEN"],
        "read-token": credentials["SIDECAR_READ_TOKEN"],
        "pseudonym-key": secrets.token_hex(32),
        "clickhouse-url": f"http://spansieve@{free_address()}",
        "clickhouse-password": credentials["CLICKHOUSE_PASSWORD"],
    }
    for name, value in files.items():
        (tmp_path / name).write_text(value)
    return lambda path: yaml.safe_load(path.read_text().replace(SECRETS_MOUNT, str(tmp_path)))


@pytest.mark.parametrize("config", COLLECTOR_CONFIGS)
def test_the_collector_accepts_its_config(config, credentials):
    done = run(COLLECTOR_CONFIGS[config], "validate", "--config", config, env=credentials)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("path", SIDECAR_CONFIGS, ids=lambda path: str(path.relative_to(ROOT)))
def test_the_sidecar_accepts_its_config(path, credentials, with_secrets, tmp_path):
    cert, key = make_certificate(tmp_path)
    env = credentials | dict.fromkeys(
        ["LANGFUSE_ENDPOINT", "APM_ENDPOINT", "CLICKHOUSE_URL"], f"http://{free_address()}"
    )
    env |= dict.fromkeys(["LANGFUSE_CREDENTIALS", "APM_AUTHORIZATION"], secrets.token_hex(8))
    env |= {"SIDECAR_CERT_FILE": cert, "SIDECAR_KEY_FILE": key, "PSEUDONYM_KEY_FILE": tmp_path / "pseudonym-key"}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(with_secrets(path) | {"data_dir": "data"}))

    done = run_cli("check", "-c", "config.yaml", cwd=tmp_path, env=env)

    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("platform", ["compose", "kubernetes"])
def test_the_two_configs_work_together(platform, launch, credentials, with_secrets, monkeypatch):
    for name, value in credentials.items():
        monkeypatch.setenv(name, value)
    config = with_secrets(DEPLOY / platform / "sidecar.yaml")
    sidecar = launch.sidecar(
        auth=config["auth"],
        redaction=config.get("redaction", {}) | {"mode": "patterns"},
        clickhouse=launch.clickhouse().config,
    )
    health = free_address()
    collector = launch.collector(
        DEPLOY / platform / "collector.yaml", SIDECAR_ENDPOINT=sidecar.grpc, HEALTH_ENDPOINT=health
    )
    span = otlp.chat(attributes={"to": "ana@example.org"}, error=True)

    export(collector.grpc, otlp.request(span))

    (row,) = eventually(lambda: sidecar.of("otel_traces", span.trace_id))
    assert row["SpanAttributes"]["to"].startswith("<EMAIL_ADDRESS:")
    with httpx.Client(base_url=f"http://{sidecar.http}", trust_env=False) as client:
        reader = {"authorization": f"Bearer {credentials['SIDECAR_READ_TOKEN']}"}
        answers = [client.get("/readyz"), client.get("/metrics"), client.get("/metrics", headers=reader)]
        assert [answer.status_code for answer in answers] == [200, 401, 200]
        if platform == "kubernetes":
            eventually(lambda: client.get(f"http://{health}/").status_code == 200)
    assert otlp.leaked(collector.output + sidecar.output, ["ana@example.org", *credentials.values()]) == []


def test_the_env_file_is_private_and_never_replaced(dotenv, credentials):
    before = dotenv.read_text()

    assert run(DEPLOY / "compose" / "make-env.sh", dotenv).returncode == 1

    assert dotenv.read_text() == before
    assert dotenv.stat().st_mode & 0o777 == 0o600
    assert len(set(credentials.values())) == len(credentials) == 5


def test_compose_resolves_and_publishes_on_loopback_only(dotenv):
    done = run(tool("docker-compose"), "--env-file", dotenv, "config", "--format", "json")
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]

    assert services.keys() == {"collector", "sidecar", "clickhouse", "grafana"}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    for name, service in services.items():
        if build := service.get("build"):
            assert (ROOT / build["context"] / build["dockerfile"]).is_file()
        for mounted in (volume["source"] for volume in service["volumes"] if volume["type"] == "bind"):
            needed = re.findall(r'(?:\$\{env:|from_env=")(\w+)[}"]', (ROOT / mounted).read_text())
            assert set(needed) <= service["environment"].keys(), name


def test_compose_does_not_start_without_credentials():
    done = run(tool("docker-compose"), "--env-file", os.devnull, "config")
    assert done.returncode != 0
    assert "make-env.sh" in done.stderr


@pytest.mark.parametrize("name", ["sidecar.Dockerfile", "collector.Dockerfile", "grafana/Dockerfile"])
def test_an_image_copies_files_that_exist_and_does_not_run_as_root(name):
    text = (DEPLOY / name).read_text()
    context = DEPLOY / "grafana" if name.startswith("grafana") else ROOT
    sources = [source for line in re.findall(r"^COPY (?!--from)(.*)", text, re.M) for source in line.split()[:-1]]

    assert sources
    assert [source for source in sources if not (context / source).exists()] == []
    if context == ROOT:
        assert set(sources) <= set(re.findall(r"^!([^/\n]+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert re.fullmatch(r"[1-9][\d:]+", re.findall(r"^USER (.*)", text.rpartition("\nFROM ")[2], re.M)[-1])


def test_the_kubernetes_example_renders_and_its_names_agree():
    done = run(tool("kubectl"), "kustomize", DEPLOY / "kubernetes")
    assert done.returncode == 0, done.stderr
    objects = list(yaml.safe_load_all(done.stdout))
    by_kind = {item["kind"]: item for item in objects}
    pod = by_kind["StatefulSet"]["spec"]["template"]["spec"]
    containers = pod["initContainers"] + pod["containers"]

    assert pod["volumes"][0]["configMap"]["name"] == by_kind["ConfigMap"]["metadata"]["name"]
    assert {each["args"][-1] for each in containers} == {
        f"/etc/spansieve/{key}" for key in by_kind["ConfigMap"]["data"]
    }
    assert SECRETS_MOUNT in (mount["mountPath"] for mount in containers[0]["volumeMounts"])
    targets = {port["targetPort"] for item in objects if item["kind"] == "Service" for port in item["spec"]["ports"]}
    assert targets <= {port["name"] for each in containers for port in each["ports"]}


def expand(sql, service=None, trace=""):
    """Does what Grafana and its ClickHouse plugin do to macros and variables, for the last day."""
    sql = re.sub(r"\$__timeFilter\((\w+)\)", r"\1 >= now() - 86400 AND \1 <= now() + 3600", sql)
    sql = re.sub(r"\$__timeInterval\((\w+)\)", r"toStartOfInterval(toDateTime(\1), INTERVAL 600 second)", sql)
    sql = re.sub(r"\$__conditionalAll\((.*?), \$service\)", r"\1" if service else "1=1", sql)
    return sql.replace("${service:singlequote}", f"'{service}'").replace("${trace:singlequote}", f"'{trace}'")


@pytest.fixture(scope="module")
def stored(launch_shared):
    """A sidecar that holds the demo's runs, one scored run of another service, and one run out of range."""
    sidecar = launch_shared.sidecar(sampling=KEEP_NONE)
    requests = [request for _, request in sample_runs(random.Random(1), time.time_ns())]
    call = otlp.chat(input_tokens=1_000_000, output_tokens=0)
    tool_keys = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"}
    failure = otlp.span(call.trace_id, "refund", tool_keys, parent=call.span_id, error=True)
    old = otlp.chat(start=time.time_ns() - 3 * 86_400 * 10**9)
    requests += [
        otlp.request(call, failure, old, service="billing"),
        otlp.request(otlp.score(call.trace_id, "tone", 0.25)),
    ]
    sidecar.send(*requests)
    sidecar.flush(otlp.trace_ids(*requests))
    return sidecar, requests, call.trace_id.hex()


@pytest.mark.parametrize("title", PANELS)
def test_each_panel_has_rows(title, stored):
    sidecar, _, trace_id = stored
    assert sidecar.rows(expand(PANELS[title], trace=trace_id))
    assert sidecar.rows(expand(PANELS[title], "billing", trace_id))


def test_the_dashboard_counts_all_traffic_and_follows_its_variables(stored):
    sidecar, requests, trace_id = stored

    def rows(title, service=None):
        return sidecar.rows(expand(PANELS[title], service, trace_id))

    services = sidecar.rows(expand(DASHBOARD["templating"]["list"][0]["query"]))
    sent = {to_dict(r.resource_spans[0].resource.attributes)["service.name"] for r in requests[:-1]}
    assert {row["ServiceName"] for row in services} == sent
    runs = len(otlp.trace_ids(*requests)) - 1
    assert rows("Runs") == [{"runs": runs}]
    assert 0 < rows("Kept")[0]["kept"] < 0.5
    assert sum(row["healthy"] + row["failed"] for row in rows("Runs by outcome")) == runs
    assert sum(row["cost"] or 0 for row in rows("Cost by model")) == pytest.approx(rows("Cost")[0]["cost"])
    assert rows("Failed", "billing") == [{"failed": 1}]
    assert [row["input"] for row in rows("Tokens", "billing")] == [1_000_000]
    assert [(row["Tool"], row["Calls"], row["Failures"]) for row in rows("Tools", "billing")] == [("refund", 1, 1)]
    assert [row["TraceId"] for row in rows("Latest failed runs", "billing")] == [trace_id]
    assert [row["Mean"] for row in rows("Scores") if row["Name"] == "tone"] == [0.25]
    spans = [span for span in TRACES.walk(requests[-2]) if span.trace_id.hex() == trace_id]
    assert [(row["spanID"], row["statusCode"], row["duration"]) for row in rows("Trace")] == [
        (span.span_id.hex(), span.status.code, 1) for span in spans
    ]


def test_the_dashboard_uses_the_provisioned_data_source():
    (source,) = yaml.safe_load((DEPLOY / "grafana" / "datasource.yaml").read_text())["datasources"]
    used = {(panel["datasource"]["type"], panel["datasource"]["uid"]) for panel in DASHBOARD["panels"]}
    assert used == {(source["type"], source["uid"])}
