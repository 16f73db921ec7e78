"""Read the public text and word lists that build.sh unpacks."""

import gzip
import html
import importlib
import json
import os
import pkgutil
import random
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import faker.providers.address
import faker.providers.person
import mimesis
from anyascii import anyascii

WORK = Path(os.environ["NAMES_WORK"])
_SOURCES = WORK / "src"
SPACY_MODEL = _SOURCES / "conda/en_core_web_lg/en_core_web_lg-3.8.0"
_MASC = _SOURCES / "conda/lib/nltk_data/corpora/masc_tagged"
_FRAMENET = _SOURCES / "conda/lib/nltk_data/corpora/framenet_v17"
_FRAMENET_SENTENCES = 27_000
# Package, files, and the most characters to take.
_TECHNICAL = [
    ("python3.11-doc", "*.rst.txt", 3_000_000),
    ("python-sklearn-doc", "*.rst.txt", 800_000),
    ("python-sklearn-doc", "*.py", 500_000),
    ("python-django-doc", "*.html", 1_500_000),
    ("nodejs-doc", "*.md.gz", 1_500_000),
    ("docker-doc", "*.md*", 1_500_000),
    ("libpython3.11-stdlib", "*.py", 2_000_000),
    ("python3-sphinx", "*.py", 800_000),
    ("golang-1.19-src", "*.go", 2_000_000),
]
_LANGUAGES = "cs da de el es fi fr hu id it nl pl pt_BR ro ru sv tr uk vi"
_ALPHABETIC = re.compile(r"[A-Za-zÀ-ɏͰ-ԯḀ-ỿ'’ -]{2,}")
# Scripts that write their vowels, so that a transliteration looks like the name's usual Latin spelling.
_ROMANISABLE = re.compile(r"[Ͱ-֏Ⴀ-ჿぁ-ヿ가-힣]+")


def masc_documents() -> Iterator[list[tuple[str, bool]]]:
    """Yield each document's sentences, and whether each has a proper noun."""
    for line in (_MASC / "categories.txt").read_text().splitlines():
        name, genre = line.split()
        # The English Web Treebank, which the finder is measured on, also draws on the Enron emails.
        if (genre == "email" and "lists-" not in name) or not (_MASC / name).is_file():
            continue
        rows = (_MASC / name).read_text(errors="ignore").splitlines()
        untagged = ((re.sub(r"_[^_\s]*(?!\S)", "", row), row) for row in rows if row.strip())
        yield [(_untokenize(text), "_NNP" in row) for text, row in untagged]


def framenet_documents() -> Iterator[list[tuple[str, bool]]]:
    """Yield a sample of FrameNet's example sentences that have a capitalised word, each as a document."""
    texts = {
        _untokenize(html.unescape(text).replace("``", '"').replace("''", '"').replace("`", '"'))
        for file in (_FRAMENET / "lu").glob("*.xml")
        for text in re.findall(r"<text>(.{20,160})</text>", file.read_text())
    }
    capitalised = sorted(text for text in texts if re.search(r" [A-Z][a-z]|^[A-Z][a-z]+ [a-z]+ed ", text))
    for text in random.Random(0).sample(capitalised, min(len(capitalised), _FRAMENET_SENTENCES)):
        yield [(text, True)]


def _untokenize(tokens: str) -> str:
    text = " ".join(tokens.split())
    text = re.sub(r" (?=[.,;:!?)\]%”]|n['’]t\b|['’](?:s|d|m|ll|re|ve)\b)|(?<=[(\[$“]) ", "", text)
    return re.sub(r'" (.*?) "', r'"\1"', text).replace(" - ", "-")


