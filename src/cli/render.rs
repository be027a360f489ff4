//! `pliant render`.

use std::path::{Path, PathBuf};

use clap::Args;
use pliant::export::Video;
use pliant::glam::UVec2;
use pliant::{Film, Gpu, Renderer, RendererDef, Scene, Shot, World};
use serde_json::json;

use super::args::{Changes, Device, Format, Length, frame_rate, size};
use super::output::{Progress, Warnings, print, print_json};
use super::{Failure, Outcome};

/// A frame within this many steps of a whole step is drawn at it, with no interpolation.
const STEP_TOLERANCE: f64 = 1e-6;

#[derive(Args)]
pub struct Render {
    /// A TOML file, a built-in scene or a mesh file
    scene: PathBuf,
    /// x.png for the last frame, dir/%04d.png for every frame from the start, or x.mp4 for a video of those
    #[arg(short, long, value_name = "OUT", value_parser = Destination::parse)]
    output: Destination,
    /// Of the picture
    #[arg(long, value_name = "WxH", value_parser = size, default_value = "1280x720")]
    size: UVec2,
    /// Frames in a simulated second, which may fall between steps [default: the world's step rate]
    #[arg(long, value_parser = frame_rate)]
    fps: Option<f64>,
    #[command(flatten)]
    quality: Quality,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    length: Length,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    format: Format,
}

#[derive(Args, Clone, Copy)]
pub struct Quality {
    /// Draw each picture N times as wide and as high, and average it down
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=8))]
    supersample: u32,
    /// Blur motion: each frame is the mean of N pictures, taken while the shutter is open
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=256))]
    motion_blur: u32,
    /// The share of the time between two frames for which it is open, up to the frame's own time
    #[arg(long, value_name = "SHARE", default_value_t = 0.5, value_parser = share, requires = "motion_blur")]
    shutter: f64,
}

impl Quality {
    pub const PLAIN: Self = Self { supersample: 1, motion_blur: 1, shutter: 0.0 };

    /// How long before a frame each of its pictures is taken, in frames.
    fn leads(self) -> impl Iterator<Item = f64> {
        (0..self.motion_blur).rev().map(move |left| self.shutter * f64::from(left) / f64::from(self.motion_blur))
    }
}

fn share(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| "must be a number from 0 to 1".to_owned())
}

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Last(PathBuf),
    Video(PathBuf),
    /// A file for each frame, with its number padded to `digits` between the two parts.
    Every {
        before: String,
        digits: usize,
        after: String,
    },
}

impl Destination {
    fn parse(text: &str) -> Result<Self, String> {
        match Path::new(text).extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("png") => {}
            Some("mp4") => return Ok(Self::Video(text.into())),
            _ => return Err("must end in .png or .mp4".to_owned()),
        }
        let numbered = text.rmatch_indices('%').find_map(|(at, _)| {
            let (width, after) = text[at + 1..].split_once('d')?;
            let digits = match width.strip_prefix('0') {
                Some(digits) if digits.bytes().all(|digit| digit.is_ascii_digit()) => digits.parse().ok()?,
                // In `100%done` the `d` begins a word.
                None if width.is_empty() && !after.starts_with(char::is_alphanumeric) => 1,
                _ => return None,
            };
            (digits <= 20).then(|| Self::Every { before: text[..at].to_owned(), digits, after: after.to_owned() })
        });
        Ok(numbered.unwrap_or_else(|| Self::Last(text.into())))
    }

    fn path(&self, frame: u64) -> PathBuf {
        match self {
            Self::Last(path) | Self::Video(path) => path.clone(),
            Self::Every { before, digits, after } => format!("{before}{frame:0digits$}{after}").into(),
        }
    }
}

pub fn render(args: &Render) -> Outcome {
    let scene = args.changes.open(&args.scene)?;
    let job = RenderJob {
        output: &args.output,
        size: args.size,
        fps: args.fps,
        quality: args.quality,
        length: args.length,
        device: &args.device,
        format: args.format,
    };
    job.run(&scene, &args.device.open()?)
}

pub struct RenderJob<'a> {
    pub output: &'a Destination,
    pub size: UVec2,
    pub fps: Option<f64>,
    pub quality: Quality,
    pub length: Length,
    pub device: &'a Device,
    pub format: Format,
}

