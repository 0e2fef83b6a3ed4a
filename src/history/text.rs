//! History for a terminal, with what is open first, and the sentences that the other formats share.

use std::collections::HashSet;

use console::style;
use journal::Verdict;

use super::changes::Change;
use super::overview::Overview;
use super::point::CommitFields;
use super::regressions::{Loss, Regression, Standing};
use super::series::{Point, Series};
use crate::metrics::MetricId;
use crate::report::formats::text::{self, BARS};
use crate::report::wording;
use crate::table::{fitted, wrapped};
use crate::words::{self, inert};

const SPARKLINE: usize = 32;
/// Without `-v`: the most open regressions, suspects, and changes of one series that are shown.
pub const MAX_LISTED: usize = 5;
/// Up to so many benchmarks get a block each, unless the user has named them.
const MAX_BLOCKS: usize = 3;
/// The most rows in the table of many.
const MAX_ROWS: usize = 12;

pub fn title(series: &Series) -> String {
    let suite = series.suite.map(|suite| format!("{suite}: ")).unwrap_or_default();
    format!("{suite}{}{}", series.label, if series.dirty { " (dirty)" } else { "" })
}

/// As in "60 runs on 2 machines, now 4 × EPYC".
pub fn extent(series: &Series) -> String {
    let machines = series.points.iter().map(Point::machine).collect::<HashSet<_>>().len();
    let several = if machines > 1 { format!("{machines} machines, now ") } else { String::new() };
    format!("{} on {several}{}", words::count(series.points.len(), "point"), series.machine)
}

pub fn day(point: &Point) -> String {
    point.occasion.day.strftime("%F").to_string()
}

/// Of the paired line, where that covers most of the series.
fn sparkline(series: &Series) -> String {
    let levels: Vec<f64> = series.points.iter().filter_map(|point| point.level).collect();
    let values = if 2 * levels.len() > series.points.len() { levels } else { series.values() };
    // The newest point stays as it is, since it may be the news.
    let Some((&newest, earlier)) = values.split_last() else { return String::new() };
    let stretches = earlier.chunks(earlier.len().div_ceil(SPARKLINE - 1).max(1));
    let bars: Vec<f64> = stretches.map(crate::stats::summary::median).chain([newest]).collect();
    let (low, high) = bars
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &bar| (low.min(bar), high.max(bar)));
    // Noise should look flat, so the height stands for a tenth of the value at least.
    let span = (high - low).max(high.abs() / 10.0).max(f64::MIN_POSITIVE);
    bars.iter().map(|bar| BARS[((bar - low) / span * 7.0).round() as usize]).collect()
}

/// As in "slower (+12.1%) since 2027-01-05: 10.1 ms to 11.3 ms".
fn size(series: &Series, change: &Change) -> String {
    let [before, after] = [change.before, change.after].map(|value| words::figure(value, series.unit));
    let ratio = change.ratio.map(|ratio| format!(" ({})", words::signed(ratio))).unwrap_or_default();
    let direction = wording::verdict(series.unit, change.direction);
    let first = day(&series.points[change.index]);
    let when = match change.end_index {
        Some(end) => format!("in a drift from {first} to {}", day(&series.points[end])),
        None => format!("since {first}"),
    };
    format!("{direction}{ratio} {when}: {before} to {after}")
}

fn described(culprit: &CommitFields) -> String {
    let commit = culprit.commit.unwrap_or_default();
    let known = culprit.subject.zip(culprit.author);
    known.map_or(format!("{commit:.10}"), |(subject, author)| words::commit(commit, subject, author))
}

pub fn change(series: &Series, change: &Change) -> String {
    let commits = match (&change.culprit, change.last_before.zip(change.first_after)) {
        (Some(culprit), _) => format!(", with {}", described(culprit)),
        (None, Some((last, first))) if last == first => format!(", with no new commit since {last:.10}"),
        (None, Some((last, first))) => format!(", in {last:.10}..{first:.10}"),
        (None, None) => String::new(),
    };
    let confidence = change.confidence.filter(|_| !change.paired).map(|confidence| {
        format!(" (unpaired, confidence {:.1}%)", (confidence * 1000.0).floor().min(999.0) / 10.0)
    });
    let changed = (!change.changed.is_empty())
        .then(|| format!("; its {} changed too", words::list(&change.changed, "and")));
    let acknowledged = change.acknowledged.map(|note| format!("; acknowledged: {note}"));
    [Some(size(series, change)), Some(commits), confidence, changed, acknowledged]
        .into_iter()
        .flatten()
        .collect()
}

pub fn environment(series: &Series, change: &Change) -> String {
    let what = if change.changed.is_empty() {
        "the machine, a toolchain or a dependency changed".into()
    } else {
        format!("the {} changed", words::list(&change.changed, "and"))
    };
    format!("{what}, and not the code: {}", size(series, change))
}

