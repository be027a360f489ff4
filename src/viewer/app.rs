//! Turns the window's events into actions, carries those out, and makes each frame.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;

use glam::{Vec2, Vec3};
use winit::event::{KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};

use winit::keyboard::{Key, ModifiersState};

use super::action::Action;
use super::drive_keys::DriveKeys;
use super::gallery::Gallery;
use super::input::Input;
use super::knife::Knife;
use super::lineup::Choice;
use super::overlays::Overlay;
use super::panel::{Page, Panel};
use super::pick::Ray;
use super::playback::{Playback, SPEEDS};
use super::scene_files::{self, Watch};
use super::screen::Screen;
use super::session::Session;
use super::tuning::Tuning;
use super::{Notice, ViewerDef, orbit, shortcuts};
use crate::base::{Color, Result};
use crate::gpu::CAN_WAIT;
use crate::render::lines::Segment;
use crate::scene::{Camera, Scene};
use crate::world::PathChoice;

/// A software adapter stays interactive with about this many plain particles.
const SOFTWARE_PARTICLES: f64 = 300_000.0;
/// The pixels that a touchpad scrolls for one notch of a wheel.
const NOTCH_PIXELS: f32 = 50.0;

/// In a browser, how often the device is asked whether it is done.
const DEVICE_POLL_PERIOD: Duration = Duration::from_millis(1);

/// What moving the pointer does to the camera.
#[derive(Clone, Copy)]
enum Drag {
    Orbit,
    Pan,
}

/// A scene that is being played.
struct OpenScene {
    session: Session,
    /// The scene as it was read, before scaling.
    source: Scene,
    /// Relative to `anchor`.
    camera: Camera,
    /// Where the thing that the camera follows was last seen, or zero.
    anchor: Vec3,
    /// Whether the user has moved the camera, so that it no longer follows its tracks.
    is_steered: bool,
}

pub struct App {
    def: ViewerDef,
    open: OpenScene,
    watch: Option<Watch>,
    /// What was playing before the comparison, just as it was left.
    suspended: Option<(OpenScene, Option<Watch>)>,
    /// The slider values of the comparison's bodies, kept from one showing to the next.
    lineup_tuning: Tuning,
    playback: Playback,
    panel: Panel,
    drive_keys: DriveKeys,
    modifiers: ModifiersState,
    /// Pixels.
    pointer: Vec2,
    drag: Option<Drag>,
    /// If the pointer is one.
    knife: Option<Knife>,
    inputs: VecDeque<Input>,
    /// Those that have not yet been passed to whoever opened it.
    pub unsent: Vec<Notice>,
    pub is_closing: bool,
    screen: Screen,
}

/// Builds a scene. Also returns a message if it was scaled down for a software adapter.
fn start(source: Scene, is_lineup: bool, def: &ViewerDef, screen: &Screen) -> Result<(OpenScene, Option<String>)> {
    let is_fitted = def.scale.is_none() && screen.gpu.summary().software;
    let scale = if is_fitted { source.scale_within(SOFTWARE_PARTICLES) } else { def.scale.unwrap_or(1.0) };
    let message = (is_fitted && scale < 1.0).then(|| {
        format!(
            "On this software adapter it runs at --scale {scale}, to stay interactive; --scale 1 is the whole scene."
        )
    });
    let mut session = Session::new(source.scaled(scale)?, is_lineup, def.timeline_bytes)?;
    let (camera, anchor) = (session.shot.relative(&session.world, 0.0), session.shot.anchor(&mut session.world, 0.0)?);
    session.set_path(def.path, &screen.gpu)?;
    Ok((OpenScene { session, source, camera, anchor, is_steered: false }, message))
}

impl App {
    pub fn open(screen: Screen, scene: &Scene, def: &ViewerDef) -> Result<Self> {
        let (open, message) = start(scene.clone(), false, def, &screen)?;
        let mut choice = Choice::default();
        choice.offer_mesh_of(scene);
        let adapter = screen.gpu.summary();
        let caveat = if adapter.software { ", a software adapter: a graphics card's driver is far faster" } else { "" };
        screen.window.request_redraw();
        Ok(Self {
            def: def.clone(),
            open,
            watch: scene.file().map(Watch::new),
            suspended: None,
            lineup_tuning: Tuning::default(),
            playback: Playback::new(def.paused),
            inputs: VecDeque::new(),
            unsent: [format!("{} on {}{caveat}. F1 lists the keys.", scene.name(), adapter.name)]
                .into_iter()
                .chain(message.clone())
                .map(Notice::Remark)
                .collect(),
            panel: Panel { gallery: Gallery::new(), message, choice, ..Panel::default() },
            drive_keys: DriveKeys::default(),
            modifiers: ModifiersState::default(),
            pointer: screen.size() / 2.0,
            drag: None,
            knife: None,
            is_closing: false,
            screen,
        })
    }

