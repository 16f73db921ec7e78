"""Rebuilds sidecar/spansieve/redact/chinese/model.json.gz.

pip install --no-deps --target build/chinese -r scripts/chinese/requirements.txt
python scripts/chinese/build_model.py build/chinese
"""

import argparse
import gzip
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
from sources import Sources

from spansieve.redact.chinese.model import COST_STEP, PATH, Tables
from spansieve.redact.chinese.shapes import NameForm

# The share of words in running text that are a name of each shape.
PRIORS = {"han": 3e-3, "foreign": 1.5e-3, "japanese": 6e-5, "given": 2e-5, "familiar": 4e-5}
LONGEST_BODY = {"han": 2, "foreign": 9, "japanese": 3}
# What each source's opinion adds to the log-odds that a word is a name.
LISTED_PERSON, LISTED_PLACE, TAGGED_WORD, UNLISTED_FULL_NAME = 5.0, -5.0, -6.0, 1.5
NOT_A_NAME_ENDING = "家氏姓镇郡县村社宫人派府队族语店湖市岛河键"
# A word more frequent than this is seldom a name, however it is spelled.
FREQUENT = 2e-6
DICTIONARY_WEIGHT = 0.15
RAREST = 4e-8
RARE_CHARACTER = 3e-6
COMMON_CHARACTER = 2e-4
OPENER = 5e-4
STRADDLER = 3e-4
BORROWED = 5e-5
ROUNDS = 3


def shares(counts: Mapping[str, float], total: float = 1.0) -> dict[str, float]:
    scale = total / (sum(counts.values()) or 1)
    return {key: float(f"{count * scale:.2g}") for key, count in sorted(counts.items())}


def common(frequencies: Mapping[str, float]) -> dict[str, float]:
    return {word: frequency for word, frequency in frequencies.items() if frequency >= RAREST}


def fit(heads: Mapping[str, float], bodies: Iterable[str], longest: int, prior: float) -> NameForm:
    bodies = [body for body in bodies if 0 < len(body) <= longest]
    anywhere = shares(Counter("".join(bodies)), len(bodies) * 0.1)

    def position(chars: Iterable[str]) -> dict[str, float]:
        counts = Counter(chars)
        return shares({char: counts[char] + smoothing for char, smoothing in anywhere.items()})

    lengths = Counter(map(len, bodies))
    pairs = Counter(body[i : i + 2] for body in bodies for i in range(len(body) - 1))
    leads = Counter(char for body in bodies for char in body[:-1])
    return NameForm(
        heads=shares(heads, prior),
        lengths=[0.0] + [round((lengths[n] + 1) / len(bodies), 5) for n in range(1, longest + 1)],
        only=position(body for body in bodies if len(body) == 1) if lengths[1] else {},
        first=position(body[0] for body in bodies if len(body) > 1),
        middle=position("".join(body[1:-1] for body in bodies)) if longest > 2 else {},
        last=position(body[-1] for body in bodies if len(body) > 1),
        # A pair seen once is as likely a mistake in the sources as a habit.
        pairs={p: float(f"{(n - 1) / (leads[p[0]] + 2):.2g}") for p, n in sorted(pairs.items()) if n > 1},
        has_surname="" not in heads,
    )


def parse(shape: NameForm, word: str) -> tuple[float, int]:
    """Return the probability of `word` under `shape`, and the length of its head."""
    readings = (
        (chance, size)
        for size in range(4)
        if word[:size] in shape.heads
        for end, chance in shape.bodies(word, size, shape.heads[word[:size]])
        if end == len(word)
    )
    return max(readings, default=(0.0, 0))


def opening(word: str, shape: NameForm) -> float:
    """Return roughly the probability that a name of `shape` begins with `word`."""
    tables = [shape.first, *[shape.middle or shape.last] * (len(shape.lengths) - 2)]
    return max(
        shape.heads.get(word[:size], 0.0)
        * math.prod(table.get(char, 0.0) for table, char in zip(tables, word[size:], strict=False))
        * (len(word) - size <= len(tables))
        for size in range(3)
    )


