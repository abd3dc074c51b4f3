import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from instruments import NEW_BIN, write_annotations
from scipy.io import savemat

from seston import SestonError
from seston.sources.ifcb.annotations import read_annotations
from seston.sources.ifcb.matlab import read_variables

TABLES = arrays(st.sampled_from(["f8", "f4", "u1", "i4"]), array_shapes(min_dims=2, max_dims=2))
NAMES = st.lists(st.text("ab_ é水", max_size=9).map(str.strip), min_size=1, max_size=4)


def words(*values):
    return struct.pack(f"<{len(values)}i", *values)


@given(TABLES, NAMES, st.booleans())
def test_what_scipy_saves_reads_back(table, names, is_compressed):
    saved = {
        "other": {"x": 1},
        "table": table,
        "cells": np.array(names, object),
        "rows": ["ab", "c"],
    }
    savemat(file := io.BytesIO(), saved, do_compression=is_compressed)
    read = read_variables(file.getvalue(), ["table", "cells", "rows"])
    np.testing.assert_array_equal(read["table"], table, strict=True)
    assert ["".join(cell) for cell in read["cells"]] == names
    assert read["rows"].tolist() == ["ab", "c "] and "other" not in read


@pytest.mark.parametrize(
    ("sound", "damaged", "cause"),
    [
        (words(5, 8, 3, 3), words(5, 8, 2**24, 2**24), "damaged"),
        (words(9, 72), words(0, 72), "damaged"),
        (words(9, 72), words(9, 7200), "cut off"),
        (b"\0\1IM", b"\0\2IM", "-v7"),
        (b"\0\1IM", b"text", "no MATLAB file"),
    ],
    ids=["huge", "of no type", "too long", "version 7.3", "another format"],
)
def test_damage_is_named(tmp_path, sound, damaged, cause):
    write_annotations(tmp_path, ["egg", None, None])
    file = tmp_path / f"{NEW_BIN}.mat"
    file.write_bytes(file.read_bytes().replace(sound, damaged, 1))
    with pytest.raises(SestonError, match=cause):
        read_annotations([file])
