"""Chooses actions at random: about half aim at completing a goal, and the rest are noise."""

from fleetcast.evidence.hashing import sha256_hex
from fleetcast.evidence.ledger import actions

GOALS = ("seeds", "snails")
OBLIGATIONS = ("count", "compare")
ROLES = ("method", "scope", "evidence")
PEOPLE = ("person-1", "Person-1", "person-2", "person-3")
DATA = {sha256_hex(data): data for data in (b"tray 1", b"tray 2", b"tray 3")}
TEXTS = ("One wording.", "Another wording.")


def opening(rng):
    for goal in GOALS:
        obligations = dict.fromkeys(_some(rng, OBLIGATIONS, 1), TEXTS[0])
        yield actions.CreateGoal(goal, TEXTS[0], obligations, _some(rng, ROLES, 1))
    yield actions.ImportArtifact(next(iter(DATA)), "data")


def next_action(rng, summary, candidates):
    goal = rng.choice(summary.goals)
    choose = _progress if rng.random() < 0.6 else _noise
    return choose(rng, summary, goal, candidates)


def _progress(rng, summary, goal, candidates):
    blocked = {reason.code: reason.subject for reason in goal.blocked_by}
    if goal.state == "draft" and goal.obligations:
        return actions.LockGoal(goal.id)
    if goal.state == "locked":
        return actions.ActivateGoal(goal.id)
    if goal.state == "active":
        wanted = blocked.get("open_obligation")
        if wanted is None:
            return actions.NominateGoal(goal.id)
        active = [claim for claim in summary.claims if claim.standing == "active"]
        proofs = [c.id for c in active if c.goal == goal.id and wanted in c.proves]
        if proofs and rng.random() < 0.8:
            return actions.Discharge(goal.id, wanted, proofs[-1])
        cites = _some(rng, [artifact.sha256 for artifact in summary.artifacts], 1)
        premises = _some(rng, [claim.id for claim in active[-3:]])
        name = f"claim-{len(summary.claims)}"
        return actions.AddClaim(name, goal.id, TEXTS[0], "observed", cites, premises, (wanted,))
    if goal.state != "candidate":
        return _noise(rng, summary, goal, candidates)
    if not blocked or rng.random() < 0.2:
        return actions.CompleteGoal(goal.id)
    reason = rng.choice(goal.blocked_by)
    if reason.code == "missing_verified_authority":
        return actions.AssertArtifact(reason.subject, TEXTS[0])
    return actions.Review(goal.id, goal.candidate, reason.subject, "pass")


def _noise(rng, summary, goal, candidates):
    pick = rng.choice
    claims = [f"claim-{n}" for n in range(len(summary.claims) + 1)][-6:]
    artifact, verdict = pick(list(DATA)), pick(["pass", "fail"])
    steps = (actions.LockGoal, actions.ActivateGoal, actions.NominateGoal, actions.CompleteGoal)
    reworded = {pick(OBLIGATIONS): pick(TEXTS)}
    revisions = (
        actions.ReviseGoal(goal.id, statement=pick(TEXTS)),
        actions.ReviseGoal(goal.id, obligations=reworded),
        actions.ReviseGoal(goal.id, drop=tuple(reworded)),
        actions.ReviseGoal(goal.id, roles=_some(rng, ROLES, 1)),
    )
    premises, proves = _some(rng, claims[-3:]), _some(rng, OBLIGATIONS)
    weighted = [
        (1, actions.CreateGoal(goal.id, TEXTS[0])),
        (2, pick(revisions)),
        (5, pick(steps)(goal.id)),
        (2, actions.ImportArtifact(artifact, pick(["data", "source"]))),
        (2, actions.AssertArtifact(artifact, TEXTS[0])),
        (5, actions.RevokeAssertion(artifact, pick(PEOPLE), TEXTS[0])),
        (
            4,
            actions.AddClaim(
                pick(claims[-2:]), goal.id, TEXTS[0], "derived", (artifact,), premises, proves
            ),
        ),
        (6, actions.AddDependency(pick(claims), pick(claims))),
        (2, actions.RetractClaim(pick(claims), TEXTS[0])),
        (3, actions.Discharge(goal.id, pick(OBLIGATIONS), pick(claims))),
        (4, actions.Review(goal.id, pick(candidates[-3:]), pick(ROLES), verdict)),
    ]
    weights, choices = zip(*weighted, strict=True)
    return rng.choices(choices, weights)[0]


def _some(rng, items, least=0):
    return tuple(rng.sample(items, rng.randint(least, len(items))))
