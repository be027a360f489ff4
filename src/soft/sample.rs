//! Where some nodes of a body were between two steps, read with no wait.

use glam::Vec3;

use super::records::{Frame, Point};
use super::{SoftBodies, SoftId};
use crate::base::Result;
use crate::gpu::Fetch;

pub struct Sample {
    slots: Vec<u32>,
    /// The run from the lowest slot to the highest.
    first: u32,
    points: Fetch<Point>,
    frame: Fetch<Frame>,
}

impl Sample {
    pub fn is_ready(&self) -> bool {
        self.points.is_ready() && self.frame.is_ready()
    }

    /// The body's origin, and each node's position from that. It waits unless it is ready.
    pub fn finish(self) -> Result<(Vec3, Vec<Vec3>)> {
        let points = self.points.finish()?;
        let positions = self.slots.iter().map(|slot| points[(slot - self.first) as usize].position);
        Ok((self.frame.finish()?[0].origin, positions.collect()))
    }
}

impl SoftBodies {
    pub(super) fn sample(&mut self, id: SoftId, slots: Vec<u32>) -> Result<Sample> {
        let (first, last) = (slots.iter().copied().min().unwrap_or(0), slots.iter().copied().max().unwrap_or(0));
        let (start, frame) = (self.bodies[id].points.start, self.bodies[id].frames.start);
        let points = self.points.fetch(start + first as usize..start + last as usize + 1)?;
        Ok(Sample { slots, first, points, frame: self.frames.fetch(frame..frame + 1)? })
    }
}
