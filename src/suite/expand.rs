//! Checks one `[[benchmark]]` table, and expands its matrix into benchmarks.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use journal::{
    Benchmark, ExitCodes, Expect, Hooks, Limits, Metric, MetricSource, Microbench, Nanos, OsText, Output,
    OutputRule, Parameter, Place, Service, SideId,
};
use toml::Spanned;

use super::assemble::Draft;
use super::diagnostic::Mistake;
use super::file::{BenchmarkTable, Codes, CommandLine, Env, MetricTable, Scalar};
use super::gating;
use super::shell::{self, Shell};
use super::template::{self, Parameters, fill, fill_command, fill_text};
use super::values::MAX_BENCHMARKS;
use crate::actors::validator::pattern;
use crate::metrics::{MetricId, OF_SERVICE};
use crate::public_names::Name;
use crate::words;

const DEFAULT_TIMEOUT: Nanos = Nanos::from_secs(600);
const DEFAULT_READY_TIMEOUT: Nanos = Nanos::from_secs(60);

/// `room` is how many more benchmarks the run may have.
pub fn expand(
    table: &BenchmarkTable,
    span: Range<usize>,
    folder: &Path,
    room: usize,
) -> Result<Vec<Draft>, Mistake> {
    let missing = |key: &str| {
        Mistake::at(span.clone(), format!("this benchmark has no `{key}`"))
            .help(format!("add a line such as {key} = \"…\""))
    };
    let name = table
        .name
        .as_ref()
        .filter(|name| !name.get_ref().trim().is_empty())
        .ok_or_else(|| missing("name"))?;
    let command = table.command.as_ref().ok_or_else(|| missing("command"))?;
    let template = command.get_ref().template();
    check_placeholders(table, &String::from_utf8_lossy(&template), command.span())?;
    let shell: Shell = match &table.shell {
        Some(text) => text.get_ref().parse().map_err(|problem| Mistake::at(text.span(), problem))?,
        None => Shell::IfNeeded,
    };
    let metrics =
        table.metrics.iter().map(|(name, table)| metric(name, table)).collect::<Result<Vec<_>, _>>()?;
    let (gating, rules) = gating::of_benchmark(table)?;
    check_service(table, &missing)?;
    if table.results.is_some() && table.harness.is_none() {
        return Err(missing("harness"));
    }
    let too_many = || {
        Mistake::at(
            name.span(),
            format!("with this matrix, the suite is over the limit of {MAX_BENCHMARKS} benchmarks"),
        )
    };

    let draft = |parameters: Parameters| {
        let filled = |template: &[u8]| {
            fill_command(template, &parameters).map_err(|problem| {
                Mistake::at(name.span(), problem).help("set a variable to it in `env`, and use that")
            })
        };
        let text = filled(&template)?;
        let script = |line: &Option<CommandLine>| {
            line.as_ref().map(|line| Ok(shell.script(filled(&line.template())?))).transpose()
        };
        let service = |line: &Spanned<CommandLine>| {
            let text = filled(&line.get_ref().template())?;
            let command = shell.command(text.clone(), shell::is_needed(&text.0));
            Ok::<_, Mistake>(Service {
                command: command.map_err(|problem| Mistake::at(line.span(), problem))?,
                ready: script(&table.ready)?,
                ready_timeout: table.ready_timeout.map_or(DEFAULT_READY_TIMEOUT, |time| time.0),
            })
        };
        let place = place(folder, table.cwd.as_deref(), &table.env, &parameters)?;
        let benchmark = Benchmark {
            name: fill_text(name.get_ref(), &parameters),
            title: template::title(name.get_ref(), &parameters),
            name_template: name.get_ref().clone(),
            min_samples: None,
            max_samples: None,
            cold: table.cold.iter().flatten().map(|path| fill(path.as_bytes(), &parameters)).collect(),
            counters: Vec::new(),
            microbench: table.harness.map(|Name(kind)| Microbench {
                kind,
                file: table.results.as_ref().map(|path| fill(path.as_bytes(), &parameters)),
            }),
            side: SideId(0),
            command: shell
                .command(text.clone(), shell::is_needed(&text.0))
                .map_err(|problem| Mistake::at(command.span(), problem))?,
            input: table
                .input
                .as_ref()
                .map(|path| within(place.folder.as_path(), &fill(path.as_bytes(), &parameters))),
            place,
            output: Output::Pipe,
            hooks: Hooks {
                setup: script(&table.setup)?,
                prepare: script(&table.prepare)?,
                conclude: script(&table.conclude)?,
                cleanup: script(&table.cleanup)?,
            },
            warmups: table.warmups.map_or(u32::from(table.harness.is_none()), |count| count.0),
            repetitions: table.repetitions.map(|count| count.0),
            limits: limits(table),
            leftovers: table.leftovers.unwrap_or_default().0,
            expect: expect(table, &parameters)?,
            metrics: metrics.clone(),
            gating: gating.clone(),
            worker: None,
            service: table.service.as_ref().map(service).transpose()?,
            rules: rules.clone(),
            parameters,
        };
        Ok(Draft { benchmark, shell: shell.clone(), is_worker: table.worker == Some(true) })
    };
    template::combinations(&axes(table)?, room).ok_or_else(too_many)?.into_iter().map(draft).collect()
}

