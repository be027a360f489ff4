//! The keys of `[[body]]`.

use std::sync::LazyLock;

use glam::Vec3;

use super::{ROUTE, SharedFields};
use crate::base::setting::{
    Field, MASS, Number, Optional, Rotation, Setting, Switch, Table, Words, field, triple, vector,
};
use crate::geometry::{RECIPE, clip_speed};
use crate::rigid::{BodyDef, Mass, Motion};

type BodySetting = Setting<BodyDef>;

const MOTIONS: Words<Motion> =
    Words(&[("dynamic", Motion::Dynamic), ("kinematic", Motion::Kinematic), ("static", Motion::Static)]);

const TOTAL_MASS: Field<BodyDef, f32> = Field::Computed {
    get: |def| if let Mass::Total(mass) = def.mass { Some(mass) } else { None },
    set: |def, mass| def.mass = Mass::Total(mass),
};

const DENSITY: Field<BodyDef, f32> = Field::Computed {
    get: |def| if let Mass::Density(density) = def.mass { Some(density) } else { None },
    set: |def, density| def.mass = Mass::Density(density),
};

pub static BODY: LazyLock<Table<BodyDef>> = LazyLock::new(|| {
    let shared = SharedFields::<BodyDef> {
        name: field!(name),
        color: field!(color),
        finish: field!(finish),
        material: field!(material),
        layers: field!(layers),
        collides_with: field!(collides_with),
        user_data: field!(user_data),
    };
    let own = [
        BodySetting::scene_only("shape", RECIPE.form()).required().doc("[what it collides as](scenes.md#shapes)"),
        BodySetting::scene_only("draw", RECIPE.form()).doc("a shape to show in its place"),
        BodySetting::looks("visible", field!(visible), Switch).doc("whether it is drawn, framed and baked at all"),
        crate::appearance::opacity::<BodyDef>(field!(opacity)),
        BodySetting::strength("enabled", field!(enabled), Switch).doc("if not, it [waits](animation.md#switches), unseen and untouched"),
        BodySetting::structure("sensor", field!(sensor), Switch).doc("it touches nothing, and [tells](games.md#events) what enters and leaves it"),
        BodySetting::strength("report_contacts", field!(report_contacts), Switch).doc("whether its contacts are [events](games.md#events)"),
        BodySetting::structure("motion", field!(motion), Optional(MOTIONS))
            .default_from("`\"dynamic\"`; a plane or a sensor is static; with a route, a clip or an animated pose, kinematic")
            .doc("a kinematic body keeps its `velocity` and `spin` whatever it meets"),
        BodySetting::strength("position", field!(position), vector()).unit("m").doc("of its shape's origin"),
        BodySetting::strength("rotation", field!(rotation), Rotation)
            .unit("degrees")
            .doc("about the world's x, then y, then z"),
        BodySetting::strength("velocity", field!(velocity), vector()).unit("m/s").doc("of its centre of mass"),
        BodySetting::strength("spin", field!(spin), vector()).unit("rad/s").doc("about the world's axes"),
        BodySetting::strength("mass", TOTAL_MASS, MASS).unit("kg").doc("in place of `density`"),
        BodySetting::strength("density", DENSITY, Number(1e-6..=1e9)).unit("kg/m³").doc("gives its mass from its volume"),
        BodySetting::strength("volume", field!(volume), Optional(Number(1e-18..=1e12)))
            .unit("m³")
            .default_from("the shape's")
            .doc("for `density` and buoyancy"),
        BodySetting::structure("center_of_mass", field!(center_of_mass), Optional(vector()))
            .unit("m")
            .default_from("the shape's centroid")
            .doc("from the shape's origin, in its axes"),
        BodySetting::strength("inertia", field!(inertia), Optional(triple::<_, Vec3>(Number(1e-18..=1e18)).or_one()))
            .unit("kg·m²")
            .default_from("the filled shape's")
            .doc("the moments about the shape's axes; none may exceed the other two together"),
        BodySetting::strength("lock_rotation", field!(lock_rotation), Switch).doc("whether it never turns"),
        BodySetting::strength("static_friction", field!(static_friction), Optional(Number(0.0..=1e3)))
            .default_from("`friction`")
            .doc("used while a contact slips by less than 1 cm/s; at least `friction`, which is then the sliding friction"),
        BodySetting::strength("rolling_resistance", field!(rolling_resistance), Number(0.0..=1e3))
            .doc("a torque of this × the normal force × its radius, which for a box or mesh is half its smallest side. A contact uses the larger of the two"),
        BodySetting::strength("spin_drag", field!(spin_drag), Number(0.0..=1e6))
            .unit("1/s")
            .doc("the rate at which its spin decays"),
        BodySetting::scene_only("route", ROUTE.form()).doc("a tour, in place of `velocity`; it makes the body kinematic"),
    ];
    Table::new("body", BodyDef::default(), own.into_iter().chain(shared.settings()))
        .not_both(&["mass"], &["density"])
        .not_both(&["route"], &["velocity"])
});

/// What a running world can change in a body's `shape`.
pub static CLIP: LazyLock<Table<BodyDef>> =
    LazyLock::new(|| Table::new("shape", BodyDef::default(), [clip_speed::<BodyDef>(field!(clip_speed))]));
