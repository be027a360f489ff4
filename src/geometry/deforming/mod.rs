//! A mesh whose vertices move in straight lines through each step, under a tree of boxes that is refitted and never rebuilt.

mod binding;
mod sides;

use std::ops::Range;
use std::sync::Arc;

pub use binding::Binding;
use glam::{UVec4, Vec3, Vec4};

use super::edges::Edges;
use super::{Aabb, TriMesh};

/// The faces in a leaf. Only the last has fewer.
pub const LEAF_FACES: u32 = 4;
/// The nodes that are worth a task.
const TASK_NODES: usize = 2048;
const NO_VERTEX: u32 = u32::MAX;

/// What does not change about a node. The nodes are in depth-first order, as a `Bvh`'s are.
#[derive(Clone, Copy)]
pub struct Link {
    /// The node after all that is under this one.
    pub skip: u32,
    /// Where a leaf's faces end; 0 in any other node.
    pub face_end: u32,
}

/// The faces of the leaf whose faces end at `face_end`.
#[inline(always)]
pub fn leaf_faces(face_end: u32) -> Range<u32> {
    (face_end - 1) / LEAF_FACES * LEAF_FACES..face_end
}

/// What all the copies of a mesh share.
pub struct Topology {
    /// In the order of the leaves: three vertices, and 1 if the face is [one-sided](sides).
    pub faces: Vec<UVec4>,
    /// The index in the mesh of each of those.
    triangles: Vec<u32>,
    /// For each side of each, the far corner of the face across it.
    far_corners: Vec<[u32; 3]>,
    pub links: Vec<Link>,
}

/// Orders `faces`, which start at `first`, by median splits, and appends their tree.
fn grow(links: &mut Vec<Link>, faces: &mut [(Vec3, u32)], first: usize) {
    let (at, leaf) = (links.len(), LEAF_FACES as usize);
    links.push(Link { skip: at as u32 + 1, face_end: (first + faces.len()) as u32 });
    if faces.len() > leaf {
        let axis = Aabb::of(faces.iter().map(|(center, _)| *center)).size().max_position();
        let middle = (faces.len() / 2).next_multiple_of(leaf);
        faces.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]).then(a.1.cmp(&b.1)));
        let (low, high) = faces.split_at_mut(middle);
        grow(links, low, first);
        grow(links, high, first + middle);
        links[at] = Link { skip: links.len() as u32, face_end: 0 };
    }
}

impl Topology {
    fn new(mesh: &TriMesh) -> Self {
        let mut placed = Vec::from_iter(mesh.faces().map(|[a, b, c]| a + b + c).zip(0..));
        let mut links = Vec::new();
        grow(&mut links, &mut placed, 0);
        let triangles = Vec::from_iter(placed.into_iter().map(|(_, triangle)| triangle));
        let corners = Vec::from_iter(triangles.iter().map(|&triangle| mesh.triangles[triangle as usize]));
        let mut far_corners = vec![[NO_VERTEX; 3]; corners.len()];
        for edge in Edges::new(&corners).iter() {
            let [first, second] = edge else { continue };
            for (own, other) in [(first, second), (second, first)] {
                far_corners[own.triangle as usize][usize::from(own.corner)] =
                    corners[other.triangle as usize][(usize::from(other.corner) + 2) % 3];
            }
        }
        let faces = corners.into_iter().map(|[a, b, c]| UVec4::new(a, b, c, 0)).collect();
        Self { faces, triangles, far_corners, links }
    }

    /// Fits the boxes of the subtree whose root is node `first`.
    fn refit(&self, boxes: &mut [[Vec4; 2]], first: usize, poses: &[Vec<Vec4>; 2]) {
        let union =
            |[low, high]: [Vec4; 2], [other_low, other_high]: [Vec4; 2]| [low.min(other_low), high.max(other_high)];
        let second_child = |node: usize| self.links[first + node + 1].skip as usize - first;
        if boxes.len() > TASK_NODES {
            let (left, right) = boxes[1..].split_at_mut(second_child(0) - 1);
            rayon::join(|| self.refit(left, first + 1, poses), || self.refit(right, first + second_child(0), poses));
            boxes[0] = union(left[0], right[0]);
            return;
        }
        for node in (0..boxes.len()).rev() {
            boxes[node] = match self.links[first + node].face_end {
                0 => union(boxes[node + 1], boxes[second_child(node)]),
                end => {
                    let faces = &self.faces[leaf_faces(end).start as usize..end as usize];
                    faces.iter().fold([Vec4::INFINITY, Vec4::NEG_INFINITY], |bounds, face| {
                        let [a, b, c] = [face.x, face.y, face.z].map(|vertex| {
                            let (start, end) = (poses[0][vertex as usize], poses[1][vertex as usize]);
                            [start.min(end), start.max(end)]
                        });
                        union(bounds, union(union(a, b), c))
                    })
                }
            };
        }
    }
}

