//! Changes a scene's values by path, before it is read.

use std::str::FromStr;

use super::names::named;
use super::node::{Entry, Fault, Node, Place, Read, Value};
use crate::base::{Invalid, text};

/// Paths go no deeper, so a long one cannot exhaust the stack.
const MOST_STEPS: usize = 16;
const SINGLE_TABLES: [&str; 2] = ["world", "camera"];

/// A value that replaces one in a scene, written `PATH=VALUE`: `world.step_rate=120`, `jelly.support.0.frequency=4`.
///
/// The path starts with `world`, `camera` or a thing's name. An item of a list is chosen by its index or its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    path: String,
    value: String,
}

impl FromStr for Override {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (path, value) = text.split_once('=').ok_or_else(|| Invalid::new(text, "must be written PATH=VALUE"))?;
        Ok(Self { path: path.trim().to_owned(), value: value.trim().to_owned() })
    }
}

impl std::fmt::Display for Override {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}={}", self.path, self.value)
    }
}

impl Override {
    pub(crate) fn new(path: impl Into<String>, value: impl std::fmt::Display) -> Self {
        Self { path: path.into(), value: value.to_string() }
    }

    pub(super) fn apply(&self, root: &mut Node, place: Place) -> Read<()> {
        let things = named(root);
        let first = self.path.split('.').next().unwrap_or_default();
        // A name may hold dots itself.
        let owners =
            things.iter().filter_map(|thing| Some((thing, self.path.strip_prefix(&thing.name)?.strip_prefix('.')?)));
        let start = match owners.min_by_key(|(_, rest)| rest.len()) {
            _ if SINGLE_TABLES.contains(&first) => Some((root, self.path.as_str())),
            Some((thing, rest)) => thing.node_mut(root).map(|node| (node, rest)),
            None => None,
        };
        let Some((node, path)) = start else {
            let known: Vec<&str> =
                SINGLE_TABLES.into_iter().chain(things.iter().map(|thing| thing.name.as_str())).collect();
            let problem = match known.contains(&self.path.as_str()) {
                true => "names a thing, and must go on to one of its keys".to_owned(),
                false => format!("nothing in the scene is named `{first}`; {}", text::suggest(first, &known)),
            };
            return Err(Fault::new(place, problem).under(&self.path));
        };
        if path.split('.').count() > MOST_STEPS {
            return Err(Fault::new(place, "is longer than the path of any key").under(&self.path));
        }
        let (mut node, mut tag) = (node, "kind");
        for step in path.split('.') {
            node = enter(node, step, tag, place).map_err(|fault| fault.under(&self.path))?;
            if step == "support" {
                tag = "method";
            }
        }
        *node = Node::parse_value(&self.value, place);
        Ok(())
    }
}

/// The value under `step`, made as an empty table if a table lacks it. A bare word becomes a table with it as `tag`.
fn enter<'a>(node: &'a mut Node, step: &str, tag: &str, place: Place) -> Read<&'a mut Node> {
    let is_named = |item: &Node| {
        let words = [item.get("name"), item.get(tag), Some(item)];
        words.into_iter().flatten().any(|word| word.text() == Some(step))
    };
    let count = node.items().len();
    if let Some(index) = step.parse().ok().or_else(|| node.items().iter().position(is_named)) {
        let missing = || Fault::new(place, format!("there is no item {index}: the list has {count}, counted from 0"));
        return node.items_mut().get_mut(index).ok_or_else(missing);
    }
    if node.text().is_some() {
        node.value = Value::Table(vec![Entry { key: tag.to_owned(), place: node.place, node: node.clone() }]);
    }
    let Value::Table(entries) = &mut node.value else {
        return Err(Fault::new(
            place,
            format!("there is no `{step}` there; an item of a list goes by its index or its name"),
        ));
    };
    let index = entries.iter().position(|entry| entry.key == step).unwrap_or_else(|| {
        entries.push(Entry { key: step.to_owned(), place, node: Node { value: Value::Table(Vec::new()), place } });
        entries.len() - 1
    });
    Ok(&mut entries[index].node)
}