class Builder:
    """Alternates between fitting the shapes to known names and finding more names with the shapes."""

    def __init__(self, sources: Sources) -> None:
        counts, self.tags = sources.dictionary()
        # jieba's tags are guesses for the words it saw only a few times.
        self.established = {word for word, count in counts.items() if count > 10}
        self.phrases = set(sources.phrases())
        self.frequencies = defaultdict[str, float](float)
        self.frequencies.update(shares(sources.web_counts(), 1 - DICTIONARY_WEIGHT))
        for word, share in shares(counts, DICTIONARY_WEIGHT).items():
            self.frequencies[word] += share
        people = sources.people()
        # Emperors are known with and without their dynasty.
        monarchs = [name[1:] for name in people if re.fullmatch("[汉唐宋元明清].[宗帝]", name)]
        self.tags.update(dict.fromkeys(monarchs, "nr"))
        self.transliterations = sources.transliterations()
        self.people = {*people, *self.transliterations, *monarchs}
        self.places = {*sources.places(), *sources.divisions()}
        lines = Path(__file__).with_name("not_people.txt").read_text("utf-8").splitlines()
        self.not_people = set(" ".join(lines[1:]).split())
        for words, floor in ((self.people, RAREST * 2), (self.not_people, 1e-5)):
            for word in words:
                self.frequencies[word] = max(self.frequencies[word], floor)
        ordinary = (word for word, tag in self.tags.items() if not tag.startswith("nr"))
        self.ordinary = fit({"": 1}, ordinary, 9, 1.0)
        self.surnames = sources.surnames()
        self.given_names = sources.given_names()
        japanese_surnames, japanese_given = sources.japanese()
        ranked = {name: 1 / (rank + 50) for rank, name in enumerate(japanese_surnames)}
        self.heads = {"han": self.surnames, "foreign": {"": 1.0}, "japanese": ranked}
        # Parents reach for rare characters, so any rare one can be a given name.
        self.rare = [char for char, share in self.frequencies.items() if len(char) == 1 and 1e-9 < share < 3e-7]
        self.seeds = {
            "han": self.given_names * 3,
            "foreign": self.transliterations,
            "japanese": japanese_given[::4],
        }

    def fit_shapes(self, bodies: Mapping[str, list[str]]) -> dict[str, NameForm]:
        return {
            kind: fit(heads, self.seeds[kind] + bodies[kind], LONGEST_BODY[kind], PRIORS[kind])
            for kind, heads in self.heads.items()
        }

    def judge(self, word: str, shapes: Mapping[str, NameForm]) -> tuple[float, str, int]:
        """Return the log-odds that `word` is a name, its likeliest shape and the length of its head."""
        (chance, size), kind = max((parse(shape, word), kind) for kind, shape in shapes.items())
        if len(word) < 2 or word in self.not_people or not (chance or word in self.people):
            return -math.inf, kind, size
        as_word = parse(self.ordinary, word)[0] or 1e-4 ** len(word)
        # Names are a far larger share of a vocabulary than of running text.
        odds = math.log(chance * 100 / as_word) if chance else -2.0
        tag, frequency = self.tags.get(word, "nr"), self.frequencies[word]
        commonness = 1.5 * max(math.log(frequency / FREQUENT), 0)
        if not tag.startswith("nr"):
            odds += TAGGED_WORD if word in self.established else TAGGED_WORD / 3
        if word in self.people:
            if len(word) > 2:
                return max(odds, 0) + LISTED_PERSON, kind, size
            odds += LISTED_PERSON
            if tag.startswith("nr") and word not in self.phrases:
                return max(odds, LISTED_PERSON) - commonness, kind, size
        elif word in self.places or word in self.phrases or tag == "ns" or word[-1] in NOT_A_NAME_ENDING:
            odds = min(odds + LISTED_PLACE, -3.0) if kind != "foreign" or frequency > FREQUENT else -1.0
        elif kind == "han" and len(word) == 3 and word not in self.tags:
            odds += UNLISTED_FULL_NAME
        if len(word) == 2 and chance and (kind != "foreign" or not self.tags.get(word, "").startswith("nr")):
            # Two characters spell a name by accident so easily that only the frequency gives a word away.
            odds -= max(math.log(frequency / chance) - 1, 0) * (1.5 if word in self.established else 0.5)
        return odds - commonness, kind, size

    def learn(self) -> dict[str, NameForm]:
        bodies = {
            "han": [name[1:] for name in self.people if name[0] in self.surnames],
            "foreign": [word for word, tag in self.tags.items() if tag == "nrt" and len(word) > 2],
            "japanese": [],
        }
        for _ in range(ROUNDS):
            shapes = self.fit_shapes(bodies)
            bodies = defaultdict(list)
            for word in self.frequencies:
                odds, kind, size = self.judge(word, shapes)
                if odds > (0 if kind == "foreign" else 1.5):
                    bodies[kind].append(word[size:])
        # Notable people supply the rare surnames, and the weight of the historical ones.
        for name in self.people:
            odds, kind, size = self.judge(name, shapes)
            if len(name) == 3 and kind == "han" and size:
                self.surnames[name[:size]] += 0.001
            elif len(name) == 3 and parse(self._given(shapes["han"]), name[1:])[0] > PRIORS["given"] * 5e-6:
                self.surnames[name[0]] = self.surnames.get(name[0], 0.0) + 0.001
            elif len(name) > 3 and kind != "foreign" and name[1] in "田村川野山本藤井原崎岛木泽谷口桥":
                self.heads["japanese"].setdefault(name[:2], 0.001)
        shapes = self.fit_shapes(bodies)
        for table in (shapes["han"].only, shapes["han"].first, shapes["han"].last):
            table.update((char, RARE_CHARACTER) for char in self.rare if char not in table)
        # Vocabularies list few of the short transliterations, because they look like two words.
        shapes["foreign"].lengths[2:4] = 0.25, 0.45
        # Transliteration has favourite characters, but borrows the others too.
        foreign = shapes["foreign"]
        for table in (foreign.first, foreign.middle, foreign.last):
            for char, share in shapes["han"].last.items():
                if share > BORROWED:
                    table.setdefault(char, BORROWED)
            table.update((char, RARE_CHARACTER) for char in self.rare if char not in table)
            for char in NOT_A_NAME_ENDING:
                table.pop(char, None)
        return shapes | {"given": self._given(shapes["han"]), "familiar": self._familiar(shapes["han"])}

    def _given(self, han: NameForm) -> NameForm:
        return msgspec.structs.replace(han, heads={"": PRIORS["given"]}, only={}, pairs={}, has_surname=False)

    def _familiar(self, han: NameForm) -> NameForm:
        """老王, 小李 and 阿强."""
        chars = Counter[str]()
        chars.update(shares({name: share for name, share in self.surnames.items() if len(name) == 1}, 0.8))
        chars.update(shares(han.only, 0.2))
        heads = shares({"老": 2, "小": 3, "阿": 1}, PRIORS["familiar"])
        return NameForm(heads, [0.0, 1.0], shares(chars), {}, {}, {}, {})

    def split_vocabulary(self, shapes: Mapping[str, NameForm]) -> tuple[dict[str, float], dict[str, float]]:
        """Share each word's frequency between its use as an ordinary word and as a name."""
        words, names = {}, {}
        for word, frequency in self.frequencies.items():
            odds = self.judge(word, shapes)[0]
            share = 1 / (1 + math.exp(min(-odds, 50)))
            if share < 0.9:
                # The counts come from a segmenter, which leaves pieces of the names it does not know.
                pieces = opening(word, shapes["han"]) * (0.5 if len(word) == 1 else 3)
                floor = 0.2 if word in self.established else 0.02
                words[word] = max(frequency - pieces, frequency * floor) * (1 - share)
            if share > 0.05:
                names[word] = frequency * share
        return common(words), common(names)


