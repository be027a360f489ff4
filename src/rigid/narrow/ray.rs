//! Ray casts and sphere casts against convex pieces.

use glam::Vec3;

use super::piece::{Core, Piece};
use crate::geometry::closest::{self, sides};

#[derive(Clone, Copy, Debug)]
pub struct Hit {
    /// In lengths of the ray's direction.
    pub distance: f32,
    pub normal: Vec3,
}

/// Where a ray enters a piece. None if it starts inside. A triangle is hit from either side, and its radius is ignored.
pub fn cast(piece: &Piece, origin: Vec3, direction: Vec3) -> Option<Hit> {
    match &piece.core {
        &Core::Segment([from, to]) => {
            let outward = |point: Vec3| point - closest::on_segment([from, to], point);
            let axis = (to - from).normalize_or_zero();
            let side = enter_sphere(
                (origin - from).reject_from_normalized(axis),
                direction.reject_from_normalized(axis),
                piece.radius,
            );
            let side = side.filter(|&distance| {
                (0.0..=from.distance(to)).contains(&(origin + direction * distance - from).dot(axis))
            });
            let caps = [from, to].into_iter().filter_map(|end| enter_sphere(origin - end, direction, piece.radius));
            let distance =
                caps.chain(side).min_by(f32::total_cmp).filter(|_| outward(origin).length() >= piece.radius)?;
            Some(Hit { distance, normal: outward(origin + direction * distance).normalize_or(Vec3::Y) })
        }
        Core::Box { pose, half } => {
            let start = pose.axes.transpose_mul_vec3(origin - pose.origin);
            let heading = pose.axes.transpose_mul_vec3(direction);
            let near = -*half * heading.signum();
            let inverse_heading = heading.recip().clamp(Vec3::splat(-1e30), Vec3::splat(1e30));
            let entries = (near - start) * inverse_heading;
            let exits = (-near - start) * inverse_heading;
            let (distance, axis) = (entries.max_element(), entries.max_position());
            (0.0..=exits.min_element())
                .contains(&distance)
                .then(|| Hit { distance, normal: pose.axes.col(axis) * near[axis].signum() })
        }
        Core::Cylinder(cylinder) => cylinder.cast(origin, direction),
        Core::Hull { pose, hull } => {
            let [start, heading] = [origin - pose.origin, direction].map(|vector| pose.axes.transpose_mul_vec3(vector));
            let (mut entry, mut exit) = (Hit { distance: f32::NEG_INFINITY, normal: Vec3::Y }, f32::INFINITY);
            for face in hull.faces() {
                let (height, sinking) = ((start - face.corners[0]).dot(face.normal), -heading.dot(face.normal));
                if sinking > 0.0 && height / sinking > entry.distance {
                    entry = Hit { distance: height / sinking, normal: pose.axes * face.normal };
                } else if sinking < 0.0 {
                    exit = exit.min(height / sinking);
                } else if sinking == 0.0 && height > 0.0 {
                    return None;
                }
            }
            (0.0..=exit).contains(&entry.distance).then_some(entry)
        }
        Core::Triangle(face) => {
            let hit =
                cast_plane(face.corners[0], face.normal * -face.normal.dot(direction).signum(), origin, direction)?;
            // The two triangles at an edge get exactly opposite values for it, so no ray slips between them.
            let turns = Vec3::from_array(sides(face.corners).map(|[a, b]| {
                let (middle, along) = ((a + b) * 0.5 - origin, b - a);
                middle.cross(along).dot(direction)
            }));
            (turns.min_element() >= 0.0 || turns.max_element() <= 0.0).then_some(hit)
        }
    }
}

/// Where a sphere that moves along a unit `direction` first touches a piece. The distance is negative if it starts in
/// overlap.
///
/// This is conservative advancement, as in van den Bergen, "Ray Casting against General Convex Objects" (2004): the
/// sphere moves by the gap over the rate at which the gap closes, until the gap is gone.
pub fn cast_sphere(piece: &Piece, origin: Vec3, direction: Vec3, radius: f32) -> Option<Hit> {
    /// Each advance is a Newton step on a convex function, so few are needed.
    const MAX_ADVANCES: usize = 16;
    let mut distance = 0.0;
    for _ in 0..MAX_ADVANCES {
        let center = origin + direction * distance;
        let (normal, apart) = (center - piece.core.closest(center)).normalize_and_length();
        let (gap, closing) = (apart - piece.radius - radius, -normal.dot(direction));
        if apart == 0.0 || closing <= 0.0 {
            return None;
        }
        distance += gap / closing;
        if gap.abs() <= 1e-4 * radius {
            return Some(Hit { distance, normal });
        }
    }
    None
}

/// Where a ray enters the half-space behind the plane through `point`.
pub fn cast_plane(point: Vec3, normal: Vec3, origin: Vec3, direction: Vec3) -> Option<Hit> {
    let height = (origin - point).dot(normal);
    let sinking = -direction.dot(normal);
    (height >= 0.0 && sinking > 0.0).then(|| Hit { distance: height / sinking, normal })
}

/// The parameter at which a ray from `offset` enters a sphere around the origin.
fn enter_sphere(offset: Vec3, direction: Vec3, radius: f32) -> Option<f32> {
    let nearest_at = -offset.dot(direction) / direction.length_squared();
    let within = (radius * radius - (offset + direction * nearest_at).length_squared()) / direction.length_squared();
    Some(nearest_at - within.sqrt()).filter(|&distance| distance >= 0.0)
}
