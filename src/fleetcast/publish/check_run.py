"""Compares a run's other folders with its archive."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import orjson

from fleetcast import __version__
from fleetcast.errors import InputError
from fleetcast.evidence.bag_check import extra_file
from fleetcast.evidence.bag_files import Files, FolderFiles, Unreadable
from fleetcast.evidence.hashing import sha256_file, sha256_hex
from fleetcast.evidence.problems import Problem
from fleetcast.fleet.records import Life
from fleetcast.fleet.store import StoreFolder, open_store
from fleetcast.publish import attachments, formats, layout
from fleetcast.publish.export import STORE_DAMAGE, export_run
from fleetcast.publish.report import Report
from fleetcast.publish.site_files import public_files
from fleetcast.publish.view import PublicView

# Called as rebuild(run, empty_folder, counts_only=...).
Rebuild = Callable[..., object]

_STORE = "fleet/state.sqlite"
_OUTPUTS = layout.output_file("")


def check_checksums(run: Path, sha256: str) -> Iterator[Problem]:
    """The checksum files of the archive, whose hash is given, and of earlier ones."""
    earlier = sorted(layout.earlier_folder(run).glob("*.zip"))
    digests = {layout.archive_path(run): sha256} | {path: sha256_file(path) for path in earlier}
    for archive, digest in digests.items():
        checksum = layout.checksum_path(archive)
        if not checksum.is_file():
            yield Problem(str(checksum.relative_to(run)), "is missing")
        elif checksum.read_bytes()[:64].lower() != digest.encode():
            message = f"does not have the hash that {checksum.name} gives"
            yield Problem(str(archive.relative_to(run)), message)


def compare_store(
    run: Path, files: Files, sealed_by: str, lives: list[Life], report: Report
) -> None:
    """Export the run again, and compare that and its output files with the archive."""
    folder = StoreFolder(run)
    # SQLite needs to make its own side files even to read.
    if not folder.database.exists() or not os.access(folder.fleet, os.W_OK):
        report.notes.append("The run's store is absent or read-only, so it was not compared.")
        return
    try:
        _compare_store(folder, files, sealed_by, lives, report)
    except (InputError, *STORE_DAMAGE) as error:
        cause = str(error).removeprefix(f"{folder.database}: ")
        report.add([Problem(_STORE, f"cannot be compared with the archive: {cause}")])


def _compare_store(
    folder: StoreFolder, files: Files, sealed_by: str, lives: list[Life], report: Report
) -> None:
    run = folder.root
    with open_store(run) as store, store.transaction():
        if folder.has_worker() or len(store.all(Life)) > len(lives):
            report.notes.append("The run has gone on since it was sealed; seal it again.")
            return
        unmatched = {name for name in files.sizes if name.startswith("data/")}
        for name, content in export_run(folder, store):
            unmatched.discard(name)
            if name == layout.HEADER or _digest(content) == _listed_digest(files, name):
                continue
            if attachments.may_change(name) or _is_new_capture(files, name):
                report.notes.append("The run has new evidence since it was sealed; seal it again.")
            elif isinstance(content, Path):
                report.add([_differs(content, run)])
            else:
                report.add([_store_differs(name, sealed_by)])
    for name in sorted(unmatched):
        message = f"has {name}, which the run no longer has"
        report.add([Problem(str(layout.archive_path(Path())), message)])
    # A life that was cut short may not have written its files yet; the next one does.
    if lives[-1].ending not in ("complete", "incomplete"):
        return
    for name in (name for name in files.sizes if name.startswith(_OUTPUTS)):
        path = folder.outputs / name.removeprefix(_OUTPUTS)
        if _digest(path) != files.sha256(name):
            report.add([_differs(path, run)])
            report.notes.append("`fleetcast run` writes the output files again from the store.")


def _is_new_capture(files: Files, name: str) -> bool:
    return name.startswith("data/captures/") and name not in files.sizes


def _listed_digest(files: Files, name: str) -> str:
    return files.sha256(name) if name in files.sizes else ""


def _digest(content: bytes | Path) -> str | None:
    if isinstance(content, bytes):
        return sha256_hex(content)
    return sha256_file(content) if content.is_file() else None


def _differs(path: Path, run: Path) -> Problem:
    message = "differs from its copy in the archive" if path.exists() else "is missing"
    return Problem(str(path.relative_to(run)), message)


def _store_differs(name: str, sealed_by: str) -> Problem:
    message = f"does not give the archive's {name}"
    if sealed_by == __version__:
        return Problem(_STORE, message)
    return Problem(_STORE, f"{message} (sealed by {sealed_by}; this is {__version__})", "version")


def compare_site(
    run: Path, site: Files, view: PublicView, generator: str, rebuild: Rebuild | None
) -> Iterator[Problem]:
    """The data must be the archive's whatever built the site; the rest may differ by version."""
    derived = public_files(run, view)
    for name in (formats.EVALUATION_DATA, formats.CAPTURE_MANIFEST):
        yield from _compare_data(site, name, derived.pop(name))
    others = _compare_files(site, {name: sha256_hex(data) for name, data in derived.items()})
    if rebuild:
        others += _compare_rebuilt(run, site, view, rebuild)
    versions = f"built by fleetcast {generator}; this is {__version__}"
    for problem in others:
        if generator == __version__:
            yield problem
        else:
            yield Problem(problem.file, f"{problem.message} ({versions})", "version")


def _compare_data(site: Files, name: str, expected: bytes) -> Iterator[Problem]:
    try:
        if site.sha256(name) == sha256_hex(expected):
            return
        found, derived = orjson.loads(site.read(name)), orjson.loads(expected)
    except (Unreadable, orjson.JSONDecodeError):
        return  # The check of the site by itself has reported it.
    found = found if isinstance(found, dict) else {}
    keys = (found.keys() | derived.keys()) - {"generator"}
    if differing := sorted(key for key in keys if found.get(key) != derived.get(key)):
        yield Problem(name, f"is not what the archive gives, in: {', '.join(differing)}")


def _compare_rebuilt(run: Path, site: Files, view: PublicView, rebuild: Rebuild) -> list[Problem]:
    with tempfile.TemporaryDirectory() as scratch:
        rebuild(run, Path(scratch), counts_only=view.counts_only)
        fresh = FolderFiles(Path(scratch))
        apart = {formats.EVALUATION_DATA, formats.CAPTURE_MANIFEST, formats.CHECKSUMS}
        digests = {name: fresh.sha256(name) for name in fresh.sizes if name not in apart}
    extra = sorted(site.sizes.keys() - digests.keys() - apart)
    return [*_compare_files(site, digests), *map(extra_file, extra)]


def _compare_files(site: Files, digests: dict[str, str]) -> list[Problem]:
    message = "is not what the archive gives"
    return [
        Problem(name, message if name in site.sizes else "is missing")
        for name, digest in digests.items()
        if _listed_digest(site, name) != digest
    ]
