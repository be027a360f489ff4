"""A particle and soft-body engine, on the CPU and on the GPU. Units are SI, and +y is up.

>>> import pliant
>>> world = pliant.load("jellies", set={"ball.stiffness": 100}, backend="cpu")
>>> world.step(60)
>>> world.soft["ball"].positions.shape[1]
3
"""

from . import _native
from ._native import Error
from ._study import compare
from ._things import Body, Emitter, SoftBody
from ._world import World, load

__all__ = ["Body", "Emitter", "Error", "SoftBody", "World", "compare", "load", "scenes"]
__version__ = _native.VERSION


def scenes() -> dict[str, str]:
    """The name of each built-in scene, and what it shows."""
    return dict(_native.scenes())
