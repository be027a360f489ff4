//! Turns the simulation's pools into plain vertex and instance buffers on the device, for a program that draws with its own shaders.

use std::sync::Arc;

use glam::{Quat, UVec4, Vec3};
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;
use wgpu::BufferUsages as Usage;

use super::model::upload;
use super::previous::PreviousState;
use crate::base::{Error, Result};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::{Access, Arena, Bindings, Gpu, Kernels, Mirror, Quad, WORKGROUP_SIZE};
use crate::particles::EmitterId;
use crate::rigid::BodyId;
use crate::soft::{SoftId, Topology};
use crate::world::{ParticleBuffer, SoftBuffers, World};

/// The workgroups in a row of a dispatch.
const ROW: u32 = 1024;

shared! {
    pub struct UnpackedBody {
        pub first_point: u32,
        pub frame: u32,
        pub vertex_count: u32,
        /// A share of a step.
        pub lag: f32,
    }
}

shared! {
    pub struct UnpackedEmitter {
        pub first_slot: u32,
        pub count: u32,
        /// s.
        pub lag: f32,
        pub radius: f32,
        pub size_variance: f32,
        pub lifetime: f32,
        pub lifetime_variance: f32,
        pub spare: u32,
    }
}

/// A soft body as an indexed mesh, in the world's axes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SoftMesh {
    /// A vertex buffer of [`LAYOUT`](Self::LAYOUT), or read-only storage of [`WGSL`](Self::WGSL). A point has several vertices where its
    /// texture has a seam.
    pub vertices: wgpu::Buffer,
    /// How many those are.
    pub vertex_count: u32,
    /// An index buffer of `u32`s, or storage. Triangles are anticlockwise from outside.
    pub indices: wgpu::Buffer,
    /// How many those are.
    pub index_count: u32,
    /// Triangles; or for a rope or a network, lines, whose normals are zero.
    pub topology: wgpu::PrimitiveTopology,
}

impl SoftMesh {
    /// Its `position` (m), unit `normal` and `uv` are at the locations 0, 1 and 2.
    pub const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: 32,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2],
    };
    /// Declares `SoftVertex`, which has the same.
    pub const WGSL: &str = wgsl!("host/soft_vertex.wgsl");
}

/// Some of an emitter's slots, one instance to each. A particle keeps its slot for life.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ParticleInstances {
    /// A vertex buffer of [`LAYOUT`](Self::LAYOUT), or read-only storage of [`WGSL`](Self::WGSL).
    pub buffer: wgpu::Buffer,
    /// How many it holds.
    pub count: u32,
}

impl ParticleInstances {
    /// At the locations from 3 to 8, so that a model's can come before: `position` (m); `radius` (m), which is 0 in an empty slot;
    /// `velocity` (m/s); `age` (s); `lifetime` (s), which is 0 if it never dies; and `traits`, 32 random bits.
    pub const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: 48,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![3 => Float32x3, 4 => Float32, 5 => Float32x3, 6 => Float32, 7 => Float32, 8 => Uint32],
    };
    /// Declares `ParticleInstance`, which has the same.
    pub const WGSL: &str = wgsl!("host/particle_instance.wgsl");
}

fn common(name: &'static str) -> Shader {
    Shader::new(name).constant("WORKGROUP_SIZE", WORKGROUP_SIZE).constant("ROW_THREADS", ROW * WORKGROUP_SIZE)
}

pub fn soft_shader() -> Shader {
    common("unpacked soft bodies")
        .record::<UnpackedBody>("job")
        .file(SoftBuffers::WGSL)
        .file(SoftMesh::WGSL)
        .file(wgsl!("render/unpack_soft.wgsl"))
}

pub fn particle_shader() -> Shader {
    let shader = common("unpacked particles").record::<UnpackedEmitter>("job");
    shader.file(ParticleBuffer::WGSL).file(ParticleInstances::WGSL).file(wgsl!("render/unpack_particles.wgsl"))
}

/// One of those shaders, which reads a record and some buffers, and writes one.
struct Kernel {
    bindings: Bindings,
    kernels: Kernels,
    job: Mirror<Quad>,
}

impl Kernel {
    fn new(gpu: &Gpu, shader: &Shader, read_count: usize) -> Self {
        let accesses = [vec![Access::Read; 1 + read_count], vec![Access::ReadWrite]].concat();
        let bindings = Bindings::new(gpu, wgpu::ShaderStages::COMPUTE, &accesses);
        Self { kernels: Kernels::new(gpu, shader, &bindings), bindings, job: Mirror::new("unpacking") }
    }

