//! Triangle meshes of the built-in shapes, wound anticlockwise from outside.
//! Sines come from `libm`, so that a shape has the same bits on every system.

use std::f32::consts::{FRAC_PI_2, TAU};

use glam::{UVec2, UVec3, Vec2, Vec3};
use rustc_hash::FxHashMap;

use super::TriMesh;

/// The most rings along the side of a capsule or a cylinder.
const MAX_BANDS: u32 = 64;

/// The two triangles of a quad whose corners are in order. Alternating the diagonal keeps a grid from being stiffer one
/// way.
fn cell([a, b, c, d]: [u32; 4], parity: u32) -> [[u32; 3]; 2] {
    if parity.is_multiple_of(2) { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] }
}

fn icosahedron() -> TriMesh {
    let golden = (1.0 + 5f32.sqrt()) / 2.0;
    let corners = [(1.0, golden), (-1.0, golden), (1.0, -golden), (-1.0, -golden)];
    let vertices: Vec<Vec3> = corners
        .into_iter()
        .flat_map(|(a, b)| [Vec3::new(a, b, 0.0), Vec3::new(0.0, a, b), Vec3::new(b, 0.0, a)])
        .map(Vec3::normalize)
        .collect();
    // Neighbours are 63° apart, and no other pair is under 116°.
    let near = |a: u32, b: u32| vertices[a as usize].dot(vertices[b as usize]) > 0.0;
    let triples = (0..12).flat_map(|a| (a + 1..12).flat_map(move |b| (b + 1..12).map(move |c| [a, b, c])));
    let triangles = triples.filter(|&[a, b, c]| near(a, b) && near(b, c) && near(a, c)).map(|[a, b, c]| {
        let [u, v, w] = [a, b, c].map(|index| vertices[index as usize]);
        if u.dot(v.cross(w)) > 0.0 { [a, b, c] } else { [a, c, b] }
    });
    let triangles = triangles.collect();
    TriMesh::from_parts(vertices, triangles)
}

pub fn icosphere(radius: f32, subdivisions: u32) -> TriMesh {
    let TriMesh { mut vertices, mut triangles, .. } = icosahedron();
    for _ in 0..subdivisions {
        let mut middles = FxHashMap::default();
        let mut middle = |a: u32, b: u32| {
            *middles.entry([a.min(b), a.max(b)]).or_insert_with(|| {
                vertices.push((vertices[a as usize] + vertices[b as usize]).normalize());
                vertices.len() as u32 - 1
            })
        };
        let quarters = |[a, b, c]: [u32; 3]| {
            let (ab, bc, ca) = (middle(a, b), middle(b, c), middle(c, a));
            [[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]]
        };
        triangles = triangles.into_iter().flat_map(quarters).collect();
    }
    TriMesh::from_parts(vertices, triangles).scaled(Vec3::splat(radius))
}

/// A sphere whose icosahedron has each edge divided into `frequency` parts, so it has 10·frequency² + 2 points. Each face has its own.
pub fn unwelded_geodesic(radius: f32, frequency: u32) -> TriMesh {
    let (mut vertices, mut triangles) = (Vec::new(), Vec::new());
    for [a, b, c] in icosahedron().faces() {
        let first = vertices.len() as u32;
        let number = |row: u32, column: u32| first + row * (row + 1) / 2 + column;
        for (row, column) in (0..=frequency).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let weighted = a * (frequency - row) as f32 + b * (row - column) as f32 + c * column as f32;
            vertices.push(weighted.normalize() * radius);
            if column < row {
                triangles.push([number(row - 1, column), number(row, column), number(row, column + 1)]);
            }
            if column + 1 < row {
                triangles.push([number(row - 1, column), number(row, column + 1), number(row - 1, column + 1)]);
            }
        }
    }
    TriMesh::from_parts(vertices, triangles)
}

pub fn cuboid(size: Vec3, points: UVec3) -> TriMesh {
    let cells = points - 1;
    let mut vertices = Vec::new();
    let mut triangles = Vec::new();
    let mut numbers = FxHashMap::default();
    for (axis, far) in (0..3).flat_map(|axis| [(axis, false), (axis, true)]) {
        let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
        let (u, v) = if far { (next, last) } else { (last, next) };
        for (i, j) in (0..cells[v]).flat_map(|j| (0..cells[u]).map(move |i| (i, j))) {
            let corners = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)].map(|(i, j)| {
                let mut place = UVec3::ZERO;
                place[axis] = u32::from(far) * cells[axis];
                place[u] = i;
                place[v] = j;
                *numbers.entry(place).or_insert_with(|| {
                    vertices.push((place.as_vec3() / cells.as_vec3() - 0.5) * size);
                    vertices.len() as u32 - 1
                })
            });
            triangles.extend(cell(corners, i + j));
        }
    }
    TriMesh::from_parts(vertices, triangles)
}

