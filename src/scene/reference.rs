//! Keeps the manual's tables of keys the same as the declared settings.
//!
//! Each table stands between `<!-- keys: NAME -->` and `<!-- end -->`. `PLIANT_REWRITE=1 cargo test --lib reference`
//! writes them all again.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use super::root::ROOT;
use crate::base::limits::MAGNITUDE;
use crate::base::setting::{EditClass, Form, Key, KeyDefault, Outline, Value};

const START: &str = "<!-- keys: ";
const END: &str = "<!-- end -->";
/// The tables whose common keys are listed once, under the name `shared`.
const SHARERS: [&str; 3] = ["body", "emitter", "soft"];

fn number(value: f64) -> String {
    let is_short = value == 0.0 || (1e-3..1e5).contains(&value.abs());
    if is_short { value.to_string() } else { format!("{value:e}") }
}

/// `noun`, with its range unless that is only the limit on all lengths or on all whole numbers.
fn ranged(noun: &str, range: &RangeInclusive<f64>) -> String {
    let (low, high) = (*range.start(), *range.end());
    if low == -high && (high == f64::from(MAGNITUDE) || high.is_infinite()) {
        noun.to_owned()
    } else if high == f64::from(MAGNITUDE) || high == f64::from(u32::MAX) || high == u64::MAX as f64 {
        format!("{noun} ≥ {}", number(low))
    } else {
        format!("{noun}, {} to {}", number(low), number(high))
    }
}

fn form(shape: &Form) -> String {
    match shape {
        Form::Switch => "switch".to_owned(),
        Form::Number(range) => ranged("number", range),
        Form::Whole(range) => ranged("integer", range),
        Form::Infinity => "`inf`".to_owned(),
        Form::Any => "value".to_owned(),
        Form::Text => "text".to_owned(),
        Form::Color => "`\"#rrggbb\"`".to_owned(),
        Form::Words(words) => words.iter().map(|word| format!("`\"{word}\"`")).collect::<Vec<_>>().join(", "),
        Form::Array(item, length) => format!("{length} × {}", form(item)),
        Form::List(item, count) => match (*count.start(), *count.end()) {
            (_, usize::MAX) => format!("list of {}", form(item)),
            (fewest, most) => format!("list ({fewest} to {most}) of {}", form(item)),
        },
        Form::Either(forms) => match forms.as_slice() {
            [one, Form::Array(item, length)] if one == &**item => format!("1 or {length} × {}", form(item)),
            _ => forms.iter().map(form).collect::<Vec<_>>().join(", or "),
        },
        Form::Table(table) => if table.tag.is_some() { table.name } else { "table" }.to_owned(),
    }
}

fn value(default: &Value) -> String {
    match default {
        Value::Number(decimal) => number(*decimal),
        Value::List(items) => format!("[{}]", items.iter().map(value).collect::<Vec<_>>().join(", ")),
        Value::Text(_) => format!("`{default}`"),
        _ => default.to_string(),
    }
}

/// The row of a key, and those of the table in it, unless that has kinds and so a section of its own.
fn rows(prefix: &str, key: &Key) -> String {
    let name = format!("{prefix}{}", key.name);
    let default = match &key.default {
        KeyDefault::Required => "*needed*".to_owned(),
        KeyDefault::Absent => String::new(),
        KeyDefault::Value(default) => value(default),
        KeyDefault::Derived(rule) => rule.clone(),
    };
    let class = match key.class {
        EditClass::Looks => "looks",
        EditClass::Strength => "strength",
        EditClass::Structure => "structure",
    };
    let unit = if key.unit.is_empty() { String::new() } else { format!(" ({})", key.unit) };
    let own = format!("| `{name}` | {}{unit} | {default} | {class} | {} |\n", form(&key.form), key.doc);
    let prefix = if let Form::List(..) = key.form { format!("{name}.N.") } else { format!("{name}.") };
    let inner = key.form.table().filter(|table| table.tag.is_none()).into_iter().flat_map(|table| &table.shared.keys);
    inner.fold(own, |text, key| text + &rows(&prefix, key))
}

fn markdown(table: &Outline, leave_out: &[Key]) -> String {
    let mut text = "| Key | Takes | Default | Class | Meaning |\n|---|---|---|---|---|\n".to_owned();
    text.extend(table.shared.keys.iter().filter(|key| !leave_out.contains(key)).map(|key| rows("", key)));
    for kind in &table.kinds {
        text += &format!("| **`{} = \"{}\"`** | | | | {} |\n", table.tag.unwrap(), kind.word, kind.doc);
        text.extend(kind.own.keys.iter().map(|key| rows("", key)));
    }
    text
}

/// Collects the tables that have a section: those at the top level, and those with kinds.
fn sections(table: &Outline, is_root: bool, found: &mut BTreeMap<&'static str, Outline>) {
    let keys = table.shared.keys.iter().chain(table.kinds.iter().flat_map(|kind| &kind.own.keys));
    for inner in keys.filter_map(|key| key.form.table()) {
        if is_root || inner.tag.is_some() {
            found.insert(inner.name, inner.clone());
        }
        sections(inner, false, found);
    }
}

/// The Markdown of each table, by the name in its marker.
fn tables() -> BTreeMap<&'static str, String> {
    let mut outlines = BTreeMap::new();
    sections(&ROOT.outline(), true, &mut outlines);
    let mut shared = outlines[SHARERS[0]].clone();
    shared.shared.keys.retain(|key| SHARERS.iter().all(|name| outlines[name].shared.keys.contains(key)));
    let own = outlines.iter().map(|(&name, table)| {
        let leave_out = if SHARERS.contains(&name) { shared.shared.keys.as_slice() } else { &[] };
        (name, markdown(table, leave_out))
    });
    own.chain([("shared", markdown(&shared, &[]))]).collect()
}

/// The page with current tables, each of which it takes out of `tables`.
fn rewritten(page: &str, file_name: &str, tables: &mut BTreeMap<&str, String>) -> String {
    let mut parts = page.split(&format!("\n{START}")).map(str::to_owned).collect::<Vec<_>>().into_iter();
    let mut text = parts.next().unwrap_or_default();
    for part in parts {
        let (name, rest) = part.split_once(" -->").expect("a marker is closed");
        let (_, after) = rest.split_once(END).unwrap_or_else(|| panic!("`{name}` in {file_name} has no {END}"));
        let table = tables.remove(name).unwrap_or_else(|| panic!("`{name}` in {file_name} is unknown, or given twice"));
        let table = table.replace(&format!("]({file_name}#"), "](#");
        text += &format!("\n{START}{name} -->\n\n{table}\n{END}{after}");
    }
    text
}

#[test]
fn the_manual_lists_every_key_as_it_is_declared() {
    let mut tables = tables();
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs")).unwrap() {
        let path = entry.unwrap().path();
        let file_name = path.file_name().unwrap().to_str().unwrap();
        if path.extension().is_none_or(|extension| extension != "md") {
            continue;
        }
        let page = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let current = rewritten(&page, file_name, &mut tables);
        if current != page {
            let may_write = std::env::var_os("PLIANT_REWRITE").is_some();
            assert!(may_write, "docs/{file_name} is stale: run `PLIANT_REWRITE=1 cargo test --lib reference`");
            std::fs::write(&path, current).unwrap();
        }
    }
    assert!(tables.is_empty(), "no page has a marker for {:?}", tables.keys());
}
