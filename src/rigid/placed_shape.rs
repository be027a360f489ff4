//! A solid shape at a place in the world, for asking what it overlaps and what it would run into.

use glam::{Mat3, Quat, Vec3};

use super::Body;
use super::narrow::{self, CollisionShape, Impact, Piece, Pose};
use crate::base::Result;
use crate::base::check;
use crate::geometry::{Aabb, MassProperties, Shape};

/// A cast stops short of its obstacle by up to this share of the shape's size.
const TOLERANCE: f32 = 1e-4;

/// All is worked out about `position`, where `f32` is finest.
#[derive(Clone)]
pub struct PlacedShape {
    shape: CollisionShape,
    /// At the origin.
    pose: Pose,
    pub position: Vec3,
}

fn nearer(first: Option<Impact>, second: Option<Impact>) -> Option<Impact> {
    first.into_iter().chain(second).min_by(|a, b| a.distance.total_cmp(&b.distance))
}

impl PlacedShape {
    pub fn new(shape: &Shape, position: Vec3, rotation: Quat) -> Result<Self> {
        shape.validate_bounded_solid().map_err(|fault| fault.under("shape"))?;
        check::placement(position, rotation, Vec3::ZERO)?;
        let shape = CollisionShape::new(shape, &MassProperties::default(), false);
        Ok(Self { shape, pose: Pose { axes: Mat3::from_quat(rotation), origin: Vec3::ZERO }, position })
    }

    pub fn of(body: &Body) -> Self {
        let pose = body.pose(Vec3::ZERO);
        Self { shape: body.collision_shape.clone(), pose: Pose { origin: Vec3::ZERO, ..pose }, position: pose.origin }
    }

    pub fn bounds(&self) -> Aabb {
        self.shape.bounds(&Pose { origin: self.position, ..self.pose })
    }

    /// Whether any of it is in `bounds`, or may be.
    pub fn may_reach(&self, bounds: &Aabb) -> bool {
        match self.plane() {
            Some(normal) => (bounds.center() - self.position).dot(normal) <= normal.abs().dot(bounds.size()) / 2.0,
            None => self.bounds().overlaps(bounds),
        }
    }

    /// A point of its surface or inside it, unless it is a plane.
    pub fn any_point(&self) -> Option<Vec3> {
        let mut found = None;
        self.each_piece(|piece| _ = found.get_or_insert_with(|| self.position + piece.core.closest(Vec3::ZERO)));
        found
    }

    fn plane(&self) -> Option<Vec3> {
        if let CollisionShape::Plane { normal } = self.shape { Some(self.pose.axes * normal) } else { None }
    }

    fn each_piece(&self, visit: impl FnMut(&Piece<'_>)) {
        self.shape.pieces_near(&self.pose, &self.shape.bounds(&self.pose), 0.0, visit);
    }

    /// The piece is from `position`.
    fn overlaps_piece(&self, piece: &Piece<'_>) -> bool {
        let mut is_met = self.plane().is_some_and(|normal| piece.core.project(normal)[0] <= piece.radius);
        self.shape.pieces_near(&self.pose, &piece.bounds(), 0.0, |own| is_met = is_met || narrow::overlap(own, piece));
        is_met
    }

    /// A triangle of the world, grown by `radius`.
    pub fn overlaps_triangle(&self, corners: [Vec3; 3], radius: f32) -> bool {
        self.overlaps_piece(&Piece::of_corners(corners.map(|corner| corner - self.position), radius))
    }

    /// A mesh counts as its surface.
    pub fn overlaps(&self, body: &Body) -> bool {
        let (pose, mut is_met) = (body.pose(self.position), false);
        if let CollisionShape::Plane { normal } = body.collision_shape {
            let normal = pose.axes * normal;
            self.each_piece(|own| is_met |= own.core.project(normal)[0] - own.radius <= pose.origin.dot(normal));
        }
        let region =
            if self.plane().is_some() { body.collision_shape.bounds(&pose) } else { self.shape.bounds(&self.pose) };
        body.collision_shape.pieces_near(&pose, &region, 0.0, |piece| is_met = is_met || self.overlaps_piece(piece));
        is_met
    }

    /// Where it is nearest to a body or deepest in it, if they are less than `within` apart (m).
    pub fn approach(&self, body: &Body, within: f32) -> Option<Impact> {
        let (pose, mut nearest) = (body.pose(self.position), None);
        self.each_piece(|own| {
            if let CollisionShape::Plane { normal } = body.collision_shape {
                let normal = pose.axes * normal;
                let lowest = own.core.support(-normal) - normal * own.radius;
                let distance = (lowest - pose.origin).dot(normal);
                nearest = nearer(
                    nearest,
                    (distance < within).then(|| Impact { distance, point: lowest - normal * distance, normal }),
                );
            }
            body.collision_shape.pieces_near(&pose, &own.bounds(), within, |piece| {
                nearest = nearer(nearest, narrow::approach(piece, own, within))
            });
        });
        nearest.map(|impact| self.in_world(impact))
    }

    /// The piece is from `position`, and so is the impact.
    fn cast_at_piece(&self, piece: &Piece<'_>, direction: Vec3, reach: f32) -> Option<Impact> {
        let (tolerance, mut first) = (TOLERANCE * self.shape.bounds(&self.pose).size().max_element(), None::<Impact>);
        self.shape.pieces_near(&self.pose, &piece.bounds().swept(-direction * reach), tolerance, |own| {
            first = nearer(
                first,
                narrow::sweep(piece, own, direction, first.map_or(reach, |first| first.distance), tolerance),
            );
        });
        first
    }

    fn in_world(&self, impact: Impact) -> Impact {
        Impact { point: impact.point + self.position, ..impact }
    }

    /// Where it first meets a triangle of the world that is grown by `radius`, as it moves along a unit `direction`.
    pub fn cast_at_triangle(&self, corners: [Vec3; 3], radius: f32, direction: Vec3, reach: f32) -> Option<Impact> {
        let piece = Piece::of_corners(corners.map(|corner| corner - self.position), radius);
        self.cast_at_piece(&piece, direction, reach).map(|impact| self.in_world(impact))
    }

    /// The same for a body.
    pub fn cast_at(&self, body: &Body, direction: Vec3, reach: f32) -> Option<Impact> {
        if self.plane().is_some() {
            return None;
        }
        let (pose, mut first) = (body.pose(self.position), None::<Impact>);
        if let CollisionShape::Plane { normal } = body.collision_shape {
            self.each_piece(|own| {
                first = nearer(first, narrow::sweep_to_plane(pose.origin, pose.axes * normal, own, direction, reach))
            });
        }
        body.collision_shape.pieces_near(
            &pose,
            &self.shape.bounds(&self.pose).swept(direction * reach),
            0.0,
            |piece| {
                first =
                    nearer(first, self.cast_at_piece(piece, direction, first.map_or(reach, |first| first.distance)));
            },
        );
        first.map(|impact| self.in_world(impact))
    }
}
