//! StreamSets: Transformer's Pivot and Data Collector's Field Pivoter. Both explode a list.

mod export;
mod path;
mod pivot;
mod pivoter;
mod settings;

use super::foreign::job_of;
use super::{Foreign, Form};

pub(super) const PIVOT: Form = Form {
    name: "a StreamSets Transformer Pivot",
    keys: &["pivots", "newFieldName", "keepPivotedField", "cacheData"],
    mark: "the key 'pivots' or 'newFieldName'",
    fits: |root| ["pivots", "newFieldName", "keepPivotedField"].iter().any(|key| root.has(key)),
    read: pivot::read,
};

pub(super) const FIELD_PIVOTER: Form = Form {
    name: "a StreamSets Field Pivoter",
    keys: settings::KEYS.as_flattened(),
    mark: "the key 'fieldToPivot' or 'listPath'",
    fits: |root| root.has("fieldToPivot") || root.has("listPath"),
    read: |root| {
        let pivoter = root.called("a Field Pivoter").keys(|keys| {
            keys.ignore(&["name", "description"]);
            settings::Settings::take(keys)
        })?;
        Ok(job_of([Foreign::new(pivoter.check(root)?, root.location())]))
    },
};

pub(super) const EXPORT: Form = Form {
    name: "a StreamSets pipeline export",
    keys: &["pipelineConfig", "pipelineRules", "libraryDefinitions", "stages", "pipelineId"],
    mark: "'pipelineConfig.stages' or 'stages', each with a 'stageName'",
    fits: |root| export::stages(root).any(|stage| stage.has("stageName")),
    read: export::read,
};
