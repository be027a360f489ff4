//! The contact points as the solver sees them in a substep, and the sums of what their contacts give them. On the device these
//! are read as they are needed, by `shaders/contact/points.wgsl`, and added up in `shaders/contact/sides.wgsl`.
//!
//! Both go by a point's *state index*, which is that of its accumulator. Only the points that have a contact are loaded.

use std::sync::atomic::{AtomicU32, Ordering};

use glam::{Vec3, Vec3A, Vec4};
use rayon::prelude::*;

use super::points::{ContactPoints, each_node};
use crate::collision::lane_of;
use crate::contact::layout::contact_body;
use crate::contact::records::{BodyKind, ContactBody, MIN_WEIGHT, NODE};
use crate::gpu::{Address, Quad};
use crate::kernel::CpuStep;
use crate::lanes::*;

/// The state indices are cut into *chunks* of this many, each of which knows how far apart its points' motions are.
const CHUNK: usize = 256;

/// Its rows are these.
pub type PointState = [Row; 4];
/// In the world. In `w` is its radius, which is negative if it does not exist now.
pub const POSITION: usize = 0;
/// What its support will leave it. In `w` is its inverse mass.
pub const VELOCITY: usize = 1;
/// What contacts added to that in the previous substep. In `w` is the weight of a grain's neighbours.
pub const CONTACT_VELOCITY: usize = 2;
/// The normal of its support, or zero. In `w` is the speed at which it may still move toward that (m/s).
pub const SUPPORT: usize = 3;

/// In a `Push`, a point that takes no part of the impulse.
pub const NO_POINT: u32 = u32::MAX;

#[inline(always)]
pub fn state_index(body: &ContactBody, point: u32) -> u32 {
    if body.kind == BodyKind::SOFT || point >= NODE { body.first + (point & !NODE) } else { body.first_list + point }
}

#[inline(always)]
pub fn chunk_of(index: u32) -> u32 {
    index / CHUNK as u32
}

/// What an active contact or a pin gives up to four points.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Push {
    pub points: [u32; 4],
    /// Their barycentric weights, negated on the second side.
    pub weights: Row,
    /// On the first side (N·s).
    pub impulse: Vec3,
    /// How many times it counts in the splitting of masses.
    pub urgency: f32,
}

#[derive(Default)]
pub struct Pushes {
    pub list: Vec<Push>,
    /// Those that the points of any of them can be in, in order.
    pub chunks: Vec<u32>,
}

/// What is added up.
#[derive(Clone, Copy, PartialEq)]
pub enum Sum {
    Weights,
    Impulses,
}

impl Sum {
    /// The share `weight` of an impulse, or of the weight that is in `w`.
    #[inline(always)]
    fn term(self, whole: Vec4, weight: f32) -> Vec4 {
        match self {
            Self::Weights => whole * Vec4::W * weight.abs(),
            Self::Impulses => whole * Vec4::new(1.0, 1.0, 1.0, 0.0) * weight,
        }
    }
}

/// The box around some vectors.
#[derive(Clone, Copy)]
pub struct Spread {
    pub low: Vec3A,
    pub high: Vec3A,
}

impl Spread {
    pub const NONE: Self = Self { low: Vec3A::MAX, high: Vec3A::MIN };

    #[inline(always)]
    pub fn around(vector: Vec3A, margin: f32) -> Self {
        Self { low: vector - margin, high: vector + margin }
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        *self = Self { low: self.low.min(other.low), high: self.high.max(other.high) };
    }

    /// The most by which any two of them differ.
    pub fn width(self) -> f32 {
        (self.high - self.low).max(Vec3A::ZERO).length()
    }
}

#[derive(Clone)]
struct Chunk {
    /// The state index and the body of each point to load, or of each block of nodes.
    loads: Vec<(u32, Address)>,
    /// Of those points' moves in the previous substep, and of their velocities.
    spreads: [Spread; 2],
    /// Whether any of its sums may be added to before the next search, and whether any may have been.
    is_pushed: bool,
    is_dirty: bool,
}

