//! Attributed file work. The denominators come from the history's own frames, not from the worker.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use indexmap::IndexMap;
use journal::FileWork;

use super::protocol::{Fraction, Iteration, Kind, Scope, Work};
use super::rejection::Checker;

/// In one answer.
pub const MAX: u64 = 2048;
const AUXILIARY: &str = "auxiliary";

/// Without the `history` file, its frames are taken to be as large as the commits say.
pub fn check(
    iteration: &Iteration,
    scopes: &[Scope],
    history: Option<&Path>,
    checker: &mut Checker,
) -> Vec<FileWork> {
    let claimed = || {
        let commits = scopes.iter().filter(|scope| scope.kind == Kind::Commit);
        commits
            .map(|scope| scope.file_write_bytes_per_history_byte.map_or(0, |ratio| ratio.denominator))
            .collect()
    };
    let decoded =
        history.and_then(|history| checker.within("journal", |checker| frame_sizes(history, checker)));
    let frames: Vec<u64> = decoded.unwrap_or_else(claimed);
    let commits = scopes.iter().filter(|scope| scope.kind == Kind::Commit).count();
    checker.same("scopes of kind commit, one for each frame of the journal", &frames.len(), &commits);
    for (name, timings) in &iteration.operations {
        checker.same(
            &format!("scopes of the operation {name}"),
            &timings.samples_ns.len(),
            &scopes.iter().filter(|scope| scope.operation == *name).count(),
        );
    }
    let whole = frames.iter().copied().fold(0, u64::saturating_add);
    let mut frames = frames.into_iter();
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
        checker.within(format_args!("scopes[{index}]"), |checker| {
            add(iteration, scope, denominator, total, checker)
        });
    }
    totals.into_values().collect()
}

fn add(
    iteration: &Iteration,
    scope: &Scope,
    denominator: Option<u64>,
    total: &mut FileWork,
    checker: &mut Checker,
) {
    if !iteration.operations.contains_key(&scope.operation) {
        checker.mismatch("operation", "one of the iteration's operations", &scope.operation);
    }
    for (role, work) in &scope.work {
        checker.within(format_args!("work.{role}"), |checker| adds_up(work, checker));
    }
    let counted = || scope.work.iter().filter(|(role, _)| *role != AUXILIARY).map(|(_, work)| work);
    let [read, written] = [|work: &Work| work.read_bytes, |work: &Work| work.write_bytes]
        .map(|bytes| counted().map(bytes).fold(0, u64::saturating_add));
    let fraction = |numerator| denominator.map(|denominator| Fraction { numerator, denominator });
    checker.same(
        "file_read_bytes_per_history_byte",
        &fraction(read),
        &scope.file_read_bytes_per_history_byte,
    );
    checker.same(
        "file_write_bytes_per_history_byte",
        &fraction(written),
        &scope.file_write_bytes_per_history_byte,
    );
    total.read_bytes = total.read_bytes.saturating_add(read);
    total.write_bytes = total.write_bytes.saturating_add(written);
    total.syncs += counted().map(|work| u64::from(work.sync_successes)).sum::<u64>();
    total.history_bytes = denominator.map(|bytes| bytes.saturating_add(total.history_bytes.unwrap_or(0)));
}

fn adds_up(work: &Work, checker: &mut Checker) {
    let sum = |one: u32, other: u32| u64::from(one) + u64::from(other);
    checker.same("read_attempts", &sum(work.read_returns, work.read_failures), &work.read_attempts.into());
    checker.same(
        "write_attempts",
        &sum(work.write_returns, work.write_failures),
        &work.write_attempts.into(),
    );
    checker.same("sync_attempts", &sum(work.sync_successes, work.sync_failures), &work.sync_attempts.into());
    let empty_reads = sum(work.read_zero_length, work.read_ends);
    checker.at_most("read_zero_length and read_ends", work.read_returns, "read_returns", empty_reads);
    checker.at_most("write_zero_length", work.write_returns, "write_returns", work.write_zero_length);
    // One call moves from 1 byte to 2 GiB.
    let transfers = [
        ("read_bytes", u64::from(work.read_returns).saturating_sub(empty_reads), work.read_bytes),
        ("write_bytes", work.write_returns.saturating_sub(work.write_zero_length).into(), work.write_bytes),
    ];
    for (field, calls, bytes) in transfers {
        if !(calls..=calls << 31).contains(&bytes) {
            checker.mismatch(field, format_args!("what {calls} calls can move"), bytes);
        }
    }
}

/// The size of each frame, its length and checksum included. `None` if the file is not a series of frames.
fn frame_sizes(history: &Path, checker: &mut Checker) -> Option<Vec<u64>> {
    let mut reader =
        File::open(history).map(BufReader::new).map_err(|error| checker.problem("", error)).ok()?;
    let mut sizes = Vec::new();
    while !reader.fill_buf().is_ok_and(<[u8]>::is_empty) {
        let field = format!("frame {}", sizes.len());
        if sizes.len() as u64 == MAX {
            checker.at_most("the number of frames", MAX, "the limit", MAX + 1);
            return None;
        }
        let Ok((length, computed, stored)) = frame(&mut reader) else {
            checker.mismatch(&field, "a whole frame", "the end of the file");
            return None;
        };
        checker.same(&format!("the checksum of {field}"), &computed, &stored);
        sizes.push(u64::from(length) + 8);
    }
    Some(sizes)
}

/// Returns the payload's length, its checksum, and the one that is stored.
fn frame(reader: &mut impl BufRead) -> io::Result<(u32, u32, u32)> {
    let word = |reader: &mut dyn Read| {
        let mut bytes = [0; 4];
        reader.read_exact(&mut bytes).map(|()| u32::from_be_bytes(bytes))
    };
    let length = word(reader)?;
    let mut hasher = crc32fast::Hasher::new();
    let mut payload = reader.take(length.into());
    while let chunk @ [_, ..] = payload.fill_buf()? {
        hasher.update(chunk);
        let count = chunk.len();
        payload.consume(count);
    }
    Ok((length, hasher.finalize(), word(reader)?))
}
