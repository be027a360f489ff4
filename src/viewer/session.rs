//! One scene being played: its world, and what the user has done to it.

use web_time::Instant;

use super::cursor::{self, Cursor};
use super::drive_keys::DriveKeys;
use super::history::History;
use super::input::Need;
use super::knobs::{Control, Group};
use super::lineup::Lineup;
use super::pick::Ray;
use super::playback::Playback;
use crate::base::Result;
use crate::gpu::CAN_WAIT;
use crate::lab::time_step;

use crate::rigid::BodyDef;
use crate::scene::{Camera, Override, Scene, Shot};
use crate::world::{Backend, ForceId, PathChoice, ThingId, TrackDef, World};

/// The warnings are gathered again after this many steps, since some arise only as the world runs.
const WARNING_STEPS: u64 = 30;

pub struct Session {
    /// Scaled, and with the keys that have been set, but not tuned.
    pub scene: Scene,
    pub world: World,
    pub cursor: Cursor,
    pub groups: Vec<Group>,
    pub history: History,
    pub lineup: Option<Lineup>,
    /// Every thrown ball that the history knows.
    balls: Vec<BodyDef>,
    /// How many of them are in the world now.
    thrown: usize,
    /// Each burst, and the step that it fires in. It is then removed.
    bursts: Vec<(ForceId, u64)>,
    /// The steps that are due and not yet begun.
    owed: u32,
    /// When a step was begun that is being timed without waiting for it.
    timed_since: Option<Instant>,
    pub shot: Shot,
    /// The tracks in which keys have been set.
    keyed: Vec<TrackDef>,
    /// The step that it is hurrying to.
    pub goal: Option<u64>,
    pub warnings: Vec<String>,
}