#[derive(Default)]
pub struct States {
    pub states: Vec<PointState>,
    /// The impulse of each point's contacts and pins (N·s), and in `w` their summed weight.
    pub sums: Vec<Row>,
    /// The body of each point that a search has asked for, or 0.
    requests: Vec<AtomicU32>,
    chunks: Vec<Chunk>,
    /// The first states are those of the soft nodes.
    node_count: usize,
    /// The solids' vertices among the loads.
    embedded: Vec<(u32, Address)>,
    /// The number of states in each thread's share of the sums.
    shares: Vec<usize>,
    /// Whether there is enough to load for several threads.
    is_large: bool,
}

/// The loads that are worth several threads.
const BUSY_LOADS: usize = 256;

impl States {
    pub fn new(count: usize, node_count: usize) -> Self {
        let count = count.next_multiple_of(CHUNK);
        let chunk = Chunk { loads: Vec::new(), spreads: [Spread::NONE; 2], is_pushed: false, is_dirty: false };
        Self {
            states: bytemuck::zeroed_vec(count),
            sums: bytemuck::zeroed_vec(count),
            requests: std::iter::repeat_with(AtomicU32::default).take(count).collect(),
            chunks: vec![chunk; count / CHUNK],
            node_count,
            ..Self::default()
        }
    }

    /// Asks for a point of the body at `address` to be loaded until the next search. Gives its state index.
    #[inline(always)]
    pub fn request(&self, address: Address, body: &ContactBody, point: u32) -> u32 {
        let index = state_index(body, point);
        let request =
            &self.requests[index as usize & if (index as usize) < self.node_count { !(LANES - 1) } else { !0 }];
        if request.load(Ordering::Relaxed) == 0 {
            request.store(address, Ordering::Relaxed);
        }
        index
    }

    /// Has the points that were asked for loaded from now on, in place of the last.
    pub fn grant_requests(&mut self, tables: &[Quad]) {
        let chunks = self.chunks.par_iter_mut().zip(self.requests.par_chunks_mut(CHUNK)).enumerate();
        chunks.with_min_len(64).for_each(|(number, (chunk, requests))| {
            let bodies = requests.iter_mut().map(|request| std::mem::take(request.get_mut()));
            chunk.loads.clear();
            chunk.loads.extend(((number * CHUNK) as u32..).zip(bodies).filter(|&(_, body)| body != 0));
            chunk.is_pushed = !chunk.loads.is_empty();
        });
        let vertices =
            self.chunks.iter().flat_map(|chunk| &chunk.loads).filter(|(index, _)| *index as usize >= self.node_count);
        self.embedded.clear();
        self.embedded.extend(vertices.filter(|(_, body)| contact_body(tables, *body).kind == BodyKind::SOLID));
        for &(index, address) in &self.embedded {
            let body = contact_body(tables, address);
            each_node(tables, body, index - body.first_list, |slot, _| {
                self.chunks[(body.first as usize + slot) / CHUNK].is_pushed = true;
            });
        }

        let total: usize = self.chunks.iter().map(|chunk| chunk.loads.len()).sum();
        self.is_large = total >= BUSY_LOADS;
        let each = if self.is_large { total.div_ceil(rayon::current_num_threads()) } else { usize::MAX };
        self.shares.clear();
        let mut loads = each;
        for chunk in &self.chunks {
            if loads >= each && (self.shares.is_empty() || chunk.is_pushed) {
                loads = 0;
                self.shares.push(0);
            }
            loads += chunk.loads.len();
            self.shares.last_mut().into_iter().for_each(|share| *share += CHUNK);
        }
    }

