"""Makes real runs against the stand-in server, in this process or through the command line."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil

from fleetcast.fleet import run_fleet
from fleetcast.fleet.store import open_store
from tests.standin import StandIn

STUDY = """\
# Shade and moss growth on garden walls

This study is invented. We measured moss cover on 24 garden walls over one summer.

## Methods

Walls were assigned to shade or sun by drawing lots from a bag. Each group had 12 walls.

The observer who scored the photographs did not know the group of any wall.

## Results

Mean cover was 41 percent in the shade and 18 percent in the sun. No wall was excluded.
"""
FLEETCAST = [sys.executable, "-m", "fleetcast"]


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def campaign(id="moss", agents=2, **keys):
    """Free-text questions, unless `keys` name a checklist. A key set to None is left out."""
    questions = {"assignments": [f"Question {number} of {id}?" for number in range(1, agents + 1)]}
    base = {"id": id, "brief": "Audit this study's design.", "sources": ["study.md"]}
    return base | ({} if "checklist" in keys else questions) | keys


def checklist_campaign(id="moss", items=("controls", "blinding", "randomisation"), **keys):
    return campaign(id, checklist="study-design", items=list(items), **keys)


def write_fleet(folder, url, campaigns=None, model=None, **top):
    """Write fleet.toml, and study.md beside it unless there is one."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "study.md").exists():
        (folder / "study.md").write_text(STUDY)
    tables = [("", {"title": "Moss studies"} | top)]
    usual = {"base_url": url, "name": "stand-in", "recheck_seconds": 0.05}
    tables.append(("[model]", usual | (model or {})))
    tables += [("[[campaign]]", each) for each in campaigns or [campaign()]]
    lines = []
    for heading, keys in tables:
        lines += [heading, *(f"{k} = {toml_value(v)}" for k, v in keys.items() if v is not None)]
    (folder / "fleet.toml").write_text("\n".join(lines) + "\n")
    return folder / "fleet.toml"


def make_run(folder, campaigns=None, script=None, *, capture=False, model=None, **top):
    """Run campaigns to their end in `folder / "run"`, and return that path."""
    with StandIn(script) as server:
        file = write_fleet(folder, server.url, campaigns, model, **top)
        run_fleet(file, folder / "run", capture=capture)
    return folder / "run"


def rows(run, kind, /, **match):
    with open_store(run) as store:
        return store.all(kind, **match)


def fleetcast(*arguments, **options):
    command = [*FLEETCAST, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=170, **options)


@contextmanager
def started(*arguments, **options):
    """A fleetcast process that is killed, if it still lives, when the block ends."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*FLEETCAST, *map(str, arguments)], **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited condition never held"
        time.sleep(0.01)
    return value


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
