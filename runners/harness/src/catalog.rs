//! The set of available ladders, and resolution of rung ids and files to designs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use rungs_packet::Digest;

use crate::files::{MAX_INPUT_MEGABYTES, read_bytes};
use crate::registration::{lock, overlay_settings};
use crate::{
    Adaptation, ComponentId, Design, Error, Ladder, ParsedRegistration, Presentation, Reporter,
    RunPolicy, Settings, StoredRung,
};

/// A set of ladders, with the built-in rungs that belong to them.
#[derive(Clone, Default)]
pub struct Catalog {
    ladders: Vec<Arc<dyn Ladder>>,
    pub(crate) reporter: Option<Reporter>,
    /// The fingerprints of external components, by input name.
    fingerprints: BTreeMap<String, Digest>,
}

/// Run-time overrides of a registration. Changing any value makes the run exploratory.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    /// The number of cases in every split.
    pub replications: Option<u64>,
    /// The root seed of the random streams.
    pub seed: Option<String>,
    /// Settings applied to every arm.
    pub set: Settings,
    /// External components. Each replaces its role in the arms that do not set `external`, unless
    /// the registration already specifies which arms use an external component of that role.
    pub components: Vec<ComponentId>,
}

impl Overrides {
    /// Applies the overrides to `parsed`.
    pub fn apply_to(&self, parsed: &mut ParsedRegistration) {
        let registration = &mut parsed.registration;
        if let Some(replications) = self.replications {
            registration.replications = replications;
            let split_counts =
                registration.splits.iter_mut().filter_map(|split| split.replications.as_mut());
            split_counts.for_each(|count| *count = replications);
        }
        if self.seed.is_some() {
            registration.seed.clone_from(&self.seed);
        }
        for arm in registration.arms.iter_mut().filter(|_| !self.set.is_empty()) {
            let arm_settings = std::mem::take(&mut arm.set);
            [&arm_settings, &self.set]
                .into_iter()
                .for_each(|layer| overlay_settings(&mut arm.set, layer));
        }
        parsed.edited |= self.replications.is_some() || !self.set.is_empty();
        // An oversized registration is rejected later, and must not be expanded until then.
        if !self.components.is_empty() && parsed.check_size().is_ok() {
            self.components.iter().for_each(|id| parsed.registration.assign_component(id));
        }
    }
}

impl Catalog {
    /// Adds `ladder`, replacing any ladder with the same id.
    #[must_use]
    pub fn with(mut self, ladder: impl Ladder + 'static) -> Self {
        match self.ladders.iter_mut().find(|existing| existing.id() == ladder.id()) {
            Some(existing) => *existing = Arc::new(ladder),
            None => self.ladders.push(Arc::new(ladder)),
        }
        self
    }

    /// Sets the `reporter` that is called on every finished run.
    #[must_use]
    pub fn with_reporter(self, reporter: Reporter) -> Self {
        Self { reporter: Some(reporter), ..self }
    }

    /// Returns the presentation of each ladder.
    pub fn list_presentations(&self) -> Vec<Presentation> {
        self.ladders.iter().map(|ladder| ladder.presentation()).collect()
    }

    /// Sets the `fingerprint` of the external `component`. The digest of every design that uses the
    /// component covers it, so a lock, a resumed run and a merge all detect a change.
    #[must_use]
    pub fn with_fingerprint(mut self, component: &ComponentId, fingerprint: Digest) -> Self {
        self.fingerprints.insert(component.format_input_name(), fingerprint);
        self
    }

    pub(crate) fn find_ladder(
        &self,
        parsed: &ParsedRegistration,
    ) -> Result<&Arc<dyn Ladder>, Error> {
        let id = &parsed.registration.ladder;
        self.ladders.iter().find(|ladder| ladder.id() == id).ok_or_else(|| {
            let message =
                format!("unknown ladder `{id}`; expected one of: {}", self.format_ladder_ids());
            parsed.make_error_at(&[("", "ladder")], message)
        })
    }

