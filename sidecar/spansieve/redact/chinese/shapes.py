"""How likely a string of characters is as a name of one tradition."""

from collections.abc import Iterator

import msgspec

# The share of a character's probability that depends on the character before it.
PAIR_WEIGHT = 0.4


class NameForm(msgspec.Struct, frozen=True):
    """A name as a head, usually the surname, and a body that is spelled character by character.

    Every table holds probabilities. Those in `heads` include how common the shape is in running text.
    """

    heads: dict[str, float]
    lengths: list[float]  # of the body, indexed by its length
    only: dict[str, float]  # the body's character when it has just one
    first: dict[str, float]
    middle: dict[str, float]
    last: dict[str, float]
    pairs: dict[str, float]  # of the second character, given the first
    has_surname: bool = False  # whether the head can stand without a body

    def bodies(self, text: str, start: int, chance: float) -> Iterator[tuple[int, float]]:
        """Yield each end of a body that begins at `start`, with its probability times `chance`."""
        previous = text[start : start + 1]
        if previous in self.only:
            yield start + 1, chance * self.lengths[1] * self.only[previous]
        if previous not in self.first:
            return
        chance *= self.first[previous]
        for length, char in enumerate(text[start + 1 : start + len(self.lengths) - 1], 2):
            if char not in self.last:
                return
            pair = PAIR_WEIGHT * self.pairs.get(previous + char, 0.0)
            yield start + length, chance * self.lengths[length] * (pair + (1 - PAIR_WEIGHT) * self.last[char])
            chance *= pair + (1 - PAIR_WEIGHT) * self.middle.get(char, 0.0)
            if not chance:
                return
            previous = char
