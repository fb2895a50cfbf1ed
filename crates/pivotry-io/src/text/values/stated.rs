//! Columns whose type the user gave. Each value is respelt plainly and then converted like any text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringBuilder, new_empty_array};
use arrow::compute::concat;
use arrow::datatypes::DataType;
use chrono::DateTime;
use pivotry_base::Result;
use pivotry_base::convert::or_null;
use pivotry_base::types::is_binary;

use super::column::{Column, Spelling};
use super::number::NumberStyle;
use super::stands_for_null;
use super::time::Order;
use crate::text::cells::Cells;

pub(super) struct Stated {
    spelling: Spelling,
    /// The orders of day and month to try: the column's own, or both while that is not known.
    orders: Vec<Order>,
    data_type: DataType,
    parts: Vec<ArrayRef>,
}

impl Stated {
    pub fn new(spelling: Spelling, order: Option<Order>, data_type: &DataType) -> Self {
        let orders = order.map_or(vec![Order::DayFirst, Order::MonthFirst], |order| vec![order]);
        Self { spelling, orders, data_type: data_type.clone(), parts: Vec::new() }
    }

    /// Trimmed text in the spelling that conversions know, or `None` if it is no such value.
    fn respell(&self, text: &[u8], quoted: bool) -> Option<String> {
        match &self.data_type {
            number if number.is_numeric() => {
                let Spelling { rules, origin, .. } = &self.spelling;
                let style = match rules.numbers {
                    None if origin.allows_decimal_comma() && text.contains(&b',') => {
                        NumberStyle::COMMA
                    }
                    None => NumberStyle::POINT,
                    Some(_) => self.spelling.numbers(quoted),
                };
                Some(std::str::from_utf8(&style.plain(text)?).ok()?.replace('−', "-"))
            }
            DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => {
                let moment = self.spelling.moment(text)?;
                let is_instant = matches!(self.data_type, DataType::Timestamp(_, Some(_)));
                let zone = moment.offset.map(|_| &self.spelling.rules.zone);
                let mut orders = self.orders.iter();
                let (seconds, nanos) =
                    orders.find_map(|&order| moment.timestamp(Some(order), zone))?;
                let time = DateTime::from_timestamp(seconds, nanos)?.naive_utc();
                Some(format!("{time:?}{}", if is_instant && zone.is_some() { "Z" } else { "" }))
            }
            _ => String::from_utf8(text.to_vec()).ok(),
        }
    }
}

impl Column for Stated {
    fn append(&mut self, Cells { text, cells, .. }: Cells, misfits: &mut Vec<usize>) -> Result<()> {
        let mut texts = StringBuilder::with_capacity(cells.len(), 0);
        let mut has_value = Vec::with_capacity(cells.len());
        for cell in cells {
            let whole = cell.bytes(text);
            let value = match whole.trim_ascii() {
                _ if is_binary(&self.data_type) => (!cell.is_null()).then_some(whole),
                trimmed => (!stands_for_null(trimmed)).then_some(trimmed),
            };
            has_value.push(value.is_some());
            texts.append_option(value.and_then(|value| self.respell(value, cell.is_quoted())));
        }
        let part = or_null(&(Arc::new(texts.finish()) as ArrayRef), &self.data_type)?;
        if let Some(nulls) = part.logical_nulls() {
            misfits.extend((0..cells.len()).filter(|&row| has_value[row] && nulls.is_null(row)));
        }
        self.parts.push(part);
        Ok(())
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        let parts = std::mem::take(&mut self.parts);
        let parts: Vec<&dyn Array> = parts.iter().map(AsRef::as_ref).collect();
        Ok(if parts.is_empty() { new_empty_array(&self.data_type) } else { concat(&parts)? })
    }
}