    fn run(&mut self, gpu: &Gpu, job: impl bytemuck::Pod, buffers: &[&wgpu::Buffer], threads: u32) -> Result<()> {
        let (mut record, mut encoder) = (Arena::default(), gpu.encoder());
        record.push(job);
        self.job.replace(record.0);
        let group = self.bindings.group(gpu, 0, &[&[&self.job.buffer(gpu)?], buffers].concat());
        let (mut pass, workgroups) =
            (encoder.begin_compute_pass(&Default::default()), threads.div_ceil(WORKGROUP_SIZE));
        pass.set_pipeline(&self.kernels.get(gpu, "unpack").raw);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(workgroups.min(ROW), workgroups.div_ceil(ROW), 1);
        drop(pass);
        gpu.queue().submit([encoder.finish()]);
        gpu.health()
    }
}

fn output(gpu: &Gpu, layout: &wgpu::VertexBufferLayout<'_>, count: u32) -> Result<wgpu::Buffer> {
    let bytes = layout.array_stride * u64::from(count);
    gpu.check_binding("unpacked vertices", bytes)?;
    Ok(gpu.buffer("unpacked vertices", bytes, Usage::VERTEX | Usage::STORAGE | Usage::COPY_SRC))
}

/// What is kept of a soft body while its topology stays the same.
struct KeptMesh {
    topology: Arc<Topology>,
    /// For each vertex its slot, the address of its fan, and its texture coordinates. A fan is its count, and then the other two slots of
    /// each triangle.
    corners: wgpu::Buffer,
    mesh: SoftMesh,
}

impl KeptMesh {
    fn new(gpu: &Gpu, topology: &Arc<Topology>) -> Result<Self> {
        let (mut numbers, mut corners, mut fans) =
            (FxHashMap::default(), Vec::new(), vec![Vec::new(); topology.rest().len()]);
        let mut vertex = |slot: u32, uv: glam::Vec2| {
            let corner = UVec4::new(slot, 0, uv.x.to_bits(), uv.y.to_bits());
            *numbers.entry(corner).or_insert_with(|| {
                corners.push(corner);
                corners.len() as u32 - 1
            })
        };
        let (paint, is_surface, mut indices) = (topology.painted_faces(), !topology.triangles.is_empty(), Vec::new());
        for (triangle, &slots @ [a, b, c]) in topology.triangles.iter().enumerate() {
            indices
                .extend(slots.into_iter().zip(paint(triangle).corners).map(|(slot, corner)| vertex(slot, corner.uv)));
            [[a, b, c], [b, c, a], [c, a, b]]
                .into_iter()
                .for_each(|[own, from, to]| fans[own as usize].push(UVec4::new(from, to, 0, 0)));
        }
        if !is_surface {
            topology.slots.iter().for_each(|&slot| _ = vertex(slot, glam::Vec2::ZERO));
            indices.extend(topology.springs.as_flattened().iter().map(|&slot| vertex(slot, glam::Vec2::ZERO)));
        }
        let (vertex_count, index_count) = (corners.len() as u32, indices.len() as u32);
        let addresses = Vec::from_iter(fans.into_iter().map(|fan| {
            let address = corners.len() as u32;
            corners.extend([UVec4::splat(fan.len() as u32)].into_iter().chain(fan));
            address
        }));
        corners[..vertex_count as usize].iter_mut().for_each(|corner| corner.y = addresses[corner.x as usize]);
        gpu.check_binding("triangles around a soft body's points", size_of_val(&corners[..]) as u64)?;
        // An empty buffer cannot be bound.
        indices.resize(indices.len().max(1), 0);
        let mesh = SoftMesh {
            vertices: output(gpu, &SoftMesh::LAYOUT, vertex_count)?,
            vertex_count,
            indices: upload(gpu, Usage::INDEX | Usage::STORAGE | Usage::COPY_SRC, &indices),
            index_count,
            topology: if is_surface {
                wgpu::PrimitiveTopology::TriangleList
            } else {
                wgpu::PrimitiveTopology::LineList
            },
        };
        Ok(Self { topology: Arc::clone(topology), corners: upload(gpu, Usage::STORAGE, &corners), mesh })
    }
}

/// Gives a program what it needs to draw one world with its own shaders: poses, meshes and instances, interpolated between two steps.
/// Each buffer is written by one dispatch, and nothing is read back. Ask in each frame, since a buffer may be replaced.
pub struct Unpacker {
    gpu: Gpu,
    previous: PreviousState,
    /// Made when first needed.
    soft_kernel: Option<Kernel>,
    particle_kernel: Option<Kernel>,
    meshes: SecondaryMap<SoftId, KeptMesh>,
    instances: SecondaryMap<EmitterId, Vec<ParticleInstances>>,
}

