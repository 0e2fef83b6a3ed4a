//! A shell's quoting: following it through a command, and writing text so that it stays text.

use std::ffi::OsStr;

use journal::OsText;

/// Follows a shell's quoting through a command, byte by byte. It knows quotes, escapes, comments and
/// simple substitutions; after anything else, it reports that the context is unknown.
#[derive(Default)]
pub struct Quoting {
    /// The open quotes, substitutions and comments, innermost last, each by the byte that opened it.
    open: Vec<u8>,
    escaped: bool,
    /// The latest bytes, with a plain letter for each that was escaped.
    recent: [u8; 5],
    is_lost: bool,
}

/// In `open`: the inner parenthesis of `$((`.
const ARITHMETIC: u8 = b'+';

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
        match self.open.iter().rfind(|&&opening| opening != b'{') {
            _ if self.escaped => Context::Escaped,
            Some(b'\'') => Context::Single,
            Some(b'"') => Context::Double,
            Some(b'#') => Context::Comment,
            _ => Context::Bare,
        }
    }

    fn follows(&self, text: &str) -> bool {
        self.recent.ends_with(text.as_bytes())
    }

    /// Whether the next byte would be the first of a word.
    pub fn starts_word(&self) -> bool {
        b"\0 \t\n;&|(".contains(&self.recent[4])
    }

    /// Text, as it must be typed here to stand for itself. `None` if that cannot be told.
    pub fn escape(&self, text: &[u8]) -> Option<Vec<u8>> {
        let is_unsure = self.is_lost
            || self.follows("<<")
            || self.open.iter().any(|opening| [b'{', ARITHMETIC].contains(opening))
            || (self.context() == Context::Comment && text.contains(&b'\n'));
        (!is_unsure || is_plain(text)).then(|| escaped(text, self.context()))
    }

    /// Whether the byte begins something whose rules are not followed.
    fn is_beyond_us(&self, byte: u8) -> bool {
        let is_here_document =
            self.follows("<<") && !self.follows("<<<") && byte != b'<' && !self.open.contains(&ARITHMETIC);
        match self.context() {
            Context::Bare | Context::Double
                if byte == b'`' || (self.follows("$$") && b"({".contains(&byte)) =>
            {
                true
            }
            Context::Bare | Context::Double if self.open.last() == Some(&b'{') => b"'\"\\({".contains(&byte),
            Context::Bare => {
                is_here_document
                    // The parenthesis of a pattern closes nothing.
                    || (self.follows("case") && byte.is_ascii_whitespace() && !self.open.is_empty())
                    || (byte == b'#' && [")", "<", ">"].iter().any(|operator| self.follows(operator)))
                    || (byte == b'\'' && self.follows("$"))
            }
            _ => false,
        }
    }

    pub fn pass(&mut self, byte: u8) {
        let context = self.context();
        let in_braces = self.open.last() == Some(&b'{');
        self.is_lost |= self.is_beyond_us(byte);
        self.escaped = byte == b'\\' && matches!(context, Context::Bare | Context::Double);
        match (context, byte) {
            // A line that is continued goes on as if it had no break.
            _ if self.escaped => return,
            (Context::Escaped, b'\n') => return,
            (_, b'}') if in_braces => drop(self.open.pop()),
            _ if in_braces => {}
            (Context::Single, b'\'')
            | (Context::Double, b'"')
            | (Context::Bare, b')')
            | (Context::Comment, b'\n') => drop(self.open.pop()),
            (Context::Bare, b'(') if self.follows("$(") => self.open.push(ARITHMETIC),
            (Context::Bare, b'\'' | b'"' | b'(') => self.open.push(byte),
            (Context::Bare | Context::Double, b'(' | b'{') if self.follows("$") => self.open.push(byte),
            (Context::Bare, b'#') if self.starts_word() => self.open.push(byte),
            _ => {}
        }
        self.recent.rotate_left(1);
        self.recent[4] = if context == Context::Escaped { b'_' } else { byte };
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
