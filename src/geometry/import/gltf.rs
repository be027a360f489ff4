//! glTF 2, and its binary form GLB: every mesh of the default scene, where its nodes put it.

use std::borrow::Cow;
use std::path::Path;

use base64::Engine;
use glam::{Mat4, Vec3};
use gltf::accessor::{DataType, Dimensions};
use gltf::mesh::Mode;
use gltf::{Accessor, Gltf, Primitive, Semantic};

use super::Soup;
use crate::base::text;

/// A small file can place one mesh very many times.
const MOST_CORNERS: usize = 100_000_000;

pub fn read(bytes: &[u8], folder: &Path) -> Result<Soup, String> {
    let bytes = if bytes.starts_with(b"glTF") {
        Cow::Borrowed(bytes)
    } else {
        Cow::Owned(text::decode(bytes).text.into_bytes())
    };
    // `gltf` subtracts the header from the stated length without a check.
    if bytes.starts_with(b"glTF")
        && bytes.get(8..).and_then(<[u8]>::first_chunk).is_none_or(|&length| u32::from_le_bytes(length) < 12)
    {
        return Err("is cut short".to_owned());
    }
    let brief = |error: gltf::Error| format!("{:.300}", error.to_string());
    let Gltf { document, blob } = Gltf::from_slice_without_validation(&bytes).map_err(brief)?;
    let mut root = document.into_json();
    // Of what a file may insist on, only compression and quantisation bear on its shape.
    root.extensions_required.retain(|name| name.contains("mesh"));
    let mut attributes =
        root.meshes.iter().flat_map(|mesh| &mesh.primitives).flat_map(|primitive| primitive.attributes.values());
    if attributes.any(|index| index.value() >= root.accessors.len()) {
        return Err("a mesh names an accessor that is not there".to_owned());
    }
    let document = gltf::Document::from_json(root).map_err(brief)?;
    let load = |buffer: gltf::Buffer<'_>| match buffer.source() {
        gltf::buffer::Source::Bin => blob.clone().ok_or_else(|| "has no binary chunk".to_owned()),
        gltf::buffer::Source::Uri(uri) => fetch(uri, folder),
    };
    let buffers = document.buffers().map(load).collect::<Result<Vec<_>, _>>()?;

    let scene = document.default_scene().or_else(|| document.scenes().next()).ok_or("has no scene")?;
    let (mut soup, mut seen) = (Soup::default(), vec![false; document.nodes().len()]);
    let mut pending: Vec<_> = scene.nodes().map(|node| (node, Mat4::IDENTITY)).collect();
    pending.reverse();
    while let Some((node, parent)) = pending.pop() {
        if std::mem::replace(&mut seen[node.index()], true) {
            return Err(format!("node {} has two parents, or is its own", node.index()));
        }
        let transform = parent * Mat4::from_cols_array_2d(&node.transform().matrix());
        for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
            add_primitive(&mut soup, &primitive, &buffers, transform)?;
        }
        pending.extend(node.children().map(|child| (child, transform)).collect::<Vec<_>>().into_iter().rev());
    }
    Ok(soup)
}

/// A buffer that is in the address itself, or in a file beside the model.
fn fetch(uri: &str, folder: &Path) -> Result<Vec<u8>, String> {
    if let Some((_, encoded)) = uri.strip_prefix("data:").and_then(|data| data.split_once(";base64,")) {
        return base64::engine::general_purpose::STANDARD
            .decode(encoded)
            .map_err(|error| format!("a buffer is damaged: {error}"));
    }
    let path = folder.join(&*percent_encoding::percent_decode_str(uri).decode_utf8_lossy());
    text::read_file(&path)
        .map_err(|error| format!("its buffer {:.200} cannot be read: {error}", path.display().to_string()))
}

/// `gltf` trusts an accessor to be of the kind that is asked for, and to have something in it.
fn check(accessor: &Accessor<'_>, dimensions: Dimensions, types: &[DataType]) -> Result<(), String> {
    let fits = accessor.view().is_none_or(|view| view.stride().is_none_or(|stride| stride >= accessor.size()));
    let sound = accessor.dimensions() == dimensions && types.contains(&accessor.data_type()) && fits;
    let counted =
        (1..=MOST_CORNERS).contains(&accessor.count()) && accessor.sparse().is_none_or(|sparse| sparse.count() > 0);
    if sound && counted {
        Ok(())
    } else {
        Err(format!("accessor {} is not of the kind or size that a mesh needs", accessor.index()))
    }
}

fn add_primitive(
    soup: &mut Soup,
    primitive: &Primitive<'_>,
    buffers: &[Vec<u8>],
    transform: Mat4,
) -> Result<(), String> {
    let has_faces = matches!(primitive.mode(), Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan);
    let Some(positions) = primitive.get(&Semantic::Positions).filter(|_| has_faces) else { return Ok(()) };
    check(&positions, Dimensions::Vec3, &[DataType::F32])?;
    primitive
        .indices()
        .iter()
        .try_for_each(|indices| check(indices, Dimensions::Scalar, &[DataType::U8, DataType::U16, DataType::U32]))?;
    if soup.vertices.len() + positions.count() + 3 * soup.triangles.len() > MOST_CORNERS {
        return Err(format!("has more than {MOST_CORNERS} vertices and corners"));
    }
    let (reader, first) =
        (primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice)), soup.vertices.len() as u32);
    let short = "a mesh runs past the end of its buffer";
    soup.vertices.extend(
        reader.read_positions().ok_or(short)?.map(|position| transform.transform_point3(Vec3::from_array(position))),
    );
    let indices: Vec<u32> = match primitive.indices() {
        Some(_) => reader.read_indices().ok_or(short)?.into_u32().map(|index| first.saturating_add(index)).collect(),
        None => (first..soup.vertices.len() as u32).collect(),
    };
    let (stride, mirrored) = (if primitive.mode() == Mode::Triangles { 3 } else { 1 }, transform.determinant() < 0.0);
    for (number, &[a, b, c]) in indices.array_windows().step_by(stride).enumerate() {
        let a = if primitive.mode() == Mode::TriangleFan { indices[0] } else { a };
        let reversed = mirrored != (primitive.mode() == Mode::TriangleStrip && number % 2 == 1);
        soup.add_polygon(&if reversed { [a, c, b] } else { [a, b, c] })?;
    }
    Ok(())
}
