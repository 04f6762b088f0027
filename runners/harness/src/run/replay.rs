//! Replay of a run's recorded upstream packets through a modified component.

use std::collections::{BTreeMap, BTreeSet};
use std::{path::Path, sync::Arc};

use rayon::prelude::*;
use rungs_packet::Sealed;
use serde::Serialize;
use serde_json::Value;

use super::lines::ValidationMode;
use super::recorded::{RecordedVerdict, Replayer, read_recorded_verdicts};
use crate::{Catalog, Design, Error, Job, Overrides, Registration, Settings, StoredRung};

/// The effect of a change on one rung's recorded verdicts.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ReplayResult {
    /// The rung's id.
    pub id: String,
    /// The number of verdicts replayed.
    pub replayed: usize,
    /// The number of verdicts that differ only in their estimates or intervals.
    pub moved: usize,
    /// The verdicts that differ in more than their estimates.
    pub changed: Vec<VerdictChange>,
}

/// A verdict that differs between the recording and the replay.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct VerdictChange {
    /// The component's role, with any phase prefix, as in `replacement/relic`.
    pub role: String,
    /// The arm that recorded it. Later arms with the same settings shared it.
    pub arm: String,
    /// The split and case index, or the task for a rung-level verdict.
    pub case: String,
    /// The recorded verdict's body.
    pub recorded: Value,
    /// The replayed verdict's body; `null` if the component was not run.
    pub replayed: Option<Value>,
}

fn get_table_name(key: &str) -> &str {
    key.split('.').next().unwrap_or(key)
}

/// Returns `body` with every float replaced by `null`, so that comparisons ignore estimates.
fn strip_estimates(body: &Value) -> Value {
    match body {
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key, strip_estimates(value))).collect()
        }
        Value::Array(items) => items.iter().map(strip_estimates).collect(),
        _ if body.is_f64() => Value::Null,
        _ => body.clone(),
    }
}

