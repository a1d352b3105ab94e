"""Everything about a picture that is not in its cells."""

from pathlib import Path

import msgspec

from fleetcast.errors import InputError
from fleetcast.render.themes import AUTO, THEMES

SMALLEST_FONT, LARGEST_FONT = 4, 96
LONGEST_CAPTION = 2000
_WIDTH_4K, _HEIGHT_4K = 3840, 2400


class Style(msgspec.Struct, frozen=True, kw_only=True):
    """`fonts` are font files tried before the bundled ones. A manifest keeps only their names."""

    font_size: int = 16
    theme: str = AUTO
    caption: str = ""
    fonts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not SMALLEST_FONT <= self.font_size <= LARGEST_FONT:
            limits = f"{SMALLEST_FONT} to {LARGEST_FONT} pixels"
            raise InputError(f"the font size {self.font_size} is outside the limit, {limits}")
        if self.theme != AUTO and self.theme not in THEMES:
            names = ", ".join([AUTO, *THEMES])
            raise InputError(f"there is no theme {self.theme!r}; choose from {names}")
        if len(self.caption) > LONGEST_CAPTION:
            raise InputError(f"the caption is over the limit of {LONGEST_CAPTION} characters")
        if any("\ud800" <= char <= "\udfff" for char in self.caption):
            raise InputError("the caption is not valid UTF-8")
        if len({Path(font).name for font in self.fonts}) < len(self.fonts):
            raise InputError("two fonts have the same file name")

    def shrunk_for(self, cols: int, rows: int) -> "Style":
        """With a font small enough that such a screen, a wall say, makes a video of about 4K."""
        fitting = min(_WIDTH_4K * 5 // (3 * cols), _HEIGHT_4K * 3 // (4 * rows), self.font_size)
        return msgspec.structs.replace(self, font_size=max(fitting, SMALLEST_FONT))

    def published(self) -> "Style":
        return msgspec.structs.replace(self, fonts=tuple(Path(font).name for font in self.fonts))
