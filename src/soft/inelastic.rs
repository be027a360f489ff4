//! What a body remembers of flow and of breaking.
//!
//! The kernels keep it as *words*, in the body's range of the pool of frames: those of its methods, and then its springs' widths and
//! their lengths at rest. A spring's *width* is what its body's strengths are multiplied by to give its own. A [`MaterialState`] has the
//! same numbers in an order that does not depend on the tables.

use std::ops::Range;

use super::body::SoftBody;
use super::records::{Frame, Words};
use super::support::method::Remembered;
use super::{SoftDef, widths};
use crate::lanes::LANES;

/// The width of a spring that has broken. Every impulse is more than that bears.
pub const BROKEN: f32 = -1e20;
/// A width or a strength that is never reached. The product of two does not overflow.
pub const UNLIMITED: f32 = 1e15;
/// A spring that both flows and tears hardens, and reaches its `tear_strength` at this plastic strain.
pub const ELONGATION_AT_BREAK: f32 = 0.5;

/// A strength that may be left out, times `scale`.
pub fn strength(given: Option<f32>, scale: f32) -> f32 {
    given.map_or(UNLIMITED, |strength| (strength * scale).min(UNLIMITED))
}

#[inline(always)]
pub fn has_broken(widths: &[f32]) -> bool {
    widths.iter().fold(0, |signs, width| signs | width.to_bits()) >> 31 == 1
}

/// What a body can do. Once it could, it keeps what that takes, so that a dent outlasts an edit of the strengths.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Inelastic {
    pub yields: bool,
    pub tears: bool,
}

impl Inelastic {
    /// With what `def` asks for too.
    pub fn and(self, def: &SoftDef) -> Self {
        Self { yields: self.yields || def.yield_strength.is_some(), tears: self.tears || def.tear_strength.is_some() }
    }

    pub fn any(self) -> bool {
        self.yields || self.tears
    }
}

/// A list is empty if the body keeps none.
#[derive(Clone, Default)]
pub struct MaterialState {
    /// Of each spring at rest (m).
    pub lengths: Vec<f32>,
    /// The springs that have broken since it last parted, by their indices.
    pub broken: Vec<u32>,
    /// See [`Remembered`].
    pub hinges: Vec<f32>,
    pub cells: Vec<f32>,
}

impl SoftBody {
    /// The rows of its springs' widths, and of their lengths.
    pub fn spring_rows(&self) -> [usize; 2] {
        [self.inelastic.any(), self.inelastic.yields].map(|has| self.topology.tables.row_count * usize::from(has))
    }

    /// Which of its words those are.
    pub fn spring_ranges(&self) -> [Range<usize>; 2] {
        let ([widths, lengths], end) = (self.spring_rows().map(|rows| rows * LANES), self.frames.len() * LANES);
        [end - lengths - widths..end - lengths, end - lengths..end]
    }

    /// Which of its frames are poses, and not words.
    pub fn pose_frames(&self) -> impl Iterator<Item = usize> {
        [0].into_iter().chain(self.methods().filter(|(method, _)| method.memory.is_none()).flat_map(|(_, own)| own))
    }

    pub fn has_material_state(&self) -> bool {
        self.inelastic.any()
            || self.topology.torn.is_some()
            || self.methods.iter().any(|method| method.memory.is_some())
    }

    /// Its frames as they start, after its `own`.
    pub fn first_frames(&self, own: Frame) -> Vec<Frame> {
        let mut frames = vec![own];
        frames.extend(self.methods.iter().flat_map(|method| &method.frames));
        let [width_rows, length_rows] = self.spring_rows();
        if width_rows > 0 {
            let (topology, mut words) = (&self.topology, vec![[UNLIMITED; LANES]; width_rows + length_rows]);
            let (all_widths, lengths) = words.as_flattened_mut().split_at_mut(width_rows * LANES);
            for ((&word, width), &ends) in
                topology.spring_words().iter().zip(widths::of(topology)).zip(&topology.springs)
            {
                all_widths[word as usize] = width;
                lengths.get_mut(word as usize).into_iter().for_each(|length| *length = topology.rest_distance(ends));
            }
            frames.extend(words.into_iter().map(bytemuck::cast::<Words, Frame>));
        }
        frames
    }

    /// Whether each spring has broken, and its length at rest if it can flow. It is empty if they can do neither.
    pub fn spring_states<'a>(&'a self, frames: &'a [Frame]) -> impl Iterator<Item = (bool, Option<f32>)> {
        let [widths, lengths] = self.spring_ranges().map(|own| &bytemuck::cast_slice::<Frame, f32>(frames)[own]);
        let words = if widths.is_empty() { &[] } else { self.topology.spring_words() };
        words.iter().map(move |&word| (widths[word as usize] < 0.0, lengths.get(word as usize).copied()))
    }

    /// Which of its words hold the numbers of one kind, in their order.
    pub fn remembered(&self, kind: Remembered) -> impl Iterator<Item = usize> {
        let memories = self.methods().filter_map(|(method, own)| Some((method.memory.as_ref()?, own.start * LANES)));
        let of_kind = memories.filter(move |(memory, _)| memory.kind == kind);
        of_kind.flat_map(|(memory, first)| memory.words.iter().map(move |&word| first + word as usize))
    }

    /// `frames` are its own.
    pub fn material_state(&self, frames: &[Frame]) -> MaterialState {
        let mut state = MaterialState::default();
        for (spring, (is_broken, length)) in (0..).zip(self.spring_states(frames)) {
            state.broken.extend(is_broken.then_some(spring));
            state.lengths.extend(length);
        }
        let words: &[f32] = bytemuck::cast_slice(frames);
        state.hinges.extend(self.remembered(Remembered::Hinges).map(|word| words[word]));
        state.cells.extend(self.remembered(Remembered::Cells).map(|word| words[word]));
        state
    }

    /// Writes as much of `state` as it keeps into its first `frames`.
    pub fn write_material_state(&self, state: &MaterialState, frames: &mut [Frame]) {
        let ([widths, lengths], words) = (self.spring_ranges(), bytemuck::cast_slice_mut::<Frame, f32>(frames));
        for (kind, numbers) in [(Remembered::Hinges, &state.hinges), (Remembered::Cells, &state.cells)] {
            self.remembered(kind).zip(numbers).for_each(|(word, &number)| words[word] = number);
        }
        if !widths.is_empty() {
            let places = self.topology.spring_words();
            state.broken.iter().for_each(|&spring| words[widths.start + places[spring as usize] as usize] = BROKEN);
            for (&word, &length) in places.iter().zip(&state.lengths).take_while(|_| !lengths.is_empty()) {
                words[lengths.start + word as usize] = length;
            }
        }
    }
}