    fn message(&mut self, message: Option<String>) {
        self.unsent.extend(message.clone().map(Notice::Remark));
        self.panel.message = message;
    }

    /// Shows an error and carries on. Only a failed device closes the window.
    fn show_error(&mut self, outcome: Result<()>) -> Result<()> {
        if let Err(error) = outcome {
            let is_new = self.panel.last_error.replace(error.to_string()) != self.panel.last_error;
            self.unsent.extend(is_new.then(|| Notice::Remark(format!("error: {error}"))));
        }
        self.screen.gpu.health()
    }

    /// Plays `open`, and returns the scene that was playing. The camera stays, unless the new scene places it
    /// differently.
    fn play(&mut self, mut open: OpenScene, message: Option<String>) -> OpenScene {
        let placement = |open: &OpenScene| (open.source.name().to_owned(), open.source.given_camera());
        if placement(&open) == placement(&self.open) {
            open.camera = self.open.camera;
            open.is_steered = self.open.is_steered;
        }
        if self.open.session.lineup.is_some() {
            self.lineup_tuning.note(&self.open.session);
        }
        self.panel.last_error = None;
        self.playback.lag = 0.0;
        self.unsent.push(Notice::Opened(open.source.clone().into()));
        self.message(message);
        std::mem::replace(&mut self.open, open)
    }

    /// A file is watched even if it is refused, so that it plays once it is mended.
    fn load(&mut self, path: &Path) -> Result<()> {
        self.watch = path.is_file().then(|| Watch::new(path));
        let overrides = if self.open.source.file() == Some(path) { self.open.source.overrides() } else { &[] };
        self.replace_scene(Scene::open(path, overrides)?)
    }

    fn replace_scene(&mut self, scene: Scene) -> Result<()> {
        let (open, message) = start(scene, false, &self.def, &self.screen)?;
        self.panel.choice.offer_mesh_of(&open.source);
        self.play(open, message);
        self.suspended = None;
        Ok(())
    }

    /// Shows the chosen methods side by side, from their start.
    fn compare(&mut self) -> Result<()> {
        let ((open, _), refusals) = self.panel.choice.open(|scene| start(scene, true, &self.def, &self.screen))?;
        let session = &mut self.open.session;
        session.cursor.release(&mut session.world)?;
        let before = self.play(open, (!refusals.is_empty()).then(|| refusals.join("\n")));
        if before.session.lineup.is_none() {
            self.suspended = Some((before, self.watch.take()));
        }
        self.lineup_tuning.apply(&mut self.open.session)
    }

    fn end_comparison(&mut self) -> Result<()> {
        let Some((open, watch)) = self.suspended.take() else { return Ok(()) };
        self.play(open, None);
        self.watch = watch;
        self.open.session.set_path(self.def.path, &self.screen.gpu)
    }

    /// Saves the tuned scene. A scale that the user asked for is saved, and one chosen for this adapter is not.
    fn save(&mut self) -> Result<()> {
        let OpenScene { session, source, camera, .. } = &self.open;
        let scene = if self.def.scale.is_some() { &session.scene } else { source };
        let tuned = session.tuned(scene, camera)?;
        if cfg!(target_family = "wasm") {
            self.unsent.push(Notice::Saved(tuned.into()));
            return Ok(());
        }
        let path = scene_files::save(&tuned)?;
        self.panel.gallery.refresh();
        self.message(Some(format!("Saved {}", path.display())));
        Ok(())
    }

    /// Gives how soon it is to be called again.
    pub fn idle(&mut self) -> Result<Duration> {
        if self.screen.is_due() {
            self.screen.window.request_redraw();
        }
        if let Some(path) = self.watch.as_mut().and_then(|watch| watch.has_changed().then(|| watch.path.clone())) {
            self.screen.window.request_redraw();
            let outcome = self.load(&path);
            self.show_error(outcome)?;
        }
        Ok(if CAN_WAIT || self.is_ready()? { scene_files::POLL_PERIOD } else { DEVICE_POLL_PERIOD })
    }

