"""A tool-using agent's past, put together again from its requests and entries."""

from fleetcast.fleet.agents.answering import correction
from fleetcast.fleet.agents.checkpoint import Material
from fleetcast.fleet.agents.conversation import restored, steering_text, tool_message, user
from fleetcast.fleet.agents.member import Member
from fleetcast.fleet.agents.packet import open_findings
from fleetcast.fleet.agents.progress import StallClock
from fleetcast.fleet.agents.shortening import shorten
from fleetcast.fleet.records import Entry, Request
from fleetcast.fleet.relay.replies import Json

_ACT = "That reply called no tool, so nothing happened. Call a tool now, or call finish."
_OLDER_RESULT_BYTES = 400
_PLAN_BYTES = 400


class History:
    def __init__(self, member: Member) -> None:
        self._member = member
        self.turns = [each for each in member.requests("audit") if each.reply is not None]
        self.entries = member.store.all(Entry, campaign=member.campaign, agent=member.agent)
        self.checkpoints = [entry for entry in self.entries if entry.kind == "checkpoint"]
        self._results = {
            (entry.data["request_id"], entry.data["position"]): entry
            for entry in self.entries
            if entry.kind == "tool_result"
        }

    @property
    def steps(self) -> int:
        """Turns since the last checkpoint."""
        return sum(isinstance(item, Request) for item in self._since_checkpoint())

    def unanswered_calls(self) -> list[tuple[Request, int, Json]]:
        return [
            (turn, position, call)
            for turn in self.turns[-1:]
            for position, call in enumerate(_calls(turn))
            if (turn.id, position) not in self._results
        ]

    def stall_clock(self) -> StallClock:
        clock = StallClock()
        for item in self._in_order():
            clock.turn_taken() if isinstance(item, Request) else clock.observe(item)
        return clock

    def messages(self, system: str, task: str) -> list[Json]:
        brief = [self.checkpoints[-1].data["brief"]] if self.checkpoints else []
        messages = [{"role": "system", "content": system}, user("\n\n".join([task, *brief]))]
        for item in self._since_checkpoint():
            for message in self._turn(item) if isinstance(item, Request) else _told(item):
                if message["role"] == messages[-1]["role"] == "user":
                    # Some chat templates refuse two messages in a row from one side.
                    message = user(f"{messages.pop()['content']}\n\n{message['content']}")
                messages.append(message)
        return messages

    def material(self, review_pending: bool) -> Material:
        results = list(self._results.values())
        newest = results[-1].data["request_id"] if results else None
        plan = (self.turns[-1].reply or {}).get("content") if self.turns else None
        drafts = self._member.outputs("draft") + self._member.outputs("audit")
        running = [steering_text(e.data["text"]) for e in self.entries if e.kind == "steering"]
        running += [f"You last said: {shorten(plan, _PLAN_BYTES)}"] if plan else []
        running += [f"Your last answer: {draft.text}" for draft in drafts[-1:]]
        running += ["A review of your work is pending. Do not wait for it."] * review_pending
        return Material(
            running=running,
            newest_results=[_result(e) for e in results if e.data["request_id"] == newest],
            open_findings=[
                f"{name}: {finding['text']} "
                f"Answered by: {'; '.join(finding['answers']) or 'nothing yet'}"
                for name, finding in open_findings(self._member).items()
            ],
            quotes=list(dict.fromkeys(e.data["quote"] for e in results if e.data.get("quote"))),
            older_results=[
                shorten(_result(entry), _OLDER_RESULT_BYTES)
                for entry in results
                if entry.data["request_id"] != newest and "note" not in entry.data
            ],
            notes=[entry.data["note"] for entry in results if entry.data.get("note")],
        )

    def _in_order(self) -> list[Request | Entry]:
        def place(item: Request | Entry) -> tuple[int, int]:
            return (item.seq, 0) if isinstance(item, Request) else (item.after_seq, 1)

        return sorted([*self.turns, *self.entries], key=place)

    def _since_checkpoint(self) -> list[Request | Entry]:
        items = self._in_order()
        marks = [n for n, i in enumerate(items) if isinstance(i, Entry) and i.kind == "checkpoint"]
        return items[marks[-1] + 1 :] if marks else items

    def _turn(self, turn: Request) -> list[Json]:
        if turn.outcome == "length_limited":
            return [user(correction(turn))]  # A call that was cut off must not be replayed.
        answers = [
            tool_message(call["id"], self._results[turn.id, position].data["preview"])
            for position, call in enumerate(_calls(turn))
        ]
        return [restored(self._member.store, turn), *(answers or [user(_ACT)])]


def _calls(turn: Request) -> list[Json]:
    cut_off = turn.outcome == "length_limited"
    return [] if cut_off else (turn.reply or {}).get("tool_calls", [])


def _told(entry: Entry) -> list[Json]:
    """A review reaches the agent once, when it has findings; never while pending or failed."""
    if entry.kind == "steering":
        return [user(steering_text(entry.data["text"]))]
    if entry.kind == "review" and entry.data["state"] == "changes_requested":
        lines = [f"{name}: {text}" for name, text in entry.data["findings"].items()]
        lead = "A reviewer asks for changes. Earlier findings that are unresolved still stand."
        return [user("\n".join([lead, *lines]))]
    return []


def _result(entry: Entry) -> str:
    asked = f"{entry.name}({shorten(entry.data['arguments'], 200)})"
    return f"{asked}, result {entry.data['sha256'][:12]}: {entry.data['preview']}"
