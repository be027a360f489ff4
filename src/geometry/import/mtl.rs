//! The material libraries of an OBJ file. Only each material's `Kd` and `map_Kd` are read.

use std::path::Path;

use glam::{Vec2, Vec3};
use rustc_hash::FxHashMap;

use super::words::{decimal, words};
use super::{named_texture, read_named};
use crate::appearance::Texture;
use crate::base::text;
use crate::geometry::paint::BaseColor;

#[derive(Clone)]
pub struct Material {
    color: Option<Vec3>,
    file: Option<String>,
    /// What its texture coordinates are multiplied by, and what is then added.
    pub scale: Vec2,
    pub offset: Vec2,
}

impl Default for Material {
    fn default() -> Self {
        Self { color: None, file: None, scale: Vec2::ONE, offset: Vec2::ZERO }
    }
}

/// A statement's first word, and the rest of it without quotes.
pub fn split(statement: &str) -> (&str, &str) {
    let statement = statement.trim_matches(|letter: char| letter.is_whitespace() || letter.is_control());
    let (word, rest) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
    (word, rest.trim_start().trim_matches('"'))
}

impl Material {
    /// Reads what follows `map_Kd`: options, and then a file's name, which may have spaces.
    fn set_map(&mut self, mut rest: &str) {
        while let (option, after) = split(rest)
            && option.starts_with('-')
            && !after.is_empty()
        {
            let mut numbers = Vec::new();
            rest = after;
            loop {
                let (word, after) = split(rest);
                numbers.push(decimal::<f32>(word).filter(|number| number.is_finite()));
                rest = after;
                if decimal::<f32>(split(rest).0).is_none() {
                    break;
                }
            }
            let pair =
                |default| Vec2::from_array([0, 1].map(|axis| numbers.get(axis).copied().flatten().unwrap_or(default)));
            match option {
                "-s" => self.scale = pair(1.0),
                "-o" => self.offset = pair(0.0),
                _ => {}
            }
        }
        self.file = Some(rest.to_owned()).filter(|file| !file.is_empty());
    }
}

pub struct Library<'a> {
    folder: &'a Path,
    materials: FxHashMap<String, Material>,
    /// By the name of their file.
    textures: FxHashMap<String, Option<Texture>>,
    /// Why a library could not be read.
    pub missing: Option<String>,
}

impl<'a> Library<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, materials: FxHashMap::default(), textures: FxHashMap::default(), missing: None }
    }

    /// Reads what follows `mtllib`: one file's name, which may have spaces, or else several.
    pub fn read(&mut self, names: &str) {
        let files = read_named(names, self.folder).map(|bytes| vec![bytes]).or_else(|problem| {
            let each: Result<_, _> = words(names).map(|name| read_named(name, self.folder)).collect();
            each.map_err(|_| format!("the material library {names:.200} {problem}"))
        });
        match files {
            Ok(files) => files.iter().for_each(|bytes| self.parse(&text::decode(bytes).text)),
            Err(problem) => self.missing = Some(problem),
        }
    }

    fn parse(&mut self, text: &str) {
        let mut current = None;
        for (word, rest) in text.lines().map(split) {
            match (word.to_ascii_lowercase().as_str(), &mut current) {
                ("newmtl", _) => current = Some(self.materials.entry(rest.to_owned()).or_default()),
                ("kd", Some(material)) => {
                    let levels =
                        Vec::from_iter(words(rest).map_while(decimal::<f32>).filter(|level| level.is_finite()));
                    let color = (!levels.is_empty()).then(|| [0, 1, 2].map(|channel| levels[channel % levels.len()]));
                    material.color = color.map(|color| Vec3::from_array(color).clamp(Vec3::ZERO, Vec3::ONE));
                }
                ("map_kd", Some(material)) => material.set_map(rest),
                _ => {}
            }
        }
    }

    pub fn material(&self, name: &str) -> Material {
        self.materials.get(name).cloned().unwrap_or_default()
    }

    /// Programs write any `Kd` beside a texture, so that counts only without one.
    pub fn base_color(&mut self, material: &Material, warnings: &mut Vec<String>) -> BaseColor {
        let texture = material.file.as_ref().and_then(|file| {
            let read = || named_texture(file, self.folder).map_err(|warning| warnings.push(warning)).ok();
            self.textures.entry(file.clone()).or_insert_with(read).clone()
        });
        BaseColor { factor: material.color.filter(|_| texture.is_none()), texture }
    }
}
