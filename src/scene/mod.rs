//! Scene files: TOML in, a world out, and every mistake named by its file, line and key.

mod body;
mod body_names;
mod built_in;
mod camera;
mod emitter;
mod joints;
mod named_copies;
mod names;
mod node;
mod overrides;
#[cfg(feature = "viewer")]
mod own_mesh;
mod parents;
#[cfg(test)]
mod reference;
mod rewrite;
mod root;
mod scale;
mod schema;
mod shapes;
mod shot;
mod soft;
#[cfg(test)]
mod tests;
mod textures;
mod things;
mod tracks;
mod world;
mod write;

use std::path::{Path, PathBuf};

use body_names::ThingNames;
#[cfg(feature = "viewer")]
pub(crate) use built_in::thumbnail;
pub use camera::Camera;
use camera::{CameraTable, CameraTrack};
use node::{Fault, Node, Place, Read};
pub use overrides::Override;
#[cfg(feature = "viewer")]
pub(crate) use own_mesh::OwnMesh;
use root::ROOT;
use shapes::Shapes;
pub use shot::Shot;
use things::{Def, Thing};
use toml_writer::ToTomlKey;
use tracks::{Role, SceneTrack, in_track};
use world::WorldTable;

use crate::appearance::LookDef;
use crate::base::setting::{Codec, Text, Value, path};
use crate::base::{Error, Invalid, Result, SceneError, text};
use crate::geometry::TriMesh;
use crate::world::World;

/// A scene that has been read and checked. It can make any number of worlds.
#[derive(Clone)]
pub struct Scene {
    source: Source,
    root: Node,
    about: String,
    world: WorldTable,
    camera: CameraTable,
    look: LookDef,
    things: Vec<Thing>,
    tracks: Vec<SceneTrack>,
    camera_tracks: Vec<CameraTrack>,
}

/// What a scene was read from.
#[derive(Clone)]
struct Source {
    name: String,
    text: String,
    /// What the files that it names are relative to.
    folder: PathBuf,
    /// The file, unless it is built in or was given as text.
    file: Option<PathBuf>,
    overrides: Vec<Override>,
}

impl Source {
    fn new(name: &str, text: String, overrides: &[Override]) -> Self {
        Self { name: name.to_owned(), text, folder: PathBuf::new(), file: None, overrides: overrides.to_vec() }
    }

    fn error(&self, Fault { place, key, problem }: Fault) -> Error {
        const EXCERPT_CHARS: usize = 100;
        let at = |byte: usize, below: usize| {
            let line = self.text.bytes().take(byte).filter(|&byte| byte == b'\n').count() + below;
            (self.name.clone(), Some(line + 1), self.text.lines().nth(line).unwrap_or_default().trim())
        };
        let (source_name, line, excerpt) = match place {
            Place::Override(number) => (format!("--set {:.200}", self.overrides[number].to_string()), None, ""),
            Place::Byte(byte) => at(byte, 0),
            Place::InText { byte, line } => {
                // A line break right after the opening quotes is not part of the string.
                let rest = self.text.get(byte..).unwrap_or_default();
                let long = rest.strip_prefix("\"\"\"").or(rest.strip_prefix("'''"));
                at(byte, long.map_or(0, |rest| line - usize::from(!rest.starts_with(['\r', '\n']))))
            }
        };
        let excerpt = excerpt.chars().take(EXCERPT_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect();
        SceneError { source_name, line, key, problem, excerpt }.into()
    }
}

fn unreadable(name: &str, line: Option<usize>, problem: impl std::fmt::Display) -> Error {
    SceneError {
        source_name: name.to_owned(),
        line,
        key: String::new(),
        problem: problem.to_string(),
        excerpt: String::new(),
    }
    .into()
}

fn read_text(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    match text::read_file(path).map(|bytes| text::decode(&bytes)) {
        Ok(text::Decoded { text, damaged_line: None }) => Ok(text),
        Ok(damaged) => Err(unreadable(&name, damaged.damaged_line, "this is not UTF-8 or UTF-16 text")),
        Err(error) => Err(unreadable(&name, None, format_args!("cannot be read: {error}"))),
    }
}

/// Reads a TOML file that is no scene. A value that `read` finds invalid is given its line.
pub(crate) fn read_document<T>(path: &Path, read: impl FnOnce(&Value) -> Result<T>) -> Result<T> {
    let source = Source::new(&path.display().to_string(), read_text(path)?, &[]);
    let root = Node::parse(&source.text).map_err(|fault| source.error(fault))?;
    read(&root.to_value()).map_err(|error| match error {
        Error::Invalid(invalid) => source.error(root.blame(invalid)),
        other => other,
    })
}

impl Scene {
    /// Opens a TOML file; or else the built-in scene of that name. Given a mesh file, it drops that on a floor.
    pub fn open(path: impl AsRef<Path>, overrides: &[Override]) -> Result<Self> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let folder = path.parent().unwrap_or(Path::new(""));
        if !path.is_file() && path.extension().is_none() && folder.as_os_str().is_empty() {
            return Self::built_in(&name, overrides);
        }
        let text = match TriMesh::can_load(path) {
            true => built_in::around_mesh(path)?,
            false => read_text(path)?,
        };
        Self::from_source(Source {
            folder: folder.to_owned(),
            file: Some(path.to_owned()),
            ..Source::new(&name, text, overrides)
        })
    }

