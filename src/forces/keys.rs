//! The keys of a force generator.

use std::sync::LazyLock;

use glam::Vec3;

use super::{ForceDef, ForceKind};
use crate::base::limits;
use crate::base::setting::{
    Field, Kind, LENGTH, List, NOT_NEGATIVE, Nested, Optional, OrInfinite, SIGNED, Setting, Slider, Switch, TIME,
    Table, Text, direction, field, vector,
};

type ForceSetting = Setting<ForceDef>;

pub static FORCE: LazyLock<Table<ForceDef>> = LazyLock::new(|| {
    let settings = [
        ForceSetting::structure("name", field!(name), Text)
            .default_from("`force0`, ...; none in `forces`")
            .doc("for people, and for paths"),
        crate::base::setting::user_data::<ForceDef>(field!(user_data)),
        ForceSetting::strength("enabled", field!(enabled), Switch).doc("whether it acts"),
        ForceSetting::strength("position", field!(position), Optional(vector()))
            .unit("m")
            .default_from("its owner's, or the origin")
            .doc("its centre, in the world"),
        ForceSetting::strength("range", field!(range), OrInfinite(LENGTH))
            .unit("m")
            .default_from("no limit")
            .doc("it fades linearly to nothing at this distance, from the axis for a vortex"),
    ];
    Table::new("force", ForceDef::default(), settings)
        .kinds("kind", |def| def.kind.word(), [burst(), vortex(), wind(), attractor(), wgsl()])
        .rules(|def| if let ForceKind::Custom(force) = &def.kind { force.validate() } else { Ok(()) })
});

/// The `forces` of an emitter or a soft body.
pub fn own_forces<D: 'static>(field: Field<D, Vec<ForceDef>>) -> Setting<D> {
    Setting::structure("forces", field, List::of(Nested(&FORCE)).count(0..=limits::FORCES))
        .doc("[generators](scenes.md#force-and-forces) that act on it alone")
}

fn burst() -> Kind<ForceDef> {
    let settings = [
        ForceSetting::strength("speed", field!(kind: ForceKind::Burst { speed, .. } => speed), SIGNED)
            .unit("m/s")
            .required()
            .slider(Slider::Linear)
            .doc("the speed that it adds"),
        ForceSetting::strength("time", field!(kind: ForceKind::Burst { time, .. } => time), Optional(TIME))
            .unit("s")
            .default_from("each birth in an emitter, else the start")
            .doc("when it fires"),
    ];
    let doc = "adds speed straight away from `position`, once; from the very centre the direction is random";
    Kind::new(ForceDef::burst(0.0), doc, settings)
}

fn vortex() -> Kind<ForceDef> {
    let settings = [
        ForceSetting::strength("strength", field!(kind: ForceKind::Vortex { strength, .. } => strength), SIGNED)
            .unit("m/s²")
            .slider(Slider::Linear)
            .doc("around the axis, by the right-hand rule"),
        ForceSetting::strength("pull", field!(kind: ForceKind::Vortex { pull, .. } => pull), SIGNED)
            .unit("m/s²")
            .slider(Slider::Linear)
            .doc("toward the axis"),
        ForceSetting::strength("lift", field!(kind: ForceKind::Vortex { lift, .. } => lift), SIGNED)
            .unit("m/s²")
            .slider(Slider::Linear)
            .doc("along the axis"),
        ForceSetting::strength("axis", field!(kind: ForceKind::Vortex { axis, .. } => axis), direction())
            .doc("the direction of the axis"),
    ];
    Kind::new(ForceDef::vortex(0.0, 0.0, 0.0), "accelerates about an axis through `position`", settings)
}

fn wind() -> Kind<ForceDef> {
    let settings = [
        ForceSetting::strength("velocity", field!(kind: ForceKind::Wind { velocity, .. } => velocity), vector())
            .unit("m/s")
            .slider(Slider::Linear)
            .doc("the air's mean velocity"),
        ForceSetting::strength(
            "turbulence",
            field!(kind: ForceKind::Wind { turbulence, .. } => turbulence),
            NOT_NEGATIVE,
        )
        .unit("m/s")
        .slider(Slider::Linear)
        .doc("the RMS speed of divergence-free gusts"),
        ForceSetting::strength("scale", field!(kind: ForceKind::Wind { scale, .. } => scale), LENGTH)
            .unit("m")
            .doc("the size of the gusts"),
    ];
    Kind::new(ForceDef::wind(Vec3::ZERO, 0.0), "moves the [air](scenes.md#air)", settings)
}

fn attractor() -> Kind<ForceDef> {
    let strength =
        ForceSetting::strength("strength", field!(kind: ForceKind::Attractor { strength } => strength), SIGNED)
            .unit("m/s²")
            .required()
            .slider(Slider::Linear)
            .doc("the acceleration; a negative one repels");
    Kind::new(ForceDef::attractor(0.0), "accelerates toward `position`", [strength])
}

fn wgsl() -> Kind<ForceDef> {
    let code = Field::<ForceDef, String>::Computed {
        get: |def| if let ForceKind::Custom(force) = &def.kind { Some(force.code().to_owned()) } else { None },
        set: |def, code| def.kind = ForceDef::wgsl(&code).kind,
    };
    let code = ForceSetting::structure("code", code, Text).required().doc(
        "the body of a WGSL function of `position`, `velocity` and `time` that returns an acceleration, \
         as in `\"return -4.0 * position;\"`",
    );
    let doc =
        "an acceleration of your own. It needs the GPU path, which `auto` then takes, and rigid bodies do not feel it";
    Kind::new(ForceDef::wgsl(""), doc, [code])
}
