//! The sliders of a running world, made from the declared settings, and the overrides that would make a scene start
//! with their values.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::base::Result;
use crate::base::setting::{Form, Key, KeyDefault, Slider, Value, path};
use crate::forces::{FORCE, ForceDef};
use crate::scene::Override;
use crate::soft::support::SUPPORT;
use crate::soft::{SOFT, SoftId};
use crate::world::{ForceRef, ThingId, TrackDef, World};

/// One slider. A vector has one for each axis.
pub struct Knob {
    /// Its name in its group: `support.pressure-gas.volume_ratio`, `velocity.x`.
    pub key: String,
    pub value: f32,
    pub unit: &'static str,
    /// Its line in the manual.
    pub about: &'static str,
    pub range: RangeInclusive<f32>,
    pub logarithmic: bool,
    /// The path of its setting in its group.
    setting: String,
    /// What it was at the start.
    first: f32,
    /// Which of its setting's numbers it is, if that is a vector.
    axis: Option<usize>,
    /// Whether a track drives it.
    pub is_animated: bool,
    /// Whether the pointer has hold of it.
    pub is_held: bool,
}

/// One of a group's sliders, or its switch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Control {
    Knob(usize),
    Switch,
}

impl Knob {
    pub fn is_tuned(&self) -> bool {
        self.value != self.first && !self.is_animated
    }

    /// The knobs of the setting `key`, which has this path in its group and this `value`.
    fn all(key: &Key, setting: &str, value: &Value) -> Vec<Self> {
        let Some(slider) = key.slider else { return Vec::new() };
        let numbers = value.items().iter().filter_map(Value::as_f64);
        let suffixes = if let Value::List(_) = value { [".x", ".y", ".z"] } else { [""; 3] };
        let knob = |(axis, (number, suffix)): (usize, (f64, &str))| Self {
            key: format!("{setting}{suffix}"),
            value: number as f32,
            unit: key.unit,
            about: key.doc,
            range: slider_range(slider, &key.form, number as f32),
            logarithmic: slider != Slider::Linear,
            setting: setting.to_owned(),
            first: number as f32,
            axis: (!suffix.is_empty()).then_some(axis),
            is_animated: false,
            is_held: false,
        };
        numbers.zip(suffixes).enumerate().map(knob).collect()
    }
}

fn slider_range(slider: Slider, form: &Form, value: f32) -> RangeInclusive<f32> {
    match slider {
        Slider::Linear => {
            let most = (3.0 * value.abs()).max(10.0);
            let least = if let Form::Number(range) = form { (-most).max(*range.start() as f32) } else { -most };
            least..=most
        }
        Slider::Logarithmic(factor) if value.is_normal() => value / factor..=value * factor,
        // Zero and infinity have no multiples.
        Slider::Logarithmic(_) => 0.1..=1e6,
    }
}

/// The knobs of one force or soft body, and of all its copies.
pub struct Group {
    pub title: String,
    /// Whether a force is on, and whether it was at the start.
    pub switch: Option<[bool; 2]>,
    /// Whether a track drives that.
    pub is_switch_animated: bool,
    pub knobs: Vec<Knob>,
    /// The name in the scene of the thing that has its settings.
    name: String,
    /// From that thing to the settings: `forces.0.` for a force in a list, and else empty.
    prefix: String,
    /// The thing, or its copies.
    things: Vec<ThingId>,
}

impl Group {
    /// Those of a world that a scene has just built.
    pub fn all(world: &mut World) -> Result<Vec<Self>> {
        let mut groups: Vec<Self> = Vec::new();
        let mut places = FxHashMap::default();
        for (force, def) in world.forces() {
            let (thing, name, prefix) = match force {
                ForceRef::World(id) => (ThingId::Force(id), def.name.as_str(), String::new()),
                ForceRef::Emitter(id, index) => {
                    (ThingId::Emitter(id), path::family(&world.emitter_def(id)?.name), format!("forces.{index}."))
                }
                ForceRef::Soft(id, index) => {
                    (ThingId::Soft(id), path::family(&world.soft_def(id)?.name), format!("forces.{index}."))
                }
            };
            let place = *places.entry((name.to_owned(), prefix.clone())).or_insert(groups.len());
            match groups.get_mut(place) {
                Some(group) => group.things.push(thing),
                None => groups.push(Self::of_force(world, thing, name, prefix, def)?),
            }
        }
        for id in world.soft_bodies() {
            let name = path::family(&world.soft_def(id)?.name).to_owned();
            let place = *places.entry((name.clone(), String::new())).or_insert(groups.len());
            match groups.get_mut(place) {
                Some(group) => group.things.push(ThingId::Soft(id)),
                None => groups.push(Self::of_soft(world, id, &name)?),
            }
        }
        Ok(groups)
    }

    fn new(thing: ThingId, name: &str, prefix: String) -> Self {
        Self {
            title: name.to_owned(),
            switch: None,
            is_switch_animated: false,
            knobs: Vec::new(),
            name: name.to_owned(),
            prefix,
            things: vec![thing],
        }
    }