    /// Loads the points as they are `time` into the step, and empties the sums.
    pub fn load(&mut self, step: &CpuStep<'_>, points: &ContactPoints<'_>, time: f32) {
        let node_count = self.node_count;
        let load = |((chunk, states), sums): ((&mut Chunk, &mut [PointState; CHUNK]), &mut [Row; CHUNK])| {
            if std::mem::replace(&mut chunk.is_dirty, chunk.is_pushed) {
                sums.fill([0.0; 4]);
            }
            if !chunk.loads.is_empty() {
                with_simd!(step.level, simd => chunk.load(simd, points, node_count, time, states));
            }
        };
        let (states, sums) = (self.states.as_chunks_mut().0, self.sums.as_chunks_mut().0);
        if self.is_large {
            self.chunks.par_iter_mut().zip(states).zip(sums).with_min_len(2).for_each(load);
        } else {
            self.chunks.iter_mut().zip(states).zip(sums).for_each(load);
        }
    }

    /// Of the last moves, and of the velocities, of the loaded points in some chunks.
    pub fn spreads(&self, chunks: &[u32]) -> [Spread; 2] {
        let [mut moves, mut velocities] = [Spread::NONE; 2];
        for &chunk in chunks {
            let [own_moves, own_velocities] = self.chunks[chunk as usize].spreads;
            moves.add(own_moves);
            velocities.add(own_velocities);
        }
        [moves, velocities]
    }

    /// Adds up one part of the pushes. Each thread adds to a range of points, in the order of the lists, so the number of threads
    /// changes no bit.
    pub fn add_up<'a>(&mut self, tables: &[Quad], sum: Sum, lists: impl Iterator<Item = &'a Pushes> + Clone + Sync) {
        let add = |(first, sums): (usize, &mut [Row])| {
            let (low, high) = (chunk_of(first as u32), chunk_of((first + sums.len()) as u32));
            let is_within = |pushes: &&Pushes| {
                pushes
                    .chunks
                    .get(pushes.chunks.partition_point(|&chunk| chunk < low))
                    .is_some_and(|&chunk| chunk < high)
            };
            for pushes in lists.clone().filter(|pushes| !pushes.list.is_empty()).filter(is_within) {
                for push in &pushes.list {
                    let whole = push.impulse.extend(push.urgency);
                    for (point, weight) in push.points.into_iter().zip(push.weights) {
                        if let Some(own) = sums.get_mut((point as usize).wrapping_sub(first)) {
                            *own = (Vec4::from_array(*own) + sum.term(whole, weight)).to_array();
                        }
                    }
                }
            }
        };
        if self.shares.len() < 2 {
            add((0, &mut self.sums));
        } else {
            let (mut rest, mut first) = (&mut self.sums[..], 0);
            let share = |&count: &usize| {
                first += count;
                Some((first - count, rest.split_off_mut(..count)?))
            };
            Vec::from_iter(self.shares.iter().filter_map(share)).into_par_iter().for_each(add);
        }
        if !self.embedded.is_empty() {
            self.pass_to_nodes(tables, sum);
        }
    }

    /// Shares the sums of the solids' vertices among the corners of their cells.
    fn pass_to_nodes(&mut self, tables: &[Quad], sum: Sum) {
        let (nodes, vertices) = self.sums.split_at_mut(self.node_count);
        let share =
            if self.is_large { self.node_count.div_ceil(rayon::current_num_threads()) } else { self.node_count };
        nodes.par_chunks_mut(share).enumerate().for_each(|(number, nodes)| {
            let first = number * share;
            for own in self.embedded.chunk_by(|a, b| a.1 == b.1) {
                let body = contact_body(tables, own[0].1);
                if (body.first + body.node_count) as usize <= first || body.first as usize >= first + nodes.len() {
                    continue;
                }
                for &(index, _) in own {
                    let whole = Vec4::from_array(vertices[index as usize - self.node_count]);
                    if whole.w > 0.0 {
                        each_node(tables, body, index - body.first_list, |slot, weight| {
                            if let Some(node) = nodes.get_mut((body.first as usize + slot).wrapping_sub(first)) {
                                *node = (Vec4::from_array(*node) + sum.term(whole, weight)).to_array();
                            }
                        });
                    }
                }
            }
        });
    }

    /// Gives each vertex of a solid the inverse mass that its own weight splits into that of its nodes, which theirs have split.
    pub fn split_embedded_masses(&mut self, points: &ContactPoints<'_>) {
        let (Some(&(low, _)), Some(&(high, _))) = (self.embedded.first(), self.embedded.last()) else { return };
        let (sums, embedded) = (&self.sums, &self.embedded);
        crate::base::tasks::in_tasks(&mut self.states[low as usize..=high as usize], 2 * CHUNK, &|first, states| {
            let first = low + first as u32;
            for &(index, address) in &embedded[embedded.partition_point(|&(index, _)| index < first)..] {
                let Some(state) = states.get_mut((index - first) as usize) else { break };
                let (body, own_weight, mut split) = (points.body(address), sums[index as usize][3], 0.0);
                if own_weight > 0.0 {
                    each_node(points.tables, body, index - body.first_list, |slot, weight| {
                        let node = body.first as usize + slot;
                        split += weight.abs() * points.nodes[node].inverse_mass * sums[node][3].max(MIN_WEIGHT);
                    });
                    state[VELOCITY][3] = split / own_weight.max(MIN_WEIGHT);
                }
            }
        });
    }
}

