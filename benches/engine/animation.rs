//! What tracks and characters add to a step.

use pliant::glam::Vec3;
use pliant::{Backend, BodyDef, Clip, Deformation, TrackDef, Value, World};

use crate::race::{Bench, race, start, step};

/// Small things that touch nothing, so that the step itself is short beside what the tracks add.
const THINGS: &str = "
    world = { gravity = [0, 0, 0], sleep = false }
    [body]
    name = 'box'
    shape = { kind = 'box', size = 0.2 }
    motion = 'kinematic'
    velocity = [0, 0.1, 0]
    repeat = { count = [200, 1, 1], spacing = [2, 0, 0] }
    [emitter]
    name = 'spray'
    count = 8
    rate = 1
    collides = false
    repeat = { count = [200, 1, 1], spacing = [2, 0, 0] }
    [soft]
    name = 'cord'
    shape = { kind = 'rope', from = [0, 0, 0], to = [1, 0, 0], points = 2 }
    stiffness = 1
    collides = false
    repeat = { count = [100, 1, 1], spacing = [2, 0, 0] }";

/// A thousand, each of whose values changes in every step.
fn thousand_tracks() -> Vec<TrackDef> {
    let mut tracks = Vec::new();
    let mut add = |family: &str, copies: u32, key: &str, ends: [Value; 2]| {
        let track = |copy| TrackDef::new(format!("{family}#{copy}.{key}"), [0.0, 100.0].into_iter().zip(ends.clone()));
        tracks.extend((0..copies).map(track));
    };
    add("box", 200, "position.1", [0.into(), 10.into()]);
    add("box", 200, "color", ["#000000".into(), "#ffffff".into()]);
    add("box", 100, "friction", [0.1.into(), 0.9.into()]);
    add("spray", 200, "velocity", [[0, 1, 0].into(), [1, 5, 0].into()]);
    add("spray", 200, "rate", [1.into(), 2.into()]);
    add("cord", 100, "stiffness", [1.into(), 2.into()]);
    tracks
}

/// The median time of a step without the `tracks`, and what they add to it (ms). The wait for the device is left out, since its time on
/// a software adapter would drown the difference.
fn added_by(tracks: Vec<TrackDef>, backend: &Backend) -> [f64; 2] {
    let mut worlds = [(); 2].map(|()| start(THINGS, backend.clone()));
    tracks.into_iter().for_each(|track| _ = worlds[1].add_track(track).unwrap());
    let (mut times, rounds) = ([Vec::new(), Vec::new()], if backend.gpu().is_some() { 200 } else { 2000 });
    for which in (0..rounds).map(|round| round / 20 % 2) {
        let begun = std::time::Instant::now();
        worlds[which].step().unwrap();
        times[which].push(begun.elapsed().as_secs_f64() * 1e3);
        worlds[which].wait().unwrap();
    }
    let [without, with] = times.map(|mut times| *times.select_nth_unstable_by(rounds / 4, f64::total_cmp).1);
    [without, with - without]
}

pub fn tracks(bench: &mut Bench) {
    let all = thousand_tracks();
    let key = |track: &TrackDef| track.path.split_once('.').map(|(_, key)| key.to_owned());
    for alike in all.chunk_by(|a, b| key(a) == key(b)) {
        let each = 1e3 * added_by(alike.to_vec(), &Backend::CPU)[1] / alike.len() as f64;
        println!("  {:58} {each:9.3} µs", format!("a track like {}", alike[0].path));
    }
    for backend in [Backend::CPU].into_iter().chain(bench.gpu.clone().map(Backend::Gpu)) {
        let [without, added] = added_by(all.clone(), &backend);
        println!("  {:58} {without:9.3} ms", format!("a step with no tracks, on the {} path", backend.name()));
        bench.target("what all 1,000 add (ms)", added, ..=0.2);
    }
}

/// A world of one body, and a particle, for which the body's tree must be written.
fn alone(body: BodyDef) -> World {
    let mut world = start("emitter = { count = 1, position = [9, 0, 0] }", Backend::CPU);
    world.add_body(body).unwrap();
    world
}

pub fn posing(bench: &mut Bench) {
    let clip = Clip::figure("dance", 1.7, 190).unwrap();
    let poses: Vec<Vec<Vec3>> = (0..8).map(|step| clip.vertices_at(f64::from(step) / 60.0)).collect();
    let triangles = clip.mesh().triangles().len();
    println!("  {triangles} triangles, and four joints to a vertex");
    let def = BodyDef::playing(clip);
    let mut posed = alone(BodyDef { deformation: Some(Deformation::Program), ..def.clone() });
    let (mut still, mut playing) = (alone(BodyDef { clip_speed: 0.0, ..def.clone() }), alone(def));
    let id = posed.bodies().next().unwrap().0;
    let mut hand_in = || {
        posed.set_vertices(id, &poses[posed.steps() as usize % poses.len()]).unwrap();
        step(&mut posed);
    };
    let [still, playing, _] = race(
        400,
        [
            ("a step with the clip stopped", &mut || step(&mut still)),
            ("playing", &mut || step(&mut playing)),
            ("with a program's vertices", &mut hand_in),
        ],
    );
    bench.target("posing and refitting, for 50,000 triangles (ms)", (playing - still) * 5e4 / triangles as f64, ..=1.0);
}
