//! Soft bodies and their points, to and from a snapshot's records.

use super::sections::Writer;
use super::v2::{self, Pose, SoftBody, SoftPoint};
use crate::base::Result;
use crate::soft::SoftBodies;
use crate::soft::records::{Frame, Point};

const POINT_BYTES: usize = size_of::<SoftPoint>();

fn array_size(soft: &SoftBodies) -> usize {
    soft.bodies.values().map(|soft_body| soft_body.points.len() * POINT_BYTES).sum()
}

pub fn save_bodies(soft: &mut SoftBodies) -> Result<Vec<SoftBody>> {
    let frames = soft.frames.host()?;
    let pose = |frame: &Frame| Pose { origin: frame.origin, rotation: frame.rotation };
    let bodies = soft.bodies.values().map(|soft_body| SoftBody {
        slots: soft_body.points.len() as u64,
        first_step: soft_body.first_step,
        poses: soft_body.pose_frames().map(|frame| pose(&frames[soft_body.frames.start + frame])).collect(),
    });
    Ok(bodies.collect())
}

pub fn write_points<'a>(soft: &'a mut SoftBodies, sections: &mut Writer<'a>) -> Result<()> {
    let size = array_size(soft);
    let (bodies, pool) = (&soft.bodies, soft.points.host()?);
    sections.bytes(v2::SOFT_POINTS, size, move |array| {
        let points = bodies.values().flat_map(|soft_body| &pool[soft_body.points.clone()]);
        for (bytes, &Point { position, velocity, inverse_mass, .. }) in array.chunks_exact_mut(POINT_BYTES).zip(points)
        {
            let record = SoftPoint { position: position.into(), velocity: velocity.into(), inverse_mass };
            bytes.copy_from_slice(bytemuck::bytes_of(&record));
        }
    });
    Ok(())
}

/// `sizes` are the slots and the poses that each body is to have.
pub fn can_take(sizes: &[(u64, usize)], bodies: &[SoftBody], array: &[u8]) -> bool {
    sizes.iter().copied().eq(bodies.iter().map(|body| (body.slots, body.poses.len())))
        && array.len() as u64 == sizes.iter().map(|(slots, _)| slots * POINT_BYTES as u64).sum::<u64>()
}

/// The records must be ones that it [can take](can_take).
pub fn restore(soft: &mut SoftBodies, bodies: &[SoftBody], array: &[u8]) {
    let mut records = array.chunks_exact(POINT_BYTES).map(bytemuck::pod_read_unaligned::<SoftPoint>);
    for (soft_body, saved) in soft.bodies.values_mut().zip(bodies) {
        soft_body.first_step = saved.first_step;
        for (frame, &Pose { origin, rotation }) in soft_body.pose_frames().zip(&saved.poses) {
            let frame = soft_body.frames.start + frame;
            soft.frames.overwrite(frame..frame + 1)[0] = Frame { origin, spare: 0.0, rotation };
        }
        for (point, record) in soft.points.overwrite(soft_body.points.clone()).iter_mut().zip(&mut records) {
            let SoftPoint { position, velocity, inverse_mass } = record;
            *point = Point { position: position.into(), inverse_mass, velocity: velocity.into(), spare: 0.0 };
        }
    }
}
