//! Puts a scene's emitters after their parents.

use rustc_hash::FxHashMap;

use super::node::{Node, Read};
use super::things::{Def, Thing};
use crate::base::Invalid;
use crate::base::setting::path;
use crate::particles::MAX_GENERATIONS;

/// The key that names a parent.
pub const KEY: &str = "parent.emitter";

/// That of its parent, if it has one.
pub fn name(thing: &Thing) -> Option<&str> {
    if let Def::Emitter(_, names) = &thing.def { names.parent.as_deref() } else { None }
}

/// Moves each parent ahead of its first child, and leaves the order as it is otherwise. It refuses a cycle.
pub fn put_first(things: &mut Vec<Thing>, root: &Node) -> Read<()> {
    if things.iter().all(|thing| name(thing).is_none()) {
        return Ok(());
    }
    let emitters = things.iter().enumerate().filter(|(_, thing)| matches!(thing.def, Def::Emitter(..)));
    let places = FxHashMap::from_iter(emitters.map(|(place, thing)| (thing.named.name.as_str(), place)));
    let (mut order, mut is_placed) = (Vec::new(), vec![false; things.len()]);
    for first in 0..things.len() {
        let mut line = vec![first];
        while let Some((child, name)) = line.last().and_then(|&last| Some((&things[last], name(&things[last])?))) {
            let refuse = |problem: String| child.named.blame(root, Invalid::new(KEY, problem));
            let &parent = places.get(name).or_else(|| places.get(path::family(name))).ok_or_else(|| {
                let mut known = Vec::from_iter(places.keys().copied());
                known.sort_unstable();
                refuse(format!("no emitter is named `{name:.60}`; {}", path::hint(name, &known)))
            })?;
            if let Some(start) = line.iter().position(|&place| place == parent) {
                let names =
                    line[start..].iter().chain([&parent]).map(|&place| format!("`{}`", things[place].named.name));
                return Err(refuse(format!(
                    "makes a cycle of parents: {}",
                    Vec::from_iter(names).join(" is born of ")
                )));
            }
            if line.len() == MAX_GENERATIONS as usize {
                return Err(refuse(format!("makes more than {MAX_GENERATIONS} generations")));
            }
            line.push(parent);
        }
        order.extend(line.into_iter().rev().filter(|&place| !std::mem::replace(&mut is_placed[place], true)));
    }
    *things = order.into_iter().map(|place| things[place].clone()).collect();
    Ok(())
}
