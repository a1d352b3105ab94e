import pytest

from fleetcast.render import Style, read_manifest
from tests.capture.casts import GREETING, write_cast
from tests.cli.commands import invoke


def render(*arguments):
    return invoke("render", *arguments)


def test_files_are_listed_and_a_missing_character_is_named(tmp_path):
    cast, out = write_cast(tmp_path / "a.cast", [(1, "\U00013000")]), tmp_path / "out"
    result = render(cast, "--out", out, "--font-size", 12, "--theme", "ember", "--caption", "Hi")
    assert result.stdout.split() == [
        str(out / n) for n in ("video.mp4", "final.png", "manifest.json")
    ]
    assert "no font has U+13000 EGYPTIAN HIEROGLYPH A001" in result.stderr
    assert read_manifest(out).style == Style(font_size=12, theme="ember", caption="Hi")


def test_a_moment_is_the_picture_that_a_recording_ending_there_has(tmp_path):
    cast = write_cast(tmp_path / "a.cast")
    render(cast, "--at", 2, "--out", tmp_path / "moment.PNG")
    render(cast, "--at", 2, "--out", tmp_path / "out")
    render(write_cast(tmp_path / "b.cast", GREETING[:2]), "--out", tmp_path / "out")
    names = ("moment.PNG", "out/at-2.000s.png", "out/final.png")
    assert len({(tmp_path / name).read_bytes() for name in names}) == 1
    assert render(cast, "--out", tmp_path / "out/final.png").exit_code == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--theme", "neon"], "choose from auto, harbor"),
        (["--font-size", "0"], "4 to 96"),
        (["--font", "absent.ttf"], "absent.ttf: no such font"),
        (["--caption", "x" * 9999], "limit"),
    ],
)
def test_bad_options_write_nothing(tmp_path, options, cause):
    result = render(write_cast(tmp_path / "a.cast"), "--out", tmp_path / "out", *options)
    assert (result.exit_code, [path.name for path in tmp_path.iterdir()]) == (2, ["a.cast"])
    assert cause in result.stderr
