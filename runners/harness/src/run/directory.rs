//! Read access to a run directory. Its contents are never executed.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use rungs_packet::{Digest, Packet, Sealed, run::Plan};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::journal::Journal;
use super::lines::{LineReader, ValidationMode};
use crate::files::{MAX_INPUT_MEGABYTES, is_safe_file_name, open_regular_file, read_bytes};
use crate::{Error, ParsedRegistration, Presentation, Registration, Shard, Summary};

pub(super) const MANIFEST: &str = "run.json";
pub(super) const SUMMARY: &str = "summary.json";
pub(super) const REGISTRATION: &str = "registration.toml";
pub(super) const PACKETS: &str = "packets.jsonl";
pub(super) const FORMAT_VERSION: u32 = 1;
const MAX_MANIFEST_MEGABYTES: u64 = 16;

/// The index of a run directory's contents. `files` is empty while the run is incomplete.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    pub format: u32,
    pub rungs: Vec<ManifestEntry>,
    pub shard: Option<Shard>,
    pub files: BTreeMap<String, Digest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ManifestEntry {
    pub id: String,
    pub registration: Digest,
}

impl Manifest {
    pub(super) fn iter_ids(&self) -> impl Iterator<Item = &str> {
        self.rungs.iter().map(|entry| entry.id.as_str())
    }

    pub(super) fn from_directory(directory: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct AnyFormat {
            format: u32,
        }
        let path = directory.join(MANIFEST);
        if !path.exists() {
            let directory = directory.display();
            return Err(Error::Input(format!(
                "{directory} is not a run directory: it has no {MANIFEST}"
            )));
        }
        let bytes = read_regular_file(&path, MAX_MANIFEST_MEGABYTES)?;
        let AnyFormat { format: found } = parse_json(&path, &bytes)?;
        if found != FORMAT_VERSION {
            let path = path.display();
            return Err(Error::Check(format!(
                "{path} has format {found}, and this build reads {FORMAT_VERSION}"
            )));
        }
        let manifest: Self = parse_json(&path, &bytes)?;
        let parts = manifest.files.keys().flat_map(|file| file.split('/'));
        if let Some(name) = manifest.iter_ids().chain(parts).find(|name| !is_safe_file_name(name)) {
            return Err(Error::Check(format!(
                "{}: {name:?} is not a valid file name",
                path.display()
            )));
        }
        let mut unique_ids = BTreeSet::new();
        if let Some(duplicate) = manifest.iter_ids().find(|&id| !unique_ids.insert(id)) {
            return Err(Error::Check(format!("{} lists `{duplicate}` twice", path.display())));
        }
        Ok(manifest)
    }
}

pub(super) fn get_rung_directory(run: &Path, id: &str) -> PathBuf {
    run.join("rungs").join(id)
}

pub(super) fn format_input_name(digest: Digest) -> String {
    format!("input-{digest}")
}

fn read_regular_file(path: &Path, max_megabytes: u64) -> Result<Vec<u8>, Error> {
    open_regular_file(path)?;
    read_bytes(path, max_megabytes)
}

/// Reads the file at `path` and verifies it against `digest`, if one is given.
fn read_verified_file(path: &Path, digest: Option<&Digest>) -> Result<Vec<u8>, Error> {
    let bytes = read_regular_file(path, MAX_INPUT_MEGABYTES)?;
    if digest.is_some_and(|&digest| Digest::from_bytes(&bytes) != digest) {
        return Err(make_digest_mismatch_error(path));
    }
    Ok(bytes)
}

/// Creates the digest mismatch error for `path`, with a hint if it has CRLF line endings.
pub(super) fn make_digest_mismatch_error(path: &Path) -> Error {
    let first_line = LineReader::open(path).and_then(|mut lines| lines.read_line());
    let cause = match first_line {
        Ok(Some(line)) if line.ends_with("\r\n") => {
            ": its lines now end in CRLF. In Git, give run directories the attribute `-text`"
        }
        _ => "",
    };
    Error::Check(format!("{} was altered{cause}", path.display()))
}

fn parse_json<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(bytes)
        .map_err(|error| Error::Check(format!("{}: {error}", path.display())))
}

/// A finished run or shard. Opening one does not call [`verify_run`](crate::verify_run).
pub struct RunDirectory {
    path: PathBuf,
    pub(super) manifest: Manifest,
    rungs: Vec<StoredRung>,
    pub(super) presentations: Vec<Presentation>,
}