    fn of_force(world: &World, thing: ThingId, name: &str, prefix: String, def: &ForceDef) -> Result<Self> {
        let mut group = Self::new(thing, name, prefix);
        group.switch = Some([def.enabled; 2]);
        if !group.prefix.is_empty() {
            group.title = format!("{name}: {}", if def.name.is_empty() { def.kind.word() } else { &def.name });
        }
        FORCE.keys_of(def).try_for_each(|key| group.add(world, key, key.name, 0.0))?;
        Ok(group)
    }

    fn of_soft(world: &mut World, id: SoftId, name: &str) -> Result<Self> {
        let mut group = Self::new(ThingId::Soft(id), name, String::new());
        let strengths: Vec<f32> = world.soft(id)?.strengths().collect();
        let stiffness = world.systems.soft.bodies[id].stiffness;
        let def = world.soft_def(id)?;
        for key in SOFT.keys_of(def) {
            group.add(world, key, key.name, stiffness)?;
            for (&support, &strength) in def.support.iter().zip(&strengths).filter(|_| key.name == "support") {
                for inner in SUPPORT.keys_of(&Some(support)) {
                    group.add(world, inner, &format!("support.{}.{}", support.method(), inner.name), strength)?;
                }
            }
        }
        Ok(group)
    }

    /// Adds the knobs of a setting, if it has a slider. `derived` is the engine's choice for one whose default is not
    /// a fixed value.
    fn add(&mut self, world: &World, key: &Key, setting: &str, derived: f32) -> Result<()> {
        if key.slider.is_some() {
            let value = match (self.get(world, setting)?, &key.default) {
                (Value::Unset, KeyDefault::Value(default)) => default.clone(),
                // A limit that was left out has no value to slide about.
                (Value::Unset, _) if matches!(key.form, Form::Either(_)) => return Ok(()),
                (Value::Unset, _) => derived.into(),
                (given, _) => given,
            };
            self.knobs.extend(Knob::all(key, setting, &value));
        }
        Ok(())
    }

    fn get(&self, world: &World, setting: &str) -> Result<Value> {
        let path = format!("{}{setting}", self.prefix);
        world.get_in_thing(self.things[0], &path.split('.').collect::<Vec<_>>())
    }

    fn set(&self, world: &mut World, setting: &str, value: &Value) -> Result<()> {
        let path = format!("{}{setting}", self.prefix);
        world.set_in_things(&self.things, &path.split('.').collect::<Vec<_>>(), value)
    }

    /// Each setting as the sliders and the switch have it.
    fn settings(&self) -> impl Iterator<Item = Shown<'_>> {
        let sliders = self.knobs.chunk_by(|a, b| a.setting == b.setting).map(|knobs| Shown {
            setting: &knobs[0].setting,
            value: match knobs {
                [single] => single.value.into(),
                axes => axes.iter().map(|axis| axis.value).collect::<Vec<_>>().into(),
            },
            is_tuned: knobs.iter().any(Knob::is_tuned),
        });
        sliders.chain(self.switch.map(|[now, first]| Shown {
            setting: "enabled",
            value: now.into(),
            is_tuned: now != first && !self.is_switch_animated,
        }))
    }

    /// The track that drives a setting or one of its axes, and whether it drives that alone.
    fn track<'a>(&self, world: &'a World, setting: &str, axis: Option<usize>) -> Option<(&'a TrackDef, bool)> {
        let path = format!("{}{setting}{}", self.prefix, axis.map_or(String::new(), |axis| format!(".{axis}")));
        world.track_of(self.things[0], &path.split('.').collect::<Vec<_>>())
    }

    /// Notes which controls a track drives, and gives them the world's values.
    pub fn show_tracks(&mut self, world: &World) {
        if !world.is_animated(self.things[0]) {
            return;
        }
        for index in 0..self.knobs.len() {
            let Knob { setting, axis, .. } = &self.knobs[index];
            let value = self.track(world, setting, *axis).and_then(|_| self.get(world, setting).ok());
            let number = value.and_then(|value| value.items().get(axis.unwrap_or(0))?.as_f64());
            let knob = &mut self.knobs[index];
            knob.is_animated = number.is_some();
            if let Some(number) = number.filter(|_| !knob.is_held) {
                knob.value = number as f32;
                knob.range = knob.range.start().min(knob.value)..=knob.range.end().max(knob.value);
            }
        }
        self.is_switch_animated = self.switch.is_some() && self.track(world, "enabled", None).is_some();
        if let (true, Ok(Value::Bool(on)), Some([now, _])) =
            (self.is_switch_animated, self.get(world, "enabled"), &mut self.switch)
        {
            *now = on;
        }
    }

    /// The track of a control, or a new one, with a key of the control's value at the world's time.
    pub fn keyed_track(&self, world: &World, control: Control) -> TrackDef {
        let knob = if let Control::Knob(index) = control { Some(&self.knobs[index]) } else { None };
        let (setting, axis) = knob.map_or(("enabled", None), |knob| (&knob.setting, knob.axis));
        let path = format!("{}.{}{setting}", self.name, self.prefix);
        let (mut track, is_alone) = match (self.track(world, setting, axis), axis) {
            (Some((track, is_alone)), _) => (track.clone(), is_alone),
            // Another axis has a track of its own.
            (None, Some(axis)) if self.track(world, setting, None).is_some() => {
                (TrackDef { path: format!("{path}.{axis}"), ..TrackDef::default() }, true)
            }
            (None, _) => (TrackDef { path, ..TrackDef::default() }, false),
        };
        let whole =
            || self.settings().find(|shown| shown.setting == setting).map(|shown| shown.value).unwrap_or_default();
        track.set_key(world.time(), knob.filter(|_| is_alone).map_or_else(whole, |knob| knob.value.into()));
        track
    }

    /// Has a control no longer count as tuned, since a track now has its value.
    pub fn forget(&mut self, control: Control) {
        match control {
            Control::Knob(index) => self.knobs[index].is_animated = true,
            Control::Switch => self.is_switch_animated = true,
        }
    }

    /// Whether anything in it has been changed.
    pub fn is_tuned(&self) -> bool {
        self.settings().any(|shown| shown.is_tuned)
    }

    /// Gives the world the values that differ from its own. A default stays one until its slider is moved.
    pub fn apply(&self, world: &mut World) -> Result<()> {
        for Shown { setting, value, is_tuned } in self.settings() {
            let current = self.get(world, setting)?;
            if current != value && (is_tuned || current != Value::Unset) {
                self.set(world, setting, &value)?;
            }
        }
        Ok(())
    }

    pub fn overrides(&self) -> Vec<Override> {
        let tuned = self.settings().filter(|shown| shown.is_tuned);
        tuned
            .map(|shown| Override::new(format!("{}.{}{}", self.name, self.prefix, shown.setting), shown.value))
            .collect()
    }
}

