//! Divan's tables.
//!
//! ```text
//! sums        fastest   │ slowest │ median  │ mean    │ samples │ iters
//! ╰─ fill               │         │         │         │         │
//!    ╰─ 10    55.8 ns   │ 3.4 µs  │ 86.1 ns │ 160 ns  │ 100     │ 400
//!             alloc:    │         │         │         │         │
//!               1       │ 1       │ 1       │ 1       │         │
//!               3 KB    │ 3 KB    │ 3 KB    │ 3 KB    │         │
//! ```
//!
//! Divan prints a name, runs the benchmark, and then prints its figures, so what the benchmark prints lands
//! inside the row. Lines of throughput are left out: they are the time again.

use std::sync::LazyLock;

use journal::Better;
use regex::Regex;

use super::common::{ParseError, Row, pattern};
use crate::metrics::units;

/// Divan subtracts the cost of its own loop. Below this many nanoseconds, what remains is that cost's error.
const MIN_TIME: f64 = 1.0;

static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\S+ +)fastest +│ slowest +│ median +│ mean "));
static BRANCH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^((?:[│ ]  )*)[├╰]─ (.*)"));
static CELLS: LazyLock<Regex> = LazyLock::new(|| pattern(r"([^│]*)│[^│]*│([^│]*)│([^│]*)│([ \d]*)│[ \d]*$"));

/// The cells of a line that are used.
struct Cells<'a> {
    first: &'a str,
    median: &'a str,
    mean: &'a str,
    samples: &'a str,
}

impl<'a> Cells<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let [first, median, mean, samples] = CELLS.captures(line)?.extract().1.map(str::trim);
        Some(Self { first, median, mean, samples })
    }
}

struct Leaf {
    time: Row,
    /// Allocations and reallocations that grow, for each iteration.
    count: f64,
    bytes: f64,
}

/// The table of one program.
#[derive(Default)]
struct Table {
    position: usize,
    /// The column at which figures start.
    width: usize,
    path: Vec<String>,
    /// Whether the figures of `path` have yet to come.
    is_open: bool,
    /// Whether the lines are those under `alloc:` or `grow:`.
    is_allocation: bool,
    has_profiler: bool,
    leaves: Vec<Leaf>,
}

pub fn read(text: &str) -> Result<Vec<Row>, ParseError> {
    let mut tables: Vec<Table> = Vec::new();
    for line in text.lines() {
        let unreadable = || ParseError::Unreadable(line.into());
        if let Some(found) = HEADING.captures(line) {
            let (width, path) = (found[1].chars().count(), vec![found[1].trim_end().into()]);
            tables.push(Table { position: tables.len(), width, path, ..Table::default() });
        } else if let Some(table) = tables.last_mut() {
            table.take(line).ok_or_else(unreadable)?;
        } else if Cells::of(line).is_some() {
            return Err(unreadable());
        }
    }
    // A finished table ends with an empty line.
    match tables.last() {
        Some(last) if last.is_open && !text.ends_with("\n\n") => {
            Err(ParseError::Unreadable(format!("{} has no figures", last.path.join("::"))))
        }
        _ => Ok(tables.into_iter().flat_map(Table::rows).collect()),
    }
}

impl Table {
    /// `None` if the line has figures that cannot be read.
    fn take(&mut self, line: &str) -> Option<()> {
        if let Some(found) = BRANCH.captures(line) {
            self.close();
            let depth = found[1].chars().count() / 3 + 1;
            self.path.truncate(depth);
            self.path.push(name_in(&found[2], self.width.saturating_sub(3 * depth)).into());
            self.is_open = true;
        }
        let Some(cells) = Cells::of(line) else { return Some(()) };
        let was_open = std::mem::take(&mut self.is_open);
        if !cells.samples.is_empty() {
            let time = Some(nanoseconds(cells.median)?.max(MIN_TIME)).filter(|_| was_open)?;
            self.push(Row::time(&self.path.join("::"), &self.position, time, "ns")?);
        } else if cells.first.ends_with("(ignored)") {
            self.skip("it is ignored");
        } else if cells.mean.is_empty() {
            self.is_allocation = !was_open && ["alloc:", "grow:"].contains(&cells.first);
            self.has_profiler |= !was_open && cells.first.ends_with(':');
        } else if self.is_allocation {
            let leaf = self.leaves.last_mut()?;
            match cells.mean.split_once(' ') {
                Some((size, unit)) => leaf.bytes += size.parse::<f64>().ok()? * units::bytes(unit)?,
                None => leaf.count += cells.mean.parse::<f64>().ok()?,
            }
        }
        Some(())
    }

    fn push(&mut self, time: Row) {
        self.is_allocation = false;
        self.leaves.push(Leaf { time, count: 0.0, bytes: 0.0 });
    }

    fn skip(&mut self, reason: &str) {
        self.push(Row::without_figure(&self.path.join("::"), &self.position, reason.into()));
    }

    fn close(&mut self) {
        if std::mem::take(&mut self.is_open) {
            self.skip("it timed nothing");
        }
    }

    /// Divan leaves out a tally of zero. Where its profiler is seen to be at work, that is a figure like any other.
    fn rows(mut self) -> Vec<Row> {
        self.close();
        let mut rows = Vec::new();
        for Leaf { time, count, bytes } in self.leaves {
            let tallies = [("B/op", bytes), ("allocs/op", count)]
                .map(|(unit, value)| time.beside(unit, unit, Some(Better::Lower), Some(value)));
            let is_profiled = self.has_profiler && time.value.is_ok();
            rows.push(time);
            rows.extend(tallies.into_iter().filter(|_| is_profiled));
        }
        rows
    }
}

/// A name is padded to `width` with at least two spaces, unless it is too long for that. It may hold spaces itself.
fn name_in(text: &str, width: usize) -> &str {
    let padding = text.char_indices().nth(width.saturating_sub(2)).map_or(text.len(), |(at, _)| at);
    let end = text[padding..].find("  ").map_or(text.len(), |further| padding + further);
    text[..end].trim_end()
}

fn nanoseconds(cell: &str) -> Option<f64> {
    let (value, unit) = cell.split_once(' ')?;
    let size = units::nanoseconds(if unit == "m" { "min" } else { unit })?;
    Some(value.parse::<f64>().ok()? * size).filter(|time| time.is_finite())
}
