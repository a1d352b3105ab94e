import pytest
from msgspec.structs import replace

from fleetcast.capture import read_frames, read_record, save_cells, screen_at, wall
from fleetcast.capture.folder import CELLS, write_record
from fleetcast.capture.walls import check_wall
from fleetcast.errors import InputError
from tests.capture.casts import files_in, write_capture


@pytest.fixture
def captures(tmp_path):
    return {
        "Ada": write_capture(tmp_path / "t.a", [(1, "first")], (9, 1), started_ms=5000),
        "日本語日本": write_capture(tmp_path / "t.b", [(1, "日本")], (6, 1), started_ms=7000),
        "Cy": write_capture(tmp_path / "t.c", [(1, "third")], (9, 1), started_ms=6990),
    }


def problems_of(folder):
    def open_file(capture, name):
        return (folder.parent / capture / name).open("rb")

    with (folder / CELLS).open("rb") as cells:
        return [problem.message for problem in check_wall(read_record(folder), cells, open_file)]


def test_terminals_are_labelled_tiled_and_on_one_clock(captures, tmp_path):
    record = wall(captures, tmp_path / "wall")
    assert (record.started_ms, [t.capture for t in record.tiles]) == (5000, ["t.a", "t.b", "t.c"])
    assert [frame.t_ms for frame in read_frames(save_cells(tmp_path / "wall"))] == [0, 1000, 3000]
    assert screen_at(tmp_path / "wall")[0].text() == [
        "╭─ Ada ───╮╭─ 日本語─╮",
        "│first    ││日本     │",
        "╰─────────╯╰─────────╯",
        "╭─ Cy ────╮",
        "│third    │",
        "╰─────────╯",
    ]
    assert screen_at(tmp_path / "wall", 2.98)[0].text()[4] == "│         │"


def test_many_large_terminals_are_cropped_to_their_last_rows(tmp_path):
    lines = [(1, "\r\n".join(map(str, range(99))))]
    one = write_capture(tmp_path / "one", lines, (200, 100))
    record = wall({f"agent {n}": one for n in range(50)}, tmp_path / "wall")
    assert record.cols <= 1000
    assert record.rows <= 500
    assert "\n".join(screen_at(tmp_path / "wall")[0].text()).count("│98 ") == 50


def test_a_wall_is_derived_again(captures, tmp_path):
    out = tmp_path / "wall"
    record = wall(captures, out)
    assert problems_of(out) == []
    write_record(
        out, replace(record, tiles=(replace(record.tiles[0], label="Bo"), *record.tiles[1:]))
    )
    assert problems_of(out) == ["frame 0, at 0 ms, is not what the recording gives"]
    write_record(out, record)
    save_cells(write_capture(tmp_path / "t.a", [(1, "first, and more")], started_ms=5000))
    assert problems_of(out) == ["was composed from another version of t.a"]
    wall(captures, out)
    assert problems_of(out) == []
    (tmp_path / "t.c" / CELLS).unlink()
    assert problems_of(out) == ["shows the capture t.c, which cannot be read"]


def test_a_capture_is_never_overwritten_by_a_wall(captures):
    before = files_in(captures["Ada"])
    with pytest.raises(InputError, match="other than a wall"):
        wall(captures, captures["Ada"])
    assert files_in(captures["Ada"]) == before
