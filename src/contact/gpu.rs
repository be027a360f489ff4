//! Contact on the device: its shader, its two buffers, and what goes up and comes back in each step.
//!
//! The *arena* holds records, and the *atomics* hold counts, fixed-point sums and the grains' grid. `BufferOffsets` says what
//! is where in each. There are two lists of contacts, and each search fills one while it reads the other.

use super::cache::{Parted, WarmStart};
use super::carry::{self, Carry, Place};
use super::delayed_bounds::PendingRead;
use super::layout::{Layout, contact_body};
use super::losses::Capacity;
use super::neighbours::{self, GrainMotion, Neighbour, Neighbourhood};
use super::records::{
    self, BodyKind, ConstraintRow, Contact, ContactBody, ContactState, Job, Pin, Proxy, ProxyConstraint, ProxyGroup,
    Reaction,
};
use super::strict::{self, PAIRS_PER_CONTACT, StrictNode, StrictPair};
use super::{Contacts, Crowd};
use crate::base::Result;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::transfer::Transfer;
use crate::gpu::{Access, Address, Arena, Bindings, Gpu, Kernels, Patience, Pipeline, Quad, Readback, Reads, quads};
use crate::kernel::{BufferOffsets, COMMON_BINDINGS, GpuStep, ImpulseTable, StepUniforms};
use crate::soft::{EmbeddedVertex, SoftBodies};
use crate::{collision, kernel, soft};

const QUAD_BYTES: u64 = size_of::<Quad>() as u64;
const WORD_BYTES: u64 = size_of::<u32>() as u64;
/// A proxy's atomics: two words for each component of its impulse and angular impulse, then the number of its contacts.
const PROXY_SUM_WORDS: u32 = 16;
/// The contacts leave one part in this many of a binding for the proxies.
const PROXY_SHARE: u64 = 8;
/// Once a step has filled half the room for contacts, it grows to this many times what that step found. The count arrives up to
/// three steps late, so it must grow ahead of need.
const GROWTH: u32 = 4;

