"""The name finder. In the tables, each expected name is written between « and »."""

import random
import re

import pytest

from spansieve.redact.names import DEFAULT_MODEL, prepare_model
from spansieve.redact.names.finder import NameFinder
from spansieve.redact.names.words import blocks

NAMES = [
    # Prose
    "I spoke to «Maria Okonkwo» about the refund.",
    "Please email «Li Na» and «Xu Zhiyuan» today.",
    "«Sarah Long» and «Tom Little» are on call.",
    "Chase Bank charged «Chase Miller» twice.",
    "«Priya»",
    "«Oluwaseun Adeyemi-Clarke»",
    # Whole names, without titles or possessives
    "Dr. «Helen Baker»'s office is closed.",
    "We read «J. R. R. Tolkien» and heard «Ludwig van Beethoven».",
    "That is «Sinéad O'Connor»’s dog.",
    "Signed by «José María de la Cruz» and «Abdul Rahman al-Farsi».",
    "Ask «Jennifer M. Walsh» or «Ian McGregor».",
    "Ask «Rene\u0301e Dubois» first.",
    # Cues
    "My name is «Summer Day».",
    "Dear «Tavrosh»,\n\nYour parcel has left.",
    "Mr. «Baker» and Mrs. «Stone» have arrived.",
    "Thank you, «Noah». I have found your order.",
    "Thanks, «Hope». I found your account.",
    "Name: «Kwabena Osei»\nCity: Charlotte",
    "See you then.\n\nBest regards,\n«Ingrid Halvorsen»\nProduct Manager",
    # Case
    "my name is «bob stone» and i need help",
    "i think «jessica» already paid",
    "PASSENGER: «JOHN SMITH»",
    # Structure
    '{"name": "«Maria Okonkwo»", "city": "Austin"}',
    "{'owner': '«Wei Zhang»', 'item': 'Desk Lamp'}",
    "id,name,city\n1,«Tanaka Hiroshi»,Osaka\n2,«Amara Diallo»,Dakar",
    "«Alice»: are we done?\n«Rajesh»: almost.",
    "# Author: «Piotr Kowalczyk»\nimport os",
    "LookupError: no such customer: '«Fatima Haddad»'",
    # Other scripts and languages
    "我是«John Smith»的同事",
    "«Иван Петров» написал письмо.",
    "Ο «Γιώργος Παπαδόπουλος» είναι εδώ.",
    "Die Bestellung wurde von «Hans Müller» an die Filiale geschickt.",
    "😀 Please call «Nguyễn Văn Minh» \ud800 today.",
    # Products as people
    "«Leroy Jenkins» met «Claude Monet» and «Franz Kafka».",
    "Mr. «Jenkins» called. «Jenkins» wants a refund.",
    "«Cassandra» said she would be late.",
    # Repeats
    "Mr. «Zorblat» phoned.\nticket: «zorblat» / «ZORBLAT»",
    "«Bill Turner» says that the bill is wrong.",
    # What a range never holds
    "The patch came from «Maria»\n«Okonkwo» last week.",
    "Ask «Maria»\ufffc«Okonkwo» and «John»\0«Smith».",
    'Ask «Robert» "«Bobby»" «Fischer».',
]

NOT_NAMES = [
    "",
    "gen_ai.request.model",
    "gpt-4o-mini",
    "claude-sonnet-4-5",
    "assistant",
    "The model name is Claude Sonnet.",
    "The service name is Checkout.",
    "Open MS Word and MS Teams.",
    "It took 5 ms. Retrying now.",
    "12 Elm Dr. Suite 5",
    "langchain-core",
    "Hi Team,",
    "Hello, World!",
    "Weather Agent",
    "call_Zx81KqLm",
    '{"name": "Jigsaw Puzzle"}',
    '{"name": "Makeup Kit", "price": 12.5}',
    '{"name": "get_weather", "arguments": {"city": "Paris"}}',
    "Hi Claude, can you restart Jenkins and check Kafka?",
    "The Cassandra cluster is down, and Django returns 500.",
    "Claude Sonnet 4.5 and Gemini Pro beat Llama and Mistral.",
    "We cache in Redis and deploy with Ansible.",
    "Will you send it by May 5?",
    "Mark the task as done.",
    "Max tokens reached",
    "Hope to see you soon!",
    "Dear Customer,\n\nYour parcel has left.",
    "What's the weather in Paris and Houston?",
    "class UserManager(BaseModel):\n    def mark(self, max_len: int) -> None: ...",
    'File "app.py", line 3, in main\nValueError: Invalid Token',
    "noah_ito_3850",
    "mia.garcia@example.com",
    "Le client souhaite annuler sa commande et demande un remboursement.",
]


