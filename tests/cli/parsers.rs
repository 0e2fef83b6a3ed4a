//! Feeds the parsers seeded mutations of good input. `RUNPROOF_TEST_MUTATIONS` sets their number.

use journal::HarnessKind;
use rand::rngs::Xoshiro256PlusPlus as Dice;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use runproof::actors::validator::harnesses;
use runproof::evidence::worker::envelope::Envelope;
use runproof::keeper::protocol::Reply;
use runproof::progress::Line;
use runproof::{frame, strict_json};

const PIECES: [&str; 14] = [
    "-",
    "0",
    "1e999",
    "NaN",
    "18446744073709551616",
    "2147483647",
    "null",
    "\"",
    "[[[[",
    "\n",
    " ",
    "é",
    ".",
    "\u{feff}",
];

fn mutate(good: &[u8], mut check: impl FnMut(&[u8])) {
    let count = std::env::var("RUNPROOF_TEST_MUTATIONS").map_or(2000, |count| count.parse().unwrap());
    let mut dice = Dice::seed_from_u64(3);
    for _ in 0..count {
        let mut bytes = good.to_vec();
        for _ in 0..dice.random_range(1..4) {
            let start = dice.random_range(0..=bytes.len());
            let end = bytes.len().min(start + dice.random_range(0..6));
            let piece = match dice.random_range(0..4) {
                0 => Vec::new(),
                1 => vec![dice.random()],
                2 => good[dice.random_range(0..good.len())..].iter().copied().take(24).collect(),
                _ => PIECES.choose(&mut dice).unwrap().as_bytes().to_vec(),
            };
            bytes.splice(start..end, piece);
        }
        check(&bytes);
    }
}

#[test]
fn a_progress_line_that_is_read_can_be_written_and_read_again() {
    mutate(
        b"RUNPROOF_PROGRESS/1 phase=measure repetition=1 completed=2 total=3 failed=0 elapsed=1.500",
        |bytes| {
            if let Some(line) = Line::parse(bytes) {
                assert_eq!(Line::parse(line.to_string().as_bytes()), Some(line), "{}", bytes.escape_ascii());
            }
        },
    );
}

#[test]
fn a_damaged_frame_is_never_read_as_another() {
    let good = frame::encode(&Reply::Broken("the reason".into())).unwrap();
    mutate(&good, |mut bytes| {
        let is_intact = bytes.starts_with(&good);
        assert_eq!(frame::read::<Reply>(&mut bytes).is_ok(), is_intact);
    });
}

#[test]
fn an_envelope_that_is_read_is_json() {
    let good = crate::support::worker::good(3).to_string().replace("\"@PID@\"", "7");
    assert!(strict_json::parse::<Envelope>(good.as_bytes()).is_ok());
    mutate(good.as_bytes(), |bytes| {
        if strict_json::parse::<Envelope>(bytes).is_ok() {
            let text = str::from_utf8(bytes).unwrap().trim_start_matches('\u{feff}');
            assert!(serde_json::from_str::<serde_json::Value>(text).is_ok(), "{text}");
        }
    });
}

#[test]
fn a_harness_yields_finite_figures_or_an_error() {
    let samples = [
        (
            HarnessKind::GoogleBenchmark,
            r#"{"benchmarks": [{"name": "a", "real_time": 1.5, "time_unit": "ms"}]}"#,
        ),
        (HarnessKind::PytestBenchmark, r#"{"benchmarks": [{"fullname": "a", "stats": {"median": 0.25}}]}"#),
        (HarnessKind::Jmh, include_str!("../recipes/harnesses/jmh/20000.json")),
        (HarnessKind::Go, "pkg: a\nBenchmarkSum-2  100  50.5 ns/op  200 MB/s\n"),
        (HarnessKind::Criterion, "sum  time:   [1.0 µs 1.5 µs 2.0 µs]\n"),
    ];
    for (kind, good) in samples {
        assert!(harnesses::read(kind, good).is_ok());
        mutate(good.as_bytes(), |bytes| {
            let figures = harnesses::read(kind, &String::from_utf8_lossy(bytes)).unwrap_or_default();
            assert!(figures.iter().all(|figure| figure.value.is_finite()), "{}", bytes.escape_ascii());
        });
    }
}
