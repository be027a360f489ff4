//! Bending of any surface about its angles at rest: a hinge at each edge, coupled within each triangle as in Morley's plate element.
//!
//! The surface has a normal at the middle of each edge. It leans out from each of the two triangles there by ψ = δ/2 ± φ, where δ is how
//! far the angle between them is from rest, and the *tilt* φ is free. By the divergence theorem a triangle of area A then has the change of
//! curvature S = Σ ψ·l·n·nᵀ/A, over its sides of length l and outward direction n, and the energy ½·D·A·tr(S²) for a stiffness D (N·m).
//! With the tilts at their best, that converges to a plate's on any mesh; with none it would depend on how the surface is triangulated.
//! The tilts are kept, and take one Jacobi iteration in each substep.
//!
//! This file makes the tables, and `solve.rs` is the twin of `shaders/soft/bending/hinges.wgsl`.

mod solve;

use glam::{Vec3, Vec4};

use crate::geometry::edges::{Edges, Side};
use crate::gpu::shader::wgsl;
use crate::gpu::{Arena, quads};
use crate::lanes::LANES;
use crate::soft::inelastic::strength;
use crate::soft::records::Words;
use crate::soft::substeps::{Underresolved, Vibration};
use crate::soft::support::explicit;
use crate::soft::support::method::{Action, BodyInfo, Kernel, Memory, MethodInstance, MethodView, Pass, Remembered};

/// The share of a Jacobi iteration that a tilt or an angle at rest takes. Three hinges share a triangle, so the whole would overshoot.
const RELAXATION: f32 = 0.4;
/// Springs act just before, and on a curved surface may have undone the very motion that the hinges resist. That is stable only while
/// ω²·h²·(1 − β) < 1, so the lookahead β is at least this.
const MIN_LOOKAHEAD: f32 = 0.5;
/// A hinge whose triangles have grown thinner is stiffer. Its moment is lowered once that is by this factor.
const MAX_STIFFENING: f32 = 1.5;
/// The substeps are chosen for this share of the area. The rest is slivers, which are as stiff as the substeps allow.
const RESOLVED_AREA: f32 = 0.95;
/// The rows of scratch for a batch: an impulse for each corner, and then the leans.
const SCRATCH_ROWS: usize = 5 * LANES;

pub const KERNEL: Kernel = Kernel::new(
    "hinges",
    |shader| {
        shader
            .constant("RELAXATION", RELAXATION)
            .constant("MAX_STIFFENING", MAX_STIFFENING)
            .constant("HINGE_QUADS", quads::<Hinges>())
            .with(explicit::declare)
            .file(wgsl!("soft/bending/hinges.wgsl"))
    },
    &["measure_hinges", "balance_hinges", "gather_impulses"],
    solve::solve,
);

/// Eight hinges. Each has two *wings*, which are triangles. A rim's second wing has no stiffness, and nor has a lane with no hinge.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Hinges {
    /// The ends of the edge, in the order of the first wing, and the far corner of each wing.
    corners: [[u32; LANES]; 4],
    wings: [Wings; 2],
    /// Of the edge (m).
    lengths: [f32; LANES],
    /// The sum of 1/height² over the wings at rest (1/m²); 0 for a rim.
    leverages: [f32; LANES],
}

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Wings {
    /// The [`lean_index`] of its two other sides.
    others: [[u32; LANES]; 2],
    /// The moment about this side, over D, of a lean of 1 at this side and at each of the others.
    couplings: [[f32; LANES]; 3],
    /// 1 over a bound on the ω² that D = 1 gives its corners (N·m·s²).
    limits: [f32; LANES],
}

/// A batch has two rows of words, the angles at rest and the tilts, and two rows of leans, one for each wing.
fn lean_index(hinge: usize, row: usize) -> usize {
    (hinge / LANES * 2 + row) * LANES + hinge % LANES
}

struct Hinge {
    first: Side,
    second: Option<Side>,
    corners: [u32; 4],
}

/// Two triangles make a hinge only if they wind the same way round. Where more meet, the others end there.
fn find_hinges(triangles: &[[u32; 3]]) -> Vec<Hinge> {
    let corner = |side: Side, on: u8| triangles[side.triangle as usize][usize::from((side.corner + on) % 3)];
    let hinge = |first: Side, second: Option<Side>| {
        let far = second.unwrap_or(first);
        Hinge { first, second, corners: [corner(first, 0), corner(first, 1), corner(first, 2), corner(far, 2)] }
    };
    let mut hinges = Vec::new();
    for sides in Edges::new(triangles).iter() {
        let second = sides.iter().copied().find(|side| side.rising != sides[0].rising);
        hinges.push(hinge(sides[0], second));
        hinges.extend(sides[1..].iter().filter(|&&side| Some(side) != second).map(|&side| hinge(side, None)));
    }
    hinges
}

