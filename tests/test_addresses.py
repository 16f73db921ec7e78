"""Each row is a text with the expected findings between « and »."""

import random
from functools import cache

import hyperscan
import pytest

from spansieve.redact.addresses import TRIGGERS, find_addresses

ADDRESSES = [
    "«742 Alder Grove Lane»",
    "Ünïcödé 地址是«742 Alder Grove Lane»。",
    "Leave it at «742 Alder Grove Lane, Springfield, IL 62704» please.",
    "It is «1600 Pennsylvania Avenue NW, Washington, DC 20500-0003, USA».",
    "«350 5th Ave, 21st Floor, New York, NY 10118»",
    "«12 Main St». Call me on Monday.",
    "«12 Main St», I think",
    "«12 Main St» costs 1500 dollars a month",
    "«12 Main St»\nThanks, Ann",
    "«12 Main St\nBoston, MA 02110»\n617 555 0100",
    "- «88 Quarry Drive, Suite 12\n- Denver, CO 80280\n- USA»\n\nAnything else?",
    '{"a": "«9 Mill Road»", "b": "Leeds"}',
    "«Flat 2, 221B Baker Street, London NW1 6XE»",
    "«4/18 Wattle Crescent, Glebe NSW 2037»",
    "«55 Rue Sainte-Catherine, Montréal H3B 1A7, Canada»",
    "i'm at «12 elm street» now",
    "«48 birch drive springfield il 62704»",
    "«Hauptstraße 5, 10115 Berlin»",
    "«Berliner Allee 12a»",
    "«31 rue de la Paix, 75002 Paris»",
    "«Via Garibaldi 14, 20121 Milano»",
    "«Calle de Alcalá, 42»",
    "«ul. Długa 7/3, 00-238 Warszawa»",
    "«Nørrebrogade 20», then «Drottninggatan 3» or «Mannerheimintie 9»",
    "«Kossuth Lajos u. 10».",
    "«P.O. Box 1142, Tulsa, OK 74101»",
    "«PSC 802, Box 74\nAPO AE 09499»",
    "Meet at «the corner of Pine Street and 3rd Avenue» at noon",
    "She lives on «Juniper Hill Road».",
    "my address is «17 Kestrel Rise»",
    "He lives at «Lehola 4, Tartu»",
    "Ship to «9 Tamarind Walk» by Friday",
    "«Lehola 4\nApt. 12\nTartu\nEstonia 50090»",
    "Make that «Suite 925» instead",
    "«Apt. 4»",
    "«Am Markt 3, 28195 Bremen»",
    "Deliver to: «5 The Green, Richmond TW9 1PL»",
    "my address is «45 oak hollow, austin tx 78701»",
    "«12 County Road 45»",
    "Sure: Boulder, «80302».",
    "he lives at «910 lehola 4, tartu» with us",
    "We meet at Acme, «910 Lehola 4, Tartu»",
    "She works in Glenelg «5045».",
    "my zip code is «80239».",
    "zip: «80239»",
    "**Postal code:** «K1A 0B1»",
    "Wrong zip code. It should be «80239 or 80240»",
    "«80239» is my zip code",
    "«Denver, CO 80273»",
    "I live in «32286»",
    "near «SW1A 2AA»",
    "«12 Main St»\0Boston \ufffc",
]

NEAR_MISSES = [
    "memory address 0x7ffe5367e044",
    "the IP address is 10.0.0.1",
    "the address is 4096 bytes into the page",
    "do a 3 way merge",
    "a 4 lane highway",
    "we added 12 new street names",
    "Step 2 Google Drive",
    "500 Internal Server Error",
    "return to Step 3",
    "sent to Kafka 3 times",
    "moved to Python 3.12",
    "shipped to 25 Customers",
    "test suite 12 failed",
    "apt 2.6.1 is installed",
    "zip(a, b) over 10000 rows",
    "the zip is 20480 bytes",
    "Customer, ID 12345",
    "Place Item 3 in the cart",
    "sent via Slack 2 days ago",
    "read in Wall Street Journal",
    "Order #W5565470 costs $120.50, due 2024-05-01",
    "an M1 8GB laptop",
    "def f(a: int = 3, name: str = '') -> str:",
    "fixed in RFC 10001",
    "See PR 10757",
    "the discussion in GH 38780",
    "the intersection of Left and Right",
    "born in Oslo 1984",
    "at 12 Mar 2024, Oslo",
]


@cache
def database() -> hyperscan.Database:
    compiled = hyperscan.Database()
    compiled.compile(expressions=[trigger.encode() for trigger in TRIGGERS])
    return compiled


def find(text: str) -> list[tuple[int, int]]:
    data = text.encode()
    ends: set[int] = set()
    database().scan(data, lambda _id, _start, end, _flags, _context: ends.add(end))
    return find_addresses(text, sorted(len(data[:end].decode(errors="ignore")) for end in ends))


def unmark(marked: str) -> str:
    return marked.replace("«", "").replace("»", "")


@pytest.mark.parametrize("padding", ["", "." * 500 + "\0"])
@pytest.mark.parametrize("marked", ADDRESSES + NEAR_MISSES)
def test_addresses(marked: str, padding: str) -> None:
    marked = padding + marked + padding[::-1]
    text = unmark(marked)
    for start, end in reversed(find(text)):
        text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
    assert text == marked


def test_ranges_are_ordered_and_hold_no_barrier() -> None:
    rng = random.Random(0)
    for _ in range(500):
        chars = list(unmark(" ".join(rng.sample(ADDRESSES, 3))))
        for barrier in '"\0\ufffc':
            chars.insert(rng.randint(0, len(chars)), barrier)
        text, previous = "".join(chars), 0
        for start, end in find(text):
            assert previous <= start < end <= len(text)
            assert not set(text[start:end]) & set('"\0\ufffc')
            previous = end
