//! Calls of functions, with the keywords that some take and their windows.

use datafusion::logical_expr::WindowFrameUnits;
use pivotry_base::Result;

use super::cursor::Parser;
use super::expression::Level;
use super::tree::{Bound, Call, Expr, Frame, Kind, Name, Over, Window};

/// The functions whose first of three arguments is a bare unit of time.
const WITH_UNIT: [&str; 6] =
    ["timestampadd", "timestampdiff", "dateadd", "date_add", "datediff", "date_diff"];
const UNITS: &str =
    "YEAR QUARTER MONTH WEEK DAY DAYOFYEAR HOUR MINUTE SECOND MILLISECOND MICROSECOND";
const NULLS: [(&str, bool); 2] = [("IGNORE NULLS", true), ("RESPECT NULLS", false)];

impl Parser<'_> {
    pub(super) fn call(&mut self) -> Result<Call> {
        let name = self.name()?;
        let mut call = Call::new(&name.text, name.span, Vec::new());
        self.bracketed(|parser| parser.arguments(&mut call))?;
        if self.eat("WITHIN GROUP") {
            call.within_group =
                self.bracketed(|parser| parser.list_after("ORDER BY", Self::sort_key))?;
        }
        if self.sees("FILTER (") && self.eat("FILTER") {
            let condition =
                |parser: &mut Self| parser.expect("WHERE").and_then(|()| parser.expression());
            call.filter = Some(self.bracketed(condition)?);
        }
        call.ignores_nulls |= self.choose(&NULLS) == Some(true);
        call.over = self.after("OVER", |parser| match parser.sees("(") {
            true => parser.bracketed(Self::window).map(Box::new).map(Over::Window),
            false => parser.name().map(Over::Named),
        })?;
        Ok(call)
    }

    fn arguments(&mut self, call: &mut Call) -> Result<()> {
        if self.sees(")") {
            return Ok(());
        }
        if !self.sees_any(1, &[",", ")"]) {
            call.is_distinct = self.choose(&[("DISTINCT", true), ("ALL", false)]) == Some(true);
        }
        call.arguments = match call.name.text.as_str() {
            "extract" if self.sees_at(1, "FROM") => self.extraction()?,
            "trim" => self.trimming(&mut call.name)?,
            "position" => self.position(&mut call.name)?,
            "substring" | "substr" => self.separated(&["FROM", "FOR"])?,
            "overlay" => self.separated(&["PLACING", "FROM", "FOR"])?,
            _ => self.list(Self::expression)?,
        };
        if let [first, _, _] = &mut call.arguments[..]
            && WITH_UNIT.contains(&call.name.text.as_str())
            && let Kind::Path(names) = &first.kind
            && let Some(unit) = UNITS.split(' ').find(|unit| names[0].is(unit))
        {
            first.kind = Kind::Literal(unit.into());
        }
        call.ignores_nulls = self.choose(&NULLS) == Some(true);
        Ok(())
    }

    /// Arguments with commas between them, or else these keywords in turn.
    fn separated(&mut self, keywords: &[&str]) -> Result<Vec<Expr>> {
        let mut arguments = self.list(Self::expression)?;
        for keyword in keywords {
            let Some(argument) = self.after(keyword, Self::expression)? else { break };
            arguments.push(argument);
        }
        Ok(arguments)
    }

    fn extraction(&mut self) -> Result<Vec<Expr>> {
        let start = self.span().start;
        let field = self.text().map_or_else(|| self.name().map(|name| name.text), Ok)?;
        let field = self.node(start, Kind::Literal(field.into()));
        self.expect("FROM")?;
        Ok(vec![field, self.expression()?])
    }

    /// `trim(LEADING 'x' FROM s)` is `ltrim('x', s)`, and so on.
    fn trimming(&mut self, name: &mut Name) -> Result<Vec<Expr>> {
        let sides = [("BOTH", "trim"), ("LEADING", "ltrim"), ("TRAILING", "rtrim")];
        if !self.sees_any(1, &[")", ","])
            && let Some(function) = self.choose(&sides)
        {
            name.text = function.to_owned();
        }
        self.eat("FROM");
        self.separated(&["FROM"])
    }

    fn position(&mut self, name: &mut Name) -> Result<Vec<Expr>> {
        let mut arguments = self.list(|parser| parser.above(Level::Predicate))?;
        if let Some(whole) = self.after("IN", Self::expression)? {
            name.text = "locate".to_owned();
            arguments.push(whole);
        }
        Ok(arguments)
    }

    pub(super) fn named_window(&mut self) -> Result<(Name, Window)> {
        let name = self.name()?;
        self.expect("AS")?;
        Ok((name, self.bracketed(Self::window)?))
    }

    fn window(&mut self) -> Result<Window> {
        let partition = match self.sees("DISTRIBUTE") {
            true => self.list_after("DISTRIBUTE BY", Self::expression)?,
            false => self.list_after("PARTITION BY", Self::expression)?,
        };
        let order = if self.sees("SORT") { "SORT BY" } else { "ORDER BY" };
        let order = self.list_after(order, Self::sort_key)?;
        let units = [("ROWS", WindowFrameUnits::Rows), ("RANGE", WindowFrameUnits::Range)];
        let frame = self.choose(&units).map(|units| self.frame(units)).transpose()?;
        Ok(Window { partition, order, frame })
    }

    fn frame(&mut self, units: WindowFrameUnits) -> Result<Frame> {
        if !self.eat("BETWEEN") {
            return Ok(Frame { units, start: self.bound()?, end: Bound::Current });
        }
        let start = self.bound()?;
        self.expect("AND")?;
        Ok(Frame { units, start, end: self.bound()? })
    }

    fn bound(&mut self) -> Result<Bound> {
        if self.eat("CURRENT ROW") {
            return Ok(Bound::Current);
        }
        let distance = (!self.eat("UNBOUNDED")).then(|| self.expression()).transpose()?;
        match self.choose(&[("PRECEDING", true), ("FOLLOWING", false)]) {
            Some(true) => Ok(Bound::Preceding(distance)),
            Some(false) => Ok(Bound::Following(distance)),
            None => Err(self.expected("PRECEDING or FOLLOWING")),
        }
    }
}
