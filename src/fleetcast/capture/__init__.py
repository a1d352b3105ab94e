"""Pseudoterminal recording, asciicast, the emulator and saved cells.

Names load on first use: recording needs no emulator, and rendering no event loop.
"""

from typing import TYPE_CHECKING

from fleetcast.lazy import lazy_names

if TYPE_CHECKING:
    from fleetcast.capture.cellfile import read_frames
    from fleetcast.capture.cells import check_cells, save_cells, screen_at
    from fleetcast.capture.folder import CaptureRecord, read_record
    from fleetcast.capture.frames import Attr, Cursor, Frame, Picture, Run
    from fleetcast.capture.recorder import record
    from fleetcast.capture.walls import check_wall, wall
else:
    __getattr__ = lazy_names(
        __name__,
        cellfile="read_frames",
        cells="check_cells save_cells screen_at",
        folder="CaptureRecord read_record",
        frames="Attr Cursor Frame Picture Run",
        recorder="record",
        walls="check_wall wall",
    )

__all__ = [
    "Attr",
    "CaptureRecord",
    "Cursor",
    "Frame",
    "Picture",
    "Run",
    "check_cells",
    "check_wall",
    "read_frames",
    "read_record",
    "record",
    "save_cells",
    "screen_at",
    "wall",
]
