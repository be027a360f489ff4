//! A cell's frames, side by side.

use std::io;

use base64::Engine;
use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use maud::{Markup, html};
use pliant::Picture;
use pliant::glam::UVec2;
use serde::{Deserialize, Serialize};

pub const FRAME: UVec2 = UVec2::new(320, 300);

#[derive(Serialize, Deserialize)]
pub struct Strip {
    /// Of each frame (s).
    pub times: Vec<f64>,
    pub png: Vec<u8>,
    /// The same, small enough for a page to hold hundreds.
    jpeg: Vec<u8>,
}

impl Strip {
    /// There is none of no `frames`.
    pub fn of(frames: &[(f64, Picture)]) -> io::Result<Option<Self>> {
        if frames.is_empty() {
            return Ok(None);
        }
        let pixel =
            |x: u32, y: u32| frames[(x / FRAME.x) as usize].1.pixels()[(y * FRAME.x + x % FRAME.x) as usize].into();
        let image = RgbImage::from_fn(FRAME.x * frames.len() as u32, FRAME.y, pixel);
        let (mut png, mut jpeg) = (Vec::new(), Vec::new());
        let tight = PngEncoder::new_with_quality(&mut png, CompressionType::Default, FilterType::Adaptive);
        image
            .write_with_encoder(tight)
            .and_then(|()| image.write_with_encoder(JpegEncoder::new(&mut jpeg)))
            .map_err(io::Error::other)?;
        Ok(Some(Self { times: frames.iter().map(|(time, _)| *time).collect(), png, jpeg }))
    }

    pub fn html(&self, description: &str) -> Markup {
        html! {
            img alt=(description) src={ "data:image/jpeg;base64," (base64::prelude::BASE64_STANDARD.encode(&self.jpeg)) };
            div { @for time in &self.times { span { (format!("{time:.2} s")) } } }
        }
    }
}
