//! The workloads in Jolt, through `jolt.cpp`.

use std::ffi::c_void;

use pliant::glam::Vec3;

use crate::workload::{Engine, GAS_ENERGY, SIDE, STIFFNESS, Workload};

#[repr(C)]
struct Soft {
    points: *const Vec3,
    places: *const Vec3,
    springs: *const [u32; 2],
    faces: *const [u32; 3],
    /// Of those four.
    counts: [u32; 4],
    pinned: u32,
    tethers: u32,
    substeps: u32,
    compliance: f32,
    gas: f32,
}

unsafe extern "C" {
    safe fn jolt_new(threads: i32, floor: bool) -> *mut c_void;
    fn jolt_add_boxes(world: *mut c_void, places: *const Vec3, count: u32);
    fn jolt_add_soft(world: *mut c_void, soft: &Soft);
    fn jolt_step(world: *mut c_void) -> bool;
    fn jolt_points(world: *mut c_void, out: *mut Vec3);
    fn jolt_free(world: *mut c_void);
}

/// `world` is from `jolt_new`, is freed only on drop, and has this many `points`.
struct Jolt {
    world: *mut c_void,
    points: usize,
}

pub fn build(workload: Workload, substeps: u32) -> Box<dyn Engine> {
    let is_cloth = workload.is_cloth();
    let (world, places, model) =
        (jolt_new(rayon::current_num_threads() as i32, !is_cloth), workload.places(), workload.model());
    let soft = Soft {
        points: model.points.as_ptr(),
        places: places.as_ptr(),
        springs: model.springs.as_ptr(),
        faces: model.faces.as_ptr(),
        counts: [model.points.len(), places.len(), model.springs.len(), model.faces.len()].map(|count| count as u32),
        pinned: if is_cloth { SIDE } else { 0 },
        tethers: (workload == Workload::Cloth { tethers: true }).into(),
        substeps,
        compliance: if is_cloth { 0.0 } else { STIFFNESS.recip() },
        gas: if is_cloth { 0.0 } else { GAS_ENERGY },
    };
    // SAFETY: the world is new, and each pointer comes with the length of a vector that outlives the call.
    unsafe {
        if workload.is_rigid() {
            jolt_add_boxes(world, soft.places, soft.counts[1])
        } else {
            jolt_add_soft(world, &soft)
        }
    }
    Box::new(Jolt { world, points: places.len() * model.points.len() })
}

impl Engine for Jolt {
    fn step(&mut self) {
        // SAFETY: the world is alive.
        assert!(unsafe { jolt_step(self.world) }, "Jolt ran out of room for contacts");
    }

    fn points(&mut self) -> Vec<Vec3> {
        let mut points = vec![Vec3::ZERO; self.points];
        // SAFETY: the world is alive, and writes exactly this many.
        unsafe { jolt_points(self.world, points.as_mut_ptr()) };
        points
    }
}

impl Drop for Jolt {
    fn drop(&mut self) {
        // SAFETY: nothing uses the world after this.
        unsafe { jolt_free(self.world) };
    }
}
