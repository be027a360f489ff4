//! Textures, the colours of models, and finishes.

use std::path::Path;

use base64::Engine;
use image::{ImageFormat, RgbImage};
use pliant::export::Bake;
use pliant::{Backend, Scene, World};
use serde_json::json;
use tempfile::TempDir;

use crate::harness::*;

/// The top left, the top right and the bottom of a square of side 8 that faces the camera.
const QUARTERS: [(f32, f32); 3] = [(-2.0, 2.0), (2.0, 2.0), (-2.0, -2.0)];
const SQUARE: &str = "v -4 -4 0\nv 4 -4 0\nv 4 4 0\nv -4 4 0\n";
const PLY: &str = "element vertex 4\nproperty float x\nproperty float y\nproperty float z\n";
const PLY_FACE: &str = "element face 1\nproperty list uchar int vertex_indices\n";

/// Red, green and blue at the `QUARTERS`.
fn quarters(format: ImageFormat) -> Vec<u8> {
    let image = RgbImage::from_fn(32, 32, |x, y| {
        if y >= 16 {
            [0, 0, 255]
        } else if x >= 16 {
            [0, 255, 0]
        } else {
            [255, 0, 0]
        }
        .into()
    });
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// A square whose texture is at `uri`, with a clip that holds it still.
fn gltf(uri: &str) -> String {
    let numbers: [f32; 24] =
        [-4., -4., 0., 4., -4., 0., 4., 4., 0., -4., 4., 0., 0., 2., 2., 2., 2., 0., 0., 0., 0., 0., 0., 0.];
    let encoded = base64::engine::general_purpose::STANDARD.encode(bytemuck::bytes_of(&numbers));
    let accessor = |offset: u32, count: u32, shape| json!({ "bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": count, "type": shape });
    let texture = json!({ "index": 0, "extensions": { "KHR_texture_transform": { "scale": [0.5, 0.5] } } });
    json!({
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "mode": 6, "material": 0 }] }],
        "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": texture } }],
        "textures": [{ "source": 0 }],
        "images": [{ "uri": uri }],
        "animations": [{ "channels": [{ "sampler": 0, "target": { "node": 0, "path": "translation" } }], "samplers": [{ "input": 2, "output": 3 }] }],
        "accessors": [accessor(0, 4, "VEC3"), accessor(48, 4, "VEC2"), accessor(80, 1, "SCALAR"), accessor(84, 1, "VEC3")],
        "bufferViews": [{ "buffer": 0, "byteLength": 96 }],
        "buffers": [{ "uri": format!("data:application/octet-stream;base64,{encoded}") }],
    })
    .to_string()
}

/// A folder of textures, and of squares that show red, green and blue at the `QUARTERS`.
fn models() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    write("my map.png", &quarters(ImageFormat::Png));
    write("map.jpg", &quarters(ImageFormat::Jpeg));
    let mapped = format!("usemtl m\n{SQUARE}vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n");
    write("my.mtl", b"\xef\xbb\xbfnewmtl m\r\n\tKd 0 0 0\r\n\tmap_Kd -bm 0.5 -s 1 1 1 C:\\maps\\my map.png\r\nnewmtl red\nKd 1 0 0\nnewmtl blue\nKd 0 0 1\nnewmtl lost\nmap_Kd gone.png");
    write("mapped.obj", format!("mtllib my.mtl\n{mapped}").as_bytes());
    write("lost.obj", format!("mtllib my.mtl\n{}", mapped.replace("usemtl m", "usemtl lost")).as_bytes());
    // Three materials on vertices that they share. The last face is wound the other way.
    let parts = "v 0 0 0\nv 0 4 0\nv -4 0 0\nv 4 0 0\nvt 0.75 0.75\nusemtl red\nf 7 5 6 4\nusemtl m\nf 5/1 8/1 3/1 6/1\nusemtl blue\nf 7 5 8 2 1\n";
    write("parts.obj", format!("mtllib my.mtl\n{SQUARE}{parts}").as_bytes());
    write("colored.obj", b"v -4 -4 0 0 0 1\nv 4 -4 0 0 0 1\nv 4 4 0 0 1 0\nv -4 4 0 1 0 0\nf 1 2 3 4\n");
    let colors = "property uchar red\nproperty uchar green\nproperty uchar blue\n";
    let rows = "-4 -4 0 0 0 255\n4 -4 0 0 0 255\n4 4 0 0 255 0\n-4 4 0 255 0 0\n4 0 1 2 3\n";
    write("colored.ply", format!("ply\nformat ascii 1.0\n{PLY}{colors}{PLY_FACE}end_header\n{rows}").as_bytes());
    let rows = SQUARE.replace("v ", "") + "4 0 1 2 3 8 0 0 1 0 1 1 0 1\n";
    write("mapped.ply", format!("ply\nformat ascii 1.0\ncomment TextureFile map.jpg\n{PLY}{PLY_FACE}property list uchar float texcoord\nend_header\n{rows}").as_bytes());
    write("mapped.gltf", gltf("my%20map.png").as_bytes());
    write(
        "inline.gltf",
        gltf(&format!(
            "data:image/png;base64,{}",
            base64::engine::general_purpose::STANDARD.encode(quarters(ImageFormat::Png))
        ))
        .as_bytes(),
    );
    folder
}

