"""Has the model review an agent's answer, or its stalled work, and records what it decides."""

import asyncio
from typing import Any

import msgspec

from fleetcast.fleet.agents import verdicts
from fleetcast.fleet.agents.briefing import schema_format
from fleetcast.fleet.agents.conversation import restored, tool_message, user
from fleetcast.fleet.agents.member import Member
from fleetcast.fleet.agents.packet import Packet, build_packet, open_findings
from fleetcast.fleet.agents.shortening import shorten
from fleetcast.fleet.agents.verdicts import Correcting, Decided, Fetching, Hearing, Needing
from fleetcast.fleet.answers import Malformed, read_answer
from fleetcast.fleet.records import AgentState, Blob, Entry, Request, ReviewState
from fleetcast.fleet.relay.calls import Judgement
from fleetcast.fleet.relay.health import backoff
from fleetcast.fleet.relay.replies import Json, Reply
from fleetcast.fleet.spec import ReviewSpec

MOST_EXCHANGES = 8
_ROLE = (
    "You review another auditor's work. The host has evaluated the campaign's requirements, and "
    "its results are facts. If you need an omitted artifact, ask for it; its absence is no finding."
)
_FETCH = {
    "type": "function",
    "function": {
        "name": verdicts.FETCH_TOOL,
        "description": "Read an artifact that the packet omits.",
        "parameters": {
            "type": "object",
            "properties": {"artifact": {"type": "string"}},
            "required": ["artifact"],
        },
    },
}


class Reviewer(Member):
    purpose = "review"

    @property
    def pending(self) -> Entry | None:
        """The review that was asked for and has no result yet."""
        asked = self.entries("review_requested")
        return asked[-1] if len(asked) > len(self.entries("review")) else None

    def request_review(self, subject: str) -> None:
        """`subject` is "answer" or "stall"."""
        with self.store.transaction():
            packet = msgspec.to_builtins(build_packet(self, subject, self._spec))
            self.add_entry("review_requested", subject, packet=packet)
            self.store.update(self.record, review="pending")

    async def review_answer(self) -> None:
        if (asked := self.pending) is None or asked.name != "answer":
            await self.work()  # A review of a stall may still be open.
            self.request_review("answer")
        await self.work()

    async def work(self) -> None:
        failures = 0
        while asked := self.pending:
            tries = self._tries(asked)
            unusable = sum(each.outcome in ("length_limited", "rejected") for each in tries)
            exchanges = sum(each.outcome == "step" for each in tries)
            if unusable + failures >= self.team.spec.tries or exchanges >= MOST_EXCHANGES:
                self._give_up(asked, tries)
                return
            if tries and tries[-1].outcome not in ("step", "interrupted"):
                await asyncio.sleep(backoff(unusable + failures, self.fleet.model.recheck_seconds))
            if await self.ask(self._request(asked)):
                failures = self.team.spec.tries  # The relay has already retried what it could.

    def moved(self, state: AgentState) -> None:
        asked = self.pending
        if asked and asked.name == "answer":  # During a stall the agent itself goes on working.
            super().moved(state)

    def refused(self, detail: str) -> None:
        if asked := self.pending:
            self._conclude(asked, "unavailable")

    def judge(self, request: Request, reply: Reply) -> Judgement:
        asked = self.pending
        if reply.finish_reason == "length":
            return Judgement("length_limited")
        try:
            if asked is None:
                raise Malformed("the review is already closed")
            heard = self._replay(asked)[0].hear(reply.message)
        except Malformed as error:
            return Judgement("rejected", "malformed", str(error)[:300])
        if not isinstance(heard, Decided):
            return Judgement("step")
        self.save("review", read_answer(reply.message, "text", []), request)
        self._decide(asked, heard)
        return Judgement("accepted")

    @property
    def _spec(self) -> ReviewSpec:
        return self.team.spec.review or ReviewSpec()

    def _tries(self, asked: Entry) -> list[Request]:
        return [each for each in self.requests() if each.seq > asked.after_seq]

    def _request(self, asked: Entry) -> Json:
        messages, context = self._replay(asked)[1], self.fleet.context_tokens
        if self.fleet.relay.upstreams[0].facts.tools is not False and _packet(asked).omitted:
            return self.fleet.request_body(messages, context, tools=[_FETCH])
        schema = schema_format("review", verdicts.SCHEMA) if self.fleet.model.constrain else None
        return self.fleet.request_body(messages, context, response_format=schema)

    def _replay(self, asked: Entry) -> tuple[Hearing, list[Json]]:
        """The review so far, from its stored replies."""
        packet = _packet(asked)
        hearing = Hearing(packet.evaluations, set(packet.omitted))
        messages = [{"role": "system", "content": _ROLE}, user(f"{packet.text}\n\n{verdicts.FORM}")]
        for request in self._tries(asked):
            if request.outcome != "step" or request.reply is None:
                continue
            messages.append(restored(self.store, request))
            match hearing.hear(request.reply):
                case Fetching(wanted):
                    messages += [tool_message(c, self._read(packet, a)) for c, a in wanted.items()]
                case Needing(names):
                    shown = [f"{name}:\n{self._read(packet, name)}" for name in names]
                    messages.append(user("\n\n".join([*shown, "Now give your verdict."])))
                case Correcting(contradictions):
                    again = "Correct your verdict. Your other objections stand."
                    messages.append(user("\n".join([*contradictions, again])))
        return hearing, messages

    def _read(self, packet: Packet, name: str | None) -> str:
        if name not in packet.omitted:
            return f"There is no such artifact. The omitted ones: {', '.join(packet.omitted)}"
        stored = self.store.one(Blob, sha256=packet.omitted[name or ""])
        return shorten(stored.text, packet.fetch_bytes)

    def _decide(self, asked: Entry, decided: Decided) -> None:
        still_open = open_findings(self)
        made = sum(len(entry.data["findings"]) for entry in self.entries("review"))
        repeated = {each["text"] for each in still_open.values()}
        new = [text for text in decided.objections if text not in repeated]
        settles_all = decided.approved and asked.name == "answer"
        answered = [
            name
            for name, finding in still_open.items()
            if name in decided.resolved and finding["text"] not in decided.objections
        ]
        self._conclude(
            asked,
            "approved" if decided.approved else "changes_requested",
            findings={f"F{made + number}": text for number, text in enumerate(new, 1)},
            resolved=list(still_open) if settles_all else answered,
        )
        drafts = len(self.outputs("draft"))
        if asked.name == "answer" and not decided.approved and drafts + 1 < self._spec.rounds:
            self.store.sql.execute(
                "UPDATE outputs SET kind = 'draft', number = ? "
                "WHERE campaign = ? AND agent = ? AND kind = 'audit'",
                [drafts + 1, self.campaign, self.agent],
            )

    def _give_up(self, asked: Entry, tries: list[Request]) -> None:
        last = tries[-1] if tries else None
        cause = (last.detail or last.outcome) if last else None
        self._conclude(asked, "unavailable", cause=cause)

    def _conclude(self, asked: Entry, state: ReviewState, **data: Any) -> None:
        with self.store.transaction():
            result: Json = {"state": state, "findings": {}, "resolved": []} | data
            self.add_entry("review", asked.name, **result)
            # What a reviewer says of a stall is advice, and approves no answer.
            self.store.update(self.record, review=state if asked.name == "answer" else None)
            if asked.name == "answer" and state == "unavailable":
                detail = "the audit is kept, neither approved nor rejected: no review could be had"
                self.fail("review_unavailable", detail)


def _packet(asked: Entry) -> Packet:
    return msgspec.convert(asked.data["packet"], Packet)
