"""What a trial keeps under RUN/fleet/trial: its frozen plan, its inputs and each cell's grades.

These records are private. The plan's hash is that of the bytes of its file.
"""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from fleetcast.fleet.records import Verdict
from fleetcast.fleet.relay.budget import Budget
from fleetcast.fleet.store import StoreFolder
from fleetcast.fleet.trials.plan_file import Limits, LineSpec
from fleetcast.fleet.trials.report import Grade, Metric, Model, Screening

FORMAT = 1
PLAN = "plan.json"
REGISTRATION = "registration.json"
# Every life carries the plan's hash under this setting, and is recorded before its first call.
PLAN_SETTING = "trial.plan_sha256"

AnswerKey = dict[str, dict[str, Verdict]]  # By task, then by agent.


def trial_folder(run: StoreFolder) -> Path:
    return run.fleet / "trial"


def input_file(sha256: str) -> str:
    return f"inputs/{sha256}"


def grades_file(cell: str) -> str:
    return f"grades/{cell}.json"


class Variant(Struct, kw_only=True):
    id: str
    levels: dict[str, str]
    identity: Model
    model: dict[str, Any]  # Not a ModelSpec, to which a later version would add its defaults.
    campaign: dict[str, Any]  # What it changes in every task.


class Task(Struct, kw_only=True):
    id: str
    items: list[str]


class Cell(Struct, kw_only=True):
    id: str
    variant: str
    task: str
    seed: int
    pilot: bool
    inputs_sha256: str  # Of its brief, assignments and sources.


class Grader(Struct, kw_only=True):
    key: str | None  # The name of an input.
    command: list[str] | None
    files: list[str]  # The names of inputs.
    seconds: float


class Design(Struct, kw_only=True):
    """What only a comparison has."""

    seeds: list[int]
    budget: Budget
    grader: Grader
    metrics: list[Metric]
    unit: Literal["task", "block"]
    alpha: float
    confirms: Screening | None


class Contract(Struct, kw_only=True):
    schema: str | None  # As JSON text, which keeps the order of its properties.
    lines: list[LineSpec]


class ProbeDesign(Struct, kw_only=True):
    """What only a format probe has. A probe is one cell of one variant."""

    prompt_version: str
    prompts: dict[str, str]  # By item.
    contract: Contract
    limits: Limits


class FrozenPlan(Struct, kw_only=True):
    format: int = FORMAT
    title: str
    inputs: dict[str, str]  # Each file's hash, by its path from the plan's folder.
    variants: list[Variant]  # The baseline first.
    tasks: list[Task]
    cells: list[Cell]  # In the order in which they run.
    comparison: Design | None = None
    probe: ProbeDesign | None = None

    def variant(self, cell: Cell) -> Variant:
        return next(variant for variant in self.variants if variant.id == cell.variant)

    def items(self, cell: Cell) -> list[str]:
        return next(task.items for task in self.tasks if task.id == cell.task)


class Registration(Struct, kw_only=True):
    format: int = FORMAT
    plan_sha256: str
    frozen_ms: int


class CellGrades(Struct, kw_only=True):
    format: int = FORMAT
    answers_sha256: str  # Of what the grader was given.
    changed_inputs: list[str]  # Agents whose input files were found altered when the cell ended.
    grader_failed: bool = False
    grades: dict[str, Grade]
