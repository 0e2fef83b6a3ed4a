//! The `WORKLOAD_SUMMARY` line, by which a CI log tells what a run's checked workers did.

use serde_json::json;

use crate::public_names::Named;
use crate::report::model::Report;
use crate::report::results::BenchmarkResult;
use crate::store::RunFolder;

/// The line, and where the evidence is. `None` without a worker.
pub fn lines(report: &Report, folder: &RunFolder) -> Option<String> {
    let of = |result: &BenchmarkResult| {
        let worker = result.worker.as_ref()?;
        let answer = worker.answer.as_ref();
        Some(json!({
            "name": result.label,
            "status": result.status.name(),
            "parameters": result.parameters,
            "wall_ns": result.samples.all.iter().map(|sample| sample.wall).collect::<Vec<_>>(),
            "protocol": worker.protocol,
            "warmups": worker.warmups,
            "repetitions": worker.repetitions,
            "store_files": answer.map(|answer| answer.store_files),
            "logical_bytes": answer.map(|answer| answer.logical_bytes),
            "allocated_bytes": answer.map(|answer| answer.allocated_bytes),
        }))
    };
    let workers: Vec<_> = report.results.iter().filter_map(of).collect();
    if workers.is_empty() {
        return None;
    }
    let summary = json!({
        "run_id": report.run_id,
        "status": report.status.name(),
        "cleanup": report.cleanup,
        "source_commit": report.source.value().map(|source| source.commit),
        "dirty": report.source.value().map(|source| source.dirty),
        "source_sha256": report.source_digest.as_ref().map(|digest| digest.sha256),
        "filesystem": report.surroundings.mount.as_ref().map(|mount| mount.filesystem),
        "workers": workers,
    });
    Some(format!(
        "WORKLOAD_SUMMARY {summary}\nrun folder: {}\nreport: {}",
        folder.path().display(),
        folder.report().display()
    ))
}
