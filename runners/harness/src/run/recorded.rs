//! The verdicts stored in a run directory, each with its component's inputs.

use std::{collections::BTreeMap, sync::Arc};

use rayon::prelude::*;
use rungs_packet::{Digest, Origin, Packet, Payload, Sealed, ValidationError};

use super::lines::{LineReader, peek_kind};
use crate::{Error, Registration, StoredRung};

/// Reruns a modified component on a recorded case. Takes the split and arm indices, the case
/// index and the recorded verdict. Returns `None` if the component is now removed.
pub type Replayer<'a> =
    Box<dyn Fn([usize; 2], u64, &RecordedVerdict) -> Result<Option<Sealed>, Error> + Sync + 'a>;

/// A stored verdict, with the task and upstream verdicts that were its component's inputs.
pub struct RecordedVerdict {
    pub(super) verdict: Arc<Sealed>,
    parents: Vec<Arc<Sealed>>,
}

impl RecordedVerdict {
    /// The role that produced the verdict.
    pub fn role(&self) -> &str {
        self.get_role_path().rsplit('/').next().unwrap_or_default()
    }

    /// Returns the producer's prefix through the role, such as `relic` or `replacement/relic`.
    pub(super) fn get_role_path(&self) -> &str {
        let Sealed { producer, kind, .. } = &*self.verdict;
        let role = producer.split('/').position(|part| kind.starts_with(part)).unwrap_or(0);
        producer.match_indices('/').nth(role).map_or(&**producer, |(end, _)| &producer[..end])
    }

    /// Returns an origin for `producer` with the recorded registration and case.
    pub fn make_origin(&self, producer: &str) -> Origin {
        let Sealed { registration, case, .. } = &*self.verdict;
        Origin { producer: producer.into(), registration: *registration, case: case.clone() }
    }

    /// Opens the task or upstream verdict of kind `T`, if there is one.
    ///
    /// # Errors
    /// Fails if the packet is invalid.
    pub fn open_parent<T: Payload>(&self) -> Result<Option<Packet<T>>, Error> {
        let parent = self.parents.iter().find(|parent| parent.kind == T::KIND);
        parent.map(|sealed| sealed.open()).transpose().map_err(to_check_error)
    }

    /// Returns the arm name and case label. A rung-level verdict's producer ends with its arm name.
    pub(super) fn get_arm_and_case(&self, registration: &Registration) -> (String, String) {
        if let Some(case) = &self.verdict.case {
            return (case.arm.to_string(), format!("{} {}", case.split, case.index));
        }
        let arms = registration.arms.iter().map(|arm| arm.name.as_str());
        let matching_arms = arms.filter(|arm| self.verdict.producer.ends_with(&format!("/{arm}")));
        let task = self
            .parents
            .iter()
            .find(|sealed| sealed.kind.ends_with(".task"))
            .map(|task| task.body.to_string());
        (
            matching_arms.max_by_key(|arm| arm.len()).unwrap_or_default().into(),
            task.unwrap_or_default(),
        )
    }
}

fn to_check_error(error: ValidationError) -> Error {
    Error::Check(error.to_string())
}

fn read_tasks_and_verdicts(rung: &StoredRung) -> Result<Vec<Sealed>, Error> {
    let (mut lines, mut selected) = (LineReader::open(&rung.get_packets_path())?, Vec::new());
    while let Some(line) = lines.read_line()? {
        if [".task", ".verdict"].iter().any(|suffix| peek_kind(&line).ends_with(suffix)) {
            selected.push(line);
        }
    }
    selected.into_par_iter().map(|line| Sealed::from_json(&line).map_err(to_check_error)).collect()
}

/// Reads every evaluated verdict in the kept cases of `rung`.
pub(super) fn read_recorded_verdicts(rung: &StoredRung) -> Result<Vec<RecordedVerdict>, Error> {
    let (mut inputs, mut verdicts) = (BTreeMap::<Digest, Arc<Sealed>>::new(), Vec::new());
    for packet in read_tasks_and_verdicts(rung)? {
        let packet = Arc::new(packet);
        let is_evaluated =
            packet.kind.ends_with(".verdict") && packet.body["verdict"] != "not-evaluated";
        if is_evaluated {
            // The component's inputs are its task and the verdicts that the task depends on.
            let find_parents = |child: &Sealed| {
                child.parents.iter().filter_map(|digest| inputs.get(digest)).collect::<Vec<_>>()
            };
            let task =
                find_parents(&packet).into_iter().find(|sealed| sealed.kind.ends_with(".task"));
            let parents =
                task.into_iter().chain(task.map_or_default(|task| find_parents(task))).cloned();
            verdicts.push(RecordedVerdict { parents: parents.collect(), verdict: packet.clone() });
        }
        if is_evaluated || packet.kind.ends_with(".task") {
            inputs.insert(packet.digest, packet);
        }
    }
    Ok(verdicts)
}
