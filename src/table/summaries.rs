//! The summaries of a file's rows, as its footer holds them: a JSON array, in gzip and then in base64.

use std::io::{Read, Write};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use parquet::file::metadata::{KeyValue, ParquetMetaData};

use crate::archive::Summary;

const KEY: &str = "dyk.summaries";

/// An error row has no summary.
pub fn to_footer(summaries: &[Option<&Summary>]) -> Result<KeyValue> {
    let mut gzip = GzEncoder::new(vec![], Compression::default());
    gzip.write_all(&serde_json::to_vec(summaries)?)?;
    Ok(KeyValue::new(KEY.into(), BASE64_STANDARD.encode(gzip.finish()?)))
}

/// `None` if another version of the program wrote them in a form that this one cannot read.
pub fn from_footer(footer: &ParquetMetaData) -> Option<Vec<Option<Summary>>> {
    let pair = footer.file_metadata().key_value_metadata()?.iter().find(|pair| pair.key == KEY)?;
    let gzip = BASE64_STANDARD.decode(pair.value.as_ref()?).ok()?;
    let mut json = vec![];
    GzDecoder::new(&gzip[..]).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}
