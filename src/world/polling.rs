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
    fn is_due_to_cut(&mut self) -> bool {
        self.prepare_tables();
        !self.systems.soft.due_to_cut(self.steps, self.def.step_rate).is_empty()
    }

    /// Starts to bring the whole state to main memory, and says whether it is all there. It never waits, so call it again later until
    /// it is. From then until the next step or edit, no call waits: a view, a query, a report, a hash, a snapshot or a change of path.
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
        Ok(!arrived.contains(&false) && !self.is_busy())
    }

    /// A [`snapshot`](Self::snapshot), once the state has been [fetched](Self::fetch). Until then it is `None`: take no step, and ask again.
    pub fn try_snapshot(&mut self) -> Result<Option<Snapshot>> {
        self.fetch()?.then(|| self.snapshot()).transpose()
    }
}
