//! Properties of the fold and the file, over the stored journal of format 1. That run has a build,
//! every hook, a comparison, a failure, a crash, a recovery and a resume.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use runproof_journal::format::named;
use runproof_journal::{Entry, Event, Phase, Problem, RunState, Status, Writer, read, read_entries};

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1/journal.redb")
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let mut entries = Vec::new();
    read_entries(&fixture(), |entry| {
        entries.push(entry);
        true
    })
    .unwrap();
    entries
});

fn fold(entries: &[Entry]) -> RunState {
    let mut state = RunState::begin(entries[0].clone()).unwrap();
    entries[1..].iter().for_each(|entry| state.apply(entry.clone()).unwrap());
    state
}

fn sample_counts(state: &RunState) -> Vec<usize> {
    state.benchmarks.iter().map(|measured| measured.samples.len()).collect()
}

#[test]
fn format_1_opens_whole() {
    let state = read(&fixture()).unwrap();
    assert_eq!(
        (state.status, state.epochs.len(), sample_counts(&state)),
        (Some(Status::Failed), 2, vec![6, 6, 0])
    );
}

#[test]
fn every_prefix_folds_and_keeps_the_samples_of_the_one_before() {
    let whole = fold(&ENTRIES);
    for length in 1..=ENTRIES.len() {
        let state = fold(&ENTRIES[..length]);
        assert!(
            state
                .benchmarks
                .iter()
                .zip(&whole.benchmarks)
                .all(|(part, all)| all.samples.starts_with(&part.samples))
        );
        assert_eq!(state.status.is_some(), state.phase == Phase::Finished);
        assert!(
            state.status(false) != Status::Running
                && state
                    .clone()
                    .apply(Entry { at: state.last_event, event: Event::Entered(Phase::CleaningUp) })
                    .is_ok()
        );
    }
}

#[test]
fn a_finished_batch_is_never_accepted_twice() {
    for (index, entry) in
        ENTRIES.iter().enumerate().filter(|(_, entry)| matches!(entry.event, Event::BatchFinished { .. }))
    {
        assert!(
            (index + 1..=ENTRIES.len()).all(|length| fold(&ENTRIES[..length]).apply(entry.clone()).is_err())
        );
    }
}

#[test]
fn a_reader_sees_each_commit_of_a_live_writer_and_of_its_crashed_copy() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live");
    let copy = folder.path().join("copy");
    let mut writer = Writer::create(&path, ENTRIES[0].event.clone(), Vec::new()).unwrap();
    for entry in &ENTRIES[1..] {
        let before = writer.state().clone();
        writer.record(entry.event.clone()).unwrap();
        assert_eq!(read(&path).unwrap(), before);
        writer.commit().unwrap();
        let bytes = fs::read(&path).unwrap();
        fs::write(&copy, &bytes).unwrap();
        assert!(read(&copy).unwrap() == *writer.state() && fs::read(&copy).unwrap() == bytes);
    }
    assert!(matches!(Writer::open(&path).err().unwrap().problem, Problem::Busy));
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    let database = redb::Database::create(&path).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction
        .open_table(redb::TableDefinition::<&str, u64>::new("meta"))
        .unwrap()
        .insert("format", 99)
        .unwrap();
    transaction.commit().unwrap();
    drop(database);
    assert!(matches!(read(&path).unwrap_err().problem, Problem::TooNew(99)));
}

/// The bytes of the journal as it is when finished, and as a crash would leave it.
static IMAGES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    fs::copy(fixture(), &path).unwrap();
    let _open = Writer::open(&path).unwrap();
    [fs::read(fixture()).unwrap(), fs::read(&path).unwrap()]
});

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 400, ..Config::default() })]

    #[test]
    fn an_event_out_of_place_is_rejected_without_a_trace_or_folded_without_a_panic(
        length in 1..ENTRIES.len(),
        strays in prop::collection::vec(0..ENTRIES.len(), 1..20),
    ) {
        let mut state = fold(&ENTRIES[..length]);
        for stray in strays {
            let before = state.clone();
            prop_assert!(state.apply(ENTRIES[stray].clone()).is_ok() || state == before);
        }
    }

    #[test]
    fn a_damaged_record_is_never_a_panic(index in 1..ENTRIES.len(), at: prop::sample::Index, byte: u8) {
        let mut bytes = named::encode(&ENTRIES[index]).unwrap();
        *at.get_mut(&mut bytes) = byte;
        if let Ok(entry) = named::decode::<Entry>(&bytes) {
            let mut state = fold(&ENTRIES[..index]);
            let before = state.clone();
            prop_assert!(state.apply(entry).is_ok() || state == before);
        }
    }

    #[test]
    fn a_damaged_file_is_an_error_or_reads_as_before(crashed: bool, at: prop::sample::Index, bit in 0..10_u8) {
        let mut bytes = IMAGES[usize::from(crashed)].clone();
        let used: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at] != 0).collect();
        let at = *at.get(&used);
        match bit {
            8 => bytes.truncate(at),
            9 => bytes[at..].iter_mut().take(4096).for_each(|byte| *byte = 0),
            _ => bytes[at] ^= 1 << bit,
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), bytes).unwrap();
        match read(file.path()) {
            Ok(state) => prop_assert!(state == fold(&ENTRIES)),
            Err(error) => prop_assert!(error.to_string().contains("damaged"), "{error}"),
        }
    }
}
