import pytest

from tests.capture.casts import write_capture, write_cast
from tests.cli.commands import invoke


@pytest.mark.parametrize(
    ("options", "printed"),
    [
        ([], "one\ntwo\nthree\n\n"),
        (["--at", "1.499"], "one\n\n\n\n"),
        (["--at", "1.5", "--ansi"], "one\n\x1b[1;32mtwo\x1b[0m\n\n\n"),
    ],
)
def test_a_capture_and_a_cast_print_a_line_per_row(tmp_path, options, printed):
    for source in (write_capture(tmp_path / "capture"), write_cast(tmp_path / "Démo 1.CAST")):
        result = invoke("text", source, *options)
        assert (result.exit_code, result.stdout) == (0, printed)


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), ("", "not a capture")])
def test_something_else_is_refused(tmp_path, name, cause):
    result = invoke("text", tmp_path / name)
    assert result.exit_code == 2
    assert cause in result.stderr
