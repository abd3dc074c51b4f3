import csv
import io
import shutil
from zipfile import ZipFile

import h5py
import numpy as np
import pandas as pd
import pytest
from dwca.read import DwCAReader
from helpers import never_abstaining
from instruments import (
    NEW_BIN,
    ecotaxa_files,
    grey,
    write_annotations,
    write_bin,
    write_flowcam,
    write_zip,
)

import seston
from seston import SestonError

TERMS = "http://rs.tdwg.org/dwc/terms/"
SHEET = {
    "sample": ["*"],
    "lat": [58.25],
    "lon": [11.5],
    "site": ["Väst\t<&>"],
    "microns_per_pixel": [0.3],
}


@pytest.fixture
def model(model, tmp_path):
    return never_abstaining(model, tmp_path / "trusting")


@pytest.fixture
def binned(tmp_path, random, model):
    """A run of one bin of 2 ml, with images on lines 2 to 5. People labelled two of them."""
    write_bin(tmp_path / "raw", [None, *grey(random, 4)], seconds=480.5)
    write_annotations(tmp_path / "raw", [None, "Ægg é", None, "dirt", None])
    copy = shutil.copytree(model.folder, tmp_path / "model")
    return seston.classify(tmp_path / "raw", copy, tmp_path / "run", measure=True).path


def test_an_ecotaxa_zip_reads_back_unchanged(binned, tmp_path, random, model, cruise):
    write_flowcam(
        tmp_path / "more/flowcam", list(random.integers(0, 256, (2, 9, 9, 3), np.uint8)), dilution=3
    )
    rows = [{"acq_id": f"d{split}", "acq_sub_part": split, "sample_tot_vol": 7} for split in (2, 8)]
    write_zip(tmp_path / "more/net.zip", ecotaxa_files(rows, grey(random, 2)))
    before = seston.classify(
        [tmp_path / "more", cruise], model, binned, samples=pd.DataFrame(SHEET)
    )
    seston.export(binned, "ecotaxa", tmp_path / "out.zip")
    after = seston.classify(tmp_path / "out.zip", model, tmp_path / "back", measure=True)
    pd.testing.assert_frame_equal(*(r.table().drop(columns="source") for r in (before, after)))
    counts = (seston.count(r.path).replace(r"\t", " ", regex=True) for r in (before, after))
    pd.testing.assert_frame_equal(*counts)


def test_an_ecotaxa_zip_keeps_the_import_rules(binned, tmp_path, model, cruise):
    seston.classify(cruise, model, binned)
    seston.export(binned, "ecotaxa", tmp_path / "out.zip")
    objects = []
    with ZipFile(tmp_path / "out.zip") as archive:
        for name in (name for name in archive.namelist() if name.endswith(".tsv")):
            folder, table = name.split("/")
            text = archive.read(name).decode()
            types, *rows = csv.DictReader(io.StringIO(text[1:]), delimiter="\t")
            assert table.startswith("ecotaxa") and text[0] == "\ufeff"
            assert {c.split("_")[0] for c in types} == {"img", "object", "sample", "acq", "process"}
            assert {"sample_id", "acq_id", "process_id"} <= set(types)
            for row in rows:
                assert f"{folder}/{row['img_file_name']}" in archive.namelist()
                assert all(
                    kind == "[t]" or np.isfinite(float(row[c] or 0)) for c, kind in types.items()
                )
            objects += rows
    assert len({row["object_id"] for row in objects}) == 52
    assert (objects[0]["object_date"], objects[0]["object_time"]) == ("20240506", "070809")
    assert [row["object_annotation_status"] for row in objects[:4]] == [
        "validated",
        "predicted",
    ] * 2


