//! The buffers for a program that draws with its own shaders.

use pliant::glam::{Vec2, Vec3};
use pliant::{Backend, Unpacker, wgpu};

use crate::harness::*;

fn read<T: bytemuck::Pod>(buffer: &wgpu::Buffer) -> Vec<T> {
    let (sender, receiver) = std::sync::mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(gpu().device(), gpu().queue(), &buffer.slice(..), move |bytes| {
        sender.send(bytes.unwrap().to_vec()).unwrap();
    });
    gpu().wait().map(|()| bytemuck::pod_collect_to_vec(&receiver.recv().unwrap())).unwrap()
}

fn both_paths() -> [Backend; 2] {
    [Backend::CPU, Backend::Gpu(gpu().clone())]
}

tests!(
    mod gpu {
        fn a_soft_body_has_normals_indices_and_uvs_between_two_steps() {
            let ball = "[[soft]]\nshape = { kind = 'sphere', radius = 0.5 }\nvelocity = [60, 0, 0]\nsupport = 'shape-rotating'";
            let sheet = "[[soft]]\nshape = { kind = 'sheet', size = 2, resolution = 5 }\nposition = [0, 9, 0]\ntexture = { pattern = 'dots' }";
            let rope = "[[soft]]\nshape = { kind = 'rope', from = [0, -9, 0], to = [1, -9, 0], points = 4 }";
            for backend in both_paths() {
                let (mut world, mut unpacker) =
                    (start(&backend, &[WEIGHTLESS, ball, sheet, rope]), Unpacker::new(gpu()));
                unpacker.remember(world.run(0.05)).and_then(|()| world.step()).unwrap();
                unpacker.set_lag(0.25);
                let meshes =
                    Vec::from_iter(world.soft_bodies().into_iter().map(|id| unpacker.soft(&mut world, id).unwrap()));
                let vertices = |index: usize| read::<[f32; 8]>(&meshes[index].vertices);
                let (ball, center) = (vertices(0), Vec3::X * 3.75);
                ball.iter()
                    .for_each(|own| near(Vec3::from_slice(own), center + 0.5 * Vec3::from_slice(&own[3..]), 0.02));
                let faces = read::<[u32; 3]>(&meshes[0].indices)
                    .into_iter()
                    .map(|face| face.map(|own| Vec3::from_slice(&ball[own as usize]) - center));
                near(faces.map(|[a, b, c]| a.cross(b).dot(c) / 6.0).sum::<f32>(), world.first_soft().volume, 1e-3);
                for own in vertices(1) {
                    near(Vec3::from_slice(&own[3..]), Vec3::Y, 1e-5);
                    assert!(
                        ((Vec2::from_slice(&own[6..]) - 0.5).abs() * 2.0)
                            .abs_diff_eq(Vec2::new(own[0], own[2]).abs(), 1e-4),
                        "{own:?}"
                    );
                }
                assert_eq!(
                    (meshes[2].topology, meshes[2].vertex_count, meshes[2].index_count),
                    (wgpu::PrimitiveTopology::LineList, 4, 6)
                );
            }
        }

        fn a_particle_has_its_size_age_and_lifetime() {
            let spray = "[[emitter]]\ncount = 100\nrate = 100\nlifetime = 2\nlifetime_variance = 0.5\nradius = 0.1\nsize_variance = 0.5\n\
                velocity = [0, 3, 0]\ncone = 40";
            for backend in both_paths() {
                let mut world = start(&backend, &[WEIGHTLESS, "[[emitter]]\ncount = 20", spray]);
                let id = world.run(0.5).emitters()[1];
                let instances = read::<[f32; 12]>(&Unpacker::new(gpu()).particles(&mut world, id).unwrap()[0].buffer);
                let (living, wanted) =
                    (Vec::from_iter(instances.iter().filter(|own| own[3] > 0.0)), world.emitter(id).unwrap());
                assert_eq!(living.len(), wanted.particles().count());
                for (own, particle) in living.iter().zip(wanted.particles()) {
                    near(Vec3::from_slice(&own[..]), particle.position, 1e-6);
                    near(Vec3::from_slice(&own[4..]), particle.velocity, 1e-6);
                    near(Vec3::new(own[3], own[7], 0.0), Vec3::new(particle.radius, particle.age, 0.0), 1e-6);
                }
                let dying = living.iter().filter(|own| own[7] + 1.5 > own[8]).count();
                let first = living.len() as u64;
                world.run(1.5);
                let left = world.emitter(id).unwrap().particles().filter(|particle| particle.number < first).count();
                assert!(dying > 5 && left + dying == living.len(), "{dying} {left}");
            }
        }
    }
);
