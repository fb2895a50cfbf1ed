//! Lucidworks Fusion's parameterized SQL aggregations.
//!
//! `definition` reads the job and `parameters` fills in its SQL, which then is a native `sql` step.
//! Before it stands one foreign step, `signals`, which makes Fusion's input table: `solr` spells its
//! queries and `times` its dates.

mod definition;
mod grouping;
mod options;
mod parameters;
mod signals;
mod solr;
mod times;
mod tokens;

use super::Form;

pub(super) const AGGREGATION: Form = Form {
    name: "a Fusion aggregation",
    keys: &["inputCollection", "outputCollection", "selectQuery", "sourceCatchup", "rollupSql"],
    mark: "'inputCollection', with no 'type' but 'sql_template'",
    fits: |root| match root.get("type") {
        Some(_) => root.text("type").as_str() == "sql_template",
        None => root.has("inputCollection"),
    },
    read: definition::read,
};
