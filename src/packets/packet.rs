//! Our own model of a version 2 result packet, which is closed, and the rules beyond its shape.

use std::collections::HashSet;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::phases::iterations::Figures;
use crate::phases::names;
use crate::public_names::{self, public_names};
use crate::strict_json;

type Table = Map<String, Value>;

/// Declares a closed table whose optional keys are only checked for their type.
macro_rules! closed {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $kind:ty,)* }) => {
        #[derive(Debug, Deserialize)]
        #[serde(deny_unknown_fields)]
        #[allow(dead_code, clippy::struct_field_names)]
        pub struct $name {
            $($(#[$attribute])* pub $field: $kind,)*
        }
    };
}

closed!(Packet {
    schema_version: u8,
    task_id: String,
    agent_id: String,
    runtime: String,
    started_at: Timestamp,
    ended_at: Timestamp,
    #[serde(with = "public_names")] status: Status,
    division: Division,
    #[serde(with = "public_names")] validity: Validity,
    publishable: bool,
    tool_use_profile: Tools,
    operating_policy: Policy,
    delegation_profile: Delegation,
    comparable_metadata: Metadata,
    summary: String,
    evidence: Vec<Evidence>,
    findings: Vec<Finding>,
    outputs: Table,
    #[serde(default)] raw_measurements: Figures,
    #[serde(default)] scored_values: Figures,
    #[serde(default)] risks: Vec<String>,
    schema_description: Option<String>,
    packet_id: Option<String>,
    agent_version: Option<String>,
    adapter: Option<String>,
    runtime_version: Option<String>,
    model: Option<String>,
    model_provider: Option<String>,
    node: Option<String>,
    oracle_ref: Option<String>,
    hardware_profile: Option<Table>,
    configuration_profile: Option<Table>,
    workload_metrics: Option<Table>,
    appeal: Option<Appeal>,
    proof_tokens: Option<Vec<ProofToken>>,
    v1_compat: Option<Converted>,
    actions: Option<Vec<Table>>,
    communication_log: Option<Vec<Table>>,
});

closed!(Tools {
    #[serde(alias = "allowed")] classes_allowed: Vec<String>,
    #[serde(alias = "used")] classes_used: Vec<String>,
    disclosure_level: Option<Disclosure>,
    notes: Option<String>,
});

closed!(Policy {
    approval_boundaries: String,
    secret_handling: String,
    destructive_action_rules: String,
    progress_reporting: Option<String>,
    escalation_policy: Option<String>,
    delegation_policy: Option<String>,
    durable_memory_policy: Option<String>,
    timeout_handling: Option<String>,
    contradiction_resolution: Option<String>,
    notes: Option<String>,
});

closed!(Delegation {
    subagents_used: bool,
    background_jobs_used: bool,
    human_assistance: bool,
    a2a_workers: Option<Vec<String>>,
    supported_by: Option<Vec<String>>,
    notes: Option<String>,
});

closed!(Metadata {
    participant: Option<Participant>,
    runtime: Option<Runtime>,
    model: Option<Model>,
    node: Option<Node>,
    config: Option<Config>,
    task: Option<Task>,
    artifact_hashes: Option<Table>,
});
closed!(Participant { agent_id: Option<String>, adapter: Option<String>, });
closed!(Runtime { name: Option<String>, version: Option<String>, });
closed!(Model { name: Option<String>, provider: Option<String>, });
closed!(Node { profile_ref: Option<String>, hardware_profile: Option<Table>, });
closed!(Config { profile_ref: Option<String>, details: Option<Table>, });
closed!(Task { task_id: Option<String>, task_version: Option<String>, fixture_ref: Option<String>, oracle_ref: Option<String>, });
closed!(Converted { original_packet_id: Option<String>, converted_at: Option<Timestamp>, });

closed!(Appeal {
    status: Option<String>,
    filed_at: Option<Timestamp>,
    filed_by: Option<String>,
    evidence_refs: Option<Vec<String>>,
    reviewed_by: Option<String>,
    reviewed_at: Option<Timestamp>,
    outcome: Option<String>,
    outcome_notes: Option<String>,
});

closed!(ProofToken {
    token_id: String,
    challenge_id: String,
    submitted_token: String,
    solution_artifact_ref: String,
    solution_artifact_sha256: Option<String>,
    submitted_at: Option<Timestamp>,
    verification_notes: Option<String>,
});

#[derive(Debug, Deserialize)]
#[allow(dead_code)]
pub struct Evidence {
    id: String,
    kind: String,
    summary: String,
}

#[derive(Debug, Deserialize)]
pub struct Finding {
    claim: String,
    evidence: Vec<String>,
    #[serde(rename = "confidence")]
    _confidence: Option<Confidence>,
}

macro_rules! choices {
    ($($name:ident: $($choice:ident)|+;)+) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($choice),+ }
    )+};
}

