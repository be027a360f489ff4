//! Parts a surface where its springs have broken.
//!
//! No triangle is cut or dropped. One that has lost two sides goes whole to one bank of the tear, and gets new nodes for the corners that
//! are on the other. One that has lost a single side is the tear's tip, and stays as it is. A node whose triangles no longer hold
//! together is then split into one for each fan of them, and its mass with it, by area.

use crate::base::sort;
use crate::geometry::edges::{Edges, Side};
use crate::geometry::sets::DisjointSets;
use crate::soft::topology::{Topology, Torn};

/// Which of a triangle's corners it stays with.
pub type Kept = [bool; 3];
const WHOLE: Kept = [true; 3];

/// A body whose springs have broken. Indices are slots.
pub struct Break<'a> {
    pub topology: &'a Topology,
    /// kg.
    pub mass: f32,
    /// The nodes that a pin has, which must stay where they are; and those of them that have an inverse mass of 0.
    pub is_held: Vec<bool>,
    pub is_fixed: Vec<bool>,
    /// The indices of the springs, in order.
    pub broken: &'a [u32],
    /// Of each node above the blade, if it was cut (m). Nothing has then moved apart yet.
    pub heights: Option<&'a [f32]>,
}

/// A node that has a part of the mass of the old node `source`.
pub struct Split {
    pub node: u32,
    pub source: u32,
    /// Whether its triangles have left the bank that it is on.
    pub is_loose: bool,
}

pub struct Parted {
    pub torn: Torn,
    pub splits: Vec<Split>,
    /// For each triangle.
    pub kept: Vec<Kept>,
    /// For each spring, the one that it was or was copied from, unless it is made anew.
    pub spring_sources: Vec<Option<u32>>,
}

/// The corners of a side's triangle at the side's lower end, and at its higher.
fn corners_of(side: &Side) -> [usize; 2] {
    let ends = [side.corner, (side.corner + 1) % 3].map(usize::from);
    if side.rising { ends } else { [ends[1], ends[0]] }
}

/// Which of a side's two ends its triangle stays with.
fn kept_ends(side: &Side, kept: &[Kept]) -> [bool; 2] {
    corners_of(side).map(|corner| kept[side.triangle as usize][corner])
}

/// Sends to the other bank each run of cut triangles that would hang on by corners alone, as one at the end of a short stroke may.
fn leave_no_scraps(edges: &Edges, kept: &mut [Kept]) {
    let mut runs = DisjointSets::new(kept.len());
    for sides in edges.iter() {
        if let [one, other] = sides
            && kept_ends(one, kept) == kept_ends(other, kept)
            && kept_ends(one, kept).iter().filter(|&&is_kept| is_kept).count() == 1
        {
            runs.join(one.triangle, other.triangle);
        }
    }
    let count = |kept: &Kept| kept.iter().filter(|&&is_kept| is_kept).count();
    let mut is_held = vec![false; kept.len()];
    (0..).zip(&*kept).for_each(|(triangle, kept)| is_held[runs.root(triangle)] |= count(kept) > 1);
    for (triangle, kept) in (0..).zip(kept).filter(|(_, kept)| count(kept) == 1) {
        if !is_held[runs.root(triangle)] {
            *kept = kept.map(|is_kept| !is_kept);
        }
    }
}

