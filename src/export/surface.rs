//! What an export keeps of a mesh's paint and finish.

use glam::{Vec2, Vec3};

use crate::appearance::Finish;
use crate::base::Color;
use crate::geometry::Shape;
use crate::geometry::paint::{BaseColor, PaintedFace};

#[derive(Default)]
pub struct Surface {
    /// One for each triangle, if it has texture coordinates or colours.
    pub faces: Vec<PaintedFace>,
    pub has_uvs: bool,
    pub has_colors: bool,
    /// Those that the faces name. It has none if its colour says all. The thing's own colour has been put in their factors.
    pub materials: Vec<BaseColor>,
    pub roughness: Option<f32>,
    pub metalness: f32,
    pub opacity: f32,
    is_painted: bool,
}

impl Surface {
    /// `faces` makes what gives the paint of each of `face_count` triangles.
    pub fn of<F: Fn(usize) -> PaintedFace>(
        shape: &Shape,
        finish: &Finish,
        color: Option<Color>,
        opacity: f32,
        face_count: usize,
        faces: impl FnOnce() -> F,
    ) -> Self {
        let (paint, own) =
            (shape.paint().filter(|_| face_count > 0), finish.texture.as_ref().filter(|_| face_count > 0));
        let is_painted = own.is_some() || shape.is_painted();
        let is_finished = face_count > 0 && (finish.roughness.is_some() || finish.metalness > 0.0 || opacity < 1.0);
        let mut materials = match paint.filter(|_| is_painted && own.is_none()) {
            Some(paint) => paint.materials.clone(),
            None => {
                Vec::from_iter((is_painted || is_finished).then(|| BaseColor { factor: None, texture: own.cloned() }))
            }
        };
        for material in materials.iter_mut().filter(|_| is_painted) {
            material.factor = Some(color.map(Color::linear).or(material.factor).unwrap_or(Vec3::ONE));
        }
        let has_uvs =
            paint.is_some_and(|paint| paint.has_uvs) || materials.iter().any(|material| material.texture.is_some());
        let mut faces = if is_painted || has_uvs { (0..face_count).map(faces()).collect() } else { Vec::new() };
        let repeat = if own.is_some() { finish.texture_repeat } else { Vec2::ONE };
        for face in &mut faces {
            face.corners.iter_mut().for_each(|corner| corner.uv *= repeat);
            face.material = if materials.len() > 1 { face.material } else { 0 };
        }
        let (has_colors, roughness) = (paint.is_some_and(|paint| paint.has_colors), finish.roughness);
        Self { faces, has_uvs, has_colors, materials, roughness, metalness: finish.metalness, opacity, is_painted }
    }

    /// The thing's colour if it was given none, and `bare` would be that without paint.
    pub fn usual_color(&self, bare: Color) -> Color {
        let used = self.faces.first().and_then(|face| self.materials.get(face.material as usize)?.factor);
        if self.is_painted { used.map_or(Color::WHITE, Color::from_linear) } else { bare }
    }
}
