"""Fill templates with made-up people and with things that are easily taken for people."""

import json
import random
import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import sources
from anyascii import anyascii
from faker.providers.job import Provider as Jobs

from spansieve.redact.names.vocabulary import PRODUCTS

# Private-use characters that mark a name, and a word whose label is unknown.
OPEN, CLOSE, OPEN_UNSURE = "\ue000", "\ue001", "\ue002"

_CHOICE = re.compile(r"(?<!\\)\(((?:[^()\\]|\\.)*)\)")
_CHOICES = {
    "title": "Mr.|Mrs.|Ms.|Dr.|Miss|Mr|Mrs|Ms|Dr|Prof.|Professor|Doctor|Sir|Mx.",
    "role": "Customer|Patient|Author|From|To|Attn|Contact|Owner|Assignee|Passenger|Recipient|Guest|Employee"
    "|Manager|Cardholder|Reviewer|Sender|Applicant|Bill to|Signed|Driver|Student",
    "label": "Date|Phone|Email|City|Address|Status|Item|Price|Order ID|Company|Country|Type|Age|Notes|Color",
    "day": "Monday|Tuesday|Friday|Sunday|March 3|April 12|May 5|June 2021|August 9|Jan 4|Christmas|Easter",
    "state": "TX|CA|NY|NC|FL|WA|Texas|Virginia|Georgia|Ohio|Ontario|Victoria|Washington",
    "nationality": "French|Polish|Greek|Indian|Nigerian|Danish|Brazilian|Chinese|Muslim|Christian|Irish",
    "adjective": "Wireless|Smart|Electric|Portable|Large|Black|White|Brown|Green|Blue|Mini|Classic|Digital"
    "|Premium|Leather|Cotton|Outdoor|Organic|Vintage|Deluxe|Silver|Rose Gold|Steel|Ultra|Travel",
    "redacted": "\ufffc|\0\0\0",
}
_PERSON_KEYS = "name name name name customer author owner user contact assignee from to by who value text 0"
_OTHER_KEYS = {
    "thing": "name name name item product title type value label",
    "city": "city city location origin destination state country region",
    "tool": "name model provider service engine framework system",
    "org": "name company brand vendor employer",
    "word": "status type color kind category name role description style",
    "heading": "title name subject summary",
    "street": "address address1 street",
    "id": "id order_id sku product_id",
    "num": "price count zip total",
    "redacted": "email phone",
    "email": "email contact",
    "acronym": "code currency material type",
}
_PARTICLES = "van|von|de|da|van der|de la|del|di|bin|al|dos|le"


def _is_familiar(name: str, probability: dict[str, float]) -> bool:
    return probability.get(name, -99) > max(probability.get(name.lower(), -99) + 2, -16.5)


def _is_acronym(word: str, value: float, probability: dict[str, float]) -> bool:
    written = word.isascii() and word.isalpha() and word.isupper() and 1 < len(word) < 6
    return written and value > max(probability.get(word.title(), -99), -18.5)


