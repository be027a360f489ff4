//! Reads the contact points of every kind of contact body. The twin of `shaders/contact/points.wgsl`.

use glam::{UVec4, Vec3, Vec3A, Vec4};

use super::grains::Grains;
use super::states::{POSITION, VELOCITY};
use crate::collision::NodeContacts;
use crate::contact::layout::contact_body;
use crate::contact::proxies::Proxies;
use crate::contact::records::{BodyKind, ContactBody, NODE, Proxy};
use crate::geometry::lattice::corner_weights;
use crate::gpu::{Address, Arena, Quad, quads};
use crate::lanes::Row;
use crate::soft::EmbeddedVertex;
use crate::soft::records::{Frame, Point};

/// A ball that collides: a vertex with its body's thickness, a grain, or a probe.
#[derive(Clone, Copy, Default)]
pub struct ContactPoint {
    /// In the world.
    pub position: Vec3,
    /// Negative if it does not exist now.
    pub radius: f32,
    pub velocity: Vec3,
}

/// All that contact points are read from.
#[derive(Clone, Copy)]
pub struct ContactPoints<'a> {
    pub tables: &'a [Quad],
    /// Of all soft bodies.
    pub nodes: &'a [Point],
    pub frames: &'a [Frame],
    pub grains: &'a Grains,
    pub node_contacts: &'a [NodeContacts],
    pub proxies: &'a Proxies,
}

/// Calls `visit` with the slot and the weight of each node or grain that a contact point is made of.
#[inline(always)]
pub fn each_node(tables: &[Quad], body: &ContactBody, point: u32, mut visit: impl FnMut(usize, f32)) {
    if body.kind != BodyKind::SOLID || point >= NODE {
        return visit((point & !NODE) as usize, 1.0);
    }
    let vertex: &EmbeddedVertex = Arena::get(tables, body.vertices + point * quads::<EmbeddedVertex>());
    for (slot, weight) in vertex.corners.into_iter().zip(corner_weights(vertex.within.truncate())) {
        visit(slot as usize, weight);
    }
}

/// The vertices of one of a soft body's triangles.
#[inline]
pub fn corners(tables: &[Quad], body: &ContactBody, triangle: u32) -> [u32; 3] {
    Arena::get::<UVec4>(tables, body.triangles + triangle).truncate().to_array()
}

/// The ends of the edge that is this contact point, and then the third corner of its triangle.
#[inline]
pub fn edge_of(tables: &[Quad], body: &ContactBody, point: u32) -> [u32; 3] {
    Arena::get::<UVec4>(tables, body.edges + (point - body.vertex_count)).truncate().to_array()
}

/// The same for the side of a triangle that is this `piece`.
#[inline]
pub fn side_of(tables: &[Quad], body: &ContactBody, piece: u32) -> [u32; 3] {
    let corners = corners(tables, body, piece / 3);
    [0, 1, 2].map(|corner| corners[(piece as usize + corner) % 3])
}

impl<'a> ContactPoints<'a> {
    #[inline]
    pub fn body(&self, address: Address) -> &'a ContactBody {
        contact_body(self.tables, address)
    }

    /// A rigid body's proxy, if it has one in this step.
    #[inline]
    pub fn proxy(&self, body: &ContactBody) -> Option<&'a Proxy> {
        self.proxies.records.get(self.proxies.numbers[body.first as usize] as usize)
    }

    /// The direction out of a rigid box at one of its contact points, or zero.
    pub fn outward(&self, body: &ContactBody, point: u32) -> Vec3 {
        let proxy = if body.kind == BodyKind::RIGID { self.proxy(body) } else { None };
        let local = || self.tables[(body.vertices + body.vertex_count + point) as usize].truncate();
        proxy.map_or(Vec3::ZERO, |proxy| proxy.rotation * local())
    }

    /// Where a vertex is in its body's rest shape.
    #[inline]
    pub fn at_rest(&self, body: &ContactBody, vertex: u32) -> &'a Vec4 {
        let stride = if body.kind == BodyKind::SOLID { quads::<EmbeddedVertex>() } else { 1 };
        &self.tables[(body.vertices + vertex * stride) as usize]
    }

    /// The position and the velocity of a soft body's vertex.
    #[inline(always)]
    pub fn load_vertex(&self, body: &ContactBody, vertex: u32) -> [Vec3A; 2] {
        let [mut position, mut velocity] = [Vec4::ZERO; 2];
        each_node(self.tables, body, vertex, |slot, weight| {
            let rows: &[Row; 2] = bytemuck::cast_ref(&self.nodes[body.first as usize + slot]);
            position += Vec4::from_array(rows[0]) * weight;
            velocity += Vec4::from_array(rows[1]) * weight;
        });
        [Vec3A::from_vec4(position) + Vec3A::from(self.frames[body.frame as usize].origin), Vec3A::from_vec4(velocity)]
    }

    /// A contact point as it is now, which is `time` into the step.
    #[inline(always)]
    pub fn load(&self, body: &ContactBody, point: u32, time: f32) -> ContactPoint {
        match body.kind {
            BodyKind::GRAINS => {
                let state = self.grains.state(body.first + point, time);
                let (position, velocity) = (Vec3::from_slice(&state[POSITION]), Vec3::from_slice(&state[VELOCITY]));
                ContactPoint { position, radius: state[POSITION][3], velocity }
            }
            BodyKind::RIGID => self.proxy(body).map_or(ContactPoint { radius: -1.0, ..Default::default() }, |proxy| {
                let probe: Vec4 = self.tables[(body.vertices + point) as usize];
                let arm = proxy.rotation * probe.truncate();
                ContactPoint {
                    position: proxy.center + arm,
                    radius: probe.w,
                    velocity: proxy.velocity + proxy.spin.truncate().cross(arm),
                }
            }),
            _ => {
                let [position, velocity] = self.load_vertex(body, point);
                ContactPoint { position: position.into(), radius: body.radius, velocity: velocity.into() }
            }
        }
    }
}