    fn format_ladder_ids(&self) -> String {
        self.ladders.iter().map(|ladder| ladder.id()).collect::<Vec<_>>().join(", ")
    }

    /// Returns the built-in rungs, grouped by ladder.
    ///
    /// # Errors
    /// Fails if the embedded registry cannot be parsed.
    pub fn list_rungs(&self) -> Result<Vec<ParsedRegistration>, Error> {
        let mut rungs = Vec::new();
        for (id, text) in rungs_registry::RUNGS {
            let parsed = ParsedRegistration::from_toml(id, text)?;
            let ladder = self.ladders.iter().position(|l| l.id() == parsed.registration.ladder);
            rungs.extend(ladder.map(|ladder| (ladder, parsed)));
        }
        rungs.sort_by_key(|&(ladder, _)| ladder);
        Ok(rungs.into_iter().map(|(_, parsed)| parsed).collect())
    }

    /// Parses the rung that `target` names: a built-in id (case-insensitive) or a TOML file.
    ///
    /// # Errors
    /// Fails if `target` is neither, or the file is not a valid registration.
    pub fn find_rung(&self, target: &str) -> Result<ParsedRegistration, Error> {
        let built_in = rungs_registry::RUNGS.iter().find(|(id, _)| id.eq_ignore_ascii_case(target));
        if let Some((id, text)) = built_in {
            return ParsedRegistration::from_toml(id, text);
        }
        if Path::new(target).is_file() || target.to_ascii_lowercase().ends_with(".toml") {
            return ParsedRegistration::from_file(Path::new(target));
        }
        let ladders = self.format_ladder_ids();
        Err(Error::Input(format!(
            "`{target}` is neither a rung id nor a file; `rungs list` shows the rungs of {ladders}"
        )))
    }

    /// Like [`Catalog::find_rung`], but adapts the rung to the ladder's input data.
    ///
    /// # Errors
    /// Fails like `find_rung`, and if the rung has `runs = "never"`.
    pub fn find_runnable_rung(&self, target: &str) -> Result<ParsedRegistration, Error> {
        let parsed = self.adapt_rung(self.find_rung(target)?, true)?;
        if let Some(successor) = parsed.registration.find_successor() {
            let message =
                format!("this rung is the record of a rule that was replaced; run `{successor}`");
            return Err(parsed.make_error_at(&[], message));
        }
        if parsed.registration.runs == RunPolicy::Never {
            return Err(
                parsed.make_error_at(&[], "this rung records an invalidated run and cannot be run")
            );
        }
        Ok(parsed)
    }

    fn adapt_rung(
        &self,
        parsed: ParsedRegistration,
        named: bool,
    ) -> Result<ParsedRegistration, Error> {
        if parsed.file.is_some() {
            return Ok(parsed);
        }
        match self.find_ladder(&parsed)?.adapt_registration(&parsed.registration, named)? {
            Adaptation::Unchanged => Ok(parsed),
            Adaptation::Redirect(id) => self.find_rung(&id),
            Adaptation::Modified(registration) => Ok((*registration).into()),
        }
    }

    /// Builds validated designs for `targets` (ladders, rungs or files), or all ladders if empty.
    ///
    /// # Errors
    /// Fails if a target is unknown or a registration is invalid.
    pub fn select_designs(
        &self,
        targets: &[&str],
        overrides: &Overrides,
    ) -> Result<Vec<Design>, Error> {
        let ladder_ids: Vec<_> = self.ladders.iter().map(|ladder| ladder.id()).collect();
        let mut selected = Vec::new();
        for target in if targets.is_empty() { &ladder_ids } else { targets } {
            let Some(&ladder) = ladder_ids.iter().find(|id| id.eq_ignore_ascii_case(target)) else {
                selected.push(self.find_runnable_rung(target)?);
                continue;
            };
            for parsed in self.list_rungs()? {
                let registration = &parsed.registration;
                if registration.ladder == ladder
                    && registration.runs == RunPolicy::WithLadder
                    && registration.find_successor().is_none()
                {
                    selected.push(self.adapt_rung(parsed, false)?);
                }
            }
        }
        let mut unique_keys = BTreeSet::new();
        selected.retain(|parsed| {
            unique_keys.insert((parsed.registration.id.clone(), parsed.file.clone()))
        });
        let build_design = |mut parsed| {
            overrides.apply_to(&mut parsed);
            self.build_design(parsed)
        };
        selected.into_iter().map(build_design).collect()
    }

