//! The trees of the meshes and tori that bodies have, in their own axes. They start the collider table, and are written
//! again only when a body has a new one.

use std::f32::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use glam::{Vec3, Vec4};
use rustc_hash::FxHashMap;

use super::deforming::DeformingTrees;
use super::table::{Collider, Node, node_addresses, push_tree};
use crate::geometry::{Aabb, Bvh, Shape};
use crate::gpu::{Address, Arena, quads};
use crate::rigid::Bodies;

/// The capsules in a torus. Their ring is within 0.12% of the circle.
pub const TORUS_PIECES: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Mesh(usize),
    Torus(u32),
}

fn key(shape: &Shape) -> Option<Key> {
    match shape {
        Shape::Torus { radius, .. } => Some(Key::Torus(radius.to_bits())),
        _ => shape.triangles().map(|mesh| Key::Mesh(Arc::as_ptr(mesh) as usize)),
    }
}

fn triangles(shape: &Shape) -> Vec<[Vec3; 3]> {
    match shape {
        Shape::Torus { radius, .. } => {
            let at = |piece: u32| libm::sincosf(TAU * (piece % TORUS_PIECES) as f32 / TORUS_PIECES as f32);
            let corners =
                |piece| [piece, piece + 1, piece + 1].map(at).map(|(sin, cos)| Vec3::new(cos, 0.0, sin) * *radius);
            (0..TORUS_PIECES).map(corners).collect()
        }
        _ => shape.triangles().map_or_else(Vec::new, |mesh| mesh.faces().collect()),
    }
}

/// Where each triangle of a mesh, or capsule of a torus, is from the start of its tree. Other shapes have none.
pub fn triangle_offsets(shape: &Shape) -> Vec<Address> {
    let boxes: Vec<Aabb> = triangles(shape).into_iter().map(Aabb::of).collect();
    let (tree, mut offsets) = (Bvh::new(&boxes), vec![0; boxes.len()]);
    for (node, address) in tree.nodes.iter().zip(node_addresses::<[Vec4; 3]>(&tree, 0)) {
        if let Some(triangle) = node.item() {
            offsets[triangle] = address + quads::<Node>();
        }
    }
    offsets
}

#[derive(Default)]
pub struct MeshTrees {
    /// Each shape is kept, so that no other can come to have its address.
    trees: FxHashMap<Key, (Shape, Range<Address>)>,
    pub deforming: DeformingTrees,
    pub end: Address,
}

impl MeshTrees {
    pub fn tree(&self, shape: &Shape) -> Option<Range<Address>> {
        self.trees.get(&key(shape)?).map(|(_, range)| range.clone())
    }

    /// The new start of the table, if any of `shapes` or of the deforming `bodies` has no tree. A node that holds nothing leads past the trees.
    pub fn admit<'a>(&mut self, shapes: impl Iterator<Item = &'a Shape> + Clone, bodies: &Bodies) -> Option<Arena> {
        let keyed = shapes.filter_map(|shape| Some((key(shape)?, shape)));
        if keyed.clone().all(|(key, _)| self.trees.contains_key(&key)) && self.deforming.has_room_for(bodies) {
            return None;
        }
        let mut arena = Arena::default();
        arena.push(Node::default());
        // An infinite query enters even that node. It must then meet a collider in no layer, and not walk the triangles.
        arena.push(Collider::default());
        self.trees.clear();
        for (key, shape) in keyed {
            self.trees.entry(key).or_insert_with(|| {
                let leaf = |corners: [Vec3; 3]| (Aabb::of(corners), corners.map(|corner| corner.extend(0.0)));
                let (first, leaves) =
                    (arena.end(), triangles(shape).into_iter().map(leaf).collect::<Vec<(_, [Vec4; 3])>>());
                push_tree(&mut arena, 0, &leaves);
                (shape.clone(), first..arena.end())
            });
        }
        self.deforming = DeformingTrees::new(bodies, &mut arena);
        self.end = arena.end();
        let door = Node { low: Vec3::MAX, skip: self.end, high: Vec3::MIN, leaf: 1 };
        arena.0[..2].copy_from_slice(&bytemuck::cast::<_, [Vec4; 2]>(door));
        Some(arena)
    }
}
