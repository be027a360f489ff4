//! The measures of `pliant compare`, for a sweep's soft bodies.

use pliant::lab::{Measure, Sample, ShapeMeter, Verdict};
use pliant::{SoftId, World};

use super::{Columns, MAX_THINGS};
use crate::cli::Outcome;
use crate::cli::report::Value;

struct Watched {
    id: SoftId,
    name: String,
    meter: ShapeMeter,
    samples: Vec<Sample>,
}

pub struct Measures(Vec<Watched>);

impl Measures {
    /// Of a world that has not taken a step.
    pub fn start(world: &mut World) -> Outcome<Self> {
        let ids = world.soft_bodies();
        let watch = |id| {
            let view = world.soft(id)?;
            Ok(Watched { id, name: view.def().name.clone(), meter: ShapeMeter::new(&view), samples: Vec::new() })
        };
        let mut measures = Self(ids.into_iter().take(MAX_THINGS).map(watch).collect::<Outcome<_>>()?);
        measures.sample(world).map(|()| measures)
    }

    /// Whether it reads the world after each step.
    pub fn is_watching(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn sample(&mut self, world: &mut World) -> Outcome {
        let time = world.time();
        for own in &mut self.0 {
            own.samples.push(own.meter.read(&world.soft(own.id)?, time, f64::NAN));
        }
        Ok(())
    }

    pub fn columns(&self) -> Columns {
        let of_one = |own: &Watched| {
            let verdict = Verdict::of(&own.samples, 0.0);
            let measures = Measure::ALL.iter().filter(|&&measure| measure != Measure::ReferenceError);
            let values = measures.map(|measure| (measure.name(), measure.of(&verdict).into()));
            let all = values.chain([("settled", Value::Text(verdict.is_settled.to_string()))]);
            Vec::from_iter(all.map(|(key, value)| (format!("soft.{}.{key}", own.name), value)))
        };
        self.0.iter().flat_map(of_one).collect()
    }
}
