//! `window(time, length [, slide [, offset]])`, which puts each row into the periods that hold its time.

use arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, cast, lit};
use pivotry_base::Error;

use super::Binder;
use super::expression::check_per_row;
use super::fault::{At, Result, refuse};
use super::relation::{Named, Reach, Relation};
use super::scope::Scope;
use crate::language::syntax::parse_interval;
use crate::language::tree::{self, Call, GroupBy, Grouping, Kind, Select};
use crate::reshape::explode;

const NAME: &str = "window";
/// How many periods may hold one row.
const MOST_OVERLAPS: i64 = 100_000;
const MICROSECONDS_A_DAY: i64 = 86_400_000_000;

/// The one such window of a `SELECT`.
pub(super) struct TimeWindow {
    arguments: Vec<Expr>,
    period: Expr,
}

impl Binder<'_> {
    /// Adds the column `window` if the query groups by such a window or selects one.
    pub(super) fn with_time_window(
        self,
        select: &Select,
        rows: Relation,
    ) -> Result<(Relation, Option<TimeWindow>)> {
        let Some(call) = first_call(select) else { return Ok((rows, None)) };
        let arguments = self.over(&rows).arguments(call)?;
        let (mut rows, period) = self.with_period(rows, call).at(&call.name.span)?;
        let window = TimeWindow { arguments, period: period.expr() };
        rows.columns.push(Named { reach: Reach::ByName, ..period });
        Ok((rows, Some(window)))
    }

    fn with_period(self, mut rows: Relation, call: &Call) -> Result<(Relation, Named)> {
        let spans = call.arguments.iter().skip(1).map(microseconds).collect::<Result<Vec<_>>>()?;
        let (length, slide, offset) = match spans[..] {
            [length] => (length, length, 0),
            [length, slide] => (length, slide, 0),
            [length, slide, offset] => (length, slide, offset),
            _ => {
                return Err(Error::job(
                    "window takes a time, a length, and perhaps a slide and an offset",
                )
                .into());
            }
        };
        if !(1..=length).contains(&slide) || length / slide > MOST_OVERLAPS {
            let message = format!(
                "a window must be 1 to {MOST_OVERLAPS} times as long as its slide, and not empty"
            );
            return Err(Error::job(message).into());
        }
        let (scope, timestamp) = (self.over(&rows), self.settings.timestamp());
        let time = scope.values().cast(scope.expr(&call.arguments[0])?, &timestamp)?;
        check_per_row(&time, NAME, &call.arguments[0].span)?;
        let now = cast(time.clone(), DataType::Int64);
        let elapsed = ((now.clone() - lit(offset)) % lit(slide) + lit(slide)) % lit(slide);
        let mut start = now.clone() - elapsed;
        rows = rows.filtered(time.is_not_null())?;
        if slide < length {
            let (lag, lags) =
                (self.new_column("lag"), (0..length).step_by(slide as usize).map(lit));
            let lags = self.over(&rows).apply("array", lags.collect::<Vec<_>>())?;
            start = start - lag.expr();
            rows.plan = explode(rows.plan, lags, lag.column.name, None, false)?;
            rows = rows.filtered(now.lt(start.clone() + lit(length)))?;
        }
        let [start, end] =
            [start.clone(), start + lit(length)].map(|at| cast(at, timestamp.clone()));
        let period =
            self.over(&rows).apply("named_struct", [lit("start"), start, lit("end"), end])?;
        self.with_column(rows, NAME, period)
    }
}

impl Scope<'_> {
    pub fn time_window(&self, call: &Call) -> Result<Expr> {
        let arguments = Scope { prefers_aliases: false, ..*self }.arguments(call)?;
        match self.time_window {
            Some(window) if window.arguments == arguments => Ok(window.period.clone()),
            Some(_) => Err(Error::job("a SELECT can have only one window of time").into()),
            None => Err(Error::job(
                "window(…) must be a key of GROUP BY, or an item of the select list",
            )
            .into()),
        }
    }
}

fn first_call(select: &Select) -> Option<&Call> {
    let keys = match &select.grouping {
        Some(GroupBy::Keys(
            Grouping::Product(keys) | Grouping::Rollup(keys) | Grouping::Cube(keys),
        )) => &keys[..],
        _ => &[],
    };
    let keys =
        keys.iter().filter_map(|key| if let Grouping::Key(key) = key { Some(key) } else { None });
    keys.chain(select.items.iter().map(|item| &item.expr)).find_map(|expr| match &expr.kind {
        Kind::Field(period, _) => period.as_call_of(NAME),
        _ => expr.as_call_of(NAME),
    })
}

fn microseconds(length: &tree::Expr) -> Result<i64> {
    let spelt =
        if let Kind::Literal(value) = &length.kind { value.try_as_str().flatten() } else { None };
    let exact = spelt.and_then(parse_interval).filter(|span| span.months == 0).and_then(|span| {
        i64::from(span.days).checked_mul(MICROSECONDS_A_DAY)?.checked_add(span.nanoseconds / 1000)
    });
    let error = Error::job("this must be a fixed length of time, such as '1 day' or '30 minutes'");
    exact.map_or_else(|| refuse(&length.span, error.with_help("for months, use date_trunc")), Ok)
}
