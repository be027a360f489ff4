//! The collider table: the rigid bodies' shapes as points see them.
//!
//! It is one threaded tree, walked from address 0 without a stack: each node says where to go if it is missed. It holds the
//! meshes' own trees, which the walk skips; the planes; a tree of static shapes; and a tree of moving ones. A leaf is followed
//! by its collider. Only the last part, and the meshes that deform, are written at each step.

use bytemuck::Pod;
use glam::{Quat, Vec3};
use rustc_hash::FxHashMap;

use super::TOUCH;
use super::mesh_trees::MeshTrees;
use crate::base::Result;
use crate::forces::Environment;
use crate::geometry::{Aabb, Bvh, Shape};
use crate::gpu::shared::shared;
use crate::gpu::{Address, Arena, Mirror, Quad, quads};
use crate::kernel::REPORTED;
use crate::rigid::{self, Bodies, Body, BodyId, Motion};

pub const PLANE: u32 = 0;
/// A box with rounded edges, which is also every sphere and capsule.
pub const ROUND_BOX: u32 = 1;
/// Triangles, or the capsules of a torus.
pub const MESH: u32 = 2;
/// In the plane through its axis and a point, it is the box of its `extent`.
pub const CYLINDER: u32 = 3;

/// A round box that turns by less than this in a step (rad) is taken to keep its direction.
const MIN_TURN: f32 = 1e-4;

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
        /// Of its shape's origin; or if it turns, of its centre of mass. `velocity` is this point's.
        pub position: Vec3,
        pub kind: u32,
        /// A plane's normal, the half sides of a box before rounding, or in `x` how far a mesh swings in the step (m).
        pub extent: Vec3,
        pub rounding: f32,
        pub rotation: Quat,
        pub velocity: Vec3,
        /// The square root of its friction.
        pub sqrt_friction: f32,
        pub spin: Vec3,
        pub restitution: f32,
        pub layers: u32,
        pub collides_with: u32,
        /// The address of its contact body, if it has a proxy for points to push in this step; else 0.
        pub contact_body: Address,
        /// Its body's number, with `REPORTED` if that reports its contacts.
        pub name: u32,
        /// Where a mesh's own tree starts and ends.
        pub tree: Address,
        pub tree_end: Address,
        /// If the mesh deforms, where its faces are, and its vertices at the step's start and end; else 0. See `deforming`.
        pub faces: Address,
        pub vertices: Address,
        /// Its shape's origin, from `position`.
        pub origin: Vec3,
        /// The size of `spin` if that moves its surface, and else 0, as for a ball or a roller (rad/s).
        pub turn_rate: f32,
    }
}

pub struct Colliders {
    pub table: Mirror<Quad>,
    mesh_trees: MeshTrees,
    /// Where the static part ends, unless it must be made again.
    static_end: Option<Address>,
    /// Of each collider in that part, by its body's number.
    static_addresses: FxHashMap<u32, Address>,
    moving: Vec<BodyId>,
}

impl Default for Colliders {
    fn default() -> Self {
        Self {
            table: Mirror::new("colliders"),
            mesh_trees: MeshTrees::default(),
            static_end: None,
            static_addresses: FxHashMap::default(),
            moving: Vec::new(),
        }
    }
}

impl Collider {
    /// Its shape and its material, at the origin and at rest.
    pub fn of(id: BodyId, body: &Body, environment: &Environment) -> Self {
        let def = &body.properties.def;
        let (kind, (extent, rounding)) = match def.shape {
            Shape::Plane { normal } => (PLANE, (body.rotation * normal.normalize(), 0.0)),
            Shape::Cylinder { .. } => (CYLINDER, (def.shape.bounds().max, 0.0)),
            Shape::Torus { tube, .. } => (MESH, (Vec3::ZERO, tube)),
            // A point with no thickness must still end on one side of a triangle.
            _ => def.shape.as_round_box().map_or((MESH, (Vec3::ZERO, 2.0 * TOUCH)), |round| (ROUND_BOX, round)),
        };
        let [layers, collides_with] = body.layer_masks();
        Self {
            kind,
            extent,
            rounding,
            sqrt_friction: environment.sqrt_friction(&def.material),
            restitution: def.material.restitution,
            layers,
            collides_with,
            name: rigid::number(id) | (REPORTED * u32::from(def.report_contacts)),
            ..Self::default()
        }
    }
}

impl Colliders {
    /// To be called when a body is added or removed, or a static one put elsewhere.
    pub fn invalidate(&mut self) {
        self.static_end = None;
    }

    /// Writes a static body's friction, restitution and switch into its collider. A moving body's is written at each step.
    pub fn rewrite_material(&mut self, id: BodyId, body: &Body, environment: &Environment) {
        let Some(&address) = self.static_end.and(self.static_addresses.get(&rigid::number(id))) else { return };
        let old: Collider = *Arena::get(self.table.table(), address);
        let Collider { sqrt_friction, restitution, layers, collides_with, .. } = Collider::of(id, body, environment);
        self.table.update(address, &[Collider { sqrt_friction, restitution, layers, collides_with, ..old }]);
    }

    /// Brings the table to the start of a step, and says where it ends. `contact_body` gives each moving body's.
    pub fn update(
        &mut self,
        bodies: &Bodies,
        environment: &Environment,
        contact_body: impl Fn(BodyId) -> Address,
    ) -> Result<Address> {
        let static_end = match self.static_end {
            Some(end) => end,
            None => self.write_static(bodies, environment)?,
        };
        self.mesh_trees.deforming.write(bodies, &mut self.table);
        let entry = |&id: &BodyId| {
            let (bounds, collider) = self.entry(id, &bodies.store[id], environment);
            (bounds, Collider { contact_body: contact_body(id), ..collider })
        };
        let mut arena = Arena::default();
        push_tree(&mut arena, static_end, &self.moving.iter().map(entry).collect::<Vec<_>>());
        if !arena.0.is_empty() {
            self.table.write(static_end as usize, &arena.0)?;
        }
        Ok(static_end + arena.end())
    }

