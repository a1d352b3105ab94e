"""Lets the operator add to the instructions of a campaign's unfinished agents."""

from pathlib import Path

from fleetcast.errors import InputError
from fleetcast.fleet.clock import now_ms
from fleetcast.fleet.records import Agent, Entry, Request
from fleetcast.fleet.store import open_store

LONGEST_STEERING = 2000


def steer(run: Path | str, campaign: str, text: str) -> int:
    """Add `text` to the next request of each unfinished built-in auditor; return how many."""
    if not 0 < len(text.strip()) <= LONGEST_STEERING:
        raise InputError(f"steering must have 1 to {LONGEST_STEERING} characters")
    with open_store(Path(run), writable=True) as store, store.transaction():
        auditors = store.all(Agent, campaign=campaign, role="auditor")
        if not auditors:
            raise InputError(f"{run}: has no campaign '{campaign}'")
        reachable = [
            agent for agent in auditors if agent.kind != "program" and agent.state != "saved"
        ]
        if not reachable:
            raise InputError(f"{run}: campaign '{campaign}' has no built-in agent left to steer")
        for agent in reachable:
            latest = store.last(Request, campaign=campaign, agent=agent.id)
            store.add(
                Entry(
                    campaign=campaign,
                    agent=agent.id,
                    at_ms=now_ms(),
                    after_seq=latest.seq if latest else 0,
                    kind="steering",
                    data={"text": text.strip()},
                )
            )
    return len(reachable)
