//! A run's command line, as it may be shown, and the commands that follow from it.

use std::fmt;

use journal::{Origin, OsText};

use crate::quoting;

const HIDDEN: &[u8] = b"...";

type Word = Vec<u8>;

/// Without what is likely to be a secret: the notifier, and the values of variables.
#[derive(Clone)]
pub struct Invocation {
    options: Vec<Word>,
    /// From `--` on.
    command: Vec<Word>,
}

fn hidden(flag: &[u8], value: &[u8]) -> Option<Word> {
    match flag {
        b"--on-failure" => Some(HIDDEN.to_vec()),
        b"--env" => {
            let assignments = shlex::bytes::Shlex::new(value);
            let names = assignments
                .filter_map(|word| Some(word[..=word.iter().position(|&byte| byte == b'=')?].to_vec()));
            Some(names.map(|name| [&name, HIDDEN].concat()).collect::<Vec<_>>().join(&b' '))
        }
        _ => None,
    }
}

impl Invocation {
    pub fn of(origin: &Origin) -> Self {
        let mut options: Vec<Word> = Vec::new();
        let mut previous: &[u8] = b"";
        for OsText(word) in &origin.invocation {
            let attached = word
                .iter()
                .position(|&byte| byte == b'=')
                .and_then(|at| Some([&word[..=at], &hidden(&word[..at], &word[at + 1..])?].concat()));
            options.push(hidden(previous, word).or(attached).unwrap_or_else(|| word.clone()));
            previous = word;
        }
        let command =
            options.split_off(options.iter().position(|word| word == b"--").unwrap_or(options.len()));
        Self { options, command }
    }

    /// These flags with their values, and then all other words.
    fn partition(&self, flags: &[&str]) -> (Vec<Word>, Vec<Word>) {
        let mut is_value = false;
        self.options.iter().cloned().partition(|word| {
            let rest = |flag: &&str| word.strip_prefix(flag.as_bytes());
            let follows_flag = is_value;
            is_value = !follows_flag && flags.iter().filter_map(rest).any(<[u8]>::is_empty);
            follows_flag || is_value || flags.iter().filter_map(rest).any(|rest| rest.starts_with(b"="))
        })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.options.iter().any(|word| word == flag.as_bytes())
    }

    /// The same command again, by hand, with `added` in the place of the flags `replaced`.
    pub fn again(&self, replaced: &[&str], added: &[&str]) -> Self {
        let (_, mut options) = self.partition(&[replaced, &["--on-failure", "--format"]].concat());
        options.retain(|word| word != b"--json");
        options.extend(added.iter().map(|&word| word.into()));
        Self { options, command: self.command.clone() }
    }

    /// The bisection of one of the benchmarks that this command measured.
    pub fn bisection(&self, good: &str, bad: &str, benchmark: &str) -> String {
        let choice: &[&str] = if self.command.is_empty() { &["-b", benchmark] } else { &[] };
        let (kept, _) = self.partition(&["--suite", "--build", "--gate", "--threshold"]);
        let words = ["bisect", good, bad].into_iter().chain(choice.iter().copied());
        Self { options: words.map(Into::into).chain(kept).collect(), command: self.command.clone() }
            .to_string()
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "runproof {}", quoting::joined(self.options.iter().chain(&self.command).map(Vec::as_slice)))
    }
}