pub fn suspect(series: &Series) -> Option<String> {
    let confirmed = series.points.last()?.measured.confirmation == Some(Verdict::Slower);
    let standing = if confirmed { "confirmed by a paired comparison" } else { "a suspect to measure again" };
    Some(format!(
        "the newest point is {} from those before it: {standing}",
        words::signed(series.findings.suspect?)
    ))
}

/// As in "parse" or "parse: peak memory". It has its suite's name if several suites are shown.
pub fn name(series: &Series, all: &[Series]) -> String {
    let is_plain =
        !series.dirty && [all.first(), all.last()].into_iter().flatten().all(|end| end.suite == series.suite);
    let title = if is_plain { series.label.into() } else { title(series) };
    match series.metric {
        MetricId::Wall => title,
        metric => format!("{title}: {}", metric.in_words()),
    }
}

/// As in "parse is slower (+12.1%)".
pub fn loss(loss: &Loss, all: &[Series]) -> String {
    let size = loss.ratio().map(|ratio| format!(" ({})", words::signed(ratio))).unwrap_or_default();
    format!("{} is {}{size}", name(loss.series, all), wording::verdict(loss.series.unit, Verdict::Slower))
}

/// Its commit, when it came, and what else it has made worse.
pub fn grounds(regression: &Regression, all: &[Series]) -> Vec<String> {
    let largest = regression.largest();
    let cause = match (regression.culprit(), largest.range) {
        (Some(culprit), _) => Some(format!("it came with {}", described(&culprit))),
        (None, Some((good, bad))) if good == bad => {
            Some(format!("it came with no new commit since {good:.10}"))
        }
        (None, range) => range.map(|(good, bad)| format!("it came within {good:.10}..{bad:.10}")),
    };
    let first = day(largest.first());
    let when = largest.end_index.map_or(format!("first seen on {first}"), |end| {
        format!("it crept in from {first} to {}", day(&largest.series.points[end]))
    });
    let [before, after] =
        [largest.before, largest.after].map(|value| words::figure(value, largest.series.unit));
    let doubt = if largest.paired { "" } else { "; unpaired, so the machine may be the cause" };
    let others: Vec<String> = regression.losses[1..].iter().map(|one| name(one.series, all)).collect();
    let others = (!others.is_empty()).then(|| format!("worse with it: {}", words::some(&others)));
    cause.into_iter().chain([format!("{when}: {before} to {after}{doubt}")]).chain(others).collect()
}

/// As in "60 nights, the last on 2027-01-31; of earlier regressions, 2 mended and 1 accepted".
pub fn background(overview: &Overview) -> String {
    let count = |word: &str, is_so: fn(Standing) -> bool| {
        let count = overview.regressions.iter().filter(|one| is_so(one.standing())).count();
        (count > 0).then(|| format!("{count} {word}"))
    };
    let settled = [
        count("mended", |standing| matches!(standing, Standing::Mended(_))),
        count("accepted", |standing| matches!(standing, Standing::Accepted(_))),
        count("within the threshold", |standing| standing == Standing::Tolerated),
    ];
    let settled = Some(words::list(settled.into_iter().flatten(), "and")).filter(|list| !list.is_empty());
    let extent = overview.nights.last().map_or(words::count(overview.runs.len(), "run"), |night| {
        let day = words::timestamp(night.head().started_ns).strftime("%F");
        format!("{}, the last on {day}", words::count(overview.nights.len(), "night"))
    });
    let open = Some(overview.open().count()).filter(|count| *count > 0);
    let open = open.map(|count| format!("; {}", words::count(count, "open regression")));
    extent
        + &open.unwrap_or_default()
        + &settled.map(|list| format!("; earlier regressions: {list}")).unwrap_or_default()
}

pub fn suspects(all: &[Series]) -> Vec<String> {
    all.iter().filter_map(|series| Some(format!("{}: {}", name(series, all), suspect(series)?))).collect()
}

fn dim(text: &str) -> String {
    style(wrapped("", &inert(text))).dim().to_string()
}

fn hidden(count: usize, noun: &str) -> Option<String> {
    (count > 0).then(|| dim(&format!("and {} (-v lists all)", words::count(count, noun))))
}

