"""Real instruments' files, against the values that independent readers gave."""

import json
import os
from pathlib import Path
from zipfile import ZipFile

import h5py
import numpy as np
import pandas as pd
import pytest
from instruments import pictures_of

import seston
from seston.counting import measures
from seston.sources import find_samples
from seston.sources.ecotaxa.pieces import read_pieces
from seston.sources.pictures import decode

FILES = Path(os.environ.get("SESTON_REAL_FILES", Path(__file__).parents[3] / "shared/formats"))

pytestmark = [
    pytest.mark.real_files,
    pytest.mark.skipif(not FILES.is_dir(), reason="SESTON_REAL_FILES names no folder"),
]


def expected(instrument):
    return json.loads((FILES / instrument / "EXPECTED.json").read_bytes())


def summary(pixels, channels=1):
    return pixels.shape[1], pixels.shape[0], int(pixels.sum()) * channels // 3


def stated(image):
    return image["width"], image["height"], image["pixel_sum"]


def test_ifcb_times_volumes_and_pixels():
    for stem, known in expected("ifcb")["bins"].items():
        (sample,) = find_samples(FILES / f"ifcb/{stem}.adc")
        assert sample.facts.time.isoformat() == known["sample_time"]
        assert len(sample) == known.get("image_count_after_stitching", known["rows_with_image"])
        keys = "derived_ml_with_run_fast_factor", "ml_header_checked_against_adc", "ml_analyzed"
        volume = next(known[key] for key in keys if key in known)
        assert sample.facts.volume_ml == pytest.approx(volume)
        if "images" in known:
            images = {image["roi"]: stated(image) for image in known["images"]}
            for image in known.get("stitched", []):
                images[image["roi"]] = stated(image)
                del images[image["roi"] + 1]
            assert {int(n[-5:]): summary(p) for n, p in pictures_of(sample).items()} == images


def test_ifcb_manual_labels():
    samples = {s.name: s for s in find_samples([FILES / "ifcb/raw", FILES / "ifcb/manual"])}
    for file, labels in expected("ifcb")["manual_labels (scipy loadmat)"].items():
        items = samples[Path(file).stem].objects()
        found = {str(int(i.name[-5:])): i.validation.label for i in items if i.validation}
        assert found == {
            n: label for n, label in labels.items() if label not in (None, "unclassified")
        }


@pytest.mark.parametrize(
    ("masks", "features", "turn"),
    [
        ("IFCB5_2012_028_081515_blobs_v4.zip", "IFCB5_2012_028_081515_features_v4.csv", 0),
        # This reference revolves each blob about its short axis, as its Orientation shows.
        ("D20141117T234033_IFCB102_blobs_v2.zip", "D20141117T234033_IFCB102_fea_v2.csv", 1),
    ],
)
def test_biovolume_from_the_reference_masks(monkeypatch, masks, features, turn):
    long_axis = measures._long_axis

    def axis(moments):
        angle = long_axis(moments)
        return angle - turn * np.copysign(np.pi / 2, angle)

    monkeypatch.setattr(measures, "_long_axis", axis)
    known = pd.read_csv(FILES / "ifcb/features" / features, index_col="roi_number")
    with ZipFile(FILES / "ifcb/features" / masks) as archive:
        ours = {
            int(n[-9:-4]): measures.measure(decode(archive.read(n))[..., 0])
            for n in archive.namelist()
        }
    ours = pd.DataFrame(ours.values(), index=list(ours)).loc[known.index]
    assert (ours["area"] == known["summedArea"]).all()
    assert np.isclose(ours["biovolume"], known["summedBiovolume"], rtol=0.01).mean() >= 0.95


def test_our_class_file_has_the_layout_of_the_dashboards(tmp_path, model):
    run = seston.classify(FILES / "ifcb/raw", model, tmp_path / "run").path
    seston.export(run, "ifcb-h5", tmp_path / "out")
    with (
        h5py.File(tmp_path / "out/D2022/D2022_142/D20220522T000439_IFCB134_class.h5") as ours,
        h5py.File(FILES / "ifcb/class/D20141117T234033_IFCB102_class.h5") as real,
    ):
        for name, dataset in real.items():
            assert (ours[name].dtype, ours[name].ndim) == (dataset.dtype, dataset.ndim)
            assert set(ours[name].attrs) == set(dataset.attrs)
        assert ours["roi_numbers"][:].tolist() == [2, 3, 4, 5, 6, 7, 8]


def test_ecotaxa_tables_and_pixels():
    for name, known in expected("ecotaxa")["tables"].items():
        file, *inner = name.split("!")
        pieces = read_pieces(FILES / "ecotaxa" / file)
        if "import_test" in file:
            pieces = [piece for piece in pieces if inner[0].startswith(piece.sample)]
        objects = pd.concat(piece.objects for piece in pieces).sort_index()
        assert len(objects) == known["objects"]
        assert objects["name"].iloc[[0, -1]].tolist() == [known["first_id"], known["last_id"]]
        assert (objects["label"] != "").sum() == known.get("status", {}).get("validated", 0)
        for at, image in [(0, known.get("first_image")), (-1, known.get("last_image"))]:
            if image:
                pixels = pieces[0].container().picture(objects["file"].iloc[at])
                assert summary(pixels, len(image["mode"])) == stated(image)


def test_zooscan_arithmetic():
    rows = pd.DataFrame(
        expected("ecotaxa")["tables"]["tara/export.tsv"]["derived_rows_in_file_per_m3"]
    )
    samples = find_samples(FILES / "ecotaxa/tara")
    ours = {s.name: 1e6 * sum(i.weight for i in s.objects()) / s.facts.volume_ml for s in samples}
    assert ours == pytest.approx(rows.groupby("sample_id")["per_m3"].sum().to_dict())
    assert not any(sample.facts.whole for sample in samples)


@pytest.mark.parametrize(("folder", "least", "most"), [("zooscan", 17, 31), ("uvp6", 0, 0)])
def test_every_real_scale_bar_is_cut_off(folder, least, most):
    for sample in find_samples(FILES / "ecotaxa" / folder):
        (piece,) = sample.pieces
        container = piece.container()
        for file, item in zip(piece.objects["file"], sample.objects(), strict=True):
            assert least <= len(container.picture(file)) - len(item.read()) <= most, file


@pytest.mark.parametrize("ending", [".lst", ".csv"])
def test_flowcam(ending):
    ((name, known),) = expected("flowcam")["runs"].items()
    (sample,) = find_samples(FILES / "flowcam" / name / f"{name}{ending}")
    items, files = list(sample.objects()), known["run_files"]
    assert len(items) == known["list_rows"]
    assert sample.facts.volume_ml == files["summary_csv_volume_imaged_ml"]
    assert sample.facts.microns_per_pixel == known["microns_per_pixel"]
    for item, image in [(items[0], known["first"]), (items[-1], known["last"])]:
        assert summary(item.read(), channels=3) == stated(image)
        assert measures.measure(item.read_mask()[..., 0]).area == image["mask_pixels"]
    labels = pd.Series(item.validation.label for item in items if item.validation)
    assert labels.value_counts().to_dict() == files["class_counts"]
