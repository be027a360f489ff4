//! The keys of `[[emitter]]`.

use std::sync::LazyLock;

use glam::Vec3;

use super::family::PARENT;
use super::liquid::LIQUID;
use super::{EmitterDef, LEAST_RATE, Source};
use crate::base::limits;
use crate::base::setting::{
    Codec, Degrees, FRACTION, Field, Form, HexColor, LENGTH, List, MASS, NOT_NEGATIVE, Nested, Number, Optional,
    OrInfinite, PERIOD, Parsed, Rotation, Setting, Switch, TIME, Table, Value, field, pair, triple, vector,
};
use crate::forces::own_forces;
use crate::geometry::RECIPE;
use crate::rigid::keys::SharedFields;

type EmitterSetting = Setting<EmitterDef>;

pub static EMITTER: LazyLock<Table<EmitterDef>> = LazyLock::new(|| {
    let shared = SharedFields::<EmitterDef> {
        name: field!(name),
        color: field!(color),
        finish: field!(finish),
        material: field!(material),
        layers: field!(layers),
        collides_with: field!(collides_with),
        user_data: field!(user_data),
    };
    let settings = [timing(), birthplace(), particles(), looks(), shared.settings()];
    Table::new("emitter", EmitterDef::default(), settings.into_iter().flatten())
        .not_both(&["spawn_delay"], &["rate"])
        .not_both(&["spread"], &["shape"])
        .not_both(&["colors"], &["color"])
        .not_both(&["colors"], &["end_color"])
        .not_both(&["sizes"], &["end_size"])
});

/// When particles are born, and when they die.
fn timing() -> Vec<EmitterSetting> {
    let delay = TIME.only_if(|&delay| delay == 0.0 || delay >= 1e-10, "must be 0, or at least 1e-10");
    vec![
        EmitterSetting::structure("count", field!(count), Number(0..=limits::PARTICLES as u32))
            .doc("particles born; with `loop` or `on_demand`, the most alive at once, the oldest giving way"),
        EmitterSetting::structure("parent", field!(parent), Optional(Nested(&PARENT)))
            .doc("they are [born of another emitter's particles](effects.md#children), and `count` is the most alive at once"),
        EmitterSetting::strength("spawn_delay", field!(spawn_delay), delay)
            .unit("s")
            .doc("particle k is born at k times this, between steps too; 0 is all at once"),
        EmitterSetting::strength("rate", field!(spawn_delay), Rate).unit("1/s").doc("in place of `spawn_delay`"),
        EmitterSetting::strength("spawn_variance", field!(spawn_variance), FRACTION)
            .doc("each birth is late by a random share, up to this, of the delay"),
        EmitterSetting::strength("lifetime", field!(lifetime), OrInfinite(PERIOD))
            .unit("s")
            .default_from("for ever")
            .doc("of each particle"),
        EmitterSetting::strength("lifetime_variance", field!(lifetime_variance), FRACTION)
            .doc("`lifetime` varies by up to this share either way"),
        EmitterSetting::strength("loop", field!(looping), Switch)
            .doc("births go on for ever; a batch born all at once repeats every `lifetime`"),
        EmitterSetting::strength("on_demand", field!(on_demand), Switch)
            .doc("the only births are those that [a program asks for](library.md#in-a-host-program)"),
        EmitterSetting::strength("enabled", field!(enabled), Switch)
            .doc("if not, its births [pause](animation.md#switches)"),
        EmitterSetting::strength("reset_after", field!(reset_after), OrInfinite(PERIOD))
            .unit("s")
            .default_from("never")
            .doc("it clears and starts again this often"),
        EmitterSetting::strength("destroy_after", field!(destroy_after), OrInfinite(PERIOD))
            .unit("s")
            .default_from("never")
            .doc("at this time it ends for good, and its particles with it"),
    ]
}

/// Where particles are born, and how they set out.
fn birthplace() -> Vec<EmitterSetting> {
    let spread = Field::<EmitterDef, Vec3>::Computed {
        get: |def| if let Source::Spread(spread) = def.source { Some(spread) } else { None },
        set: |def, spread| def.source = Source::Spread(spread),
    };
    vec![
        EmitterSetting::strength("position", field!(position), vector()).unit("m").doc("where particles are born"),
        EmitterSetting::strength("rotation", field!(rotation), Rotation)
            .unit("degrees")
            .doc("turns `spread` or `shape` about the world's x, then y, then z"),
        EmitterSetting::strength("spread", spread, triple(NOT_NEGATIVE).or_one())
            .unit("m")
            .doc("births are uniform within ± this of `position`"),
        EmitterSetting::scene_only("shape", RECIPE.form())
            .doc("in place of `spread`, births are uniform inside this; a mesh's inside is found on a grid of 96³"),
        EmitterSetting::structure("fill", field!(fill), Switch).doc(
            "births are at the centres of a grid of side 2 · `radius` inside `shape` or `spread`, which sets `count`",
        ),
        EmitterSetting::scene_only("body", Form::Text)
            .doc("a body that the emitter rides on, with its bursts at birth; its other generators stay behind"),
        EmitterSetting::strength("velocity", field!(velocity), vector())
            .unit("m/s")
            .doc("at birth, in the world's axes"),
        EmitterSetting::strength("cone", field!(cone), Degrees(0.0..=180.0))
            .unit("degrees")
            .doc("directions fill a cone of this half angle around `velocity`"),
        EmitterSetting::strength("speed_variance", field!(speed_variance), FRACTION)
            .doc("speed at birth varies by up to this share either way"),
    ]
}

