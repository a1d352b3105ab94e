import pytest

from fleetcast.publish import seal
from tests.cli.commands import invoke
from tests.runs import make_run
from tests.site.samples import supplied_files


def test_site_takes_its_options_and_says_what_it_kept_and_dropped(tmp_path):
    run, own = make_run(tmp_path), supplied_files(tmp_path / "own")
    unsealed = invoke("site", run)
    assert unsealed.exit_code == 2
    assert "`fleetcast seal` makes it" in unsealed.stderr
    assert not (run / "site").exists()

    seal(run)
    files = ["--page", own["pages"][1], "--benchmark", own["benchmarks"][0]]
    first = invoke("site", run, "--counts-only", *files)
    assert (first.exit_code, first.stdout, first.stderr) == (
        0,
        f"Site: {run}/site/index.html\n",
        "",
    )
    assert (run / "site/pages/field-notes.html").exists()
    assert (run / "site/benchmarks.html").exists()

    again = invoke("site", run)
    assert "Field notes.md, walls.json" in again.stderr
    assert "counts and hashes only" in again.stderr
    assert invoke("site", run, "--with-text").stderr == ""


@pytest.mark.parametrize("command", ["site", "publish"])
@pytest.mark.parametrize("name", ["absent", "file", "folder"])
def test_what_is_not_a_run_is_refused_and_left_alone(tmp_path, command, name):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "folder").mkdir()
    result = invoke(command, tmp_path / name)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"fleetcast: {tmp_path / name}")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder"]
