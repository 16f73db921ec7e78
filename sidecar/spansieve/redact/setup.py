"""What a redactor needs from the disk and the network, fetched once for all workers."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from spansieve.base.deadlines import Deadlines
from spansieve.redact.config import RedactionConfig
from spansieve.redact.keyring import Keyring, Keys

if TYPE_CHECKING:
    from spansieve.redact.redactor import Redactor


@dataclass(frozen=True)
class RedactorSetup:
    config: RedactionConfig
    keyring: Keyring
    model_dir: Path | None

    @classmethod
    def prepare(cls, config: RedactionConfig, data_dir: Path, makes_key: bool = True) -> "RedactorSetup":
        """A dry run passes `makes_key=False`, and leaves nothing in `data_dir`."""
        return cls.of(config, Keys(config, data_dir).open(makes_key))

    @classmethod
    def of(cls, config: RedactionConfig, keyring: Keyring) -> "RedactorSetup":
        if config.mode != "thorough":
            return cls(config, keyring, None)
        from spansieve.redact.names import DEFAULT_MODEL, prepare_model

        return cls(config, keyring, prepare_model(config.model or DEFAULT_MODEL))

    def build(self, deadlines: Deadlines | None = None) -> "Redactor":
        # The process that owns the spool never needs the detectors, which take a while to import.
        from spansieve.redact.redactor import Redactor

        return Redactor(
            self.config, self.keyring.current, self.model_dir, deadlines=deadlines, former_keys=self.keyring.former
        )
