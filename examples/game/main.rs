//! A small game on the public API alone: roll a jelly through curtains, a pond and a wall of crates, and gather the gems.
//! The arrows or WASD roll, Space jumps, F5 saves, F9 loads and R starts again.

mod game;
mod painter;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use game::{Game, Input, Outcome};
use painter::Painter;
use pliant::glam::Vec3;
use pliant::{Gpu, PathChoice, wgpu};
use winit::application::ApplicationHandler;
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::window::{Window, WindowId};

const SAVE_FILE: &str = "jelly.game";
/// A frame catches up on no more than this (s), so that a slow machine slows the game and does not stall.
const LONGEST_FRAME: f64 = 0.1;

struct Session {
    game: Game,
    painter: Painter,
    held: HashSet<KeyCode>,
    /// What the last key did, for the title.
    remark: String,
    focus: Vec3,
    last_frame: Instant,
    /// The share of a step by which the world is ahead of the clock.
    lag: f64,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    gpu: Gpu,
    window: Arc<Window>,
}

impl Session {
    fn open(event_loop: &ActiveEventLoop) -> Outcome<Self> {
        let size = winit::dpi::LogicalSize::new(960, 540);
        let window = Arc::new(event_loop.create_window(Window::default_attributes().with_inner_size(size))?);
        let display = Box::new(event_loop.owned_display_handle());
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_with_display_handle_from_env(display));
        let surface = instance.create_surface(Arc::clone(&window))?;
        let options = wgpu::RequestAdapterOptions { compatible_surface: Some(&surface), ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options))?;
        let (required_limits, required_features) = (Gpu::required_limits(&adapter), Gpu::wanted_features(&adapter));
        let wanted = wgpu::DeviceDescriptor { required_limits, required_features, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted))?;
        let gpu = Gpu::from_device(&adapter, &device, &queue)?;
        let mut config = surface.get_default_config(&adapter, 0, 0).ok_or("the adapter cannot draw in the window")?;
        config.format = config.format.add_srgb_suffix();
        Ok(Self {
            game: Game::new(PathChoice::Auto.backend_on(&gpu))?,
            painter: Painter::new(&gpu, config.format),
            held: HashSet::new(),
            remark: String::new(),
            focus: Vec3::new(0.8, 0.5, 0.0),
            last_frame: Instant::now(),
            lag: 0.0,
            surface,
            config,
            gpu,
            window,
        })
    }

    fn press(&mut self, key: KeyCode) {
        let (outcome, done) = match key {
            KeyCode::F5 => (self.game.save(Path::new(SAVE_FILE)), "saved"),
            KeyCode::F9 => (self.game.load(Path::new(SAVE_FILE)), "loaded"),
            KeyCode::KeyR => (Game::new(self.game.world.backend().clone()).map(|game| self.game = game), "restarted"),
            _ => {
                self.held.insert(key);
                return;
            }
        };
        self.remark = format!(" | {}", outcome.map_or_else(|error| error.to_string(), |()| done.to_owned()));
    }

    fn input(&self) -> Input {
        use KeyCode::{ArrowDown, ArrowLeft, ArrowRight, ArrowUp, KeyA, KeyD, KeyS, KeyW};
        let [left, right, away, near] = [[ArrowLeft, KeyA], [ArrowRight, KeyD], [ArrowUp, KeyW], [ArrowDown, KeyS]]
            .map(|keys| f32::from(keys.iter().any(|key| self.held.contains(key))));
        Input {
            heading: Vec3::new(right - left, 0.0, near - away).normalize_or_zero(),
            jumps: self.held.contains(&KeyCode::Space),
        }
    }

    fn frame(&mut self) -> Outcome {
        let elapsed =
            std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().as_secs_f64().min(LONGEST_FRAME);
        self.lag -= elapsed * self.game.world.def().step_rate;
        while self.lag < 0.0 {
            self.lag += 1.0;
            if self.lag >= 0.0 {
                self.painter.remember(&mut self.game)?;
            }
            self.game.step(self.input())?;
        }
        let ahead = self.game.position * Vec3::new(1.0, 0.3, 0.3) + Vec3::new(0.8, 0.4, 0.0);
        self.focus = ahead.lerp(self.focus, (-6.0 * elapsed as f32).exp());
        let game::Progress { score, full_score, .. } = self.game.progress;
        let praise = if score == full_score { ": all of them!" } else { "" };
        self.window.set_title(&format!("Jelly run | {score} of {full_score}{praise}{}", self.remark));
        self.show()
    }

    fn show(&mut self) -> Outcome {
        use wgpu::CurrentSurfaceTexture::{Suboptimal, Success};
        let size = self.window.inner_size();
        if (size.width.max(1), size.height.max(1)) != (self.config.width, self.config.height) {
            (self.config.width, self.config.height) = (size.width.max(1), size.height.max(1));
            self.surface.configure(self.gpu.device(), &self.config);
        }
        if let Success(frame) | Suboptimal(frame) = self.surface.get_current_texture() {
            self.painter.draw(&mut self.game, self.focus, self.lag as f32, &frame.texture)?;
            self.gpu.queue().present(frame);
        } else {
            self.surface.configure(self.gpu.device(), &self.config);
        }
        self.window.request_redraw();
        Ok(())
    }
}

/// The session once the window is open, or what ended it.
struct App(Outcome<Option<Session>>);

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if let Ok(None) = self.0 {
            self.0 = Session::open(event_loop).map(Some);
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Ok(Some(session)) = &mut self.0 else { return };
        match event {
            WindowEvent::CloseRequested => event_loop.exit(),
            WindowEvent::KeyboardInput {
                event: KeyEvent { physical_key: PhysicalKey::Code(key), state, repeat: false, .. },
                ..
            } => match key {
                KeyCode::Escape => event_loop.exit(),
                _ if state.is_pressed() => session.press(key),
                _ => _ = session.held.remove(&key),
            },
            WindowEvent::RedrawRequested => session.frame().unwrap_or_else(|error| self.0 = Err(error)),
            _ => {}
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if self.0.is_err() {
            event_loop.exit();
        }
    }

    /// The surface must go while its display is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.0.iter_mut().for_each(|session| *session = None);
    }
}

fn main() -> Outcome {
    let mut app = App(Ok(None));
    EventLoop::new()?.run_app(&mut app)?;
    app.0.map(drop)
}
