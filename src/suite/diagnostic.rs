//! Shows a mistake in a suite at its line.

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::words;

pub struct Mistake {
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

/// Keys that other tools use, or that are easy to guess, and ours for the same thing.
const SYNONYMS: [(&str, &str); 14] = [
    ("runs", "repetitions"),
    ("iterations", "repetitions"),
    ("samples", "repetitions"),
    ("cmd", "command"),
    ("run", "command"),
    ("parameters", "matrix"),
    ("params", "matrix"),
    ("dir", "cwd"),
    ("folder", "cwd"),
    ("directory", "cwd"),
    ("workdir", "cwd"),
    ("stdin", "input"),
    ("teardown", "cleanup"),
    ("direction", "better"),
];

impl Mistake {
    pub fn at(span: Range<usize>, message: impl std::fmt::Display) -> Self {
        Self { span, message: message.to_string(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Suggests the candidate that was probably meant, or else lists them all.
    pub fn suggest(self, typed: &str, candidates: &[&str]) -> Self {
        let synonym = SYNONYMS.iter().find(|(theirs, ours)| *theirs == typed && candidates.contains(ours));
        match synonym.map(|(_, ours)| *ours).or_else(|| words::nearest(typed, candidates.iter().copied())) {
            Some(meant) => self.help(format!("did you mean `{meant}`?")),
            None => self.help(format!(
                "expected {}",
                words::list(candidates.iter().map(|one| format!("`{one}`")), "or")
            )),
        }
    }

    /// Checks that an expression can be read, and uses only known names.
    pub fn in_formula(text: &toml::Spanned<String>, known: &[&str]) -> Result<(), Self> {
        let unreadable = |problem| {
            Self::at(text.span(), format!("this is not an expression: {problem}"))
                .help("use + - * / // % **, comparisons, and, or, not, min and max")
        };
        match crate::formula::names(text.get_ref())
            .map_err(unreadable)?
            .iter()
            .find(|name| !known.contains(&name.as_str()))
        {
            Some(unknown) => {
                Err(Self::at(text.span(), format!("`{unknown}` is not known here")).suggest(unknown, known))
            }
            None => Ok(()),
        }
    }

    pub fn from_toml(error: &toml::de::Error) -> Self {
        let span = error.span().unwrap_or_default();
        let message = error.message();
        // serde puts the offending word and the alternatives between backticks.
        let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        match quoted.split_first() {
            Some((typed, known)) if message.starts_with("unknown field") => {
                Self::at(span, format!("unknown key `{typed}`")).suggest(typed, known)
            }
            Some((typed, known)) if message.starts_with("unknown variant") => {
                Self::at(span, format!("unknown value `{typed}`")).suggest(typed, known)
            }
            _ if message.contains("expected a sequence") && message.contains("map") => {
                Self::at(span, "expected a list of tables")
                    .help("write the heading with two brackets, as in [[benchmark]]")
            }
            _ => Self::at(span, message.replace("field", "key")),
        }
    }

    pub fn shown_in(self, path: &Path, source: &str) -> String {
        let snippet = Snippet::source(source)
            .path(path.to_string_lossy())
            .annotation(AnnotationKind::Primary.span(self.span));
        let group = Level::ERROR
            .primary_title(self.message)
            .element(snippet)
            .elements(self.help.map(|help| Level::HELP.message(help)));
        let renderer = if console::colors_enabled_stderr() { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }
}
