"""The shapes of an address's parts. Every repeat is bounded, so matching is linear in the text."""

import re

from spansieve.redact.addresses import words as w

# Spelled out because `\w` and `\b` count Han characters, which may touch an address on either side.
_LETTERS = "A-Za-zÀ-ÖØ-öø-\u024f\u0300-\u04ff\u1e00-\u1eff∆"
_CAPITALS = "".join(c for c in map(chr, range(0x500)) if c.isupper()) + "∆"
_START = rf"(?<![{_LETTERS}0-9_])"
_END = rf"(?![{_LETTERS}0-9_])"


def _word(alternatives: str) -> str:
    return rf"(?i:{alternatives}){_END}"


_REST = rf"(?:[{_LETTERS}]|['’-](?=[{_LETTERS}])){{0,30}}+(?![{_LETTERS}0-9_])"
_NOT_STOP = rf"(?!{_word(w.STOP)})"
_NOT_THING = rf"(?!{_word(w.NUMBERED_THING)})"
_ANY = rf"(?=[{_LETTERS}]){_NOT_STOP}{_REST}"
_SHORT = rf"(?:[{_CAPITALS}]|St|Ste|Mt|Ft|Dr|Jr|Gen)\."
_TITLE = rf"(?:{_SHORT}|(?=(?:[dl]['’])?[{_CAPITALS}]){_NOT_STOP}{_REST})"
_ORDINAL = rf"\d{{1,3}}{_word('st|nd|rd|th')}"
_PARTICLES = rf"(?:{_word(w.PARTICLE)} ){{0,2}}"
_NAME = rf"{_TITLE}(?: {_PARTICLES}{_TITLE}){{0,3}}"
_LOOSE_NAME = rf"{_ANY}\.?(?: {_ANY}){{0,4}}"

# Not a piece of a price, version, date, time or longer identifier.
_NUMBER_END = rf"{_END}(?![.,:/-]\d|%)"
_NUMBER = rf"\d{{1,6}}[A-Za-z]?(?:[-/]\d{{1,4}}[A-Za-z]?)?{_NUMBER_END}"
_FIRST_NUMBER = rf"(?<![$€£])(?<!\d[.,:/-]){_NUMBER}(?: {_NUMBER})?"
_LAST_NUMBER = rf",? (?:(?i:n[or°º]\.?|#) ?)?{_NUMBER}"
_COMPASS = rf"(?: (?:[NS][EW]?|[EW]|North|South|East|West){_END})?"
_UNIT_NUMBER = rf"\.? #?(?:[A-Za-z]-?)?{_NUMBER}"
_UNIT = rf"{_word(w.UNIT)}{_UNIT_NUMBER}"
_ANY_UNIT = (
    rf"(?:(?i:{w.UNIT}|{w.AMBIGUOUS_UNIT})(?:{_UNIT_NUMBER}|\.? [A-Z]{_END})"
    rf"|# ?{_NUMBER}|{_ORDINAL} {_word('floor|fl')})"
)
_LETTERED_POSTCODE = r"(?:[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}|[ABCEGHJ-NPRSTVXY]\d[A-Z] \d[A-Z]\d)"
_LONG_POSTCODE = r"(?:\d{5}(?:-\d{3,4})?|\d{4}-\d{3}|\d{3} \d\d|\d\d-\d{3})"
_POSTCODE = (
    rf"(?:(?i:{_LETTERED_POSTCODE.replace(' ', ' ?')})|{_LONG_POSTCODE}|\d{{4}} ?[A-Z]{{2}}|\d{{3,6}})"
    rf"{_NUMBER_END}(?! \d{{2,4}}[ -]\d)"
)

