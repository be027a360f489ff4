//! A human figure and its clips, made from a table of bones. It faces +z, and its left is +x.

use std::f32::consts::TAU;

use glam::{Mat4, Quat, Vec3, Vec4};

use super::channel::{Channel, Interpolation, Property};
use super::rig::{BoundVertex, Node, Rig};
use super::{Clip, ClipChoice};
use crate::base::Invalid;
use crate::geometry::{Limb, Recipe, TriMesh};

/// Of the bones below (m).
const HEIGHT: f32 = 1.7;
/// The width of the fillets between limbs (m).
const FILLET: f32 = 0.035;
/// A bone's weight on a vertex falls by a factor of e for each of these (m) that it is farther than the nearest.
const FALLOFF: f32 = 0.018;
const KEYS_A_SECOND: f32 = 60.0;

/// A limb, which turns about its first end.
struct Bone {
    parent: Option<usize>,
    limb: Limb,
}

const HIPS: usize = 0;
const WAIST: usize = 1;
const CHEST: usize = 2;
const NECK: usize = 3;
/// Each side has these from its `SIDES` on.
const SIDES: [usize; 2] = [5, 12];
const UPPER_ARM: usize = 1;
const FOREARM: usize = 2;
const THIGH: usize = 4;
const SHIN: usize = 5;
const FOOT: usize = 6;

fn bones() -> Vec<Bone> {
    let bone = |parent, from: [f32; 3], to: [f32; 3], radii| Bone {
        parent,
        limb: Limb { ends: [from.into(), to.into()], radii },
    };
    let mut bones = vec![
        bone(None, [0.0, 0.93, 0.0], [0.0, 1.03, 0.0], [0.118, 0.092]),
        bone(Some(HIPS), [0.0, 1.03, 0.0], [0.0, 1.17, 0.0], [0.092, 0.1]),
        bone(Some(WAIST), [0.0, 1.17, 0.0], [0.0, 1.29, 0.01], [0.1, 0.115]),
        bone(Some(CHEST), [0.0, 1.38, 0.0], [0.0, 1.52, 0.005], [0.044, 0.038]),
        bone(Some(NECK), [0.0, 1.555, 0.02], [0.0, 1.61, 0.005], [0.068, 0.09]),
    ];
    for (first, x) in SIDES.into_iter().zip([1.0, -1.0]) {
        bones.extend([
            bone(Some(CHEST), [0.05 * x, 1.34, 0.0], [0.165 * x, 1.365, 0.0], [0.062, 0.048]),
            bone(Some(first), [0.165 * x, 1.365, 0.0], [0.41 * x, 1.25, 0.0], [0.046, 0.035]),
            bone(Some(first + UPPER_ARM), [0.41 * x, 1.25, 0.0], [0.63 * x, 1.15, 0.0], [0.036, 0.024]),
            bone(Some(first + FOREARM), [0.65 * x, 1.14, 0.0], [0.745 * x, 1.095, 0.0], [0.03, 0.022]),
            bone(Some(HIPS), [0.078 * x, 0.89, 0.0], [0.1 * x, 0.49, 0.01], [0.082, 0.05]),
            bone(Some(first + THIGH), [0.1 * x, 0.49, 0.01], [0.11 * x, 0.09, -0.01], [0.052, 0.031]),
            bone(Some(first + SHIN), [0.11 * x, 0.045, -0.02], [0.125 * x, 0.028, 0.125], [0.042, 0.028]),
        ]);
    }
    bones
}

/// A vertex follows the nearest bone, and those that are joined to that.
fn bind(bones: &[Bone], position: Vec3) -> BoundVertex {
    let distance = |bone: usize| bones[bone].limb.distance(position);
    let mut order = Vec::from_iter(0..bones.len());
    order.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
    let nearest = order[0];
    order.retain(|&bone| bone == nearest || bones[bone].parent == Some(nearest) || bones[nearest].parent == Some(bone));
    let weight =
        |place| order.get(place).map_or(0.0, |&bone| libm::expf((distance(nearest) - distance(bone)) / FALLOFF));
    let weights = Vec4::from_array(std::array::from_fn(weight));
    BoundVertex {
        position: position.extend(1.0),
        joints: std::array::from_fn(|place| order.get(place).map_or(0, |&bone| bone as u32)),
        weights: (weights / weights.element_sum()).into(),
    }
}

/// How far the hips are from their place (m), and each bone's angles (rad) about z, then x, then y.
struct Stance {
    shift: Vec3,
    angles: Vec<Vec3>,
}

impl Stance {
    /// Sets a bone of the left side (0), or its mirror image on the right (1).
    fn turn(&mut self, side: usize, bone: usize, angles: [f32; 3]) {
        self.angles[SIDES[side] + bone] = Vec3::from(angles) * [Vec3::ONE, Vec3::new(1.0, -1.0, -1.0)][side];
    }

    /// Bends a knee by twice `angle`, which keeps the foot level and under the hip, and swings the leg ahead and aside.
    fn bend_leg(&mut self, side: usize, angle: f32, ahead: f32, aside: f32) {
        self.turn(side, THIGH, [-angle - ahead, 0.0, aside]);
        self.turn(side, SHIN, [2.0 * angle, 0.0, 0.0]);
        self.turn(side, FOOT, [-angle, 0.0, -aside]);
    }
}

/// From 0 at `start` to 1 at `end`, smoothly.
fn ramp(time: f32, start: f32, end: f32) -> f32 {
    let u = ((time - start) / (end - start)).clamp(0.0, 1.0);
    u * u * (3.0 - 2.0 * u)
}

/// From the hip to the sole (m).
const LEG: f32 = 0.82;

