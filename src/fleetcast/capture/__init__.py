"""Pseudoterminal recording, asciicast, the emulator and saved cells.

Names load on first use: recording needs no emulator, and rendering no event loop.
"""

from typing import TYPE_CHECKING

from fleetcast.lazy import lazy_names

if TYPE_CHECKING:
    from fleetcast.capture.cellfile import read_frames
    from fleetcast.capture.cells import save_cells, screen_at
    from fleetcast.capture.folder import read_record
    from fleetcast.capture.recorder import record
    from fleetcast.capture.walls import wall
else:
    __getattr__ = lazy_names(
        __name__,
        cellfile="read_frames",
        cells="save_cells screen_at",
        folder="read_record",
        recorder="record",
        walls="wall",
    )

__all__ = ["read_frames", "read_record", "record", "save_cells", "screen_at", "wall"]
