//! `-P`, `-D` and `-L`: parameters on the command line.

use clap::Args;
use journal::Parameter;
use rust_decimal::Decimal;

use super::template::{Parameters, combinations};
use super::values::MAX_BENCHMARKS;

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Parameters")]
#[allow(clippy::struct_field_names, reason = "they name the flags")]
pub struct ParameterFlags {
    /// Measure once for each number from MIN to MAX, put in for {VAR}
    #[arg(short = 'P', long, num_args = 3, value_names = ["VAR", "MIN", "MAX"], allow_negative_numbers = true, action = clap::ArgAction::Append)]
    parameter_scan: Vec<String>,
    /// The step of that scan [default: 1]
    #[arg(
        short = 'D',
        long,
        value_name = "DELTA",
        requires = "parameter_scan",
        allow_negative_numbers = true
    )]
    parameter_step_size: Option<String>,
    /// Measure once for each of the comma-separated VALUES, put in for {VAR}
    #[arg(short = 'L', long, num_args = 2, value_names = ["VAR", "VALUES"], allow_hyphen_values = true, action = clap::ArgAction::Append)]
    parameter_list: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ParameterError {
    #[error("the commands and parameters make more than the limit of {MAX_BENCHMARKS} benchmarks")]
    TooMany,
    #[error("the parameter `{0}` is given twice")]
    Repeated(String),
    #[error("`{0}` is not a number; write one like 12 or 0.5")]
    NoNumber(String),
    #[error("a scan over decimals needs a step; give -D")]
    NoStep,
    #[error(
        "there is no scan from {min} to {max} in steps of {step}; MIN comes first, and the step is positive"
    )]
    EmptyScan { min: Decimal, max: Decimal, step: Decimal },
}

impl ParameterFlags {
    /// Every combination, with the first parameter varying fastest.
    pub fn combinations(&self, commands: usize) -> Result<Vec<Parameters>, ParameterError> {
        let scans =
            self.parameter_scan.chunks(3).map(|scan| Ok((scan[0].clone(), self.scan(&scan[1], &scan[2])?)));
        let lists = self.parameter_list.chunks(2).map(|list| Ok((list[0].clone(), split(&list[1]))));
        let mut axes: Vec<(String, Vec<Parameter>)> =
            scans.chain(lists).collect::<Result<_, ParameterError>>()?;
        if let Some((twice, _)) =
            axes.iter().find(|(name, _)| axes.iter().filter(|(other, _)| other == name).count() > 1)
        {
            return Err(ParameterError::Repeated(twice.clone()));
        }
        axes.reverse();
        if commands > MAX_BENCHMARKS {
            return Err(ParameterError::TooMany);
        }
        let mut all = combinations(&axes, MAX_BENCHMARKS / commands.max(1)).ok_or(ParameterError::TooMany)?;
        all.iter_mut().for_each(|parameters| parameters.reverse());
        Ok(all)
    }

    /// The parameter whose values are the rivals, if there is only one command. Words are likelier than numbers.
    pub fn compared_across(&self) -> Option<&str> {
        let has_words = |list: &&[String]| list[1].split(',').any(|value| value.parse::<f64>().is_err());
        let of_words = self.parameter_list.chunks(2).find(has_words).and_then(<[String]>::first);
        of_words.or(self.parameter_list.first()).or(self.parameter_scan.first()).map(String::as_str)
    }

    /// Decimals are exact, so that 0.3 and two steps of 0.2 make 0.7.
    fn scan(&self, min: &str, max: &str) -> Result<Vec<Parameter>, ParameterError> {
        let number = |text: &str| text.parse::<Decimal>().map_err(|_| ParameterError::NoNumber(text.into()));
        let min = number(min)?;
        let max = number(max)?;
        let step = match &self.parameter_step_size {
            Some(step) => number(step)?,
            None if min.scale() + max.scale() > 0 => {
                return Err(ParameterError::NoStep);
            }
            None => Decimal::ONE,
        };
        if step <= Decimal::ZERO || min > max {
            return Err(ParameterError::EmptyScan { min, max, step });
        }
        let all = std::iter::successors(Some(min), |value| value.checked_add(step))
            .take_while(|&value| value <= max);
        let values: Vec<Parameter> =
            all.take(MAX_BENCHMARKS + 1).map(|value| Parameter::Text(value.to_string())).collect();
        if values.len() > MAX_BENCHMARKS { Err(ParameterError::TooMany) } else { Ok(values) }
    }
}

/// A backslash keeps a comma, or another backslash, in the value.
fn split(list: &str) -> Vec<Parameter> {
    let protected = list.replace(r"\\", "\0b").replace(r"\,", "\0c");
    protected
        .split(',')
        .map(|value| Parameter::Text(value.replace("\0b", r"\").replace("\0c", ",")))
        .collect()
}
