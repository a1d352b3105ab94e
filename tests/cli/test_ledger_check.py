import json
from contextlib import chdir
from itertools import count

import msgspec
import pytest
from click.testing import CliRunner

from fleetcast.cli import main
from fleetcast.errors import InputError
from fleetcast.evidence.hashing import canonical_json, sha256_file
from fleetcast.evidence.ledger import completion, effects, selfcheck, views
from fleetcast.evidence.ledger.check_result import summarise_check
from fleetcast.evidence.ledger.reasons import Reason
from fleetcast.evidence.ledger.state import State
from tests.cli.commands import invoke


def check(out):
    return invoke("ledger", "check", "--out", out)


@pytest.fixture
def in_process(monkeypatch):
    """Runs each command here, where a rule that the test has broken takes effect."""

    def launch(arguments, folder):
        with chdir(folder):
            result = CliRunner().invoke(main, arguments)
        return result.exit_code, result.stdout_bytes, result.stderr_bytes

    monkeypatch.setattr(selfcheck, "_launch", launch)


def test_every_check_passes_in_real_processes(tmp_path, monkeypatch):
    # Without a bytecode cache, compiling the same modules 41 times takes most of the test.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path / "bytecode"))
    outcome = check(tmp_path / "out")
    assert outcome.exit_code == 0, outcome.output
    path = tmp_path / "out" / "result.json"
    result, summary = json.loads(path.read_bytes()), json.loads(outcome.stdout)
    assert summary["passed"] == summary["total"] == len(result["checks"]) == 13
    assert summary["result_sha256"] == sha256_file(path)
    failed = [c["arguments"][1:3] for c in result["commands"] if c["exit_status"] != 0]
    assert failed == [["goal", "complete"]]
    assert sum(c["arguments"][1] == "context" for c in result["commands"]) == 23
    states = [result["snapshots"][name]["goal"]["state"] for name in ("before", "after")]
    assert states == ["candidate", "active"]
    assert not any(private in outcome.stdout for private in ("/", "reviewer-", "verifier-"))


def nothing(*_):
    return ()


def unsteady_context(state, goal, real=views.context_of, calls=count()):  # noqa: B008
    context = real(state, goal)
    return msgspec.structs.replace(context, claims=context.claims[:: (-1) ** next(calls)])


REFUSED_FOR_AUTHORITY = "revocation_blocks_completion_for_missing_verified_authority"


@pytest.mark.parametrize(
    ("owner", "name", "broken", "failures"),
    [
        (
            completion,
            "_missing_authority",
            nothing,
            {REFUSED_FOR_AUTHORITY, "refused_goal_stays_candidate"},
        ),
        (
            completion,
            "_missing_reviews",
            lambda *_: [Reason("missing_review", "scope", "always")],
            {"copy_of_candidate_completes", REFUSED_FOR_AUTHORITY},
        ),
        (
            State,
            "with_active_dependents",
            lambda _, claim: [claim],
            {
                "dependent_is_invalidated_by_dependency",
                "obligation_is_reopened_with_no_discharge_basis",
            },
        ),
        (effects, "_reopen", nothing, {"obligation_is_reopened_with_no_discharge_basis"}),
        (effects, "_withdraw_candidates", nothing, {"goal_returns_to_active"}),
        (views, "context_of", unsteady_context, {"same_context_from_20_fresh_processes"}),
    ],
)
def test_a_broken_rule_fails_its_checks(
    tmp_path, monkeypatch, in_process, owner, name, broken, failures
):
    monkeypatch.setattr(owner, name, broken)
    assert check(tmp_path).exit_code == 1
    summary = summarise_check((tmp_path / "result.json").read_bytes())
    assert {check.name for check in summary.checks if not check.passed} == failures
    assert summary.passed == summary.total - len(failures)


def test_commands_that_crash_pass_no_check(tmp_path, monkeypatch):
    monkeypatch.setattr(selfcheck, "_launch", lambda *_: (1, b"", b"Traceback"))
    outcome = check(tmp_path)
    assert (outcome.exit_code, json.loads(outcome.stdout)["passed"]) == (1, 0)


def test_only_an_earlier_result_is_replaced(tmp_path, in_process):
    assert [check(tmp_path).exit_code for _ in range(2)] == [0, 0]
    (tmp_path / "result.json").write_text('{"snails": 12}')
    assert check(tmp_path).exit_code == 2
    assert (tmp_path / "result.json").read_text() == '{"snails": 12}'


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "has format 2"),
        ({"checks": []}, "not a result"),
        ({"versions": {"python": "/usr/bin/python"}}, "not a result"),
        ({"snapshots": {"before": {}}}, "snapshot before does not match"),
    ],
)
def test_an_altered_result_is_not_summarised(tmp_path, in_process, change, cause):
    result = json.loads(selfcheck.run_checks(tmp_path))
    with pytest.raises(InputError, match=cause):
        summarise_check(canonical_json(result | change))
