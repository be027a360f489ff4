//! Bending of any surface about its angles at rest: a hinge at each edge, coupled within each triangle as in Morley's plate element.
//!
//! The surface has a normal at the middle of each edge. It leans out from each of the two triangles there by ψ = δ/2 ± φ, where δ is how
//! far the angle between them is from rest, and the *tilt* φ is free. By the divergence theorem a triangle of area A then has the change of
//! curvature S = Σ ψ·l·n·nᵀ/A, over its sides of length l and outward direction n, and the energy ½·D·A·tr(S²) for a stiffness D (N·m).
//! With the tilts at their best, that converges to a plate's on any mesh; with none it would depend on how the surface is triangulated.
//! The tilts are kept, and take one Jacobi iteration in each substep.
//!
//! This file makes the tables, `limits.rs` says what is stable, and `solve.rs` is the twin of `shaders/soft/bending/hinges.wgsl`.

mod limits;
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

/// The share of a Jacobi iteration that a tilt or an angle at rest takes. Three hinges share a triangle, and with more they
/// would overshoot together, and stiffen the fastest vibration past its limit.
const RELAXATION: f32 = 0.2;
/// Springs act just before, and on a curved surface may have undone the very motion that the hinges resist. That is stable only while
/// ω²·h²·(1 − β) < 1, so the lookahead β is at least this.
const MIN_LOOKAHEAD: f32 = 0.5;
/// A hinge whose triangles have grown thinner is stiffer. Its moment is lowered once that is by this factor.
const MAX_STIFFENING: f32 = 1.5;
/// A moment is at most what this angle (rad) would give at the greatest stable stiffness. A sliver would otherwise be thrown past its own
/// height in a substep, and rattle for ever.
const MAX_BEND: f32 = 0.5;
/// A triangle that is about this many times as long as it is wide has no hinges: the least motion turns it over, which feeds it energy.
const MAX_ASPECT: f32 = 60.0;
/// The rows of scratch for a batch: an impulse for each corner, and then the leans.
const SCRATCH_ROWS: usize = 5 * LANES;

pub const KERNEL: Kernel = Kernel::new(
    "hinges",
    |shader| {
        shader
            .constant("RELAXATION", RELAXATION)
            .constant("MAX_STIFFENING", MAX_STIFFENING)
            .constant("MAX_BEND", MAX_BEND)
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
    /// The square of the gradient of the angle at rest (1/m²); 0 for a rim.
    leverages: [f32; LANES],
}

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Wings {
    /// The [`lean_index`] of its two other sides.
    others: [[u32; LANES]; 2],
    /// The moment about this side, over D, of a lean of 1 at this side and at each of the others.
    couplings: [[f32; LANES]; 3],
    /// The D at which it might vibrate with an ω² of 1 (N·m·s²).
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

/// Two triangles make a hinge only if neither is too thin, and they wind the same way round. Where more meet, the others end there.
fn find_hinges(triangles: &[[u32; 3]], edges: &Edges, plates: &[Plate]) -> Vec<Hinge> {
    let corner = |side: Side, on: u8| triangles[side.triangle as usize][usize::from((side.corner + on) % 3)];
    let hinge = |first: Side, second: Option<Side>| {
        let far = second.unwrap_or(first);
        Hinge { first, second, corners: [corner(first, 0), corner(first, 1), corner(first, 2), corner(far, 2)] }
    };
    let mut hinges = Vec::new();
    for sides in edges.iter() {
        let has_area = |side: &Side| plates[side.triangle as usize].area > 0.0;
        let second =
            sides.iter().copied().find(|side| side.rising != sides[0].rising && has_area(side) && has_area(&sides[0]));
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

#[derive(Default)]
struct Plate {
    /// The moment about each side, over D, of a lean of 1 at each.
    couplings: [[f32; 3]; 3],
    /// 0 if it is too thin for hinges (m²).
    area: f32,
}

fn plate(corners: [Vec3; 3]) -> Plate {
    let sides: [Vec3; 3] = std::array::from_fn(|side| corners[(side + 1) % 3] - corners[side]);
    let area = 0.5 * sides[0].cross(sides[1]).length();
    if 4.0 * MAX_ASPECT * area <= sides.iter().map(|side| side.length_squared()).sum::<f32>() {
        return Plate::default();
    }
    Plate { couplings: sides.map(|a| sides.map(|b| a.normalize().dot(b) * a.dot(b.normalize()) / area)), area }
}

/// `params` are D, and the moment over the length at which a hinge flows (N). `count` is the number of batches.
pub fn instantiate(info: &BodyInfo<'_>) -> MethodInstance {
    let topology = info.topology;
    let mut plates =
        Vec::from_iter(topology.triangles.iter().map(|face| plate(face.map(|slot| topology.at_rest(slot)))));
    let (edges, thin) = (Edges::new(&topology.triangles), plates.iter().filter(|plate| plate.area == 0.0).count());
    // A triangle at the tip of a tear has lost a spring, and so may become a sliver.
    let have_springs = topology.torn.iter().flat_map(|torn| edges.listed(torn.springs.iter().copied()));
    plates
        .iter_mut()
        .zip(have_springs)
        .filter(|(_, has)| has.contains(&false))
        .for_each(|(plate, _)| *plate = Plate::default());
    let hinges = find_hinges(&topology.triangles, &edges, &plates);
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
    let limits = limits::of_triangles(info, &plates, |triangle, side| {
        let hinge = &hinges[places[triangle][side].0];
        (hinge.corners, at_rest(hinge).1)
    });

    let mut batches: Vec<Hinges> = bytemuck::zeroed_vec(hinges.len().div_ceil(LANES));
    let mut words = vec![Words::default(); 2 * batches.len()];
    let mut slots_and_rows = Vec::new();
    for (index, hinge) in hinges.iter().enumerate() {
        let (batch, lane) = (&mut batches[index / LANES], index % LANES);
        let (angle, gradients) = at_rest(hinge);
        words.as_flattened_mut()[lean_index(index, 0)] = angle;
        batch.lengths[lane] = topology.rest_distance([hinge.corners[0], hinge.corners[1]]);
        batch.leverages[lane] = gradients.iter().map(|gradient| gradient.length_squared()).sum();
        for (corner, slot) in hinge.corners.into_iter().enumerate() {
            batch.corners[corner][lane] = slot;
            slots_and_rows.extend(hinge.second.map(|_| [slot, ((index / LANES * 4 + corner) * LANES + lane) as u32]));
        }
        for (wing, side) in batch.wings.iter_mut().zip([Some(hinge.first), hinge.second].into_iter().flatten()) {
            let (triangle, own) = (side.triangle as usize, usize::from(side.corner));
            wing.limits[lane] = limits[triangle];
            for on in 0..3 {
                wing.couplings[on][lane] = plates[triangle].couplings[own][(own + on) % 3];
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
        caveat: (thin > 0).then(|| {
            format!("folds freely at {thin} of its triangles, which are over {MAX_ASPECT} times as long as wide: remesh it, for `bending` to act there")
        }),
        corner_lists: explicit::push_corner_lists(&mut arena, topology.slot_count(), &slots_and_rows),
        data: arena.0,
        count: batches.len() as u32,
        frames: bytemuck::pod_collect_to_vec(&words),
        memory: Some(Memory { kind: Remembered::Hinges, words: remembered.collect() }),
        scratch_quads: (SCRATCH_ROWS * batches.len()) as u32,
        inverse_effective_mass: limits::typical(&limits, &plates).recip(),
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
