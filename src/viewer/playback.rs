//! Keeps a world in step with the clock on the wall.

use std::time::{Duration, Instant};

use glam::Vec3;

use super::pedals::Pedals;
use crate::base::Result;
use crate::gpu::Gpu;
use crate::rigid::BodyId;
use crate::scene::Scene;
use crate::world::{Backend, World};

/// A frame catches up on at most this much time (s). A world too heavy for real time runs slowly, and stays responsive.
const LONGEST_FRAME: f64 = 1.0 / 30.0;
/// The frame rate is averaged over this long.
const RATE_WINDOW: Duration = Duration::from_millis(500);

pub struct Playback {
    pub scene: Scene,
    pub world: World,
    pub paused: bool,
    /// Time on the wall that is not yet simulated (s).
    owed: f64,
    last_frame: Instant,
    /// When counting began, and the frames since.
    counted: (Instant, u32),
    frame_rate: f64,
    /// The body that the camera moves with, and where that last was.
    followed: Option<(BodyId, Vec3)>,
}

impl Playback {
    pub fn new(scene: Scene, world: World) -> Self {
        let now = Instant::now();
        let followed = scene.followed_body(&world).and_then(|id| Some((id, world.body(id).ok()?.position)));
        Self { followed, scene, world, paused: false, owed: 0.0, last_frame: now, counted: (now, 0), frame_rate: 0.0 }
    }

    /// Takes the steps that are due.
    pub fn advance(&mut self) -> Result<()> {
        let elapsed = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().as_secs_f64();
        self.counted.1 += 1;
        if self.counted.0.elapsed() >= RATE_WINDOW {
            self.frame_rate = f64::from(self.counted.1) / self.counted.0.elapsed().as_secs_f64();
            self.counted = (Instant::now(), 0);
        }
        if self.paused {
            return Ok(());
        }
        let step_rate = self.world.def().step_rate;
        self.owed += elapsed.min(LONGEST_FRAME.max(step_rate.recip()));
        // Rounding, not truncating, keeps a display at the step rate from alternating between no step and two.
        let steps = (self.owed * step_rate).round().max(0.0);
        self.owed -= steps / step_rate;
        (0..steps as u32).try_for_each(|_| self.world.step())
    }

    /// How far the followed body has gone since this was last asked.
    pub fn followed_shift(&mut self) -> Vec3 {
        let Some((id, last)) = &mut self.followed else { return Vec3::ZERO };
        self.world.body(*id).map_or(Vec3::ZERO, |body| body.position - std::mem::replace(last, body.position))
    }

    /// Hands the first vehicle to the driver.
    pub fn drive(&mut self, pedals: &Pedals) -> Result<()> {
        let Some((id, _)) = self.world.vehicles().next() else { return Ok(()) };
        self.world.drive(id, pedals.controls(self.world.vehicle(id)?.speed))
    }

    pub fn restart(&mut self) -> Result<()> {
        let mut world = self.scene.build()?;
        world.set_backend(self.world.backend().clone())?;
        self.world = world;
        Ok(())
    }

    pub fn switch_path(&mut self, gpu: &Gpu) -> Result<()> {
        self.world.set_backend(if self.world.backend().gpu().is_some() {
            Backend::CPU
        } else {
            Backend::Gpu(gpu.clone())
        })
    }

    pub fn title(&self) -> String {
        let pace = if self.paused { "paused".to_owned() } else { format!("{:.0} fps", self.frame_rate) };
        let path = self.world.backend().name().to_uppercase();
        format!("Pliant | {} | {path} path | {:.2} s | {pace}", self.scene.name(), self.world.time())
    }
}
