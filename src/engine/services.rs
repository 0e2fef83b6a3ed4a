//! What a service changes about the jobs of its benchmark.

use journal::{BenchmarkId, Nanos, OsText, RunState, Service, Step, Task};

use super::traces;
use crate::actors::message::starts_traced;
use crate::keeper::process::starter;
use crate::keeper::protocol::{After, Spec};
use crate::stacks::profiler;
use crate::store::RunFolder;

const PLACEHOLDER: &str = "{port}";
/// The tracer and the profiler save what they saw only once the service has ended.
const TIME_TO_SAVE: Nanos = Nanos::from_secs(30);

pub fn spec(state: &RunState, folder: &RunFolder, id: BenchmarkId, step: Step, mut spec: Spec) -> Spec {
    let (Some(service), Some(port)) = (&state.plan.benchmarks[id].service, state.benchmarks[id].port) else {
        return spec;
    };
    // Digits are safe anywhere in a command.
    let fill = |text: &mut OsText| text.replace(PLACEHOLDER, port.to_string().as_bytes());
    spec.argv.iter_mut().chain(spec.place.env.iter_mut().map(|(_, value)| value)).for_each(fill);
    spec.place.env.push(("RUNPROOF_PORT".into(), port.to_string().into()));
    let block = state.block.as_ref();
    match step {
        Step::StartService => {
            let argv = if block.is_some_and(|block| block.profile_due.is_some()) {
                profiler::command(&folder.profile(id), false, spec.argv)
            } else if starts_traced(state, Task::Benchmark(id, step)) {
                traces::request(state, id, &folder.service_trace(id), spec.argv).command()
            } else {
                spec.argv
            };
            let mut service = Service::clone(service);
            service.ready.iter_mut().flat_map(|ready| &mut ready.argv).for_each(fill);
            Spec { argv: starter::command(&folder.service(), &service, port, argv), ..spec }
        }
        Step::StopService
            if block.is_some_and(|block| block.is_trace) && !state.benchmarks[id].is_service_untraceable =>
        {
            Spec { after: After::TerminateTraced(TIME_TO_SAVE), ..spec }
        }
        Step::Trace | Step::Warmup | Step::Sample | Step::Profile => {
            Spec { service: Some(folder.service().into()), ..spec }
        }
        _ => spec,
    }
}