/// The angle between the wings' normals, which is positive where the surface is convex, and its gradient at each corner (1/m).
fn dihedral([start, end, near, far]: [Vec3; 4]) -> (f32, [Vec3; 4]) {
    let (edge, arms) = (end - start, [near - start, far - start]);
    let normals = [edge.cross(arms[0]), arms[1].cross(edge)];
    let angle = libm::atan2f(normals[0].cross(normals[1]).dot(edge), normals[0].dot(normals[1]) * edge.length());
    let [near, far] = normals.map(|normal| normal * (-edge.length() / normal.length_squared().max(1e-30)));
    let [along_near, along_far] = arms.map(|arm| arm.dot(edge) / edge.length_squared().max(1e-30));
    let end = -(near * along_near + far * along_far);
    (angle, [-(near + far + end), end, near, far])
}

/// The moment about each side of a triangle, over D, for a lean of 1 at each. It is zero for a triangle with no area.
fn couplings(corners: [Vec3; 3]) -> ([[f32; 3]; 3], f32) {
    let sides: [Vec3; 3] = std::array::from_fn(|side| corners[(side + 1) % 3] - corners[side]);
    let area = 0.5 * sides[0].cross(sides[1]).length();
    let is_sound = area > 1e-6 * sides.iter().map(|side| side.length_squared()).sum::<f32>();
    let coupling = |a: Vec3, b: Vec3| if is_sound { a.normalize().dot(b) * a.dot(b.normalize()) / area } else { 0.0 };
    (sides.map(|a| sides.map(|b| coupling(a, b))), area)
}

/// For each triangle, a bound on the ω² that D = 1 gives the six nodes that it reads. If s is the root of a triangle's stiffness at
/// one of them, the triangle adds at most s·Σs there, by the inequality of Cauchy and Schwarz.
fn frequency_bounds(
    info: &BodyInfo<'_>,
    triangles: &[([[f32; 3]; 3], f32)],
    hinge_at: impl Fn(usize, usize) -> ([u32; 4], [Vec3; 4]),
) -> Vec<f32> {
    let mut stiffnesses = vec![0.0; info.topology.node_count];
    let mut stencils = Vec::with_capacity(triangles.len());
    for (triangle, (coupling, _)) in triangles.iter().enumerate() {
        let mut nodes = smallvec::SmallVec::<[(u32, [Vec3; 3]); 6]>::new();
        for side in 0..3 {
            let (corners, gradients) = hinge_at(triangle, side);
            for (slot, gradient) in corners.into_iter().zip(gradients) {
                let place = nodes.iter().position(|(known, _)| *known == slot).unwrap_or(nodes.len());
                nodes.extend((place == nodes.len()).then_some((slot, [Vec3::ZERO; 3])));
                nodes[place].1[side] += 0.5 * gradient;
            }
        }
        let root = |leans: &[Vec3; 3]| {
            let terms = (0..9).map(|pair| coupling[pair / 3][pair % 3] * leans[pair / 3].dot(leans[pair % 3]));
            terms.sum::<f32>().max(0.0).sqrt()
        };
        let sum: f32 = nodes.iter().map(|(_, leans)| root(leans)).sum();
        nodes.iter().for_each(|(slot, leans)| stiffnesses[*slot as usize] += root(leans) * sum);
        stencils.push(smallvec::SmallVec::<[u32; 6]>::from_iter(nodes.iter().map(|(slot, _)| *slot)));
    }
    let bound = |&slot: &u32| stiffnesses[slot as usize] * info.inverse_mass(slot);
    stencils.iter().map(|slots| slots.iter().map(bound).fold(f32::MIN_POSITIVE, f32::max)).collect()
}

/// The least of `values` that [`RESOLVED_AREA`] of the surface is within.
fn typical(values: &[f32], areas: impl Iterator<Item = f32>) -> f32 {
    let mut sorted = Vec::from_iter(values.iter().copied().zip(areas.map(f64::from)));
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = f64::from(RESOLVED_AREA) * sorted.iter().map(|(_, area)| area).sum::<f64>();
    let reaches = sorted.iter().find(|(_, area)| {
        left -= area;
        left <= 0.0
    });
    reaches.map_or(f32::MIN_POSITIVE, |(value, _)| *value)
}

