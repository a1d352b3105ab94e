"""Cuts text to a number of bytes."""

from collections.abc import Sequence

MARK = " [shortened]"


def shorten(text: str, max_bytes: int) -> str:
    if len(text.encode()) <= max_bytes:
        return text
    return page(text, 0, max(0, max_bytes - len(MARK))) + MARK


def page(text: str, start: int, max_bytes: int) -> str:
    """As many whole characters as fit, from character `start`."""
    return text[start : start + max_bytes].encode()[:max_bytes].decode(errors="ignore")


def fit_evenly(texts: Sequence[str], max_bytes: int, *, at_least: int = 0) -> list[str]:
    """Shorten the longest texts first, so that short ones stay whole."""
    sizes = sorted(len(text.encode()) for text in texts)
    for fitted, size in enumerate(sizes):
        share = max_bytes // (len(sizes) - fitted)
        if size > share:
            return [shorten(text, max(share, at_least)) for text in texts]
        max_bytes -= size
    return list(texts)
