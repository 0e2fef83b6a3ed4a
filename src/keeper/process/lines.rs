//! Picks whole progress lines out of a job's output, at a cost that no flood of them can raise.

use std::collections::VecDeque;
use std::sync::LazyLock;

use journal::Nanos;
use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use super::log::last;
use super::stream::Stream;
use crate::linux::clock::Moment;
use crate::progress::{LONGEST, Line, PREFIX};

/// Only this much of the end of each read is searched: earlier lines would be out of date at once.
const SEARCHED: usize = 4096;
/// The most lines that wait, and that are passed on in one interval.
const BURST: usize = 8;
const INTERVAL: Nanos = Nanos::from_millis(50);

static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(PREFIX));

#[derive(Default)]
pub struct Lines {
    /// For stdout and stderr: the line that has begun and not ended, cut once it is too long to be valid.
    open: [Vec<u8>; 2],
    /// The latest line of each phase.
    waiting: VecDeque<Line>,
    /// The end of the current interval, and the lines passed on in it.
    sent: Option<(Moment, usize)>,
}

impl Lines {
    pub fn begin(&mut self) {
        self.open.iter_mut().for_each(Vec::clear);
    }

    pub fn scan(&mut self, stream: Stream, bytes: &[u8]) {
        let index = match stream {
            Stream::Stdout => 0,
            Stream::Stderr => 1,
            Stream::Lingering => return,
        };
        let mut open = std::mem::take(&mut self.open[index]);
        let continue_with = |open: &mut Vec<u8>, more: &[u8]| {
            open.extend(more.iter().take((LONGEST + 2).saturating_sub(open.len())))
        };
        let mut rest = bytes;
        if let Some(first_end) = memchr(b'\n', bytes) {
            continue_with(&mut open, &bytes[..first_end]);
            self.offer(&open);
            open.clear();
            let last_end = memrchr(b'\n', bytes).unwrap_or(first_end);
            self.offer_whole_lines(&bytes[first_end..=last_end]);
            rest = &bytes[last_end + 1..];
        }
        continue_with(&mut open, rest);
        self.open[index] = open;
    }

    /// `lines` starts and ends with a line's end.
    fn offer_whole_lines(&mut self, lines: &[u8]) {
        // A lone line in the midst of other output must not be missed, however much follows it.
        let Some(first) = FINDER.find(lines) else { return };
        let tail = last(lines, SEARCHED);
        let later = FINDER.find_iter(tail).map(|at| at + lines.len() - tail.len()).filter(|&at| at > first);
        let latest =
            FINDER.find(tail).is_none().then(|| memchr::memmem::rfind(lines, PREFIX.as_bytes())).flatten();
        for at in
            [first].into_iter().chain(later).chain(latest).filter(|&at| at > 0 && lines[at - 1] == b'\n')
        {
            self.offer(&lines[at..at + memchr(b'\n', &lines[at..]).unwrap_or(0)]);
        }
    }

    fn offer(&mut self, text: &[u8]) {
        let Some(line) = text.starts_with(PREFIX.as_bytes()).then(|| Line::parse(text)).flatten() else {
            return;
        };
        self.waiting.pop_back_if(|previous| previous.stage == line.stage);
        if self.waiting.len() == BURST {
            self.waiting.pop_front();
        }
        self.waiting.push_back(line);
    }

    /// When a line that is being held back may go.
    pub fn due_at(&self) -> Moment {
        match self.sent {
            Some((until, _)) if !self.waiting.is_empty() => until,
            _ => Moment::NEVER,
        }
    }

    /// The next line to pass on: any that waits with `all`, and otherwise only within the rate.
    pub fn take(&mut self, all: bool) -> Option<Line> {
        self.waiting.front()?;
        let (until, count) = self
            .sent
            .filter(|(until, _)| !until.has_passed())
            .unwrap_or_else(|| (Moment::now() + INTERVAL, 0));
        self.sent = Some((until, count + 1));
        (all || count < BURST).then(|| self.waiting.pop_front()).flatten()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const GOOD: &str =
        "RUNPROOF_PROGRESS/1 phase=measure repetition=1 completed=2 total=3 failed=0 elapsed=1.500";

    fn captured(output: &str, sizes: &[usize]) -> Vec<String> {
        let mut lines = Lines::default();
        let mut rest = output.as_bytes();
        for &size in sizes.iter().cycle() {
            let Some(chunk) = rest.split_off(..size.min(rest.len())).filter(|chunk| !chunk.is_empty()) else {
                break;
            };
            lines.scan(Stream::Stdout, chunk);
        }
        std::iter::from_fn(|| lines.take(true)).map(|line| line.to_string()).collect()
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn only_a_whole_valid_line_is_captured_however_it_is_split(sizes in prop::collection::vec(1..9000_usize, 1..4), small in 1..40_usize) {
            let changes = [("=2", "=4"), ("=2", "=+2"), ("=2", "=-2"), ("=3", "=2147483648"), ("failed=0", "failed=3"), ("1.500", "1e3"), ("1.500", "NaN"), ("1.500", "1."), ("1.500", "1.5 secret"), ("measure", "secret"), ("/1", "/2"), ("RUN", " RUN"), ("RUN", "secretRUN")];
            let bad = changes.map(|(from, to)| GOOD.replace(from, to) + "\n").concat();
            let bad = format!("{bad}{}{GOOD}\n{GOOD}{}\n", "x".repeat(600), "0".repeat(600));
            for sizes in [sizes.as_slice(), &[small]] {
                prop_assert!(captured(&(bad.clone() + GOOD), sizes).is_empty());
                prop_assert_eq!(captured(&format!("{bad}{GOOD}\r\n{}", "noise\n".repeat(2000)), sizes), [GOOD]);
            }
        }
    }
}
