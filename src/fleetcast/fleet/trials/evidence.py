"""The records from which a trial is graded and reported, whether from a store or an archive."""

from collections.abc import Iterable
from dataclasses import dataclass

from fleetcast.evidence.hashing import sha256_json
from fleetcast.fleet.records import ENDED, Agent, Campaign, Entry, Event, Output, Request
from fleetcast.fleet.relay.failures import Cause
from fleetcast.fleet.trials.frozen import AnswerKey, CellGrades, FrozenPlan, Registration

# Failures of the service say nothing about the variant. These three are its own doing.
_SERVICE_FAILURES = set(Cause) - {Cause.REFUSED, Cause.CONTEXT_OVERFLOW, Cause.BUDGET}


@dataclass(kw_only=True)
class CellRecords:
    campaign: Campaign
    texts: list[str]  # Of its sources.
    agents: list[Agent]
    requests: list[Request]  # With their replies.
    outputs: list[Output]
    events: list[Event]
    entries: list[Entry]

    @property
    def is_settled(self) -> bool:
        return all(agent.state in ENDED for agent in self.agents)

    @property
    def busy_ms(self) -> int:
        """From its start to its end, without the pauses between lives."""
        moments: dict[int, list[int]] = {}
        for event in self.events:
            moments.setdefault(event.life, []).append(event.at_ms)
        for request in self.requests:
            moments.setdefault(request.life, []).append(request.ended_ms or request.started_ms)
        return sum(max(times) - min(times) for times in moments.values())

    def was_let_down(self, agent: Agent) -> bool:
        """Whether the service failed it, or a fault or a kill took some of the budget it lacked."""
        if agent.failure != Cause.BUDGET:
            return agent.failure in _SERVICE_FAILURES
        return any(
            request.outcome == "interrupted" or request.failure in _SERVICE_FAILURES
            for request in self.requests
        )


@dataclass(kw_only=True)
class Evidence:
    plan: FrozenPlan
    registration: Registration
    key: AnswerKey | None
    cells: dict[str, CellRecords]
    grades: dict[str, CellGrades]  # Of the cells that have ended. A format probe has none.

    @property
    def is_complete(self) -> bool:
        if self.plan.probe:
            return all(cell.is_settled for cell in self.cells.values())
        return all(cell.id in self.grades for cell in self.plan.cells)


def inputs_sha256(campaign: Campaign, agents: Iterable[Agent]) -> str:
    sources = [[source.sha256, source.text_sha256] for source in campaign.sources]
    roster = [[agent.id, agent.question, agent.form, agent.kind] for agent in agents]
    return sha256_json([campaign.brief, campaign.design, sources, roster])
