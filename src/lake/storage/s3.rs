//! One S3 bucket, set up by AWS's usual variables and by Iceberg's `s3.*` properties, which come first.

use std::env;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{ClientConfigKey, GetOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::io::AsyncWriteExt;

use super::{Listed, Store, Upload};
use crate::error::{ErrorKind, describe};
use crate::lake::Properties;
use crate::secrets;

const PROPERTIES: [(&str, Key); 6] = [
    ("s3.endpoint", Key::S3Endpoint),
    ("client.region", Key::Region),
    ("s3.region", Key::Region),
    ("s3.access-key-id", Key::AccessKeyId),
    ("s3.secret-access-key", Key::SecretAccessKey),
    ("s3.session-token", Key::Token),
];
const PART_BYTES: usize = 8 << 20;

pub struct S3(Arc<dyn ObjectStore>);

impl S3 {
    pub fn connect(bucket: &str, properties: &Properties) -> Result<Self> {
        let retry = RetryConfig { max_retries: 5, retry_timeout: Duration::from_secs(15), ..RetryConfig::default() };
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry).with_allow_http(true);
        for (key, value) in PROPERTIES.into_iter().filter_map(|(name, key)| Some((key, properties.get(name)?))) {
            builder = builder.with_config(key, value);
        }
        let get = |key| builder.get_config_value(&key).filter(|value| !value.is_empty());
        [Key::SecretAccessKey, Key::Token].into_iter().filter_map(get).for_each(|secret| secrets::hide(&secret));

        let has_keys = [
            Key::AccessKeyId,
            Key::WebIdentityTokenFile,
            Key::ContainerCredentialsRelativeUri,
            Key::ContainerCredentialsFullUri,
        ]
        .into_iter()
        .any(|key| get(key).is_some());
        // The library would ask the instance's metadata service regardless.
        if !has_keys && env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("true")) {
            return Err(ErrorKind::Configuration
                .because("S3 needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
        }
        if let Some(endpoint) = get(Key::S3Endpoint).or_else(|| get(Key::Endpoint)) {
            let url = crate::http::address("the S3 endpoint", &endpoint)?;
            builder = builder
                .with_config(Key::S3Endpoint, endpoint_for(bucket, &url, is_path_style(properties)))
                .with_config(Key::Client(ClientConfigKey::NoSystemCertificates), (url.scheme() == "http").to_string());
        }
        let store = builder
            .with_virtual_hosted_style_request(!is_path_style(properties))
            .with_config(Key::Client(ClientConfigKey::Timeout), "40s")
            .build();
        Ok(Self(Arc::new(
            store.map_err(|error| ErrorKind::Configuration.because(format!("cannot set up S3: {error}")))?,
        )))
    }
}

/// Path style works on AWS and on every other S3, so it is the default.
fn is_path_style(properties: &Properties) -> bool {
    !properties.get("s3.path-style-access").is_some_and(|value| value.eq_ignore_ascii_case("false"))
}

fn endpoint_for(bucket: &str, endpoint: &url::Url, path_style: bool) -> String {
    let endpoint = endpoint.as_str().trim_end_matches('/');
    if path_style { endpoint.to_owned() } else { endpoint.replacen("://", &format!("://{bucket}."), 1) }
}

#[async_trait]
impl Store for S3 {
    async fn size(&self, path: &str) -> Result<Option<u64>> {
        match self.0.head(&Path::parse(path)?).await {
            Ok(object) => Ok(Some(object.size)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(judge(error)),
        }
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Bytes> {
        let object = self.0.get_opts(&Path::parse(path)?, GetOptions::new().with_range(range)).await.map_err(judge)?;
        object.bytes().await.map_err(judge)
    }

    async fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        Ok(Box::new(BufWriter::with_capacity(self.0.clone(), Path::parse(path)?, PART_BYTES).with_max_concurrency(2)))
    }

    async fn delete(&self, path: &str) -> Result<()> {
        match self.0.delete(&Path::parse(path)?).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(judge(error)),
        }
    }

    async fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let objects = self.0.list(Some(&Path::parse(folder)?));
        objects
            .map_ok(|object| Listed { path: format!("/{}", object.location), modified: object.last_modified })
            .try_collect()
            .await
            .map_err(judge)
    }
}

#[async_trait]
impl Upload for BufWriter {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        self.put(bytes).await.map_err(judge)
    }

    async fn finish(&mut self) -> Result<()> {
        self.shutdown().await.map_err(|error| error.downcast().map_or_else(anyhow::Error::new, judge))
    }
}

fn judge(error: object_store::Error) -> anyhow::Error {
    use object_store::Error::{PermissionDenied, Unauthenticated};
    let is_refusal = matches!(error, PermissionDenied { .. } | Unauthenticated { .. });
    let error = anyhow::Error::new(error);
    let said = describe(&error);
    // The library has no kinds for these.
    if is_refusal
        || ["NoSuchBucket", "ExpiredToken", "AuthorizationHeaderMalformed"].iter().any(|code| said.contains(code))
    {
        return ErrorKind::Refused.because(format!("S3 refused: {said}"));
    }
    ErrorKind::Transient.wrap(error)
}
