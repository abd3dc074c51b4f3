import csv

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from seston import SestonError
from seston.common.files import decode_text
from seston.common.sheets import read_sheet
from seston.common.tables import write_table

REQUIRED = {"path": ["path", "file_name"], "label": ["label"]}
ROWS = [["a.png", "Kieselalge größer"], ["b.png", "007"], ["c.png", "NA"]]
CLEAN = "path,label\n" + "".join(",".join(row) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode(),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace(",", " , ").replace("\n", "\n,\n\n").encode(),
        (
            "Labels, spring cruise, by Åsa\n\n" + CLEAN.replace("path,label", "File Name,LABEL")
        ).encode(),
    ],
)
def test_tables_as_people_save_them_read_alike(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    assert read_sheet(tmp_path / "t.csv", REQUIRED).to_numpy().tolist() == ROWS


def test_excel_with_a_title_reads_alike(tmp_path):
    cells = pd.DataFrame([["My labels", None], ["Path", "Label"], *ROWS])
    cells.to_excel(tmp_path / "t.xlsx", header=False, index=False)
    sheet = read_sheet(tmp_path / "t.xlsx", REQUIRED)
    assert (sheet.to_numpy().tolist(), sheet.index[0]) == (ROWS, 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,taxon\na,b\n", "'path' and 'label'"),
        ("path,label\na.png,egg, large\n", "row 2, has more cells"),
        ("path,label,Label\na,b,c\n", "two 'label' columns"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(SestonError, match=cause):
        read_sheet(tmp_path / "t.csv", REQUIRED)


def test_formulas_are_written_as_text_and_read_back(tmp_path):
    labels = ["=1+1", "@sum", "-x", "'=quoted", 'say "hi", twice', "'plain"]
    write_table(tmp_path / "t.csv", [pa.table({"path": list("abcdef"), "label": labels})])
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        assert not any(row["label"].startswith(tuple("=+-@")) for row in csv.DictReader(file))
    assert read_sheet(tmp_path / "t.csv", REQUIRED)["label"].tolist() == labels


@given(st.text(st.characters(codec="utf-8", exclude_categories=["C"]), max_size=6))
@example("瑚采截臂")
def test_utf8_is_never_taken_for_another_encoding(site):
    text = f"sample,site,date,latitude,longitude\n*,{site},2024-05-13,58.25,11.45\n"
    assert decode_text(text.encode(), "sheet.csv") == text
