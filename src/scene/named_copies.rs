//! Finds the copies of repeated things that the rest of a scene depends on.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Scene;
use super::things::{Def, Thing};
use crate::base::setting::path::split_copy;
use crate::geometry::Repeat;

#[derive(Default)]
pub struct NamedCopies<'a> {
    /// By the name of what is repeated, the highest number that must remain.
    highest: FxHashMap<&'a str, u32>,
    /// The soft bodies whose grids cannot change.
    fixed: FxHashSet<&'a str>,
}

/// The number of a thing's last copy, or the number in its own name.
fn last_number(thing: &Thing) -> u32 {
    let own = split_copy(&thing.named.name).map_or(0, |(_, number)| number);
    thing.repeat.map_or(own, |repeat| repeat.copies() - 1)
}

impl<'a> NamedCopies<'a> {
    pub fn of(scene: &'a Scene) -> Self {
        let repeated = scene.things.iter().filter_map(|thing| Some((thing.named.name.as_str(), thing.repeat?)));
        let grids: FxHashMap<&str, Repeat> = repeated.collect();
        let mut named = Self::default();
        let center = scene.world.region.as_ref().and_then(|region| region.center.body());
        scene.followed_names().map(|(_, name)| name).chain(center).for_each(|name| named.keep_copy(name));
        for path in scene.tracks().map(|track| track.path.as_str()) {
            path.match_indices('.').for_each(|(dot, _)| named.keep_copy(&path[..dot]));
        }

        // Pairs of a soft body and a body that are pinned copy to copy, and so must come out with the same grid.
        let mut pinned_pairs = Vec::new();
        for thing in &scene.things {
            let own = thing.named.name.as_str();
            let bodies = thing.def.named_bodies();
            let (families, singles): (Vec<_>, Vec<_>) = bodies.into_iter().partition(|name| grids.contains_key(name));
            singles.into_iter().for_each(|name| named.keep_copy(name));
            let has_own_grid = |family: &&str| thing.repeat.is_some_and(|repeat| repeat.count == grids[family].count);
            if matches!(thing.def, Def::Soft(..)) && families.iter().all(has_own_grid) {
                pinned_pairs.extend(families.into_iter().map(|family| [own, family]));
            } else if !families.is_empty() {
                families.into_iter().for_each(|family| named.keep(family, last_number(thing)));
                named.fixed.extend(matches!(thing.def, Def::Soft(..)).then_some(own));
            }
        }
        named.equalize(&pinned_pairs);
        named
    }

    fn keep_copy(&mut self, name: &'a str) {
        if let Some((family, number)) = split_copy(name) {
            self.keep(family, number);
        }
    }

    fn keep(&mut self, family: &'a str, number: u32) {
        self.highest.insert(family, number.max(self.highest(family)));
    }

    /// Raises both families of each pair to the higher of their two numbers, until nothing changes.
    fn equalize(&mut self, pairs: &[[&'a str; 2]]) {
        let mut is_settled = false;
        while !is_settled {
            is_settled = true;
            for &[first, second] in pairs {
                is_settled &= self.highest(first) == self.highest(second);
                self.keep(first, self.highest(second));
                self.keep(second, self.highest(first));
            }
        }
    }

    /// The highest number among the copies of `family` that must remain. The first always does.
    pub fn highest(&self, family: &str) -> u32 {
        self.highest.get(family).copied().unwrap_or(0)
    }

    /// Whether the copies of `family` are pinned to those of another grid, so that it can have neither more nor fewer.
    pub fn is_fixed(&self, family: &str) -> bool {
        self.fixed.contains(family)
    }
}