pub fn shader() -> Shader {
    macro_rules! constants {
        ($module:ident in $shader:expr, $($name:ident),*) => { $shader$(.constant(stringify!($name), $module::$name))* };
        ($shader:expr, $($name:ident),*) => { constants!(records in $shader, $($name),*) };
    }
    let shader = Shader::new("contact")
        .with(kernel::declare)
        .with(collision::declare)
        .with(kernel::declare_hits)
        .declare::<soft::records::Point>()
        .declare::<soft::records::Frame>()
        .record::<ContactBody>("tables")
        .record::<Job>("tables")
        .record::<Pin>("tables")
        .record::<ProxyConstraint>("tables")
        .record::<ProxyGroup>("tables")
        .record::<Reaction>("tables")
        .stored::<Contact>()
        .stored::<Proxy>()
        .stored::<ConstraintRow>()
        .stored::<Neighbour>()
        .stored::<Neighbourhood>()
        .stored::<GrainMotion>()
        .stored::<StrictNode>()
        .stored::<StrictPair>()
        .constant("SOFT_NAME", kernel::SOFT_NAME)
        .constants("", BodyKind::ALL)
        .constants("CONTACT_", ContactState::ALL)
        .constant("EMBEDDED_VERTEX_QUADS", quads::<EmbeddedVertex>())
        .constant("OWNS_SIDE", soft::OWNS_SIDE)
        .constant("FEATURE_SIDE", soft::FEATURE_SIDE)
        .constant("PROXY_SUM_WORDS", PROXY_SUM_WORDS);
    let shader = constants!(shader, COLLIDES, PUSHES, SELF_COLLIDES, CLOSED, REPORTS, DIES, ALWAYS_IN_CONTACT);
    let shader =
        constants!(shader, STRICT, MAY_BE_BURIED, BURIED, TANGLED, BURIAL_INTERVAL, EXIT_SAMPLES, EXIT_ALIGNMENT);
    let shader = constants!(shader, SUPPORT_GAIN, MAX_SUPPORTED_PUSH, PRESSING, GRAZING, CLEARANCE);
    let shader = constants!(shader, NODE, NO_PROXY, FAR, NEIGHBOURHOOD, MARGIN_ACCELERATION, MARGIN_SPEED_SHARE);
    let shader = constants!(shader, INITIAL_OVERLAP_SPEED, MAX_SEPARATION_SPEED, MIN_WEIGHT);
    let shader = constants!(shader, ASLEEP, NEAR, LIQUID, URGENT_SPEED, MAX_URGENCY);
    let shader =
        constants!(neighbours in shader, CELL_RADII, CELL_STRIDES, GRAIN_LOAD, CROWDED_LOAD, CROWDED, WEIGHT_GAP);
    let shader = constants!(neighbours in shader, STACKED_SHARE, STACKED_TILT);
    let shader = constants!(neighbours in shader, PUSHING, OVERLAPPING, GRAIN_INDEX);
    let shader = constants!(strict in shader, PROJECTIONS, OVER_RELAXATION, LEAST_SHARES, REST_SHARE, CLOSING_SHARE, CROSSING_DEPTH, TRUNCATION_MARGIN);
    let shader = constants!(strict in shader, EMBEDDED, EXEMPT, PAIR_COUNT, SEARCHED, FIRST_PASS, CORRECTION_WORDS);
    let shader = constants!(strict in shader, PAIRS_PER_CONTACT, TREE_QUADS);
    constants!(shader, PIN_BIAS, PIN_WARM_START, PIN_DYNAMIC_BIAS)
        .file(wgsl!("drivers/contact.wgsl"))
        .file(wgsl!("contact/nodes.wgsl"))
        .file(wgsl!("contact/points.wgsl"))
        .file(wgsl!("contact/soft_meshes.wgsl"))
        .file(wgsl!("contact/cluster_tree.wgsl"))
        .file(wgsl!("contact/grains/grid.wgsl"))
        .file(wgsl!("contact/grains/neighbours.wgsl"))
        .file(wgsl!("contact/grains/pairs.wgsl"))
        .file(wgsl!("contact/grains/advance.wgsl"))
        .with(super::liquid::declare)
        .file(wgsl!("contact/find.wgsl"))
        .file(wgsl!("contact/edges.wgsl"))
        .file(wgsl!("contact/buried.wgsl"))
        .file(wgsl!("contact/sides.wgsl"))
        .file(wgsl!("contact/gaps.wgsl"))
        .file(wgsl!("contact/measure.wgsl"))
        .file(wgsl!("contact/grazing.wgsl"))
        .file(wgsl!("contact/solve.wgsl"))
        .file(wgsl!("contact/proxies.wgsl"))
        .file(wgsl!("contact/strict/nodes.wgsl"))
        .file(wgsl!("contact/strict/search.wgsl"))
        .file(wgsl!("contact/strict/pairs.wgsl"))
}

/// Contacts on the device.
#[cfg(feature = "viewer")]
pub struct ContactList {
    /// The tables, the arena and the atomics.
    pub buffers: [wgpu::Buffer; 3],
    pub first: Address,
    /// The atomic that says how many were found, and how many of those fit.
    pub count_word: u32,
    pub capacity: u32,
}

/// Declares what a shader needs to tell where a listed contact is. It must bind `tables` and `arena`.
#[cfg(feature = "viewer")]
pub fn declare_list(shader: Shader) -> Shader {
    shader
        .record::<ContactBody>("tables")
        .record::<Contact>("arena")
        .constants("", BodyKind::ALL)
        .constants("CONTACT_", ContactState::ALL)
        .constant("NODE", records::NODE)
        .constant("EMBEDDED_VERTEX_QUADS", quads::<EmbeddedVertex>())
        .file(wgsl!("contact/nodes.wgsl"))
}