    /// One of the scenes that the library carries.
    pub fn built_in(name: &str, overrides: &[Override]) -> Result<Self> {
        let Some((name, text)) =
            built_in::SCENES.iter().chain(built_in::RELEASED).find(|(known, _)| known.eq_ignore_ascii_case(name))
        else {
            let hint = text::suggest(name, &Self::built_in_names().collect::<Vec<_>>());
            return Err(unreadable(name, None, format_args!("there is no such file or built-in scene; {hint}")));
        };
        Self::from_source(Source::new(name, (*text).to_owned(), overrides))
    }

    /// The built-in scene of its name as the release had it, if that has other things. A snapshot of then fits that one.
    pub fn as_released(&self) -> Option<Result<Self>> {
        let (name, text) = built_in::RELEASED.iter().find(|(name, _)| self.file().is_none() && *name == self.name())?;
        Some(Self::from_source(Source::new(name, (*text).to_owned(), self.overrides())))
    }

    /// Reads a scene from text. The files that it names are relative to the current folder.
    pub fn parse(text: &str, overrides: &[Override]) -> Result<Self> {
        let text = text::decode(text.as_bytes()).text;
        Self::from_source(Source::new("scene", text, overrides))
    }

    /// Reads a scene from a table of its keys. A mistake is placed in the TOML that the table prints as.
    pub fn from_value(table: &Value, overrides: &[Override]) -> Result<Self> {
        let Value::Table(entries) = table else { return Err(table.mismatch("a table").under("scene").into()) };
        let lines = entries.iter().map(|(key, value)| format!("{} = {value}\n", key.to_toml_key()));
        let inline = Source::new("scene", lines.collect(), &[]);
        Self::parse(&write::document(&Node::parse(&inline.text).map_err(|fault| inline.error(fault))?), overrides)
    }

    /// Reads a scene from text whose files are in `folder`.
    pub(crate) fn parse_in(text: &str, folder: &Path) -> Result<Self> {
        Self::from_source(Source { folder: folder.to_owned(), ..Source::new("scene", text.to_owned(), &[]) })
    }

