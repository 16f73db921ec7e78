"""Weighs each stretch of text as a name against the ordinary words that it would replace."""

import math
import re
from collections.abc import Iterator
from itertools import accumulate

from spansieve.redact.chinese import cues
from spansieve.redact.chinese.model import UNKNOWN_COST, Model

Range = tuple[int, int]

# Log-odds that no later evidence can turn into a name.
_HOPELESS = -6.0
_WHOLE_TEXT = 2.5
# How often a surname is used with a title, and on its own, compared with a full name.
_WITH_TITLE = 0.01
_BARE = 0.001
_TITLE = re.compile(cues.longest_of(cues.TITLES))


class Reading:
    """A simplified text, split into ordinary words."""

    def __init__(self, model: Model, text: str) -> None:
        self.model = model
        self.text = text
        self.words = model.split(text)
        self.starts = list(accumulate(map(len, self.words), initial=0))
        self.introduced = cues.introductions(text)

    def candidates(self) -> dict[Range, float]:
        """Return the log-odds of every range that may be a name."""
        text, introduced = self.text, self.introduced
        found = {}
        for index, start in self._openings():
            for end, cost in self._name_costs(start).items():
                odds = self._saving(index, start, end) - cost + introduced.get(start, 0.0)
                if odds > _HOPELESS:
                    odds += 0.0 if start in introduced else cues.before(text, start)
                    found[start, end] = odds + cues.after(text, end) + _WHOLE_TEXT * (end - start == len(text))
        return found

    def _openings(self) -> Iterator[tuple[int, int]]:
        """Yield each offset at which a name may begin, after the index of the word that it lies in."""
        openers, straddlers, introduced = self.model.openers, self.model.straddlers, self.introduced
        for index, (word, start) in enumerate(zip(self.words, self.starts, strict=False)):
            if word in openers or start in introduced:
                yield index, start
            if word in straddlers:
                yield index, start + len(word) - 1

    def _name_costs(self, start: int) -> dict[int, float]:
        """Return the cost of each name that could begin at `start`, by its end."""
        text, model = self.text, self.model
        chances: dict[int, float] = {}
        for head, chance, shape in model.heads.get(text[start : start + 1], ()):
            if not text.startswith(head, start):
                continue
            body = start + len(head)
            readings = list(shape.bodies(text, body, chance))
            if shape.has_surname:
                readings.append((body, chance * _BARE))
                if title := _TITLE.match(text, body):
                    readings.append((title.end(), chance * _WITH_TITLE))
            for end, share in readings:
                chances[end] = chances.get(end, 0.0) + share
        costs = {end: -math.log(chance) for end, chance in chances.items()}
        for length in model.name_lengths.get(text[start : start + 2], ()):
            end = start + length
            if end <= len(text) and (cost := model.names.get(text[start:end])):
                costs[end] = min(cost, costs.get(end, cost))
        return costs

    def _saving(self, first: int, start: int, end: int) -> float:
        """Return the cost of the words that a name replaces, less that of the pieces it leaves of them."""
        words, starts, cost = self.words, self.starts, self.model.cost
        saving, stop = 0.0, first
        while starts[stop] < end:
            saving += cost(words[stop])
            stop += 1
        if piece := self.text[starts[first] : start]:
            neighbour = words[first - 1] if first else ""
            saving -= self._piece_cost(piece, neighbour, neighbour + piece)
        if piece := self.text[end : starts[stop]]:
            neighbour = words[stop] if stop < len(words) else ""
            saving -= self._piece_cost(piece, neighbour, piece + neighbour)
        return saving

    def _piece_cost(self, piece: str, neighbour: str, joined: str) -> float:
        """Return the cost of `piece` as a word of its own or as part of a longer one, if that is less."""
        costs = self.model.words
        alone = costs.get(piece, UNKNOWN_COST * len(piece))
        return min(alone, costs[joined] - costs[neighbour]) if joined in costs and neighbour in costs else alone