pub struct State {
    gpu: Gpu,
    bindings: Bindings,
    /// Compiled when a step first needs one: by whether it logs impulses, and then by whether its arena is coherent.
    kernels: [[Option<Kernels>; 2]; 2],
    arena: wgpu::Buffer,
    atomics: wgpu::Buffer,
    /// The layout that the buffers are sized for.
    sized_for: Option<u64>,
    capacity: Capacity,
    /// The searches for contacts in a step.
    searches: u32,
    /// Which of the two lists the last search has filled.
    last_list: u32,
    /// The step that the contacts in the arena are ready for.
    pub(super) ready_for: Option<u64>,
    /// Made when the contacts are first carried over.
    transfer: Option<Transfer>,
    /// What has been read of those contacts without waiting.
    reads: Reads,
}

/// Makes `buffer` hold `bytes`, keeping what is in it.
fn grow(gpu: &Gpu, buffer: &mut wgpu::Buffer, what: &str, bytes: u64) -> Result<()> {
    if bytes > buffer.size() {
        gpu.check_binding(what, bytes)?;
        let larger = gpu.storage(what, (bytes + bytes / 16).next_multiple_of(QUAD_BYTES).min(gpu.largest_binding()));
        let mut encoder = gpu.encoder();
        encoder.copy_buffer_to_buffer(buffer, 0, &larger, 0, buffer.size());
        gpu.queue().submit([encoder.finish()]);
        *buffer = larger;
    }
    Ok(())
}

fn byte_offset(address: Address) -> u64 {
    u64::from(address) * QUAD_BYTES
}

impl State {
    fn new(gpu: &Gpu) -> Self {
        let accesses = [&COMMON_BINDINGS[..], &[Access::ReadWrite, Access::Read, Access::ReadWrite]].concat();
        Self {
            gpu: gpu.clone(),
            bindings: Bindings::new(gpu, wgpu::ShaderStages::COMPUTE, &accesses),
            kernels: Default::default(),
            reads: Reads::default(),
            arena: gpu.storage("contacts", 0),
            atomics: gpu.storage("contact sums", 0),
            sized_for: None,
            capacity: Capacity::default(),
            searches: 1,
            last_list: 0,
            ready_for: None,
            transfer: None,
        }
    }

    /// Makes room for the layout's contacts, times `room`, and for at least `least`, as far as the device allows.
    fn resize(&mut self, layout: &Layout, room: f32, least: u32) -> Result<()> {
        let (gpu, first) = (&self.gpu, u64::from(layout.offsets.contacts));
        let usable = (gpu.largest_binding() - gpu.largest_binding() / PROXY_SHARE) / QUAD_BYTES;
        let pair_quads = PAIRS_PER_CONTACT * quads::<StrictPair>() * u32::from(layout.needs.is_strict);
        let neighbour_quads = layout.offsets.neighbours_per_contact * quads::<Neighbour>();
        let in_both_lists = u64::from(2 * (quads::<Contact>() + neighbour_quads) + pair_quads);
        let device_limit = (usable.min(u32::MAX.into()).saturating_sub(first) / in_both_lists) as u32;
        let contacts = ((layout.contact_count as f32 * room) as u32).max(least).min(device_limit);
        grow(gpu, &mut self.arena, "contacts", (first + u64::from(contacts) * in_both_lists) * QUAD_BYTES)?;
        self.capacity = Capacity { unscaled: layout.contact_count as u32, device_limit, contacts };
        self.searches = layout.substeps.div_ceil(layout.offsets.search_interval);
        self.sized_for = Some(layout.serial);
        self.reads = Reads::default();
        self.ready_for = None;
        Ok(())
    }

    /// Where the last search's contacts, the neighbourhoods and the last search's neighbours are.
    fn cache_ranges(&self, offsets: &BufferOffsets) -> [std::ops::Range<Address>; 3] {
        let contacts = self.last_list_address(offsets);
        [
            contacts..contacts + self.capacity.contacts * quads::<Contact>(),
            offsets.neighbourhoods..offsets.grains,
            self.neighbours_address(offsets, self.last_list)..self.neighbours_address(offsets, self.last_list + 1),
        ]
    }