/// Renders a finished run as `(file name, contents)` pairs, which are saved in its directory.
pub type Reporter = fn(&RunDirectory) -> Result<Vec<(String, Vec<u8>)>, Error>;

/// One rung of a run directory.
pub struct StoredRung {
    pub(super) directory: PathBuf,
    pub(crate) parsed: ParsedRegistration,
    pub(super) plan: Packet<Plan>,
}

impl RunDirectory {
    /// Opens the run directory at `path`.
    ///
    /// # Errors
    /// Fails if `path` is not a run directory or is corrupt.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let manifest = Manifest::from_directory(path)?;
        let open_rung =
            |entry: &ManifestEntry| StoredRung::open(get_rung_directory(path, &entry.id));
        let rungs = manifest.rungs.iter().map(open_rung).collect::<Result<_, _>>()?;
        Ok(Self { path: path.to_owned(), manifest, rungs, presentations: Vec::new() })
    }

    /// The presentations of the catalog's ladders, for a reporter; empty after [`Self::open`].
    pub fn presentations(&self) -> &[Presentation] {
        &self.presentations
    }

    /// The path of the directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The rungs, in execution order.
    pub fn rungs(&self) -> &[StoredRung] {
        &self.rungs
    }

    /// The shard, or `None` for a complete run.
    pub fn shard(&self) -> Option<Shard> {
        self.manifest.shard
    }

    /// Reads the run's summary.
    ///
    /// # Errors
    /// Fails if the summary is corrupt or this is a shard, which has no summary until it is merged.
    pub fn read_summary(&self) -> Result<Summary, Error> {
        if let Some(shard) = self.shard() {
            let path = self.path.display();
            return Err(Error::Input(format!("{path} is shard {shard}: merge the shards first")));
        }
        let path = self.path.join(SUMMARY);
        parse_json(&path, &read_verified_file(&path, self.manifest.files.get(SUMMARY))?)
    }
}

impl StoredRung {
    pub(super) fn open(directory: PathBuf) -> Result<Self, Error> {
        let registration = directory.join(REGISTRATION);
        open_regular_file(&registration)?;
        let parsed = ParsedRegistration::from_file(&registration)
            .and_then(|unchecked| unchecked.check_size().map(|()| unchecked));
        let parsed = parsed.map_err(|error| Error::Check(error.to_string()))?;
        let plan =
            Journal::open(&directory.join(PACKETS), ValidationMode::TerminatorsOnly, &mut |_| {
                Ok(())
            })?
            .plan;
        Ok(Self { directory, parsed, plan })
    }

    /// The registration as it was run.
    pub fn registration(&self) -> &Registration {
        &self.parsed.registration
    }

    /// The plan, which lists the measures and the case counts.
    pub fn plan(&self) -> &Plan {
        self.plan.body()
    }

    /// Returns the path of the rung's `packets.jsonl`.
    pub fn get_packets_path(&self) -> PathBuf {
        self.directory.join(PACKETS)
    }

    /// Lazily reads the packets in file order: rung-level packets first, then by case, with parents
    /// before children.
    ///
    /// # Errors
    /// Fails if the file cannot be opened. An invalid line yields an error with its line number.
    pub fn read_packets(
        &self,
    ) -> Result<impl Iterator<Item = Result<Sealed, Error>> + use<>, Error> {
        let mut lines = LineReader::open(&self.get_packets_path())?;
        Ok(std::iter::from_fn(move || {
            let line = lines.read_line().transpose()?;
            Some(
                line.and_then(|line| {
                    Sealed::from_json(&line).map_err(|error| lines.make_error(error))
                }),
            )
        }))
    }

    /// Reads the saved file `name`, such as a checkpoint, and verifies its digest.
    ///
    /// # Errors
    /// Fails if the plan does not list `name`, or the digest does not match.
    pub fn read_file(&self, name: &str) -> Result<Vec<u8>, Error> {
        self.read_listed_file(name, self.plan().files.get(name).filter(|_| is_safe_file_name(name)))
    }

    pub(crate) fn read_input(&self, name: &str) -> Result<Vec<u8>, Error> {
        let digest = self.plan().inputs.get(name);
        self.read_listed_file(
            &digest.map_or(name.into(), |&digest| format_input_name(digest)),
            digest,
        )
    }

    fn read_listed_file(&self, name: &str, digest: Option<&Digest>) -> Result<Vec<u8>, Error> {
        if digest.is_none() {
            return Err(Error::Input(format!("{} saved no file `{name}`", self.plan().rung)));
        }
        read_verified_file(&self.directory.join(name), digest)
    }
}
