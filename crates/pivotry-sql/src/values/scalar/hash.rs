//! Digests and hashes, with the same values as Spark's.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array};
use arrow::compute::cast;
use arrow::datatypes::DataType::*;
use arrow::datatypes::{Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type};
use datafusion::functions::crypto;
use datafusion_spark::function::hash as spark;
use pivotry_base::{Error, Result};

use crate::values::call::Function;
use crate::values::call::Wants::{Bytes, Coarse, Int};
use crate::values::cast::spell::range;
use crate::values::types;

pub const FUNCTIONS: &[Function] = &[
    Function(&["md5"], |call| call.takes(&[Bytes])?.by(crypto::md5())),
    Function(&["sha1", "sha"], |call| call.takes(&[Bytes])?.by(spark::sha1())),
    Function(&["sha2"], |call| call.takes(&[Bytes, Int])?.by(spark::sha2())),
    Function(&["crc32"], |call| call.takes(&[Bytes])?.by(spark::crc32())),
    Function(&["xxhash64"], |call| call.takes_many(1, Coarse)?.by(spark::xxhash64())),
    Function(&["hash"], |call| {
        call.takes_many(1, Coarse)?.computes(Int32, |values, rows| {
            let mixers = values
                .iter()
                .map(|value| Ok((value, mixer(value.array())?)))
                .collect::<Result<Vec<_>>>()?;
            let hash = |row| {
                mixers.iter().fold(SEED, |hash, (value, mix)| mix(value.index(row), hash)) as i32
            };
            Ok(Arc::new(Int32Array::from_iter_values((0..rows).map(hash))))
        })
    }),
];

const SEED: u32 = 42;

/// Mixes the value in a row of some column into a hash.
type Mixer<'a> = Box<dyn Fn(usize, u32) -> u32 + 'a>;

fn mixer(array: &ArrayRef) -> Result<Mixer<'_>> {
    let mix: Mixer = match array.data_type() {
        Null => Box::new(|_, hash| hash),
        Boolean | Int8 | Int16 | Int32 | Date32 => {
            let ints = cast(array, &Int32)?.as_primitive::<Int32Type>().clone();
            Box::new(move |row, hash| murmur(&ints.value(row).to_le_bytes(), hash))
        }
        Int64 | Timestamp(..) => {
            let longs = cast(array, &Int64)?.as_primitive::<Int64Type>().clone();
            Box::new(move |row, hash| murmur(&longs.value(row).to_le_bytes(), hash))
        }
        Float32 => Box::new(|row, hash| {
            murmur(&(array.as_primitive::<Float32Type>().value(row) + 0.0).to_le_bytes(), hash)
        }),
        Float64 => Box::new(|row, hash| {
            murmur(&(array.as_primitive::<Float64Type>().value(row) + 0.0).to_le_bytes(), hash)
        }),
        Decimal128(..=18, _) => Box::new(|row, hash| {
            murmur(&(array.as_primitive::<Decimal128Type>().value(row) as i64).to_le_bytes(), hash)
        }),
        Utf8 => Box::new(|row, hash| murmur(array.as_string::<i32>().value(row).as_bytes(), hash)),
        Binary => Box::new(|row, hash| murmur(array.as_binary::<i32>().value(row), hash)),
        List(_) => {
            let lists = array.as_list::<i32>();
            let item = mixer(lists.values())?;
            Box::new(move |row, hash| {
                range(lists.offsets(), row).fold(hash, |hash, at| item(at, hash))
            })
        }
        Struct(_) => {
            let fields =
                array.as_struct().columns().iter().map(mixer).collect::<Result<Vec<_>>>()?;
            Box::new(move |row, hash| fields.iter().fold(hash, |hash, field| field(row, hash)))
        }
        other => return Err(Error::schema(format!("hash cannot take {}", types::name(other)))),
    };
    Ok(Box::new(move |row, hash| if array.is_null(row) { hash } else { mix(row, hash) }))
}

/// MurmurHash3 in 32 bits, but for the last bytes: Spark takes each for a signed word of its own.
fn murmur(bytes: &[u8], seed: u32) -> u32 {
    let (words, tail) = bytes.as_chunks();
    let words = words
        .iter()
        .map(|word| u32::from_le_bytes(*word))
        .chain(tail.iter().map(|&byte| byte as i8 as u32));
    let hash = words.fold(seed, |hash, word| {
        let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    }) ^ bytes.len() as u32;
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}