fn open(folder: &Path, text: &str) -> pliant::Result<World> {
    std::fs::write(folder.join("scene.toml"), format!("{WEIGHTLESS}look.sky = '#000'\n{text}")).unwrap();
    Scene::open(folder.join("scene.toml"), &[])?.build()
}

fn mesh(file: &str) -> String {
    format!("shape = {{ kind = 'mesh', file = '{file}' }}")
}

tests!(
    mod plain {
        fn a_texture_that_a_model_lacks_is_a_warning_and_one_that_a_scene_lacks_an_error() {
            let folder = models();
            let mut huge = Vec::new();
            png::Encoder::new(&mut huge, 20_000, 20_000)
                .write_header()
                .unwrap()
                .write_chunk(png::chunk::IDAT, &[0])
                .unwrap();
            for (name, bytes) in [
                ("huge.png", huge),
                ("cut.png", quarters(ImageFormat::Png)[..70].to_vec()),
                ("text.png", b"text".to_vec()),
            ] {
                std::fs::write(folder.path().join(name), bytes).unwrap();
                std::fs::write(folder.path().join(name).with_extension("gltf"), gltf(name)).unwrap();
            }
            for (file, cause) in [
                ("huge.png", "20000 × 20000"),
                ("cut.png", "cut short"),
                ("text.png", "not a PNG"),
                ("gone.png", "cannot be read"),
            ] {
                let message = open(folder.path(), &format!("[soft]\nshape = {BALL}\ntexture = '{file}'"))
                    .err()
                    .unwrap()
                    .to_string();
                assert!(
                    ["scene.toml:5", "texture", file, cause].iter().all(|part| message.contains(part)),
                    "{message}"
                );
            }
            for (model, file) in [("lost.obj", "gone.png"), ("huge.gltf", "huge.png"), ("text.gltf", "text.png")] {
                let warnings = open(folder.path(), &format!("[soft]\n{}", mesh(model))).unwrap().warnings();
                assert!(matches!(&warnings[..], [only] if only.contains(file)), "{warnings:?}");
            }
        }

        fn a_bake_keeps_coordinates_colours_and_textures() {
            let folder = models();
            let scene = format!(
                "[[soft]]\n{}\n[[body]]\nmotion = 'static'\n{}\n[[soft]]\n{}",
                mesh("mapped.obj"),
                mesh("parts.obj"),
                mesh("colored.ply")
            );
            let mut world = open(folder.path(), &scene).unwrap();
            let mut bake = Bake::create(folder.path().join("a@b.usda"), &mut world, 60.0).unwrap();
            bake.add_frame(&mut world).and_then(|()| bake.finish()).unwrap();
            let stage = std::fs::read_to_string(folder.path().join("a@b.usda")).unwrap();
            assert!(stage.contains("primvars:st = [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)]"), "{stage}");
            assert!(
                stage.contains("displayColor = [(0, 0, 1), (0, 0, 1), (0, 1, 0), ")
                    && stage.matches("def GeomSubset").count() == 3
            );
            let file = stage.split('@').nth(1).unwrap();
            assert_eq!(image::open(folder.path().join(file)).unwrap().into_rgb8().get_pixel(31, 0).0, [0, 255, 0]);
        }
    }

    mod gpu {
        fn a_texture_lies_upright_on_every_kind_of_thing() {
            let folder = models();
            let square = "{ kind = 'prism', depth = 0.1, outline = [[-4, -4], [4, -4], [4, 4], [-4, 4]] }";
            for thing in [
                "[soft]\nshape = { kind = 'sheet', size = 8, resolution = 5 }\nrotation = [90, 0, 0]".to_owned(),
                "[soft]\nshape = { kind = 'box', size = [8, 8, 1] }\nsupport = 'hexahedra'".to_owned(),
                format!("[soft]\nshape = {}", sphere(4.0)),
                "[body]\nshape = { kind = 'box', size = [8, 8, 1] }".to_owned(),
                "[body]\nshape = { kind = 'capsule', radius = 3, length = 2 }".to_owned(),
                format!("[body]\nshape = {square}"),
                "[body]\nshape = { kind = 'plane', normal = [0, 0, 1] }\nposition = [-4, 4, 0]\ntexture_repeat = 0.125"
                    .to_owned(),
                "[emitter]\ncount = 1\nradius = 4".to_owned(),
            ] {
                let mut world = open(folder.path(), &format!("{thing}\ntexture = 'my map.png'")).unwrap();
                assert_eq!(hues(&front_view(&mut world), &QUARTERS), "rgb", "{thing}");
            }
        }

        fn a_model_keeps_its_colours_as_a_rigid_or_a_soft_body() {
            let folder = models();
            let far_out = QUARTERS.map(|(x, y)| (1.7 * x, 1.7 * y));
            for file in
                ["mapped.obj", "parts.obj", "colored.obj", "colored.ply", "mapped.ply", "mapped.gltf", "inline.gltf"]
            {
                for table in ["[body]\nmotion = 'static'", "[soft]"] {
                    let mut world = open(folder.path(), &format!("{table}\n{}", mesh(file))).unwrap();
                    assert_eq!(
                        (hues(&front_view(&mut world), &far_out), world.warnings()),
                        ("rgb".to_owned(), vec![]),
                        "{table} {file}"
                    );
                }
            }
            for (keys, wanted) in [("clip = 0", "rgb"), ("scale = [-1, 1, 1]", "grb")] {
                let text =
                    format!("[body]\nmotion = 'kinematic'\nshape = {{ kind = 'mesh', file = 'mapped.gltf', {keys} }}");
                assert_eq!(hues(&front_view(open(folder.path(), &text).unwrap().run(0.1)), &QUARTERS), wanted);
            }
        }

        fn the_pieces_of_a_cloth_keep_their_parts_of_its_texture() {
            let folder = models();
            let cloth = "[soft]\nshape = { kind = 'sheet', size = 8, resolution = 21 }\nrotation = [90, 0, 0]\ntexture = 'my map.png'
                cuts = { position = [0.1, 0, 0], normal = [1, 0, 0] }\npins = { min = [-5, -5, -1], max = [-3, 5, 1] }";
            for backend in [Backend::CPU, Backend::Gpu(gpu().clone())] {
                let mut world = open(folder.path(), cloth).unwrap();
                world.set_backend(backend).unwrap();
                world.run(0.1).set("world.gravity", [8, 0, 0]).unwrap();
                assert_eq!(world.run(1.0).first_soft().pieces, 2);
                assert_eq!(hues(&front_view(&mut world), &[(-0.6, 2.0), (2.0, 2.0), (4.7, 2.0), (4.7, -2.0)]), "r-gb");
            }
        }

        fn a_cloth_has_two_sides_and_a_sheen() {
            let cloth = |turn: f32, keys: &str| {
                let text = format!(
                    "[soft]\nshape = {{ kind = 'sheet', size = 8, resolution = 3 }}\nrotation = [{turn}, 0, 0]\ncolor = '#a00'\n{keys}"
                );
                front_view(&mut start(&Backend::CPU, &[&text]))
            };
            assert_eq!(
                [90.0, -90.0].map(|turn| hues(&cloth(turn, "back_color = '#0f0'"), &[(0.0, 0.0)])).concat(),
                "rg"
            );
            let gain = |turn| {
                brightness(&cloth(turn, "sheen = 1"), 0.0, 0.0) - brightness(&cloth(turn, "sheen = 0"), 0.0, 0.0)
            };
            assert!(gain(90.0).abs() < 3.0 && gain(10.0) > 15.0, "{} {}", gain(90.0), gain(10.0));
        }

        fn a_thing_hides_its_opacity_of_what_is_behind_it() {
            for table in ["[body]", "[soft]"] {
                for opacity in [0.25, 0.75, 1.0] {
                    let text =
                        format!("{table}\nshape = {{ kind = 'box', size = 4 }}\ncolor = '#fff'\nopacity = {opacity}");
                    let picture =
                        front_view(&mut start(&Backend::CPU, &["look = { transparent = true, exposure = 0 }", &text]));
                    near(f64::from(picture.alpha().unwrap()[place(0.0, 0.0)]) / 255.0, opacity, 0.02);
                }
            }
        }

        fn a_metal_mirrors_the_sky_and_a_rough_surface_has_no_glint() {
            let ball = |look: &str, keys: &str| {
                front_view(&mut start(
                    &Backend::CPU,
                    &[
                        &format!("look = {{ {look} }}"),
                        &body("ball", &sphere(4.0), &format!("motion = 'static'; {keys}")),
                    ],
                ))
            };
            let green_sky = "sky = '#0c0', sun = [0, 0, 1], ambient = 0";
            let [paint, metal] = [0, 1]
                .map(|metalness| ball(green_sky, &format!("color = '#fff'; roughness = 0.1; metalness = {metalness}")));
            assert!(
                metal.pixels()[place(0.0, 2.0)][0] < paint.pixels()[place(0.0, 2.0)][0] / 2
                    && hues(&metal, &[(0.0, 2.0)]) == "g"
            );
            let [smooth, rough] = [0.2, 1.0].map(|roughness| {
                brightness(&ball("sun = [0, 0, 1]", &format!("color = '#000'; roughness = {roughness}")), 0.0, 0.0)
            });
            assert!(smooth > 600.0 && rough < 200.0, "{smooth} {rough}");
        }
    }
);
