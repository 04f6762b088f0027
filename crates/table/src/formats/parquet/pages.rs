//! The pages of a column chunk.

use std::fs::File;
use std::sync::Arc;

use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

/// Returns a reader of `chunk`, which has `row_count` rows.
pub(super) fn open_column(
    file: Arc<File>,
    chunk: &ColumnChunkMetaData,
    row_count: usize,
) -> Result<ColumnReader> {
    let pages = SerializedPageReader::new(file, chunk, row_count, None)?;
    Ok(get_column_reader(chunk.column_descr_ptr(), Box::new(NonEmptyPages(pages))))
}

/// Skips data pages without values, at which the library's column reader would stop.
struct NonEmptyPages(SerializedPageReader<File>);

impl Iterator for NonEmptyPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for NonEmptyPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.peek_next_page()?;
        self.0.get_next_page()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        loop {
            match self.0.peek_next_page()? {
                Some(page) if !page.is_dict && page.num_levels == Some(0) => {
                    self.0.skip_next_page()?;
                }
                page => return Ok(page),
            }
        }
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.peek_next_page()?;
        self.0.skip_next_page()
    }
}