impl Job<'_> {
    /// Verifies the run at `path`, then reruns the components that `set` modifies on the recorded
    /// upstream packets of its kept cases. No other component is run or required. Evidence comes
    /// from the same worlds and random streams, and nothing is saved. An empty table in `set`
    /// reruns that component with its recorded settings.
    ///
    /// # Errors
    /// Fails if verification fails, a key in `set` names no component with a recorded verdict, a
    /// setting is invalid, or a component faults.
    pub fn replay_run(
        &self,
        catalog: &Catalog,
        path: &Path,
        set: &Settings,
    ) -> Result<Vec<ReplayResult>, Error> {
        let (directory, _) = self.verify_directory(path, ValidationMode::Full)?;
        let rungs = directory.rungs().iter().map(|rung| Ok((rung, read_recorded_verdicts(rung)?)));
        let rungs =
            self.build_thread_pool()?.install(|| rungs.collect::<Result<Vec<_>, Error>>())?;
        let roles: BTreeSet<_> =
            rungs.iter().flat_map(|(_, verdicts)| verdicts).map(RecordedVerdict::role).collect();
        if let Some(unknown_key) = set.keys().find(|key| !roles.contains(get_table_name(key))) {
            let roles = roles.into_iter().collect::<Vec<_>>().join(", ");
            let roles = if roles.is_empty() { "none (see --keep)" } else { &roles };
            return Err(Error::Input(format!(
                "a replay changes a component whose verdicts were recorded, and `{}` is not one; {} has: {roles}",
                get_table_name(unknown_key),
                path.display()
            )));
        }
        let replayed =
            rungs.iter().map(|(rung, verdicts)| self.replay_rung(catalog, rung, verdicts, set));
        replayed.filter_map(Result::transpose).collect()
    }

    fn replay_rung(
        &self,
        catalog: &Catalog,
        rung: &StoredRung,
        verdicts: &[RecordedVerdict],
        set: &Settings,
    ) -> Result<Option<ReplayResult>, Error> {
        let mut settings = Settings::new();
        for role in verdicts.iter().map(RecordedVerdict::role).collect::<BTreeSet<_>>() {
            let previous_len = settings.len();
            settings.extend(set.clone().into_iter().filter(|(key, _)| get_table_name(key) == role));
            if settings.len() == previous_len {
                // Its packets are recorded, so its variant need not be available in this build.
                settings.insert(format!("{role}.variant"), "removed".into());
            }
        }
        let is_changed = |candidate: &&RecordedVerdict| {
            set.keys().any(|key| get_table_name(key) == candidate.role())
        };
        let selected: Vec<_> = verdicts.iter().filter(is_changed).collect();
        if selected.is_empty() {
            return Ok(None);
        }
        let cases = selected.iter().filter_map(|candidate| candidate.verdict.case.as_ref());
        let replications = cases.map(|case| case.index + 1).max().or(Some(1));
        let overrides = Overrides { replications, set: settings, ..Overrides::default() };
        let design = catalog.build_stored_design(rung, &overrides)?;
        let new_verdicts = match design.ladder.build_replayer(&design)? {
            Some(replayer) => self.rerun_components(&design, &selected, &replayer)?,
            None => self.rerun_cases(&design, &selected)?,
        };

        let id = rung.plan().rung.clone();
        let mut result =
            ReplayResult { id, replayed: selected.len(), moved: 0, changed: Vec::new() };
        for (recorded, current) in selected.into_iter().zip(new_verdicts) {
            let original = &recorded.verdict;
            match current {
                Some(current)
                    if strip_estimates(&current.body) == strip_estimates(&original.body) =>
                {
                    let moved = current.body != original.body
                        || current.uncertainty != original.uncertainty;
                    result.moved += usize::from(moved);
                }
                _ => {
                    let (role, (arm, case)) = (
                        recorded.get_role_path().into(),
                        recorded.get_arm_and_case(design.registration()),
                    );
                    let (recorded, replayed) =
                        (original.body.clone(), current.map(|current| current.body));
                    result.changed.push(VerdictChange { role, arm, case, recorded, replayed });
                }
            }
        }
        Ok(Some(result))
    }

    fn rerun_components(
        &self,
        design: &Design,
        selected: &[&RecordedVerdict],
        replayer: &Replayer,
    ) -> Result<Vec<Option<Sealed>>, Error> {
        let Registration { splits, arms, .. } = design.registration();
        let replay_verdict = |recorded: &&RecordedVerdict| {
            let cell = recorded.verdict.case.as_ref().and_then(|case| {
                let split = splits.iter().position(|split| *split.name == *case.split)?;
                Some(([split, arms.iter().position(|arm| *arm.name == *case.arm)?], case.index))
            });
            let make_error = || Error::Check("a verdict refers to an unregistered case".into());
            let (cell, index) = cell.ok_or_else(make_error)?;
            let verdict = replayer(cell, index, recorded);
            self.check_interrupt().and(verdict)
        };
        self.build_thread_pool()?.install(|| selected.par_iter().map(replay_verdict).collect())
    }

    /// Replays a component that has no upstream by rerunning the same cases.
    fn rerun_cases(
        &self,
        design: &Design,
        selected: &[&RecordedVerdict],
    ) -> Result<Vec<Option<Sealed>>, Error> {
        let job = Job { keep: u64::MAX, shard: None, ..*self };
        let designs = std::slice::from_ref(design);
        let pool = self.build_thread_pool()?;
        let rerun_verdicts = job.run_in_temporary_directory(designs, |current| {
            pool.install(|| read_recorded_verdicts(&current.rungs()[0]))
        })?;
        let get_key = |recorded: &RecordedVerdict| recorded.get_arm_and_case(design.registration());
        let mut rerun_verdicts: BTreeMap<_, _> = rerun_verdicts
            .into_iter()
            .map(|candidate| (get_key(&candidate), Arc::unwrap_or_clone(candidate.verdict)))
            .collect();
        Ok(selected.iter().map(|recorded| rerun_verdicts.remove(&get_key(recorded))).collect())
    }
}
