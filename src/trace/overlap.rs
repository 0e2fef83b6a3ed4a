//! Says from their traces whether two commands may run at the same time.

use super::record::Record;

/// A shell is runnable for a moment beside the child that it has just started.
const MAX_PARALLEL_SHARE: f64 = 0.03;

pub enum Freedom {
    /// Any number of executions of each.
    Full,
    /// One execution of each, since a side writes a fixed path.
    OnePair,
}

/// Each side comes with its label. `Err` says what stands in the way.
pub fn freedom(sides: [(&str, &Record); 2]) -> Result<Freedom, String> {
    for (index, (label, record)) in sides.into_iter().enumerate() {
        if let Some(what) = record.escapes.iter().chain(&record.exclusive).next() {
            return Err(format!("{label} {what}"));
        }
        if record.parallel_share > MAX_PARALLEL_SHARE {
            return Err(format!("{label} uses several CPUs"));
        }
        let other = sides[1 - index].1;
        // A name that both took for a temporary file was not chosen by chance. What lies in a new folder is not recorded.
        let mut written =
            record.paths.iter().filter(|(_, used)| used.is_written).map(|(path, _)| path.as_path());
        let is_used = |path: &&std::path::Path| {
            let mut from_here =
                other.paths.range(journal::OsText::from(*path)..).map(|(used, _)| used.as_path());
            let starts_alike = |used: &&std::path::Path| {
                used.as_os_str().as_encoded_bytes().starts_with(path.as_os_str().as_encoded_bytes())
            };
            from_here.by_ref().take_while(starts_alike).any(|used| used.starts_with(path))
        };
        let is_listed = |path: &std::path::Path| {
            path.parent().and_then(|folder| other.get(folder)).is_some_and(|used| used.is_read)
        };
        if let Some(path) = written
            .find(is_used)
            .or_else(|| record.fixed_writes().find(|path| is_listed(path) && !path.exists()))
        {
            return Err(format!("both sides use {}, which {label} writes", path.display()));
        }
    }
    let writes = sides.iter().any(|(_, record)| record.fixed_writes().next().is_some());
    Ok(if writes { Freedom::OnePair } else { Freedom::Full })
}
