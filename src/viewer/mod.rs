//! A window on a running scene.

mod action;
mod app;
mod cursor;
mod drive_keys;
mod gallery;
mod history;
mod knife;
mod knobs;
mod lineup;
mod orbit;
mod overlays;
mod panel;
mod pick;
mod playback;
mod scene_files;
mod screen;
mod session;
mod shortcuts;
mod time_bar;
mod transport;
mod tuning;

use std::time::Instant;

use app::App;
use glam::UVec2;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::WindowId;

use crate::base::Growth;
use crate::base::{Error, Result};
use crate::scene::Scene;
use crate::world::PathChoice;

/// How a window opens.
#[derive(Clone, Debug, PartialEq)]
pub struct ViewerDef {
    /// Its width and height.
    pub size: UVec2,
    /// The path that the world starts on.
    pub path: PathChoice,
    /// Part of the name of the adapter to use. By default that is the best.
    pub adapter: Option<String>,
    /// Whether it starts paused.
    pub paused: bool,
    /// What scenes are [scaled](Scene::scaled) by. By default that is 1, or on a software adapter what stays interactive.
    pub scale: Option<f64>,
    /// The most memory that the timeline takes (bytes).
    pub timeline_bytes: usize,
    #[doc(hidden)]
    pub _growth: Growth,
}

impl Default for ViewerDef {
    fn default() -> Self {
        Self {
            size: UVec2::new(1280, 720),
            path: PathChoice::Auto,
            adapter: None,
            paused: false,
            scale: None,
            timeline_bytes: 256 << 20,
            _growth: Growth,
        }
    }
}

/// Shows `scene` until the window is closed, and passes each remark that the window makes to `tell` too. A process may
/// do this once, from its main thread. With no display it fails with [`Error::NoDisplay`].
pub fn show(scene: &Scene, def: &ViewerDef, mut tell: impl FnMut(&str)) -> Result<()> {
    let event_loop = EventLoop::new().map_err(|error| {
        let reason = error.to_string();
        // winit puts the place in its own source before the reason.
        Error::NoDisplay(
            reason.rsplit_once(": ").map_or(reason.as_str(), |(_, reason)| reason).trim_end_matches('.').to_owned(),
        )
    })?;
    let mut runner = Runner { scene, def, tell: &mut tell, app: None, outcome: Ok(()) };
    event_loop.run_app(&mut runner).map_err(|error| Error::NoDisplay(error.to_string()))?;
    runner.outcome
}

struct Runner<'a> {
    scene: &'a Scene,
    def: &'a ViewerDef,
    tell: &'a mut dyn FnMut(&str),
    app: Option<App>,
    outcome: Result<()>,
}

impl Runner<'_> {
    fn after_event(&mut self, event_loop: &ActiveEventLoop, outcome: Result<()>) {
        self.app.iter_mut().flat_map(|app| app.unsent_messages.drain(..)).for_each(|message| (self.tell)(&message));
        if outcome.is_err() || self.app.as_ref().is_some_and(|app| app.is_closing) {
            self.outcome = std::mem::replace(&mut self.outcome, Ok(())).and(outcome);
            event_loop.exit();
        }
    }
}

impl ApplicationHandler for Runner<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.app.is_none() {
            let outcome = App::open(event_loop, self.scene, self.def).map(|app| self.app = Some(app));
            self.after_event(event_loop, outcome);
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let outcome = self.app.as_mut().map_or(Ok(()), |app| app.handle(&event));
        self.after_event(event_loop, outcome);
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let outcome = self.app.as_mut().map_or(Ok(()), App::idle);
        event_loop.set_control_flow(ControlFlow::WaitUntil(Instant::now() + scene_files::POLL_PERIOD));
        self.after_event(event_loop, outcome);
    }

    /// The surface must go while its display is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.app = None;
    }
}
