import hashlib
import json

import pytest

from fleetcast.errors import InputError
from fleetcast.evidence.hashing import canonical_json
from fleetcast.evidence.ledger import Ledger, actions
from fleetcast.evidence.ledger.export import check_export, export_ledger, summarise_export
from tests.evidence.ledger.seeds import ARTIFACT, COUNTS, do, nominate

EVENTS, STORED = "events.jsonl", f"artifacts/{ARTIFACT}"


@pytest.fixture
def files(ledger, tmp_path):
    return dict(export_ledger(tmp_path))


def problems(files):
    return [(p.file, p.message, p.kind) for p in check_export(list(files), files.__getitem__)]


def events_of(files):
    return [json.loads(line)["event"] for line in files[EVENTS].splitlines()]


def chained(events):
    """The documented format, written with the standard library alone."""

    def dump(value):
        return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()

    lines, head = [], None
    for number, event in enumerate(events, 1):
        linked = event | {"number": number, "previous": head}
        head = hashlib.sha256(dump(linked)).hexdigest()
        lines.append(dump({"event": linked, "sha256": head}) + b"\n")
    return b"".join(lines)


def test_the_export_has_the_documented_form(files):
    assert files == {EVENTS: chained(events_of(files)), STORED: COUNTS}
    assert {event["at_ms"] for event in events_of(files)} == {1500}
    assert problems(files) == []


def test_a_workspace_without_events_exports_nothing(tmp_path):
    assert list(export_ledger(tmp_path)) == list(tmp_path.iterdir()) == []
    with Ledger(tmp_path, create=True):
        assert list(export_ledger(tmp_path)) == []
    assert problems({}) == []


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda rows: [rows[0].replace(b"helps", b"harms"), *rows[1:]],
            "1 does not match its hash",
        ),
        (lambda rows: [*rows[:-1], rows[-1].replace(b"author", b"writer")], "8 does not match"),
        (lambda rows: rows[1:], "event 1 does not follow"),
        (lambda rows: [rows[0], rows[2], rows[1], *rows[3:]], "event 2 does not follow"),
        (lambda rows: [*rows, rows[-1]], "event 9 does not follow"),
        (lambda rows: [*rows[:-1], rows[-1][:40]], "event 8 cannot be read"),
        (lambda rows: [b"\xff\n"], "event 1 cannot be read"),
        (lambda rows: [], "there are no events"),
    ],
)
def test_a_broken_chain_is_reported(files, damage, message):
    files[EVENTS] = b"".join(damage(files[EVENTS].splitlines(keepends=True)))
    ((file, found, kind),) = problems(files)
    assert (file, kind) == (EVENTS, "damage")
    assert message in found
    with pytest.raises(InputError, match=message):
        summarise_export(files.__getitem__)


def test_an_event_from_another_history_is_reported(files):
    events = events_of(files)
    other = chained([events[0] | {"at_ms": 0}, *events[1:]]).splitlines(keepends=True)
    files[EVENTS] = b"".join([other[0], *files[EVENTS].splitlines(keepends=True)[1:]])
    assert problems(files) == [(EVENTS, "event 2 does not follow from the one before", "damage")]


@pytest.mark.parametrize(
    ("change", "message", "kind"),
    [
        ({"action": {"type": "complete_goal", "goal": "seeds"}}, "(missing_review)", "damage"),
        ({"action": {"type": "wish"}}, "cannot be read", "damage"),
        ({"by": "two words"}, "identity 'two words'", "damage"),
        ({"format": 0}, "unknown format 0", "damage"),
        ({"format": 2}, "needs a newer fleetcast", "version"),
        ({"format": 2, "action": {"type": "wish"}}, "needs a newer fleetcast", "version"),
    ],
)
def test_a_sound_chain_does_not_excuse_its_events(ledger, tmp_path, change, message, kind):
    nominate(ledger, reviewers=())
    files = dict(export_ledger(tmp_path))
    events = events_of(files)
    files[EVENTS] = chained([*events, events[-1] | change])
    ((_, found, found_kind),) = problems(files)
    assert message in found
    assert found_kind == kind


def test_changed_missing_and_extra_files_are_reported(files):
    assert problems(files | {STORED: b"x"}) == [(STORED, "does not match its hash", "damage")]
    assert problems(files | {"notes": b"x"}) == [("notes", "was imported by no event", "damage")]
    assert problems({EVENTS: files[EVENTS]}) == [(STORED, "is missing", "damage")]
    assert problems({STORED: COUNTS}) == [(EVENTS, "is missing", "damage")]


def test_the_summary_says_why_completion_is_blocked_and_names_nobody(ledger, tmp_path):
    nominate(ledger, reviewers=(1, 1, 2, 3))
    do(ledger, actions.RevokeAssertion(ARTIFACT, "verifier-1", "verifier-1 miscounted."))
    summary = summarise_export(dict(export_ledger(tmp_path)).__getitem__)
    codes = [reason.code for reason in summary.goals[0].blocked_by]
    assert codes == ["missing_verified_authority", "reviewers_not_distinct"]
    published = canonical_json(summary).decode()
    for private in ("author-1", "verifier-1", "reviewer-1", str(tmp_path)):
        assert private not in published
