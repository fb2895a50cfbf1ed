//! Elasticsearch's transforms.
//!
//! Reading gives typed settings: `query`, `keys`, `aggregation`, `script`. Once the input's columns are
//! known, `fields` says what each name stands for, and `filter`, `metrics`, `buckets` and `transform`
//! spell the native steps.

mod aggregation;
mod buckets;
mod definition;
mod fields;
mod filter;
mod keys;
mod metrics;
mod output;
mod query;
mod query_string;
mod results;
mod script;
mod settings;
mod transform;

use super::Form;

pub(super) const TRANSFORM: Form = Form {
    name: "an Elasticsearch transform",
    keys: &["source", "dest", "pivot", "latest", "sync", "retention_policy", "settings"],
    mark: "'source.index' with one of 'pivot' and 'latest'",
    fits: |root| {
        let has_index = root.get("source").is_some_and(|source| source.has("index"));
        has_index && (root.has("pivot") || root.has("latest"))
    },
    read: definition::read,
};