    /// Resizes it for the layout `new`, and keeps what `carry` says of the cache, which is laid out as `old`.
    fn resize_keeping(&mut self, [old, new]: [&Layout; 2], carry: &Carry, room: f32, least: u32) -> Result<()> {
        let (before, step) = (self.cache_ranges(&old.offsets), self.ready_for.take());
        let kept = std::iter::once(0..old.accumulator_count as Address).chain(before.clone());
        let kept = Vec::from_iter(kept.map(|range| byte_offset(range.start)..byte_offset(range.end)));
        let mut transfer = self.transfer.take().unwrap_or_else(|| Transfer::new(&self.gpu, &carry::shader(), 1));
        transfer.keep(&self.arena, &kept);
        self.resize(new, room, least)?;

        let after = self.cache_ranges(&new.offsets);
        let mut encoder = self.gpu.encoder();
        encoder.clear_buffer(&self.arena, 0, Some(byte_offset(new.offsets.grains)));
        encoder.clear_buffer(&self.arena, byte_offset(after[0].start), Some(byte_offset(after[0].len() as Address)));
        // The first two words count the lists.
        encoder.clear_buffer(&self.atomics, 2 * WORD_BYTES * u64::from(new.needs.has_obstacles), None);
        self.gpu.queue().submit([encoder.finish()]);
        let mut end = old.accumulator_count as Address;
        let (tables, passes) = carry.write([0, 1, 2].map(|list| {
            let copy = end;
            end += before[list].len() as Address;
            Place { before: before[list].start, copy, after: after[list].start, room: after[list].len() as u32 }
        }));
        self.transfer.insert(transfer).run(tables, &passes, &[&self.arena])?;
        self.ready_for = step;
        Ok(())
    }

    fn last_list_address(&self, offsets: &BufferOffsets) -> Address {
        offsets.contacts + self.last_list * self.capacity.contacts * quads::<Contact>()
    }

    /// Of the first list of neighbours, or of the second; or with a `list` of 2, of what follows them.
    fn neighbours_address(&self, offsets: &BufferOffsets, list: u32) -> Address {
        let neighbour_quads = offsets.neighbours_per_contact * quads::<Neighbour>();
        offsets.contacts + self.capacity.contacts * (2 * quads::<Contact>() + list * neighbour_quads)
    }

    fn read_arena<T: bytemuck::Pod>(&self, address: Address, count: usize, patience: Patience) -> Result<Vec<T>> {
        self.reads.items(&self.gpu, &self.arena, byte_offset(address), count, patience)
    }

    /// Each grain's neighbours, after its index.
    fn read_neighbours(&self, offsets: &BufferOffsets, patience: Patience) -> Result<Vec<(u32, Neighbour)>> {
        let grain_count = (offsets.grains - offsets.neighbourhoods) / quads::<Neighbourhood>();
        let owners = self.read_arena::<Neighbourhood>(offsets.neighbourhoods, grain_count as usize, patience)?;
        let (list, owners) =
            (self.neighbours_address(offsets, self.last_list), (0..).zip(&owners).filter(|(_, own)| own.count > 0));
        let range = |own: &Neighbourhood| (own.first - list) as usize..(own.first - list + own.count) as usize;
        let count = owners.clone().map(|(_, own)| range(own).end).max().unwrap_or(0);
        let all = self.read_arena::<Neighbour>(list, count, patience)?;
        Ok(owners.flat_map(|(grain, own)| all[range(own)].iter().map(move |&neighbour| (grain, neighbour))).collect())
    }

    /// `neighbours` are in the order of their grains.
    fn write_neighbours(&self, offsets: &BufferOffsets, neighbours: &[(u32, Neighbour)]) {
        let kept =
            &neighbours[..neighbours.len().min((self.capacity.contacts * offsets.neighbours_per_contact) as usize)];
        let list = self.neighbours_address(offsets, self.last_list);
        let mut owners = vec![Neighbourhood::default(); kept.last().map_or(0, |(grain, _)| *grain as usize + 1)];
        for (address, (grain, _)) in (list..).zip(kept) {
            let own = &mut owners[*grain as usize];
            own.first = address - own.count;
            own.count += 1;
        }
        let all = Vec::from_iter(kept.iter().map(|(_, neighbour)| *neighbour));
        self.gpu.queue().write_buffer(&self.arena, byte_offset(offsets.neighbourhoods), bytemuck::cast_slice(&owners));
        self.gpu.queue().write_buffer(&self.arena, byte_offset(list), bytemuck::cast_slice(&all));
    }

