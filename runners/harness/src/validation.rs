//! Validation of a registration against its ladder, which produces a [`Design`].

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use rungs_packet::Digest;
use serde::de::DeserializeOwned;

use crate::block::Difference;
use crate::files::{MAX_INPUT_MEGABYTES, MEGABYTE, is_safe_file_name};
use crate::metrics::MetricSet;
use crate::registration::{MAX_NAME_BYTES, deserialize_settings, lock};
use crate::{Design, Error, InvalidSetting, Ladder, Outcome, ParsedRegistration, Registration};

impl Design {
    /// Validates `parsed`. `read_input` loads each input file that it references, and
    /// `read_fingerprint` the input that identifies an external component, if there is one.
    pub(crate) fn new(
        parsed: ParsedRegistration,
        ladder: Arc<dyn Ladder>,
        locked: Option<Digest>,
        read_input: impl Fn(&str) -> Result<Vec<u8>, Error>,
        read_fingerprint: impl Fn(&str) -> Result<Option<Vec<u8>>, Error>,
    ) -> Result<Self, Error> {
        let mut design = Self {
            digest: Digest::from_bytes(b""),
            measures: ladder.list_measures(),
            metrics: MetricSet::default(),
            differences: Vec::new(),
            inputs: BTreeMap::new(),
            ladder: ladder.clone(),
            parsed,
            locked,
        };
        design.parsed.check_size()?;
        design.check_layout()?;
        let (metrics, roles) = (&design.parsed.registration.metrics, ladder.reporting_roles());
        design.metrics = MetricSet::from_metrics(metrics, &mut design.measures, roles)
            .map_err(|invalid| design.make_error(&invalid.key, &invalid))?;
        design.differences = design.check_endpoints()?;
        let mut remaining_bytes = MAX_INPUT_MEGABYTES * MEGABYTE;
        for name in ladder.list_input_files(&design)?.into_iter().collect::<BTreeSet<_>>() {
            let contents =
                read_input(&name).map_err(|error| design.parsed.make_error_at(&[], error))?;
            remaining_bytes =
                remaining_bytes.checked_sub(contents.len() as u64).ok_or_else(|| {
                    let message =
                        format!("the input files exceed {MAX_INPUT_MEGABYTES} MB in total");
                    design.parsed.make_error_at(&[], message)
                })?;
            design.inputs.insert(name, contents);
        }
        for component in design.registration().list_external_components() {
            let name = component.format_input_name();
            design.inputs.extend(read_fingerprint(&name)?.map(|contents| (name, contents)));
        }
        design.digest = design.registration().compute_digest(&design.compute_input_digests());
        ladder.validate_settings(&design)?;
        Ok(design)
    }

    /// Deserializes the settings of every split and arm as `S`, and calls `validate` on each.
    /// The result is indexed by split and then by arm.
    ///
    /// # Errors
    /// Reports the file, line number and key of the first unknown or invalid setting.
    pub fn parse_cells<S: DeserializeOwned, C>(
        &self,
        validate: impl Fn(S) -> Result<C, InvalidSetting>,
    ) -> Result<Vec<Vec<C>>, Error> {
        let Registration { id, splits, arms, .. } = self.registration();
        let parse_cell = |split: usize, arm: usize| {
            let settings = self.registration().merge_settings(split, arm);
            deserialize_settings(settings).and_then(&validate).map_err(|invalid| {
                let tables =
                    [&format!("arms.{arm}.set"), &format!("splits.{split}.set"), "settings"];
                let paths = tables.map(|table| (table, invalid.key.as_str()));
                // A single arm that is named after its rung adds nothing to the message.
                let name = Some(&arms[arm].name).filter(|&name| name != id || arms.len() > 1);
                let location = name.map_or_default(|name| format!(" (arm `{name}`)"));
                self.parsed.make_error_at(&paths, format!("{invalid}{location}"))
            })
        };
        (0..splits.len())
            .map(|split| (0..arms.len()).map(|arm| parse_cell(split, arm)).collect())
            .collect()
    }

    fn make_error(&self, key: &str, message: impl std::fmt::Display) -> Error {
        self.parsed.make_error_at(&[("", key)], message)
    }

    fn check_layout(&self) -> Result<(), Error> {
        let Registration { id, splits, arms, primary, .. } = self.registration();
        if !is_safe_file_name(id) {
            let message = "`id` must be at most 200 letters, digits, `.`, `-` or `_`, and start with a letter or digit";
            return Err(self.make_error("id", message));
        }
        self.check_names("splits", splits.iter().map(|split| &split.name))?;
        self.check_names("arms", arms.iter().map(|arm| &arm.name))?;
        primary.iter().try_for_each(|arm| self.find_arm_index("primary", arm).map(drop))
    }