    /// Gives each colliding body's mesh a tree, if any has none. That moves the others' trees.
    pub fn admit_meshes(&mut self, bodies: &Bodies) {
        let colliding =
            bodies.store.values().filter(|body| body.properties.def.is_solid() && body.deforming().is_none());
        let with_motion =
            |is_static| colliding.clone().filter(move |body| (body.motion == Motion::Static) == is_static);
        let shapes = with_motion(true).chain(with_motion(false)).map(|body| &body.properties.def.shape);
        if let Some(trees) = self.mesh_trees.admit(shapes, bodies) {
            self.table.replace(trees.0);
            self.invalidate();
        }
    }

    /// Where the tree of an admitted mesh starts.
    pub fn mesh_tree(&self, shape: &Shape) -> Option<Address> {
        self.mesh_trees.tree(shape).map(|tree| tree.start)
    }

    fn write_static(&mut self, bodies: &Bodies, environment: &Environment) -> Result<Address> {
        self.admit_meshes(bodies);
        let colliding = bodies.store.iter().filter(|(_, body)| body.properties.def.is_solid());
        let (fixed, moving): (Vec<_>, Vec<_>) = colliding.partition(|(_, body)| body.motion == Motion::Static);
        self.moving = moving.into_iter().map(|(id, _)| id).collect();
        let entries = fixed.into_iter().map(|(id, body)| self.entry(id, body, environment));
        let (planes, solids): (Vec<_>, Vec<_>) = entries.partition(|(_, collider)| collider.kind == PLANE);
        let (mut arena, base) = (Arena::default(), self.mesh_trees.end);
        planes.chunks(1).for_each(|plane| push_tree(&mut arena, base, plane));
        push_tree(&mut arena, base, &solids);
        self.table.write(base as usize, &arena.0)?;
        self.static_addresses = collider_addresses(&arena, base);
        Ok(*self.static_end.insert(base + arena.end()))
    }

    /// A body's collider, and the box that holds it throughout the step.
    fn entry(&self, id: BodyId, body: &Body, environment: &Environment) -> (Aabb, Collider) {
        let ([velocity, spin], origin, dt) =
            (body.current_velocity(), body.rotation * -body.local_center, environment.dt());
        let mut collider = Collider { rotation: body.rotation, velocity, spin, ..Collider::of(id, body, environment) };
        let turns =
            spin != Vec3::ZERO && (collider.kind == MESH || origin != Vec3::ZERO || body.tumble_rate() * dt > MIN_TURN);
        if turns {
            collider = Collider { position: body.center, origin, turn_rate: spin.length(), ..collider };
        } else {
            collider.position = body.center + origin;
        }
        if collider.kind == PLANE {
            return (Aabb::EVERYTHING, collider);
        }
        let swing = body.core_extent * (collider.turn_rate * dt).min(2.0);
        if let Some(place) = self.mesh_trees.deforming.place(id) {
            collider = place.linked(Collider { extent: Vec3::X * swing, ..collider });
        } else if let Some(tree) = self.mesh_trees.tree(&body.properties.def.shape) {
            (collider.tree, collider.tree_end, collider.extent.x) = (tree.start, tree.end, swing);
        }
        // The body's own bounds are a little too small here: its torus has fewer capsules, and its mesh no rounding.
        let spare = if collider.kind == MESH { 2.0 * TOUCH + 0.005 * body.bounding_radius } else { 0.0 };
        (body.bounds().grown(swing + spare).swept(velocity * dt), collider)
    }
}

/// Where each collider of an arena of trees will be, by its body's number, once the arena is placed at `base`.
fn collider_addresses(trees: &Arena, base: Address) -> FxHashMap<u32, Address> {
    let (mut addresses, mut next) = (FxHashMap::default(), 0);
    while next < trees.end() {
        let is_leaf = Arena::get::<Node>(&trees.0, next).leaf != 0;
        next += quads::<Node>();
        if is_leaf {
            addresses.insert(Arena::get::<Collider>(&trees.0, next).name & !REPORTED, base + next);
            next += quads::<Collider>();
        }
    }
    addresses
}

/// The address of each node of a tree of `T`s that begins at `start`, and then of its end.
pub fn node_addresses<T: Pod>(tree: &Bvh, start: Address) -> Vec<Address> {
    let mut addresses = vec![start];
    for node in &tree.nodes {
        let size = quads::<Node>() + node.item().map_or(0, |_| quads::<T>());
        addresses.push(addresses[addresses.len() - 1] + size);
    }
    addresses
}

/// Appends a tree over `entries` to an arena that will be placed at `base`.
pub fn push_tree<T: Pod>(arena: &mut Arena, base: Address, entries: &[(Aabb, T)]) {
    let tree = Bvh::new(&entries.iter().map(|(bounds, _)| *bounds).collect::<Vec<_>>());
    let addresses = node_addresses::<T>(&tree, base + arena.end());
    for node in &tree.nodes {
        let (Aabb { min: low, max: high }, skip) = (node.bounds, addresses[node.skip as usize]);
        arena.push(Node { low, skip, high, leaf: node.item().is_some().into() });
        if let Some(item) = node.item() {
            arena.push(entries[item].1);
        }
    }
}
