//! The settings that a REST catalog hands to its clients.
//!
//! The protocol's order is: the server's defaults, the user's properties, the server's overrides, the table's own.

use std::sync::Mutex;

use anyhow::Result;
use serde::Deserialize;
use url::Url;

use crate::lake::Properties;
use crate::{http, secrets};

/// The answer to `/v1/config`.
#[derive(Deserialize)]
pub struct Config {
    defaults: Option<Properties>,
    overrides: Option<Properties>,
}

impl Config {
    pub fn around(self, given: &Properties) -> Properties {
        let mut properties = usable(self.defaults.unwrap_or_default());
        // The address that the user gave comes before a default.
        properties.remove("uri");
        properties.extend(overridden(given, self.overrides.unwrap_or_default()));
        properties
    }
}

pub fn overridden(properties: &Properties, overrides: Properties) -> Properties {
    let mut properties = properties.clone();
    for (key, value) in usable(overrides) {
        if properties.insert(key.clone(), value.clone()).is_some_and(|old| old != value) {
            warn_once(format!("the catalog overrides the property {key}"));
        }
    }
    properties
}

/// Where the requests after the first go.
pub fn address(given: &Url, properties: &Properties) -> Result<Url> {
    let Some(uri) = properties.get("uri") else { return Ok(given.clone()) };
    let named = http::address("the catalog's override of `uri`", uri)?;
    // A server behind a proxy that ends TLS often gets this wrong, and the token must not travel in the clear.
    if given.scheme() == "https" && named.scheme() == "http" {
        warn_once(format!("the catalog's own address {} has no TLS, so it is not used", secrets::hide_in(&named)));
        return Ok(given.clone());
    }
    Ok(named)
}

/// Leaves out the S3 properties that only tune other clients. The storage honours or refuses each that stays.
fn usable(properties: Properties) -> Properties {
    const FOR_US: [&str; 10] = [
        "client.region",
        "s3.access-key-id",
        "s3.acl",
        "s3.endpoint",
        "s3.path-style-access",
        "s3.region",
        "s3.secret-access-key",
        "s3.session-token",
        "s3.sse.key",
        "s3.sse.type",
    ];
    // The user's keys are in lower case, and `header.X-Team` must meet `header.x-team`.
    let mut properties: Properties = properties.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect();
    properties.retain(|key, value| {
        secrets::hide_if_secret(key, value);
        let is_for_s3 = ["s3.", "client.", "fs.s3a."].iter().any(|prefix| key.starts_with(prefix));
        let is_usable = !is_for_s3 || FOR_US.contains(&key.as_str());
        if !is_usable {
            warn_once(format!("the catalog sets the property {key}, which this program does not use"));
        }
        is_usable
    });
    properties
}

/// A table's settings come with every load.
fn warn_once(message: String) {
    static SAID: Mutex<Vec<String>> = Mutex::new(vec![]);
    let mut said = SAID.lock().expect("no panic under the lock");
    if !said.contains(&message) {
        tracing::warn!("{message}");
        said.push(message);
    }
}
