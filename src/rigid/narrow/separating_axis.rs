//! Finds the axis along which two convex pieces are farthest apart, or overlap least.
//!
//! Polyhedra use the separating-axis test: the axis is a face normal of one, or the cross product of an edge of each.
//! Spheres and capsules use the closest points of the cores, unless the cores intersect. Cylinders and hulls are left to `support_axis`.

use glam::Vec3;

use super::piece::{Core, Piece, Pose};
use super::{ray, support_axis};
use crate::geometry::closest::{Segment, between_segments};

/// Two edges give no axis if the squared sine of their angle is below this.
const PARALLEL: f32 = 1e-8;

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// From the first piece toward the second.
    pub normal: Vec3,
    /// Negative where they overlap (m).
    pub separation: f32,
}

impl Axis {
    const NONE: Self = Self { normal: Vec3::Y, separation: f32::NEG_INFINITY };

    fn reversed(self) -> Self {
        Self { normal: -self.normal, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct AxisQuery {
    /// The axis of greatest separation. That is a lower bound on the distance between the pieces.
    pub best: Axis,
    /// The best axis that both pieces allow as a contact normal. It differs from `best` only at a mesh's inactive edges
    /// and back faces.
    pub usable: Option<Axis>,
    /// The point of the first core that is closest to the second, if `usable` came from closest points.
    pub nearest: Option<Vec3>,
}

/// An edge-edge axis is chosen only if it beats every face by `hysteresis` (m), so that a resting face stays chosen.
/// The search may stop once it finds a separation above `enough` (m).
pub fn find_axis(a: &Piece, b: &Piece, hysteresis: f32, enough: f32) -> AxisQuery {
    let cores = match (&a.core, &b.core) {
        (Core::Box { pose: first, half: own }, Core::Box { pose: second, half: other }) => {
            let best = box_axis(first, *own, second, *other, hysteresis);
            AxisQuery { best, usable: Some(best), nearest: None }
        }
        (first, second) if first.needs_gjk() || second.needs_gjk() => {
            support_axis::find(first, second, hysteresis, enough + a.radius + b.radius)
        }
        (first, &Core::Segment(ends)) => from_segment(first, ends, hysteresis),
        (&Core::Segment(ends), second) => {
            let AxisQuery { best, usable, nearest } = from_segment(second, ends, hysteresis);
            let nearest = nearest.map(|point| point + best.normal * best.separation);
            AxisQuery { best: best.reversed(), usable: usable.map(Axis::reversed), nearest }
        }
        (first, second) => separating_axes(first, second, hysteresis, enough + a.radius + b.radius),
    };
    let rounded = |axis: Axis| Axis { separation: axis.separation - a.radius - b.radius, ..axis };
    AxisQuery { best: rounded(cores.best), usable: cores.usable.map(rounded), ..cores }
}

/// The separating-axis test of two boxes with half sides `own` and `other`: three face normals of each, and nine pairs
/// of edges (Gottschalk, Lin and Manocha, "OBBTree", 1996).
fn box_axis(first: &Pose, own: Vec3, second: &Pose, other: Vec3, hysteresis: f32) -> Axis {
    // In the first's frame.
    let turn = first.axes.transpose() * second.axes;
    let offset = first.axes.transpose_mul_vec3(second.origin - first.origin);
    let sizes = turn.abs();
    let gaps = offset.abs() - own - sizes * other;
    let mut best = Axis { normal: Vec3::AXES[gaps.max_position()], separation: gaps.max_element() };

    // If the boxes' axes are aligned, the first's three faces are the only axes.
    if (sizes * Vec3::ONE).element_sum() > 3.0 + 1e-5 {
        let gaps = turn.transpose_mul_vec3(offset).abs() - other - sizes.transpose_mul_vec3(own);
        if gaps.max_element() > best.separation + 0.1 * hysteresis {
            best = Axis { normal: turn.col(gaps.max_position()), separation: gaps.max_element() };
        }
        let mut to_beat = best.separation + hysteresis;
        for across in Vec3::AXES.into_iter().flat_map(|edge| [0, 1, 2].map(|column| edge.cross(turn.col(column)))) {
            let gap =
                across.dot(offset).abs() - across.abs().dot(own) - turn.transpose_mul_vec3(across).abs().dot(other);
            let length = across.length();
            if length * length > PARALLEL && gap > to_beat * length {
                best = Axis { normal: across / length, separation: gap / length };
                to_beat = best.separation;
            }
        }
    }
    Axis { normal: first.axes * best.normal * 1f32.copysign(best.normal.dot(offset)), ..best }
}

/// The separating-axis test of any two cores.
fn separating_axes(a: &Core, b: &Core, hysteresis: f32, enough: f32) -> AxisQuery {
    let [own_edges, own_faces] = a.directions();
    let [other_edges, other_faces] = b.directions();
    let mut best = Axis::NONE;
    let mut usable = None;
    let mut to_beat = f32::NEG_INFINITY;
    let mut consider = |normal: Vec3, penalty: f32| {
        let [own_low, own_high] = a.project(normal);
        let [other_low, other_high] = b.project(normal);
        for axis in [
            Axis { normal, separation: other_low - own_high },
            Axis { normal: -normal, separation: own_low - other_high },
        ] {
            if axis.separation > best.separation {
                best = axis;
            }
            if axis.separation - penalty > to_beat && a.allows_normal(axis.normal) && b.allows_normal(-axis.normal) {
                usable = Some(axis);
                to_beat = axis.separation - penalty;
            }
        }
        best.separation > enough
    };
    let crossings = own_edges.iter().flat_map(|own| other_edges.iter().map(move |other| (own, other))).filter_map(
        |(own, other)| {
            let across = own.cross(*other);
            (across.length_squared() > PARALLEL * own.length_squared() * other.length_squared())
                .then(|| (across.normalize(), hysteresis))
        },
    );
    own_faces
        .iter()
        .chain(&other_faces)
        .map(|&normal| (normal, 0.0))
        .chain(crossings)
        .any(|(normal, penalty)| consider(normal, penalty));
    AxisQuery { best, usable, nearest: None }
}

/// The closest points of `core` and a segment. None if the segment passes through the core.
fn nearest_points(core: &Core, ends: Segment) -> Option<[Vec3; 2]> {
    if let Core::Segment(own) = core {
        return Some(between_segments(*own, ends));
    }
    let from_ends = ends.map(|end| [core.closest(end), end]);
    let is_nearest = |&[on_core, end]: &[Vec3; 2]| ends.iter().all(|&other| (other - end).dot(end - on_core) >= 0.0);
    if let Some(found) = from_ends.into_iter().find(is_nearest) {
        return Some(found);
    }
    if ray::cast(&Piece { core: *core, radius: 0.0 }, ends[0], ends[1] - ends[0]).is_some_and(|hit| hit.distance <= 1.0)
    {
        return None;
    }
    let pairs = core.edges().into_iter().map(|edge| between_segments(edge, ends)).chain(from_ends);
    pairs.min_by(|[a, b], [c, d]| a.distance_squared(*b).total_cmp(&c.distance_squared(*d)))
}

/// The axis from any core toward a segment.
fn from_segment(core: &Core, ends: Segment, hysteresis: f32) -> AxisQuery {
    let (segment, points) = (Core::Segment(ends), nearest_points(core, ends));
    // Points closer than this differ only by rounding, and give no direction.
    let apart =
        |&[on_core, on_segment]: &[Vec3; 2]| on_core.distance(on_segment) > 0.01 * hysteresis + 1e-6 * on_core.length();
    if let Some([on_core, on_segment]) = points.filter(apart) {
        let separation = on_core.distance(on_segment);
        let best = Axis { normal: (on_segment - on_core) / separation, separation };
        let Core::Triangle(face) = core else { return AxisQuery { best, usable: Some(best), nearest: Some(on_core) } };
        if face.allows_normal(best.normal) {
            return AxisQuery { best, usable: Some(best), nearest: Some(on_core) };
        }
        let normal = face.normal * 1f32.copysign(face.normal.dot(best.normal));
        let over_face = Axis { normal, separation: segment.project(normal)[0] - core.project(normal)[1] };
        return AxisQuery { best, usable: face.allows_normal(normal).then_some(over_face), nearest: None };
    }
    let Core::Segment(own) = core else { return separating_axes(core, &segment, hysteresis, f32::INFINITY) };
    let (u, v) = (own[1] - own[0], ends[1] - ends[0]);
    let along = u.try_normalize().or(v.try_normalize());
    let best = Axis {
        normal: u.cross(v).try_normalize().or(along.map(|along| along.any_orthonormal_vector())).unwrap_or(Vec3::Y),
        separation: 0.0,
    };
    AxisQuery { best, usable: Some(best), nearest: points.map(|[on_core, _]| on_core) }
}
