//! Reads `[[animate]]`, and adds its tracks to a world.

use super::node::{Node, Read};
use super::things::{Def, Thing};
use crate::base::setting::{Codec, Nested, Value, path};
use crate::base::{Invalid, Result};
use crate::geometry::Shape;
use crate::rigid::Motion;
use crate::world::{TRACK, TrackDef, World};

/// When a track enters a world.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Never: it stays with the scene.
    Camera,
    /// Straight after the rigid bodies, so that joints and pins take hold of a body where its track starts it.
    Pose,
    Other,
}

#[derive(Clone)]
pub struct SceneTrack {
    pub def: TrackDef,
    pub role: Role,
}

/// The name of the thing that `path` moves, if it leads to a position or a rotation.
fn moved_by(path: &str) -> Option<&str> {
    let whole = path.strip_suffix(['0', '1', '2']).and_then(|rest| rest.strip_suffix('.')).unwrap_or(path);
    whole.strip_suffix(".position").or(whole.strip_suffix(".rotation"))
}

/// The same fault, seen from the top of the scene.
pub fn in_track(index: usize, invalid: Invalid) -> Invalid {
    invalid.under(index).under(path::ANIMATE)
}

/// Reads every track from `scene`, which is the value of `root`. A body that one moves is kinematic unless it says otherwise.
pub fn read(root: &Node, scene: &Value, things: &mut [Thing]) -> Read<Vec<SceneTrack>> {
    let defs = scene.read_key(path::ANIMATE, |list| list.read_items(|table| Nested(&TRACK).read_checked(table)));
    let defs = defs.map_err(|invalid| root.blame(invalid))?.unwrap_or_default();
    let mut bodies = rustc_hash::FxHashMap::from_iter(things.iter_mut().filter_map(|thing| match &mut thing.def {
        Def::Body(def, _) => Some((thing.named.name.as_str(), def)),
        _ => None,
    }));
    let mut role_of = |path: &str| {
        if path.split('.').next() == Some(path::CAMERA) {
            return Role::Camera;
        }
        let name = moved_by(path).map(|name| if bodies.contains_key(name) { name } else { path::family(name) });
        let Some(body) = name.and_then(|name| bodies.get_mut(name)) else { return Role::Other };
        if !matches!(body.shape, Shape::Plane { .. }) {
            body.motion.get_or_insert(Motion::Kinematic);
        }
        Role::Pose
    };
    Ok(defs.into_iter().map(|def| SceneTrack { role: role_of(&def.path), def }).collect())
}

impl super::Scene {
    pub(super) fn add_tracks(&self, world: &mut World, role: Role) -> Result<()> {
        let mut tracks = self.tracks.iter().enumerate().filter(|(_, track)| track.role == role);
        tracks.try_for_each(|(index, track)| {
            let outcome = world.add_track(track.def.clone()).map(drop);
            outcome.map_err(|error| self.located(error, |invalid| self.root.blame(in_track(index, invalid))))
        })
    }

    /// Each name that its camera follows at some time, and the key that gives it.
    pub(super) fn followed_names(&self) -> impl Iterator<Item = (String, &str)> {
        let tracks = self.tracks().enumerate().filter(|(_, track)| track.path == "camera.follow");
        let keys = tracks.flat_map(|(index, track)| {
            let names = track.values.iter().enumerate();
            names.filter_map(move |(key, name)| {
                Some((format!("{}.{index}.values.{key}", path::ANIMATE), name.as_str()?))
            })
        });
        self.camera.follow.iter().map(|name| ("camera.follow".to_owned(), name.as_str())).chain(keys)
    }

    /// What its `[[animate]]` tables say, in their order. Those of the camera are among them, though a world does not get them.
    pub fn tracks(&self) -> impl Iterator<Item = &TrackDef> {
        self.tracks.iter().map(|track| &track.def)
    }

    /// The same scene, with `track` in place of the one that has its path, or else after the others.
    pub fn with_track(&self, track: &TrackDef) -> Result<Self> {
        let index = self.tracks().position(|own| own.path == track.path);
        let Value::Table(keys) = Nested(&TRACK).write(track) else { return Ok(self.clone()) };
        let old = Nested(&TRACK).write(index.map_or(&TrackDef::default(), |index| &self.tracks[index].def));
        let changed = keys.iter().filter(|(key, value)| old.get(key) != Some(value));
        let index = index.unwrap_or(self.tracks.len());
        let set =
            |(key, value): &(String, Value)| super::Override::new(format!("{}.{index}.{key}", path::ANIMATE), value);
        self.with(&changed.map(set).collect::<Vec<_>>())
    }
}
