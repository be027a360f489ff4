//! The settings of one definition: reading them all, checking them all, and following a path to one.

use std::sync::Arc;

use super::scalars::choose;
use super::value::MISSING;
use super::{
    Access, Alternatives, EditClass, Field, Form, Key, KeyDefault, KeySet, KindOutline, Outline, Parsed, Setting,
    Value, path,
};
use crate::base::check::{self, Checked};
use crate::base::{Invalid, text};

/// A table of a scene, which is read into a `D`.
pub struct Table<D> {
    name: &'static str,
    shared: Section<D>,
    tag: Option<Tag<D>>,
    kinds: Vec<Kind<D>>,
    rules: fn(&D) -> Checked,
}

/// The key that chooses a table's kind, and the word that it has for a definition.
struct Tag<D> {
    key: &'static str,
    word: fn(&D) -> &'static str,
}

/// One kind of a table, such as a force's `wind`.
pub struct Kind<D> {
    doc: &'static str,
    own: Section<D>,
}

/// The settings that all of a table's kinds share, or those of one kind.
struct Section<D> {
    /// The definition before any key is read. It holds the defaults.
    start: D,
    settings: Vec<Setting<D>>,
    alternatives: Vec<Alternatives>,
}

impl<D: 'static> Section<D> {
    fn new(start: D, settings: impl IntoIterator<Item = Setting<D>>) -> Self {
        Self { start, settings: settings.into_iter().collect(), alternatives: Vec::new() }
    }

    fn outline(&self) -> KeySet {
        let keys = self.settings.iter().map(|setting| setting.key_from(&self.start));
        KeySet { keys: keys.collect(), alternatives: self.alternatives.clone() }
    }
}

impl<D: 'static> Kind<D> {
    pub fn new(start: D, doc: &'static str, settings: impl IntoIterator<Item = Setting<D>>) -> Self {
        Self { doc, own: Section::new(start, settings) }
    }

    /// See [`Table::one_of`].
    pub fn one_of(mut self, first: &'static [&'static str], second: &'static [&'static str]) -> Self {
        self.own.alternatives.push(Alternatives { groups: [first, second], required: true });
        self
    }

    /// The same kind, of a definition that `wrap` makes from a `D` and that holds it in `field`.
    pub fn within<Outer: 'static>(self, field: Field<Outer, D>, wrap: fn(D) -> Outer) -> Kind<Outer> {
        let Section { start, settings, alternatives } = self.own;
        let settings = settings.into_iter().map(|setting| setting.within(field)).collect();
        Kind { doc: self.doc, own: Section { start: wrap(start), settings, alternatives } }
    }
}

