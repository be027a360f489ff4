//! A window, and the device that draws in it.

use std::sync::Arc;

use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

use super::ViewerDef;
use crate::base::{Error, Result};
use crate::gpu::Gpu;
use crate::render::{Renderer, RendererDef};
use crate::scene::Camera;
use crate::world::World;

pub struct Screen {
    renderer: Renderer,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    /// Whether the surface has been set up as `config` says.
    configured: bool,
    pub gpu: Gpu,
    pub window: Arc<Window>,
}

fn no_display(reason: impl std::fmt::Display) -> Error {
    Error::NoDisplay(reason.to_string())
}

impl Screen {
    pub fn open(event_loop: &ActiveEventLoop, def: &ViewerDef) -> Result<Self> {
        let size = winit::dpi::LogicalSize::new(def.size.x, def.size.y);
        let attributes = Window::default_attributes().with_title("Pliant").with_inner_size(size);
        let window = Arc::new(event_loop.create_window(attributes).map_err(no_display)?);
        let display = Box::new(event_loop.owned_display_handle());
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_with_display_handle_from_env(display));
        let surface = instance.create_surface(Arc::clone(&window));
        // With no driver there is no surface either, and the driver is what to ask for.
        let gpu = Gpu::choose(&instance, def.adapter.as_deref(), surface.as_ref().ok())?;
        let surface = surface.map_err(no_display)?;
        let config = surface
            .get_default_config(gpu.adapter(), 1, 1)
            .ok_or_else(|| no_display("the adapter cannot draw in it"))?;
        let formats = surface.get_capabilities(gpu.adapter()).formats;
        let format = formats.into_iter().find(wgpu::TextureFormat::is_srgb).unwrap_or(config.format);
        let config = wgpu::SurfaceConfiguration { format, present_mode: wgpu::PresentMode::AutoVsync, ..config };
        let renderer = Renderer::new(&gpu, RendererDef { format, antialias: !gpu.summary().software });
        Ok(Self { renderer, surface, config, configured: false, gpu, window })
    }

    /// Shows a frame, unless the window cannot take one now.
    pub fn show(&mut self, world: &mut World, camera: &Camera) -> Result<()> {
        use wgpu::CurrentSurfaceTexture::{Suboptimal, Success};
        let size = self.window.inner_size();
        if size.width == 0 || size.height == 0 {
            return Ok(());
        }
        if !self.configured || (size.width, size.height) != (self.config.width, self.config.height) {
            (self.config.width, self.config.height) = (size.width, size.height);
            self.surface.configure(self.gpu.device(), &self.config);
        }
        let current = self.surface.get_current_texture();
        self.configured = matches!(current, Success(_));
        if let Success(frame) | Suboptimal(frame) = current {
            self.renderer.draw(world, camera, &frame.texture.create_view(&Default::default()))?;
            self.window.pre_present_notify();
            self.gpu.queue().present(frame);
        }
        self.gpu.health()
    }
}
