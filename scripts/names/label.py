"""Label MASC and FrameNet sentences with two teacher models, for the classifier to learn from."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from statistics import fmean

import spacy
from sources import SPACY_MODEL, WORK, framenet_documents, masc_documents

from spansieve.redact.names import DEFAULT_MODEL, prepare_model
from spansieve.redact.names.transformer import Transformer

LABELS = WORK / "labels.jsonl"
_CAPITALISED = re.compile(r"\b[^\W\d_a-z][^\W\d_]*")
_TRANSFORMER_SHARE = 0.6


def label_documents() -> Iterator[list[dict[str, object]]]:
    """Yield each document's sentences, with a person score and a spaCy entity type per capitalised word."""
    transformer = Transformer(prepare_model(DEFAULT_MODEL))
    nlp = spacy.load(SPACY_MODEL, enable=["ner"])
    for sentences in chain(masc_documents(), framenet_documents()):
        votes: dict[str, list[float]] = defaultdict(list)
        scored = []
        for text, has_proper_noun in sentences:
            words = []
            if has_proper_noun:
                person = {word.start: word.person for word in transformer.read(text)}
                kinds = {token.idx: token.ent_type_ for token in nlp(text)}
                for match in _CAPITALISED.finditer(text):
                    kind = kinds.get(match.start(), "")
                    score = _TRANSFORMER_SHARE * person.get(match.start(), 0)
                    score += (1 - _TRANSFORMER_SHARE) * (kind == "PERSON")
                    votes[match[0].lower()].append(score)
                    words.append((match, score, kind))
            scored.append((text, words))
        # A word tends to keep one sense through a document, so its other uses correct a stray label.
        usual = {word: fmean(scores) for word, scores in votes.items()}
        yield [
            {
                "text": text,
                "words": [
                    [*match.span(), round(0.6 * score + 0.4 * usual[match[0].lower()], 2), kind]
                    for match, score, kind in words
                ],
            }
            for text, words in scored
        ]


if __name__ == "__main__":
    LABELS.write_text("".join(json.dumps(document) + "\n" for document in label_documents()))
