"""Seeded random histories give the same refusals and the same state as the naive model."""

import random
from collections import Counter
from typing import get_args

import msgspec

from fleetcast.evidence.ledger import Ledger, Refused, actions
from fleetcast.evidence.ledger.export import check_export, export_ledger, summarise_export
from fleetcast.evidence.ledger.reasons import Code
from tests.evidence.ledger import random_actions
from tests.evidence.ledger.naive_model import NaiveLedger

SEEDS = range(40)
STEPS = 150


def test_random_histories_agree_with_the_naive_model(tmp_path):
    seen = Counter()
    for seed in SEEDS:
        folder = tmp_path / f"seed-{seed}"
        folder.mkdir()
        try:
            seen += play(random.Random(seed), folder)
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    # Agreement means little unless the histories reach every refusal and every way to fall back.
    falls = {
        ("complete_goal", "candidate", "complete"),
        ("revoke_assertion", "complete", "candidate"),
        ("retract_claim", "complete", "active"),
        ("retract_claim", "candidate", "active"),
        ("add_dependency", "candidate", "active"),
        ("revise_goal", "complete", "draft"),
    }
    assert (set(get_args(Code)) - {"unknown_goal"} | falls) - set(seen) == set()


def play(rng, folder):
    model, seen = NaiveLedger(), Counter()
    contents = {"0" * 64: "no candidate"}
    with Ledger(folder, create=True) as ledger, ledger.transaction():
        for action in random_actions.opening(rng):
            assert attempt(ledger, action, "person-1") == model.do(plain(action, "person-1"))
        summary = ledger.summary()
        for _ in range(STEPS):
            action = random_actions.next_action(rng, summary, list(contents))
            by = rng.choice(random_actions.PEOPLE)
            told = plain(action, by) | {"content": contents.get(getattr(action, "candidate", None))}
            if model.each("import_artifact", **identifying(told)):
                expected = set()  # The same import again is neither an event nor a refusal.
            else:
                expected = model.do(told)
            assert attempt(ledger, action, by) == expected, action
            seen.update(expected)
            before, summary = summary, ledger.summary()
            if expected:
                assert summary == before
                continue
            compare(summary, model, contents)
            for old, new in zip(before.goals, summary.goals, strict=True):
                seen[told["type"], old.state, new.state] += 1
    files = dict(export_ledger(folder))
    assert check_export(list(files), files.__getitem__) == []
    assert summarise_export(files.__getitem__) == summary
    return seen


def plain(action, by):
    return msgspec.to_builtins(action) | {"by": by}


def identifying(action):
    return {key: action.get(key) for key in ("artifact", "role")}


def attempt(ledger, action, by):
    try:
        if isinstance(action, actions.ImportArtifact):
            ledger.import_artifact(random_actions.DATA[action.artifact], action.role, by=by)
        else:
            ledger.record(action, by=by)
    except Refused as refusal:
        return {reason.code for reason in refusal.reasons}
    return set()


def compare(summary, model, contents):
    assert summary.events == len(model.log)
    assert {claim.id: claim.standing for claim in summary.claims} == model.standings()
    assert {(edge.claim, edge.premise) for edge in summary.edges} == model.edges()
    for artifact in summary.artifacts:
        assert (artifact.authority == "verified") == bool(model.verifiers(artifact.sha256))
    for goal in summary.goals:
        assert (goal.state, goal.version) == (model.state(goal.id), len(model.versions(goal.id)))
        assert {o.id: o.discharged_by for o in goal.obligations} == model.discharges(goal.id)
        blockers = {code for code, broken in model.complete_goal({"goal": goal.id}) if broken}
        if goal.state == "complete":
            assert blockers == {"wrong_goal_state"}  # Nothing but being complete already.
        else:
            assert {reason.code for reason in goal.blocked_by} == blockers
        if goal.candidate:
            content = model.content(goal.id)
            assert contents.setdefault(goal.candidate, content) == content
            assert list(contents.values()).count(content) == 1
