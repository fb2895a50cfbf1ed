//! What a column's values say about its type.
//!
//! Each value adds facts, most of which rule a reading out. Facts only ever accumulate, so the parts
//! of an input can be studied in any order and joined afterwards.

use arrow::datatypes::TimeUnit;

use super::column::Reading;
use super::number::{Number, NumberStyle, could_be_grouped};
use super::short::{self, GROUP};
use super::time::{Day, Moment, Order};
use super::{NULL_WORDS, Origin, boolean, null_word};
use crate::text::cells::{Cell, Cells};
use crate::text::rules::Rules;

bitflags::bitflags! {
    /// Incremental jobs store these bits, so each must keep its place and its meaning.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(in crate::text) struct Facts: u32 {
        /// Each of the lowest bits: that one of the words for null occurs.
        const NULL_WORDS = (1 << NULL_WORDS.len()) - 1;
        /// `""` occurs.
        const EMPTY = 1 << 8;
        /// A value of spaces alone occurs.
        const SPACES = 1 << 9;
        /// Any other value occurs.
        const VALUE = 1 << 10;
        /// A number or boolean occurs that cannot be meant as text.
        const CERTAIN = 1 << 11;

        const NOT_BOOLEAN = 1 << 12;
        const NOT_INTEGER = 1 << 13;
        const NOT_FLOAT = 1 << 14;
        const NOT_DAY_FIRST = 1 << 15;
        const NOT_MONTH_FIRST = 1 << 16;

        /// A number has a point.
        const POINT = 1 << 17;
        /// A number has a point that cannot stand between thousands.
        const SURE_POINT = 1 << 18;
        const COMMA = 1 << 19;
        const SURE_COMMA = 1 << 20;

        /// A date has day and month before its year.
        const ORDERED = 1 << 21;
        const CLOCK = 1 << 22;
        const OFFSET = 1 << 23;
        /// A time is finer than microseconds.
        const NANOSECONDS = 1 << 24;
        /// A date lies outside the years that nanoseconds reach.
        const FAR = 1 << 25;
        /// The reading rests on the file's other columns.
        const BORROWED = 1 << 26;
        /// The first value that is no plain number is one like `1.234,5`.
        const GROUPED = 1 << 27;

        const NOT_NUMBER = Self::NOT_INTEGER.bits() | Self::NOT_FLOAT.bits();
        const NOT_DATE = Self::NOT_DAY_FIRST.bits() | Self::NOT_MONTH_FIRST.bits();
        const TEXT = Self::VALUE.bits()
            | Self::NOT_BOOLEAN.bits()
            | Self::NOT_NUMBER.bits()
            | Self::NOT_DATE.bits();
        const INTEGER = Self::VALUE.bits()
            | Self::CERTAIN.bits()
            | Self::NOT_BOOLEAN.bits()
            | Self::NOT_DATE.bits();
    }
}

/// The facts about one column, and the values to quote when a job needs it to be something else.
#[derive(Clone, Debug, Default)]
pub(in crate::text) struct Evidence {
    pub facts: Facts,
    pub against_number: Option<Box<Example>>,
    pub against_date: Option<Box<Example>>,
}

/// The first value that rules a reading out, or failing that, the first that casts doubt on it.
#[derive(Clone, Debug)]
pub(in crate::text) struct Example {
    pub file: usize,
    pub offset: u64,
    pub value: Vec<u8>,
    pub rules_out: bool,
}

/// The file that values are observed in.
#[derive(Clone, Copy)]
pub(in crate::text) struct Setting<'a> {
    pub rules: &'a Rules,
    pub origin: Origin,
    pub file: usize,
}

impl Evidence {
    pub fn observe(&mut self, column: Cells, setting: Setting) {
        for cells in column.cells.chunks(GROUP) {
            for at in short::places(self.unusual(column.text, cells, setting)) {
                if self.is_final() {
                    return;
                }
                if !cells[at].is_null() {
                    self.add(cells[at], column, setting);
                }
            }
        }
    }

    /// Adds the evidence of later values.
    pub fn merge(&mut self, later: &Self) {
        self.facts |= later.facts;
        let examples = [
            (&mut self.against_number, &later.against_number),
            (&mut self.against_date, &later.against_date),
        ];
        for (kept, later) in examples {
            if later.as_ref().is_some_and(|later| gives_way(kept, later.rules_out)) {
                kept.clone_from(later);
            }
        }
    }

    /// The reading that changes no value.
    pub fn reading(&self) -> Reading {
        let has = |facts| self.facts.contains(facts);
        if !has(Facts::VALUE) {
            return if self.facts.is_empty() { Reading::Null } else { Reading::Text };
        }
        let order = self.order();
        if (order.is_some() || !has(Facts::ORDERED)) && !has(Facts::NOT_DATE) {
            let zoned = has(Facts::OFFSET);
            return match (has(Facts::CLOCK), has(Facts::NANOSECONDS), has(Facts::FAR)) {
                (false, ..) => Reading::Date(order),
                (true, false, _) => Reading::Timestamp(order, TimeUnit::Microsecond, zoned),
                (true, true, false) => Reading::Timestamp(order, TimeUnit::Nanosecond, zoned),
                (true, true, true) => Reading::Text,
            };
        }
        let others = [
            (Facts::NOT_BOOLEAN, Reading::Boolean),
            (Facts::NOT_INTEGER, Reading::Integer),
            (Facts::NOT_FLOAT, Reading::Float),
        ];
        let mut possible = others.into_iter().filter(|(ruled_out, _)| !has(*ruled_out));
        possible
            .next()
            .filter(|_| has(Facts::CERTAIN))
            .map_or(Reading::Text, |(_, reading)| reading)
    }

