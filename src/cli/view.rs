//! `pliant view`, and what it does instead when there is no display or no adapter.

use std::path::PathBuf;

use clap::Args;
use pliant::glam::UVec2;
use pliant::{Error, Scene};

use super::Outcome;
use super::args::{Changes, Device, Format, Length, size};
use super::output::tell;
use super::render::{Destination, Quality, RenderJob};
use super::run::{Sampling, simulate};

#[derive(Args)]
pub struct View {
    /// A TOML file, a built-in scene or a mesh file [default: the first of `pliant list`]
    scene: Option<PathBuf>,
    /// Of the window
    #[arg(long, value_name = "WxH", value_parser = size, default_value = "1280x720")]
    size: UVec2,
    /// Start paused
    #[arg(long)]
    paused: bool,
    /// The most memory that the timeline takes
    #[arg(long, value_name = "MB", default_value = "256")]
    timeline: u32,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    device: Device,
    #[command(flatten, next_help_heading = "With no display")]
    length: Length,
    #[command(flatten)]
    format: Format,
}

pub fn view(args: &View) -> Outcome {
    let path = args.scene.clone().unwrap_or_else(|| Scene::built_in_names().take(1).collect());
    let whole = Scene::open(path, &args.changes.overrides)?;
    let scene = args.changes.rescale(whole.clone())?;
    let no_adapter = match show(&whole, args) {
        Err(no_display @ Error::NoDisplay(_)) => match args.device.open() {
            Ok(gpu) => {
                tell(format_args!(
                    "{no_display}.\nSaving a picture instead. For a window, run this on a desktop, or install xvfb."
                ));
                let output = &Destination::Last(unused_name());
                return RenderJob {
                    output,
                    size: args.size,
                    fps: None,
                    quality: Quality::PLAIN,
                    length: args.length,
                    device: &args.device,
                    format: args.format,
                }
                .run(&scene, &gpu);
            }
            Err(error) => error,
        },
        Err(error) => error,
        Ok(()) => return Ok(()),
    };
    if !args.device.can_do_without(&no_adapter) {
        return Err(no_adapter.into());
    }
    tell(format_args!("{no_adapter}.\nNothing can be drawn, so this runs on the CPU path and prints a summary."));
    let mut world = scene.build()?;
    let steps = args.length.steps(&scene, &world);
    simulate(scene.name(), &mut world, steps, &Sampling { json: args.format.json, ..Sampling::default() })
}

/// A file in the current folder that replaces none: nobody asked for this picture by name.
fn unused_name() -> PathBuf {
    let names = (1..).map(|number| if number == 1 { "pliant.png".to_owned() } else { format!("pliant-{number}.png") });
    let name = names.map(PathBuf::from).find(|path| path.symlink_metadata().is_err()).unwrap_or_default();
    std::path::absolute(&name).unwrap_or(name)
}

#[cfg(feature = "viewer")]
fn show(scene: &Scene, args: &View) -> pliant::Result<()> {
    use pliant::viewer::{self, ViewerDef};
    let Device { backend: path, adapter } = args.device.clone();
    let scale = args.changes.scale;
    let timeline_bytes = (args.timeline as usize).saturating_mul(1 << 20);
    let def =
        ViewerDef { size: args.size, path, adapter, paused: args.paused, scale, timeline_bytes, ..Default::default() };
    viewer::show(scene, &def, |remark| tell(remark))
}

#[cfg(not(feature = "viewer"))]
fn show(_: &Scene, _: &View) -> pliant::Result<()> {
    Err(Error::NoDisplay("this build has no `viewer` feature".to_owned()))
}
