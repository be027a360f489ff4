//! Finds the contacts of edges with the sides of soft triangles. The twin of `shaders/contact/edges.wgsl`.

use std::ops::Range;

use glam::UVec4;

use super::find::{Ball, Balls, Candidate, Key, QUEUE_LENGTH, Search, Seeker};
use super::points::{edge_of, side_of};
use super::task::TASK_POINTS;
use crate::collision::{Triangles, each_near_triangle, nearest_on_edges};
use crate::contact::records::*;
use crate::gpu::Arena;
use crate::lanes::*;
use crate::soft::{FEATURE_SIDE, OWNS_SIDE};

/// Whether two edges may come to cross within their thicknesses before the next search.
#[inline(always)]
fn may_meet<S: Simd>(search: Search, [a, b]: &[Balls<S>; 2], [c, d]: &[Balls<S>; 2]) -> Mask<S> {
    let (offset, first, second) = (a.position - c.position, b.position - a.position, d.position - c.position);
    let ([s, t], _) = nearest_on_edges(offset, first, second);
    let away = offset + first * s - second * t;
    let distance = away.safe_length();
    let normal = away * (1.0 / distance);
    let own = a.velocity.dot(normal).at_most(b.velocity.dot(normal));
    let other = c.velocity.dot(normal).at_least(d.velocity.dot(normal));
    let is_near = (distance - a.radius - c.radius).simd_lt(search.speculative_margin(own, other, a.radius));
    // They must also slide far enough for one to be over the other.
    let relative = (a.velocity + (b.velocity - a.velocity) * s) - (c.velocity + (d.velocity - c.velocity) * t);
    let across = first.cross(second).unit();
    let sliding = search.speculative_margin(F::splat(s.token(), 0.0), relative.length(), a.radius);
    is_near & (away - across * away.dot(across)).length().simd_lt(sliding)
}

/// The corner of each triangle that `corners` gives, `time` into the step.
#[inline(always)]
fn corner_of<S: Simd>(triangles: &Triangles<S>, [is_second, is_third]: [Mask<S>; 2], time: f32) -> Balls<S> {
    let velocity = triangles.velocity + triangles.first_rate.or(is_second, triangles.second_rate.only(is_third));
    let start = triangles.corner + triangles.first.or(is_second, triangles.second.only(is_third));
    Balls { position: start + velocity * time, radius: triangles.rounding, velocity }
}

