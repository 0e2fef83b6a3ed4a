//! A suite's `[harness]` table, which makes its benchmarks the ordered phases of an iteration.

use indexmap::IndexMap;
use journal::PhaseScoring;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::assemble::Draft;
use super::diagnostic::Mistake;
use crate::phases::names::{self, BUILT_IN_RAW, HARDWARE_FACTS};

pub const DEFAULT_ITERATIONS: u32 = 3;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HarnessTable {
    task_id: Option<String>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, String>")]
    raw: IndexMap<Spanned<String>, Spanned<String>>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, String>")]
    scores: IndexMap<Spanned<String>, Spanned<String>>,
}

impl HarnessTable {
    /// Raw values and scores are kept apart here, before there are any: a name that would belong to
    /// both, or to neither, is a mistake. `heading` is where the table starts.
    pub fn check(&self, phases: &[Draft], heading: &std::ops::Range<usize>) -> Result<PhaseScoring, Mistake> {
        let mut raw: Vec<String> = BUILT_IN_RAW.map(Into::into).into();
        for Draft { benchmark: phase, is_worker, .. } in phases {
            if *is_worker {
                return Err(Mistake::at(
                    heading.clone(),
                    format!("the phase `{}` is a worker, which has iterations of its own", phase.title),
                ));
            }
            for name in phase
                .metrics
                .iter()
                .map(|metric| names::raw_name(&metric.name))
                .chain([names::phase_time(&phase.title)])
            {
                if raw.contains(&name) {
                    return Err(Mistake::at(
                        heading.clone(),
                        format!(
                            "the phase `{}` yields `{name}`, which the iteration has already",
                            phase.title
                        ),
                    ));
                }
                raw.push(name);
            }
        }
        for (name, text) in &self.raw {
            Mistake::in_formula(text, &raw.iter().map(String::as_str).collect::<Vec<_>>())?;
            if !names::is_raw(name.get_ref()) || raw.contains(name.get_ref()) {
                return Err(Mistake::at(
                    name.span(),
                    "a derived raw value needs a new name that starts with `raw_`, and does not end in `_score`",
                ));
            }
            raw.push(name.get_ref().clone());
        }
        let known: Vec<&str> = raw.iter().map(String::as_str).chain(HARDWARE_FACTS).collect();
        for (name, text) in &self.scores {
            Mistake::in_formula(text, &known)?;
            let is_score = name.get_ref() != names::NORMALIZATION;
            let clash = names::contamination(&raw, [name.get_ref()]).into_iter().next();
            if let Some(problem) = clash.or((!is_score).then(|| "a score's name ends in `_score`".into())) {
                return Err(Mistake::at(name.span(), problem));
            }
        }
        let plain = |formulas: &IndexMap<Spanned<String>, Spanned<String>>| {
            formulas.iter().map(|(name, text)| (name.get_ref().clone(), text.get_ref().clone())).collect()
        };
        Ok(PhaseScoring { task_id: self.task_id.clone(), raw: plain(&self.raw), scores: plain(&self.scores) })
    }
}
