import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pliant


def test_compare_gives_the_command_line_s_rows_to_pandas(tmp_path, command_line):
    records = pliant.compare(
        shapes="sphere", methods=["none", "pressure-gas"], trials="rest", set={"body.damping": 7}, backend="cpu"
    )
    flags = "--shapes sphere --methods none,pressure-gas --trials rest --set body.damping=7 --backend cpu --shard 2/2"
    command_line("compare", *flags.split(), "-o", tmp_path / "study").check_returncode()
    got, wanted = pd.DataFrame(records), pd.read_csv(tmp_path / "study/results.csv")
    assert list(got) == [name for name in wanted if name not in ["scene", "strip", "strip_times_s"]]
    measures = ["height_ratio", "volume_ratio", "shape_error", "springs"]
    np.testing.assert_allclose(got.loc[1, measures].astype(float), wanted.loc[0, measures].astype(float))
    assert list(got.method) == ["none", "pressure-gas"] and got.volume_ratio[1] > got.volume_ratio[0]


def test_an_unknown_method_is_refused_by_name():
    with pytest.raises(pliant.Error, match="pressure-gas"):
        pliant.compare(methods="presure-gas")


def test_the_example_finds_the_stiffness_that_was_recorded():
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/fit.py"))
    times = np.linspace(0, 0.8, 49)
    stiffness, left = example["fit"](times, example["heights"](420, times))
    assert stiffness == pytest.approx(420, rel=0.02) and left < 1e-3
