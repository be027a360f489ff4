//! A window on a running scene.

mod action;
mod app;
#[cfg(target_family = "wasm")]
mod canvas;
mod cursor;
mod drive_keys;
mod gallery;
mod history;
mod input;
mod knife;
mod knobs;
mod lineup;
mod orbit;
mod overlays;
mod panel;
mod pick;
mod playback;
mod runner;
mod scene_files;
mod screen;
mod session;
mod shortcuts;
mod time_bar;
mod transport;
mod tuning;

#[cfg(target_family = "wasm")]
pub use canvas::{Remote, embed};
use glam::UVec2;
use runner::Runner;
use winit::event_loop::EventLoop;
use winit::window::Window;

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

/// What a window tells whoever opened it.
#[non_exhaustive]
pub enum Notice {
    /// Something that it also shows.
    Remark(String),
    /// It has begun to play this.
    Opened(Box<Scene>),
    /// It cannot play a scene, and goes on with the one before.
    Refused(Error),
    /// In a browser, the user wants this scene kept.
    Saved(Box<Scene>),
    /// It has closed because of this.
    Failed(Error),
}

/// Shows `scene` until the window is closed, and passes each remark that the window makes to `tell` too. A process may
/// do this once, from its main thread. With no display it fails with [`Error::NoDisplay`].
pub fn show(scene: &Scene, def: &ViewerDef, mut tell: impl FnMut(&str)) -> Result<()> {
    let event_loop = EventLoop::with_user_event().build().map_err(|error| {
        let reason = error.to_string();
        // winit puts the place in its own source before the reason.
        Error::NoDisplay(
            reason.rsplit_once(": ").map_or(reason.as_str(), |(_, reason)| reason).trim_end_matches('.').to_owned(),
        )
    })?;
    let (size, mut outcome) = (winit::dpi::LogicalSize::new(def.size.x, def.size.y), Ok(()));
    let tell = |notice| match notice {
        Notice::Remark(remark) => tell(&remark),
        Notice::Failed(error) if outcome.is_ok() => outcome = Err(error),
        _ => {}
    };
    let attributes = Window::default_attributes().with_inner_size(size);
    let run = event_loop.run_app(&mut Runner {
        scene: scene.clone(),
        def: def.clone(),
        attributes,
        gpu: None,
        tell,
        app: None,
    });
    run.map_err(|error| Error::NoDisplay(error.to_string())).and(outcome)
}