choices! {

    Division: ClosedStack | OpenStack | HumanBaseline | NodeClass;

    Disclosure: Full | Representative | Minimal;
    Confidence: Low | Medium | High;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Completed,
    Partial,
    Blocked,
    Failed,
    Disqualified,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Validity {
    Valid,
    PartialValid,
    Invalid,
    Appealed,
    Disqualified,
}

public_names! {
    Status {
        Completed = "completed", Partial = "partial", Blocked = "blocked", Failed = "failed",
        Disqualified = "disqualified",
    }
    Validity {
        Valid = "valid", PartialValid = "partial_valid", Invalid = "invalid", Appealed = "appealed",
        Disqualified = "disqualified",
    }
}

/// All that is wrong with a packet, or its first fault of shape.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("; "))]
pub struct InvalidPacket(pub Vec<String>);

/// The shapes of common API keys, tokens and private keys.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"sk-[[:alnum:]]{20}|gh[pousr]_[[:alnum:]]{36}|github_pat_\w{4}|xox[abprs]-|BEGIN [A-Z0-9 ]*PRIVATE KEY|eyJ[\w-]+\.eyJ").expect("the pattern is fixed")
});

/// The path of the first value that is wanted, outside the tables that `is_open` names.
fn find(value: &Value, is_wanted: &dyn Fn(&Value) -> bool, is_open: &dyn Fn(&str) -> bool) -> Option<String> {
    match value {
        Value::Object(table) => table.iter().find_map(|(key, inner)| {
            let below = if is_open(key) && !inner.is_null() { None } else { find(inner, is_wanted, is_open) };
            Some(format!(".{key}{}", below?))
        }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some(format!("[{index}]{}", find(item, is_wanted, is_open)?))),
        leaf => is_wanted(leaf).then(String::new),
    }
}

impl Packet {
    pub fn check(document: &Value) -> Result<Self, InvalidPacket> {
        let packet: Self =
            strict_json::typed(document).map_err(|problem| InvalidPacket(vec![problem.to_string()]))?;
        let is_open = |key: &str| {
            ["outputs", "hardware_profile", "configuration_profile", "workload_metrics", "details"]
                .contains(&key)
        };
        let null = find(document, &Value::is_null, &is_open)
            .map(|path| format!("{} is null; leave out what was not measured", &path[1..]));
        let is_secret = |value: &Value| value.as_str().is_some_and(|text| SECRET.is_match(text));
        let secret =
            find(document, &is_secret, &|_| false).map(|path| format!("{} looks like a secret", &path[1..]));
        let mixed = names::contamination(packet.raw_measurements.keys(), packet.scored_values.keys());
        let mixed = mixed.into_iter().map(|problem| format!("it is contaminated: {problem}"));
        let problems: Vec<String> = null
            .into_iter()
            .chain(secret)
            .chain(packet.broken_rules())
            .chain(packet.wrong_types())
            .chain(mixed)
            .collect();
        if problems.is_empty() { Ok(packet) } else { Err(InvalidPacket(problems)) }
    }

