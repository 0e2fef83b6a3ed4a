//! Recomputes one iteration from its raw figures.

use std::path::Path;

use journal::{Assignment, Better, Bytes, Figure, Io, Nanos, Operation, Reading, Repetition, Sample, Usage};

use super::protocol::{Counter, Counters, Iteration, Timings, named_counters};
use super::rejection::Checker;
use super::scopes;

/// `stores` is the folder of its files, if they may be read.
pub fn check(
    iteration: &Iteration,
    assignment: &Assignment,
    stores: Option<&Path>,
    process: &Sample,
    checker: &mut Checker,
) -> Sample {
    if iteration.wall_ns == 0 {
        checker.mismatch("wall_ns", "more than 0", 0);
    }
    let operations: Vec<Operation> = iteration
        .operations
        .iter()
        .map(|(name, timings)| {
            checker.within(format_args!("operations.{name}"), |checker| {
                operation(name, timings, iteration.wall_ns, checker)
            })
        })
        .collect();
    for (name, count) in &assignment.operations {
        checker.same(
            &format!("operations.{name}.count"),
            &Some(*count),
            &iteration.operations.get(name).map(|timings| timings.count),
        );
    }
    let io = iteration.io.as_ref().map(|io| counters(io, checker));
    let journal = iteration.files.iter().find(|file| Some(&file.name) == iteration.journal.as_ref());
    if let (Some(name), None) = (&iteration.journal, journal) {
        checker.mismatch("journal", "the name of a declared file", name);
    }

    let rate = |one: &Operation| {
        Some(Figure::new(format!("{}_per_second", one.name), "/s", Better::Higher, one.per_second?))
    };
    let mut metrics: Vec<Figure> =
        process.metrics.iter().cloned().chain(operations.iter().filter_map(rate)).collect();
    metrics.extend(ratios(iteration, journal.map(|file| file.length), checker));

    checker.present("scopes", assignment.protocol == 3, iteration.scopes.is_some());
    let attributed = iteration.scopes.as_ref().map_or_else(Vec::new, |scopes| {
        checker.present("journal", true, iteration.journal.is_some());
        let history =
            stores.zip(journal).map(|(stores, file)| stores.join(&iteration.directory).join(&file.name));
        scopes::check(iteration, scopes, history.as_deref(), checker)
    });
    let logical_bytes = Bytes(iteration.files.iter().map(|file| file.length).fold(0, u64::saturating_add));
    let repetition = Repetition {
        index: iteration.index,
        operations,
        logical_bytes,
        journal_bytes: journal.map(|file| Bytes(file.length)),
        attributed,
    };
    Sample {
        wall: Nanos(iteration.wall_ns),
        queued: None,
        usage: Usage { user: Nanos(iteration.user_ns), system: Nanos(iteration.system_ns), ..process.usage },
        io: io.unwrap_or_else(|| Reading::Unavailable("the worker did not report it".into())),
        metrics,
        timeline: Vec::new(),
        stdout: None,
        repetition: Some(Box::new(repetition)),
        ..process.clone()
    }
}

fn operation(name: &str, timings: &Timings, wall: u64, checker: &mut Checker) -> Operation {
    let mut sorted = timings.samples_ns.clone();
    sorted.sort_unstable();
    let count = sorted.len() as u64;
    checker.same("count", &count, &timings.count);
    checker.at_most("samples_ns", wall, "the iteration's wall_ns", sorted.last().copied().unwrap_or(0));
    let rank =
        |percent: usize| (sorted.len() * percent).div_ceil(100).checked_sub(1).map(|index| sorted[index]);
    let claims = [
        ("p50_ns", 50, timings.p50_ns),
        ("p95_ns", 95, timings.p95_ns),
        ("p99_ns", 99, timings.p99_ns),
        ("max_ns", 100, timings.max_ns),
    ];
    for (field, percent, claimed) in claims {
        checker.same(field, &rank(percent), &claimed);
    }
    let total: u128 = sorted.iter().map(|&nanos| u128::from(nanos)).sum();
    let per_second = (total > 0).then(|| count as f64 * 1e9 / total as f64);
    checker.close("per_second", per_second, timings.per_second);
    let [p50_ns, p95_ns, p99_ns, max_ns] = [50, 95, 99, 100].map(|percent| rank(percent).map(Nanos));
    Operation { name: name.into(), count, p50_ns, p95_ns, p99_ns, max_ns, per_second }
}

/// A counter that is missing, decreases, or is beyond any real total has no delta.
fn delta(counter: &Counter) -> Option<u64> {
    counter.after.filter(|&after| i64::try_from(after).is_ok())?.checked_sub(counter.before?)
}

fn counters(claimed: &Counters, checker: &mut Checker) -> Reading<Io> {
    let mut reason = None;
    for ((name, _), counter) in named_counters(&Io::default()).into_iter().zip(claimed.all()) {
        checker.same(&format!("io.{name}.delta"), &delta(counter), &counter.delta);
        match (counter.delta, counter.unavailable.as_deref()) {
            (Some(_), None) => {}
            (None, Some(why)) if !why.is_empty() => reason = reason.or(Some(format!("{name}: {why}"))),
            (delta, found) => {
                let expected = if delta.is_some() { "null" } else { "a reason" };
                checker.mismatch(&format!("io.{name}.unavailable"), expected, serde_json::json!(found));
            }
        }
    }
    let [rchar, wchar, syscr, syscw, read_bytes, write_bytes, cancelled_write_bytes] =
        claimed.all().map(|counter| counter.delta.unwrap_or(0));
    reason.map_or(
        Reading::Value(Io { rchar, wchar, syscr, syscw, read_bytes, write_bytes, cancelled_write_bytes }),
        Reading::Unavailable,
    )
}

fn ratios(iteration: &Iteration, journal_length: Option<u64>, checker: &mut Checker) -> Vec<Figure> {
    let known = iteration.io.as_ref().zip(journal_length);
    checker.present("ratios", known.is_some(), iteration.ratios.is_some());
    let Some(((io, length), claimed)) = known.zip(iteration.ratios.as_ref()) else { return Vec::new() };
    let both = [
        ("process_read_bytes_per_journal_byte", &io.read_bytes, claimed.process_read_bytes_per_journal_byte),
        (
            "process_write_bytes_per_journal_byte",
            &io.write_bytes,
            claimed.process_write_bytes_per_journal_byte,
        ),
    ];
    let mut figures = Vec::new();
    for (name, counter, claimed) in both {
        let ratio = if length > 0 { counter.delta.map(|bytes| bytes as f64 / length as f64) } else { None };
        checker.close(&format!("ratios.{name}"), ratio, claimed);
        figures.extend(ratio.map(|ratio| Figure::new(name.into(), "", Better::Lower, ratio)));
    }
    figures
}
