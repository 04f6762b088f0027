//! A parsed registration with its source text, so that errors can report line numbers.

use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

use super::toml_text::{get_line_number, parse_toml, read_toml};
use crate::{Error, Registration};

/// A registration that is parsed but not yet validated.
#[derive(Debug, Clone)]
pub struct ParsedRegistration {
    /// The parsed values, which may be modified before validation.
    pub registration: Registration,
    /// The source file. Input files are resolved relative to its directory.
    pub(crate) file: Option<PathBuf>,
    pub(crate) text: String,
    /// Whether values were modified after parsing, so that line numbers no longer apply.
    pub(crate) edited: bool,
    /// Whether an ablation generated the arms and endpoints.
    pub(crate) is_ablation: bool,
}

impl ParsedRegistration {
    /// Parses the TOML file at `path`.
    pub(crate) fn from_file(path: &Path) -> Result<Self, Error> {
        let text = read_toml(path)?;
        let registration = parse_toml(&path.display().to_string(), &text)?;
        Ok(Self {
            registration,
            file: Some(path.to_owned()),
            text,
            edited: false,
            is_ablation: false,
        })
    }

    /// Parses `text` as TOML. `name` is used as the file name in errors.
    pub(crate) fn from_toml(name: &str, text: &str) -> Result<Self, Error> {
        Ok(Self {
            registration: parse_toml(name, text)?,
            file: None,
            text: text.into(),
            edited: false,
            is_ablation: false,
        })
    }

    /// The source text, including comments.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Creates an error at the deepest match of `paths` in the source; the first path wins ties.
    pub(crate) fn make_error_at(
        &self,
        paths: &[(&str, &str)],
        message: impl std::fmt::Display,
    ) -> Error {
        let source_name = match &self.file {
            Some(file) => file.display().to_string(),
            None => self.registration.id.clone(),
        };
        let document = DeTable::parse(&self.text).ok().filter(|_| !self.edited);
        let offset = document.and_then(|document| {
            let root = DeValue::Table(document.into_inner());
            let found = paths.iter().rev().filter_map(|(table, key)| locate_key(&root, table, key));
            found.max_by_key(|&(depth, _)| depth).map(|(_, offset)| offset)
        });
        Error::Input(match offset {
            Some(offset) => {
                format!("{source_name}, line {}: {message}", get_line_number(&self.text, offset))
            }
            None => format!("{source_name}: {message}"),
        })
    }
}

impl From<Registration> for ParsedRegistration {
    fn from(registration: Registration) -> Self {
        Self { registration, file: None, text: String::new(), edited: true, is_ablation: false }
    }
}

/// Returns how many segments of `key` exist under `table`, and the byte offset of the last one.
fn locate_key(root: &DeValue, table: &str, key: &str) -> Option<(usize, usize)> {
    fn get_child<'a, 'i>(
        node: &'a DeValue<'i>,
        segment: &str,
    ) -> Option<&'a toml::Spanned<DeValue<'i>>> {
        segment
            .parse::<usize>()
            .ok()
            .and_then(|index| node.get(index))
            .or_else(|| node.get(segment))
    }
    let (mut node, mut found) = (root, None);
    for segment in table.split_terminator('.') {
        let next = get_child(node, segment)?;
        (node, found) = (next.get_ref(), Some((0, next.span().start)));
    }
    if let Some(quoted) = node.get(key) {
        return Some((key.split('.').count(), quoted.span().start));
    }
    for (depth, segment) in (1..).zip(key.split('.')) {
        let Some(next) = get_child(node, segment) else { break };
        (node, found) = (next.get_ref(), Some((depth, next.span().start)));
    }
    found
}
