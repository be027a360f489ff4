"""Comparing support methods."""

import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory
from typing import Any, Literal

from . import _native
from ._types import Backend, File, Value, changes


def compare(
    *,
    shapes: File | Sequence[File] | None = None,
    methods: str | Sequence[str] | None = None,
    trials: File | Sequence[File] | None = None,
    resolutions: int | Sequence[int] | None = None,
    match: Literal["sag"] | None = None,
    sag: float | None = None,
    set: Mapping[str, Value] | None = None,
    seconds: float | None = None,
    repeats: int | None = None,
    backend: Backend = "auto",
) -> list[dict[str, Any]]:
    """Puts each shape with each method through each trial, as `pliant compare` does with the flags of these names.

    It gives a record for each cell, with the columns of `results.csv` but for those of files: `pandas.DataFrame` takes
    the list. What is missing is `None`. Ctrl-C stops it once the cells that are running have ended.
    """
    study: dict[str, Value] = {
        "shapes": shapes,
        "methods": methods,
        "trials": trials,
        "resolutions": resolutions,
        "match": match,
        "sag": sag,
        "set": [_native.override(path, value) for path, value in changes(set)],
        "seconds": seconds,
        "repeats": repeats,
    }
    for key in ["shapes", "methods", "trials"]:
        if isinstance(study[key], Sequence) and not study[key]:
            raise _native.Error(f"{key}: is empty; leave it out for the default")
    with TemporaryDirectory(prefix="pliant-") as folder:
        laboratory = _native.Laboratory(study, folder, backend)
        for warning in laboratory.warnings():
            warnings.warn(warning, stacklevel=2)
        # Cells that shared a device would take turns at it, and spoil each other's times.
        with ThreadPoolExecutor(1 if laboratory.is_on_gpu else _native.threads()) as pool:
            return list(pool.map(laboratory.measure, range(len(laboratory))))
