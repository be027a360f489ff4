//! Breaks the dam of `race.py` with Salva's DFSPH. The arguments are the particles along the column's length, their spacing (m), the
//! steps of 1/60 s and the substeps in each. After each step it prints the time spent so far (s) and every particle's x.

use std::time::{Duration, Instant};

use nalgebra::Vector3;
use salva3d::LiquidWorld;
use salva3d::object::interaction_groups::InteractionGroups;
use salva3d::object::{Boundary, Fluid};
use salva3d::solver::DFSPHSolver;

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1).map(|word| word.parse::<f32>().expect("a number")));
    let [long, spacing, steps, substeps] = arguments[..] else { panic!("it takes four numbers") };
    let (long, mut world) = (long as i32, LiquidWorld::new(<DFSPHSolver>::new(), spacing / 2.0, 2.0, 1.0));
    let (high, wide) = (2 * long, long / 2);
    let cells = (-1..9 * long / 2).flat_map(|x| (-1..high).flat_map(move |y| (-1..=wide).map(move |z| [x, y, z])));
    let is_wall = |&[x, y, z]: &[i32; 3]| x < 0 || y < 0 || z < 0 || z == wide;
    // The walls are only as high as the water gets.
    let is_wetted = |&[x, y, _]: &[i32; 3]| x < 3 * long / 2 || y < long;
    let center = |cell: [i32; 3]| Vector3::from(cell.map(|index| (index as f32 + 0.5) * spacing));
    let water = cells.clone().filter(|cell| !is_wall(cell) && cell[0] < long).map(center).collect();
    let mut water = Fluid::new(water, spacing / 2.0, 1000.0, InteractionGroups::default());
    // Salva would give each particle 0.8 of its cube, and the column would first shrink by a fifth.
    water.volumes.fill(spacing.powi(3));
    let water = world.add_fluid(water);
    let walls = cells.filter(is_wall).filter(is_wetted).map(center).collect();
    world.add_boundary(Boundary::new(walls, InteractionGroups::default()));
    let mut spent = Duration::ZERO;
    for _ in 0..steps as u32 {
        let start = Instant::now();
        (0..substeps as u32).for_each(|_| world.step(1.0 / (60.0 * substeps), &Vector3::new(0.0, -9.81, 0.0)));
        spent += start.elapsed();
        let xs = Vec::from_iter(world.fluids()[water].positions.iter().map(|position| position.x.to_string()));
        println!("{} {}", spent.as_secs_f64(), xs.join(" "));
    }
}