def test_a_zip_that_lost_rows_since_is_no_longer_whole(binned, tmp_path, model):
    seston.export(binned, "ecotaxa", tmp_path / "out.zip")
    with ZipFile(tmp_path / "out.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["1/ecotaxa_1.tsv"] = b"\n".join(files["1/ecotaxa_1.tsv"].splitlines()[:-1])
    run = seston.classify(write_zip(tmp_path / "out.zip", files), model, tmp_path / "back").path
    assert seston.count(run)["objects_per_l"].isna().all()
    with pytest.raises(SestonError, match="replaces only"):
        seston.export(binned, "ecotaxa", tmp_path / "out.zip", overwrite=True)


def test_class_files_hold_all_scores_with_decisions_in_place(binned, tmp_path):
    moved = (tmp_path / "model").rename(tmp_path / "moved")
    with pytest.raises(SestonError, match="Give that with -m"):
        seston.export(binned, "ifcb-h5", tmp_path / "out")
    taxa = pd.DataFrame({"label": ["copepod", "diatom chain"], "becomes": "large"})
    seston.export(binned, "ifcb-h5", tmp_path / "out", model=moved, taxa=taxa)
    with h5py.File(tmp_path / f"out/D2024/D2024_127/{NEW_BIN}_class.h5") as file:
        labels = [label.decode("ascii") for label in file["class_labels"]]
        scores = pd.DataFrame(
            file["output_scores"][:].astype(float), file["roi_numbers"][:], labels
        )
    assert scores.index.tolist() == [2, 3, 4, 5] and len(labels) == 7
    assert scores["%C3%86gg e"][2] == scores["dirt"][4] == 1
    assert scores.sum(axis=1).tolist() == pytest.approx([1] * 4, abs=0.002)
    objects = seston.classify(tmp_path / "raw", moved, binned).table()
    assert scores[objects["best_guess"][1]][3] >= objects["score"][1] - 0.002


def test_a_darwin_core_archive_names_what_it_lacks(binned, tmp_path):
    with pytest.raises(SestonError) as refusal:
        seston.export(binned, "dwca", tmp_path / "out.zip")
    for field in ("title", "abstract", "contact", "citation", "decimalLatitude", "scientificName"):
        assert field in str(refusal.value)
    assert "eventDate" not in str(refusal.value) and not (tmp_path / "out.zip").exists()


def test_a_darwin_core_archive_joins(binned, tmp_path, random, model):
    other = "D20240507T000000_IFCB101"
    write_bin(tmp_path / "raw", grey(random, 3), other).with_suffix(".roi").write_bytes(bytes(400))
    seston.classify(tmp_path / "raw", model, binned)
    about = tmp_path / "about.toml"
    about.write_text(
        'title = "A & <B>"\nabstract = "Eggs."\ncontact = "Åsa"\ncitation = "Us"', "utf-8"
    )
    taxa = [{"label": label, "becomes": "Ægg é"} for label in model.classes]
    taxa += [
        {"label": "dirt", "living": "no"},
        {"label": "Ægg é", "scientific_name": "Biota", "aphia_id": "1"},
    ]
    options = {"samples": pd.DataFrame(SHEET), "taxa": pd.DataFrame(taxa), "metadata": about}
    assert other in seston.export(binned, "dwca", tmp_path / "out.zip", **options).notes[0]
    with DwCAReader(str(tmp_path / "out.zip")) as archive:
        (event,) = archive.rows
        assert archive.metadata.find("dataset/title").text == "A & <B>"
        assert event.data[TERMS + "eventDate"] == "2024-05-06T07:08:09Z"
        assert event.data[TERMS + "locality"] == "Väst <&>"
        rows = pd.DataFrame([row.data for row in event.extensions]).rename(
            columns=lambda c: c.split("/")[-1]
        )
    occurrences = rows.dropna(subset="scientificName").set_index("occurrenceID")
    assert set(occurrences["scientificNameID"]) == {"urn:lsid:marinespecies.org:taxname:1"}
    abundances = rows[rows["measurementTypeID"].str.contains("SDBIOL01", na=False)]
    statuses = abundances["occurrenceID"].map(occurrences["identificationVerificationStatus"])
    found = dict(zip(statuses, abundances["measurementValue"].astype(float), strict=True))
    assert found == pytest.approx({"PredictedByMachine": 1000, "ValidatedByHuman": 500})
