import json
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pliant

BALL = {"kind": "sphere", "radius": 0.5}
SCENE = {
    "world": {"air_density": 0},
    "camera": {"position": [0, 0, 12], "target": [0, 0, 0]},
    "body": [{"name": "stone", "shape": BALL, "position": (3, 0, 0), "mass": 2, "color": None}],
    "soft": {"name": "ball", "shape": BALL, "mass": np.float32(4), "support": "pressure-gas", "color": "#ff0000"},
    "emitter": {"name": "spray", "count": np.int64(50), "rate": 50, "position": np.array([-3.0, 0, 0])},
}


def test_things_fall_as_gravity_is_set(backend):
    world = pliant.load(SCENE, backend=backend)
    start = world.soft["ball"].positions
    world.set("world.gravity", [0, -3, 0])
    world.step(60)
    assert (world.steps, world.time, world.backend, world.get("world.gravity")) == (60, 1, backend, [0, -3, 0])
    ball, spray = world.soft["ball"], world.emitters["spray"]
    assert ball.positions.shape == ball.velocities.shape == (162, 3)
    np.testing.assert_allclose((ball.positions - start).mean(axis=0), [0, -1.5, 0], atol=0.01)
    np.testing.assert_allclose(ball.masses @ ball.velocities, [0, -12, 0], atol=0.01)
    np.testing.assert_allclose(world.bodies["stone"].position, [3, -1.5, 0], atol=0.01)
    np.testing.assert_allclose(spray.velocities[:, 1], -3 * spray.ages, atol=1e-4)
    assert spray.positions.shape == (50, 3)


def test_triangles_enclose_the_reported_volume():
    world = pliant.load(SCENE, backend="cpu")
    corners = world.soft["ball"].positions[world.soft["ball"].triangles]
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(world.report()["soft"]["ball"]["volume"], rel=1e-4)


def test_a_push_gives_its_momentum(backend):
    world = pliant.load(SCENE, set={"world.gravity": np.zeros(3)}, backend=backend)
    world.soft["ball"].push(np.array([0.0, 0, 8]))
    world.bodies["stone"].push([0, 0, 2], point=(3.5, 0, 0))
    np.testing.assert_allclose(world.soft["ball"].velocities, np.tile([0, 0, 2], (162, 1)), atol=1e-4)
    np.testing.assert_allclose(world.bodies["stone"].spin, [0, -5, 0], atol=1e-3)


def test_the_report_and_the_hash_are_the_command_line_s(backend, command_line):
    printed = command_line(
        "run", "jellies", "--steps", 4, "--backend", backend, "--set", "ball.stiffness=100", "--json"
    )
    world = pliant.load("jellies", set={"ball.stiffness": 100}, backend=backend)
    world.step(3)
    world.step()
    assert world.report() | {"step_ms": 0} == json.loads(printed.stdout) | {"step_ms": 0}
    assert world.hash() == world.report()["hash"]


def test_a_snapshot_goes_back_and_goes_to_the_command_line(tmp_path, command_line):
    world, file = pliant.load("octopus", backend="cpu"), tmp_path / "run.snapshot"
    world.step(3)
    snapshot = world.snapshot()
    world.save(file)
    world.step(3)
    end = world.hash()
    for source in [snapshot, bytearray(snapshot), file, str(file)]:
        world.restore(source)
        world.step(3)
        assert world.hash() == end
    assert end in command_line("run", "octopus", "--resume", file, "--steps", 3, "--backend", "cpu").stdout
    with pytest.raises(pliant.Error, match="damaged|cut short"):
        world.restore(snapshot[:-1])


def test_a_world_changes_paths_with_the_same_bits(adapter):
    world = pliant.load(SCENE, backend="cpu")
    world.step(5)
    before = world.hash()
    world.backend = "gpu"
    assert (world.backend, world.hash()) == ("gpu", before)


