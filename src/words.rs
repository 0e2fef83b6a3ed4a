//! Figures and users' text, as they are shown to people.

use std::borrow::Cow;
use std::fmt::Display;

use journal::{Bytes, Host, LeftBehind, Nanos, Role, RunState, SideId, Step, Task, Timestamp};

use crate::public_names::Named;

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

/// "a, b, c and 5 more"
pub fn some(items: &[impl Display]) -> String {
    const NAMED: usize = 3;
    let others = (items.len() > NAMED).then(|| format!("{} more", items.len() - NAMED));
    list(items.iter().take(NAMED).map(ToString::to_string).chain(others), "and")
}

pub fn processes(left: &LeftBehind) -> String {
    format!("{} ({})", count(left.count as usize, "process"), left.names.join(", "))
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

pub fn percent(fraction: f64) -> String {
    format!("{:.*}%", usize::from(fraction.abs() < 0.9995), fraction * 100.0)
}

/// A ratio as a signed change, such as `+5.1%`. Beyond tenfold, where percent says little, it is `×25` or `÷25`.
pub fn signed(ratio: f64) -> String {
    if is_tenfold(ratio) { factor(ratio) } else { signed_percent(ratio) }
}

pub fn signed_percent(ratio: f64) -> String {
    format!("{}{}", if ratio <= 0.9995 { "-" } else { "+" }, percent((ratio - 1.0).abs()))
}

pub fn is_tenfold(ratio: f64) -> bool {
    ratio >= 9.995 || (ratio > 0.0 && ratio <= 1.0 / 9.995)
}

pub fn factor(ratio: f64) -> String {
    if ratio > 0.0 && ratio < 1.0 {
        format!("÷{}", number(1.0 / ratio))
    } else {
        format!("×{}", number(ratio))
    }
}

pub fn timestamp(time: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_nanosecond(time.0.0.into()).unwrap_or_default()
}

pub fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
}

/// A task, in words.
pub fn task(state: &RunState, task: Task) -> String {
    let of_side = |what: &str, side: SideId| match state.plan.sides[side].label.as_str() {
        "" => format!("the {what}"),
        label => format!("the {what} of {label}"),
    };
    match task {
        Task::Checkout(side) => of_side("checkout", side),
        Task::Build(side) => of_side("build", side),
        Task::Benchmark(_, Step::ShellStart) => "the shell's start-up".into(),
        Task::Benchmark(id, Step::Sample) => {
            format!("sample {} of {}", state.benchmarks[id].samples.len() + 1, state.plan.label(id))
        }
        Task::Benchmark(id, Step::Trace) => format!("a traced execution of {}", state.plan.label(id)),
        Task::Benchmark(id, Step::Duet) => format!("a duet of {}", state.plan.label(id)),
        Task::Benchmark(id, Step::Profile) => format!("a profiled execution of {}", state.plan.label(id)),
        Task::Benchmark(id, Step::Warmup) => format!("a warmup of {}", state.plan.label(id)),
        Task::Benchmark(id, Step::StartService | Step::StopService) => {
            format!("the service of {}", state.plan.label(id))
        }
        Task::Benchmark(id, hook) => {
            format!("the {} hook of {}", hook.name(), state.plan.label(id))
        }
    }
}

/// The letters and digits of a text, in lower case, with `_` between its words.
pub fn slug(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// Names the hardware and not the host, since a CI system's hosts come and go.
pub fn machine(host: &Host, label: Option<&str>) -> String {
    let [_, (_, cpu), (_, count), (_, memory)] = host.facts();
    format!("{}{count} × {cpu}, {memory}", label.map(|label| format!("{label}: ")).unwrap_or_default())
}

/// As in `1a2b3c4d5e "Sort twice" by AUTHOR`.
pub fn commit(id: &str, subject: &str, author: &str) -> String {
    format!("{id:.10} \"{}\" by {author}", clip(subject, 100))
}

pub fn role(role: Role) -> String {
    match role {
        Role::Build => "build".into(),
        Role::Measure => "measure".into(),
        Role::Setup => "setup".into(),
        Role::Prepare => "prepare".into(),
        Role::Service => "service".into(),
        Role::Duet(number) => format!("duet-{number}"),
    }
}

/// A task of an earlier epoch, whose number among the samples is no longer known.
pub fn interrupted(state: &RunState, what: Task) -> String {
    match what {
        Task::Benchmark(id, Step::Sample) => format!("a sample of {}", state.plan.label(id)),
        other => task(state, other),
    }
}
