//! The frame of a page, and its badges.

use crate::public_names::Named;
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub fn page(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { main { (body) } footer { "runproof " (env!("CARGO_PKG_VERSION")) } }
        }
    };
    page.into_string()
}

/// A word in the colour of its tone: `good`, `bad`, `warn` or `plain`.
pub fn badge(tone: &str, word: &str) -> Markup {
    html! { span.badge.(tone) { (word) } }
}

pub fn status_badge(status: journal::Status) -> Markup {
    use journal::Status::{ChecksPassed, Crashed, Failed};
    let tone = match status {
        ChecksPassed => "good",
        Failed | Crashed => "bad",
        _ => "warn",
    };
    badge(tone, &status.name().replace('_', " "))
}
