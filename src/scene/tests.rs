//! Walks every declared setting, through the reader and through a running world.

use std::collections::BTreeSet;

use super::node::Node;
use super::root::ROOT;
use super::{Override, Scene};
use crate::base::setting::{EditClass, Form, Key, Outline, Value};
use crate::{Error, TrackDef, World};

/// Has every table but `animate`, and every kind of each but shapes.
const EVERYTHING: &str = "
world = { active_region = { center = 'crate', radius = 50 } }
camera = {}
look = {}
joint = [
    { name = 'socket', kind = 'ball', a = 'crate', anchor = [0, 9, 0] },
    { name = 'axle', kind = 'hinge', a = 'wheel', anchor = [4, 8, 0], axis = [0, 0, 1], motor = { speed = 1, torque = 5 } },
    { name = 'rail', kind = 'slider', a = 'chassis', anchor = [0, 0, 0], axis = [1, 0, 0], motor = { speed = 1, torque = 5 } },
]
spring = { name = 'coil', a = 'crate', b = 'wheel', stiffness = 10 }
vehicle = { name = 'car', body = 'chassis', wheels = { position = [0, -0.5, 0] }, plan = { time = 1 } }
force = [
    { name = 'bang', kind = 'burst', speed = 1, time = 9 },
    { name = 'swirl', kind = 'vortex' },
    { name = 'breeze', kind = 'wind' },
    { name = 'well', kind = 'attractor', strength = 1 },
    { name = 'own', kind = 'wgsl', code = 'return position;', enabled = false },
]
body = [
    { name = 'crate', shape = { kind = 'box', size = 1 }, position = [0, 8, 0] },
    { name = 'wheel', shape = { kind = 'box', size = 1 }, position = [4, 8, 0] },
    { name = 'chassis', shape = { kind = 'box', size = 1 }, position = [8, 8, 0] },
    { name = 'tourist', shape = { kind = 'box', size = 1 }, position = [12, 8, 0], route = { waypoints = 'crate', speed = 1 } },
]
[[emitter]]
name = 'spray'
count = 8
spawn_delay = 0.01
lifetime = 3
velocity = [0, 1, 0]
position = [0, 20, 0]
forces = 'wind'
repeat = { count = [2, 1, 1], spacing = [1, 0, 0] }
[[emitter]]
name = 'tap'
count = 8
position = [0, 30, 0]
liquid = {}
[[emitter]]
name = 'glint'
count = 8
parent = { emitter = 'shell' }
texture = { pattern = 'star' }
[[emitter]]
name = 'shell'
count = 1
[[soft]]
name = 'cord'
shape = { kind = 'rope', from = [0, 0, 0], to = [1, 0, 0], points = 4 }
pins = { points = 0 }
loads = { points = 3, force = [0, -1, 0] }
cuts = { time = 100 }
forces = 'vortex'
[[soft]]
name = 'jelly'
shape = { kind = 'sphere', radius = 1, subdivisions = 1 }
position = [0, -8, 0]
support = [
    'springs-all-pairs', 'springs-farthest', 'springs-selective', 'shape-fixed', 'shape-rotating', 'shape-clusters',
    'pressure-constant', 'pressure-box', 'pressure-axes', 'pressure-gas',
]
[[soft]]
name = 'solid'
shape = { kind = 'box', size = 1, resolution = 2 }
position = [8, -8, 0]
support = [{ method = 'tetrahedra', resolution = 1 }, { method = 'hexahedra', resolution = 1 }]
";

