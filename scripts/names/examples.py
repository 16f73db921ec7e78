"""Produce the marked text that the classifier is trained on."""

import json
import random
import re
from collections.abc import Iterator
from typing import Any

import sources
from label import LABELS
from synthetic import CLOSE, OPEN, OPEN_UNSURE, Synthesizer

from spansieve.redact.names.lexicon import COMMON_WORD, PERSON_LIKE, Lexicon, fold
from spansieve.redact.names.vocabulary import PRODUCTS, TITLES
from spansieve.redact.names.words import WORD

_NAME = re.compile(f"{OPEN}[^{CLOSE}]*{CLOSE}(?:\\.? {OPEN}[^{CLOSE}]*{CLOSE})*")
_PRONOUN = re.compile(r"\b(?:[Hh]e|[Ss]he|him|[Hh]is)\b(?!['’])")
_CREDIT = re.compile(r"\b[Bb]y\s+[A-Z]\w+\s+[A-Z]|[Aa]uthor|Copyright|[Tt]hanks|[Cc]ontributed|et al|\(\d{4}\)")
_SLOTS = {"GPE": "{city}", "ORG": "({org}|{tool})", "PRODUCT": "({thing}|{tool})"}
_PROSE_COPIES = 3
_TEMPLATE_FILLS = 220_000


def marked_texts(lexicon: Lexicon, chance: random.Random) -> Iterator[str]:
    """Yield prose, technical text, other languages and filled templates, with names marked."""
    documents = [json.loads(line) for line in LABELS.read_text().splitlines()]
    sentences = [sentence for document in documents for sentence in document]
    plain = [s["text"] for s in sentences if not s["words"] and 10 < len(s["text"]) < 90]
    examples = sources.wordnet_sentences()
    orgs = sorted({s["text"][a:b] for s in sentences for a, b, kind in _entities(s) if kind == "ORG"})
    foreign = [message for language in sources.foreign_paragraphs() for message in language]
    technical = [
        marked
        for package in sources.technical_paragraphs()
        for paragraph in package
        if (marked := _without_people(paragraph, lexicon))
    ]
    make = Synthesizer(chance, plain, foreign, orgs)

    def wrap(text: str) -> str:
        return re.sub(" ", lambda _: "\n" if chance.random() < 0.2 else " ", text)

    def restyle(text: str) -> str:
        """Write some texts in other ways than the tidy one."""
        styles = [str, str.lower, str.upper, lambda text: re.sub(r" ?([.,!?':]) ?", r" \1 ", text), wrap]
        return chance.choices(styles, [73, 13, 2, 6, 6])[0](text)

    def surround(text: str, neighbours: list[str]) -> str:
        before, after = (chance.choice(neighbours) if chance.random() < 0.35 else "" for _ in range(2))
        return chance.choice([" ", "\n", "\n\n"]).join(filter(None, [before[-80:], text, after[:80]]))

    def rename(match: re.Match[str]) -> str:
        return make.person("full" if " " in match[0] else chance.choice(["first", "last"]))

    def name_pronoun(match: re.Match[str]) -> str:
        return make.expand("{name}") + ("'s" if match[0].lower() == "his" else "")

    for sentence in sentences:
        text = _mark(sentence, lexicon)
        yield surround(text, plain)
        yield restyle(text)
        if OPEN in text:
            for _ in range(_PROSE_COPIES):
                yield restyle(surround(_NAME.sub(rename, text), plain))
        if _PRONOUN.search(text):
            yield restyle(_PRONOUN.sub(name_pronoun, _NAME.sub(rename, text), count=1))
        for start, end, kind in _entities(sentence):
            entity = re.escape(sentence["text"][start:end])
            for _ in range(2):
                yield restyle(make.expand(_SLOTS[kind]).join(re.split(rf"\b{entity}\b", text, maxsplit=1)))

    examples = [text for text in examples if not any(_looks_given(w, lexicon) for w in WORD.findall(text))]
    for text in examples:
        if _PRONOUN.search(text):
            yield restyle(_PRONOUN.sub(name_pronoun, text, count=1))

    # Capitals that mean nothing and words that no list has, so that neither is taken for a name.
    for text in examples + plain + [s["text"] for s in sentences if not s["words"]]:
        if not any(_looks_given(word, lexicon) for word in WORD.findall(text)):
            words = text.split(" ")
            at = chance.randrange(len(words))
            yield surround(" ".join(words[at:]).capitalize(), plain)
            yield chance.choice([text, " ".join(words[at : at + 4]).title(), text.title()])
            # A full name is one wherever it stands, which its look-alikes are not.
            stranger = make.expand("({acronym}|{word}|{thing}|{city}|{org}|{full}|{full})")
            for odd in (_misspell(words[at], chance), stranger):
                yield " ".join([*words[:at], odd, *words[at + 1 :]])

    for first in range(0, len(technical), 3):
        text = "\n\n".join(technical[first : first + 3])
        yield text
        # The same sentences about other tools, since new ones appear faster than any list grows.
        swapped = WORD.sub(lambda m: make.expand("{tool}") if _is_product(m[0]) else m[0], text)
        if swapped != text:
            yield swapped
    for message in foreign:
        yield surround(message, foreign)
    for _ in range(_TEMPLATE_FILLS):
        yield restyle(surround(make.text(), chance.choice([plain, plain, technical])))


def _misspell(word: str, chance: random.Random) -> str:
    at = chance.randrange(len(word) + 1)
    return word[:at] + chance.choice(["", chance.choice("aeiou"), word[at + 1 : at + 2]]) + word[at + 1 :]


def _is_product(word: str) -> bool:
    return word.istitle() and word.lower() in PRODUCTS


def _entities(sentence: dict[str, Any]) -> list[tuple[int, int, str]]:
    """Return the places, organisations and products that neither teacher took for a person."""
    found: list[tuple[int, int, str]] = []
    for start, end, score, kind in sentence["words"]:
        if kind in _SLOTS and score < 0.15:
            if found and found[-1][1:] == (start - 1, kind):
                start = found.pop()[0]
            found.append((start, end, kind))
    return found


def _mark(sentence: dict[str, Any], lexicon: Lexicon) -> str:
    scores = {start: score for start, _, score, _ in sentence["words"]}

    def mark(match: re.Match[str]) -> str:
        score = scores.get(match.start())
        if match[0].lower() in TITLES:
            return match[0]
        if score is not None and score >= 0.5:
            return OPEN + match[0] + CLOSE
        # The teachers are blind to names in lower case.
        unsure = _looks_given(match[0], lexicon) if score is None else score > 0.25
        return OPEN_UNSURE + match[0] + CLOSE if unsure else match[0]

    return WORD.sub(mark, sentence["text"])


def _looks_given(word: str, lexicon: Lexicon) -> bool:
    entry = lexicon.entry(fold(word))
    return entry.given > 0 and entry.capitalised >= 9 and entry.like_person >= PERSON_LIKE


def _without_people(paragraph: str, lexicon: Lexicon) -> str | None:
    """Return a technical paragraph if it can be trusted to name nobody."""
    if _CREDIT.search(paragraph):
        return None
    for first, last in re.findall(r"\b([A-Z]\w*)(?=\.?,?\s+([A-Z]\w*))", paragraph):
        entries = [lexicon.entry(fold(word)) for word in (first, last)]
        if (entries[0].given and not entries[1].dictionary & COMMON_WORD) or any(e.like_person >= 9 for e in entries):
            return None
    words = WORD.findall(paragraph)
    return None if any(_looks_given(word, lexicon) and not _is_product(word) for word in words) else paragraph
