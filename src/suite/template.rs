//! Fills `{name}` placeholders with parameters, once. Braces that name none stay as typed.

use journal::{OsText, Parameter};

use crate::quoting::{Context, Quoting};

pub type Parameters = Vec<(String, Parameter)>;

/// Every combination of the values, with the last name varying fastest. `None` if there are more
/// than `max`.
pub fn combinations(axes: &[(String, Vec<Parameter>)], max: usize) -> Option<Vec<Parameters>> {
    axes.iter().try_fold(1_usize, |count, (_, values)| {
        count.checked_mul(values.len()).filter(|&count| count <= max)
    })?;
    let extend = |all: Vec<Parameters>, (name, values): &(String, Vec<Parameter>)| {
        let with_each = |known: Parameters| {
            values.iter().map(move |value| [known.as_slice(), &[(name.clone(), value.clone())]].concat())
        };
        all.into_iter().flat_map(with_each).collect()
    };
    Some(axes.iter().fold(vec![Vec::new()], extend))
}

/// The value that the placeholder at the start of `text` names, and that placeholder's length.
fn placeholder(text: &[u8], parameters: &Parameters) -> Option<(String, usize)> {
    let inside = text.strip_prefix(b"{")?;
    let names_it = |(name, _): &&(String, Parameter)| {
        inside.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.starts_with(b"}"))
    };
    parameters.iter().find(names_it).map(|(name, value)| (value.to_string(), name.len() + 2))
}

/// Puts each value in as it is.
pub fn fill(text: &[u8], parameters: &Parameters) -> OsText {
    let mut filled = Vec::new();
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let (part, length) = placeholder(&text[at..], parameters)
            .map_or((vec![byte], 1), |(value, length)| (value.into(), length));
        filled.extend(part);
        at += length;
    }
    OsText(filled)
}

pub fn fill_text(text: &str, parameters: &Parameters) -> String {
    fill(text.as_bytes(), parameters).to_string()
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the value `{0}` cannot be quoted safely after a here-document, a backtick or other intricate shell syntax"
)]
pub struct Unquotable(String);

/// Puts each value into a command so that it stays text within one argument. `${name}` is the shell's.
pub fn fill_command(text: &[u8], parameters: &Parameters) -> Result<OsText, Unquotable> {
    let mut filled = Vec::new();
    let mut at = 0;
    let mut quoting = Quoting::default();
    while let Some(&byte) = text.get(at) {
        let is_the_shells = quoting.context() == Context::Escaped || text[..at].ends_with(b"$");
        let (part, length) = match placeholder(&text[at..], parameters) {
            Some((value, length)) if !is_the_shells => {
                (quoting.escape(value.as_bytes()).ok_or(Unquotable(value))?, length)
            }
            _ => (vec![byte], 1),
        };
        text[at..at + length].iter().for_each(|&byte| quoting.pass(byte));
        filled.extend(part);
        at += length;
    }
    Ok(OsText(filled))
}

/// The name, followed by the parameters that its template does not show.
pub fn title(template: &str, parameters: &Parameters) -> String {
    let hidden = parameters.iter().filter(|(name, _)| !template.contains(&format!("{{{name}}}")));
    let hidden: Vec<String> = hidden.map(|(name, value)| format!("{name}={value}")).collect();
    let name = fill_text(template, parameters);
    if hidden.is_empty() { name } else { format!("{name} ({})", hidden.join(", ")) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const PIECES: [&str; 30] = [
        "{v}",
        "{v}",
        "{v}",
        "echo ",
        "echo {v}",
        " ",
        "\n",
        "\n",
        "'",
        "\"",
        "\\",
        "\\\n",
        "#",
        " # it's\n",
        "$(",
        "(",
        ")",
        "${U:-",
        "${U%% #*}",
        "}",
        "`",
        "$((1<<2))",
        "cat <<E\n",
        "\nE\n",
        "case x in x) ",
        ";; esac",
        ";",
        "$",
        "(true)",
        "\"$(echo ",
    ];
    const VALUES: [&str; 4] = ["a;>RAN", "$(>RAN)`>RAN`", "';>RAN;'\";>RAN;\"", "\n>RAN\n"];

    proptest! {
            #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

            #[test]
            fn a_value_is_never_run_by_the_shell(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 1..10)) {
                let folder = tempfile::tempdir().unwrap();
    let template = pieces.concat();
                for value in VALUES {
                    let Ok(script) = fill_command(template.as_bytes(), &vec![("v".into(), Parameter::Text(value.into()))]) else { continue };
                    std::process::Command::new("sh").arg("-c").arg(script.as_os_str()).current_dir(&folder).output().unwrap();
                    prop_assert!(!folder.path().join("RAN").exists(), "{script}");
                }
            }
        }
}