def openers(words: Mapping[str, float], names: Iterable[str], shapes: Mapping[str, NameForm]) -> list[str]:
    """Return the words that are likely enough as the beginning of a name to be worth weighing."""
    prefixes = {name[:size] for name in names for size in range(2, len(name) + 1)}
    prefixes.update(prefix[0] for prefix in list(prefixes) if words.get(prefix[0], 0) < COMMON_CHARACTER)
    for shape in shapes.values():
        prefixes.update(head[0] for head in shape.heads if head)

    return sorted(
        word
        for word, frequency in words.items()
        if word in prefixes or any(opening(word, shapes[kind]) > frequency * OPENER for kind in LONGEST_BODY)
    )


def straddlers(words: Mapping[str, float], han: NameForm) -> list[str]:
    """Return the words that are likely enough as a shorter word and then a surname."""
    return sorted(
        word
        for word, frequency in words.items()
        if words.get(word[:-1], 0.0) * han.heads.get(word[-1], 0.0) > frequency * STRADDLER
    )


def by_cost(frequencies: Mapping[str, float]) -> dict[int, str]:
    lists = defaultdict(list)
    for word, frequency in sorted(frequencies.items()):
        lists[round(-math.log(frequency) / COST_STEP)].append(word)
    return {steps: " ".join(words) for steps, words in sorted(lists.items())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("packages", type=Path, help="the folder that requirements.txt was installed into")
    sources = Sources(parser.parse_args().packages)
    builder = Builder(sources)
    shapes = builder.learn()
    words, names = builder.split_vocabulary(shapes)
    script = sources.script
    tables = Tables(
        traditional="".join(script),
        simplified="".join(script.values()),
        words=by_cost(words),
        names=by_cost(names),
        openers=openers(words, names, shapes),
        straddlers=straddlers(words, shapes["han"]),
        shapes=shapes,
        divisions=sources.divisions(),
    )
    PATH.write_bytes(gzip.compress(msgspec.json.encode(tables), mtime=0))


if __name__ == "__main__":
    main()
