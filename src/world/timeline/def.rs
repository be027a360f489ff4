//! What a track is.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::base::Growth;
use crate::base::check::{self, Checked};
use crate::base::setting::{AnyValue, List, Setting, Switch, TIME, Table, Text, Value, Words, field};

/// How a value goes from one key to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Ease {
    /// At a steady rate.
    #[default]
    Linear,
    /// All at once, at the later key.
    Step,
    /// From rest to rest, as 3u² − 2u³.
    Smooth,
}

/// The keys of one setting that changes with time.
///
/// ```
/// use pliant::{Ease, TrackDef};
/// let mut world = pliant::Scene::built_in("jellies", &[])?.build()?;
/// let gravity = TrackDef::new("world.gravity.1", [(0.0, -9.81), (0.5, 0.0)]);
/// world.add_track(TrackDef { ease: Ease::Smooth, ..gravity })?;
/// world.step()?;
/// assert!(world.def().gravity.y > -9.81);
/// # Ok::<(), pliant::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrackDef {
    /// The setting, as [`World::set`](crate::World::set) names it.
    pub path: String,
    /// The world's time at each key (s), rising. Before the first and after the last, the value holds.
    pub times: Vec<f64>,
    /// The value at each key, as a scene would give it.
    pub values: Vec<Value>,
    /// How numbers, vectors, colours and rotations go from key to key. Anything else changes at its key.
    pub ease: Ease,
    /// Whether it starts again from its first key at the time of its last.
    pub looping: bool,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl TrackDef {
    /// A linear track through `keys`, each of which is a time (s) and a value.
    pub fn new(path: impl Into<String>, keys: impl IntoIterator<Item = (f64, impl Into<Value>)>) -> Self {
        let (times, values) = keys.into_iter().map(|(time, value)| (time, value.into())).unzip();
        Self { path: path.into(), times, values, ..Self::default() }
    }

    /// Gives it a key at `time` (s), in place of any that is within a microsecond of that.
    pub fn set_key(&mut self, time: f64, value: impl Into<Value>) {
        const SAME_TIME: f64 = 1e-6;
        let index = self.times.partition_point(|&own| own < time - SAME_TIME).min(self.values.len());
        match self.values.get_mut(index).filter(|_| self.times.get(index).is_some_and(|&own| own <= time + SAME_TIME)) {
            Some(old) => *old = value.into(),
            None => {
                self.times.insert(index, time);
                self.values.insert(index, value.into());
            }
        }
    }

    /// The checks that do not depend on its path.
    pub(crate) fn validate(&self) -> Checked {
        TRACK.check(self)
    }
}

const EASES: Words<Ease> = Words(&[("linear", Ease::Linear), ("step", Ease::Step), ("smooth", Ease::Smooth)]);

pub static TRACK: LazyLock<Table<TrackDef>> = LazyLock::new(|| {
    type TrackSetting = Setting<TrackDef>;
    let settings = [
        TrackSetting::structure("path", field!(path), Text)
            .required()
            .doc("the setting, [as `--set` names it](scenes.md#changing-a-running-world)"),
        TrackSetting::structure("times", field!(times), List::of(TIME).count(1..=usize::MAX))
            .unit("s")
            .required()
            .doc("of the keys, rising; before the first and after the last, the value holds"),
        TrackSetting::structure("values", field!(values), List::of(AnyValue)).required().doc("one for each time"),
        TrackSetting::structure("ease", field!(ease), EASES)
            .doc("how it goes from key to key; `\"smooth\"` is 3u² − 2u³, and `\"step\"` waits for the later key"),
        TrackSetting::structure("loop", field!(looping), Switch)
            .doc("at the last key's time it starts again from the first"),
    ];
    Table::new("animate", TrackDef::default(), settings).rules(|TrackDef { times, values, .. }| {
        if let Some(index) = (1..times.len()).find(|&index| times[index] <= times[index - 1]) {
            let problem = format_args!("must be later than the time before it, which is {}", times[index - 1]);
            return check::that(false, &format!("times.{index}"), problem);
        }
        let problem = format_args!("must hold one for each of the {} times, not {}", times.len(), values.len());
        check::that(values.len() == times.len(), "values", problem)
    })
});
