"""A small neural network that scores a word from its own traits and those of its neighbours."""

from collections.abc import Collection, Iterable

import numpy as np

from spansieve.base.cache import Cache
from spansieve.redact.names.features import features
from spansieve.redact.names.lexicon import DATA, Lexicon
from spansieve.redact.names.words import REACH


class Classifier:
    """Embeds each part of a window, then applies one hidden layer."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        with np.load(DATA / "classifier.npz") as arrays:
            self._table, self._hidden, self._hidden_bias, self._output, self._output_bias = (
                arrays[name].astype(np.float32) for name in ("table", "hidden", "hidden_bias", "output", "output_bias")
            )
        self._vectors = Cache(self._embed, 24 << 20)

    def score(self, parts: list[str], indexes: Collection[int]) -> Iterable[tuple[int, float]]:
        """Pair each of the words at `indexes` with the log-odds that it is part of a person's name."""
        if not indexes:
            return ()
        vector = self._vectors.__getitem__
        windows = b"".join([b"".join(map(vector, parts[i - REACH : i + REACH + 1])) for i in indexes])
        # A stack of single rows: BLAS would start threads for one large product.
        hidden = np.frombuffer(windows, np.float32).reshape(len(indexes), 1, -1) @ self._hidden
        hidden += self._hidden_bias
        scores = (np.maximum(hidden, 0) @ self._output + self._output_bias).ravel().tolist()
        return zip(indexes, scores, strict=True)

    def _embed(self, part: str) -> bytes:
        return bytes(np.add.reduce(self._table.take(features(part, self._lexicon), axis=0)).data)
