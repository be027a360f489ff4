"""The types that the module's functions take and give."""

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
