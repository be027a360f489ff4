//! Every shader, through naga's validator and its three back ends, and through Chrome's compiler.

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, TypeInner};

use crate::forces::{Customs, ForceDef};
use crate::gpu::shader::Shader;
use crate::gpu::shared::{Layout, Shared};
use crate::particles::records::Block;
use crate::soft::records::{Frame, Point};
use crate::{ParticleBuffer, SoftBuffers, contact, particles, render, soft};

/// The blocks in a page of 128 MiB, which every adapter can bind.
const PAGE_BLOCKS: u32 = 1 << 19;

fn renamed<T: Shared>(name: &'static str) -> Layout {
    Layout { name, ..T::layout() }
}

fn shaders() -> Vec<Shader> {
    let others = [
        particles::gpu::shader(PAGE_BLOCKS, &Customs::of([ForceDef::wgsl("return velocity;")].iter())),
        contact::gpu::shader(),
        crate::kernel::with_impulse_log(contact::gpu::shader()),
        contact::carry::shader(),
        render::unpack::soft_shader(),
        render::unpack::particle_shader(),
        soft::transfer::shader(),
        Shader {
            layouts: vec![
                renamed::<Block>("ParticleBlock"),
                renamed::<Point>("SoftPoint"),
                renamed::<Frame>("SoftFrame"),
            ],
            ..Shader::new("host").file(ParticleBuffer::WGSL).file(SoftBuffers::WGSL)
        },
        render::rigid::shader(),
        render::particles::shader(PAGE_BLOCKS),
        render::soft::shader(),
        render::lines::shader(),
        render::glow::shader(PAGE_BLOCKS),
        render::trails::shader(PAGE_BLOCKS),
        render::occlusion::shader(false),
        render::occlusion::shader(true),
        render::splats::shader(PAGE_BLOCKS, false),
        render::splats::shader(PAGE_BLOCKS, true),
        render::post::shader(false),
        render::post::shader(true),
    ];
    let liquid = [false, true].into_iter().flat_map(|multisampled| render::liquid::shaders(PAGE_BLOCKS, multisampled));
    #[cfg(feature = "viewer")]
    let others = others.into_iter().chain(render::overlays::shaders());
    others.into_iter().chain(soft::gpu::shaders()).chain(render::smoke::shaders(PAGE_BLOCKS)).chain(liquid).collect()
}

#[test]
#[ignore = "needs an adapter; scripts/test runs this"]
fn the_doctor_finds_every_kernel_sound_and_names_the_stage_of_one_that_is_not() {
    let (gpu, checks) = (crate::Gpu::new().unwrap(), crate::lab::Check::all());
    let mut findings = Vec::from_iter(checks.iter().map(|check| check.run(&gpu).unwrap()));
    findings.iter().for_each(|finding| assert!(finding.is_sound(), "{finding:?}"));
    let simulating = [particles::gpu::shader(PAGE_BLOCKS, &Customs::default()), contact::gpu::shader()];
    for entry in simulating.into_iter().chain(soft::gpu::shaders()).flat_map(|shader| validated(&shader).0.entry_points)
    {
        assert!(
            findings.iter().flat_map(|finding| &finding.kernels).any(|run| run.kernel == entry.name),
            "{}",
            entry.name
        );
    }

    let water = checks.iter().position(|check| check.name == "water").unwrap();
    findings[water] = checks[water].run_changed(&gpu, &["emitter0.liquid.cohesion=1".parse().unwrap()]).unwrap();
    let suspects = findings[water].suspects(&findings);
    assert!(!findings[water].is_sound() && suspects.iter().any(|own| own.stage == "push_liquid"), "{suspects:?}");
    assert!(suspects.iter().all(|own| own.stage != "step_particles"));
}

/// With no capability beyond WebGPU's own.
fn validated(shader: &Shader) -> (Module, ModuleInfo) {
    let source = &shader.source;
    let module =
        naga::front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::SHADER_FLOAT16_IN_FLOAT32).validate(&module);
    (module, info.unwrap_or_else(|error| panic!("{}: {}", shader.name, error.emit_to_string(source))))
}

