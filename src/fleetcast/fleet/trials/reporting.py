"""From a trial's evidence to its report."""

from fleetcast.fleet.trials.comparing import compare, conclude
from fleetcast.fleet.trials.evidence import Evidence
from fleetcast.fleet.trials.probe_report import conclude_probe, report_probe
from fleetcast.fleet.trials.report import Trial


def make_report(evidence: Evidence) -> Trial:
    plan = evidence.plan
    trial = Trial(
        title=plan.title,
        plan_sha256=evidence.registration.plan_sha256,
        frozen_ms=evidence.registration.frozen_ms,
        complete=evidence.is_complete,
        conclusion="",
    )
    if plan.comparison:
        trial.comparison = compare(evidence, plan.comparison)
        trial.conclusion = conclude(trial.comparison)
    elif plan.probe:
        trial.format_probe = report_probe(evidence, plan.probe)
        trial.conclusion = conclude_probe(trial.format_probe, complete=trial.complete)
    return trial


def has_failures(trial: Trial) -> bool:
    """A wrong answer is a result. An item that could not be marked right or wrong has failed."""
    if trial.format_probe:
        return not trial.format_probe.passed
    cells = trial.comparison.cells if trial.comparison else []
    return any(set(cell.grades.values()) - {"correct", "wrong"} for cell in cells)
