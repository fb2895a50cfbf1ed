//! What a script is given, and what outlives a run.

use pivotry_painless::{Context, Heap, Machine, NoRow, Program, Result, Row, Value};

/// A row whose field `a` is 1 and 2, and whose field `none` has no value.
struct Sample<'a>(&'a [String]);

fn values(name: &str) -> Option<Vec<Value>> {
    match name {
        "a" => Some(vec![Value::Long(1), Value::Long(2)]),
        "none" => Some(Vec::new()),
        _ => None,
    }
}

impl Row for Sample<'_> {
    fn count(&self, field: usize) -> Option<usize> {
        values(&self.0[field]).map(|values| values.len())
    }

    fn value(&self, field: usize, index: usize, _: &mut Heap) -> Result<Value> {
        Ok(values(&self.0[field]).and_then(|all| all.get(index).copied()).unwrap_or(Value::Null))
    }

    fn values_named(&self, name: &str, _: &mut Heap) -> Result<Option<Vec<Value>>> {
        Ok(values(name))
    }

    fn source(&self, heap: &mut Heap) -> Result<Value> {
        heap.parsed(&serde_json::json!({"a": [2, 1]}))
    }
}

/// What a script prints as, and which fields it reads; `*` stands for all.
fn on_row(source: &str) -> (String, String) {
    let (mut program, params) = (Program::new(0), serde_json::json!({"field": "a"}));
    let context = Context {
        variables: &["params.x"],
        params: params.as_object(),
        has_row: true,
        may_emit: true,
    };
    let script = program.compile(source, &context).unwrap();
    let (mut machine, reads) = (Machine::new(&program), program.reads());
    let value = machine.run(&program, &script, &[Value::Double(0.5)], &Sample(&reads.fields));
    let value =
        value.map(
            |value| if script.emits() { machine.heap.list(machine.emitted.clone()) } else { value },
        );
    let printed = value.and_then(|value| machine.heap.print(value));
    let all = (reads.computed_fields || reads.whole_source).then(|| "*".to_owned());
    let read: Vec<_> =
        reads.fields.iter().chain(&reads.source_members).cloned().chain(all).collect();
    (printed.unwrap_or_else(|error| error.to_string()), read.join(" "))
}

#[test]
fn fields_are_known_ahead_where_they_can_be() {
    let no_value = "a row has no value for 'none' (test doc['none'].size() first)";
    for (source, printed, read) in [
        ("doc['a'].value + doc.a.getValue() + doc.get('a')[1]", "4", "a"),
        (
            "[doc['a'].size(), doc['a'].length, doc['none'].empty, doc['b'].isEmpty()]",
            "[2, 2, true, true]",
            "a none b",
        ),
        ("[doc.containsKey('none'), doc.containsKey('b')]", "[true, false]", "none b"),
        ("long sum = 0; for (v in doc[params.field]) sum += v; sum", "3", "a"),
        ("[$('a', 0), $('none', 'x'), $('b', -1)]", "[1, x, -1]", "a none b"),
        ("doc['none'].value", no_value, "none"),
        ("def field = doc['none']; field.value", no_value, "none"),
        (
            "for (f in ['a', 'b']) if (doc.containsKey(f)) emit(doc[f].value); emit(1, 2.5)",
            "[1, 1,2.5]",
            "*",
        ),
        ("def first(def d, String f) { d[f].value } first(doc, 'a')", "1", "*"),
        ("params._source.a[0] + params['_source']['a'][1]", "3", "a a"),
        ("doc['a'] != null", "true", "a"),
        ("params._source.a == null", "false", "a"),
        ("params._source", "{a=[2, 1]}", "*"),
        (
            "[params.x, params, [1].stream().map(n -> n + params['x']).sum()]",
            "[0.5, {field=a, x=0.5}, 1.5]",
            "",
        ),
    ] {
        assert_eq!(on_row(source), (printed.to_owned(), read.to_owned()), "{source}");
    }
}

#[test]
fn kept_values_outlive_collections_and_garbage_does_not() {
    let (mut program, context) =
        (Program::new(0), Context { variables: &["state", "n"], ..Context::default() });
    let source = "def junk = ['n' + n]; junk.add(junk); if (n % 5000 == 0) state[junk[0]] = state";
    let script = program.compile(source, &context).unwrap();
    let keys = program.compile("state.n0.n5000.keySet()", &context).unwrap();
    let mut machine = Machine::new(&program);
    let state = Value::Map(machine.heap.map());
    machine.kept.push(state);
    for n in 0..20_000 {
        machine.run(&program, &script, &[state, Value::Int(n)], &NoRow).unwrap();
    }
    assert!(machine.heap.bytes() < 1 << 20);

    let mut other = Machine::new(&program);
    let copy = other.heap.import(&machine.heap, state);
    let keys = other.run(&program, &keys, &[copy, Value::Null], &NoRow).unwrap();
    assert_eq!(other.heap.print(keys).unwrap(), "[n0, n5000, n10000, n15000]");
}
