import pytest

from seston import SestonError
from seston.common.outputs import OutputFolder


def write(folder, *names, overwrite=False, kind="model"):
    with OutputFolder(folder, kind, overwrite).staging() as staged:
        for name in names:
            (staged / name).parent.mkdir(exist_ok=True)
            (staged / name).write_text("new")


def test_overwrite_replaces_our_files_and_keeps_the_users(tmp_path):
    write(tmp_path / "out", "a", "old/b")
    (tmp_path / "out/notes.txt").write_text("mine")
    with pytest.raises(SestonError, match="--overwrite"):
        write(tmp_path / "out", "a")
    write(tmp_path / "out", "a", "c", overwrite=True)
    assert sorted(p.name for p in tmp_path.glob("out/[!.]*")) == ["a", "c", "notes.txt"]


def test_a_users_file_of_the_same_name_is_never_replaced(tmp_path):
    (tmp_path / "a").write_text("mine")
    with pytest.raises(SestonError, match="replaces only"):
        write(tmp_path, "a", overwrite=True)
    assert (tmp_path / "a").read_text() == "mine"


def test_one_commands_output_is_not_replaced_by_anothers(tmp_path):
    write(tmp_path / "out", "model.onnx")
    with pytest.raises(SestonError, match="holds seston's model"):
        write(tmp_path / "out", "metrics.json", overwrite=True, kind="evaluation")
    assert (tmp_path / "out/model.onnx").exists()


def test_a_failure_leaves_nothing_behind(tmp_path):
    with pytest.raises(ZeroDivisionError), OutputFolder(tmp_path / "o", "x", False).staging() as s:
        (s / "a").write_text(str(1 / 0))
    assert not list(tmp_path.iterdir())
