//! `register`: gives a catalog its table back.

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use super::flags::{self, Shared};
use super::report::Report;
use crate::error::ErrorKind;

#[derive(Args)]
pub struct Register {
    /// The table's newest metadata file, as a path or a URI
    #[arg(value_name = "METADATA_FILE")]
    file: String,
}

#[derive(Serialize)]
pub struct Registered {
    table: String,
    metadata_file: String,
    snapshot: Option<i64>,
}

impl Register {
    pub async fn run(&self, shared: &Shared) -> Result<Registered> {
        let table = shared.lake().await?.register(&self.location()?).await?;
        Ok(Registered {
            table: table.name.to_string(),
            metadata_file: table.metadata_file().to_owned(),
            snapshot: table.snapshot_id(),
        })
    }

    /// The catalog keeps it, so a path must not depend on the working folder.
    fn location(&self) -> Result<String> {
        if self.file.contains(":/") {
            return Ok(self.file.trim().to_owned());
        }
        let wrong = |cause: String| ErrorKind::Configuration.because(format!("{}: {cause}", self.file));
        let path = flags::path(&self.file).map_err(|error| wrong(error.to_string()))?;
        Ok(format!("file://{}", path.canonicalize().map_err(|error| wrong(error.to_string()))?.display()))
    }
}

impl Report for Registered {
    fn lines(&self) -> Vec<String> {
        vec![format!("{}: registered at {}", self.table, self.metadata_file)]
    }

    fn totals(&self) -> Value {
        json!(self)
    }
}
