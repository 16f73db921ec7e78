"""Finds personal names."""

import rjieba


def find_names(text: str) -> list[tuple[int, int]]:
    """Return the sorted ranges of the words that jieba tags as names."""
    found, position = [], 0
    for word, tag in rjieba.tag(text):
        if tag.startswith("nr") and len(word) > 2:
            found.append((position, position + len(word)))
        position += len(word)
    return found