    fn view(&self) -> Camera {
        self.open.camera.moved(self.open.anchor)
    }

    /// Brings the camera to the time that is to be drawn.
    fn follow_shot(&mut self) -> Result<()> {
        let (Session { shot, world, .. }, lag) = (&mut self.open.session, self.playback.lag as f32);
        self.open.anchor = shot.anchor(world, lag)?;
        if shot.is_animated() && !self.open.is_steered {
            self.open.camera = shot.relative(world, lag);
        }
        Ok(())
    }

    /// The camera, for the user to move.
    fn steer(&mut self) -> &mut Camera {
        self.open.is_steered = true;
        &mut self.open.camera
    }

    fn ray(&self) -> Ray {
        orbit::ray(&self.view(), self.pointer, self.screen.size())
    }

    /// Has a knife that is down follow the pointer. What was played after a cut no longer follows from it.
    fn cut(&mut self) -> Result<()> {
        let (ray, distance) = (self.ray(), self.open.camera.position.distance(self.open.camera.target));
        let Session { world, history, .. } = &mut self.open.session;
        if self.knife.as_mut().map_or(Ok(0), |knife| knife.draw_to(world, ray, distance))? > 0 {
            history.truncate(world.time());
        }
        Ok(())
    }

    fn perform(&mut self, action: Action) -> Result<()> {
        let ray = self.ray();
        let distance = self.open.camera.position.distance(self.open.camera.target);
        let session = &mut self.open.session;
        if matches!(action, Action::Step | Action::Seek(_) | Action::Skip(_) | Action::SetKey(..)) {
            self.playback.paused = true;
        }
        if self.playback.paused || matches!(action, Action::Reset | Action::Pause) {
            self.playback.lag = 0.0;
        }
        match action {
            Action::Pause => self.playback.paused ^= true,
            Action::Step => session.advance(1, &self.playback)?,
            Action::Reset => session.reset()?,
            Action::ScaleSpeed(factor) => {
                self.playback.speed = (self.playback.speed * factor).clamp(*SPEEDS.start(), *SPEEDS.end())
            }
            Action::Seek(time) => session.seek(time)?,
            Action::Skip(checkpoints) => {
                // From between two checkpoints, the first step back goes to the earlier of them.
                let time = session.world.time() - if checkpoints < 0 { 1e-9 } else { 0.0 };
                session.scrub(
                    session
                        .history
                        .count_until(time)
                        .saturating_add_signed(checkpoints.min(1) - isize::from(checkpoints > 0)),
                )?;
            }
            Action::SwitchPath => {
                session.switch_path(&self.screen.gpu)?;
                self.def.path = if session.world.backend().gpu().is_some() { PathChoice::Gpu } else { PathChoice::Cpu };
            }
            Action::FrameAll => *self.steer() = Camera::framing(session.world.bounds()?).moved(-self.open.anchor),
            Action::SceneCamera => {
                self.open.camera = session.shot.relative(&session.world, 0.0);
                self.open.is_steered = false;
            }
            Action::Throw => session.throw(ray, distance)?,
            Action::Burst => session.burst(ray, distance)?,
            Action::Knife => {
                self.knife = self.knife.is_none().then(Knife::default);
                self.panel.message = self
                    .knife
                    .as_ref()
                    .map(|_| "Drag across a cloth, a rope or a balloon to cut it. K puts the knife away.".to_owned());
            }
            Action::Toggle(overlay) => {
                if self.panel.overlays.extract_if(.., |shown| *shown == overlay).count() == 0 {
                    self.panel.overlays.push(overlay);
                }
            }
            Action::ToggleCompare if session.lineup.is_some() => self.end_comparison()?,
            Action::Compare | Action::ToggleCompare => self.compare()?,
            Action::Open(path) => {
                self.panel.page.take_if(|page| *page == Page::Gallery);
                self.load(&path)?;
            }
            Action::Tune(group) => session.tune(group).map(|()| self.panel.last_error = None)?,
            Action::SetKey(group, control) => session.set_key(group, control).map(|()| self.panel.last_error = None)?,
            Action::Save => self.save()?,
            Action::HidePanel => self.panel.hidden ^= true,
            Action::Show(page) => self.panel.page = Some(page).filter(|&page| self.panel.page != Some(page)),
            Action::Quit if self.panel.page.is_some() => self.panel.page = None,
            Action::Quit => self.is_closing = cfg!(not(target_family = "wasm")),
        }
        Ok(())
    }

