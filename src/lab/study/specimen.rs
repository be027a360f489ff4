//! The shapes that are tried.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{EulerRot, Quat, Vec3};

use crate::base::output::write_atomically;
use crate::base::{Invalid, Result, text};
use crate::geometry::{Aabb, Shape, TriMesh};
use crate::scene::Scene;

/// The kinds that need no file: each one's name and its shape in a scene.
pub(crate) const KINDS: [(&str, &str); 4] = [
    ("sphere", "{ kind = \"sphere\", radius = 0.5 }"),
    ("box", "{ kind = \"box\", size = 0.7 }"),
    ("capsule", "{ kind = \"capsule\", radius = 0.22, length = 0.8 }\nrotation = [0, 0, 90]"),
    ("torus", "{ kind = \"torus\", radius = 0.42, tube = 0.2 }"),
];

/// A shape to be tried: a kind, or a mesh that is scaled to a metre.
#[derive(Clone, Debug)]
pub struct Specimen {
    /// The kind, or the file's name.
    pub name: String,
    /// A name for files, of letters and digits only.
    pub slug: String,
    /// As it was opened.
    source: Shape,
    /// Its `shape` in a scene, if that needs no file.
    kind: Option<&'static str>,
    surface: Arc<TriMesh>,
    /// The rotation with which it lies on a floor (degrees).
    pub(super) lying: Vec3,
}

/// A scene's `rotation`.
pub fn orientation(degrees: Vec3) -> Quat {
    let Vec3 { x, y, z } = degrees.map(f32::to_radians);
    Quat::from_euler(EulerRot::ZYX, z, y, x)
}

/// The shortest end of `path` that none of the `others` has: `a/model.obj` beside `b/model.obj`.
pub fn label<'a>(path: &Path, others: impl Iterator<Item = &'a Path> + Clone) -> String {
    let parts: Vec<_> = path.components().collect();
    let mut ends = (0..parts.len()).rev().map(|first| parts[first..].iter().collect::<PathBuf>());
    let own = ends.find(|end| !others.clone().any(|other| other != path && other.ends_with(end)));
    own.as_deref().unwrap_or(path).display().to_string()
}

/// A name for the files of the thing that was read from `path`, which has this `number` among its like.
pub fn slug(path: &Path, number: usize) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let letters: String = stem.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
    // Without a separator, shape 1 named `1a` and shape 11 named `a` would have the same slug.
    let gap = if letters.starts_with(|first: char| first.is_ascii_digit()) { "x" } else { "" };
    format!("{number}{gap}{letters}")
}

impl Specimen {
    /// `sphere`, `box`, `capsule` or `torus`; or else a mesh file. `number` tells its files from those of the others.
    pub fn open(word: &str, number: usize) -> Result<Self> {
        Self::open_in(Path::new(""), word, number)
    }

    pub(super) fn open_in(folder: &Path, word: &str, number: usize) -> Result<Self> {
        let path = folder.join(word);
        if let Some((name, keys)) = KINDS.iter().find(|(kind, _)| kind.eq_ignore_ascii_case(word)) {
            let world = Scene::parse(&format!("[soft]\nshape = {keys}"), &[])?.build()?;
            let def = world.soft_def(world.soft_bodies()[0])?;
            let (z, y, x) = def.rotation.to_euler(EulerRot::ZYX);
            return Ok(Self {
                name: (*name).to_owned(),
                slug: format!("{number}{name}"),
                surface: def.shape.surface().ok_or_else(|| Invalid::new("shapes", "has no surface"))?.into(),
                source: def.shape.clone(),
                kind: keys.lines().next(),
                lying: Vec3::new(x, y, z).map(f32::to_degrees).round() + 0.0,
            });
        }
        if path.extension().is_none() {
            let hint = text::suggest(word, &KINDS.map(|(kind, _)| kind));
            return Err(
                Invalid::new("shapes", format!("`{word:.60}` is neither a kind nor a mesh file; {hint}")).into()
            );
        }
        let mut mesh = TriMesh::load(&path)?;
        let bounds = mesh.bounds();
        mesh.vertices.iter_mut().for_each(|vertex| *vertex = (*vertex - bounds.center()) / bounds.size().max_element());
        let surface = Arc::new(mesh);
        Ok(Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            slug: slug(&path, number),
            source: Shape::Mesh(surface.clone()),
            kind: None,
            surface,
            lying: Vec3::ZERO,
        })
    }

    /// The points of its surface.
    pub fn points(&self) -> usize {
        self.surface.vertices.len()
    }

    /// The same shape with about so many points.
    pub fn with_points(&self, points: usize) -> Result<Self> {
        if points == self.points() {
            return Ok(self.clone());
        }
        let surface = self.source.remeshed(points)?;
        let slug = format!("{}n{}", self.slug, surface.vertices.len());
        Ok(Self { slug, kind: None, surface: surface.into(), ..self.clone() })
    }

    /// Writes the mesh that its scenes name, if it has one, into their folder.
    pub fn save(&self, folder: &Path) -> Result<()> {
        if self.kind.is_some() {
            return Ok(());
        }
        write_atomically(&folder.join(format!("{}.obj", self.slug)), |file| {
            let TriMesh { vertices, triangles, .. } = &*self.surface;
            vertices.iter().try_for_each(|Vec3 { x, y, z }| writeln!(file, "v {x} {y} {z}"))?;
            triangles.iter().try_for_each(|[a, b, c]| writeln!(file, "f {} {} {}", a + 1, b + 1, c + 1))
        })
    }

    pub(super) fn surface(&self) -> &TriMesh {
        &self.surface
    }

    /// What a solid's cells along a side are multiplied by, so that its nodes grow as the points have.
    pub(super) fn lattice_scale(&self) -> f64 {
        (self.points() as f64 / self.source.point_count() as f64).cbrt()
    }

    /// Its `shape` in a scene.
    pub(super) fn shape(&self) -> String {
        self.kind.map_or_else(|| format!("{{ kind = \"mesh\", file = \"{}.obj\" }}", self.slug), str::to_owned)
    }

    /// That, and a `rotation` (degrees).
    pub(super) fn turned(&self, rotation: Vec3) -> String {
        if rotation == Vec3::ZERO { self.shape() } else { format!("{}\nrotation = {rotation}", self.shape()) }
    }

    pub(super) fn bounds(&self, orientation: Quat) -> Aabb {
        Aabb::of(self.surface.vertices.iter().map(|&vertex| orientation * vertex))
    }

    /// The rotations (degrees) that put its longest side along x, and along y.
    pub(super) fn lengthwise(&self) -> [Vec3; 2] {
        let size = self.source.bounds().size();
        let longest = size.to_array().iter().position(|&side| side > 0.999 * size.max_element()).unwrap_or(0);
        [[Vec3::ZERO, Vec3::Z], [Vec3::Z, Vec3::ZERO], [Vec3::Y, Vec3::X]][longest].map(|axis| axis * 90.0)
    }
}
