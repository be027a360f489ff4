//! The rules and messages that the paths of `--set` and of `World::set` share.

use crate::base::{Invalid, text};

/// The most steps in a path, after the name of its thing.
pub const MAX_STEPS: usize = 16;
/// The first step of a path into `[world]`, and of one into `[camera]`. No thing's name takes their place.
pub const WORLD: &str = "world";
pub const CAMERA: &str = "camera";
/// The first step of a path into `[look]`, unless a thing has that name.
pub const LOOK: &str = "look";
/// The first step of an override of a track, unless a thing has that name.
pub const ANIMATE: &str = "animate";

/// The name of a repeated thing and the number of the copy, if `name` is written as a copy's is: `ball#3`.
pub fn split_copy(name: &str) -> Option<(&str, u32)> {
    let (family, number) = name.rsplit_once('#')?;
    Some((family, number.parse().ok()?))
}

/// The name that all copies of a repeated thing share: `ball` for `ball#3`. Any other name is its own family.
pub fn family(name: &str) -> &str {
    split_copy(name).map_or(name, |(family, _)| family)
}

/// What to offer in place of `name`, which is not among the `known` ones: its family's numbers, or a spelling.
pub fn hint(name: &str, known: &[&str]) -> String {
    let family = family(name);
    let copies = known.iter().filter_map(|known| split_copy(known)).filter(|(of, _)| *of == family);
    match copies.map(|(_, number)| number).max() {
        Some(last) => format!("the copies of `{family}` are `{family}#0` to `{family}#{last}`"),
        None => text::suggest(name, known),
    }
}

pub fn no_thing_named(name: &str, known: &[&str]) -> Invalid {
    Invalid::here(format_args!("nothing is named `{name:.60}`; {}", hint(name, known)))
}

pub fn names_no_key() -> Invalid {
    Invalid::here("names a thing, and must go on to one of its keys")
}

pub fn too_long() -> Invalid {
    Invalid::here("is longer than the path of any key")
}

pub fn no_item(index: usize, count: usize) -> Invalid {
    Invalid::here(format_args!("there is no item {index}: the list has {count}, counted from 0"))
}

pub fn no_item_named(step: &str) -> Invalid {
    Invalid::here(format_args!("there is no `{step:.60}` there; an item of a list goes by its index or its name"))
}

pub fn has_no_parts() -> Invalid {
    Invalid::here("has not been given, so no part of it can be named")
}

pub fn is_structure() -> Invalid {
    Invalid::here("cannot be changed in a running world: it sets a count, a topology or how a thing starts")
}
