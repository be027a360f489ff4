//! What a study's rows say of each method, as figures and as plain sentences.

use pliant::lab::{Blend, Measure, Status};

use super::row::Row;
use crate::cli::report::Value;

/// A method is nearly as good as the best if its error is within this many times that, and much cheaper if this many of its steps take less.
const NEARLY: f64 = 1.5;
/// Errors that differ by less cannot be seen, nor told from the reference's own.
const UNSEEN: f64 = 0.002;

/// A method over some cells. Errors are shares of the longest side.
pub struct Standing<'a> {
    pub blend: &'a Blend,
    /// The mean reference error, and the mean of its error bars.
    pub error: f64,
    pub uncertainty: f64,
    /// The geometric mean of the least, the middle and the greatest time of a step (ms).
    pub step_ms: [f64; 3],
    /// Its cells that have a reference error, and all of them.
    pub cells: [usize; 2],
    converged: usize,
}

/// The rows that have each value of `key`, in the order in which those first appear.
pub fn grouped<'r, 'a, K: PartialEq>(rows: &[&'r Row<'a>], key: impl Fn(&Row<'a>) -> K) -> Vec<Vec<&'r Row<'a>>> {
    let mut groups: Vec<Vec<&Row<'_>>> = Vec::new();
    for &row in rows {
        match groups.iter_mut().find(|group| key(group[0]) == key(row)) {
            Some(group) => group.push(row),
            None => groups.push(vec![row]),
        }
    }
    groups
}

/// Those that have any reference error: those with the most first, and of those the truest.
pub fn standings<'a>(rows: &[&Row<'a>]) -> Vec<Standing<'a>> {
    let error = |row: &Row<'_>| row.found.get(Measure::ReferenceError);
    let standing = |all: Vec<&Row<'a>>| {
        let measured = Vec::from_iter(all.iter().copied().filter(|row| error(row).value.is_finite()));
        let mean = |value: &dyn Fn(&Row<'_>) -> f64| {
            measured.iter().map(|row| value(row)).sum::<f64>() / measured.len() as f64
        };
        Standing {
            blend: all[0].entry.blend,
            error: mean(&|row| error(row).value),
            uncertainty: mean(&|row| error(row).uncertainty().max(0.0)),
            step_ms: [0, 1, 2].map(|index| mean(&|row| row.found.step_ms[index].ln()).exp()),
            cells: [measured.len(), all.len()],
            converged: all.iter().filter(|row| row.found.is_converged()).count(),
        }
    };
    let mut all =
        Vec::from_iter(grouped(rows, |row| row.entry.blend).into_iter().map(standing).filter(|own| own.cells[0] > 0));
    all.sort_by(|a, b| b.cells[0].cmp(&a.cells[0]).then(a.error.total_cmp(&b.error)));
    all
}

impl Standing<'_> {
    pub fn values(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("method", Value::Text(self.blend.name())),
            ("reference_error", Value::estimate(self.error, self.uncertainty)),
            ("step_ms", self.step_ms[1].into()),
            ("cells", (self.cells[1] as u64).into()),
            ("with_a_reference", (self.cells[0] as u64).into()),
            ("converged", (self.converged as u64).into()),
        ]
    }

    fn described(&self) -> String {
        let (name, [error, bar]) = (self.blend.name(), [self.error, self.uncertainty].map(|share| 100.0 * share));
        format!("{name} ({error:.2} ± {bar:.2}% at {:.3} ms)", self.step_ms[1])
    }

    fn ties_with(&self, best: &Self) -> bool {
        self.error - best.error <= self.uncertainty.hypot(best.uncertainty).max(UNSEEN)
    }
}

fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// Which method is truest over `rows`, and which is nearly as true for less. Only those that were measured in as many cells as any are ranked.
fn verdict(rows: &[&Row<'_>]) -> Option<String> {
    let mut all = standings(rows);
    let most = all.iter().map(|own| own.cells[0]).max()?;
    all.retain(|own| own.cells[0] == most);
    let (best, others) = all.split_first()?;
    let mut text = format!(
        "{} is {}",
        best.described(),
        if others.is_empty() { "the only one to rank" } else { "closest to a true solid" }
    );
    match others.iter().filter(|own| own.ties_with(best)).count() {
        0 => {}
        1..=3 => {
            let names = others.iter().filter(|own| own.ties_with(best)).map(|own| own.blend.name());
            text += &format!(", though {} cannot be told from it", listed(names));
        }
        ties => text += &format!(", though {ties} others cannot be told from it"),
    }
    let mut cheaper = others.iter().filter(|own| NEARLY * own.step_ms[1] < best.step_ms[1]);
    let near = cheaper.clone().filter(|own| own.error <= (NEARLY * best.error).max(best.error + UNSEEN));
    let priced = |own: &Standing<'_>| {
        format!("{}, at {:.0}% of the cost", own.described(), 100.0 * own.step_ms[1] / best.step_ms[1])
    };
    let text = match (near.min_by(|a, b| a.step_ms[1].total_cmp(&b.step_ms[1])), cheaper.next()) {
        (Some(near), _) => format!("{text}. Nearly as true is {}.", priced(near)),
        (None, Some(next)) => format!("{text}. The truest that is much cheaper is {}.", priced(next)),
        (None, None) => format!("{text}."),
    };
    let moving = rows.iter().filter(|row| row.found.status == Status::Unsettled).count();
    Some(if 2 * moving > rows.len() { format!("{text} But most of these bodies are still in motion.") } else { text })
}

/// The methods that have any of the rows that `is_counted`, each with how many.
fn culprits(rows: &[&Row<'_>], is_counted: fn(&Row<'_>) -> bool) -> Option<String> {
    let counted = Vec::from_iter(rows.iter().copied().filter(|row| is_counted(row)));
    let methods = grouped(&counted, |row| row.entry.blend)
        .into_iter()
        .map(|own| format!("{} ({})", own[0].entry.blend.name(), own.len()));
    (!counted.is_empty()).then(|| format!("{} of {} cells: {}.", counted.len(), rows.len(), listed(methods)))
}

pub fn sentences(rows: &[Row<'_>]) -> Vec<String> {
    let rows = Vec::from_iter(rows);
    let trials = grouped(&rows, |row| row.entry.trial.slug());
    let overall = verdict(&rows).filter(|_| trials.len() > 1).map(|text| format!("Over all trials, {text}"));
    let each = trials.iter().filter_map(|own| Some(format!("In {}, {}", own[0].entry.trial.name(), verdict(own)?)));
    type Fault = (&'static str, fn(&Row<'_>) -> bool);
    let faults: [Fault; 6] = [
        ("The scene is refused in", |row| row.found.status == Status::Refused),
        ("The body blows up in", |row| row.found.status == Status::BlewUp),
        ("The sag is not matched in", |row| row.found.miss.is_some()),
        ("The body does not come to rest in", |row| row.found.status == Status::Unsettled),
        ("There is no solid to compare with in", |row| {
            row.found.status.has_ended() && row.found.get(Measure::ReferenceError).value.is_nan()
        }),
        ("The result is not converged in", |row| row.found.status == Status::Done && !row.found.is_converged()),
    ];
    let faults =
        faults.into_iter().filter_map(|(start, is_counted)| Some(format!("{start} {}", culprits(&rows, is_counted)?)));
    let refused = rows.iter().find(|row| row.found.status == Status::Refused);
    let reason = refused.map(|row| {
        format!("The first refusal, of {}, is {}", row.entry.slug(), row.note().replace(char::is_control, " "))
    });
    overall.into_iter().chain(each).chain(faults).chain(reason).collect()
}