impl Chunk {
    #[inline(always)]
    fn load<S: Simd>(
        &mut self,
        simd: S,
        points: &ContactPoints<'_>,
        node_count: usize,
        time: f32,
        states: &mut [PointState; CHUNK],
    ) {
        let [mut moves, mut velocities] = [Spread::NONE; 2];
        let mut store = |place: usize, new: PointState| {
            let vector = |row: Row| Vec3A::from_vec4(Vec4::from_array(row));
            let old = std::mem::replace(&mut states[place], new);
            moves.add(Spread::around(vector(new[POSITION]) - vector(old[POSITION]), 0.0));
            velocities.add(Spread::around(vector(new[VELOCITY]), 0.0));
        };
        for &(index, address) in &self.loads {
            let (body, index) = (points.body(address), index as usize);
            if index >= node_count {
                store(index % CHUNK, load_point(points, body, index as u32 - body.first_list, time));
                continue;
            }
            let nodes = points.nodes.as_chunks::<LANES>().0[index / LANES].each_ref();
            let contacts = &points.node_contacts[index / LANES];
            let ((position, inverse_mass), (velocity, _)) = (gather_at(simd, &nodes, 0), gather_at(simd, &nodes, 1));
            let supports = contacts.supports(simd);
            let slack = velocity.dot(supports.normal) - supports.least_speed;
            let rows = [
                scatter(position + points.frames[body.frame as usize].origin, F::splat(simd, body.radius)),
                scatter(velocity - supports.normal * slack.at_most(0.0), inverse_mass),
                scatter(V3::load(simd, &contacts.contact_velocity), F::splat(simd, 0.0)),
                scatter(supports.normal, slack.at_least(0.0)),
            ];
            for (lane, node) in (0..LANES).zip(index..(body.first + body.node_count) as usize) {
                store(node % CHUNK, [rows[0][lane], rows[1][lane], rows[2][lane], rows[3][lane]]);
            }
        }
        self.spreads = [moves, velocities];
    }
}

/// The state of a grain, a probe or a solid's vertex.
#[inline(always)]
fn load_point(points: &ContactPoints<'_>, body: &ContactBody, point: u32, time: f32) -> PointState {
    if body.kind == BodyKind::GRAINS {
        return points.grains.state(body.first + point, time);
    }
    let own = points.load(body, point, time);
    let mut contact_velocity = Vec3::ZERO;
    if body.kind == BodyKind::SOLID {
        each_node(points.tables, body, point, |slot, weight| {
            let node = body.first as usize + slot;
            contact_velocity += lane_of(&points.node_contacts[node / LANES].contact_velocity, node % LANES) * weight;
        });
    }
    [own.position.extend(own.radius), own.velocity.extend(0.0), contact_velocity.extend(0.0), Vec4::ZERO].map(Row::from)
}
