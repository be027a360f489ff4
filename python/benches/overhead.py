"""What stepping from Python adds to a step: `python overhead.py PATH-TO-THE-PLIANT-BINARY`.

The two take turns on the same scenes. It exits with 1 if the target is missed, or a hash differs.
"""

import json
import subprocess
import sys
import time
from statistics import median

import pliant

STEPS = 120
ROUNDS = 9
TARGET = 1.02


def from_python(scene: str, batch: int) -> tuple[float, float, str]:
    """A step's time as Python sees it, and as the engine does (ms); and the hash."""
    world = pliant.load(scene, backend="cpu")
    start = time.perf_counter()
    for _ in range(STEPS // batch):
        world.step(batch)
    elapsed = time.perf_counter() - start
    return elapsed * 1e3 / STEPS, world.report()["step_ms"], world.hash()


def from_the_command_line(binary: str, scene: str) -> tuple[float, str]:
    command = [binary, "run", scene, "--backend", "cpu", "--steps", str(STEPS), "--json"]
    record = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return record["step_ms"], record["hash"]


def main(binary: str) -> bool:
    is_met = True
    print("scene      steps a call   ms a step   over the engine's own time   over `pliant run`")
    for scene in ["jellies", "pyramid", "flag"]:
        for batch in [STEPS, 1]:
            rounds = [(*from_python(scene, batch), *from_the_command_line(binary, scene)) for _ in range(ROUNDS)]
            added = median(outer / inner for outer, inner, *_ in rounds)
            over = median(outer / native for outer, _, _, native, _ in rounds)
            print(f"{scene:10} {batch:12} {median(own[0] for own in rounds):11.3f} {added:28.4f} {over:19.3f}")
            is_met &= added <= TARGET and all(own[2] == own[4] for own in rounds)
    return is_met


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1]))
