from datetime import UTC, datetime

import pandas as pd
import pytest
from helpers import TINY
from instruments import ecotaxa_files, grey, write_zip

import seston
from seston import SestonError
from seston.runs.sheet import Sheet
from seston.sources.facts import SampleFacts

CLEAN = "sample,time,latitude,imaged_ml\na,2024-03-25 14:30,-43.5,1250.5\n"


def rows_of(tmp_path, text, encoding="utf-8"):
    (tmp_path / "sheet.csv").write_text(text, encoding)
    return Sheet.read(tmp_path / "sheet.csv").rows


@pytest.mark.parametrize(
    "text",
    [
        "Sample\n\nSample ID;Date;Time;Lat;Imaged (mL);Notes\n;;;;;\n"
        "a;25.03.2024;14:30;-43,5;1.250,5;é\n",
        'sample,time,latitude,imaged_ml\na,3/25/2024 2:30 PM,43°30\' S,"1,250.5"\n',
        "SAMPLE\tDATE\tTIME\tLATITUDE\tIMAGED_ML\na\t25-Mar-24\t1430\t43.5S\t1 250.5 ml\n",
        "sample,time,latitude,imaged_ml\n a ,2024-03-25T16:30+02:00,-43.5,1.2505e3\n",
        "sample,time,latitude,imaged_ml\na,25 March 2024 16:30 UTC+2,-43.5,1250.5\n",
    ],
)
def test_a_sheet_as_people_type_it_reads_like_a_clean_one(tmp_path, text):
    assert rows_of(tmp_path, text, "cp1252") == rows_of(tmp_path, CLEAN)


def test_an_excel_sheet_reads_like_a_clean_one(tmp_path):
    row = {"sample": "a", "time": datetime(2024, 3, 25, 14, 30), "lat": -43.5, "imaged_ml": 1250.5}
    pd.DataFrame([row]).to_excel(tmp_path / "sheet.xlsx", startrow=2, index=False)
    assert Sheet.read(tmp_path / "sheet.xlsx").rows == rows_of(tmp_path, CLEAN)


def test_other_rows_settle_what_one_alone_leaves_open(tmp_path):
    row = rows_of(tmp_path, "sample;date;imaged_ml\na;03/04/2024;1,250\nb;13/04/2024;0,5\n")["a"]
    assert row == {"time": datetime(2024, 4, 3, tzinfo=UTC).isoformat(), "imaged_ml": 1.25}
    assert rows_of(tmp_path, "sample;imaged_ml\na;1,250\nb;0.5\n")["a"] == {"imaged_ml": 1250}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date\na;03/04/2024", "row 2: time '03/04/2024' does not show which part is the day"),
        ("date\na;March 2024", "not a whole date"),
        ("date\na;2024-03-01 10:00 EST", "not a date"),
        ("imaged_ml\na;1,250", "could be 1250 or 1.25"),
        ("imaged_ml\na;5 l", "not a number"),
        ("imaged_ml\na;0", "not above zero"),
        ("dilution_factor\na;0.1", "10 for a sample that was diluted tenfold"),
        ("latitude\na;91", "not in degrees"),
        ("filtered_ml\na;5", "If it is filtered_l"),
        ("volume_ml\na;5", "If it is imaged_ml"),
        ("site\na;pier\na;bay", "row 3, gives a again"),
        ("site\n;pier", "has no sample"),
        ("colour\na;red", "none of the columns"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, cause):
    with pytest.raises(SestonError, match=cause):
        rows_of(tmp_path, f"sample;{text}")


@pytest.mark.parametrize(
    ("facts", "volume", "missing"),
    [
        ({"imaged_ml": 2, "dilution_factor": 10}, 0.2, []),
        ({"imaged_ml": 2, "filtered_l": 100, "concentrate_ml": 50}, 4000, []),
        ({"imaged_ml": 2, "filtered_l": 100}, None, ["concentrate_ml"]),
        ({"imaged_ml": 2, "concentrate_ml": 50}, None, ["filtered_l"]),
        ({"filtered_l": 100}, None, ["imaged_ml", "concentrate_ml"]),
        ({"filtered_l": 100, "is_weighted_catch": True}, 100_000, []),
        ({}, None, ["imaged_ml"]),
    ],
)
def test_the_volume_formula_invents_nothing(facts, volume, missing):
    assert (SampleFacts(**facts).volume_ml, SampleFacts(**facts).missing) == (volume, missing)


