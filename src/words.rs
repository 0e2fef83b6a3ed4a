//! Figures and users' text, as they are shown to people.

use std::borrow::Cow;
use std::fmt::Display;

use journal::{Bytes, LeftBehind, Nanos, Survivor};

/// A whole number, or any other to about three significant digits, and never with an exponent in its usual range.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if size != 0.0 && !(1e-4..1e15).contains(&size) => format!("{value:.2e}"),
        size if size.fract() == 0.0 || size >= 99.95 => format!("{value:.0}"),
        size => format!("{value:.*}", (2.0 - (size * 1.0005).log10().floor()) as usize),
    }
}

/// The unit that suits a time of this many nanoseconds, and its size.
pub fn time_unit(nanos: f64) -> (&'static str, f64) {
    [("s", 1e9), ("ms", 1e6)].into_iter().find(|(_, size)| nanos >= size * 0.9995).unwrap_or(("µs", 1e3))
}

pub fn time(time: Nanos) -> String {
    match time.0 / 1_000_000_000 {
        seconds @ 3600.. => format!("{} h {:02} min", seconds / 3600, seconds / 60 % 60),
        seconds @ 120.. => format!("{} min {:02} s", seconds / 60, seconds % 60),
        _ => {
            let (unit, size) = time_unit(time.as_f64());
            format!("{} {unit}", number(time.as_f64() / size))
        }
    }
}

pub fn size(bytes: Bytes) -> String {
    bytesize::ByteSize(bytes.0).display().iec().to_string()
}

pub fn count(count: usize, noun: &str) -> String {
    let ending = if count == 1 {
        ""
    } else if noun.ends_with('s') {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}

/// "a, b and c"
pub fn list(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => items.concat(),
    }
}

pub fn processes(left: &LeftBehind) -> String {
    format!("{} ({})", count(left.count as usize, "process"), left.names.join(", "))
}

pub fn survivor(one: &Survivor) -> String {
    format!("{} (pid {}) could not be killed", one.name, one.identity.pid)
}

/// Text on one line, with nothing in it that a terminal would obey.
pub fn inert(text: &str) -> String {
    let shown =
        |letter: char| if letter.is_control() { letter.escape_debug().to_string() } else { letter.into() };
    text.chars().map(shown).collect()
}

/// Shortens text to a number of columns.
pub fn clip(text: &str, width: usize) -> Cow<'_, str> {
    console::truncate_str(text, width, "…")
}

/// The last lines of a program's output, fit to be shown.
pub fn last_lines(output: &[u8], count: usize) -> String {
    if output.contains(&0) {
        return "(binary output)".into();
    }
    let text = String::from_utf8_lossy(output);
    let text = console::strip_ansi_codes(&text);
    // A progress meter redraws its line, of which only the last state was seen.
    let seen =
        |line: &str| inert(&line.trim_end().rsplit('\r').next().unwrap_or_default().replace('\t', "    "));
    let mut lines: Vec<String> = text.trim_end().lines().rev().take(count).map(seen).collect();
    lines.reverse();
    lines.iter().map(|line| clip(line, 400)).collect::<Vec<_>>().join("\n")
}

/// The name under which a unit variant is serialised, which is also its name in the docs.
pub fn name_of(variant: &impl serde::Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(Into::into)).unwrap_or_default()
}

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed.to_lowercase(), candidate), candidate));
    scored
        .filter(|(score, _)| *score > 0.8)
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .map(|(_, best)| best)
}

/// A metric's value, with its unit.
pub fn figure(value: f64, unit: &str) -> String {
    match unit {
        "ns" if value.abs() < 1000.0 => format!("{} ns", number(value)),
        "ns" if value > 0.0 => time(Nanos(value as u64)),
        "bytes" if value >= 0.0 => size(Bytes(value as u64)),
        _ => format!("{} {unit}", number(value)).trim_end().into(),
    }
}
