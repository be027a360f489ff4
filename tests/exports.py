"""Opens what `pliant` exports in the real readers, and finds there the positions that `pliant run` gives.

Usage: exports.py PLIANT [--blender]. It needs usd-core, vtk and jsonschema, and ffprobe; with --blender, only bpy.
"""

import json
import math
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from xml.etree import ElementTree

PLIANT = str(Path(sys.argv[1]).resolve())
NAME = '1 "odd" <name>\\ é'
SCENE = f"""
body = [{{ shape = "plane" }}, {{ name = "crate", shape = {{ kind = "box", size = 1 }}, position = [3, 2, 0], spin = [1, 2, 3] }}]
emitter = {{ name = '{NAME}', count = 20, rate = 200, loop = true, position = [0, 2, 0], velocity = [1, 2, 0], cone = 30 }}
soft = [
  {{ name = "jelly", shape = {{ kind = "sphere", radius = 0.5 }}, position = [-2, 0.6, 0], support = "pressure-gas" }},
  {{ name = "rope", shape = {{ kind = "rope", from = [0, 3, 2], to = [1, 3, 2], points = 9 }}, pins = [{{ points = [0] }}] }},
]
"""
STEPS = 24
TORN = """
[[soft]]
name = "cloth"
shape = { kind = "sheet", size = 1, resolution = 6 }
cuts = [{ time = 0.05 }, { time = 0.1, normal = [0, 0, 1] }]
[[soft]]
name = "rope"
shape = { kind = "rope", from = [-0.1, 2, 0], to = [1, 2, 0], points = 5 }
cuts = { time = 0.05 }
[[soft]]
name = "net"
shape = { kind = "points", positions = [[-1, 4, 0], [1, 4, 0], [-1, 5, 0]], springs = [[0, 1], [0, 2]] }
cuts = { time = 0.1 }
"""
# Every unusual way in which the reader lets a value be written.
FORMS = """
world = { substeps = "AUTO", rigid_substeps = 4.0, seed = 1e3, disable = "Drag", broad_phase = "All-Pairs" }
body = [{ shape = "PLANE", layers = 1 }, { name = "b", shape = { kind = "Box", size = 1 }, motion = "Dynamic", inertia = 1 }]
joint = { kind = "HINGE", a = "b", anchor = [0, 0, 0], axis = [1, 0, 0] }
force = ["Wind", { kind = "VORTEX", range = inf }]
emitter = { count = 1e2, forces = "wind", color = "#FA0", lifetime = inf, spread = 1 }
[soft]
shape = { kind = "Sphere", radius = 1, subdivisions = 1.0 }
stiffness = inf
pins = { points = 0 }
support = ["Pressure-Gas", { method = "Shape-Clusters", clusters = 2e0 }, "NONE"]
"""


