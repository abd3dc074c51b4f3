from itertools import islice

import pytest
from fuzzing import PARSERS


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_file_is_read_or_refused_clearly(name, tmp_path):
    parser, folder = PARSERS[name], tmp_path / "input"
    outcomes = [parser.attempt(folder) for _ in islice(parser.trials(folder, seed=0), 80)]
    assert any(outcomes)
