//! Ways for serde to write the fields of definitions that it has none for.

/// An `Arc` that many definitions may hold, such as a mesh. Within a [`scope`](shared::scope) it is written once, and is one again when
/// it is read.
pub mod shared {
    use std::any::Any;
    use std::cell::RefCell;
    use std::sync::Arc;

    use rustc_hash::FxHashMap;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Default)]
    struct Known {
        /// The number of each address that has been written.
        written: FxHashMap<usize, usize>,
        read: FxHashMap<usize, Arc<dyn Any + Send + Sync>>,
    }

    thread_local! {
        static KNOWN: RefCell<Option<Known>> = const { RefCell::new(None) };
    }

    pub fn scope<T>(work: impl FnOnce() -> T) -> T {
        let outer = KNOWN.replace(Some(Known::default()));
        let outcome = work();
        KNOWN.set(outer);
        outcome
    }

    /// Its number, and the first time also itself.
    pub fn serialize<T: Serialize, S: Serializer>(item: &Arc<T>, serializer: S) -> Result<S::Ok, S::Error> {
        let number = |Known { written, .. }: &mut Known| {
            let next = written.len();
            let number = *written.entry(Arc::as_ptr(item).addr()).or_insert(next);
            (number, number == next)
        };
        let (number, is_new) = KNOWN.with_borrow_mut(|known| known.as_mut().map_or((0, true), number));
        (number, is_new.then_some(&**item)).serialize(serializer)
    }

    pub fn deserialize<'de, T: Deserialize<'de> + Any + Send + Sync, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Arc<T>, D::Error> {
        let (number, item) = <(usize, Option<T>)>::deserialize(deserializer)?;
        let item = KNOWN.with_borrow_mut(|known| match item.map(Arc::new) {
            Some(item) => {
                known.iter_mut().for_each(|known| _ = known.read.insert(number, item.clone()));
                Some(item)
            }
            None => Arc::clone(known.as_ref()?.read.get(&number)?).downcast().ok(),
        });
        item.ok_or_else(|| D::Error::custom("it refers to shared data that it lacks"))
    }
}

/// A list of plain records, as their bytes.
pub mod records {
    use bytemuck::Pod;
    use serde::{Deserializer, Serializer};

    pub fn serialize<T: Pod, S: Serializer>(items: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(items))
    }

    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
        serde_bytes::deserialize::<Vec<u8>, _>(deserializer).map(|bytes| bytemuck::pod_collect_to_vec(&bytes))
    }
}
