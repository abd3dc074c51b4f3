import cv2
import numpy as np
import pandas as pd
import pytest
from instruments import NEW_BIN, write_bin

import seston
from seston.counting.measures import measure, segment


def ellipse(long, short, angle=0.5, side=160):
    y, x = np.mgrid[:side, :side] - side / 2 + 0.3
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return ((along / long) ** 2 + (across / short) ** 2 <= 1).astype(np.uint8)


@pytest.mark.parametrize(("long", "short", "angle"), [(30, 30, 0), (60, 20, 0.5), (60, 20, -1.2)])
@pytest.mark.parametrize(("background", "body"), [(200, 90), (10, 180)])
def test_a_spheroid_on_a_noisy_background(random, long, short, angle, background, body):
    picture = np.where(ellipse(long, short, angle), body, background) + random.normal(
        0, 2, (160, 160)
    )
    pixels = cv2.cvtColor(picture.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    exact = np.pi * long * short, 2 * long, 2 * short, 4 / 3 * np.pi * long * short**2
    assert measure(segment(pixels)) == pytest.approx(exact, rel=0.03)


def test_a_bent_filament_is_a_tube_and_not_a_bowl():
    arc = ellipse(68, 68) - ellipse(52, 52)
    arc[80:] = 0
    assert measure(arc).biovolume == pytest.approx(np.pi * 8**2 * np.pi * 60, rel=0.1)


def test_a_clear_cell_is_filled_and_a_speck_is_dropped():
    pixels = np.full((160, 160, 3), 200, np.uint8)
    pixels[ellipse(30, 30) > ellipse(27, 27)] = pixels[8:11, 8:11] = 60
    assert segment(pixels).sum() == pytest.approx(np.pi * 30**2, rel=0.01)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1)])
def test_the_smallest_pictures_can_be_measured(shape):
    assert measure(segment(np.zeros((*shape, 3), np.uint8))) == (0, 0, 0, 0)
    assert measure(np.ones(shape, np.uint8)).biovolume > 0


def test_microns_and_biovolume_per_litre_wait_for_a_pixel_size(tmp_path, model):
    raw, run = write_bin(tmp_path / "raw", [200 - 150 * ellipse(30, 30)] * 2), tmp_path / "run"
    assert "area_px" not in seston.classify(raw, model, run).table()
    objects = seston.classify(raw, model, run, measure=True).table()
    assert objects["diameter_px"][0] == pytest.approx(60, rel=0.01)
    assert (
        objects["diameter_um"].isna().all()
        and seston.count(run)["biovolume_um3_per_l"].isna().all()
    )
    sheet = pd.DataFrame({"sample": [NEW_BIN], "pixels_per_micron": [3], "imaged_ml": [4]})
    sphere = 4 / 3 * np.pi * 10**3
    assert seston.count(run, samples=sheet)["biovolume_um3_per_l"].sum() == pytest.approx(
        2 * sphere / 0.004, rel=0.02
    )
    again = seston.classify(raw, model, run)
    assert again.new_objects == 0 and again.table()["length_um"][0] == pytest.approx(20, rel=0.02)
    assert "Objects by size" in (run / "report.html").read_text()