impl RenderJob<'_> {
    pub fn run(&self, scene: &Scene, gpu: &Gpu) -> Outcome {
        let mut renderer = Renderer::new(gpu, RendererDef::default());
        renderer.check_size(self.size)?;
        let drawn_size = self.size * self.quality.supersample;
        let too_large = |error| {
            Failure::Usage(format!("--supersample {} makes a picture too large: {error}", self.quality.supersample))
        };
        renderer.check_size(drawn_size).map_err(too_large)?;
        let mut world = scene.build()?;
        let backend = self.device.backend.suited_to(&mut world).backend_on(gpu);
        world.set_backend(backend)?;
        let warnings = Warnings::tell_first(&mut world);
        let (steps, step_rate) = (self.length.steps(scene, &world), world.def().step_rate);
        let fps = self.fps.unwrap_or(step_rate);
        // The first frame's time and that between two, in steps.
        let (first, period) =
            (if let Destination::Last(_) = self.output { steps as f64 } else { 0.0 }, step_rate / fps);
        let frames = ((steps as f64 - first) / period + STEP_TOLERANCE) as u64 + 1;
        let mut progress = Progress::of(scene.name(), steps + frames, "steps and frames");
        let mut video =
            if let Destination::Video(path) = self.output { Some(Video::create(path, self.size, fps)?) } else { None };
        let mut shot: Option<Shot> = None;
        for frame in 0..frames {
            let due = first + frame as f64 * period;
            let mut picture_at = |lead: f64| -> Result<_, Failure> {
                let due = (due - lead * period).max(0.0);
                while (world.steps() as f64) < due - STEP_TOLERANCE {
                    if (world.steps() + 1) as f64 > due + STEP_TOLERANCE {
                        renderer.remember(&mut world)?;
                        if shot.is_none() {
                            shot = Some(scene.shot(&mut world)?);
                        }
                        shot.iter_mut().try_for_each(|shot| shot.remember(&mut world))?;
                    }
                    world.step()?;
                    progress.tick()?;
                }
                let lag = (world.steps() as f64 - due) as f32;
                let kept = shot.take().map_or_else(|| scene.shot(&mut world), Ok)?;
                let camera = shot.insert(kept).camera(&mut world, lag)?;
                renderer.set_lag(lag);
                Ok(renderer.picture(&mut world, &camera, drawn_size)?)
            };
            let picture = if self.quality.motion_blur * self.quality.supersample == 1 {
                picture_at(0.0)?
            } else {
                let mut film = Film::new(self.size);
                self.quality.leads().try_for_each(|lead| -> Outcome { Ok(film.expose(&picture_at(lead)?)?) })?;
                film.develop()
            };
            progress.tick()?;
            match &mut video {
                Some(video) => video.add(&picture)?,
                None => picture.save_png(self.output.path(frame))?,
            }
            let is_last = frame + 1 == frames;
            video.take_if(|_| is_last).map(Video::finish).transpose()?;
            if is_last || (self.format.json && video.is_none()) {
                progress.suspend(|| self.announce(scene, &world, frame, due / step_rate))?;
            }
        }
        drop(progress);
        warnings.tell_rest(&mut world)
    }

    fn announce(&self, scene: &Scene, world: &World, frame: u64, time: f64) -> Outcome {
        let (path, backend) = (self.output.path(frame), world.backend().name());
        let file = path.to_string_lossy();
        if self.format.json {
            return print_json(
                &json!({ "file": file, "frame": frame, "step": world.steps(), "time": time, "backend": backend }),
            );
        }
        let frames = if frame == 0 { "at".to_owned() } else { format!("in {} frames to", frame + 1) };
        print(format_args!(
            "wrote {file}: {} {frames} {time:.2} s, on the {} path",
            scene.name(),
            backend.to_uppercase()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_pattern_makes_a_series() {
        let path = |text| Destination::parse(text).unwrap().path(7);
        assert_eq!(path("50%/a%04d.png"), Path::new("50%/a0007.png"));
        assert_eq!(path("%d.PNG"), Path::new("7.PNG"));
        assert_eq!(path("%03dleft 5%done.png"), Path::new("007left 5%done.png"));
        for name in ["100% wind.png", "100%done.png", "5%drag/x.png", "a%20dog.png", "9%dégradé.png", "%0+4d.png"] {
            assert_eq!(path(name), Path::new(name));
        }
        assert!(Destination::parse("x.jpg").is_err());
    }
}
