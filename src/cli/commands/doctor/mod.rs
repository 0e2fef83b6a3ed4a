//! `runproof doctor`

mod checks;

use console::style;
use journal::Level;
use serde_json::json;

use self::checks::Finding;
use crate::cli::common::{Common, block_on};
use crate::cli::exit::{CommandResult, Exit};
use crate::cli::terminal;
use crate::engine;
use crate::linux::cgroup;
use crate::report::SCHEMA;
use crate::store::Store;
use crate::table;
use crate::words;

async fn containment() -> Vec<Finding> {
    let mut findings = vec![Finding::fine("subreaper", "available; it needs no privilege")];
    let in_cgroup = if cgroup::writable_parent().is_ok_and(cgroup::is_limited) {
        "a cgroup v2 can be made beneath our own, but would hide its limit from some runtimes; `--contain cgroup` asks for one"
    } else {
        "a cgroup v2 can be made beneath our own, so every run gets one"
    };
    let levels = [
        (
            Level::Cgroup,
            "cgroup",
            in_cgroup,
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
            |reason| Finding::wanting(name, reason.to_string(), remedy),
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
    vec![checks::room_for(root), runs]
}

pub(super) fn run(common: &Common) -> CommandResult {
    let sections = [
        ("Containment", block_on(async { Ok(containment().await) })?),
        ("Recovery", vec![checks::pidfd()]),
        ("Measuring", checks::accounts()),
        ("Revisions", vec![checks::git()]),
        ("Noise", checks::noise()),
        ("Store", store(&common.store()?)),
    ];
    if common.json {
        let rows = sections.iter().flat_map(|(section, findings)| {
            findings.iter().map(|one| json!({ "section": section.to_lowercase(), "name": one.name, "ok": one.remedy.is_none(), "detail": one.detail, "remedy": one.remedy }))
        });
        terminal::print_json(&json!({ "schema": SCHEMA, "checks": rows.collect::<Vec<_>>() }))?;
        return Ok(Exit::Success);
    }
    let mut lines = Vec::new();
    for (section, findings) in sections {
        lines.push(style(section).bold().to_string());
        for Finding { name, detail, remedy } in findings {
            let mark = if remedy.is_some() { style("!").yellow().bold() } else { style("✓").green() };
            lines.push(table::wrapped(&format!("  {mark} {name:<15} "), &words::inert(&detail)));
            lines.extend(
                remedy.map(|remedy| table::wrapped(&format!("{:>18}  ", style("to fix:").dim()), remedy)),
            );
        }
        lines.push(String::new());
    }
    terminal::print(&lines.join("\n"))?;
    Ok(Exit::Success)
}
