//! Axis-aligned boxes.

use glam::{Mat3, Quat, Vec3};

/// A box along the world's axes.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Aabb {
    /// The lowest corner (m).
    pub min: Vec3,
    /// The highest corner (m).
    pub max: Vec3,
}

impl Aabb {
    /// The box that holds nothing.
    pub const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };
    /// The box that holds everything.
    pub const EVERYTHING: Self = Self { min: Vec3::MIN, max: Vec3::MAX };

    /// The box that reaches `half` from `center` along each axis.
    pub fn around(center: Vec3, half: Vec3) -> Self {
        Self { min: center - half, max: center + half }
    }

    /// The smallest box that holds `points`.
    pub fn of(points: impl IntoIterator<Item = Vec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, point| bounds.union(Self { min: point, max: point }))
    }

    /// The smallest box that holds both.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Whether the two share a point.
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }

    /// Whether all of `other` lies in this box.
    pub fn contains(&self, other: &Self) -> bool {
        (self.min.cmple(other.min) & other.max.cmple(self.max)).all()
    }

    /// Whether `point` lies in it.
    pub fn holds(&self, point: Vec3) -> bool {
        self.contains(&Self { min: point, max: point })
    }

    /// Whether it holds no point.
    pub fn is_empty(&self) -> bool {
        !self.min.cmple(self.max).all()
    }

    /// The middle.
    pub fn center(&self) -> Vec3 {
        self.min * 0.5 + self.max * 0.5
    }

    /// The length along each axis.
    pub fn size(&self) -> Vec3 {
        self.max - self.min
    }

    pub(crate) fn grown(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    /// The box that holds this one all along `travel`.
    pub(crate) fn swept(self, travel: Vec3) -> Self {
        Self { min: self.min + travel.min(Vec3::ZERO), max: self.max + travel.max(Vec3::ZERO) }
    }

    /// The box that holds this one after it is rotated, then moved.
    pub(crate) fn placed(self, position: Vec3, rotation: Quat) -> Self {
        Self::around(position + rotation * self.center(), Mat3::from_quat(rotation).abs() * (self.size() * 0.5))
    }
}
