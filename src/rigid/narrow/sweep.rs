//! Where a convex piece that moves in a straight line first meets another, by conservative advancement: it moves up to the plane that
//! parts the two, until no gap is left.

use glam::Vec3;

use super::piece::Piece;
use super::separating_axis::{Axis, find_axis};
use super::{Lookahead, between};

/// Each passes a separating plane, so few are needed.
const MAX_ADVANCES: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Impact {
    /// How far the piece has moved (m).
    pub distance: f32,
    /// On the obstacle, and out of it.
    pub point: Vec3,
    pub normal: Vec3,
}

/// Whether two pieces touch or overlap.
pub fn overlap(a: &Piece<'_>, b: &Piece<'_>) -> bool {
    find_axis(a, b, 0.0, 0.0).best.separation <= 0.0
}

/// How two pieces stand, if they are less than `within` apart (m). The distance is negative if they overlap.
pub fn approach(obstacle: &Piece<'_>, piece: &Piece<'_>, within: f32) -> Option<Impact> {
    let Axis { normal, separation } = find_axis(obstacle, piece, 0.0, within).best;
    let point = || obstacle.core.closest(piece.core.support(-normal)) + normal * obstacle.radius;
    (separation < within).then(|| Impact { distance: separation, point: point(), normal })
}

/// `direction` is a unit vector. Pieces that start within `tolerance` (m) meet at once, unless they are parting.
pub fn sweep(obstacle: &Piece<'_>, moving: &Piece<'_>, direction: Vec3, reach: f32, tolerance: f32) -> Option<Impact> {
    let mut distance = 0.0;
    for _ in 0..MAX_ADVANCES {
        let moved = moving.shifted(direction * distance);
        let Axis { normal, separation } = find_axis(obstacle, &moved, 0.0, f32::INFINITY).best;
        let closing = -normal.dot(direction);
        if closing <= 1e-5 {
            return None;
        }
        if separation <= tolerance {
            let mut points = Vec::new();
            between(
                obstacle,
                &moved,
                &Lookahead { margin: 4.0 * tolerance, travel: Vec3::ZERO, arc: 0.0 },
                &mut points,
            );
            let mean = points.iter().map(|point| point.on_first).sum::<Vec3>() / points.len() as f32;
            let point = if points.is_empty() { obstacle.core.closest(moved.core.support(-normal)) } else { mean };
            return Some(Impact { distance, point, normal });
        }
        distance += (separation - 0.5 * tolerance) / closing;
        if distance > reach {
            return None;
        }
    }
    None
}

/// The same against the half-space behind the plane through `point`.
pub fn sweep_to_plane(point: Vec3, normal: Vec3, moving: &Piece<'_>, direction: Vec3, reach: f32) -> Option<Impact> {
    let lowest = moving.core.support(-normal) - normal * moving.radius;
    let closing = -normal.dot(direction);
    let distance = (lowest - point).dot(normal).max(0.0) / closing;
    (closing > 1e-5 && distance <= reach).then(|| Impact { distance, point: lowest + direction * distance, normal })
}
