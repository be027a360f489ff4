//! A table as LaTeX, which needs no package.

use super::{Table, Value};

fn escaped(text: &str) -> String {
    let each = text.chars().map(|character| match character {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{character}"),
        '\\' => r"\textbackslash{}".to_owned(),
        '~' => r"\textasciitilde{}".to_owned(),
        '^' => r"\textasciicircum{}".to_owned(),
        '<' | '>' | '|' => format!("${character}$"),
        // After a row's end these would be taken for its options.
        '[' | ']' | '*' => format!("{{{character}}}"),
        other => other.to_string(),
    });
    each.collect()
}

fn number(text: &str) -> String {
    text.split_once('e').map_or(text.to_owned(), |(digits, power)| format!(r"{digits}\times10^{{{power}}}"))
}

fn cell(value: &Value) -> String {
    match value {
        Value::Text(_) => escaped(&value.brief()),
        Value::Missing => "--".to_owned(),
        _ => format!("${}$", Vec::from_iter(value.brief().split(" ± ").map(number)).join(r" \pm ")),
    }
}

impl Table {
    /// A `tabular`, to `\input` into a document's own `table`.
    pub fn latex(&self) -> String {
        let sides: String =
            (0..self.columns.len()).map(|column| if self.is_text(column) { 'l' } else { 'r' }).collect();
        let line = |cells: Vec<String>| cells.join(" & ") + " \\\\\n";
        let header = line(self.columns.iter().map(|name| escaped(&name.replace('_', " "))).collect());
        let rows: String = self.rows.iter().map(|row| line(row.iter().map(cell).collect())).collect();
        format!("\\begin{{tabular}}{{{sides}}}\n\\hline\n{header}\\hline\n{rows}\\hline\n\\end{{tabular}}\n")
    }
}

#[test]
fn text_stays_text_and_numbers_are_mathematics() {
    let row = vec![("a_b", r"[50%] \input{x}".into()), ("c", Value::estimate(-0.25, 0.01)), ("d", 2e-5.into())];
    let text = Table::new([row]).latex();
    assert!(
        text.contains(r"{[}50\%{]} \textbackslash{}input\{x\} & $-0.250 \pm 0.010$ & $2.0\times10^{-5}$ \\"),
        "{text}"
    );
}
