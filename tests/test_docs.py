"""The examples and tables in the docs are true of the code."""

import re

import dialect_table
import pytest
import yaml

from harness.processes import ROOT
from spansieve.base.settings import tidy_keys
from spansieve.config import Config
from spansieve.pipeline.metrics import Metrics

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    blocks = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL))
    return [tidy_keys(block) for block in blocks if block.keys() <= Config.model_fields.keys()]


def test_the_attribute_page_is_current():
    assert dialect_table.PAGE.read_text() == dialect_table.page(), "run 'make generate'"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_load_and_links_lead_somewhere(page):
    for example in examples(page):
        # Secrets and certificates are the reader's own.
        text = re.sub(r"\$\{\w+:([^}]+)\}", r"a-secret-from-\1", yaml.safe_dump(example | {"tls": None}))
        assert Config(**yaml.safe_load(text)).model_fields_set >= example.keys()
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_documented_defaults_are_the_defaults():
    (defaults,), policies = examples(ROOT / "docs/configuration.md"), examples(ROOT / "docs/sampling.md")[0]
    assert Config(**defaults).model_dump() == Config(**policies).model_dump() == Config().model_dump()


def test_every_metric_is_documented():
    page = (ROOT / "docs/operations.md").read_text()
    names = [family.name for family in Metrics().registry.collect() if family.name.startswith("spansieve_")]
    assert [name for name in names if f"`{name.removeprefix('spansieve_')}" not in page] == []


def test_the_example_alerts_use_real_metrics():
    rules = yaml.safe_load((ROOT / "deploy/prometheus-alerts.yaml").read_text())["groups"][0]["rules"]
    used = {name.removesuffix("_total") for rule in rules for name in re.findall(r"spansieve_\w+", rule["expr"])}
    assert set() < used <= {family.name for family in Metrics().registry.collect()}
