//! The keys of `[[spring]]` and `[[joint]]`.

use std::sync::LazyLock;

use glam::Vec3;

use super::name;
use crate::base::check::{self, Checked};
use crate::base::setting::{
    Codec, Degrees, Form, Kind, NOT_NEGATIVE, Nested, Optional, SIGNED, STRENGTH, Setting, Switch, Table, direction,
    field, pair, vector,
};
use crate::rigid::{JointDef, JointKind, Motor};

type JointSetting = Setting<JointDef>;

/// 10,000 turns. Past that an `f32` cannot tell half a degree.
const MAX_DEGREES: f32 = 3.6e6;

impl JointKind {
    pub(crate) fn settings(&self) -> &'static Table<JointDef> {
        if let Self::Spring { .. } = self { &SPRING } else { &JOINT }
    }

    pub(crate) fn validate(&self) -> Checked {
        self.settings().check(&of_kind(*self))
    }

    fn word(&self) -> &'static str {
        match self {
            Self::Spring { .. } => "spring",
            Self::Ball { .. } => "ball",
            Self::Hinge { .. } => "hinge",
            Self::Fixed { .. } => "fixed",
            Self::Slider { .. } => "slider",
        }
    }
}

fn of_kind(kind: JointKind) -> JointDef {
    JointDef { kind, ..JointDef::default() }
}

/// The keys that springs and joints share.
fn shared() -> [JointSetting; 6] {
    [
        name::<JointDef>(field!(name)),
        JointSetting::scene_only("a", Form::Text).required().doc("the body that it holds"),
        JointSetting::scene_only("b", Form::Text).default_from("the world").doc("the body that it holds `a` to"),
        JointSetting::strength("collides", field!(collides), Optional(Switch))
            .default_from("true on a spring, false on a joint")
            .doc("whether the two bodies collide"),
        crate::base::setting::user_data::<JointDef>(field!(user_data)),
        JointSetting::strength("enabled", field!(enabled), Switch).doc("[whether it holds](animation.md#switches)"),
    ]
}

pub static SPRING: LazyLock<Table<JointDef>> = LazyLock::new(|| {
    // A scene gives the ends in the bodies' axes, and a definition has them in the world.
    let end = |key| JointSetting::scene_only(key, vector().form()).unit("m");
    let own = [
        end("a_point").default_value(Vec3::ZERO).doc("where it holds `a`, from that body's origin and in its axes"),
        end("b_point").default_value(Vec3::ZERO).doc("the same for `b`"),
        end("anchor").doc("a fixed point of the world, which is needed if there is no `b`"),
        JointSetting::strength("stiffness", field!(kind: JointKind::Spring { stiffness, .. } => stiffness), STRENGTH)
            .unit("N/m")
            .required()
            .doc("force over stretch"),
        JointSetting::strength("damping", field!(kind: JointKind::Spring { damping, .. } => damping), STRENGTH)
            .unit("N·s/m")
            .doc("force over the rate of stretch"),
        JointSetting::strength(
            "length",
            field!(kind: JointKind::Spring { length, .. } => length),
            Optional(NOT_NEGATIVE),
        )
        .unit("m")
        .default_from("its length at the start")
        .doc("at rest"),
    ];
    let start = of_kind(JointKind::Spring { ends: [Vec3::ZERO; 2], stiffness: 0.0, damping: 0.0, length: None });
    Table::new("spring", start, shared().into_iter().chain(own))
        .one_of(&["anchor"], &["b"])
        .not_both(&["anchor"], &["b_point"])
        .rules(check_ends)
});

fn check_ends(def: &JointDef) -> Checked {
    let JointKind::Spring { ends: [on_a, on_b], .. } = def.kind else { return Ok(()) };
    check::vector("a_point", on_a)?;
    check::vector("b_point", on_b)
}

pub static JOINT: LazyLock<Table<JointDef>> = LazyLock::new(|| {
    let anchor = JointSetting::structure(
        "anchor",
        field!(kind: JointKind::Ball { anchor } | JointKind::Hinge { anchor, .. } | JointKind::Fixed { anchor } | JointKind::Slider { anchor, .. } => anchor),
        vector(),
    )
    .unit("m")
    .required()
    .doc("the point that the two share, in the world at the start");
    let ball = Kind::new(of_kind(JointKind::Ball { anchor: Vec3::ZERO }), "the two turn freely about `anchor`", []);
    let fixed = Kind::new(of_kind(JointKind::Fixed { anchor: Vec3::ZERO }), "the two move as one", []);
    Table::new("joint", JointDef::default(), shared().into_iter().chain([anchor])).kinds(
        "kind",
        |def| def.kind.word(),
        [ball, hinge(), fixed, slider()],
    )
});

fn hinge() -> Kind<JointDef> {
    let limits = pair::<_, [f32; 2]>(Degrees(-MAX_DEGREES..=MAX_DEGREES))
        .only_if(|&[low, high]| low <= 0.0 && high >= 0.0, "must be a low and a high angle, around 0");
    let settings = [
        JointSetting::structure("axis", field!(kind: JointKind::Hinge { axis, .. } => axis), direction())
            .required()
            .doc("in the world at the start"),
        JointSetting::strength("limits", field!(kind: JointKind::Hinge { limits, .. } => limits), Optional(limits))
            .unit("degrees")
            .doc("[low, high]: how far `a` may turn about the axis from where it starts; they include 0, and may be many turns apart"),
        JointSetting::strength(
            "motor",
            field!(kind: JointKind::Hinge { motor, .. } => motor),
            Optional(Nested(&MOTOR)),
        )
        .doc("what drives it"),
    ];
    let start = of_kind(JointKind::Hinge { anchor: Vec3::ZERO, axis: Vec3::Y, limits: None, motor: None });
    Kind::new(start, "the two turn about one axis through `anchor`", settings)
}

fn slider() -> Kind<JointDef> {
    let limits = pair::<_, [f32; 2]>(SIGNED)
        .only_if(|&[low, high]| low <= 0.0 && high >= 0.0, "must be a low and a high travel, around 0");
    let settings = [
        JointSetting::structure("axis", field!(kind: JointKind::Slider { axis, .. } => axis), direction())
            .required()
            .doc("in the world at the start"),
        JointSetting::strength("limits", field!(kind: JointKind::Slider { limits, .. } => limits), Optional(limits))
            .unit("m")
            .doc("[low, high]: how far `a` may slide along the axis from where it starts; they include 0"),
        JointSetting::strength(
            "motor",
            field!(kind: JointKind::Slider { motor, .. } => motor),
            Optional(Nested(&LINEAR_MOTOR)),
        )
        .doc("what drives it"),
    ];
    let start = of_kind(JointKind::Slider { anchor: Vec3::ZERO, axis: Vec3::Y, limits: None, motor: None });
    Kind::new(start, "the two slide along one axis through `anchor`, and do not turn", settings)
}

static MOTOR: LazyLock<Table<Motor>> = LazyLock::new(|| motor(["rad/s", "N·m"], "the most that it has"));
static LINEAR_MOTOR: LazyLock<Table<Motor>> = LazyLock::new(|| motor(["m/s", "N"], "the most force that it has"));

fn motor([speed, torque]: [&'static str; 2], strength: &'static str) -> Table<Motor> {
    type MotorSetting = Setting<Motor>;
    let settings = [
        MotorSetting::strength("speed", field!(speed), SIGNED).unit(speed).required().doc("what it aims for"),
        MotorSetting::strength("torque", field!(torque), STRENGTH).unit(torque).required().doc(strength),
    ];
    Table::new("motor", Motor { speed: 0.0, torque: 0.0 }, settings)
}
