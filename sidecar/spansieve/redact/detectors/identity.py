"""Numbers that states give to people, and dates of birth."""

import re

from presidio_analyzer import PatternRecognizer
from presidio_analyzer import predefined_recognizers as presidio

from spansieve.redact.findings import CN_RESIDENT_ID, DATE_OF_BIRTH, NATIONAL_ID, US_SSN
from spansieve.redact.matcher import Detector, cued, pattern
from spansieve.redact.shapes import AT_CUT, digits, stands_alone

_is_no_ssn = presidio.UsSsnRecognizer().invalidate_result

_MONTH_DAY = r"(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
_RESIDENT_ID = rf"[1-8][0-9]{{5}}[ -]?(?:19|20)[0-9]{{2}}[ -]?{_MONTH_DAY}[ -]?[0-9]{{3}}[0-9Xx]"

# Forms that no other identifier has, each with Presidio's checksum where it has one.
_SELF_EVIDENT: tuple[tuple[str, PatternRecognizer | None], ...] = (
    (r"[A-CEGHJ-PR-TW-Z]{2} ?[0-9]{2} ?[0-9]{2} ?[0-9]{2} ?[A-D]", None),  # United Kingdom
    (r"[0-9]{8}-?[A-Z]", presidio.EsNifRecognizer()),
    (r"[XYZ]-?[0-9]{7}-?[A-Z]", presidio.EsNieRecognizer()),
    (r"[A-Z]{6}[0-9]{2}[A-EHLMPR-T][0-9]{2}[A-Z][0-9]{3}[A-Z]", None),  # Italy
    (r"[0-3][0-9][01][0-9]{3}[A+-][0-9]{3}[0-9A-Y]", presidio.FiPersonalIdentityCodeRecognizer()),
    (rf"[0-9]{{2}}{_MONTH_DAY}-[1-8][0-9]{{6}}", None),  # South Korea
    (r"[2-9][0-9]{3} [0-9]{4} [0-9]{4}", presidio.InAadhaarRecognizer()),
    (r"[A-Z]{3}[ABCFGHJLPT][A-Z][0-9]{4}[A-Z]", None),  # India's PAN
    (r"[STFGM][0-9]{7}[A-Z]", None),  # Singapore
    (r"[A-Z]{1,2}[0-9]{6}\([0-9A]\)", None),  # Hong Kong
    (r"[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}", None),  # Brazil
    (r"[A-Z]{4}[0-9]{6}[HM][A-Z]{5}[0-9A-Z][0-9]", None),  # Mexico
    (r"9[0-9]{2}-[5-9][0-9]-[0-9]{4}", None),  # United States ITIN
)
_DOCUMENT_CUES = (
    r"\b(?:passport|driv(?:er'?s?|ers'|ing) licen[sc]e|licen[sc]e (?:number|no)|national (?:id|identity|insurance)"
    r"|(?:id|identity) card|tax ?(?:payer )?id|social insurance|nhs|medicare|aadhaar|nric|pesel|personnummer"
    r"|cpf|dni|itin|tfn|bsn)\b|护照|護照|驾照|驾驶证|通行证|社保卡?|医保卡?|证件|身分證|身份證"
)
_DOCUMENT = r"[A-Za-z]{0,4}[ -]?\d(?:[.-]?[A-Z0-9]| \d){4,20}(?![A-Za-z0-9])"

_MONTH = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_FIGURE = "[0-9〇零一二三四五六七八九十]"
_HAN_DATE = rf"{_FIGURE}{{2,4}} ?年 ?{_FIGURE}{{1,2}} ?月(?: ?{_FIGURE}{{1,3}} ?[日号]?)?"
_DATE = (
    rf"(?:\d{{1,4}}[/.-]\d\d?[/.-]\d{{1,4}}|(?:19|20)\d\d{_MONTH_DAY}|{_HAN_DATE}|\d\d?月\d\d?[日号]"
    rf"|{_MONTH} {_DAY}(?:,? \d{{4}})?|{_DAY}[ -](?:of )?{_MONTH}(?:,?[ -]\d{{4}})?)(?!\d)"
)


def _is_resident_id(match: re.Match[str]) -> bool:
    """ISO 7064 MOD 11-2, as GB 11643 prescribes."""
    values = [10 if char in "Xx" else int(char) for char in match[0] if char not in " -"]
    return sum(value << (17 - place) for place, value in enumerate(values)) % 11 == 1 and stands_alone(match)


def _self_evident(form: str, recognizer: PatternRecognizer | None) -> Detector:
    return pattern(
        NATIONAL_ID,
        form,
        rf"(?<![A-Za-z0-9-])(?<!\d ){form}(?![A-Za-z0-9]|[ -]\d)",
        lambda match: recognizer is None or recognizer.validate_result(match[0]),
    )


DETECTORS: tuple[Detector, ...] = (
    pattern(CN_RESIDENT_ID, _RESIDENT_ID, rf"(?<!\d){_RESIDENT_ID}(?!\d)", _is_resident_id),
    cued(CN_RESIDENT_ID, r"身份证", r"\d(?:[ -]?\d){13,16}[ -]?[\dXx]|\d{6,17}" + AT_CUT),
    pattern(
        US_SSN,
        r"[0-9]{3}-[0-9]{2}-[0-9]{4}",
        r"(?<!\d)(?<!\d-)\d{3}-\d\d-\d{4}(?!-?\d)",
        # Presidio passes over the well-known sample numbers, which people still type as their own.
        lambda match: not _is_no_ssn(match[0]) or digits(match[0]) in ("123456789", "078051120", "987654321"),
    ),
    cued(US_SSN, r"\b(?:ssn|social security)\b", r"\d{3}[ .-]?\d\d[ .-]?\d{4}(?!\d)|\d{3}[\d -]{0,7}" + AT_CUT),
    *(_self_evident(form, recognizer) for form, recognizer in _SELF_EVIDENT),
    cued(NATIONAL_ID, _DOCUMENT_CUES, _DOCUMENT, lambda match: len(digits(match["v"])) >= 5),
    cued(
        DATE_OF_BIRTH,
        r"\b(?:date of birth|birth ?date|birthday|d\.?o\.?b|born(?: in)?)\b|出生(?:日期|年月日?|于)?|生日|生于",
        _DATE,
    ),
    pattern(DATE_OF_BIRTH, r"[12][09][0-9]{2} ?年", rf"{_HAN_DATE}(?=出生|生[的,。人于])"),
)
