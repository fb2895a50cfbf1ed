//! Cuts a job into rounds that the tasks of a cluster can run, each on some of the rows in any order.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use pivotry_base::{Error, Result};
use pivotry_kernels::GroupBy;
use pivotry_kernels::aggregate::{Call, Whole};

use super::bind::{Scope, location};
use super::node::Node;
use super::{Plan, SourceFacts, compile};
use crate::job::{Job, Order, Others, Otherwise, Pivot, Step, Totals, write};

/// The first round of a job on a cluster: steps that work on single rows, and at most one grouping.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cut {
    /// The round as a native job file that names no other file, to be sent to the tasks.
    pub job: String,
    /// The indices of the input's columns that it reads. A task's batches may hold anything for the others.
    pub columns: Vec<usize>,
    /// The grouping that it ends in, if it does.
    pub shuffle: Option<Shuffle>,
    /// What to report of it.
    pub warnings: Vec<String>,
    /// The steps that follow, to be cut when the schema of the round's result is known.
    pub rest: Option<Job>,
}

/// What a cluster has to know of a grouping.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shuffle {
    /// Without `by` keys there is one group, which has its row even if no task had input.
    pub has_keys: bool,
    /// Whether all its tasks must be heard before any is finished: for the columns of a pivot, or for
    /// the rows that they left out.
    pub needs_summary: bool,
}

impl Plan {
    /// The first round of this plan's steps over rows of a schema. It refuses what depends on their order.
    pub fn cut(&self, input: &SchemaRef) -> Result<Cut> {
        self.steps.iter().try_for_each(check)?;
        let (mut scope, mut steps) = (Scope::new(self, Arc::clone(input), None), Vec::new());
        let mut warnings = Vec::from_iter(self.warnings().map(str::to_owned));
        let (mut left, mut spec) = (VecDeque::from(self.steps.clone()), None);
        scope.bind_hold()?;
        while spec.is_none()
            && let Some(schema) = scope.schema.clone()
            && let Some(mut step) = left.pop_front()
        {
            if let Step::Foreign(foreign) = &step {
                warnings.extend(foreign.warnings_for(&schema));
                // Another product's job does not ask for the order that its translation imitates.
                let mut native = foreign.steps(Some(&schema))?;
                native.retain(|step| !matches!(step, Step::Sort(_)));
                native.iter().try_for_each(check).map_err(|error| error.at(location(&step)))?;
                left = native.into_iter().chain(left).collect();
                continue;
            } else if let Step::Unpivot(unpivot) = &mut step {
                unpivot.order = Order::Rows;
            }
            scope.bind_placed(&step, &schema)?;
            if let Some(Node::Group(group)) = scope.nodes.last() {
                check_calls(&group.spec).map_err(|error| error.at(location(&step)))?;
                spec = Some(group.spec.clone());
            }
            steps.push(step);
        }
        let hold = self.hold(Some(input))?;
        let leaves_rows_out = hold.is_some() || steps.iter().any(reports_rows);
        if leaves_rows_out && spec.is_none() {
            warnings.push(
                "only the tasks' logs count the rows that `require` or `hold` leaves out".into(),
            );
        }
        let source = SourceFacts { schema: Arc::clone(input), is_columnar: false };
        let (passes, _) = compile::from_source(scope.nodes, &source, self.thresholds())?;
        let read: HashSet<_> =
            passes[0].scan.schema.fields().iter().map(|own| own.name()).collect();
        let is_read = |column: &usize| read.contains(input.field(*column).name());
        let job =
            |steps| Job { steps, timezone: self.environment.timezone.clone(), ..Job::default() };
        Ok(Cut {
            job: write::yaml(&Job { hold, ..job(steps) })?,
            columns: (0..input.fields().len()).filter(is_read).collect(),
            shuffle: spec.map(|spec| Shuffle {
                has_keys: !spec.by.is_empty(),
                needs_summary: leaves_rows_out || scope.schema.is_none(),
            }),
            warnings: [warnings, scope.warnings].concat(),
            rest: (!left.is_empty()).then(|| job(left.into())),
        })
    }
}

/// Whether a step may leave out rows of which the user is to be told.
fn reports_rows(step: &Step) -> bool {
    match step {
        Step::Require(require) => require.otherwise == Otherwise::Drop,
        Step::Pivot(pivot) => pivot.values.is_some() && pivot.others == Others::Ignore,
        _ => false,
    }
}

fn check(step: &Step) -> Result<()> {
    const ON_RESULT: &str = "do that to the result, with the cluster's own means";
    const BEFORE: &str = "do that first, with the cluster's own means or on one machine";
    let (what, cause, help) = match step {
        Step::Sort(_) => ("`sort`", "keeps no row order", ON_RESULT),
        Step::Limit(_) => ("`limit`", "keeps no row order", ON_RESULT),
        Step::Spread(_) => (
            "`spread`",
            "keeps no row order",
            "aggregate with list(x order by key), and select the list's items",
        ),
        Step::Pivot(Pivot { totals: Some(Totals::Row | Totals::Both), .. }) => (
            "a row of `totals`",
            "keeps no row last",
            "set `totals` to column, and pivot again with no `by` for the row",
        ),
        Step::ParseJson(_) => ("`parse_json`", "needs its types before the rows", BEFORE),
        Step::Ingest(_) => ("`ingest`", "needs its types before the rows", BEFORE),
        Step::Sql(_) => {
            ("`sql`", "plans queries itself", "give the query to the cluster's own SQL")
        }
        Step::Filter(_) | Step::Require(_) | Step::Select(_) | Step::Set(_) | Step::Drop(_) => {
            return Ok(());
        }
        Step::Flatten(_) | Step::Explode(_) | Step::Unpivot(_) | Step::Foreign(_) => return Ok(()),
        Step::Ensure(_) | Step::Aggregate(_) | Step::Pivot(_) => return Ok(()),
    };
    let error = Error::job(format!("{what} cannot run on a cluster, which {cause}"));
    Err(error.with_help(help).at(location(step)))
}

fn check_calls(spec: &GroupBy) -> Result<()> {
    // A key has one value in a group, whichever row is first.
    let is_key = |call: &Call| {
        let is_by = |value: String| spec.by.iter().any(|key| key.expr.to_string() == value);
        call.name() == "first" && call.arguments.iter().map(ToString::to_string).all(is_by)
    };
    let is_of_others = |call: &&Call| matches!(call.share_of, Some(Whole::All | Whole::Column));
    let share = spec.calls().find(is_of_others).map(ToString::to_string);
    let order = spec.order().first().map(|_| "a pivot with `order` or `top`".to_owned());
    if let Some(what) = share.or(order) {
        let error = format!("{what} cannot run on a cluster, whose tasks see no column's total");
        return Err(Error::job(error).with_help("aggregate there, and do the rest on one machine"));
    }
    for call in spec.calls() {
        if let Some(call) = call.needing_input_order().filter(|_| !is_key(call)) {
            let error =
                format!("{call} depends on the order of the rows, which a cluster does not keep");
            let help =
                format!("give the order in the call, as in {}(… order by time)", call.name());
            return Err(Error::job(error).with_help(help));
        } else if !call.is_mergeable()? {
            let error =
                format!("{} cannot run on a cluster, as its states cannot be merged", call.name());
            return Err(Error::job(error).with_help("run this job on one machine"));
        }
    }
    Ok(())
}
