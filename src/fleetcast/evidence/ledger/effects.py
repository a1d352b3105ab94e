"""What an allowed action does to the state."""

from collections.abc import Collection

from msgspec import Struct

from fleetcast.evidence.ledger import actions, completion
from fleetcast.evidence.ledger.state import (
    Artifact,
    Claim,
    Goal,
    GoalState,
    Obligation,
    State,
    identity,
)


class Effects(Struct, omit_defaults=True):
    """What followed from an action."""

    goals: dict[str, GoalState] = {}  # The new state of each goal that moved.
    candidate: str | None = None
    invalidated: list[str] = []
    reopened: dict[str, list[str]] = {}  # Obligations, by goal.


def apply(state: State, action: actions.Action, by: str) -> Effects:
    effects = Effects()
    match action:
        case actions.AddClaim():
            _add_claim(state, action)
        case actions.AddDependency():
            _link(state, action.claim, action.premise)
            _withdraw_candidates(state, [action.claim], effects)
        case actions.RetractClaim():
            _retract(state, action.claim, effects)
        case actions.Discharge():
            state.goals[action.goal].obligations[action.obligation].discharged_by = action.claim
        case actions.ImportArtifact():
            state.artifacts[action.artifact] = Artifact(action.role)
        case actions.AssertArtifact():
            state.artifacts[action.artifact].verifiers.add(identity(by))
            state.artifacts[action.artifact].ever_asserted = True
        case actions.RevokeAssertion():
            _revoke(state, action, effects)
        case actions.Review():
            verdicts = state.goals[action.goal].reviews.setdefault(action.candidate, {})
            verdicts[action.role, identity(by)] = action.verdict == "pass"
        case actions.CreateGoal():
            obligations = {name: Obligation(text, 1) for name, text in action.obligations.items()}
            state.goals[action.goal] = Goal(
                id=action.goal,
                statement=action.statement,
                roles=action.roles,
                obligations=obligations,
            )
            effects.goals[action.goal] = "draft"
        case actions.ReviseGoal():
            _revise(state.goals[action.goal], action, effects)
        case actions.LockGoal():
            _move(state.goals[action.goal], "locked", effects)
        case actions.ActivateGoal():
            _move(state.goals[action.goal], "active", effects)
        case actions.NominateGoal():
            goal = state.goals[action.goal]
            goal.candidate = completion.candidate_of(state, goal)
            effects.candidate = goal.candidate.sha256
            _move(goal, "candidate", effects)
        case actions.CompleteGoal():
            _move(state.goals[action.goal], "complete", effects)
    return effects


def _move(goal: Goal, to: GoalState, effects: Effects) -> None:
    goal.state = effects.goals[goal.id] = to
    if to not in ("candidate", "complete"):
        goal.candidate = None


def _revise(goal: Goal, action: actions.ReviseGoal, effects: Effects) -> None:
    goal.version += 1
    for name in action.drop:
        del goal.obligations[name]
    wording = {name: o.statement for name, o in goal.obligations.items()} | action.obligations
    restated = action.statement not in (None, goal.statement)
    for name, statement in sorted(wording.items()):
        obligation = goal.obligations.setdefault(name, Obligation(statement, goal.version))
        if restated or statement != obligation.statement:
            obligation.statement, obligation.since_version = statement, goal.version
        if obligation.discharged_by is not None:
            _reopen(goal, name, effects)
    goal.statement = action.statement or goal.statement
    goal.roles = action.roles or goal.roles
    _move(goal, "draft", effects)


def _reopen(goal: Goal, obligation: str, effects: Effects) -> None:
    goal.obligations[obligation].discharged_by = None
    effects.reopened.setdefault(goal.id, []).append(obligation)


def _add_claim(state: State, action: actions.AddClaim) -> None:
    goal = state.goals[action.goal]
    goal.claims.append(action.claim)
    state.claims[action.claim] = Claim(
        goal=goal.id,
        goal_version=goal.version,
        statement=action.statement,
        grade=action.grade,
        cites=action.cites,
        proves=action.proves,
    )
    for premise in action.depends_on:
        _link(state, action.claim, premise)


def _link(state: State, claim: str, premise: str) -> None:
    state.claims[claim].premises.append(premise)
    state.claims[premise].dependents.append(claim)


def _retract(state: State, root: str, effects: Effects) -> None:
    fallen = sorted(state.with_active_dependents(root))
    for name in fallen:
        claim = state.claims[name]
        if name == root:
            claim.standing = "retracted"
        else:
            claim.standing, claim.invalidated_by = "invalidated_by_dependency", root
            effects.invalidated.append(name)
        goal = state.goals[claim.goal]
        for proved in claim.proves:
            if proved in goal.obligations and goal.obligations[proved].discharged_by == name:
                _reopen(goal, proved, effects)
    _withdraw_candidates(state, fallen, effects)


def _withdraw_candidates(state: State, changed: Collection[str], effects: Effects) -> None:
    for goal in state.goals.values():
        if goal.candidate and not goal.candidate.claims.isdisjoint(changed):
            _move(goal, "active", effects)


def _revoke(state: State, action: actions.RevokeAssertion, effects: Effects) -> None:
    verifiers = state.artifacts[action.artifact].verifiers
    verifiers.remove(identity(action.verifier))
    if verifiers:
        return
    # A goal is complete only for as long as it could be completed again.
    for goal in state.goals.values():
        cited = goal.candidate and action.artifact in goal.candidate.artifacts
        if cited and goal.state == "complete":
            _move(goal, "candidate", effects)
