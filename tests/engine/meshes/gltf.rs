//! What shapes a glTF model, and what does not.

use base64::Engine;
use pliant::glam::{Mat4, Vec3};
use pliant::{Clip, TriMesh};
use serde_json::{Value, json};

use super::{FACES, POINTS, assert_is_octahedron, assert_is_refused, load};
use crate::harness::*;

const BYTE: u32 = 5120;
const UNSIGNED_BYTE: u32 = 5121;
const SHORT: u32 = 5122;
const UNSIGNED_SHORT: u32 = 5123;
const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;
const TOP: usize = 2;

#[derive(Clone)]
pub struct File {
    pub json: Value,
    bytes: Vec<u8>,
}

impl Default for File {
    fn default() -> Self {
        let json = json!({
            "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }], "nodes": [{ "mesh": 0 }],
            "accessors": [], "bufferViews": [],
        });
        Self { json, bytes: Vec::new() }
    }
}

impl File {
    /// Its positions are accessor 0 and view 0.
    fn octahedron() -> Self {
        let mut file = Self::default();
        file.json["meshes"] = json!([{ "primitives": [file.primitive(&POINTS, &FACES)] }]);
        file
    }

    fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    fn view<T: bytemuck::Pod>(&mut self, rows: &[T]) -> usize {
        let view = json!({ "buffer": 0, "byteOffset": self.bytes.len(), "byteLength": size_of_val(rows) });
        self.bytes.extend(bytemuck::cast_slice(rows));
        self.push("bufferViews", view)
    }

    fn accessor<T: bytemuck::Pod>(&mut self, rows: &[T], shape: &str, component: u32) -> usize {
        let view = self.view(rows);
        self.push(
            "accessors",
            json!({ "bufferView": view, "count": rows.len(), "type": shape, "componentType": component }),
        )
    }

    pub fn primitive(&mut self, points: &[[f32; 3]], faces: &[[u32; 3]]) -> Value {
        let positions = self.accessor(points, "VEC3", FLOAT);
        let indices = self.accessor(faces.as_flattened(), "SCALAR", UNSIGNED_INT);
        json!({ "attributes": { "POSITION": positions }, "indices": indices })
    }

    /// The `sparse` of an accessor that gives the top vertex a value.
    fn sparse_top(&mut self, value: [f32; 3]) -> Value {
        let indices = json!({ "bufferView": self.view(&[TOP as u32]), "componentType": UNSIGNED_INT });
        json!({ "count": 1, "indices": indices, "values": { "bufferView": self.view(&[value]) } })
    }

    /// Sets the value at a path such as `nodes.0.mesh`.
    fn set(&mut self, path: &str, value: impl Into<Value>) {
        let place = path.split('.').fold(&mut self.json, |json, step| match step.parse::<usize>() {
            Ok(index) => &mut json[index],
            Err(_) => &mut json[step],
        });
        *place = value.into();
    }

    fn with(&self, path: &str, value: impl Into<Value>) -> Self {
        let mut file = self.clone();
        file.set(path, value);
        file
    }

    pub fn text(&self) -> String {
        let uri =
            format!("data:application/octet-stream;base64,{}", base64::prelude::BASE64_STANDARD.encode(&self.bytes));
        let missing = json!({ "byteLength": 99, "uri": "missing.bin" });
        self.with("buffers", json!([{ "byteLength": self.bytes.len(), "uri": uri }, missing])).json.to_string()
    }

    /// With one animation, `wave`, of one channel whose keys are at 1 s and 3 s.
    fn animated<T: bytemuck::Pod>(
        &self,
        (node, path): (u32, &str),
        interpolation: &str,
        shape: &str,
        rows: &[T],
    ) -> Self {
        let mut file = self.clone();
        let (input, output) = (file.accessor(&[1.0f32, 3.0], "SCALAR", FLOAT), file.accessor(rows, shape, FLOAT));
        let samplers = json!([{ "input": input, "output": output, "interpolation": interpolation }]);
        let channels = json!([{ "sampler": 0, "target": { "node": node, "path": path } }]);
        file.with("animations", json!([{ "name": "wave", "samplers": samplers, "channels": channels }]))
    }