/// A setting as the panel shows it.
struct Shown<'a> {
    /// Its path in its group.
    setting: &'a str,
    value: Value,
    is_tuned: bool,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scene;

    #[test]
    fn a_saved_scene_runs_as_the_tuned_world_does() {
        let text = "force = [{ kind = 'wind' }, { kind = 'attractor', strength = 3 }]
            emitter = { drag = 1, count = 9, repeat = { count = [2, 1, 1], spacing = [1, 0, 0] }, forces = { kind = 'vortex' } }
            soft = { name = 'a \"ball\"', shape = { kind = 'sphere', radius = 1 }, stretch = [1, 2, 1], support = ['none', 'pressure-gas'] }";
        let scene = Scene::parse(text, &[]).unwrap();
        let [mut tuned, mut plain] = [(); 2].map(|()| scene.build().unwrap());
        let mut groups = Group::all(&mut tuned).unwrap();
        groups[1].switch = Some([false, true]);
        for group in &mut groups {
            group.knobs.iter_mut().for_each(|knob| knob.value = 1.5 * knob.value + 0.5);
            group.apply(&mut tuned).unwrap();
        }
        let overrides: Vec<_> = groups.iter().flat_map(Group::overrides).collect();
        let mut saved = Scene::parse(&scene.with(&overrides).unwrap().to_toml(), &[]).unwrap().build().unwrap();
        let [tuned, saved, plain] = [&mut tuned, &mut saved, &mut plain]
            .map(|world| (0..5).try_for_each(|_| world.step()).and(world.hash()).unwrap());
        assert!(groups.len() == 4 && tuned == saved && tuned != plain);
    }

    #[test]
    fn forces_strengths_and_damping_have_sliders_around_their_values() {
        let text = "force = ['wind', 'vortex', { kind = 'attractor', strength = 5 }, { kind = 'burst', speed = 1 }]
            soft = { shape = { kind = 'sphere', radius = 1 }, stiffness = 200, support = ['shape-clusters', 'pressure-gas'] }";
        let groups = Group::all(&mut Scene::parse(text, &[]).unwrap().build().unwrap()).unwrap();
        let knobs: Vec<&Knob> = groups.iter().flat_map(|group| &group.knobs).collect();
        assert_eq!(
            knobs.iter().map(|knob| knob.key.as_str()).collect::<Vec<_>>().join(" "),
            "velocity.x velocity.y velocity.z turbulence strength pull lift strength speed stiffness \
             support.shape-clusters.frequency support.pressure-gas.bulk_modulus support.pressure-gas.volume_ratio damping"
        );
        assert!(knobs.iter().all(|knob| knob.range.contains(&knob.value)));
        let ranges = [0, 3, 7, 9, 12].map(|index| knobs[index].range.clone());
        assert_eq!(ranges, [-10.0..=10.0, 0.0..=10.0, -15.0..=15.0, 2.0..=2e4, 0.25..=4.0]);
    }
}
