"""Writes plans, and runs them against the stand-in server."""

import sys

from fleetcast.fleet.trials import run_trial
from tests.runs import checklist_campaign, toml_value, write_fleet
from tests.standin import Say, StandIn, finding

ITEMS = ("controls", "blinding")
MODELS = {
    "name": "model",
    "level": [
        {"name": "weak", "model": {"name": "weak"}},
        {"name": "strong", "model": {"name": "strong"}},
    ],
}
LINES = [{"label": "PLANT"}, {"label": "SHADED", "values": ["yes", "no"]}]
GOOD_LINES = "PLANT: moss\nSHADED: yes"
GRADER = """\
import json, sys
answers = json.load(sys.stdin)["answers"]
print(json.dumps({each["id"]: "not reported" not in each["text"] for each in answers}))
"""
GRADER_COMMAND = {"command": [sys.executable, "-S", "grade.py"]}


def write_toml(path, keys):
    lines = (f"{key} = {toml_value(value)}\n" for key, value in keys.items() if value is not None)
    path.write_text("".join(lines))
    return path


def write_trial(folder, url, *, task_count=1, fleet=None, **keys):
    """In the key, every item is "reported"."""
    names = [f"task{number}" for number in range(1, task_count + 1)]
    write_fleet(folder, url, fleet or [checklist_campaign(name, ITEMS) for name in names])
    write_toml(folder / "key.toml", {name: dict.fromkeys(ITEMS, "reported") for name in names})
    with (folder / "key.toml").open("a") as key:
        key.write("# A mark that only the key has.\n")
    (folder / "grade.py").write_text(GRADER)
    usual = {
        "title": "Weak against strong",
        "campaigns": "fleet.toml",
        "repetitions": 1,
        "budget": {"calls": 20},
        "grader": {"key": "key.toml"},
        "factor": [MODELS],
    }
    return write_toml(folder / "trial.toml", usual | keys)


def write_probe(folder, url, *, items=("moss",), model=None, limits=None, **keys):
    folder.mkdir(exist_ok=True)
    usual = {
        "title": "Two lines",
        "prompt": "Describe the note.",
        "prompt_version": "v1",
        "seed": 7,
        "revision": "r1",
        "model": {"base_url": url, "name": "stand-in", "recheck_seconds": 0.05} | (model or {}),
        "limits": {"seconds": 100, "calls": 20, "tokens_per_call": 50, "actions": 1}
        | (limits or {}),
        "contract": {"line": LINES},
        "item": [{"id": name, "text": f"Note on {name}."} for name in items],
    }
    return write_toml(folder / "probe.toml", usual | keys)


def strong_is_right(seen):
    return Say(finding(verdict="reported" if seen.body["model"] == "strong" else "not reported"))


def by_item(replies):
    """A probe's script: each item's reply, by the item's id."""
    return lambda seen: next(say for name, say in replies.items() if f"on {name}." in seen.text)


def run(folder, script=strong_is_right, write=write_trial, **keys):
    """The report, and the calls that the server saw. The run is in `folder / "run"`."""
    with StandIn(script) as server:
        trial = run_trial(write(folder, server.url, **keys), folder / "run", capture=False)
    return trial, server.calls


def measure(variant, metric):
    return next(each for each in variant.measures if each.metric == metric)
