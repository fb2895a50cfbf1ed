//! Looks up the names of a query, and builds its plan from the tables upwards.
//!
//! What a query calls a column is kept apart from what the plan calls it. In the plan every column has a
//! name that no other has, such as `total#3`, so DataFusion never has to resolve one. A
//! [`Relation`](relation::Relation) pairs a plan with the query's names for its columns, and a
//! [`Scope`] says which of those an expression can see. What operators and functions mean is left to
//! [`values`](crate::values).

mod call;
mod expression;
mod fault;
mod grouping;
mod join;
mod lambda;
mod lifted;
mod list;
mod naming;
mod nested;
mod pairs;
mod query;
mod relation;
mod reshaping;
mod scope;
mod select;
mod set;
mod source;
mod subquery;
mod time_window;
mod window;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::logical_expr::{LogicalPlan, TableSource};

use self::fault::Result;
use self::scope::Scope;
use super::tree::{Name, Query, WithTable};
use crate::values::Settings;

/// How much of a column's name the plan keeps, for those who read it.
const NAME_LETTERS: usize = 48;

/// The plan of a whole query, and the names of its columns.
pub(super) fn bind(
    query: &Query,
    settings: &Settings,
    tables: &[(String, Arc<dyn TableSource>)],
) -> Result<(LogicalPlan, Vec<String>)> {
    let counts = Counts::default();
    let binder = Binder { settings, tables, counts: &counts, with: None, outer: None, depth: 0 };
    let result = binder.query(query)?;
    let names = result.columns.iter().map(|named| named.name.clone()).collect();
    Ok((binder.exactly(result)?, names))
}

/// What surrounds a part of the query.
#[derive(Clone, Copy)]
struct Binder<'a> {
    settings: &'a Settings,
    tables: &'a [(String, Arc<dyn TableSource>)],
    counts: &'a Counts,
    /// The innermost `WITH`.
    with: Option<&'a With<'a>>,
    /// The row for which this subquery runs.
    outer: Option<&'a Scope<'a>>,
    /// How many queries lie between this part and the result.
    depth: usize,
}

/// The tables of one `WITH` that can be named. Each is bound anew wherever it is.
struct With<'a> {
    tables: &'a [WithTable],
    around: Binder<'a>,
}

/// What has been bound so far.
#[derive(Default)]
struct Counts {
    names: Cell<usize>,
    queries: Cell<usize>,
    scanned: RefCell<HashSet<String>>,
    /// Where each `WITH` table was first named.
    named: RefCell<HashMap<*const WithTable, *const Name>>,
}

impl Binder<'_> {
    /// A name that nothing else in the plan has.
    fn fresh(self, name: &str) -> String {
        self.counts.names.update(|count| count + 1);
        format!("{name:.NAME_LETTERS$}#{}", self.counts.names.get())
    }
}
