"""SIGTERM between the stages of `publish`."""

import shutil

import psutil
import pytest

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
