import os
import shutil

import pandas as pd
import pyarrow.parquet as pq
import pytest
from filelock import FileLock
from helpers import cut_off, nonzero

import seston
from seston import SestonError
from seston.runs import writer

DRAWN = {
    ("cruise/station2", "copepod"): 5,
    ("cruise/station2", "diatom chain"): 3,
    ("cruise/station10", "centric diatom"): 40,
}


def test_a_run_counts_what_was_drawn(run):
    counts = seston.count(run)
    assert nonzero(counts) == DRAWN
    assert len(counts) == 2 * 7 and set(counts["status"]) == {"ok"}


def test_every_kind_of_output_holds_the_same_table(cruise, model, run, tmp_path):
    table = seston.classify(cruise, model).table()
    assert table.columns[:11].tolist() == [
        *("sample", "object", "label", "score", "best_guess", "reason"),
        *("width_px", "height_px", "acquisition", "weight", "picture_hash"),
    ]
    assert table["object"].tolist() == [f"{n:04d}.jpg" for n in [*range(1, 9), *range(1, 41)]]
    seston.classify(cruise, model, tmp_path / "t.parquet")
    seston.classify(cruise, model, tmp_path / "t.csv")
    seston.export(run, "csv", tmp_path / "exported.csv")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), table)
    assert (tmp_path / "t.csv").read_bytes() == (tmp_path / "exported.csv").read_bytes()


def test_stored_scores_add_up(run):
    for row in pq.read_table(run / "objects").to_pylist():
        assert sum(row["top_scores"]) + row["other_scores"] == pytest.approx(1, abs=0.002)


def test_unreadable_files_are_listed_and_mark_their_samples(cruise, model, tmp_path):
    cut_off(cruise / "station2/0003.jpg")
    (cruise / "lost").mkdir()
    (cruise / "lost/only.png").touch()
    result = seston.classify(cruise, model, tmp_path / "run")
    assert [line.split(":")[0] for line in result.unreadable] == [
        "cruise/lost/only.png",
        "cruise/station2/0003.jpg",
    ]
    samples = seston.count(result.path).groupby("sample", sort=False)
    assert samples["status"].first().tolist() == ["failed", "incomplete", "ok"]
    assert samples["count"].count().tolist() == [0, 7, 7]
    assert result.objects == 47


def test_repeating_does_only_what_is_new_or_changed(cruise, model, run):
    assert seston.classify(cruise, model, run).new_objects == 0
    shutil.copytree(cruise / "station2", cruise / "station3")
    (cruise / "station2/0001.jpg").unlink()
    result = seston.classify(cruise, model, run)
    assert (result.new_objects, result.objects, len(result.table())) == (15, 55, 55)


def test_a_file_that_could_not_be_read_is_tried_again(cruise, model, tmp_path):
    path = cruise / "station2/0001.jpg"
    content, status = path.read_bytes(), path.stat()
    for version, objects in [(bytes(len(content)), 47), (content, 48)]:
        path.write_bytes(version)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert seston.classify(cruise, model, tmp_path / "run").objects == objects


def test_a_run_cut_short_says_so_and_resumes(cruise, model, tmp_path, monkeypatch):
    add = writer.RunWriter.add

    def add_until_the_last_batch(self, batch):
        if batch.objects[-1].name == "0040.jpg":
            raise KeyboardInterrupt
        add(self, batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writer, "PART_ROWS", 1)
        patch.setattr(writer.RunWriter, "add", add_until_the_last_batch)
        seston.classify(cruise, model, tmp_path / "run")
    assert seston.count(tmp_path / "run")["status"].unique().tolist() == ["ok", "failed"]
    resumed = seston.classify(cruise, model, tmp_path / "run")
    assert resumed.new_objects == 8
    pd.testing.assert_frame_equal(resumed.table(), seston.classify(cruise, model).table())


def test_picked_files_add_up_and_never_widen(cruise, model, tmp_path):
    for name in ("0003.jpg", "0001.jpg"):
        seston.classify(cruise / "station2" / name, model, tmp_path / "run")
    relabelled = seston.classify(tmp_path / "run", model).table()
    assert relabelled["object"].tolist() == ["0001.jpg", "0003.jpg"]


def test_a_known_name_from_another_origin_is_refused(cruise, model, run, tmp_path):
    other = shutil.copytree(cruise, tmp_path / "other/cruise")
    assert "counts once" in seston.classify(other, model, run).notes[0]
    (other / "station2/0001.jpg").unlink()
    with pytest.raises(SestonError, match="pictures differ"):
        seston.classify(other, model, run)
    assert nonzero(seston.count(run)) == DRAWN


def test_a_moved_archive_is_recognised(cruise, model, run, tmp_path):
    moved = shutil.move(cruise, tmp_path / "drive/cruise")
    assert seston.classify(moved, model, run).new_objects == 0
    assert seston.export(run, "folders", tmp_path / "sorted").objects == 48


def test_another_model_needs_overwrite(cruise, model, run, tmp_path):
    other = shutil.copytree(model.folder, tmp_path / "other")
    (other / "model.json").write_text(
        (other / "model.json").read_text().replace("copepod", "krill")
    )
    with pytest.raises(SestonError, match="another model"):
        seston.classify(cruise, other, run)
    (run / "notes.txt").write_text("mine")
    seston.classify(run, other, run, overwrite=True)
    assert nonzero(seston.count(run))["cruise/station2", "krill"] == 5
    assert (run / "notes.txt").exists()


def test_a_users_table_is_never_replaced(cruise, model, tmp_path):
    (tmp_path / "mine.csv").write_text("a,b\n1,2\n")
    with pytest.raises(SestonError, match="replaces only"):
        seston.classify(cruise, model, tmp_path / "mine.csv", overwrite=True)
    for overwrite in (False, True):
        assert seston.classify(cruise, model, tmp_path / "t.csv", overwrite=overwrite).objects == 48


def test_a_second_writer_is_refused(cruise, model, run):
    with FileLock(run / ".lock"), pytest.raises(SestonError, match="Another seston"):
        seston.classify(cruise, model, run)