/// `params` are D, and the moment over the length at which a hinge flows (N). `count` is the number of batches.
pub fn instantiate(info: &BodyInfo<'_>) -> MethodInstance {
    let topology = info.topology;
    let hinges = find_hinges(&topology.triangles);
    let at_rest = |hinge: &Hinge| match hinge.second {
        Some(_) => dihedral(hinge.corners.map(|slot| topology.at_rest(slot))),
        None => (0.0, [Vec3::ZERO; 4]),
    };
    // The hinge and the wing of each side.
    let mut places = vec![[(0, 0); 3]; topology.triangles.len()];
    for (index, hinge) in hinges.iter().enumerate() {
        for (wing, side) in [Some(hinge.first), hinge.second].into_iter().flatten().enumerate() {
            places[side.triangle as usize][usize::from(side.corner)] = (index, wing);
        }
    }
    let triangles =
        Vec::from_iter(topology.triangles.iter().map(|face| couplings(face.map(|slot| topology.at_rest(slot)))));
    let bounds = frequency_bounds(info, &triangles, |triangle, side| {
        let hinge = &hinges[places[triangle][side].0];
        (hinge.corners, at_rest(hinge).1)
    });

    let mut batches: Vec<Hinges> = bytemuck::zeroed_vec(hinges.len().div_ceil(LANES));
    let mut words = vec![Words::default(); 2 * batches.len()];
    let mut slots_and_rows = Vec::new();
    for (index, hinge) in hinges.iter().enumerate() {
        let (batch, lane) = (&mut batches[index / LANES], index % LANES);
        let (angle, [.., near, far]) = at_rest(hinge);
        words.as_flattened_mut()[lean_index(index, 0)] = angle;
        batch.lengths[lane] = topology.rest_distance([hinge.corners[0], hinge.corners[1]]);
        batch.leverages[lane] = near.length_squared() + far.length_squared();
        for (corner, slot) in hinge.corners.into_iter().enumerate() {
            batch.corners[corner][lane] = slot;
            slots_and_rows.extend(hinge.second.map(|_| [slot, ((index / LANES * 4 + corner) * LANES + lane) as u32]));
        }
        for (wing, side) in batch.wings.iter_mut().zip([Some(hinge.first), hinge.second].into_iter().flatten()) {
            let (triangle, own) = (side.triangle as usize, usize::from(side.corner));
            wing.limits[lane] = bounds[triangle].recip();
            for on in 0..3 {
                wing.couplings[on][lane] = triangles[triangle].0[own][(own + on) % 3];
            }
            for (on, others) in (1..).zip(&mut wing.others) {
                let (hinge, wing) = places[triangle][(own + on) % 3];
                others[lane] = lean_index(hinge, wing) as u32;
            }
        }
    }
    let mut arena = Arena::default();
    arena.extend(&batches);
    let over_hinges = |entry| Pass::over(entry, batches.len() * LANES);
    let passes = vec![
        over_hinges("measure_hinges"),
        over_hinges("balance_hinges"),
        Pass::over("gather_impulses", topology.slot_count()),
    ];
    let remembered =
        places.as_flattened().iter().flat_map(|&(hinge, _)| [0, 1].map(|row| lean_index(hinge, row) as u32));
    MethodInstance {
        corner_lists: explicit::push_corner_lists(&mut arena, topology.slot_count(), &slots_and_rows),
        data: arena.0,
        count: batches.len() as u32,
        frames: bytemuck::pod_collect_to_vec(&words),
        memory: Some(Memory { kind: Remembered::Hinges, words: remembered.collect() }),
        scratch_quads: (SCRATCH_ROWS * batches.len()) as u32,
        inverse_effective_mass: typical(&bounds, triangles.iter().map(|(_, area)| *area)),
        lookahead: |method, h| {
            explicit::lookahead(method.params.x * method.inverse_effective_mass * h * h, MIN_LOOKAHEAD)
        },
        energy,
        ..MethodInstance::new(Action::Passes(&KERNEL, passes), Vec4::ZERO)
    }
}

/// A plate of thickness t that flows at the tension Y has the plastic moment Y·t/4 for each metre.
pub fn follow_strengths(info: &BodyInfo<'_>, instance: &mut MethodInstance) {
    let omega_squared = instance.params.x * instance.inverse_effective_mass / explicit::stable_limit(MIN_LOOKAHEAD);
    instance.params.y = strength(info.def.yield_strength, 2.0 * info.def.radius(info.topology) / 4.0);
    instance.vibration = Some(Vibration { omega_squared, key: "bending", underresolved: Underresolved::Clamps });
}

fn batches(method: &MethodInstance) -> &[Hinges] {
    Arena::slice(&method.data, 0, method.count)
}

fn energy(view: &MethodView<'_>) -> f64 {
    let lanes = || batches(view.method).iter().flat_map(|batch| (0..LANES).map(move |lane| (batch, lane))).enumerate();
    let (words, mut leans) = (view.words(), vec![0.0; view.words().len()]);
    for (hinge, (batch, lane)) in lanes() {
        let [first, second] = [0, 1].map(|row| lean_index(hinge, row));
        let angle = dihedral(batch.corners.map(|slots| view.points[slots[lane] as usize].position)).0;
        let bend =
            libm::remainderf(angle - words[first], std::f32::consts::TAU) * f32::from(batch.leverages[lane] > 0.0);
        leans[first] = f64::from(0.5 * bend + words[second]);
        leans[second] = f64::from(0.5 * bend - words[second]);
    }
    let mut sum = 0.0;
    for (hinge, (batch, lane)) in lanes() {
        for (row, wing) in batch.wings.iter().enumerate() {
            let sides = [lean_index(hinge, row), wing.others[0][lane] as usize, wing.others[1][lane] as usize];
            let moment: f64 =
                sides.iter().zip(&wing.couplings).map(|(&side, own)| leans[side] * f64::from(own[lane])).sum();
            sum += leans[sides[0]] * moment;
        }
    }
    0.5 * f64::from(view.method.params.x) * sum
}
