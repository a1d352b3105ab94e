"""What happens between the stages: signals, re-renders and harm to a sealed run."""

import shutil

import psutil
import pytest

from fleetcast.errors import FleetcastError
from fleetcast.publish import seal
from fleetcast.site import publish
from tests.runs import fleetcast, is_gone, make_run, started, wait_until


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("handoffs"), capture=True)


@pytest.mark.parametrize("stage", ["Sealing", "Rendering", "Rendered", "Building", "Verifying"])
def test_the_same_command_finishes_and_nothing_is_left_running(finished_run, tmp_path, stage):
    run = shutil.copytree(finished_run, tmp_path / "run")
    with started("publish", run) as publisher:
        assert any(line.startswith(stage) for line in publisher.stderr)
        children = psutil.Process(publisher.pid).children(recursive=True)
        publisher.terminate()
        publisher.wait()
    wait_until(lambda: all(map(is_gone, children)))
    ended = fleetcast("publish", run)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert not list(run.rglob("*.partial"))


def test_a_rerendered_run_verifies_with_the_same_archive(finished_run, tmp_path):
    run = shutil.copytree(finished_run, tmp_path / "run")
    assert "`fleetcast publish` makes them" in fleetcast("rerender", run).stderr
    (tmp_path / "about.md").write_text("# About the moss")
    sha256 = publish(run, pages=[tmp_path / "about.md"]).seal.sha256
    assert fleetcast("rerender", run, "--theme", "paper").returncode == 0
    assert fleetcast("verify", run, "--sha256", sha256).returncode == 0
    assert "About the moss" in (run / "site/index.html").read_text()


@pytest.mark.parametrize("harm", ["edited", "removed"])
def test_a_sealed_recording_that_was_harmed_is_not_sealed_over(finished_run, tmp_path, harm):
    run = shutil.copytree(finished_run, tmp_path / "run")
    archive, cast = seal(run).path.read_bytes(), run / "capture/_fleet/terminal.cast"
    if harm == "edited":
        cast.write_bytes(cast.read_bytes().replace(b"Moss", b"Boss"))
    else:
        shutil.rmtree(run / "capture")
    with pytest.raises(FleetcastError, match="changed or gone since the run was sealed"):
        seal(run)
    assert (run / "evidence/archive.zip").read_bytes() == archive


def test_counts_only_shows_no_written_question(finished_run, tmp_path):
    site = publish(shutil.copytree(finished_run, tmp_path / "run"), counts_only=True).site.path
    assert not [p for p in site.rglob("*") if p.is_file() and b"Question 1 of" in p.read_bytes()]
