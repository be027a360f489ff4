//! The scenes that the library carries, and the one that it makes around a mesh.

use std::path::Path;

use toml_writer::ToTomlValue;

use crate::base::Result;
use crate::geometry::TriMesh;
use crate::geometry::paint::Paint;

macro_rules! texts {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/", $folder, $name, ".toml")))),*]
    };
}

macro_rules! scenes {
    ($($name:literal),*) => {
        /// Each one's name and text. The first is shown when none is named.
        pub const SCENES: &[(&str, &str)] = texts!("": $($name),*);

        /// A small JPEG of a built-in scene.
        #[cfg(feature = "viewer")]
        pub fn thumbnail(name: &str) -> Option<&'static [u8]> {
            match name {
                $($name => Some(include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/thumbnails/", $name, ".jpg"))),)*
                _ => None,
            }
        }
    };
}

scenes!(
    "maelstrom",
    "fair",
    "fireworks",
    "tornado",
    "volcano",
    "bonfire",
    "storm",
    "thousand",
    "jellies",
    "octopus",
    "bowl",
    "press",
    "methods",
    "balloons",
    "burst",
    "dam",
    "fountain",
    "wheel",
    "honey",
    "splash",
    "mill",
    "flag",
    "dancer",
    "gale",
    "cannon",
    "sheets",
    "tablecloth",
    "wring",
    "knot",
    "trampoline",
    "springboard",
    "can",
    "stamp",
    "wrecking",
    "pyramid",
    "heap",
    "billiards",
    "joints",
    "car"
);

/// The scenes of the release whose things have since changed, as they were then. Its snapshots of them need those things. One that
/// `SCENES` lacks is not listed, and still opens by its name.
pub const RELEASED: &[(&str, &str)] = texts!("released/": "car", "drape", "fireworks", "fountain", "jellies", "methods", "projectile", "rain", "tour", "volcano", "wrecking");

/// A scene in which the mesh at `path`, scaled to a metre, falls on a floor. The file is named relative to its own folder.
pub fn around_mesh(path: &Path) -> Result<String> {
    const HEIGHT: f32 = 1.4;
    let mesh = TriMesh::load(path)?;
    let scale = mesh.bounds().size().max_element().recip();
    let position = (glam::Vec3::Y * HEIGHT - mesh.bounds().center() * scale).to_array();
    let gas = if mesh.open_edges() == 0 && mesh.volume() > 0.0 { "\"pressure-gas\", " } else { "" };
    let color = if mesh.paint().is_some_and(Paint::is_visible) { "" } else { "color = \"#f0785a\"\n" };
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
{color}support = [{gas}{{ method = "shape-rotating", frequency = 8 }}]
"##
    ))
}
