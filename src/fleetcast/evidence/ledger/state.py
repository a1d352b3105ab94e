"""What the events add up to. It is never stored, so it cannot disagree with them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct

from fleetcast.evidence.ledger.actions import Grade

GoalState = Literal["draft", "locked", "active", "candidate", "complete"]
Standing = Literal["active", "retracted", "invalidated_by_dependency"]
Authority = Literal["candidate", "verified", "revoked"]


class Artifact(Struct):
    role: str
    verifiers: set[str] = set()
    ever_asserted: bool = False

    @property
    def authority(self) -> Authority:
        if self.verifiers:
            return "verified"
        return "revoked" if self.ever_asserted else "candidate"


class Claim(Struct, kw_only=True, gc=False):
    goal: str
    goal_version: int
    statement: str
    grade: Grade
    cites: tuple[str, ...]
    proves: tuple[str, ...]
    premises: list[str] = []
    dependents: list[str] = []
    standing: Standing = "active"
    invalidated_by: str | None = None


class Obligation(Struct):
    statement: str
    since_version: int  # Claims made for earlier versions answered another question.
    discharged_by: str | None = None


class Candidate(Struct, frozen=True):
    sha256: str
    claims: frozenset[str]
    artifacts: frozenset[str]


class Goal(Struct, kw_only=True):
    id: str
    version: int = 1
    state: GoalState = "draft"
    statement: str
    roles: tuple[str, ...]
    obligations: dict[str, Obligation]
    claims: list[str] = []
    candidate: Candidate | None = None  # Set in the states candidate and complete.
    # Whether each (role, reviewer) passed it, by the candidate's hash.
    reviews: dict[str, dict[tuple[str, str], bool]] = {}


class State(Struct):
    goals: dict[str, Goal] = {}
    artifacts: dict[str, Artifact] = {}
    claims: dict[str, Claim] = {}

    def with_premises(self, claims: Iterable[str]) -> Iterator[str]:
        return _reachable(claims, lambda claim: self.claims[claim].premises)

    def with_active_dependents(self, claim: str) -> Iterator[str]:
        # Whatever rests on a fallen claim has already fallen, so the walk can stop there.
        return _reachable([claim], lambda claim: self.active(self.claims[claim].dependents))

    def active(self, claims: Iterable[str]) -> list[str]:
        return [claim for claim in claims if self.claims[claim].standing == "active"]


def identity(name: str) -> str:
    """A change of case does not make a second reviewer or verifier."""
    return name.lower()


def _reachable(starts: Iterable[str], neighbours: Callable[[str], list[str]]) -> Iterator[str]:
    # A stack of its own, because chains are deeper than Python's.
    stack = list(starts)
    seen = set(stack)
    while stack:
        claim = stack.pop()
        yield claim
        for neighbour in neighbours(claim):
            if neighbour not in seen:
                seen.add(neighbour)
                stack.append(neighbour)
