//! Springs, ball joints, hinges and tyres, one at a time.

use glam::{Mat3, Vec2, Vec3};

use super::motions::{Jacobian, Motions, Slot};
use super::softness::Softness;
use crate::rigid::body::turn_by;
use crate::rigid::joint::Motor;

/// A spring is explicit, and so loses no energy, while ω²h² is well under the inverse of this. It is implicit, and
/// so stable, from there up.
const IMPLICIT_FROM: f32 = 20.0;
/// A suspension at the end of its travel is this many times as stiff.
const BUMP_STOP: f32 = 50.0;

/// Where a link holds one body, in the world's axes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hold {
    /// From the centre of mass.
    pub arm: Vec3,
    pub axis: Vec3,
    /// Across the axis: a hinge's angle is that between the two bodies' of these.
    pub reference: Vec3,
}

impl Hold {
    pub fn turned(&self, by: glam::Quat) -> Self {
        Self { arm: by * self.arm, axis: by * self.axis, reference: by * self.reference }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Spring {
    /// N/m.
    pub stiffness: f32,
    /// N·s/m.
    pub damping: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Tyre {
    pub suspension: Spring,
    /// How far the suspension is compressed at the start of the step, and how far it can be (m).
    pub compression: f32,
    pub travel: f32,
    /// Out of the ground, forward and sideways.
    pub axes: [Vec3; 3],
    pub friction: f32,
    /// What the engine pushes with, and the most that the brake holds against (N).
    pub drive: f32,
    pub brake: f32,
    pub rolling_resistance: f32,
}

#[derive(Clone, Copy, Debug)]
pub enum Law {
    Spring { spring: Spring, length: f32 },
    Ball,
    Hinge { limits: Option<[f32; 2]>, motor: Option<Motor> },
    Tyre(Tyre),
}

/// What a link applied in its last substep.
#[derive(serde::Serialize, serde::Deserialize)]
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Impulses {
    /// Holding two points together; or, for a spring or a tyre, along each of its own axes (N·s).
    pub linear: Vec3,
    /// Holding two axes in line (N·m·s).
    pub angular: Vec3,
    /// About a hinge's axis: its lower limit, its upper limit and its motor.
    pub axial: Vec3,
}

#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// At the start of the step.
    pub holds: [Hold; 2],
    /// From the first's centre of mass to the second's, at the start of the step.
    pub offset: Vec3,
    pub law: Law,
    pub impulses: Impulses,
}

/// What a pass over the links is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    WarmStart,
    /// Before the bodies move: errors are corrected, and springs act.
    Correct,
    /// After: the speed that correction gave is taken off.
    Relax,
}

/// One link's two bodies in one pass.
struct Sweep<'a> {
    motions: &'a mut Motions,
    slots: [Slot; 2],
    softness: Softness,
    h: f32,
}