    /// What the device holds for `step`, if it is ready for that step.
    pub(super) fn read_warm_start(
        &self,
        layout: &Layout,
        tables: &[Quad],
        step: u64,
        patience: Patience,
    ) -> Result<Option<WarmStart>> {
        if (self.sized_for, self.ready_for) != (Some(layout.serial), Some(step)) || !layout.is_coupled() {
            return Ok(None);
        }
        let found =
            self.reads.items::<u32>(&self.gpu, &self.atomics, WORD_BYTES * u64::from(self.last_list), 1, patience)?[0];
        let list = self.last_list_address(&layout.offsets);
        let accumulators = self.read_arena::<Quad>(0, layout.accumulator_count, patience)?;
        let mut contacts = self.read_arena(list, found.min(self.capacity.contacts) as usize, patience)?;
        // Carrying them over leaves gaps.
        contacts.retain(|contact: &Contact| contact.body != 0);
        contacts.extend(neighbours::to_contacts(
            layout,
            tables,
            self.read_neighbours(&layout.offsets, patience)?.into_iter(),
        ));
        Ok(Some(WarmStart { contact_velocities: accumulators.into_iter().map(Quad::truncate).collect(), contacts }))
    }

    /// The contacts that it holds for `step`, if it is on `gpu` and is ready for that step.
    #[cfg(feature = "viewer")]
    pub(super) fn list(
        &self,
        gpu: &Gpu,
        layout: &Layout,
        tables: &mut crate::gpu::Mirror<Quad>,
        step: u64,
    ) -> Result<Option<ContactList>> {
        if (self.sized_for, self.ready_for) != (Some(layout.serial), Some(step))
            || !layout.is_coupled()
            || !self.gpu.is(gpu)
        {
            return Ok(None);
        }
        Ok(Some(ContactList {
            buffers: [tables.buffer(gpu)?, self.arena.clone(), self.atomics.clone()],
            first: self.last_list_address(&layout.offsets),
            count_word: self.last_list,
            capacity: self.capacity.contacts,
        }))
    }

    /// Writes `warm_start` as if the step before had left it.
    fn write_warm_start(&self, warm_start: WarmStart, tables: &[Quad], offsets: &BufferOffsets) {
        let WarmStart { contact_velocities, mut contacts } = warm_start;
        self.write_neighbours(offsets, &neighbours::extract(tables, &mut contacts));
        let mut accumulators: Vec<[u32; 4]> =
            contact_velocities.iter().map(|velocity| bytemuck::cast(velocity.extend(0.0))).collect();
        let list = self.last_list_address(offsets);
        // The next search finds those that do not fit again, and counts them.
        contacts.truncate(self.capacity.contacts as usize);
        for (contact, address) in contacts.iter_mut().zip((list..).step_by(quads::<Contact>() as usize)) {
            let head = &mut accumulators[(contact_body(tables, contact.body).first_list + contact.point) as usize][3];
            contact.next = std::mem::replace(head, address);
        }
        self.gpu.queue().write_buffer(&self.arena, 0, bytemuck::cast_slice(&accumulators));
        self.gpu.queue().write_buffer(&self.arena, byte_offset(list), bytemuck::cast_slice(&contacts));
        let count = (contacts.len() as u32).to_ne_bytes();
        self.gpu.queue().write_buffer(&self.atomics, WORD_BYTES * u64::from(self.last_list), &count);
    }
}

