"""The whole pipeline on the real 135M model."""

import json

from tests.runs import checklist_campaign, fleetcast, write_fleet


def test_from_a_campaign_file_to_a_site_that_verifies(tmp_path):
    model = {
        "name": None,
        "embedded": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "threads": 1,
        "context_tokens": 1024,
        "quote_from_list": True,
        "seed": 1,
    }
    file = write_fleet(tmp_path, None, [checklist_campaign(items=["blinding", "controls"])], model)
    run = tmp_path / "run"
    for command in (["run", file, "--out", run], ["publish", run], ["verify", run, "--deep"]):
        ended = fleetcast(*command)
        assert ended.returncode == 0, ended.stdout + ended.stderr
    published = json.loads((run / "site/evaluation-data.json").read_text())
    assert (published["state"], published["requests"]["accepted"]) == ("complete", 2)
    assert published["usage"]["input"] > 400
    assert "only demonstrates" in (run / "site/index.html").read_text()
    assert (run / "site/media/_fleet/video.mp4").stat().st_size > 0
