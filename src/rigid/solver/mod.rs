//! Solves contacts and joints in small steps with soft constraints (Catto, Solver2D, 2024).
//!
//! Islands are gathered into batches, and a batch is a task. Within one, manifolds are coloured so that eight at a time
//! share no dynamic body. An island's order of solving depends on nothing outside it, so neither threads nor the other
//! islands change a bit.

mod contacts;
mod links;
mod motions;
mod softness;
mod team;
mod wide;

use glam::Vec3;
use links::Pass;
pub use links::{Hold, Impulses, Law, Link, Spring, Tyre};
pub use motions::Jacobian;
use motions::{Motions, Slot};
use rayon::prelude::*;
use softness::Softness;
use wide::{Surfaces, Wide};

use super::body::Body;
use super::joint::Tie;
use super::narrow::Manifold;
use super::pair::Pair;
use super::{BodyId, Kick, Store};
use crate::forces::Environment;
use crate::lanes::*;

/// A contact's stiffness, in cycles a substep: 60 Hz by default, and twice that against what cannot move. Softer lets a
/// heavy body sink into a light one, and stiffer makes a stack shiver.
const CONTACT_CYCLES: f32 = 0.125;
const CONTACT_DAMPING: f32 = 10.0;
const JOINT_CYCLES: f32 = 0.25;
const JOINT_DAMPING: f32 = 2.0;
/// A slower approach (m/s) never bounces. Nor does one whose hop would be over within four steps.
const BOUNCE_SPEED: f32 = 0.03;
/// The rounds of impacts in one substep. What is still closing after them meets without a bounce.
const MOST_BOUNCES: usize = 16;
/// A slower slip (m/s) is a hold, to which static friction applies.
const SLIP_SPEED: f32 = 0.01;
const COLORS: usize = u64::BITS as usize;

/// What every batch reads.
#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub level: Level,
    pub environment: &'a Environment,
    pub substeps: u32,
    pub bodies: &'a Store,
    pub pairs: &'a [Pair],
    pub ties: &'a [Tie],
    /// For each awake body, its slot in its batch.
    pub slots: &'a [Slot],
    pub engaged: &'a [BodyId],
    /// For each of those, one in each substep.
    pub kicks: &'a [Kick],
}

/// Which manifold a lane holds: its pair's place in the batch, and its own in that pair.
type Source = [u32; 2];

#[derive(Default)]
pub struct Batch {
    /// The dynamic bodies, from slot 1 on.
    pub members: Vec<BodyId>,
    pub pairs: Vec<u32>,
    pub ties: Vec<u32>,
    motions: Motions,
    links: Vec<([Slot; 2], Link)>,
    /// The members that points have pushed, and where their kicks start.
    kicked: Vec<(Slot, usize)>,
    wides: Vec<Wide>,
    /// Of each wide's lanes.
    sources: Vec<smallvec::SmallVec<[Source; LANES]>>,
    /// The manifolds of each colour, then those of bodies that have used every colour.
    colors: Vec<Vec<(Source, [Slot; 2])>>,
    /// What has solved it in its place, if it is a large heap.
    team: Option<Box<team::Team>>,
}

fn surfaces([a, b]: [&Body; 2], manifold: &Manifold, environment: &Environment, softness: [Softness; 2]) -> Surfaces {
    let (first, second, normal) = (&a.build.def, &b.build.def, manifold.normal);
    let mut frictions = [first.material.friction, second.material.friction];
    if first.static_friction.or(second.static_friction).is_some() {
        let slip = (b.velocity_at(manifold.arms[1]) - a.velocity_at(manifold.arms[0])).reject_from_normalized(normal);
        if slip.length() < SLIP_SPEED {
            frictions = [first.static_friction.unwrap_or(frictions[0]), second.static_friction.unwrap_or(frictions[1])];
        }
    }
    let (rough, pull) = (
        f32::from(environment.effects.friction),
        a.acceleration.dot(normal).abs().max(b.acceleration.dot(normal).abs()),
    );
    Surfaces {
        friction: (frictions[0] * frictions[1]).sqrt() * rough,
        restitution: (first.material.restitution + second.material.restitution) / 2.0,
        bounce_speed: BOUNCE_SPEED + 2.0 * pull * environment.dt(),
        rolling_arm: a.build.rolling_arm.max(b.build.rolling_arm) * rough,
        softness: softness[usize::from(!(a.is_dynamic() && b.is_dynamic()))],
    }
}

