"""Find person names with a cascade: the gate, then the classifier. A transformer can read everything as well."""

import heapq
import math
from collections.abc import Iterator
from itertools import compress, count
from pathlib import Path

from spansieve.redact.names.classifier import Classifier
from spansieve.redact.names.gate import NameGate, is_glued, is_greeted, is_introduced
from spansieve.redact.names.lexicon import COMMON_WORD, PERSON_LIKE, Lexicon, fold
from spansieve.redact.names.passage import locate, may_be_name, neighbours
from spansieve.redact.names.ranges import Range, whole_names
from spansieve.redact.names.vocabulary import ASSISTANTS, PRODUCTS
from spansieve.redact.names.words import WORD, blocks, split

# Thresholds on the classifier's log-odds. A leak costs more than a masked word, so they lean low.
_NAME = -1.0
_BESIDE_NAME = -2.0
_UNUSUAL_BESIDE_NAME = -3.5
_REPEATED = -2.5
_SURE = 1.5
_CUE_BONUS = 3.0
# For a word that is no given name: in lower case it is most often a package or a service, and with a word
# vector unlike a person's, an organisation that says and does things.
_UNLIKELY_PENALTY = 1.5
# By `WordTraits.given`: a product such as Ruby, which is a common given name too, needs less to overrule it.
_PRODUCT_PENALTY = (7.5, 7.5, 5.5, 4.0)
# What a capitalised word in a sentence needs, where a name is likelier than in code or data.
_NAME_IN_PROSE = -1.15
# The least probability at which the transformer's word is taken.
_PROBABILITY = 0.3
_THOROUGH_BLOCK = 2048


class NameFinder:
    """Finds person names. Its results depend on the text alone.

    :param model_dir: What `prepare_model` returned. With it, the transformer also reads all text, which is far slower.
    """

    def __init__(self, model_dir: Path | None = None) -> None:
        self._lexicon = Lexicon()
        self._gate = NameGate(self._lexicon)
        self._classifier = Classifier(self._lexicon)
        self._transformer = None
        if model_dir:
            from spansieve.redact.names.transformer import Transformer  # its libraries are an extra

            self._transformer = Transformer(model_dir)

    def find(self, text: str) -> list[Range]:
        """Return the code-point ranges of the names in `text`, in order and apart."""
        found: dict[int, list[int]] = {}
        sure: set[str] = set()
        for offset, block in blocks(text):
            parts = split(block)
            if (candidates := self._gate.candidates(parts)) and (names := self._judge(parts, candidates)):
                found[offset] = list(names)
                sure.update(parts[index] for index, score in names.items() if score > _SURE)
        if not found and not self._transformer:
            return []
        words = self._with_repeats(text, parts, found, sure)
        return whole_names(text, heapq.merge(words, self._read_all(text)) if self._transformer else words)

    def _judge(self, parts: list[str], candidates: list[int]) -> dict[int, float]:
        """Return the words of names, with their scores."""
        scores = {
            index: score + self._bias(parts, index)
            for index, score in self._classifier.score(parts, candidates)
            if score + _CUE_BONUS > _NAME_IN_PROSE and may_be_name(parts[index])
        }
        names: dict[int, float] = {}
        accepted = {i: s for i, s in scores.items() if s > _NAME or (s > _NAME_IN_PROSE and _in_prose(parts, i))}
        self._accept(parts, names, accepted)
        return names

    def _accept(self, parts: list[str], names: dict[int, float], words: dict[int, float]) -> None:
        """Add `words` to `names`, then their neighbours, which need less evidence than a lone word."""
        while words:
            names |= words
            beside = {other for index in words for other in neighbours(parts, index, names)}
            words = {
                index: score
                for index, score in self._classifier.score(parts, beside)
                if score > _BESIDE_NAME or (score > _UNUSUAL_BESIDE_NAME and self._is_unusual(parts[index]))
            }

    def _is_unusual(self, word: str) -> bool:
        """Tell whether a word is capitalised, and is either a surname or no common word."""
        entry = self._lexicon.entry(fold(word))
        return word.istitle() and (not entry.dictionary & COMMON_WORD or entry.surname > 1)

    def _bias(self, parts: list[str], index: int) -> float:
        """Return what rules add to a word's log-odds: more after a cue, less if it may be a product."""
        word = parts[index]
        if is_introduced(parts, index):
            return _CUE_BONUS if word.istitle() else 0.0
        folded = fold(word)
        entry = self._lexicon.entry(folded)
        if folded in PRODUCTS:
            return -_PRODUCT_PENALTY[entry.given] if word.istitle() and folded not in ASSISTANTS else -math.inf
        if entry.given:
            return _CUE_BONUS if word.istitle() and is_greeted(parts, index) else 0.0
        return -_UNLIKELY_PENALTY if word.islower() or 0 < entry.like_person < PERSON_LIKE else 0.0

    def _with_repeats(
        self, text: str, last_parts: list[str], found: dict[int, list[int]], sure: set[str]
    ) -> Iterator[Range]:
        """Yield, in order, the words found in each block and other uses of those that are surely names."""
        spellings = {form for word in sure for form in (word, word.title(), word.lower(), word.upper())}
        for offset, block in blocks(text):
            parts = last_parts if offset + len(block) == len(text) else split(block)
            names = set(found.get(offset, ()))
            if uses := set(compress(count(1, 2), map(spellings.__contains__, parts[1::2]))) - names:
                scored = self._classifier.score(parts, uses)
                names.update(index for index, score in scored if self._is_repeat(parts, index, score))
            yield from locate(parts, sorted(names), offset)

    def _is_repeat(self, parts: list[str], index: int, score: float) -> bool:
        """Take any use of a name for that name, unless it is also a word and reads like one here."""
        word = parts[index]
        ambiguous = len(word) < 3 or self._lexicon.entry(fold(word)).dictionary & COMMON_WORD
        return not is_glued(parts, index) and (not ambiguous or score > _REPEATED)

    def _read_all(self, text: str) -> Iterator[Range]:
        """Yield, in order, the words that the transformer takes for names."""
        for offset, block in blocks(text, _THOROUGH_BLOCK):
            words = self._transformer.read(block) if self._transformer else ()
            marked = {i for start, end, person in words if person > _PROBABILITY for i in range(start, end)}
            for match in WORD.finditer(block):
                word = match[0]
                if match.start() in marked and len(word) > 1 and may_be_name(word) and word.lower() not in PRODUCTS:
                    yield offset + match.start(), offset + match.end()


def _in_prose(parts: list[str], index: int) -> bool:
    """Tell whether a word is a capitalised one in a sentence."""
    return parts[index].istitle() and parts[index - 5 : index + 6 : 2].count(" ") >= 4