pub fn sheet(size: Vec2, points: UVec2) -> TriMesh {
    let grid = |count: UVec2| (0..count.y).flat_map(move |j| (0..count.x).map(move |i| UVec2::new(i, j)));
    let place = |at: UVec2| (at.as_vec2() / (points - 1).as_vec2() - 0.5) * size;
    let faces = |at: UVec2| {
        let first = at.x + at.y * points.x;
        cell([first, first + points.x, first + points.x + 1, first + 1], at.x + at.y)
    };
    TriMesh::from_parts(
        grid(points).map(place).map(|at| Vec3::new(at.x, 0.0, at.y)).collect(),
        grid(points - 1).flat_map(faces).collect(),
    )
}

fn circle(angle: f32) -> Vec2 {
    Vec2::new(libm::cosf(angle), libm::sinf(angle))
}

/// Revolves a profile of (radius, height) around y. The faces point outward where the profile rises.
pub fn revolve(profile: &[Vec2], around: u32, closed: bool) -> TriMesh {
    let ring = |point: &Vec2| {
        let point = *point;
        (0..around)
            .map(move |i| circle(TAU * i as f32 / around as f32) * point.x)
            .map(move |at| Vec3::new(at.x, point.y, at.y))
    };
    let rings = profile.len() as u32;
    let number = |i: u32, j: u32| j % rings * around + i % around;
    let cells = (0..rings - u32::from(!closed)).flat_map(|j| (0..around).map(move |i| (i, j)));
    let faces = |(i, j)| cell([number(i, j), number(i, j + 1), number(i + 1, j + 1), number(i + 1, j)], i + j);
    TriMesh::from_parts(profile.iter().flat_map(ring).collect(), cells.flat_map(faces).collect())
}

/// `across` points around the tube, and enough around the axis to keep cells near square.
pub fn torus(radius: f32, tube: f32, across: u32) -> TriMesh {
    let around = 4 * ((across as f32 * radius / tube / 4.0).round() as u32).clamp(across / 2, 2 * across);
    let profile: Vec<_> =
        (0..across).map(|j| Vec2::X * radius + circle(TAU * j as f32 / across as f32) * tube).collect();
    revolve(&profile, around, true)
}

pub fn capsule(radius: f32, length: f32, around: u32) -> TriMesh {
    let quarter = around / 4;
    let bands = ((length * around as f32 / (TAU * radius)).round() as u32).clamp(u32::from(length > 0.0), MAX_BANDS);
    let cap = |j: u32| circle(FRAC_PI_2 * j as f32 / quarter as f32) * radius + Vec2::Y * length / 2.0;
    let side = |j: u32| Vec2::new(radius, length * (j as f32 / bands.max(1) as f32 - 0.5));
    let lower = (1..quarter).rev().map(|j| cap(j) * Vec2::new(1.0, -1.0));
    let profile: Vec<_> = lower.chain((0..=bands).map(side)).chain((1..quarter).map(cap)).collect();
    capped(&profile, around, length / 2.0 + radius)
}

/// Revolves a rising profile, and closes it with a point on the axis at `half_height` below and above the origin.
fn capped(profile: &[Vec2], around: u32, half_height: f32) -> TriMesh {
    let mut mesh = revolve(profile, around, false);
    let bottom = mesh.vertices.len() as u32;
    let top_ring = (profile.len() as u32 - 1) * around;
    mesh.vertices.extend([-1.0, 1.0].map(|sign| Vec3::Y * sign * half_height));
    for (i, next) in (0..around).map(|i| (i, (i + 1) % around)) {
        mesh.triangles.extend([[bottom, i, next], [bottom + 1, top_ring + next, top_ring + i]]);
    }
    mesh
}

/// With cells that are near square, on its side and on its ends.
pub fn cylinder(radius: f32, length: f32, around: u32) -> TriMesh {
    let bands = ((length * around as f32 / (TAU * radius)).round() as u32).clamp(1, MAX_BANDS);
    let rings = (around / 8).max(1);
    let end = |j: u32| Vec2::new(radius * j as f32 / rings as f32, length / 2.0);
    let side = |j: u32| Vec2::new(radius, length * (j as f32 / bands as f32 - 0.5));
    let lower = (1..rings).map(|j| end(j) * Vec2::new(1.0, -1.0));
    let profile: Vec<_> = lower.chain((0..=bands).map(side)).chain((1..rings).rev().map(end)).collect();
    capped(&profile, around, length / 2.0)
}

/// With points only on its rims and at the middles of its ends.
pub fn plain_cylinder(radius: f32, length: f32, around: u32) -> TriMesh {
    capped(&[-0.5, 0.5].map(|share| Vec2::new(radius, length * share)), around, length / 2.0)
}