impl Sweep<'_> {
    fn speed(&self, along: &Jacobian) -> f32 {
        along.of(&self.motions.velocities, self.slots)
    }

    /// The impulse that changes the speed along `along` by 1.
    fn mass(&self, along: &Jacobian) -> f32 {
        Some(self.motions.coupling(self.slots, along, along).recip()).filter(|mass| mass.is_finite()).unwrap_or(0.0)
    }

    fn set(&mut self, along: &Jacobian, held: &mut f32, total: f32) {
        self.motions.push(self.slots, along, total - std::mem::replace(held, total));
    }

    /// The impulse of a spring that is longer than at rest by `stretch`.
    fn spring(&self, spring: Spring, along: &Jacobian, stretch: f32, held: f32) -> f32 {
        let (mobility, h) = (self.motions.coupling(self.slots, along, along), self.h);
        let implicitness = (spring.stiffness * h * h * mobility * IMPLICIT_FROM).min(1.0);
        let resistance = h * (spring.damping + implicitness * h * spring.stiffness);
        held - (h * spring.stiffness * stretch + resistance * self.speed(along) + held) / (1.0 + resistance * mobility)
    }

    /// The impulses along three rows that change their speeds by given amounts.
    fn masses(&self, rows: &[Jacobian; 3]) -> Mat3 {
        let column =
            |second: Jacobian| Vec3::from_array(rows.map(|first| self.motions.coupling(self.slots, &first, &second)));
        let [x, y, z] = rows.map(column);
        // A direction in which nothing can move gets a made-up mobility, and its impulse then does nothing.
        let scale = (x.x + y.y + z.z).max(1e-30);
        let idle = Vec3::select(Vec3::new(x.x, y.y, z.z).cmpgt(Vec3::ZERO), Vec3::splat(1e-7), Vec3::ONE);
        (Mat3::from_cols(x, y, z) / scale + Mat3::from_diagonal(idle)).inverse() / scale
    }

    /// Drives three errors to zero at once. `held` is along `rows`.
    fn block(&mut self, rows: &[Jacobian; 3], errors: Vec3, held: Vec3) -> Vec3 {
        let speeds = Vec3::from_array(rows.map(|row| self.speed(&row))) + errors * self.softness.bias_rate;
        let total = (held - self.masses(rows) * speeds) * self.softness.mass_scale;
        (0..3).for_each(|index| self.motions.push(self.slots, &rows[index], total[index] - held[index]));
        total
    }

    /// `pivot` is the rows that hold the anchor.
    fn hinge(
        &mut self,
        [first, second]: [Hold; 2],
        pivot: &[Jacobian; 3],
        limits: Option<[f32; 2]>,
        motor: Option<Motor>,
        impulses: &mut Impulses,
    ) {
        // Each twist comes with the push that keeps the anchor still, so it meets the inertia about the anchor.
        // Without that a door rebounds from its stop.
        let (masses, axes) = (self.masses(pivot), [first.reference, first.axis.cross(first.reference), first.axis]);
        let push = |axis| {
            masses * -Vec3::from_array(pivot.map(|row| self.motions.coupling(self.slots, &row, &Jacobian::about(axis))))
        };
        let pushes = axes.map(push);
        let [one, other, about] = [0, 1, 2].map(|index| {
            let Jacobian { linear, angular } = Jacobian::at([first.arm, second.arm], pushes[index]);
            Jacobian { linear, angular: angular.map(|turn| turn + axes[index]) }
        });
        let axial_before = impulses.axial.element_sum();
        if let Some(Motor { speed, torque }) = motor {
            let wanted = impulses.axial.z + (speed - self.speed(&about)) * self.mass(&about);
            self.set(&about, &mut impulses.axial.z, wanted.clamp(-torque * self.h, torque * self.h));
        }
        if let Some([low, high]) = limits {
            // Measured from the middle of the range, so that it wraps as far from both limits as can be.
            let (middle, half_range) =
                (turn_by(first.axis * ((low + high) / 2.0)) * first.reference, (high - low) / 2.0);
            let angle = libm::atan2f(middle.cross(second.reference).dot(first.axis), middle.dot(second.reference));
            for (index, sign) in [(0, 1.0), (1, -1.0)] {
                let room = half_range + angle * sign;
                let softness =
                    if room > 0.0 { Softness { bias_rate: self.h.recip(), mass_scale: 1.0 } } else { self.softness };
                let wanted = impulses.axial[index] * sign
                    - (self.speed(&about) * sign + room * softness.bias_rate) * self.mass(&about);
                self.set(&about, &mut impulses.axial[index], (wanted * softness.mass_scale).max(0.0) * sign);
            }
        }
        let across = Mat3::from_cols(axes[0], axes[1], Vec3::ZERO);
        let (errors, held) =
            (across.transpose_mul_vec3(first.axis.cross(second.axis)), across.transpose_mul_vec3(impulses.angular));
        let total = self.block(&[one, other, Jacobian::about(Vec3::ZERO)], errors, held);
        impulses.angular = across * total;
        impulses.linear += pushes[0] * (total.x - held.x) + pushes[1] * (total.y - held.y);
        impulses.linear += pushes[2] * (impulses.axial.element_sum() - axial_before);
    }

    fn tyre(&mut self, tyre: &Tyre, rows: [Jacobian; 3], pass: Pass, held: &mut Vec3) {
        let [up, forward, sideways] = &rows;
        if pass == Pass::Correct {
            let (mut spring, mut compression) =
                (tyre.suspension, tyre.compression - up.of(&self.motions.moves, self.slots));
            if compression > tyre.travel {
                spring.stiffness *= BUMP_STOP;
                compression += tyre.travel / BUMP_STOP - tyre.travel;
            }
            let total = if compression > 0.0 { self.spring(spring, up, -compression, held.x).max(0.0) } else { 0.0 };
            self.set(up, &mut held.x, total);
        }
        let (drive, brake) = (tyre.drive * self.h, tyre.brake * self.h + tyre.rolling_resistance * held.x);
        let rolling = (held.y - self.speed(forward) * self.mass(forward)).max(drive - brake).min(drive + brake);
        let total = Vec2::new(rolling, held.z - self.speed(sideways) * self.mass(sideways));
        let total = total * (tyre.friction * held.x / total.length()).min(1.0);
        self.set(forward, &mut held.y, total.x);
        self.set(sideways, &mut held.z, total.y);
    }
}

