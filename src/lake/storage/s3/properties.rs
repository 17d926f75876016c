//! Sets up the S3 client from AWS's usual variables and from Iceberg's properties, which come first.

use std::env;

use anyhow::Result;
use itertools::Itertools;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{ClientConfigKey, RetryConfig};

use crate::error::ErrorKind;
use crate::lake::Properties;
use crate::{http, secrets};

/// Properties that the client takes as they are. Of two for one key, the later wins.
const PLAIN: [(&str, Key); 9] = [
    ("s3.endpoint", Key::S3Endpoint),
    ("client.region", Key::Region),
    ("client.access-key-id", Key::AccessKeyId),
    ("client.secret-access-key", Key::SecretAccessKey),
    ("client.session-token", Key::Token),
    ("s3.region", Key::Region),
    ("s3.access-key-id", Key::AccessKeyId),
    ("s3.secret-access-key", Key::SecretAccessKey),
    ("s3.session-token", Key::Token),
];
const PATH_STYLE: &str = "s3.path-style-access";
const SSE_TYPE: &str = "s3.sse.type";
const SSE_KEY: &str = "s3.sse.key";
/// Java wants the digest of a `custom` key too. The client works it out.
const SSE_MD5: &str = "s3.sse.md5";
/// Properties that are taken only with the value that describes what this program does anyway.
const FIXED: [(&str, &str); 2] = [("s3.remote-signing-enabled", "false"), ("s3.delete-enabled", "true")];
/// Iceberg's and Hadoop's properties for S3.
const PREFIXES: [&str; 3] = ["s3.", "client.", "fs.s3a."];

/// Refuses any property for S3 that would have no effect.
pub fn check_properties(properties: &Properties) -> Result<()> {
    let supported = || PLAIN.iter().map(|(name, _)| *name).chain([PATH_STYLE, SSE_TYPE, SSE_KEY, SSE_MD5]);
    let is_ignored = |name: &str, value: &str| {
        PREFIXES.iter().any(|prefix| name.to_lowercase().starts_with(prefix))
            && supported().all(|known| known != name)
            && !FIXED.contains(&(name, value.to_lowercase().as_str()))
    };
    let ignored = properties.iter().filter(|(name, value)| is_ignored(name, value)).map(|(name, _)| name).sorted();
    if ignored.len() > 0 {
        return Err(ErrorKind::Configuration.because(format!(
            "unsupported S3 property: {}; the supported ones are {}",
            ignored.format(", "),
            supported().filter(|name| name.starts_with("s3.")).format(", ")
        )));
    }
    Ok(())
}

pub fn client(bucket: &str, properties: &Properties) -> Result<AmazonS3> {
    http::check_proxies()?;
    let mut builder = AmazonS3Builder::from_env()
        .with_bucket_name(bucket)
        .with_allow_http(true)
        // Files are deleted one at a time, and not every S3 has DeleteObjects.
        .with_disable_bulk_delete(true)
        // The modules `retry` and `link` do both for every store.
        .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
        .with_config(Key::Client(ClientConfigKey::Timeout), "1day");
    for (name, key) in PLAIN {
        if let Some(value) = properties.get(name) {
            builder = builder.with_config(key, value);
        }
    }
    check_credentials(&builder)?;
    builder = with_address(builder, bucket, properties)?;
    builder = with_encryption(builder, properties)?;
    builder.build().map_err(|error| ErrorKind::Configuration.wrap(error).context("cannot set up S3"))
}

fn value_of(builder: &AmazonS3Builder, key: Key) -> Option<String> {
    builder.get_config_value(&key).filter(|value| !value.is_empty())
}

fn check_credentials(builder: &AmazonS3Builder) -> Result<()> {
    for secret in [Key::SecretAccessKey, Key::Token].into_iter().filter_map(|key| value_of(builder, key)) {
        secrets::hide(&secret);
    }
    let sources = [
        Key::AccessKeyId,
        Key::WebIdentityTokenFile,
        Key::ContainerCredentialsRelativeUri,
        Key::ContainerCredentialsFullUri,
    ];
    let has_source = sources.into_iter().any(|key| value_of(builder, key).is_some());
    // The crate would ask the instance's metadata service regardless of this variable.
    if !has_source && env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("true")) {
        return Err(
            ErrorKind::Configuration.because("S3 needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        );
    }
    Ok(())
}

fn with_address(builder: AmazonS3Builder, bucket: &str, properties: &Properties) -> Result<AmazonS3Builder> {
    // Path style works on AWS and on every other S3, so it is the default.
    let path_style = properties.get(PATH_STYLE).map_or(Ok(true), |value| {
        let wrong = |_| ErrorKind::Configuration.because(format!("{PATH_STYLE} must be true or false, not {value:?}"));
        value.to_lowercase().parse::<bool>().map_err(wrong)
    })?;
    let builder = builder.with_virtual_hosted_style_request(!path_style);
    let Some(endpoint) = value_of(&builder, Key::S3Endpoint).or_else(|| value_of(&builder, Key::Endpoint)) else {
        return Ok(builder);
    };
    let url = http::address("the S3 endpoint", &endpoint)?;
    let server = url.as_str().trim_end_matches('/');
    let endpoint = if path_style { server.to_owned() } else { server.replacen("://", &format!("://{bucket}."), 1) };
    Ok(builder
        .with_config(Key::S3Endpoint, endpoint)
        .with_config(Key::Client(ClientConfigKey::NoSystemCertificates), (url.scheme() == "http").to_string()))
}

fn with_encryption(builder: AmazonS3Builder, properties: &Properties) -> Result<AmazonS3Builder> {
    // The crate does not export the type of this key, and has no method for the kinds that need no key of ours.
    let algorithm: Key = "aws_server_side_encryption".parse()?;
    let kind = properties.get(SSE_TYPE).map_or_else(|| "none".to_owned(), |kind| kind.to_lowercase());
    let wrong = |problem: String| Err(ErrorKind::Configuration.because(problem));
    if properties.contains_key(SSE_MD5) && kind != "custom" {
        return wrong(format!("{SSE_MD5} needs {SSE_TYPE}=custom"));
    }
    match (kind.as_str(), properties.get(SSE_KEY)) {
        ("none", None) => Ok(builder),
        ("s3", None) => Ok(builder.with_config(algorithm, "AES256")),
        ("kms", None) => Ok(builder.with_config(algorithm, "aws:kms")),
        ("kms", Some(key)) => Ok(builder.with_sse_kms_encryption(key)),
        ("dsse-kms", None) => Ok(builder.with_config(algorithm, "aws:kms:dsse")),
        ("dsse-kms", Some(key)) => Ok(builder.with_dsse_kms_encryption(key)),
        ("custom", Some(key)) => {
            secrets::hide(key);
            Ok(builder.with_ssec_encryption(key))
        }
        ("custom", None) => wrong(format!("{SSE_TYPE}=custom needs {SSE_KEY}")),
        ("none" | "s3", Some(_)) => wrong(format!("{SSE_KEY} needs {SSE_TYPE}=kms, dsse-kms or custom")),
        _ => wrong(format!("{SSE_TYPE} must be none, s3, kms, dsse-kms or custom, not {kind:?}")),
    }
}
