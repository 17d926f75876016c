//! An Iceberg REST catalog, which takes a commit as requirements and updates, and writes the metadata itself.

mod config;
mod session;

use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use bytes::Bytes;
use iceberg::spec::TableMetadata;
use iceberg::{TableRequirement, TableUpdate};
use itertools::Itertools;
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use url::Url;
use uuid::Uuid;

use self::config::Config;
use self::session::{Exchange, Session};
use super::{Catalog, Current, Next, Swap};
use crate::error::is_transient;
use crate::lake::{Blueprint, Properties, Settings, TableName};
use crate::{http, title};

pub struct Rest {
    session: Session,
    namespaces: Url,
    /// The user's, between the server's defaults and its overrides.
    properties: Properties,
    table: TableName,
    warehouse: Option<String>,
    blueprint: Blueprint,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct LoadedTable {
    metadata_location: Option<String>,
    metadata: TableMetadata,
    config: Option<Properties>,
}

/// Enough of the answer to a commit to tell that a catalog gave it.
#[derive(Deserialize)]
struct ChangedTable {
    #[serde(rename = "metadata")]
    _metadata: IgnoredAny,
}

impl Rest {
    pub async fn connect(given: &Url, settings: &Settings) -> Result<Self> {
        let session = Session::new(given, &settings.properties)?;
        let mut url = http::below(given, "/v1/config");
        if let Some(warehouse) = settings.properties.get("warehouse").or(settings.warehouse.as_ref()) {
            url.query_pairs_mut().append_pair("warehouse", warehouse);
        }
        let config: Config = session.get(url).await?.json()?;
        let properties = config.around(&settings.properties);
        let base = config::address(given, &properties)?;
        let prefix = properties.get("prefix").map_or("", |prefix| prefix.trim_matches('/'));
        let parts = ["v1", prefix, "namespaces"].into_iter().filter(|part| !part.is_empty());
        Ok(Self {
            session: session.adapt(&base, &properties)?,
            namespaces: http::below(&base, &parts.flat_map(|part| ["/", part]).collect::<String>()),
            properties,
            table: settings.table.clone(),
            warehouse: settings.warehouse.clone(),
            blueprint: settings.blueprint.clone(),
        })
    }

    fn namespace_url(&self, rest: &str) -> Url {
        // The server names its separator already encoded.
        let separator = self.properties.get("namespace-separator").map_or("%1F", String::as_str);
        let levels = self.levels().into_iter().map(title::segment).join(separator);
        http::below(&self.namespaces, &format!("/{levels}{rest}"))
    }

    fn table_url(&self) -> Url {
        self.namespace_url(&format!("/tables/{}", self.table.name))
    }

    fn levels(&self) -> Vec<&str> {
        self.table.namespace.split('.').collect()
    }

    fn commit_request(&self, requirements: Value, updates: Value) -> Value {
        let identifier = json!({"namespace": self.levels(), "name": self.table.name});
        json!({"identifier": identifier, "requirements": requirements, "updates": updates})
    }

    /// Behind a gateway, any status can follow a request that was applied, and a success can be the gateway's own page.
    async fn change<T: DeserializeOwned>(&self, url: Url, request: Value) -> Result<Swap> {
        let response = match self.session.post(url, &request).await? {
            Exchange::Answered(response) => response,
            Exchange::Unanswered(error) => return Ok(Swap::Unknown(error)),
        };
        Ok(match response.json::<T>() {
            Ok(_) => Swap::Done,
            Err(_) if response.status == StatusCode::CONFLICT => Swap::Conflict,
            Err(error) if is_transient(&error) => Swap::Unknown(error),
            Err(error) => Swap::Refused(error),
        })
    }

    async fn ensure_namespace(&self) -> Result<()> {
        // Asked first, since one may have the right to create tables but not namespaces.
        let is_missing =
            async || anyhow::Ok(self.session.get(self.namespace_url("")).await?.status == StatusCode::NOT_FOUND);
        if !is_missing().await? {
            return Ok(());
        }
        let request = json!({"namespace": self.levels(), "properties": {}});
        match self.change::<IgnoredAny>(self.namespaces.clone(), request).await? {
            Swap::Unknown(error) | Swap::Refused(error) if is_missing().await? => Err(error),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Catalog for Rest {
    async fn load(&self) -> Result<Option<Current>> {
        let response = self.session.get(self.table_url()).await?;
        if response.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let loaded: LoadedTable = response.json().context("cannot load the table")?;
        Ok(Some(Current {
            file: loaded.metadata_location.unwrap_or_default(),
            metadata: Arc::new(loaded.metadata),
            storage_properties: Some(config::overridden(&self.properties, loaded.config.unwrap_or_default())),
        }))
    }

    async fn create(&self) -> Result<Swap> {
        self.ensure_namespace().await?;
        let Blueprint { schema, spec, mut properties, .. } = self.blueprint.clone();
        properties.insert("format-version".into(), "2".into());
        let mut request =
            json!({"name": self.table.name, "schema": schema, "partition-spec": spec, "properties": properties});
        if let Some(warehouse) = &self.warehouse {
            request["location"] = format!("{warehouse}/{}/{}", self.table.namespace, self.table.name).into();
        }
        self.change::<ChangedTable>(self.namespace_url("/tables"), request).await
    }

    async fn register(&self, file: &str, _: &TableMetadata) -> Result<Swap> {
        self.ensure_namespace().await?;
        let request = json!({"name": self.table.name, "metadata-location": file});
        self.change::<ChangedTable>(self.namespace_url("/register"), request).await
    }

    fn metadata_file(&self, _: &Current, _: &TableMetadata) -> Result<Option<(String, Bytes)>> {
        Ok(None)
    }

    async fn swap(&self, _: &Current, to: &Next) -> Result<Swap> {
        let updates = to.updates.iter().flat_map(one_snapshot_each).collect_vec();
        self.change::<ChangedTable>(self.table_url(), self.commit_request(json!(to.requirements), json!(updates))).await
    }

    /// The server may open a table's folder to us only once the table exists.
    async fn future_folder(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Sends a commit that cannot succeed: a server checks the right to commit before the requirements.
    async fn check_write(&self) -> Result<()> {
        let request = self.commit_request(json!([TableRequirement::UuidMatch { uuid: Uuid::new_v4() }]), json!([]));
        let response = self.session.post(self.table_url(), &request).await?.response()?;
        match response.status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(response.error()),
            _ => Ok(()),
        }
    }
}

/// A server on Java Iceberg 1.8 or older takes one id in each update. This can go when none is left.
fn one_snapshot_each(update: &TableUpdate) -> Vec<TableUpdate> {
    match update {
        TableUpdate::RemoveSnapshots { snapshot_ids } => {
            snapshot_ids.iter().map(|&id| TableUpdate::RemoveSnapshots { snapshot_ids: vec![id] }).collect()
        }
        other => vec![other.clone()],
    }
}
