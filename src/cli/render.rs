//! `pliant render`.

use std::path::{Path, PathBuf};

use clap::Args;
use pliant::glam::UVec2;
use pliant::{Gpu, Renderer, RendererDef, Scene};
use serde_json::json;

use super::Outcome;
use super::args::{Changes, Device, Format, Length, size};
use super::output::{Progress, print, print_json, tell};

#[derive(Args)]
pub struct Render {
    /// A TOML file, a built-in scene or a mesh file
    scene: PathBuf,
    /// x.png for the last frame, or dir/%04d.png for every frame from the start
    #[arg(short, long, value_name = "OUT", value_parser = Destination::parse)]
    output: Destination,
    /// Of the picture
    #[arg(long, value_name = "WxH", value_parser = size, default_value = "1280x720")]
    size: UVec2,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    length: Length,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    format: Format,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Last(PathBuf),
    /// A file for each step, with its number padded to `digits` between the two parts.
    Every {
        before: String,
        digits: usize,
        after: String,
    },
}

impl Destination {
    fn parse(text: &str) -> Result<Self, String> {
        if !Path::new(text).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
            return Err("must end in .png; for a video, write dir/%04d.png and join the frames".to_owned());
        }
        let numbered = text.rmatch_indices('%').find_map(|(at, _)| {
            let (width, after) = text[at + 1..].split_once('d')?;
            let digits = if width.is_empty() {
                1
            } else {
                width.strip_prefix('0')?.parse().ok().filter(|&digits| digits <= 20)?
            };
            Some(Self::Every { before: text[..at].to_owned(), digits, after: after.to_owned() })
        });
        Ok(numbered.unwrap_or_else(|| Self::Last(text.into())))
    }

    /// The file for `step` of a run that ends at `last`, if it gets one.
    fn path(&self, step: u64, last: u64) -> Option<PathBuf> {
        match self {
            Self::Last(path) => (step == last).then(|| path.clone()),
            Self::Every { before, digits, after } => Some(format!("{before}{step:0digits$}{after}").into()),
        }
    }
}

pub fn render(args: &Render) -> Outcome {
    let scene = args.changes.open(&args.scene)?;
    let shot =
        Shot { output: &args.output, size: args.size, length: args.length, device: &args.device, format: args.format };
    shot.take(&scene, &args.device.open()?)
}

pub struct Shot<'a> {
    pub output: &'a Destination,
    pub size: UVec2,
    pub length: Length,
    pub device: &'a Device,
    pub format: Format,
}

impl Shot<'_> {
    pub fn take(&self, scene: &Scene, gpu: &Gpu) -> Outcome {
        let mut renderer = Renderer::new(gpu, RendererDef::default());
        renderer.check_size(self.size)?;
        let mut world = scene.build()?;
        world.set_backend(self.device.backend.backend_on(gpu))?;
        world.warnings().iter().for_each(|warning| tell(format_args!("warning: {warning}")));
        let steps = self.length.steps(scene, &world);
        let (mut progress, mut placed) = (Progress::new(scene.name(), steps), None);
        for step in 0..=steps {
            if step > 0 {
                world.step()?;
                progress.tick();
            }
            let Some(path) = self.output.path(step, steps) else { continue };
            let kept = placed.filter(|_| scene.followed_body(&world).is_none());
            let camera = *placed.insert(kept.map_or_else(|| scene.camera(&mut world), Ok)?);
            renderer.picture(&mut world, &camera, self.size)?.save_png(&path)?;
            let (file, time, backend) = (path.to_string_lossy(), world.time(), world.backend().name());
            if self.format.json {
                progress
                    .aside(|| print_json(&json!({ "file": file, "step": step, "time": time, "backend": backend })))?;
            } else if step == steps {
                let earlier = if matches!(self.output, Destination::Last(_)) {
                    String::new()
                } else {
                    format!(" and {steps} before it")
                };
                let path = backend.to_uppercase();
                progress.aside(|| {
                    print(format_args!("wrote {file}{earlier}: {} at {time:.2} s, on the {path} path", scene.name()))
                })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_pattern_makes_a_series() {
        let path = |text| Destination::parse(text).unwrap().path(7, 9);
        assert_eq!(path("50%/a%04d.png"), Some("50%/a0007.png".into()));
        assert_eq!(path("%d.PNG"), Some("7.PNG".into()));
        assert_eq!(path("100% wind.png"), None);
        assert!(Destination::parse("x.jpg").is_err());
    }
}
