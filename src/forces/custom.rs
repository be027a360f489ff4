//! A user's own forces: validates their WGSL, splices it into the kernels, and finds their CPU forms.

use std::fmt::{Debug, Write};
use std::sync::{Arc, OnceLock};

use glam::Vec3;
use naga::valid::{Capabilities, FunctionError, ValidationError, ValidationFlags, Validator};
use serde::{Deserialize, Serialize};

use super::{ForceDef, ForceKind};
use crate::base::check::{self, Checked};
use crate::base::{Invalid, limits};

const SIGNATURE: &str = "(position: vec3f, velocity: vec3f, time: f32) -> vec3f";

/// An acceleration of your own, in a form for each path. [`ForceDef::custom`] makes a generator of it.
///
/// It is sampled once a step: at the time of the step's middle, where a point will then be, and with the velocity that
/// the point starts with.
pub trait ForceField: Debug + Send + Sync + 'static {
    /// The body of a WGSL function of `position`, `velocity` (both `vec3f`) and `time` (`f32`) that returns the same as
    /// [`acceleration`](Self::acceleration). Fields that give the same text must be the same field.
    fn wgsl(&self) -> String;

    /// m/s², at `position` (m), `velocity` (m/s) and world `time` (s). Rigid bodies feel this on both paths.
    fn acceleration(&self, position: Vec3, velocity: Vec3, time: f32) -> Vec3;
}

/// What [`ForceDef::custom`] or [`ForceDef::wgsl`] was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CustomForce {
    code: Arc<str>,
    /// A file keeps this, but cannot keep the form itself.
    has_cpu_form: bool,
    #[serde(skip)]
    cpu_form: Option<Arc<dyn ForceField>>,
    /// Set once the code has passed its checks, so that an edit of its owner does not compile it again.
    #[serde(skip)]
    passed: Arc<OnceLock<()>>,
}

impl PartialEq for CustomForce {
    fn eq(&self, other: &Self) -> bool {
        self.code == other.code && self.has_cpu_form() == other.has_cpu_form()
    }
}

impl CustomForce {
    pub(crate) fn new(code: &str, cpu_form: Option<Arc<dyn ForceField>>) -> Self {
        Self { code: code.into(), has_cpu_form: cpu_form.is_some(), cpu_form, passed: Arc::default() }
    }

    /// Its WGSL.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// Whether it can run on the CPU path, and act on rigid bodies.
    pub fn has_cpu_form(&self) -> bool {
        self.has_cpu_form
    }

    /// Gives one that was read from a file the CPU form that it had, if that is `field`.
    pub(crate) fn take_up(&mut self, code: &str, field: &Arc<dyn ForceField>) {
        if self.has_cpu_form && *self.code == *code {
            self.cpu_form = Some(Arc::clone(field));
        }
    }

    /// A hash of its code, which selects it in the shader.
    pub(super) fn key(&self) -> u32 {
        xxhash_rust::xxh3::xxh3_64_with_seed(self.code.as_bytes(), self.has_cpu_form().into()) as u32
    }

    /// The code is compiled alone, so it cannot refer to anything in the kernels.
    pub(super) fn validate(&self) -> Checked {
        let problem = "is of a `ForceField`, which a file cannot hold: hand it to `SavedGame::provide`";
        check::that(self.cpu_form.is_some() == self.has_cpu_form, "code", problem)?;
        if self.passed.get().is_none() {
            self.check_code()?;
            self.passed.get_or_init(|| ());
        }
        Ok(())
    }

