//! How far one body's surface ends from another's.

use glam::{DMat3, DQuat, DVec3, Vec3};

use crate::geometry::{Aabb, Bvh, closest};
use crate::lab::shape_meter::{best_rotation, centered, positions, shares};
use crate::soft::SoftView;

/// A surface at the start of a trial and at its end.
#[derive(Clone, Default)]
pub struct Deformation {
    pub start: Vec<DVec3>,
    pub end: Vec<DVec3>,
    triangles: Vec<[u32; 3]>,
    /// Each point's share of the mass, which goes by area.
    shares: Vec<f64>,
}

/// Finds the nearest point of a surface.
struct Finder {
    faces: Vec<[Vec3; 3]>,
    tree: Bvh,
    /// Where a search starts (m).
    reach: f32,
}

impl Finder {
    fn new(points: &[DVec3], triangles: &[[u32; 3]]) -> Self {
        let faces = Vec::from_iter(triangles.iter().map(|face| face.map(|corner| points[corner as usize].as_vec3())));
        let boxes = Vec::from_iter(faces.iter().map(|&face| Aabb::of(face)));
        let reach = boxes.iter().map(|own| own.size().length()).sum::<f32>() / faces.len() as f32;
        Self { tree: Bvh::new(&boxes), reach: reach.max(1e-6), faces }
    }

    /// The nearest triangle, and its distance.
    fn nearest(&self, point: DVec3) -> (usize, f64) {
        let point = point.as_vec3();
        let distance = |index: usize| {
            let face @ [a, b, c] = self.faces[index];
            let nearest =
                (b - a).cross(c - a).try_normalize().map_or(a, |normal| closest::on_triangle(face, normal, point));
            (index, nearest.distance(point))
        };
        let within = |reach: f32| {
            let near = self.tree.overlapping(Aabb::of([point - reach, point + reach])).map(distance);
            near.filter(|(_, distance)| *distance <= reach).min_by(|a, b| a.1.total_cmp(&b.1))
        };
        let found = (0..64).find_map(|doublings| within(self.reach * 2f32.powi(doublings)));
        found.map_or((0, f64::NAN), |(index, distance)| (index, distance.into()))
    }
}

/// A triangle's first corner; and two of its sides and its normal.
fn frame(points: &[DVec3], triangle: [u32; 3]) -> (DVec3, DMat3) {
    let [a, b, c] = triangle.map(|corner| points[corner as usize]);
    (a, DMat3::from_cols(b - a, c - a, (b - a).cross(c - a).normalize_or_zero()))
}

impl Deformation {
    pub fn starting(view: &SoftView<'_>) -> Self {
        Self { start: positions(view), end: Vec::new(), triangles: view.triangles(), shares: shares(view) }
    }

    fn bounds(&self) -> Aabb {
        Aabb::of(self.start.iter().map(|at| at.as_vec3()))
    }

    /// Where it takes points that start on its surface, or near that.
    fn carry(&self, points: impl Iterator<Item = DVec3>) -> Vec<DVec3> {
        let finder = Finder::new(&self.start, &self.triangles);
        let carry = |point: DVec3| {
            let triangle = self.triangles[finder.nearest(point).0];
            let [(from, before), (to, after)] = [&self.start, &self.end].map(|points| frame(points, triangle));
            to + after * (before.inverse() * (point - from))
        };
        points.map(carry).collect()
    }

    /// Its end as that lies best on `other`, which has the same points: when it is turned in any way, and only about the vertical.
    fn laid_on(&self, other: &[DVec3]) -> [Vec<DVec3>; 2] {
        let [(own_center, own), (center, offsets)] = [&self.end, other].map(|points| centered(points, &self.shares));
        let fit = best_rotation(&own, &offsets, &self.shares, DQuat::IDENTITY);
        let upright = DQuat::from_rotation_y(2.0 * fit.y.atan2(fit.w));
        [(fit, center), (upright, center.with_y(own_center.y))]
            .map(|(turn, center)| own.iter().map(|&offset| turn * offset + center).collect())
    }

    /// That `share` of the way to `other`, which has the same start. If the body `may_roll`, they need not end in the same place.
    pub fn toward(&self, other: &Self, share: f64, may_roll: bool) -> Self {
        let [laid, _] = other.laid_on(&self.end);
        let ends = self.end.iter().zip(if may_roll { &laid } else { &other.end });
        Self { end: ends.map(|(own, other)| own.lerp(*other, share)).collect(), ..self.clone() }
    }

    /// The RMS distance of its end from that of `reference`, over its longest side. That is point for point; or, if the body `may_roll`, from
    /// each point to the reference's surface, once the two are laid on each other.
    pub fn distance_from(&self, reference: &Self, may_roll: bool) -> f64 {
        // The reference of a drop starts on the floor.
        let [own, other] = [self, reference].map(|each| each.bounds().center().as_dvec3());
        let shift = if may_roll { other - own } else { DVec3::ZERO };
        let ideal = reference.carry(self.start.iter().map(|at| at + shift));
        let rms = |distances: &mut dyn Iterator<Item = f64>| {
            distances.zip(&self.shares).map(|(distance, share)| distance * distance * share).sum::<f64>().sqrt()
        };
        let distance = if may_roll {
            let finder = Finder::new(&ideal, &self.triangles);
            let [turned, upright] =
                self.laid_on(&ideal).map(|own| rms(&mut own.iter().map(|&at| finder.nearest(at).1)));
            turned.min(upright)
        } else {
            rms(&mut self.end.iter().zip(&ideal).map(|(own, ideal)| own.distance(*ideal)))
        };
        distance / f64::from(self.bounds().size().max_element())
    }
}

#[test]
fn a_distance_is_that_of_the_surfaces_at_any_resolution_and_in_any_pose() {
    let ball = |points: usize, scale: f64, turn: DQuat| {
        let mesh = crate::geometry::Shape::sphere(0.5).remeshed(points).unwrap();
        let start = Vec::from_iter(mesh.vertices().iter().map(|at| at.as_dvec3()));
        let end = start.iter().map(|at| turn * (at * scale)).collect();
        Deformation {
            shares: vec![1.0 / start.len() as f64; start.len()],
            triangles: mesh.triangles().to_vec(),
            start,
            end,
        }
    };
    let (reference, turn) = (ball(160, 1.0, DQuat::IDENTITY), DQuat::from_rotation_x(1.0));
    for points in [160, 1000] {
        assert!((ball(points, 1.2, turn).distance_from(&reference, true) - 0.1).abs() < 1e-3);
        assert!(ball(points, 1.0, turn).distance_from(&ball(160, 1.0, turn), false) < 1e-6);
        // A turn by θ moves the points of a sphere by 2·sin(θ/2)·r·√(2/3).
        let moved = ball(points, 1.0, turn).distance_from(&reference, false);
        assert!((moved - 0.5f64.sin() * (2f64 / 3.0).sqrt()).abs() < 1e-3);
    }
}