_TYPE = _word(f"{w.PLAIN_TYPE}|{w.TITLED_TYPE}")
_SURE_STREETS = (
    # 742 Alder Grove Lane
    rf"{_FIRST_NUMBER},? (?:{_NOT_THING}(?:{_TITLE}|{_ORDINAL}) {_PARTICLES}){{1,4}}"
    rf"(?:(?=[A-Z]){_TYPE}|{_word('str')}){_COMPASS}",
    # 12 elm street
    rf"{_FIRST_NUMBER} (?:(?:{_ANY}|{_ORDINAL}) ){{1,3}}{_word(w.PLAIN_TYPE)}(?![.(=][\w(]| ?=)",
    rf"{_FIRST_NUMBER} (?:Broadway|Highway){_END}(?: {_NUMBER})?",
    # Rua do Arenque 1634, 31 rue de la Paix
    rf"(?:{_FIRST_NUMBER},? )?(?i:{w.LEADING_TYPE}) (?:\d{{1,2}} )?{_LOOSE_NAME}{_LAST_NUMBER}",
    rf"{_FIRST_NUMBER},? (?i:{w.LEADING_TYPE}) (?:{_PARTICLES}{_NAME}|{_LOOSE_NAME})",
    rf"(?:{_FIRST_NUMBER},? )?(?=[A-Z])(?i:{w.AMBIGUOUS_LEADING_TYPE}) {_PARTICLES}{_NOT_THING}"
    rf"(?![A-Z]{{2}}){_NAME}{_LAST_NUMBER}",
    rf"{_FIRST_NUMBER},? (?i:{w.AMBIGUOUS_LEADING_TYPE}) (?={_word(w.PARTICLE)}){_PARTICLES}{_NAME}",
    # Søndergade 52, Király u. 15
    rf"(?:{_FIRST_NUMBER} )?(?:{_TITLE} ){{0,2}}[{_LETTERS}-]{{3,30}}?(?i:{w.JOINED_TYPE}) {_NUMBER}",
    rf"(?:{_FIRST_NUMBER} )?(?:{_NAME}|{_ANY}) (?i:{w.TRAILING_TYPE}) {_NUMBER}",
    rf"(?:{_FIRST_NUMBER} )?(?i:{w.BOX}) #?{_NUMBER}",
    r"(?i:(?:(?:psc|unit|cmr) \d{1,5},? box \d{1,5}|us(?:s|ns|nv|cgc) [^\W\d]{1,30})[,\s]{1,8})?"
    rf"(?i:[adf]po,? a[aep]) {_LONG_POSTCODE}",
)
_POSSIBLE_STREETS = (
    rf"{_FIRST_NUMBER},? {_PARTICLES}{_NOT_THING}{_NAME}(?: {_NUMBER})?",
    rf"{_NOT_THING}{_NAME}(?: {_ANY})? {_NUMBER}",
)
_LOWER_CASE_STREETS = (
    rf"{_FIRST_NUMBER} (?:{_ANY} ){{1,3}}{_TYPE}",
    rf"(?:{_FIRST_NUMBER} )?{_NOT_THING}{_LOOSE_NAME} {_NUMBER}",
    rf"{_FIRST_NUMBER} {_NOT_THING}{_LOOSE_NAME}",
)

SURE_STREET = re.compile(rf"{_START}(?:{'|'.join(_SURE_STREETS)}|{_UNIT})")
POSSIBLE_STREET = re.compile(rf"{_START}(?:{'|'.join(_POSSIBLE_STREETS)})")
LOWER_CASE_STREET = re.compile(rf"{_START}(?:{'|'.join(_LOWER_CASE_STREETS)})")
CUED_STREET = re.compile(
    rf"{_START}(?i:{w.CUE})[\s*:]{{1,12}}"
    rf"(?P<value>{'|'.join(_POSSIBLE_STREETS)}|{_LOWER_CASE_STREETS[0]})"
)
_SIDE = rf"(?:{_FIRST_NUMBER} )?(?:ul\. )?{_PARTICLES}(?:{_NAME}|{_ORDINAL})(?: {_TYPE}\.?)?(?: {_NUMBER})?(?: St\.)?"
CORNER = re.compile(rf"{_START}(?:[Tt]he )?(?i:{w.CORNER}) {_SIDE} (?:and|&) {_SIDE}")

POSTCODES = tuple(
    re.compile(_START + pattern)
    for pattern in (
        rf"(?i:{w.POSTCODE_LABEL}|{w.SHORT_POSTCODE_LABEL})(?i: is)?[*:= ]{{1,6}}(?P<value>{_POSTCODE})",
        rf"(?i:{w.POSTCODE_LABEL})[^\d\n\x22]{{1,50}}?(?<![#$\w])(?P<value>{_LONG_POSTCODE}){_NUMBER_END}",
        rf"(?P<value>{_NAME}, {w.STATE},? \d{{4,5}}(?:-\d{{4}})?){_NUMBER_END}",
        rf"(?i:{w.STATE_NAME}|{w.COUNTRY}),? (?P<value>{_LONG_POSTCODE}){_NUMBER_END}",
        rf"(?:(?:live|living|am|I'm) in|(?:in|from) {_NOT_THING}{_NAME}(?:,? {w.STATE})?,?) "
        rf"(?P<value>{_LONG_POSTCODE}){_NUMBER_END}",
        rf"(?P<value>{_LETTERED_POSTCODE}){_END}",
    )
)

# One step of what follows a street. A new line may start with a list or quotation mark.
TAIL_PART = re.compile(
    r"(?P<gap>\.?,?(?:(?: {0,2}\r?\n){1,2}[ \t>*?,•-]{0,12}| {1,2})|,)"
    rf"(?:(?P<unit>{_ANY_UNIT})|(?P<postcode>{_POSTCODE})"
    rf"|(?P<region>{_word(f'{w.COUNTRY}|{w.STATE_NAME}')}|{w.STATE}{_END})"
    rf"|(?P<place>{_PARTICLES}{_TITLE}|\({_TITLE}\))(?!\**:)|(?P<other>{_ANY}|\d{{1,2}}{_NUMBER_END}))"
)
