//! The candidate contact points of two convex pieces.
//!
//! Given the normal, the incident face is clipped against the reference face, as in Gregorius, "Robust Contact Creation
//! for Physics Simulations" (2015). Where two edges cross, their closest points are used.

use glam::Vec3;

use super::Lookahead;
use super::piece::{Core, Piece, Polygon};
use super::separating_axis::{Axis, AxisQuery, find_axis};
use crate::geometry::closest::{Segment, between_segments, on_segment};

/// The most iterations toward the time of impact. Each is a Newton step on a convex function, so few are needed.
const MAX_ADVANCES: u32 = 12;
/// A reference face needs at least this cosine between its normal and the contact's. A box always has such a face.
const MIN_REFERENCE_COSINE: f32 = 0.5;
/// Two normals count as the same if the cosine between them is above this.
const SAME_NORMAL: f32 = 0.999;
/// A face is side-on to a contact if its normal is within this sine of perpendicular to the contact's.
const PERPENDICULAR_SINE: f32 = 0.1;
/// Two edges lie side by side if the sine of their angle is under this.
const PARALLEL_SINE: f32 = 0.02;
/// The depth of a graze is also limited to this share of the boxes' smallest half side.
const MAX_GRAZE_SHARE: f32 = 0.1;

#[derive(Clone, Copy, Debug)]
pub struct CandidatePoint {
    /// From the first shape toward the second.
    pub normal: Vec3,
    /// On the first's surface.
    pub on_first: Vec3,
    /// On the second's surface, as that is placed at the start of the step.
    pub on_second: Vec3,
    /// At the start of the step (m).
    pub separation: f32,
}

impl CandidatePoint {
    /// The same point, with the two shapes in the other order.
    pub fn reversed(self) -> Self {
        Self { normal: -self.normal, on_first: self.on_second, on_second: self.on_first, ..self }
    }
}

/// Appends the candidate points of two pieces, and returns a lower bound on their present distance (m).
///
/// If they meet within the step, the second is first moved to the time of impact by conservative advancement (Catto,
/// "Continuous Collision", 2013), ignoring rotation. The normal at the start of the step would send a glancing ball the
/// wrong way, and would stop one that only passes near.
pub fn between(a: &Piece, b: &Piece, lookahead: &Lookahead, candidates: &mut Vec<CandidatePoint>) -> f32 {
    let far = lookahead.margin + lookahead.arc + lookahead.travel.length();
    let mut query = find_axis(a, b, lookahead.hysteresis(), far);
    let (clearance, mut shift) = (query.best.separation, Vec3::ZERO);
    let mut share = 0.0;
    for _ in 0..MAX_ADVANCES {
        let Axis { separation, normal } = query.best;
        let left = lookahead.travel * (1.0 - share);
        if separation <= lookahead.slop() || (share == 0.0 && separation >= -normal.dot(left)) {
            break;
        }
        if separation >= -normal.dot(left) {
            // A near miss: the gap does not close in the rest of the step.
            return clearance;
        }
        share += (separation - 0.5 * lookahead.slop()) / -normal.dot(lookahead.travel);
        shift = lookahead.travel * share;
        query = find_axis(a, &b.shifted(shift), lookahead.hysteresis(), far);
    }
    let left = lookahead.travel - shift;
    if let Some(usable) = query
        .usable
        .filter(|usable| query.best.separation.max(usable.separation) < lookahead.max_separation(usable.normal, left))
    {
        let (first, normal) = (candidates.len(), usable.normal);
        let rests = usable.separation < 0.0 && normal.dot(lookahead.travel) >= 0.0;
        if !rests && only_graze(a, b, normal, lookahead) {
            return clearance;
        }
        let range = lookahead.max_separation(normal, left);
        let mut add = |on_core: Vec3, separation: f32| {
            let on_first = on_core + normal * a.radius;
            if separation < range {
                let on_second = on_first + normal * separation - shift;
                let separation = separation - normal.dot(shift);
                candidates.push(CandidatePoint { normal, on_first, on_second, separation });
            }
        };
        find_points(a, &b.shifted(shift), &query, usable, lookahead, &mut add);
        // A normal other than the best axis can report an overlap that does not exist. Its points are then dropped.
        let allowed = if query.best.separation > lookahead.slop() { lookahead.slop() } else { lookahead.margin * 0.4 };
        let floor = query.best.separation.min(0.0) - allowed - normal.dot(shift);
        if candidates[first..].iter().any(|candidate| candidate.separation < floor)
            && normal.dot(query.best.normal) < SAME_NORMAL
        {
            candidates.truncate(first);
        }
    }
    clearance
}

/// Whether two boxes that meet along `normal` barely overlap sideways, throughout the step. A box that slides over
/// flush tiles has sunk in slightly, and would otherwise trip on the side of the next tile.
fn only_graze(a: &Piece, b: &Piece, normal: Vec3, lookahead: &Lookahead) -> bool {
    let (Core::Box { pose: first, half: own }, Core::Box { pose: second, half: other }) = (&a.core, &b.core) else {
        return false;
    };
    let depth = lookahead.graze_depth().min(MAX_GRAZE_SHARE * own.min(*other).min_element());
    [(first, *own, second, *other), (second, *other, first, *own)].into_iter().any(|(pose, half, rest, rest_half)| {
        let local = |vector: Vec3| pose.axes.transpose_mul_vec3(vector);
        let extents = half + (pose.axes.transpose() * rest.axes).abs() * rest_half + (a.radius + b.radius);
        let start = local(second.origin - first.origin);
        let end = local(second.origin + lookahead.travel - first.origin);
        let gaps = start.abs().min(end * start.signum()) - extents;
        (gaps.cmpgt(Vec3::splat(-depth)) & local(normal).abs().cmplt(Vec3::splat(PERPENDICULAR_SINE))).any()
    })
}

