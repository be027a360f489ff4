//! The JSON Schema of a scene, made from the declared settings.

use std::ops::RangeInclusive;

use serde_json::{Map, Value as Json, json};

use super::Scene;
use super::root::ROOT;
use crate::base::setting::{Alternatives, Form, Key, KeyDefault, KeySet, Outline, Value};

impl Scene {
    /// The JSON Schema (draft 7) of scenes, for an editor. It has every key with its type, range and default, and the
    /// keys that are needed or contradict each other. Other rules between values are left to [`Scene::build`].
    pub fn json_schema() -> String {
        let mut schema = Schema::default();
        let mut root = schema.table(&ROOT.outline());
        root["$schema"] = json!("http://json-schema.org/draft-07/schema#");
        root["title"] = json!("A Pliant scene");
        root["definitions"] = schema.definitions.into();
        format!("{root:#}")
    }
}

#[derive(Default)]
struct Schema {
    /// The tables met so far, by name.
    definitions: Map<String, Json>,
}

impl Schema {
    /// A table with a tag is one of its kinds, or the bare word of a kind that needs no key.
    fn table(&mut self, table: &Outline) -> Json {
        let Some(tag) = table.tag else { return self.object(&[&table.shared], None) };
        let kinds = table.kinds.iter().map(|kind| {
            let mut word = words(&[kind.word]);
            word["description"] = without_links(kind.doc).into();
            self.object(&[&table.shared, &kind.own], Some((tag, word)))
        });
        let mut choices: Vec<Json> = kinds.collect();
        let bare = table.kinds.iter().filter(|kind| may_be_empty(&table.shared) && may_be_empty(&kind.own));
        let bare: Vec<&str> = bare.map(|kind| kind.word).collect();
        if !bare.is_empty() {
            choices.push(words(&bare));
        }
        json!({ "anyOf": choices })
    }

    fn object(&mut self, sets: &[&KeySet], tag: Option<(&str, Json)>) -> Json {
        let keys = || sets.iter().flat_map(|set| &set.keys);
        let mut properties: Map<_, _> = keys().map(|key| (key.name.to_owned(), self.property(key))).collect();
        let mut required: Vec<_> =
            keys().filter(|key| key.default == KeyDefault::Required).map(|key| key.name).collect();
        if let Some((tag, word)) = tag {
            properties.insert(tag.to_owned(), word);
            required.push(tag);
        }
        let mut object =
            json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
        let rules: Vec<Json> = sets.iter().flat_map(|set| &set.alternatives).map(alternatives).collect();
        if !rules.is_empty() {
            object["allOf"] = rules.into();
        }
        object
    }

    fn property(&mut self, key: &Key) -> Json {
        let unit = if key.unit.is_empty() { String::new() } else { format!(" ({})", key.unit) };
        let default =
            if let KeyDefault::Derived(rule) = &key.default { format!(". Default: {rule}") } else { String::new() };
        let description = without_links(&format!("{}{unit}{default}", key.doc));
        let mut property = json!({ "description": description, "allOf": [self.form(&key.form)] });
        if let KeyDefault::Value(value) = &key.default {
            property["default"] = to_json(value);
        }
        property
    }

    fn form(&mut self, form: &Form) -> Json {
        match form {
            Form::Switch => json!({ "type": "boolean" }),
            Form::Number(range) => within(json!({ "type": "number" }), range),
            // TOML makes `1e3` a decimal, which not every validator takes for an integer.
            Form::Whole(range) => within(json!({ "type": "number", "multipleOf": 1 }), range),
            // JSON cannot spell infinity.
            Form::Infinity => json!({ "type": "number", "minimum": f64::MAX }),
            Form::Any => json!({}),
            Form::Text => json!({ "type": "string" }),
            Form::Color => json!({ "type": "string", "pattern": "^#([0-9a-fA-F]{3}){1,2}$" }),
            Form::Words(choices) => words(choices),
            Form::Array(item, length) => array(self.form(item), &(*length..=*length)),
            Form::List(item, count) => {
                let item = self.form(item);
                let list = array(item.clone(), count);
                let single = json!({ "allOf": [item], "not": { "type": "array" } });
                if count.contains(&1) { json!({ "anyOf": [single, list] }) } else { list }
            }
            Form::Either(forms) => json!({ "anyOf": forms.iter().map(|form| self.form(form)).collect::<Vec<_>>() }),
            Form::Table(table) => {
                if !self.definitions.contains_key(table.name) {
                    let definition = self.table(table);
                    self.definitions.insert(table.name.to_owned(), definition);
                }
                json!({ "$ref": format!("#/definitions/{}", table.name) })
            }
        }
    }
}

fn may_be_empty(set: &KeySet) -> bool {
    set.keys.iter().all(|key| key.default != KeyDefault::Required) && set.alternatives.iter().all(|rule| !rule.required)
}

fn alternatives(&Alternatives { groups: [first, second], required }: &Alternatives) -> Json {
    let any_of =
        |keys: &[&str]| json!({ "anyOf": keys.iter().map(|key| json!({ "required": [key] })).collect::<Vec<_>>() });
    let mut choices =
        vec![json!({ "required": first, "not": any_of(second) }), json!({ "required": second, "not": any_of(first) })];
    if !required {
        choices.push(json!({ "not": any_of(&[first, second].concat()) }));
    }
    json!({ "anyOf": choices })
}

fn within(mut number: Json, range: &RangeInclusive<f64>) -> Json {
    for (bound, value) in [("minimum", *range.start()), ("maximum", *range.end())] {
        if value.is_finite() {
            number[bound] = value.into();
        }
    }
    number
}

fn array(item: Json, count: &RangeInclusive<usize>) -> Json {
    let mut array = json!({ "type": "array", "items": item, "minItems": count.start() });
    if *count.end() < usize::MAX {
        array["maxItems"] = json!(count.end());
    }
    array
}

/// One of `choices`, in any letter case. The list is there for an editor to offer.
fn words(choices: &[&str]) -> Json {
    let either_case = |letter: char| match letter.is_ascii_alphabetic() {
        true => format!("[{letter}{}]", letter.to_ascii_uppercase()),
        false => letter.to_string(),
    };
    let spellings: Vec<String> = choices.iter().map(|word| word.chars().map(either_case).collect()).collect();
    json!({ "anyOf": [{ "enum": choices }, { "type": "string", "pattern": format!("^({})$", spellings.join("|")) }] })
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Unset => Json::Null,
        Value::Bool(on) => json!(on),
        Value::Whole(number) => json!(*number as i64),
        Value::Number(number) => json!(number),
        Value::Text(text) => json!(text),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Table(entries) => entries.iter().map(|(key, value)| (key.clone(), to_json(value))).collect(),
    }
}

/// Leaves only the text of each Markdown link.
fn without_links(mut markdown: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = markdown.split_once("](") {
        let (lead, text) = before.rsplit_once('[').unwrap_or(("", before));
        plain.extend([lead, text]);
        markdown = after.split_once(')').map_or("", |(_, rest)| rest);
    }
    plain + markdown
}
