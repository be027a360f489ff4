//! An order of things in which each aligned run of 2ⁿ is compact in space, so that a tree over them needs no links.

use glam::Vec3;

use super::Aabb;

/// Orders things, given with their centres, by recursive splits along the longest axis.
pub fn bisect<T: Ord>(things: &mut [(Vec3, T)]) {
    if things.len() > 4 {
        let axis = Aabb::of(things.iter().map(|(center, _)| *center)).size().max_position();
        let middle = things.len().next_power_of_two() / 2;
        things.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]).then(a.1.cmp(&b.1)));
        let (low, high) = things.split_at_mut(middle);
        bisect(low);
        bisect(high);
    }
}
