//! Hands out ranges of a pool, and takes them back.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ranges {
    /// In order, and never touching each other or `end`.
    free: Vec<Range<usize>>,
    end: usize,
}

impl Ranges {
    /// The first gap that fits, or else new room at the end.
    pub fn allocate(&mut self, len: usize) -> Range<usize> {
        let Some(index) = self.free.iter().position(|gap| gap.len() >= len) else {
            self.end += len;
            return self.end - len..self.end;
        };
        let start = self.free[index].start;
        self.free[index].start += len;
        if self.free[index].is_empty() {
            self.free.remove(index);
        }
        start..start + len
    }

    pub fn free(&mut self, mut range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        let mut index = self.free.partition_point(|gap| gap.start < range.start);
        if self.free.get(index).is_some_and(|next| next.start == range.end) {
            range.end = self.free.remove(index).end;
        }
        if index > 0 && self.free[index - 1].end == range.start {
            index -= 1;
            range.start = self.free.remove(index).start;
        }
        if range.end == self.end {
            self.end = range.start;
        } else {
            self.free.insert(index, range);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn ranges_never_overlap_and_all_come_back(edits in prop::collection::vec((0..20usize, any::<bool>()), 0..80)) {
            let (mut ranges, mut held) = (Ranges::default(), Vec::<Range<usize>>::new());
            for (size, frees) in edits {
                if frees && !held.is_empty() {
                    ranges.free(held.swap_remove(size % held.len()));
                } else {
                    let new = ranges.allocate(size);
                    prop_assert_eq!(new.len(), size);
                    prop_assert!(held.iter().all(|old| old.start.max(new.start) >= old.end.min(new.end)));
                    held.push(new);
                }
            }
            held.into_iter().for_each(|range| ranges.free(range));
            prop_assert_eq!((ranges.end, ranges.free.len()), (0, 0));
        }
    }
}
