//! What a study is to do, and its file.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::specimen::label;
use super::{BODY, Blend, Procedure, Specimen, Trial};
use crate::base::check::{self, Checked};
use crate::base::setting::{List, Number, Optional, Parsed, Setting, Table, Text, Value, Words, field};
use crate::base::{Error, Growth, Invalid, Result};
use crate::scene::{self, Override};

/// Each shape, at each resolution, is put with each method through each trial.
#[derive(Clone, Debug)]
pub struct Study {
    /// The shapes.
    pub specimens: Vec<Specimen>,
    /// About how many points their surfaces have. With none, each has its own.
    pub resolutions: Vec<u32>,
    /// The methods.
    pub blends: Vec<Blend>,
    /// What is done to each body.
    pub trials: Vec<Procedure>,
    /// Each method is first tuned until its body loses this share of its height at rest.
    pub sag: Option<f64>,
    /// They change each cell that has their path. The soft body is named `body`.
    pub overrides: Vec<Override>,
    /// How long each trial lasts. By default each has its own time, and then waits for rest.
    pub seconds: Option<f64>,
    /// How many times each cell is run. All but the first start with a slight spin, so that results have a spread.
    pub repeats: u32,
    #[doc(hidden)]
    pub _growth: Growth,
}

/// As a file has it. An empty list is the default.
#[derive(Clone, Default, PartialEq)]
struct StudyTable {
    shapes: Vec<String>,
    resolutions: Vec<u32>,
    methods: Vec<String>,
    trials: Vec<String>,
    is_matched: bool,
    sag: Option<f64>,
    set: Vec<String>,
    seconds: Option<f64>,
    repeats: Option<u32>,
}

static STUDY: LazyLock<Table<StudyTable>> = LazyLock::new(|| {
    type StudySetting = Setting<StudyTable>;
    let settings = [
        StudySetting::structure("shapes", field!(shapes), List::of(Text)),
        StudySetting::structure("resolutions", field!(resolutions), List::of(Number(Study::RESOLUTIONS))),
        StudySetting::structure("methods", field!(methods), List::of(Text)),
        StudySetting::structure("trials", field!(trials), List::of(Text)),
        StudySetting::structure("match", field!(is_matched), Words(&[("none", false), ("sag", true)])),
        StudySetting::structure("sag", field!(sag), Optional(Number(Study::SAGS))),
        StudySetting::structure("set", field!(set), List::of(Text)),
        StudySetting::structure("seconds", field!(seconds), Optional(Number(Study::SECONDS))),
        StudySetting::structure("repeats", field!(repeats), Optional(Number(Study::REPEATS))),
    ];
    let rules = |own: &StudyTable| check::that(own.is_matched || own.sag.is_none(), "sag", "needs `match = \"sag\"`");
    Table::new("study", StudyTable::default(), settings).rules(rules)
});

/// Opens what each of `words` names, once, with its number from 1 and a label that no other has.
fn open_each<T>(key: &str, words: &[String], open: impl Fn(&str, usize, String) -> Result<T>) -> Result<Vec<T>> {
    // A built-in name has no extension, and may be in any letter case.
    let spelled = |word: &str| PathBuf::from(if word.contains('.') { word.to_owned() } else { word.to_lowercase() });
    let paths = Vec::from_iter(words.iter().map(|word| spelled(word.trim())));
    let firsts = paths.iter().enumerate().filter(|(index, path)| !paths[..*index].contains(path));
    let opened = firsts.zip(1..).map(|((index, path), number)| {
        open(&path.to_string_lossy(), number, label(path, paths.iter().map(PathBuf::as_path))).map_err(|error| {
            match error {
                Error::Invalid(invalid) => Invalid::new(format_args!("{key}.{index}"), invalid.problem).into(),
                other => other,
            }
        })
    });
    opened.collect()
}

fn parse_each<T: std::str::FromStr<Err = Invalid>>(key: &str, words: &[String]) -> Parsed<Vec<T>> {
    let at = |index: usize| move |invalid: Invalid| Invalid::new(format_args!("{key}.{index}"), invalid.problem);
    words.iter().enumerate().map(|(index, word)| word.parse().map_err(at(index))).collect()
}

impl Study {
    /// The sag that is matched unless another is asked for.
    pub const DEFAULT_SAG: f64 = 0.15;
    /// The range of [`sag`](Self::sag).
    pub const SAGS: std::ops::RangeInclusive<f64> = 0.01..=0.9;
    /// The range of [`resolutions`](Self::resolutions).
    pub const RESOLUTIONS: std::ops::RangeInclusive<u32> = 40..=500_000;
    /// The range of [`seconds`](Self::seconds).
    pub const SECONDS: std::ops::RangeInclusive<f64> = 0.01..=1e4;
    /// The range of [`repeats`](Self::repeats).
    pub const REPEATS: std::ops::RangeInclusive<u32> = 1..=1000;

