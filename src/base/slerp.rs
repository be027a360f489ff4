//! Interpolation between rotations.

use glam::DQuat;

/// The rotation that is `share` of the way along the shortest arc between two (Shoemake 1985). Unlike glam's, it gives the same bits
/// on every platform.
pub fn slerp(from: DQuat, to: DQuat, share: f64) -> DQuat {
    let to = if from.dot(to) < 0.0 { -to } else { to };
    let angle = 2.0 * libm::atan2((from - to).length(), (from + to).length());
    if angle < 1e-9 {
        return from;
    }
    (from * libm::sin(angle * (1.0 - share)) + to * libm::sin(angle * share)).normalize()
}
