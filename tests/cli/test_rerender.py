from fleetcast.render import Style, read_manifest, read_rerenders
from tests.cli.commands import invoke
from tests.render.renders import rendered_run


def test_options_not_given_stay_and_a_site_that_cannot_follow_is_named(tmp_path):
    rendered_run(tmp_path)
    folder = tmp_path / "render/reef"
    result = invoke("rerender", folder, "--theme", "paper")
    assert (result.exit_code, result.stderr) == (0, "")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").touch()
    result = invoke("rerender", folder, "--caption", "", "--reason", "why")
    assert f"`fleetcast site {tmp_path.resolve()}`" in result.stderr
    assert read_manifest(folder).style == Style(theme="paper")
    assert [record.reason for record in read_rerenders(tmp_path)] == ["not given", "why"]


def test_a_folder_that_is_no_render_is_refused(tmp_path):
    result = invoke("rerender", tmp_path)
    assert result.exit_code == 2
    assert "not a render folder" in result.stderr
