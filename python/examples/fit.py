"""Fits a jelly's stiffness to a recorded motion.

    python fit.py [RECORDING.csv]

A recording has a header, and then rows of a time (s) and the jelly's height from foot to crown (m), from the moment
that it is let go. Without one, a jelly of 150 N/m is recorded with a millimetre of noise.
"""

import sys

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

import pliant

Floats = NDArray[np.float64]

SCENE = {
    # The substeps are fixed, since a count that followed the stiffness would make the misfit jump.
    "world": {"step_rate": 120, "substeps": 20},
    "body": {"shape": "plane"},
    "soft": {
        "name": "jelly",
        "shape": {"kind": "sphere", "radius": 0.2},
        "position": [0, 0.3, 0],
        "mass": 2,
        "support": "pressure-gas",
    },
}


def heights(stiffness: float, times: Floats) -> Floats:
    """Of a jelly whose springs have this stiffness (N/m)."""
    world = pliant.load(SCENE, set={"jelly.stiffness": stiffness}, backend="cpu")
    samples = [(world.time, np.ptp(world.soft["jelly"].positions[:, 1]))]
    while world.time < times[-1]:
        world.step()
        samples.append((world.time, np.ptp(world.soft["jelly"].positions[:, 1])))
    return np.asarray(np.interp(times, *np.array(samples).T))


def fit(times: Floats, recorded: Floats) -> tuple[float, float]:
    """The stiffness (N/m), and the RMS misfit that is left (m)."""

    def misfit(logarithm: Floats) -> Floats:
        return heights(float(np.exp(logarithm[0])), times) - recorded

    # A wobble matches itself a period later too, so a coarse scan finds the valley to descend in.
    start = min(np.linspace(np.log([10.0]), np.log([3000.0]), 25), key=lambda guess: np.sum(misfit(guess) ** 2))
    found = least_squares(misfit, start, diff_step=1e-3)
    return float(np.exp(found.x[0])), float(np.sqrt(np.mean(found.fun**2)))


def main() -> None:
    if len(sys.argv) > 1:
        times, recorded = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, unpack=True, encoding="utf-8-sig")
    else:
        times = np.linspace(0, 0.8, 49)
        recorded = heights(150, times) + np.random.default_rng(1).normal(0, 1e-3, len(times))
    stiffness, left = fit(times, recorded)
    print(f"{stiffness:.1f} N/m, which misses the recording by {1e3 * left:.2f} mm RMS")


if __name__ == "__main__":
    main()
