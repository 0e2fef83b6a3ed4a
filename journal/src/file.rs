//! The redb file: encoded entries by sequence number, and a table that holds the format's number.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use redb::backends::InMemoryBackend;
use redb::{
    Builder, CompactionMode, ConcurrencyMode, Database, DatabaseError, ReadableDatabase, ReadableTable,
    StorageBackend, TableDefinition, TableError,
};

use crate::format::{CodecError, named, v1};
use crate::{Entry, Event, Impossible, RunState, Timestamp};

/// The format that this release writes.
pub const FORMAT: u64 = 2;

/// Compacting takes a dozen syncs, and gives back little of a smaller file.
const WORTH_COMPACTING: u64 = 128 << 10;

const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
const ENTRIES: TableDefinition<u64, &[u8]> = TableDefinition::new("entries");
/// Never written. When a run of format 1 is recovered or resumed, its sequence goes on in [`ENTRIES`].
const FORMAT_1_ENTRIES: TableDefinition<u64, &[u8]> = TableDefinition::new("events");

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct JournalError {
    pub path: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("the journal is damaged ({0})")]
    Damaged(String),
    #[error("the journal has format {0}, and this runproof reads up to {FORMAT}; upgrade runproof")]
    TooNew(u64),
    #[error("another process is writing the journal")]
    Busy,
    #[error(transparent)]
    Impossible(#[from] Impossible),
}

impl From<CodecError> for Problem {
    fn from(error: CodecError) -> Self {
        Self::Damaged(error.to_string())
    }
}

fn problem(error: impl Into<redb::Error>) -> Problem {
    match error.into() {
        // redb reports a file that is not its own, or is cut short, without an OS error.
        redb::Error::Io(error) if error.raw_os_error().is_some() => Problem::Io(error),
        redb::Error::DatabaseAlreadyOpen => Problem::Busy,
        other => Problem::Damaged(other.to_string()),
    }
}

fn at(path: &Path) -> impl Fn(Problem) -> JournalError {
    |problem| JournalError { path: path.to_owned(), problem }
}

fn builder(mode: ConcurrencyMode) -> Builder {
    let mut builder = Builder::new();
    // Without the check, a flipped bit reads as wrong data or panics.
    builder.set_check_integrity_on_open(true).set_cache_size(4 << 20).set_concurrency_mode(mode);
    builder
}

/// Passes each entry to `visit` until it returns false. Returns the number of entries seen.
fn scan(
    database: &dyn ReadableDatabase,
    visit: &mut dyn FnMut(Entry) -> Result<bool, Problem>,
) -> Result<u64, Problem> {
    let transaction = database.begin_read().map_err(problem)?;
    let meta = transaction.open_table(META).map_err(problem)?;
    match meta.get("format").map_err(problem)?.map(|format| format.value()) {
        Some(1..=FORMAT) => {}
        Some(newer) => return Err(Problem::TooNew(newer)),
        None => return Err(Problem::Damaged("it names no format".into())),
    }
    let mut count = 0;
    for (table, mut upgrader) in [(FORMAT_1_ENTRIES, Some(v1::Upgrader::default())), (ENTRIES, None)] {
        let table = match transaction.open_table(table) {
            Err(TableError::TableDoesNotExist(_)) => continue,
            opened => opened.map_err(problem)?,
        };
        for row in table.iter().map_err(problem)? {
            let (sequence, bytes) = row.map_err(problem)?;
            if sequence.value() != count {
                return Err(Problem::Damaged(format!("event {count} is missing")));
            }
            count += 1;
            let entry = match &mut upgrader {
                Some(upgrader) => named::decode(&upgrader.upgrade(bytes.value())?)?,
                None => named::decode(bytes.value())?,
            };
            if !visit(entry)? {
                return Ok(count);
            }
        }
    }
    Ok(count)
}

fn fold(database: &dyn ReadableDatabase) -> Result<(RunState, u64), Problem> {
    let mut state: Option<RunState> = None;
    let count = scan(database, &mut |entry| {
        match &mut state {
            Some(state) => state.apply(entry)?,
            None => state = Some(RunState::begin(entry)?),
        }
        Ok(true)
    })?;
    Ok((state.ok_or_else(|| Problem::Damaged("it holds no events".into()))?, count))
}

/// Opens a live, finished or crashed journal without changing a byte of it.
fn open_for_reading(path: &Path) -> Result<Box<dyn ReadableDatabase>, Problem> {
    match builder(ConcurrencyMode::SingleWriter).open_read_only(path) {
        Ok(database) => Ok(Box::new(database)),
        // A crashed file needs a repair, which is made on a copy in memory.
        Err(DatabaseError::RepairAborted) => {
            let bytes = fs::read(path)?;
            let copy = InMemoryBackend::new();
            let filled = copy.set_len(bytes.len() as u64).and_then(|()| copy.write(0, &bytes));
            filled.map_err(|error| Problem::Damaged(error.to_string()))?;
            Ok(Box::new(
                builder(ConcurrencyMode::ExclusiveWriter).create_with_backend(copy).map_err(problem)?,
            ))
        }
        Err(error) => Err(problem(error)),
    }
}