impl Break<'_> {
    pub fn part(&self) -> Parted {
        let topology = self.topology;
        let (sources, broken) =
            topology.torn.as_ref().map_or((Vec::new(), 0), |torn| (torn.sources.clone(), torn.broken));
        let mut parted = Parted {
            torn: Torn {
                sources,
                shares: topology.nodes().iter().map(|node| node.w).collect(),
                springs: Vec::new(),
                triangles: topology.triangles.clone(),
                broken: broken + self.broken.len() as u64,
            },
            splits: Vec::new(),
            kept: Vec::new(),
            spring_sources: Vec::new(),
        };
        let edges = Edges::new(&topology.triangles);
        let whole = edges.listed(self.unbroken().map(|(_, ends)| ends));
        let kept = self.choose_banks(&edges, &whole);
        self.split_nodes(&edges, &kept, &mut parted);
        self.join_springs(&edges, &whole, &kept, &mut parted);
        Parted { kept, ..parted }
    }

    fn unbroken(&self) -> impl Iterator<Item = (u32, [u32; 2])> {
        (0..)
            .zip(self.topology.springs.iter().copied())
            .filter(|(spring, _)| self.broken.binary_search(spring).is_err())
    }

    /// A triangle goes with the side that it has left; or if it was cut, with the bank that its centre is on. `whole` says
    /// which of its sides still have a spring.
    fn choose_banks(&self, edges: &Edges, whole: &[[bool; 3]]) -> Vec<Kept> {
        let triangles = &self.topology.triangles;
        let choose = |(face, whole): (&[u32; 3], &[bool; 3])| {
            let has_opposite = [1, 2, 0].map(|next| whole[next]);
            let kept = has_opposite.map(|has| !has);
            match (has_opposite.iter().filter(|&&has| has).count(), self.heights) {
                (2.., _) => WHOLE,
                (0, _) => [false; 3],
                (_, None) => kept,
                (_, Some(heights)) => {
                    let heights = face.map(|slot| heights[slot as usize]);
                    let is_below = heights.iter().sum::<f32>() < 0.0;
                    if heights.map(|height| (height < 0.0) == is_below) == has_opposite { has_opposite } else { kept }
                }
            }
        };
        let mut kept = Vec::from_iter(triangles.iter().zip(whole).map(choose));
        if self.heights.is_none() {
            self.give_scraps(&mut kept)
        } else {
            leave_no_scraps(edges, &mut kept)
        }
        kept
    }

    /// Has each node that was torn out of all its triangles take one along, if that leaves no other node with none.
    fn give_scraps(&self, kept: &mut [Kept]) {
        let triangles = &self.topology.triangles;
        let mut counts = vec![0u32; self.topology.node_count];
        for (&slot, &is_kept) in triangles.as_flattened().iter().zip(kept.as_flattened()) {
            counts[slot as usize] += u32::from(is_kept);
        }
        for kept_count in [0, 2] {
            for (face, kept) in triangles.iter().zip(&mut *kept) {
                let others = face.iter().zip(*kept).filter(|(_, is_kept)| *is_kept).map(|(&slot, _)| slot as usize);
                let can_go = others.clone().count() == kept_count && others.clone().all(|slot| counts[slot] > 1);
                if let Some(corner) = face.iter().position(|&slot| counts[slot as usize] == 0).filter(|_| can_go) {
                    others.for_each(|slot| counts[slot] -= 1);
                    counts[face[corner] as usize] = 1;
                    *kept = [0, 1, 2].map(|own| own == corner);
                }
            }
        }
    }

    /// Gives each fan of a node's triangles a node of its own.
    fn split_nodes(&self, edges: &Edges, kept: &[Kept], parted: &mut Parted) {
        let topology = self.topology;
        let mut is_split = vec![false; topology.node_count];
        let parting = topology.triangles.iter().zip(kept).filter(|(_, kept)| **kept != WHOLE);
        parting.flat_map(|(face, _)| face).for_each(|&slot| is_split[slot as usize] = true);
        // A corner is three times its triangle, plus its index.
        let mut fans = DisjointSets::new(3 * kept.len());
        for sides in edges.iter().filter(|sides| sides[0].ends.iter().any(|&end| is_split[end as usize])) {
            let corners = |side: &Side| corners_of(side).map(|corner| 3 * side.triangle + corner as u32);
            let stays = |side: &Side| kept_ends(side, kept);
            for (index, side) in sides.iter().enumerate() {
                for other in
                    sides[..index].iter().filter(|other| stays(other) == stays(side) && stays(side) != [false; 2])
                {
                    corners(side).into_iter().zip(corners(other)).for_each(|(own, other)| fans.join(own, other));
                }
            }
        }
        let corners = (0..).zip(topology.triangles.as_flattened()).filter(|(_, slot)| is_split[**slot as usize]);
        let mut corners = Vec::from_iter(corners.map(|(corner, &slot)| [slot, fans.root(corner) as u32, corner]));
        corners.sort_unstable();

        let area = |fan: &[[u32; 3]]| {
            let faces = fan
                .iter()
                .map(|&[_, _, corner]| topology.triangles[corner as usize / 3].map(|slot| topology.at_rest(slot)));
            faces.map(|[a, b, c]| (b - a).cross(c - a).length()).sum::<f32>()
        };
        let stays = |fan: &[[u32; 3]]| kept.as_flattened()[fan[0][2] as usize];
        for around in corners.chunk_by(|a, b| a[0] == b[0]) {
            let slot = around[0][0] as usize;
            // A sliver still gets some of the mass.
            let least = (area(around) / (4 * around.len()) as f32).max(f32::MIN_POSITIVE);
            let mut fans = Vec::from_iter(around.chunk_by(|a, b| a[1] == b[1]).map(|fan| (fan, area(fan).max(least))));
            fans.sort_by(|a, b| stays(b.0).cmp(&stays(a.0)).then(b.1.total_cmp(&a.1)));
            if self.is_held[slot] && !stays(fans[0].0) {
                fans.insert(0, (&[], least));
            }
            let (total, share) = (fans.iter().map(|(_, area)| area).sum::<f32>(), parted.torn.shares[slot]);
            let intact_count = parted.torn.shares.len() - parted.torn.sources.len();
            let source = slot.checked_sub(intact_count).map_or(slot as u32, |added| parted.torn.sources[added]);
            for (index, (fan, area)) in fans.into_iter().enumerate() {
                let node = if index == 0 { slot } else { parted.torn.shares.len() };
                if index > 0 {
                    parted.torn.sources.push(source);
                    parted.torn.shares.push(0.0);
                }
                parted.torn.shares[node] = share * (area / total);
                let is_loose = !fan.is_empty() && !stays(fan);
                parted.splits.push(Split { node: node as u32, source: slot as u32, is_loose });
                fan.iter().for_each(|&[_, _, corner]| {
                    parted.torn.triangles.as_flattened_mut()[corner as usize] = node as u32
                });
            }
        }
    }

    /// A spring along an edge follows that to each bank, and a triangle that has gone to one gets its lost sides back. A spring across
    /// two triangles, as a sheet has, stays only if its ends still have a neighbour in common.
    fn join_springs(&self, edges: &Edges, whole: &[[bool; 3]], kept: &[Kept], parted: &mut Parted) {
        let triangles = &parted.torn.triangles;
        let now = |side: &Side| corners_of(side).map(|corner| triangles[side.triangle as usize][corner]);
        let mut springs = Vec::with_capacity(self.topology.springs.len());
        let mut push_each = |sides: &mut dyn Iterator<Item = &Side>, is_rising: bool, source: Option<u32>| {
            let first = springs.len();
            for [low, high] in sides.map(now) {
                let spring = (if is_rising { [low, high] } else { [high, low] }, source, true);
                springs.extend((!springs[first..].contains(&spring)).then_some(spring));
            }
            if let Some(spring) = source.filter(|_| springs.len() == first) {
                springs.push((self.topology.springs[spring as usize], source, false));
            }
        };
        for (spring, ends) in self.unbroken() {
            push_each(&mut edges.sides_of(ends).iter(), ends[0] < ends[1], Some(spring));
        }
        for sides in edges.iter().filter(|sides| sides.iter().any(|side| kept[side.triangle as usize] != WHOLE)) {
            let moved = sides.iter().filter(|side| {
                kept[side.triangle as usize] != WHOLE && !whole[side.triangle as usize][usize::from(side.corner)]
            });
            push_each(&mut { moved }, true, None);
        }

        let along_edges = Vec::from_iter(springs.iter().filter(|(.., is_edge)| *is_edge).map(|(ends, ..)| *ends));
        let links = sort::both_ways(&along_edges);
        let neighbours = |slot: u32| {
            links[links.partition_point(|link| link[0] < slot)..]
                .iter()
                .take_while(move |link| link[0] == slot)
                .map(|link| link[1])
        };
        // Only near a tear can anything have changed.
        let mut is_near = vec![false; parted.torn.shares.len()];
        for (old, new) in self.topology.triangles.iter().zip(triangles).filter(|(old, new)| old != new) {
            old.iter().chain(new).for_each(|&slot| is_near[slot as usize] = true);
        }
        self.broken
            .iter()
            .flat_map(|&spring| self.topology.springs[spring as usize])
            .for_each(|slot| is_near[slot as usize] = true);
        for ([a, b], source, is_edge) in springs {
            let is_far = !is_near[a as usize] && !is_near[b as usize];
            if is_edge
                || is_far
                || triangles.is_empty()
                || neighbours(a).any(|own| neighbours(b).any(|other| own == other))
            {
                parted.torn.springs.push([a, b]);
                parted.spring_sources.push(source);
            } else {
                parted.torn.broken += 1;
            }
        }
    }
}
