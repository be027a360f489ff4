//! The keys of `[[soft]]`. Those of each support method are in its own file.

use std::sync::LazyLock;

use glam::Vec3;

use super::support::SUPPORT;
use super::{Cut, Load, Part, Pin, SoftDef, Support};
use crate::appearance::opacity;
use crate::base::check::{self, Checked};
use crate::base::setting::{
    Codec, FRACTION, Field, Form, HexColor, INDEX, LENGTH, List, MASS, NOT_NEGATIVE, Nested, Number, Optional,
    OrInfinite, Rotation, STRENGTH, Setting, Slider, Switch, TIME, Table, direction, field, triple, vector,
};
use crate::forces::own_forces;
use crate::geometry::{Aabb, RECIPE};
use crate::rigid::keys::SharedFields;

/// A strength at which a material gives.
const FAILURE: Number<f32> = Number(1e-6..=1e12);

pub static SOFT: LazyLock<Table<SoftDef>> = LazyLock::new(|| {
    type SoftSetting = Setting<SoftDef>;
    let shared = SharedFields::<SoftDef> {
        name: field!(name),
        color: field!(color),
        finish: field!(finish),
        material: field!(material),
        layers: field!(layers),
        collides_with: field!(collides_with),
        user_data: field!(user_data),
    };
    // A definition has no entry for the method `none`.
    let support = List::of(Nested(&SUPPORT)).map::<Vec<Support>>(
        |methods| methods.into_iter().flatten().collect(),
        |methods| methods.iter().copied().map(Some).collect(),
    );
    let looks = [
        opacity::<SoftDef>(field!(opacity)),
        SoftSetting::looks("back_color", field!(back_color), Optional(HexColor))
            .default_from("as the front")
            .doc("the colour of the back of its surface, which then has no texture"),
        SoftSetting::looks("sheen", field!(sheen), Optional(FRACTION))
            .default_from("[by its kind](looks.md#surfaces)")
            .doc("how brightly its fibres shine at a grazing angle"),
        SoftSetting::looks("translucency", field!(translucency), Optional(FRACTION))
            .default_from("[by its kind](looks.md#surfaces)")
            .doc("how much light passes into it and out again"),
    ];
    let own = [
        SoftSetting::scene_only("shape", RECIPE.form()).required().doc(
            "[its rest shape](scenes.md#shapes). The edges of a surface are its springs; a sheet also has springs \
             across each cell",
        ),
        SoftSetting::structure("position", field!(position), vector()).unit("m").doc("where its shape's origin starts"),
        SoftSetting::structure("rotation", field!(rotation), Rotation)
            .unit("degrees")
            .doc("it starts turned about the world's x, then y, then z"),
        SoftSetting::structure("velocity", field!(velocity), vector()).unit("m/s").doc("at the start"),
        SoftSetting::structure("spin", field!(spin), vector())
            .unit("rad/s")
            .doc("at the start, about its centre of mass"),
        SoftSetting::structure("stretch", field!(stretch), triple(Number(1e-3..=1e3)))
            .doc("it starts scaled about its centre of mass, along the world's axes; its rest shape does not"),
        SoftSetting::structure("mass", field!(mass), Optional(MASS))
            .unit("kg")
            .default_from(
                "200 kg/m³ if closed or [filled](methods.md#meshes-with-holes), else 0.3 kg/m², else 0.2 kg/m",
            )
            .doc("the total. A surface shares it by area, with no point under half the mean"),
        SoftSetting::strength("stiffness", field!(stiffness), Optional(Number(0.0..=f32::INFINITY)))
            .unit("N/m")
            .default_from("`inf` for a sheet or rope, else 20 W/L")
            .slider(Slider::Logarithmic(100.0))
            .doc("of each spring"),
        SoftSetting::strength("bending", field!(bending), Optional(STRENGTH)).doc(
            "[resists any change of its curvature](materials.md#bending): N·m for a surface, N·m² for a rope; 0 is none. Left \
             out, only a sheet has any: springs past each point, which resist only sharp folds",
        ),
        SoftSetting::strength("yield_strength", field!(yield_strength), OrInfinite(FAILURE))
            .default_from("none")
            .slider(Slider::Logarithmic(100.0))
            .doc("past this it [flows, and keeps the change](materials.md#flow): N in a rope or network, N/m in a surface, Pa in a solid"),
        SoftSetting::strength("tear_strength", field!(tear_strength), OrInfinite(FAILURE))
            .default_from("none")
            .slider(Slider::Logarithmic(100.0))
            .doc("past this it [tears](materials.md#tearing): N in a rope or network, N/m in a surface"),
        SoftSetting::structure("cuts", field!(cuts), List::of(Nested(&CUT))).doc("[cuts](materials.md#cutting) at set times"),
        SoftSetting::strength("tethers", field!(tethers), Switch).doc(
            "with `inf` springs, no point gets farther from its nearest fixed pin than it is along the rest shape. A body \
             that can flow or tear has none",
        ),
        SoftSetting::structure("support", field!(support), support)
            .default_value("none")
            .doc("[the methods](methods.md) that hold it up"),
        SoftSetting::strength("damping", field!(damping), NOT_NEGATIVE).unit("1/s").slider(Slider::Linear).doc(
            "the rate at which each point is pulled toward the body's rigid motion, so it never slows flight or spin",
        ),
        SoftSetting::strength("thickness", field!(thickness), Optional(NOT_NEGATIVE))
            .unit("m")
            .default_from("1% of its diagonal, and at most 1 cm")
            .doc("how far it keeps from what it touches, on each side"),
        SoftSetting::strength("report_contacts", field!(report_contacts), Switch).doc("whether its contacts are [events](games.md#events)"),
        SoftSetting::strength("self_collides", field!(self_collides), Switch).doc("whether it collides with itself"),
        SoftSetting::strength("enabled", field!(enabled), Switch)
            .doc("if not, it [waits as it is](animation.md#switches), unseen and untouched"),
        SoftSetting::structure("pins", field!(pins), List::of(Nested(&PIN))).doc("points that stay where they start"),
        SoftSetting::structure("loads", field!(loads), List::of(Nested(&LOAD))).doc("steady forces on points"),
        own_forces::<SoftDef>(field!(forces)),
    ];
    Table::new("soft", SoftDef::default(), own.into_iter().chain(looks).chain(shared.settings()))
});