/// Calls `add` with each contact point on the first core, and the separation of the surfaces there.
fn find_points(
    a: &Piece,
    b: &Piece,
    query: &AxisQuery,
    usable: Axis,
    lookahead: &Lookahead,
    add: &mut impl FnMut(Vec3, f32),
) {
    let (normal, radii) = (usable.normal, a.radius + b.radius);
    if let Some(nearest) = query.nearest {
        add(nearest, usable.separation);
        if [a, b].iter().any(|piece| matches!(piece.core, Core::Segment([from, to]) if from == to)) {
            return;
        }
    }
    if let (&Core::Segment(own), &Core::Segment(other)) = (&a.core, &b.core) {
        let pairs = own
            .map(|end| [end, on_segment(other, end)])
            .into_iter()
            .chain(other.map(|end| [on_segment(own, end), end]));
        let parallel = pairs.filter(|&[from, to]| (to - from).dot(normal) > SAME_NORMAL * from.distance(to));
        return parallel.for_each(|[from, to]| add(from, from.distance(to) - radii));
    }
    let (own, own_normal) = a.core.support_face(normal);
    let (other, other_normal) = b.core.support_face(-normal);
    let own_facing = own_normal.dot(normal);
    let other_facing = -other_normal.dot(normal);
    let facing = own_facing.max(other_facing);
    let mut found = query.nearest.is_some();
    if facing < SAME_NORMAL && (a.core.needs_gjk() || b.core.needs_gjk()) {
        let ends = ridge(&own, normal).zip(ridge(&other, -normal)).and_then(|(own, other)| side_by_side(own, other));
        ends.into_iter().flatten().for_each(|[from, to]| add(from, (to - from).dot(normal) - radii));
    }
    if facing >= if found { SAME_NORMAL } else { MIN_REFERENCE_COSINE } {
        let own_is_reference = own_facing + 1e-6 >= other_facing;
        let (reference, up, reference_normal, incident) =
            if own_is_reference { (&own, normal, own_normal, other) } else { (&other, -normal, other_normal, own) };
        for point in clip(incident, reference, up, lookahead.slop()) {
            let gap = (point - reference[0]).dot(reference_normal) / facing;
            add(if own_is_reference { point - normal * gap } else { point }, gap - radii);
            found = true;
        }
    }
    if !found && normal.dot(query.best.normal) >= SAME_NORMAL {
        let (own, other) = (a.core.edges(), b.core.edges());
        let pairs = own.iter().flat_map(|&own| other.iter().map(move |&other| between_segments(own, other)));
        if let Some([from, to]) =
            pairs.min_by(|[a, b], [c, d]| a.distance_squared(*b).total_cmp(&c.distance_squared(*d)))
        {
            // Edges that are also apart sideways will slide past each other.
            if (to - from).reject_from_normalized(normal).length() <= lookahead.hysteresis() {
                add(from, usable.separation);
            }
        }
    }
}

/// The side of a polygon that is farthest along `direction`.
fn ridge(polygon: &[Vec3], direction: Vec3) -> Option<Segment> {
    let sides = polygon
        .iter()
        .zip(polygon.iter().cycle().skip(1))
        .map(|(&from, &to)| [from, to])
        .filter(|[from, to]| from != to);
    sides.max_by(|[a, b], [c, d]| (*a + *b).dot(direction).total_cmp(&(*c + *d).dot(direction)))
}

/// If two segments are parallel, a point of each at either end of the stretch that they share. One point would let a log see-saw on
/// another.
fn side_by_side([start, end]: Segment, other: Segment) -> Option<[[Vec3; 2]; 2]> {
    let (along, length) = (end - start).normalize_and_length();
    let [from, to] = other.map(|point| (point - start).dot(along));
    let (low, high) = (from.min(to).max(0.0), from.max(to).min(length));
    let is_parallel = (other[1] - other[0]).normalize().cross(along).length() < PARALLEL_SINE;
    (is_parallel && low < high)
        .then(|| [low, high].map(|at| [start + along * at, other[0].lerp(other[1], (at - from) / (to - from))]))
}

/// Clips a polygon, segment or point to the prism that `reference` sweeps along `up`, widened by `slack` (m). The
/// method is Sutherland and Hodgman's ("Reentrant Polygon Clipping", 1974).
fn clip(mut incident: Polygon, reference: &[Vec3], up: Vec3, slack: f32) -> Polygon {
    for (index, &corner) in reference.iter().enumerate() {
        let outward = (reference[(index + 1) % reference.len()] - corner).cross(up);
        let limit = slack * outward.length();
        let beyond = |point: Vec3| (point - corner).dot(outward) - limit;
        if incident.iter().all(|&point| beyond(point) <= 0.0) {
            continue;
        }
        let mut kept = Polygon::new();
        for (index, &from) in incident.iter().enumerate() {
            let to = incident[(index + 1) % incident.len()];
            let (here, there) = (beyond(from), beyond(to));
            kept.extend((here <= 0.0).then_some(from));
            // A segment has one edge, so the edge back to its start adds no second crossing.
            if (here <= 0.0) != (there <= 0.0) && (incident.len(), index) != (2, 1) {
                kept.push(from.lerp(to, here / (here - there)));
            }
        }
        incident = kept;
    }
    incident
}
