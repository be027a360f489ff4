//! Parting soft bodies that have torn, cutting them, and hearing of it.

use std::sync::Arc;

use super::World;
use crate::base::{Error, Result};
use crate::contact::Owner;
use crate::soft::{Blade, SoftId, Tear};

impl World {
    /// Cuts every spring of a rope, a network or a surface that passes through `blade`, and parts the body there. Gives how many those
    /// are. The body needs no `tear_strength`. On the GPU path this waits.
    pub fn cut(&mut self, id: SoftId, blade: Blade) -> Result<usize> {
        self.finish_step();
        let cut = self.part(id, Some(&blade))?;
        self.systems.soft.pack().map(|()| cut)
    }

    /// The springs that have broken or been cut since this was last called, body by body, and oldest first. It does not wait.
    pub fn drain_tears(&mut self) -> Vec<Tear> {
        self.systems.soft.bodies.values_mut().flat_map(|body| std::mem::take(&mut body.tearing.tears)).collect()
    }

    fn part(&mut self, id: SoftId, blade: Option<&Blade>) -> Result<usize> {
        let old = Arc::clone(&self.systems.soft.bodies.get(id).ok_or(Error::StaleHandle)?.topology);
        let cut = self.systems.soft.part(id, blade, self.steps);
        if !Arc::ptr_eq(&old, &self.systems.soft.bodies[id].topology) {
            self.systems.contacts.invalidate_parted(id, &old);
            self.wake_around(Owner::Soft(id));
        }
        cut
    }

    /// Parts and cuts what is due before the next step. The tables must be prepared, and are again afterwards.
    pub(super) fn part_soft_bodies(&mut self) -> Result<()> {
        let due = self.systems.soft.due_to_part(self.steps, self.def.step_rate)?;
        due.iter().try_for_each(|(id, blade)| self.part(*id, blade.as_ref()).map(drop))?;
        if due.is_empty() { Ok(()) } else { self.systems.soft.pack().and_then(|()| self.prepare()) }
    }
}

#[test]
fn a_body_with_no_room_to_part_says_so_goes_on_and_parts_once_there_is() {
    let shape = crate::geometry::Shape::Sheet { size: glam::Vec2::ONE, resolution: glam::UVec2::splat(16) };
    let def =
        crate::soft::SoftDef { shape, tear_strength: Some(1.0), spin: glam::Vec3::Y * 20.0, ..Default::default() };
    let mut world = World::new(Default::default()).unwrap();
    let id = world.add_soft(def).unwrap();
    let others = crate::base::limits::SOFT_POINTS - world.systems.soft.slots;
    world.systems.soft.slots += others;
    (0..10).for_each(|_| world.step().unwrap());
    let report = world.report().unwrap();
    let sheet = report.soft[0].1;
    assert!(matches!(&report.warnings[..], [warning] if warning.contains("`soft0` has no room")), "{report:?}");
    assert!(sheet.broken > 0 && sheet.points == 256 && sheet.max_speed < 20.0, "{sheet:?}");

    world.systems.soft.slots -= others;
    world.step().unwrap();
    assert!(world.warnings().is_empty() && world.soft(id).unwrap().pieces() > 1);
}
