//! Makes the textures that a scene names.

use std::path::{Path, PathBuf};

use crate::appearance::{PATTERN, PatternTable, Texture};
use crate::base::Invalid;
use crate::base::setting::{Codec, Nested, Parsed, Value};

#[derive(PartialEq)]
enum Origin {
    File(PathBuf),
    Pattern(PatternTable),
}

/// Makes each once, so that the things that wear it share it.
#[derive(Default)]
pub struct Textures(Vec<(Origin, Texture)>);

impl Textures {
    /// A file is looked for in `folder`.
    pub fn read(&mut self, value: &Value, folder: &Path) -> Parsed<Texture> {
        let origin = match value {
            Value::Text(word)
                if !folder.join(word).exists()
                    && Nested(&PATTERN).read(&Value::table([("pattern", word.as_str())])).is_ok() =>
            {
                return Err(Invalid::here(format_args!(
                    "there is no such file; the pattern is written {{ pattern = \"{word}\" }}"
                )));
            }
            Value::Text(file) => Origin::File(folder.join(file)),
            Value::Table(_) => Origin::Pattern(Nested(&PATTERN).read_checked(value)?),
            _ => return Err(value.mismatch("a file's name, or a table with a `pattern`")),
        };
        if let Some((_, texture)) = self.0.iter().find(|(known, _)| *known == origin) {
            return Ok(texture.clone());
        }
        let texture = match &origin {
            Origin::File(path) => Texture::read(path).map_err(Invalid::here)?,
            Origin::Pattern(table) => table.texture(),
        };
        self.0.push((origin, texture.clone()));
        Ok(texture)
    }
}
