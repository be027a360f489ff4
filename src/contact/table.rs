//! The collider table. It is one walk of nodes: planes, a tree of static shapes, then a tree of moving ones. A leaf is
//! followed by its collider. Only the last part is written at each step.

use glam::{Quat, Vec3};

use crate::base::Result;
use crate::forces::Environment;
use crate::geometry::{Aabb, Bvh, Shape};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::{Address, Arena, Mirror, Quad, quads};
use crate::rigid::{Bodies, BodyDef, BodyState, Motion};

pub const PLANE: u32 = 0;
/// A box with rounded edges, which is also every sphere and capsule.
pub const ROUND_BOX: u32 = 1;
/// The same, turning within the step.
pub const SPINNING_BOX: u32 = 2;

shared! {
    pub struct Node {
        pub low: Vec3,
        /// Where the walk goes on if it does not enter this node, and after a leaf.
        pub skip: Address,
        pub high: Vec3,
        pub leaf: u32,
    }
}

shared! {
    /// A shape at the start of a step.
    pub struct Collider {
        pub position: Vec3,
        pub kind: u32,
        /// A plane's normal, or the half sides of a box before rounding (m).
        pub extent: Vec3,
        pub rounding: f32,
        pub rotation: Quat,
        pub velocity: Vec3,
        /// The square root of its friction.
        pub grip: f32,
        pub spin: Vec3,
        pub restitution: f32,
    }
}

pub struct Colliders {
    pub table: Mirror<Quad>,
    /// Where the static part ends, unless it must be made again.
    static_end: Option<Address>,
    any_moving: bool,
}

impl Default for Colliders {
    fn default() -> Self {
        Self { table: Mirror::new("colliders"), static_end: None, any_moving: false }
    }
}

impl Colliders {
    /// Whether points can collide with a body of this shape.
    pub fn supports(shape: &Shape) -> bool {
        matches!(shape, Shape::Plane { .. }) || shape.as_round_box().is_some()
    }

    /// To be called when a body is added, removed or put elsewhere.
    pub fn invalidate(&mut self) {
        self.static_end = None;
    }

    /// Brings the table to the start of a step, and says where it ends.
    pub fn update(&mut self, bodies: &Bodies, environment: &Environment) -> Result<Address> {
        let entries = |moving: bool| {
            let chosen = bodies.iter().filter(move |(_, def, _)| (def.motion() != Motion::Static) == moving);
            chosen.filter_map(|(_, def, state)| entry(def, &state, environment))
        };
        let static_end = match self.static_end {
            Some(end) => end,
            None => {
                let (planes, solids): (Vec<_>, Vec<_>) =
                    entries(false).partition(|(_, collider)| collider.kind == PLANE);
                let mut arena = Arena::default();
                planes.chunks(1).for_each(|plane| push_tree(&mut arena, 0, plane));
                push_tree(&mut arena, 0, &solids);
                let end = arena.end();
                self.table.replace(arena.0);
                self.any_moving = entries(true).next().is_some();
                *self.static_end.insert(end)
            }
        };
        if !self.any_moving {
            return Ok(static_end);
        }
        let mut arena = Arena::default();
        push_tree(&mut arena, static_end, &entries(true).collect::<Vec<_>>());
        self.table.write(static_end as usize, &arena.0)?;
        Ok(static_end + arena.end())
    }
}

/// A body's collider, and the box that holds it throughout the step.
fn entry(def: &BodyDef, state: &BodyState, environment: &Environment) -> Option<(Aabb, Collider)> {
    // The kernels turn a collider about its shape's origin, and a parked body only remembers its velocity.
    let spin = if state.parked { Vec3::ZERO } else { state.spin };
    let from_center = state.orientation * -def.center_of_mass.unwrap_or_default();
    let velocity = if state.parked { Vec3::ZERO } else { state.velocity + spin.cross(from_center) };
    let base = def.material.collides.then(|| Collider {
        position: state.position,
        rotation: state.orientation,
        velocity,
        spin,
        grip: environment.grip(&def.material),
        restitution: def.material.restitution,
        ..Collider::default()
    })?;
    if let Shape::Plane { normal } = def.shape {
        return Some((
            Aabb::EVERYTHING,
            Collider { kind: PLANE, extent: state.orientation * normal.normalize(), ..base },
        ));
    }
    let (extent, rounding) = def.shape.as_round_box()?;
    let swing = extent.length() * (spin.length() * environment.dt()).min(1.0);
    let bounds = Aabb::around(Vec3::ZERO, extent).placed(state.position, state.orientation);
    let kind = if swing > 0.0 { SPINNING_BOX } else { ROUND_BOX };
    Some((
        bounds.grown(rounding + swing).swept(velocity * environment.dt()),
        Collider { kind, extent, rounding, ..base },
    ))
}

/// Appends a tree over `entries` to an arena that will be placed at `base`.
fn push_tree(arena: &mut Arena, base: Address, entries: &[(Aabb, Collider)]) {
    let tree = Bvh::new(&entries.iter().map(|(bounds, _)| *bounds).collect::<Vec<_>>());
    let mut addresses = vec![base + arena.end()];
    for node in &tree.nodes {
        let size = quads::<Node>() + node.item().map_or(0, |_| quads::<Collider>());
        addresses.push(addresses[addresses.len() - 1] + size);
    }
    for node in &tree.nodes {
        let (Aabb { min: low, max: high }, skip) = (node.bounds, addresses[node.skip as usize]);
        arena.push(Node { low, skip, high, leaf: node.item().is_some().into() });
        if let Some(item) = node.item() {
            arena.push(entries[item].1);
        }
    }
}

pub fn declare(shader: Shader) -> Shader {
    shader
        .record::<Node>("colliders")
        .record::<Collider>("colliders")
        .constant("PLANE", PLANE)
        .constant("SPINNING_BOX", SPINNING_BOX)
        .constant("TOUCH", super::TOUCH)
        .constant("SEAM", super::surface::SEAM)
        .file(wgsl!("contact/surface.wgsl"))
}
