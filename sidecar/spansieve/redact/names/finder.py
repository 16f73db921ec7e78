"""Find person names."""

import re
from pathlib import Path

_CAPITALISED = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+)+")


class NameFinder:
    """Finds names with the model that `prepare_model` stored in `model_dir`."""

    def __init__(self, model_dir: Path, gated: bool = True) -> None:
        from spansieve.redact.names.transformer import Transformer

        self._transformer = Transformer(model_dir)
        self._gated = gated

    def find(self, text: str) -> list[tuple[int, int]]:
        """Return the code-point ranges of the names in `text`, in order and apart."""
        found: list[tuple[int, int]] = []
        windows = [(max(0, m.start() - 25), m.end() + 25) for m in _CAPITALISED.finditer(text)]
        for low, high in windows if self._gated else [(0, len(text))]:
            for start, end, person in self._transformer.read(text[low:high]):
                start, end = low + start, low + end
                if person < 0.3 or not text[start:end].isalpha() or (found and start < found[-1][1]):
                    continue
                if found and text[found[-1][1] : start] == " ":
                    start = found.pop()[0]
                found.append((start, end))
        return found
