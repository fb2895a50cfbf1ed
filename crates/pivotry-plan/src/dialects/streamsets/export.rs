//! A Data Collector pipeline export, of which only the Field Pivoters run.

use pivotry_base::Result;

use super::pivot::BY_HAND;
use super::settings::Settings;
use crate::dialects::foreign::job_of;
use crate::dialects::{Foreign, exports};
use crate::job::{At, Job, Text};

const KIND: &str = "Field Pivoter";

pub(super) fn stages(root: At<'_>) -> impl Iterator<Item = At<'_>> {
    root.get("pipelineConfig").unwrap_or(root).list("stages")
}

pub(super) fn read(root: At) -> Result<Job> {
    let all = Vec::from_iter(stages(root));
    let is_pivoter = |at: &usize| all[*at].text("stageName").ends_with("_ListPivotDProcessor");
    let pivoters = Vec::from_iter((0..all.len()).filter(is_pivoter));
    if pivoters.is_empty() {
        let place = all[0].get("stageName").unwrap_or(all[0]);
        return Err(place.error("the pipeline has no Field Pivoter").with_help(BY_HAND));
    }
    let names = Vec::from_iter(pivoters.iter().map(|&at| all[at].text("instanceName")));
    let running = match exports::picked(root, KIND, &names)? {
        Some(picked) => vec![pivoters[picked]],
        None => chain(&all, &pivoters).ok_or_else(|| {
            let cause = "the pipeline's Field Pivoters are not one unbroken chain";
            exports::ambiguous(cause, "INSTANCE_NAME", &names)
        })?,
    };
    let mut steps = running.iter().map(|&at| pivoter(all[at])).collect::<Result<Vec<_>>>()?;
    let others = (0..all.len()).filter(|at| !running.contains(at) && is_processor(all[*at]));
    steps[0].warn(exports::left_out(KIND, others.map(|at| all[at].text("instanceName"))));
    Ok(job_of(steps))
}

fn is_processor(stage: At) -> bool {
    let kind = stage.get("uiInfo").map(|info| info.text("stageType")).unwrap_or_default();
    kind.as_str() == "PROCESSOR"
        || kind.is_empty() && stage.text("stageName").ends_with("Processor")
}

/// The stages in lane order, if each but the last feeds just one other.
fn chain(all: &[At], stages: &[usize]) -> Option<Vec<usize>> {
    let lanes = |key| {
        let of = |&at: &usize| Vec::from_iter(all[at].list(key).flat_map(At::read::<Text>));
        Vec::from_iter(stages.iter().map(of))
    };
    let (inputs, outputs) = (lanes("inputLanes"), lanes("outputLanes"));
    let feeds = |from: usize, to: usize| outputs[from].iter().any(|lane| inputs[to].contains(lane));
    let only = |test: &dyn Fn(usize) -> bool| {
        let mut found = (0..stages.len()).filter(|&at| test(at));
        found.next().filter(|_| found.next().is_none())
    };
    let mut chain = vec![only(&|to| !(0..stages.len()).any(|from| feeds(from, to)))?];
    while chain.len() < stages.len() {
        let last = chain[chain.len() - 1];
        chain.push(only(&|to| feeds(last, to)).filter(|next| !chain.contains(next))?);
    }
    Some(chain.into_iter().map(|at| stages[at]).collect())
}

fn pivoter(stage: At) -> Result<Foreign> {
    let place = stage.get("instanceName").unwrap_or(stage);
    let configuration = Vec::from_iter(stage.list("configuration"));
    let set = configuration
        .iter()
        .filter_map(|entry| Some((entry.text("name"), entry.get("value")?.node)));
    let (mut settings, unknown) =
        stage.keys_among(set.collect(), |keys| (Settings::take(keys), keys.rest()))?;
    // Before the stage had this setting, it kept the list.
    settings.removes_by_default =
        configuration.iter().any(|entry| entry.text("name").as_str() == "replaceListField");
    let mut pivoter = Foreign::new(settings.check(place)?, place.location());
    let name = stage.text("instanceName");
    pivoter.warn(
        unknown
            .iter()
            .map(|key| format!("the setting '{key}' of '{name}' is unknown, and has no effect")),
    );
    Ok(pivoter)
}
