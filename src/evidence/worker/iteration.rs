//! Recomputes one iteration from its raw figures.

use journal::{Better, Bytes, Figure, Io, Nanos, Operation, Reading, Repetition, Sample, Usage};

use super::envelope::{Counter, Counters, Iteration, Timings, named_counters};
use super::{Job, Rejection, at_most, close, mismatch, present, same, scopes};

/// `expected` says whether it is a warmup, and its index. Each rejection starts with a field of the
/// iteration.
pub fn check(
    iteration: &Iteration,
    expected: (bool, u32),
    job: &Job,
    process: &Sample,
) -> Result<Sample, Rejection> {
    same("warmup", &expected.0, &iteration.warmup)?;
    same("index", &expected.1, &iteration.index)?;
    if iteration.wall_ns == 0 {
        return Err(mismatch("wall_ns", "more than 0", 0));
    }
    let operations = iteration.operations.iter().map(|(name, timings)| {
        operation(name, timings, iteration.wall_ns).map_err(|rest| format!("operations.{name}.{rest}"))
    });
    let operations = operations.collect::<Result<Vec<_>, _>>()?;
    for (name, count) in &job.assignment.operations {
        same(
            &format!("operations.{name}.count"),
            &Some(*count),
            &iteration.operations.get(name).map(|timings| timings.count),
        )?;
    }
    let io = iteration.io.as_ref().map(counters).transpose()?;
    let journal = iteration.journal.as_ref().map(|name| {
        iteration
            .files
            .iter()
            .find(|file| file.name == *name)
            .ok_or_else(|| mismatch("journal", "the name of a declared file", name))
    });
    let journal = journal.transpose()?;

    let rate = |one: &Operation| {
        Some(figure(format!("{}_per_second", one.name), "/s", Better::Higher, one.per_second?))
    };
    let mut metrics: Vec<Figure> =
        process.metrics.iter().cloned().chain(operations.iter().filter_map(rate)).collect();
    metrics.extend(ratios(iteration, journal.map(|file| file.length))?);

    present("scopes", job.assignment.protocol == 3, iteration.scopes.is_some())?;
    let attributed = match (&iteration.scopes, journal) {
        (Some(scopes), Some(file)) => {
            scopes::check(iteration, scopes, &job.files.stores().join(&iteration.directory).join(&file.name))?
        }
        (Some(_), None) => return Err(mismatch("journal", "a value", "no such key")),
        (None, _) => Vec::new(),
    };
    let logical_bytes = Bytes(iteration.files.iter().map(|file| file.length).sum());
    let repetition = Repetition {
        index: iteration.index,
        operations,
        logical_bytes,
        journal_bytes: journal.map(|file| Bytes(file.length)),
        attributed,
    };
    Ok(Sample {
        wall: Nanos(iteration.wall_ns),
        queued: None,
        usage: Usage { user: Nanos(iteration.user_ns), system: Nanos(iteration.system_ns), ..process.usage },
        io: io.unwrap_or_else(|| Reading::Unavailable("the worker did not report it".into())),
        metrics,
        timeline: Vec::new(),
        stdout: None,
        repetition: Some(Box::new(repetition)),
        ..process.clone()
    })
}

fn figure(name: String, unit: &str, better: Better, value: f64) -> Figure {
    Figure { name, unit: unit.into(), better, value }
}

fn operation(name: &str, timings: &Timings, wall: u64) -> Result<Operation, Rejection> {
    let mut sorted = timings.samples_ns.clone();
    sorted.sort_unstable();
    let count = sorted.len() as u64;
    same("count", &count, &timings.count)?;
    at_most("samples_ns", wall, "the iteration's wall_ns", sorted.last().copied().unwrap_or(0))?;
    let rank =
        |percent: usize| (sorted.len() * percent).div_ceil(100).checked_sub(1).map(|index| sorted[index]);
    let claims = [
        ("p50_ns", 50, timings.p50_ns),
        ("p95_ns", 95, timings.p95_ns),
        ("p99_ns", 99, timings.p99_ns),
        ("max_ns", 100, timings.max_ns),
    ];
    claims.iter().try_for_each(|(field, percent, claimed)| same(field, &rank(*percent), claimed))?;
    let total: u128 = sorted.iter().map(|&nanos| u128::from(nanos)).sum();
    let per_second = (total > 0).then(|| count as f64 * 1e9 / total as f64);
    close("per_second", per_second, timings.per_second)?;
    let [p50_ns, p95_ns, p99_ns, max_ns] = [50, 95, 99, 100].map(|percent| rank(percent).map(Nanos));
    Ok(Operation { name: name.into(), count, p50_ns, p95_ns, p99_ns, max_ns, per_second })
}

/// A counter that is missing, decreases, or is beyond any real total has no delta.
fn delta(counter: &Counter) -> Option<u64> {
    counter.after.filter(|&after| i64::try_from(after).is_ok())?.checked_sub(counter.before?)
}

fn counters(claimed: &Counters) -> Result<Reading<Io>, Rejection> {
    let mut reason = None;
    for ((name, _), counter) in named_counters(&Io::default()).into_iter().zip(claimed.all()) {
        same(&format!("io.{name}.delta"), &delta(counter), &counter.delta)?;
        match (counter.delta, counter.unavailable.as_deref()) {
            (Some(_), None) => {}
            (None, Some(why)) if !why.is_empty() => reason = reason.or(Some(format!("{name}: {why}"))),
            (delta, found) => {
                return Err(mismatch(
                    &format!("io.{name}.unavailable"),
                    if delta.is_some() { "null" } else { "a reason" },
                    serde_json::json!(found),
                ));
            }
        }
    }
    let [rchar, wchar, syscr, syscw, read_bytes, write_bytes, cancelled_write_bytes] =
        claimed.all().map(|counter| counter.delta.unwrap_or(0));
    Ok(reason.map_or(
        Reading::Value(Io { rchar, wchar, syscr, syscw, read_bytes, write_bytes, cancelled_write_bytes }),
        Reading::Unavailable,
    ))
}

fn ratios(iteration: &Iteration, journal_length: Option<u64>) -> Result<Vec<Figure>, Rejection> {
    let known = iteration.io.as_ref().zip(journal_length);
    present("ratios", known.is_some(), iteration.ratios.is_some())?;
    let Some(((io, length), claimed)) = known.zip(iteration.ratios.as_ref()) else { return Ok(Vec::new()) };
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
        let ratio = counter.delta.filter(|_| length > 0).map(|bytes| bytes as f64 / length as f64);
        close(&format!("ratios.{name}"), ratio, claimed)?;
        figures.extend(ratio.map(|ratio| figure(name.into(), "", Better::Lower, ratio)));
    }
    Ok(figures)
}
