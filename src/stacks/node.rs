//! Node's functions, from its own profiler, since its compiled code has no symbols.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use journal::Function;
use serde::Deserialize;

pub const MODULE: &str = "node";

/// Profiles a process's main thread, and leaves the result beside itself.
const PRELOAD: &str = r#"
if (require("worker_threads").isMainThread) try {
  const session = new (require("inspector").Session)();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.setSamplingInterval", { interval: 500 });
  session.post("Profiler.start");
  process.on("exit", () => session.post("Profiler.stop", (error, result) => {
    if (!error) require("fs").writeFileSync(`${__dirname}/${process.pid}.json`, JSON.stringify(result.profile));
  }));
} catch {}
"#;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Profile {
    nodes: Vec<Node>,
    samples: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    id: u64,
    call_frame: CallFrame,
    #[serde(default)]
    children: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallFrame {
    function_name: String,
    url: String,
    line_number: i64,
}

/// The value of `NODE_OPTIONS` under which each Node process leaves a profile in the folder.
pub fn options(folder: &Path) -> std::io::Result<String> {
    let preload = folder.join("preload.cjs");
    fs::create_dir_all(folder).and_then(|()| fs::write(&preload, PRELOAD))?;
    let earlier = std::env::var("NODE_OPTIONS").unwrap_or_default();
    Ok(format!("{earlier} --require {}", serde_json::Value::from(preload.to_string_lossy())))
}

/// The stacks of one process, from the outermost call, each with its part of the process's time.
pub fn stacks(folder: &Path, pid: i32) -> Option<Vec<(Vec<Function>, f64)>> {
    let file: PathBuf = folder.join(format!("{pid}.json"));
    let profile: Profile = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    let nodes: HashMap<u64, &Node> = profile.nodes.iter().map(|node| (node.id, node)).collect();
    let callers: HashMap<u64, u64> =
        profile.nodes.iter().flat_map(|node| node.children.iter().map(|&child| (child, node.id))).collect();
    let mut counts: HashMap<u64, u32> = HashMap::new();
    profile.samples.iter().for_each(|&id| *counts.entry(id).or_default() += 1);
    let function = |id: u64| {
        let CallFrame { function_name, url, line_number } = &nodes.get(&id)?.call_frame;
        (function_name != "(root)").then(|| Function {
            name: if function_name.is_empty() { "(anonymous)".into() } else { function_name.clone() },
            module: MODULE.into(),
            file: Some(url.trim_start_matches("file://").to_owned()).filter(|file| !file.is_empty()),
            line: u32::try_from(line_number + 1).ok().filter(|&line| line > 0),
        })
    };
    let stack = |(leaf, count): (u64, u32)| {
        let mut stack: Vec<Function> = std::iter::successors(Some(leaf), |id| callers.get(id).copied())
            .take(nodes.len())
            .filter_map(function)
            .collect();
        stack.reverse();
        (stack, f64::from(count) / profile.samples.len() as f64)
    };
    Some(counts.into_iter().map(stack).collect::<Vec<_>>()).filter(|stacks| !stacks.is_empty())
}
