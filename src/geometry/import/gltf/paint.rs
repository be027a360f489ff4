//! Reads base colours, their textures and the colours of vertices. A fault in any of those is only a warning.

use glam::{Affine2, Vec2, Vec3, Vec4};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::document::Document;
use super::json::{self, Index};
use super::load::VertexData;
use super::model::Model;
use crate::appearance::Texture;
use crate::base::Color;
use crate::geometry::paint::{BaseColor, Corner, Paint, PaintedFace};

/// A primitive's paint.
#[derive(Default)]
pub struct Markings {
    /// For each vertex, or for none.
    corners: Vec<Corner>,
    material: u32,
}

/// A material's number in the paint, its set of texture coordinates, and what moves those.
#[derive(Clone, Copy, Default)]
struct Mapping {
    material: u32,
    set: u32,
    transform: Affine2,
}

/// Gathers a document's paint, with each material and each image read once.
#[derive(Default)]
pub struct Painter {
    paint: Paint,
    mappings: FxHashMap<usize, Mapping>,
    images: FxHashMap<usize, Result<Texture, String>>,
}

impl Painter {
    fn warn<T: Default>(&mut self, outcome: Result<T, String>) -> T {
        let warnings = &mut self.paint.warnings;
        outcome.unwrap_or_else(|warning| {
            warnings.extend((!warnings.contains(&warning)).then_some(warning));
            T::default()
        })
    }

    fn texture(&mut self, document: &Document<'_>, index: Index<json::Texture>) -> Result<Texture, String> {
        let source = document.get(index)?.source.ok_or_else(|| format!("{index} is not a PNG or a JPEG picture"))?;
        let read = || match document.get(source)? {
            json::Image { uri: Some(uri), .. } => {
                let name = if uri.starts_with("data:") { source.to_string() } else { uri.clone() };
                Texture::of_model(&name, document.image(&uri))
            }
            json::Image { buffer_view: Some(view), .. } => {
                Texture::of_model(&source.to_string(), document.view(view).map(|(bytes, _)| bytes.to_vec()))
            }
            _ => Err(format!("{source} has no `uri` and no `bufferView`")),
        };
        self.images.entry(source.0).or_insert_with(read).clone()
    }

    fn mapping(&mut self, document: &Document<'_>, material: &serde_json::Value) -> Result<Mapping, String> {
        let index = Index::<json::Material>::deserialize(material).map_err(|_| "a `material` is no index")?;
        if let Some(&known) = self.mappings.get(&index.0) {
            return Ok(known);
        }
        let material = document.get(index)?;
        let json::BaseColor { factor, texture: info } =
            material.extensions.specular_glossiness.unwrap_or(material.pbr_metallic_roughness);
        let texture = info.as_ref().map(|info| self.texture(document, info.index)).transpose();
        let texture = self.warn(texture);
        let factor = factor.map(|factor| Vec4::from(factor).truncate().clamp(Vec3::ZERO, Vec3::ONE));
        let mut mapping =
            Mapping { material: self.paint.add_material(BaseColor { factor, texture }), ..Mapping::default() };
        if let Some(json::TextureInfo { tex_coord, extensions, .. }) = info {
            let json::TextureTransform { offset, rotation, scale, tex_coord: other } = extensions.transform;
            mapping.set = other.unwrap_or(tex_coord);
            mapping.transform =
                Affine2::from_scale_angle_translation(scale.map_or(Vec2::ONE, Vec2::from), -rotation, offset.into());
        }
        self.mappings.insert(index.0, mapping);
        Ok(mapping)
    }

    pub fn read(&mut self, data: &VertexData<'_>, json: &json::Primitive, vertex_count: usize) -> Markings {
        let mapping =
            json.material.as_ref().map_or(Ok(Mapping::default()), |material| self.mapping(data.document, material));
        let Mapping { material, set, transform } = self.warn(mapping);
        let uvs = self.warn(data.get::<2>(&format!("TEXCOORD_{set}"))).unwrap_or_default();
        let colors = self.warn(colors(data));
        self.paint.has_uvs |= !uvs.is_empty();
        self.paint.has_colors |= !colors.is_empty();
        let corner = |vertex: usize| Corner {
            uv: uvs
                .get(vertex)
                .map(|&uv| transform.transform_point2(uv.into()))
                .filter(|uv| uv.is_finite())
                .unwrap_or_default(),
            color: colors.get(vertex).map_or(Color::WHITE, |&light| Color::from_linear(light)),
        };
        let count = if uvs.is_empty() && colors.is_empty() { 0 } else { vertex_count };
        Markings { corners: (0..count).map(corner).collect(), material }
    }

    /// The paint of `triangles`, which are those of the whole of `model`.
    pub fn finish(mut self, model: &Model, triangles: &[[u32; 3]]) -> Paint {
        let (mut triangles, mut first) = (triangles.iter(), 0);
        for primitive in model.parts().map(|part| part.primitive).filter(|_| !self.paint.is_empty()).collect::<Vec<_>>()
        {
            let Markings { corners, material } = &primitive.markings;
            let corner = |vertex: u32| corners.get(vertex as usize - first).copied().unwrap_or_default();
            let own = triangles.by_ref().take(primitive.triangles.len());
            self.paint.faces.extend(own.map(|face| PaintedFace { corners: face.map(corner), material: *material }));
            first += primitive.positions.len();
        }
        self.paint
    }
}

/// `COLOR_0`, without its alpha.
fn colors(data: &VertexData<'_>) -> Result<Vec<Vec3>, String> {
    const NAME: &str = "COLOR_0";
    let Some(accessor) = data.attributes.get(NAME)? else { return Ok(Vec::new()) };
    Ok(match data.document.get(accessor)?.shape.as_str() {
        "VEC4" => data.get::<4>(NAME)?.into_iter().flatten().map(|color| Vec4::from(color).truncate()).collect(),
        _ => data.get::<3>(NAME)?.into_iter().flatten().map(Vec3::from).collect(),
    })
}
