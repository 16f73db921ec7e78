import pytest

from spansieve.base.errors import UserError
from spansieve.config import load_config


@pytest.fixture
def load(tmp_path):
    def load(text):
        path = tmp_path / "config.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(path)

    return load


def test_defaults():
    config = load_config(None)
    assert (config.listen.grpc, config.listen.http, config.data_dir.name) == (
        "127.0.0.1:14317",
        "127.0.0.1:14318",
        "spansieve-data",
    )
    assert (config.sampling.decision_wait, config.sampling.rescue_window) == (120, 3600)
    assert (config.retention.content, config.retention.metrics) == (14 * 86_400, 400 * 86_400)


CLEAN = "redaction:\n  mode: patterns\nsampling:\n  decision_wait: 1h30m\n  policies:\n  - type: always_sample\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.upper(),
        CLEAN + "listen:\n",
    ],
)
def test_a_file_as_people_save_it(load, saved):
    assert load(saved) == load(CLEAN)
    assert load(saved).sampling.decision_wait == 5400


def test_the_environment_wins_key_by_key(load, monkeypatch):
    monkeypatch.setenv("SPANSIEVE_LISTEN__GRPC", "127.0.0.1:1")
    monkeypatch.setenv("SPANSIEVE_SAMPLING__POLICIES", '[{"type": "tool_loop"}]')
    monkeypatch.setenv("SPANSIEVE_CLICKHOUSE__URL", "null")
    monkeypatch.setenv("SPANSIEVE_PORT_14317_TCP", "as Kubernetes sets it")
    config = load("listen: {GRPC: '127.0.0.1:2', http: '127.0.0.1:3'}\nclickhouse: {url: 'http://localhost'}")
    assert (config.listen.grpc, config.listen.http, config.clickhouse.url) == ("127.0.0.1:1", "127.0.0.1:3", None)
    assert [policy.type for policy in config.sampling.policies] == ["tool_loop"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("wrokers: 2", "wrokers: unknown key"),
        ("listen: {gprc: x}", "listen.gprc: unknown key"),
        ("listen: {grpc: localhost}", "listen.grpc: write an address as host:port"),
        ("sampling: {decision_wait: 30}", "sampling.decision_wait: write a duration with its unit"),
        ("sampling: {policies: [{type: latency}]}", "sampling.policies.0: a policy of type latency needs its settings"),
        ("workers: 1\nworkers: 2", "line 2: workers is set twice"),
        ("clickhouse: {url: 'tcp://me:hunter2@db'}", "clickhouse.url: write http(s)://"),
        ("clickhouse: {url: http://me:hunter2@db\n", "line 2"),
        ("- workers", "expected keys and values"),
    ],
)
def test_a_mistake_is_named_without_its_value(load, text, named):
    with pytest.raises(UserError) as error:
        load(text)
    assert named in str(error.value)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("variable", "named"), [("SPANSIEVE_WROKERS", "SPANSIEVE_WROKERS"), ("SPANSIEVE_LISTEN__GPRC", "listen.gprc")]
)
def test_an_unknown_variable_is_named(monkeypatch, variable, named):
    monkeypatch.setenv(variable, "1")
    with pytest.raises(UserError, match=named):
        load_config(None)