    /// The default study: a sphere, a capsule and a torus, with no method and with each, in every built-in trial.
    pub fn new() -> Result<Self> {
        let mut study = Self {
            specimens: Vec::new(),
            resolutions: Vec::new(),
            blends: Blend::all(),
            trials: Trial::ALL.iter().map(|&trial| trial.into()).collect(),
            sag: None,
            overrides: Vec::new(),
            seconds: None,
            repeats: 1,
            _growth: Growth,
        };
        study.set_shapes(&["sphere", "capsule", "torus"].map(String::from), Path::new(""))?;
        Ok(study)
    }

    /// Reads a study's TOML file. The files that it names are relative to it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let folder = path.as_ref().parent().unwrap_or(Path::new(""));
        scene::read_document(path.as_ref(), |value| {
            check::that(
                STUDY.read(value)? != StudyTable::default(),
                "",
                "it sets nothing; the default study needs no file",
            )?;
            Self::from_value(value, folder)
        })
    }

    /// Reads a table with the keys of such a file. The files that it names are in `folder`.
    pub fn from_value(value: &Value, folder: &Path) -> Result<Self> {
        let table = STUDY.read(value)?;
        STUDY.check(&table)?;
        let mut study = Self {
            resolutions: table.resolutions,
            sag: table.is_matched.then(|| table.sag.unwrap_or(Self::DEFAULT_SAG)),
            overrides: parse_each("set", &table.set)?,
            seconds: table.seconds,
            repeats: table.repeats.unwrap_or(1),
            ..Self::new()?
        };
        study.set_shapes(&table.shapes, folder)?;
        study.set_trials(&table.trials, folder)?;
        study.set_methods(&parse_each("methods", &table.methods)?);
        study.validate()?;
        super::laboratory::reach_of_overrides(&study).map_err(|(index, error)| match error {
            Error::Scene(error) => Invalid::new(format_args!("set.{index}"), error.problem).into(),
            other => other,
        })?;
        Ok(study)
    }

    /// Takes the kinds, and the mesh files in `folder`, that `words` name. Each is taken once, and has a name of its own. No words change nothing.
    pub fn set_shapes(&mut self, words: &[String], folder: &Path) -> Result<()> {
        let open = |word: &str, number, name| {
            let mut specimen = Specimen::open_in(folder, word, number)?;
            specimen.name = name;
            Ok(specimen)
        };
        replace_unless_empty(&mut self.specimens, open_each("shapes", words, open)?);
        Ok(())
    }

    /// The same for built-in trials and scene files.
    pub fn set_trials(&mut self, words: &[String], folder: &Path) -> Result<()> {
        let open = |word: &str, number, name| {
            let mut trial = Procedure::open_in(folder, word, number)?;
            if let Procedure::Own(own) = &mut trial {
                own.name = name;
            }
            Ok(trial)
        };
        replace_unless_empty(&mut self.trials, open_each("trials", words, open)?);
        Ok(())
    }

    /// The same for methods.
    pub fn set_methods(&mut self, blends: &[Blend]) {
        let firsts = blends.iter().enumerate().filter(|(index, blend)| !blends[..*index].contains(blend));
        replace_unless_empty(&mut self.blends, firsts.map(|(_, blend)| blend.clone()).collect());
    }

    pub(super) fn validate(&self) -> Checked {
        check::each("resolutions", &self.resolutions, |&points| check::range("", points, Self::RESOLUTIONS))?;
        check::some("sag", self.sag, |key, sag| check::range(key, sag, Self::SAGS))?;
        check::some("seconds", self.seconds, |key, seconds| check::range(key, seconds, Self::SECONDS))?;
        check::range("repeats", self.repeats, Self::REPEATS)?;
        check::each("set", &self.overrides, |change| {
            let steps = Vec::from_iter(change.path().split('.'));
            let is_the_study_s = matches!(
                steps[..],
                [BODY, "shape" | "name" | "repeat", ..]
                    | [BODY, "support"]
                    | [BODY, "support", _]
                    | [BODY, "support", _, "method"]
            );
            let problem = format_args!(
                "`{}` is the study's own; choose it with its shapes, resolutions and methods",
                change.path()
            );
            check::that(!is_the_study_s, "", problem)
        })
    }
}

fn replace_unless_empty<T>(list: &mut Vec<T>, new: Vec<T>) {
    if !new.is_empty() {
        *list = new;
    }
}