impl Session {
    /// Its world is on the CPU path.
    pub fn new(scene: Scene, is_lineup: bool, timeline_bytes: usize) -> Result<Self> {
        let mut world = scene.build()?;
        Ok(Self {
            cursor: Cursor::add_to(&mut world)?,
            groups: Group::all(&mut world)?,
            history: History::new(timeline_bytes),
            lineup: is_lineup.then(|| Lineup::new(&mut world)).transpose()?,
            balls: Vec::new(),
            thrown: 0,
            bursts: Vec::new(),
            owed: 0,
            timed_since: None,
            shot: scene.shot(&mut world)?,
            keyed: Vec::new(),
            goal: None,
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
        self.history = History::new(self.history.budget);
        self.goal = None;
        self.rebuild(0)
    }

    /// Goes to a checkpoint, if there is one of this number.
    pub fn scrub(&mut self, checkpoint: usize) -> Result<()> {
        let Some(balls) = self.history.checkpoints.get(checkpoint).map(|checkpoint| checkpoint.balls) else {
            return Ok(());
        };
        self.goal = None;
        self.cursor.release(&mut self.world)?;
        self.bursts.drain(..).try_for_each(|(id, _)| self.world.remove_force(id))?;
        if balls != self.thrown {
            self.rebuild(balls)?;
        }
        self.world.restore(&self.history.checkpoints[checkpoint].snapshot)
    }

    /// Starts for the step that is nearest to `time` (s), from the latest state that is known before it. `hurry` takes it there.
    pub fn seek(&mut self, time: f64) -> Result<()> {
        self.world.finish_step();
        let step_rate = self.world.def().step_rate;
        let goal = (time * step_rate).round() as u64;
        let checkpoint = self.history.count_until(goal as f64 / step_rate).checked_sub(1);
        let is_behind = goal < self.world.steps();
        match checkpoint {
            Some(last) if is_behind || self.history.checkpoints[last].time > self.world.time() => self.scrub(last)?,
            None if is_behind => self.rebuild(0)?,
            _ => {}
        }
        self.goal = Some(goal);
        Ok(())
    }

    /// Has as many of the steps to its goal fall due as a frame can afford. The checkpoints ahead are kept.
    pub fn hurry(&mut self, playback: &Playback) {
        self.goal = self.goal.filter(|&goal| goal > self.world.steps());
        self.owed +=
            self.goal.map_or(0, |goal| (goal - self.world.steps()).min(playback.affordable_steps() as u64) as u32);
    }

    /// Has a frame's steps fall due.
    pub fn advance(&mut self, steps: u32, playback: &Playback) -> Result<()> {
        self.world.finish_step();
        if steps == 0 {
            return if playback.paused { self.cursor.pull(&mut self.world, true) } else { Ok(()) };
        }
        self.goal = None;
        self.history.truncate(self.world.time());
        self.owed += steps;
        Ok(())
    }

    /// Takes the steps that are due, and has `remember` keep the state before the last, to interpolate from. The last is only begun.
    /// In a browser it stops where it would wait, and says whether it got to the end.
    pub fn take_steps(
        &mut self,
        playback: &mut Playback,
        mut remember: impl FnMut(&mut World) -> Result<()>,
    ) -> Result<bool> {
        while self.owed > 0 {
            if !self.has(Need::Rest, playback)? {
                return Ok(false);
            }
            self.world.finish_step();
            let (records, remembers) = (self.history.is_due(&mut self.world), self.owed == 1 && playback.lag > 0.0);
            let need = match () {
                () if records || (!CAN_WAIT && self.world.is_due_to_cut()) => Need::Everything,
                () if remembers => self.need_of_camera(),
                () => Need::Nothing,
            };
            if !self.has(need, playback)? {
                return Ok(false);
            }
            // None is owed after a failure.
            let left = std::mem::take(&mut self.owed) - 1;
            if remembers {
                remember(&mut self.world)?;
                self.shot.remember(&mut self.world)?;
            }
            if records {
                self.history.record(&mut self.world, self.thrown)?;
            }
            self.step(playback, left > 0 && CAN_WAIT)?;
            self.owed = left;
        }
        Ok(true)
    }

    /// As [`Need::is_met`].
    pub fn has(&mut self, need: Need, playback: &mut Playback) -> Result<bool> {
        if let Some(since) = self.timed_since.take_if(|_| !self.world.is_busy()) {
            playback.note(since.elapsed().as_secs_f64() * 1e3, true);
        }
        need.is_met(&mut self.world)
    }

    fn need_of_camera(&self) -> Need {
        let need = |thing| match thing {
            ThingId::Soft(_) => Need::SoftPoints,
            ThingId::Emitter(_) => Need::Everything,
            _ => Need::Rest,
        };
        self.shot.subjects(&self.world).map(need).fold(Need::Rest, Need::max)
    }

    /// Whether a frame can be made of it without waiting in a browser.
    pub fn can_be_shown(&mut self, playback: &mut Playback) -> Result<bool> {
        if !self.has(Need::Rest, playback)? {
            return Ok(false);
        }
        self.world.finish_step();
        self.has(self.need_of_camera().max(if self.lineup.is_some() { Need::SoftPoints } else { Need::Rest }), playback)
    }

    fn step(&mut self, playback: &mut Playback, must_finish: bool) -> Result<()> {
        let (now, is_on_gpu) = (self.world.steps(), self.world.backend().gpu().is_some());
        self.bursts.extract_if(.., |(_, step)| *step < now).try_for_each(|(id, _)| self.world.remove_force(id))?;
        self.cursor.pull(&mut self.world, false)?;
        if playback.wants_timing() && (CAN_WAIT || !is_on_gpu) {
            playback.note(time_step(&mut self.world)?, is_on_gpu);
        } else {
            self.timed_since = playback.wants_timing().then(Instant::now).filter(|_| !CAN_WAIT && is_on_gpu);
            if must_finish || !is_on_gpu { self.world.step() } else { self.world.begin_step() }?;
        }
        if now.is_multiple_of(WARNING_STEPS) {
            self.warnings = self.world.warnings();
        }
        Ok(())
    }

    /// Gives a control a key at the present time. That changes its values since the key before, so the run is played again from there.
    pub fn set_key(&mut self, group: usize, control: Control) -> Result<()> {
        self.world.finish_step();
        let now = self.world.time();
        let track = self.groups[group].keyed_track(&self.world, control);
        let scene = self.scene.with_track(&track)?;
        scene.build()?;
        self.scene = scene;
        self.groups[group].forget(control);
        let earlier = track.times.iter().rfind(|&&time| time < now - 1e-6).filter(|_| !track.looping);
        self.history.truncate(earlier.copied().unwrap_or(f64::NEG_INFINITY));
        self.keyed.retain(|other| other.path != track.path);
        self.keyed.push(track);
        self.rebuild(0)?;
        self.seek(now)
    }

    /// Has the controls that a track drives show its present values.
    pub fn show_tracks(&mut self) {
        if self.world.tracks().next().is_some() {
            self.groups.iter_mut().for_each(|group| group.show_tracks(&self.world));
        }
    }

    pub fn throw(&mut self, ray: Ray, distance: f32) -> Result<()> {
        let ball = cursor::ball(&mut self.world, ray, distance)?;
        self.world.add_body(ball.clone())?;
        self.history.truncate(self.world.time());
        self.balls.truncate(self.thrown);
        self.balls.push(ball);
        self.thrown += 1;
        Ok(())
    }

    pub fn burst(&mut self, ray: Ray, distance: f32) -> Result<()> {
        let burst = cursor::burst(&mut self.world, ray, distance)?;
        self.world.add_force(burst).map(|id| self.bursts.push((id, self.world.steps())))
    }

    pub fn tune(&mut self, group: usize) -> Result<()> {
        self.groups[group].apply(&mut self.world).map(|()| self.warnings = self.world.warnings())
    }

    /// `scene` with the keys that have been set, the current tuning, and `camera` unless that has tracks.
    pub fn tuned(&self, scene: &Scene, camera: &Camera) -> Result<Scene> {
        let mut overrides: Vec<Override> = self.groups.iter().flat_map(Group::overrides).collect();
        if !self.shot.is_animated() {
            overrides.extend(self.scene.given_camera().overrides_for(camera));
        }
        self.keyed.iter().try_fold(scene.with(&overrides)?, |scene, track| scene.with_track(track))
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

#[cfg(test)]
mod tests {
    use super::*;

    const GALE: &str = "force = { name = 'wind', kind = 'wind', velocity = [1, 0, 0], turbulence = 1 }
        emitter = { name = 'dust', count = 300, rate = 100, drag = 1 }
        soft = { name = 'ball', shape = { kind = 'sphere', radius = 1 }, stretch = [1, 2, 1], support = 'pressure-gas' }
        [[animate]]
        path = 'ball.support.0.volume_ratio'
        times = [0, 1]
        values = [1, 2]
        [[animate]]
        path = 'dust.enabled'
        times = [0, 0.2, 0.4]
        values = [true, false, true]";

    fn start() -> Session {
        Session::new(Scene::parse(GALE, &[]).unwrap(), false, 1 << 24).unwrap()
    }

    fn arrive(session: &mut Session) -> u64 {
        while session.goal.is_some() {
            let mut playback = Playback::new(true);
            session.hurry(&playback);
            session.take_steps(&mut playback, |_| Ok(())).unwrap();
            session.world.finish_step();
        }
        session.world.hash().unwrap()
    }

    fn go_to(session: &mut Session, time: f64) -> u64 {
        session.seek(time).unwrap();
        arrive(session)
    }

    #[test]
    fn scrubbing_back_and_on_gives_the_same_frames() {
        let mut session = start();
        let times = [0.0, 0.15, 0.3, 0.55, 0.8];
        let first = times.map(|time| go_to(&mut session, time));
        for index in [1, 4, 0, 3, 2, 4] {
            assert_eq!(go_to(&mut session, times[index]), first[index], "at {} s", times[index]);
        }
        assert!(first.windows(2).all(|pair| pair[0] != pair[1]));
    }

    #[test]
    fn a_slider_sets_a_key_and_the_saved_scene_runs_as_the_window_does() {
        let mut session = start();
        let mut set = |time: f64, group: usize, key: &str, value: f32| {
            go_to(&mut session, time);
            session.show_tracks();
            let index = session.groups[group].knobs.iter().position(|knob| knob.key.ends_with(key)).unwrap();
            session.groups[group].knobs[index].value = value;
            session.set_key(group, Control::Knob(index)).unwrap();
            arrive(&mut session);
        };
        set(0.5, 1, "volume_ratio", 3.0);
        set(0.25, 0, "velocity.y", 2.0);
        set(0.75, 0, "velocity.x", 9.0);
        let camera = session.shot.relative(&session.world, 0.0);
        let text = session.tuned(&Scene::parse(GALE, &[]).unwrap(), &camera).unwrap().to_toml();
        let saved = Scene::parse(&text, &[]).unwrap();
        let tracks = Vec::from_iter(saved.tracks());
        assert_eq!((&tracks[0].times, tracks[0].values[1].as_f64()), (&vec![0.0, 0.5, 1.0], Some(3.0)), "{text}");
        assert_eq!(*tracks[2], TrackDef::new("wind.velocity", [(0.25, [1.0, 2.0, 0.0]), (0.75, [9.0, 2.0, 0.0])]));
        assert_eq!(text.matches("[[animate]]").count(), 3, "{text}");
        let mut world = saved.build().unwrap();
        Cursor::add_to(&mut world).unwrap();
        (0..60).for_each(|_| world.step().unwrap());
        assert_eq!(go_to(&mut session, 1.0), world.hash().unwrap());
    }
}
