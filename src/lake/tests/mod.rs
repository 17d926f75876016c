//! The commit loop and `expire`, against a scripted catalog and store.

mod put;
mod reader;
mod world;

use std::collections::VecDeque;
use std::time::Duration;

use futures::future::join_all;
use itertools::Itertools;
use proptest::collection::{vec, vec_deque};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use self::put::Put;
use self::reader::Reader;
use self::world::{Protocol, Reply, Rival, Script, SwapScript, World};
use super::commit::Committed;
use super::{Lake, unique_number};
use crate::error::{ErrorKind, describe};

const KEYS: i32 = 3;
const AT_ONCE: Option<Duration> = Some(Duration::ZERO);

#[derive(Clone, Debug)]
enum Step {
    /// One process puts these keys at the same time.
    Commit(Vec<i32>, Script),
    Expire(Script),
    Meanwhile(Rival),
    DaysPass,
}

fn rival() -> impl Strategy<Value = Rival> {
    prop_oneof![
        (0..KEYS).prop_map(Rival::Put),
        (0..KEYS).prop_map(Rival::PutAndExpire),
        select(vec![Rival::Expire, Rival::SetProperty, Rival::LateRequests]),
    ]
}

/// Which calls fail: a few of the first, or all from some point on, as for a process that was killed.
fn failures(calls: usize) -> impl Strategy<Value = VecDeque<bool>> {
    let for_good = (1..calls).prop_map(|sound| [vec![false; sound], vec![true; 999]].concat().into());
    prop_oneof![3 => vec_deque(prop::bool::weighted(0.15), 0..calls), 1 => for_good]
}

fn script() -> impl Strategy<Value = Script> {
    let rival = || option::weighted(0.3, rival());
    let reply = select(vec![Reply::Truth, Reply::Conflict, Reply::Refusal, Reply::Silence]);
    let swap = (rival(), 0..3usize, any::<bool>(), rival(), reply).prop_map(
        |(rival_before, arrivals, arrives_late, rival_after, reply)| SwapScript {
            rival_before,
            arrivals,
            arrives_late,
            rival_after,
            reply,
        },
    );
    (vec_deque(swap, 0..3), failures(4), failures(12)).prop_map(|(swaps, loads, store_calls)| Script {
        swaps,
        loads,
        store_calls,
    })
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (vec(0..KEYS, 1..3), script()).prop_map(|(keys, script)| Step::Commit(keys, script)),
        2 => script().prop_map(Step::Expire),
        1 => rival().prop_map(Step::Meanwhile),
        1 => Just(Step::DaysPass),
    ]
}

/// The caller stands still meanwhile.
fn in_another_process(world: &World, rival: Option<Rival>) {
    std::thread::scope(|scope| drop(scope.spawn(|| block_on(act_as_rival(world, rival)))));
}

async fn act_as_rival(world: &World, rival: Option<Rival>) {
    let lake = world.lake();
    match rival {
        Some(Rival::Put(key) | Rival::PutAndExpire(key)) => {
            put_all(world, &lake, &[key]).await.remove(0).1.unwrap();
        }
        Some(Rival::SetProperty) => {
            let value = unique_number().to_string();
            lake.update_properties(move |_| vec![("note".into(), value.clone())]).await.unwrap();
        }
        Some(Rival::LateRequests) => world.deliver_late_requests(),
        Some(Rival::Expire) | None => {}
    }
    if let Some(Rival::Expire | Rival::PutAndExpire(_)) = rival {
        expire_history(world, &lake).await.unwrap();
    }
}

async fn put_all(world: &World, lake: &Lake, keys: &[i32]) -> Vec<(Put, anyhow::Result<Committed>)> {
    let table = world.lake().load().await.unwrap();
    let mut puts = vec![];
    for &key in keys {
        puts.push(Put::prepare(&table, key).await.unwrap());
    }
    // With the turn taken, all are waiting before the first can start.
    let turn = lake.queue.turn.lock().await;
    let commits = join_all(puts.iter().map(|put| lake.commit(put.clone())));
    let (outcomes, ()) = tokio::join!(biased; commits, async { drop(turn) });
    puts.into_iter().zip(outcomes).collect()
}

