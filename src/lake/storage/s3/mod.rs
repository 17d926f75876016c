//! One S3 bucket, through the object_store crate.

mod properties;

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use async_trait::async_trait;
use bytes::{Bytes, BytesMut};
use futures::TryStreamExt;
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{Error, GetOptions, ObjectStore, ObjectStoreExt};
use regex::Regex;
use reqwest::StatusCode;

pub use self::properties::check_properties;
use super::link::{Uploads, answer};
use super::{ListedFile, Store};
use crate::error::{ErrorKind, describe};
use crate::http;
use crate::lake::Properties;

pub struct S3 {
    bucket: AmazonS3,
    uploads: Uploads,
}

impl S3 {
    pub fn connect(bucket: &str, properties: &Properties) -> Result<Self> {
        Ok(Self { bucket: properties::client(bucket, properties)?, uploads: Uploads::default() })
    }
}

#[async_trait]
impl Store for S3 {
    async fn size(&self, path: &str) -> Result<Option<u64>> {
        match answer(self.bucket.head(&key(path)?)).await? {
            Ok(object) => Ok(Some(object.size)),
            Err(Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(classify(error)),
        }
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>> {
        // S3 has no way to ask for an empty range.
        if range.as_ref().is_some_and(Range::is_empty) {
            return Ok(self.size(path).await?.map(|_| Bytes::new()));
        }
        let object = match answer(self.bucket.get_opts(&key(path)?, GetOptions::new().with_range(range))).await? {
            Ok(object) => object,
            // A 404 without this code may be a gateway's, and says nothing of the file.
            Err(error) if has_code(&error, "NoSuchKey") => return Ok(None),
            Err(error) if has_code(&error, "InvalidRange") => return Ok(Some(Bytes::new())),
            Err(error) => return Err(classify(error)),
        };
        let mut bytes = BytesMut::with_capacity((object.range.end - object.range.start) as usize);
        let mut pieces = object.into_stream();
        while let Some(piece) = answer(pieces.try_next()).await?.map_err(classify)? {
            bytes.extend_from_slice(&piece);
        }
        Ok(Some(bytes.freeze()))
    }

    async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        let outcome = self.uploads.run(bytes.len(), self.bucket.put(&key(path)?, bytes.into())).await?;
        outcome.map(drop).map_err(classify)
    }

    async fn delete(&self, path: &str) -> Result<()> {
        match answer(self.bucket.delete(&key(path)?)).await? {
            Ok(()) | Err(Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(classify(error)),
        }
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        let mut objects = self.bucket.list(Some(&key(folder)?));
        let mut files = Vec::new();
        while let Some(object) = answer(objects.try_next()).await?.map_err(classify)? {
            files.push(ListedFile { path: format!("/{}", object.location), modified: object.last_modified });
        }
        Ok(files)
    }
}

fn key(path: &str) -> Result<Path> {
    Path::parse(path).map_err(|error| ErrorKind::Configuration.wrap(error))
}

/// Whether S3's answer had this error code.
fn has_code(error: &Error, code: &str) -> bool {
    error.to_string().contains(&format!("<Code>{code}</Code>"))
}

/// The crate shows an answer's status and code only in its error's text. Use its types once it exports them.
fn classify(error: Error) -> anyhow::Error {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"status code: (\d{3})").expect("it is valid"));
    let status = STATUS.captures(&error.to_string()).and_then(|found| found[1].parse::<StatusCode>().ok());
    let is_refusal = match status {
        // The upload was too slow, or met an earlier attempt.
        _ if has_code(&error, "RequestTimeout") => false,
        Some(StatusCode::CONFLICT) => false,
        // With a code it is S3's own, for a missing bucket or encryption key. Without one it may be a gateway's.
        Some(StatusCode::NOT_FOUND) => error.to_string().contains("<Code>"),
        Some(StatusCode::NOT_IMPLEMENTED) => true,
        Some(status) => !http::is_transient(status),
        None => matches!(error, Error::PermissionDenied { .. } | Error::Unauthenticated { .. }),
    };
    let error = anyhow::Error::new(error);
    let description = describe(&error);
    // A redirect means another region or endpoint.
    let cannot_heal = ["Received redirect", "invalid peer certificate"].iter().any(|text| description.contains(text));
    if is_refusal || cannot_heal {
        return ErrorKind::Refused.wrap(error).context("S3 refused");
    }
    ErrorKind::Transient.wrap(error)
}
