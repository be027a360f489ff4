//! The keys of `[[vehicle]]`.

use std::sync::LazyLock;

use super::name;
use crate::base::check::{self, Checked};
use crate::base::setting::{
    Degrees, FRACTION, Form, LENGTH, List, Nested, Number, Optional, STRENGTH, Setting, Switch, TIME, Table, field,
    user_data, vector,
};
use crate::rigid::{Controls, VehicleDef, Wheel};

impl VehicleDef {
    pub(crate) fn validate(&self) -> Checked {
        VEHICLE.check(self)
    }
}

impl Controls {
    pub(crate) fn validate(&self) -> Checked {
        CUE.check(&(0.0, *self))
    }
}

pub static VEHICLE: LazyLock<Table<VehicleDef>> = LazyLock::new(|| {
    type VehicleSetting = Setting<VehicleDef>;
    let settings = [
        name::<VehicleDef>(field!(name)),
        user_data::<VehicleDef>(field!(user_data)),
        VehicleSetting::scene_only("body", Form::Text).required().doc("the chassis, which is dynamic"),
        VehicleSetting::structure("wheels", field!(wheels), List::of(Nested(&WHEEL)).count(1..=64))
            .required()
            .doc("its wheels"),
        VehicleSetting::strength("wheel_radius", field!(wheel_radius), LENGTH).unit("m").doc("of each wheel"),
        VehicleSetting::strength("travel", field!(travel), LENGTH)
            .unit("m")
            .doc("a wheel with no load hangs this far below its `position`"),
        VehicleSetting::strength("stiffness", field!(stiffness), Optional(STRENGTH))
            .unit("N/m")
            .default_from("it rests 40% into its travel under standard gravity")
            .doc("of each spring"),
        VehicleSetting::strength("damping", field!(damping), Optional(STRENGTH))
            .unit("N·s/m")
            .default_from("half of critical")
            .doc("of each spring"),
        VehicleSetting::strength("friction", field!(friction), Number(0.0..=1e3))
            .doc("of the tyres, so the default gives 1 on ground of 0.5. Driving, braking and cornering share it"),
        VehicleSetting::strength("rolling_resistance", field!(rolling_resistance), FRACTION)
            .doc("a force of this × the load"),
        VehicleSetting::strength("engine_force", field!(engine_force), Optional(STRENGTH))
            .unit("N")
            .default_from("it gives 4 m/s²")
            .doc("at full throttle from rest, over all driven wheels"),
        VehicleSetting::strength("top_speed", field!(top_speed), LENGTH)
            .unit("m/s")
            .doc("the engine's force falls with the square of speed, to nothing at this one"),
        VehicleSetting::strength("brake_force", field!(brake_force), Optional(STRENGTH))
            .unit("N")
            .default_from("it gives 9 m/s²")
            .doc("over all wheels"),
        VehicleSetting::strength("steering_angle", field!(steering_angle), Degrees(0.0..=80.0))
            .unit("degrees")
            .doc("at full lock; the steered wheels all point around one centre"),
        VehicleSetting::structure("plan", field!(plan), List::of(Nested(&CUE)))
            .doc("the controls over time, each entry in force until the next"),
    ];
    Table::new("vehicle", VehicleDef::default(), settings)
        .rules(|def| check::that(def.plan.is_sorted_by(|a, b| a.0 < b.0), "plan", "must be in order of `time`"))
});

static WHEEL: LazyLock<Table<Wheel>> = LazyLock::new(|| {
    type WheelSetting = Setting<Wheel>;
    let settings = [
        WheelSetting::strength("position", field!(position), vector())
            .unit("m")
            .required()
            .doc("its centre with the spring fully compressed, from the chassis's origin and in its axes"),
        WheelSetting::strength("steers", field!(steers), Switch).doc("whether it turns with the steering"),
        WheelSetting::strength("drives", field!(drives), Switch).doc("whether the engine turns it"),
    ];
    Table::new("wheel", Wheel::default(), settings)
});

/// An entry of a plan: a time, and the controls from then on.
type Cue = (f64, Controls);

static CUE: LazyLock<Table<Cue>> = LazyLock::new(|| {
    type ControlSetting = Setting<Controls>;
    let time = Setting::<Cue>::strength("time", field!(0), TIME).unit("s").doc("when the entry takes over");
    let controls = [
        ControlSetting::strength("throttle", field!(throttle), Number(-1.0..=1.0)).doc("-1 is full reverse"),
        ControlSetting::strength("steering", field!(steering), Number(-1.0..=1.0)).doc("-1 is full right"),
        ControlSetting::strength("brake", field!(brake), FRACTION).doc("the share of `brake_force`"),
    ];
    let controls = controls.map(|setting| setting.within::<Cue>(field!(1)));
    Table::new("cue", Cue::default(), [time].into_iter().chain(controls))
});
