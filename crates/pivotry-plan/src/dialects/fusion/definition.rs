//! The top level of an aggregation job.

use pivotry_base::{Error, ReadOptions, Result};

use super::grouping::source_columns;
use super::options::Options;
use super::parameters::{Pair, Parameters};
use super::signals::{COUNTED, ID, Signals, TIME, text_types};
use super::solr::Query;
use super::times;
use super::tokens::mentions;
use crate::dialects::{Foreign, sql};
use crate::job::{At, Collection, Job, Keys, Sql, Step, Tables, Text};

const LONGEST_ID: usize = 128;

/// The query of a job that has none. States hold its text, so a change would take a `--reset`.
const CLICKS: &str = "\
SELECT query AS query_s, doc_id AS doc_id_s, sum(count_i) AS aggr_count_i,
  coalesce(time_decay(count_i, timestamp_tdt, '${halfLife}', now(),
    coalesce(weight_d, 0.1D) * weight_of(type, '${signalTypeWeights}')), 0D) AS weight_d
FROM ${inputCollection}
WHERE weight_of(type, '${signalTypeWeights}') IS NOT NULL
GROUP BY query, doc_id";

const CLICKS_PARAMETERS: [(&str, &str); 2] =
    [("halfLife", "30 days"), ("signalTypeWeights", "click:1.0,cart:10.0,purchase:25.0")];

/// The columns that only a query which names them sees.
const NOW: &str = "ref_time";
const CATCHUP: &str = "catchup_timestamp_tdt";

const LONG_AGO: &str = "timestamptz '0001-01-01 00:00:00Z'";
const FAR_AHEAD: &str = "timestamptz '9999-01-01 00:00:00Z'";

struct Definition {
    id: Text,
    input: Text,
    output: Option<Text>,
    sql: Option<Text>,
    rollup: Option<Text>,
    /// The hidden ones first.
    parameters: [Vec<Pair>; 2],
    read_options: Vec<Pair>,
    select: Option<Text>,
    range: Option<Text>,
    catches_up: bool,
    rolls_up: bool,
    warnings: Vec<String>,
}

impl Definition {
    fn take(keys: &mut Keys) -> Self {
        keys.ignore(&[
            "type",
            "notes",
            "updates",
            "sparkSQL",
            "dataFormat",
            "sparkPartitions",
            "sparkConfig",
            "useNaturalKey",
            "optimizeSegments",
            "skipCheckEnabled",
        ]);
        let [output, sql, rollup, select, range] =
            ["outputCollection", "sql", "rollupSql", "selectQuery", "timeRange"]
                .map(|key| keys.take::<Option<Text>>(key).filter(|text| !text.trim().is_empty()));
        let [catches_up, rolls_up] =
            ["sourceCatchup", "outputRollup"].map(|key| keys.take::<Option<_>>(key) != Some(false));
        let removes = keys.take::<bool>("sourceRemove");
        Self {
            id: keys.require("id"),
            input: keys.require("inputCollection"),
            output,
            sql,
            rollup,
            parameters: ["hiddenParameters", "parameters"].map(|key| keys.take(key)),
            read_options: keys.take("readOptions"),
            select,
            range: range.as_ref().map(Text::trimmed),
            catches_up,
            rolls_up,
            warnings: (keys.rest().iter().map(|key| format!("the key '{key}' has no effect")))
                .chain(
                    removes.then(|| "sourceRemove has no effect: signals are never deleted".into()),
                )
                .collect(),
        }
    }