    /// Validates `parsed` against its ladder, and looks up its digest in the lock file.
    ///
    /// # Errors
    /// Fails if the registration is invalid; the error has the file, line number and cause.
    pub fn build_design(&self, parsed: ParsedRegistration) -> Result<Design, Error> {
        let directory =
            parsed.file.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).to_owned();
        self.build_design_with(parsed, |name| {
            read_bytes(&directory.join(name), MAX_INPUT_MEGABYTES)
        })
    }

    /// Like [`Catalog::build_design`], but `read_input` supplies each input file by its name.
    ///
    /// # Errors
    /// Fails if the registration is invalid, or `read_input` fails.
    pub fn build_design_with(
        &self,
        parsed: ParsedRegistration,
        read_input: impl Fn(&str) -> Result<Vec<u8>, Error>,
    ) -> Result<Design, Error> {
        let id = &parsed.registration.id;
        let locked = match (lock::load_built_in()?.get(id), &parsed.file) {
            (None, Some(file)) => {
                lock::read_entries(&lock::get_default_path(file))?.get(id).copied()
            }
            (built_in, _) => built_in.copied(),
        };
        let ladder = self.find_ladder(&parsed)?.clone();
        Design::new(parsed, ladder, locked, read_input, |name| {
            Ok(self.fingerprints.get(name).map(|digest| format!("{digest}\n").into_bytes()))
        })
    }

    /// Builds the design of the stored `rung`, reading only its run directory.
    ///
    /// # Errors
    /// Fails if this build does not recognise its ladder or settings.
    pub(crate) fn build_stored_design(
        &self,
        rung: &StoredRung,
        overrides: &Overrides,
    ) -> Result<Design, Error> {
        let mut parsed = rung.parsed.clone();
        overrides.apply_to(&mut parsed);
        let ladder = self.find_ladder(&parsed)?.clone();
        let read_fingerprint = |name: &str| {
            rung.plan().inputs.contains_key(name).then(|| rung.read_input(name)).transpose()
        };
        let read_input = |name: &str| rung.read_input(name);
        Design::new(parsed, ladder, rung.plan().locked, read_input, read_fingerprint)
    }

    /// Like [`Catalog::build_design`], for the registration in `file`.
    ///
    /// # Errors
    /// Fails if the file is unreadable or invalid.
    pub fn build_file_design(&self, file: &Path) -> Result<Design, Error> {
        self.build_design(ParsedRegistration::from_file(file)?)
    }

    /// Checks that every built-in rung of these ladders is valid and matches the lock file.
    ///
    /// # Errors
    /// Reports the first invalid rung, or the entries missing from the lock file.
    pub fn check_registry(&self) -> Result<(), Error> {
        let mut unlocked = Vec::new();
        for parsed in self.list_rungs()? {
            let design = self.build_design(parsed)?;
            design.check_gates()?;
            let line = lock::format_entry(&design.registration().id, design.digest());
            unlocked.extend(design.find_lock_deviation().map(|_| line));
        }
        if unlocked.is_empty() {
            return Ok(());
        }
        Err(Error::Check(format!(
            "registry/lock.toml is missing these entries:\n{}\n",
            unlocked.join("\n")
        )))
    }
}