impl<D: Clone + 'static> Table<D> {
    /// Keys are read, checked and listed in the order of `settings`.
    pub fn new(name: &'static str, start: D, settings: impl IntoIterator<Item = Setting<D>>) -> Self {
        Self { name, shared: Section::new(start, settings), tag: None, kinds: Vec::new(), rules: |_| Ok(()) }
    }

    /// Gives it kinds, among which the key `tag` chooses. `word` gives that key's value for a definition.
    pub fn kinds(
        self,
        tag: &'static str,
        word: fn(&D) -> &'static str,
        kinds: impl IntoIterator<Item = Kind<D>>,
    ) -> Self {
        Self { tag: Some(Tag { key: tag, word }), kinds: kinds.into_iter().collect(), ..self }
    }

    /// A scene may give either group of keys or neither, but not both.
    pub fn not_both(mut self, first: &'static [&'static str], second: &'static [&'static str]) -> Self {
        self.shared.alternatives.push(Alternatives { groups: [first, second], required: false });
        self
    }

    /// A scene must give exactly one of the two groups of keys.
    pub fn one_of(mut self, first: &'static [&'static str], second: &'static [&'static str]) -> Self {
        self.shared.alternatives.push(Alternatives { groups: [first, second], required: true });
        self
    }

    /// Adds the checks that involve more than one key. They run once every key is within its range.
    pub fn rules(self, rules: fn(&D) -> Checked) -> Self {
        Self { rules, ..self }
    }

    pub fn form(&self) -> Form {
        Form::Table(Arc::new(self.outline()))
    }

    pub fn outline(&self) -> Outline {
        let kinds = self.kinds.iter().zip(self.words());
        Outline {
            name: self.name,
            shared: self.shared.outline(),
            tag: self.tag_key(),
            kinds: kinds.map(|(kind, word)| KindOutline { word, doc: kind.doc, own: kind.own.outline() }).collect(),
        }
    }

    /// The keys that `def` has: those of its kind, and then the shared ones.
    pub fn keys_of(&self, def: &D) -> impl Iterator<Item = &Key> + use<'_, D> {
        self.settings(self.kind_of(def)).map(|setting| &setting.key)
    }

    /// Whether the key that `def` has under `name` changes only what is drawn.
    pub fn is_look(&self, def: &D, name: &str) -> bool {
        self.keys_of(def).any(|key| key.name == name && key.class == EditClass::Looks)
    }

    /// Reads a definition. It refuses unknown, missing, contradictory and mistyped keys, but leaves ranges to
    /// [`check`](Self::check).
    pub fn read(&self, value: &Value) -> Parsed<D> {
        let entries = match value {
            Value::Table(entries) => entries.as_slice(),
            Value::Text(_) if self.tag.is_some() => &[],
            _ => return Err(value.mismatch("a table")),
        };
        let kind = self.read_kind(value, entries)?;
        for (name, _) in entries.iter().filter(|(name, _)| self.tag_key() != Some(name)) {
            self.find(kind, name)?;
        }
        for alternatives in kind.into_iter().chain([&self.shared]).flat_map(|section| &section.alternatives) {
            check_alternatives(alternatives, value)?;
        }
        let mut def = kind.unwrap_or(&self.shared).start.clone();
        for setting in self.settings(kind) {
            let is_given = value.read_key(setting.key.name, |value| setting.read(&mut def, value))?.is_some();
            check::that(is_given || setting.key.default != KeyDefault::Required, setting.key.name, MISSING)?;
        }
        Ok(def)
    }

    /// Checks the range of each setting, and then the rules.
    pub fn check(&self, def: &D) -> Checked {
        for setting in self.settings(self.kind_of(def)) {
            setting.check(def).map_err(|invalid| invalid.under(setting.key.name))?;
        }
        (self.rules)(def)
    }

    /// Gets or sets the setting that `steps` lead to. A refusal may leave `def` changed, so pass a copy.
    pub fn access(&self, def: &mut D, steps: &[&str], access: Access<'_>) -> Checked {
        match (steps, access) {
            ([], Access::Get(out)) => *out = self.write(def),
            ([], _) if self.tag.is_some() || self.keys_of(def).any(|key| key.class == EditClass::Structure) => {
                return Err(path::is_structure());
            }
            ([], Access::Spell(_)) => {}
            ([], Access::Set(value)) => {
                *def = self.read(value)?;
                self.check(def)?;
            }
            (&[step], Access::Get(out)) if self.tag_key() == Some(step) => *out = self.word_of(def).into(),
            (&[step], _) if self.tag_key() == Some(step) => return Err(path::is_structure().under(step)),
            ([step, rest @ ..], access) => {
                let setting = self.find(self.kind_of(def), step)?;
                setting.access(def, rest, access.enter(step)).map_err(|invalid| invalid.under(step))?;
            }
        }
        Ok(())
    }

    pub(super) fn write(&self, def: &D) -> Value {
        let tag = self.tag_key().map(|key| (key, self.word_of(def).into()));
        let settings = self.settings(self.kind_of(def)).map(|setting| (setting.key.name, setting.write(def)));
        Value::table(tag.into_iter().chain(settings).filter(|(_, value)| *value != Value::Unset))
    }

    /// Whether `step` of a path is the kind or the `name` of `def`.
    pub(super) fn is_named(&self, def: &D, step: &str) -> bool {
        let name = self.shared.settings.iter().find(|setting| setting.key.name == "name");
        self.word_of(def).is_some_and(|word| word.eq_ignore_ascii_case(step))
            || name.is_some_and(|name| !step.is_empty() && name.write(def).as_str() == Some(step))
    }

    fn tag_key(&self) -> Option<&'static str> {
        self.tag.as_ref().map(|tag| tag.key)
    }

    fn word_of(&self, def: &D) -> Option<&'static str> {
        self.tag.as_ref().map(|tag| (tag.word)(def))
    }

    fn words(&self) -> Vec<&'static str> {
        self.kinds.iter().filter_map(|kind| self.word_of(&kind.own.start)).collect()
    }

    fn kind_of(&self, def: &D) -> Option<&Section<D>> {
        let word = self.word_of(def);
        self.kinds.iter().map(|kind| &kind.own).find(|own| self.word_of(&own.start) == word)
    }

    fn settings<'a>(&'a self, kind: Option<&'a Section<D>>) -> impl Iterator<Item = &'a Setting<D>> {
        kind.into_iter().chain([&self.shared]).flat_map(|section| &section.settings)
    }

    fn find<'a>(&'a self, kind: Option<&'a Section<D>>, name: &str) -> Parsed<&'a Setting<D>> {
        self.settings(kind).find(|setting| setting.key.name == name).ok_or_else(|| {
            let own = self.settings(kind).map(|setting| setting.key.name);
            unknown_key(name, &self.tag_key().into_iter().chain(own).collect::<Vec<_>>())
        })
    }

    fn read_kind(&self, value: &Value, entries: &[(String, Value)]) -> Parsed<Option<&Section<D>>> {
        let Some(tag) = self.tag_key() else { return Ok(None) };
        let missing = || match entries.iter().find(|(name, _)| text::is_near_miss(name, tag)) {
            Some((misspelled, _)) => unknown_key(misspelled, &[tag]),
            None => Invalid::new(tag, MISSING),
        };
        let index = match value {
            Value::Text(_) => choose(value, &self.words())?,
            _ => value.read_key(tag, |word| choose(word, &self.words()))?.ok_or_else(missing)?,
        };
        Ok(Some(&self.kinds[index].own))
    }
}

fn unknown_key(name: &str, known: &[&str]) -> Invalid {
    Invalid::new(format_args!("{name:.60}"), format_args!("unknown key; {}", text::suggest(name, known)))
}

fn check_alternatives(&Alternatives { groups, required }: &Alternatives, table: &Value) -> Checked {
    let given = groups.map(|group| group.iter().find(|key| table.get(key).is_some()));
    let group = match given {
        [Some(first), Some(second)] => {
            return Err(Invalid::new(second, format_args!("contradicts `{first}`: give one of the two")));
        }
        [None, None] if !required => return Ok(()),
        [_, None] => groups[0],
        [None, Some(_)] => groups[1],
    };
    group.iter().try_for_each(|key| check::that(table.get(key).is_some(), key, MISSING))
}
