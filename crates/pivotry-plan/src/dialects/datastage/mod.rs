//! IBM DataStage's Pivot Enterprise stage, in both directions.

mod flow;
mod horizontal;
mod keys;
mod stage;
mod vertical;

use super::Form;

pub(super) const STAGE: Form = Form {
    name: "a DataStage Pivot Enterprise stage",
    keys: &["pivotType", "pivotProperties", "arraySize", "pivotIndex", "mapping"],
    mark: "the key 'pivotType'",
    fits: |root| root.has("pivotType"),
    read: keys::read,
};

pub(super) const FLOW: Form = Form {
    name: "a DataStage flow",
    keys: &["doc_type", "primary_pipeline", "pipelines", "schemas", "json_schema"],
    mark: "'doc_type: pipeline'",
    fits: |root| root.text("doc_type").as_str() == "pipeline",
    read: flow::read,
};

pub(super) const CLASSIC_EXPORT: &str = "a DataStage export (.dsx, .isx or XML), whose encoding of the Pivot Properties grid is unknown";

pub(super) const BY_HAND: &str = "copy the stage's settings into a YAML file: {pivotType: Horizontal, \
    pivotProperties: [{name: EXPENSE, derivation: [JAN, FEB, MAR]}], pivotIndex: true}";
