//! Reads the table straight from the store, with none of the code under test.

use std::collections::{BTreeSet, HashMap};

use iceberg::spec::{FormatVersion, Manifest, ManifestList};
use itertools::Itertools;

use super::world::State;

/// It decodes each file once.
#[derive(Default)]
pub struct Reader {
    listed_in: HashMap<String, Vec<String>>,
}

impl Reader {
    /// Every snapshot can be read, and the current one has what was last committed for each key.
    /// Returns all the files that the table refers to.
    pub fn check(&mut self, state: &State) -> BTreeSet<String> {
        let metadata = &state.current.metadata;
        let mut files = BTreeSet::from([state.current.file.clone()]);
        files.extend(metadata.metadata_log().iter().map(|entry| entry.metadata_file.clone()));
        let mut current_data = BTreeSet::new();
        for snapshot in metadata.snapshots() {
            files.insert(snapshot.manifest_list().to_owned());
            for manifest in self.read(state, snapshot.manifest_list(), manifests_in) {
                let data = self.read(state, &manifest, data_files_in);
                if metadata.current_snapshot_id() == Some(snapshot.snapshot_id()) {
                    current_data.extend(data.clone());
                }
                files.insert(manifest);
                files.extend(data);
            }
        }
        for file in &files {
            assert!(state.files.contains_key(file), "{file} was deleted");
        }

        assert!(state.committed.iter().map(|summary| &summary["file"]).all_unique(), "a change was committed twice");
        let latest: HashMap<_, _> = state.committed.iter().map(|summary| (&summary["key"], &summary["file"])).collect();
        assert_eq!(current_data, latest.into_values().cloned().collect(), "a commit was undone");
        files
    }

    fn read(&mut self, state: &State, file: &str, decode: fn(&[u8]) -> Vec<String>) -> Vec<String> {
        let (content, _) = state.files.get(file).unwrap_or_else(|| panic!("{file} was deleted"));
        self.listed_in.entry(file.to_owned()).or_insert_with(|| decode(content)).clone()
    }
}

fn manifests_in(list: &[u8]) -> Vec<String> {
    let list = ManifestList::parse_with_version(list, FormatVersion::V2).unwrap();
    list.entries().iter().map(|manifest| manifest.manifest_path.clone()).collect()
}

fn data_files_in(manifest: &[u8]) -> Vec<String> {
    Manifest::parse_avro(manifest).unwrap().entries().iter().map(|entry| entry.file_path().to_owned()).collect()
}