/// The state that the journal's events fold into.
pub fn read(path: &Path) -> Result<RunState, JournalError> {
    open_for_reading(path).and_then(|database| Ok(fold(&*database)?.0)).map_err(at(path))
}

/// Passes the journal's entries to `visit`, in order, until it returns false.
pub fn read_entries(path: &Path, mut visit: impl FnMut(Entry) -> bool) -> Result<(), JournalError> {
    let scanned = open_for_reading(path).and_then(|database| scan(&*database, &mut |entry| Ok(visit(entry))));
    scanned.map(drop).map_err(at(path))
}

/// The one writer of a journal. An event changes the state when it is recorded, and is safe from a
/// crash once it is committed.
pub struct Writer {
    path: PathBuf,
    /// `None` after a failed commit, since redb must then be opened afresh.
    database: Option<Database>,
    state: RunState,
    committed: u64,
    /// The first commit stamps the format, so that an older release refuses a journal that this one has added to.
    has_written: bool,
    pending: Vec<Vec<u8>>,
    /// The file's inode and length after the last commit.
    left_as: Option<(u64, u64)>,
}

fn inode_and_length(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.ino(), file.len()))
}

impl Writer {
    /// Starts a journal with `created` and `more`. The file appears under its name only once they
    /// are committed; syncing that name is left to the caller.
    pub fn create(path: &Path, created: Event, more: Vec<Event>) -> Result<Self, JournalError> {
        let unnamed = path.with_extension("new");
        let entry = Entry { at: Timestamp::now(), event: created };
        let pending = vec![named::encode(&entry).map_err(|error| at(path)(error.into()))?];
        let state = RunState::begin(entry).map_err(|error| at(path)(error.into()))?;
        let database =
            builder(ConcurrencyMode::SingleWriter).create(&unnamed).map_err(problem).map_err(at(path))?;
        let mut writer = Self {
            path: path.to_owned(),
            database: Some(database),
            state,
            committed: 0,
            has_written: false,
            pending,
            left_as: None,
        };
        more.into_iter().try_for_each(|event| writer.record(event))?;
        writer.commit()?;
        fs::rename(unnamed, path).map_err(|error| at(path)(error.into()))?;
        writer.left_as = inode_and_length(path);
        Ok(writer)
    }

    /// Opens a journal to add to it, repairing the file if its last writer crashed.
    pub fn open(path: &Path) -> Result<Self, JournalError> {
        let database =
            builder(ConcurrencyMode::SingleWriter).open(path).map_err(problem).map_err(at(path))?;
        let (state, committed) = fold(&database).map_err(at(path))?;
        Ok(Self {
            path: path.to_owned(),
            database: Some(database),
            state,
            committed,
            has_written: false,
            pending: Vec::new(),
            left_as: inode_and_length(path),
        })
    }

    pub fn state(&self) -> &RunState {
        &self.state
    }

    /// False if someone has removed, replaced or truncated the file.
    pub fn is_in_place(&self) -> bool {
        let found = inode_and_length(&self.path).zip(self.left_as);
        found.is_some_and(|((inode, length), (ours, our_length))| inode == ours && length >= our_length)
    }

    pub fn record(&mut self, event: Event) -> Result<(), JournalError> {
        let entry = Entry { at: Timestamp::now(), event };
        let bytes = named::encode(&entry).map_err(|error| at(&self.path)(error.into()))?;
        self.state.apply(entry).map_err(|error| at(&self.path)(error.into()))?;
        self.pending.push(bytes);
        Ok(())
    }

    /// Makes all recorded events durable at once. After a failure they stay pending, for another try.
    pub fn commit(&mut self) -> Result<(), JournalError> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let was_in_place = self.is_in_place();
        let database = match self.database.take() {
            Some(database) => Ok(database),
            None => builder(ConcurrencyMode::SingleWriter).open(&self.path).map_err(problem),
        };
        let database = database.map_err(at(&self.path))?;
        self.write(&database).map_err(problem).map_err(at(&self.path))?;
        self.committed += self.pending.len() as u64;
        self.pending.clear();
        self.has_written = true;
        if was_in_place {
            self.left_as = inode_and_length(&self.path);
        }
        self.database = Some(database);
        Ok(())
    }

    fn write(&self, database: &Database) -> Result<(), redb::Error> {
        let transaction = database.begin_write()?;
        if !self.has_written {
            transaction.open_table(META)?.insert("format", FORMAT)?;
        }
        let mut events = transaction.open_table(ENTRIES)?;
        for (sequence, bytes) in (self.committed..).zip(&self.pending) {
            events.insert(sequence, bytes.as_slice())?;
        }
        drop(events);
        Ok(transaction.commit()?)
    }

    /// Closes the file and hands over the state, with whatever could not be committed.
    pub fn close(self) -> RunState {
        let is_large = self.path.metadata().is_ok_and(|file| file.len() > WORTH_COMPACTING);
        if is_large && let Some(mut database) = self.database {
            // This only gives back space, and is refused while someone reads the journal.
            let _ = database.compact(CompactionMode::Balanced);
        }
        self.state
    }
}
