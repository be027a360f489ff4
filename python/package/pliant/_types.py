"""What the module's functions take and give."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Backend: TypeAlias = Literal["auto", "cpu", "gpu"]
File: TypeAlias = str | PathLike[str]
Floats: TypeAlias = NDArray[np.float32]
Vector: TypeAlias = Sequence[float] | NDArray[Any]
#: As a scene writes it, so angles are in degrees. `None` is the default.
Value: TypeAlias = bool | float | File | np.generic | NDArray[Any] | Sequence[Any] | Mapping[str, Any] | None


def changes(given: Mapping[str, Value] | None) -> list[tuple[str, Value]]:
    """The paths and values of a `set` argument."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f'set: must be a dict such as {{"ball.stiffness": 100}}, not a {type(given).__name__}')
    return [(path, value) for path, value in (given or {}).items() if value is not None]
