"""What a check reports."""

from typing import Literal

import msgspec


class Problem(msgspec.Struct, frozen=True):
    """`version` means that another tool version explains the difference, so it proves no damage."""

    file: str
    message: str
    kind: Literal["damage", "version"] = "damage"
