//! The keys at the top level of a scene.

use std::sync::LazyLock;

use super::camera::CAMERA;
use super::names::Kind;
use crate::appearance::look_form;
use crate::base::setting::{Form, Setting, Table, path};
use crate::forces::FORCE;
use crate::particles::EMITTER;
use crate::rigid::keys::{BODY, JOINT, SPRING, VEHICLE};
use crate::soft::SOFT;
use crate::world::{TRACK, WORLD};

/// Every other table can be reached from this one's outline.
pub static ROOT: LazyLock<Table<()>> = LazyLock::new(|| {
    let single = [
        Setting::scene_only("about", Form::Text).doc("a line that describes the scene"),
        Setting::scene_only(path::WORLD, WORLD.form()).doc("what holds for everything"),
        Setting::scene_only(path::CAMERA, CAMERA.form()).doc("where it is seen from"),
        Setting::scene_only(path::LOOK, look_form()).doc("its [sky, sun and floor](looks.md); a word is a `kind`"),
    ];
    let tracks = Setting::scene_only(path::ANIMATE, Form::List(Box::new(TRACK.form()), 0..=usize::MAX))
        .doc("settings that change with time");
    Table::new("scene", (), single.into_iter().chain(Kind::ALL.map(list_of)).chain([tracks]))
});

fn list_of(kind: Kind) -> Setting<()> {
    let (item, doc) = match kind {
        Kind::Body => (BODY.form(), "rigid bodies"),
        Kind::Spring => (SPRING.form(), "springs between rigid bodies"),
        Kind::Joint => (JOINT.form(), "ball joints and hinges"),
        Kind::Vehicle => (VEHICLE.form(), "rigid bodies on wheels"),
        Kind::Force => (FORCE.form(), "generators that act on everything"),
        Kind::Emitter => (EMITTER.form(), "sources of particles"),
        Kind::Soft => (SOFT.form(), "soft bodies"),
    };
    Setting::scene_only(kind.key(), Form::List(Box::new(item), 0..=usize::MAX)).doc(doc)
}