async fn expire_history(world: &World, lake: &Lake) -> anyhow::Result<super::Expiry> {
    // Commits within one millisecond are stamped a little ahead.
    let ahead_ms = world.state().current.metadata.last_updated_ms() - chrono::Utc::now().timestamp_millis();
    std::thread::sleep(Duration::from_millis(ahead_ms.max(0) as u64));
    lake.expire(AT_ONCE, false).await
}

async fn take(world: &World, step: Step) {
    match step {
        Step::Commit(keys, script) => {
            for (put, outcome) in put_all(world, &world.scripted_lake(script), &keys).await {
                let times = world.state().committed.iter().filter(|summary| summary["file"] == put.file).count();
                match outcome.map_err(|error| describe(&error)) {
                    Ok(committed) => assert_eq!((times, committed.snapshot_id.is_some()), (1, true)),
                    Err(error) => assert!(times == 0 || error.contains("unknown"), "it was committed, but: {error}"),
                }
            }
        }
        Step::Expire(script) => {
            let error = expire_history(world, &world.scripted_lake(script)).await.err();
            assert_ne!(error.as_ref().and_then(ErrorKind::of), Some(ErrorKind::Corrupt), "{error:?}");
        }
        Step::Meanwhile(rival) => act_as_rival(world, Some(rival)).await,
        Step::DaysPass => world.let_days_pass(),
    }
}

async fn play(protocol: Protocol, steps: Vec<Step>) {
    let world = World::new(protocol).unwrap();
    let mut reader = Reader::default();
    for step in steps.into_iter().chain([Rival::Expire, Rival::LateRequests].map(Step::Meanwhile)) {
        take(&world, step).await;
        reader.check(&world.state());
    }

    // In the end nothing is left over. The commit moves the table past any file of an attempt that was never applied.
    take(&world, Step::Meanwhile(Rival::SetProperty)).await;
    world.let_days_pass();
    expire_history(&world, &world.lake()).await.unwrap();
    let state = world.state();
    assert_eq!(reader.check(&state), state.files.keys().cloned().collect());
}

fn config() -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(48, |cases| cases.parse().unwrap());
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn block_on(work: impl Future<Output = ()>) {
    tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(work);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn behind_a_pointer_the_table_stays_whole_and_every_report_is_true(steps in vec(step(), 1..7)) {
        block_on(play(Protocol::Pointer, steps));
    }

    #[test]
    fn behind_a_rest_catalog_the_table_stays_whole_and_every_report_is_true(steps in vec(step(), 1..7)) {
        block_on(play(Protocol::Rest, steps));
    }
}

#[tokio::test]
async fn waiting_changes_share_one_swap_and_each_has_its_own_snapshot() {
    let world = World::new(Protocol::Pointer).unwrap();
    let outcomes = put_all(&world, &world.lake(), &[0, 1, 2]).await;
    let ids = outcomes.into_iter().map(|(_, outcome)| outcome.unwrap().snapshot_id.unwrap()).collect_vec();
    let metadata = world.state().current.metadata.clone();
    assert_eq!(metadata.history().iter().map(|entry| entry.snapshot_id).collect_vec(), ids);
    assert_eq!(metadata.metadata_log().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_conflict_fails_only_its_own_change_and_leaves_none_of_its_files() {
    let world = World::new(Protocol::Pointer).unwrap();
    let beaten_by_a_rival = SwapScript {
        rival_before: Some(Rival::Put(1)),
        arrivals: 1,
        arrives_late: false,
        rival_after: None,
        reply: Reply::Truth,
    };
    let lake = world.scripted_lake(Script { swaps: [beaten_by_a_rival].into(), ..Script::default() });
    let outcomes = put_all(&world, &lake, &[0, 1, 2]).await;
    let kinds = outcomes.iter().map(|(_, outcome)| outcome.as_ref().err().and_then(ErrorKind::of)).collect_vec();
    assert_eq!(kinds, [None, Some(ErrorKind::Conflict), None]);
    let state = world.state();
    assert_eq!(Reader::default().check(&state), state.files.keys().cloned().collect());
}
