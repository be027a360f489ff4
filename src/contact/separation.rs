//! Which of some boxes that move a little at a time overlap another, without a search among them all at every step.
//!
//! Space is cut by planes through the gaps, as in a k-d tree, into a cell for each box or group of boxes that no plane parts. For as
//! long as each stays in its cell, only the groups need be searched.

use crate::geometry::{Aabb, Octree};

/// Space is partitioned anew after no fewer than this many searches, since that costs more than one.
const SEARCHES_PER_PARTITION: u32 = 16;

/// At most how many soft bodies may touch in a step. The GPU path has a plan for each, whose dispatches are sized to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crowd(u32);

impl Crowd {
    pub const NONE: Self = Self(0);
    pub const ANY: Self = Self(u32::MAX);
    const SIZES: [Self; 3] = [Self::NONE, Self(16), Self(256)];

    /// Those that are worth a plan of their own, among so many bodies.
    pub fn smaller_than(body_count: usize) -> impl Iterator<Item = Self> {
        Self::SIZES.into_iter().filter(move |size| 2 * size.0 as usize <= body_count)
    }

    pub fn of(near_count: usize, body_count: usize) -> Self {
        Self::smaller_than(body_count).find(|size| size.0 as usize >= near_count).unwrap_or(Self::ANY)
    }

    pub fn at_most(self, count: u32) -> u32 {
        self.0.min(count)
    }
}

impl Default for Crowd {
    fn default() -> Self {
        Self::ANY
    }
}

#[derive(Default)]
pub struct Separation {
    /// One for each box. No two meet, unless they are the same.
    cells: Vec<Aabb>,
    /// The boxes that share theirs.
    grouped: Vec<usize>,
    searches_left: u32,
}

/// Those of `items` whose boxes overlap that of another of them.
fn search(boxes: &[Aabb], items: impl Iterator<Item = usize> + Clone) -> Vec<usize> {
    let own = Vec::from_iter(items.clone().map(|item| boxes[item]));
    let tree = Octree::new(&own);
    let is_near = |&(index, _): &(usize, usize)| {
        let mut is_near = false;
        tree.overlapping(&own[index], |other| is_near |= other != index);
        is_near
    };
    items.enumerate().filter(is_near).map(|(_, item)| item).collect()
}

/// Sorts `items` along `axis`. Of the gaps that no box crosses, gives the one that best halves them: how many come
/// before it, and its middle.
fn gap(boxes: &[Aabb], items: &mut [usize], axis: usize) -> Option<(usize, f32)> {
    items.sort_unstable_by(|&a, &b| boxes[a].min[axis].total_cmp(&boxes[b].min[axis]));
    let mut covered_to = f32::MIN;
    let gaps = items.windows(2).zip(1usize..).filter_map(|(pair, before)| {
        covered_to = covered_to.max(boxes[pair[0]].max[axis]);
        let next = boxes[pair[1]].min[axis];
        (covered_to < next).then(|| (before, covered_to.midpoint(next)))
    });
    gaps.min_by_key(|(before, _)| before.abs_diff(items.len() / 2))
}

/// Cuts space through the gaps between the boxes, for as long as there is one. Gives each box's cell, and those that share theirs.
fn partition(boxes: &[Aabb]) -> (Vec<Aabb>, Vec<usize>) {
    let (mut cells, mut grouped, mut items) =
        (vec![Aabb::EMPTY; boxes.len()], Vec::new(), Vec::from_iter(0..boxes.len()));
    let mut uncut = vec![(Aabb::EVERYTHING, items.as_mut_slice())];
    while let Some((cell, items)) = uncut.pop() {
        // Things mostly fall, so y is cut last.
        let Some((axis, (before, at))) = [0, 2, 1].into_iter().find_map(|axis| Some((axis, gap(boxes, items, axis)?)))
        else {
            items.iter().for_each(|&item| cells[item] = cell);
            grouped.extend(items.iter().filter(|_| items.len() > 1));
            continue;
        };
        let (mut low, mut high) = (cell, cell);
        low.max[axis] = at;
        high.min[axis] = at.next_up();
        uncut.extend([low, high].into_iter().zip(<[_; 2]>::from(items.split_at_mut(before))));
    }
    grouped.sort_unstable();
    (cells, grouped)
}

impl Separation {
    /// The indices of the boxes that overlap another, in order. The answer does not depend on earlier calls; the time does.
    pub fn near(&mut self, boxes: &[Aabb]) -> Vec<usize> {
        if !boxes.iter().all(|bounds| bounds.size().is_finite()) {
            return Vec::from_iter(0..boxes.len());
        }
        if boxes.len() == self.cells.len() && self.cells.iter().zip(boxes).all(|(cell, bounds)| cell.contains(bounds)) {
            return search(boxes, self.grouped.iter().copied());
        }
        self.searches_left = self.searches_left.saturating_sub(1);
        if self.searches_left == 0 {
            (self.cells, self.grouped) = partition(boxes);
            self.searches_left = SEARCHES_PER_PARTITION;
        }
        search(boxes, 0..boxes.len())
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;

    #[test]
    fn a_box_is_near_just_when_it_overlaps_another() {
        let (mut cells, mut answers) = (Separation::default(), [0; 2]);
        for step in 0..2000 {
            let wandering = |index: u32| {
                let home = Vec3::new((index % 3) as f32, (index / 9) as f32, (index / 3 % 3) as f32) * 2.0;
                let phase = Vec3::new(0.011, 0.017, 0.007) * (step * (1 + index % 4)) as f32 + index as f32;
                Aabb::around(home + phase.map(f32::sin) * 0.8 * (step as f32 * 0.01).sin(), Vec3::splat(0.5))
            };
            let boxes: Vec<_> = (0..27).map(wandering).collect();
            let is_near = |&one: &usize| (0..27).any(|other| other != one && boxes[one].overlaps(&boxes[other]));
            let expected = Vec::from_iter((0..27).filter(is_near));
            assert_eq!(cells.near(&boxes), expected, "step {step}");
            answers[usize::from(expected.is_empty())] += 1;
        }
        assert!(answers.iter().all(|&count| count > 100), "{answers:?}");
    }

    #[test]
    fn a_layer_that_falls_keeps_to_its_cells() {
        let at =
            |index: u32, y: f32| Aabb::around(Vec3::new((index % 8) as f32, y, (index / 8) as f32), Vec3::splat(0.4));
        let (cells, grouped) = partition(&Vec::from_iter((0..64).map(|index| at(index, 0.0))));
        assert!(grouped.is_empty());
        assert!(cells.iter().zip(0..).all(|(cell, index)| cell.contains(&at(index, -100.0))));
    }
}
