"""What a redactor needs from the disk and the network, fetched once for all workers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from spansieve.redact.config import RedactionConfig
from spansieve.redact.secret import load_key

if TYPE_CHECKING:
    from spansieve.redact.redactor import Redactor


@dataclass(frozen=True)
class RedactorSetup:
    config: RedactionConfig
    key: bytes = field(repr=False)
    model_dir: Path | None

    @classmethod
    def prepare(cls, config: RedactionConfig, data_dir: Path, makes_key: bool = True) -> "RedactorSetup":
        """A dry run passes `makes_key=False`, and leaves nothing in `data_dir`."""
        key = load_key(config.key_file, data_dir, makes_key)
        if config.mode == "patterns":
            return cls(config, key, None)
        from spansieve.redact.names import DEFAULT_MODEL, prepare_model

        return cls(config, key, prepare_model(config.model or DEFAULT_MODEL))

    def build(self) -> "Redactor":
        # Presidio takes seconds to import, and the process that owns the spool never needs it.
        from spansieve.redact.redactor import Redactor

        return Redactor(self.config, self.key, self.model_dir)
