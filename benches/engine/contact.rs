//! How the cost of contact grows, on the CPU path.

use pliant::{Backend, Report};

use crate::race::{Bench, race_in_turns, start, step};

/// A floor, and walls around an area of `wide` by `long` from the origin.
pub fn bin(wide: f32, long: f32) -> String {
    let wall = |normal: [i32; 3], at: [f32; 3]| {
        format!("[[body]]\nshape = {{ kind = 'plane', normal = {normal:?} }}\nposition = {at:?}\n")
    };
    let near = [[0, 1, 0], [1, 0, 0], [0, 0, 1]].map(|normal| wall(normal, [0.0; 3]));
    let far = [[-1, 0, 0], [0, 0, -1]].map(|normal| wall(normal, [wide, 0.0, long]));
    format!("world = {{ air_density = 0, sleep = false }}\n{}{}", near.concat(), far.concat())
}

/// Lets one heap and another ten times as long settle for `steps`, and then races them.
fn scale(bench: &mut Bench, what: &str, steps: u32, scene: impl Fn(u32) -> String) {
    let [mut small, mut large] = [1, 10].map(|times| start(&scene(times), Backend::CPU));
    (0..steps).for_each(|_| [&mut small, &mut large].into_iter().for_each(step));
    let [few, many] = race_in_turns(
        21,
        1,
        [
            ("ten steps of the small heap", &mut || (0..10).for_each(|_| step(&mut small))),
            ("a step of the large one", &mut || step(&mut large)),
        ],
    );
    bench.target(&format!("ten times the {what}"), 10.0 * many / few, ..=13.0);
}

/// 4,000 grains, ten deep, `times` over.
fn sand(times: u32) -> String {
    let (half, count) = (0.4 * times as f32, 4000 * times);
    let keys = format!("count = {count}\nposition = [{half}, 0.8, 0.4]\nspread = [{}, 0.75, 0.38]", half - 0.02);
    format!("{}[[emitter]]\n{keys}\nradius = 0.02\nself_collides = true", bin(2.0 * half, 0.8))
}

/// 27 jellies, three deep, `times` over.
pub fn jellies(times: u32) -> String {
    format!(
        "{}[[soft]]\nshape = {{ kind = 'box', size = 0.5, resolution = 5 }}\nposition = [0.33, 0.35, 0.33]\nrotation = [8, 8, 8]
         repeat = {{ count = [{}, 3, 3], spacing = [0.66, 0.7, 0.66] }}\nsupport = 'shape-rotating'\ndamping = 8",
        bin(1.98 * times as f32, 1.98),
        3 * times
    )
}

pub fn grains(bench: &mut Bench) {
    scale(bench, "grains", 75, sand);
}

pub fn heap(bench: &mut Bench) {
    scale(bench, "soft bodies", 75, jellies);
}

/// Each heap is left until it sleeps, and is then raced against a copy that may not.
pub fn sleep(bench: &mut Bench) {
    const MOST_SECONDS: f64 = 60.0;
    for (what, scene) in [("grains", sand(1)), ("jellies", jellies(1) + "\ndrag = 1")] {
        let mut sleeping = start(&scene.replace("sleep = false", "sleep = true"), Backend::CPU);
        let sleeps = |report: Report| {
            report.soft.iter().all(|(_, body)| body.asleep) && report.emitters.iter().all(|(_, emitter)| emitter.asleep)
        };
        while !sleeps(sleeping.report().unwrap()) && sleeping.time() < MOST_SECONDS {
            (0..30).for_each(|_| step(&mut sleeping));
        }
        println!("  the {what} have had {} s to settle", sleeping.time());
        let mut waking = start(&scene, Backend::CPU);
        waking.restore(&sleeping.snapshot().unwrap()).unwrap();
        let [asleep, awake] =
            race_in_turns(40, 10, [("asleep", &mut || step(&mut sleeping)), ("awake", &mut || step(&mut waking))]);
        bench.target(&format!("{what} asleep over awake"), asleep / awake, ..=0.05);
    }
}

/// A tenth of the particles lie on 1,000 tiles or on a plane. The rest drift in the 10 m above.
pub fn colliders(bench: &mut Bench) {
    let particles = "[[emitter]]\ncount = 100_000\nposition = [19.5, 0.011, 12]\nspread = [19.5, 0, 12]
                     [[emitter]]\ncount = 900_000\nposition = [19.5, 5.05, 12]\nspread = [19.5, 5, 12]\ngravity_scale = 0\nvelocity = [0.1, 0, 0]";
    let tiles = "shape = { kind = 'box', size = 1 }\nposition = [0, -0.5, 0]\nmotion = 'static'\nrepeat = { count = [40, 1, 25], spacing = [1, 0, 1] }";
    for backend in [Backend::CPU].into_iter().chain(bench.gpu.clone().map(Backend::Gpu)) {
        let [mut many, mut one] = [tiles, "shape = 'plane'"]
            .map(|ground| start(&format!("[[body]]\n{ground}\n{particles}"), backend.clone()));
        let [among, over] = race_in_turns(
            30,
            5,
            [("among 1,000 colliders", &mut || step(&mut many)), ("over one plane", &mut || step(&mut one))],
        );
        bench.target(&format!("1,000 colliders over one, {}", backend.name()), among / over, ..=4.0);
    }
}
