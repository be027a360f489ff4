//! The scenes that the library carries, and the one that it makes around a mesh.

use std::path::Path;

use toml_writer::ToTomlValue;

use crate::base::Result;
use crate::geometry::TriMesh;

macro_rules! scenes {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/", $name, ".toml")))),*]
    };
}

/// Each one's name and text. The first is shown when none is named.
pub const SCENES: &[(&str, &str)] = scenes!(
    "maelstrom",
    "tornado",
    "thousand",
    "storm",
    "volcano",
    "jellies",
    "dam",
    "fountain",
    "wheel",
    "honey",
    "splash",
    "fireworks",
    "methods",
    "octopus",
    "balloons",
    "flag",
    "drape",
    "dancer",
    "gale",
    "press",
    "cannon",
    "burst",
    "can",
    "stamp",
    "springboard",
    "wring",
    "knot",
    "sheets",
    "tablecloth",
    "trampoline",
    "bowl",
    "mill",
    "wrecking",
    "rain",
    "projectile",
    "tour",
    "billiards",
    "heap",
    "pyramid",
    "joints",
    "car"
);

/// A scene in which the mesh at `path`, scaled to a metre, falls on a floor. The file is named relative to its own folder.
pub fn around_mesh(path: &Path) -> Result<String> {
    const HEIGHT: f32 = 1.4;
    let mesh = TriMesh::load(path)?;
    let scale = mesh.bounds().size().max_element().recip();
    let position = (glam::Vec3::Y * HEIGHT - mesh.bounds().center() * scale).to_array();
    let gas = if mesh.open_edges() == 0 && mesh.volume() > 0.0 { "\"pressure-gas\", " } else { "" };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let file = name.to_toml_value();
    Ok(format!(
        r##"about = "A mesh falls, squashes and recovers"
world = {{ duration = 3 }}
camera = {{ position = [2.1, 1.7, 2.9], target = [0, 0.9, 0] }}
body = {{ name = "floor", shape = "plane" }}
[[soft]]
name = "model"
shape = {{ kind = "mesh", file = {file}, scale = {scale:e} }}
position = {position:?}
mass = 10
damping = 3
color = "#f0785a"
support = [{gas}{{ method = "shape-rotating", frequency = 8 }}]
"##
    ))
}