    /// The code is checked alone, so it can name nothing of the kernels' own.
    fn check_code(&self) -> Checked {
        let most = limits::FORCE_CODE_BYTES;
        check::that(self.code.len() <= most, "code", format_args!("is longer than {most} bytes"))?;
        // The compiler recurses on the stack, as deep as an expression is long.
        let longest = self.code.split(';').map(|part| part.chars().filter(char::is_ascii_punctuation).count()).max();
        let most = limits::FORCE_STATEMENT_SIGNS;
        let problem = format_args!("has a statement of more than {most} operators and brackets: split it with `let`");
        check::that(longest.unwrap_or(0) <= most, "code", problem)?;
        let source = format!("fn force{SIGNATURE} {{\n{}\n}}", self.code);
        let refuse = |problem: String, place: Option<naga::SourceLocation>| {
            let last = self.code.lines().count().max(1);
            let line = place.map(|place| (place.line_number as usize - 1).clamp(1, last));
            Invalid { line, ..Invalid::new("code", problem) }
        };
        let module = naga::front::wgsl::parse_str(&source)
            .map_err(|error| refuse(error.message().to_owned(), error.location(&source)))?;
        let others = module.constants.len() + module.overrides.len() + module.global_variables.len();
        let is_alone =
            module.functions.len() == 1 && others + module.entry_points.len() == 0 && !self.code.contains("struct ");
        check::that(is_alone, "code", "must be the inside of one function")?;
        Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).map(drop).map_err(|error| {
            let span = error.spans().last().map(|(span, _)| *span);
            if let ValidationError::Function { source: FunctionError::InvalidReturnType { .. }, .. } = error.as_inner()
            {
                // The span is of the value, which may have been named on an earlier line.
                let value = span.and_then(|span| span.to_range()).map_or(source.len(), |range| range.start);
                let statement = source[..value].rfind([';', '{', '}']).unwrap_or(0);
                let at = source[statement..].find("return").map_or(value, |offset| statement + offset) as u32;
                return refuse("must return a vec3f".to_owned(), Some(naga::Span::new(at, at).location(&source)));
            }
            let causes =
                std::iter::successors(Some(error.as_inner() as &dyn std::error::Error), |cause| cause.source());
            refuse(causes.last().map_or(String::new(), ToString::to_string), span.map(|span| span.location(&source)))
        })
    }
}

/// Every custom force of a world, by key.
#[derive(Clone, Default, PartialEq)]
pub struct Customs {
    forces: Vec<(u32, CustomForce)>,
    /// Whether one that is switched on has no CPU form.
    pub needs_gpu: bool,
}

impl Customs {
    pub fn of<'a>(defs: impl Iterator<Item = &'a ForceDef>) -> Self {
        let mut all = Self::default();
        for def in defs {
            let ForceKind::Custom(force) = &def.kind else { continue };
            all.needs_gpu |= def.enabled && !force.has_cpu_form();
            if let Err(place) = all.forces.binary_search_by_key(&force.key(), |(key, _)| *key) {
                all.forces.insert(place, (force.key(), force.clone()));
            }
        }
        all
    }

    /// Whether to put the forces `new` in the place of `old` can change a world's set of custom forces.
    pub fn differ<'a>(
        old: impl IntoIterator<Item = &'a ForceDef>,
        new: impl IntoIterator<Item = &'a ForceDef>,
    ) -> bool {
        let custom = |def: &'a ForceDef| match &def.kind {
            ForceKind::Custom(force) => Some((force, def.enabled)),
            _ => None,
        };
        !old.into_iter().filter_map(custom).eq(new.into_iter().filter_map(custom))
    }

    /// Whether kernels that were compiled with `other` have all of these forces.
    pub fn fit(&self, other: &Self) -> bool {
        self.forces.iter().all(|(key, _)| other.forces.iter().any(|(known, _)| known == key))
    }

    pub(super) fn cpu_form(&self, key: u32) -> Option<&dyn ForceField> {
        self.forces.iter().find(|(known, _)| *known == key)?.1.cpu_form.as_deref()
    }

    /// The WGSL function `custom_force`, which selects a force by its key, and a function for each force.
    pub fn wgsl(&self) -> String {
        let (mut functions, mut cases) = (String::new(), String::new());
        for (key, force) in &self.forces {
            let _ = writeln!(functions, "fn custom_{key}{SIGNATURE} {{\n{}\n}}", force.code);
            let _ = writeln!(cases, "    if key == {key}u {{ return custom_{key}(position, velocity, time); }}");
        }
        format!("{functions}fn custom_force(key: u32, {} {{\n{cases}    return vec3f();\n}}", &SIGNATURE[1..])
    }
}