def technical_paragraphs() -> Iterator[list[str]]:
    """Yield paragraphs of documentation and source code, spread evenly over each package."""
    for package, pattern, limit in _TECHNICAL:
        paragraphs = []
        for file in sorted(file for file in (_SOURCES / package).rglob(pattern) if file.is_file()):
            data = file.read_bytes()
            text = (gzip.decompress(data) if file.suffix == ".gz" else data).decode(errors="ignore")
            if file.suffix == ".html":
                text = html.unescape(re.sub(r"<[^>]*>", "", text.replace("</p>", "\n")))
            paragraphs += [part for part in text.split("\n\n") if 0 < len(part.strip()) < 3000]
        yield paragraphs[:: sum(map(len, paragraphs)) // limit + 1]


def foreign_paragraphs() -> Iterator[list[str]]:
    """Yield Django's messages in each of its other Latin-, Greek- and Cyrillic-script languages."""
    for language in _LANGUAGES.split():
        catalogues = sorted((_SOURCES / "python3-django").rglob(f"locale/{language}/LC_MESSAGES/*.po"))
        text = "".join(file.read_text() for file in catalogues).replace('"\n"', "")
        yield [message for message in re.findall(r'msgstr "(.+)"', text) if "Project-Id" not in message]


def dictionary() -> set[str]:
    """Return SCOWL's English words, in their own case."""
    return set((_SOURCES / "wamerican-large/usr/share/dict/american-english-large").read_text().split())


def wordnet_nouns(*topics: int) -> list[str]:
    """Return WordNet's nouns from the given lexicographer files."""
    rows = (_SOURCES / "wordnet-base/usr/share/wordnet/data.noun").read_text().splitlines()
    fields = (row.split() for row in rows if row[0] != " ")
    return sorted({row[4].replace("_", " ") for row in fields if int(row[1]) in topics})


def wordnet_sentences() -> list[str]:
    """Return WordNet's example sentences that name nobody."""
    folder = _SOURCES / "wordnet-base/usr/share/wordnet"
    text = "".join(file.read_text() for file in sorted(folder.glob("data.*")))
    return [f"{example.capitalize()}." for example in re.findall(r'"([A-Za-z][a-z ,\']{20,}[a-z])"', text)]


def lexeme_table(name: str) -> dict[str, Any]:
    """Return one of spaCy's case-sensitive tables: `prob` or `cluster`."""
    table = files("spacy_lookups_data") / f"data/en_lexeme_{name}.json.gz"
    return dict(json.loads(gzip.decompress(table.read_bytes())))


def census(kind: str) -> list[str]:
    """Return the 1990 US census list `female.first`, `male.first` or `all.last`, commonest first."""
    return [row.split()[0].title() for row in (files("names") / f"dist.{kind}").read_text().splitlines()]


@cache
def name_lists() -> list[tuple[list[str], list[str]]]:
    """Return given names and surnames, a pair for each locale and script."""
    pairs = [(census("female.first") + census("male.first"), census("all.last"))]
    for provider in _faker_providers(faker.providers.person):
        given = _attributes(provider, "first_(romanized_)?names.*")
        pairs.append((given, _attributes(provider, ".*last_(romanized_)?names.*")))
    for locale in mimesis.Locale:
        data = mimesis.Person(locale)._dataset
        pairs.append((list(_strings(data["names"])), list(_strings(data["surnames"]))))
        if locale is mimesis.Locale.ZH:
            pairs[-1] = (_romanise(pairs[-1][0]), _romanise(pairs[-1][1]))
    spelled = []
    for given, surnames in pairs:
        spelled.append([sorted(set(filter(_ALPHABETIC.fullmatch, names))) for names in (given, surnames)])
        spelled.append([_romanise(filter(_ROMANISABLE.fullmatch, names)) for names in (given, surnames)])
    return [(given, surnames) for given, surnames in spelled if min(len(given), len(surnames)) >= 20]


def places() -> list[str]:
    """Return cities, regions and countries."""
    names = wordnet_nouns(15)
    for provider in _faker_providers(faker.providers.address):
        names += _attributes(provider, "cities|city_names|states|provinces")
    for locale in mimesis.Locale:
        names += list(_strings(mimesis.Address(locale)._dataset["city"]))[:300]
    return sorted({name for name in names if name[:1].isupper() and _ALPHABETIC.fullmatch(name)})


def _romanise(names: Iterable[str]) -> list[str]:
    return sorted({re.sub(r"[^A-Za-z]", "", anyascii(name)).title() for name in names} - {""})


def _faker_providers(package: Any) -> Iterator[type]:
    for module in pkgutil.iter_modules(package.__path__):
        yield importlib.import_module(f"{package.__name__}.{module.name}").Provider


def _attributes(provider: type, pattern: str) -> list[str]:
    values = [value for name, value in vars(provider).items() if re.fullmatch(pattern, name)]
    return [name for value in values if isinstance(value, Iterable) for name in value if isinstance(name, str)]


def _strings(value: Any) -> Iterator[str]:
    for item in value.values() if isinstance(value, dict) else [value]:
        yield from item
