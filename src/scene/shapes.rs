//! Makes shapes from what a scene says of them, and loads the mesh files that they name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::textures::Textures;
use crate::appearance::Texture;
use crate::base::setting::{Parsed, Value};
use crate::base::{Invalid, check};
use crate::geometry::{Clip, ClipChoice, CompoundPart, PartRecipe, RECIPE, Recipe, Shape, TriMesh};

/// Loads each mesh file once, so that the things that use it share it.
pub struct Shapes {
    folder: PathBuf,
    /// By file, and by the bits of the scale.
    meshes: FxHashMap<(PathBuf, [u32; 3]), Arc<TriMesh>>,
    /// Each with its file or its figure, its name or index, and its scale.
    clips: Vec<((ClipSource, ClipChoice, Vec3), Arc<Clip>)>,
    textures: Textures,
}

#[derive(Clone, PartialEq)]
enum ClipSource {
    File(String),
    Figure { height: f32, resolution: u32 },
}

impl Shapes {
    /// Files are looked for in `folder`.
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            meshes: FxHashMap::default(),
            clips: Vec::new(),
            textures: Textures::default(),
        }
    }

    /// The `texture` of a thing's table, if it has one.
    pub fn read_texture(&mut self, table: &Value) -> Parsed<Option<Texture>> {
        table.read_key("texture", |texture| self.textures.read(texture, &self.folder))
    }

    /// The clip that a body's shape plays, if it has one, and its speed.
    pub fn read_clip(&mut self, value: &Value) -> Parsed<Option<(Arc<Clip>, f32)>> {
        if value.get("clip").is_none() {
            return check::that(value.get("clip_speed").is_none(), "clip_speed", "needs a `clip`").map(|()| None);
        }
        let recipe = RECIPE.read(value)?;
        recipe.validate()?;
        let (key, speed) = match recipe {
            Recipe::Mesh { file: Some(file), scale, clip: Some(choice), clip_speed, .. } => {
                ((ClipSource::File(file), choice, scale), clip_speed)
            }
            Recipe::Figure { height, resolution, clip: Some(choice), clip_speed } => {
                ((ClipSource::Figure { height, resolution }, choice, Vec3::ONE), clip_speed)
            }
            _ => return Err(Invalid::new("clip", "needs a glTF `file`")),
        };
        if let Some((_, clip)) = self.clips.iter().find(|(known, _)| *known == key) {
            return Ok(Some((Arc::clone(clip), speed)));
        }
        let clip = match &key {
            (ClipSource::File(file), choice, scale) => {
                let clip = Clip::load(self.folder.join(file), choice.clone());
                clip.map_err(|error| Invalid::new("file", error))?.scaled(*scale)
            }
            (ClipSource::Figure { height, resolution }, choice, _) => {
                Clip::figure(choice.clone(), *height, *resolution)?
            }
        };
        let clip = Arc::new(clip);
        self.clips.push((key, Arc::clone(&clip)));
        Ok(Some((clip, speed)))
    }

    pub fn read(&mut self, value: &Value) -> Parsed<Shape> {
        let recipe = RECIPE.read(value)?;
        recipe.validate()?;
        for key in ["clip", "clip_speed"] {
            check::that(value.get(key).is_none(), key, "only the `shape` of a rigid body can play a clip")?;
        }
        let is_inline = value.get("file").is_none();
        check::that(
            is_inline || value.get("face_colors").is_none(),
            "face_colors",
            "is for `triangles`, and not for a `file`",
        )?;
        let mesh = match recipe {
            Recipe::Ready(shape) => return Ok(shape),
            Recipe::Hull { file: Some(file), scale, .. } => {
                return Shape::hull(self.load(&file, scale)?.vertices())
                    .map_err(|fault| Invalid::new("file", fault.problem));
            }
            Recipe::Hull { file: None, vertices, scale } => {
                return Shape::hull(&Vec::from_iter(vertices.into_iter().map(|vertex| vertex * scale)));
            }
            Recipe::Compound { parts } => return self.read_compound(parts),
            Recipe::Mesh { file: Some(file), scale, .. } => return self.load(&file, scale).map(Shape::Mesh),
            Recipe::Mesh { file: None, vertices, triangles, face_colors, scale, .. } => match face_colors.is_empty() {
                true => TriMesh::new(&vertices, &triangles)?.scaled(scale),
                false => TriMesh::with_face_colors(&vertices, &triangles, &face_colors)?.scaled(scale),
            },
            Recipe::Figure { height, resolution, .. } => {
                return Ok(Shape::Mesh(Arc::clone(Clip::figure(0, height, resolution)?.mesh())));
            }
            Recipe::Blob { limbs, blend, resolution } => TriMesh::blob(&limbs, blend, resolution)?,
            Recipe::Prism { outline, depth } => TriMesh::prism(&outline, depth)?,
            Recipe::Lathe { outline } => TriMesh::lathe(&outline)?,
            Recipe::Text { text, height, depth } => TriMesh::text(&text, height, depth.unwrap_or(height / 8.0))?,
            Recipe::Terrain { size, resolution, height, wavelength, seed } => {
                TriMesh::terrain(size, resolution, height, wavelength.unwrap_or(size.min_element() / 4.0), seed)?
            }
        };
        Ok(Shape::Mesh(mesh.into()))
    }

    fn read_compound(&mut self, parts: Vec<PartRecipe>) -> Parsed<Shape> {
        let parts = parts.into_iter().enumerate().map(|(index, PartRecipe { shape, position, rotation })| {
            let shape = self.read(&shape).map_err(|fault| fault.under(format_args!("parts.{index}.shape")))?;
            Ok(CompoundPart { rotation, ..CompoundPart::new(shape, position) })
        });
        Shape::compound(parts.collect::<Parsed<Vec<_>>>()?)
    }

    fn load(&mut self, file: &str, scale: Vec3) -> Parsed<Arc<TriMesh>> {
        let key = (self.folder.join(file), scale.to_array().map(f32::to_bits));
        if let Some(mesh) = self.meshes.get(&key) {
            return Ok(Arc::clone(mesh));
        }
        let mesh = match scale == Vec3::ONE {
            true => TriMesh::load(&key.0).map_err(|error| Invalid::new("file", error))?,
            false => self.load(file, Vec3::ONE)?.scaled(scale),
        };
        Ok(Arc::clone(self.meshes.entry(key).or_insert(Arc::new(mesh))))
    }
}
