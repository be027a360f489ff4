//! The things of one kind, by their handles.
//!
//! It is a slot map that can be saved whole: not only its handles, but also those that it will give next. So a world that is loaded
//! gives the same handles to what is added afterwards, and keeps its things in the same order.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use slotmap::{Key, SecondaryMap, SlotMap, secondary};

pub struct Registry<K: Key, V> {
    /// It has no values, so that it can be copied and made again.
    handles: SlotMap<K, ()>,
    items: SecondaryMap<K, V>,
    /// While it is being loaded, the handles that are yet to get their items, the next last.
    awaited: Vec<K>,
}

/// A record of each thing, in the order in which they are to be added again.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Saved<K, R> {
    pub things: Vec<(K, R)>,
    /// Those that the next things will get in the places of removed ones, in order.
    next_handles: Vec<K>,
}

impl<K: Key, V> Default for Registry<K, V> {
    fn default() -> Self {
        Self { handles: SlotMap::default(), items: SecondaryMap::default(), awaited: Vec::new() }
    }
}

/// A handle's slot, and its generation there. The first is 1, and each is 2 more than the last.
fn parts(key: impl Key) -> (usize, u32) {
    (key.data().as_ffi() as u32 as usize, (key.data().as_ffi() >> 32) as u32)
}

impl<K: Key, V> Registry<K, V> {
    pub fn insert(&mut self, item: V) -> K {
        let key = self.awaited.pop().unwrap_or_else(|| self.handles.insert(()));
        self.items.insert(key, item);
        key
    }

    pub fn remove(&mut self, key: K) -> Option<V> {
        self.handles.remove(key);
        self.items.remove(key)
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(K, &mut V) -> bool) {
        self.items.retain(|key, item| keeps(key, item) || self.handles.remove(key).is_none());
    }

    pub fn save<R>(&self, mut record: impl FnMut(K, &V) -> R) -> Saved<K, R> {
        let mut handles = self.handles.clone();
        Saved {
            things: self.items.iter().map(|(key, item)| (key, record(key, item))).collect(),
            next_handles: std::iter::repeat_with(|| handles.insert(())).take_while(|&key| parts(key).1 > 1).collect(),
        }
    }

    /// An empty one that gives the handles of `saved` to the next things, in its order. None if no registry could have those.
    pub fn awaiting<R>(saved: &Saved<K, R>) -> Option<Self> {
        let live = Vec::from_iter(saved.things.iter().map(|(key, _)| *key));
        let last_of = |&key: &K| Some((parts(key).0, parts(key).1.checked_sub(2)?));
        let removed = saved.next_handles.iter().map(last_of).collect::<Option<Vec<_>>>()?;
        // A slot map is read from the value and the generation of each slot. The first is never used.
        let mut slots = vec![(None, 0); 1 + live.len() + removed.len()];
        for (slot, generation) in live.iter().map(|&key| parts(key)).chain(removed.iter().copied()) {
            *slots.get_mut(slot).filter(|own| slot > 0 && own.0.is_none())? = (Some(()), generation);
        }
        let mut handles: SlotMap<K, ()> = postcard::from_bytes(&postcard::to_stdvec(&slots).ok()?).ok()?;
        for &(slot, generation) in removed.iter().rev() {
            handles.remove(slotmap::KeyData::from_ffi(u64::from(generation) << 32 | slot as u64).into())?;
        }
        Some(Self { handles, items: SecondaryMap::default(), awaited: live.into_iter().rev().collect() })
    }
}

impl<K: Key, V> Deref for Registry<K, V> {
    type Target = SecondaryMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.items
    }
}

impl<K: Key, V> DerefMut for Registry<K, V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.items
    }
}

impl<'a, K: Key, V> IntoIterator for &'a Registry<K, V> {
    type Item = (K, &'a V);
    type IntoIter = secondary::Iter<'a, K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.iter()
    }
}

impl<'a, K: Key, V> IntoIterator for &'a mut Registry<K, V> {
    type Item = (K, &'a mut V);
    type IntoIter = secondary::IterMut<'a, K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.iter_mut()
    }
}

#[test]
fn a_registry_that_is_loaded_gives_the_same_handles_from_then_on() {
    let mut first = Registry::<slotmap::DefaultKey, usize>::default();
    for round in 0..5 {
        let keys = Vec::from_iter((0..7).map(|item| first.insert(item)));
        [5, 0, 3, 1, 6].into_iter().skip(round % 3).for_each(|index| _ = first.remove(keys[index]));
    }
    let saved = first.save(|_, &item| item);
    let mut second = Registry::awaiting(&saved).unwrap();
    assert!(saved.things.iter().all(|&(key, item)| second.insert(item) == key) && saved.next_handles.len() > 2);
    assert!((0..20).all(|item| first.insert(item) == second.insert(item)));
}
