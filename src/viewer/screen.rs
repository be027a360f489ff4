//! A window, and the device that draws in it.

use std::sync::Arc;

use glam::Vec2;
use web_time::Instant;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::window::{Window, WindowAttributes};

use super::ViewerDef;
use crate::base::{Error, Result};
use crate::gpu::Gpu;
use crate::render::targets::{attach_over, begin_pass};
use crate::render::{Renderer, RendererDef};
use crate::scene::Camera;
use crate::world::World;

/// On a software adapter, splatting pays from this many particles on.
const SOFTWARE_SPLATS: u64 = 20_000;
/// The most pixels that it shades in a frame.
const SOFTWARE_PIXELS: u64 = 400_000;

pub struct Screen {
    pub renderer: Renderer,
    input: egui_winit::State,
    ui_renderer: egui_wgpu::Renderer,
    /// The panels as they were last laid out.
    meshes: Vec<egui::ClippedPrimitive>,
    /// When egui has asked to be run again.
    due: Option<Instant>,
    is_covered: bool,
    title: String,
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
    /// Without a `gpu` it opens one that can draw in the window, which blocks.
    pub fn open(
        event_loop: &ActiveEventLoop,
        attributes: WindowAttributes,
        gpu: Option<Gpu>,
        def: &ViewerDef,
    ) -> Result<Self> {
        let window = Arc::new(event_loop.create_window(attributes.with_title("Pliant")).map_err(no_display)?);
        let display = Box::new(event_loop.owned_display_handle());
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_with_display_handle_from_env(display));
        let surface = instance.create_surface(Arc::clone(&window));
        // With no driver there is no surface either, and the driver is what to ask for.
        let gpu = gpu.map_or_else(
            || pollster::block_on(Gpu::choose(&instance, def.adapter.as_deref(), surface.as_ref().ok())),
            Ok,
        )?;
        let surface = surface.map_err(no_display)?;
        let config = surface
            .get_default_config(gpu.adapter(), 1, 1)
            .ok_or_else(|| no_display("the adapter cannot draw in it"))?;
        let formats = surface.get_capabilities(gpu.adapter()).formats;
        // egui blends in gamma space, so it needs a format that is not sRGB. The shaders then do the encoding.
        let plain = [wgpu::TextureFormat::Bgra8Unorm, wgpu::TextureFormat::Rgba8Unorm];
        let format = formats.into_iter().find(|format| plain.contains(format)).unwrap_or(config.format);
        let config = wgpu::SurfaceConfiguration { format, present_mode: wgpu::PresentMode::AutoVsync, ..config };
        let full = RendererDef { format, ..RendererDef::default() };
        let light =
            RendererDef { antialias: false, splat_above: SOFTWARE_SPLATS, most_pixels: SOFTWARE_PIXELS, ..full };
        let mut renderer = Renderer::new(&gpu, if gpu.summary().software { light } else { full });
        renderer.is_opaque = true;
        let context = egui::Context::default();
        context.set_theme(egui::Theme::Dark);
        context.global_style_mut(|style| {
            style.visuals.widgets.noninteractive.fg_stroke.color = egui::Color32::from_gray(195)
        });
        let longest = Some(gpu.device().limits().max_texture_dimension_2d as usize);
        let input = egui_winit::State::new(context, egui::ViewportId::ROOT, &*window, None, None, longest);
        let ui_renderer = egui_wgpu::Renderer::new(gpu.device(), format, Default::default());
        let (meshes, title) = Default::default();
        Ok(Self {
            renderer,
            input,
            ui_renderer,
            meshes,
            due: None,
            is_covered: false,
            title,
            surface,
            config,
            configured: false,
            gpu,
            window,
        })
    }

    /// Pixels; at least 1.
    pub fn size(&self) -> Vec2 {
        Vec2::from(<[f32; 2]>::from(self.window.inner_size())).max(Vec2::ONE)
    }

    /// Whether the window is visible. While it is not, the world is not stepped.
    pub fn is_seen(&self) -> bool {
        !self.is_covered && self.size().min_element() > 1.0
    }

    pub fn set_title(&mut self, title: String) {
        if title != self.title {
            self.window.set_title(&title);
            self.title = title;
        }
    }

    /// Tells the panels of an event.
    pub fn feed(&mut self, event: &WindowEvent) {
        if let WindowEvent::Occluded(is_covered) = *event {
            self.is_covered = is_covered;
        }
        let _ = self.input.on_window_event(&self.window, event);
    }

    pub fn has_panel_at(&self, pixel: Vec2) -> bool {
        let context = self.input.egui_ctx();
        let point = pixel / self.input.egui_ctx().pixels_per_point();
        context.layer_id_at(egui::pos2(point.x, point.y)).is_some_and(|layer| layer.order != egui::Order::Background)
    }

    pub fn is_typing(&self) -> bool {
        self.input.egui_ctx().egui_wants_keyboard_input()
    }

    /// Whether egui's requested time for a repaint has come.
    pub fn is_due(&mut self) -> bool {
        self.due.take_if(|due| *due <= Instant::now()).is_some()
    }

    pub fn lay_out(&mut self, panels: impl FnMut(&mut egui::Ui)) {
        let context = self.input.egui_ctx().clone();
        let mut output = context.run_ui(self.input.take_egui_input(&self.window), panels);
        self.input.handle_platform_output(&self.window, output.platform_output);
        let delay = output.viewport_output.get(&egui::ViewportId::ROOT).map(|viewport| viewport.repaint_delay);
        self.due = delay.and_then(|delay| Instant::now().checked_add(delay));
        for (id, changes) in output.textures_delta.set.drain() {
            changes
                .iter()
                .for_each(|change| self.ui_renderer.update_texture(self.gpu.device(), self.gpu.queue(), id, change));
        }
        output.textures_delta.free.drain().for_each(|id| self.ui_renderer.free_texture(&id));
        self.meshes = context.tessellate(output.shapes, output.pixels_per_point);
    }

    fn paint_panels(&mut self, view: &wgpu::TextureView) {
        let size_in_pixels = [self.config.width, self.config.height];
        let screen =
            egui_wgpu::ScreenDescriptor { size_in_pixels, pixels_per_point: self.input.egui_ctx().pixels_per_point() };
        let mut encoder = self.gpu.encoder();
        let uploads =
            self.ui_renderer.update_buffers(self.gpu.device(), self.gpu.queue(), &mut encoder, &self.meshes, &screen);
        self.ui_renderer.render(
            &mut begin_pass(&mut encoder, Some(attach_over(view)), None).forget_lifetime(),
            &self.meshes,
            &screen,
        );
        self.gpu.queue().submit(uploads.into_iter().chain([encoder.finish()]));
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
            let view = frame.texture.create_view(&Default::default());
            let drawn = self.renderer.draw(world, camera, &view);
            self.paint_panels(&view);
            self.window.pre_present_notify();
            self.gpu.queue().present(frame);
            drawn?;
        } else {
            self.due = Some(Instant::now());
        }
        self.gpu.health()
    }
}