def test_a_frame_has_the_ball_where_the_camera_sees_it(adapter):
    def redness(pixel):
        return int(pixel[0]) - int(pixel[2])

    world = pliant.load(SCENE, backend="cpu")
    frame, from_below = world.frame(160, 90), world.frame(160, 90, position=[0, -2, 12], target=[0, -2, 0])
    assert (frame.shape, frame.dtype) == ((90, 160, 3), np.uint8)
    assert redness(frame[45, 80]) > 80 > redness(frame[24, 80])
    assert redness(from_below[24, 80]) > 80 > redness(from_below[45, 80])


def test_a_mistake_in_a_file_has_the_command_line_s_message(tmp_path, command_line):
    file = tmp_path / "scène.toml"
    file.write_text('[[soft]]\nshape = { kind = "sphere", radius = 1 }\nstifness = 3\n')
    with pytest.raises(pliant.Error, match=r"scène.toml:3: .*stifness.*`stiffness`") as raised:
        pliant.load(file)
    assert command_line("run", file).stderr == f"error: {raised.value}\n"


def endless():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda _: pliant.load("jelies"), "did you mean `jellies`"),
        (lambda _: pliant.load({"soft": {"shape": BALL, "mass": -1}}), "mass"),
        (lambda _: pliant.load({"soft": {"shape": BALL, "mass": {1}}}), "scene.soft.mass: .* not a set"),
        (lambda _: pliant.load({"body": endless()}), "too deeply"),
        (lambda _: pliant.load(SCENE, backend="cuda"), "backend"),
        (lambda _: pliant.load(SCENE, set={"bal.mass": 1}), "did you mean `ball`"),
        (lambda _: pliant.load(SCENE, scale=-1), "scale"),
        (lambda world: world.set("ball.mass", 1), "ball.mass"),
        (lambda world: world.set("world.gravity", [0, float("nan"), 0]), "gravity"),
        (lambda world: world.set("world.gravity", [0, None, 0]), "gravity.1"),
        (lambda world: world.soft["bal"], "did you mean `ball`"),
        (lambda world: world.step(-1), "count"),
        (lambda world: world.frame(0, 5), "size"),
        (lambda world: world.frame(position=[1, 1, 1], target=[1, 1, 1]), "position"),
        (lambda _: pliant.compare(methods=[]), "methods: is empty"),
        (lambda world: world.save(f"{__file__}/x"), "cannot write"),
    ],
)
def test_bad_input_raises_an_error_that_names_it(act, words):
    world = pliant.load(SCENE, backend="cpu")
    before = world.hash()
    with pytest.raises(pliant.Error, match=words):
        act(world)
    assert world.hash() == before


def test_ctrl_c_stops_it_while_another_thread_runs_and_it_goes_on():
    def interrupt():
        while world.steps == 0:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    world = pliant.load(SCENE, backend="cpu")
    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt).start()
        world.step(10**12)
    world.step()
    whole = pliant.load(SCENE, backend="cpu")
    whole.step(world.steps)
    assert whole.hash() == world.hash()


def hash_after(steps):
    world = pliant.load("jellies", backend="cpu")
    world.step(steps)
    return world.hash()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_processes_give_the_same_hashes():
    wanted = [hash_after(steps) for steps in [1, 2]]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(hash_after, [1, 2])) == wanted
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map_async(hash_after, [1, 2]).get(timeout=120) == wanted


def in_a_fork(act):
    """The exit status of a forked process, or None if it hangs."""
    child = multiprocessing.get_context("fork").Process(target=act, daemon=True)
    child.start()
    child.join(60)
    return child.exitcode


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system does not fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_in_a_fork_threads_share_a_world_and_a_device_is_refused(adapter):
    def act():
        with pytest.raises(pliant.Error, match="fork"):
            on_the_device.step()
        world = pliant.load("jellies", backend="cpu")
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(world.step, [1] * 20))
        assert world.hash() == wanted

    on_the_device, wanted = pliant.load(SCENE, backend="gpu"), hash_after(20)
    assert in_a_fork(act) == 0
