//! Pushing, moving and resetting soft bodies between steps.

use glam::{Quat, Vec3};

use super::World;
use crate::base::{Error, Result, check};
use crate::contact::{Extent, Owner};
use crate::geometry::Aabb;
use crate::soft::{Nudge, NudgeKind, SoftId};

impl World {
    /// Strikes a soft body (N·s) as if it were rigid: at a point of the world, or else at its centre of mass. Its pinned points take no
    /// part. It does not wait.
    pub fn push_soft(&mut self, id: SoftId, impulse: Vec3, point: Option<Vec3>) -> Result<()> {
        check::vector("impulse", impulse).and(check::some("point", point, check::vector))?;
        let kind = if point.is_some() { NudgeKind::AT_POINT } else { NudgeKind::CENTRAL };
        self.strike_soft(id, Nudge { impulse, point: point.unwrap_or_default(), kind, ..Nudge::default() })
    }

    /// The same for an angular impulse about its centre of mass (N·m·s).
    pub fn twist_soft(&mut self, id: SoftId, angular_impulse: Vec3) -> Result<()> {
        check::vector("angular_impulse", angular_impulse)?;
        self.strike_soft(id, Nudge { angular_impulse, ..Nudge::default() })
    }

    fn strike_soft(&mut self, id: SoftId, nudge: Nudge) -> Result<()> {
        /// Over the speed of its centre, that of the point at which a body is struck. It is 4 at the end of a rod.
        const OFF_CENTER: f32 = 4.0;
        /// Over the diagonal, the radius of gyration squared over the reach. It is 1/6 for a rod, and 1/8.7 for a ball.
        const GYRATION: f32 = 0.1;
        self.finish_step();
        let body = self.systems.soft.bodies.get(id).ok_or(Error::StaleHandle)?;
        let linear = nudge.impulse.length() * if nudge.kind == NudgeKind::AT_POINT { OFF_CENTER } else { 1.0 };
        let angular = nudge.angular_impulse.length() / (GYRATION * body.topology.diagonal).max(f32::MIN_POSITIVE);
        self.systems.contacts.note_push(id, (linear + angular) / body.mass);
        self.wake_around(Owner::Soft(id));
        self.systems.soft.nudge(id, nudge, self.backend.gpu())
    }

    /// Moves a soft body so that its centre of mass is at `center`, without passing through what lies between. It keeps its shape and
    /// its motion. One that is pinned to the world or to a deforming mesh can only be [reset](Self::reset_soft). It does not wait.
    pub fn place_soft(&mut self, id: SoftId, center: Vec3) -> Result<()> {
        check::vector("center", center)?;
        self.finish_step();
        let body = self.systems.soft.bodies.get(id).ok_or(Error::StaleHandle)?;
        check::that(body.pinned == 0, "pins", "hold it where it is: switch them off, or reset it")?;
        let bounds = Aabb::around(center, Vec3::splat(body.topology.diagonal));
        self.systems.soft.nudge(
            id,
            Nudge { point: center, kind: NudgeKind::PLACING, ..Nudge::default() },
            self.backend.gpu(),
        )?;
        self.note_soft_moved(id, bounds);
        Ok(())
    }

    /// Gives a soft body its shape at rest again, whole and still, with its shape's origin at this pose. Its pins to the world hold it
    /// there. Its definition stays as it is. On the GPU path this waits only if the body has torn apart.
    pub fn reset_soft(&mut self, id: SoftId, position: Vec3, rotation: Quat) -> Result<()> {
        check::placement(position, rotation, Vec3::ZERO)?;
        self.finish_step();
        self.soft_def(id)?;
        let bounds = self.systems.soft.reset(id, position, rotation, &self.bodies, self.steps)?;
        self.note_soft_moved(id, bounds);
        Ok(())
    }

    /// Wakes what is around where it was, and around where it is.
    fn note_soft_moved(&mut self, id: SoftId, bounds: Aabb) {
        self.wake_around(Owner::Soft(id));
        self.systems.contacts.invalidate_moved(id, Extent { bounds, speed: 0.0 });
        self.wake_around(Owner::Soft(id));
    }
}
