//! A whole world as data: its definitions, its handles and its state. docs/snapshots.md has the file's format.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::edit::Counts;
use super::snapshot::read_whole;
use super::timeline::SavedTrack;
use super::{ForceId, Snapshot, TrackId, World, WorldDef};
use crate::appearance::LookDef;
use crate::base::output::write_atomically;
use crate::base::registry::{Registry, Saved};
use crate::base::saving::shared;
use crate::base::{Error, Result, check};
use crate::forces::{ForceDef, ForceField, ForceKind};
use crate::{particles, rigid, soft};

const MAGIC: &[u8; 8] = b"PLIANTG\n";
const VERSION: u32 = 1;
/// The name of one that was not read from a file.
const UNNAMED: &str = "saved game";

/// Files hold these fields, and those of the definitions, by name. None may be renamed, and a new one needs a default.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Definitions {
    world: WorldDef,
    look: LookDef,
    added: Counts,
    rigid: rigid::saved::definitions::Definitions,
    forces: Saved<ForceId, ForceDef>,
    emitters: particles::saved::Definitions,
    soft: soft::saved::Definitions,
    tracks: Saved<TrackId, SavedTrack>,
}

/// All of a world: what a [`Snapshot`] has, and also every definition and handle. So it loads into any world, whatever that has gained
/// or lost, which suits both a save file and a rollback. Meshes and textures are shared with the world until it is written.
#[derive(Clone)]
pub struct SavedGame {
    name: String,
    definitions: Definitions,
    snapshot: Snapshot,
    /// The program's own, such as its score, to be kept in the same file.
    pub user_bytes: Vec<u8>,
}

impl std::fmt::Debug for SavedGame {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SavedGame({}, {} bytes of state)", self.name, self.snapshot.as_bytes().len())
    }
}

fn refusal(name: &str, problem: impl std::fmt::Display) -> Error {
    Error::Snapshot { name: name.to_owned(), problem: problem.to_string() }
}

impl SavedGame {
    /// Its file's contents.
    pub fn to_bytes(&self) -> Vec<u8> {
        let parts = (
            &self.definitions,
            serde_bytes::Bytes::new(self.snapshot.as_bytes()),
            serde_bytes::Bytes::new(&self.user_bytes),
        );
        let contents = shared::scope(|| rmp_serde::to_vec_named(&parts)).expect("MessagePack encodes every definition");
        [MAGIC, &VERSION.to_le_bytes()[..], &xxh3_128(&contents).to_le_bytes(), &contents].concat()
    }

    /// Takes what [`to_bytes`](Self::to_bytes) gave, and fails if any of it has changed.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::parse(UNNAMED.to_owned(), bytes)
    }

    /// Reads a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let bytes =
            read_whole(path.as_ref()).map_err(|error| refusal(&name, format_args!("cannot be read: {error}")))?;
        Self::parse(name, &bytes)
    }

    /// Writes a file. If that fails, any earlier file of the name is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), |file| file.write_all(&self.to_bytes()))
    }

    /// A file holds only the WGSL of a [`ForceField`]. This gives the forces that were made from `field` their CPU form again, which
    /// they need before it can be loaded.
    pub fn provide(&mut self, field: impl ForceField) {
        let (code, field) = (field.wgsl(), Arc::new(field) as Arc<dyn ForceField>);
        let Definitions { forces, emitters, soft, .. } = &mut self.definitions;
        for def in forces.things.iter_mut().map(|(_, def)| def).chain(emitters.forces_mut()).chain(soft.forces_mut()) {
            if let ForceKind::Custom(force) = &mut def.kind {
                force.take_up(&code, &field);
            }
        }
    }

    fn parse(name: String, bytes: &[u8]) -> Result<Self> {
        let header = bytes.strip_prefix(MAGIC).and_then(|rest| rest.split_first_chunk());
        let (version, rest) = header.ok_or_else(|| refusal(&name, "is not a saved game"))?;
        if let version @ (0 | 2..) = u32::from_le_bytes(*version) {
            return Err(refusal(&name, format_args!("is of version {version}, and this Pliant reads up to {VERSION}")));
        }
        let whole = rest.split_first_chunk().filter(|(sum, contents)| u128::from_le_bytes(**sum) == xxh3_128(contents));
        let (_, contents) = whole.ok_or_else(|| refusal(&name, "is damaged or cut short: its checksum is wrong"))?;
        let parts =
            shared::scope(|| rmp_serde::from_slice::<(_, serde_bytes::ByteBuf, serde_bytes::ByteBuf)>(contents));
        let (definitions, state, user_bytes) = parts.map_err(|error| {
            refusal(
                &name,
                format_args!(
                    "holds what this Pliant does not read, and may need a later one: {:.200}",
                    error.to_string()
                ),
            )
        })?;
        Ok(Self {
            definitions,
            snapshot: Snapshot::checked(name.clone(), state.into_vec())?,
            user_bytes: user_bytes.into_vec(),
            name,
        })
    }
}