@pytest.fixture(scope="module")
def finder() -> NameFinder:
    return NameFinder()


@pytest.fixture(scope="module")
def thorough() -> NameFinder:
    return NameFinder(prepare_model(DEFAULT_MODEL))


def plain(marked: str) -> str:
    return re.sub("[«»]", "", marked)


def mark(finder: NameFinder, text: str) -> str:
    for start, end in reversed(finder.find(text)):
        text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
    return text


def covered(finder: NameFinder, text: str) -> set[int]:
    return {index for start, end in finder.find(text) for index in range(start, end)}


@pytest.mark.parametrize("marked", NAMES + NOT_NAMES, ids=ascii)
def test_names_and_near_misses(finder: NameFinder, marked: str) -> None:
    assert mark(finder, plain(marked)) == marked


@pytest.mark.slow
def test_thorough_mode_finds_all_that_gated_mode_does(finder: NameFinder, thorough: NameFinder) -> None:
    for text in map(plain, NAMES):
        assert covered(finder, text) <= covered(thorough, text)


@pytest.mark.slow
def test_thorough_mode_reads_what_the_gate_skips(finder: NameFinder, thorough: NameFinder) -> None:
    text = "All is well. " * 200 + "The striker Table scored twice, and Table said he was happy."
    assert finder.find(text) == []
    assert "«Table» said" in mark(thorough, text)


@pytest.mark.slow
def test_thorough_mode_leaves_products(thorough: NameFinder) -> None:
    assert thorough.find("Claude said that Jenkins is down.") == []


def test_earlier_texts_change_nothing(finder: NameFinder) -> None:
    texts = [plain(marked) for marked in NAMES + NOT_NAMES]
    fresh = NameFinder()
    assert [fresh.find(text) for text in reversed(texts)][::-1] == [finder.find(text) for text in texts]


@pytest.mark.parametrize("shift", range(0, 24, 3))
def test_a_name_survives_the_cut_between_blocks(finder: NameFinder, shift: int) -> None:
    marked = "so " * (65_510 // 3) + " " * shift + "ask «Maria Okonkwo» about it" + " so" * 50
    assert mark(finder, plain(marked)) == marked


def test_repeats_are_found_in_earlier_blocks(finder: NameFinder) -> None:
    marked = "ticket: «zorblat»\n" + "All is well.\n" * 6000 + "Mr. «Zorblat» phoned."
    assert mark(finder, plain(marked)) == marked


@pytest.mark.parametrize("unit", ["a", "A", "A. ", "van ", " ", "\0", "中", "Mr. ", "\u0301"], ids=ascii)
def test_long_runs_hide_no_name(finder: NameFinder, unit: str) -> None:
    text = unit * (70_000 // len(unit)) + "\nAsk Maria Okonkwo."
    assert finder.find(text)[-1] == (len(text) - 14, len(text) - 1)


@pytest.mark.slow
def test_ranges_are_ordered_and_hold_no_separator(finder: NameFinder, thorough: NameFinder) -> None:
    chance = random.Random(0)
    pieces = ["Maria", "Smith", "J", "van", "O", "Mr", "bob", "Jr", *"    .-'\"\n\r\0\ufffc\u2028中"]
    for attempt in range(400):
        text = "".join(chance.choices(pieces, k=14))
        ranges = (finder if attempt % 10 else thorough).find(text)
        edges = [edge for name in ranges for edge in name]
        assert edges == sorted(set(edges))
        assert not any(re.search('["\n\r\0\ufffc\u2028中]', text[start:end]) for start, end in ranges)


@pytest.mark.parametrize("text", ["", "x" * 25, "one two. three\nfour, five six seven"])
def test_blocks_cover_the_text(text: str) -> None:
    pieces = list(blocks(text, 10))
    assert "".join(block for _, block in pieces) == text
    assert all(len(block) <= 10 and text.startswith(block, offset) for offset, block in pieces)
