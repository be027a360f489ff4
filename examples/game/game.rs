//! The rules: what the keys do to the jelly, and what scores. Nothing here needs a window.

use std::path::Path;

use pliant::glam::Vec3;
use pliant::{Backend, EmitterId, Event, EventKind, Reading, SavedGame, Scene, SoftId, SoftPoint, Thing, World};
use serde::{Deserialize, Serialize};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// What the keys steer toward (m/s), and how hard (1/s).
const TOP_SPEED: f32 = 3.5;
const EAGERNESS: f32 = 2.5;
/// m/s.
const JUMP_SPEED: f32 = 4.5;
/// The torque that rolls the jelly, over the force that pushes it (m).
const ROLLING_ARM: f32 = 0.2;

#[derive(Clone, Copy, Default)]
pub struct Input {
    /// Level, and no longer than 1.
    pub heading: Vec3,
    pub jumps: bool,
}

/// All that a saved game needs besides the world. Handles stay good across a load.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub score: u64,
    pub full_score: u64,
    /// The things that the player touches.
    footholds: u32,
    last_jump: u64,
    player: SoftId,
    confetti: EmitterId,
    pub water: EmitterId,
}

pub struct Game {
    pub world: World,
    pub progress: Progress,
    /// Of the player, as they were last read (m, m/s and kg).
    pub position: Vec3,
    velocity: Vec3,
    mass: f32,
    reading: Reading<SoftPoint>,
}

impl Game {
    pub fn new(backend: Backend) -> Outcome<Self> {
        let mut world = Scene::parse(include_str!("level.toml"), &[])?.build()?;
        world.set_backend(backend)?;
        let emitter =
            |name| world.emitters().into_iter().find(|&id| world.emitter_def(id).is_ok_and(|def| def.name == name));
        let progress = Progress {
            score: 0,
            full_score: world.bodies().filter(|(_, def)| def.sensor).map(|(_, def)| def.user_data).sum(),
            footholds: 0,
            last_jump: 0,
            player: world.soft_bodies()[0],
            confetti: emitter("confetti").ok_or("the level has no confetti")?,
            water: emitter("water").ok_or("the level has no water")?,
        };
        let reading = world.read_soft(progress.player)?;
        Ok(Self { world, progress, position: Vec3::ZERO, velocity: Vec3::ZERO, mass: 0.0, reading })
    }

    pub fn step(&mut self, input: Input) -> Outcome {
        self.follow_player()?;
        let Self { world, progress, .. } = self;
        if input.heading != Vec3::ZERO {
            let push = (input.heading * TOP_SPEED - self.velocity.with_y(0.0)) * self.mass * EAGERNESS
                / world.def().step_rate as f32;
            world.push_soft(progress.player, push, None)?;
            world.twist_soft(progress.player, Vec3::Y.cross(push) * ROLLING_ARM)?;
        }
        // The event that ends a contact comes some steps after the jump.
        if input.jumps && progress.footholds > 0 && world.steps() > progress.last_jump + 30 {
            world.push_soft(progress.player, Vec3::Y * JUMP_SPEED * self.mass, None)?;
            progress.last_jump = world.steps();
        }
        world.step()?;
        self.hear_events()
    }

    /// Takes the read of the player if it has come, and starts the next. Nothing waits for the device.
    fn follow_player(&mut self) -> Outcome {
        if self.reading.is_ready() {
            let points = std::mem::replace(&mut self.reading, self.world.read_soft(self.progress.player)?).finish()?;
            self.mass = points.iter().map(|point| point.mass).sum();
            self.position = points.iter().map(|point| point.position * point.mass).sum::<Vec3>() / self.mass;
            self.velocity = points.iter().map(|point| point.velocity * point.mass).sum::<Vec3>() / self.mass;
        }
        Ok(())
    }

    fn hear_events(&mut self) -> Outcome {
        let Self { world, progress, .. } = self;
        let events = world.drain_events().events.into_iter();
        for Event { kind, things, user_data, .. } in
            events.filter(|event| event.things.contains(&Thing::Soft(progress.player))).collect::<Vec<_>>()
        {
            match (kind, things[0]) {
                (EventKind::ContactBegan, _) => progress.footholds += 1,
                (EventKind::ContactEnded, _) => progress.footholds -= 1,
                (EventKind::SensorEntered, Thing::Body(gem)) => {
                    let Ok(state) = world.body(gem) else { continue };
                    progress.score += user_data[0];
                    world.emit(progress.confetti, 300 * user_data[0] as u32, state.position, Vec3::ZERO)?;
                    world.remove_body(gem)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn save(&mut self, path: &Path) -> Outcome {
        // A saved game leaves out the events that have not been drained.
        self.world.wait()?;
        self.hear_events()?;
        let mut saved = self.world.save_game()?;
        saved.user_bytes = serde_json::to_vec(&self.progress)?;
        Ok(saved.save(path)?)
    }

    pub fn load(&mut self, path: &Path) -> Outcome {
        let saved = SavedGame::load(path)?;
        let progress = serde_json::from_slice(&saved.user_bytes)?;
        self.world.load_game(&saved)?;
        self.progress = progress;
        self.reading = self.world.read_soft(self.progress.player)?;
        Ok(())
    }
}
