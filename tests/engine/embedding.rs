//! What a program that embeds the engine does: edits in mid-run, forces of its own, its own device, and faults.

use pliant::glam::Vec3;
use pliant::{
    Backend, BodyDef, EmitterDef, Error, ForceDef, ForceField, Gpu, Mass, Motion, Scene, Shape, SoftDef, Support, wgpu,
};

use crate::harness::*;

/// A damped spring toward the origin, pushed along y by the time.
#[derive(Debug)]
struct Tether;

impl ForceField for Tether {
    fn wgsl(&self) -> String {
        "return -4.0 * position * vec3f(1.0, 0.0, 0.0) - velocity * vec3f(0.0, 0.0, 1.0) + vec3f(0.0, time, 0.0);"
            .to_owned()
    }

    fn acceleration(&self, position: Vec3, velocity: Vec3, time: f32) -> Vec3 {
        Vec3::new(-4.0 * position.x, time, -velocity.z)
    }
}

/// Not a number beyond x = 5, once 0.2 s have passed.
#[derive(Debug)]
struct Poison;

impl ForceField for Poison {
    fn wgsl(&self) -> String {
        "return vec3f(bitcast<f32>(select(0u, 0x7fc00000u, position.x > 5.0 && time > 0.2)));".to_owned()
    }

    fn acceleration(&self, position: Vec3, _: Vec3, time: f32) -> Vec3 {
        if position.x > 5.0 && time > 0.2 { Vec3::NAN } else { Vec3::ZERO }
    }
}

fn own_device(limits: wgpu::Limits) -> (wgpu::Device, pliant::Result<Gpu>) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let wanted = wgpu::DeviceDescriptor {
        required_limits: limits.or_worse_values_from(&adapter.limits()),
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).unwrap();
    let gpu = Gpu::from_device(&adapter, &device, &queue);
    (device, gpu)
}

