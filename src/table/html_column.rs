//! The HTML column of one file, as a single Parquet data page.
//!
//! Nearly all bytes of a run pass through here. The parquet crate would copy them twice into new buffers, and zstd would
//! look for repeats only 2 MB back. This can go when the crate streams values into a zstd context of the caller's.

use std::io::Write;
use std::sync::Mutex;

use anyhow::Result;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use zstd::zstd_safe::{CCtx, CParameter};

use super::layout::FULL_FILE_HTML;

const ZSTD_LEVEL: i32 = 4;
/// Parquet puts its length before each value, and before the definition levels.
const LENGTH_BYTES: usize = size_of::<u32>();

/// Each holds some 6 MB, which the kernel would otherwise hand out and clear again for every file.
static IDLE_CONTEXTS: Mutex<Vec<CCtx<'static>>> = Mutex::new(vec![]);

/// The column's bytes, and what a row group needs to append them. An error row's cell is `None`.
pub fn encode(column: ColumnDescPtr, cells: Vec<Option<String>>) -> Result<(Bytes, ColumnCloseResult)> {
    let rows = u32::try_from(cells.len())?;
    let mut chunk = TrackedWrite::new(vec![]);
    let written = SerializedPageWriter::new(&mut chunk).write_page(data_page(rows, cells)?)?;
    // It has no statistics, since bounds on the HTML would put whole pages in the manifest.
    let metadata = ColumnChunkMetaData::builder(column)
        .set_compression(Compression::ZSTD(Default::default()))
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
        .set_num_values(rows.into())
        .set_total_compressed_size(written.compressed_size as i64)
        .set_total_uncompressed_size(written.uncompressed_size as i64)
        .build()?;
    let closed = ColumnCloseResult {
        bytes_written: written.bytes_written,
        rows_written: rows.into(),
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok((chunk.into_inner()?.into(), closed))
}

fn data_page(rows: u32, cells: Vec<Option<String>>) -> Result<CompressedPage> {
    // In Parquet's run-length encoding, each row is a run of one: the count, doubled, and then the level.
    let definition_levels = cells.iter().flat_map(|cell| [1 << 1, u8::from(cell.is_some())]).collect();
    let values = cells.into_iter().flatten().map(String::into_bytes);
    let parts: Vec<_> = [definition_levels].into_iter().chain(values).collect();
    let size = parts.iter().map(|part| LENGTH_BYTES + part.len()).sum();
    let page = Page::DataPage {
        buf: compress(parts, size)?.into(),
        num_values: rows,
        encoding: Encoding::PLAIN,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    Ok(CompressedPage::new(page, size))
}

/// Each part is freed as soon as zstd has it.
fn compress(parts: Vec<Vec<u8>>, size: usize) -> Result<Vec<u8>> {
    let idle_contexts = || IDLE_CONTEXTS.lock().expect("no panic under the lock");
    let mut context = idle_contexts().pop().unwrap_or_default();
    let mut zstd = zstd::Encoder::with_context(Vec::with_capacity(size / 3), &mut context);
    zstd.set_parameter(CParameter::CompressionLevel(ZSTD_LEVEL))?;
    zstd.window_log(FULL_FILE_HTML.ilog2())?;
    zstd.set_pledged_src_size(Some(size as u64))?;
    for part in parts {
        zstd.write_all(&u32::try_from(part.len())?.to_le_bytes())?;
        zstd.write_all(&part)?;
    }
    let compressed = zstd.finish()?;
    idle_contexts().push(context);
    Ok(compressed)
}
