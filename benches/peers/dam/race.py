"""Breaks one dam of 32,768 particles in Pliant, SPlisHSPlasH and Salva in turn: `python race.py PLIANT`.

It needs `pip install pysplishsplash==2.19.0 numpy`, and exits with 1 if a target is missed.
"""

import ctypes
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

# The column is twice as high as it is long, and half as wide.
LONG, SPACING = 32, 0.0125
SIDE = LONG * SPACING
STEPS, ROUNDS, TARGET = 26, 3, 5.0
SALVA_SUBSTEPS = 12
# Martin and Moyce (1952): the time t·√(2g/a), and the front over the length a.
MEASURED = ((2.2, 2.56), (2.98, 3.67))

# The seconds that all steps took, and the front after each.
Run = tuple[float, list[float]]


def front(xs: Sequence[float]) -> float:
    """Leaves out the farthest 0.2%, which are spray."""
    return float(sorted(xs)[-len(xs) // 500])


def errors(fronts: list[float]) -> list[float]:
    def at(when: float) -> float:
        steps = min(60 * when / math.sqrt(2 * 9.81 / SIDE), STEPS) - 1
        low = min(int(steps), STEPS - 2)
        return fronts[low] + (steps - low) * (fronts[low + 1] - fronts[low])

    return [at(when) / SIDE / want - 1 for when, want in MEASURED]


def pliant(folder: Path) -> Run:
    walls = (("0, 1, 0", 0), ("1, 0, 0", 0), ("0, 0, 1", 0), ("0, 0, -1", SIDE / 2))
    scene = folder / "dam.toml"
    scene.write_text(
        "world.air_density = 0\n"
        + "".join(f"[[body]]\nshape = {{ kind = 'plane', normal = [{normal}] }}\nposition = [0, 0, {z}]\nfriction = 0\n" for normal, z in walls)
        + f"[[emitter]]\nname = 'w'\nshape = {{ kind = 'box', size = {[SIDE, 2 * SIDE, SIDE / 2]} }}\n"
        + f"position = {[SIDE / 2, SIDE, SIDE / 4]}\nfill = true\nradius = {SPACING / 2}\nliquid = {{}}\n"
    )
    command = [sys.argv[1], "run", str(scene), "--backend", "cpu", "--steps", str(STEPS), "--json"]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    seconds = time.perf_counter() - start
    lines = subprocess.run([*command, "--points", "--every", "1"], check=True, capture_output=True).stdout.splitlines()
    return seconds, [front([x for x, _, _ in json.loads(line)["emitters"]["w"]["positions"]]) for line in lines[-STEPS:]]


def salva(_folder: Path) -> Run:
    manifest = Path(__file__).with_name("Cargo.toml")
    command = ["cargo", "run", "--quiet", "--release", "--manifest-path", manifest, "--", LONG, SPACING, STEPS, SALVA_SUBSTEPS]
    lines = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout.splitlines()
    rows = [[float(word) for word in line.split()] for line in lines]
    return rows[-1][0], [front(row[1:]) for row in rows]


def splishsplash(folder: Path) -> Run:
    """It runs in a process of its own, since it keeps one simulation for good."""
    subprocess.run([sys.executable, __file__, "--splishsplash", folder], check=True, stdout=subprocess.DEVNULL)
    seconds, fronts = json.loads((folder / "result.json").read_text())
    return seconds, fronts


def run_splishsplash(folder: Path) -> None:
    """DFSPH with the settings of its own dam break: volume maps, and a step from the CFL condition."""
    # The wheel's own copy of a part of OpenGL crashes the system's, unless that is loaded first.
    ctypes.CDLL("libGL.so.1")
    import numpy
    import pysplishsplash as sph

    size = [5 * SIDE, 2.2 * SIDE, SIDE / 2 + 2 * SPACING]
    solver = {"minIterations": 2, "maxIterations": 100, "maxError": 0.05, "maxErrorV": 0.1, "enableDivergenceSolver": True}
    scene = {
        "Configuration": {
            "particleRadius": SPACING / 2, "simulationMethod": 4, "boundaryHandlingMethod": 2, "DFSPH": solver,
            "cflMethod": 1, "cflFactor": 1, "cflMaxTimeStepSize": 0.005, "timeStepSize": 0.001,
        },
        "Materials": [{"id": "Fluid", "density0": 1000, "viscosityMethod": 0}],
        # Its walls must be a spacing outside the water, or the column bursts.
        "RigidBodies": [{
            "geometryFile": str(Path(sys.prefix) / "bin/data/models/UnitBox.obj"), "scale": size, "isWall": True,
            "translation": [side / 2 - SPACING for side in size], "mapInvert": True, "mapResolution": [64, 36, 20],
        }],
        "FluidBlocks": [{"start": [-SPACING / 2] * 3, "end": [side + SPACING / 2 for side in (SIDE, 2 * SIDE, SIDE / 2)]}],
    }
    (folder / "dam.json").write_text(json.dumps(scene))
    base = sph.Exec.SimulatorBase()
    base.init(sceneFile=str(folder / "dam.json"), useGui=False, outputDir=str(folder))
    base.initSimulation()
    seconds, samples, resumed = 0.0, [(0.0, SIDE)], math.nan

    def sample() -> None:
        """The first step, which also makes the volume map, is not timed."""
        nonlocal seconds, resumed
        seconds += 0 if math.isnan(resumed) else time.perf_counter() - resumed
        water = sph.Simulation.getCurrent().getFluidModel(0)
        assert water.numActiveParticles() == LONG**3, water.numActiveParticles()
        xs = numpy.asarray(water.getFieldBuffer("position"))[: LONG**3, 0]
        samples.append((sph.TimeManager.getCurrent().getTime(), front(xs.tolist())))
        resumed = time.perf_counter()

    base.setTimeStepCB(sample)
    base.setValueFloat(base.STOP_AT, STEPS / 60)
    base.runSimulation()
    fronts = numpy.interp([step / 60 for step in range(1, STEPS + 1)], *zip(*samples, strict=True))
    (folder / "result.json").write_text(json.dumps([seconds, list(fronts)]))


def main() -> int:
    engines: dict[str, Callable[[Path], Run]] = {"Pliant": pliant, "SPlisHSPlasH": splishsplash, "Salva": salva}
    with tempfile.TemporaryDirectory() as folder:
        rounds = [[run(Path(folder)) for run in engines.values()] for _ in range(ROUNDS)]
    times = [1000 * statistics.median(seconds for seconds, _ in runs) / STEPS for runs in zip(*rounds, strict=True)]
    print(f"{os.cpu_count()} threads for each engine")
    for name, milliseconds, (_, fronts) in zip(engines, times, rounds[0], strict=True):
        print(f"  {name:13}{milliseconds:8.1f} ms a step; the front is " + " and ".join(f"{error:+.1%}" for error in errors(fronts)))
    ratio = min(times[1:]) / times[0]
    print(f"  Pliant is {ratio:.1f} times as fast as the faster; target {TARGET}: {'met' if ratio >= TARGET else 'MISSED'}")
    return int(ratio < TARGET)


if __name__ == "__main__":
    sys.exit(run_splishsplash(Path(sys.argv[2])) if sys.argv[1] == "--splishsplash" else main())
