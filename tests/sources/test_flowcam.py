import numpy as np
import pandas as pd
import pytest
from helpers import cut_off
from hypothesis import given
from hypothesis import strategies as st
from instruments import pictures_of, write_flowcam
from PIL import Image

import seston
from seston.sources import find_samples
from seston.sources.flowcam import collages

SHAPES = st.tuples(st.integers(1, 40), st.integers(1, 40), st.just(3))


@pytest.fixture
def pictures(random):
    return list(random.integers(0, 256, (7, 20, 30, 3), np.uint8))


@given(st.lists(SHAPES, min_size=1, max_size=7), st.sampled_from(["run.lst", "export.csv", None]))
def test_random_runs_read_back_from_either_table(tmp_path_factory, shapes, removed):
    pictures = [np.random.default_rng(0).integers(0, 256, shape, np.uint8) for shape in shapes]
    folder = write_flowcam(tmp_path_factory.mktemp("run"), pictures)
    if removed:
        (folder / removed).unlink()
    (sample,) = find_samples(folder)
    read, facts = pictures_of(sample), sample.facts
    assert list(read) == [str(n + 1) for n in range(len(shapes))]
    assert all(map(np.array_equal, read.values(), pictures, strict=True))
    assert (sample.name, facts.volume_ml, facts.microns_per_pixel, facts.time) == (
        "run",
        0.25,
        0.5,
        None,
    )


def test_each_collage_is_decoded_once(tmp_path, pictures, model, monkeypatch):
    decoded, read = [], collages.read_picture
    monkeypatch.setattr(collages, "read_picture", lambda path: decoded.append(path) or read(path))
    assert seston.classify(write_flowcam(tmp_path, pictures * 12, 42), model).objects == 84
    assert len(decoded) == 2


def test_labels_are_kept_unless_two_classes_claim_a_particle(tmp_path, pictures, model):
    write_flowcam(tmp_path, pictures, classes={"junk": [2, 3], "egg": [3, 7], "none": []})
    validated = seston.classify(tmp_path, model).table().query("validated")
    assert validated[["object", "label"]].to_numpy().tolist() == [["2", "junk"], ["7", "egg"]]


def test_a_dilution_waits_for_the_user_to_confirm_it(tmp_path, pictures, model):
    result = seston.classify(
        write_flowcam(tmp_path / "in", pictures, dilution=0.3333), model, tmp_path / "run"
    )
    assert "0.3333" in result.notes[0]
    counts = seston.count(result.path)
    assert counts["objects_per_l"].isna().all() and "dilution_factor" in counts["note"][0]
    sheet = pd.DataFrame({"sample": ["run"], "dilution_factor": [3]})
    assert seston.count(result.path, samples=sheet)["objects_per_l"].sum() == pytest.approx(
        3 * 7 / 0.00025
    )


def test_a_list_with_particles_removed_has_no_concentration(tmp_path, pictures, model):
    listed = write_flowcam(tmp_path / "in", pictures) / "run.lst"
    listed.write_text("\n".join(listed.read_text().splitlines()[:-1]))
    counts = seston.count(seston.classify(listed, model, tmp_path / "run").path)
    assert counts["count"].sum() == 6 and counts["objects_per_l"].isna().all()


def test_the_instruments_own_masks_are_measured(tmp_path, pictures, model):
    mask = np.zeros((45, 120), np.uint8)
    mask[10:14, 45:55] = 255
    Image.fromarray(mask).save(write_flowcam(tmp_path, pictures[:3]) / "run_000001_bin.tif")
    assert seston.classify(tmp_path, model, measure=True).table()["area_um2"].tolist() == [0, 10, 0]


@pytest.mark.parametrize(
    ("damage", "objects", "cause"),
    [
        (lambda run: (run / "run_000002.tif").unlink(), 4, "run_000002.tif is lost"),
        (lambda run: Image.new("RGB", (50, 45)).save(run / "run_000001.tif"), 5, "outside"),
        (lambda run: cut_off(run / "run.lst"), 0, "run.lst is cut off or damaged at line"),
        (lambda run: cut_off(run / "run.cla"), 0, "run.cla is cut off"),
    ],
)
def test_damage_is_named(tmp_path, pictures, model, damage, objects, cause):
    damage(write_flowcam(tmp_path, pictures, classes={"junk": [1, 2, 3, 4]}))
    result = seston.classify(tmp_path, model)
    assert result.objects == objects and cause in result.unreadable[0]