    /// The names of the built-in scenes. The first is the default.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        built_in::SCENES.iter().map(|(name, _)| *name)
    }

    /// The name of each built-in scene, and what it shows.
    pub fn built_in_list() -> impl Iterator<Item = (&'static str, String)> {
        let about = |text: &str| Some(Node::parse(text).ok()?.get("about")?.text()?.to_owned());
        built_in::SCENES.iter().map(move |(name, text)| (*name, about(text).unwrap_or_default()))
    }

    /// Reads text that the engine has written, whose files are in `folder`.
    #[cfg(feature = "viewer")]
    pub(crate) fn made(name: &str, text: String, folder: &Path) -> Result<Self> {
        Self::from_source(Source { folder: folder.to_owned(), ..Source::new(name, text, &[]) })
    }

    /// What the files that it names are relative to.
    #[cfg(feature = "viewer")]
    pub(crate) fn folder(&self) -> &Path {
        &self.source.folder
    }

    /// What it says of its camera.
    #[cfg(feature = "viewer")]
    pub(crate) fn given_camera(&self) -> CameraTable {
        self.camera.clone()
    }

    /// The values that have been replaced in it.
    pub fn overrides(&self) -> &[Override] {
        &self.source.overrides
    }

    fn from_source(source: Source) -> Result<Self> {
        let scene = Self::read(&source).map_err(|fault| source.error(fault))?;
        let Some(factor) = scene.world.scale.filter(|&factor| factor != 1.0) else { return Ok(scene) };
        // Its text and its overrides stay those of the scale 1.
        let scaled =
            Source { overrides: [source.overrides.clone(), scene.changes_to_scale(factor)].concat(), ..source };
        let at_key =
            |fault: Fault| scene.root.blame(Invalid::new("world.scale", format!("{}: {}", fault.key, fault.problem)));
        let Self { things, tracks, .. } = Self::read(&scaled).map_err(|fault| scene.source.error(at_key(fault)))?;
        Ok(Self { things, tracks, ..scene })
    }

    fn read(source: &Source) -> Read<Self> {
        let mut root = Node::parse(&source.text)?;
        for (number, change) in source.overrides.iter().enumerate() {
            change.apply(&mut root, Place::Override(number))?;
        }
        let scene = root.to_value();
        let locate = |invalid| root.blame(invalid);
        ROOT.read(&scene).map_err(locate)?;
        let about = scene.read_key("about", |about| Text.read(about)).map_err(locate)?.unwrap_or_default();
        let world = scene.read_key(path::WORLD, WorldTable::read).map_err(locate)?.unwrap_or_default();
        let camera = scene.read_key(path::CAMERA, CameraTable::read).map_err(locate)?.unwrap_or_default();
        let look = scene.read_key(path::LOOK, LookDef::read).map_err(locate)?.unwrap_or_default();
        let mut things = things::read(&root, &scene, &mut Shapes::new(&source.folder))?;
        let tracks = tracks::read(&root, &scene, &mut things)?;
        let mut camera_tracks = Vec::new();
        for (index, track) in tracks.iter().enumerate().filter(|(_, track)| track.role == Role::Camera) {
            let track = CameraTrack::new(&track.def, &camera, &camera_tracks);
            camera_tracks.push(track.map_err(|invalid| locate(in_track(index, invalid)))?);
        }
        Ok(Self { about, world, camera, look, things, tracks, camera_tracks, source: source.clone(), root })
    }

    /// The file or built-in scene that it came from.
    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// The file that it was read from, if any.
    pub fn file(&self) -> Option<&Path> {
        self.source.file.as_deref()
    }

    /// The same scene with more of its values replaced.
    pub fn with(&self, overrides: &[Override]) -> Result<Self> {
        Self::from_source(Source { overrides: [&self.source.overrides, overrides].concat(), ..self.source.clone() })
    }

    /// Its text, with its overrides in place. Comments, order and layout are kept, and files are named as they were.
    pub fn to_toml(&self) -> String {
        rewrite::document(&self.source.text, &self.root).unwrap_or_else(|_| write::document(&self.root))
    }

    /// What it says that it shows.
    pub fn about(&self) -> &str {
        &self.about
    }

    /// How long it asks to be run (s).
    pub fn duration(&self) -> Option<f64> {
        self.world.duration
    }

    /// A world at the scene's start, on the CPU path.
    pub fn build(&self) -> Result<World> {
        let mut world = World::new(self.world.def.clone())?;
        world.set_look(self.look.clone())?;
        let mut names = ThingNames::default();
        let in_thing = |thing: &Thing, error| self.located(error, |invalid| thing.named.blame(&self.root, invalid));
        let in_table = |table, error| self.located(error, |invalid| self.root.blame(invalid.under(table)));
        let (rigid, others) =
            self.things.split_at(self.things.partition_point(|thing| matches!(thing.def, Def::Body(..))));
        for thing in rigid {
            thing.add(&mut world, &mut names).map_err(|error| in_thing(thing, error))?;
        }
        for thing in rigid {
            thing.set_route(&mut world, &names.bodies).map_err(|error| in_thing(thing, error))?;
        }
        self.add_tracks(&mut world, Role::Pose)?;
        for thing in others {
            thing.add(&mut world, &mut names).map_err(|error| in_thing(thing, error))?;
        }
        for (key, name) in self.followed_names() {
            shot::followed(&world, name).map_err(|invalid| self.source.error(self.root.blame(invalid.under(key))))?;
        }
        if let Some(region) = &self.world.region {
            let region = region.resolve(&names.bodies).map_err(|invalid| in_table(path::WORLD, invalid.into()))?;
            world.set_active_region(Some(region)).map_err(|error| in_table(path::WORLD, error))?;
        }
        self.add_tracks(&mut world, Role::Other)?;
        Ok(world)
    }

    /// Gives an error about a value the file and the line that `locate` finds for it.
    fn located(&self, error: Error, locate: impl FnOnce(Invalid) -> Fault) -> Error {
        match error {
            Error::Invalid(invalid) => self.source.error(locate(invalid)),
            other => other,
        }
    }
}
