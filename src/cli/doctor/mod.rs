//! `runproof doctor`

mod checkup;

use console::style;
use journal::Level;
use serde_json::json;

use self::checkup::Finding;
use super::exit::Exit;
use super::{Common, Outcome, block_on, terminal};
use crate::engine;
use crate::report::{SCHEMA, table};
use crate::store::Store;
use crate::words;

async fn containment() -> Vec<Finding> {
    let mut findings = vec![Finding::fine("subreaper", "available; it needs no privilege")];
    let levels = [
        (
            Level::Cgroup,
            "cgroup",
            "a cgroup v2 can be made beneath our own, so every run gets one",
            "start runproof under `systemd-run --user --scope -p Delegate=yes`",
        ),
        (
            Level::Namespace,
            "namespace",
            "`--contain namespace` can add a PID namespace",
            "allow unprivileged user namespaces, or give the container CAP_SYS_ADMIN",
        ),
    ];
    for (level, name, available, remedy) in levels {
        let checked = engine::check_containment(level).await;
        findings.push(checked.map_or_else(
            |reason| Finding::wanting(name, reason, remedy),
            |()| Finding::fine(name, available),
        ));
    }
    findings
}

fn store(store: &Store) -> Vec<Finding> {
    let root = store.root();
    let crashed = store
        .live_ids()
        .unwrap_or_default()
        .iter()
        .map(|id| store.run(id))
        .filter(|run| run.was_started() && !run.is_supervised())
        .count();
    let runs = match crashed {
        0 => Finding::fine("crashed runs", "none"),
        _ => Finding::wanting(
            "crashed runs",
            format!("{} not cleaned up", words::count(crashed, "run")),
            "`runproof recover`",
        ),
    };
    vec![checkup::room_for(root), runs]
}

pub(super) fn run(common: &Common) -> Outcome {
    let sections = [
        ("Containment", block_on(async { Ok(containment().await) })?),
        ("Measuring", checkup::accounts()),
        ("Noise", checkup::noise()),
        ("Store", store(&common.store()?)),
    ];
    if common.json {
        let checks = sections.iter().flat_map(|(section, findings)| {
            findings.iter().map(|one| json!({ "section": section.to_lowercase(), "name": one.name, "ok": one.remedy.is_none(), "detail": one.detail, "remedy": one.remedy }))
        });
        terminal::print_json(&json!({ "schema": SCHEMA, "checks": checks.collect::<Vec<_>>() }))?;
        return Ok(Exit::Success);
    }
    let mut lines = Vec::new();
    for (section, findings) in sections {
        lines.push(style(section).bold().to_string());
        for Finding { name, detail, remedy } in findings {
            let mark = if remedy.is_some() { style("!").yellow().bold() } else { style("✓").green() };
            lines.push(table::wrapped(&format!("  {mark} {name:<15} "), &words::inert(&detail)));
            lines.extend(
                remedy.map(|remedy| table::wrapped(&format!("{:>18}  ", style("to mend:").dim()), remedy)),
            );
        }
        lines.push(String::new());
    }
    terminal::print(&lines.join("\n"))?;
    Ok(Exit::Success)
}
