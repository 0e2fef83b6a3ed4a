//! History for a chat: last night, and what is open. It is short, and has no tables or HTML, which chats do not draw.

use super::overview::Overview;
use super::regressions::Regression;
use super::series::Series;
use super::text::{self, MAX_LISTED};
use crate::report::formats::markdown::{join, sign, steps};
use crate::table::escaped;
use crate::words;

pub fn markdown(overview: &Overview, all: &[Series]) -> String {
    let headline = &overview.headline;
    let sign = headline.colour().map_or(if headline.outcome.is_some() { "🟡" } else { "⚪" }, sign);
    let mut blocks =
        vec![format!("{sign} **{}:** {}", headline.word(), escaped(&headline.reason)), steps(&headline.next)];
    blocks.extend(overview.open().take(MAX_LISTED).flat_map(|one| open(one, all)));
    let suspects = text::suspects(all);
    blocks.push(list(&suspects[..suspects.len().min(MAX_LISTED)]));
    let left_out = [
        (overview.open().skip(MAX_LISTED).count(), "older open regression"),
        (suspects.len().saturating_sub(MAX_LISTED), "more suspect"),
        (overview.damaged.len(), "damaged record"),
    ];
    let left_out =
        left_out.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| words::count(count, noun));
    let left_out = Some(words::list(left_out, "and")).filter(|list| !list.is_empty());
    blocks.extend(left_out.map(|list| format!("`runproof history -v` names {list}.")));
    blocks.push(format!("_{}_", escaped(&text::background(overview))));
    join(&blocks)
}

fn list(items: &[String]) -> String {
    items.iter().flat_map(|item| ["- ".into(), escaped(item), "\n".into()]).collect()
}

fn open(regression: &Regression, all: &[Series]) -> [String; 3] {
    let heading = format!("**Open: {}**", escaped(&text::loss(regression.largest(), all)));
    [heading, list(&text::grounds(regression, all)), steps(&regression.next_steps())]
}
