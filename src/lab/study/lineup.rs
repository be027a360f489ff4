//! Scenes of several methods side by side.

use std::fmt::Write;

use glam::Vec3;

use super::specimen::orientation;
use super::{Blend, Specimen};

/// A scene of a `shape`, whose middle is at `center`, dropped side by side with each of `blends`. Each body is
/// named for its blend.
#[cfg(feature = "viewer")]
pub fn lineup(shape: &str, center: Vec3, blends: &[Blend]) -> String {
    // Between columns and between rows (m), with room for the labels.
    const SPACING: [f32; 2] = [3.0, 4.6];
    let columns = blends.len().div_ceil(blends.len().div_ceil(5).max(1)).max(1);
    let width = columns as f32 * SPACING[0];
    let depth = blends.len().div_ceil(columns) as f32 * SPACING[1];
    let distance = (1.3 * depth).max(3.0 + 1.33 * width);
    let target = Vec3::new(-0.135 * distance, 0.0, 0.1 * depth);
    let mut scene = format!(
        "about = 'Support methods side by side'\nworld.air_density = 0\nlook.grid = false\nbody = {{ color = '#30343c', name = 'floor', shape = 'plane' }}\n\
         camera = {{ position = {}, target = {target}, fov = 30 }}\n",
        target + distance * Vec3::new(0.0, 0.64, 0.77)
    );
    for (index, blend) in blends.iter().enumerate() {
        let x = ((index % columns) as f32 + 0.5) * SPACING[0] - width / 2.0;
        let z = ((index / columns) as f32 + 0.5) * SPACING[1] - depth / 2.0;
        scene += &blend.body(&blend.name(), shape, Vec3::new(x, 1.1, z) - center, None);
        scene += "drag = 1\nlayers = 1\ncollides_with = 0\n";
    }
    scene
}

/// A scene for a video: `specimen` falls with each of `blends`, behind that one's name. Each body is named for its blend.
pub fn labelled(specimen: &Specimen, blends: &[&Blend]) -> String {
    // Between columns and between rows (m).
    const SPACING: [f32; 2] = [2.6, 3.4];
    let rows = (blends.len() as f32 / 2.0).sqrt().round().max(1.0) as usize;
    let columns = blends.len().div_ceil(rows);
    let [width, depth] = [columns as f32 * SPACING[0], rows as f32 * SPACING[1]];
    let target = Vec3::new(0.0, 0.6, 0.03 * depth);
    let mut scene = format!(
        "about = 'Support methods side by side'\nworld = {{ duration = 4, air_density = 0 }}\nlook = {{ kind = 'paper', grid = false, contact_shadows = false }}\n\
         camera = {{ position = {}, target = {target}, fov = 16 }}\n\n[[body]]\nname = 'floor'\nshape = 'plane'\n",
        target + (2.3 * width).max(4.0 + 2.2 * depth) * Vec3::new(0.0, 0.57, 0.82)
    );
    let lift = 0.7 - specimen.bounds(orientation(specimen.lying)).min.y;
    for (index, blend) in blends.iter().enumerate() {
        let x = ((index % columns) as f32 + 0.5) * SPACING[0] - width / 2.0;
        let z = ((index / columns) as f32 + 0.5) * SPACING[1] - depth / 2.0;
        let _ = write!(
            scene,
            "{}layers = 1\ncollides_with = 0\n\n[[body]]\nshape = {{ kind = 'text', text = \"{}\", height = 0.15, depth = 0.005 }}\n\
             position = {}\nrotation = [-70, 0, 0]\nmotion = 'static'\ncollides = false\ncolor = '#000000'\nroughness = 1\n",
            blend.body(&blend.name(), &specimen.turned(specimen.lying), Vec3::new(x, lift, z), None),
            blend.name().replace('+', "\\n+ "),
            Vec3::new(x, 0.02, z + 1.05)
        );
    }
    scene
}