impl Unpacker {
    /// One whose buffers are on `gpu`. The world may be on either path.
    pub fn new(gpu: &Gpu) -> Self {
        let (previous, soft_kernel, particle_kernel, meshes, instances) = Default::default();
        Self { gpu: gpu.clone(), previous, soft_kernel, particle_kernel, meshes, instances }
    }

    /// As [`PassRenderer::remember`](super::PassRenderer::remember).
    pub fn remember(&mut self, world: &mut World) -> Result<()> {
        self.previous.remember(&self.gpu, world)
    }

    /// As [`PassRenderer::set_lag`](super::PassRenderer::set_lag).
    pub fn set_lag(&mut self, share: f32) {
        self.previous.set_lag(share);
    }

    /// Where a rigid body's shape is to be drawn, and how it is turned.
    pub fn pose(&mut self, world: &mut World, id: BodyId) -> Result<(Vec3, Quat)> {
        world.prepare()?;
        self.previous.update_lag(world);
        let state = self.previous.pose(id, world.body(id)?);
        Ok((state.position, state.orientation))
    }

    /// A soft body's surface, or its springs if it has none.
    pub fn soft(&mut self, world: &mut World, id: SoftId) -> Result<SoftMesh> {
        world.prepare()?;
        let (gpu, lag) = (&self.gpu, self.previous.update_lag(world));
        let SoftBuffers { points, frames, frame, first_point } = world.soft_buffers(id, gpu)?;
        let bodies = &world.systems.soft.bodies;
        if self.meshes.get(id).is_none_or(|kept| !Arc::ptr_eq(&kept.topology, &bodies[id].topology)) {
            self.meshes.retain(|id, _| bodies.contains_key(id));
            self.meshes.insert(id, KeptMesh::new(gpu, &bodies[id].topology)?);
        }
        let (KeptMesh { corners, mesh, .. }, [earlier_points, earlier_frames]) =
            (&self.meshes[id], self.previous.soft().unwrap_or([&points, &frames]));
        let job = UnpackedBody { first_point, frame, vertex_count: mesh.vertex_count, lag };
        let kernel = self.soft_kernel.get_or_insert_with(|| Kernel::new(gpu, &soft_shader(), 5));
        kernel.run(
            gpu,
            job,
            &[corners, &points, &frames, earlier_points, earlier_frames, &mesh.vertices],
            mesh.vertex_count,
        )?;
        Ok(mesh.clone())
    }

    /// An emitter's particles: in one buffer, unless they are more than the device can bind.
    pub fn particles(&mut self, world: &mut World, id: EmitterId) -> Result<Vec<ParticleInstances>> {
        let (gpu, pages) = (&self.gpu, world.particle_buffers(id, &self.gpu)?);
        let (lag, def) = (self.previous.update_lag(world) / world.def().step_rate as f32, world.emitter_def(id)?);
        let most = (gpu.largest_binding() / ParticleInstances::LAYOUT.array_stride) as u32;
        let runs = Vec::from_iter(pages.iter().flat_map(|ParticleBuffer { buffer, slots }| {
            slots.clone().step_by(most as usize).map(move |first| (buffer, first, most.min(slots.end - first)))
        }));
        if self.instances.get(id).is_none_or(|kept| !kept.iter().map(|own| own.count).eq(runs.iter().map(|run| run.2)))
        {
            let made = runs.iter().map(|&(.., count)| {
                Ok(ParticleInstances { buffer: output(gpu, &ParticleInstances::LAYOUT, count)?, count })
            });
            self.instances.retain(|id, _| world.emitter_def(id).is_ok());
            self.instances.insert(id, made.collect::<Result<_>>()?);
        }
        let (kept, kernel) = (
            self.instances.get(id).ok_or(Error::StaleHandle)?,
            self.particle_kernel.get_or_insert_with(|| Kernel::new(gpu, &particle_shader(), 1)),
        );
        let (radius, size_variance, lifetime_variance) = (def.radius, def.size_variance, def.lifetime_variance);
        let lifetime = def.lifetime.unwrap_or(0.0) as f32;
        for ((pool, first_slot, count), instances) in runs.into_iter().zip(kept) {
            let job = UnpackedEmitter {
                first_slot,
                count,
                lag,
                radius,
                size_variance,
                lifetime,
                lifetime_variance,
                spare: 0,
            };
            kernel.run(gpu, job, &[pool, &instances.buffer], count)?;
        }
        Ok(kept.clone())
    }
}