class Synthesizer:
    """Makes marked text. All chance comes from the generator passed in."""

    def __init__(self, chance: random.Random, sentences: list[str], foreign: list[str], orgs: list[str]) -> None:
        self._chance = chance
        lines = Path(__file__).with_name("templates.txt").read_text().splitlines()
        self._templates = [line for line in lines if line and not line.startswith("# ")]
        self._locales = sources.name_lists()
        # Most traffic is in English, so common US names get more than one locale's share.
        self._english = (
            sources.census("female.first")[:1200] + sources.census("male.first")[:900],
            sources.census("all.last")[:6000],
        )
        probability = sources.lexeme_table("prob")
        # Names from anywhere that English text often mentions.
        places = sources.places()
        self._familiar = tuple(
            sorted({name for name in chain(*lists) if _is_familiar(name, probability)} - set(places))
            for lists in zip(*self._locales, strict=True)
        )
        listed = {name.lower() for pair in self._locales for names in pair for name in names}
        given = {name.lower() for names, _ in self._locales for name in names}
        common = sorted(word for word in sources.dictionary() if word.islower() and word.isalpha())
        words = [word for word in common if probability.get(word, -20) > -13.5 and word not in given]
        rare = [word for word in common if word not in listed and len(word) > 3]
        goods = [noun for noun in sources.wordnet_nouns(6, 13) if noun.islower()]
        # "Kit" or "Iris" alone could be a person, but not as the head of a longer product name.
        heads = [noun.split()[-1] for noun in goods]
        namelike = [head for head in heads if head in given and probability.get(head, -20) > -12.5]
        goods = [noun for noun in goods if noun not in given]
        acronyms = [word for word, value in probability.items() if _is_acronym(word, value, probability)]
        famous = [place for place in places if probability.get(place.split()[0], -20) > -14]
        products = sorted(PRODUCTS)
        pick = chance.choice

        def coined() -> str:
            return (pick(words)[: chance.randint(2, 5)] + pick(rare)[-chance.randint(3, 5) :]).title()

        self._slots: dict[str, Callable[[], str]] = {
            **{slot: lambda options=options: pick(options.split("|")) for slot, options in _CHOICES.items()},
            "first": lambda: self.person("first"),
            "last": lambda: self.person("last"),
            "full": lambda: self.person("full"),
            "name": lambda: self.person(pick(["first", "first", "last", "full", "full", "full"])),
            "word": lambda: pick(pick([words, words, rare])).title(),
            "noun": lambda: pick(goods).title(),
            "thing": lambda: self.expand("({noun}|({adjective}|{word}|{noun}) {head}|{noun} {head})"),
            "head": lambda: pick(pick([heads, heads, heads, namelike])).title(),
            "acronym": lambda: pick(acronyms),
            "given": lambda: pick(self._english[0]),
            "handle": lambda: self.expand("({given}(.|-|){surname}|{given}|{surname})(||{num})").lower(),
            "email": lambda: self.expand("({handle}|{handle}|{given}.{surname})@(example|{ident}).(com|org)"),
            "heading": lambda: self.expand("{word} ({word}|{word} {word}|of the {word}|and {word})"),
            "city": lambda: pick(pick([places, famous])),
            "surname": lambda: pick(pick([self._english, pick(self._locales)])[1]),
            "street": lambda: self.expand(
                "({num} ({word}|{surname}|{city}) (Street|St|Avenue|Road|Lane|Drive|Way)"
                "|{word}(straße|vej|gatan|weg|straat) {num}|(Rue|Via|Calle|Rua) {surname} {num})"
            ),
            "known_org": lambda: pick(orgs),
            "coined": coined,
            "org": lambda: self.expand(
                "({known_org}|{known_org}|{acronym}|{coined}"
                "|({coined}|{word}|{surname}) (Inc.|LLC|Group|Labs|Bank|Systems))"
            ),
            "tool": lambda: pick([pick(products).title(), pick(rare).title(), coined()]),
            "job": lambda: pick(Jobs.jobs).title(),
            "num": lambda: str(chance.randrange(10 ** chance.randint(1, 5))),
            "ident": lambda: pick(words) + pick(["", "_" + pick(words), pick(words).title()]),
            "id": lambda: self.expand("(#A{num}|{num}|{ident}_{num}|{redacted})"),
            "value": lambda: self.expand("({num}|{id}|{city}|{word}|{thing}|{redacted}|{day}|{org})"),
            "sentence": lambda: pick(sentences),
            "foreign": lambda: pick(foreign),
            "record": self._record,
        }

    def text(self) -> str:
        """Fill a template."""
        return self.expand(self._chance.choice(self._templates))

    def expand(self, template: str) -> str:
        """Make the template's choices, innermost first, and fill its slots."""
        replaced = 1
        while replaced:
            template, replaced = _CHOICE.subn(lambda m: self._chance.choice(m[1].split("|")), template)
        for written, meant in (("\\n", "\n"), ("\\t", "\t"), ("\\(", "("), ("\\)", ")"), ("¦", "|")):
            template = template.replace(written, meant)
        return re.sub(r"\{(\w+)\}", lambda slot: self._slots[slot[1]](), template)

    def person(self, form: str) -> str:
        """Return a marked name: `first`, `last` or `full`."""
        pick, roll = self._chance.choice, self._chance.random
        given, surnames = pick([self._english, self._familiar]) if roll() < 0.45 else pick(self._locales)
        if roll() < 0.15:
            surnames = pick(self._locales)[1]
        first, last = pick(given), pick(surnames)
        initial = pick(given)[0]
        forms = {
            f"{first} {last}": 70,
            f"{first} {initial}. {last}": 7,
            f"{first} {initial} {last}": 5,
            f"{first} {pick(given)} {last}": 5,
            f"{initial}. {last}": 3,
            f"{last} {first}": 3,
            f"{first} {last}{pick('- ')}{pick(surnames)}": 4,
            f"{first}-{pick(given)} {last}": 1,
            f"{first} {pick(_PARTICLES.split('|'))} {last}": 3,
        }
        name = {"first": first, "last": last}.get(form) or self._chance.choices([*forms], [*forms.values()])[0]
        recase = self._chance.choices([str, anyascii, str.lower, str.upper], [88, 5, 5, 2 * (form == "full")])[0]
        return OPEN + recase(name) + CLOSE

    def _record(self) -> str:
        pick = self._chance.choice
        slots = self._chance.choices([*_OTHER_KEYS], k=self._chance.randint(0, 4))
        fields = [(pick(_OTHER_KEYS[slot].split()), self._slots[slot]()) for slot in slots]
        if not fields or self._chance.random() < 0.6:
            fields.append((pick([*_PERSON_KEYS.split(), self._slots["ident"]()]), self._slots["name"]()))
        if self._chance.random() < 0.1:
            fields += [("first_name", self.person("first")), ("last_name", self.person("last"))]
        self._chance.shuffle(fields)
        record = pick([dict(fields), [dict(fields)], {"items": [dict(fields)]}])
        layout = pick([{}, {}, {"indent": 2}, {"separators": (",", ":")}])
        text = json.dumps(record, ensure_ascii=False, **layout).replace("\\u0000", "\0")
        return text.replace('"', "'") if self._chance.random() < 0.2 else text
