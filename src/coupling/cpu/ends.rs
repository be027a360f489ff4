//! Reads the ends of every kind of party. The twin of `shaders/coupling/ends.wgsl`.

use glam::{UVec4, Vec3, Vec4};

use crate::contact::Grain;
use crate::coupling::layout::party;
use crate::coupling::records::{GRAINS, NODE, Party, Proxy, RIGID, SOLID};
use crate::coupling::stage::Stage;
use crate::geometry::lattice::corner_weights;
use crate::gpu::{Address, Arena, Quad, quads};
use crate::soft::Landmark;
use crate::soft::records::{Frame, Point};

/// What the coupling keeps for each point, grain and probe.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    /// What contacts did to its velocity in the last substep.
    pub pushed: Vec3,
    /// The summed weight of its contacts in this one.
    pub weight: f32,
    /// What they do to a grain's velocity in this one.
    pub kick: Vec3,
    /// 1 more than its place among the spots, or 0.
    pub spot: u32,
}

#[derive(Clone, Copy, Default)]
pub struct End {
    /// In the world.
    pub position: Vec3,
    /// Negative if it does not exist now.
    pub radius: f32,
    pub velocity: Vec3,
    pub pushed: Vec3,
}

#[derive(Clone, Copy)]
pub struct Ends<'a> {
    pub tables: &'a [Quad],
    pub points: &'a [Point],
    pub frames: &'a [Frame],
    pub grains: &'a [Grain],
    pub marks: &'a [Mark],
    pub stage: &'a Stage,
}

/// Calls `visit` with each point or grain of its party that an end is made of, and its weight.
#[inline(always)]
pub fn each_share(tables: &[Quad], party: &Party, end: u32, mut visit: impl FnMut(usize, f32)) {
    if party.kind != SOLID || end >= NODE {
        return visit((end & !NODE) as usize, 1.0);
    }
    let landmark: &Landmark = Arena::get(tables, party.vertices + end * quads::<Landmark>());
    for (slot, weight) in landmark.corners.into_iter().zip(corner_weights(landmark.within.truncate())) {
        visit(slot as usize, weight);
    }
}

impl<'a> Ends<'a> {
    #[inline]
    pub fn party(&self, address: Address) -> &'a Party {
        party(self.tables, address)
    }

    #[inline]
    pub fn proxy(&self, party: &Party) -> Option<&'a Proxy> {
        self.stage.proxies.get(self.stage.numbers[party.first as usize] as usize)
    }

    #[inline]
    pub fn corners(&self, party: &Party, facet: u32) -> [u32; 3] {
        Arena::get::<UVec4>(self.tables, party.triangles + facet).truncate().to_array()
    }

    /// Where a vertex is in its rest shape.
    #[inline]
    pub fn at_rest(&self, party: &Party, vertex: u32) -> Vec3 {
        let stride = if party.kind == SOLID { quads::<Landmark>() } else { 1 };
        self.tables[(party.vertices + vertex * stride) as usize].truncate()
    }

    /// As it is `time` into the step.
    #[inline(always)]
    pub fn load(&self, party: &Party, end: u32, time: f32) -> End {
        match party.kind {
            GRAINS => {
                let grain = &self.grains[(party.first + end) as usize];
                let radius = if grain.is_present(time) { grain.radius } else { -1.0 };
                End {
                    position: grain.position,
                    radius,
                    velocity: grain.velocity,
                    pushed: self.marks[(party.first_mark + end) as usize].pushed,
                }
            }
            RIGID => self.proxy(party).map_or(End { radius: -1.0, ..End::default() }, |proxy| {
                let probe: Vec4 = self.tables[(party.vertices + end) as usize];
                let arm = proxy.rotation * probe.truncate();
                End {
                    position: proxy.center + arm,
                    radius: probe.w,
                    velocity: proxy.velocity + proxy.spin.truncate().cross(arm),
                    pushed: Vec3::ZERO,
                }
            }),
            _ => {
                let mut sum = End { radius: party.radius, ..End::default() };
                each_share(self.tables, party, end, |slot, weight| {
                    let point = &self.points[party.first as usize + slot];
                    sum.position += point.position * weight;
                    sum.velocity += point.velocity * weight;
                    // There are no marks in a world where particles only land on soft bodies.
                    sum.pushed += self
                        .marks
                        .get(party.first_mark as usize + slot)
                        .map_or(Vec3::ZERO, |mark| mark.pushed * weight);
                });
                End { position: sum.position + self.frames[party.frame as usize].origin, ..sum }
            }
        }
    }
}
