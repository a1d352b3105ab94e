"""The deep check of a render: paint the cells again, and look inside the PNG and the video."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from fleetcast.capture.cellfile import open_cells
from fleetcast.errors import FleetcastError, InputError
from fleetcast.evidence.problems import Problem
from fleetcast.render import folders, video
from fleetcast.render.fonts import bundled_hashes
from fleetcast.render.manifest import MANIFEST, PNG, VIDEO, Manifest
from fleetcast.render.painter import Painter, hash_pixels
from fleetcast.render.png import read_png
from fleetcast.render.tools import SHAPING_PIXELS, libraries


def inspect(folder: Path, manifest: Manifest, cells: BinaryIO, damaged: set[str]) -> list[Problem]:
    """`damaged` names the files already reported, which are not looked into."""
    problems: list[Problem] = []
    fonts = folders.kept_fonts(folder, manifest)
    if damaged.isdisjoint(fonts):
        problems += _repaint(manifest, cells, list(fonts.values()))
    if PNG not in damaged and not _shows_last_frame(folder / PNG, manifest):
        problems.append(Problem(PNG, "its pixels are not those of the last frame"))
    if VIDEO not in damaged:
        times = (frame.t_ms for frame in manifest.frames)
        try:
            fault = video.timing_fault(folder / VIDEO, times, manifest.last_frame_hold_ms)
        except FleetcastError:
            fault = "ffmpeg cannot read it as an MP4"
        problems += [Problem(VIDEO, fault)] if fault else []
    return problems


def _repaint(manifest: Manifest, cells: BinaryIO, fonts: list[Path]) -> Iterator[Problem]:
    with open_cells(cells) as reader:
        header = reader.header
        try:
            painter = Painter((header.cols, header.rows), manifest.style, header.theme, fonts)
        except InputError as error:
            yield Problem(MANIFEST, f"its style cannot be painted: {error}")
            return
        for index, (frame, listed) in enumerate(zip(reader, manifest.frames, strict=True)):
            painter.show(frame)
            if painter.pixels_sha256() != listed.pixels_sha256:
                message = f"frame {index}, at {frame.t_ms} ms, paints to other pixels"
                if others := _other_versions(manifest):
                    yield Problem(MANIFEST, f"{message}; made with {', '.join(others)}", "version")
                else:
                    yield Problem(MANIFEST, message)
                return


def _other_versions(manifest: Manifest) -> list[str]:
    ours, fonts = libraries(), bundled_hashes()
    theirs = {name: manifest.libraries.get(name, ours[name]) for name in SHAPING_PIXELS}
    return [
        *(
            f"{name} {theirs[name]}, not {ours[name]}"
            for name in theirs
            if theirs[name] != ours[name]
        ),
        *(
            f"another {name}"
            for name, digest in manifest.fonts.items()
            if fonts.get(name) != digest
        ),
    ]


def _shows_last_frame(png: Path, manifest: Manifest) -> bool:
    width, height = manifest.cell_width, manifest.cell_height
    if min(width, height) < 1 or manifest.width % width or manifest.height % height:
        return False
    rgb = read_png(png, (manifest.width, manifest.height))
    return rgb is not None and hash_pixels(rgb, width, height) == manifest.frames[-1].pixels_sha256