impl Contacts {
    /// Sizes the buffers for the layout and for the contacts that have been found, if that is not done. `room` scales their first
    /// room.
    pub fn prepare_gpu(&mut self, gpu: &Gpu, room: f32) -> Result<()> {
        if !self.gpu.as_ref().is_some_and(|state| state.gpu.is(gpu)) {
            self.losses.prepare(gpu)?;
            self.gpu = Some(State::new(gpu));
        }
        self.losses.collect(false)?;
        let (state, layout) = (Self::gpu_state(&mut self.gpu), &self.layout);
        let found = if layout.is_coupled() { self.losses.most_found } else { 0 };
        let Capacity { contacts, device_limit, .. } = state.capacity;
        if state.sized_for != Some(layout.serial) {
            return state.resize(layout, room, found.saturating_mul(2));
        }
        if found > contacts / 2 && contacts < device_limit {
            let (same, least) = ((layout, self.tables.table()), found.saturating_mul(GROWTH));
            return match state.ready_for {
                Some(_) => state.resize_keeping([layout; 2], &Carry::new(same, same, &[]), room, least),
                None => state.resize(layout, room, least),
            };
        }
        Ok(())
    }

    /// Whether `step` would start from what the device has kept.
    pub(super) fn is_cache_on_device(&self, step: u64) -> bool {
        let is_ready = |state: &State| (state.sized_for, state.ready_for) == (Some(self.layout.serial), Some(step));
        self.warm_start.is_none() && self.layout.is_coupled() && self.gpu.as_ref().is_some_and(is_ready)
    }

    /// Takes that over to a `new` layout and its tables, which are about to replace the present ones.
    pub(super) fn carry_on_device(&mut self, new: (&Layout, &[Quad]), parted: &[Parted], room: f32) -> Result<()> {
        let state = Self::gpu_state(&mut self.gpu);
        if !new.0.is_coupled() {
            state.ready_for = None;
            return Ok(());
        }
        let carry = Carry::new((&self.layout, self.tables.table()), new, parted);
        state.resize_keeping([&self.layout, new.0], &carry, room, self.losses.most_found.saturating_mul(2))
    }

    /// Whether the step that is begun finds and solves contacts.
    fn has_contacts(&self) -> bool {
        self.layout.is_coupled() && self.crowd != Crowd::NONE && !self.are_asleep
    }

    fn gpu_state(gpu: &mut Option<State>) -> &mut State {
        gpu.as_mut().expect("the GPU runner prepares the contacts before it uses them")
    }

    pub fn pipeline(&mut self, entry: &str) -> Pipeline {
        let State { gpu, bindings, kernels, .. } = Self::gpu_state(&mut self.gpu);
        // The threads that move the proxies hand those to each other through the arena.
        let is_coherent = entry == "advance_grains_and_proxies" && !self.layout.rigid.is_empty();
        let logs = self.layout.needs.reporters > 0;
        let compile = || {
            let shader = if logs { kernel::with_impulse_log(shader()) } else { shader() };
            Kernels::new(gpu, &if is_coherent { shader.with_coherent("arena", gpu) } else { shader }, bindings)
        };
        kernels[usize::from(logs)][usize::from(is_coherent)].get_or_insert_with(compile).get(gpu, entry)
    }