impl Batch {
    pub fn clear(&mut self) {
        self.members.clear();
        self.pairs.clear();
        self.ties.clear();
    }

    pub fn solve(&mut self, shared: &Shared<'_>) {
        let h = shared.environment.dt() / shared.substeps as f32;
        if team::suits(self, shared) {
            return self.team.get_or_insert_default().solve(&self.members, &self.pairs, shared, h);
        }
        self.team = None;
        self.set_up(shared, h);
        self.motions.begin(h);
        with_simd!(shared.level, simd => self.substeps(simd, shared, h));
        self.motions.end(h);
    }

    fn set_up(&mut self, shared: &Shared<'_>, h: f32) {
        self.motions.reset();
        self.members.iter().for_each(|&id| _ = self.motions.add(&shared.bodies[id]));
        self.links.clear();
        for tie in self.ties.iter().map(|&index| &shared.ties[index as usize]) {
            let slots = tie.ids.map(|id| id.map_or(0, |id| slot_of(&mut self.motions, shared, id)));
            self.motions.bear(slots, true);
            self.links.push((slots, tie.link));
        }
        self.find_kicked(shared);
        self.color(shared);
        self.fill(shared, h);
    }

    fn find_kicked(&mut self, shared: &Shared<'_>) {
        self.kicked.clear();
        for (slot, id) in (1..).zip(&self.members).take_while(|_| !shared.kicks.is_empty()) {
            let Ok(first) = shared.engaged.binary_search(id).map(|index| index * shared.substeps as usize) else {
                continue;
            };
            if shared.kicks[first..][..shared.substeps as usize].iter().any(|kick| *kick != Kick::default()) {
                self.motions.bear([0, slot], true);
                self.kicked.push((slot, first));
            }
        }
    }

    fn color(&mut self, shared: &Shared<'_>) {
        self.colors.resize_with(COLORS + 1, Vec::new);
        self.colors.iter_mut().for_each(Vec::clear);
        let mut used = vec![0u64; self.members.len() + 1];
        for (rank, &index) in (0..).zip(&self.pairs) {
            let pair = &shared.pairs[index as usize];
            let slots = pair.ids.map(|id| slot_of(&mut self.motions, shared, id));
            let [a, b] = slots.map(|slot| if slot as usize <= self.members.len() { slot as usize } else { 0 });
            for place in 0..pair.manifolds.len() as u32 {
                // What cannot move is met last, so that it has the last word.
                let free = !(used[a] | used[b]);
                let color = if a == 0 || b == 0 {
                    free.checked_ilog2().unwrap_or(COLORS as u32)
                } else {
                    free.trailing_zeros()
                };
                let bit = 1u64.checked_shl(color).unwrap_or(0);
                (used[a], used[b], used[0]) = (used[a] | bit, used[b] | bit, 0);
                self.colors[color as usize].push(([rank, place], slots));
            }
        }
    }

    fn fill(&mut self, shared: &Shared<'_>, h: f32) {
        let softness = [1.0, 2.0].map(|times| Softness::new(times * CONTACT_CYCLES, CONTACT_DAMPING, h));
        self.wides.clear();
        self.sources.clear();
        for (color, manifolds) in self.colors.iter().enumerate() {
            for together in manifolds.chunks(if color < COLORS { LANES } else { 1 }) {
                let wide = self.wides.push_mut(Wide::default());
                for (lane, &([rank, place], slots)) in together.iter().enumerate() {
                    let pair = &shared.pairs[self.pairs[rank as usize] as usize];
                    let (bodies, manifold) = (pair.ids.map(|id| &shared.bodies[id]), &pair.manifolds[place as usize]);
                    if manifold.points().iter().any(|point| point.impulse > 0.0) {
                        self.motions.bear(slots, false);
                    }
                    wide.fill(lane, slots, manifold, &surfaces(bodies, manifold, shared.environment, softness));
                }
                with_simd!(shared.level, simd => wide.prepare(simd, &self.motions));
                self.sources.push(together.iter().map(|&(source, _)| source).collect());
            }
        }
    }

    #[inline(always)]
    fn substeps<S: Simd>(&mut self, simd: S, shared: &Shared<'_>, h: f32) {
        let any_bounces = self.wides.iter().any(|wide| wide.bounces);
        for substep in 0..shared.substeps as usize {
            self.accelerate(shared, substep, h);
            if any_bounces {
                vectorized!(simd, bounce(simd, &mut self.wides, &mut self.motions, h));
            }
            self.motions.repeat_contacts();
            if substep == 0 {
                self.warm_start(simd);
            }
            self.solve_links(Pass::WarmStart, h);
            self.solve_links(Pass::Correct, h);
            self.push(simd, h);
            self.motions.advance(h);
            self.solve_links(Pass::Relax, h);
            self.relax(simd, h);
            self.motions.remember_contacts();
        }
    }

