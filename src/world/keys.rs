//! The keys of `[world]`.

use std::sync::LazyLock;

use super::WorldDef;
use crate::base::check::Checked;
use crate::base::limits;
use crate::base::setting::{
    Codec, Field, Form, List, Number, Optional, Parsed, Setting, Switch, TIME, Table, Value, Words, field, vector,
};
use crate::contact::Strictness;
use crate::forces::Effects;
use crate::geometry::Octree;
use crate::rigid::BroadPhase;
use crate::rigid::keys::ACTIVE_REGION;
use crate::soft::Substeps;

pub const SCALE: Number<f64> = Number(1e-6..=1e6);

pub static WORLD: LazyLock<Table<WorldDef>> = LazyLock::new(|| {
    type WorldSetting = Setting<WorldDef>;
    let settings = [
        WorldSetting::strength("gravity", field!(gravity), vector()).unit("m/s²").doc("its acceleration"),
        WorldSetting::strength("air_density", field!(air_density), Number(0.0..=1e5))
            .unit("kg/m³")
            .doc("for [drag and buoyancy](scenes.md#air)"),
        WorldSetting::strength("disable", field!(effects), List::of(EFFECTS).map(without, switched_off))
            .doc("effects that are switched off for everything"),
        WorldSetting::structure("step_rate", field!(step_rate), Number(1.0..=1e5)).unit("1/s").doc("steps a second"),
        WorldSetting::strength("substeps", field!(substeps), SubstepCount)
            .doc("of soft bodies and grains in a step; see [stiffness](scenes.md#stiffness-and-substeps)"),
        WorldSetting::strength("rigid_substeps", field!(rigid_substeps), SubstepCount).doc(
            "of rigid bodies in a step. `\"auto\"` is 480 a second, rounded up to a whole number in a step, and up to 32 times that for an island that needs \
             it: a tall or top-heavy stack, a taut chain, a body that turns fast. A number holds for every island",
        ),
        WorldSetting::strength("contact", field!(contact), STRICTNESSES)
            .doc("with `\"strict\"`, what starts uncrossed [never crosses](contact.md#strict-contact)"),
        WorldSetting::strength("contact_room", field!(contact_room), Number(1e-3..=limits::CONTACT_ROOM))
            .doc("multiplies the GPU path's first [room for contacts](contact.md#losses)"),
        WorldSetting::structure("seed", field!(seed), Number(0..=u64::MAX)).doc("of all randomness"),
        WorldSetting::scene_only("scale", SCALE.form())
            .default_value(1)
            .doc("multiplies its particles and its repeated bodies, as [`--scale`](commands.md) does"),
        WorldSetting::scene_only("duration", TIME.form()).unit("s").doc("the time to run when a command is given none"),
        WorldSetting::strength("sleep", field!(sleep), Switch).doc("whether bodies and grains at rest are [put to sleep](contact.md#sleep)"),
        WorldSetting::strength("broad_phase", BROAD_PHASE, BROAD_PHASES)
            .doc("how the rigid bodies that may touch are found; both ways give the same bits"),
        WorldSetting::strength(
            "octree_depth",
            field!(broad_phase: BroadPhase::Octree { depth } => depth),
            Optional(Number(0..=Octree::DEEPEST)),
        )
        .default_value(Octree::DEEPEST)
        .doc("the most levels below the octree's root; a cell is split only while it holds more than eight bodies"),
        WorldSetting::scene_only("active_region", ACTIVE_REGION.form())
            .doc("rigid bodies outside it are [parked](rigid.md#the-active-region)"),
    ];
    Table::new("world", WorldDef::default(), settings)
});

const STRICTNESSES: Words<Strictness> = Words(&[("fast", Strictness::Fast), ("strict", Strictness::Strict)]);

const OCTREE: BroadPhase = BroadPhase::Octree { depth: None };
const BROAD_PHASES: Words<BroadPhase> = Words(&[("octree", OCTREE), ("all-pairs", BroadPhase::AllPairs)]);

/// The method without its depth, which is a key of its own.
const BROAD_PHASE: Field<WorldDef, BroadPhase> = Field::Computed {
    get: |def| Some(without_depth(def.broad_phase)),
    set: |def, method| {
        if method != without_depth(def.broad_phase) {
            def.broad_phase = method;
        }
    },
};

fn without_depth(method: BroadPhase) -> BroadPhase {
    if let BroadPhase::Octree { .. } = method { OCTREE } else { method }
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Gravity,
    Drag,
    Buoyancy,
    Friction,
}

const EFFECTS: Words<Effect> = Words(&[
    ("gravity", Effect::Gravity),
    ("drag", Effect::Drag),
    ("buoyancy", Effect::Buoyancy),
    ("friction", Effect::Friction),
]);

impl Effect {
    fn switch(self, effects: &mut Effects) -> &mut bool {
        match self {
            Self::Gravity => &mut effects.gravity,
            Self::Drag => &mut effects.drag,
            Self::Buoyancy => &mut effects.buoyancy,
            Self::Friction => &mut effects.friction,
        }
    }
}

fn without(disabled: Vec<Effect>) -> Effects {
    let mut effects = Effects::default();
    for effect in disabled {
        *effect.switch(&mut effects) = false;
    }
    effects
}

fn switched_off(&(mut effects): &Effects) -> Vec<Effect> {
    EFFECTS.0.iter().map(|&(_, effect)| effect).filter(|effect| !*effect.switch(&mut effects)).collect()
}

/// A number of substeps, or `"auto"`.
struct SubstepCount;

impl SubstepCount {
    const AUTO: Words<Substeps> = Words(&[("auto", Substeps::Auto)]);
    const FIXED: Number<u32> = Number(1..=limits::SUBSTEPS);
}

impl Codec for SubstepCount {
    type Field = Substeps;

    fn form(&self) -> Form {
        Form::Either(vec![Self::FIXED.form(), Self::AUTO.form()])
    }

    fn read(&self, value: &Value) -> Parsed<Substeps> {
        if let Value::Text(_) = value { Self::AUTO.read(value) } else { Self::FIXED.read(value).map(Substeps::Fixed) }
    }

    fn write(&self, substeps: &Substeps) -> Value {
        if let Substeps::Fixed(count) = substeps { Self::FIXED.write(count) } else { Self::AUTO.write(substeps) }
    }

    fn check(&self, substeps: &Substeps) -> Checked {
        if let Substeps::Fixed(count) = substeps { Self::FIXED.check(count) } else { Ok(()) }
    }
}
