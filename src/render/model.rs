//! Shapes as vertex and index buffers, kept while they are in use.

use std::sync::Arc;

use glam::Vec3;
use rustc_hash::FxHashMap;
use wgpu::util::DeviceExt;

use crate::geometry::{Shape, TriMesh};
use crate::gpu::Gpu;

/// Faces whose normals have a smaller dot product than this (40°) meet at a visible edge.
const CREASE: f32 = 0.766;
/// A vertex of more faces than this is drawn with sharp edges, since smoothing it takes their number squared.
const MAX_SMOOTHED_FACES: usize = 128;

/// What a draw call takes its vertices from.
#[derive(Clone, Default)]
pub struct Model {
    pub vertices: Option<wgpu::Buffer>,
    pub indices: Option<wgpu::Buffer>,
    /// Of the indices if it has them, and else of the vertices.
    pub count: u32,
}

pub fn upload<T: bytemuck::Pod>(gpu: &Gpu, usage: wgpu::BufferUsages, items: &[T]) -> wgpu::Buffer {
    gpu.device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: Some("model"),
        contents: bytemuck::cast_slice(items),
        usage,
    })
}

impl Model {
    /// A model with no buffers: the vertex shader computes each vertex from its index.
    pub fn numbered(count: u32) -> Self {
        Self { count, ..Self::default() }
    }

    pub fn indexed(gpu: &Gpu, indices: &[u32]) -> Self {
        Self {
            vertices: None,
            indices: Some(upload(gpu, wgpu::BufferUsages::INDEX, indices)),
            count: indices.len() as u32,
        }
    }

    /// Positions and normals, with a vertex split where its faces crease.
    fn creased(gpu: &Gpu, mesh: &TriMesh) -> Self {
        let (vertices, indices) = split_at_creases(mesh, |_, _| ());
        Self { vertices: Some(upload(gpu, wgpu::BufferUsages::VERTEX, &vertices)), ..Self::indexed(gpu, &indices) }
    }
}

/// The position and the normal of each vertex to draw, and their indices. `note` is told, for each of those in turn, the mesh's vertex
/// and the faces that its normal is taken from.
pub fn split_at_creases(
    mesh: &TriMesh,
    mut note: impl FnMut(u32, &mut dyn Iterator<Item = usize>),
) -> (Vec<[Vec3; 2]>, Vec<u32>) {
    let areas: Vec<Vec3> = mesh.faces().map(|[a, b, c]| (b - a).cross(c - a)).collect();
    let normals: Vec<Vec3> = areas.iter().map(|area| area.normalize_or(Vec3::Y)).collect();
    let mut corners: Vec<(u32, usize)> = mesh.triangles.as_flattened().iter().copied().zip(0..).collect();
    corners.sort_unstable();
    let (mut vertices, mut indices) = (Vec::<[Vec3; 2]>::new(), vec![0; corners.len()]);
    for fan in corners.chunk_by(|a, b| a.0 == b.0) {
        let smoothed = if fan.len() <= MAX_SMOOTHED_FACES { fan } else { &[] };
        let first = vertices.len();
        for &(vertex, corner) in fan {
            let own = normals[corner / 3];
            let alike = smoothed.iter().map(|(_, other)| other / 3).filter(|&face| normals[face].dot(own) > CREASE);
            let made =
                [mesh.vertices[vertex as usize], alike.clone().map(|face| areas[face]).sum::<Vec3>().normalize_or(own)];
            let known = (first..vertices.len()).take(smoothed.len()).find(|&index| vertices[index] == made);
            indices[corner] = known.unwrap_or_else(|| {
                note(vertex, &mut alike.chain(smoothed.is_empty().then_some(corner / 3)));
                vertices.push(made);
                vertices.len() - 1
            }) as u32;
        }
    }
    (vertices, indices)
}

/// Identifies a model without comparing meshes: the shape's kind, the bits of its size, and a mesh's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ShapeKey(&'static str, [u32; 3], usize);

impl ShapeKey {
    pub fn of(shape: &Shape) -> Self {
        match shape {
            Shape::Mesh(mesh) => Self(shape.kind(), [0; 3], Arc::as_ptr(mesh) as usize),
            Shape::Plane { .. } => Self(shape.kind(), [0; 3], 0),
            _ => Self(shape.kind(), shape.bounds().max.to_array().map(f32::to_bits), 0),
        }
    }
}

/// Models by key. Each holds on to its `Owner`, so that an address in the key cannot be reused, and is dropped after a
/// frame that did not use it.
pub struct Cache<K, Owner> {
    current: FxHashMap<K, (Owner, Model)>,
    last: FxHashMap<K, (Owner, Model)>,
}

impl<K, Owner> Default for Cache<K, Owner> {
    fn default() -> Self {
        Self { current: FxHashMap::default(), last: FxHashMap::default() }
    }
}

impl<K: std::hash::Hash + Eq + Copy, Owner: Clone> Cache<K, Owner> {
    pub fn get(&mut self, key: K, owner: &Owner, make: impl FnOnce() -> Model) -> Model {
        let kept = || self.last.remove(&key).unwrap_or_else(|| (owner.clone(), make()));
        self.current.entry(key).or_insert_with(kept).1.clone()
    }

    pub fn end_frame(&mut self) {
        self.last = std::mem::take(&mut self.current);
    }
}

pub type Models = Cache<(ShapeKey, u32), Shape>;

impl Models {
    /// The model of `shape`, with fewer triangles the more `copies` of it are drawn.
    pub fn of(&mut self, gpu: &Gpu, shape: &Shape, copies: usize) -> Model {
        let detail = [100, 1_000, 20_000].into_iter().filter(|&most| copies <= most).count() as u32 + 1;
        let make = || shape.drawn_surface(detail).map_or_else(Model::default, |mesh| Model::creased(gpu, &mesh));
        self.get((ShapeKey::of(shape), detail), shape, make)
    }
}