fn check_service(table: &BenchmarkTable, missing: &dyn Fn(&str) -> Mistake) -> Result<(), Mistake> {
    match &table.service {
        None if table.ready.is_some() || table.ready_timeout.is_some() => Err(missing("service")),
        Some(service) if table.worker == Some(true) => {
            Err(Mistake::at(service.span(), "a checked worker cannot have a service"))
        }
        Some(service) if table.matrix.keys().any(|name| name.get_ref() == "port") => {
            Err(Mistake::at(service.span(), "`{port}` is the service's own")
                .help("give the parameter another name"))
        }
        _ => Ok(()),
    }
}

fn axes(table: &BenchmarkTable) -> Result<Vec<(String, Vec<Parameter>)>, Mistake> {
    let axis = |(name, values): (&Spanned<String>, &Vec<Scalar>)| {
        let (values, mut seen): (Vec<Parameter>, _) =
            (values.iter().map(Scalar::parameter).collect(), HashSet::new());
        match values.iter().find(|value| !seen.insert(value.to_string())) {
            Some(twice) => Err(Mistake::at(name.span(), format!("`{name}` has the value {twice} twice"))),
            None if values.is_empty() => Err(Mistake::at(name.span(), format!("`{name}` has no values"))),
            None => Ok((name.get_ref().clone(), values)),
        }
    };
    table.matrix.iter().map(axis).collect()
}

/// Braces that name no parameter stay as typed, unless they are plainly a slip for one that the
/// command leaves unused.
fn check_placeholders(table: &BenchmarkTable, command: &str, span: Range<usize>) -> Result<(), Mistake> {
    let names = || table.matrix.keys().map(|name| name.get_ref().as_str());
    let ours = command.match_indices('{').filter(|&(at, _)| !command[..at].ends_with('$'));
    let braced = ours.filter_map(|(at, _)| Some(command[at + 1..].split_once('}')?.0));
    for typed in braced.filter(|typed| *typed != "port" && names().all(|name| name != *typed)) {
        if let Some(meant) =
            words::nearest(typed, names().filter(|name| !command.contains(&format!("{{{name}}}"))))
        {
            return Err(Mistake::at(span, format!("`{{{typed}}}` names no parameter"))
                .help(format!("did you mean `{{{meant}}}`?")));
        }
    }
    Ok(())
}

pub fn within(folder: &Path, path: &OsText) -> OsText {
    folder.join(path.as_path()).components().collect::<PathBuf>().into()
}