tests!(
    mod both {
        fn a_force_of_ones_own_acts_on_everything(backend: &Backend) {
            let keys = "position = [1, 0, 0], velocity = [0, 0, 1], collides = false";
            let things = format!(
                "emitter = {{ count = 1, {keys} }}\nsoft = {{ shape = {BALL}, support = 'shape-rotating', {keys} }}\nbody = {{ shape = {BALL}, {keys} }}"
            );
            let mut world = start(backend, &[WEIGHTLESS, &things]);
            world.add_force(ForceDef::custom(Tether)).unwrap();
            let expected = [2f64.cos(), 1.0 / 6.0, 1.0 - (-1f64).exp()];
            near(world.run(1.0).first_emitter().center, expected, 0.005);
            near(world.first_soft().center, expected, 0.02);
            near(world.state("body0").position, expected, 0.005);
        }

        fn what_turns_non_finite_is_stopped_and_named_and_the_rest_go_on(backend: &Backend) {
            let pair = "repeat = { count = [2, 1, 1], spacing = [10, 0, 0] }";
            let things = format!(
                "[[body]]\nname = 'crate'\nshape = {CUBE}\nposition = [0, 1.5, 0]\nmass = 1\n{pair}
                 [[soft]]\nname = 'jelly'\nshape = {CUBE}\nposition = [0, 0.5, 0]\nmass = 9\nsupport = 'shape-rotating'\n{pair}
                 [[soft]]\nname = 'solid'\nshape = {BALL}\nposition = [0, 0.5, 3]\nsupport = {{ method = 'tetrahedra', resolution = 3 }}\n{pair}
                 [[emitter]]\nname = 'sand'\ncount = 20\nradius = 0.03\nspread = 0.1\nposition = [0, 0.2, -0.6]\npushes = true\nself_collides = true\n{pair}"
            );
            let [mut poisoned, mut sound] = [(); 2].map(|()| start(backend, &[FLOOR, &things]));
            poisoned.add_force(ForceDef::custom(Poison)).unwrap();
            let [report, wanted] = [&mut poisoned, &mut sound].map(|world| world.run(0.5).report().unwrap());
            let named: Vec<_> = report.warnings.iter().filter_map(|warning| warning.split('`').nth(1)).collect();
            assert_eq!(named, ["crate#1", "sand#1", "jelly#1", "solid#1"]);
            assert!(report.soft.iter().all(|(_, soft)| soft.center.is_finite()) && report.soft[1].1.max_speed == 0.0);
            near(report.soft[0].1.center, wanted.soft[0].1.center, 0.01);
            near(poisoned.state("crate#0").position, sound.state("crate#0").position, 0.01);
            assert_eq!(poisoned.state("crate#1").position, poisoned.run(0.1).state("crate#1").position);
        }

        fn particles_are_fired_here_and_now_and_the_oldest_give_way(backend: &Backend) {
            let mut world = start(
                backend,
                &[WEIGHTLESS, "emitter = [{ count = 10, on_demand = true, position = [5, 5, 5] }, { rate = 10 }]"],
            );
            let [gun, tap] = world.emitters()[..] else { panic!() };
            assert_eq!(world.run(0.1).first_emitter().born, 0);
            world
                .emit(gun, 7, Vec3::X, Vec3::Y)
                .and(world.emit(gun, 0, Vec3::Y, Vec3::Y))
                .and(world.emit(gun, 6, Vec3::Z, Vec3::ZERO))
                .unwrap();
            world.emit(tap, 3, Vec3::ONE, Vec3::ZERO).unwrap();
            let born: Vec<_> = world.run(0.5).emitter(gun).unwrap().particles().collect();
            assert!(born.iter().map(|particle| particle.number).eq(3..13));
            born.iter().for_each(|particle| {
                near(particle.position, if particle.number < 7 { [1.0, 0.5, 0.0] } else { [0.0, 0.0, 1.0] }, 1e-5)
            });
            let fired = world
                .emitter(tap)
                .unwrap()
                .particles()
                .map(|particle| particle.position == Vec3::ONE)
                .collect::<Vec<_>>();
            assert_eq!(fired, [false, false, true, true, true, false, false, false, false, false]);
        }

        fn things_are_changed_in_mid_run_and_keep_their_state(backend: &Backend) {
            let things = format!(
                "emitter.rate = 10\nsoft = {{ shape = {BALL}, stiffness = 0.01, damping = 20, position = [3, 0, 0], support = 'pressure-gas' }}"
            );
            let mut world = start(
                backend,
                &[WEIGHTLESS, &things, &body("ball", BALL, "mass = 1; velocity = [0, 1, 0]; position = [-3, 0, 0]")],
            );
            let (tap, jelly, ball) = (world.emitters()[0], world.soft_bodies()[0], world.id("ball"));
            let volume = world.run(0.45).first_soft().volume;
            world
                .set_emitter(tap, EmitterDef { spawn_delay: 0.01, ..world.emitter_def(tap).unwrap().clone() })
                .unwrap();
            let gas = Support::PressureGas(pliant::support::Gas { volume_ratio: Some(2.0), ..Default::default() });
            world.set_soft(jelly, SoftDef { support: vec![gas], ..world.soft_def(jelly).unwrap().clone() }).unwrap();
            world.set_body(ball, BodyDef { mass: Mass::Total(4.0), ..world.body_def(ball).unwrap().clone() }).unwrap();
            world.apply_impulse(ball, Vec3::Y * 4.0, None).unwrap();
            assert_eq!(world.run(0.5).first_emitter().alive, 5 + 51);
            near(world.first_soft().volume / volume, 2.0, 0.05);
            near(world.state("ball").position.y, 0.45 + 1.0, 1e-4);
            let refusal =
                world.set_soft(jelly, SoftDef { shape: Shape::sphere(2.0), ..world.soft_def(jelly).unwrap().clone() });
            assert!(refusal.unwrap_err().to_string().starts_with("shape: cannot be changed"));
            world.remove_soft(jelly).unwrap();
            assert!(matches!(world.set_soft(jelly, SoftDef::default()), Err(Error::StaleHandle)));
        }

        fn an_attached_point_follows_its_body_until_it_is_freed(backend: &Backend) {
            let mut world =
                start(backend, &[VACUUM, &format!("soft = {{ shape = {BALL}, support = 'shape-rotating' }}")]);
            let hook = BodyDef {
                motion: Some(Motion::Kinematic),
                position: Vec3::Y * 3.0,
                velocity: Vec3::Y,
                ..BodyDef::default()
            };
            let (hook, jelly) = (world.add_body(hook).unwrap(), world.soft_bodies()[0]);
            let point = |world: &mut pliant::World| world.soft(jelly).unwrap().points().nth(5).unwrap().position;
            let first = point(&mut world);
            world.attach(jelly, 5, hook).unwrap();
            near(point(world.run(0.5)) - first, [0.0, 0.5, 0.0], 0.01);
            world.detach(jelly, hook).unwrap();
            assert!(world.run(0.5).first_soft().velocity.y < -2.0);
        }

        fn a_reading_is_of_the_step_at_which_it_began(backend: &Backend) {
            let mut world = crate::snapshots::everything(backend);
            let (sand, cloth) = (world.emitters()[1], world.soft_bodies()[2]);
            let (particles, points) = (world.run(0.1).read_emitter(sand).unwrap(), world.read_soft(cloth).unwrap());
            let then: (Vec<_>, Vec<_>) =
                (world.emitter(sand).unwrap().particles().collect(), world.soft(cloth).unwrap().points().collect());
            world.run(0.1).remove_soft(cloth).and_then(|()| world.wait()).unwrap();
            assert!(particles.is_ready() && !world.is_busy() && points.step() == 6);
            assert_eq!((particles.finish().unwrap(), points.finish().unwrap()), then);
        }
    }

    mod plain {
        fn a_mistake_in_wgsl_is_at_the_users_own_line() {
            for (code, line, hint) in [
                ("'''\nlet a = 1.0;\nreturn positoin;\n'''", 5, "positoin"),
                ("'''let a = 1.0;\nreturn a;'''", 4, "vec3f"),
                ("'return tables[0];'", 3, "tables"),
                ("'return position; } fn more() {'", 3, "one function"),
                (&format!("'return position{};'", " + position".repeat(900)), 3, "split it"),
            ] {
                let Err(Error::Scene(error)) = Scene::parse(&format!("[force]\nkind = 'wgsl'\ncode = {code}"), &[])
                else {
                    panic!("{code}")
                };
                assert!(
                    error.line == Some(line) && error.problem.contains(hint) && error.key.ends_with("code"),
                    "{error}"
                );
            }
            let mut world = Scene::parse("emitter.forces = { kind = 'wgsl', code = 'return position;' }", &[])
                .unwrap()
                .build()
                .unwrap();
            assert!(world.needs_gpu() && world.step().unwrap_err().is_bad_input());
        }
    }

    mod gpu {
        fn a_programs_own_device_with_default_limits_gives_the_same_bits() {
            let own = own_device(wgpu::Limits::default()).1.unwrap();
            let [own, ours] = [own, gpu().clone()]
                .map(|gpu| crate::snapshots::everything(&Backend::Gpu(gpu)).run(0.1).hash().unwrap());
            assert_eq!(own, ours);
            let refusal = own_device(wgpu::Limits::downlevel_defaults()).1.unwrap_err();
            assert!(refusal.to_string().contains("max_storage_buffers_per_shader_stage"));
        }

        fn a_lost_device_is_an_error_and_never_zeros() {
            let (device, own) = own_device(wgpu::Limits::default());
            device.on_uncaptured_error(std::sync::Arc::new(drop));
            for gpu in [own.unwrap(), Gpu::new().unwrap()] {
                let mut world = crate::snapshots::everything(&Backend::Gpu(gpu.clone()));
                world.run(0.05);
                gpu.device().destroy();
                assert!(matches!(world.step().and_then(|()| world.report()), Err(Error::Gpu(_))));
                assert!(
                    world.snapshot().is_err() && world.set_backend(Backend::CPU).and_then(|()| world.step()).is_err()
                );
            }
        }
    }
);
