//! A track's value at any time.

use glam::{DQuat, Quat};

use super::{Ease, TrackDef};
use crate::base::check::Checked;
use crate::base::setting::{Codec, Rotation, Value};
use crate::base::slerp::slerp;
use crate::base::{Color, Invalid};

/// A time this little before a key (s) counts as the key's, since steps do not add up to round numbers.
const TOLERANCE: f64 = 1e-9;

/// The values at the keys, in the form in which they are interpolated.
#[derive(Clone)]
enum Keys {
    /// So many numbers for each key, which are a list unless there is only one.
    Numbers(usize, Vec<f64>),
    /// The same for colours.
    Colors(usize, Vec<Color>),
    Rotations(Vec<DQuat>),
    /// What has nothing between two values.
    Steps(Vec<Value>),
}

/// A place on a curve. Two that are equal have the same value.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    key: usize,
    /// Of the way to the next key, after easing. It is 0 wherever the value holds.
    share: f64,
    /// How fast that grows (1/s).
    rate: f64,
}

#[derive(Clone)]
pub struct Curve {
    times: Vec<f64>,
    /// For each key, whether the value stays as it is until the next.
    holds: Vec<bool>,
    is_smooth: bool,
    is_looping: bool,
    keys: Keys,
}

fn has_whole_numbers(value: &Value) -> bool {
    value.items().iter().any(|item| matches!(item, Value::Whole(_)))
}

impl Keys {
    /// The most items that any of `values` has, and that many of each. One item stands for all of a list's.
    fn rows<T: Clone>(values: &[Value], read: fn(&Value) -> Option<T>) -> Option<(usize, Vec<T>)> {
        let width = values.iter().map(|value| value.items().len()).max().filter(|&width| width > 0)?;
        let mut all = Vec::new();
        for items in values.iter().map(Value::items) {
            let own =
                items.iter().map(read).collect::<Option<Vec<_>>>().filter(|own| [1, width].contains(&own.len()))?;
            all.extend(own.into_iter().cycle().take(width));
        }
        Some((width, all))
    }

    fn numbers(values: &[Value]) -> Option<Self> {
        let (width, numbers) = Self::rows(values, |item| item.as_f64().filter(|number| number.is_finite()))?;
        Some(Self::Numbers(width, numbers))
    }

    fn colors(values: &[Value]) -> Option<Self> {
        Self::rows(values, |item| Color::from_hex(item.as_str()?)).map(|(width, colors)| Self::Colors(width, colors))
    }

    fn rotations(values: &[Value]) -> Option<Self> {
        let rotations = values.iter().map(|value| Rotation.read(value).ok().map(Quat::as_dquat));
        rotations.collect::<Option<_>>().map(Self::Rotations)
    }
}

impl Curve {
    /// `take` gives a key's value to the setting, and says what that then holds. `def` must be valid.
    pub fn new(def: &TrackDef, mut take: impl FnMut(&Value) -> Result<Value, Invalid>) -> Result<Self, Invalid> {
        let mut is_count = false;
        def.values.iter().enumerate().try_for_each(|(index, value)| -> Checked {
            let blame = |invalid: Invalid| Invalid::new(format_args!("values.{index}"), invalid);
            is_count |= has_whole_numbers(&take(value).map_err(blame)?);
            Ok(())
        })?;
        let keys = match def.path.ends_with(".rotation") {
            true => Keys::rotations(&def.values),
            false => Keys::numbers(&def.values).or_else(|| Keys::colors(&def.values)).filter(|_| !is_count),
        };
        let steps = keys.is_none() || def.ease == Ease::Step;
        let holds = def.values.windows(2).map(|pair| steps || pair[0] == pair[1]).chain([true]).collect();
        let keys = keys.unwrap_or_else(|| Keys::Steps(def.values.clone()));
        Ok(Self { times: def.times.clone(), holds, is_smooth: def.ease == Ease::Smooth, is_looping: def.looping, keys })
    }

    pub fn locate(&self, mut time: f64) -> Place {
        let (first, last) = (self.times[0], self.times[self.times.len() - 1]);
        if self.is_looping && last > first && time + TOLERANCE >= last {
            time = first + (time + TOLERANCE - first) % (last - first) - TOLERANCE;
        }
        let key = self.times.partition_point(|&own| own <= time + TOLERANCE).saturating_sub(1);
        if self.holds[key] || time < self.times[key] + TOLERANCE {
            return Place { key, share: 0.0, rate: 0.0 };
        }
        let span = self.times[key + 1] - self.times[key];
        let u = (time - self.times[key]) / span;
        let (share, slope) = if self.is_smooth { (u * u * (3.0 - 2.0 * u), 6.0 * u * (1.0 - u)) } else { (u, 1.0) };
        Place { key, share, rate: slope / span }
    }

    /// The keys on either side.
    fn ends(place: Place) -> [usize; 2] {
        [place.key, place.key + usize::from(place.share > 0.0)]
    }

    /// One of the numbers at `place`, and how fast it changes (1/s). A curve of anything else gives zeros.
    pub fn number(&self, place: Place, index: usize) -> [f64; 2] {
        let Keys::Numbers(width, numbers) = &self.keys else { return [0.0; 2] };
        let [from, to] = Self::ends(place).map(|key| numbers[key * width + index]);
        [from + (to - from) * place.share, (to - from) * place.rate]
    }

    /// The rotation at `place`, if it is a curve of those.
    pub fn rotation(&self, place: Place) -> Option<Quat> {
        let Keys::Rotations(rotations) = &self.keys else { return None };
        let [from, to] = Self::ends(place).map(|key| rotations[key]);
        Some(slerp(from, to, place.share).as_quat())
    }

    /// Writes the value at `place` into `value`, whose memory it uses again.
    pub fn write(&self, place: Place, value: &mut Value) {
        let number = |index| Value::Number(self.number(place, index)[0]);
        match (&self.keys, value) {
            (Keys::Numbers(1, _), value) => *value = number(0),
            (&Keys::Numbers(width, _), Value::List(items)) if items.len() == width => {
                items.iter_mut().enumerate().for_each(|(index, item)| *item = number(index));
            }
            (&Keys::Numbers(width, _), value) => *value = Value::List((0..width).map(number).collect()),
            (Keys::Colors(width, colors), value) => {
                let color = |index: usize| {
                    let [from, to] = Self::ends(place).map(|key| colors[key * width + index].0.map(f64::from));
                    Color([0, 1, 2].map(|level| (from[level] + (to[level] - from[level]) * place.share + 0.5) as u8))
                };
                match (width, value) {
                    (1, Value::Text(text)) => {
                        text.clear();
                        color(0).write_hex(text);
                    }
                    (1, value) => *value = color(0).into(),
                    (_, value) => *value = Value::List((0..*width).map(|index| color(index).into()).collect()),
                }
            }
            (Keys::Rotations(_), value) => *value = self.rotation(place).into(),
            (Keys::Steps(values), value) => value.clone_from(&values[place.key]),
        }
    }
}
