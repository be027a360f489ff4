//! Shapes as vertex and index buffers, kept while they are in use.

use std::ops::Range;
use std::sync::Arc;

use glam::{Vec2, Vec3};
use rustc_hash::FxHashMap;
use wgpu::util::DeviceExt;

use crate::base::Color;
use crate::geometry::paint::{Corner, PaintedFace};
use crate::geometry::{Shape, TriMesh, Unwrapper};
use crate::gpu::Gpu;

/// Faces whose normals have a smaller dot product than this (40°) meet at a visible edge.
const CREASE: f32 = 0.766;
/// A vertex of more faces than this is drawn with sharp edges, since smoothing it takes their number squared.
const MAX_SMOOTHED_FACES: usize = 128;

/// What a draw call takes its vertices from.
#[derive(Clone, Default)]
pub struct Model {
    pub vertices: Option<wgpu::Buffer>,
    /// A `VertexPaint` for each vertex.
    pub paint: Option<wgpu::Buffer>,
    pub indices: Option<wgpu::Buffer>,
    /// Of the indices if it has them, and else of the vertices.
    pub range: Range<u32>,
    /// If it is painted, each of its materials and the indices of those faces.
    pub parts: Arc<[(u32, Range<u32>)]>,
}

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct VertexPaint {
    uv: Vec2,
    color: [u8; 4],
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
        Self { range: 0..count, ..Self::default() }
    }

    pub fn indexed(gpu: &Gpu, indices: &[u32]) -> Self {
        Self { indices: Some(upload(gpu, wgpu::BufferUsages::INDEX, indices)), ..Self::numbered(indices.len() as u32) }
    }

    /// The triangles of `indices`, with a vertex split where its corners' paint differs, and ordered by their materials. Also gives the
    /// vertex that each new one is a copy of. The caller adds the `vertices`.
    pub fn painted(gpu: &Gpu, indices: &[u32], face: impl Fn(usize) -> PaintedFace) -> (Self, Vec<u32>) {
        let mut faces =
            Vec::from_iter(indices.as_chunks::<3>().0.iter().enumerate().map(|(index, own)| (own, face(index))));
        faces.sort_by_key(|(_, face)| face.material);
        let (mut numbers, mut sources, mut paint) = (FxHashMap::default(), Vec::new(), Vec::new());
        let corners = faces.iter().flat_map(|(vertices, face)| vertices.iter().zip(face.corners));
        let indices = Vec::from_iter(corners.map(|(&vertex, Corner { uv, color: Color([red, green, blue]) })| {
            let own = VertexPaint { uv, color: [red, green, blue, 255] };
            *numbers.entry((vertex, bytemuck::cast::<_, [u32; 3]>(own))).or_insert_with(|| {
                sources.push(vertex);
                paint.push(own);
                sources.len() as u32 - 1
            })
        }));
        let mut end = 0;
        let parts = faces.chunk_by(|a, b| a.1.material == b.1.material).map(|alike| {
            end += 3 * alike.len() as u32;
            (alike[0].1.material, end - 3 * alike.len() as u32..end)
        });
        let paint = Some(upload(gpu, wgpu::BufferUsages::VERTEX, &paint));
        (Self { paint, parts: parts.collect(), ..Self::indexed(gpu, &indices) }, sources)
    }

    /// The triangles of `indices`, which are those of the surface `mesh` of `shape`, painted if `is_painted`. Also gives the vertex that
    /// each of its own is a copy of.
    pub fn of_surface(gpu: &Gpu, shape: &Shape, mesh: &TriMesh, indices: &[u32], is_painted: bool) -> (Self, Vec<u32>) {
        if !is_painted {
            return (Self::indexed(gpu, indices), (0..indices.iter().max().map_or(0, |last| last + 1)).collect());
        }
        let unwrapper = Unwrapper::new(shape);
        Self::painted(gpu, indices, |face| unwrapper.face(face, mesh.triangles[face], mesh.corners(face)))
    }

    /// Positions and normals, with a vertex split where its faces crease.
    fn creased(gpu: &Gpu, shape: &Shape, mesh: &TriMesh, is_painted: bool) -> Self {
        let (vertices, indices) = split_at_creases(mesh, |_, _| ());
        let (model, sources) = Self::of_surface(gpu, shape, mesh, &indices, is_painted);
        let vertices = Vec::from_iter(sources.into_iter().map(|source| vertices[source as usize]));
        Self { vertices: Some(upload(gpu, wgpu::BufferUsages::VERTEX, &vertices)), ..model }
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
        match (shape, shape.triangles()) {
            (_, Some(mesh)) => Self(shape.kind(), [0; 3], Arc::as_ptr(mesh) as usize),
            (Shape::Plane { .. }, _) => Self(shape.kind(), [0; 3], 0),
            _ => Self(shape.kind(), shape.bounds().max.to_array().map(f32::to_bits), 0),
        }
    }
}

/// Items by key. Each holds on to its `Owner`, so that an address in the key cannot be reused, and is dropped after a
/// frame that did not use it.
pub struct Cache<K, Owner, Item = Model> {
    current: FxHashMap<K, (Owner, Item)>,
    last: FxHashMap<K, (Owner, Item)>,
}

impl<K, Owner, Item> Default for Cache<K, Owner, Item> {
    fn default() -> Self {
        Self { current: FxHashMap::default(), last: FxHashMap::default() }
    }
}

impl<K: std::hash::Hash + Eq + Copy, Owner: Clone, Item: Clone> Cache<K, Owner, Item> {
    pub fn get(&mut self, key: K, owner: &Owner, make: impl FnOnce() -> Item) -> Item {
        let kept = || self.last.remove(&key).unwrap_or_else(|| (owner.clone(), make()));
        self.current.entry(key).or_insert_with(kept).1.clone()
    }

    pub fn end_frame(&mut self) {
        self.last = std::mem::take(&mut self.current);
    }
}

pub type Models = Cache<(ShapeKey, u32, bool), Shape>;

impl Models {
    /// The model of `shape`, with fewer triangles the more `copies` of it are drawn.
    pub fn of(&mut self, gpu: &Gpu, shape: &Shape, copies: usize, is_painted: bool) -> Model {
        let detail = [100, 1_000, 20_000].into_iter().filter(|&most| copies <= most).count() as u32 + 1;
        let creased = |mesh| Model::creased(gpu, shape, &mesh, is_painted);
        self.get((ShapeKey::of(shape), detail, is_painted), shape, || {
            shape.drawn_surface(detail).map_or_else(Model::default, creased)
        })
    }
}