def test_sheets_add_up_and_outlive_the_model(run, cruise, model, tmp_path, capsys):
    first = {"sample": ["STATION2", "*", "station3"], "imaged_ml": [2, 8, 1], "site": "pier"}
    seston.count(run, samples=pd.DataFrame(first))
    assert "match no sample: station3." in capsys.readouterr().err
    seston.count(run, samples=pd.DataFrame({"sample": ["cruise\\station2"], "depth": ["2 m"]}))
    seston.classify(cruise, model, run, overwrite=True)
    counts = seston.count(seston.classify(run, model, tmp_path / "again").path)
    totals = counts.groupby("series")["objects_per_l"].sum()
    assert totals.to_dict() == {"pier": 5000, "pier / 2 m": 4000}
    emptied = seston.count(run, samples=pd.DataFrame({"sample": ["station2"], "imaged_ml": [""]}))
    assert set(emptied["volume_ml"]) == {8}


def test_a_name_that_fits_two_samples_is_refused():
    with pytest.raises(SestonError, match="could be a/x, b/x"):
        Sheet({"x": {"site": "pier"}}).matched_to(["a/x", "b/x"])


def test_a_model_trained_in_microns_is_fed_microns(tmp_path, random):
    """Two classes look alike and differ in size, so only the right unit tells them apart."""
    sides = [20, 40] * 30
    pictures = [grey(random, 1, side, side)[0] // 128 for side in sides]
    rows = [
        {"object_annotation_status": "validated", "object_annotation_category": f"{side} microns"}
        for side in sides
    ]
    data = write_zip(tmp_path / "a.zip", ecotaxa_files(rows, pictures))

    def scale(microns):
        return pd.DataFrame({"sample": ["*"], "microns_per_pixel": [microns]})

    model = seston.train(
        data, tmp_path / "m", steps=60, samples=scale(1), settings=TINY | {"int8": False}
    ).path
    for microns, guess in [(1, "20 microns"), (2, "40 microns")]:
        objects = seston.classify(data, model, tmp_path / "run", samples=scale(microns)).table()
        assert set(objects.query("width_px == 20")["best_guess"]) == {guess}


def test_a_sheet_of_films_takes_clock_times_shares_and_other_units(tmp_path):
    text = "sample,setup,start,end,frame_left,pixels_per_micron\na,Flow cell,1:30,0:02:00,10%,4"
    assert rows_of(tmp_path, text)["a"] == {
        **{"setup": "flow", "start_s": 90, "end_s": 120},
        **{"frame_left": 0.1, "microns_per_pixel": 0.25},
    }


@pytest.mark.parametrize(
    ("columns", "cells", "cause"),
    [
        ("start_s,end_s", "9,5", "is not past its start_s"),
        ("start_s", "1:2:3:4", "is not a time in the film"),
        ("setup", "towed", "is not one of flow"),
        ("frame_left", "10", "needs its % sign"),
        ("depth_m", "-5", "is negative"),
        ("filtered_m3", "1e308", "too large"),
        ("gps_track", "absent.gpx", "is not a file"),
        ("gps_track", "cut.gpx", "is cut off"),
        ("gps_track", "point.csv", "two or more sound positions"),
    ],
)
def test_a_wrong_cell_about_a_film_is_named(tmp_path, columns, cells, cause):
    (tmp_path / "cut.gpx").write_text("<gpx><trkpt")
    (tmp_path / "point.csv").write_text("lat,lon\n58,11")
    with pytest.raises(SestonError, match=cause):
        rows_of(tmp_path, f"sample,{columns}\na,{cells}")
