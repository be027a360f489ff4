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
mod rigging;

use std::path::Path;

use document::Document;

use super::Soup;
use crate::geometry::{Clip, ClipChoice};

/// The most vertices and corners in a model, and values in an accessor. A small file can place a mesh very many times.
const MAX_CORNERS: usize = 100_000_000;

pub fn read(bytes: &[u8], folder: &Path) -> Result<Soup, String> {
    let model = load::model(&Document::new(bytes, folder)?)?;
    let pose = &model.default_pose;
    Ok(Soup {
        vertices: model.vertices(pose)?,
        triangles: model.triangles(pose),
        unposed: model.undeformed_vertices(pose),
        ..Soup::default()
    })
}

pub fn read_clip(bytes: &[u8], folder: &Path, choice: &ClipChoice) -> Result<Clip, String> {
    let document = Document::new(bytes, folder)?;
    let channels = animation::channels(&document, choice)?;
    let (rig, triangles) = rigging::rig(&load::model(&document)?)?;
    Clip::new(rig, triangles, channels).map_err(|invalid| invalid.to_string())
}
