"""Finds street addresses."""

import re

_ADDRESS = re.compile(
    r"(?:[一-鿿]{2,4}[省市区县镇]){0,4}[一-鿿]{2,5}[路街道巷]\d{1,5}号(?:\d{1,4}(?:号楼|栋|单元|室)){0,4}"
)


def find_addresses(text: str) -> list[tuple[int, int]]:
    """Return the sorted ranges of street addresses."""
    return [match.span() for match in _ADDRESS.finditer(text)]
