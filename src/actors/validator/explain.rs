//! Gathers what an explanation needs from the disk: the two profiles, and the files that the revisions change.

use journal::Explanation;

use crate::actors::message::ValidationContext;
use crate::git::Repository;
use crate::metrics::SERVICE_CPU;
use crate::stacks::blame::{self, Question};
use crate::stacks::profile::Profile;

pub fn explain(context: &ValidationContext, mut question: Question) -> Explanation {
    let plan = &context.plan;
    let ids = [question.pair.baseline, question.pair.candidate];
    if let [Some(before), Some(after)] = ids.map(|id| plan.sides[plan.benchmarks[id].side].checkout.as_ref())
    {
        let repository = Repository { top: before.repository.as_path().into() };
        let edits = context
            .origin
            .source
            .value()
            .filter(|_| after.dirty)
            .into_iter()
            .flat_map(|source| &source.changes);
        let committed = repository.changed_between(&before.commit, &after.commit).ok();
        question.changed = committed
            .map(|files| files.into_iter().chain(edits.map(|(path, _)| path.as_path().into())).collect());
    }
    let load = |id| {
        let mut profile = Profile::load(&context.folder.profile(id))
            .map_err(|_| format!("{} failed or took too long under the profiler", plan.label(id)))?;
        // A service mostly waits for its clients.
        if question.metric == SERVICE_CPU {
            profile.stacks.retain(|stack| !stack.is_waiting);
        }
        Ok(profile)
    };
    blame::explain(&question, ids.map(load))
}