/// How particles move and collide.
fn particles() -> Vec<EmitterSetting> {
    vec![
        EmitterSetting::strength("mass", field!(mass), MASS).unit("kg").doc("of one particle"),
        EmitterSetting::strength("radius", field!(radius), LENGTH).unit("m").doc("of one particle"),
        EmitterSetting::strength("size_variance", field!(size_variance), Number(0.0..=0.99))
            .doc("`radius` varies by up to this share either way; density does not vary"),
        own_forces::<EmitterDef>(field!(forces)),
        EmitterSetting::strength("pushes", field!(pushes), Switch)
            .doc("they push dynamic and soft bodies; they bounce off those anyway"),
        EmitterSetting::strength("self_collides", field!(self_collides), Switch)
            .doc("they pile up like grains, with those of other such emitters too"),
        EmitterSetting::strength("liquid", field!(liquid), Optional(Nested(&LIQUID)))
            .doc("makes them a [liquid](liquids.md); `{}` is water"),
        EmitterSetting::strength("report_hits", field!(report_hits), Switch)
            .doc("an impact faster than 0.5 m/s is [counted and queued](contact.md#impacts)"),
        EmitterSetting::strength("dies_on_hit", field!(dies_on_hit), Switch).doc("such an impact kills the particle"),
    ]
}

fn looks() -> Vec<EmitterSetting> {
    vec![
        EmitterSetting::looks("end_color", field!(end_color), Optional(HexColor))
            .default_from("`color`")
            .doc("the colour at the end of `lifetime`"),
        EmitterSetting::looks("end_size", field!(end_size), Number(0.0..=1e3))
            .doc("the drawn size at the end of `lifetime`, over that at birth"),
        EmitterSetting::looks("colors", field!(colors), List::of(HexColor).count(0..=limits::RAMP_VALUES))
            .doc("colours [spread evenly over `lifetime`](effects.md#ramps), in place of `color` and `end_color`"),
        EmitterSetting::looks("sizes", field!(sizes), List::of(Number(0.0..=1e3)).count(0..=limits::RAMP_VALUES))
            .doc("the same for the drawn size over the true one, in place of `end_size`"),
        EmitterSetting::looks("opacities", field!(opacities), List::of(FRACTION).count(0..=limits::RAMP_VALUES))
            .doc("the same for a factor of `opacity` or of `glow`"),
        EmitterSetting::looks("full_speed", field!(full_speed), Optional(LENGTH))
            .unit("m/s")
            .doc("colour and size go by speed and not by age, and reach their end values at this speed"),
        EmitterSetting::looks("streak", field!(streak), Optional(Number(0.0..=10.0)))
            .unit("s")
            .default_from("0; 0.02 with `glow`")
            .doc("a sprite is as long as it travels in this time"),
        EmitterSetting::looks("opacity", field!(opacity), FRACTION)
            .doc("below 1, sprites are smoke, blended from back to front; not with `glow` or `draw`"),
        EmitterSetting::looks("glow", field!(glow), Number(0.0..=1e3))
            .doc("above 0, particles are streaks of light this bright, and not lit balls"),
        EmitterSetting::looks("light", field!(light), Number(0.0..=1e6))
            .doc("multiplies the [light that their glow casts](effects.md#light) on what is near"),
        EmitterSetting::structure("trail", field!(trail), Optional(Number(1e-4..=1e3)))
            .unit("s")
            .doc("a [ribbon](effects.md#trails) along the last so many seconds of each particle's way"),
        EmitterSetting::looks("frames", field!(frames), Optional(pair(Number(1..=256))))
            .doc("the columns and rows of a `texture` that is a [flip-book](effects.md#sprites)"),
        EmitterSetting::looks("frame_rate", field!(frame_rate), Optional(Number(1e-3..=1e4)))
            .unit("1/s")
            .default_from("once in `lifetime`")
            .doc("the flip-book plays over and over at this rate"),
        EmitterSetting::looks("twirl", field!(twirl), Degrees(0.0..=1e4))
            .unit("degrees/s")
            .doc("textured sprites start at any angle, and turn at up to this rate either way; at 0 they are upright"),
        EmitterSetting::scene_only("draw", RECIPE.form())
            .doc("a shape drawn for each particle, in place of a sprite; it still collides as a ball of `radius`"),
    ]
}

/// Births a second, kept as the time between them.
struct Rate;

impl Rate {
    const PER_SECOND: Number<f64> = Number(LEAST_RATE..=1e10);
}

impl Codec for Rate {
    type Field = f64;

    fn form(&self) -> Form {
        Self::PER_SECOND.form()
    }

    /// The range is checked here, because a rate of `inf` would become a sound delay.
    fn read(&self, value: &Value) -> Parsed<f64> {
        Self::PER_SECOND.read_checked(value).map(f64::recip)
    }

    fn write(&self, &delay: &f64) -> Value {
        // Two reciprocals can lose the last bit, so a whole rate is preferred if it gives the same delay.
        let whole = Some(delay.recip().round()).filter(|rate| rate.recip() == delay);
        (delay > 0.0).then(|| whole.unwrap_or(delay.recip())).into()
    }
}
