"""From a run to its verified site in one call."""

from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from fleetcast.capture import wall
from fleetcast.errors import InputError
from fleetcast.fleet.records import Agent
from fleetcast.fleet.store import StoreFolder, open_store
from fleetcast.publish import PublicView, Report, Seal, public_view, seal, verify
from fleetcast.publish.export import capture_folders
from fleetcast.render import Style, render_run
from fleetcast.site import previous
from fleetcast.site.building import Site, build_into, replace_site
from fleetcast.site.edition import WALL, capture_titles, models_of
from fleetcast.site.supplied import read_supplied
from fleetcast.site.wording import counted

Tell = Callable[[str], None]
_LONGEST_CAPTION_LINE = 240


class Publication(Struct, frozen=True):
    seal: Seal
    site: Site
    report: Report  # Of the whole run, with its new site.


def publish(
    run: Path | str,
    *,
    sign_key: Path | None = None,
    counts_only: bool | None = None,
    pages: Iterable[Path | str] = (),
    benchmarks: Iterable[Path | str] = (),
    progress: Tell | None = None,
) -> Publication:
    """Seal, render, build the site and verify it all. The site's options are `build_site`'s."""
    run, tell = Path(run), progress or (lambda _: None)
    # Bad input is refused before the slow work starts.
    supplied = read_supplied(pages, benchmarks)
    previous.refuse_foreign_site(run / "site")
    withheld = previous.is_counts_only(run / "site") if counts_only is None else counts_only
    _compose_wall(run, tell)
    tell("Sealing the run")
    sealed = seal(run, sign_key=sign_key)
    if sealed.earlier:
        tell(f"The earlier archive is now {sealed.earlier}")
    # Sealing comes first so that captions, which no scan can read, hold only public facts.
    if styles := _styles(public_view(sealed.path, counts_only=withheld)):
        render_run(run, styles, progress=lambda done, of: tell(f"Rendered {done} of {of}"))
    tell("Building the site")
    site = replace_site(run, counts_only, supplied)
    tell("Verifying the archive, the renders and the site")
    return Publication(sealed, site, verify(run, rebuild_site=build_into))


def _compose_wall(run: Path, tell: Tell) -> None:
    """The wall is published whole, so it shows the programs of finished campaigns alone."""
    folder = StoreFolder(run)
    with open_store(run) as store, folder.locked():
        auditors = store.all(Agent, role="auditor")
        unfinished = {agent.campaign for agent in auditors if agent.state != "saved"}
        recorded = {capture.name for capture in capture_folders(folder, store)}
        names = (f"{a.campaign}.{a.id}" for a in auditors if a.campaign not in unfinished)
        if tiles := {name: folder.capture / name for name in names if name in recorded}:
            tell(f"Composing a wall of {counted(len(tiles), 'terminal')}")
            try:
                wall(tiles, folder.capture / WALL)
            except InputError as error:
                tell(f"The wall was not composed: {error}")


def _styles(view: PublicView) -> dict[str, Style]:
    queue = f"one shared queue of {counted(view.run.slots, 'call')}"
    facts = f"{_shortened(', then '.join(models_of(view)))} · {queue}"
    return {
        name: Style(caption=f"{_shortened(title)}\n{facts}", font_size=8 if name == WALL else 16)
        for name, title in capture_titles(view).items()
    }


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_CAPTION_LINE else f"{line[:_LONGEST_CAPTION_LINE]}…"
