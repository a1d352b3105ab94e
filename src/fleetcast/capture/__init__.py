"""Pseudoterminal recording, asciicast, the emulator and saved cells.

Names load on first use: recording needs no emulator, and rendering no event loop.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fleetcast.capture.cellfile import read_frames
    from fleetcast.capture.cells import check_cells, save_cells, screen_at
    from fleetcast.capture.folder import CaptureRecord, read_record
    from fleetcast.capture.frames import Attr, Cursor, Frame, Picture, Run
    from fleetcast.capture.recorder import record

__all__ = [
    "Attr",
    "CaptureRecord",
    "Cursor",
    "Frame",
    "Picture",
    "Run",
    "check_cells",
    "read_frames",
    "read_record",
    "record",
    "save_cells",
    "screen_at",
]
_HOMES = {
    "cellfile": ("read_frames",),
    "cells": ("check_cells", "save_cells", "screen_at"),
    "folder": ("CaptureRecord", "read_record"),
    "frames": ("Attr", "Cursor", "Frame", "Picture", "Run"),
    "recorder": ("record",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(name)
