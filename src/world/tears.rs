//! Parting soft bodies that have torn, cutting them, and hearing of it.

use std::sync::Arc;

use super::World;
use crate::base::{Error, Result};
use crate::contact::Owner;
use crate::gpu::{CAN_WAIT, Gpu};
use crate::soft::{Blade, SoftBodies, SoftId, Tear};

impl World {
    /// Cuts every spring of a rope, a network or a surface that passes through `blade`, and parts the body there. Gives how many those
    /// are. The body needs no `tear_strength`. On the GPU path this waits.
    pub fn cut(&mut self, id: SoftId, blade: Blade) -> Result<usize> {
        self.finish_step();
        let step = self.steps;
        self.part(&[id], |soft, gpu| soft.cut(id, &blade, step, gpu))
    }

    /// The springs that have broken or been cut since this was last called, oldest first. It does not wait, so on the GPU path the
    /// last two steps may be missing, unless [`wait`](Self::wait) comes first.
    pub fn drain_tears(&mut self) -> Vec<Tear> {
        self.systems.soft.drain_tears()
    }

    /// Has contact follow an `edit` that may part these bodies.
    fn part<T>(&mut self, ids: &[SoftId], edit: impl FnOnce(&mut SoftBodies, Option<&Gpu>) -> Result<T>) -> Result<T> {
        let topology = |&id| self.systems.soft.bodies.get(id).map(|body| Arc::clone(&body.topology));
        let before = ids.iter().map(topology).collect::<Option<Vec<_>>>().ok_or(Error::StaleHandle)?;
        // In a browser, points that have been fetched stay here, since the next cut could not wait for them.
        let gpu = self.backend.gpu().filter(|_| CAN_WAIT || self.systems.soft.points.writer().is_some());
        let outcome = edit(&mut self.systems.soft, gpu);
        for (&id, old) in ids.iter().zip(before) {
            if !Arc::ptr_eq(&old, &self.systems.soft.bodies[id].topology) {
                self.systems.contacts.invalidate_parted(id, &old);
                self.wake_around(Owner::Soft(id));
            }
        }
        outcome
    }

    /// Parts and cuts what is due before the next step. The tables must be prepared, and are again afterwards.
    pub(super) fn part_soft_bodies(&mut self) -> Result<()> {
        let step = self.steps;
        let torn = self.systems.soft.due_to_part(step)?;
        let cuts = self.systems.soft.due_to_cut(step, self.def.step_rate);
        if torn.is_empty() && cuts.is_empty() {
            return Ok(());
        }
        self.part(&torn, |soft, gpu| soft.part(&torn, step, gpu))?;
        cuts.into_iter().try_for_each(|(id, blade)| self.cut(id, blade).map(drop))?;
        self.prepare()
    }
}

#[test]
#[ignore = "needs an adapter; scripts/test runs this"]
fn no_tear_or_track_makes_the_device_stall() {
    let scene = "body = [{ name = 'ball', shape = { kind = 'sphere', radius = 0.15 }, position = [0.03, 0.3, 0], velocity = [0, -9, 0], motion = 'kinematic' }]
        emitter = { count = 50, position = [0.3, 0.1, 0.3], spread = 0.05, self_collides = true }
        animate = [{ path = 's.pins.0.enabled', times = [0, 0.05, 0.1], values = [true, false, true] },
                   { path = 's.pins.1.enabled', times = [0, 0.2], values = [false, true] },
                   { path = 's.bending', times = [0.1, 0.15], values = [0, 1e-4] },
                   { path = 's.self_collides', times = [0, 0.15], values = [false, true] }]
        [soft]\nname = 's'\nshape = { kind = 'sheet', size = 1, resolution = 9 }\nmass = 2\nstiffness = 1000\ntear_strength = 50\nyield_strength = 45
        bending = 0\npins = [{ min = [-9, -9, -9], max = [-0.49, 9, 9] }, { points = [8], body = 'ball', enabled = false }]";
    let (gpu, mut world) = (Gpu::new().unwrap(), crate::Scene::parse(scene, &[]).unwrap().build().unwrap());
    world.set_backend(super::Backend::Gpu(gpu.clone())).unwrap();
    let before = gpu.count_stalls(0);
    (0..20).for_each(|_| world.step().unwrap());
    world.wait().unwrap();
    let (tears, stalls) = (world.drain_tears(), gpu.count_stalls(0) - before);
    assert!(
        stalls == 0 && tears.len() > 5 && tears.iter().all(|tear| tear.position.length() < 5.0),
        "{stalls} {tears:?}"
    );
    assert!(world.report().unwrap().soft[0].1.points > 81 && gpu.count_stalls(0) > before);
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
