"""A small ledger about germination, on which the tests build."""

import pytest

from fleetcast.evidence.hashing import sha256_hex
from fleetcast.evidence.ledger import Refused, actions

COUNTS = b"tray,germinated\nlight,41\ndark,18\n"
ARTIFACT = sha256_hex(COUNTS)


def do(ledger, action, by="author-1"):
    return ledger.record(action, by=by).effects


def claim(name, *premises, goal="seeds", proves=()):
    return actions.AddClaim(name, goal, "Seeds grew.", "observed", (ARTIFACT,), premises, proves)


def start_goal(ledger, goal="seeds"):
    do(ledger, actions.CreateGoal(goal, "Light helps.", {"compare": "Compare the trays."}))
    do(ledger, actions.LockGoal(goal))
    do(ledger, actions.ActivateGoal(goal))


def build(ledger):
    """An active goal whose obligation is discharged by `conclusion`, which rests on `premise`."""
    with ledger.transaction():
        start_goal(ledger)
        ledger.import_artifact(COUNTS, "data", by="author-1")
        do(ledger, actions.AssertArtifact(ARTIFACT, "Recounted."), "verifier-1")
        do(ledger, claim("premise"))
        do(ledger, claim("conclusion", "premise", proves=("compare",)))
        do(ledger, actions.Discharge("seeds", "compare", "conclusion"))


def nominate(ledger, reviewers=(1, 2, 3, 4)):
    candidate = do(ledger, actions.NominateGoal("seeds")).candidate
    for role, number in zip(actions.DEFAULT_ROLES, reviewers, strict=False):
        do(ledger, actions.Review("seeds", candidate, role, "pass"), f"reviewer-{number}")
    return candidate


def refusal(ledger, action):
    with pytest.raises(Refused) as caught:
        do(ledger, action)
    return [(reason.code, reason.subject) for reason in caught.value.reasons]
