//! Finds the vertices that are inside closed soft bodies, and their ways out. The twin of `shaders/contact/buried.wgsl`.
//!
//! A vertex is inside a body if, of all closed bodies' triangles straight above and below it, the nearest each way is of that
//! body and faces away.

use std::ops::Range;

use glam::{Vec3, Vec3Swizzles};

use super::find::{Balls, Key, Seeker};
use super::points::{ContactPoints, corners};
use super::task::Task;
use crate::collision::{QueryBounds, QueryFilter, Triangle, each_near_triangle, nearest_on_triangle};
use crate::contact::records::*;
use crate::gpu::{Address, WORKGROUP_SIZE};
use crate::lanes::*;

/// Where the vertical line through a vertex meets a triangle.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Hit {
    distance: f32,
    body: Address,
    triangle: u32,
    faces_away: bool,
}

const MISS: Hit = Hit { distance: FAR, body: 0, triangle: 0, faces_away: false };

/// How far above `position` a triangle is, and whether it faces up; if it is straight above or below.
#[inline(always)]
fn height_of(triangle: &Triangle, position: Vec3) -> Option<(f32, bool)> {
    let (offset, first, second) = (position - triangle.corner, triangle.first, triangle.second);
    let area = second.xz().perp_dot(first.xz());
    let (u, v) = (second.xz().perp_dot(offset.xz()) / area, offset.xz().perp_dot(first.xz()) / area);
    (u >= 0.0 && v >= 0.0 && u + v <= 1.0).then_some((first.y * u + second.y * v - offset.y, area > 0.0))
}

/// The direction in which a vertex of `own` must leave `other`, or zero if the nearest way out will do. The vertices of a closed
/// body all go one way, along the line between the centres: the nearest ways would draw two balls together, and knit them.
#[inline]
pub fn exit_direction(points: &ContactPoints<'_>, own: &ContactBody, other: &ContactBody) -> Vec3 {
    let apart = points.frames[own.frame as usize].origin - points.frames[other.frame as usize].origin;
    if own.has(CLOSED) { apart.normalize_or(Vec3::Y) } else { Vec3::ZERO }
}

/// The `piece` of a vertex of `own` at `position`. It is between the two `hits`, and had the piece `before`, or 0.
fn exit(points: &ContactPoints<'_>, own: &ContactBody, position: Vec3, hits: [Hit; 2], before: u32) -> u32 {
    let other = points.body(hits[0].body);
    let direction = exit_direction(points, own, other);
    let samples = (0..other.triangle_count).step_by(other.triangle_count.div_ceil(EXIT_SAMPLES) as usize);
    let (mut best, mut least) = (hits[0].triangle, FAR);
    for triangle in hits.map(|hit| hit.triangle).into_iter().chain(samples) {
        let [a, b, c] = corners(points.tables, other, triangle).map(|vertex| points.load(other, vertex, 0.0).position);
        let (offset, face) = (position - a, (b - a).cross(c - a));
        let (at, _) = nearest_on_triangle(offset, b - a, c - a);
        let way = (b - a) * at.x + (c - a) * at.y - offset;
        let cost = way.length() - EXIT_ALIGNMENT * way.dot(direction);
        if cost < least && offset.dot(face) < 0.0 && face.dot(direction) >= 0.0 {
            let is_deep = own.has(CLOSED) && way.length() > NEIGHBOURHOOD * (own.radius + other.radius);
            best = triangle | (TANGLED * u32::from(is_deep));
            least = cost;
        }
    }
    best | BURIED | (before & TANGLED)
}

/// `contacts` are those that the vertices of `range` had in the last search.
#[inline(always)]
pub fn find<S: Simd>(simd: S, seeker: &Seeker<'_>, range: Range<u32>, contacts: &[Contact], found: &mut Vec<Key>) {
    let Seeker { step, points, soft_meshes, address, body, .. } = *seeker;
    let is_due = step.uniforms.step.wrapping_add(range.start / WORKGROUP_SIZE).is_multiple_of(BURIAL_INTERVAL);
    let buried = Vec::from_iter(contacts.iter().filter(|contact| contact.piece & BURIED != 0));
    if !is_due && buried.is_empty() {
        return;
    }
    let before = |point: u32| {
        buried.binary_search_by_key(&point, |contact| contact.point).map_or(0, |index| buried[index].piece)
    };
    let filter = QueryFilter { own: address, ..seeker.query_filter() };
    for first in range.clone().step_by(LANES) {
        let checks = |&point: &u32| point < range.end && (is_due || before(point) != 0);
        let loaded: [_; LANES] = std::array::from_fn(|lane| seeker.ball(Some(first + lane as u32).filter(checks)));
        let Balls { position, radius, .. } = Balls::gather(simd, &loaded.each_ref());
        let line = V3::splat(simd, Vec3::Y * FAR);
        let query = QueryBounds::new(position - line, position + line, F::splat(simd, 0.0), radius.simd_ge(0.0));
        let mut nearest = [[MISS; 2]; LANES];
        each_near_triangle(soft_meshes, &query, &filter, |lane, cluster, index| {
            let found = height_of(&cluster.triangles[index], Vec3::from_slice(&loaded[lane][0]));
            let Some((height, faces_up)) = found.filter(|_| points.body(cluster.contact_body).has(CLOSED)) else {
                return;
            };
            let (is_above, body, triangle) = (height > 0.0, cluster.contact_body, cluster.first + index as u32);
            let hit = Hit { distance: height.abs(), body, triangle, faces_away: faces_up == is_above };
            let known = &mut nearest[lane][usize::from(!is_above)];
            *known = if hit < *known { hit } else { *known };
        });
        for (lane, [above, below]) in nearest.into_iter().enumerate() {
            if above.faces_away && below.faces_away && above.body == below.body {
                let piece = exit(points, body, position.lane(lane), [above, below], before(first + lane as u32));
                found.push(Key { body: address, point: first + lane as u32, other: above.body, piece });
            }
        }
    }
}

/// Notes in `tangled`, by each body's first frame, the last body that it is deep in, and removes the other contacts of such pairs.
pub fn untangle(points: &ContactPoints<'_>, tangled: &mut [Address], tasks: &mut [Task]) {
    for key in
        tasks.iter().filter(|task| task.has_exits).flat_map(|task| &task.keys).filter(|key| key.piece & TANGLED != 0)
    {
        let known = &mut tangled[points.body(key.body).frame as usize];
        *known = key.other.max(*known);
    }
    let is_deep_in =
        |own: Address, other: Address| points.body(own).is_soft() && tangled[points.body(own).frame as usize] == other;
    if tangled.iter().any(|&other| other != 0) {
        let is_kept = |key: &Key| {
            key.piece & BURIED != 0 || !(is_deep_in(key.body, key.other) || is_deep_in(key.other, key.body))
        };
        tasks.iter_mut().for_each(|task| task.keys.retain(is_kept));
    }
}