impl World {
    /// All of it, but for the events, impacts and impulses that have not been drained. On the GPU path this waits, unless the state has
    /// been [fetched](Self::fetch).
    pub fn save_game(&mut self) -> Result<SavedGame> {
        let snapshot = self.snapshot()?;
        let definitions = Definitions {
            world: self.def.clone(),
            look: self.look.clone(),
            added: self.added,
            rigid: self.bodies.definitions(),
            forces: self.forces.save(|_, def| def.clone()),
            emitters: self.systems.particles.definitions(),
            soft: self.systems.soft.definitions(),
            tracks: self.track_definitions(),
        };
        Ok(SavedGame { name: UNNAMED.to_owned(), definitions, snapshot, user_bytes: Vec::new() })
    }

    /// Becomes the world that was saved, on the path that it is on. Every handle of that world names the same thing here, and what is
    /// added next gets the handle that it would have got there. If it is refused, nothing has changed. It does not wait.
    pub fn load_game(&mut self, saved: &SavedGame) -> Result<()> {
        let mut world = self.defined_as(saved).map_err(|error| match error {
            Error::Invalid(invalid) => {
                refusal(&saved.name, format_args!("has a definition that is refused: {invalid}"))
            }
            Error::StaleHandle => refusal(&saved.name, "is damaged: its handles do not fit each other"),
            other => other,
        })?;
        if self.backend.gpu().is_some() || !world.needs_gpu() {
            world.set_backend(self.backend.clone())?;
        }
        *self = world;
        Ok(())
    }

    /// A world on the CPU path, which shares with this one what is costly to make.
    fn defined_as(&self, SavedGame { definitions: saved, snapshot, .. }: &SavedGame) -> Result<Self> {
        let mut world = Self::new(saved.world.clone())?;
        world.set_look(saved.look.clone())?;
        world.added = saved.added;
        world.bodies.define(&saved.rigid, &self.bodies)?;
        world.forces = Registry::awaiting(&saved.forces).ok_or(Error::StaleHandle)?;
        for (_, def) in &saved.forces.things {
            def.validate()?;
            world.forces.insert(def.clone());
        }
        let systems = &mut world.systems;
        systems.particles.define(&saved.emitters, saved.world.step_rate)?;
        let reporting = systems.particles.emitters.iter().filter(|(_, state)| state.def.report_hits);
        reporting.into_iter().try_for_each(|(id, _)| systems.hits.open(id.name()))?;
        systems.soft.define(&saved.soft, &world.bodies, &self.systems.soft)?;
        if world.systems.soft.awaits_tearing() {
            world.tear_as(snapshot)?;
            check::that(!world.systems.soft.awaits_tearing(), "pins", "are not those of its points")?;
        }
        world.customs_are_stale = true;
        world.index_all_names();
        world.define_tracks(&saved.tracks)?;
        world.restore(snapshot)?;
        world.systems.soft.take_places(&saved.soft)?;
        world.systems.contacts.invalidate();
        world.prepare().map(|()| world)
    }
}
