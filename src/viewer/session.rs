//! One scene being played: its world, and what the user has done to it.

use glam::Vec3;

use super::cursor::{self, Cursor};
use super::drive_keys::DriveKeys;
use super::knobs::Group;
use super::lineup::Lineup;
use super::pick::Ray;
use super::playback::Playback;
use super::timeline::Timeline;
use crate::base::Result;
use crate::lab::time_step;
use crate::render::Renderer;
use crate::rigid::{BodyDef, BodyId};
use crate::scene::{Camera, Override, Scene};
use crate::world::{Backend, ForceId, PathChoice, World};

/// The warnings are gathered again after this many steps, since some arise only as the world runs.
const WARNING_STEPS: u64 = 30;

pub struct Session {
    /// Scaled, and not tuned.
    pub scene: Scene,
    pub world: World,
    pub cursor: Cursor,
    pub groups: Vec<Group>,
    pub timeline: Timeline,
    pub lineup: Option<Lineup>,
    /// Every thrown ball that the timeline knows.
    balls: Vec<BodyDef>,
    /// How many of them are in the world now.
    thrown: usize,
    /// The bursts that fire in the next step, and are then removed.
    bursts: Vec<ForceId>,
    /// The body that the camera moves with, and where that was before the last step.
    followed: Option<(BodyId, Vec3)>,
    pub warnings: Vec<String>,
}

impl Session {
    /// Its world is on the CPU path.
    pub fn new(scene: Scene, is_lineup: bool, timeline_bytes: usize) -> Result<Self> {
        let mut world = scene.build()?;
        Ok(Self {
            cursor: Cursor::add_to(&mut world)?,
            groups: Group::all(&mut world)?,
            timeline: Timeline::new(timeline_bytes),
            lineup: is_lineup.then(|| Lineup::new(&mut world)).transpose()?,
            balls: Vec::new(),
            thrown: 0,
            bursts: Vec::new(),
            followed: scene.followed_body(&world).map(|id| (id, Vec3::ZERO)),
            warnings: world.warnings(),
            scene,
            world,
        })
    }

    /// Builds the world again with the current tuning and this many of the balls. Its handles are the same as before.
    fn rebuild(&mut self, balls: usize) -> Result<()> {
        let mut world = self.scene.build()?;
        let cursor = Cursor::add_to(&mut world)?;
        self.groups.iter().filter(|group| group.is_tuned()).try_for_each(|group| group.apply(&mut world))?;
        self.balls[..balls].iter().try_for_each(|ball| world.add_body(ball.clone()).map(drop))?;
        world.set_backend(self.world.backend().clone())?;
        (self.world, self.cursor, self.thrown) = (world, cursor, balls);
        self.bursts.clear();
        Ok(())
    }

    pub fn reset(&mut self) -> Result<()> {
        self.timeline = Timeline::new(self.timeline.budget);
        self.rebuild(0)
    }

    pub fn scrub(&mut self, checkpoint: usize) -> Result<()> {
        let Some(balls) = self.timeline.checkpoints.get(checkpoint).map(|checkpoint| checkpoint.balls) else {
            return Ok(());
        };
        self.cursor.release(&mut self.world)?;
        if balls != self.thrown {
            self.rebuild(balls)?;
        }
        self.world.restore(&self.timeline.checkpoints[checkpoint].snapshot)
    }

    /// Takes a frame's steps, and has the renderer remember the state before the last, to interpolate from. The last is only
    /// begun.
    pub fn advance(&mut self, steps: u32, playback: &mut Playback, renderer: &mut Renderer) -> Result<()> {
        if steps == 0 {
            return if playback.paused { self.cursor.pull(&mut self.world, true) } else { Ok(()) };
        }
        self.timeline.truncate(self.world.time());
        self.timeline.record(&mut self.world, self.thrown)?;
        for left in (0..steps).rev() {
            self.cursor.pull(&mut self.world, false)?;
            if left == 0 && playback.lag > 0.0 {
                renderer.remember(&mut self.world)?;
            }
            if let Some((id, before)) = &mut self.followed {
                *before = self.world.body(*id)?.position;
            }
            if playback.wants_timing() {
                playback.note(time_step(&mut self.world)?, self.world.backend().gpu().is_some());
            } else {
                if left == 0 { self.world.begin_step() } else { self.world.step() }?;
            }
            self.bursts.drain(..).try_for_each(|id| self.world.remove_force(id))?;
            if self.world.steps().is_multiple_of(WARNING_STEPS) {
                self.warnings = self.world.warnings();
            }
        }
        Ok(())
    }

    /// The interpolated position of the body that the camera follows, or zero.
    pub fn anchor(&self, lag: f32) -> Vec3 {
        self.followed
            .and_then(|(id, before)| Some(self.world.body(id).ok()?.position.lerp(before, lag)))
            .unwrap_or_default()
    }

    pub fn throw(&mut self, ray: Ray, distance: f32) -> Result<()> {
        let ball = cursor::ball(&mut self.world, ray, distance)?;
        self.world.add_body(ball.clone())?;
        self.timeline.truncate(self.world.time());
        self.balls.truncate(self.thrown);
        self.balls.push(ball);
        self.thrown += 1;
        Ok(())
    }

    pub fn burst(&mut self, ray: Ray, distance: f32) -> Result<()> {
        let burst = cursor::burst(&mut self.world, ray, distance)?;
        self.world.add_force(burst).map(|id| self.bursts.push(id))
    }

    pub fn tune(&mut self, group: usize) -> Result<()> {
        self.groups[group].apply(&mut self.world).map(|()| self.warnings = self.world.warnings())
    }

    /// The overrides that reproduce the current tuning and `camera`.
    pub fn overrides(&self, camera: &Camera) -> Vec<Override> {
        self.groups.iter().flat_map(Group::overrides).chain(self.scene.given_camera().overrides_for(camera)).collect()
    }

    /// Drives the first vehicle with the arrow keys.
    pub fn drive(&mut self, drive_keys: &DriveKeys) -> Result<()> {
        let Some((id, _)) = self.world.vehicles().next() else { return Ok(()) };
        self.world.drive(id, drive_keys.controls(self.world.vehicle(id)?.speed))
    }

    pub fn set_path(&mut self, choice: PathChoice, gpu: &crate::Gpu) -> Result<()> {
        let backend = choice.suited_to(&mut self.world).backend_on(gpu);
        self.world.set_backend(backend)
    }

    pub fn switch_path(&mut self, gpu: &crate::Gpu) -> Result<()> {
        let other = if self.world.backend().gpu().is_some() { Backend::CPU } else { Backend::Gpu(gpu.clone()) };
        self.world.set_backend(other)
    }
}
