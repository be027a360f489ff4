//! Takes results out: a world's frames to USD or VTK, and pictures to a video.
//!
//! Each writer streams, so its memory does not grow with the frames. Nothing appears under the output's name until it
//! is finished; dropping it leaves any earlier output whole.

mod disk_table;
mod objects;
mod surface;
mod usd;
mod video;
mod vtk;

use std::path::Path;

use objects::Objects;
pub use video::Video;

use crate::base::output::cannot_write;
use crate::base::{Invalid, Result, check};
use crate::world::World;

enum Writer {
    Usd(usd::UsdFile),
    Vtk(vtk::Series),
}

/// Writes frames of a world as a USD stage, or as a VTK series. It follows the things that the world had when it was
/// made.
pub struct Bake {
    path: std::path::PathBuf,
    objects: Objects,
    writer: Writer,
}

impl Bake {
    /// One for `path`, which ends in `.usda` or `.pvd`. In USD a time code is a frame of `frame_rate` (a second).
    /// The textures of `x.usda` go in the folder `x.textures`.
    /// The frames of `x.pvd` go in the folder `x.frames`, where they replace earlier frames and nothing else.
    pub fn create(path: impl AsRef<Path>, world: &mut World, frame_rate: f64) -> Result<Self> {
        check::range("fps", frame_rate, 1e-3..=1e5)?;
        let (path, objects) = (path.as_ref(), Objects::of(world)?);
        let writer = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("usda") => Writer::Usd(usd::UsdFile::create(path, frame_rate, &objects, objects.looks(world)?)?),
            Some("pvd") => Writer::Vtk(vtk::Series::create(path)?),
            _ => return Err(Invalid::new("output", format!("{} must end in .usda or .pvd", path.display())).into()),
        };
        Ok(Self { path: path.to_owned(), objects, writer })
    }

    /// About how many bytes this many frames take if every emitter is full. While a USD stage is finished it takes
    /// twice that.
    pub fn estimate(&self, frames: u64) -> u64 {
        let each = if let Writer::Usd(_) = self.writer { usd::frame_bytes } else { vtk::frame_bytes };
        each(&self.objects).saturating_mul(frames)
    }

    /// Adds the world as it is, at its own time. On the GPU path this waits, and reads it all back.
    pub fn add_frame(&mut self, world: &mut World) -> Result<()> {
        let frame = self.objects.read(world)?;
        match &mut self.writer {
            Writer::Usd(file) => file.add(&self.objects, &frame),
            Writer::Vtk(series) => series.add(&self.objects, &frame),
        }
        .map_err(cannot_write(&self.path))
    }

    /// Puts the output in its place.
    pub fn finish(self) -> Result<()> {
        match self.writer {
            Writer::Usd(file) => file.finish(&self.objects),
            Writer::Vtk(series) => series.finish(),
        }
        .map_err(cannot_write(&self.path))
    }
}
