import inspect
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import seston
from seston import SestonError
from seston.inference.preprocess import Preprocessing


def test_paths_arrays_and_pil_images_give_one_answer(model, labelled):
    path = labelled / "copepod/0001.jpg"
    array = np.asarray(Image.open(path))
    forms = [path, str(path), Image.open(path), array, array / 255, array.astype(np.uint16) * 257]
    table = model.classify(forms)
    assert set(table["label"]) == {"copepod"} and table["score"].nunique() == 1
    assert (table["height_px"][0], table["width_px"][0]) == array.shape[:2]
    assert [len(model(x)) for x in (path, array, array[..., 0], np.stack([array] * 3))] == [
        1,
        1,
        1,
        3,
    ]


def test_many_images_keep_their_order(model, labelled):
    paths = sorted(labelled.glob("*/*.jpg"))
    probabilities = model.probabilities(paths)
    assert np.mean(probabilities.idxmax(axis=1) == [p.parent.name for p in paths]) > 0.95
    assert np.allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert len(model.features(paths)) == len(paths)


def test_no_images_give_an_empty_table_with_its_columns(model):
    assert model([]).columns[:3].tolist() == ["object", "label", "score"]


def test_an_unreadable_image_is_an_error_that_names_it(model, labelled):
    with pytest.raises(SestonError, match=r"gone\.png cannot be read"):
        model([labelled / "copepod/0001.jpg"] * 40 + ["gone.png"])


def test_a_damaged_or_newer_model_is_refused(model, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "model")
    (folder / "model.onnx").write_bytes(b"half")
    with pytest.raises(SestonError, match="missing or damaged"):
        seston.load(folder)
    (folder / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(SestonError, match="Upgrade seston"):
        seston.load(folder)


@given(st.integers(8, 400), st.integers(8, 400))
def test_padding_keeps_the_shape_and_uses_the_background(height, width):
    pixels = np.full((height, width, 3), (10, 20, 30), np.uint8)
    pixels[height // 4 : -(height // 4), width // 4 : -(width // 4)] = 250
    square = Preprocessing(input_size=64).square(pixels)
    assert square.shape == (64, 64, 3)
    expected = (pixels[..., 0] == 250).sum() * (64 / max(height, width)) ** 2
    assert (square[..., 0] - 10).sum() / 240 == pytest.approx(expected, rel=0.1, abs=45)


def test_sizes_are_fed_in_the_models_unit():
    microns = Preprocessing(input_size=64, size_unit="um", microns_per_pixel=2)
    assert np.allclose(np.exp(microns.sizes([(10, 30)] * 2, [5, np.nan])), [[150, 50], [60, 20]])
    assert np.allclose(np.exp(Preprocessing(input_size=64).sizes([(10, 30)], 5)), [[30, 10]])


def test_a_notebook_can_show_its_signatures(model):
    assert "images" in inspect.signature(model.classify).parameters


def test_a_worker_refuses_another_model_or_version(model):
    reload, (folder, identity, is_careful, version) = model.__reduce__()
    assert reload(folder, identity, is_careful, version).classes == model.classes
    with pytest.raises(SestonError, match="another model"):
        reload(folder, "other", is_careful, version)
    with pytest.raises(SestonError, match=r"Install 0\.0 on all"):
        reload(folder, identity, is_careful, "0.0")
