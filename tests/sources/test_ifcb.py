import shutil

import numpy as np
import pytest
from helpers import cut_off
from hypothesis import given
from hypothesis import strategies as st
from instruments import NEW_BIN, OLD_BIN, grey, pictures_of, write_annotations, write_bin
from PIL import Image

import seston
from seston.datasets.labelled import read_labelled
from seston.sources import find_samples

SHAPES = st.none() | st.tuples(st.integers(1, 30), st.integers(1, 30))
OTHER_BIN = "D20240507T000000_IFCB101"
ML_OF_200_TRIGGERS = 0.25 * (1200 - 20) / 60


@given(st.lists(SHAPES, min_size=1, max_size=12), st.sampled_from([NEW_BIN, OLD_BIN]))
def test_random_bins_read_back_under_their_line_numbers(tmp_path_factory, shapes, name):
    random = np.random.default_rng(0)
    pictures = [shape and random.integers(0, 256, shape, np.uint8) for shape in shapes]
    (sample,) = find_samples(write_bin(tmp_path_factory.mktemp("bin"), pictures, name))
    expected = {f"{name}_{n:05d}": p for n, p in enumerate(pictures, 1) if p is not None}
    read = pictures_of(sample)
    assert list(read) == list(expected) and len(sample) == len(expected)
    assert all((read[key] == expected[key][..., None]).all() for key in read)


@pytest.mark.parametrize(
    ("name", "x", "shapes"),
    [(OLD_BIN, 7, [(15, 17)]), (OLD_BIN, 8, [(10, 10)] * 2), (NEW_BIN, 7, [(10, 10)] * 2)],
)
def test_only_old_bins_stitch_images_that_overlap_by_over_two_pixels(tmp_path, name, x, shapes):
    halves = [np.full((10, 10), 100, np.uint8), np.full((10, 10), 200, np.uint8)]
    (sample,) = find_samples(write_bin(tmp_path, halves, name, boxes=[(1, 0, 0), (1, x, 5)]))
    read = list(pictures_of(sample).values())
    assert [picture.shape[:2] for picture in read] == shapes
    assert read[0].min() == 100 and read[-1][-1, -1, 0] == 200


@pytest.mark.parametrize(
    ("header", "source"),
    [
        ({}, "header"),
        ({"runTime": 7900}, "header and ADC"),
        ({"runTime": 600}, "header and ADC"),
        ({"inhibitTime": 500}, "header and ADC"),
        ({"runTime": "", "inhibitTime": "?"}, "ADC"),
        ({"RunFastFactor": 5, "runSampleFast": "False"}, "header"),
    ],
)
def test_the_volume_survives_a_wrong_header(tmp_path, random, header, source):
    row = seston.inspect(write_bin(tmp_path, grey(random, 200), header=header)).iloc[0]
    assert (row["volume_ml"], row["volume_source"]) == (pytest.approx(ML_OF_200_TRIGGERS), source)


@pytest.mark.parametrize(("triggers", "seconds"), [(3, 1200), (200, 600)])
def test_a_long_silence_is_believed_only_in_clear_water(tmp_path, random, triggers, seconds):
    path = write_bin(tmp_path, grey(random, triggers), seconds=600, header={"runTime": 1200})
    assert seston.inspect(path)["volume_ml"][0] == pytest.approx((seconds - triggers / 10) / 240)


@pytest.mark.parametrize("ending", ["0,0", "1200", "1", "9999.0,0.3"])
def test_the_volume_survives_a_damaged_last_line(tmp_path, random, ending):
    path = write_bin(tmp_path, grey(random, 200))
    path.write_text(path.read_text().rstrip().removesuffix("1200.0,20.0") + ending)
    for _ in ("with its header", "without"):
        row = seston.inspect(path).iloc[0]
        assert (row["objects"], row["volume_ml"]) == (200, pytest.approx(ML_OF_200_TRIGGERS))
        path.with_suffix(".hdr").write_text("")


def test_a_clock_that_carried_on_from_the_last_run_is_set_back(tmp_path, random):
    path = write_bin(tmp_path, grey(random, 200), header={"runTime": 6200, "inhibitTime": 320})
    rows = [line.split(",") for line in path.read_text().split()]
    late = [[*row[:-2], str(float(row[-2]) + 5000), str(float(row[-1]) + 300)] for row in rows]
    path.write_text("\n".join(map(",".join, late)))
    assert seston.inspect(path)["volume_ml"][0] == pytest.approx(ML_OF_200_TRIGGERS)


def test_fast_runs_and_old_bins_have_their_own_arithmetic(tmp_path, random):
    write_bin(
        tmp_path, grey(random, 10), seconds=240, header={"runSampleFast": 1, "RunFastFactor": 5}
    )
    write_bin(tmp_path, grey(random, 10), OLD_BIN)
    volumes = seston.inspect(tmp_path)["volume_ml"].tolist()
    assert volumes == pytest.approx([5 * 239 / 240, (1200 - 9 * 0.1 - 0.073) / 240])


def test_a_stale_gps_fix_is_not_a_position(tmp_path, random):
    fix = {
        "gpsLatitude": 58.2,
        "gpsLongitude": 11.4,
        "gpsTimeFromFix": "May/06/2024 07:20:00.00 UTC",
    }
    for name in (NEW_BIN, OTHER_BIN):
        write_bin(tmp_path, grey(random, 2), name, header=fix)
    assert [sample.facts.latitude for sample in find_samples(tmp_path)] == [58.2, None]


