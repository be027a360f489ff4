//! The classes of edit, which decide how much of the world an edit must touch.

/// What differs between a thing's old definition and its new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Nothing that bears on motion, and perhaps nothing at all.
    Looks,
    /// Numbers in the thing's own records, which are rewritten in place.
    Strengths,
    /// Which things can meet, or in how many substeps. The tables that depend on that are rebuilt.
    Rebuild,
}

/// What makes an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Editor {
    Program,
    /// It changes one setting, whose range it has checked, and it never starts an emitter's time again.
    Track,
}
