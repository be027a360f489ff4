//! Encodes pictures as H.264 in MP4, through the program ffmpeg.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use glam::UVec2;

use crate::base::output::{Draft, cannot_write};
use crate::base::{Color, Error, Result, check};
use crate::render::Picture;

/// ffmpeg, until this is dropped.
struct Encoder(Child);

impl Drop for Encoder {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// An MP4 file that pictures are added to. It needs `ffmpeg` on the path.
pub struct Video {
    encoder: Encoder,
    draft: Draft,
    /// ffmpeg's standard error.
    log: File,
    path: PathBuf,
    size: UVec2,
}

impl Video {
    /// A video of this `size`, with `frame_rate` pictures a second. With an odd width or height, colour is kept at
    /// full resolution, which some players cannot show.
    pub fn create(path: impl AsRef<Path>, size: UVec2, frame_rate: f64) -> Result<Self> {
        check::range("fps", frame_rate, 1e-3..=1e5)?;
        let path = path.as_ref();
        let files = Draft::create(path).and_then(|draft| {
            let log = tempfile::tempfile()?;
            Ok((draft, log.try_clone()?, log))
        });
        let (draft, stderr, log) = files.map_err(cannot_write(path))?;
        // The prefix keeps any name from being taken for an option or a protocol.
        let target = OsString::from_iter(["file:".as_ref(), draft.path().as_os_str()]);
        let colors = if size % 2 == UVec2::ZERO { "yuv420p" } else { "yuv444p" };
        let options = format!(
            "-loglevel error -y -f rawvideo -pixel_format rgb24 -video_size {}x{} -framerate {frame_rate} -i pipe:0 \
             -vf scale=out_color_matrix=bt709 -colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 \
             -c:v libx264 -crf 17 -pix_fmt {colors} -movflags +faststart -xerror -f mp4",
            size.x, size.y
        );
        let mut command = Command::new("ffmpeg");
        command.args(options.split(' ')).arg(target).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(stderr);
        // Its own process group keeps the terminal's signals from it: this program decides when it stops.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.spawn().map_err(|error| {
            let remedy = "install it (Debian: apt-get install ffmpeg), or write frames with dir/%04d.png";
            Error::Tool(format!("a video needs the program ffmpeg, which cannot be started: {error}; {remedy}"))
        })?;
        Ok(Self { encoder: Encoder(child), draft, log, path: path.to_owned(), size })
    }

    /// Adds a frame. One with alpha is put over black.
    pub fn add(&mut self, picture: &Picture) -> Result<()> {
        check::that(picture.size() == self.size, "size", "must be the video's")?;
        let over_black = picture.alpha().map(|alpha| {
            let pixels = picture.pixels().iter().zip(alpha);
            Vec::from_iter(
                pixels.map(|(&pixel, &alpha)| Color::from_linear(Color(pixel).linear() * (f32::from(alpha) / 255.0)).0),
            )
        });
        let pixels = over_black.as_deref().unwrap_or(picture.pixels());
        let input = self.encoder.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe.into());
        input.and_then(|input| input.write_all(pixels.as_flattened())).or_else(|error| {
            self.end()?;
            Err(cannot_write(&self.path)(error))
        })
    }

    /// Waits for ffmpeg. Some versions report a full disk and still exit with 0, so any message counts as a failure.
    fn end(&mut self) -> Result<()> {
        let mut stderr = Vec::new();
        let status = self.encoder.0.wait().map_err(cannot_write(&self.path))?;
        self.log
            .rewind()
            .and_then(|()| (&self.log).take(600).read_to_end(&mut stderr))
            .map_err(cannot_write(&self.path))?;
        if status.success() && stderr.is_empty() {
            return Ok(());
        }
        let stderr = String::from_utf8_lossy(&stderr);
        Err(Error::Tool(format!("cannot write {}: ffmpeg failed ({status}): {}", self.path.display(), stderr.trim())))
    }

    /// Puts the file in its place.
    pub fn finish(mut self) -> Result<()> {
        self.end()?;
        self.draft.publish().map_err(cannot_write(&self.path))
    }
}
