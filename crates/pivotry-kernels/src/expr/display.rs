//! Expressions as SQL, for plans and messages.

use std::fmt::{self, Display, Formatter};

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use pivotry_base::spell::spell;
use pivotry_base::types::{is_text, type_name};

use super::{Expr, Node, OnFailure, Spelling};

/// The characters of an expression that a message quotes.
const BRIEF_CHARACTERS: usize = 80;

impl Expr {
    /// The expression for a message, cut if it is long.
    pub(super) fn brief(&self) -> String {
        let mut text = self.to_string();
        if let Some((end, _)) = text.char_indices().nth(BRIEF_CHARACTERS) {
            text.replace_range(end.., "…");
        }
        text
    }

    /// Whether the expression needs brackets as an operand.
    fn is_operation(&self) -> bool {
        match self.node() {
            Node::IsNull | Node::Not | Node::And | Node::Or => true,
            Node::Call(Spelling::Named(name), _) => is_operator(name),
            Node::Call(Spelling::Foreign(text), _) => text.contains(' '),
            Node::Call(Spelling::Implied, _) => self.operands()[0].is_operation(),
            _ => false,
        }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let operands = self.operands();
        let first = Operation("", &operands[..operands.len().min(1)]);
        match self.node() {
            Node::Column(_, field) => Name(field.name()).fmt(f),
            Node::Literal(value) => literal(value, f),
            Node::Member(_, field) => write!(f, "{first}.{}", Name(field.name())),
            Node::Edit(name) => match operands.get(1) {
                Some(value) => write!(f, "{first} with ({value} as {})", Name(name)),
                None => write!(f, "{first} without {}", Name(name)),
            },
            Node::Call(spelling, _) => call(self, spelling, f),
            Node::IsNull => write!(f, "{first} is null"),
            Node::Not => write!(f, "not {first}"),
            Node::And => Operation("and", operands).fmt(f),
            Node::Or => Operation("or", operands).fmt(f),
            Node::Coalesce => write!(f, "coalesce({})", List(operands)),
            Node::Case => {
                f.write_str("case")?;
                operands.chunks(2).try_for_each(|branch| match branch {
                    [when, then] => write!(f, " when {when} then {then}"),
                    otherwise => write!(f, " else {} end", otherwise[0]),
                })
            }
        }
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{self}: {}", type_name(self.data_type()))
    }
}

fn is_operator(name: &str) -> bool {
    !name.starts_with(char::is_alphabetic)
        || ["in", "like", "ilike", "is distinct from"].contains(&name)
}

fn call(expr: &Expr, spelling: &Spelling, f: &mut Formatter<'_>) -> fmt::Result {
    let operands = expr.operands();
    match spelling {
        Spelling::Implied => operands[0].fmt(f),
        Spelling::Lambda(name, body) => write!(f, "{name}({}, {body})", operands[0]),
        Spelling::Foreign(text) => f.write_str(text),
        Spelling::Struct => {
            let fields = expr.members("").map_err(|_| fmt::Error)?.iter().zip(operands);
            let fields = fields.map(|(field, value)| format!("{}: {value}", Name(field.name())));
            write!(f, "{{{}}}", Vec::from_iter(fields).join(", "))
        }
        Spelling::Cast(on_failure) => {
            let name = if *on_failure == OnFailure::Null { "try_cast" } else { "cast" };
            write!(f, "{name}({} as {})", operands[0], type_name(expr.data_type()))
        }
        Spelling::Named(name) if !is_operator(name) => write!(f, "{name}({})", List(operands)),
        Spelling::Named(name) if &**name == "in" => {
            write!(f, "{} in ({})", Operation("", &operands[..1]), List(&operands[1..]))
        }
        Spelling::Named(sign) if operands.len() == 1 => {
            write!(f, "{sign}{}", Operation("", operands))
        }
        Spelling::Named(operator) => Operation(operator, operands).fmt(f),
    }
}

fn literal(value: &ArrayRef, f: &mut Formatter<'_>) -> fmt::Result {
    let spelt = spell(value).ok().filter(|spelt| spelt.is_valid(0));
    let Some(text) = spelt.as_ref().map(|spelt| spelt.value(0)) else { return f.write_str("null") };
    let quoted = text.replace('\'', "''");
    match value.data_type() {
        bare if bare.is_numeric() || bare == &DataType::Boolean => f.write_str(text),
        text if is_text(text) => write!(f, "'{quoted}'"),
        DataType::Timestamp(..) => write!(f, "timestamp '{quoted}'"),
        other => write!(f, "{} '{quoted}'", type_name(other)),
    }
}

/// A name, in double quotes unless it is one plain word.
struct Name<'a>(&'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let word = self.0.chars().all(|c| c.is_alphanumeric() || c == '_');
        if word && self.0.starts_with(|c: char| !c.is_numeric()) {
            return f.write_str(self.0);
        }
        write!(f, "\"{}\"", self.0.replace('"', "\"\""))
    }
}

/// Expressions between commas.
struct List<'a>(&'a [Expr]);

impl Display for List<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut items = self.0.iter().enumerate();
        items.try_for_each(|(at, item)| write!(f, "{}{item}", if at > 0 { ", " } else { "" }))
    }
}

/// Operands with an operator between them, each in brackets if it is an operation itself.
struct Operation<'a>(&'a str, &'a [Expr]);

impl Display for Operation<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (at, operand) in self.1.iter().enumerate() {
            if at > 0 {
                write!(f, " {} ", self.0)?;
            }
            if operand.is_operation() { write!(f, "({operand})") } else { operand.fmt(f) }?;
        }
        Ok(())
    }
}
