//! One step of one emitter's particles: birth, ageing, forces, drag, and then motion with collision. The twin of
//! `shaders/particles/step.wgsl`.
//!
//! Forces are sampled once, at the predicted middle of the step, and held constant, so each particle follows a
//! parabola.

use super::birth::{Cradle, any_born, spawn};
use super::grains::{BlockStep, release_grains};
use super::trajectory::{Impacts, SweepContext, Trajectory, move_and_collide};
use crate::collision::{Ball, Grain, ProxyFilter, QueryFilter, SoftMeshes};
use crate::forces::Forces;
use crate::gpu::{Address, Arena, Quad};
use crate::kernel::CpuStep;
use crate::lanes::*;
use crate::particles::records::{Births, Block, COLLIDES, DIES, Emitter};

/// Each part of the step is run on this many blocks before the next part, so that the processor overlaps their
/// latencies.
pub const GROUP_BLOCKS: usize = 16;

/// The factor from 1 - `variance` to 1 + `variance` that 16 random bits stand for.
#[inline(always)]
pub fn varied<S: Simd>(bits: U<S>, variance: f32) -> F<S> {
    if variance == 0.0 {
        return F::splat(bits.token(), 1.0);
    }
    (to_float(bits) * (2.0 / 65536.0) - 1.0) * variance + 1.0
}

