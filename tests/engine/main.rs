//! The engine from outside: its physics on both paths, its scenes, its pictures and its command line.
//!
//! A test that needs an adapter or a display shows as ignored where there is none. With `CI` set it runs, and fails.

#[macro_use]
mod harness;

mod assemblies;
mod characters;
mod cloth;
mod commands;
mod control;
mod events;
mod queries;
mod saved_games;
mod shapes;
mod unpacking;

mod contact;
mod coupling;
mod crowds;
mod edits;
mod effects;
mod embedding;
mod hashes;
mod holding;
mod joints;
mod laboratory;
mod liquids;
mod looks;
mod materials;
mod mechanisms;
mod meshes;
mod outputs;
mod particles;
mod paths;
mod pictures;
mod playing;
mod random;
mod rigid;
mod scenes;
mod settings;
mod sleep;
mod sliders;
mod snapshots;
mod soft;
mod space;
mod stacks;
mod strict;
mod studies;
mod support;
mod surfaces;
mod switches;
mod tearing;
mod tracks;
mod turning;
mod vehicles;
mod window;

fn main() -> std::process::ExitCode {
    let groups = [
        commands::tests,
        outputs::tests,
        particles::tests,
        paths::tests,
        pictures::tests,
        playing::tests,
        effects::tests,
        looks::tests,
        sliders::tests,
        control::tests,
        events::tests,
        queries::tests,
        saved_games::tests,
        shapes::tests,
        unpacking::tests,
        studies::tests,
        surfaces::tests,
        rigid::tests,
        joints::tests,
        mechanisms::tests,
        assemblies::tests,
        stacks::tests,
        turning::tests,
        vehicles::tests,
        space::tests,
        scenes::tests,
        settings::tests,
        soft::tests,
        support::tests,
        materials::tests,
        tearing::tests,
        cloth::tests,
        contact::tests,
        coupling::tests,
        holding::tests,
        crowds::tests,
        liquids::tests,
        strict::tests,
        sleep::tests,
        meshes::tests,
        window::tests,
        embedding::tests,
        edits::tests,
        tracks::tests,
        switches::tests,
        characters::tests,
        laboratory::tests,
        random::tests,
        snapshots::tests,
        snapshots::versions::tests,
        hashes::tests,
    ];
    let arguments = libtest_mimic::Arguments::from_args();
    let trials = harness::choose(groups.iter().flat_map(|tests| tests()).collect(), &arguments);
    libtest_mimic::run(&arguments, trials).exit_code()
}
