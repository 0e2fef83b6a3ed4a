//! A shell's quoting: following it through a command, and writing text so that it stays text.

use std::ffi::OsStr;

use journal::OsText;

/// Follows a shell's quoting through a command, byte by byte.
#[derive(Default)]
pub struct Quoting {
    /// The open quotes and substitutions, innermost last.
    open: Vec<u8>,
    escaped: bool,
    previous: u8,
    /// Set by a here-document or a backtick, whose rules are not followed.
    is_lost: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Bare,
    Single,
    Double,
    Escaped,
    Comment,
}

impl Quoting {
    /// The context of the next byte.
    pub fn context(&self) -> Context {
        match self.open.last() {
            _ if self.escaped => Context::Escaped,
            Some(b'\'') => Context::Single,
            Some(b'"') => Context::Double,
            Some(b'#') => Context::Comment,
            _ => Context::Bare,
        }
    }

    /// Whether the next byte would be the first of a word.
    pub fn starts_word(&self) -> bool {
        b"\0 \t\n;&|(".contains(&self.previous)
    }

    /// Text, as it must be typed here to stand for itself. `None` if that cannot be told.
    pub fn escape(&self, text: &[u8]) -> Option<Vec<u8>> {
        (!self.is_lost || is_plain(text)).then(|| escaped(text, self.context()))
    }

    pub fn pass(&mut self, byte: u8) {
        let context = self.context();
        self.escaped = byte == b'\\' && matches!(context, Context::Bare | Context::Double);
        match (context, byte) {
            (Context::Single, b'\'')
            | (Context::Double, b'"')
            | (Context::Bare, b')')
            | (Context::Comment, b'\n') => {
                self.open.pop();
            }
            (Context::Bare, b'\'' | b'"' | b'(') => self.open.push(byte),
            (Context::Double, b'(') if self.previous == b'$' => self.open.push(byte),
            (Context::Bare, b'#') if self.starts_word() => self.open.push(byte),
            (Context::Bare, b'<') if self.previous == b'<' => self.is_lost = true,
            (Context::Bare | Context::Double, b'`') => self.is_lost = true,
            _ => {}
        }
        // An escaped letter is part of a word, whichever it is.
        self.previous = if context == Context::Escaped { b'_' } else { byte };
    }
}

fn is_plain(word: &[u8]) -> bool {
    !word.is_empty()
        && word
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_./,:+@%".contains(byte) || !byte.is_ascii())
}

/// A word, as it must be typed to reach a program unchanged.
fn quoted(word: &[u8]) -> Vec<u8> {
    if is_plain(word) {
        word.into()
    } else {
        [b"'", escaped(word, Context::Single).as_slice(), b"'"].concat()
    }
}

fn escaped(text: &[u8], context: Context) -> Vec<u8> {
    let escape = |&byte: &u8| match (context, byte) {
        (Context::Single, b'\'') => br"'\''".to_vec(),
        (Context::Double, b'"' | b'\\' | b'$' | b'`') => vec![b'\\', byte],
        _ => vec![byte],
    };
    if matches!(context, Context::Single | Context::Double) {
        text.iter().flat_map(escape).collect()
    } else {
        quoted(text)
    }
}

pub fn joined<'a>(words: impl IntoIterator<Item = &'a [u8]>) -> OsText {
    OsText(words.into_iter().map(quoted).collect::<Vec<_>>().join(&b' '))
}

/// One word of a command that the user may type.
pub fn word(text: impl AsRef<OsStr>) -> String {
    OsText(quoted(text.as_ref().as_encoded_bytes())).to_string()
}
