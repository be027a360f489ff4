//! Puts a scene's overrides into its text, and leaves the rest of that as it was written.

use toml_edit::{Decor, DocumentMut, InlineTable, Item, RawString, TableLike, TomlError};

use super::node::{Content, Entry, Node, Place};
use super::write::inline;

type Edited<T = ()> = Result<T, TomlError>;

/// `root` was read from `text`, and then overridden. Fails on a whole number past 2⁶³, which only a seed can be.
pub fn document(text: &str, root: &Node) -> Edited<String> {
    let mut document: DocumentMut = text.parse()?;
    for Entry { key, node, .. } in root.entries() {
        let (is_list, count) = (matches!(node.content, Content::List(_)), node.items().len());
        match document.get(key) {
            None if is_list => drop(document.insert(key, Item::ArrayOfTables(Default::default()))),
            None => {
                let section = new_section(&mut document);
                document.insert(key, Item::Table(section));
            }
            Some(_) => {}
        }
        while document[key].as_array_of_tables().is_some_and(|tables| is_list && tables.len() < count) {
            let section = new_section(&mut document);
            document[key].as_array_of_tables_mut().into_iter().for_each(|tables| tables.push(section.clone()));
        }
    }
    update_table(document.as_table_mut(), root.entries())?;
    Ok(document.to_string())
}

/// An empty table that will stand at the end, below any comments there.
fn new_section(document: &mut DocumentMut) -> toml_edit::Table {
    let last_comments = document.trailing().as_str().unwrap_or_default().trim_end();
    let gap = if last_comments.is_empty() { "\n" } else { "\n\n" };
    let mut section = toml_edit::Table::new();
    section.decor_mut().set_prefix(format!("{last_comments}{gap}"));
    section.set_position(Some(isize::MAX));
    document.set_trailing("");
    section
}

fn update_table(table: &mut dyn TableLike, entries: &[Entry]) -> Edited {
    let keys: Vec<String> = table.iter().map(|(key, _)| key.to_owned()).collect();
    for dropped in keys.iter().filter(|key| entries.iter().all(|entry| entry.key != **key)) {
        table.remove(dropped);
    }
    for Entry { key, node, .. } in entries {
        match (table.get_mut(key), &node.content) {
            (Some(Item::Value(value)), _) => update_value(value, node)?,
            (Some(Item::Table(inner)), Content::Table(entries)) => update_table(inner, entries)?,
            (Some(Item::ArrayOfTables(tables)), Content::List(items)) if are_tables(items, tables.len()) => {
                for (inner, item) in tables.iter_mut().zip(items) {
                    update_table(inner, item.entries())?;
                }
            }
            _ => {
                table.remove(key);
                table.insert(key, Item::Value(inline(node).parse()?));
            }
        }
    }
    Ok(())
}

fn are_tables(items: &[Node], count: usize) -> bool {
    items.len() == count && items.iter().all(|item| matches!(item.content, Content::Table(_)))
}

fn update_value(value: &mut toml_edit::Value, node: &Node) -> Edited {
    match (value, &node.content) {
        (toml_edit::Value::InlineTable(table), Content::Table(entries)) => {
            if entries.len() > table.len() {
                close_up(table);
            }
            update_table(table, entries)?;
        }
        (toml_edit::Value::Array(array), Content::List(items)) if array.len() == items.len() => {
            array.iter_mut().zip(items).try_for_each(|(value, item)| update_value(value, item))?;
        }
        // An override below a bare word makes that a table, which keeps the word's place in the text.
        (value, now) if matches!(node.place, Place::Override(_)) || matches!(now, Content::Table(_)) => {
            let comments: Decor = value.decor().clone();
            *value = inline(node).parse()?;
            *value.decor_mut() = comments;
        }
        _ => {}
    }
    Ok(())
}

/// Takes away the space before the closing brace, which would stand before the comma of an added key.
fn close_up(table: &mut InlineTable) {
    if let Some((_, last)) = table.iter_mut().last()
        && last.decor().suffix().and_then(RawString::as_str) == Some(" ")
    {
        last.decor_mut().set_suffix("");
    }
}
