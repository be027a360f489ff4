//! How well a world's things keep out of each other, by measures that share no code with the engine.

use pliant::World;
use pliant::glam::{DVec3, Vec3};

/// What is measured, and its figure.
pub type Quality = (&'static str, f64);

/// Calls `visit` with each pair whose boxes overlap.
fn near_pairs<T>(items: &mut [T], bounds: impl Fn(&T) -> [Vec3; 2], mut visit: impl FnMut(&T, &T)) {
    items.sort_by(|a, b| bounds(a)[0].x.total_cmp(&bounds(b)[0].x));
    let boxes = Vec::from_iter(items.iter().map(bounds));
    for (first, [min, max]) in boxes.iter().enumerate() {
        for second in (first + 1..boxes.len()).take_while(|&second| boxes[second][0].x <= max.x) {
            if boxes[second][0].cmple(*max).all() && boxes[second][1].cmpge(*min).all() {
                visit(&items[first], &items[second]);
            }
        }
    }
}

pub fn grain_overlap(world: &mut World) -> Quality {
    let mut grains = Vec::from_iter(world.emitter(world.emitters()[0]).unwrap().particles());
    let mut depths = Vec::new();
    near_pairs(
        &mut grains,
        |grain| [grain.position - grain.radius, grain.position + grain.radius],
        |a, b| depths.push(f64::from(a.radius + b.radius - a.position.distance(b.position))),
    );
    depths.retain(|&depth| depth > 0.0);
    ("mm mean overlap", 1e3 * depths.iter().sum::<f64>() / depths.len() as f64)
}

fn is_pierced([a, b, c]: [DVec3; 3], by: [DVec3; 3]) -> bool {
    let is_above = |a: DVec3, b: DVec3, c: DVec3, point: DVec3| (b - a).cross(c - a).dot(point - a) > 0.0;
    (0..3).map(|side| (by[side], by[(side + 1) % 3])).any(|(from, to)| {
        let turns = [(a, b), (b, c), (c, a)].map(|(p, q)| is_above(from, p, q, to));
        is_above(a, b, c, from) != is_above(a, b, c, to) && turns == [turns[0]; 3]
    })
}

pub fn crossings(world: &mut World) -> Quality {
    let mut triangles = Vec::new();
    for id in world.soft_bodies() {
        let body = world.soft(id).unwrap();
        let points = Vec::from_iter(body.points().map(|point| point.position));
        triangles.extend(body.triangles().into_iter().map(|corners| corners.map(|corner| points[corner as usize])));
    }
    let mut count = 0u32;
    near_pairs(
        &mut triangles,
        |&[a, b, c]| [a.min(b).min(c), a.max(b).max(c)],
        |a, b| {
            let are_neighbours = a.iter().any(|corner| b.contains(corner));
            let [a, b] = [a, b].map(|triangle| triangle.map(DVec3::from));
            count += u32::from(!are_neighbours && (is_pierced(a, b) || is_pierced(b, a)));
        },
    );
    ("pairs of triangles cross", count.into())
}

pub fn lowest_point(world: &mut World) -> Quality {
    ("m, the lowest point", world.report().unwrap().soft[0].1.min.y.into())
}

/// A heap that sinks into itself is lower.
pub fn mean_height(world: &mut World) -> Quality {
    let bodies = world.report().unwrap().bodies;
    let heights = Vec::from_iter(bodies.iter().filter(|(_, body)| body.mass > 0.0).map(|(_, body)| body.position.y));
    ("m mean height", f64::from(heights.iter().sum::<f32>()) / heights.len() as f64)
}