    /// The one order of day and month that fits every value.
    pub fn order(&self) -> Option<Order> {
        match self.facts & Facts::NOT_DATE {
            Facts::NOT_MONTH_FIRST => Some(Order::DayFirst),
            Facts::NOT_DAY_FIRST => Some(Order::MonthFirst),
            _ => None,
        }
    }

    /// Whether later values could change the reading although they all fit it, as the 13th of a month
    /// turns text into dates.
    pub fn is_undecided(&self) -> bool {
        self.facts.contains(Facts::BORROWED)
            || self.reading() == Reading::Text && !self.facts.contains(Facts::TEXT)
    }

    /// Whether it has numbers such as `1,234` whose mark may stand between thousands.
    pub fn has_open_marks(&self) -> bool {
        let has = |facts| self.facts.contains(facts);
        has(Facts::BORROWED | Facts::NOT_FLOAT)
            || has(Facts::POINT | Facts::COMMA) && !has(Facts::SURE_POINT | Facts::SURE_COMMA)
    }

    /// Whether no further value can change anything.
    pub fn is_final(&self) -> bool {
        self.facts.contains(Facts::TEXT)
            && !gives_way(&self.against_number, true)
            && !gives_way(&self.against_date, true)
    }

    /// A mask of the cells that may add a fact, as they are not of a kind that has been seen.
    fn unusual(&self, text: &[u8], cells: &[Cell], setting: Setting) -> u64 {
        let (has, len) = (|facts| self.facts.contains(facts), cells.len());
        let strings = || if setting.origin == Origin::Json { short::quoted(cells) } else { 0 };
        let mark = [(Facts::SURE_POINT, b'.'), (Facts::SURE_COMMA, b',')]
            .into_iter()
            .find_map(|(fact, mark)| has(fact).then_some(mark));
        match mark {
            _ if setting.rules.date_format.is_some() => short::all(cells),
            Some(mark) if has(Facts::INTEGER) => {
                short::floats(text, cells, mark, &mut [0.0; GROUP][..len]) | strings()
            }
            _ if has(Facts::INTEGER) => {
                short::integers(text, cells, &mut [0; GROUP][..len]) | strings()
            }
            _ if has(Facts::NOT_NUMBER | Facts::NOT_BOOLEAN)
                && !gives_way(&self.against_number, true) =>
            {
                short::dates(text, cells, &mut [0; GROUP][..len])
            }
            _ => short::all(cells),
        }
    }

    fn add(&mut self, cell: Cell, column: Cells, setting: Setting) {
        let value = cell.bytes(column.text);
        let facts = facts_of(value, cell.is_quoted(), setting);
        self.facts |= facts;
        let note = |kept: &mut Option<Box<Example>>, rules_out| {
            if gives_way(kept, rules_out) {
                let offset = column.offset + cell.start() as u64;
                let value = value[..value.len().min(1024)].to_vec();
                *kept = Some(Box::new(Example { file: setting.file, offset, value, rules_out }));
            }
        };
        let is_doubtful = facts.intersects(Facts::NOT_FLOAT | Facts::COMMA)
            || facts.contains(Facts::POINT) && !facts.contains(Facts::SURE_POINT)
            || facts.contains(Facts::VALUE) && !facts.contains(Facts::CERTAIN);
        if is_doubtful {
            note(&mut self.against_number, facts.contains(Facts::NOT_NUMBER));
        }
        if facts.intersects(Facts::NOT_DATE | Facts::ORDERED | Facts::NANOSECONDS) {
            note(&mut self.against_date, facts.contains(Facts::NOT_DATE));
        }
    }
}

fn gives_way(kept: &Option<Box<Example>>, later_rules_out: bool) -> bool {
    kept.as_ref().is_none_or(|kept| later_rules_out && !kept.rules_out)
}

/// What one value that is not null says.
pub(in crate::text) fn facts_of(value: &[u8], quoted: bool, setting: Setting) -> Facts {
    let text = value.trim_ascii();
    let date = || date_facts(text, setting.rules);
    let not_literal = Facts::VALUE | Facts::NOT_BOOLEAN | Facts::NOT_NUMBER;
    if quoted && setting.origin == Origin::Json {
        return not_literal | date_facts(value, setting.rules);
    }
    if text.is_empty() {
        return if value.is_empty() { Facts::EMPTY } else { Facts::SPACES };
    }
    let certain =
        if quoted && setting.origin == Origin::Sheet { !Facts::CERTAIN } else { Facts::all() };
    if let Some(number) = number_facts(text, quoted, setting) {
        let date = if setting.rules.date_format.is_some() { date() } else { Facts::NOT_DATE };
        return (Facts::VALUE | Facts::NOT_BOOLEAN | number | date) & certain;
    }
    if let Some(word) = null_word(text) {
        return Facts::from_bits_retain(1 << word);
    }
    match boolean(text) {
        Some(_) => (Facts::VALUE | Facts::CERTAIN | Facts::NOT_NUMBER | Facts::NOT_DATE) & certain,
        None => not_literal | date(),
    }
}