    /// Gives the device this step's proxies and any warm start, and writes into `uniforms` where they are. Gives the arena and
    /// the atomics.
    pub fn upload(&mut self, uniforms: &mut StepUniforms) -> Result<[wgpu::Buffer; 2]> {
        let (are_apart, has_contacts) = (self.crowd() == Crowd::NONE, self.has_contacts());
        let state = Self::gpu_state(&mut self.gpu);
        state.reads = Reads::default();
        let (gpu, offsets) = (&state.gpu, &mut uniforms.offsets);
        offsets.capacity = state.capacity.contacts;
        offsets.first_list = 1 - state.last_list;
        offsets.neighbours = state.neighbours_address(offsets, 0);
        uniforms.strict.pairs = state.neighbours_address(offsets, 2);
        uniforms.strict.pair_capacity = offsets.capacity * PAIRS_PER_CONTACT * u32::from(self.layout.needs.is_strict);
        offsets.proxies = uniforms.strict.pairs + uniforms.strict.pair_capacity * quads::<StrictPair>();
        let words = offsets.proxy_sums + offsets.proxy_count * offsets.proxy_copies * PROXY_SUM_WORDS;
        uniforms.impulse_table = words;
        let words = words + ImpulseTable { first: words, slots: uniforms.impulse_slots }.words();
        grow(gpu, &mut state.atomics, "contact sums", WORD_BYTES * u64::from(words))?;
        if offsets.proxy_count > 0 {
            let mut tail = Arena::default();
            tail.extend(&self.proxies.records);
            offsets.impulses = offsets.proxies + tail.extend(&self.proxies.impulses);
            tail.extend(&self.proxies.rows);
            let start = byte_offset(offsets.proxies);
            grow(gpu, &mut state.arena, "contacts", start + byte_offset(tail.end()))?;
            gpu.queue().write_buffer(&state.arena, start, bytemuck::cast_slice(&tail.0));
        }
        if uniforms.substeps > 0 && are_apart {
            state.ready_for = None;
            self.warm_start = None;
        } else if uniforms.substeps > 0 && state.ready_for.replace(self.step + 1) != Some(self.step) {
            let mut encoder = gpu.encoder();
            encoder.clear_buffer(&state.arena, 0, Some(byte_offset(offsets.grains)));
            encoder.clear_buffer(&state.atomics, 0, None);
            gpu.queue().submit([encoder.finish()]);
            if let Some(warm_start) = self.warm_start.take() {
                state.write_warm_start(warm_start, self.tables.table(), offsets);
            }
        }
        if uniforms.substeps > 0 && has_contacts {
            state.last_list = (state.last_list + state.searches) % 2;
        }
        Ok([state.arena.clone(), state.atomics.clone()])
    }

    pub fn bind_group(&mut self, step: &GpuStep<'_>, soft: &mut SoftBodies) -> Result<wgpu::BindGroup> {
        let tables = self.tables.buffer(step.gpu)?;
        let points = soft.points.buffer_mut(step.gpu)?;
        let frames = soft.frames.buffer(step.gpu)?;
        let buffers = step.buffers(&tables, &[&points, &frames, step.hits]);
        Ok(Self::gpu_state(&mut self.gpu).bindings.group(step.gpu, 0, &buffers))
    }

    /// Submits a step's commands, and starts to read what the CPU needs of it: bounds, the proxies' impulses, and losses.
    pub fn submit(
        &mut self,
        step: &GpuStep<'_>,
        offsets: &BufferOffsets,
        mut encoder: wgpu::CommandEncoder,
    ) -> Result<wgpu::SubmissionIndex> {
        let (gpu, layout) = (step.gpu, &self.layout);
        let bounds_bytes = 2 * layout.swept_bounds_count as u64 * QUAD_BYTES;
        let impulse_bytes = size_of_val(&self.proxies.impulses[..]) as u64;
        let reads_bounds = (!layout.tracked.is_empty() && !self.are_asleep) || impulse_bytes > 0;
        let bounds = reads_bounds.then(|| {
            let staging = Readback::staging(gpu, bounds_bytes + impulse_bytes, self.delayed_bounds.spare.pop());
            encoder.copy_buffer_to_buffer(step.arena, byte_offset(offsets.swept_bounds), &staging, 0, bounds_bytes);
            let impulses = byte_offset(offsets.impulses);
            encoder.copy_buffer_to_buffer(step.arena, impulses, &staging, bounds_bytes, impulse_bytes);
            staging
        });
        let losses = self.has_contacts().then(|| self.losses.encode(gpu, &mut encoder, step.atomics)).transpose()?;

        let submission = gpu.queue().submit([encoder.finish()]);
        if let Some(staging) = bounds {
            let read = Readback::start(gpu, staging, bounds_bytes + impulse_bytes, submission.clone());
            let (tracked, swept_bounds_count) = (layout.tracked.clone(), layout.swept_bounds_count);
            self.delayed_bounds.record(self.step, Vec::new(), Some(PendingRead { read, tracked, swept_bounds_count }));
        }
        if let Some(staging) = losses {
            self.losses.start(gpu, staging, submission.clone(), Self::gpu_state(&mut self.gpu).capacity);
        }
        Ok(submission)
    }
}
