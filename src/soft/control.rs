//! Pushes a soft body as a whole, moves it, and starts it again, on whichever side its points are. The twin of
//! `shaders/soft/control.wgsl`.

use std::sync::Arc;

use glam::{Mat3, Quat, Vec3};

use super::body::SoftBody;
use super::records::Point;
use super::{SoftBodies, SoftDef, SoftId};
use crate::base::Result;
use crate::geometry::Aabb;
use crate::gpu::shared::{shared, shared_enum};
use crate::gpu::transfer::Pass;
use crate::gpu::{Arena, Gpu};
use crate::rigid::Bodies;

/// This share of the inertia's trace is added to it, so that a straight rope has an inverse.
pub const LEAST_INERTIA: f32 = 1e-4;

shared_enum! {
    /// What `Nudge::point` is for.
    pub struct NudgeKind {
        /// Nothing: the impulse is at the centre of mass.
        const CENTRAL = 0;
        /// The impulse is there.
        const AT_POINT = 1;
        /// The centre of mass is put there.
        const PLACING = 2;
    }
}

shared! {
    /// A change of a body's rigid motion. Only its free nodes count as its mass.
    pub struct Nudge {
        /// N·s.
        pub impulse: Vec3,
        pub first_point: u32,
        /// N·m·s.
        pub angular_impulse: Vec3,
        pub node_count: u32,
        /// In the world (m).
        pub point: Vec3,
        pub kind: NudgeKind,
        pub frame: u32,
        /// The slots of a solid's surface, which follows at once.
        pub first_embedded: u32,
        pub embedded_count: u32,
        pub spare: u32,
    }
}

/// Gives the new origin.
fn nudge_on_host(nudge: &Nudge, origin: Vec3, points: &mut [Point]) -> Vec3 {
    let nodes = &points[..nudge.node_count as usize];
    let free =
        || nodes.iter().filter(|node| node.inverse_mass > 0.0).map(|node| (node.position, node.inverse_mass.recip()));
    let mass = free().map(|(_, mass)| f64::from(mass)).sum::<f64>() as f32;
    if mass == 0.0 {
        return origin;
    }
    let center = free().map(|(position, mass)| (position * mass).as_dvec3()).sum::<glam::DVec3>().as_vec3() / mass;
    if nudge.kind == NudgeKind::PLACING {
        return nudge.point - center;
    }
    let outer =
        |arm: Vec3, share: f32| Mat3::from_cols(arm * arm.x, arm * arm.y, arm * arm.z).as_dmat3() * f64::from(share);
    let spread = free().map(|(position, own)| outer(position - center, own / mass)).sum::<glam::DMat3>().as_mat3();
    let trace = spread.diagonal().element_sum();
    let arm = if nudge.kind == NudgeKind::AT_POINT { nudge.point - origin - center } else { Vec3::ZERO };
    let moment = (nudge.angular_impulse + arm.cross(nudge.impulse)) / (mass * trace);
    let spin = if trace > 0.0 {
        (Mat3::IDENTITY * (1.0 + LEAST_INERTIA) - spread / trace).inverse() * moment
    } else {
        Vec3::ZERO
    };
    let embedded = nudge.first_embedded as usize..(nudge.first_embedded + nudge.embedded_count) as usize;
    for (slot, point) in points.iter_mut().enumerate() {
        if (slot < nudge.node_count as usize && point.inverse_mass > 0.0) || embedded.contains(&slot) {
            point.velocity += nudge.impulse / mass + spin.cross(point.position - center);
        }
    }
    origin
}

impl SoftBodies {
    /// Fills in which body `nudge` is of, and carries it out on `gpu`, or else on the host.
    pub fn nudge(&mut self, id: SoftId, nudge: Nudge, gpu: Option<&Gpu>) -> Result<()> {
        let body = &self.bodies[id];
        let nudge = Nudge {
            first_point: body.points.start as u32,
            node_count: body.topology.node_count as u32,
            frame: body.frames.start as u32,
            first_embedded: body.topology.slot_count() as u32,
            embedded_count: if body.topology.solid.is_some() { body.topology.slots.len() as u32 } else { 0 },
            ..nudge
        };
        let Some(gpu) = gpu else {
            let origin = &mut self.frames.host_mut()?[body.frames.start].origin;
            *origin = nudge_on_host(&nudge, *origin, &mut self.points.host_mut()?[body.points.clone()]);
            return Ok(());
        };
        let (mut tables, written) = (Arena::default(), [self.points.buffer_mut(gpu)?, self.frames.buffer_mut(gpu)?]);
        let pass = Pass::over_jobs("nudge_body", tables.push(nudge), 1);
        super::transfer::on(&mut self.transfer, gpu).run(tables, &[pass], &written.each_ref())
    }

    /// Gives a body its shape at rest again, whole and still, with its origin at this pose. Gives the box around it.
    pub fn reset(&mut self, id: SoftId, position: Vec3, rotation: Quat, bodies: &Bodies, step: u64) -> Result<Aabb> {
        let old = &self.bodies[id];
        let (pins, loads, [velocity, spin]) = (Vec::new(), Vec::new(), [Vec3::ZERO; 2]);
        let posed = SoftDef { position, rotation, velocity, spin, stretch: Vec3::ONE, pins, loads, ..old.def.clone() };
        let (posed, posed_frames, mut points) = SoftBody::new(posed, Arc::clone(&old.intact), bodies, Some(old))?;
        let mut body = SoftBody { topology: Arc::clone(&old.intact), tearing: Default::default(), ..old.clone() };
        // What is on its way of springs that broke before now is no news.
        body.tearing.parted_at = step;
        if old.topology.torn.is_some() {
            body.forget_nodes_past(body.topology.node_count as u32);
            body.equip(None)?;
        }
        let mut frames = body.first_frames(posed_frames[0]);
        body.pose_frames().zip(posed.pose_frames()).for_each(|(own, theirs)| frames[own] = posed_frames[theirs]);
        body.pins.fixed_slots().for_each(|slot| points[slot as usize].inverse_mass = 0.0);
        let holds = (!body.pins.each.is_empty()).then(|| body.pins.each.iter().map(|pin| pin.hold.clone()).collect());
        body.restore_pins(holds, frames[0].origin, &points);
        self.put_in_place(id, body, frames, &Default::default())?;
        self.points.write(self.bodies[id].points.start, &points)?;
        self.pack().map(|()| posed.start.grown(posed.thickness()))
    }
}