    fn accelerate(&mut self, shared: &Shared<'_>, substep: usize, h: f32) {
        self.motions.accelerate(h);
        self.kicked.iter().for_each(|&(slot, first)| self.motions.kick(slot, shared.kicks[first + substep]));
    }

    fn solve_links(&mut self, pass: Pass, h: f32) {
        let softness = Softness::new(JOINT_CYCLES, JOINT_DAMPING, h);
        self.links.iter_mut().for_each(|(slots, link)| link.solve(&mut self.motions, *slots, pass, softness, h));
    }

    #[inline(always)]
    fn warm_start<S: Simd>(&mut self, simd: S) {
        for wide in &self.wides {
            wide.warm_start(simd, &mut self.motions);
        }
    }

    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, h: f32) {
        for wide in &mut self.wides {
            wide.solve(simd, &mut self.motions, h.recip(), true);
        }
    }

    #[inline(always)]
    fn relax<S: Simd>(&mut self, simd: S, h: f32) {
        for wide in &mut self.wides {
            wide.measure(simd, &self.motions);
            wide.solve(simd, &mut self.motions, h.recip(), false);
        }
    }

    /// The batches that have moved its members.
    fn movers(&self) -> &[Self] {
        self.team.as_ref().map_or(std::slice::from_ref(self), |team| &team.parts)
    }

    /// Each member's velocity and spin; how far it has moved, and its rotation vector; and its rotation.
    pub fn outcomes(&self) -> impl Iterator<Item = (BodyId, [[Vec3; 2]; 2], glam::Quat)> {
        self.movers().iter().flat_map(|Self { members, motions, .. }| {
            members.iter().zip(1..).map(|(&id, slot)| {
                let screws =
                    [&motions.velocities, &motions.moves].map(|screws| screws[slot as usize].map(glam::Vec4::truncate));
                (id, screws, motions.rotation(slot).normalize())
            })
        })
    }

    /// The batches that have solved its contacts.
    fn solvers(&self) -> impl Iterator<Item = &Self> {
        self.movers().iter().chain(self.team.as_ref().map(|team| &team.seam))
    }

    /// `pairs` are its own, in order.
    fn store(&self, pairs: &mut [&mut Pair]) {
        for (wide, sources) in self.wides.iter().zip(&self.sources) {
            for (lane, &[rank, place]) in sources.iter().enumerate() {
                wide.store(lane, &mut pairs[rank as usize].manifolds[place as usize]);
            }
        }
    }
}

/// Leaves the impulses where the next step will start from them.
pub fn store(batches: &[Batch], pairs: &mut [Pair], ties: &mut [Tie]) {
    let mut untaken: Vec<_> = pairs.iter_mut().map(Some).collect();
    let mut take =
        |batch: &Batch| -> Vec<_> { batch.pairs.iter().filter_map(|&index| untaken[index as usize].take()).collect() };
    let shares: Vec<_> = batches.iter().flat_map(Batch::solvers).map(|batch| (batch, take(batch))).collect();
    shares.into_par_iter().for_each(|(batch, mut own)| batch.store(&mut own));
    for (&index, (_, link)) in batches.iter().flat_map(|batch| batch.ties.iter().zip(&batch.links)) {
        ties[index as usize].link = *link;
    }
}

/// A kinematic body that moves gets a new slot for each use.
fn slot_of(motions: &mut Motions, shared: &Shared<'_>, id: BodyId) -> Slot {
    let body = &shared.bodies[id];
    body.place().map_or(0, |place| if body.is_dynamic() { shared.slots[place] } else { motions.add(body) })
}

#[inline(always)]
fn bounce<S: Simd>(simd: S, wides: &mut [Wide], motions: &mut Motions, h: f32) {
    let mut rounds = 0;
    while rounds < MOST_BOUNCES {
        let mut any = false;
        for wide in &mut *wides {
            any |= wide.bounces && wide.bounce(simd, motions, h);
        }
        if !any {
            break;
        }
        rounds += 1;
    }
    if rounds > 0 {
        for wide in wides {
            wide.measure(simd, motions);
        }
    }
}
