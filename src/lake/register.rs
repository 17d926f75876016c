//! A table whose files are there, but which the catalog has lost.

use anyhow::{Context, Result};

use super::catalog::{Swap, is_metadata_file, read_metadata, version_of};
use super::deletion::Inventory;
use super::{CatalogUri, Lake, Table, retry};
use crate::error::{ErrorKind, is_transient};

impl Lake {
    /// Enters the table whose state this metadata file holds. Its current snapshot must be whole.
    pub async fn register(&self, file: &str) -> Result<Table> {
        self.settings.check_durable()?;
        let metadata = read_metadata(&self.storage(), file).await?;
        let table = self.checked(file.to_owned(), metadata.into(), None)?;
        Inventory::default().check_whole(&table, table.snapshot().into_iter()).await?;
        let register = || async {
            let error = match self.catalog.register(file, table.metadata()).await? {
                Swap::Done | Swap::Conflict => ErrorKind::Transient.because("the catalog is busy"),
                Swap::Unknown(error) | Swap::Refused(error) | Swap::Unguarded(error) => error,
            };
            self.find().await?.ok_or(error)
        };
        let found = retry(register).await.with_context(|| format!("cannot register {}", self.name))?;
        if found.metadata() != table.metadata() {
            let name = &self.name;
            return Err(ErrorKind::Refused.because(format!("{name} already exists, at {}", found.metadata_file())));
        }
        Ok(found)
    }

    /// Refuses to take a table for missing when its folder shows that it had commits.
    ///
    /// A SQL catalog is easily lost, or asked under the wrong name. The others lose a table only when it is dropped.
    pub(super) async fn check_not_lost(&self) -> Result<()> {
        if !matches!(self.settings.catalog, CatalogUri::Sqlite(_) | CatalogUri::Postgres(_)) {
            return Ok(());
        }
        let Some(namespace) = self.catalog.future_folder().await? else { return Ok(()) };
        let folder = format!("{namespace}/{}", self.name.name);
        let stored = match self.storage().list(&format!("{folder}/metadata")).await {
            Ok(stored) => stored,
            Err(error) if is_transient(&error) => return Err(error),
            // A writer needs no right to list.
            Err(_) => return Ok(()),
        };
        let committed = stored.iter().filter(|file| is_metadata_file(&file.path) && version_of(&file.path) > Some(0));
        let Some(newest) = committed.max_by_key(|file| (version_of(&file.path), file.modified)) else { return Ok(()) };
        // Another writer may have made the table since this one looked.
        if self.find().await?.is_some() {
            return Ok(());
        }
        Err(ErrorKind::Refused.because(format!(
            "{} has no table {} under the catalog name `{}`, but {folder} holds one. If the catalog was lost, run \
             `dyk-archive register '{}'`. To start a new table, move that folder away",
            self.settings.catalog, self.name, self.settings.catalog_name, newest.path,
        )))
    }
}
