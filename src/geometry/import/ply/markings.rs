//! The colours and texture coordinates of a PLY file, on its vertices or on its faces, and the textures that its header names.

use std::path::Path;

use glam::{Vec2, Vec3};
use smallvec::SmallVec;

use super::header::{Property, Scalar};
use crate::base::Color;
use crate::geometry::import::{Polygons, Soup, colors_of, mtl, named_texture};
use crate::geometry::paint::{BaseColor, Corner, Paint};

/// What a property says of the surface.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Level(usize),
    Uv(usize),
    /// Both coordinates, for each corner in turn.
    CornerUvs,
    TextureNumber,
}

impl Mark {
    pub fn of(property: &Property) -> Option<Self> {
        let name = property.name.trim_start_matches("diffuse_").trim_start_matches("texture_");
        Some(match (name, property.length) {
            ("red" | "r", None) => Self::Level(0),
            ("green" | "g", None) => Self::Level(1),
            ("blue" | "b", None) => Self::Level(2),
            ("s" | "u", None) => Self::Uv(0),
            ("t" | "v", None) => Self::Uv(1),
            ("texcoord", Some(_)) => Self::CornerUvs,
            ("texnumber", None) => Self::TextureNumber,
            _ => return None,
        })
    }
}

/// Those of one row.
#[derive(Default)]
pub struct Marks {
    levels: [Option<f32>; 3],
    uv: [Option<f32>; 2],
    corner_uvs: SmallVec<[f32; 8]>,
    texture: u32,
}

impl Marks {
    pub fn set(&mut self, mark: Mark, scalar: Scalar, number: f32) {
        let number = if number.is_finite() { number } else { 0.0 };
        match (mark, scalar) {
            (Mark::Level(channel), Scalar::Unsigned(2)) => self.levels[channel] = Some(number / f32::from(u16::MAX)),
            (Mark::Level(channel), Scalar::Signed(_) | Scalar::Unsigned(_)) => {
                self.levels[channel] = Some(number / 255.0)
            }
            (Mark::Level(channel), _) => self.levels[channel] = Some(number),
            (Mark::Uv(axis), _) => self.uv[axis] = Some(number),
            (Mark::CornerUvs, _) => self.corner_uvs.push(number),
            (Mark::TextureNumber, _) => self.texture = number as u32,
        }
    }

    fn levels(&self) -> Option<Vec3> {
        Some(Vec3::new(self.levels[0]?, self.levels[1]?, self.levels[2]?))
    }
}

/// Each list ends with the last item that has such a mark.
#[derive(Default)]
pub struct Markings {
    paint: Paint,
    vertex_levels: Vec<Vec3>,
    vertex_uvs: Vec<Vec2>,
    face_levels: Vec<Vec3>,
    face_textures: Vec<u32>,
    corner_uvs: Vec<Vec2>,
}

fn put<T: Copy>(list: &mut Vec<T>, index: usize, item: Option<T>, filler: T) {
    if let Some(item) = item {
        list.resize(index, filler);
        list.push(item);
    }
}

impl Markings {
    /// Reads the textures of the header's lines `comment TextureFile NAME`.
    pub fn new(header: &str, folder: &Path) -> Self {
        let mut paint = Paint::default();
        let comments = header.lines().map(|line| mtl::split(mtl::split(line).1));
        for (_, file) in comments.filter(|(word, _)| word.eq_ignore_ascii_case("TextureFile")) {
            let texture = named_texture(file, folder).map_err(|warning| paint.warnings.push(warning)).ok();
            paint.add_material(BaseColor { factor: None, texture });
        }
        Self { paint, ..Self::default() }
    }

    pub fn note_vertex(&mut self, index: usize, marks: &Marks) {
        put(&mut self.vertex_levels, index, marks.levels(), Vec3::ONE);
        put(&mut self.vertex_uvs, index, marks.uv[0].zip(marks.uv[1]).map(Vec2::from), Vec2::ZERO);
    }

    /// Of the last of `polygons`.
    pub fn note_face(&mut self, polygons: &Polygons, marks: &Marks) {
        let index = polygons.ends.len() - 1;
        let start = index.checked_sub(1).map_or(0, |before| polygons.ends[before]);
        put(&mut self.face_levels, index, marks.levels(), Vec3::ONE);
        put(&mut self.face_textures, index, Some(marks.texture).filter(|&number| number > 0), 0);
        for (place, &uv) in (start..polygons.ends[index]).zip(marks.corner_uvs.as_chunks::<2>().0) {
            put(&mut self.corner_uvs, place, Some(uv.into()), Vec2::ZERO);
        }
    }

    /// Adds `polygons` to the soup, with their paint.
    pub fn add(self, polygons: &Polygons, soup: &mut Soup) -> Result<(), String> {
        let (of_vertices, of_faces) = (colors_of(&self.vertex_levels), colors_of(&self.face_levels));
        let texture_count = self.paint.materials.len() as u32 - 1;
        soup.paint = self.paint;
        soup.paint.has_uvs = !self.vertex_uvs.is_empty() || !self.corner_uvs.is_empty();
        // Scanners write colours beside a texture for the programs that cannot show that.
        let is_textured = soup.paint.is_visible() && soup.paint.has_uvs;
        soup.paint.has_colors = !is_textured && of_vertices.len() + of_faces.len() > 0;
        let corner = |polygon: usize, place: usize| {
            let vertex = polygons.corners[place] as usize;
            let uv = self.corner_uvs.get(place).or(self.vertex_uvs.get(vertex)).copied().unwrap_or_default();
            let color = of_vertices.get(vertex).or(of_faces.get(polygon)).filter(|_| !is_textured);
            Corner { uv: Vec2::new(uv.x, 1.0 - uv.y), color: color.copied().unwrap_or(Color::WHITE) }
        };
        let material = |polygon: usize| {
            self.face_textures.get(polygon).map_or(1, |number| number.saturating_add(1)).min(texture_count)
        };
        polygons.add_to(soup, corner, material)
    }
}
