import json

from fleetcast.fleet import read_status
from tests.fleet.trials.plans import GOOD_LINES, by_item, run, write_probe
from tests.standin import HANG, Fail, Raw, Say, in_turn

SCHEMA = {"type": "object", "properties": {"plant": {"type": "string"}}, "required": ["plant"]}


def probe(folder, script, **keys):
    trial, calls = run(folder, script, write_probe, **keys)
    return trial, trial.format_probe, calls


def test_one_failure_makes_it_negative_and_each_item_has_one_class(tmp_path):
    replies = {
        "moss": Say(GOOD_LINES),
        "fern": Say("PLANT: fern\nSHADED: y", finish="length"),
        "ivy": Say("PLANT: ivy\nSHADED: often"),
        "oak": Say("PLANT:\nSHADED: no"),
        "ash": Fail(400),
    }
    trial, result, calls = probe(tmp_path, by_item(replies), items=replies)
    assert [item.result for item in result.items] == [
        "passed",
        "missing_or_misordered",
        "value_not_allowed",
        "empty_field",
        "not_evaluated",
    ]
    assert (result.passed, sum(result.counts.values())) == (False, 5)
    assert trial.conclusion.startswith("Negative: 1 of 5")
    assert {(call.body["seed"], call.body["max_tokens"]) for call in calls} == {(7, 50)}
    assert [item.trace[0].request_id for item in result.items] == [call.id for call in calls]
    assert read_status(tmp_path / "run").requests.length_limited == 1


def test_a_stop_reason_that_was_not_given_stays_unknown(tmp_path):
    completion = {"choices": [{"message": {"role": "assistant", "content": GOOD_LINES}}]}
    reply = Raw([json.dumps(completion)], "application/json")
    _, result, _ = probe(tmp_path, in_turn(reply), model={"stream": False})
    assert result.passed
    assert result.items[0].trace[0].stop_reason is None


def test_actions_and_calls_are_hard_limits(tmp_path):
    limits = {"actions": 2, "calls": 4}
    script = in_turn(Say("No."), Say(calls=[("look", {})]), Say("No."), Say(GOOD_LINES))
    _, result, calls = probe(tmp_path, script, items=["moss", "fern", "ivy"], limits=limits)
    assert [(item.result, len(item.trace)) for item in result.items] == [
        ("missing_or_misordered", 2),
        ("passed", 2),
        ("not_evaluated", 0),
    ]
    assert len(calls) == 4
    assert "line 1 is not PLANT" in calls[1].last


def test_the_time_limit_ends_a_call_in_flight(tmp_path):
    trial, result, _ = probe(tmp_path, in_turn(HANG), limits={"seconds": 0.3})
    assert (trial.complete, result.passed) == (True, False)
    assert result.items[0].detail == "the limit on calls or seconds came first"
    assert read_status(tmp_path / "run").in_flight == 0


def test_the_report_says_whether_the_server_enforced_the_schema(tmp_path):
    for constrain in (True, False):
        _, result, (call,) = probe(
            tmp_path / str(constrain),
            in_turn(Say('{"plant": "moss"}')),
            contract={"schema": SCHEMA},
            model={"constrain": constrain},
        )
        assert result.passed
        assert result.constrained == ("response_format" in call.body) == constrain
        assert json.dumps(SCHEMA) in call.last


def test_a_new_contract_is_a_new_prompt_whatever_its_version_is_called(tmp_path):
    _, first, _ = probe(tmp_path / "first", None)
    _, second, _ = probe(tmp_path / "second", None, contract={"schema": SCHEMA})
    assert first.prompt_version == second.prompt_version
    assert first.prompt_sha256 != second.prompt_sha256
