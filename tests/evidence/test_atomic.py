import pytest

from fleetcast.evidence.atomic import recover_folder, replacing_file, replacing_folder


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(RuntimeError), replacing_file(tmp_path / "a") as file:
        file.write(b"new")
        raise RuntimeError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    with replacing_folder(tmp_path / "site") as new:
        (new / "first").touch()
    with pytest.raises(RuntimeError), replacing_folder(tmp_path / "site") as new:
        (new / "second").touch()
        raise RuntimeError
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["first", "site"]
    with replacing_folder(tmp_path / "site") as new:
        (new / "third").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["site", "third"]


def test_a_kill_between_the_renames_is_undone(tmp_path):
    (tmp_path / ".site.previous").mkdir()
    recover_folder(tmp_path / "site")
    assert [path.name for path in tmp_path.iterdir()] == ["site"]