/// The table, kind and name of a key.
type KeyId = (&'static str, &'static str, &'static str);

/// The path of each key in [`EVERYTHING`], where that first has its table and kind.
#[derive(Default)]
struct Walk {
    seen: BTreeSet<KeyId>,
    keys: Vec<(String, Key)>,
}

impl Walk {
    fn everything() -> Vec<(String, Key)> {
        let scene = Node::parse(EVERYTHING).unwrap().to_value();
        let mut walk = Self::default();
        let mut declared = BTreeSet::new();
        for key in &ROOT.outline().shared.keys {
            if key.name == "animate" {
                continue;
            }
            let Some(outline) = key.form.table() else { continue };
            declare(outline, &mut declared);
            for table in scene.get(key.name).unwrap().items() {
                walk.visit(table.get("name").and_then(Value::as_str).unwrap_or(key.name), outline, table);
            }
        }
        assert_eq!(declared.difference(&walk.seen).collect::<Vec<_>>(), [&("", "", ""); 0], "the scene lacks these");
        walk.keys
    }

    fn visit(&mut self, path: &str, outline: &Outline, table: &Value) {
        let word = outline.tag.and_then(|tag| table.get(tag).unwrap_or(table).as_str());
        let kind = outline.kinds.iter().filter(|kind| Some(kind.word) == word);
        for (word, key) in keys(outline, kind) {
            let path = format!("{path}.{}", key.name);
            let lacks_texture = ["frames", "frame_rate", "twirl"].contains(&key.name) && table.get("texture").is_none();
            if !lacks_texture && self.seen.insert((outline.name, word, key.name)) {
                self.keys.push((path.clone(), key.clone()));
            }
            let (Some(inner), Some(given)) = (inner_table(key), table.get(key.name)) else { continue };
            for (index, item) in given.items().iter().enumerate() {
                let path = if let Form::List(..) = key.form { format!("{path}.{index}") } else { path.clone() };
                self.visit(&path, inner, item);
            }
        }
    }
}

/// The shared keys of a table and those of some of its kinds, each with its kind's word.
fn keys<'a>(
    outline: &'a Outline,
    kinds: impl Iterator<Item = &'a crate::base::setting::KindOutline>,
) -> impl Iterator<Item = (&'static str, &'a Key)> {
    let own = kinds.flat_map(|kind| kind.own.keys.iter().map(|key| (kind.word, key)));
    outline.shared.keys.iter().map(|key| ("", key)).chain(own)
}

/// A shape counts as one value.
fn inner_table(key: &Key) -> Option<&Outline> {
    key.form.table().filter(|table| table.name != "shape")
}

fn declare(outline: &Outline, declared: &mut BTreeSet<KeyId>) {
    for (word, key) in keys(outline, outline.kinds.iter()) {
        declared.insert((outline.name, word, key.name));
        inner_table(key).into_iter().for_each(|inner| declare(inner, declared));
    }
}

/// Two values of a form. At least one is not a setting's default.
fn samples(form: &Form) -> [Value; 2] {
    match form {
        Form::Switch => [true.into(), false.into()],
        Form::Number(range) if *range.start() >= 1.0 => [1.25, 1.75].map(|times| (times * range.start()).into()),
        Form::Number(_) | Form::Any => [0.25.into(), 0.75.into()],
        Form::Whole(_) => [2.into(), 3.into()],
        Form::Infinity => [f64::INFINITY.into(), Value::Unset],
        Form::Text => ["crate".into(), "wheel".into()],
        Form::Color => ["#102030".into(), "#405060".into()],
        Form::Words(words) => [words[0].into(), words[words.len() - 1].into()],
        Form::Array(item, 2) if matches!(&**item, Form::Number(range) if *range.start() < 0.0) => {
            [[-20.0, 30.0].into(), [-1.0, 1.0].into()]
        }
        Form::Array(item, length) => samples(item).map(|sample| vec![sample; *length].into()),
        Form::List(item, _) => samples(item).map(|sample| [sample].into()),
        Form::Either(forms) => samples(forms.iter().find(|form| matches!(form, Form::Array(..))).unwrap_or(&forms[0])),
        Form::Table(table) => [0, 1].map(|which| {
            Value::table(table.shared.keys.iter().map(|key| (key.name, samples(&key.form)[which].clone())))
        }),
    }
}

fn is_close(a: &Value, b: &Value) -> bool {
    a == b || a.as_vec3().zip(b.as_vec3()).is_some_and(|(a, b)| a.distance(b) < 1e-4)
}

fn running(scene: &Scene) -> World {
    let mut world = scene.build().unwrap();
    world.step().unwrap();
    world
}

fn hash_after_a_step(mut world: World) -> u64 {
    world.step().unwrap();
    world.hash().unwrap()
}

