"""Cuts text to a number of bytes, always with a visible mark."""

from collections.abc import Sequence

MARK = " [shortened]"


def shorten(text: str, max_bytes: int) -> str:
    data = text.encode()
    if len(data) <= max_bytes:
        return text
    return data[: max(0, max_bytes - len(MARK))].decode(errors="ignore") + MARK


def fit_evenly(texts: Sequence[str], max_bytes: int, *, at_least: int = 0) -> list[str]:
    """Shorten the longest texts first, so that short ones stay whole."""
    sizes = sorted(len(text.encode()) for text in texts)
    for fitted, size in enumerate(sizes):
        share = max_bytes // (len(sizes) - fitted)
        if size > share:
            return [shorten(text, max(share, at_least)) for text in texts]
        max_bytes -= size
    return list(texts)
