//! A game that has a rigid engine of its own, here Rapier, mirrors its bodies in Pliant as kinematic ones, and is pushed back.
//! Rapier has no net: only Pliant's impulses keep its balls and crates off the ground. It saves `rapier.png`.

use pliant::glam::{Quat, UVec2, Vec3};
use pliant::{BodyDef, BodyId, Color, Gpu, Motion, Renderer, RendererDef, Scene, Shape};
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBody, RigidBodyBuilder, RigidBodyHandle, Vector};

/// A mirror does not give way within a step, so what it touches must be softer than its mass over the step squared.
const NET: &str = "
    look.kind = 'daylight'
    camera = { position = [1.7, 2.9, 2.3], target = [0, 0.95, 0] }
    body = { shape = 'plane' }
    [soft]
    shape = { kind = 'sheet', size = 2.4, resolution = 25 }
    position = [0, 1.3, 0]
    mass = 2
    stiffness = 500
    damping = 20
    texture = { pattern = 'plaid', colors = ['#f7f3ea', '#2d7be8'] }
    texture_repeat = 5
    pins = [{ min = [-9, 0, -9], max = [-1.19, 9, 9] }, { min = [1.19, 0, -9], max = [9, 9, 9] },
            { min = [-9, 0, -9], max = [9, 9, -1.19] }, { min = [-9, 0, 1.19], max = [9, 9, 9] }]";

/// The two engines have different versions of glam, so vectors go between them as arrays.
fn pose_of(body: &RigidBody) -> (Vec3, Quat) {
    (body.translation().to_array().into(), Quat::from_array(body.rotation().to_array()))
}

fn main() -> pliant::Result<()> {
    let scene = Scene::parse(NET, &[])?;
    let (mut world, mut host) = (scene.build()?, PhysicsWorld::new());
    host.insert(RigidBodyBuilder::fixed(), ColliderBuilder::cuboid(9.0, 0.01, 9.0));
    let mut mirrors: Vec<(RigidBodyHandle, BodyId)> = Vec::new();
    for index in 0..6 {
        let (collider, shape, color) = match index % 2 {
            0 => (ColliderBuilder::ball(0.2), Shape::sphere(0.2), [0xee, 0x4d, 0x5a]),
            _ => (ColliderBuilder::cuboid(0.17, 0.17, 0.17), Shape::cuboid(Vec3::splat(0.34)), [0xf5, 0xc4, 0x31]),
        };
        let position = Quat::from_rotation_y(index as f32) * Vec3::new(0.55, 1.6 + 0.1 * index as f32, 0.0);
        let body =
            RigidBodyBuilder::dynamic().translation(Vector::from_array(position.to_array())).angular_damping(2.0);
        let (handle, _) = host.insert(body, collider.mass(8.0));
        let (motion, color) = (Some(Motion::Kinematic), Some(Color(color)));
        mirrors.push((
            handle,
            world.add_body(BodyDef { shape, position, color, motion, report_contacts: true, ..BodyDef::default() })?,
        ));
    }

    // Both engines take 60 steps a second by default.
    for _ in 0..300 {
        host.step();
        for &(handle, mirror) in &mirrors {
            let (position, rotation) = pose_of(&host.bodies[handle]);
            world.move_to(mirror, position, rotation)?;
        }
        world.step()?;
        // On the GPU path the impulses would otherwise come two steps late.
        world.wait()?;
        for &(handle, mirror) in &mirrors {
            let given = world.drain_impulse(mirror)?;
            host.bodies[handle].apply_impulse(Vector::from_array(given.linear.to_array()), true);
            host.bodies[handle].apply_torque_impulse(Vector::from_array(given.angular.to_array()), true);
        }
    }

    for (handle, _) in mirrors {
        let body = &host.bodies[handle];
        println!(
            "Rapier has a body at a height of {:.2} m, at {:.2} m/s",
            body.translation().y,
            body.linvel().length()
        );
    }
    let camera = scene.camera(&mut world)?;
    Renderer::new(&Gpu::new()?, RendererDef::default())
        .picture(&mut world, &camera, UVec2::new(1024, 576))?
        .save_png("rapier.png")?;
    println!("wrote rapier.png");
    Ok(())
}
