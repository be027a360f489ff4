//! Stepping, and bringing the state back, without ever waiting for the device.

use super::{Snapshot, World};
use crate::base::Result;
use crate::gpu::Patience;

impl World {
    /// Takes a step as far as it can without waiting, and says whether that finished it. Call it again later until it does. On the CPU
    /// path it always does.
    ///
    /// A step that is left begun waits for the points' impulses on rigid bodies. Any edit, read or drawing before
    /// [`is_busy`](Self::is_busy) turns false would wait for those.
    pub fn try_step(&mut self) -> Result<bool> {
        if !self.stepping {
            if self.is_busy() || (self.is_due_to_cut() && !self.fetch()?) {
                return Ok(false);
            }
            self.with_threads(Self::begin_step)?;
        }
        if self.would_wait_to_finish() {
            return Ok(false);
        }
        self.with_threads(Self::finish_step);
        self.failure.take().map_or(Ok(true), Err)
    }

    pub(super) fn would_wait_to_finish(&self) -> bool {
        self.stepping && self.systems.contacts.has_engaged() && self.is_busy()
    }

    /// A cut must know where the points are.
    pub(crate) fn is_due_to_cut(&mut self) -> bool {
        self.prepare_tables();
        !self.systems.soft.due_to_cut(self.steps, self.def.step_rate).is_empty()
    }

    /// Starts to bring the whole state to main memory, and says whether it is all there. It never waits, so call it again later until
    /// it is. From then until the next step or edit, no call waits: a view, a query, a report, a hash, a snapshot or a change of path.
    /// The events of every step can then be drained.
    pub fn fetch(&mut self) -> Result<bool> {
        if self.is_busy() {
            return Ok(false);
        }
        self.prepare()?;
        let systems = &mut self.systems;
        let arrived = [
            systems.particles.pool.poll_host()?,
            systems.particles.tallies.poll_host()?,
            systems.particles.trails.poll_host()?,
            systems.soft.points.poll_host()?,
            systems.soft.frames.poll_host()?,
            systems.hits.words.poll_host()?,
            systems.contacts.poll_cache(self.steps)?,
            self.hits.receive(Patience::Poll)?,
        ];
        let is_whole = !arrived.contains(&false) && !self.is_busy();
        if is_whole {
            self.receive_events(u64::MAX)?;
        }
        Ok(is_whole)
    }

    /// The same for the soft bodies' points alone.
    #[cfg(feature = "viewer")]
    pub(crate) fn fetch_soft(&mut self) -> Result<bool> {
        if self.is_busy() {
            return Ok(false);
        }
        self.prepare()?;
        Ok(self.systems.soft.points.poll_host()? & self.systems.soft.frames.poll_host()?)
    }

    /// A [`snapshot`](Self::snapshot), once the state has been [fetched](Self::fetch). Until then it is `None`: take no step, and ask again.
    pub fn try_snapshot(&mut self) -> Result<Option<Snapshot>> {
        self.fetch()?.then(|| self.snapshot()).transpose()
    }
}

/// Steps `world` until it has taken `steps`, and then fetches it, with a pause wherever it would wait.
#[cfg(test)]
fn poll_to(world: &mut World, steps: u64) -> usize {
    let mut hits = 0;
    while world.steps() < steps || !world.fetch().unwrap() {
        if world.steps() < steps {
            world.try_step().unwrap();
        }
        hits += world.try_drain_hits().unwrap().hits.len();
        std::thread::yield_now();
    }
    hits
}

#[test]
#[ignore = "needs an adapter; scripts/test runs this"]
fn the_calls_that_never_wait_give_the_same_bits_and_read_nothing_back_at_once() {
    let scene = "body = [{ shape = 'plane', report_contacts = true }, { shape = { kind = 'box', size = 0.2 }, position = [0, 0.8, 0] },
                { shape = { kind = 'box', size = 1 }, sensor = true }]
        emitter = { count = 50, position = [2, 0.1, 0], velocity = [0, -3, 0], report_hits = true }
        soft = [{ shape = { kind = 'sphere', radius = 0.3, subdivisions = 1 }, position = [0, 0.32, 0], support = 'pressure-gas' },
                { shape = { kind = 'sheet', size = 1, resolution = 5 }, position = [4, 1, 0], cuts = { time = 0.1, position = [4.1, 0, 0] } }]";
    let gpu = crate::Gpu::new().unwrap();
    let [mut polled, mut waited] = [(); 2].map(|()| {
        let mut world = crate::Scene::parse(scene, &[]).unwrap().build().unwrap();
        world.set_backend(super::Backend::Gpu(gpu.clone())).map(|()| world).unwrap()
    });
    (0..20).for_each(|_| waited.step().unwrap());
    let wanted = (
        waited.hash().unwrap(),
        waited.drain_hits().unwrap().hits.len(),
        waited.wait().map(|()| waited.drain_events()).unwrap(),
    );
    let before = gpu.count_stalls(0);
    let hits = poll_to(&mut polled, 20) + polled.try_drain_hits().unwrap().hits.len();
    assert!(polled.try_snapshot().unwrap().is_some() && polled.save_game().is_ok() && polled.report().is_ok());
    assert!(polled.query(Default::default()).ray(glam::Vec3::Y * 9.0, glam::Vec3::NEG_Y, 20.0).unwrap().is_some());
    assert_eq!((polled.hash().unwrap(), hits, polled.drain_events()), wanted);
    assert!(
        hits == 50 && wanted.2.events.len() > 2 && gpu.count_stalls(0) == before,
        "{hits} {}",
        gpu.count_stalls(0) - before
    );
}
