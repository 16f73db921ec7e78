"""The building blocks of the configuration: YAML files, sections, durations and addresses."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from spansieve.base.errors import UserError

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_REFERENCE = re.compile(r"\$\{(env|file):([^}]+)\}")
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|[smhdw])\s*")


def parse_duration(value: object) -> float:
    text = str(value).strip().lower()
    if text != "0" and (not text or _DURATION_PART.sub("", text)):
        raise ValueError("write a duration with its unit, such as 500ms, 30s, 2m, 1h30m or 14d")
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text))


def _address(value: str) -> str:
    host, _, port = value.rpartition(":")
    if not host or not port.isdigit() or int(port) > 65_535:
        raise ValueError("write an address as host:port, such as 127.0.0.1:14317")
    return value


def _readable(path: Path) -> Path:
    if not (path := path.expanduser()).is_file() or not os.access(path, os.R_OK):
        raise ValueError(f"cannot read {path}")
    return path


def _look_up(reference: re.Match[str]) -> str:
    scheme, name = reference.groups()
    if scheme == "file":
        return _readable(Path(name)).read_text("utf-8-sig").strip()
    name, has_default, default = name.partition(":-")
    if name not in os.environ and not has_default:
        raise ValueError(f"the environment variable {name} is not set")
    return os.environ.get(name) or default


def expand(value: Any) -> Any:
    """Replace `${env:NAME}`, `${env:NAME:-default}` and `${file:PATH}` in every string."""
    if isinstance(value, dict):
        return {key: expand(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(expand, value))
    return _REFERENCE.sub(_look_up, value) if isinstance(value, str) else value


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


Seconds = Annotated[float, BeforeValidator(parse_duration)]
Address = Annotated[str, AfterValidator(_address)]
ExistingFile = Annotated[Path, AfterValidator(_readable)]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def tidy_keys(data: Any) -> Any:
    """Keys may be in any letter case, and a key with nothing after it means its default."""
    if not isinstance(data, dict):
        return data
    return {str(key).lower(): value for key, value in data.items() if value is not None}


class Section(BaseModel):
    """A block of the configuration. An unknown key is an error, and errors never quote a value."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: Any) -> Any:
        return tidy_keys(data)


class _Loader(yaml.SafeLoader):
    """Refuses a key that is written twice, where plain YAML would silently drop the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value).lower()) in seen:
                raise yaml.MarkedYAMLError(problem=f"{name} is set twice", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    # The parser's own message quotes the line, which may hold a password.
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}, line {line}: {error.problem}") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8") from None
