//! Codecs of single values: numbers, angles, switches, words and colours.

use std::fmt::{Display, LowerExp};
use std::ops::RangeInclusive;

use glam::{DQuat, DVec3, Quat};

use super::{Codec, Form, Parsed, Value, triple};
use crate::base::check::{self, Checked};
use crate::base::limits::{MAGNITUDE, SMALLEST_LENGTH};
use crate::base::{Color, Invalid, text};

/// A length, speed or acceleration of either sign.
pub const SIGNED: Number<f32> = Number(check::SIGNED);
pub const NOT_NEGATIVE: Number<f32> = Number(0.0..=MAGNITUDE);
/// A length or speed that is not zero.
pub const LENGTH: Number<f32> = Number(SMALLEST_LENGTH..=MAGNITUDE);
pub const FRACTION: Number<f32> = Number(0.0..=1.0);
pub const MASS: Number<f32> = Number(1e-12..=1e12);
/// A stiffness, modulus, force or damping coefficient.
pub const STRENGTH: Number<f32> = Number(0.0..=1e12);
pub const ANY_NUMBER: Number<f32> = Number(f32::NEG_INFINITY..=f32::INFINITY);
/// A moment of a run (s).
pub const TIME: Number<f64> = Number(0.0..=1e9);
/// A stretch of time that is not empty (s).
pub const PERIOD: Number<f64> = Number(1e-6..=1e9);
pub const INDEX: Number<u32> = Number(0..=u32::MAX);

/// A type of number that a field may have.
pub trait Scalar: Copy + PartialOrd + Display + LowerExp + Into<Value> + Send + Sync + 'static {
    fn read(value: &Value) -> Parsed<Self>;
}

impl Scalar for f64 {
    fn read(value: &Value) -> Parsed<Self> {
        value.as_f64().filter(|number| !number.is_nan()).ok_or_else(|| value.mismatch("a number"))
    }
}

impl Scalar for f32 {
    fn read(value: &Value) -> Parsed<Self> {
        f64::read(value).map(|number| number as f32)
    }
}

impl Scalar for u32 {
    fn read(value: &Value) -> Parsed<Self> {
        whole(value, Self::MAX)
    }
}

impl Scalar for u64 {
    fn read(value: &Value) -> Parsed<Self> {
        whole(value, Self::MAX)
    }
}

fn whole<T: TryFrom<i128> + Display>(value: &Value, most: T) -> Parsed<T> {
    let number = match *value {
        Value::Whole(number) => number,
        Value::Number(number) if number.fract() == 0.0 => number as i128,
        _ => return Err(value.mismatch("a whole number")),
    };
    let wanted = || if number < 0 { "0 or more".to_owned() } else { format!("far below {most}") };
    T::try_from(number).map_err(|_| value.mismatch(wanted()))
}

/// A number in this range.
pub struct Number<T>(pub RangeInclusive<T>);

impl<T: Scalar> Codec for Number<T> {
    type Field = T;

    fn form(&self) -> Form {
        let ends: [Value; 2] = [(*self.0.start()).into(), (*self.0.end()).into()];
        let [low, high] = ends.each_ref().map(|end| end.as_f64().expect("a scalar is written as a number"));
        if let Value::Whole(_) = ends[0] { Form::Whole(low..=high) } else { Form::Number(low..=high) }
    }

    fn read(&self, value: &Value) -> Parsed<T> {
        T::read(value)
    }

    fn write(&self, field: &T) -> Value {
        (*field).into()
    }

    fn check(&self, field: &T) -> Checked {
        check::range("", *field, self.0.clone())
    }
}

/// An angle that a scene gives in degrees, within this range of them, and a definition keeps in radians.
pub struct Degrees(pub RangeInclusive<f32>);

impl Degrees {
    /// Prefers thousandths of a degree if they give the same radians, so that 30° does not come back as 30.000002°.
    fn of(radians: f32) -> f32 {
        let rounded = ((f64::from(radians).to_degrees() * 1e3).round() / 1e3) as f32;
        if rounded.to_radians() == radians { rounded } else { radians.to_degrees() }
    }
}

impl Codec for Degrees {
    type Field = f32;

    fn form(&self) -> Form {
        Number(self.0.clone()).form()
    }

    fn read(&self, value: &Value) -> Parsed<f32> {
        f32::read(value).map(f32::to_radians)
    }