impl Link {
    /// Whether a motor or an engine is at work in it, however slowly.
    pub fn is_driven(&self) -> bool {
        match self.law {
            Law::Hinge { motor: Some(motor), .. } => motor.speed != 0.0 && motor.torque > 0.0,
            Law::Tyre(tyre) => tyre.drive != 0.0,
            _ => false,
        }
    }

    pub fn solve(&mut self, motions: &mut Motions, slots: [Slot; 2], pass: Pass, softness: Softness, h: f32) {
        let moves = slots.map(|slot| motions.moves[slot as usize].map(glam::Vec4::truncate));
        // A tyre stays under its wheel.
        let turn = |side: usize| {
            if let Law::Tyre(_) = self.law {
                self.holds[side]
            } else {
                self.holds[side].turned(motions.turn(slots[side]))
            }
        };
        let holds = [turn(0), turn(1)];
        let gap = self.offset + (moves[1][0] - moves[0][0]) + (holds[1].arm - holds[0].arm);
        let axes = match &self.law {
            Law::Spring { .. } => [gap.normalize_or_zero(), Vec3::ZERO, Vec3::ZERO],
            Law::Tyre(tyre) => tyre.axes,
            Law::Ball | Law::Hinge { .. } => Vec3::AXES,
        };
        let (rows, impulses) = (axes.map(|axis| Jacobian::at(holds.map(|hold| hold.arm), axis)), &mut self.impulses);
        if pass == Pass::WarmStart {
            impulses.angular = impulses.angular.reject_from_normalized(holds[0].axis);
            (0..3).for_each(|index| motions.push(slots, &rows[index], impulses.linear[index]));
            return motions.push(
                slots,
                &Jacobian::about(impulses.angular + holds[0].axis * impulses.axial.element_sum()),
                1.0,
            );
        }
        let mut sweep =
            Sweep { motions, slots, softness: if pass == Pass::Correct { softness } else { Softness::RIGID }, h };
        match self.law {
            Law::Spring { spring, length } if pass == Pass::Correct => {
                let total = sweep.spring(spring, &rows[0], gap.length() - length, impulses.linear.x);
                sweep.set(&rows[0], &mut impulses.linear.x, total);
            }
            Law::Spring { .. } => {}
            Law::Tyre(tyre) => sweep.tyre(&tyre, rows, pass, &mut impulses.linear),
            Law::Ball => impulses.linear = sweep.block(&rows, gap, impulses.linear),
            Law::Hinge { limits, motor } => {
                sweep.hinge(holds, &rows, limits, motor, impulses);
                impulses.linear = sweep.block(&rows, gap, impulses.linear);
            }
        }
    }
}
