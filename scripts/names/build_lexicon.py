"""Build the word list, each word's traits and the spelling model."""

import json
import lzma
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import sources
import spacy
from label import LABELS
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.cluster import MiniBatchKMeans
from sklearn.linear_model import LogisticRegression

from spansieve.redact.names.lexicon import (
    COMMON_WORD,
    DATA,
    PERSON_LIKE,
    PLACE,
    PROPER_NOUN,
    SPELLING_SCALE,
    SPELLING_WEIGHTS,
    WordTraits,
    fold,
    letter_groups,
)

# Log-probabilities in spaCy's table: what a missing word gets, and the least that earns an entry.
_UNSEEN = -20.5
_RARE = -18.6


def main() -> None:
    probability = sources.lexeme_table("prob")
    usage = _usage_clusters()
    given, surnames = _listings()
    dictionary = sources.dictionary()
    common = {fold(word) for word in dictionary if word.islower()}
    proper = {fold(word) for word in dictionary if word.istitle()}
    places = {fold(place) for place in sources.places()}
    technical = _word_counts(part for group in sources.technical_paragraphs() for part in group)
    foreign = _word_counts(part for group in sources.foreign_paragraphs() for part in group)
    foreign_common = {fold(word) for word, times in foreign.items() if word.islower() and times > 2}

    seen = {fold(word) for word, value in probability.items() if value > _RARE}
    seen |= {fold(word) for word, value in probability.items() if word.istitle() and value > _RARE - 0.5}
    words = sorted(word for word in {*seen, *given, *surnames} if word.isalpha() and len(word) <= 20)
    likeness = _vector_traits(words, given, surnames, common | places)

    kinds = {COMMON_WORD: common | foreign_common, PROPER_NOUN: proper, PLACE: places}
    entries = []
    for word in words:
        title, lower, upper = (probability.get(form, _UNSEEN) for form in (word.title(), word, word.upper()))
        highest = max(title, lower, upper)
        entry = WordTraits(
            0,
            _bucket(highest - _UNSEEN),
            _bucket(title - lower + 8) if highest > _UNSEEN else 0,
            min(given[word], 3),
            min(surnames[word], 3),
            sum(kind for kind, members in kinds.items() if word in members),
            *likeness.get(word, (0, 0, 0)),
            usage.get(word.title(), 0),
            usage.get(word, 0),
        )
        entries.append(entry._replace(suspicion=_suspicion(word, entry, technical[word])))

    others = {*words, *common, *map(fold, technical), *map(fold, foreign)} - {*given, *surnames}
    spelling = _spelling_model(sorted({*given, *surnames} - common), sorted(others))
    (DATA / "words.xz").write_bytes(lzma.compress("\n".join(words).encode()))
    traits = np.ascontiguousarray(np.array(entries, np.uint8).T)
    np.savez_compressed(DATA / "lexicon.npz", traits=traits, spelling=spelling)
    print(len(words), "words; by suspicion:", np.bincount(traits[0]))


def _suspicion(word: str, entry: WordTraits, technical_uses: int) -> int:
    common = entry.dictionary & COMMON_WORD
    listed = entry.given or entry.surname
    # Verbs of speech and words for relatives have vectors like those of names.
    personal = (entry.like_person >= PERSON_LIKE or entry.like_given >= 9) and (
        listed or not common or entry.capitalised >= 8
    )
    if len(word) < 2:
        return 0
    if common and not (personal or (entry.given >= 2) or (listed and entry.capitalised >= 8)):
        return 0
    if not (personal or (listed and (not common or entry.given >= 2))):
        return 1 if entry.capitalised >= 7 or entry.frequency < 6 else 0
    if len(word) < 3 or technical_uses > 30 or (common and entry.capitalised < 8 and not personal):
        return 1
    return 3 if personal or entry.given or entry.surname >= 2 else 2


def _bucket(value: float) -> int:
    return min(max(round(value), 1), 15)


def _word_counts(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in re.findall(r"\b[^\W\d_]{2,20}\b", text))


def _listings() -> tuple[Counter[str], Counter[str]]:
    """Count the lists that have each given name and each surname."""
    given: Counter[str] = Counter()
    surnames: Counter[str] = Counter()
    for pair in sources.name_lists():
        for counter, names in zip((given, surnames), pair, strict=True):
            counter.update({fold(word) for name in names for word in re.findall(r"\w+", name) if word[0].isupper()})
    return given, surnames


def _usage_clusters() -> dict[str, int]:
    """Number the 255 largest Brown clusters, so that one fits a byte."""
    clusters = {word: cluster for word, cluster in sources.lexeme_table("cluster").items() if cluster}
    numbers = {cluster: i + 1 for i, (cluster, _) in enumerate(Counter(clusters.values()).most_common(255))}
    return {word: numbers.get(cluster, 0) for word, cluster in clusters.items()}


def _vector_traits(
    words: list[str], given: Counter[str], surnames: Counter[str], ordinary: set[str]
) -> dict[str, tuple[int, int, int]]:
    """Reduce each word vector to two likenesses and a cluster."""
    table = spacy.load(sources.SPACY_MODEL, enable=["ner"]).vocab.vectors
    rows = {word: max(table.find(key=form) for form in (word, word.title(), word.upper())) for word in words}
    known = [word for word in words if rows[word] >= 0]
    vectors = table.data[[rows[word] for word in known]]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9

    scores = defaultdict(list)
    for line in LABELS.read_text().splitlines():
        for sentence in json.loads(line):
            for start, end, score, _ in sentence["words"]:
                scores[fold(sentence["text"][start:end])].append(score)

    def is_person(word: str) -> bool | None:
        if word in scores:
            return bool(np.mean(scores[word]) > 0.5)
        if given[word] + surnames[word] >= 3:
            return None if word in ordinary else True
        return False if word in ordinary and not given[word] + surnames[word] else None

    def is_given(word: str) -> bool | None:
        return given[word] >= 2 if not given[word] or (given[word] >= 2 and word not in ordinary) else None

    likenesses = []
    for judge in (is_person, is_given):
        labels = {i: label for i, word in enumerate(known) if (label := judge(word)) is not None}
        probe = LogisticRegression(C=3, max_iter=200).fit(vectors[list(labels)], list(labels.values()))
        likenesses.append([_bucket(odds + 9) for odds in probe.decision_function(vectors).tolist()])
    topics = MiniBatchKMeans(255, random_state=0, batch_size=4096, n_init=1).fit_predict(vectors) + 1
    return dict(zip(known, zip(*likenesses, topics.tolist(), strict=True), strict=True))


def _spelling_model(names: list[str], others: list[str]) -> NDArray[np.int8]:
    groups = [letter_groups(word) for word in names + others]
    columns = np.concatenate([np.array(group, np.int32) for group in groups])
    starts = np.cumsum([0, *map(len, groups)])
    matrix = csr_matrix((np.ones(len(columns)), columns, starts), (len(groups), SPELLING_WEIGHTS))
    # Strong regularisation: listed names must not score much better than the unlisted ones it is for.
    model = LogisticRegression(C=0.1, fit_intercept=False, max_iter=100)
    model.fit(matrix, [True] * len(names) + [False] * len(others))
    return np.clip(np.rint(model.coef_[0] * SPELLING_SCALE), -127, 127).astype(np.int8)


if __name__ == "__main__":
    main()