def test_beads_and_aborted_runs_are_listed_but_an_empty_sea_counts_as_zero(tmp_path, random, model):
    names = [f"D2024010{day}T000000_IFCB101" for day in (1, 2, 3, 4)]
    write_bin(tmp_path / "raw", grey(random, 3), names[0], header={"runType": "BEADS"})
    write_bin(tmp_path / "raw", grey(random, 3), names[1], header={"runBeads": True})
    write_bin(tmp_path / "raw", [], names[2], seconds=0.6)
    write_bin(tmp_path / "raw", [], names[3])
    assert seston.inspect(tmp_path / "raw")["status"].tolist() == ["left out"] * 3 + ["ok"]
    counts = seston.count(seston.classify(tmp_path / "raw", model, tmp_path / "run").path)
    assert set(counts["sample"]) == {names[3]} and set(counts["objects_per_l"]) == {0}
    assert "calibration run" in (tmp_path / "run/report.html").read_text()


def damage_a_line(adc):
    lines = adc.read_text().splitlines()
    adc.write_text("\n".join([*lines[:3], "4,\0\0\0", *lines[4:]]))


def move_an_offset(adc):
    rows = [line.split(",") for line in adc.read_text().split()]
    rows[2][17] = "99999999999"
    adc.write_text("\n".join(map(",".join, rows)))


@pytest.mark.parametrize(
    ("damage", "status", "cause"),
    [
        (lambda adc: cut_off(adc.with_suffix(".roi")), "incomplete", "beyond the end"),
        (move_an_offset, "incomplete", "_00003: it lies beyond the end"),
        (damage_a_line, "incomplete", "_00004: its line"),
        (lambda adc: adc.write_bytes(adc.read_bytes()[:-30]), "incomplete", "_00040: its line"),
        (cut_off, "failed", "table is cut off"),
        (lambda adc: adc.with_suffix(".roi").unlink(), "failed", "lacks"),
        (lambda adc: adc.unlink(), "failed", "lacks"),
    ],
)
def test_a_damaged_bin_is_named_and_the_others_go_on(
    tmp_path, random, model, damage, status, cause
):
    pictures, raw, run = grey(random, 40), tmp_path / "raw", tmp_path / "run"
    damage(write_bin(raw, pictures))
    write_bin(raw, grey(random, 2), OTHER_BIN)
    assert cause in seston.classify(raw, model, run).unreadable[0]
    counts = seston.count(run).groupby("sample").first()
    assert counts["status"].tolist() == [status, "ok"]
    assert counts["objects_per_l"].isna().tolist() == [True, False]
    write_bin(raw, pictures)
    mended = seston.classify(raw, model, run)
    assert (mended.objects, mended.unreadable) == (42, [])


def test_a_backup_counts_once_and_stands_in_for_a_damaged_copy(tmp_path, random, model):
    write_bin(tmp_path / "raw/a", grey(random, 4))
    for backup in "bc":
        shutil.copytree(tmp_path / "raw/a", tmp_path / "raw" / backup)
    (tmp_path / f"raw/a/{NEW_BIN}.roi").unlink()
    result = seston.classify(tmp_path / "raw", model)
    repeats = sum("counts once" in note for note in result.notes)
    assert (result.objects, repeats, result.unreadable) == (4, 2, [])


def test_manual_labels_train_and_outrank_predictions(tmp_path, random, model):
    write_bin(tmp_path / "data/raw", [None, *grey(random, 4)])
    write_annotations(tmp_path / "data/manual", [None, "egg", "unclassified", None, "cyst"])
    table = read_labelled(tmp_path / "data").table
    assert table[["label", "sample"]].to_numpy().tolist() == [["egg", NEW_BIN], ["cyst", NEW_BIN]]
    objects = seston.classify([tmp_path / "data/raw", tmp_path / "data/manual"], model).table()
    assert objects["validated"].tolist() == [True, False, False, True]
    assert objects["label"][objects["validated"]].tolist() == ["egg", "cyst"]
    cut_off(tmp_path / f"data/manual/{NEW_BIN}.mat")
    assert ".mat is damaged" in seston.classify(tmp_path / "data", model).unreadable[0]


def test_an_image_under_a_pixel_wide_is_unreadable(tmp_path, model):
    path = write_bin(tmp_path, [np.zeros((9, width), np.uint8) for width in (17, 18, 19)])
    path.write_text(path.read_text().replace(",18,9,", ",0.5,9,"))
    (lost,) = seston.classify(tmp_path, model).unreadable
    assert "00002" in lost and "damaged" in lost


def test_exported_pictures_keep_their_bin_as_their_group(tmp_path):
    for label, name in [("egg", NEW_BIN), ("cyst", OLD_BIN)]:
        (tmp_path / label).mkdir()
        Image.new("L", (9, 9)).save(tmp_path / label / f"{name}_00007.png")
    assert read_labelled(tmp_path).table["sample"].tolist() == [OLD_BIN, NEW_BIN]


def test_a_renamed_bin_is_reported_and_not_skipped(tmp_path, random):
    write_bin(tmp_path, grey(random, 2))
    write_bin(tmp_path, grey(random, 2), "Dock 3")
    assert seston.inspect(tmp_path)["status"].tolist() == ["ok", "failed"]
