//! The JSON Schema of job files: that of [`Job`], widened by the shorthands that files may use.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::{Transform, transform_subschemas};
use serde_json::{Value, json};

use super::Job;

pub(super) fn of_job_files() -> Value {
    // Draft 7 is the one that every editor reads.
    let settings = SchemaSettings::draft07().with_transform(Shorthands);
    settings.into_generator().into_root_schema_for::<Job>().to_value()
}

#[derive(Clone)]
struct Shorthands;

impl Transform for Shorthands {
    fn transform(&mut self, schema: &mut Schema) {
        transform_subschemas(self, schema);
        // Keys have defaults. What has one property is a step, and that property says which.
        if let Some(Value::Object(keys)) = schema
            .get("properties")
            .filter(|keys| keys.as_object().is_some_and(|keys| keys.len() > 1))
        {
            let required: Vec<_> = ["id", "on", "time", "column", "condition", "query"]
                .into_iter()
                .filter(|key| keys.contains_key(*key))
                .collect();
            schema.remove("required");
            if !required.is_empty() {
                schema.insert("required".to_owned(), json!(required));
            }
        }
        if schema.pointer("/properties/query").is_some() {
            schema.insert("type".to_owned(), json!(["object", "string"]));
            return;
        }
        let mut types: Vec<Value> = match schema.get("type") {
            Some(Value::Array(types)) => types.clone(),
            Some(only) if schema.get("const").is_none() => vec![only.clone()],
            _ => return,
        };
        if types.contains(&json!("string")) {
            types.extend([json!("number"), json!("boolean")]);
        } else if types.contains(&json!("integer")) || types.contains(&json!("boolean")) {
            types.push(json!("string"));
            schema.insert("pattern".to_owned(), json!(r"\$\{.+\}"));
        } else if let Some(item) = schema.remove("items") {
            schema.remove("type");
            schema.insert("anyOf".to_owned(), json!([{ "type": types, "items": item }, item]));
            return;
        } else {
            return;
        }
        schema.insert("type".to_owned(), json!(types));
    }
}
