//! Feeds the parsers the fuzzer's seeds, and seeded mutations of them. `tests/fuzz/run.sh` goes deeper.

#[path = "../fuzz/properties.rs"]
mod properties;

use std::fs;
use std::path::Path;

use rand::rngs::Xoshiro256PlusPlus as RoundRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use runproof::internals::{Reply, encode_frame, read_frame};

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
    check(good);
    let mut rng = RoundRng::seed_from_u64(3);
    for _ in 0..1000 {
        let mut bytes = good.to_vec();
        for _ in 0..rng.random_range(1..4) {
            let start = rng.random_range(0..=bytes.len());
            let end = bytes.len().min(start + rng.random_range(0..6));
            let piece = match rng.random_range(0..4) {
                0 => Vec::new(),
                1 => vec![rng.random()],
                2 => good[rng.random_range(0..good.len())..].iter().copied().take(24).collect(),
                _ => PIECES.choose(&mut rng).unwrap().as_bytes().to_vec(),
            };
            bytes.splice(start..end, piece);
        }
        check(&bytes);
    }
}

fn mutate_seeds(parser: &str, check: fn(&[u8])) {
    let seeds =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/seeds")).unwrap().flatten();
    let seeds: Vec<_> = seeds.filter(|seed| seed.file_name().to_string_lossy().starts_with(parser)).collect();
    assert!(!seeds.is_empty());
    seeds.iter().for_each(|seed| mutate(&fs::read(seed.path()).unwrap(), check));
}

#[test]
fn only_whole_valid_progress_lines_are_captured() {
    mutate_seeds("progress", properties::progress);
}

#[test]
fn a_damaged_frame_is_never_read_as_another() {
    let good = encode_frame(&Reply::Broken("the reason".into())).unwrap();
    let length_and_checksum = 8;
    mutate(&good[length_and_checksum..], properties::frames);
    mutate(&good, |mut bytes| {
        let is_intact = bytes.starts_with(&good);
        assert_eq!(read_frame::<Reply>(&mut bytes).is_ok(), is_intact);
    });
}

#[test]
fn an_envelope_that_is_read_is_json() {
    let good = crate::support::worker::good(3).to_string().replace("\"@PID@\"", "7");
    mutate(good.as_bytes(), properties::envelope);
}

#[test]
fn a_microbenchmark_tool_yields_finite_figures_or_an_error() {
    mutate_seeds("microbench", properties::microbench);
}