    fn clip(&self, name: &str) -> pliant::Result<Clip> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("m.gltf"), self.text()).unwrap();
        Clip::load(folder.path().join("m.gltf"), name)
    }

    fn top_at(&self, time: f64) -> Vec3 {
        self.clip("wave").unwrap_or_else(|error| panic!("{error}")).vertices_at(time)[TOP]
    }

    fn mesh(&self) -> TriMesh {
        load("m.gltf", self.text()).unwrap_or_else(|error| panic!("{error}"))
    }
}

/// Joint 0 moves everything by 5 along x. The top also follows joint 1, by the second set, with a quarter of its weight:
/// that joint was bound at y = 2, and now stands at y = 6.
fn skinned() -> File {
    let mut file = File::octahedron();
    let top =
        |value: u8| -> [[u8; 4]; 6] { std::array::from_fn(|vertex| [0, if vertex == TOP { value } else { 0 }, 0, 0]) };
    for (name, rows) in [
        ("JOINTS_0", [[0, 9, 0, 0]; 6]),
        ("WEIGHTS_0", [[60, 0, 0, 0]; 6]),
        ("JOINTS_1", top(1)),
        ("WEIGHTS_1", top(20)),
    ] {
        let accessor = file.accessor(&rows, "VEC4", UNSIGNED_BYTE);
        file.set(&format!("accessors.{accessor}.normalized"), name.starts_with('W'));
        file.set(&format!("meshes.0.primitives.0.attributes.{name}"), accessor);
    }
    let binds = [Mat4::IDENTITY, Mat4::from_translation(Vec3::Y * -2.0)].map(|matrix| matrix.to_cols_array());
    let binds = file.accessor(&binds, "MAT4", FLOAT);
    file.set("skins", json!([{ "joints": [1, 2], "inverseBindMatrices": binds }]));
    let joints = [json!({ "translation": [5, 0, 0], "children": [2] }), json!({ "translation": [0, 6, 0] })];
    file.with("nodes", json!([{ "mesh": 0, "skin": 0, "scale": [7, 7, 7] }, joints[0], joints[1]]))
}

