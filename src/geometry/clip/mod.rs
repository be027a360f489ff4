//! Animation clips: a mesh, the nodes that move it, and their keys.

pub(super) mod channel;
mod figure;
pub(super) mod rig;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use channel::Channel;
use glam::{Vec3, Vec4};
use rig::Rig;
use serde::{Deserialize, Serialize};

use super::{TriMesh, import};
use crate::base::{Error, Invalid, Result, text};

/// Chooses one of several clips.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClipChoice {
    /// By its name.
    Name(String),
    /// By its place in the file, from 0.
    Index(u32),
}

impl From<&str> for ClipChoice {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<u32> for ClipChoice {
    fn from(index: u32) -> Self {
        Self::Index(index)
    }
}

impl ClipChoice {
    /// Its place among clips of these `names`, some of which may be empty.
    pub(super) fn find(&self, names: &[&str]) -> Result<usize, String> {
        let (found, wanted) = match self {
            Self::Name(name) => (names.iter().position(|known| known == name), format!("`{name:.60}`")),
            Self::Index(index) => (Some(*index as usize).filter(|&index| index < names.len()), index.to_string()),
        };
        found.ok_or_else(|| {
            const MAX_LISTED: usize = 40;
            let label = |(index, name): (usize, &&str)| match name.is_empty() {
                true => index.to_string(),
                false => format!("{index} `{name:.60}`"),
            };
            let listed = Vec::from_iter(names.iter().enumerate().take(MAX_LISTED).map(label)).join(", ");
            match self {
                _ if names.is_empty() => format!("has no clip {wanted}, nor any other"),
                Self::Name(name) if names.len() > MAX_LISTED => {
                    format!("has no clip {wanted} among {}; {}", names.len(), text::suggest(name, names))
                }
                _ => format!("has no clip {wanted}; of {}, it has {listed}", names.len()),
            }
        })
    }
}

/// A mesh and one animation of it: node motion, skins and morph targets. [`BodyDef::playing`](crate::BodyDef::playing) makes a body
/// of it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedClip")]
pub struct Clip {
    #[serde(with = "crate::base::saving::shared")]
    mesh: Arc<TriMesh>,
    rig: Rig,
    channels: Vec<Channel>,
    /// s.
    duration: f32,
}

/// One that has been read, and not yet checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedClip {
    #[serde(with = "crate::base::saving::shared")]
    mesh: Arc<TriMesh>,
    rig: Rig,
    channels: Vec<Channel>,
    duration: f32,
}

impl TryFrom<SavedClip> for Clip {
    type Error = &'static str;

    fn try_from(SavedClip { mesh, rig, channels, duration }: SavedClip) -> Result<Self, Self::Error> {
        let is_sound = rig.vertices.len() == mesh.vertices.len()
            && rig.is_sound()
            && channels.iter().all(|channel| channel.fits(rig.nodes.len()));
        is_sound
            .then_some(Self { mesh, rig, channels, duration })
            .ok_or("a clip names a node, a joint or a key that it lacks")
    }
}

impl fmt::Debug for Clip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Clip of {} s on {} triangles", self.duration, self.mesh.triangles.len())
    }
}

impl Clip {
    /// `triangles` are between the rig's vertices.
    pub(super) fn new(rig: Rig, triangles: Vec<[u32; 3]>, channels: Vec<Channel>) -> Result<Self, Invalid> {
        let duration = channels.iter().filter_map(|channel| channel.times.last().copied()).fold(0.0, f32::max);
        let mut posed = vec![Vec4::ZERO; rig.vertices.len()];
        let is_sound = rig.pose(&[], 0.0, &mut posed) && posed.iter().all(|vertex| vertex.is_finite());
        crate::base::check::that(is_sound, "vertices", "some are not finite")?;
        let mesh = TriMesh::from_parts(posed.into_iter().map(Vec4::truncate).collect(), triangles);
        crate::base::check::that(mesh.area() > 0.0, "triangles", "there is no face with any area")?;
        Ok(Self { mesh: mesh.into(), rig, channels, duration })
    }

    /// Reads one of the animations of a glTF or GLB file.
    pub fn load(path: impl AsRef<Path>, choice: impl Into<ClipChoice>) -> Result<Self> {
        let path = path.as_ref();
        import::read_clip(path, &choice.into()).map_err(|problem| Error::Mesh { path: path.to_owned(), problem })
    }

    /// Its mesh, in the pose that it has with no clip playing. Only those vertices are welded that move alike in every pose, and
    /// the faces are wound as they were given.
    pub fn mesh(&self) -> &Arc<TriMesh> {
        &self.mesh
    }

    pub(super) fn mesh_mut(&mut self) -> &mut TriMesh {
        Arc::make_mut(&mut self.mesh)
    }

    /// The time of its last key (s).
    pub fn duration(&self) -> f32 {
        self.duration
    }

    /// A copy scaled along each axis.
    pub fn scaled(&self, scale: Vec3) -> Self {
        let mut scaled = Self { mesh: self.mesh.scaled(scale).into(), ..self.clone() };
        scaled.rig.scale *= scale;
        scaled
    }

    /// The vertices of its [`mesh`](Self::mesh) at `time` (s). It loops.
    pub fn vertices_at(&self, time: f64) -> Vec<Vec3> {
        let mut posed = Vec::from_iter(self.mesh.vertices.iter().map(|vertex| vertex.extend(1.0)));
        self.pose(time, &mut posed);
        posed.into_iter().map(Vec4::truncate).collect()
    }

    /// Writes the vertices at `time`, unless that pose is past the range of numbers. Says whether it did.
    pub(crate) fn pose(&self, time: f64, vertices: &mut [Vec4]) -> bool {
        let time = if self.duration > 0.0 { time.rem_euclid(self.duration.into()) } else { 0.0 };
        self.rig.pose(&self.channels, time, vertices)
    }
}
