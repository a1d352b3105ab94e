"""The bundled example: a campaign file, three invented studies and their answer key."""

from pathlib import Path

FOLDER = Path(__file__).parent
