"""Keeps known secrets out of text, whole or arriving in pieces."""

import re
from collections.abc import Iterable
from typing import Any

MASK = "[secret]"
# Masking a value as short as "1" would corrupt ordinary text and protect nothing.
SHORTEST_SECRET = 6
# A short folder is masked where it stands as a word: after a colour code, not in "shoot/root".
_SHORT_FOLDER = re.compile(r"/\w+")
_AS_A_WORD = r"(?:(?<!\w)|(?<=[\d\[][A-Za-z])|(?<=\\[nrt])){}(?!\w)"


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        maskable = {s for s in secrets if len(s) >= SHORTEST_SECRET or _SHORT_FOLDER.fullmatch(s)}
        self.secrets = sorted(maskable, key=lambda secret: (-len(secret), secret))
        patterns = (
            re.escape(s) if len(s) >= SHORTEST_SECRET else _AS_A_WORD.format(s)
            for s in self.secrets
        )
        self._pattern = re.compile("|".join(patterns) or r"(?!)")

    def text(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self.secrets else text

    def value(self, value: Any) -> Any:
        """Mask every string inside a decoded JSON value."""
        if not self.secrets:
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        return value

    def safe_length(self, text: str) -> int:
        """How much of `text` can be masked now, whatever follows it."""
        if not self.secrets:
            return len(text)
        matches = [match.span() for match in self._pattern.finditer(text)]
        for start in range(max(0, len(text) - len(self.secrets[0]) + 1), len(text)):
            tail = text[start:]
            may_grow = any(len(s) > len(tail) and s.startswith(tail) for s in self.secrets)
            if may_grow and not any(begin < start < end for begin, end in matches):
                return start
        return len(text)


class StreamMasker:
    """Masks one stream, holding back only an ending that could be the start of a secret."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        safe = self._masker.safe_length(text)
        self._held = text[safe:]
        return self._masker.text(text[:safe])

    def flush(self) -> str:
        held, self._held = self._held, ""
        return self._masker.text(held)
