//! The converged solid that methods are held against.
//!
//! Fine hexahedra are run at a ladder of Young's moduli, each *rung* when it is first needed. The reference for a sag lies between the two
//! rungs whose sags are on either side of it. So cells share their runs, and no result depends on which other cells there are.

use std::sync::Arc;

use super::cell::Ending;
use super::laboratory::{Entry, Laboratory, Variant};
use super::memo::Memo;
use super::surface::Deformation;
use super::tuning::Knob;
use super::{BODY, Blend, Procedure, Status, Trial};
use crate::base::Result;
use crate::scene::Override;

/// The ladder goes down from the default modulus by this many halvings.
const OCTAVES: u32 = 7;
/// In a matched study all cells want the same two rungs, so there are this many to a halving.
const MATCHED_RUNGS: u32 = 4;
/// Its cells along a side, over those that a solid has by default: at least the first, and the second times as many as the study's own solids.
const FINENESS: [f64; 2] = [2.0, 1.5];

struct Rung {
    sag: f64,
    deformation: Deformation,
}

pub struct References {
    solid: Blend,
    /// By specimen, by trial unless that is rest, and by rung. One that did not come to rest has none.
    rungs: Memo<(usize, Option<usize>, u32), Option<Arc<Rung>>>,
}

/// Whether a study's `change` is of the scene, and not of how it is solved.
fn bears_on_a_solid(change: &Override) -> bool {
    let path = change.path();
    path != "world.substeps" && (!path.starts_with(&format!("{BODY}.support")) || path.ends_with(".poisson"))
}

impl References {
    pub fn new() -> Result<Self> {
        Ok(Self { solid: "hexahedra".parse()?, rungs: Memo::new() })
    }
}

impl Laboratory {
    fn rungs_to_an_octave(&self) -> u32 {
        if self.study().sag.is_some() { MATCHED_RUNGS } else { 1 }
    }

    /// In the `entry`'s trial if it `is_tried`, and else at rest.
    fn rung(&self, entry: Entry<'_>, is_tried: bool, rung: u32) -> Result<Option<Arc<Rung>>> {
        self.references.rungs.get((entry.places[0], is_tried.then_some(entry.places[2]), rung), || {
            let overrides =
                Vec::from_iter(self.study().overrides.iter().filter(|&change| bears_on_a_solid(change)).cloned());
            let variant = Variant {
                trial: if is_tried { entry.trial } else { &Procedure::BuiltIn(Trial::Rest) },
                blend: &self.references.solid,
                overrides: &overrides,
                knob: Some((Knob::Method("young"), 0.5f32.powf(rung as f32 / self.rungs_to_an_octave() as f32))),
                lattice_scale: FINENESS[0].max(FINENESS[1] * entry.specimen.lattice_scale()),
                ending: if is_tried { self.variant(entry).ending } else { Ending::AtFirstRest },
                ..self.variant(entry)
            };
            let outcome = self.run_reference(&variant)?;
            let is_sound = if is_tried { outcome.status.has_ended() } else { outcome.status == Status::Done };
            Ok(outcome.sag().filter(|_| is_sound).map(|sag| Rung { sag, deformation: outcome.deformation }.into()))
        })
    }

    /// What a solid that has this `sag` at its first rest does in the `entry`'s trial. There is none if the shape has no inside, or no solid of it stands so low.
    pub(super) fn reference(&self, entry: Entry<'_>, sag: f64) -> Result<Option<Deformation>> {
        // Bisection for the first rung that sags farther, or that does not stand. Before the second, the first two are extrapolated.
        let (mut stiff, mut soft) = (0, OCTAVES * self.rungs_to_an_octave() + 1);
        let beyond = soft;
        while soft - stiff > 1 {
            let middle = stiff.midpoint(soft);
            if self.rung(entry, false, middle)?.is_none_or(|rung| rung.sag > sag) {
                soft = middle
            } else {
                stiff = middle
            }
        }
        let pair = |is_tried| -> Result<_> {
            let Some(second) = self.rung(entry, is_tried, soft)? else { return Ok(None) };
            Ok(self.rung(entry, is_tried, stiff)?.map(|first| [first, second]))
        };
        let Some(resting) = (if soft < beyond { pair(false)? } else { None }) else { return Ok(None) };
        let share = (sag.max(0.0) - resting[0].sag) / (resting[1].sag - resting[0].sag);
        // Far beyond the first rung lies a body that is rigid, where the sag is 0 if it is in proportion to the softness.
        let rigid = 1.0 / (1.0 - 2f64.powf(1.0 / f64::from(self.rungs_to_an_octave())));
        // An elastic solid ends a drop or a crush as it rests.
        let ends_at_rest = matches!(entry.trial, Procedure::BuiltIn(Trial::Rest | Trial::Drop | Trial::Crush));
        let ends = if ends_at_rest { Some(resting) } else { pair(true)? };
        Ok(ends.filter(|_| share.is_finite()).map(|[first, second]| {
            first.deformation.toward(&second.deformation, share.clamp(rigid, 1.0), entry.trial.lets_it_roll())
        }))
    }
}
