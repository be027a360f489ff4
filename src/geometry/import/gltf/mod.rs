//! glTF 2, and its binary form GLB: every mesh of the default scene, in its default pose or with one of its animations.
//!
//! A [`Document`] is the file. [`load`] reads from it a [`model::Model`], which is posed to give triangles, or made into a
//! rig for the channels that [`animation`] reads.

mod accessor;
mod animation;
mod compression;
mod document;
mod json;
mod load;
mod model;
mod paint;
mod rigging;

use std::path::Path;

use document::Document;
use paint::Painter;

use super::Soup;
use crate::geometry::{Clip, ClipChoice};

/// The most vertices and corners in a model, and values in an accessor. A small file can place a mesh very many times.
const MAX_CORNERS: usize = 100_000_000;

pub fn read(bytes: &[u8], folder: &Path) -> Result<Soup, String> {
    let mut painter = Painter::default();
    let model = load::model(&Document::new(bytes, folder)?, &mut painter)?;
    let pose = &model.default_pose;
    let triangles = model.triangles(pose);
    Ok(Soup {
        vertices: model.vertices(pose)?,
        paint: painter.finish(&model, &triangles),
        triangles,
        unposed: model.undeformed_vertices(pose),
        ..Soup::default()
    })
}

pub fn read_clip(bytes: &[u8], folder: &Path, choice: &ClipChoice) -> Result<Clip, String> {
    let (document, mut painter) = (Document::new(bytes, folder)?, Painter::default());
    let channels = animation::channels(&document, choice)?;
    let model = load::model(&document, &mut painter)?;
    let (rig, welded) = rigging::rig(&model)?;
    let given = model.triangles(&model.default_pose);
    let faces = Vec::from_iter(given.iter().map(|face| face.map(|vertex| welded[vertex as usize])));
    let proper = faces.iter().copied().filter(|[a, b, c]| a != b && b != c && c != a).collect();
    let mut clip = Clip::new(rig, proper, channels).map_err(|invalid| invalid.to_string())?;
    painter.finish(&model, &given).apply(&faces, clip.mesh_mut());
    Ok(clip)
}
