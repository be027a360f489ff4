//! Changes a scene's values by path, before it is read.

use std::str::FromStr;

use super::names::named;
use super::node::{Content, Entry, Fault, Node, Place, Read};
use crate::base::Invalid;
use crate::base::setting::{Value, path};

const SINGLE_TABLES: [&str; 2] = [path::WORLD, path::CAMERA];

/// A value that replaces one in a scene, written `PATH=VALUE`: `world.step_rate=120`, `jelly.support.0.frequency=4`.
///
/// The path starts with `world`, `camera`, `look`, `animate` or a thing's name. An item of a list is chosen by its index or its name.
/// The index after the last of `animate` adds a track.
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

    /// One that puts `value` at `path`.
    pub fn of(path: impl Into<String>, value: impl Into<Value>) -> Self {
        Self::new(path, value.into())
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    /// Replaces its value in the scene at `root`. `place` is where errors in that value will point.
    pub(super) fn apply(&self, root: &mut Node, place: Place) -> Read<()> {
        let node = self.locate(root, place).map_err(|invalid| Fault::new(place, invalid.problem).under(&self.path))?;
        *node = Node::parse_value(&self.value, place);
        Ok(())
    }

    /// The node that its path leads to, which is made if the scene lacks it.
    fn locate<'a>(&self, root: &'a mut Node, place: Place) -> Result<&'a mut Node, Invalid> {
        let things = named(root);
        let first = self.path.split('.').next().unwrap_or_default();
        // A name may hold dots itself, so the longest that fits is taken.
        let owners =
            things.iter().filter_map(|thing| Some((thing, self.path.strip_prefix(&thing.name)?.strip_prefix('.')?)));
        let start = match owners.min_by_key(|(_, rest)| rest.len()) {
            _ if SINGLE_TABLES.contains(&first) => Some((root, self.path.as_str())),
            Some((thing, rest)) => thing.node_mut(root).map(|node| (node, rest)),
            None if first == path::LOOK => Some((root, self.path.as_str())),
            None if first == path::ANIMATE => {
                let steps = self.path.strip_prefix("animate.").ok_or_else(path::names_no_key)?;
                Some((tracks(root, steps, place)?, steps))
            }
            None => None,
        };
        let Some((mut node, steps)) = start else {
            let known: Vec<&str> = SINGLE_TABLES
                .into_iter()
                .chain([path::LOOK])
                .chain(things.iter().map(|thing| thing.name.as_str()))
                .collect();
            let family = path::family(first);
            return Err(if known.contains(&self.path.as_str()) {
                path::names_no_key()
            } else if known.contains(&family) {
                Invalid::here(format_args!("a scene has one table for all copies of `{family}`, so name that"))
            } else {
                path::no_thing_named(first, &known)
            });
        };
        if steps.split('.').count() > path::MAX_STEPS {
            return Err(path::too_long());
        }
        let mut tag = "kind";
        for step in steps.split('.') {
            node = enter(node, step, tag, place)?;
            if step == "support" {
                tag = "method";
            }
        }
        Ok(node)
    }
}

/// The list of tracks. If `steps` start with the index after its last, it gets one more.
fn tracks<'a>(root: &'a mut Node, steps: &str, place: Place) -> Result<&'a mut Node, Invalid> {
    let count = root.get(path::ANIMATE).map_or(0, |list| list.items().len());
    let list = enter(root, path::ANIMATE, "", place)?;
    if steps.split('.').next().and_then(|step| step.parse().ok()) == Some(count) {
        let new = Node { content: Content::Table(Vec::new()), place };
        list.content = Content::List(list.items()[..count].iter().cloned().chain([new]).collect());
    }
    Ok(list)
}

/// The item or entry of `node` that `step` names. A missing entry is added as an empty table, and a bare word first
/// becomes a table with that word under `tag`.
fn enter<'a>(node: &'a mut Node, step: &str, tag: &str, place: Place) -> Result<&'a mut Node, Invalid> {
    let is_named = |item: &Node| {
        let words = [item.get("name"), item.get(tag), Some(item)];
        words.into_iter().flatten().any(|word| word.text() == Some(step))
    };
    let count = node.items().len();
    if let Some(index) = step.parse().ok().or_else(|| node.items().iter().position(is_named)) {
        return node.items_mut().get_mut(index).ok_or_else(|| path::no_item(index, count));
    }
    if node.text().is_some() {
        node.content = Content::Table(vec![Entry { key: tag.to_owned(), place: node.place, node: node.clone() }]);
    }
    let Content::Table(entries) = &mut node.content else { return Err(path::no_item_named(step)) };
    let index = entries.iter().position(|entry| entry.key == step).unwrap_or_else(|| {
        entries.push(Entry { key: step.to_owned(), place, node: Node { content: Content::Table(Vec::new()), place } });
        entries.len() - 1
    });
    Ok(&mut entries[index].node)
}