static PIN: LazyLock<Table<Pin>> = LazyLock::new(|| {
    let body = Setting::scene_only("body", Form::Text).doc("a body that the points ride on, and pull on");
    let enabled =
        Setting::<Pin>::strength("enabled", field!(enabled), Switch).doc("[whether it holds](animation.md#switches)");
    part_table::<Pin>("pin", field!(part), vec![body, enabled]).rules(|pin| check_region(&pin.part))
});

static LOAD: LazyLock<Table<Load>> = LazyLock::new(|| {
    let force = Setting::<Load>::strength("force", field!(force), vector())
        .unit("N")
        .required()
        .doc("in all; the points share it by mass");
    part_table::<Load>("load", field!(part), vec![force]).rules(|load| check_region(&load.part))
});

static CUT: LazyLock<Table<Cut>> = LazyLock::new(|| {
    type CutSetting = Setting<Cut>;
    let settings = [
        CutSetting::structure("time", field!(time), TIME)
            .unit("s")
            .doc("it is made at the start of the step that this falls in"),
        CutSetting::structure("position", field!(position), vector())
            .unit("m")
            .doc("a point of its plane, in the world"),
        CutSetting::structure("normal", field!(normal), direction()).doc("across its plane"),
        CutSetting::structure("range", field!(range), OrInfinite(LENGTH))
            .unit("m")
            .doc("how far from `position` it reaches"),
    ];
    Table::new("cut", Cut::default(), settings)
});

/// A table of the keys that choose some of a body's points, and of some `others`.
fn part_table<D: Clone + Default + 'static>(
    name: &'static str,
    part: Field<D, Part>,
    others: Vec<Setting<D>>,
) -> Table<D> {
    type PartSetting = Setting<Part>;
    let min = Field::<Part, Vec3>::Computed {
        get: |part| region(part).map(|region| region.min),
        set: |part, min| *part = Part::Region(Aabb { min, ..region(part).unwrap_or(Aabb::EMPTY) }),
    };
    let max = Field::<Part, Vec3>::Computed {
        get: |part| region(part).map(|region| region.max),
        set: |part, max| *part = Part::Region(Aabb { max, ..region(part).unwrap_or(Aabb::EMPTY) }),
    };
    let settings = [
        PartSetting::structure("points", field!(Part::Points(points) => points), List::of(INDEX))
            .doc("indices in the shape, from 0; on a mesh, [as its file has them](scenes.md#mesh-files)"),
        PartSetting::structure("min", min, vector())
            .unit("m")
            .doc("in place of `points`, the lowest corner of a region of the world"),
        PartSetting::structure("max", max, vector()).unit("m").doc("its highest corner"),
    ];
    let settings = settings.into_iter().map(|setting| setting.within(part)).chain(others);
    Table::new(name, D::default(), settings).one_of(&["points"], &["min", "max"])
}

fn region(part: &Part) -> Option<Aabb> {
    if let Part::Region(region) = part { Some(*region) } else { None }
}

fn check_region(part: &Part) -> Checked {
    check::that(region(part).is_none_or(|region| !region.is_empty()), "max", "must be at least `min` along every axis")
}
