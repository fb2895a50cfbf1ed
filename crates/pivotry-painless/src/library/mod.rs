//! The methods and functions that scripts can call: all of them compute, and none reaches outside.
//!
//! Each file turns a name and a number of arguments into a pointer, once, as a script is compiled.

mod collections;
mod dates;
mod fields;
mod formats;
mod functions;
mod maps;
mod numbers;
mod regex;
mod streams;
mod text;

use crate::error::EXCEPTIONS;
use crate::machine::Run;
use crate::time::{Constant, parse_instant};
use crate::{Error, Heap, Result, Value};
pub(crate) use fields::{field_list, field_named, no_value};

/// The most arguments of any function here that does not take just any number.
pub(crate) const MOST_ARGUMENTS: usize = 8;

/// Takes a receiver of the right class, and the right number of arguments.
type Method = fn(&mut Run, Value, &[Value]) -> Result<Value>;

/// Takes the right number of arguments.
type Function = fn(&mut Run, &[Value]) -> Result<Value>;

type Lookup = fn(&str, usize) -> Option<Method>;

/// Where each family of values has its methods, in the order of [`family`]. `object` is the last resort.
const FAMILIES: [&[Lookup]; 21] = [
    &[numbers::method],
    &[text::method, regex::text_method],
    &[text::builder_method, text::method],
    &[collections::list_method, collections::method],
    &[collections::set_method, collections::method],
    &[collections::method],
    &[fields::method, collections::list_method, collections::method],
    &[fields::doc_method],
    &[maps::method],
    &[maps::entry_method],
    &[collections::iterator_method],
    &[streams::method],
    &[streams::optional_method],
    &[functions::method],
    &[regex::pattern_method],
    &[regex::matcher_method],
    &[dates::method],
    &[dates::duration_method],
    &[dates::constant_method],
    &[formats::method],
    &[exception_method],
];

#[inline]
fn family(value: Value) -> Option<usize> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(_) | Value::Char(_) | Value::Int(_) | Value::Long(_) => 0,
        Value::Float(_) | Value::Double(_) => 0,
        Value::Text(_) => 1,
        Value::Builder(_) => 2,
        Value::List(_) => 3,
        Value::Set(_) => 4,
        Value::View(..) | Value::Array(..) => 5,
        Value::Field(_) => 6,
        Value::Doc => 7,
        Value::Map(_) => 8,
        Value::Entry(_) => 9,
        Value::Iterator(_) => 10,
        Value::Stream(_) => 11,
        Value::Optional(_) => 12,
        Value::Function(_) => 13,
        Value::Pattern(_) => 14,
        Value::Matcher(_) => 15,
        Value::Time(..) => 16,
        Value::Duration(_) => 17,
        Value::Constant(_) | Value::Zone(_) => 18,
        Value::Formatter(..) => 19,
        Value::Exception(..) => 20,
    })
}

/// What one name means for each family of values.
#[derive(Default)]
pub(crate) struct Methods([Option<Method>; FAMILIES.len()]);

impl Methods {
    pub(crate) fn named(name: &str, arguments: usize) -> Self {
        let find = |lookups: &[Lookup]| lookups.iter().find_map(|lookup| lookup(name, arguments));
        Self(FAMILIES.map(|lookups| find(lookups).or_else(|| object(name, arguments))))
    }

    /// `getName()` or `isName()`.
    pub(crate) fn getters(name: &str) -> Self {
        let mut chars = name.chars();
        let name: String =
            chars.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(chars).collect();
        let (get, is) =
            (Self::named(&format!("get{name}"), 0), Self::named(&format!("is{name}"), 0));
        Self(std::array::from_fn(|family| get.0[family].or(is.0[family])))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    /// `None` if the receiver has no such method.
    #[inline]
    pub(crate) fn call(
        &self,
        run: &mut Run,
        of: Value,
        arguments: &[Value],
    ) -> Option<Result<Value>> {
        let (method, of) = match (self.0[family(of)?], of) {
            (Some(method), _) => (method, of),
            // Files have no mapping, so a date may have arrived as text.
            (None, Value::Text(text)) => {
                let time = Value::time(parse_instant(run.heap.str(text))?);
                (self.0[family(time)?]?, time)
            }
            _ => return None,
        };
        Some(method(run, of, arguments).and_then(|result| run.heap.spend(1).map(|()| result)))
    }
}

/// A function of a class, or its constructor.
#[derive(Clone, Copy)]
pub(crate) enum Static {
    Plain(Function),
    /// A function of `Math` from one double to another.
    Math(fn(f64) -> f64),
    NewException(&'static str),
}

impl Static {
    #[inline]
    pub(crate) fn call(self, run: &mut Run, arguments: &[Value]) -> Result<Value> {
        match self {
            Self::Plain(function) => {
                function(run, arguments).and_then(|result| run.heap.spend(1).map(|()| result))
            }
            Self::Math(function) => Ok(Value::Double(function(arguments[0].double()?))),
            Self::NewException(class) => {
                let message = arguments.first().map(|message| run.heap.printed(*message));
                exception(class, message.unwrap_or_else(|| Ok(run.heap.text(class)))?)
            }
        }
    }
}

/// A constructor's name is `new`.
pub(crate) fn function(class: &str, name: &str, arguments: usize) -> Option<Static> {
    let lookups = [
        numbers::function,
        text::function,
        collections::function,
        maps::function,
        functions::function,
        streams::function,
        dates::function,
        formats::function,
        objects,
    ];
    let exception =
        EXCEPTIONS.iter().find(|(own, _)| *own == class && name == "new" && arguments <= 1);
    (lookups.iter().find_map(|lookup| lookup(class, name, arguments)).map(Static::Plain))
        .or(numbers::math(name).filter(|_| class == "Math" && arguments == 1).map(Static::Math))
        .or(exception.map(|(class, _)| Static::NewException(class)))
}

pub(crate) fn constant(class: &str, name: &str, heap: &mut Heap) -> Option<Value> {
    (Constant::named(class, name).map(Value::Constant))
        .or_else(|| numbers::constant(class, name))
        .or_else(|| dates::constant(class, name))
        .or_else(|| formats::constant(class, name, heap))
}

pub(crate) fn exception(class: &str, message: Value) -> Result<Value> {
    let class = EXCEPTIONS.iter().position(|(own, _)| *own == class).unwrap_or_default();
    Ok(Value::Exception(message.object()?, class as u8))
}

fn exception_method(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("getMessage", 0) => |_, this, _| this.object().map(Value::Text),
        _ => return None,
    })
}

/// What every value has.
fn object(name: &str, arguments: usize) -> Option<Method> {
    Some(match (name, arguments) {
        ("toString", 0) => |run, this, _| run.heap.printed(this),
        ("equals", 1) => |run, this, a| run.heap.equal(this, a[0]).map(Value::Bool),
        ("compareTo", 1) => |run, this, a| run.heap.compare_to(this, a[0]).map(Value::Int),
        _ => return None,
    })
}

fn objects(class: &str, name: &str, arguments: usize) -> Option<Function> {
    Some(match (class, name, arguments) {
        ("Objects", "equals", 2) => |run, a| run.heap.equal(a[0], a[1]).map(Value::Bool),
        ("Objects", "isNull", 1) => |_, a| Ok(Value::Bool(a[0] == Value::Null)),
        ("Objects", "nonNull", 1) => |_, a| Ok(Value::Bool(a[0] != Value::Null)),
        ("Objects", "toString", 1) => |run, a| run.heap.printed(a[0]),
        _ => return None,
    })
}

fn no_element() -> Error {
    Error::thrown("NoSuchElementException", "there is no such item")
}
