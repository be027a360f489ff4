//! The window as a canvas of a web page.

use winit::event_loop::{EventLoop, EventLoopProxy};
use winit::platform::web::{EventLoopExtWebSys, WindowAttributesExtWebSys};
use winit::window::Window;

use super::input::Input;
use super::runner::Runner;
use super::{Notice, ViewerDef};
use crate::base::{Error, Result};
use crate::gpu::Gpu;
use crate::scene::Scene;

/// Tells an [embedded](embed) window what to do. One that has failed does nothing.
pub struct Remote(EventLoopProxy<Input>);

impl Remote {
    /// Has it play `scene`. It answers with [`Notice::Opened`] or [`Notice::Refused`].
    pub fn open(&self, scene: Scene) {
        _ = self.0.send_event(Input::Scene(scene.into()));
    }

    /// Has it pause.
    pub fn pause(&self) {
        _ = self.0.send_event(Input::Pause);
    }
}

/// Shows `scene` in `canvas`, whose size is left to the page's style, and passes each notice to `tell`. A page may do this once.
pub fn embed(
    canvas: wgpu::web_sys::HtmlCanvasElement,
    gpu: &Gpu,
    scene: Scene,
    def: ViewerDef,
    tell: impl FnMut(Notice) + 'static,
) -> Result<Remote> {
    let event_loop = EventLoop::with_user_event().build().map_err(|error| Error::NoDisplay(error.to_string()))?;
    let (remote, attributes) =
        (Remote(event_loop.create_proxy()), Window::default_attributes().with_canvas(Some(canvas)));
    event_loop.spawn_app(Runner { scene, def, attributes, gpu: Some(gpu.clone()), tell, app: None });
    Ok(remote)
}
