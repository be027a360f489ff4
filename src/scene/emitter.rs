//! Reads `[[emitter]]`: its declared settings, and then its shapes, its texture and the names that it gives.

use super::body_names::read_name;
use super::shapes::Shapes;
use crate::base::setting::{Codec, Parsed, Text, Value};
use crate::particles::{EMITTER, EmitterDef, Source, filled_cells};

/// The things that an emitter names.
#[derive(Clone)]
pub struct EmitterNames {
    /// The body that it rides on.
    pub body: Option<String>,
    pub parent: Option<String>,
}

pub fn read(table: &Value, shapes: &mut Shapes) -> Parsed<(EmitterDef, EmitterNames)> {
    let mut def = EMITTER.read(table)?;
    if let Some(shape) = table.read_key("shape", |shape| shapes.read(shape))? {
        def.source = Source::Inside(shape);
    }
    def.draw = table.read_key("draw", |shape| shapes.read(shape))?;
    def.finish.texture = shapes.read_texture(table)?;
    if def.fill {
        def.validate()?;
        def.count = filled_cells(&def)?.0;
    }
    let parent = table.read_key("parent", |parent| parent.read_required("emitter", |name| Text.read(name)))?;
    Ok((def, EmitterNames { body: read_name(table, "body")?, parent }))
}
