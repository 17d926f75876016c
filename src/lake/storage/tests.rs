use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::time::Instant;

use super::*;
use crate::error::is_transient;

/// A store in memory, which fails every call during its outage.
#[derive(Clone, Default)]
struct FakeStore {
    files: Arc<Mutex<HashMap<String, Bytes>>>,
    down_until: Arc<Mutex<Option<Instant>>>,
    calls: Arc<AtomicUsize>,
}

impl FakeStore {
    fn go_down(&self, seconds: u64) {
        *self.down_until.lock().unwrap() = Some(Instant::now() + Duration::from_secs(seconds));
    }

    fn call<T>(&self, call: impl FnOnce(&mut HashMap<String, Bytes>) -> T) -> Result<T> {
        self.calls.fetch_add(1, Relaxed);
        if self.down_until.lock().unwrap().is_some_and(|end| Instant::now() < end) {
            return Err(ErrorKind::Transient.because("down"));
        }
        Ok(call(&mut self.files.lock().unwrap()))
    }

    fn as_remote(&self) -> Storage {
        Storage::on(remote(self.clone(), &Properties::new()).unwrap())
    }
}

#[async_trait]
impl Store for FakeStore {
    async fn size(&self, path: &str) -> Result<Option<u64>> {
        self.call(|files| files.get(path).map(|file| file.len() as u64))
    }

    async fn read(&self, path: &str, _: Option<Range<u64>>) -> Result<Option<Bytes>> {
        self.call(|files| files.get(path).cloned())
    }

    async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        self.call(|files| drop(files.insert(path.into(), bytes)))
    }

    async fn delete(&self, path: &str) -> Result<()> {
        self.call(|files| drop(files.remove(path)))
    }

    async fn list(&self, _: &str) -> Result<Vec<ListedFile>> {
        self.call(|_| vec![])
    }
}

fn local() -> Storage {
    let properties = Properties::from([("fs.defaultFS".into(), "file:///".into())]);
    Storage::new(properties, LocalDisk::default())
}

#[tokio::test(start_paused = true)]
async fn a_write_outlasts_an_outage_of_a_store_that_has_answered() {
    let store = FakeStore::default();
    let storage = store.as_remote();
    storage.write("/first", "1".into()).await.unwrap();
    for file in ["/second", "/third"] {
        store.go_down(100);
        storage.write(file, "2".into()).await.unwrap();
    }
    assert_eq!(store.files.lock().unwrap().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_store_that_never_answered_is_given_up_sooner() {
    let store = FakeStore::default();
    store.go_down(10);
    store.as_remote().size("/file").await.unwrap();
    store.go_down(25);
    assert!(is_transient(&store.as_remote().size("/file").await.unwrap_err()));
}

#[tokio::test(start_paused = true)]
async fn one_outage_is_waited_for_once() {
    let store = FakeStore::default();
    let storage = store.as_remote();
    storage.size("/file").await.unwrap();
    store.go_down(3600);
    storage.size("/file").await.unwrap_err();
    let calls = store.calls.load(Relaxed);
    storage.size("/other").await.unwrap_err();
    assert_eq!(store.calls.load(Relaxed), calls + 1);
}

#[tokio::test]
async fn a_small_file_that_was_just_written_is_not_read_back() {
    let store = FakeStore::default();
    let storage = store.as_remote();
    storage.write("/file", "bytes".into()).await.unwrap();
    assert_eq!(storage.read("/file", Some(1..3)).await.unwrap(), "yt");
    assert_eq!(store.calls.load(Relaxed), 1);
    storage.delete("/file").await.unwrap();
    assert!(storage.read("/file", None).await.is_err());
}

#[tokio::test]
async fn the_cache_drops_the_files_that_were_used_longest_ago() {
    let store = FakeStore::default();
    let storage = store.as_remote();
    for number in 0..100 {
        storage.write(&format!("/{number}"), vec![0; 100_000].into()).await.unwrap();
        storage.read("/0", None).await.unwrap();
    }
    assert_eq!(store.calls.load(Relaxed), 100);
    storage.read("/1", None).await.unwrap();
    assert_eq!(store.calls.load(Relaxed), 101);
}

#[tokio::test]
async fn a_missing_or_short_file_is_corrupt_and_named() {
    let folder = tempfile::tempdir().unwrap();
    let file = format!("file://{}/file", folder.path().display());
    let missing = local().read(&file, None).await.unwrap_err();
    local().write(&file, "12345".into()).await.unwrap();
    let short = local().read(&file, Some(3..6)).await.unwrap_err();
    let far_too_short = local().read(&file, Some(9..u64::MAX)).await.unwrap_err();
    for error in [missing, short, far_too_short] {
        assert_eq!(ErrorKind::of(&error), Some(ErrorKind::Corrupt));
        assert!(error.to_string().contains(&file));
    }
}

#[tokio::test]
async fn a_relative_location_is_refused() {
    let error = local().write("data/file", "1".into()).await.unwrap_err();
    assert_eq!(ErrorKind::of(&error), Some(ErrorKind::Configuration));
}