    fn check(&self) -> Result<()> {
        let (id, is_allowed) = (&self.id, |c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
        if !(1..=LONGEST_ID).contains(&id.len()) || !id.chars().all(is_allowed) {
            return Err(Error::job(format!(
                "the id '{id}' must be 1 to {LONGEST_ID} of the characters A-Z, a-z, 0-9, _ and -"
            ))
            .at(id.location()));
        }
        for name in self.output.iter().chain([&self.input]) {
            Tables::check_name(name).map_err(|error| error.at(name.location()))?;
            if name.contains('*') || name.starts_with('-') {
                let error = Error::job(format!("'{name}' is not the name of one collection"));
                return Err(error.with_help("name several files with -i").at(name.location()));
            }
        }
        Ok(())
    }

    fn parameters(&self, root: At) -> Parameters {
        let mut parameters = Parameters::default();
        let usual = CLICKS_PARAMETERS.iter().filter(|_| self.sql.is_none());
        usual.for_each(|(name, value)| parameters.set(name, Text::from(*value)));
        let own = self.parameters.iter().flatten();
        own.for_each(|Pair { key, value }| parameters.set(key, value.clone()));
        root.document.params.iter().for_each(|(name, value)| parameters.set(name, value.into()));
        parameters.set_table("inputCollection", &self.input);
        parameters.set_table("outputCollection", self.output.as_ref().unwrap_or(&self.input));
        parameters
    }
}

pub(super) fn read(root: At) -> Result<Job> {
    let own = root.called("an aggregation").keys(Definition::take)?;
    own.check()?;
    let parameters = own.parameters(root);
    let query = parameters.filled(own.sql.as_ref().unwrap_or(&CLICKS.into()))?;
    let rollup = own.rollup.as_ref().map(|rollup| parameters.filled(rollup)).transpose()?;
    let rollup = rollup.filter(|_| own.catches_up && own.rolls_up);
    let append = own.catches_up && (!own.rolls_up || rollup.is_some());
    let has_counted = append && mentions(&query, CATCHUP);

    let Definition { id, input, output, select, range, catches_up, .. } = own;
    let declared = output.unwrap_or_else(|| input.clone());
    let diverted = (declared == input).then(|| format!("{input}_aggr"));
    let rollup = rollup.map_or(Vec::new(), |rollup| {
        let name = diverted.as_ref().filter(|name| mentions(&rollup, name));
        querying(rollup, name.map_or(declared.clone(), Text::from), false)
    });
    let collection = Collection {
        id: id.to_string(),
        id_column: Some(ID.to_owned()),
        stamps: if parameters.is_true("outputProjectedFieldsOnly") {
            vec![]
        } else {
            stamps(&query)
        },
        append,
        counted_column: has_counted.then(|| COUNTED.to_owned()),
        rollup,
    };
    let tables = Tables {
        input: vec![input.to_string()],
        output: Some(diverted.clone().unwrap_or_else(|| declared.to_string())),
        ..Tables::default()
    };

    let options = Options::read(&own.read_options)?;
    let queries = select.iter().chain(&options.queries).filter(|query| query.trim() != "*:*");
    let signals = Signals {
        id,
        queries: queries.cloned().map(Query::read).collect::<Result<_>>()?,
        range: range.map(|text| times::range(&text).map(|bounds| (text, bounds))).transpose()?,
        options,
        sql: query.clone(),
        catches_up,
        has_counted,
        diverted,
    };
    let mut signals = Foreign::new(signals, root.location());
    signals.warn(own.warnings);
    Ok(Job {
        tables,
        read: ReadOptions { types: text_types(), ..ReadOptions::default() },
        incremental: catches_up,
        keep_deleted: catches_up && !append,
        collection: Some(collection),
        steps: [vec![Step::Foreign(signals)], querying(query, input, has_counted)].concat(),
        ..Job::default()
    })
}

/// The steps that run a query over a table, with those of the virtual columns that it names.
fn querying(query: Text, table: Text, has_counted: bool) -> Vec<Step> {
    let catchup = match has_counted {
        true => format!("if({COUNTED}, {FAR_AHEAD}, {LONG_AGO})"),
        false => LONG_AGO.to_owned(),
    };
    let columns = [(NOW, "now()"), (CATCHUP, &catchup)].into_iter();
    let columns = Vec::from_iter(columns.filter(|(name, _)| mentions(&query, name)));
    let set = Vec::from_iter(columns.iter().map(|(name, sql)| sql::named(sql, &Text::from(*name))));
    let hidden = columns.iter().map(|(name, _)| *name).chain(has_counted.then_some(COUNTED));
    let query = Sql::new(query).as_(table).tables(["*"]).hide(hidden);
    (!set.is_empty()).then_some(Step::Set(set)).into_iter().chain([query.into()]).collect()
}

/// The bookkeeping columns but for the id.
fn stamps(query: &str) -> Vec<Text> {
    let grouping = format!("click@{}", Vec::from_iter(source_columns(query)).join(","));
    let stamps = [
        ("flag_s", "'aggr'"),
        ("aggr_job_id_s", "run_id()"),
        (TIME, "now()"),
        ("aggr_type_s", &sql::text(&grouping)),
    ];
    stamps.into_iter().map(|(name, value)| sql::named(value, &name.into())).collect()
}
