//! Lays out rows of text.

use std::sync::LazyLock;

use regex::Regex;
use std::collections::HashMap;

use console::{Alignment, measure_text_width, pad_str};

use crate::words;

/// The width to lay output out for. A pipe or a file has no edge.
pub fn width() -> usize {
    console::Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| columns.into())
}

/// `numeric` names the columns that are aligned to the right. Cells may hold colour codes.
pub fn aligned(rows: &[Vec<String>], numeric: &[usize]) -> Vec<String> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    // A row's last cell may run on without widening its column.
    let counted = |column: usize| {
        rows.iter()
            .filter(move |row| column + 1 < row.len() || (numeric.contains(&column) && column < row.len()))
    };
    let widths: Vec<usize> = (0..columns)
        .map(|column| counted(column).map(|row| measure_text_width(&row[column])).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        let alignment = |column| if numeric.contains(&column) { Alignment::Right } else { Alignment::Left };
        let cells: Vec<_> = row
            .iter()
            .enumerate()
            .map(|(column, cell)| pad_str(cell, widths[column], alignment(column), None))
            .collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// The same, with a first column of names that gives way to a narrow terminal. A name loses its middle, or if it
/// could then be taken for another, gets a line of its own. Returns the text of each row.
pub fn fitted(rows: &[Vec<String>], numeric: &[usize]) -> Vec<String> {
    const MIN_NAME: usize = 12;
    let with_names = |names: &mut dyn Iterator<Item = String>| {
        let rows = rows.iter().zip(names).map(|(row, name)| [&[name], &row[1..]].concat());
        aligned(&rows.collect::<Vec<_>>(), numeric)
    };
    let others = with_names(&mut std::iter::repeat_with(String::new));
    let taken = others.iter().map(|line| measure_text_width(line)).max().unwrap_or(0);
    let room = width().saturating_sub(taken).max(MIN_NAME);
    let short: Vec<String> = rows.iter().map(|row| without_middle(&row[0], room)).collect();
    let mut counts: HashMap<&String, usize> = HashMap::new();
    short.iter().for_each(|name| *counts.entry(name).or_default() += 1);
    let is_apart = |at: usize| short[at] != rows[at][0] && counts[&short[at]] > 1;
    let lines = with_names(
        &mut (0..rows.len()).map(|at| if is_apart(at) { String::new() } else { short[at].clone() }),
    );
    let whole =
        |(at, line): (usize, String)| if is_apart(at) { format!("{}\n{line}", rows[at][0]) } else { line };
    lines.into_iter().enumerate().map(whole).collect()
}

fn without_middle(name: &str, room: usize) -> String {
    if measure_text_width(name) <= room {
        return name.into();
    }
    let plain = console::strip_ansi_codes(name);
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let end = reversed(&console::truncate_str(&reversed(&plain), room / 2, ""));
    format!("{}{end}", words::clip(&plain, room - room / 2))
}

/// Breaks text between words, with `first` before its first line and as much space before the others.
pub fn wrapped(first: &str, text: &str) -> String {
    let indent = " ".repeat(measure_text_width(first));
    textwrap::fill(
        text,
        textwrap::Options::new(width())
            .initial_indent(first)
            .subsequent_indent(&indent)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
}

/// Rows between bars, as Markdown and Org have them, with `rule` under the first.
pub fn piped<Row: AsRef<[String]>>(rows: &[Row], rule: &str) -> String {
    let line = |row: &Row| format!("| {} |\n", row.as_ref().join(" | "));
    rows.iter().take(1).map(line).chain([rule.to_owned()]).chain(rows.iter().skip(1).map(line)).collect()
}

/// Text that no Markdown renderer takes for markup, a mention, a link or the edge of a cell.
pub fn escaped(text: &str) -> String {
    // GitHub finds mentions and issues in the text as it is shown, so those get a word joiner.
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(@)(\w)|(#)(\d)").expect("the pattern is fixed"));
    let escape = |letter: char| match letter {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' | '!' => format!("\\{letter}"),
        _ => letter.into(),
    };
    let text: String = words::inert(text).chars().map(escape).collect();
    REFERENCE.replace_all(&text, "$1$3&#8288;$2$4").replace("://", "\\://").replace("www.", "www\\.")
}

/// A block of commands, behind a fence that none of them can close.
pub fn fenced(lines: &[String]) -> String {
    let longest = lines.iter().flat_map(|line| line.split(|letter| letter != '`')).map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    let lines: String = lines.iter().map(|line| words::inert(line) + "\n").collect();
    format!("{fence}sh\n{lines}{fence}\n")
}

/// The first row is the heading. The cells must be escaped already.
pub fn markdown(rows: &[Vec<String>]) -> String {
    let columns = rows.first().map(Vec::len);
    columns.map(|count| piped(rows, &format!("|{}\n", "---|".repeat(count)))).unwrap_or_default()
}
