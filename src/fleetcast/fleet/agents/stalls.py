"""Tells progress from activity."""

from dataclasses import dataclass, field

from fleetcast.fleet.records import Entry


@dataclass
class StallClock:
    """Counts turns since the last new verified quote, passed check or resolved finding."""

    turns: int = 0
    reviewed: bool = False  # This stall has had its one review.
    achieved: set[str] = field(default_factory=set)

    def turn_taken(self) -> None:
        self.turns += 1

    def observe(self, entry: Entry) -> None:
        if entry.kind == "review_requested" and entry.name == "stall":
            self.reviewed = True
        gained = set(filter(None, [entry.data.get("achievement"), *entry.data.get("resolved", ())]))
        if gained - self.achieved:
            self.achieved |= gained
            self.turns, self.reviewed = 0, False
