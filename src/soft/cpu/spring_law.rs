//! The impulse of a spring: elastic, and if its body says so, limited by flow and by breaking.
//!
//! It is an XPBD distance constraint (Macklin et al. 2016, "XPBD") with one iteration a substep (Macklin et al. 2019, "Small Steps in
//! Physics Simulation"), so λ starts at 0 and Δλ = −C / (w_a + w_b + α/h²). C is the stretch at the predicted positions (m), w an inverse
//! mass (1/kg), α the compliance (m/N) and h the substep (s). The correction is applied to the velocities, as the impulse Δλ/h. That is
//! the spring's force times h even if α is 0, so it is what is held against the strengths.
//!
//! The twin of `spring_impulse` in `shaders/soft/springs.wgsl`.

use super::Context;
use crate::base::limits::SMALLEST_LENGTH;
use crate::lanes::*;
use crate::soft::inelastic::BROKEN;
use crate::soft::records::{TEARS, Words, YIELDS};

/// The words of some of a body's springs. Each is empty if the body keeps none.
#[derive(Default)]
pub struct SpringWords<'a> {
    pub widths: &'a mut [Words],
    pub lengths: &'a mut [Words],
}

impl<'a> SpringWords<'a> {
    /// Takes off the first `rows()`.
    #[inline(always)]
    pub fn split_off(&mut self, rows: impl FnOnce() -> usize) -> Self {
        let rows = if self.widths.is_empty() { 0 } else { rows() };
        let widths = self.widths.split_off_mut(..rows).unwrap_or_default();
        Self { widths, lengths: self.lengths.split_off_mut(..rows).unwrap_or_default() }
    }

    pub fn reborrow(&mut self) -> SpringWords<'_> {
        SpringWords { widths: self.widths, lengths: self.lengths }
    }
}

/// A body's constants, in a type that says which branches its springs need.
#[derive(Clone, Copy)]
pub struct SpringLaw<const FLAGS: u32> {
    pub h: f32,
    scaled_compliance: f32,
    yield_impulse: f32,
    tear_impulse: f32,
    hardening: f32,
}

/// Evaluates `$call` with `$law` bound to the [`SpringLaw`] of a context's body.
macro_rules! with_law {
    ($context:expr, $law:ident => $call:expr) => {{
        use $crate::soft::cpu::spring_law::SpringLaw;
        use $crate::soft::records::{TEARS, YIELDS};
        match $context.body.flags & (TEARS | YIELDS) {
            0 => {
                let $law = SpringLaw::<0>::of($context);
                $call
            }
            TEARS => {
                let $law = SpringLaw::<TEARS>::of($context);
                $call
            }
            _ => {
                let $law = SpringLaw::<{ TEARS | YIELDS }>::of($context);
                $call
            }
        }
    }};
}
pub(super) use with_law;

impl<const FLAGS: u32> SpringLaw<FLAGS> {
    #[inline(always)]
    pub fn of(Context { body, step, .. }: Context<'_>) -> Self {
        Self {
            h: step.uniforms.h,
            scaled_compliance: body.scaled_compliance,
            yield_impulse: body.yield_impulse,
            tear_impulse: body.tear_impulse,
            hardening: body.hardening,
        }
    }

    /// The impulse over the `length` (kg/s) of the eight springs in a `row` of `words`. They were `made` with another length, and
    /// `inverse_mass` is the sum over both ends.
    #[inline(always)]
    pub fn impulse_per_length<S: Simd>(
        self,
        words: &mut SpringWords<'_>,
        row: usize,
        [length, made]: [F<S>; 2],
        inverse_mass: F<S>,
    ) -> F<S> {
        let (simd, inverse_mass) = (length.token(), inverse_mass + self.scaled_compliance);
        let rest = if FLAGS & YIELDS != 0 { F::load_array_ref(simd, &words.lengths[row]) } else { made };
        let mut scale = (length - rest) / (inverse_mass * length * self.h + TINY);
        if FLAGS & TEARS == 0 {
            return scale;
        }
        // A spring that does not stretch, between two pins, has no force that could be told.
        let (width, mut impulse) =
            (F::load_array_ref(simd, &words.widths[row]), (scale * length).only(inverse_mass.simd_gt(0.0)));
        if FLAGS & YIELDS != 0 && !impulse.abs().simd_le(width * self.yield_impulse).all_true() {
            let strain = (rest - made).at_least(0.0) / made.at_least(SMALLEST_LENGTH);
            let limit = width.abs() * (strain * self.hardening + self.yield_impulse);
            let (flows, borne) = (impulse.abs().simd_gt(limit), impulse.at_most(limit).at_least(-limit));
            words.lengths[row] = flows.select(rest + (impulse - borne) * inverse_mass * self.h, rest).to_array();
            scale = flows.select(borne / (length + TINY), scale);
            impulse = borne;
        }
        let breaks = impulse.simd_gt(width * self.tear_impulse);
        if breaks.any_true() {
            words.widths[row] = breaks.select(F::splat(simd, BROKEN), width).to_array();
            scale = scale.only(!breaks);
        }
        scale
    }
}