    fn broken_rules(&self) -> Vec<String> {
        let tools = &self.tool_use_profile;
        let policy = &self.operating_policy;
        let texts = [
            &self.task_id,
            &self.agent_id,
            &self.runtime,
            &self.summary,
            &policy.approval_boundaries,
            &policy.secret_handling,
            &policy.destructive_action_rules,
        ];
        let ids: HashSet<&String> = self.evidence.iter().map(|evidence| &evidence.id).collect();
        let rules = [
            (self.schema_version == 2, "schema_version must be 2"),
            (
                texts.iter().all(|text| !text.is_empty()),
                "an id, the runtime, the summary or a policy is empty",
            ),
            (!self.evidence.is_empty() && !self.findings.is_empty(), "it needs evidence and a finding"),
            (ids.len() == self.evidence.len(), "two pieces of evidence have the same id"),
            (self.started_at <= self.ended_at, "it ends before it starts"),
            (
                !tools.classes_used.is_empty()
                    && tools.classes_used.iter().all(|used| tools.classes_allowed.contains(used)),
                "it uses no tool class, or one that is not allowed",
            ),
            (
                !self.publishable || matches!(self.validity, Validity::Valid | Validity::PartialValid),
                "it is publishable, although it is not valid",
            ),
            (
                self.validity != Validity::Appealed || self.appeal.is_some(),
                "it is appealed, and has no appeal",
            ),
        ];
        rules.into_iter().filter(|(holds, _)| !holds).map(|(_, rule)| rule.into()).collect()
    }

    fn wrong_types(&self) -> impl Iterator<Item = String> {
        let is_wrong = |(name, value): &(&String, &Value)| match value.as_f64() {
            _ if *name == names::NORMALIZATION => !value.is_string(),
            Some(number) => {
                (names::is_count(name) && number.fract() != 0.0)
                    || (*name == "wall_time_seconds" && number < 0.0)
            }
            None => {
                !value.is_null()
                    && (names::is_scored(name) || (names::is_raw(name) && !name.starts_with("raw_")))
            }
        };
        self.raw_measurements
            .iter()
            .chain(&self.scored_values)
            .filter(is_wrong)
            .map(|(name, value)| format!("{name} cannot be {value}"))
    }

    /// What is doubtful, and not wrong.
    pub fn warnings(&self) -> Vec<String> {
        let is_missing = |id: &&String| self.evidence.iter().all(|evidence| evidence.id != **id);
        let uncited = self.findings.iter().filter_map(|one| {
            Some(format!(
                "the finding {:?} cites {}, which is missing",
                one.claim,
                one.evidence.iter().find(is_missing)?
            ))
        });
        let metadata = &self.comparable_metadata;
        let twins = [
            (
                "agent_id",
                Some(&self.agent_id),
                metadata.participant.as_ref().and_then(|one| one.agent_id.as_ref()),
            ),
            ("runtime", Some(&self.runtime), metadata.runtime.as_ref().and_then(|one| one.name.as_ref())),
            ("task_id", Some(&self.task_id), metadata.task.as_ref().and_then(|one| one.task_id.as_ref())),
            ("node", self.node.as_ref(), metadata.node.as_ref().and_then(|one| one.profile_ref.as_ref())),
        ];
        let differing = twins
            .into_iter()
            .filter(|(_, top, inner)| top.zip(*inner).is_some_and(|(top, inner)| top != inner));
        uncited
            .chain(
                differing.map(|(name, ..)| format!("its {name} differs from the one in comparable_metadata")),
            )
            .collect()
    }

    pub fn hardware(&self, fact: &str) -> Option<&Value> {
        let of_node = self.comparable_metadata.node.as_ref().and_then(|node| node.hardware_profile.as_ref());
        of_node
            .into_iter()
            .chain(&self.hardware_profile)
            .find_map(|profile| profile.get(fact).filter(|value| !value.is_null()))
    }
}
