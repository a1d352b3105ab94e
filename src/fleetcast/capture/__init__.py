"""Pseudoterminal recording, asciicast, the emulator and saved cells."""

from fleetcast.capture.folder import CaptureRecord, read_record
from fleetcast.capture.recorder import record

__all__ = ["CaptureRecord", "read_record", "record"]
