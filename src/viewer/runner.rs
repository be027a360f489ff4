//! Passes the event loop's calls to the window, and the window's notices to whoever opened it.

use web_time::Instant;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::window::{WindowAttributes, WindowId};

use super::app::App;
use super::input::Input;
use super::screen::Screen;
use super::{Notice, ViewerDef};
use crate::base::Result;
use crate::gpu::Gpu;
use crate::scene::Scene;

pub struct Runner<Tell> {
    pub scene: Scene,
    pub def: ViewerDef,
    pub attributes: WindowAttributes,
    /// If it is open already.
    pub gpu: Option<Gpu>,
    pub tell: Tell,
    pub app: Option<App>,
}

impl<Tell: FnMut(Notice)> Runner<Tell> {
    fn after_event(&mut self, event_loop: &ActiveEventLoop, outcome: Result<()>) {
        self.app.iter_mut().flat_map(|app| app.unsent.drain(..)).for_each(&mut self.tell);
        if outcome.is_err() || self.app.as_ref().is_some_and(|app| app.is_closing) {
            outcome.unwrap_or_else(|error| (self.tell)(Notice::Failed(error)));
            event_loop.exit();
        }
    }
}

impl<Tell: FnMut(Notice)> ApplicationHandler<Input> for Runner<Tell> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.app.is_none() {
            let screen = Screen::open(event_loop, self.attributes.clone(), self.gpu.take(), &self.def);
            let outcome =
                screen.and_then(|screen| App::open(screen, &self.scene, &self.def)).map(|app| self.app = Some(app));
            self.after_event(event_loop, outcome);
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.user_event(event_loop, Input::Event(event));
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, input: Input) {
        let outcome = self.app.as_mut().map_or(Ok(()), |app| app.handle(input));
        self.after_event(event_loop, outcome);
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let Some(app) = &mut self.app else { return };
        let outcome =
            app.idle().map(|period| event_loop.set_control_flow(ControlFlow::WaitUntil(Instant::now() + period)));
        self.after_event(event_loop, outcome);
    }

    /// The surface must go while its display is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.app = None;
    }
}