#[test]
fn every_shader_file_is_in_a_shader() {
    fn visit(path: &std::path::Path, shaders: &[Shader]) -> usize {
        if path.is_dir() {
            return path.read_dir().unwrap().map(|entry| visit(&entry.unwrap().path(), shaders)).sum();
        }
        let text = std::fs::read_to_string(path).unwrap();
        assert!(shaders.iter().any(|shader| shader.source.contains(&text)), "{} is not tested", path.display());
        1
    }
    assert!(visit(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders").as_ref(), &shaders()) > 0);
}

#[test]
fn every_shader_translates_to_spirv_msl_and_hlsl() {
    for shader in shaders() {
        let (module, info) = validated(&shader);
        assert!(!spv::write_vec(&module, &info, &spv::Options::default(), None).unwrap().is_empty());

        let options = msl::Options { lang_version: (2, 2), ..Default::default() };
        let (_, metal) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        assert!(metal.entry_point_names.iter().all(Result::is_ok), "{}", shader.name);

        let (mut text, options, pipeline) = (String::new(), hlsl::Options::default(), hlsl::PipelineOptions::default());
        let direct = hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None).unwrap();
        assert!(direct.entry_point_names.iter().all(Result::is_ok), "{}", shader.name);
    }
}

#[test]
fn every_shared_struct_is_laid_out_as_in_rust() {
    for shader in shaders() {
        let (module, _) = validated(&shader);
        for layout in &shader.layouts {
            let declared = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some(layout.name)).unwrap().1;
            let TypeInner::Struct { members, span } = &declared.inner else { panic!("{} is no struct", layout.name) };
            let size = |member: &naga::StructMember| module.types[member.ty].inner.size(module.to_ctx()) as usize;
            let in_wgsl: Vec<_> =
                members.iter().map(|m| (m.name.as_deref().unwrap(), m.offset as usize, size(m))).collect();
            let in_rust: Vec<_> = layout.fields.iter().map(|field| (field.name, field.offset, field.size)).collect();
            assert_eq!((in_wgsl, *span as usize), (in_rust, layout.size), "{}", layout.name);
        }
    }
}

#[test]
fn no_kernel_needs_more_than_webgpu_guarantees() {
    let limits = wgpu::Limits::default();
    for shader in shaders() {
        let (module, info) = validated(&shader);
        for (index, entry) in module.entry_points.iter().enumerate() {
            let globals =
                module.global_variables.iter().filter(|(handle, _)| !info.get_entry_point(index)[*handle].is_empty());
            let (mut buffers, mut shared_bytes) = (0, 0);
            for (_, global) in globals {
                match global.space {
                    naga::AddressSpace::Storage { .. } => buffers += 1,
                    naga::AddressSpace::WorkGroup => {
                        shared_bytes += module.types[global.ty].inner.size(module.to_ctx())
                    }
                    _ => {}
                }
            }
            assert!(buffers <= limits.max_storage_buffers_per_shader_stage, "{}", entry.name);
            assert!(shared_bytes <= limits.max_compute_workgroup_storage_size, "{}", entry.name);
            assert!(entry.workgroup_size.iter().product::<u32>() <= limits.max_compute_invocations_per_workgroup);
        }
    }
}

#[test]
#[ignore = "needs Node and its `webgpu` package; scripts/test installs them and runs this"]
fn every_shader_compiles_in_chrome() {
    let folder = tempfile::tempdir().unwrap();
    let write = |(number, shader): (usize, &Shader)| {
        let path = folder.path().join(format!("{number} {}.wgsl", shader.name));
        std::fs::write(&path, &shader.source).map(|()| path).unwrap()
    };
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/chrome/compile.mjs");
    let compile =
        |files: &[std::path::PathBuf]| std::process::Command::new("node").arg(script).args(files).output().unwrap();
    let all = compile(&shaders().iter().enumerate().map(write).collect::<Vec<_>>());
    assert!(all.status.success(), "{}", String::from_utf8_lossy(&all.stderr));

    let divergent = "@compute @workgroup_size(8) fn f(@builtin(local_invocation_index) i: u32) { if i == 0u { workgroupBarrier(); } }";
    let refusal = compile(&[write((0, &Shader::new("divergent").file(divergent)))]);
    assert!(!refusal.status.success() && String::from_utf8_lossy(&refusal.stderr).contains("uniform control flow"));
}
