"""Fetching, converting and caching name models."""

import json
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from safetensors.numpy import save_file

from spansieve.base.errors import UserError
from spansieve.redact.names import DEFAULT_MODEL, prepare_model
from spansieve.redact.names.finder import NameFinder
from spansieve.redact.names.transformer import Transformer

# Each word's probability of being a person, from the unconverted models under transformers and torch.
pytestmark = pytest.mark.slow


DEFAULT_TEXT = "Yesterday Amara Diallo flew from Austin to meet Bjørn at Siemens."
DEFAULT_EXPECTED = [0.0, 0.998, 0.998, 0.0, 0.0, 0.001, 0.0, 0.0, 0.999, 0.0, 0.01, 0.0]
TINY_TEXT = "ask ann lee now"
TINY_EXPECTED = [0.876, 0.883, 0.797, 0.797]

TINY_CONFIG = {
    "model_type": "bert",
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "hidden_act": "gelu",
    "id2label": {"0": "O", "1": "B-PERSON", "2": "I-PERSON"},
}


def write_tiny_bert(folder: Path) -> Path:
    """Write a BERT with seeded weights and no tokenizer.json."""
    layer = "bert.encoder.layer.0"
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *TINY_TEXT.split()]
    tables = {"word": len(vocabulary), "position": 128, "token_type": 2}
    modules = {
        "bert.embeddings.LayerNorm": (16,),
        **{f"{layer}.attention.self.{part}": (16, 16) for part in ("query", "key", "value")},
        f"{layer}.attention.output.dense": (16, 16),
        f"{layer}.attention.output.LayerNorm": (16,),
        f"{layer}.intermediate.dense": (32, 16),
        f"{layer}.output.dense": (16, 32),
        f"{layer}.output.LayerNorm": (16,),
        "classifier": (3, 16),
    }
    shapes: dict[str, tuple[int, ...]] = {}
    shapes |= {f"bert.embeddings.{name}_embeddings.weight": (rows, 16) for name, rows in tables.items()}
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    chance = np.random.RandomState(0)
    weights = {
        name: chance.normal("Norm.weight" in name, 0.3, shape).astype(np.float32) for name, shape in shapes.items()
    }
    folder.mkdir()
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(TINY_CONFIG))
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    return folder


@pytest.fixture
def tiny(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return write_tiny_bert(tmp_path / "tiny")


def scores(model: str | Path, text: str) -> list[float]:
    return [word.person for word in Transformer(prepare_model(str(model))).read(text)]


def run_python(code: str) -> str:
    return subprocess.check_output([sys.executable, "-c", code], text=True)


def configure(**changes: Any) -> Callable[[Path], object]:
    return lambda folder: (folder / "config.json").write_text(json.dumps(TINY_CONFIG | changes))


def test_converted_default_model_matches_the_original() -> None:
    assert scores(DEFAULT_MODEL, DEFAULT_TEXT) == pytest.approx(DEFAULT_EXPECTED, abs=0.05)


def test_converted_bert_matches_the_original(tiny: Path) -> None:
    assert scores(tiny, TINY_TEXT) == pytest.approx(TINY_EXPECTED, abs=0.02)


def test_text_longer_than_a_window_is_read_whole(tiny: Path) -> None:
    words = Transformer(prepare_model(str(tiny))).read("ann " * 500)
    assert {word.start for word in words} == set(range(0, 2000, 4))


def test_any_architecture_can_bring_its_own_onnx(tiny: Path) -> None:
    own = prepare_model(str(tiny)).rename(tiny.with_name("own"))
    configure(model_type="roberta")(own)
    assert scores(own, TINY_TEXT) == scores(tiny, TINY_TEXT)
    # The tiny model has random weights, and may take the word before the name for a part of it.
    assert NameFinder(prepare_model(str(own))).find("Ask Maria Okonkwo.") in ([(4, 17)], [(0, 17)])


def test_a_changed_folder_is_converted_again(tiny: Path) -> None:
    first = prepare_model(str(tiny))
    assert prepare_model(str(tiny)) == first
    configure(hidden_act="gelu_new")(tiny)
    assert prepare_model(str(tiny)) != first


def test_a_cache_that_lost_a_file_is_repaired(tiny: Path) -> None:
    (prepare_model(str(tiny)) / "model.onnx").unlink()
    assert scores(tiny, TINY_TEXT)


def test_processes_can_start_together(tiny: Path) -> None:
    code = f"from spansieve.redact.names import prepare_model; print(prepare_model({str(tiny)!r}))"
    with ThreadPoolExecutor() as pool:
        outputs = set(pool.map(run_python, [code, code]))
    assert outputs == {f"{prepare_model(str(tiny))}\n"}


def test_a_cached_model_needs_no_heavy_import() -> None:
    prepare_model(DEFAULT_MODEL)
    code = "import sys, spansieve.redact.names as n; n.prepare_model(n.DEFAULT_MODEL); print(*sys.modules)"
    modules = run_python(code).split()
    assert not {"huggingface_hub", "numpy", "onnx", "onnxruntime"} & set(modules)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "vocab.txt").unlink(), "no tokenizer.json or vocab.txt"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_text("cut short"), "header"),
        (configure(model_type="roberta"), "model.onnx"),
        (configure(id2label={"0": "NEGATIVE", "1": "POSITIVE"}), "none of its labels is for people"),
        (configure(num_hidden_layers=2), "lack 'bert.encoder.layer.1"),
        (configure(hidden_act="silu"), "activation is silu"),
    ],
)
def test_an_unusable_model_is_explained(tiny: Path, damage: Callable[[Path], object], cause: str) -> None:
    damage(tiny)
    with pytest.raises(UserError, match=f"Cannot use .*{cause}.*Choose a token-classification model"):
        prepare_model(str(tiny))
    assert not [path for path in tiny.parent.glob("cache/spansieve/models/*") if path.is_dir()]


def test_a_failed_download_is_explained(tiny: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def refuse(*_: object, **__: object) -> None:
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(UserError, match=r"(?s)Cannot download .*no route.*redaction\.mode"):
        prepare_model(DEFAULT_MODEL)


def test_an_unwritable_cache_is_explained(tiny: Path) -> None:
    (tiny.parent / "cache").write_text("a file in the way")
    with pytest.raises(UserError, match="XDG_CACHE_HOME"):
        prepare_model(str(tiny))
