"""The whole pipeline on the real 135M model, with the bundled example cut down to one audit."""

import re
import shutil
from pathlib import Path

from fleetcast.fleet import example, read_status
from tests.cli.commands import invoke
from tests.site.samples import Page, contents


def test_the_demo_leaves_a_verified_site_and_a_second_run_repeats_nothing(tmp_path, monkeypatch):
    file = shutil.copytree(example.FOLDER, tmp_path / "example") / "fleet.toml"
    first_campaign = "[[campaign]]".join(file.read_text().split("[[campaign]]")[:2])
    one_item = re.sub(r"items = .*", 'items = ["controls"]', first_campaign)
    file.write_text(one_item.replace("360M", "135M"))
    monkeypatch.setattr(example, "FOLDER", file.parent)
    monkeypatch.chdir(tmp_path)

    result = invoke("demo")
    lines = result.stdout.splitlines()
    assert result.exit_code == 0, result.output
    assert (lines[0], lines[-1]) == ("Site: fleetcast-demo/site/index.html", "The run is verified.")
    run = Path("fleetcast-demo")
    overview = Page(run / "site/index.html")
    assert "This model only demonstrates the pipeline." in overview.text
    assert "pick its quotes from a list" in Page(run / "site/method.html").text
    assert overview.values("src", "video") == ["media/_fleet/video.mp4"]

    before = contents(run / "site"), read_status(run).requests
    assert invoke("demo").stdout == result.stdout
    assert (contents(run / "site"), read_status(run).requests) == before