tests!(
    mod plain {
        fn a_skin_places_a_vertex_by_the_mean_of_all_its_joints() {
            let mesh = skinned().mesh();
            near(mesh.vertices()[TOP], [5.0, 3.0, 0.0], 1e-5);
            near(mesh.bounds().min, [4.0, -2.0, -3.0], 1e-5);
            near(skinned().with("skins.0.inverseBindMatrices", Value::Null).mesh().vertices()[TOP].y, 3.5, 1e-5);
            assert_is_refused("m.gltf", skinned().with("skins.0.joints", [1]).text(), "joint 1");
        }

        fn morph_targets_act_by_their_default_weights_and_before_the_skin() {
            let mut file = skinned().with("nodes.1.scale", [2, 2, 2]);
            let sparse = file.sparse_top([0.0, 0.0, 4.0]);
            let sparse =
                file.push("accessors", json!({ "count": 6, "type": "VEC3", "componentType": FLOAT, "sparse": sparse }));
            let dense = file.accessor(&[[1.0f32, 0.0, 0.0]; 6], "VEC3", FLOAT);
            file.set(
                "meshes.0.primitives.0.targets",
                json!([{ "POSITION": sparse }, { "POSITION": dense }, { "POSITION": 99 }]),
            );
            near(file.mesh().vertices()[TOP], [5.0, 6.0, 0.0], 1e-5);
            file.set("meshes.0.weights", [0.5, -1.0, 0.0]);
            near(file.mesh().vertices()[TOP], [3.0, 6.0, 4.0], 1e-5);
            near(file.with("nodes.0.weights", [0.25, 0.0, 0.0]).mesh().vertices()[TOP], [5.0, 6.0, 2.0], 1e-5);
            assert_is_refused("m.gltf", file.with("nodes.0.weights", [0, 0, 1]).text(), "accessors[99]");
        }

        fn a_node_moves_by_each_interpolation_and_its_clip_loops() {
            let along = |x: f32| [x, 0.0, 0.0];
            let moving = |interpolation, xs: &[f32]| {
                File::octahedron().animated(
                    (0, "translation"),
                    interpolation,
                    "VEC3",
                    &Vec::from_iter(xs.iter().map(|&x| along(x))),
                )
            };
            for (time, x) in [(0.5, 4.0), (1.5, 5.0), (4.5, 5.0)] {
                near(moving("LINEAR", &[4.0, 8.0]).top_at(time), [x, 2.0, 0.0], 1e-5);
            }
            near(moving("STEP", &[4.0, 8.0]).top_at(2.9).x, 4.0, 0.0);
            // Halfway, a Hermite curve is at the mean, plus an eighth of its length times the difference of its slopes.
            near(moving("CUBICSPLINE", &[9.0, 4.0, 3.0, -1.0, 8.0, 9.0]).top_at(2.0).x, 7.0, 1e-5);
            let quarter = (-pliant::glam::Quat::from_rotation_z(90f32.to_radians())).to_array();
            let turning =
                File::octahedron().animated((0, "rotation"), "LINEAR", "VEC4", &[[0.0, 0.0, 0.0, 1.0], quarter]);
            near(turning.top_at(1.0 + 2.0 / 3.0), [-1.0, 3f64.sqrt(), 0.0], 1e-5);
        }

        fn a_clip_moves_joints_and_morph_targets() {
            let rising =
                skinned().animated((2, "translation"), "LINEAR", "VEC3", &[[0.0f32, 6.0, 0.0], [0.0, 14.0, 0.0]]);
            near(rising.top_at(2.0), [5.0, 4.0, 0.0], 1e-5);
            let mut file = File::octahedron();
            let target = file.accessor(&[[0.0f32, 0.0, 2.0]; 6], "VEC3", FLOAT);
            file.set("meshes.0.primitives.0.targets", json!([{ "POSITION": target }]));
            near(file.animated((0, "weights"), "LINEAR", "SCALAR", &[0.0f32, 1.0]).top_at(2.5), [0.0, 2.0, 1.5], 1e-5);
        }

        fn a_clip_that_is_missing_or_damaged_is_refused() {
            let good = File::octahedron().animated((0, "scale"), "LINEAR", "VEC3", &[[1.0f32; 3]; 2]);
            assert!(good.clip("wvae").unwrap_err().to_string().contains("`wave`") && good.clip("wave").is_ok());
            for (path, value) in [
                ("animations.0.channels.0.sampler", json!(7)),
                ("animations.0.samplers.0.output", json!(0)),
                ("animations.0.samplers.0.input", json!(99)),
                ("animations.0.samplers.0.interpolation", json!("CUBICSPLINE")),
            ] {
                assert!(good.with(path, value).clip("wave").is_err_and(|error| error.is_bad_input()), "{path}");
            }
        }

        fn each_instance_is_placed_within_its_node() {
            let mut file = File::octahedron().with("nodes.0.translation", [0, 10, 0]);
            let attributes = json!({
                "TRANSLATION": file.accessor(&[[0.0f32; 3], [20.0, 0.0, 0.0]], "VEC3", FLOAT),
                "SCALE": file.accessor(&[[1.0f32; 3], [-4.0, 1.0, 1.0]], "VEC3", FLOAT),
                "ROTATION": file.accessor(&[[0i8, 0, 0, 127], [0, 0, 90, 90]], "VEC4", BYTE),
            });
            file.set(&format!("accessors.{}.normalized", attributes["ROTATION"]), true);
            let mesh = file.with("nodes.0.extensions.EXT_mesh_gpu_instancing.attributes", attributes).mesh();
            near(mesh.volume(), 40.0, 1e-3);
            near(mesh.vertices()[mesh.vertex_from_source(6).unwrap() as usize], [20.0, 6.0, 0.0], 1e-5);
        }

        fn quantised_and_sparse_positions_are_read() {
            let plain = File::octahedron().with("extensionsRequired", ["KHR_mesh_quantization"]);
            let mut shorts = plain.with("nodes.0.scale", [3, 3, 3]);
            let accessor =
                shorts.accessor(&POINTS.map(|[x, y, z]| [x, y, z, 0.0].map(|x| (x * 10922.4) as i16)), "VEC3", SHORT);
            shorts.set(&format!("accessors.{accessor}.normalized"), true);
            shorts.set("bufferViews.2.byteStride", 8);
            let mut whole = plain.with("nodes.0.translation", [-3, -3, -3]);
            whole.accessor(&POINTS.map(|point| point.map(|x| (x + 3.0) as u16)), "VEC3", UNSIGNED_SHORT);
            let mut sparse = plain.clone();
            sparse.accessor(&POINTS.map(|[x, y, z]| [x, y.min(0.5), z]), "VEC3", FLOAT);
            let top = sparse.sparse_top(POINTS[TOP]);
            for file in [shorts, whole, sparse.with("accessors.2.sparse", top)] {
                assert_is_octahedron("m.gltf", file.with("meshes.0.primitives.0.attributes.POSITION", 2).text());
            }
        }

        /// The files hold the shape of `skinned()`, compressed by `gltfpack -cc` and by `gltf-pipeline -d`.
        fn meshopt_and_draco_are_decoded() {
            for name in ["meshopt", "draco"] {
                let bytes = std::fs::read(format!("{}/tests/fixtures/{name}.glb", env!("CARGO_MANIFEST_DIR"))).unwrap();
                let mesh = load("m.glb", &bytes).unwrap();
                assert_eq!((mesh.triangles().len(), mesh.open_edges()), (8, 0), "{name}");
                near(mesh.bounds().min, [4.0, -2.0, -3.0], 0.02);
                near(mesh.bounds().max, [6.0, 3.0, 3.0], 0.02);
                for at in 0..bytes.len() {
                    let damaged = [&bytes[..at], &[bytes[at] ^ 0x55], &bytes[at + 1..]].concat();
                    assert!(load("m.glb", damaged).err().is_none_or(|error| error.is_bad_input()));
                }
            }
        }

        fn compression_that_cannot_be_decoded_is_named_unless_there_is_a_fallback() {
            let meshopt = json!({ "buffer": 0, "byteLength": 60, "byteStride": 12, "count": 6, "mode": "ATTRIBUTES" });
            let draco = json!({ "bufferView": 1, "attributes": { "POSITION": 0 } });
            for (owner, name, extension, no_fallback) in [
                ("bufferViews.0", "EXT_meshopt_compression", meshopt, ("bufferViews.0.buffer", json!(1))),
                ("meshes.0.primitives.0", "KHR_draco_mesh_compression", draco, ("accessors.0.bufferView", Value::Null)),
                ("meshes.0.primitives.0", "NEW_mesh_compression", json!({}), ("accessors.0.bufferView", Value::Null)),
            ] {
                let file = File::octahedron().with(&format!("{owner}.extensions.{name}"), extension);
                assert_is_octahedron("m.gltf", file.text());
                for hint in [name, "export it without"] {
                    assert_is_refused("m.gltf", file.with(no_fallback.0, no_fallback.1.clone()).text(), hint);
                }
            }
        }

        fn what_does_not_bear_on_the_shape_refuses_nothing() {
            let mut file = File::octahedron();
            file.push("bufferViews", json!({ "buffer": 1, "byteLength": 99 }));
            file.push("accessors", json!({ "bufferView": 2, "type": "VEC9" }));
            for (path, value) in [
                ("extensionsRequired", json!(["EXT_mesh_features", "KHR_texture_basisu"])),
                ("textures", json!([{ "sampler": 4 }])),
                ("materials", json!([{ "alphaMode": 3 }])),
                ("animations", json!([{ "channels": [{ "target": { "path": "pointer" } }] }])),
                ("nodes.0.camera", json!(7)),
                ("nodes.0.children", Value::Null),
                ("nodes.0.skin", json!(3)),
                ("accessors.0.count", json!(6.0)),
                ("accessors.0.min", json!("none")),
                ("meshes.0.primitives.0.material", json!(-1)),
                ("meshes.0.primitives.0.attributes._HEAT", json!(2)),
                ("meshes.0.primitives.0.attributes.NORMAL", json!(-1)),
                ("scenes", Value::Null),
            ] {
                file.set(path, value);
                assert_is_octahedron(&format!("{path}.gltf"), file.text());
            }
        }

        fn a_small_file_cannot_ask_for_a_huge_mesh() {
            let file = File::octahedron().with("accessors.0.count", 4_000_000_000u64);
            assert_is_refused("m.gltf", file.text(), "more than");
            let zeros = json!({ "count": 90_000_000, "type": "VEC3", "componentType": FLOAT });
            assert_is_refused("m.gltf", file.with("accessors.0", zeros).text(), "more than");
            assert_is_refused("m.gltf", File::octahedron().with("nodes.0.children", [0]).text(), "is its own");
        }
    }
);
