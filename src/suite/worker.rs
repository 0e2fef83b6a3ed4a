//! A suite's `[worker]` and `[observation]` tables: what a checked worker may be asked.

use clap::Args;
use indexmap::IndexMap;
use journal::{Assignment, Benchmark, Bytes, Caps, Parameter, Place};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::diagnostic::Mistake;
use super::tuning::Tuning;
use super::values::{Allowance, Percent, Size};
use crate::formula::{self, FormulaError, Value, Values};
use crate::words;

/// Declares an operation whose count no expression gives.
const ANY_COUNT: &str = "*";
const DEFAULT_SEED: i64 = 42;
const DEFAULT_REPETITIONS: u32 = 3;
/// Times in the next larger unit always come to less than this.
const DEFAULT_MIN_TIMED_SHARE: f64 = 0.001;
const GIVEN: [&str; 5] = ["warmups", "repetitions", "seed", "profile", "attributed"];

/// Overrides of the JVM, its class path, Maven, debuggers and the loader.
const SCRUBBED: [&str; 17] = [
    "JAVA_TOOL_OPTIONS",
    "_JAVA_*",
    "JDK_JAVA*",
    "JAVA_OPTS",
    "JAVA_OPTIONS",
    "JAVA_DEBUG*",
    "JVM_OPTS",
    "CLASSPATH",
    "MAVEN_OPTS",
    "MAVEN_ARGS",
    "MAVEN_CONFIG",
    "MAVEN_DEBUG*",
    "MAVEN_BASEDIR",
    "MVNW_*",
    "LD_*",
    "GLIBC_TUNABLES",
    "MALLOC_*",
];

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Checked workers")]
pub struct WorkerFlags {
    /// One of the suite's profiles
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Change one of the suite's dimensions; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = dimension)]
    pub set: Vec<(String, i64)>,
    /// Ask for each operation's file work
    #[arg(long)]
    pub attributed: bool,
    /// Run the cases of the suite's observation, in order
    #[arg(long)]
    pub observe: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum BrokenRule {
    #[error("write it as NAME=VALUE")]
    NoAssignment,
    #[error("`{0}` is not a whole number of 64 bits")]
    NoInteger(String),
    #[error("{name} is {value}, and must be from {min} to {max}")]
    OutOfBounds { name: String, value: String, min: String, max: String },
    #[error("there is no {what} `{name}`; the suite has {known}")]
    Unknown { what: &'static str, name: String, known: String },
    #[error("the constraint {0} does not hold")]
    Constraint(String),
    #[error("the count {0} is no whole number")]
    Count(String),
    #[error("the {what} {rule} cannot be worked out: {problem}")]
    Formula { what: &'static str, rule: String, problem: FormulaError },
    #[error("{0} is {1}, but protocol 1 cannot carry dimensions")]
    Protocol(String, i64),
}

fn dimension(text: &str) -> Result<(String, i64), BrokenRule> {
    let (name, value) = text.split_once('=').ok_or(BrokenRule::NoAssignment)?;
    Ok((
        name.trim().replace('-', "_"),
        value.trim().replace('_', "").parse().map_err(|_| BrokenRule::NoInteger(value.into()))?,
    ))
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct WorkerTable {
    profiles: Vec<String>,
    profile: Option<String>,
    dimensions: IndexMap<String, Dimension>,
    bounds: Bounds,
    #[schemars(with = "IndexMap<String, String>")]
    constraints: IndexMap<String, Spanned<String>>,
    #[schemars(with = "IndexMap<String, String>")]
    operations: IndexMap<String, Spanned<String>>,
    #[schemars(with = "Option<u8>")]
    protocol: Option<Spanned<u8>>,
    scrub: Vec<String>,
    corpus: bool,
    min_timed_share: Option<Percent>,
    pub caps: CapsTable,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Dimension {
    default: i64,
    min: Option<i64>,
    max: Option<i64>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Bounds {
    warmups: Option<[i64; 2]>,
    repetitions: Option<[i64; 2]>,
    seed: Option<[i64; 2]>,
    deadline: Option<[Allowance; 2]>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CapsTable {
    pub log: Option<Size>,
    worker_file: Option<Size>,
    snapshot: Option<Size>,
    snapshot_files: Option<u64>,
    stores: Option<Size>,
    store_files: Option<u64>,
    retained: Option<Size>,
    report_reserve: Option<Size>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Observation {
    pub timeout: Option<Allowance>,
    pub cases: Vec<Case>,
}

/// What one case changes of the defaults and the flags.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    profile: Option<String>,
    seed: Option<i64>,
    #[serde(default)]
    set: IndexMap<String, i64>,
}

impl CapsTable {
    fn caps(&self) -> Caps {
        let size = |given: Option<Size>, default: u64| given.map_or(Bytes(default), |size| size.0);
        Caps {
            worker_file: size(self.worker_file, 16 << 20),
            snapshot: size(self.snapshot, 64 << 30),
            snapshot_files: self.snapshot_files.unwrap_or(2_000_000),
            stores: size(self.stores, 64 << 30),
            store_files: self.store_files.unwrap_or(100_000),
            retained: Bytes(
                size(self.retained, 128 << 30).0.saturating_sub(size(self.report_reserve, 16 << 20).0),
            ),
        }
    }
}

fn within(name: &str, value: i64, [min, max]: [i64; 2]) -> Result<(), BrokenRule> {
    if (min..=max).contains(&value) {
        Ok(())
    } else {
        Err(BrokenRule::OutOfBounds {
            name: name.into(),
            value: value.to_string(),
            min: min.to_string(),
            max: max.to_string(),
        })
    }
}

impl WorkerTable {
    /// Finds the mistakes that no flag could fix.
    pub fn check(&self) -> Result<(), Mistake> {
        if let Some(protocol) =
            self.protocol.as_ref().filter(|protocol| !(1..=2).contains(protocol.get_ref()))
        {
            return Err(
                Mistake::at(protocol.span(), "the protocol is 1 or 2").help("--attributed asks for 3")
            );
        }
        let known: Vec<&str> = self.dimensions.keys().map(String::as_str).chain(GIVEN).collect();
        self.constraints
            .values()
            .chain(self.operations.values().filter(|rule| rule.get_ref() != ANY_COUNT))
            .try_for_each(|text| Mistake::in_formula(text, &known))
    }

    /// Keeps ambient overrides from a build or a worker.
    pub fn scrub(&self, place: &mut Place) {
        place.scrub = SCRUBBED.into_iter().map(Into::into).chain(self.scrub.iter().cloned()).collect();
        if place.env.iter().all(|(name, _)| name.0 != b"MAVEN_SKIP_RC") {
            place.env.push(("MAVEN_SKIP_RC".into(), "true".into()));
        }
    }

    /// Makes a benchmark, with its flags applied, into a worker, or names the rule that forbids it.
    pub fn assign(
        &self,
        benchmark: &mut Benchmark,
        case: &Case,
        flags: &WorkerFlags,
        tuning: &Tuning,
    ) -> Result<(), BrokenRule> {
        let uncounted = self.operations.iter().filter(|(_, rule)| rule.get_ref() == ANY_COUNT);
        let mut assignment = Assignment {
            protocol: if flags.attributed {
                3
            } else {
                self.protocol.as_ref().map_or(2, |protocol| *protocol.get_ref())
            },
            profile: self.profile(case.profile.as_ref().or(flags.profile.as_ref()))?,
            seed: case.seed.or(tuning.seed).unwrap_or(DEFAULT_SEED),
            warmups: std::mem::take(&mut benchmark.warmups),
            repetitions: *benchmark.repetitions.get_or_insert(DEFAULT_REPETITIONS),
            dimensions: self
                .dimensions(flags.set.iter().map(|(name, value)| (name, value)).chain(&case.set))?,
            operations: Vec::new(),
            uncounted_operations: (!self.operations.is_empty())
                .then(|| uncounted.map(|(name, _)| name.clone()).collect()),
            caps: self.caps.caps(),
            requires_corpus: self.corpus,
            min_timed_share: self.min_timed_share.map_or(DEFAULT_MIN_TIMED_SHARE, |share| share.0),
        };
        self.check_bounds(&assignment, tuning)?;
        let values = values(&assignment);
        for (name, rule) in &self.constraints {
            if !evaluate("constraint", name, rule.get_ref(), &values)?.is_true() {
                return Err(BrokenRule::Constraint(explain(name, rule.get_ref(), &values)));
            }
        }
        for (name, rule) in self.operations.iter().filter(|(_, rule)| rule.get_ref() != ANY_COUNT) {
            let count = u64::try_from(evaluate("count", name, rule.get_ref(), &values)?);
            assignment.operations.push((
                name.clone(),
                count.map_err(|_| BrokenRule::Count(explain(name, rule.get_ref(), &values)))?,
            ));
        }
        benchmark
            .parameters
            .extend(assignment.profile.iter().map(|name| ("profile".into(), Parameter::Text(name.clone()))));
        let numbers =
            [("seed".to_owned(), assignment.seed)].into_iter().chain(assignment.dimensions.iter().cloned());
        benchmark.parameters.extend(numbers.map(|(name, value)| (name, Parameter::Integer(value))));
        if flags.attributed {
            benchmark.parameters.push(("attributed".into(), Parameter::Bool(true)));
            benchmark.title += " [attributed]";
        }
        self.scrub(&mut benchmark.place);
        benchmark.worker = Some(assignment);
        Ok(())
    }

    fn profile(&self, asked: Option<&String>) -> Result<Option<String>, BrokenRule> {
        let Some(asked) = asked.or(self.profile.as_ref()).or(self.profiles.first()) else { return Ok(None) };
        let found = self
            .profiles
            .iter()
            .find(|name| *name == asked)
            .or_else(|| self.profiles.iter().find(|name| name.eq_ignore_ascii_case(asked)));
        found.cloned().map(Some).ok_or_else(|| BrokenRule::Unknown {
            what: "profile",
            name: asked.clone(),
            known: listed(&self.profiles),
        })
    }

    fn dimensions<'a>(
        &self,
        changes: impl Iterator<Item = (&'a String, &'a i64)>,
    ) -> Result<Vec<(String, i64)>, BrokenRule> {
        let mut values: IndexMap<&String, i64> =
            self.dimensions.iter().map(|(name, dimension)| (name, dimension.default)).collect();
        for (name, &value) in changes {
            *values.get_mut(name).ok_or_else(|| BrokenRule::Unknown {
                what: "dimension",
                name: name.clone(),
                known: listed(self.dimensions.keys()),
            })? = value;
        }
        for ((name, &value), dimension) in values.iter().zip(self.dimensions.values()) {
            within(name, value, [dimension.min.unwrap_or(i64::MIN), dimension.max.unwrap_or(i64::MAX)])?;
        }
        Ok(values.into_iter().map(|(name, value)| (name.clone(), value)).collect())
    }

    fn check_bounds(&self, assignment: &Assignment, tuning: &Tuning) -> Result<(), BrokenRule> {
        let Bounds { warmups, repetitions, seed, deadline } = self.bounds;
        let numbers = [
            ("warmups", assignment.warmups.into(), warmups),
            ("repetitions", assignment.repetitions.into(), repetitions),
            ("seed", assignment.seed, seed),
        ];
        numbers.into_iter().try_for_each(|(name, value, bounds)| {
            bounds.map_or(Ok(()), |bounds| within(name, value, bounds))
        })?;
        if let Some([min, max]) = deadline
            .filter(|[min, max]| tuning.deadline.is_none_or(|given| !(min.0..=max.0).contains(&given.0)))
        {
            let seconds = |time: Allowance| format!("{} s", time.0.as_f64() / 1e9);
            return Err(BrokenRule::OutOfBounds {
                name: "the deadline".into(),
                value: tuning.deadline.map_or("not set".into(), seconds),
                min: seconds(min),
                max: seconds(max),
            });
        }
        match assignment
            .dimensions
            .iter()
            .find(|(name, value)| assignment.protocol == 1 && self.dimensions[name].default != *value)
        {
            Some((name, value)) => Err(BrokenRule::Protocol(name.clone(), *value)),
            None => Ok(()),
        }
    }
}

fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    Some(words::list(names, "and")).filter(|list| !list.is_empty()).unwrap_or_else(|| "none".into())
}

fn values(assignment: &Assignment) -> Values {
    let given = [
        Value::from(assignment.warmups),
        Value::from(assignment.repetitions),
        Value::from(assignment.seed),
        Value::from(assignment.profile.clone().unwrap_or_default()),
        Value::from(assignment.protocol == 3),
    ];
    let dimensions = assignment.dimensions.iter().map(|(name, value)| (name.clone(), Value::from(*value)));
    GIVEN.into_iter().map(Into::into).zip(given).chain(dimensions).collect()
}

fn evaluate(what: &'static str, name: &str, rule: &str, values: &Values) -> Result<Value, BrokenRule> {
    formula::evaluate(rule, values).map_err(|problem| BrokenRule::Formula {
        what,
        rule: explain(name, rule, values),
        problem,
    })
}

/// The rule and its numbers, with the value of each side if it is one comparison.
fn explain(name: &str, rule: &str, values: &Values) -> String {
    let names = formula::names(rule).unwrap_or_default();
    let mut numbers: Vec<String> =
        names.iter().filter_map(|name| Some(format!("{name} = {}", values.get(name)?))).collect();
    let left =
        rule.split_once(['<', '>']).map(|(left, _)| left.trim()).filter(|left| !values.contains_key(*left));
    let value = left.and_then(|left| formula::evaluate(left, values).ok()).filter(Value::is_number);
    numbers.extend(value.map(|value| format!("which makes {value}")));
    format!("{name} (`{rule}`, with {})", numbers.join(", "))
}
