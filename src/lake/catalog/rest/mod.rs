//! An Iceberg REST catalog, which takes a commit as requirements and updates, and writes the metadata itself.

mod session;

use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use iceberg::TableRequirement;
use iceberg::spec::TableMetadata;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;
use uuid::Uuid;

use self::session::{Answer, Session};
use super::{Catalog, Current, Next, Swap};
use crate::error::ErrorKind;
use crate::lake::{Blueprint, Properties, Settings, TableName};
use crate::{http, title};

pub struct Rest {
    session: Session,
    namespaces: Url,
    table: TableName,
    warehouse: Option<String>,
    blueprint: Blueprint,
}

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    defaults: Properties,
    #[serde(default)]
    overrides: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Loaded {
    metadata_location: Option<String>,
    metadata: TableMetadata,
}

impl Rest {
    pub async fn connect(base: &Url, settings: &Settings) -> Result<Self> {
        let session = Session::new(base, &settings.properties)?;
        let mut url = http::below(base, "/v1/config");
        if let Some(warehouse) = settings.properties.get("warehouse").or(settings.warehouse.as_ref()) {
            url.query_pairs_mut().append_pair("warehouse", warehouse);
        }
        let Config { defaults, overrides } = session.send(Method::GET, url, None).await??.json()?;
        let prefix = [&overrides, &settings.properties, &defaults].into_iter().find_map(|source| source.get("prefix"));
        let parts = ["v1", prefix.map_or("", |prefix| prefix.trim_matches('/')), "namespaces"];
        let path: String = parts.iter().filter(|part| !part.is_empty()).flat_map(|part| ["/", part]).collect();
        let namespaces = http::below(base, &path);
        Ok(Self {
            session,
            namespaces,
            table: settings.table.clone(),
            warehouse: settings.warehouse.clone(),
            blueprint: settings.blueprint.clone(),
        })
    }

    fn namespace_url(&self, rest: &str) -> Url {
        let levels = self.table.namespace.replace('.', "\u{1f}");
        http::below(&self.namespaces, &format!("/{}{rest}", title::segment(&levels)))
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

    async fn change(&self, url: Url, request: Value) -> Result<Swap> {
        match self.session.send(Method::POST, url, Some(&request)).await? {
            Ok(Answer { status: StatusCode::CONFLICT, .. }) => Ok(Swap::Conflict),
            Ok(answer) if answer.status.is_success() => Ok(Swap::Done),
            Ok(answer) if !answer.status.is_server_error() => Err(answer.error()),
            Ok(answer) => Ok(Swap::Unknown(answer.error())),
            Err(error) => Ok(Swap::Unknown(error)),
        }
    }
}

#[async_trait]
impl Catalog for Rest {
    async fn load(&self) -> Result<Option<Current>> {
        let answer = self.session.send(Method::GET, self.table_url(), None).await??;
        if answer.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let loaded: Loaded = answer.json().context("cannot load the table")?;
        Ok(Some(Current { file: loaded.metadata_location.unwrap_or_default(), metadata: Arc::new(loaded.metadata) }))
    }

    async fn create(&self) -> Result<Swap> {
        // Asked first, since one may have the right to create tables but not namespaces.
        if self.session.send(Method::GET, self.namespace_url(""), None).await??.status == StatusCode::NOT_FOUND {
            let request = json!({"namespace": self.levels(), "properties": {}});
            if let Swap::Unknown(error) = self.change(self.namespaces.clone(), request).await? {
                return Err(error);
            }
        }
        let Blueprint { schema, spec, mut properties, .. } = self.blueprint.clone();
        properties.insert("format-version".into(), "2".into());
        let mut request =
            json!({"name": self.table.name, "schema": schema, "partition-spec": spec, "properties": properties});
        if let Some(warehouse) = &self.warehouse {
            request["location"] = format!("{warehouse}/{}/{}", self.table.namespace, self.table.name).into();
        }
        self.change(self.namespace_url("/tables"), request).await
    }

    async fn swap(&self, _: &Current, to: Next) -> Result<Swap> {
        self.change(self.table_url(), self.commit_request(json!(to.requirements), json!(to.updates))).await
    }

    /// The server may open a table's folder to us only once the table exists.
    async fn future_folder(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Sends a commit that cannot succeed: a server checks the right to commit before the requirements.
    async fn check_write(&self) -> Result<()> {
        let request = self.commit_request(json!([TableRequirement::UuidMatch { uuid: Uuid::new_v4() }]), json!([]));
        let answer = self.session.send(Method::POST, self.table_url(), Some(&request)).await??;
        match answer.status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(ErrorKind::Refused.wrap(answer.error())),
            _ => Ok(()),
        }
    }
}