#[derive(Clone)]
pub struct DeformingMesh {
    pub topology: Arc<Topology>,
    /// The vertices at the start and at the end of the step that is begun, or else of the last.
    pub poses: [Vec<Vec4>; 2],
    /// The lowest and the highest corner of each node, around both poses.
    pub boxes: Vec<[Vec4; 2]>,
    /// Which of the poses it has now.
    now: usize,
    /// Whether the two may differ.
    is_moving: bool,
    /// Changes whenever either does.
    pub revision: u64,
}

impl DeformingMesh {
    pub fn new(mesh: &TriMesh) -> Self {
        let (topology, vertices) = (Topology::new(mesh), mesh.vertices.iter().map(|vertex| vertex.extend(1.0)));
        let mut made = Self {
            boxes: vec![Default::default(); topology.links.len()],
            topology: topology.into(),
            poses: [vertices.clone().collect(), vertices.collect()],
            now: 1,
            is_moving: false,
            revision: 0,
        };
        made.refit();
        let one_sided = sides::find_one_sided(&made, mesh);
        if let Some(topology) = Arc::get_mut(&mut made.topology) {
            topology.faces.iter_mut().zip(one_sided).for_each(|(face, is_one_sided)| face.w = is_one_sided.into());
        }
        made
    }

    fn refit(&mut self) {
        self.topology.refit(&mut self.boxes, 0, &self.poses);
        self.revision += 1;
    }

    /// Puts it at rest in the pose that `pose` writes over its present one.
    pub fn place(&mut self, pose: impl FnOnce(&mut [Vec4])) {
        let [start, end] = &mut self.poses;
        pose(end);
        start.copy_from_slice(end);
        self.is_moving = false;
        self.refit();
    }

    /// Begins a step to the pose that `pose` writes. If that gives false, it must have written nothing, and the mesh stays as it is.
    pub fn begin_step(&mut self, pose: impl FnOnce(&mut [Vec4]) -> bool) {
        if pose(&mut self.poses[0]) {
            self.poses.swap(0, 1);
            self.is_moving = self.poses[0] != self.poses[1];
            self.refit();
        } else if self.is_moving {
            self.place(|_| ());
        }
        self.now = 0;
    }

    pub fn finish_step(&mut self) {
        self.now = 1;
    }

    pub fn is_moving(&self) -> bool {
        self.is_moving
    }

    pub fn vertices(&self) -> &[Vec4] {
        &self.poses[self.now]
    }

    /// The box around both poses.
    pub fn bounds(&self) -> Aabb {
        self.node_bounds(0)
    }

    fn node_bounds(&self, node: usize) -> Aabb {
        Aabb { min: self.boxes[node][0].truncate(), max: self.boxes[node][1].truncate() }
    }

    fn corners_in(&self, pose: usize, face: u32) -> [Vec3; 3] {
        self.topology.faces[face as usize]
            .truncate()
            .to_array()
            .map(|vertex| self.poses[pose][vertex as usize].truncate())
    }

    pub fn corners(&self, face: u32) -> [Vec3; 3] {
        self.corners_in(self.now, face)
    }

    /// How far each corner of a face moves in the step (m).
    pub fn travels(&self, face: u32) -> [Vec3; 3] {
        let [start, end] = [0, 1].map(|pose| self.corners_in(pose, face));
        std::array::from_fn(|corner| end[corner] - start[corner])
    }

    /// For each side of a face, the far corner of the face across it, if there is just one.
    pub fn far_corners(&self, face: u32) -> [Option<Vec3>; 3] {
        self.topology.far_corners[face as usize]
            .map(|vertex| self.vertices().get(vertex as usize).map(|at| at.truncate()))
    }

    /// Visits the faces of each leaf whose box, and whose ancestors' boxes, are `wanted`.
    pub fn each_face(&self, wanted: impl Fn(&Aabb) -> bool, mut visit: impl FnMut(u32)) {
        let mut node = 0;
        while let Some(&Link { skip, face_end }) = self.topology.links.get(node) {
            let enters = wanted(&self.node_bounds(node));
            if enters && face_end != 0 {
                leaf_faces(face_end).for_each(&mut visit);
            }
            node = if enters { node + 1 } else { skip as usize };
        }
    }

    /// Visits the faces that may come within `region` in the step.
    pub fn each_face_in(&self, region: &Aabb, mut visit: impl FnMut(u32)) {
        self.each_face(
            |bounds| bounds.overlaps(region),
            |face| {
                if Aabb::of([0, 1].map(|pose| self.corners_in(pose, face)).into_iter().flatten()).overlaps(region) {
                    visit(face);
                }
            },
        );
    }

    /// Visits the faces that a ray may meet within `max_distance`.
    pub fn each_face_along(&self, origin: Vec3, direction: Vec3, max_distance: f32, visit: impl FnMut(u32)) {
        let inverse = direction.recip().clamp(Vec3::splat(-1e30), Vec3::splat(1e30));
        let is_crossed = |bounds: &Aabb| {
            let Aabb { min, max } = bounds.grown(1e-5 * bounds.size().max_element());
            let (low, high) = ((min - origin) * inverse, (max - origin) * inverse);
            low.min(high).max_element().max(0.0) <= low.max(high).min_element().min(max_distance)
        };
        self.each_face(is_crossed, visit);
    }
}
