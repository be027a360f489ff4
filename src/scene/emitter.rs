//! Reads `[[emitter]]`: its declared settings, and then its shapes and the name of its body.

use super::body_names::read_name;
use super::shapes::Shapes;
use crate::base::setting::{Parsed, Value};
use crate::particles::{EMITTER, EmitterDef, Source, filled_cells};

/// Also gives the name of the body that it rides on.
pub fn read(table: &Value, shapes: &mut Shapes) -> Parsed<(EmitterDef, Option<String>)> {
    let mut def = EMITTER.read(table)?;
    if let Some(shape) = table.read_key("shape", |shape| shapes.read(shape))? {
        def.source = Source::Inside(shape);
    }
    if def.fill {
        def.validate()?;
        def.count = filled_cells(&def)?.0;
    }
    def.draw = table.read_key("draw", |shape| shapes.read(shape))?;
    Ok((def, read_name(table, "body")?))
}
