//! Tethers, or long range attachments (Kim et al. 2012, "Long Range Attachments").
//!
//! Each point x has the one-sided constraint |x − a| ≤ d, where a is its nearest pin and d their geodesic distance at
//! rest (m). One iteration over the springs cannot keep fine cloth from stretching, and this does.
//!
//! The twin of `shaders/soft/tethers.wgsl`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::Vec4;

use super::cpu::Context;
use super::cpu::points::Points;
use super::pins::Pins;
use super::records::{MOVING_TETHERS, Point};
use super::topology::Topology;
use crate::base::sort;
use crate::geometry::Shape;
use crate::gpu::Arena;
use crate::lanes::*;

/// The record of a slot that has no tether.
pub const UNTIED: Vec4 = Vec4::new(0.0, 0.0, 0.0, f32::MAX);

/// A body's tethers.
#[derive(Clone, Default)]
pub struct Tethers {
    /// For each slot, its anchor from the body's origin, and in `w` its length (m). If anchors can move, each one's velocity follows.
    /// It is empty if the body has no tethers.
    pub records: Vec<Vec4>,
    /// For each slot, its anchor's place among [`Pins::fixed`], if anchors can move.
    anchors: Vec<Option<u32>>,
}

impl Tethers {
    /// Room for those of a body, none of them tied.
    pub fn new(topology: &Topology, can_move: bool) -> Self {
        let count = topology.slot_count();
        let anchors = vec![None; if can_move { count } else { 0 }];
        Self { records: [vec![UNTIED; count], vec![Vec4::ZERO; anchors.len()]].concat(), anchors }
    }

    pub fn can_move(&self) -> bool {
        !self.anchors.is_empty()
    }

    /// Ties each slot to the nearest node that is fixed. If one can move and the tethers cannot, all are untied.
    pub fn tie(&mut self, topology: &Topology, pins: &Pins) {
        if self.records.is_empty() {
            return;
        }
        let fixed = Vec::from_iter(pins.fixed().filter(|_| self.can_move() || !pins.any_rides()));
        for (slot, nearest) in
            nearest_pins(topology, &Vec::from_iter(fixed.iter().map(|own| own.0))).into_iter().enumerate()
        {
            self.records[slot] =
                nearest.map_or(UNTIED, |(place, length)| fixed[place as usize].1.position.extend(length));
            self.anchors.get_mut(slot).into_iter().for_each(|anchor| *anchor = nearest.map(|(place, _)| place));
        }
        self.follow(pins);
    }

    /// Takes the anchors' positions and velocities, if they can move.
    pub fn follow(&mut self, pins: &Pins) {
        let fixed = Vec::from_iter(pins.fixed().map(|(_, point)| point).take_while(|_| self.can_move()));
        let (tethers, velocities) = self.records.split_at_mut(self.anchors.len());
        for ((tether, velocity), anchor) in tethers.iter_mut().zip(velocities).zip(&self.anchors) {
            let point = anchor.map_or_else(Point::default, |place| fixed[place as usize]);
            *tether = point.position.extend(tether.w);
            *velocity = point.velocity.extend(0.0);
        }
    }
}

/// For each slot, the place in `pins` of the nearest, and the distance to that along the rest shape. Sheets and ropes are flat, so
/// there it is the straight distance until they are cut.
fn nearest_pins(topology: &Topology, pins: &[u32]) -> Vec<Option<(u32, f32)>> {
    let rest_distance = |a: u32, b: u32| topology.rest_distance([a, b]);
    let flat = topology.torn.is_none() && matches!(topology.shape, Shape::Sheet { .. } | Shape::Rope { .. });
    let edges = sort::both_ways(&topology.springs);

    // Dijkstra's algorithm from all the pins at once. Non-negative floats sort as their bits do.
    let mut nearest = vec![None; topology.slot_count()];
    let mut queue = BinaryHeap::new();
    for (place, &pin) in (0..).zip(pins) {
        nearest[pin as usize] = Some((place, 0.0));
        queue.push(Reverse((0, pin, pin, place)));
    }
    let known =
        |nearest: &[Option<(u32, f32)>], slot: u32| nearest[slot as usize].map_or(f32::MAX, |(_, length)| length);
    while let Some(Reverse((bits, slot, pin, place))) = queue.pop() {
        if f32::from_bits(bits) > known(&nearest, slot) {
            continue;
        }
        for &[_, next] in
            edges[edges.partition_point(|edge| edge[0] < slot)..].iter().take_while(|edge| edge[0] == slot)
        {
            let length = if flat { rest_distance(pin, next) } else { f32::from_bits(bits) + rest_distance(slot, next) };
            if length < known(&nearest, next) {
                nearest[next as usize] = Some((place, length));
                queue.push(Reverse((length.to_bits(), next, pin, place)));
            }
        }
    }
    nearest
}

/// Changes the velocity so that the predicted position is within the tether's length at the end of `substep`.
#[inline(always)]
pub fn solve_tethers<S: Simd>(context: Context<'_>, block: usize, substep: u32, points: &mut Points<S>) {
    let (simd, h) = (points.position.simd(), context.step.uniforms.h);
    let rows = |first: u32| Arena::get::<[Row; LANES]>(context.tethers, first + (block * LANES) as u32).each_ref();
    let (mut pin, max_length) = gather(simd, rows(0));
    if context.body.flags & MOVING_TETHERS != 0 {
        pin += gather(simd, rows(context.body.slot_count)).0 * ((substep + 1) as f32 * h);
    }
    let delta = (points.position - pin) + points.velocity * h;
    let length = delta.safe_length();
    points.set_velocity(points.velocity - delta * ((length - max_length).at_least(0.0) / (length * h)));
}