pub fn place(folder: &Path, cwd: Option<&str>, env: &Env, parameters: &Parameters) -> Result<Place, Mistake> {
    let variable = |(name, value): (&Spanned<String>, &Scalar)| {
        if name.get_ref().is_empty() || name.get_ref().contains(['=', '\0']) {
            return Err(Mistake::at(name.span(), "this cannot be the name of a variable"));
        }
        Ok((name.get_ref().as_str().into(), fill(value.parameter().to_string().as_bytes(), parameters)))
    };
    let folder = within(folder, &fill(cwd.unwrap_or(".").as_bytes(), parameters));
    Ok(Place { env: env.iter().map(variable).collect::<Result<_, _>>()?, ..Place::at(folder) })
}

fn limits(table: &BenchmarkTable) -> Limits {
    Limits {
        timeout: Some(table.timeout.map_or(DEFAULT_TIMEOUT, |time| time.0)),
        memory: table.memory_limit.map(|size| size.0),
        cpu_time: table.cpu_limit.map(|time| time.0),
        cpus: table.cpus.clone().map(|cpus| cpus.0).unwrap_or_default(),
    }
}

fn checked_pattern(text: &str, span: Range<usize>) -> Result<regex::Regex, Mistake> {
    pattern(text).map_err(|error| {
        let reason =
            error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
        Mistake::at(span, format!("this is not a regular expression: {reason}"))
    })
}

fn expect(table: &BenchmarkTable, parameters: &Parameters) -> Result<Expect, Mistake> {
    let Some(expect) = &table.expect else { return Ok(Expect::default()) };
    let mut stdout = Vec::new();
    stdout.extend(expect.stdout.iter().map(|text| OutputRule::Equals(fill_text(text, parameters))));
    stdout.extend(expect.contains.iter().map(|text| OutputRule::Contains(fill_text(text, parameters))));
    if let Some(regex) = &expect.regex {
        let literal = |(name, value): &(String, Parameter)| {
            (name.clone(), Parameter::Text(regex::escape(&value.to_string())))
        };
        let text = fill_text(regex.get_ref(), &parameters.iter().map(literal).collect());
        checked_pattern(&text, regex.span())?;
        stdout.push(OutputRule::Matches(text));
    }
    let exit_codes = match &expect.exit_code {
        None => ExitCodes::default(),
        Some(Codes::One(code)) => ExitCodes::Only(vec![(*code).into()]),
        Some(Codes::Several(codes)) => ExitCodes::Only(codes.iter().map(|&code| code.into()).collect()),
    };
    Ok(Expect { exit_codes, stdout })
}

fn metric(name: &Spanned<String>, table: &MetricTable) -> Result<Metric, Mistake> {
    let is_of_service = OF_SERVICE.contains(&name.get_ref().as_str());
    if is_of_service || MetricId::MEASURED.contains(&MetricId::of(name.get_ref())) {
        return Err(Mistake::at(name.span(), format!("`{name}` is measured by runproof itself"))
            .help("choose another name"));
    }
    let source = match (&table.regex, &table.json) {
        (Some(regex), None) if checked_pattern(regex.get_ref(), regex.span())?.captures_len() != 2 => {
            let help = r"put one pair of parentheses around the number, as in 'rate: (\S+)', and write others as (?:…)";
            return Err(
                Mistake::at(regex.span(), "a metric's regex must capture exactly one group").help(help)
            );
        }
        (Some(regex), None) => MetricSource::Regex(regex.get_ref().clone()),
        (None, Some(pointer)) if !pointer.get_ref().is_empty() && !pointer.get_ref().starts_with('/') => {
            let meant = pointer.get_ref().trim_start_matches(['$', '.']).replace('.', "/");
            return Err(Mistake::at(pointer.span(), "a JSON pointer starts with `/`")
                .help(format!("did you mean `/{meant}`?")));
        }
        (None, Some(pointer)) => MetricSource::JsonPointer(pointer.get_ref().clone()),
        _ => return Err(Mistake::at(name.span(), "a metric needs either `regex` or `json`")),
    };
    Ok(Metric { name: name.get_ref().clone(), source, unit: table.unit.clone(), better: table.better.0 })
}
