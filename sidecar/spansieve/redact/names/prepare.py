"""Fetch a name model once and keep it, ready to load, in the user's cache."""

import hashlib
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from spansieve.base.errors import UserError

DEFAULT_MODEL = "dslim/distilbert-NER"
_REVISIONS = {DEFAULT_MODEL: "dfa2838a127384aabb82ed7719e16dab84c42a2a"}
# Raise it when the converter's output changes, so that older conversions are not reused.
_FORMAT = 1
_EXTRA = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")
_SMALL_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt"]


def prepare_model(name_or_folder: str) -> Path:
    """Return the folder that `NameFinder` loads, downloading and converting the model if it is new.

    :param name_or_folder: A token-classification model: its name on the Hugging Face hub, or a folder.
    :raises UserError: If the model cannot be fetched, used or stored.
    """
    if not all(map(find_spec, _EXTRA)):
        raise UserError("the name model of redaction.mode thorough needs an extra: pip install '.[thorough]'")
    folder = Path(name_or_folder).expanduser()
    local = folder.is_dir()
    identity = _fingerprint(folder) if local else f"{name_or_folder}@{_REVISIONS.get(name_or_folder)}"
    digest = hashlib.sha256(f"{_FORMAT} {identity}".encode()).hexdigest()[:16]
    target = user_cache_path("spansieve") / "models" / f"{folder.name}-{digest}"
    if _is_ready(target):
        return target

    from filelock import FileLock

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not _is_ready(target):
                _store(folder if local else _download(name_or_folder), target, name_or_folder)
    except OSError as error:
        raise UserError(
            f"Cannot store the name model in {target.parent}: {error}. Check that the model's files are "
            "readable, or set XDG_CACHE_HOME to a writable folder with free space."
        ) from error
    return target


def _is_ready(target: Path) -> bool:
    return all((target / file).is_file() for file in ("config.json", "tokenizer.json", "model.onnx"))


def _store(source: Path, target: Path, name: str) -> None:
    """Convert beside `target` and rename, so that a crash never leaves half a model under that name."""
    from spansieve.redact.names.convert import convert

    staging = target.with_name(f"{target.name}.partial")
    staging.mkdir(exist_ok=True)
    try:
        convert(source, staging, name)
        for file in staging.iterdir():
            with file.open("rb") as written:
                os.fsync(written.fileno())
        shutil.rmtree(target, ignore_errors=True)
        staging.rename(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _fingerprint(folder: Path) -> str:
    """Identify a folder by its files' sizes and times, so that a retrained model is converted again."""
    files = sorted(file for file in [*folder.glob("*"), *folder.glob("onnx/*")] if file.is_file())
    return repr([(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def _download(name: str) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import snapshot_download

    from spansieve.redact.names.convert import weight_files

    def fetch(files: list[str]) -> Path:
        try:
            return Path(snapshot_download(name, revision=_REVISIONS.get(name), allow_patterns=files))
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise UserError(
                f"Cannot download the name model {name!r}, and it is not a folder: "
                f"{type(error).__name__}: {cause}\n"
                "Check the name and the connection to huggingface.co, or name a folder that holds the "
                "model. To run without a name model, set redaction.mode to standard."
            ) from error

    snapshot = fetch(_SMALL_FILES)
    for file in weight_files(snapshot):
        if (fetch([file]) / file).is_file():
            break
    return snapshot
