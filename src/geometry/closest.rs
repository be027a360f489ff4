//! Closest points on segments and triangles (Ericson, Real-Time Collision Detection, section 5.1).

use glam::{Vec2, Vec3};

pub type Segment = [Vec3; 2];

fn share(part: f32, whole: f32) -> f32 {
    if whole > 0.0 { (part / whole).clamp(0.0, 1.0) } else { 0.0 }
}

pub fn on_segment([from, to]: Segment, point: Vec3) -> Vec3 {
    let along = to - from;
    from + along * share((point - from).dot(along), along.length_squared())
}

/// The closest points of two segments, one on each.
pub fn between_segments(first: Segment, second: Segment) -> [Vec3; 2] {
    let (u, v) = (first[1] - first[0], second[1] - second[0]);
    let across = u.cross(v);
    let on_line = first[0] + u * share((second[0] - first[0]).cross(v).dot(across), across.length_squared());
    let on_second = on_segment(second, on_line);
    [on_segment(first, on_second), on_second]
}

pub fn sides([a, b, c]: [Vec3; 3]) -> [Segment; 3] {
    [[a, b], [b, c], [c, a]]
}

/// `normal` is the triangle's unit normal, by the right-hand rule.
pub fn on_triangle(corners: [Vec3; 3], normal: Vec3, point: Vec3) -> Vec3 {
    let beyond = sides(corners).into_iter().filter(|&[from, to]| (to - from).cross(point - from).dot(normal) < 0.0);
    let nearest = beyond
        .map(|side| on_segment(side, point))
        .min_by(|a, b| a.distance_squared(point).total_cmp(&b.distance_squared(point)));
    nearest.unwrap_or_else(|| point - normal * normal.dot(point - corners[0]))
}

/// The barycentric weights of a triangle's second and third corners at a point of it; zeros if it has no area.
pub fn weights_in([a, b, c]: [Vec3; 3], point: Vec3) -> Vec2 {
    let normal = (b - a).cross(c - a);
    let weight = |area: Vec3| share(area.dot(normal), normal.length_squared());
    Vec2::new(weight((point - a).cross(c - a)), weight((b - a).cross(point - a)))
}