/// Lists those of the candidates that are contacts. `ends` are those of the edges from `first_point` on.
#[inline(always)]
fn test_candidates<S: Simd>(
    simd: S,
    seeker: &Seeker<'_>,
    first_point: u32,
    ends: &[[Ball; 2]; TASK_POINTS],
    candidates: &[Candidate<'_>],
    found: &mut Vec<Key>,
) {
    let Seeker { points, search, address, body, .. } = *seeker;
    for first in (0..candidates.len()).step_by(LANES) {
        let (batch, lanes) = batch_at(simd, candidates, first);
        let own = [
            Balls::gather(simd, &map_lanes(&batch, |own| &ends[usize::from(own.own)][0])),
            Balls::gather(simd, &map_lanes(&batch, |own| &ends[usize::from(own.own)][1])),
        ];
        let triangles =
            Triangles::gather(simd, &map_lanes(&batch, |own| &own.cluster.triangles[usize::from(own.triangle)]));
        let corner = U::load_array(simd, map_lanes(&batch, |own| u32::from(own.corner)));
        let side = [
            corner_of(&triangles, [corner.simd_eq(1), corner.simd_eq(2)], search.time),
            corner_of(&triangles, [corner.simd_eq(0), corner.simd_eq(1)], search.time),
        ];
        let mut is_near = lanes & may_meet(search, &own, &side);
        if is_near.all_false() {
            continue;
        }
        let keys = map_lanes(&batch, |own| Key {
            body: address,
            point: first_point + u32::from(own.own),
            other: own.cluster.contact_body,
            piece: 3 * (own.cluster.first + u32::from(own.triangle)) + u32::from(own.corner),
        });
        let is_own = U::load_array(simd, map_lanes(&keys, |key| key.other)).simd_eq(address);
        if (is_near & is_own).any_true() {
            // Self-collision leaves out what is near at rest.
            let edges = map_lanes(&keys, |key| edge_of(points.tables, body, key.point));
            let sides =
                map_lanes(&keys, |key| side_of(points.tables, body, if key.other == address { key.piece } else { 0 }));
            let (a, c) = (
                seeker.at_rest(simd, map_lanes(&edges, |ends| ends[0])),
                seeker.at_rest(simd, map_lanes(&sides, |ends| ends[0])),
            );
            let first = seeker.at_rest(simd, map_lanes(&edges, |ends| ends[1])) - a;
            let second = seeker.at_rest(simd, map_lanes(&sides, |ends| ends[1])) - c;
            let ([s, t], _) = nearest_on_edges(a - c, first, second);
            let distance = ((a - c) + first * s - second * t).length();
            is_near &= !is_own | distance.simd_gt(first.length() * 1e-3 + NEIGHBOURHOOD * body.radius);
        }
        for key in each_lane(is_near).map(|lane| keys[lane]) {
            let other = || points.body(key.other);
            if body.kind != BodyKind::RIGID || seeker.probes(other(), &side_of(points.tables, other(), key.piece)[..2])
            {
                found.push(key);
            }
        }
    }
}

/// Adds the sides of a candidate's triangle that its edge, from `a` to `b`, can have a contact with. If a side looks for contacts
/// itself, the pair belongs to the one that comes first.
#[inline(always)]
fn add_sides<'a>(seeker: &Seeker<'_>, [a, b]: [u32; 2], candidate: Candidate<'a>, candidates: &mut Vec<Candidate<'a>>) {
    let (address, other) = (candidate.cluster.contact_body, seeker.points.body(candidate.cluster.contact_body));
    let index = candidate.cluster.first + u32::from(candidate.triangle);
    let record: &UVec4 = Arena::get(seeker.points.tables, other.triangles + index);
    let looking = if other.has(STRICT) { 0b111 } else { record.w / FEATURE_SIDE };
    let mut unwanted = if address < seeker.address && seeker.body.kind != BodyKind::RIGID { looking } else { 0 };
    if address == seeker.address {
        let is_shared = (record.cmpeq(UVec4::splat(a)) | record.cmpeq(UVec4::splat(b))).bitmask() & 0b111;
        unwanted = (looking & record.cmplt(UVec4::splat(a)).bitmask()) | is_shared | is_shared >> 1 | is_shared << 2;
    }
    // No branch could predict which are wanted.
    let wanted = (record.w / OWNS_SIDE) & !unwanted;
    let (count, added) = (candidates.len(), [0, 1, 2].map(|corner| Candidate { corner, ..candidate }));
    candidates.extend_from_slice(&added);
    let mut kept = 0;
    for (corner, side) in added.into_iter().enumerate() {
        candidates[count + kept] = side;
        kept += (wanted >> corner & 1) as usize;
    }
    candidates.truncate(count + kept);
}

/// Finds the contacts of a task's edges.
#[inline(always)]
pub fn find<S: Simd>(simd: S, seeker: &Seeker<'_>, range: Range<u32>, found: &mut Vec<Key>) {
    let (filter, mut candidates) = (seeker.query_filter(), Vec::with_capacity(2 * QUEUE_LENGTH));
    let mut loaded = [[seeker.ball(None); 2]; TASK_POINTS];
    for first in range.clone().step_by(LANES) {
        let (place, mut vertices) = ((first - range.start) as usize, [[0; 2]; LANES]);
        for (lane, point) in (0..LANES).zip(first..range.end) {
            let [a, b, _] = edge_of(seeker.points.tables, seeker.body, point);
            vertices[lane] = [a, b];
            loaded[place + lane] = [seeker.ball(Some(a)), seeker.ball(Some(b))];
        }
        let block: [_; LANES] = loaded.as_chunks().0[place / LANES].each_ref();
        let from = Balls::gather(simd, &map_lanes(&block, |ends| &ends[0]));
        let query = seeker.search.query(&from, &Balls::gather(simd, &map_lanes(&block, |ends| &ends[1])));
        each_near_triangle(
            seeker.soft_meshes,
            &query,
            &filter,
            #[inline(always)]
            |lane, cluster, triangle| {
                let candidate = Candidate { own: (place + lane) as u8, cluster, triangle: triangle as u8, corner: 0 };
                add_sides(seeker, vertices[lane], candidate, &mut candidates);
            },
        );
        if candidates.len() >= QUEUE_LENGTH || first + LANES as u32 >= range.end {
            vectorized!(simd, test_candidates(simd, seeker, range.start, &loaded, &candidates, found));
            candidates.clear();
        }
    }
}
