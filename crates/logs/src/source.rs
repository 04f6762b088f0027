//! The source of a table: a file, a dataset or columns in memory.

use std::path::{Path, PathBuf};

use rungs_table::{
    Array, ColumnRequest, Error, Format, ReadOptions, Table, build_table, read_arrays, read_columns,
};

use crate::{datasets, summaries};

/// The source of a table.
#[derive(Debug, Clone)]
pub enum Source<'a> {
    /// A file, `-` for standard input, a directory of tables, or the id of a Minari dataset.
    Path(PathBuf),
    /// Several paths with the same columns, read in order as one table.
    Paths(Vec<PathBuf>),
    /// Named columns in memory.
    Columns(Vec<(String, Array<'a>)>),
    /// Named arrays in memory, each with the length of its second axis, which is part of its width.
    Arrays(Vec<(String, Array<'a>, usize)>),
}

impl<P: AsRef<Path> + ?Sized> From<&P> for Source<'_> {
    fn from(path: &P) -> Self {
        Self::Path(path.as_ref().to_owned())
    }
}

impl Source<'_> {
    /// Reads the columns of `request` and passes them to `reader`. Errors name the source.
    pub(crate) fn read_table<T>(
        &self,
        options: &ReadOptions,
        request: ColumnRequest<'_>,
        reader: impl FnOnce(Table) -> Result<T, Error>,
    ) -> Result<T, Error> {
        // `infos` is aligned with the observations, and some datasets omit the entry for the reset.
        let request = ColumnRequest { is_end_aligned: |name| name == "infos", ..request };
        build_table(options, request, |builder| match self {
            Self::Path(path) => datasets::read_path(path, builder),
            Self::Paths(paths) => datasets::read_paths(paths, builder),
            Self::Columns(columns) => read_columns(columns, builder).map(|()| Format::Columns),
            Self::Arrays(arrays) => read_arrays(arrays, builder).map(|()| Format::Columns),
        })
        .and_then(summaries::remove_summary_rows)
        .and_then(reader)
        .map_err(|error| error.with_file(self.format_name()))
    }

    pub(crate) fn format_name(&self) -> Option<String> {
        match self {
            Self::Path(path) if path.as_os_str() == "-" => Some("standard input".to_owned()),
            Self::Path(path) => Some(path.display().to_string()),
            Self::Paths(paths) => {
                let name = Self::Path(paths.first()?.clone()).format_name()?;
                Some(if paths.len() > 1 {
                    format!("{name} and {} more", paths.len() - 1)
                } else {
                    name
                })
            }
            Self::Columns(_) | Self::Arrays(_) => None,
        }
    }
}
