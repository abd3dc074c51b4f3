import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import cut_off
from hypothesis import given
from hypothesis import strategies as st
from instruments import ecotaxa_files, grey, pictures_of, write_files, write_zip

import seston
from seston import SestonError
from seston.datasets.labelled import read_labelled
from seston.runs.decisions import Decision, record
from seston.sources import find_samples
from seston.sources.ecotaxa.scale_bars import without_scale_bar

NAMES = st.text("abcéøµ<01 -", min_size=1, max_size=8).map(lambda text: f"a{text}z")
ZOOSCAN = {"acq_instrument": "zooscan", "sample_tot_vol": "20,5"}
PLANKTOSCOPE = {
    "sample_total_volume": 200,
    "sample_concentrated_sample_volume": 50,
    "sample_dilution_factor": 0.5,
    "acq_volume": 9,
    "process_pixel": 0.75,
}


def per_litre(inputs, model, run, **options):
    counts = seston.count(seston.classify(inputs, model, run).path, **options)
    return counts["objects_per_l"].sum(min_count=1)


@given(
    st.lists(
        st.tuples(NAMES, st.sampled_from(["validated", "predicted", "dubious"])),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(["utf-8", "utf-8-sig", "latin-1"]),
    st.booleans(),
    st.sampled_from(["zip", "nested", "folder"]),
)
def test_random_tables_read_back(tmp_path_factory, annotations, encoding, types, packing):
    folder, pictures = (
        tmp_path_factory.mktemp("in"),
        grey(np.random.default_rng(0), len(annotations)),
    )
    rows = [
        {"object_annotation_category": label, "object_annotation_status": status}
        for label, status in annotations
    ]
    files = ecotaxa_files(rows, pictures, encoding, types)
    if packing == "nested":
        files = {"a_Images.zip": write_zip(folder / "a.zip", files).read_bytes()}
    write_files(folder, files) if packing == "folder" else write_zip(folder / "a.zip", files)
    (sample,) = find_samples(folder)
    assert [item.validation and item.validation.label for item in sample.objects()] == [
        label if status == "validated" else None for label, status in annotations
    ]
    assert all(
        map(
            np.array_equal,
            (p[..., 0] for p in pictures_of(sample).values()),
            pictures,
            strict=True,
        )
    )


@pytest.mark.parametrize(
    ("date", "time", "clock"),
    [
        ("20140420", "420", "04:20:00"),
        ("2014-04-20", "93804", "09:38:04"),
        ("20140420", "13:01:02", "13:01:02"),
    ],
)
def test_times_positions_and_placeholders(tmp_path, random, date, time, clock):
    row = {"object_date": date, "object_time": time, "object_lat": "43°30 0", "object_lon": "-7,25"}
    row |= {
        "object_depth_min": 99999,
        "acq_sub_part": 2,
        "sample_tot_vol": 99999,
        "process_pixel": 0.9,
    }
    facts = find_samples(write_files(tmp_path, ecotaxa_files([row], grey(random, 1))))[0].facts
    assert f"{facts.time:%F %T}" == f"2014-04-20 {clock}"
    assert (facts.latitude, facts.longitude) == (43.5, -7.25)
    assert facts.depth_m is facts.volume_ml is facts.microns_per_pixel is None


def test_an_object_with_several_images_counts_once_by_its_first(tmp_path, random):
    rows, pictures = [{"object_id": "one", "img_rank": rank} for rank in (1, 0)], grey(random, 2)
    (sample,) = find_samples(write_files(tmp_path, ecotaxa_files(rows, pictures)))
    assert len(sample) == 1 and np.array_equal(pictures_of(sample)["one"][..., 0], pictures[1])


def test_zooscan_fractions_are_weighted_apart_and_then_added(tmp_path, random, model):
    for fraction, split, count in [("d1", 4, 3), ("d2", 64, 2)]:
        rows = [ZOOSCAN | {"acq_id": fraction, "acq_sub_part": split}] * count
        write_files(tmp_path / "in" / fraction, ecotaxa_files(rows, grey(random, count)))
    run = tmp_path / "run"
    assert per_litre(tmp_path / "in", model, run) == pytest.approx((3 * 4 + 2 * 64) / 20_500)
    assert seston.count(run)["objects_per_m3"].sum() == pytest.approx(140 / 20.5)
    assert seston.classify(run, model).table()["object"].is_unique
    with pytest.raises(SestonError, match="holds both"):
        seston.classify(tmp_path / "in/d1", model, run)


@pytest.mark.parametrize("splits", [["nan"], [4, ""]])
def test_an_unknown_split_is_never_taken_as_one(tmp_path, random, model, splits):
    rows = [ZOOSCAN | {"acq_id": n, "acq_sub_part": split} for n, split in enumerate(splits)]
    write_zip(tmp_path / "a.zip", ecotaxa_files(rows, grey(random, len(rows))))
    assert np.isnan(per_litre(tmp_path / "a.zip", model, tmp_path / "run"))


def test_planktoscope_acquisitions_pool_their_volumes(tmp_path, random, model):
    for acquisition, imaged, count in [("a", 0.5, 3), ("b", 1.5, 5)]:
        rows = [PLANKTOSCOPE | {"acq_id": acquisition, "acq_imaged_volume": imaged}] * count
        write_zip(tmp_path / f"in/{acquisition}.zip", ecotaxa_files(rows, grey(random, count)))
        found = per_litre(tmp_path / "in", model, tmp_path / "run")
    assert found == pytest.approx(8 * 50 / (2 * 200 * 0.5))
    assert seston.inspect(tmp_path / "in")["microns_per_pixel"].tolist() == [0.75]


@pytest.mark.parametrize(
    "declaration", [{"whole": True}, {"samples": pd.DataFrame({"sample": ["s"], "whole": "yes"})}]
)
def test_an_export_has_concentrations_only_once_declared_whole(
    tmp_path, random, model, declaration
):
    row = ZOOSCAN | {
        "acq_sub_part": 41,
        "object_annotation_status": "validated",
        "object_annotation_category": "egg",
    }
    export, run = (
        write_zip(tmp_path / "a.zip", ecotaxa_files([row], grey(random, 1))),
        tmp_path / "run",
    )
    assert np.isnan(per_litre(export, model, run))
    assert "not declared whole" in seston.count(run)["note"][0]
    assert per_litre(export, model, run, **declaration) == per_litre(export, model, run) == 0.002


def test_only_validated_labels_train_and_a_later_review_outlasts_them(tmp_path, random, model):
    rows = [
        {"object_annotation_status": status, "object_annotation_category": "egg<other"}
        for status in ("validated", "predicted", "dubious")
    ]
    export, run = (
        write_zip(tmp_path / "a.zip", ecotaxa_files(rows, grey(random, 3))),
        tmp_path / "run",
    )
    assert read_labelled(export).table["path"].tolist() == ["s/o0"]
    objects = seston.classify(export, model, run).table()
    assert (objects["label"] == "egg<other").tolist() == [True, False, False]
    record(run, [Decision("s", "o0", objects["picture_hash"][0], "cyst")], "review")
    assert seston.classify(export, model, run, overwrite=True).table()["label"][0] == "cyst"


def test_a_copy_counts_once_and_a_namesake_is_refused(tmp_path, random):
    first = write_zip(tmp_path / "a.zip", ecotaxa_files([{}] * 2, grey(random, 2)))
    shutil.copy(first, tmp_path / "b.zip")
    assert seston.inspect(tmp_path)["objects"].tolist() == [2]
    write_zip(tmp_path / "b.zip", ecotaxa_files([{}] * 2, grey(random, 2)))
    with pytest.raises(SestonError, match="would both be"):
        seston.inspect(tmp_path)


@pytest.mark.parametrize(("footer", "light"), [(31, True), (22, True), (31, False)])
def test_a_scale_bar_is_cut_off_and_nothing_else_is(footer, light):
    picture = np.full((40 + footer, 60, 3), 255, np.uint8)
    picture[10:40, 20:40] = 30
    bare = picture[:45].copy()
    picture[-15:-8, 9:30:3] = picture[-6:-4, 9:50] = 0
    picture, bare = (image if light else 255 - image for image in (picture, bare))
    assert np.array_equal(without_scale_bar(picture), picture[:40])
    assert np.array_equal(without_scale_bar(bare), bare)


def with_table(content):
    return lambda path, files: write_zip(
        path, files | {"ecotaxa_table.tsv": content(files["ecotaxa_table.tsv"])}
    )


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path, files: cut_off(write_zip(path, files)), "cut off"),
        (lambda path, files: write_zip(path, files | {"../evil.png": b""}), "outside"),
        (with_table(lambda table: table.replace(b"images/1", b"/etc/1")), "outside"),
        (with_table(lambda table: table[:-8]), "cut off"),
        (with_table(lambda table: table + bytes(2**26)), "past its limit"),
        (with_table(lambda table: table.replace(b"object_id", b"id")), "no object_id"),
    ],
)
def test_a_damaged_zip_is_named_and_the_others_go_on(tmp_path, random, model, write, cause):
    files, run = ecotaxa_files([{}] * 2, grey(random, 2)), tmp_path / "run"
    write(tmp_path / "in/bad.zip", files)
    write_zip(tmp_path / "in/good.zip", ecotaxa_files([{"sample_id": "t"}], grey(random, 1)))
    result = seston.classify(tmp_path / "in", model, run)
    assert (
        result.objects == 1 and "bad.zip" in result.unreadable[0] and cause in result.unreadable[0]
    )
    assert set(seston.count(run)["status"]) == {"failed", "ok"}
    write_zip(tmp_path / "in/bad.zip", files)
    assert seston.classify(tmp_path / "in", model, run).unreadable == []


def test_lines_may_end_as_on_an_old_mac(tmp_path, random):
    files = ecotaxa_files([{}] * 2, grey(random, 2))
    files["ecotaxa_table.tsv"] = b"\r".join(files["ecotaxa_table.tsv"].splitlines())
    write_zip(tmp_path / "a.zip", files)
    assert seston.inspect(tmp_path)[["objects", "status"]].to_numpy().tolist() == [[2, "ok"]]
