//! Moves the proxies. Their own contacts and joints get one sweep a substep of projected Gauss-Seidel, warm-started (Catto
//! 2005). The twin of `shaders/contact/proxies.wgsl`.

use glam::{Quat, Vec3, Vec4};

use super::impulse::ProxyAccumulator;
use crate::contact::Contacts;
use crate::contact::records::{ConstraintRow, Proxy, ProxyConstraint};
use crate::kernel::StepUniforms;
use crate::rigid::ProxyImpulse;

/// The row's Jacobian, times a relative linear motion and the two angular ones.
fn along_row(row: &ConstraintRow, linear: Vec3, first: Vec4, second: Vec4) -> f32 {
    row.linear.dot(linear) + row.second_angular.dot(second.truncate()) - row.first_angular.dot(first.truncate())
}

fn solve_constraint(constraint: &ProxyConstraint, proxies: &mut [Proxy], rows: &mut [ConstraintRow], h: f32) {
    let mut a = proxies[constraint.first as usize];
    let mut b = proxies[constraint.second as usize];
    let mut normal_impulse = 0.0;
    for row in &mut rows[constraint.first_row as usize..][..constraint.row_count as usize] {
        let only_pushes = row.lower == 0.0 && row.upper > 0.0;
        let mut gap = 0.0;
        if only_pushes {
            gap = (row.gap + along_row(row, (b.moved - a.moved).truncate(), a.turned, b.turned)).max(0.0);
        }
        let ((a_velocity, a_spin), (b_velocity, b_spin)) = (a.projected_motion(), b.projected_motion());
        let error = along_row(row, b_velocity - a_velocity, a_spin, b_spin) + gap / h - row.speed;
        let friction = row.friction * normal_impulse;
        let total = (row.impulse - row.mass * error).max(row.lower - friction).min(row.upper + friction);
        let change = total - std::mem::replace(&mut row.impulse, total);
        a.apply_constraint_impulse(row.linear * -change, row.first_angular * -change);
        b.apply_constraint_impulse(row.linear * change, row.second_angular * change);
        normal_impulse += if only_pushes { total } else { 0.0 };
    }
    proxies[constraint.first as usize] = a;
    proxies[constraint.second as usize] = b;
}

/// Gives a proxy what its contacts with points add up to.
fn apply_contact_impulse(proxy: &mut Proxy, ProxyAccumulator { linear, angular, .. }: ProxyAccumulator, h: f32) {
    let angular = angular + proxy.resist_rolling(linear);
    proxy.impulse = linear.extend(0.0);
    proxy.angular_impulse = angular.extend(0.0);
    let (last_velocity, last_spin) = proxy.last_motion(h);
    proxy.impulse.w = proxy.half_work(last_velocity, last_spin);
    proxy.contact_velocity = (linear * proxy.inverse_mass).extend(0.0);
    proxy.contact_spin = proxy.apply_inverse_inertia(angular);
    proxy.velocity += proxy.contact_velocity.truncate();
    proxy.spin += proxy.contact_spin;
    proxy.pending_velocity = proxy.contact_velocity.truncate();
    proxy.pending_spin = proxy.contact_spin.truncate();
}

/// Shares a proxy's impulse of the substep before `substep` among the rigid substeps that this overlaps.
fn record_impulse(rigid_impulses: &mut [ProxyImpulse], proxy: &Proxy, substep: u32, substeps: u32) {
    // Times are in units of a step over `substeps * rigid_substeps`, in which both kinds of substep are whole.
    let rigid_substeps = rigid_impulses.len() as u32;
    let (start, end) = ((substep - 1) * rigid_substeps, substep * rigid_substeps);
    for index in start / substeps..=(end - 1) / substeps {
        let share = (end.min((index + 1) * substeps) - start.max(index * substeps)) as f32 / rigid_substeps as f32;
        let [linear, angular] = &mut rigid_impulses[index as usize];
        *linear += proxy.impulse * share;
        *angular += proxy.angular_impulse * share;
    }
}

/// Moves a proxy through a substep, and gives it the next one's acceleration and warm start.
fn move_proxy(proxy: &mut Proxy, h: f32) {
    proxy.center += proxy.velocity * h;
    proxy.moved += proxy.velocity.extend(0.0) * h;
    proxy.rotation = (Quat::from_vec4((proxy.spin * (0.5 * h)).with_w(1.0)) * proxy.rotation).normalize();
    proxy.turned += proxy.spin * h;
    proxy.velocity += proxy.acceleration * h + proxy.constraint_velocity.truncate();
    proxy.spin += proxy.angular_acceleration * h + proxy.constraint_spin;
}

impl Contacts {
    /// Ends the substep before `substep` for the proxies, if there is one, and accelerates them for `substep`.
    pub fn advance_proxies(&mut self, uniforms: &StepUniforms, substep: u32) {
        if substep == 0 {
            return;
        }
        let (proxies, h) = (&mut self.proxies, uniforms.h);
        for (proxy, sum) in proxies.records.iter_mut().zip(&mut self.cpu.solver.proxy_sums) {
            apply_contact_impulse(proxy, std::mem::take(sum), h);
        }
        proxies.react(|proxy| [&mut proxy.contact_velocity, &mut proxy.contact_spin]);
        for constraint in &proxies.constraints {
            solve_constraint(constraint, &mut proxies.records, &mut proxies.rows, h);
        }
        proxies.react(|proxy| [&mut proxy.constraint_velocity, &mut proxy.constraint_spin]);
        // The engaged proxies come first, after the one that stands for all that is static.
        let rigid_impulses = proxies.impulses.chunks_mut(uniforms.offsets.rigid_substeps as usize);
        for (proxy, rigid_impulses) in proxies.records[1..].iter_mut().zip(rigid_impulses) {
            proxy.impulse.w += proxy.half_work(proxy.velocity, proxy.spin);
            record_impulse(rigid_impulses, proxy, substep, uniforms.substeps);
        }
        proxies.records.iter_mut().for_each(|proxy| move_proxy(proxy, h));
    }
}
