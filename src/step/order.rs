//! The whole order of a step, on both paths. A step runs the first five lists in turn, and the third once for each substep. It
//! leaves out the stages that the world has no need of.

use super::stage::{HostStage, Stage};
use super::stages::*;

/// On the CPU, whichever path the points take.
pub const BEGIN: &[HostStage] = &[FIND_RIGID_CONTACTS, MAKE_PROXIES, UPDATE_COLLIDERS, CARRY_PINS, SCHEDULE_BIRTHS];

/// These see the substep as 0.
pub const BEFORE_SUBSTEPS: &[Stage] =
    &[RELEASE_GRAINS, REFIT_AHEAD, FIND_CONTACTS, NOTE_POSITIONS, STEP_LONE_SOFT_BODIES];

/// A substep is: accelerate, solve springs and support, solve contacts, collide with what cannot be pushed, and move. To
/// save dispatches, an `ADVANCE` stage does the last two of the previous substep, and then the first of this one. So when
/// contacts are measured, positions are those of the substep's start, and velocities hold all but contact.
pub const EACH_SUBSTEP: &[Stage] = &[
    FIND_CONTACTS_AGAIN,
    ADVANCE_SOFT_BODIES,
    ADVANCE_GRAINS_AND_PROXIES,
    SORT_LIQUID,
    WEIGH_LIQUID,
    PUSH_LIQUID,
    PREVENT_CROSSINGS,
    MEASURE_CONTACTS,
    SOLVE_CONTACTS,
];

/// These see the substep as one past the final one, which the two `FINISH` stages end.
pub const AFTER_SUBSTEPS: &[Stage] = &[
    FINISH_SOFT_BODIES,
    FINISH_GRAINS_AND_PROXIES,
    PREVENT_FINAL_CROSSINGS,
    REFIT_BEHIND,
    STEP_PARTICLES,
    STEP_RELATIVES,
    RECORD_TRAILS,
    NOTE_TEARS,
];

/// On the CPU, in `World::finish_step`.
pub const FINISH: &[HostStage] = &[SOLVE_RIGID_BODIES];

/// Not part of a step. These run alone, with no time passing, when a new emitter or `World::emit` has births due at once.
pub const BIRTHS_BETWEEN_STEPS: &[Stage] = &[RELEASE_GRAINS, STEP_PARTICLES, STEP_RELATIVES, RECORD_TRAILS];

/// Holds the manual's table against the lists. `PLIANT_REWRITE=1` rewrites it.
#[test]
fn the_manual_lists_the_stages() {
    const HEADER: &str = "| When | Stage | What it does |\n|---|---|---|\n";
    let on_host = |stages: &[HostStage]| Vec::from_iter(stages.iter().map(|stage| (stage.name, stage.about)));
    let on_path = |stages: &[Stage]| Vec::from_iter(stages.iter().map(|stage| (stage.name, stage.about)));
    let lists = [
        ("first, on the CPU", on_host(BEGIN)),
        ("before the substeps", on_path(BEFORE_SUBSTEPS)),
        ("in each substep", on_path(EACH_SUBSTEP)),
        ("after the substeps", on_path(AFTER_SUBSTEPS)),
        ("last, on the CPU", on_host(FINISH)),
    ];
    let mut table = HEADER.to_owned();
    for (when, stages) in lists {
        for (index, (name, about)) in stages.into_iter().enumerate() {
            table += &format!("| {} | `{name}` | {about} |\n", if index == 0 { when } else { "" });
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/architecture.md");
    let page = std::fs::read_to_string(path).unwrap();
    let start = page.find(HEADER).expect("docs/architecture.md has a table of the stages");
    let end = start + page[start..].find("\n\n").unwrap() + 1;
    if std::env::var_os("PLIANT_REWRITE").is_some() {
        return std::fs::write(path, [&page[..start], &table, &page[end..]].concat()).unwrap();
    }
    assert_eq!(&page[start..end], table, "the table is stale: run `PLIANT_REWRITE=1 cargo test --lib the_manual`");
}
