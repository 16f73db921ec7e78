"""Find person names with a cascade: the gate, the classifier, and the transformer where that is unsure."""

import math
from collections.abc import Iterator
from itertools import compress, count
from pathlib import Path

from spansieve.redact.names.classifier import Classifier
from spansieve.redact.names.gate import Gate, is_introduced
from spansieve.redact.names.lexicon import Lexicon, fold
from spansieve.redact.names.passage import locate, may_be_name, neighbours
from spansieve.redact.names.ranges import Range, whole_names
from spansieve.redact.names.transformer import Transformer
from spansieve.redact.names.vocabulary import ASSISTANTS, PRODUCTS
from spansieve.redact.names.words import WORD, blocks, split

# Thresholds on the classifier's log-odds. A leak costs more than a masked word, so they lean low.
_NAME = -0.5
_BESIDE_NAME = -1.5
_REPEATED = -4.0
_SURE = 1.5
_PRODUCT_PENALTY = 4.0
_UNSURE = (-2.5, 0.5)
# One question to the transformer costs as much as the rest of the cascade spends on 40 KB.
_CHARACTERS_PER_QUESTION = 16_384
_THOROUGH_PROBABILITY = 0.3
_THOROUGH_BLOCK = 2048


class NameFinder:
    """Finds person names. Its results depend on the text alone. Not for sharing between threads.

    :param model_dir: What `prepare_model` returned.
    :param gated: If false, the transformer also reads all of the text, which is far slower.
    """

    def __init__(self, model_dir: Path, gated: bool = True) -> None:
        self._lexicon = Lexicon()
        self._gate = Gate(self._lexicon)
        self._classifier = Classifier(self._lexicon)
        self._transformer = Transformer(model_dir)
        self._gated = gated

    def find(self, text: str) -> list[Range]:
        """Return the code-point ranges of the names in `text`, in order and apart."""
        words: list[Range] = []
        sure: set[str] = set()
        for offset, block in blocks(text):
            parts = split(block)
            if (candidates := self._gate.candidates(parts)) and (names := self._judge(parts, candidates)):
                words += locate(parts, names, offset)
                sure.update(parts[index] for index, score in names.items() if score > _SURE)
        if sure:
            spellings = {form for word in sure for form in (word, word.title(), word.lower(), word.upper())}
            for offset, block in blocks(text):
                parts = parts if len(block) == len(text) else split(block)
                words += locate(parts, self._repeats(parts, spellings), offset)
        if not self._gated:
            words += self._read_all(text)
        return whole_names(text, words) if words else []

    def _judge(self, parts: list[str], candidates: list[int]) -> dict[int, float]:
        """Return the words of names, with their scores."""
        scores = dict(zip(candidates, self._classifier.score(parts, candidates), strict=True))
        alone = {
            index: score - _penalty(parts, index)
            for index, score in scores.items()
            if score > _UNSURE[0] and may_be_name(parts[index])
        }
        if not alone:
            return alone
        self._settle(parts, alone)
        names = {index: score for index, score in alone.items() if score > _NAME}
        newest = list(names)
        while beside := list(
            {other for index in newest for other in neighbours(parts, index)} - names.keys()
        ):
            scored = zip(beside, self._classifier.score(parts, beside), strict=True)
            accepted = {index: score for index, score in scored if score > _BESIDE_NAME}
            names |= accepted
            newest = list(accepted)
        return names

    def _settle(self, parts: list[str], scores: dict[int, float]) -> None:
        """Add the transformer's opinion to the scores that are least sure, as far as the budget goes."""
        unsure = [
            i for i, score in scores.items() if _UNSURE[0] < score < _UNSURE[1] and _suits_model(parts, i)
        ]
        unsure.sort(key=lambda index: abs(scores[index] - _NAME))
        budget = 1 + sum(map(len, parts)) // _CHARACTERS_PER_QUESTION if unsure else 0
        for index in unsure[:budget]:
            before, after = (
                "".join(parts[index - 9 : index])[-40:],
                "".join(parts[index + 1 : index + 10])[:40],
            )
            words = self._transformer.read(before + parts[index] + after)
            person = max((word.person for word in words if word.start <= len(before) < word.end), default=0.0)
            scores[index] += 0.5 * math.log((person + 0.01) / (1.01 - person))

    def _repeats(self, parts: list[str], spellings: set[str]) -> Iterator[int]:
        """Yield other uses of words that are surely names somewhere in the text."""
        if indexes := list(compress(count(1, 2), map(spellings.__contains__, parts[1::2]))):
            for index, score in zip(indexes, self._classifier.score(parts, indexes), strict=True):
                word = parts[index]
                ordinary = self._lexicon.entry(fold(word)).dictionary or len(word) < 3
                in_address = parts[index - 1] in (".", "@") or parts[index + 1] == "@"
                if score - _penalty(parts, index) > _REPEATED or not (ordinary or in_address):
                    yield index

    def _read_all(self, text: str) -> Iterator[Range]:
        for offset, block in blocks(text, _THOROUGH_BLOCK):
            for start, end, person in self._transformer.read(block):
                if person > _THOROUGH_PROBABILITY:
                    for word in WORD.finditer(block, start, end):
                        if len(word[0]) > 1 and may_be_name(word[0]) and word[0].lower() not in PRODUCTS:
                            yield offset + word.start(), offset + word.end()


def _penalty(parts: list[str], index: int) -> float:
    """Return how much more evidence a word needs because it also names a product."""
    word = parts[index].lower()
    if word not in PRODUCTS or is_introduced(parts, index):
        return 0.0
    return math.inf if word in ASSISTANTS else _PRODUCT_PENALTY


def _suits_model(parts: list[str], index: int) -> bool:
    """Tell whether a word is a capitalised one in a sentence, which is what name models are trained on."""
    return parts[index].istitle() and parts[index - 5 : index + 6 : 2].count(" ") >= 2
