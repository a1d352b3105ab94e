"""The built-in auditor that works over many turns, with tools."""

import asyncio
from functools import cached_property

from fleetcast.fleet.agents.auditor import SELF_AUDIT, Auditor
from fleetcast.fleet.agents.briefing import output_tokens
from fleetcast.fleet.agents.checkpoint import write_brief
from fleetcast.fleet.agents.conversation import user
from fleetcast.fleet.agents.history import History
from fleetcast.fleet.agents.member import GaveUp
from fleetcast.fleet.agents.reviewer import Reviewer
from fleetcast.fleet.agents.toolbox import PREVIEW_BYTES, Result, Toolbox
from fleetcast.fleet.answers import FINISH_TOOL
from fleetcast.fleet.records import Request
from fleetcast.fleet.relay.calls import Judgement
from fleetcast.fleet.relay.failures import Cause
from fleetcast.fleet.relay.prompt import BYTES_PER_TOKEN, estimate_tokens
from fleetcast.fleet.relay.replies import Json, Reply

_METHOD = (
    "Use the tools to find and read what you need, and note the evidence. "
    "When you are ready, call finish with your answer."
)


class Researcher(Auditor):
    @cached_property
    def _toolbox(self) -> Toolbox:
        return Toolbox(self)

    async def write_audit(self) -> None:
        reviewer = Reviewer(self.team, self.record)
        review = asyncio.create_task(reviewer.work())  # One may be pending from an earlier life.
        try:
            while not self.is_done and not self.outputs("audit"):
                await self._answer_calls()
                clock = History(self).stall_clock()
                stalled = clock.turns >= self.team.spec.stall_steps and not clock.reviewed
                if stalled and review.done():
                    review.result()
                    reviewer.request_review("stall")
                    review = asyncio.create_task(reviewer.work())
                await self.ask_or_give_up(self._next_request(reviewer))
            await self._answer_calls()
            await review
        finally:
            review.cancel()
            await asyncio.gather(review, return_exceptions=True)

    async def before_follow_up(self) -> None:
        await self._answer_calls()

    def judge(self, request: Request, reply: Reply) -> Judgement:
        if request.purpose == "audit" and reply.finish_reason != "length":
            names = [call["function"]["name"] for call in reply.message.get("tool_calls", [])]
            if not names:
                # Prose is never a call or an answer, however much it looks like one.
                return Judgement("rejected", "no_action", "it called no tool")
            if FINISH_TOOL not in names:
                return Judgement("step")
        return super().judge(request, reply)

    def self_audit_request(self, context: int | None) -> Json:
        def compose() -> Json:
            body = self._body(context, tool_choice="none")
            return body | {"messages": [*body["messages"], user(SELF_AUDIT)]}

        if not self._fits(compose(), context):
            self._checkpoint(context, review_pending=False)
        return compose()

    def _next_request(self, reviewer: Reviewer) -> Json:
        tries = self.since_last_good_reply()
        self.bad_replies(tries)
        context, history = self.shrunken_context(tries), History(self)
        body = self._body(context)
        if history.steps >= self.team.spec.max_steps or not self._fits(body, context):
            recent = [e for e in history.checkpoints if e.after_seq > self.record.first_try]
            if len(recent) >= self.team.spec.max_checkpoints:
                raise GaveUp("step_limit", f"no answer after {len(history.turns)} steps")
            self._checkpoint(context, review_pending=reviewer.pending is not None)
            body = self._body(context)
            if not self._fits(body, context):
                detail = f"the brief and the tools do not fit in {context} tokens of context"
                raise GaveUp(Cause.CONTEXT_OVERFLOW.value, detail)
        return body

    def _body(self, context: int | None, **more: object) -> Json:
        task = f"Your assignment: {self.record.question}\n\n{_METHOD}"
        messages = History(self).messages(self.team.briefing.instructions, task)
        return self.fleet.request_body(messages, context, tools=self._toolbox.declarations, **more)

    def _fits(self, body: Json, context: int | None) -> bool:
        return context is None or estimate_tokens(body) + body["max_tokens"] <= context

    def _checkpoint(self, context: int | None, *, review_pending: bool) -> None:
        allowed = self.team.spec.brief_bytes
        if context:
            free = context - output_tokens(self.fleet.model, context)
            allowed = min(allowed, free * BYTES_PER_TOKEN // 3)
        brief = write_brief(History(self).material(review_pending), allowed)
        self.add_entry("checkpoint", brief=brief)

    async def _answer_calls(self) -> None:
        """Each result commits alone, so a kill repeats only the call that it cut short."""
        for turn, position, call in History(self).unanswered_calls():
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            if name != FINISH_TOOL:
                result = await self._toolbox.run(name, arguments)
            elif turn.outcome == "accepted":
                result = Result("Saved.")
            else:
                result = Result(f"Error: {turn.detail}", ok=False)
            text = self.fleet.relay.masker.text(result.text.encode(errors="replace").decode())
            with self.store.transaction():
                sha256 = self.keep(text)
                self.add_entry(
                    "tool_result",
                    name if self._toolbox.offers(name) else "unknown",
                    request_id=turn.id,
                    position=position,
                    arguments=arguments,
                    ok=result.ok,
                    sha256=sha256,
                    preview=_preview(text, sha256),
                    achievement=result.achievement,
                    **result.facts,
                )


def _preview(text: str, sha256: str) -> str:
    data = text.encode()
    if len(data) <= PREVIEW_BYTES:
        return text
    return (
        f"{data[:PREVIEW_BYTES].decode(errors='ignore')}\n"
        f"[The first {PREVIEW_BYTES} of {len(data)} bytes. "
        f"For more, call read_result with sha256 {sha256[:12]} and start {PREVIEW_BYTES}.]"
    )