/// Two sways from side to side, and then two turns on one foot.
fn dance(time: f32, stance: &mut Stance) {
    let turning = ramp(time, 2.0, 2.7) - ramp(time, 4.6, 5.4);
    let sway = libm::sinf(TAU * time / 1.5) * (1.0 - turning);
    let crouch = 0.2 * sway * sway;
    stance.shift = Vec3::new(0.11 * sway, LEG * (libm::cosf(crouch) - 1.0) + 0.03 * turning, 0.0);
    stance.angles[HIPS] = Vec3::new(0.0, 2.0 * TAU * ramp(time, 2.2, 5.2) + 0.5 * sway, 0.12 * sway);
    stance.angles[WAIST] = Vec3::new(-0.08 * turning, -0.3 * sway, -0.14 * sway);
    stance.angles[CHEST] = Vec3::new(-0.06 * turning, -0.2 * sway, -0.1 * sway);
    stance.angles[NECK] = Vec3::new(-0.1 * turning, 0.0, 0.14 * sway);
    for (side, sign) in [1.0, -1.0].into_iter().enumerate() {
        let (lean, lifted) = (sign * sway, turning * side as f32);
        stance.turn(
            side,
            UPPER_ARM,
            [0.0, -0.25 + 0.2 * lean, 0.15 - 0.6 * lean + (1.25 - 0.9 * side as f32) * turning],
        );
        stance.turn(side, FOREARM, [0.0, -0.3, 0.3 - 0.3 * lean + (0.6 - 0.7 * side as f32) * turning]);
        stance.bend_leg(side, crouch + 0.5 * lifted, 0.0, -0.25 * lean - 0.09 * (turning - lifted));
    }
}

/// One stride, on the spot. Its feet match the ground at 1.2 m/s.
fn walk(time: f32, stance: &mut Stance) {
    let (swing, passing) = libm::sincosf(TAU * time);
    stance.shift = Vec3::Y * LEG * (libm::cosf(0.36 * swing) - 1.0);
    stance.angles[HIPS] = Vec3::new(0.03, -0.12 * swing, 0.0);
    stance.angles[CHEST] = Vec3::new(0.0, 0.22 * swing, 0.0);
    for (side, sign) in [1.0, -1.0].into_iter().enumerate() {
        stance.bend_leg(side, 0.45 * (sign * passing).max(0.0).powi(2), 0.36 * sign * swing, -0.03);
        stance.turn(side, UPPER_ARM, [0.4 * sign * swing, 0.0, -0.92]);
        stance.turn(side, FOREARM, [0.0, -0.35, 0.0]);
    }
}

type Choreography = fn(f32, &mut Stance);

/// Each one's name and length (s).
const CLIPS: [(&str, f32, Choreography); 2] = [("dance", 6.0, dance), ("walk", 1.0, walk)];

fn channels(nodes: &[Node], duration: f32, choreography: Choreography) -> Vec<Channel> {
    let times = Vec::from_iter((0..=(duration * KEYS_A_SECOND) as u32).map(|key| key as f32 / KEYS_A_SECOND));
    let stances = Vec::from_iter(times.iter().map(|&time| {
        let mut stance = Stance { shift: Vec3::ZERO, angles: vec![Vec3::ZERO; nodes.len()] };
        choreography(time, &mut stance);
        stance
    }));
    let channel = |node, property, value: &dyn Fn(&Stance) -> Vec4| Channel {
        node,
        property,
        interpolation: Interpolation::Linear,
        times: times.clone(),
        values: stances.iter().map(value).collect(),
    };
    let about = |axis: usize, angles: Vec3| {
        let (sin, cos) = libm::sincosf(angles[axis] / 2.0);
        Quat::from_vec4((Vec3::AXES[axis] * sin).extend(cos))
    };
    let rotation = |angles: Vec3| Vec4::from(about(1, angles) * about(0, angles) * about(2, angles));
    let turns = (0..nodes.len()).map(|node| channel(node, Property::Rotation, &|stance| rotation(stance.angles[node])));
    let shift = |stance: &Stance| (nodes[HIPS].translation + stance.shift).extend(0.0);
    turns.chain([channel(HIPS, Property::Translation, &shift)]).collect()
}

impl Clip {
    /// A human figure that stands on y = 0 and faces +z, with the clip `dance` or `walk`. Its surface is found on a grid of
    /// `resolution` cells along its `height` (m).
    pub fn figure(choice: impl Into<ClipChoice>, height: f32, resolution: u32) -> Result<Self, Invalid> {
        Recipe::Figure { height, resolution, clip: None, clip_speed: 1.0 }.validate()?;
        let index = choice.into().find(&CLIPS.map(|(name, ..)| name));
        let (_, duration, choreography) =
            CLIPS[index.map_err(|problem| Invalid::new("clip", format!("a figure {problem}")))?];
        let bones = bones();
        let mesh = TriMesh::blob(&Vec::from_iter(bones.iter().map(|bone| bone.limb)), FILLET, resolution)?;
        let pivot = |bone: usize| bones[bone].limb.ends[0];
        let node = |bone: usize| Node {
            translation: pivot(bone) - bones[bone].parent.map_or(Vec3::ZERO, pivot),
            scale: Vec3::ONE,
            ..Node::default()
        };
        let rig = Rig {
            nodes: (0..bones.len()).map(node).collect(),
            tree: bones.iter().map(|bone| bone.parent).enumerate().collect(),
            joints: (0..bones.len()).map(|bone| (bone, Mat4::from_translation(-pivot(bone)))).collect(),
            vertices: mesh.vertices.iter().map(|&vertex| bind(&bones, vertex)).collect(),
            further_influences: Vec::new(),
            morphs: Vec::new(),
            scale: Vec3::splat(height / HEIGHT),
        };
        let channels = channels(&rig.nodes, duration, choreography);
        Self::new(rig, mesh.triangles, channels)
    }
}
