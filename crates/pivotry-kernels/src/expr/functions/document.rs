//! Functions for rows that are [documents](crate::document): values at a path, words and addresses.

use std::net::IpAddr;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, new_empty_array};
use arrow::datatypes::{DataType, FieldRef};
use pivotry_base::{Error, Result};

use super::list::text_lists;
use super::text::signature;
use super::{Builtin, MANY};
use crate::document::{self, Arrangement, collect, walk};
use crate::expr::{Call, Kernel};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin(&["values_at"], |call| {
        call.takes(2..=2)?;
        values(call, 1, call.constant_text(1)?, Arrangement::AsFound)
    }),
    Builtin(&["sorted_values"], |call| {
        values(call, call.takes(1..=MANY)?, String::new(), Arrangement::Bag)
    }),
    Builtin(&["distinct_values"], |call| {
        values(call, call.takes(1..=MANY)?, String::new(), Arrangement::Set)
    }),
    Builtin(&["words"], words),
    Builtin(&["contains_phrase"], contains_phrase),
    Builtin(&["in_network"], in_network),
];

/// The values at a path in the first arguments.
fn values(call: &Call, count: usize, path: String, arrangement: Arrangement) -> Result<Kernel> {
    let field = |at: usize| call.arguments[at].field("").with_data_type(call.data_type(at)).into();
    let fields: Vec<FieldRef> = (0..count).map(field).collect();
    let none = Vec::from_iter(fields.iter().map(|field| new_empty_array(field.data_type())));
    let lists = move |columns: &[ArrayRef]| {
        let mut reached = Vec::new();
        for (column, field) in columns.iter().zip(&fields) {
            reached.extend(walk(column, field, &path)?);
        }
        collect(reached, columns[0].len(), arrangement)
    };
    let kernel = Kernel::new(lists(&none)?.data_type().clone(), move |values, rows| {
        let columns = values[..count].iter().map(|value| value.expanded(rows));
        lists(&columns.collect::<Result<Vec<_>>>()?)
    });
    Ok(kernel.seeing_nulls())
}

fn words(call: &mut Call) -> Result<Kernel> {
    signature(call, "t", 1)?;
    Ok(Kernel::new(DataType::new_list(DataType::Utf8, true), |values, rows| {
        text_lists((0..rows).map(values[0].texts()).map(|text| text.map(document::words)))
    }))
}

fn contains_phrase(call: &mut Call) -> Result<Kernel> {
    signature(call, "tt", 2)?;
    let phrase = Vec::from_iter(document::words(&call.constant_text(1)?));
    Ok(test(move |text| {
        let words = Vec::from_iter(document::words(text));
        !phrase.is_empty() && words.windows(phrase.len()).any(|window| window == phrase)
    }))
}

fn in_network(call: &mut Call) -> Result<Kernel> {
    signature(call, "tt", 2)?;
    let text = call.constant_text(1)?;
    let network = Network::parse(&text).ok_or_else(|| {
        Error::job(format!("'{text}' is not a network"))
            .with_help("write an address and a length, such as 10.0.0.0/8 or 2001:db8::/32")
    })?;
    Ok(test(move |text| text.parse().is_ok_and(|address| network.contains(address))))
}

fn test(holds: impl Fn(&str) -> bool + Send + Sync + 'static) -> Kernel {
    Kernel::new(DataType::Boolean, move |values, rows| {
        let texts = (0..rows).map(values[0].texts());
        Ok(Arc::new(texts.map(|text| text.map(&holds)).collect::<BooleanArray>()))
    })
}

/// A block of IPv4 or IPv6 addresses, in CIDR notation.
pub struct Network {
    address: u128,
    /// The low bits in which its addresses differ.
    free_bits: u32,
}

impl Network {
    /// The block that a text such as `10.0.0.0/8` names.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        let address: IpAddr = address.parse().ok()?;
        let bits: u32 = if address.is_ipv4() { 32 } else { 128 };
        Some(Self { address: as_v6(address), free_bits: bits.checked_sub(length.parse().ok()?)? })
    }

    fn contains(&self, address: IpAddr) -> bool {
        (as_v6(address) ^ self.address).checked_shr(self.free_bits).unwrap_or(0) == 0
    }
}

fn as_v6(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
        IpAddr::V6(address) => address.to_bits(),
    }
}
