//! Lays out rows of text.

use crate::words;
use console::{Alignment, measure_text_width, pad_str};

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
    let escape = |letter: char| match letter {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' | '!' => format!("\\{letter}"),
        _ => letter.into(),
    };
    words::inert(text).chars().map(escape).collect()
}

/// The first row is the heading. The cells must be escaped already.
pub fn markdown(rows: &[Vec<String>]) -> String {
    let columns = rows.first().map(Vec::len);
    columns.map(|count| piped(rows, &format!("|{}\n", "---|".repeat(count)))).unwrap_or_default()
}