#[test]
fn the_reader_takes_up_every_declared_key() {
    for (path, key) in Walk::everything() {
        assert!(!key.doc.is_empty(), "{path} has no line for the manual");
        let wrong = if key.form == Form::Switch { "1" } else { "true" };
        let Err(Error::Scene(error)) = Scene::parse(EVERYTHING, &[Override::new(&path, wrong)]) else {
            panic!("{path} = {wrong} is taken");
        };
        let is_about_it = error.key.contains(key.name) || error.problem.starts_with("contradicts");
        assert!(is_about_it && !error.problem.contains("unknown"), "{path}: {error}");
    }
}

#[test]
fn a_running_world_takes_every_look_and_strength_and_no_look_moves_it() {
    let scene = Scene::parse(EVERYTHING, &[]).unwrap();
    let unchanged = hash_after_a_step(running(&scene));
    let live = Walk::everything().into_iter().filter(|(_, key)| key.class != EditClass::Structure);
    for (path, key) in live.filter(|(path, _)| !path.starts_with("camera.")) {
        let mut world = running(&scene);
        let old = world.get(&path).unwrap();
        let [first, second] = samples(&key.form);
        // A rule between two keys may refuse one of the samples.
        let new = if first != old && world.set(&path, first.clone()).is_ok() { first } else { second };
        world.set(&path, new.clone()).unwrap_or_else(|error| panic!("{path} = {new}: {error}"));
        let now = world.get(&path).unwrap();
        assert!(new != old && is_close(&now, &new), "{path} was {old}, was set to {new}, and is {now}");
        let hash = hash_after_a_step(world);
        assert!(key.class != EditClass::Looks || hash == unchanged, "{path} changes the motion");
    }
}

#[test]
fn a_track_drives_every_look_and_strength_and_no_structure() {
    let scene = Scene::parse(EVERYTHING, &[]).unwrap();
    for (path, key) in Walk::everything().into_iter().filter(|(path, _)| !path.starts_with("camera.")) {
        let mut world = running(&scene);
        let takes = |value: &Value| running(&scene).set(&path, value.clone()).is_ok();
        let [first, last] = samples(&key.form);
        let is_routed = path == "tourist.position";
        if key.class == EditClass::Structure || key.name == "name" || is_routed {
            let Err(Error::Invalid(invalid)) = world.add_track(TrackDef::new(&path, [(0.0, last)])) else {
                panic!("{path} is taken")
            };
            assert_eq!(invalid.key, "path", "{invalid}");
            continue;
        }
        // A rule between two keys may refuse one of the samples.
        let values = Vec::from_iter([first, last].into_iter().filter(takes));
        let last = values.last().unwrap().clone();
        world
            .add_track(TrackDef::new(&path, [0.02, 0.06].into_iter().zip(values)))
            .unwrap_or_else(|error| panic!("{path}: {error}"));
        (0..4).for_each(|_| world.step().unwrap());
        assert!(!world.warnings().iter().any(|warning| warning.contains("its track")), "{:?}", world.warnings());
        // A dynamic body moves on from what it was given.
        let is_state = ["position", "rotation", "velocity", "spin"].iter().any(|key| path == format!("crate.{key}"));
        let now = world.get(&path).unwrap();
        assert!(is_state || is_close(&now, &last), "{path} was to be {last}, and is {now}");
    }
}

#[test]
fn a_running_world_refuses_every_structure_by_name_and_stays_as_it_was() {
    let scene = Scene::parse(EVERYTHING, &[]).unwrap();
    let mut world = running(&scene);
    let fixed = Walk::everything().into_iter().filter(|(_, key)| key.class == EditClass::Structure);
    let tags = ["bang.kind", "axle.kind", "jelly.support.0.method", "jelly.support.0", "spray.forces.0"];
    let tags = tags.map(|path| (path.to_owned(), Value::from("wind")));
    for (path, value) in fixed.map(|(path, key)| (path, samples(&key.form)[0].clone())).chain(tags) {
        let Err(Error::Invalid(invalid)) = world.set(&path, value) else { panic!("{path} is taken") };
        let names_it = invalid.key.contains('.') && path.starts_with(&invalid.key);
        assert!(names_it && invalid.problem.contains("running world"), "{path}: {invalid}");
    }
    assert_eq!(hash_after_a_step(world), hash_after_a_step(running(&scene)));
}
