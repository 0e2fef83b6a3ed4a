//! Attributed file work. The denominators come from the history's own frames, not from the worker.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use indexmap::IndexMap;
use journal::FileWork;

use super::envelope::{Fraction, Iteration, Kind, Scope, Work};
use super::{Rejection, at_most, mismatch, same};

/// In one answer.
pub const MOST: u64 = 2048;
const AUXILIARY: &str = "auxiliary";

pub fn check(iteration: &Iteration, scopes: &[Scope], history: &Path) -> Result<Vec<FileWork>, Rejection> {
    let frames = frame_sizes(history).map_err(|problem| format!("journal: {problem}"))?;
    let commits = scopes.iter().filter(|scope| scope.kind == Kind::Commit).count();
    same("scopes of kind commit, one for each frame of the journal", &frames.len(), &commits)?;
    for (name, timings) in &iteration.operations {
        same(
            &format!("scopes of the operation {name}"),
            &timings.samples_ns.len(),
            &scopes.iter().filter(|scope| scope.operation == *name).count(),
        )?;
    }
    let (whole, mut frames) = (frames.iter().sum(), frames.into_iter());
    let mut totals: IndexMap<&str, FileWork> = IndexMap::new();
    for (index, scope) in scopes.iter().enumerate() {
        let denominator = match scope.kind {
            Kind::Commit => frames.next(),
            Kind::Maintenance => Some(whole).filter(|&bytes| bytes > 0),
            Kind::Query | Kind::Retry => None,
        };
        let total = totals
            .entry(&scope.operation)
            .or_insert_with(|| FileWork { operation: scope.operation.clone(), ..FileWork::default() });
        add(iteration, scope, denominator, total).map_err(|rest| format!("scopes[{index}].{rest}"))?;
    }
    Ok(totals.into_values().collect())
}

fn add(
    iteration: &Iteration,
    scope: &Scope,
    denominator: Option<u64>,
    total: &mut FileWork,
) -> Result<(), Rejection> {
    if !iteration.operations.contains_key(&scope.operation) {
        return Err(mismatch("operation", "one of the iteration's operations", &scope.operation));
    }
    scope
        .work
        .iter()
        .try_for_each(|(role, work)| adds_up(work).map_err(|rest| format!("work.{role}.{rest}")))?;
    let counted = || scope.work.iter().filter(|(role, _)| *role != AUXILIARY).map(|(_, work)| work);
    let [read, written] = [|work: &Work| work.read_bytes, |work: &Work| work.write_bytes]
        .map(|bytes| counted().map(bytes).fold(0, u64::saturating_add));
    let fraction = |numerator| denominator.map(|denominator| Fraction { numerator, denominator });
    same("file_read_bytes_per_history_byte", &fraction(read), &scope.file_read_bytes_per_history_byte)?;
    same("file_write_bytes_per_history_byte", &fraction(written), &scope.file_write_bytes_per_history_byte)?;
    total.read_bytes = total.read_bytes.saturating_add(read);
    total.write_bytes = total.write_bytes.saturating_add(written);
    total.syncs += counted().map(|work| u64::from(work.sync_successes)).sum::<u64>();
    total.history_bytes = denominator.map(|bytes| bytes + total.history_bytes.unwrap_or(0));
    Ok(())
}

fn adds_up(work: &Work) -> Result<(), Rejection> {
    let sum = |one: u32, other: u32| u64::from(one) + u64::from(other);
    same("read_attempts", &sum(work.read_returns, work.read_failures), &work.read_attempts.into())?;
    same("write_attempts", &sum(work.write_returns, work.write_failures), &work.write_attempts.into())?;
    same("sync_attempts", &sum(work.sync_successes, work.sync_failures), &work.sync_attempts.into())?;
    let empty_reads = sum(work.read_zero_length, work.read_ends);
    at_most("read_zero_length and read_ends", work.read_returns, "read_returns", empty_reads)?;
    at_most("write_zero_length", work.write_returns, "write_returns", work.write_zero_length)?;
    // One call moves from 1 byte to 2 GiB.
    let transfers = [
        ("read_bytes", u64::from(work.read_returns) - empty_reads, work.read_bytes),
        ("write_bytes", (work.write_returns - work.write_zero_length).into(), work.write_bytes),
    ];
    match transfers.into_iter().find(|&(_, calls, bytes)| !(calls..=calls << 31).contains(&bytes)) {
        Some((field, calls, bytes)) => Err(mismatch(field, format!("what {calls} calls can move"), bytes)),
        None => Ok(()),
    }
}

/// The size of each frame, its length and checksum included.
fn frame_sizes(history: &Path) -> Result<Vec<u64>, String> {
    let (mut reader, mut sizes) =
        (BufReader::new(File::open(history).map_err(|error| error.to_string())?), Vec::new());
    while !reader.fill_buf().map_err(|error| error.to_string())?.is_empty() {
        let field = format!("frame {}", sizes.len());
        at_most("the number of frames", MOST, "the limit", sizes.len() as u64 + 1)?;
        let (length, computed, stored) =
            frame(&mut reader).map_err(|_| mismatch(&field, "a whole frame", "the end of the file"))?;
        same(&format!("the checksum of {field}"), &computed, &stored)?;
        sizes.push(u64::from(length) + 8);
    }
    Ok(sizes)
}

/// Returns the payload's length, its checksum, and the one that is stored.
fn frame(reader: &mut impl BufRead) -> io::Result<(u32, u32, u32)> {
    let word = |reader: &mut dyn Read| {
        let mut bytes = [0; 4];
        reader.read_exact(&mut bytes).map(|()| u32::from_be_bytes(bytes))
    };
    let (length, mut hasher) = (word(reader)?, crc32fast::Hasher::new());
    let mut payload = reader.take(length.into());
    while let chunk @ [_, ..] = payload.fill_buf()? {
        hasher.update(chunk);
        let count = chunk.len();
        payload.consume(count);
    }
    Ok((length, hasher.finalize(), word(reader)?))
}
