//! What the methods share whose elements push their corners explicitly, and all at once: hexahedra and hinges.
//!
//! Forces are evaluated at x + β·h·v, for a substep h (s). A vibration of angular frequency ω is then stable while
//! ω²·h²·(1 + 2β) < 4. The *lookahead* β damps it, and is 1 if the substeps leave room for that.
//!
//! An element writes an impulse for each of its corners into the scratch, and each node then gathers its own. A sweep in colours would
//! let one element see what another has done, which biases a stiff body's shape.
//!
//! The twin of `shaders/soft/support/explicit.wgsl`.

use glam::{Vec3, Vec4};

use crate::base::sort;
use crate::base::tasks::in_tasks;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Address, Arena};
use crate::lanes::Row;
use crate::soft::cpu::points::rows_mut;
use crate::soft::cpu::solver::MethodSolver;

/// The 4 of the stability limit, less a margin.
const STABILITY: f32 = 3.8;
/// The lookahead leaves room for a body to become this many times as stiff as it is at rest.
const HEADROOM: f32 = 2.0;
const TASK_NODES: usize = 1024;

pub fn declare(shader: Shader) -> Shader {
    shader.constant("STABILITY", STABILITY).file(wgsl!("soft/support/explicit.wgsl"))
}

/// The most that ω²·h² may be at this lookahead.
#[inline(always)]
pub const fn stable_limit(lookahead: f32) -> f32 {
    STABILITY / (1.0 + 2.0 * lookahead)
}

/// The lookahead, from `least` to 1, for a fastest vibration of this ω²·h².
pub fn lookahead(phase_squared: f32, least: f32) -> f32 {
    ((STABILITY / (HEADROOM * phase_squared) - 1.0) / 2.0).clamp(least, 1.0)
}

/// Writes the *corner lists*: where each slot's list starts and the last ends, and then the rows of scratch that each lists.
pub fn push_corner_lists(arena: &mut Arena, slot_count: usize, slots_and_rows: &[[u32; 2]]) -> Address {
    let sorted = sort::by_index(slots_and_rows.iter().copied(), |[slot, _]| *slot);
    let mut words = vec![0; slot_count + 1];
    sorted.iter().for_each(|[slot, _]| words[*slot as usize + 1] += 1);
    words.iter_mut().fold(slot_count as u32 + 1, |start, count| {
        *count += start;
        *count
    });
    words.extend(sorted.iter().map(|[_, row]| row));
    arena.extend(&words)
}

/// Gives each node the `impulses` (N·s) that its corner list names.
pub fn gather_impulses(solver: &mut MethodSolver<'_>, impulses: &[Row]) {
    let lists: &[u32] = bytemuck::cast_slice(&solver.method.data[solver.method.corner_lists as usize..]);
    in_tasks(rows_mut(solver.points), TASK_NODES, &|first, points| {
        for ([position, velocity], ends) in points.iter_mut().zip(lists[first..].windows(2)) {
            let rows = lists[ends[0] as usize..ends[1] as usize].iter();
            let sum = rows.fold(Vec4::ZERO, |sum, &row| sum + Vec4::from_array(impulses[row as usize]));
            *velocity = (Vec4::from_array(*velocity) + sum * Vec3::splat(position[3]).extend(0.0)).to_array();
        }
    });
}
