"""Why a rule says no."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from fleetcast.errors import FleetcastError

Code = Literal[
    "unknown_goal",
    "unknown_obligation",
    "unknown_artifact",
    "unknown_assertion",
    "unknown_claim",
    "unknown_role",
    "goal_exists",
    "artifact_exists",
    "assertion_exists",
    "claim_exists",
    "dependency_exists",
    "wrong_goal_state",
    "no_obligations",
    "claim_not_active",
    "dependency_cycle",
    "claim_does_not_prove",
    "obligation_reworded",
    "already_discharged",
    "wrong_candidate",
    "open_obligation",
    "missing_verified_authority",
    "missing_review",
    "stale_review",
    "failed_review",
    "reviewers_not_distinct",
]


class Reason(Struct, frozen=True):
    """`subject` is the goal, obligation, artifact, claim or role at fault, never a person."""

    code: Code
    subject: str
    message: str


class Refused(FleetcastError):
    """A rule forbids the action, and nothing was recorded."""

    def __init__(self, reasons: Sequence[Reason]) -> None:
        self.reasons = list(reasons)
        more = f" (and {len(reasons) - 1} more)" if len(reasons) > 1 else ""
        super().__init__(f"refused: {reasons[0].message}{more}")
