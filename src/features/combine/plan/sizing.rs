//! How many shards a group gets, and how much time each has.

use crate::base::diagnostic::{Diagnostic, Result};
use crate::features::combine::table::MOST_SHARDS;
use crate::model::{AttrValue, Rule, TIMEOUTS};
use crate::workspace::Workspace;

/// A test that was not timed is expected to use this fraction of its limit.
const TESTS_IN_A_LIMIT: u32 = 8;
/// A test that was timed may take this many times as long on a busy machine.
const HEADROOM: u32 = 3;
/// A runner's report leaves out the time that the process takes to start.
const START_SECONDS: u32 = 2;

/// The seconds that Bazel gives a test, for each of `TIMEOUTS`.
#[derive(Clone, Copy)]
pub(super) struct TimeLimits {
    seconds: [u32; 4],
    /// Whether .bazelrc selects tests by their timeout, so that a longer one might skip them.
    pub(super) is_filtered: bool,
}

impl TimeLimits {
    /// Reads the limits, which are Bazel's own unless .bazelrc sets `--test_timeout`.
    pub(super) fn of(workspace: &Workspace) -> Result<Self> {
        let mut flags = workspace.rc.valued_flags().into_iter();
        let mut limits = Self {
            seconds: [60, 300, 900, 3600],
            is_filtered: flags.any(|(name, _)| name == "test_timeout_filters"),
        };
        let Some(flag) = workspace.invocation.value("test_timeout") else {
            return Ok(limits);
        };
        let given: Option<Vec<i32>> = flag.split(',').map(|it| it.trim().parse().ok()).collect();
        let Some(given) = given.filter(|it| matches!(it.len(), 1 | 4)) else {
            let message = format!("`--test_timeout={flag}` in .bazelrc needs one number or four");
            return Err(Diagnostic::error(message));
        };
        for (limit, seconds) in limits.seconds.iter_mut().zip(given.into_iter().cycle()) {
            // Bazel keeps its default for any other value.
            if seconds > 0 {
                *limit = seconds.unsigned_abs();
            }
        }
        Ok(limits)
    }
}

/// How long a test takes. A sharded test has one slice for each shard, and the times are those of
/// one slice, in seconds.
#[derive(Clone, Copy)]
pub(super) struct Duration {
    pub(super) slices: u32,
    pub(super) expected: u32,
    pub(super) is_measured: bool,
    /// The time that a slice must be given before it counts as hanging.
    allowed: u32,
    /// How much work a shard that runs the test should be expected to do.
    full_shard: u32,
    /// The position of the test's timeout among `TIMEOUTS`.
    timeout: usize,
}

impl Duration {
    /// `measured` is the time of all its shards together.
    pub(super) fn of(test: &Rule, limits: TimeLimits, measured: Option<u32>) -> Self {
        let slices = match test.attr("shard_count") {
            Some(AttrValue::Int(count)) => u32::try_from(*count).unwrap_or(1).clamp(1, MOST_SHARDS),
            _ => 1,
        };
        let timeout = TIMEOUTS.iter().position(|it| *it == test.timeout());
        let timeout = timeout.unwrap_or_default();
        let limit = limits.seconds[timeout];
        let untimed = Self {
            slices,
            expected: (limit / TESTS_IN_A_LIMIT).max(1),
            is_measured: false,
            allowed: limit,
            full_shard: limit,
            timeout,
        };
        measured.map_or(untimed, |seconds| {
            let expected = seconds.div_ceil(slices).clamp(1, limit);
            let on_busy_machine = expected.saturating_mul(HEADROOM);
            Self {
                expected,
                is_measured: true,
                allowed: on_busy_machine.saturating_add(START_SECONDS).min(limit),
                full_shard: expected.max(limit / 2),
                ..untimed
            }
        })
    }

    /// The expected time of all slices together, which is the test's entry in `member_seconds`.
    pub(super) fn expected_in_all(self) -> u32 {
        self.expected.saturating_mul(self.slices)
    }
}

/// The `shard_count` and `timeout` of a combined test.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) shards: u32,
    pub(super) timeout: &'static str,
}

/// The sums over the slices in one shard.
#[derive(Clone, Copy, Default)]
struct Load {
    expected: u64,
    allowed: u64,
}

/// The fewest shards that are not overfull, and the shortest timeout that gives each member its
/// time. `None` if Bazel's largest number of shards is too small.
pub(super) fn size(members: &[Duration], limits: TimeLimits) -> Option<Size> {
    let full_shard = members.iter().map(|it| u64::from(it.full_shard)).max()?;
    let fewest_shards = members.iter().map(|it| it.slices).max()?;
    let least_timeout = members.iter().map(|it| it.timeout).max()?;
    let most_timeout = if limits.is_filtered {
        least_timeout
    } else {
        TIMEOUTS.len() - 1
    };
    (fewest_shards..=MOST_SHARDS).find_map(|shards| {
        let loads = deal(members, shards);
        let is_enough = |timeout: &usize| {
            (loads.iter()).all(|load| load.allowed <= u64::from(limits.seconds[*timeout]))
        };
        let timeout = TIMEOUTS[(least_timeout..=most_timeout).find(is_enough)?];
        let has_room = loads.iter().all(|load| load.expected <= full_shard);
        has_room.then_some(Size { shards, timeout })
    })
}

/// Divides the slices as the combined test will: each, longest first, to the lightest shard.
fn deal(members: &[Duration], shards: u32) -> Vec<Load> {
    let mut loads = vec![Load::default(); shards as usize];
    let mut members = members.to_vec();
    members.sort_by_key(|member| std::cmp::Reverse(member.expected));
    for member in members {
        for _ in 0..member.slices {
            if let Some(lightest) = loads.iter_mut().min_by_key(|load| load.expected) {
                lightest.expected += u64::from(member.expected);
                lightest.allowed += u64::from(member.allowed);
            }
        }
    }
    loads
}