fn number_facts(text: &[u8], quoted: bool, setting: Setting) -> Option<Facts> {
    let styles = match (setting.origin, setting.rules.numbers) {
        (Origin::Json | Origin::Sheet, _) if !quoted => [Some(NumberStyle::POINT), None],
        (_, Some(stated)) => [Some(stated), None],
        (origin, None) => {
            [Some(NumberStyle::POINT), origin.allows_decimal_comma().then_some(NumberStyle::COMMA)]
        }
    };
    let mut styles = styles.into_iter().flatten();
    let (style, number) = styles.find_map(|style| Some((style, style.parse(text)?)))?;
    Some(match number {
        Number::Integer(_) if number.float().is_none() => Facts::CERTAIN | Facts::NOT_FLOAT,
        Number::Integer(_) => Facts::CERTAIN,
        Number::Word(_) => Facts::NOT_INTEGER,
        Number::Float(_) => {
            let (mark, sure) = match style.decimal {
                b'.' => (Facts::POINT, Facts::SURE_POINT),
                _ => (Facts::COMMA, Facts::SURE_COMMA),
            };
            let is_sure = setting.rules.numbers.is_some() || !could_be_grouped(text, style.decimal);
            let marks = match (text.contains(&style.decimal), is_sure) {
                (false, _) => Facts::empty(),
                (true, false) => mark,
                (true, true) => mark | sure,
            };
            Facts::CERTAIN | Facts::NOT_INTEGER | marks
        }
    })
}

fn date_facts(text: &[u8], rules: &Rules) -> Facts {
    let Some(moment) = Moment::parse(text, rules.date_format.as_ref()) else {
        return Facts::NOT_DATE;
    };
    let readings = [Order::DayFirst, Order::MonthFirst].map(|order| moment.days(Some(order)));
    let mut facts = Facts::empty();
    facts.set(Facts::ORDERED, matches!(moment.day, Day::Ordered { .. }));
    facts.set(Facts::NOT_DAY_FIRST, readings[0].is_none());
    facts.set(Facts::NOT_MONTH_FIRST, readings[1].is_none());
    facts.set(Facts::FAR, readings.into_iter().flatten().any(is_far));
    facts.set(Facts::CLOCK, moment.clock.is_some());
    facts.set(Facts::NANOSECONDS, moment.clock.is_some_and(|clock| clock % 1_000 != 0));
    facts.set(Facts::OFFSET, moment.offset.is_some());
    facts
}

fn is_far(days: i32) -> bool {
    const DAYS_IN_NANOSECONDS: u32 = 106_749;
    days.unsigned_abs() > DAYS_IN_NANOSECONDS
}

/// Decides, for the columns of one file, whether `1,234` and `1.234` are fractions. A column that
/// never shows what its mark means follows the file's other columns, or else stays text.
pub(in crate::text) fn weigh_marks(columns: &mut [&mut Evidence], setting: Setting) {
    let Origin::Delimited(separator) = setting.origin else { return };
    let grouped = NumberStyle { decimal: b',', thousands: Some('.') };
    for column in columns.iter_mut().filter(|_| setting.origin.allows_decimal_comma()) {
        let example = column.against_number.as_deref();
        if example.is_some_and(|first| first.rules_out && grouped.parse(&first.value).is_some()) {
            column.facts.insert(Facts::GROUPED);
        }
    }
    let shows = |mark| {
        let shows = |facts: Facts| facts.contains(mark) && !facts.contains(Facts::NOT_FLOAT);
        columns.iter().any(|column| shows(column.facts))
    };
    let uses_comma = shows(Facts::SURE_COMMA)
        || columns.iter().any(|column| column.facts.contains(Facts::GROUPED));
    let uses_point = shows(Facts::SURE_POINT);
    let comma_is_decimal = uses_comma || separator == b';' && !uses_point;
    for Evidence { facts, .. } in columns {
        if facts.contains(Facts::POINT | Facts::COMMA) {
            facts.insert(Facts::NOT_FLOAT);
        }
        let is_fraction = match *facts {
            _ if facts.intersects(Facts::NOT_FLOAT | Facts::SURE_POINT | Facts::SURE_COMMA) => {
                continue;
            }
            _ if facts.contains(Facts::COMMA) => comma_is_decimal,
            _ if facts.contains(Facts::POINT) && (uses_comma || separator == b';') => {
                uses_point && !uses_comma
            }
            _ => continue,
        };
        facts.insert(Facts::BORROWED);
        facts.set(Facts::NOT_FLOAT, !is_fraction);
    }
}
