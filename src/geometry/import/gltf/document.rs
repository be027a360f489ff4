//! A glTF file's JSON and the bytes that it points to. A buffer is fetched only when the shape needs it.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::path::Path;

use base64::Engine;
use serde_json::Value;

use super::json::{Buffer, Index, Object, Scene, Slice, View};
use super::{MAX_CORNERS, compression};
use crate::base::text;
use crate::geometry::import::read_named;

const GLB_HEADER_BYTES: u32 = 12;
/// The most numbers that may be read in all. Many accessors can name the same bytes, or none.
const MAX_NUMBERS: usize = 3 * MAX_CORNERS;

type Fetched = OnceCell<Result<Vec<u8>, String>>;

pub struct Document<'a> {
    root: Value,
    folder: &'a Path,
    /// The binary chunk of a GLB file.
    chunk: Option<Cow<'a, [u8]>>,
    buffers: Vec<Fetched>,
    /// The views that are compressed, once they have been decoded.
    decoded_views: Vec<Fetched>,
    numbers_read: Cell<usize>,
}

impl<'a> Document<'a> {
    /// Any other file that it names is in `folder`.
    pub fn new(bytes: &'a [u8], folder: &'a Path) -> Result<Self, String> {
        let (json, chunk) = if bytes.starts_with(b"glTF") { split_glb(bytes)? } else { (bytes.into(), None) };
        // Some programs pad the JSON with zeros, and not with spaces.
        let mut root: Value = serde_json::from_str(text::decode(&json).text.trim_end_matches('\0'))
            .map_err(|error| format!("its JSON is damaged or cut short: {error}"))?;
        normalize(&mut root);
        if root["asset"]["version"].as_str().is_some_and(|version| version.starts_with('1'))
            || root["nodes"].is_object()
        {
            return Err("is glTF 1: export it as glTF 2".to_owned());
        }
        let cells = |list: &str| vec![Fetched::new(); root[list].as_array().map_or(0, Vec::len)];
        let (buffers, decoded_views) = (cells(Buffer::LIST), cells(View::LIST));
        Ok(Self { root, folder, chunk, buffers, decoded_views, numbers_read: Cell::new(0) })
    }

    /// The scene that the file asks to show.
    pub fn default_scene(&self) -> Index<Scene> {
        Index::new(self.root["scene"].as_u64().unwrap_or(0) as usize)
    }

    pub fn count<T: Object>(&self) -> usize {
        self.root[T::LIST].as_array().map_or(0, Vec::len)
    }

    pub fn get<T: Object>(&self, index: Index<T>) -> Result<T, String> {
        let object = self.root[T::LIST].get(index.0).ok_or_else(|| format!("names {index}, which is not there"))?;
        T::deserialize(object).map_err(|error| format!("{index}: {:.200}", error.to_string()))
    }

    /// Counts numbers that are about to be read against the limit.
    pub fn reserve(&self, numbers: usize) -> Result<(), String> {
        self.numbers_read.set(self.numbers_read.get().saturating_add(numbers));
        if self.numbers_read.get() > MAX_NUMBERS { Err(format!("has more than {MAX_NUMBERS} numbers")) } else { Ok(()) }
    }

    /// A view's bytes, and their stride if it gives one. One that is compressed is decoded only if it has no fallback.
    pub fn view(&self, index: Index<View>) -> Result<(&[u8], Option<usize>), String> {
        let view = self.get(index)?;
        let bytes = self.slice(&view.slice).or_else(|missing| {
            let decode = || compression::decode_view(self, &view).unwrap_or(Err(missing));
            self.decoded_views[index.0].get_or_init(decode).as_deref().map_err(String::clone)
        });
        Ok((bytes.map_err(|problem| format!("{index}: {problem}"))?, view.byte_stride.filter(|&stride| stride > 0)))
    }

    pub fn slice(&self, slice: &Slice) -> Result<&[u8], String> {
        let bytes = self.buffer(slice.buffer)?.get(slice.byte_offset..).and_then(|rest| rest.get(..slice.byte_length));
        bytes.ok_or_else(|| format!("runs past the end of {}, which may be cut short", slice.buffer))
    }

    /// An image that is in the address itself, or in a file beside the model.
    pub fn image(&self, uri: &str) -> Result<Vec<u8>, String> {
        match uri.starts_with("data:") {
            true => fetch(uri, self.folder).map_err(|_| "is damaged".to_owned()),
            false => read_named(&percent_encoding::percent_decode_str(uri).decode_utf8_lossy(), self.folder),
        }
    }

    fn buffer(&self, index: Index<Buffer>) -> Result<&[u8], String> {
        if let Some(Ok(bytes)) = self.buffers.get(index.0).and_then(Fetched::get) {
            return Ok(bytes);
        }
        let Buffer { uri, extensions } = self.get(index)?;
        let Some(uri) = uri else {
            let is_placeholder = extensions.iter().flatten().any(|(_, extension)| extension["fallback"] == true);
            let chunk = self.chunk.as_deref().filter(|_| index.0 == 0 && !is_placeholder);
            return chunk.ok_or_else(|| format!("{index} has no `uri`, and is no binary chunk"));
        };
        self.buffers[index.0].get_or_init(|| fetch(&uri, self.folder)).as_deref().map_err(String::clone)
    }
}

/// Makes integers of whole numbers that are written as decimals, and drops the fields that are null.
fn normalize(value: &mut Value) {
    match value {
        Value::Number(number) => {
            let is_count = |decimal: &f64| f64::from(*decimal as u32).to_bits() == decimal.to_bits();
            if let Some(count) = number.as_f64().filter(is_count) {
                *number = (count as u32).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(normalize),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(normalize);
        }
        _ => {}
    }
}

type Chunks<'a> = (Cow<'a, [u8]>, Option<Cow<'a, [u8]>>);

/// The JSON chunk, and the binary one.
fn split_glb(bytes: &[u8]) -> Result<Chunks<'_>, String> {
    // `gltf` subtracts the header from the stated length without a check, and takes bytes past that length for a chunk.
    let length = bytes.get(8..).and_then(<[u8]>::first_chunk).map(|&length| u32::from_le_bytes(length));
    let stated = length.filter(|&length| length >= GLB_HEADER_BYTES).and_then(|length| bytes.get(..length as usize));
    let stated = stated.ok_or("is cut short")?;
    match gltf::Glb::from_slice(bytes).or_else(|_| gltf::Glb::from_slice(stated)) {
        Ok(glb) => Ok((glb.json, glb.bin)),
        Err(gltf::Error::Binary(gltf::binary::Error::Version(1))) => Err("is glTF 1: export it as glTF 2".to_owned()),
        Err(error) => Err(format!("{:.300}", error.to_string())),
    }
}

/// A buffer that is in the address itself, or in a file beside the model.
fn fetch(uri: &str, folder: &Path) -> Result<Vec<u8>, String> {
    if let Some((_, encoded)) = uri.strip_prefix("data:").and_then(|data| data.split_once(";base64,")) {
        return base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT
            .decode(encoded)
            .map_err(|error| format!("a buffer is damaged: {error}"));
    }
    let path = folder.join(&*percent_encoding::percent_decode_str(uri).decode_utf8_lossy());
    text::read_file(&path)
        .map_err(|error| format!("its buffer {:.200} cannot be read: {error}", path.display().to_string()))
}