/// `is_named` says whether the user has picked these benchmarks.
pub fn text(overview: &Overview, all: &[Series], is_named: bool, is_verbose: bool) -> String {
    let most = if is_verbose { usize::MAX } else { MAX_LISTED };
    let headline = &overview.headline;
    let first = match headline.colour() {
        Some(outcome) => text::headline(outcome, &headline.reason),
        None => {
            wrapped(&format!("{} ", style(headline.word() + ":").yellow().bold()), &inert(&headline.reason))
        }
    };
    let mut blocks =
        vec![[vec![first], text::steps(&headline.next), vec![dim(&background(overview))]].concat()];
    blocks.extend(overview.open().take(most).map(|one| open(one, all)));
    blocks.push(Vec::from_iter(hidden(overview.open().skip(most).count(), "older open regression")));
    let suspects = suspects(all);
    let doubts =
        suspects.iter().take(most).map(|text| wrapped(&format!("{} ", style("?").yellow()), &inert(text)));
    blocks.push(doubts.chain(hidden(suspects.len().saturating_sub(most), "more suspect")).collect());

    let benchmarks: Vec<&[Series]> = all.chunk_by(Series::is_beside).collect();
    if all.is_empty() {
        blocks.push(vec!["No run that passed has measured that yet.".into()]);
    } else if is_verbose || is_named || (benchmarks.len() <= MAX_BLOCKS && all.len() <= MAX_ROWS) {
        blocks.extend(benchmarks.into_iter().map(|metrics| block(metrics, is_verbose)));
    } else {
        blocks.push(table(all));
    }
    text::join(blocks)
}

fn open(regression: &Regression, all: &[Series]) -> Vec<String> {
    let heading = wrapped(&format!("{} ", style("▲").red().bold()), &inert(&loss(regression.largest(), all)));
    let grounds = grounds(regression, all).into_iter().map(|line| wrapped("  ", &inert(&line)));
    [heading].into_iter().chain(grounds).chain(text::steps(&regression.next_steps())).collect()
}

fn row(name: &str, series: &Series) -> Vec<String> {
    vec![
        inert(name),
        inert(&series.latest().unwrap_or_default()),
        style(sparkline(series)).cyan().to_string(),
    ]
}

/// Those that have changed most recently come first.
fn table(all: &[Series]) -> Vec<String> {
    let last_change =
        |series: &Series| series.findings.of_code().map(|one| series.points[one.index].occasion.day).max();
    let is_main = |series: &&Series| {
        series.metric != MetricId::Cpu
            && (series.metric != MetricId::PeakMemory || last_change(series).is_some())
    };
    let mut chosen: Vec<&Series> = all.iter().filter(is_main).collect();
    if chosen.is_empty() {
        chosen.extend(all);
    }
    chosen.sort_by_cached_key(|series| std::cmp::Reverse(last_change(series)));
    chosen.truncate(MAX_ROWS);
    let mut lines =
        fitted(&chosen.iter().map(|series| row(&name(series, all), series)).collect::<Vec<_>>(), &[1]);
    let others = all.len() - chosen.len();
    lines.extend(
        (others > 0).then(|| dim(&format!("and {others} more series (name a benchmark, or -v lists all)"))),
    );
    lines
}

fn block(metrics: &[Series], is_verbose: bool) -> Vec<String> {
    let most = if is_verbose { usize::MAX } else { MAX_LISTED };
    let first = &metrics[0];
    let heading = wrapped(&format!("{}  ", style(inert(&title(first))).bold()), &inert(&extent(first)));
    let rows: Vec<_> =
        metrics.iter().map(|series| row(&format!("  {}", series.metric.in_words()), series)).collect();
    let marked = first.points.iter().rev().filter(|point| !point.changed.is_empty()).take(most);
    let marks = marked.map(|point| {
        format!("  {} its {} changed on {}", style("·").dim(), words::list(&point.changed, "and"), day(point))
    });
    // CPU time mostly repeats wall time.
    let has_wall = metrics.iter().any(|series| series.metric == MetricId::Wall);
    let told = metrics.iter().filter(|series| series.metric != MetricId::Cpu || !has_wall || is_verbose);
    let mut changes: Vec<_> = told.flat_map(changes).collect();
    changes.sort_by_key(|(is_of_code, index, _)| std::cmp::Reverse((*is_of_code, *index)));
    let others = hidden(changes.len().saturating_sub(most), "more change").map(|line| format!("  {line}"));
    let changes = changes.into_iter().take(most).map(|(.., line)| line);
    [heading].into_iter().chain(fitted(&rows, &[1])).chain(changes).chain(others).chain(marks).collect()
}

/// For each: whether the code made it, its place, and its line.
fn changes(series: &Series) -> Vec<(bool, usize, String)> {
    let line = |mark: console::StyledObject<&str>, text: String| {
        wrapped(&format!("  {mark} "), &inert(&format!("{}: {text}", series.metric.in_words())))
    };
    let of_code = series.findings.of_code().map(|one| {
        let mark = if one.direction == Verdict::Slower { style("▲") } else { style("◆").green() };
        (true, one.index, line(mark, change(series, one)))
    });
    let around = series.findings.environment_changes.iter();
    of_code
        .chain(around.map(|one| (false, one.index, line(style("·").dim(), environment(series, one)))))
        .collect()
}
