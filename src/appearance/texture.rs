//! Pictures that surfaces and sprites wear.

use std::borrow::Cow;
use std::io::Cursor;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use glam::{UVec2, Vec3};
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, RgbaImage};
use serde::{Deserialize, Serialize};

use crate::base::{Color, Invalid, Result, check, limits, text};

/// An sRGB picture with alpha. A clone shares its pixels, and only clones are equal.
#[derive(Clone, Serialize, Deserialize)]
pub struct Texture(#[serde(with = "crate::base::saving::shared")] Arc<Picture>);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Picture {
    name: String,
    contents: Contents,
    /// The columns and rows of a flip-book that the engine has made.
    frames: UVec2,
    #[serde(skip)]
    mean: OnceLock<Vec3>,
}

#[derive(Serialize, Deserialize)]
enum Contents {
    Pixels(#[serde(with = "pixels")] RgbaImage),
    /// A model's. It is decoded only to be drawn or exported, and keeps the reason if that fails.
    File(#[serde(with = "serde_bytes")] Vec<u8>, #[serde(skip)] OnceLock<String>),
}

/// A picture as a PNG file.
mod pixels {
    use image::codecs::png::PngEncoder;
    use image::{DynamicImage, RgbaImage};
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    pub fn serialize<S: Serializer>(image: &RgbaImage, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        image.write_with_encoder(PngEncoder::new(&mut bytes)).map_err(ser::Error::custom)?;
        serializer.serialize_bytes(&bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<RgbaImage, D::Error> {
        let bytes = serde_bytes::ByteBuf::deserialize(deserializer)?;
        let picture =
            super::open(&bytes).and_then(|decoder| DynamicImage::from_decoder(decoder).map_err(super::explain));
        picture.map(DynamicImage::into_rgba8).map_err(|problem| de::Error::custom(format_args!("a texture {problem}")))
    }
}

impl PartialEq for Texture {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for Texture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Texture({:?})", self.0.name)
    }
}

fn check_size(UVec2 { x: width, y: height }: UVec2) -> Result<(), String> {
    let (side, all) = (limits::TEXTURE_SIDE, limits::TEXTURE_PIXELS);
    match width.max(height) <= side && (1..=all).contains(&(u64::from(width) * u64::from(height))) {
        true => Ok(()),
        false => Err(format!("is {width} × {height} pixels; the most is {side} along a side, and {all} in all")),
    }
}

fn explain(error: ImageError) -> String {
    match error {
        ImageError::Unsupported(_) => "is not a PNG or a JPEG picture".to_owned(),
        other => format!("is damaged or cut short: {:.200}", other.to_string().trim()),
    }
}

/// Reads no more than a picture's header.
fn open(bytes: &[u8]) -> Result<impl ImageDecoder, String> {
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(|error| error.to_string())?;
    reader.no_limits();
    let decoder = reader.into_decoder().map_err(explain)?;
    check_size(decoder.dimensions().into()).map(|()| decoder)
}

impl Texture {
    fn new(name: &str, contents: Contents) -> Self {
        Self(Arc::new(Picture { name: name.to_owned(), contents, frames: UVec2::ONE, mean: OnceLock::new() }))
    }

    /// Reads a PNG or JPEG file. A photograph is turned as its EXIF data say.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::read(path.as_ref()).map_err(|problem| Invalid::new("texture", problem))?)
    }

    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let name = path.display().to_string();
        let pixels = text::read_file(path).map_err(|error| format!("cannot be read: {error}")).and_then(|bytes| {
            let mut decoder = open(&bytes)?;
            let orientation = decoder.orientation().map_err(explain)?;
            let mut picture = DynamicImage::from_decoder(decoder).map_err(explain)?;
            picture.apply_orientation(orientation);
            Ok(picture.into_rgba8())
        });
        Ok(Self::new(&name, Contents::Pixels(pixels.map_err(|problem| format!("{name:.200} {problem}"))?)))
    }

    /// One of red, green, blue and alpha, row by row from the top left.
    pub fn from_pixels(size: UVec2, pixels: &[[u8; 4]]) -> Result<Self> {
        check_size(size).map_err(|problem| Invalid::new("texture", problem))?;
        let count = size.element_product() as usize;
        check::that(pixels.len() == count, "texture", format_args!("needs {count} pixels, not {}", pixels.len()))?;
        let image = RgbaImage::from_fn(size.x, size.y, |x, y| pixels[(y * size.x + x) as usize].into());
        Ok(Self::new("pixels", Contents::Pixels(image)))
    }

    pub(super) fn generated(name: &str, image: RgbaImage, frames: UVec2) -> Self {
        Self(Arc::new(Picture {
            name: name.to_owned(),
            contents: Contents::Pixels(image),
            frames,
            mean: OnceLock::new(),
        }))
    }

    /// A picture that a model refers to by `name`. Its alpha is not used.
    pub(crate) fn of_model(name: &str, bytes: Result<Vec<u8>, String>) -> Result<Self, String> {
        let checked = bytes.and_then(|bytes| open(&bytes).map(drop).map(|()| bytes));
        let bytes = checked.map_err(|problem| format!("the texture {name:.200} {problem}"))?;
        Ok(Self::new(name, Contents::File(bytes, OnceLock::new())))
    }

    /// One that turns out to be damaged is white, and has a [`fault`](Self::fault) from then on.
    pub(crate) fn pixels(&self) -> Cow<'_, RgbaImage> {
        let (bytes, fault) = match &self.0.contents {
            Contents::Pixels(pixels) => return Cow::Borrowed(pixels),
            Contents::File(bytes, fault) => (bytes, fault),
        };
        let decoded = open(bytes).and_then(|decoder| DynamicImage::from_decoder(decoder).map_err(explain));
        let mut pixels = decoded.map(DynamicImage::into_rgba8).unwrap_or_else(|problem| {
            fault.get_or_init(|| format!("the texture {:.200} {problem}", self.0.name));
            RgbaImage::from_pixel(1, 1, [255; 4].into())
        });
        pixels.pixels_mut().for_each(|pixel| pixel[3] = 255);
        Cow::Owned(pixels)
    }

    pub(crate) fn fault(&self) -> Option<&String> {
        if let Contents::File(_, fault) = &self.0.contents { fault.get() } else { None }
    }

    /// The mean of its linear light times its alpha, over a sample of its pixels.
    pub(crate) fn mean(&self) -> Vec3 {
        const SAMPLES: u32 = 127;
        *self.0.mean.get_or_init(|| {
            let pixels = self.pixels();
            let light = |number: u32| {
                let place = (UVec2::new(number % SAMPLES, number / SAMPLES) * 2 + 1) * UVec2::from(pixels.dimensions())
                    / (2 * SAMPLES);
                let [red, green, blue, alpha] = pixels.get_pixel(place.x, place.y).0;
                Color([red, green, blue]).linear() * (f32::from(alpha) / 255.0)
            };
            (0..SAMPLES * SAMPLES).map(light).sum::<Vec3>() / (SAMPLES * SAMPLES) as f32
        })
    }

    pub(crate) fn frames(&self) -> UVec2 {
        self.0.frames
    }

    /// Tells it from every other that is alive.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }
}
