"""Checks the trial in an archive and derives its report. It never runs a grader command."""

from collections.abc import Iterator

from msgspec.structs import replace

from fleetcast.evidence.bag_files import Files
from fleetcast.evidence.problems import Problem
from fleetcast.fleet.records import Life
from fleetcast.fleet.trials.evidence import CellRecords, Evidence
from fleetcast.fleet.trials.frozen import PLAN, PLAN_SETTING, REGISTRATION
from fleetcast.fleet.trials.loading import TrialFiles
from fleetcast.fleet.trials.report import Trial
from fleetcast.fleet.trials.reporting import make_report
from fleetcast.publish import layout
from fleetcast.publish.derive import public_model, public_word
from fleetcast.publish.reader import Team
from fleetcast.publish.trial_checks import check_trial


class ArchivedTrial:
    """`evidence` is None where the archive is not that of a trial."""

    def __init__(self, files: Files) -> None:
        self.evidence: Evidence | None = None
        self.files = TrialFiles(layout.TRIAL, lambda n: files.read(n) if n in files.sizes else None)
        self._has_files = any(layout.TRIAL + name in files.sizes for name in (PLAN, REGISTRATION))

    def open(self, lives: list[Life]) -> Iterator[Problem]:
        if self._has_files:
            self.evidence = self.files.load()
        elif any(PLAN_SETTING in life.settings for life in lives):
            yield Problem(layout.TRIAL, "is missing, but the run's lives belong to a trial")

    def add_team(self, team: Team) -> None:
        if self.evidence is None:
            return
        replies = {turn.request_id: turn.reply for each in team.transcripts for turn in each.turns}
        self.evidence.cells[team.campaign.id] = CellRecords(
            campaign=team.campaign,
            texts=team.texts,
            agents=team.roster,
            requests=[replace(each, reply=replies.get(each.id)) for each in team.requests],
            outputs=team.outputs,
            events=team.events,
            entries=[entry for each in team.transcripts for entry in each.entries],
        )

    def check(self, lives: list[Life]) -> Iterator[Problem]:
        """Call it once every campaign is in."""
        if self.evidence:
            yield from check_trial(self.evidence, lives)

    def public(self, *, counts_only: bool) -> Trial | None:
        if self.evidence is None:
            return None
        trial = make_report(self.evidence)
        if comparison := trial.comparison:
            for variant in (*comparison.variants, *comparison.pilots):
                variant.model = replace(variant.model, name=public_model(variant.model.name))
        if probe := trial.format_probe:
            probe.model = replace(probe.model, name=public_model(probe.model.name))
            for attempt in (attempt for item in probe.items for attempt in item.trace):
                attempt.stop_reason = attempt.stop_reason and public_word(attempt.stop_reason)
                if counts_only:
                    attempt.reply = None
        return trial