def pliant(folder, *words):
    return subprocess.run([PLIANT, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


def simulate(folder, *words):
    return pliant(folder, words[0], "scene.toml", "--steps", str(STEPS), "--backend", "cpu", *words[1:])


def same(got, wanted):
    got = list(got)
    assert len(got) == len(wanted), (len(got), len(wanted))
    assert all(math.dist(a, b) < 1e-5 for a, b in zip(got, wanted)), (got[:2], wanted[:2])


def corner(body):
    """Where the crate's corner at +0.5 on every axis is."""
    *axis, w = body["orientation"]

    def cross(a, b):
        return [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]

    twice = [2 * part for part in cross(axis, [0.5] * 3)]
    return [p + 0.5 + w * t + c for p, t, c in zip(body["position"], twice, cross(axis, twice))]


def check_usd(folder, samples):
    from pxr import Usd, UsdGeom

    simulate(folder, "bake", "-o", "shot.usda")
    stage = Usd.Stage.Open(str(folder / "shot.usda"))
    assert (stage.GetTimeCodesPerSecond(), stage.GetEndTimeCode()) == (60, STEPS)
    prims = {prim.GetMetadata("displayName"): prim for prim in stage.GetDefaultPrim().GetChildren()}
    for sample in samples:
        step, emitter, cloud = sample["step"], sample["emitters"][NAME], UsdGeom.Points(prims[NAME])
        same(cloud.GetPointsAttr().Get(step), emitter["positions"])
        ids = list(range(emitter["born"] - emitter["alive"], emitter["born"]))
        assert list(cloud.GetIdsAttr().Get(step)) == ids == list(UsdGeom.PrimvarsAPI(cloud).GetPrimvar("id").Get(step))
        for name, soft in sample["soft"].items():
            same(UsdGeom.PointBased(prims[name]).GetPointsAttr().Get(step), soft["positions"])
        rope = UsdGeom.BasisCurves(prims["rope"])
        same(rope.GetExtentAttr().Get(step), UsdGeom.Boundable.ComputeExtentFromPlugins(rope, step))
        placed = UsdGeom.Xformable(prims["crate"]).ComputeLocalToWorldTransform(step)
        same([placed.Transform((0.5, 0.5, 0.5))], [corner(sample["bodies"]["crate"])])
    simulate(folder, "bake", "-o", "slow.usda", "--fps", "20")
    stage = Usd.Stage.Open(str(folder / "slow.usda"))
    same(UsdGeom.Mesh(stage.GetPrimAtPath("/World/jelly")).GetPointsAttr().Get(8), samples[24]["soft"]["jelly"]["positions"])


def check_vtk(folder, samples):
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    simulate(folder, "bake", "-o", "a & b.pvd")
    sets = list(ElementTree.parse(folder / "a & b.pvd").iter("DataSet"))
    assert len(sets) == 3 * len(samples)
    for entry in sets:
        reader, sample = vtkXMLPolyDataReader(), samples[round(float(entry.get("timestep")) * 60)]
        reader.SetFileName(str(folder / entry.get("file")))
        reader.Update()
        data = reader.GetOutput()
        points = [data.GetPoint(index) for index in range(data.GetNumberOfPoints())]
        if entry.get("name") == "particles":
            same(points, sample["emitters"][NAME]["positions"])
            assert data.GetFieldData().GetAbstractArray("names").GetValue(0) == NAME
        elif entry.get("name") == "soft":
            same(points, [point for soft in sample["soft"].values() for point in soft["positions"]])
            assert (data.GetNumberOfPolys(), data.GetNumberOfLines()) == (320, 8)
        else:
            assert min(math.dist(point, corner(sample["bodies"]["crate"])) for point in points) < 1e-5


def check_tears(folder):
    from pxr import Usd, UsdGeom
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    (folder / "torn.toml").write_text(TORN)
    words = ["torn.toml", "--steps", "12", "--backend", "cpu"]
    samples = [json.loads(line)["soft"] for line in pliant(folder, "run", *words, "--json", "--points", "--every", "1").splitlines()]
    assert [soft["pieces"] for soft in samples[0].values()] == [1, 1, 1]
    assert all(soft["pieces"] > 1 for soft in samples[12].values()) and samples[12]["cloth"]["points"] > 36
    pliant(folder, "bake", *words, "-o", "torn.usda")
    pliant(folder, "bake", *words, "-o", "torn.pvd")
    stage = Usd.Stage.Open(str(folder / "torn.usda"))
    cloth, rope = UsdGeom.Mesh(stage.GetPrimAtPath("/World/cloth")), UsdGeom.BasisCurves(stage.GetPrimAtPath("/World/rope"))
    for step, sample in enumerate(samples):
        same(cloth.GetPointsAttr().Get(step), sample["cloth"]["positions"])
        indices = cloth.GetFaceVertexIndicesAttr().Get(step)
        assert list(indices) == [corner for triangle in sample["cloth"]["triangles"] for corner in triangle]
        assert UsdGeom.Mesh.ValidateTopology(indices, cloth.GetFaceVertexCountsAttr().Get(step), sample["cloth"]["points"])[0]
        counts = rope.GetCurveVertexCountsAttr().Get(step)
        assert (len(counts), sum(counts)) == (sample["rope"]["pieces"], len(rope.GetPointsAttr().Get(step))) and min(counts) >= 2
        assert len(stage.GetPrimAtPath("/World/net").GetAttribute("springs").Get(step)) == 2 * (2 - sample["net"]["broken"])

        reader = vtkXMLPolyDataReader()
        reader.SetFileName(str(folder / f"torn.frames/soft-{step:05}.vtp"))
        reader.Update()
        data = reader.GetOutput()
        same(map(data.GetPoint, range(data.GetNumberOfPoints())), [point for soft in sample.values() for point in soft["positions"]])
        corners = data.GetPolys().GetConnectivityArray()
        assert list(map(corners.GetValue, range(corners.GetNumberOfValues()))) == list(indices)
        assert data.GetNumberOfLines() == 6 - sample["rope"]["broken"] - sample["net"]["broken"]


def check_video(folder):
    for size, fps, frames in (((96, 64), 25, 11), ((65, 47), 150, 61)):
        simulate(folder, "render", "--output=-a:b.mp4", "--size", "{}x{}".format(*size), "--fps", str(fps))
        words = ["ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json", f"file:{folder}/-a:b.mp4"]
        (stream,) = json.loads(subprocess.run(words, check=True, capture_output=True).stdout)["streams"]
        found = (stream["width"], stream["height"]), stream["r_frame_rate"], int(stream["nb_read_frames"])
        assert found == (size, f"{fps}/1", frames), found


def check_schema(folder):
    from jsonschema import Draft7Validator

    pliant(folder, "new", "starter")
    validator, root = Draft7Validator(json.loads((folder / "pliant.schema.json").read_text())), Path(__file__).parents[1]
    for path in [folder / "starter.toml", *root.glob("scenes/*.toml"), *root.glob("tests/fixtures/*.toml")]:
        validator.validate(tomllib.loads(path.read_text()))
    (folder / "forms.toml").write_text(FORMS)
    pliant(folder, "check", "forms.toml")
    validator.validate(tomllib.loads(FORMS))
    for wrong in ({"cuont": 3}, {"count": 2.5}, {"shape": "planes"}, {"forces": {"kind": "Wind", "pull": 1}}, {"opacity": 2},
                  {"shape": "sphere"}, {"rate": 1, "spawn_delay": 1}, {"forces": {"kind": "burst"}}, {"lifetime": 1e10}):
        assert not validator.is_valid({"emitter": [wrong]}), wrong


def check_blender(folder, samples):
    import bpy

    simulate(folder, "bake", "-o", "shot.usda")
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = 60
    bpy.ops.wm.usd_import(filepath=str(folder / "shot.usda"))
    bpy.context.scene.frame_set(STEPS)
    shown = [thing.evaluated_get(bpy.context.evaluated_depsgraph_get()) for thing in bpy.data.objects]
    (jelly,), (cloud,) = ([thing for thing in shown if wanted in (thing.name, thing.type)] for wanted in ("jelly", "POINTCLOUD"))
    last = samples[STEPS]
    # Blender's z is up.
    same([jelly.matrix_world @ vertex.co for vertex in jelly.data.vertices], [(x, -z, y) for x, y, z in last["soft"]["jelly"]["positions"]])
    same([point.co for point in cloud.data.points], last["emitters"][NAME]["positions"])
    assert cloud.data.attributes["id"].data[19].value == last["emitters"][NAME]["born"] - 1


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "scene.toml").write_text(SCENE, encoding="utf-8")
        samples = [json.loads(line) for line in simulate(folder, "run", "--json", "--points", "--every", "1").splitlines()]
        if "--blender" in sys.argv:
            check_blender(folder, samples)
        else:
            check_usd(folder, samples)
            check_vtk(folder, samples)
            check_tears(folder)
            check_video(folder)
            check_schema(folder)
    print("the exports are right")


main()