/// What happens to particles once their accelerations are known.
pub enum Destination<'a> {
    /// They move through the whole step, and collide with the colliders and these soft bodies.
    Trajectory(&'a SoftMeshes),
    /// They are copied to these grains, one for each slot, and the contact solver moves them.
    Grains(&'a mut [[Grain; LANES]]),
}

#[inline(always)]
pub fn step_particles<S: Simd>(
    simd: S,
    step: &CpuStep<'_>,
    tables: &[Quad],
    address: Address,
    first_slot: u32,
    blocks: &mut [Block],
    mut destination: Destination<'_>,
) {
    let emitter: &Emitter = Arena::get(tables, address);
    let births: &Births = Arena::get(tables, emitter.births);
    if step.uniforms.dt == 0.0 && births.count + births.clear == 0 && matches!(destination, Destination::Trajectory(_))
    {
        return;
    }
    let forces = Forces::new(tables, emitter.forces, step.customs, step.uniforms.step, step.uniforms.time);
    let cradle = Cradle { tables, address, births };
    let whole_step = F::splat(simd, step.uniforms.dt);
    let mut group = Group::new(simd, &forces);
    for (first, blocks) in (first_slot..).step_by(GROUP_BLOCKS * LANES).zip(blocks.chunks_mut(GROUP_BLOCKS)) {
        group.durations = [whole_step; GROUP_BLOCKS];
        if births.clear != 0 {
            blocks.iter_mut().for_each(|block| block.traits = [0; LANES]);
        }
        if any_born(emitter, births, first..first + (GROUP_BLOCKS * LANES) as u32) {
            for ((slot, block), duration) in (first..).step_by(LANES).zip(&mut *blocks).zip(&mut group.durations) {
                if any_born(emitter, births, slot..slot + LANES as u32) {
                    let slots = count_from(simd, slot);
                    *duration = vectorized!(simd, spawn(&forces, cradle, slots, *duration, block));
                }
            }
        }
        let any_alive = group.advance_ages(emitter, blocks);
        if any_alive {
            group.sample_forces(&forces, blocks);
            group.apply_drag(emitter, blocks);
        }
        match &mut destination {
            Destination::Trajectory(soft_meshes) if any_alive => group.move_particles(
                SweepContext { step, soft_meshes, emitter, births, first_slot: first },
                blocks,
                None,
            ),
            Destination::Trajectory(_) => {}
            Destination::Grains(grains) => {
                for (index, (block, grains)) in
                    blocks.iter().zip(&mut grains[(first - first_slot) as usize / LANES..]).enumerate()
                {
                    let accelerations = group.accelerations[index].to_arrays();
                    let waits = (whole_step - group.durations[index]).to_array();
                    release_grains(
                        emitter,
                        births,
                        &BlockStep {
                            first_slot: first + (index * LANES) as u32,
                            accelerations,
                            waits,
                            dt: step.uniforms.dt,
                        },
                        block,
                        grains,
                    );
                }
            }
        }
    }
}

/// Intermediate values for each block of a group.
pub struct Group<S: Simd> {
    /// The part of the step that each particle exists for (s).
    pub durations: [F<S>; GROUP_BLOCKS],
    /// Their predicted positions half way through that.
    middles: [V3<S>; GROUP_BLOCKS],
    accelerations: [V3<S>; GROUP_BLOCKS],
    /// The air's velocity there.
    airs: [V3<S>; GROUP_BLOCKS],
}

impl<S: Simd> Group<S> {
    #[inline(always)]
    pub fn new(simd: S, forces: &Forces<'_>) -> Self {
        Self {
            durations: [F::splat(simd, 0.0); GROUP_BLOCKS],
            middles: [V3::zero(simd); GROUP_BLOCKS],
            accelerations: [V3::zero(simd); GROUP_BLOCKS],
            airs: [V3::splat(simd, forces.steady_air.unwrap_or_default()); GROUP_BLOCKS],
        }
    }

    /// Moves each particle for its duration, and leaves its age as it is.
    #[inline(always)]
    pub fn pass_through(
        &mut self,
        forces: &Forces<'_>,
        context: SweepContext<'_>,
        blocks: &mut [Block],
        impacts: Option<&mut [Impacts<S>; GROUP_BLOCKS]>,
    ) {
        let simd = self.durations[0].token();
        for (index, block) in (0..GROUP_BLOCKS).zip(&*blocks) {
            let half_way = V3::load(simd, &block.velocity) * (self.durations[index] * 0.5);
            self.middles[index] = V3::load(simd, &block.position) + half_way;
            self.accelerations[index] = V3::splat(simd, context.emitter.gravity);
        }
        self.sample_forces(forces, blocks);
        self.apply_drag(context.emitter, blocks);
        self.move_particles(context, blocks, impacts);
    }

    /// Ages each particle by its duration, and kills those past their lifetime, whose duration becomes 0. Returns
    /// whether any is alive.
    #[inline(always)]
    fn advance_ages(&mut self, emitter: &Emitter, blocks: &mut [Block]) -> bool {
        let simd = self.durations[0].token();
        let gravity = V3::splat(simd, emitter.gravity);
        let mut any_traits = U::splat(simd, 0);
        for (index, block) in (0..GROUP_BLOCKS).zip(blocks) {
            let traits = U::load_array_ref(simd, &block.traits);
            let was_alive = traits.simd_ne(0);
            let age = F::load_array_ref(simd, &block.age) + self.durations[index].only(was_alive);
            let alive = was_alive & age.simd_lt(varied(traits & 0xffff, emitter.lifetime_variance) * emitter.lifetime);
            let duration = self.durations[index].only(alive);
            let traits = alive.select(traits, U::splat(simd, 0));
            (block.age, block.traits) = (age.to_array(), traits.to_array());
            self.middles[index] = V3::load(simd, &block.position) + V3::load(simd, &block.velocity) * (duration * 0.5);
            (self.durations[index], self.accelerations[index]) = (duration, gravity);
            any_traits |= traits;
        }
        any_traits.simd_ne(0).any_true()
    }

    #[inline(always)]
    fn sample_forces(&mut self, forces: &Forces<'_>, blocks: &mut [Block]) {
        let (simd, middles) = (self.durations[0].token(), &self.middles[..blocks.len()]);
        forces.add_acceleration(middles, &mut self.accelerations);
        if forces.customs.is_some() {
            for ((block, &middle), sum) in blocks.iter().zip(middles).zip(&mut self.accelerations) {
                *sum += forces
                    .custom(middle, V3::load(simd, &block.velocity))
                    .only(U::load_array_ref(simd, &block.traits).simd_ne(0));
            }
        }
        if forces.steady_air.is_none() {
            self.airs = [V3::zero(simd); GROUP_BLOCKS];
            forces.add_wind(middles, &mut self.airs);
        }
        if forces.has_burst {
            for (block, &duration) in blocks.iter_mut().zip(&self.durations) {
                let burst_velocity = forces.timed_bursts(
                    V3::load(simd, &block.position),
                    duration,
                    U::load_array_ref(simd, &block.traits),
                );
                block.velocity = (V3::load(simd, &block.velocity) + burst_velocity).to_arrays();
            }
        }
    }

    #[inline(always)]
    fn apply_drag(&mut self, emitter: &Emitter, blocks: &[Block]) {
        let simd = self.durations[0].token();
        // Drag is −(c₁ + c₂·|u|)·u, for the velocity u relative to the air, with c₁ in 1/s and c₂ in 1/m. It is
        // implicit in u, so it never overshoots the air's velocity, and the terminal speed is exact at any step.
        for (index, block) in (0..GROUP_BLOCKS).zip(blocks) {
            // The next group is fetched while this one is computed.
            prefetch(simd, std::ptr::from_ref(block).wrapping_add(GROUP_BLOCKS));
            let through_air = V3::load(simd, &block.velocity) - self.airs[index];
            let mut quadratic = through_air.length() * emitter.quadratic_drag;
            if emitter.size_variance > 0.0 {
                quadratic /= size_of(simd, emitter, block);
            }
            let drag = quadratic + emitter.drag;
            let gain = emitter.drag_gain / (drag * (self.durations[index] * emitter.drag_gain) + 1.0);
            self.accelerations[index] = (self.accelerations[index] - through_air * drag) * gain;
        }
    }

    #[inline(always)]
    fn move_particles(
        &mut self,
        mut context: SweepContext<'_>,
        blocks: &mut [Block],
        mut impacts: Option<&mut [Impacts<S>; GROUP_BLOCKS]>,
    ) {
        let (simd, emitter) = (self.durations[0].token(), context.emitter);
        let collides =
            emitter.flags & COLLIDES != 0 && !(context.step.colliders.is_empty() && context.soft_meshes.is_empty());
        let query_filter = QueryFilter {
            layers: emitter.layers,
            collides_with: emitter.collides_with,
            proxies: ProxyFilter::Any,
            own: 0,
        };
        for (index, block) in (0..GROUP_BLOCKS).zip(blocks) {
            let position = V3::load(simd, &block.position);
            let velocity = V3::load(simd, &block.velocity);
            let mut trajectory = Trajectory {
                position,
                velocity,
                acceleration: self.accelerations[index],
                time_left: self.durations[index],
            };
            if collides {
                let radius = size_of(simd, emitter, block) * emitter.radius;
                let Emitter { sqrt_friction, restitution, .. } = *emitter;
                let ball = Ball {
                    radius,
                    sqrt_friction,
                    restitution,
                    query_filter,
                    passes_backs: false,
                    log_name: 0,
                    inverse_mass: F::splat(simd, 0.0),
                };
                let killed =
                    move_and_collide(&context, &ball, &mut trajectory, impacts.as_mut().map(|all| &mut all[index]));
                if emitter.flags & DIES != 0 {
                    block.traits = killed.select(U::splat(simd, 0), U::load_array_ref(simd, &block.traits)).to_array();
                }
                context.first_slot += LANES as u32;
            } else {
                trajectory.advance(trajectory.time_left);
            }
            block.position = trajectory.position.to_arrays();
            block.velocity = trajectory.velocity.to_arrays();
        }
    }
}

#[inline(always)]
fn size_of<S: Simd>(simd: S, emitter: &Emitter, block: &Block) -> F<S> {
    varied(U::load_array_ref(simd, &block.traits) >> 16, emitter.size_variance)
}
