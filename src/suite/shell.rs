//! Whether a command needs a shell, and what is executed either way.

use std::str::FromStr;

use journal::{Command, OsText};

use crate::quoting::{Context, Quoting};

const DEFAULT: &str = "/bin/sh";

/// Words that mean something only to a shell, when a command starts with them.
const SHELL_WORDS: [&str; 30] = [
    ":", ".", "!", "{", "[[", "alias", "case", "cd", "command", "eval", "exec", "exit", "export", "for",
    "hash", "if", "local", "read", "readonly", "return", "set", "shift", "source", "trap", "type", "ulimit",
    "umask", "unset", "until", "while",
];

#[derive(Debug, thiserror::Error)]
pub enum ShellError {
    #[error("`{0}` is not a shell's command line")]
    NoShell(String),
    #[error("a command must not be empty, or hold a NUL byte")]
    Empty,
    #[error("`{0}` in `{1}` needs a shell; leave out -N, or quote it to pass it on")]
    NeedsShell(char, OsText),
    #[error("`{0}` has a quote that is never closed, or no program")]
    Unclosed(OsText),
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Shell {
    /// The default shell for a command that needs one, and for all that are compared with it.
    #[default]
    IfNeeded,
    None,
    /// A command line, such as `bash --norc`.
    Named(String),
}

impl FromStr for Shell {
    type Err = ShellError;

    fn from_str(text: &str) -> Result<Self, ShellError> {
        match text {
            "auto" => Ok(Self::IfNeeded),
            "none" => Ok(Self::None),
            "default" => Ok(Self::by_default()),
            _ if shlex::split(text).is_some_and(|words| !words.is_empty()) => Ok(Self::Named(text.into())),
            _ => Err(ShellError::NoShell(text.into())),
        }
    }
}

/// Each byte that a shell would act on, and whether it starts a word.
fn active_bytes(text: &[u8]) -> impl Iterator<Item = (u8, bool)> {
    let mut quoting = Quoting::default();
    text.trim_ascii().iter().filter_map(move |&byte| {
        let context = quoting.context();
        let starts_word = quoting.starts_word();
        quoting.pass(byte);
        let active = context == Context::Bare || (context == Context::Double && matches!(byte, b'$' | b'`'));
        active.then_some((byte, starts_word))
    })
}

/// The first operator that would be passed on as an argument if there were no shell. Inside a word,
/// as in a URL or a pattern, all but `>` are ordinary letters to a program.
fn operator(text: &[u8]) -> Option<char> {
    let bare: Vec<u8> = active_bytes(text).map(|(byte, _)| byte).collect();
    let edges =
        bare.split(u8::is_ascii_whitespace).flat_map(|word| word.first().into_iter().chain(word.last()));
    let found = bare
        .iter()
        .find(|&&byte| byte == b'>')
        .or_else(|| edges.into_iter().find(|byte| b"|&<;".contains(byte)));
    found.map(|&byte| char::from(byte))
}

pub fn is_needed(text: &[u8]) -> bool {
    let special = |(byte, starts_word): (u8, bool)| {
        b"|&;<>()$`*?[\n".contains(&byte) || (starts_word && b"~#".contains(&byte))
    };
    let first = text.trim_ascii().split(u8::is_ascii_whitespace).next().unwrap_or_default();
    let name_length = first.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    let assigns = name_length > 0 && first.get(name_length) == Some(&b'=');
    active_bytes(text).any(special) || assigns || SHELL_WORDS.iter().any(|word| word.as_bytes() == first)
}

impl Shell {
    pub fn by_default() -> Self {
        Self::Named(DEFAULT.into())
    }

    /// A measured command. `needed` says whether it, or one that it is compared with, needs a shell.
    pub fn command(&self, text: OsText, needed: bool) -> Result<Command, ShellError> {
        if text.0.trim_ascii().is_empty() || text.0.contains(&0) {
            return Err(ShellError::Empty);
        }
        match self {
            Self::Named(shell) => Ok(through(shell, text)),
            Self::IfNeeded if needed => Ok(through(DEFAULT, text)),
            Self::IfNeeded | Self::None => {
                if let Some(operator) = operator(&text.0) {
                    return Err(ShellError::NeedsShell(operator, text));
                }
                let words = shlex::bytes::split(&text.0).filter(|words| !words.is_empty());
                let words = words.ok_or_else(|| ShellError::Unclosed(text.clone()))?;
                Ok(Command { argv: words.into_iter().map(OsText).collect(), text, shell: None })
            }
        }
    }

    /// A build or a hook, which always gets a shell. In a script of several lines, the default shell
    /// stops at the first that fails, lest a stale build be measured.
    pub fn script(&self, text: OsText) -> Command {
        match self {
            Self::Named(shell) if shell != DEFAULT => through(shell, text),
            _ if text.0.trim_ascii().contains(&b'\n') => through(&format!("{DEFAULT} -e"), text),
            _ => through(DEFAULT, text),
        }
    }
}

fn through(shell: &str, text: OsText) -> Command {
    let words = shlex::split(shell).unwrap_or_default().into_iter().map(OsText::from);
    Command { argv: words.chain(["-c".into(), text.clone()]).collect(), text, shell: Some(shell.into()) }
}
