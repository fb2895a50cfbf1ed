//! What an incremental job needs to know of a plan: whether an earlier run's work still holds.

use pivotry_base::Result;
use pivotry_kernels::Across;
use serde_json::{Value, json};

use super::bind::SQL;
use super::{Group, Operator, Plan, RowOperator, Stage};

/// The start of a plan whose result so far can be merged with that of further rows.
pub struct Merging<'a> {
    /// What happens to the scanned rows before they are grouped.
    pub operators: Vec<&'a RowOperator>,
    /// The grouping whose states are kept.
    pub group: &'a Group,
}

impl Plan {
    /// All that decides the result, beside the input and the clock. Stored states hold this value, so
    /// it must stay the same for the same job.
    pub fn identity(&self) -> Value {
        let environment = &self.environment;
        let scalars = environment.scalar_functions.iter().map(|own| (own.name(), own.version()));
        let aggregates =
            environment.aggregate_functions.iter().map(|own| (own.name(), own.version()));
        let appending = self.collection().filter(|collection| collection.append);
        json!({
            "append": appending.map(|own| json!([own.counted_column, own.rollup])),
            "steps": self.steps,
            "hold": environment.hold,
            "timezone": environment.timezone,
            "functions": scalars.chain(aggregates).collect::<Vec<_>>(),
        })
    }

    /// Whether it holds rows back until they are old enough. The first operator of a pass does that.
    pub fn holds_rows(&self) -> bool {
        !matches!(self.hold(None), Ok(None))
    }

    /// Whether the steps that have been bound give the same result for the same rows in every run.
    pub fn is_steady(&self) -> bool {
        self.binder.unsteady_calls().is_empty()
    }

    /// What `now()` gives, in microseconds since 1970.
    pub fn now(&self) -> i64 {
        self.binder.now()
    }

    /// Reads the clock again, unless it is fixed.
    pub fn renew_now(&mut self) {
        if self.environment.now.is_none() {
            self.binder.renew_now();
        }
    }
}

impl Stage {
    /// How a first stage can be merged, or else why it cannot.
    pub fn merging(&self) -> Result<Result<Merging<'_>, String>> {
        let rows = self.operators.iter().map_while(|operator| match operator {
            Operator::Rows(operator) => Some(operator),
            _ => None,
        });
        let operators: Vec<_> = rows.collect();
        let is_grouped = self.operators.iter().any(|step| matches!(step, Operator::Group(_)));
        let obstacle = match (self.operators.get(operators.len()), &self.unsteady) {
            (_, Some(function)) if function == SQL => "a query keeps no states".to_owned(),
            (Some(Operator::Group(_)), Some(function)) => {
                format!("{function}() may answer differently in each run")
            }
            (Some(Operator::Group(group)), None) => match obstacle(group)? {
                Some(obstacle) => obstacle,
                None => return Ok(Ok(Merging { operators, group })),
            },
            _ if is_grouped => {
                "a sort, a limit or an unpivot by columns comes before the grouping".to_owned()
            }
            _ => "it has no aggregate or pivot to merge new rows into".to_owned(),
        };
        Ok(Err(obstacle))
    }
}

fn obstacle(Group { spec, .. }: &Group) -> Result<Option<String>> {
    if matches!(spec.across, Across::Rows(_)) {
        return Ok(Some("a spread numbers all the rows of a group".to_owned()));
    }
    let mut keys = spec.by.iter().chain(spec.pivot().into_iter().flat_map(|pivot| &pivot.on));
    if let Some(key) = keys.find(|key| key.field().dict_is_ordered() == Some(true)) {
        return Ok(Some(format!("the order of '{}' comes from all its dictionaries", key.name)));
    }
    for call in spec.calls() {
        if !call.has_lasting_states()? {
            return Ok(Some(format!("{call} has no state that can be stored")));
        }
    }
    Ok(None)
}