    pub fn handle(&mut self, input: Input) -> Result<()> {
        match &input {
            Input::Event(WindowEvent::RedrawRequested) => return self.frame(),
            Input::Event(event) => self.screen.feed(event),
            _ => {}
        }
        self.screen.window.request_redraw();
        self.inputs.push_back(input);
        self.catch_up().map(drop)
    }

    /// Takes the steps that are due and acts on the inputs, in order. In a browser it stops where it would wait, and says whether it got to the end.
    fn catch_up(&mut self) -> Result<bool> {
        loop {
            match self.open.session.take_steps(&mut self.playback, |world| self.screen.renderer.remember(world)) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(error) => {
                    self.playback.paused = true;
                    self.open.session.goal = None;
                    self.screen.window.request_redraw();
                    self.show_error(Err(error))?;
                }
            }
            let Some(need) = self.inputs.front().map(|input| input.need(self.is_cutting())) else { return Ok(true) };
            let is_met = self.open.session.has(need, &mut self.playback)?;
            let Some(input) = self.inputs.pop_front_if(|_| is_met) else { return Ok(false) };
            let outcome = self.act_on(input);
            self.show_error(outcome)?;
        }
    }

    fn is_ready(&mut self) -> Result<bool> {
        Ok(self.catch_up()? && self.open.session.can_be_shown(&mut self.playback)?)
    }

    fn is_cutting(&self) -> bool {
        self.knife.as_ref().is_some_and(Knife::is_down)
    }

    fn act_on(&mut self, input: Input) -> Result<()> {
        match input {
            Input::Event(event) => self.react(&event)?,
            Input::Action(action) => self.perform(action)?,
            Input::Tick => {
                self.cut()?;
                let (steps, ray) = (self.playback.begin_frame(self.open.session.world.def().step_rate), self.ray());
                self.open.session.cursor.aim(ray);
                self.open.session.advance(steps, &self.playback)?;
                self.open.session.hurry(&self.playback);
            }
            #[cfg(target_family = "wasm")]
            Input::Scene(scene) => {
                self.replace_scene(*scene).unwrap_or_else(|error| self.unsent.push(Notice::Refused(error)))
            }
            #[cfg(target_family = "wasm")]
            Input::Pause => self.playback.paused = true,
        }
        Ok(())
    }

    fn react(&mut self, event: &WindowEvent) -> Result<()> {
        let is_free = !self.screen.has_panel_at(self.pointer);
        match event {
            WindowEvent::CloseRequested => self.is_closing = true,
            WindowEvent::DroppedFile(path) => self.load(path)?,
            WindowEvent::ModifiersChanged(modifiers) => self.modifiers = modifiers.state(),
            WindowEvent::KeyboardInput { event: KeyEvent { logical_key: Key::Named(key), state, .. }, .. }
                if DriveKeys::has(*key) =>
            {
                let is_for_driving = !self.screen.is_typing() && !shortcuts::is_chord(self.modifiers);
                self.drive_keys.set(*key, state.is_pressed() && is_for_driving);
                self.open.session.drive(&self.drive_keys)?;
            }
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. }
                if event.state.is_pressed() && !self.screen.is_typing() =>
            {
                let action = shortcuts::action(&event.logical_key, event.physical_key, self.modifiers);
                if let Some(action) = action.filter(|action| !event.repeat || action.repeats()) {
                    self.inputs.push_front(Input::Action(action));
                }
            }
            WindowEvent::MouseInput { state, .. } if !state.is_pressed() => {
                self.drag = None;
                self.cut()?;
                self.knife.iter_mut().for_each(Knife::lift);
                self.open.session.cursor.release(&mut self.open.session.world)?;
            }
            WindowEvent::MouseInput { button: MouseButton::Left, .. }
                if is_free && self.knife.is_some() && !self.modifiers.shift_key() =>
            {
                let ray = self.ray();
                self.knife.iter_mut().for_each(|knife| knife.press(ray));
            }
            WindowEvent::MouseInput { button: MouseButton::Left, .. } if is_free => {
                let (ray, session) = (self.ray(), &mut self.open.session);
                let (any_body, all) = (self.modifiers.control_key(), session.lineup.is_some());
                let grabs =
                    !self.modifiers.shift_key() && session.cursor.grab(&mut session.world, ray, any_body, all)?;
                self.drag = (!grabs).then_some(Drag::Orbit);
            }
            WindowEvent::MouseInput { .. } if is_free => self.drag = Some(Drag::Pan),
            WindowEvent::CursorMoved { position, .. } => {
                let before = std::mem::replace(&mut self.pointer, Vec2::new(position.x as f32, position.y as f32));
                let moved = (self.pointer - before) / self.screen.size().y;
                match self.drag {
                    Some(Drag::Orbit) => orbit::turn(self.steer(), moved),
                    Some(Drag::Pan) => orbit::pan(self.steer(), moved),
                    None => {}
                }
            }
            WindowEvent::MouseWheel { delta, .. } if is_free => match *delta {
                MouseScrollDelta::LineDelta(_, notches) => orbit::zoom(self.steer(), notches),
                MouseScrollDelta::PixelDelta(pixels) => orbit::zoom(self.steer(), pixels.y as f32 / NOTCH_PIXELS),
            },
            _ => {}
        }
        Ok(())
    }

    fn frame(&mut self) -> Result<()> {
        if !self.is_ready()? {
            self.screen.window.request_redraw();
            return Ok(());
        }
        let followed = self.follow_shot();
        self.open.session.show_tracks();
        let (camera, mut actions, mut labelled) = (self.view(), Vec::new(), Ok(()));
        let Self { open: OpenScene { session, .. }, playback, panel, knife, .. } = self;
        self.screen.lay_out(|ui| {
            if knife.is_some() {
                ui.ctx().set_cursor_icon(egui::CursorIcon::Crosshair);
            }
            labelled = session.lineup.as_mut().map_or(Ok(()), |lineup| lineup.label(ui, &mut session.world, &camera));
            panel.show(ui, session, playback, &mut actions);
        });
        let drawn = followed.and(labelled).and_then(|()| self.draw());
        self.show_error(drawn)?;
        self.screen.set_title(self.title());
        let Session { goal, cursor, .. } = &self.open.session;
        let is_idle = actions.is_empty() && goal.is_none() && cursor.holding().is_none() && !self.is_cutting();

        // The device takes the next step while this frame is shown, so that the next one need not wait for it.
        self.inputs.extend(actions.into_iter().map(Input::Action).chain([Input::Tick]));
        self.catch_up()?;
        if !(self.playback.paused && is_idle) && self.screen.is_seen() {
            self.screen.window.request_redraw();
        }
        Ok(())
    }

    fn draw(&mut self) -> Result<()> {
        let (camera, world) = (self.view(), &mut self.open.session.world);
        let mut segments: Vec<Segment> = Vec::new();
        for overlay in &self.panel.overlays {
            segments.extend(overlay.segments(world, camera.position.distance(camera.target))?);
        }
        // Overlays show the last step's state, so nothing is interpolated while one is on.
        self.screen.renderer.set_lag(if self.panel.overlays.is_empty() { self.playback.lag as f32 } else { 0.0 });
        segments.extend(
            self.open.session.cursor.drag_line(world).map(|ends: [Vec3; 2]| Segment::new(ends, Color([0xff; 3]), 2.0)),
        );
        let trail = self.knife.iter().flat_map(|knife| knife.trail(camera.position.distance(camera.target)));
        segments.extend(trail.map(|ends| Segment::new(ends, Color([0xff; 3]), 2.0)));
        self.screen.renderer.set_lines(segments);
        self.screen.renderer.set_overlays(Overlay::on_device(&self.panel.overlays));
        self.screen.show(world, &camera)
    }

    fn title(&self) -> String {
        let Session { world, scene, cursor, .. } = &self.open.session;
        let speed =
            if self.playback.paused { "paused".to_owned() } else { format!("{:.0} fps", self.playback.rates[0]) };
        let holding = cursor.holding().map_or(String::new(), |name| format!(" | holding {name}"));
        let holding = if self.knife.is_some() { " | knife".to_owned() } else { holding };
        let path = world.backend().name().to_uppercase();
        let last_error = if self.panel.last_error.is_some() { " | error" } else { "" };
        format!("Pliant | {} | {path} path | {:.2} s | {speed}{holding}{last_error}", scene.name(), world.time())
            .replace(char::is_control, " ")
    }
}
