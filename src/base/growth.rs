//! Keeps definitions open to new fields.

/// The type of a field that no program is to name. It makes each end a definition with `..Default::default()`, so that a field
/// can be added without breaking any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Growth;
