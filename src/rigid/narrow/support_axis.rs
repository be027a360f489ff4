//! Finds the axis of two convex cores, one of which is a cylinder or a hull.
//!
//! GJK gives the axis of cores that are apart. Those that are close or overlap are first parted along the best axis so far. The axis
//! that GJK then finds has no more overlap than that one, so this descends to a local least overlap. It starts from the best of the
//! faces, and where the overlap is shallow it ends at the true least.

use glam::Vec3;

use super::cylinder::Cylinder;
use super::gjk;
use super::piece::{Core, Piece};
use super::separating_axis::{Axis, AxisQuery};

const MAX_DESCENTS: usize = 8;
/// Cores are parted by this share of the smaller one's size, so that rounding does not tilt the axis between them.
const PARTING: f32 = 2e-3;
/// A face takes the place of an axis that is within this cosine of it, and is about as good.
const SAME_NORMAL: f32 = 0.999;

fn along(a: &Core<'_>, b: &Core<'_>, normal: Vec3) -> Axis {
    Axis { normal, separation: (b.support(-normal) - a.support(normal)).dot(normal) }
}

/// The normal of the face, or of a cylinder's side, that is nearest to `direction`.
fn snapped(core: &Core<'_>, direction: Vec3) -> Option<Vec3> {
    match (core, core.support_face(direction).1) {
        (Core::Cylinder(Cylinder { pose, .. }), Vec3::ZERO) => {
            direction.reject_from_normalized(pose.axes.y_axis).try_normalize()
        }
        (_, normal) => normal.try_normalize(),
    }
}

/// The search may stop once it finds a separation above `enough` (m). A face is chosen unless another axis beats it by `hysteresis`.
pub fn find(a: &Core<'_>, b: &Core<'_>, hysteresis: f32, enough: f32) -> AxisQuery {
    let better = |one: Axis, other: Axis| if other.separation > one.separation { other } else { one };
    let [own, other] = [a, b].map(|core| Piece { core: *core, radius: 0.0 }.bounds());
    let between_centers = (other.center() - own.center()).normalize_or(Vec3::Y);
    let normals = [a, b].into_iter().flat_map(|core| core.directions()[1].clone()).flat_map(|normal| [normal, -normal]);
    let faces = || normals.clone().map(|normal| along(a, b, normal));
    let sides = [a, b]
        .into_iter()
        .filter(|core| matches!(core, Core::Cylinder(_)))
        .filter_map(|core| snapped(core, between_centers));
    let mut best = faces().chain(sides.map(|normal| along(a, b, normal))).fold(along(a, b, between_centers), better);
    if best.separation > enough {
        return AxisQuery { best, usable: None, nearest: None };
    }
    let [smaller, larger] = [f32::min, f32::max].map(|pick| pick(own.size().max_element(), other.size().max_element()));
    let parting = (PARTING * smaller).max(hysteresis).max(1e-5 * larger);
    let (mut nearest, mut normal) = (None, best.normal);
    for _ in 0..MAX_DESCENTS {
        let lacking = (parting - best.separation).max(0.0);
        let Some(closest) = gjk::closest_points(a, b, best.normal * lacking) else { break };
        let (found, before) = (along(a, b, closest.normal), best.separation);
        (nearest, normal) = (Some(closest.on_first), closest.normal);
        best = better(best, found);
        if lacking == 0.0 || found.separation <= before + 0.01 * hysteresis {
            break;
        }
    }
    // Flat faces come first, and the sides of cylinders next.
    let candidates = [(a, 1.0), (b, -1.0)].into_iter().filter_map(|(core, sign)| {
        let (face, is_flat) =
            (snapped(core, best.normal * sign)? * sign, core.support_face(best.normal * sign).1 != Vec3::ZERO);
        (face.dot(best.normal) > SAME_NORMAL).then(|| (along(a, b, face), if is_flat { 0.0 } else { 0.5 * hysteresis }))
    });
    let is_allowed = |axis: &Axis| a.allows_normal(axis.normal) && b.allows_normal(-axis.normal);
    let allowed = candidates.chain([(best, hysteresis)]).filter(|(axis, _)| is_allowed(axis));
    let usable = allowed.max_by(|one, other| (one.0.separation - one.1).total_cmp(&(other.0.separation - other.1)));
    let usable = usable.map(|(axis, _)| axis).or_else(|| faces().filter(is_allowed).reduce(better));
    AxisQuery {
        best,
        usable,
        nearest: nearest.filter(|_| usable.is_some_and(|axis| axis.normal.dot(normal) > SAME_NORMAL)),
    }
}
