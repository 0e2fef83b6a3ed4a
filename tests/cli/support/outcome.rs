//! Checks that every view of a run opens with one outcome.

use serde_json::Value;

use super::{Done, Sandbox};

/// A notifier that keeps what it was told.
pub const TELL: &str =
    r#"--on-failure 'cat >../told.json; printf "%s\n" "$RUNPROOF_OUTCOME" "$RUNPROOF_HEADLINE" >../told'"#;

impl Sandbox {
    /// Returns the headline.
    #[track_caller]
    pub fn shows_everywhere(&self, run: &str, outcome: &str, cleanup: &str) -> String {
        let report = self.json(&format!("inspect {run}"));
        let headline = report["headline"].as_str().unwrap();
        let word = format!("{}{}:", outcome[..1].to_uppercase(), &outcome[1..]);
        assert!(report["outcome"] == outcome && headline.starts_with(&word), "{headline}");
        assert_eq!(report["cleanup"], cleanup);
        assert!(outcome == "passed" || report["next"][0]["command"].is_string(), "{}", report["next"]);

        let view = |line: &str| self.run(line).exits(0).stdout.clone();
        for text in [view(&format!("report {run}")), view(&format!("inspect {run}"))] {
            assert_eq!(text.lines().next(), Some(headline));
        }
        let markdown = view(&format!("report {run} --format markdown"));
        assert_eq!(markdown.split(' ').nth(2), Some(word.as_str()), "{markdown}");
        assert_eq!(markdown.starts_with("### 🟢"), outcome == "passed");
        let page = view(&format!("report {run} --format html"));
        let text_of = |tag: &str| {
            let inner = page.split_once(&format!("<{tag}")).unwrap().1.split_once('>').unwrap().1;
            regex::Regex::new("<[^>]*>")
                .unwrap()
                .replace_all(&inner[..inner.find(&format!("</{tag}")).unwrap()], "")
                .into_owned()
        };
        assert!(text_of("title").starts_with(&word), "{}", text_of("title"));
        assert!(text_of("h1").starts_with(word.trim_end_matches(':')), "{}", text_of("h1"));
        let list = view("list");
        assert!(list.lines().nth(1).unwrap().starts_with(outcome), "{list}");
        assert_eq!(self.json("list")["runs"][0]["outcome"], outcome);
        headline.into()
    }

    /// Returns the headline.
    #[track_caller]
    pub fn was_told(&self, outcome: &str) -> String {
        let report: Value = serde_json::from_str(&self.read("../told.json")).unwrap();
        let headline = report["headline"].as_str().unwrap();
        assert!(report["outcome"] == outcome && headline.to_lowercase().starts_with(outcome), "{report}");
        assert_eq!(self.read("../told"), format!("{outcome}\n{headline}\n"));
        headline.into()
    }

    /// For the latest run, which had the notifier [`TELL`].
    #[track_caller]
    pub fn ends_as<'a>(&self, done: &'a Done, exit: i32, outcome: &str) -> &'a Done {
        let headline = self.shows_everywhere("latest", outcome, "proven");
        assert_eq!(done.exits(exit).stdout.lines().next(), Some(headline.as_str()));
        assert!(!done.stdout.contains("checks_passed"));
        if exit == 0 {
            assert_eq!(self.read("../told"), "");
        } else {
            assert_eq!(self.was_told(outcome), headline);
        }
        done
    }
}
