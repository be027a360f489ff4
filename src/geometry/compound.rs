//! A solid that is made of several shapes.

use std::sync::Arc;

use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::{Shape, TriMesh};
use crate::base::{Growth, Invalid, check};

/// The most parts of a compound, those of its parts included.
pub(super) const MAX_PARTS: usize = 4096;
/// How finely the parts that curve are cut for points to meet: to within 0.5% of their radius.
const DETAIL: u32 = 3;

/// One of the shapes of a [`Compound`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CompoundPart {
    /// Any solid but a plane.
    pub shape: Shape,
    /// Where its origin is, from the compound's (m).
    pub position: Vec3,
    /// How it is turned.
    pub rotation: Quat,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl CompoundPart {
    /// One that is not turned.
    pub fn new(shape: Shape, position: Vec3) -> Self {
        Self { shape, position, ..Self::default() }
    }

    /// A point of its shape, in the compound's axes.
    pub(crate) fn place(&self, point: Vec3) -> Vec3 {
        self.position + self.rotation * point
    }
}

/// Shapes that move as one, and have one density. Where parts overlap, their mass counts twice. [`Shape::compound`] makes one.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<CompoundPart>")]
pub struct Compound {
    parts: Vec<CompoundPart>,
    mesh: Arc<TriMesh>,
}

impl Shape {
    /// One solid of all these `parts`.
    pub fn compound(parts: impl IntoIterator<Item = CompoundPart>) -> Result<Self, Invalid> {
        Compound::new(parts).map(|compound| Self::Compound(compound.into()))
    }
}

impl Serialize for Compound {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.parts.serialize(serializer)
    }
}

impl TryFrom<Vec<CompoundPart>> for Compound {
    type Error = Invalid;

    fn try_from(parts: Vec<CompoundPart>) -> Result<Self, Invalid> {
        Self::new(parts)
    }
}

impl Compound {
    fn new(given: impl IntoIterator<Item = CompoundPart>) -> Result<Self, Invalid> {
        let mut parts = Vec::new();
        for (index, part) in given.into_iter().enumerate() {
            let checked = part.shape.validate_bounded_solid().map_err(|fault| fault.under("shape"));
            checked
                .and_then(|()| check::placement(part.position, part.rotation, Vec3::ZERO))
                .map_err(|fault| fault.under(format_args!("parts.{index}")))?;
            match &part.shape {
                Shape::Compound(inner) => parts.extend(inner.parts.iter().map(|own| CompoundPart {
                    position: part.place(own.position),
                    rotation: (part.rotation * own.rotation).normalize(),
                    ..own.clone()
                })),
                _ => parts.push(part),
            }
            check::that(parts.len() <= MAX_PARTS, "parts", format_args!("are more than {MAX_PARTS}"))?;
        }
        check::that(!parts.is_empty(), "parts", "needs at least one")?;
        Ok(Self { mesh: surface(&parts, DETAIL).into(), parts })
    }

    /// Its parts. One that was itself a compound has been replaced by its own.
    pub fn parts(&self) -> &[CompoundPart] {
        &self.parts
    }

    /// The faces of all its parts, the hidden ones too.
    pub fn mesh(&self) -> &Arc<TriMesh> {
        &self.mesh
    }
}

/// The faces of `parts`, each as it is drawn at this `detail`.
pub(super) fn surface(parts: &[CompoundPart], detail: u32) -> TriMesh {
    let (mut vertices, mut triangles) = (Vec::new(), Vec::new());
    for (part, mesh) in parts.iter().filter_map(|part| Some((part, part.shape.drawn_surface(detail)?))) {
        triangles.extend(mesh.triangles.iter().map(|face| face.map(|corner| corner + vertices.len() as u32)));
        vertices.extend(mesh.vertices.iter().map(|&vertex| part.place(vertex)));
    }
    TriMesh::from_parts(vertices, triangles)
}
