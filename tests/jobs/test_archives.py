"""Jobs that are cut short, spread out, or left running."""

import errno
import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from instruments import NEW_BIN, grey, write_bin, write_flowcam

import seston
from seston import SestonError
from seston.inference.model import Model
from seston.jobs.watch import Watcher, follow
from seston.runs import writer
from seston.runs.run import Run

BINS = [f"D2025010{day}T000000_IFCB1" for day in range(1, 5)]


@pytest.fixture
def raw(tmp_path, random):
    for name in BINS:
        write_bin(tmp_path / "raw", grey(random, 100), name)
    return tmp_path / "raw"


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(writer, "PART_ROWS", 64)


def assert_same_tables(run, other):
    objects = [seston.export(r, "csv", r / "all.csv").path.read_bytes() for r in (run, other)]
    assert objects[0] == objects[1]
    pd.testing.assert_frame_equal(seston.count(run), seston.count(other))


def test_a_kill_at_each_step_of_writing_changes_nothing(raw, model, tmp_path, command):
    unbroken, run = seston.classify(raw, model, tmp_path / "unbroken").path, tmp_path / "run"
    before = (
        "import os, seston.runs.writer as w; w.PART_ROWS = 64; left, sync = [{}], os.fsync\n"
        "def fsync(file): left[0] -= 1; left[0] or os._exit(9); sync(file)\nos.fsync = fsync"
    )
    for syncs in (1, 4, 10, 11, 12, 13):
        ended = command("classify", raw, "-m", model.folder, "-o", run, before=before.format(syncs))
        assert ended.returncode == 9
    assert 0 < seston.classify(raw, model, run).new_objects < 400
    assert_same_tables(run, unbroken)
    assert not list(run.rglob("*.partial"))


def test_a_full_disk_stops_the_job_and_leaves_the_run_whole(
    raw, model, tmp_path, monkeypatch, small_parts
):
    unbroken, run = seston.classify(raw, model, tmp_path / "unbroken").path, tmp_path / "run"
    write, room = writer.pq.write_table, iter(range(6))

    def write_until_full(*arguments, **options):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(SestonError, match="The disk is full"):
        patch.setattr(writer.pq, "write_table", write_until_full)
        seston.classify(raw, model, run)
    assert set(seston.count(run)["status"]) == {"ok", "failed"}
    seston.classify(raw, model, run)
    assert_same_tables(run, unbroken)


def test_a_vanished_drive_is_an_error_and_no_damage(raw, model, tmp_path, monkeypatch, small_parts):
    unbroken, run = seston.classify(raw, model, tmp_path / "unbroken").path, tmp_path / "run"
    score, calls = Model.score, iter(range(99))

    def score_and_unplug(*arguments):
        if next(calls) == 6:
            raw.rename(tmp_path / "away")
        return score(*arguments)

    with monkeypatch.context() as patch, pytest.raises(SestonError, match="has vanished"):
        patch.setattr(Model, "score", score_and_unplug)
        seston.classify(raw, model, run)
    assert not any(sample.unreadable for sample in Run(run).samples.values())
    (tmp_path / "away").rename(raw)
    assert seston.classify(raw, model, run).new_objects < 400
    assert_same_tables(run, unbroken)


def test_a_cluster_gives_the_same_tables_for_every_format(raw, cruise, model, tmp_path, random):
    write_bin(raw, grey(random, 1100)).with_suffix(".hdr").unlink()
    write_flowcam(raw / "flowcam", list(random.integers(0, 256, (3, 9, 9, 3), np.uint8)))
    seston.export(seston.classify(cruise, model, tmp_path / "c").path, "ecotaxa", raw / "e.zip")
    (raw / "loose").mkdir()
    shutil.copy(cruise / "station2/0001.jpg", raw / "loose")
    (raw / "loose/bad.png").touch()
    local, spread = (
        seston.classify(raw, model, tmp_path / str(cluster), cluster=cluster, measure=True)
        for cluster in (None, "local")
    )
    assert spread.objects == 1552 and spread.unreadable == local.unreadable
    assert_same_tables(local.path, spread.path)


def test_a_missing_device_is_an_error(cruise, model):
    with pytest.raises(SestonError, match="There is no device 'cuda:99' here"):
        seston.classify(cruise, model.folder, device="cuda:99")


def names(watcher, *moments):
    return [sample.name for now in moments for sample in watcher.look(now)]


@pytest.mark.parametrize("cut", [".adc", ".roi", ".adc .roi"])
def test_a_half_written_bin_waits_until_it_is_whole(tmp_path, random, cut):
    adc = write_bin(tmp_path, [np.zeros((4, 4), np.uint8)] * 100)
    whole = {suffix: adc.with_suffix(suffix).read_bytes() for suffix in cut.split()}
    halves = {".adc": b"".join(adc.read_bytes().splitlines(True)[:50]), ".roi": bytes(800)}
    for suffix in whole:
        adc.with_suffix(suffix).write_bytes(halves[suffix])
    watcher = Watcher([tmp_path])
    assert names(watcher, 0, 5, 1200) == []
    for suffix, content in whole.items():
        adc.with_suffix(suffix).write_bytes(content)
    assert names(watcher, 1201) == [] and names(watcher, 1203, 1205, 9999) == [NEW_BIN]


def test_a_folder_is_taken_when_it_is_quiet_and_again_when_it_grows(cruise):
    watcher = Watcher([cruise])
    assert names(watcher, 0, 30) == [] and len(names(watcher, 61, 200)) == 2
    shutil.copy(cruise / "station2/0001.jpg", cruise / "station2/more.jpg")
    assert names(watcher, 201, 300) == ["cruise/station2"]


def test_one_bad_sample_does_not_hold_up_the_others(raw, monkeypatch, capsys):
    added, clock = [], [0]

    def add(samples):
        if any(sample.name == BINS[1] for sample in samples):
            raise SestonError("It clashes.")
        added.extend(sample.name for sample in samples)

    def sleep(seconds):
        clock[0] += 2
        if clock[0] > 20:
            raise KeyboardInterrupt

    monkeypatch.setattr(
        "seston.jobs.watch.time", SimpleNamespace(monotonic=lambda: clock[0], sleep=sleep)
    )
    with pytest.raises(KeyboardInterrupt):
        follow(Watcher([raw]), add, lambda: None)
    assert added == [BINS[0], *BINS[2:]] and capsys.readouterr().err.count("It clashes") == 1


def test_watching_counts_new_bins_across_a_restart(tmp_path, random, model):
    (raw := tmp_path / "raw").mkdir()
    counts = tmp_path / "run/counts.csv"
    line = [sys.executable, "-m", "seston", "classify", raw, "-m", model.folder, "--watch"]
    for name in BINS[:2]:
        with subprocess.Popen([*line, "-o", counts.parent]) as watching:
            try:
                write_bin(raw / name[:9], grey(random, 10), name)
                deadline = time.monotonic() + 90
                while not (counts.exists() and name in counts.read_text("utf-8")):
                    assert watching.poll() is None and time.monotonic() < deadline
                    time.sleep(0.1)
                with pytest.raises(SestonError, match="Another seston is writing"):
                    seston.classify(raw, model, counts.parent)
                assert len(seston.audit(counts.parent, 2)) == 2
            finally:
                watching.kill()
    assert pd.read_csv(counts)["count"].sum() == 20