    fn write(&self, radians: &f32) -> Value {
        Self::of(*radians).into()
    }

    fn check(&self, radians: &f32) -> Checked {
        check::range("", Self::of(*radians), self.0.clone())
    }
}

/// Degrees about the world's x, then y, then z.
pub struct Rotation;

impl Rotation {
    pub fn of(degrees: [f64; 3]) -> Quat {
        let turns = DVec3::AXES.into_iter().zip(degrees).map(|(axis, angle)| {
            let (sin, cos) = libm::sincos((angle % 720.0).to_radians() / 2.0);
            DQuat::from_vec4((axis * sin).extend(cos))
        });
        turns.rev().product::<DQuat>().as_quat()
    }
}

impl Codec for Rotation {
    type Field = Quat;

    fn form(&self) -> Form {
        Form::Array(Box::new(ANY_NUMBER.form()), 3)
    }

    fn read(&self, value: &Value) -> Parsed<Quat> {
        let degrees: [f64; 3] = triple(Number(f64::MIN..=f64::MAX)).read(value)?;
        check::that(degrees.iter().all(|angle| angle.is_finite()), "", "must be three finite angles")?;
        Ok(Self::of(degrees))
    }

    fn write(&self, rotation: &Quat) -> Value {
        (*rotation).into()
    }

    fn check(&self, rotation: &Quat) -> Checked {
        check::rotation("", *rotation)
    }
}

/// `true` or `false`.
pub struct Switch;

impl Codec for Switch {
    type Field = bool;

    fn form(&self) -> Form {
        Form::Switch
    }

    fn read(&self, value: &Value) -> Parsed<bool> {
        if let Value::Bool(on) = *value { Ok(on) } else { Err(value.mismatch("true or false")) }
    }

    fn write(&self, on: &bool) -> Value {
        Value::Bool(*on)
    }
}

/// Any text.
pub struct Text;

impl Codec for Text {
    type Field = String;

    fn form(&self) -> Form {
        Form::Text
    }

    fn read(&self, value: &Value) -> Parsed<String> {
        value.as_str().map(str::to_owned).ok_or_else(|| value.mismatch("text in quotes"))
    }

    fn write(&self, text: &String) -> Value {
        text.as_str().into()
    }
}

/// A value whose type depends on another key.
pub struct AnyValue;

impl Codec for AnyValue {
    type Field = Value;

    fn form(&self) -> Form {
        Form::Any
    }

    fn read(&self, value: &Value) -> Parsed<Value> {
        Ok(value.clone())
    }

    fn write(&self, value: &Value) -> Value {
        value.clone()
    }
}

/// `#rrggbb` or `#rgb`.
pub struct HexColor;

impl Codec for HexColor {
    type Field = Color;

    fn form(&self) -> Form {
        Form::Color
    }

    fn read(&self, value: &Value) -> Parsed<Color> {
        value.as_str().and_then(Color::from_hex).ok_or_else(|| value.mismatch("a colour such as \"#ff8800\""))
    }

    fn write(&self, color: &Color) -> Value {
        (*color).into()
    }
}

/// One of these words, in any letter case, and what each stands for.
pub struct Words<T: 'static>(pub &'static [(&'static str, T)]);

impl<T> Words<T> {
    fn words(&self) -> Vec<&'static str> {
        self.0.iter().map(|(word, _)| *word).collect()
    }
}

impl<T: Copy + PartialEq + Sync> Codec for Words<T> {
    type Field = T;

    fn form(&self) -> Form {
        Form::Words(self.words())
    }

    fn read(&self, value: &Value) -> Parsed<T> {
        choose(value, &self.words()).map(|index| self.0[index].1)
    }

    fn write(&self, field: &T) -> Value {
        self.0.iter().find(|(_, meaning)| meaning == field).map(|(word, _)| *word).into()
    }
}

/// Which of `words` the value is, in any letter case.
pub(super) fn choose(value: &Value, words: &[&str]) -> Parsed<usize> {
    let word = value.as_str().ok_or_else(|| value.mismatch(format_args!("one of {}, in quotes", words.join(", "))))?;
    let unknown = || Invalid::here(format_args!("`{word:.60}` is not known; {}", text::suggest(word, words)));
    words.iter().position(|known| known.eq_ignore_ascii_case(word)).ok_or_else(unknown)
}
