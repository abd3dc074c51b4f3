from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seston.common.names import original_text, safe_name


@given(st.text(st.sampled_from("ab./\\:<%2Ff é\n"), min_size=1, max_size=12))
def test_any_text_becomes_one_visible_name_and_comes_back(text):
    name = safe_name(text)
    assert PureWindowsPath(name).parts == (name,)
    assert not name.startswith(".") and not name.endswith((".", " "))
    assert original_text(name) == text


@pytest.mark.parametrize("text", ["Chaetoceros sp. (chain)+other", "Kieselalge_ö", "50% bloom"])
def test_ordinary_names_are_left_alone(text):
    assert safe_name(text) == original_text(text) == text


def test_windows_devices_are_avoided():
    assert [safe_name(name) for name in ("NUL", "aux.png", "null")] == [
        "%4EUL",
        "%61ux.png",
        "null",
    ]


def test_long_names_are_cut_but_stay_distinct():
    first, second = (safe_name("é" * 200 + middle + "é" * 200 + ".png") for middle in "ab")
    assert first != second and len(first.encode()) <= 200 and first.endswith(".png")
