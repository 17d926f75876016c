//! Rows to Arrow columns and back, by name, whatever the table's column order.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{
    Array, ArrayAccessor, ArrayRef, BooleanArray, Int32Array, Int64Array, RecordBatch, TimestampMicrosecondArray,
};
use arrow_schema::SchemaRef;
use chrono::{DateTime, Utc};

use super::schema::{CONTENT_BODY, WIKI_ID};
use crate::archive::{Content, Row};
use crate::title;

/// What [`decode`] needs, besides the HTML.
pub const HEAD: [&str; 8] = ["host", "archive_path", "rev_id", "rev_dt", "dated", "error", "http_status", "fetched_at"];

pub fn encode(schema: &SchemaRef, wiki_id: &str, row: &Row) -> Result<RecordBatch> {
    let text = |value: Option<&str>| -> ArrayRef {
        let mut column = StringBuilder::with_capacity(1, value.map_or(0, str::len));
        column.append_option(value);
        Arc::new(column.finish())
    };
    let time = |value: Option<DateTime<Utc>>| -> ArrayRef {
        Arc::new(TimestampMicrosecondArray::from(vec![value.map(|time| time.timestamp_micros())]).with_timezone_utc())
    };
    let column = |name: &str| {
        Ok(match name {
            WIKI_ID => text(Some(wiki_id)),
            "host" => text(Some(&row.host)),
            "archive_path" => text(Some(&row.archive_path)),
            CONTENT_BODY => text(row.html().map(String::as_str)),
            "rev_id" => Arc::new(Int64Array::from(vec![row.rev_id()])),
            "rev_dt" => time(row.rev_dt()),
            "dated" => Arc::new(BooleanArray::from(vec![row.dated])),
            "error" => text(row.error()),
            "http_status" => Arc::new(Int32Array::from(vec![row.http_status])),
            "source_url" => text(Some(&title::source_url(&row.host, &row.archive_path))),
            "fetched_at" => time(row.fetched_at),
            other => bail!("the column {other} is not ours"),
        })
    };
    let columns = schema.fields().iter().map(|field| column(field.name())).collect::<Result<_>>()?;
    Ok(RecordBatch::try_new(schema.clone(), columns)?)
}

/// Where the batch has no HTML column, good rows have empty HTML.
pub fn decode(batch: &RecordBatch) -> Result<Vec<Row>> {
    let column = |name| batch.column_by_name(name).with_context(|| format!("a data file has no column {name}"));
    let text = |name| column(name)?.as_string_opt::<i32>().context("a text column has another type");
    let time =
        |name| column(name)?.as_primitive_opt::<TimestampMicrosecondType>().context("a time column has another type");
    let (host, archive_path, error) = (text("host")?, text("archive_path")?, text("error")?);
    let (rev_dt, fetched_at) = (time("rev_dt")?, time("fetched_at")?);
    let rev_id = column("rev_id")?.as_primitive_opt::<Int64Type>().context("rev_id has another type")?;
    let http_status = column("http_status")?.as_primitive_opt::<Int32Type>().context("http_status has another type")?;
    let dated = column("dated")?.as_boolean_opt().context("dated has another type")?;
    let html = column(CONTENT_BODY).is_ok().then(|| text(CONTENT_BODY)).transpose()?;

    let row = |n| {
        let content = match (at(error, n), at(rev_id, n), html.map_or(Some(""), |html| at(html, n))) {
            (Some(cause), ..) => Content::Error(cause.into()),
            (None, Some(rev_id), Some(html)) => Content::Good {
                html: html.into(),
                rev_id,
                rev_dt: at(rev_dt, n).and_then(DateTime::from_timestamp_micros),
            },
            _ => Content::Error("the row has no HTML or no revision".into()),
        };
        Row {
            archive_path: at(archive_path, n).unwrap_or_default().into(),
            host: at(host, n).unwrap_or_default().into(),
            dated: at(dated, n),
            http_status: at(http_status, n),
            fetched_at: at(fetched_at, n).and_then(DateTime::from_timestamp_micros),
            content,
        }
    };
    Ok((0..batch.num_rows()).map(row).collect())
}

fn at<A: ArrayAccessor + Array>(column: A, n: usize) -> Option<A::Item> {
    column.is_valid(n).then(|| column.value(n))
}
