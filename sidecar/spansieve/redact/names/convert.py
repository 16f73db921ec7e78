"""Turn a token-classification model's published files into the folder that `Transformer` loads."""

import json
import shutil
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file
from tokenizers import BertWordPieceTokenizer

from spansieve.base.errors import UserError
from spansieve.redact.names.graph import LAYOUTS, build_graph
from spansieve.redact.names.transformer import Transformer

_SAFETENSORS = "model.safetensors"
_ONNX_FILES = ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"]


def weight_files(source: Path) -> list[str]:
    """List the files that could supply this model's weights, best first."""
    convertible = _read_json(source / "config.json").get("model_type") in LAYOUTS
    return [_SAFETENSORS, *_ONNX_FILES] if convertible else _ONNX_FILES


def convert(source: Path, target: Path, name: str) -> None:
    """Write the model, its tokenizer and its config to `target`, and prove that they run."""
    try:
        _convert(source, target)
    except OSError:
        raise
    except Exception as error:
        cause = f"its files lack {error}" if isinstance(error, KeyError) else str(error)
        raise UserError(
            f"Cannot use {name!r} as the name model: {cause}. Choose a token-classification model with a "
            "PER or PERSON label: BERT or DistilBERT with model.safetensors, or any other with model.onnx "
            "and tokenizer.json."
        ) from error


def _convert(source: Path, target: Path) -> None:
    config = _first_present(source, ["config.json"])
    shutil.copyfile(config, target / "config.json")

    vocabulary = _first_present(source, ["tokenizer.json", "vocab.txt"])
    if vocabulary.suffix == ".json":
        shutil.copyfile(vocabulary, target / "tokenizer.json")
    else:
        lowercase = _read_json(source / "tokenizer_config.json").get("do_lower_case", True)
        BertWordPieceTokenizer(str(vocabulary), lowercase=lowercase).save(str(target / "tokenizer.json"))

    weights = _first_present(source, weight_files(source))
    if weights.name == _SAFETENSORS:
        graph = build_graph(_read_json(config), load_file(weights))
        (target / "model.onnx").write_bytes(graph.SerializeToString())
    else:
        shutil.copyfile(weights, target / "model.onnx")

    Transformer(target).read("A trial run.")


def _first_present(source: Path, files: list[str]) -> Path:
    for file in files:
        if (source / file).is_file():
            return source / file
    raise ValueError(f"it has no {' or '.join(files)}")


def _read_json(file: Path) -> dict[str, Any]:
    """Read optional settings. A broken config is reported when the model is tried."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}
