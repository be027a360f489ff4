//! A window on a running scene.

mod orbit;
mod pedals;
mod playback;
mod screen;

use glam::{UVec2, Vec2};
use pedals::Pedals;
use playback::Playback;
use screen::Screen;
use winit::application::ApplicationHandler;
use winit::event::{ElementState, KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::window::WindowId;

use crate::base::{Error, Result};
use crate::scene::{Camera, Scene};
use crate::world::PathChoice;

/// What the mouse and the keys do.
pub const CONTROLS: &str = "drag: orbit | right drag: pan | wheel: zoom | Space: pause | N: one step | R: reset | \
                            G: switch CPU/GPU | F: frame everything | arrows: drive | Esc: quit";

/// How a window opens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ViewerDef {
    /// Its width and height.
    pub size: UVec2,
    /// The path that the world starts on.
    pub path: PathChoice,
    /// Part of the name of the adapter to use. By default that is the best.
    pub adapter: Option<String>,
    /// Whether it starts paused.
    pub paused: bool,
}

impl Default for ViewerDef {
    fn default() -> Self {
        Self { size: UVec2::new(1280, 720), path: PathChoice::Auto, adapter: None, paused: false }
    }
}

/// Shows `scene` until the window is closed, calling `opened` once it is up. A process may do this once, from its main
/// thread. With no display it fails with [`Error::NoDisplay`].
pub fn show(scene: &Scene, def: &ViewerDef, opened: impl FnOnce(&crate::Gpu)) -> Result<()> {
    let event_loop = EventLoop::new().map_err(|error| {
        let reason = error.to_string();
        // winit puts the place in its own source before the reason.
        Error::NoDisplay(
            reason.rsplit_once(": ").map_or(reason.as_str(), |(_, reason)| reason).trim_end_matches('.').to_owned(),
        )
    })?;
    let mut world = scene.build()?;
    let camera = scene.camera(&mut world)?;
    let playback = Playback::new(scene.clone(), world);
    let mut app = App {
        def,
        opened: Some(opened),
        playback,
        camera,
        screen: None,
        pedals: Pedals::default(),
        held: None,
        pointer: None,
        outcome: Ok(()),
    };
    app.playback.paused = def.paused;
    event_loop.run_app(&mut app).map_err(|error| Error::NoDisplay(error.to_string()))?;
    app.outcome
}

struct App<'a, Opened> {
    def: &'a ViewerDef,
    opened: Option<Opened>,
    playback: Playback,
    camera: Camera,
    screen: Option<Screen>,
    pedals: Pedals,
    held: Option<MouseButton>,
    /// In heights of the window.
    pointer: Option<Vec2>,
    outcome: Result<()>,
}

impl<Opened: FnOnce(&crate::Gpu)> App<'_, Opened> {
    fn open(&mut self, event_loop: &ActiveEventLoop) -> Result<()> {
        let screen = Screen::open(event_loop, self.def)?;
        self.playback.world.set_backend(self.def.path.backend_on(&screen.gpu))?;
        self.opened.take().into_iter().for_each(|opened| opened(&screen.gpu));
        screen.window.request_redraw();
        self.screen = Some(screen);
        Ok(())
    }

    fn handle(&mut self, event_loop: &ActiveEventLoop, event: WindowEvent) -> Result<()> {
        /// The pixels that a touchpad scrolls for one notch of a wheel.
        const NOTCH_PIXELS: f32 = 50.0;
        let Some(screen) = &mut self.screen else { return Ok(()) };
        match event {
            WindowEvent::RedrawRequested => {
                self.playback.advance()?;
                self.camera = self.camera.moved(self.playback.followed_shift());
                screen.show(&mut self.playback.world, &self.camera)?;
                screen.window.set_title(&self.playback.title());
                if self.playback.paused {
                    return Ok(());
                }
            }
            WindowEvent::KeyboardInput { event: KeyEvent { logical_key: Key::Named(key), state, .. }, .. }
                if Pedals::has(key) =>
            {
                self.pedals.set(key, state.is_pressed());
                self.playback.drive(&self.pedals)?;
            }
            WindowEvent::CloseRequested => event_loop.exit(),
            WindowEvent::KeyboardInput {
                event: KeyEvent { logical_key, state: ElementState::Pressed, .. },
                is_synthetic: false,
                ..
            } => match logical_key {
                Key::Named(NamedKey::Escape) => event_loop.exit(),
                Key::Named(NamedKey::Space) => self.playback.paused ^= true,
                Key::Character(letter) => match letter.to_lowercase().as_str() {
                    "n" => {
                        self.playback.paused = true;
                        self.playback.world.step()?;
                    }
                    "r" => self.playback.restart()?,
                    "g" => self.playback.switch_path(&screen.gpu)?,
                    "f" => self.camera = Camera::framing(self.playback.world.bounds()?),
                    _ => {}
                },
                _ => {}
            },
            WindowEvent::MouseInput { state, button, .. } => self.held = state.is_pressed().then_some(button),
            WindowEvent::CursorMoved { position, .. } => {
                let now =
                    Vec2::new(position.x as f32, position.y as f32) / screen.window.inner_size().height.max(1) as f32;
                match (self.held, self.pointer.replace(now)) {
                    (Some(MouseButton::Left), Some(before)) => orbit::turn(&mut self.camera, now - before),
                    (Some(_), Some(before)) => orbit::pan(&mut self.camera, now - before),
                    _ => return Ok(()),
                }
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, notches), .. } => {
                orbit::zoom(&mut self.camera, notches)
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(pixels), .. } => {
                orbit::zoom(&mut self.camera, pixels.y as f32 / NOTCH_PIXELS);
            }
            _ => {}
        }
        screen.window.request_redraw();
        Ok(())
    }

    fn stop_on_failure(&mut self, event_loop: &ActiveEventLoop, outcome: Result<()>) {
        if outcome.is_err() && self.outcome.is_ok() {
            self.outcome = outcome;
            event_loop.exit();
        }
    }
}

impl<Opened: FnOnce(&crate::Gpu)> ApplicationHandler for App<'_, Opened> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.screen.is_none() {
            let outcome = self.open(event_loop);
            self.stop_on_failure(event_loop, outcome);
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let outcome = self.handle(event_loop, event);
        self.stop_on_failure(event_loop, outcome);
    }

    /// The surface must go while its display is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.screen = None;
    }
}
