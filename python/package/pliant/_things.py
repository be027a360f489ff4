"""The things of a world. Each property reads the world as it now is, and gives a new array."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._types import Floats, Vector


def _column(rows: bytearray, which: slice | int) -> Floats:
    return np.ascontiguousarray(np.frombuffer(rows, np.float32).reshape(-1, 7)[:, which])


class _Thing:
    def __init__(self, world: _native.World, index: int, name: str) -> None:
        self._world = world
        self._index = index
        self.name = name

    def __repr__(self) -> str:
        return f"<pliant.{type(self).__name__} {self.name!r}>"


class Body(_Thing):
    """A rigid body."""

    def _state(self, first: int, count: int) -> Floats:
        return np.frombuffer(self._world.body(self._index), np.float32)[first : first + count]

    @property
    def position(self) -> Floats:
        """Of its shape's origin (m)."""
        return self._state(0, 3)

    @property
    def velocity(self) -> Floats:
        """Of its centre of mass (m/s)."""
        return self._state(3, 3)

    @property
    def spin(self) -> Floats:
        """About the world's axes (rad/s)."""
        return self._state(6, 3)

    @property
    def orientation(self) -> Floats:
        """A quaternion as x, y, z and w."""
        return self._state(9, 4)

    def push(self, impulse: Vector, point: Vector | None = None) -> None:
        """Strikes it (N·s) at a point of the world, or else at its centre of mass."""
        self._world.push_body(self._index, impulse, point)


class SoftBody(_Thing):
    """A soft body of n points, in the order of its shape. Tearing adds points at the end."""

    @property
    def positions(self) -> Floats:
        """(n, 3), in m."""
        return _column(self._world.points(self._index), slice(0, 3))

    @property
    def velocities(self) -> Floats:
        """(n, 3), in m/s."""
        return _column(self._world.points(self._index), slice(3, 6))

    @property
    def masses(self) -> Floats:
        """(n,), in kg."""
        return _column(self._world.points(self._index), 6)

    @property
    def triangles(self) -> NDArray[np.uint32]:
        """(m, 3) indices of points, anticlockwise from outside. A rope has none."""
        return np.frombuffer(self._world.triangles(self._index), np.uint32).reshape(-1, 3)

    def push(self, impulse: Vector, point: Vector | None = None) -> None:
        """Strikes it (N·s) as if it were rigid: at a point of the world, or else at its centre of mass."""
        self._world.push_soft(self._index, impulse, point)


class Emitter(_Thing):
    """The n living particles of an emitter, oldest first."""

    @property
    def positions(self) -> Floats:
        """(n, 3), in m."""
        return _column(self._world.particles(self._index), slice(0, 3))

    @property
    def velocities(self) -> Floats:
        """(n, 3), in m/s."""
        return _column(self._world.particles(self._index), slice(3, 6))

    @property
    def ages(self) -> Floats:
        """(n,), in s."""
        return _column(self._world.particles(self._index), 6)


T = TypeVar("T", bound=_Thing)


class UnknownName(_native.Error, KeyError):
    """No thing of that kind has the name."""

    def __str__(self) -> str:
        return str(self.args[0])


class Named(dict[str, T]):
    """Things by name, in the world's order."""

    def __init__(self, kind: type[T], world: _native.World, names: Iterable[str]) -> None:
        super().__init__((name, kind(world, index, name)) for index, name in enumerate(names))
        self._kind = kind.__name__

    def __missing__(self, name: str) -> NoReturn:
        near = get_close_matches(str(name), self, 1)
        hint = f"did you mean `{near[0]}`?" if near else f"there are: {', '.join(list(self)[:20]) or 'none'}"
        raise UnknownName(f"no {self._kind} is named `{name}`; {hint}")
