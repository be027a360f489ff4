"""Loading a scene, and the world that it makes."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._things import Body, Emitter, Named, SoftBody
from ._types import Backend, File, Value, Vector, changes


class World:
    """A running scene, which `load` makes. Threads may share one: their calls take turns."""

    __slots__ = ("_native", "bodies", "emitters", "soft")

    def __init__(self, native: _native.World) -> None:
        bodies, soft, emitters = native.names()
        self._native = native
        self.bodies: Mapping[str, Body] = Named(Body, native, bodies)
        self.soft: Mapping[str, SoftBody] = Named(SoftBody, native, soft)
        self.emitters: Mapping[str, Emitter] = Named(Emitter, native, emitters)

    def __repr__(self) -> str:
        return f"<pliant.World {self._native.name()!r} at {self.time:g} s, on the {self.backend.upper()} path>"

    @property
    def steps(self) -> int:
        """The steps since the scene's start."""
        return self._native.clock()[0]

    @property
    def time(self) -> float:
        """The time since the scene's start (s)."""
        return self._native.clock()[1]

    @property
    def duration(self) -> float | None:
        """How long the scene asks to be run (s)."""
        return self._native.duration()

    @property
    def backend(self) -> str:
        """`"cpu"` or `"gpu"`. Setting it moves the world, and changes no bit of its state."""
        return self._native.clock()[2]

    @backend.setter
    def backend(self, backend: Backend) -> None:
        self._native.set_backend(backend)

    def step(self, count: int = 1) -> None:
        """Takes steps, while other Python threads run. Ctrl-C stops it between two, and it can go on from there."""
        if count < 0:
            raise _native.Error(f"count: must be at least 0, not {count}; `restore` goes back")
        self._native.step(count)

    def set(self, path: str, value: Value) -> None:
        """Changes a setting that can be animated, such as `world.gravity` or `ball.stiffness`."""
        self._native.set(path, value)

    def get(self, path: str) -> Any:  # noqa: ANN401
        """A setting, or `None` if it is left to the engine."""
        return self._native.get(path)

    def report(self, *, points: bool = False) -> dict[str, Any]:
        """The record of `pliant run --json`. Its events and impulses are those since the last report."""
        record: dict[str, Any] = json.loads(self._native.report(points))
        return record

    def hash(self) -> str:
        """The `hash` of a report, which changes with any bit of the state."""
        return f"{self._native.hash():016x}"

    def frame(
        self, width: int = 960, height: int = 540, *, position: Vector | None = None, target: Vector | None = None
    ) -> NDArray[np.uint8]:
        """A picture as (height, width, 3) of sRGB, from the scene's camera or from `position` toward `target`.

        It needs a graphics adapter on either path; a software one will do.
        """
        if min(width, height) < 1:
            raise _native.Error(f"size: must be at least 1 by 1, not {width} by {height}")
        return np.frombuffer(self._native.frame((width, height), position, target), np.uint8).reshape(height, width, 3)

    def snapshot(self) -> bytes:
        """All that stepping changes."""
        return self._native.snapshot()

    def save(self, file: File) -> None:
        """Writes a snapshot that `pliant run --resume` takes. If that fails, any earlier file is whole."""
        self._native.save(file)

    def restore(self, snapshot: bytes | bytearray | memoryview | File) -> None:
        """Takes the state of a snapshot of this scene, or of its file. Settings stay as they are."""
        if isinstance(snapshot, bytes | bytearray | memoryview):
            self._native.restore(bytes(snapshot))
        else:
            self._native.resume(snapshot)


def load(
    scene: File | Mapping[str, Any],
    *,
    set: Mapping[str, Value] | None = None,
    backend: Backend = "auto",
    scale: float | None = None,
) -> World:
    """A world at the start of a scene: a TOML or mesh file, a built-in scene's name, or a dict of a scene's keys.

    `set`, `backend` and `scale` are the command line's flags of those names.
    """
    return World(_native.World(scene, changes(set), backend, scale))
