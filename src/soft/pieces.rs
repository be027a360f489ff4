//! Damps each piece of a body that has torn apart toward its own rigid motion, after the step. Toward that of the whole body, one piece
//! would hold another back.
//!
//! The twin of `shaders/soft/pieces.wgsl`.

use glam::{Vec2, Vec4};

use super::cpu::motion::{fit_motion, motion_terms};
use super::cpu::points::{Points, Sums, rows};
use super::cpu::solver::MethodSolver;
use super::records::Span;
use super::support::method::{Action, Kernel, MethodInstance, Pass, When};
use super::topology::Topology;
use crate::gpu::shader::wgsl;
use crate::gpu::{Arena, Quad};
use crate::lanes::*;

pub const KERNEL: Kernel = Kernel {
    after_step: damp_pieces,
    ..Kernel::new("pieces", |shader| shader.file(wgsl!("soft/pieces.wgsl")), &["damp_pieces"], |_| ())
};

/// None if it is in one piece. Its table starts with a `Span` of slots for each piece, whose first spare number is 1 over that
/// piece's share of the mass.
pub fn instantiate(topology: &Topology) -> Option<MethodInstance> {
    let mut pieces = Some(topology.pieces()).filter(|pieces| pieces.len() > 1)?;
    pieces.retain(|slots| slots.len() > 1);
    let mut arena = Arena(vec![Quad::ZERO; pieces.len()]);
    for (index, slots) in pieces.iter().enumerate() {
        let share: f64 = slots.iter().map(|&slot| f64::from(topology.rest()[slot as usize].w)).sum();
        let span = Span { spare: Vec2::X / share as f32, ..Span::new(arena.extend(slots), slots.len()) };
        arena.0[index] = bytemuck::cast(span);
    }
    let pass = Pass { entry: "damp_pieces", groups: pieces.len() as u32, when: When::AfterStep };
    let action = Action::Passes(&KERNEL, vec![pass]);
    Some(MethodInstance { data: arena.0, count: pieces.len() as u32, ..MethodInstance::new(action, Vec4::ZERO) })
}

fn damp_pieces(solver: &mut MethodSolver<'_>) {
    let (context, data) = (solver.context, &solver.method.data);
    for piece in Arena::slice::<Span>(data, 0, solver.method.count) {
        let slots: &[u32] = Arena::slice(data, piece.address, piece.count);
        // A small piece may be far from the origin, which would round its inertia away.
        let (origin, all, rest) =
            (solver.points[slots[0] as usize].position, rows(solver.points), context.topology.rest());
        let sums = with_simd!(context.step.level, simd => {
            let mut sums = Sums::new(simd);
            for first in (0..slots.len()).step_by(LANES) {
                let (slots, has_one) = batch_at(simd, slots, first);
                let mut points = Points::gather(simd, slots.map(|&slot| &all[slot as usize]));
                points.position = points.position - origin;
                let shares = F::load_array(simd, slots.map(|&slot| rest[slot as usize].w)) * piece.spare.x;
                motion_terms(&mut sums, &points, shares.only(has_one), V3::zero(simd));
            }
            sums.total()
        });
        let motion = fit_motion(context.body, sums, context.step.uniforms);
        for &slot in slots.iter().take_while(|_| !motion.has_diverged) {
            let point = &mut solver.points[slot as usize];
            let rigid = motion.spin.cross(point.position - origin - motion.center) + motion.velocity;
            if point.inverse_mass > 0.0 {
                point.velocity += (rigid - point.velocity) * context.body.damping;
            }
        }
    }
}