    fn check_names<'a>(
        &self,
        list: &str,
        names: impl Iterator<Item = &'a String>,
    ) -> Result<(), Error> {
        let mut unique_names = BTreeSet::new();
        for (index, name) in names.enumerate() {
            let cause = if !(1..=MAX_NAME_BYTES).contains(&name.len())
                || name.contains(char::is_control)
            {
                format!(
                    "`name` must be 1 to {MAX_NAME_BYTES} bytes long, without control characters"
                )
            } else if !unique_names.insert(name) {
                format!("duplicate name `{name}` in `{list}`")
            } else {
                continue;
            };
            return Err(self.make_error(&format!("{list}.{index}.name"), cause));
        }
        Ok(())
    }

    fn find_index<'a>(
        &self,
        key: &str,
        kind: &str,
        name: &str,
        known: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<usize, Error> {
        known.clone().position(|candidate| candidate == name).ok_or_else(|| {
            let known = known.collect::<Vec<_>>().join(", ");
            self.make_error(key, format!("unknown {kind} `{name}`; expected one of: {known}"))
        })
    }

    fn find_arm_index(&self, key: &str, name: &str) -> Result<usize, Error> {
        self.find_index(
            key,
            "arm",
            name,
            self.registration().arms.iter().map(|arm| arm.name.as_str()),
        )
    }

    fn find_measure_index(&self, key: &str, name: &str) -> Result<usize, Error> {
        self.find_index(key, "measure", name, self.measures.iter().map(|measure| &*measure.name))
    }

    fn check_endpoints(&self) -> Result<Vec<Difference>, Error> {
        let Registration { splits, endpoints, .. } = self.registration();
        let mut differences = BTreeSet::new();
        for (index, endpoint) in endpoints.iter().enumerate() {
            let format_key = |field| format!("endpoints.{index}.{field}");
            if let Some(split) = &endpoint.split {
                self.find_index(
                    &format_key("split"),
                    "split",
                    split,
                    splits.iter().map(|s| s.name.as_str()),
                )?;
            }
            if !endpoint.at_least.iter().chain(&endpoint.at_most).all(|bound| bound.is_finite()) {
                return Err(self.make_error(
                    &format_key("measure"),
                    "`at_least` and `at_most` must be finite",
                ));
            }
            let arm = self.find_arm_index(&format_key("arm"), &endpoint.arm)?;
            let measure = self.find_measure_index(&format_key("measure"), &endpoint.measure)?;
            if let Some(minus) = &endpoint.minus {
                differences.insert(Difference {
                    arm,
                    minus: self.find_arm_index(&format_key("minus"), minus)?,
                    measure,
                });
            }
        }
        Ok(differences.into_iter().collect())
    }

    /// Adds this design, whose registration is in `file`, to a lock file, and returns its path.
    /// `lock` defaults to `rungs.lock` in the directory of `file`.
    ///
    /// # Errors
    /// Fails if a gate is degenerate, or the id is already in use.
    pub fn register_rung(&self, file: &Path, lock: Option<&Path>) -> Result<PathBuf, Error> {
        self.check_gates()?;
        let id = &self.registration().id;
        if lock::load_built_in()?.get(id).is_some_and(|&locked| locked != self.digest()) {
            let file = file.display();
            return Err(Error::Input(format!(
                "{file}: `{id}` is a built-in rung: choose another id"
            )));
        }
        let path = lock.map_or_else(|| lock::get_default_path(file), Path::to_owned);
        lock::add_entry(&path, id, self.digest()).map(|()| path)
    }

    /// Rejects a rung with a degenerate gate, whose outcome is determined before it runs.
    pub(crate) fn check_gates(&self) -> Result<(), Error> {
        let registration = self.registration();
        let iter_gates = || registration.endpoints.iter().enumerate().filter(|(_, e)| e.is_gate());
        if iter_gates().next().is_none() && registration.expected != Outcome::NotTested {
            let message =
                "no endpoint has `at_least` or `at_most`, so the outcome can only be `not-tested`";
            return Err(self.make_error("expected", message));
        }
        let (level, mut bounds) = (registration.compute_difference_level(), BTreeMap::new());
        let (are_equivalent, mut compared_pairs) =
            (self.ladder.build_arm_comparator(self)?, BTreeSet::new());
        for (index, gate) in iter_gates() {
            let key = format!("endpoints.{index}.measure");
            let scale = self.measures[self.find_measure_index(&key, &gate.measure)?].scale;
            let arm = self.find_arm_index(&key, &gate.arm)?;
            let minus =
                gate.minus.as_ref().map(|minus| self.find_arm_index(&key, minus)).transpose()?;
            let level = minus.map_or_else(Default::default, |_| level);
            for split in (0..registration.splits.len())
                .filter(|&s| gate.applies_to(&registration.splits[s].name))
            {
                let is_equivalent = minus.is_some_and(|minus| {
                    compared_pairs.insert((split, arm, minus))
                        && are_equivalent(split, [arm, minus])
                });
                let gate = gate.intersect_bounds(
                    bounds.entry((split, arm, minus, &gate.measure)).or_default(),
                );
                let cause = is_equivalent.then(|| "the two arms have the same settings".to_owned());
                if let Some(cause) = cause.or_else(|| {
                    gate.find_degeneracy(scale, registration.get_case_count(split), level)
                }) {
                    let name = format!(
                        "`{}` of `{}`, {}",
                        gate.measure,
                        gate.format_subject(),
                        gate.format_bounds()
                    );
                    return Err(self.make_error(
                        &key,
                        format!("the gate on {name}, can only come out one way; {cause}"),
                    ));
                }
            }
        }
        Ok(())
    }
}
