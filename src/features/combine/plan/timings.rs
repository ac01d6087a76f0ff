//! How long tests took, from the test.xml files under `bazel-testlogs`.

use std::collections::BTreeMap;
use std::sync::Mutex;

use camino::{Utf8Path, Utf8PathBuf};
use quick_xml::events::{BytesStart, Event};

use crate::base::diagnostic::{Diagnostic, Result, some_of};
use crate::base::label::Label;
use crate::base::paths::Slashed;

const REPORT: &str = "test.xml";
/// The elements that may have a `time`. Those of one kind add up to that of the whole run.
const TIMED_ELEMENTS: [&str; 3] = ["testsuites", "testsuite", "testcase"];

/// A folder that is laid out as `bazel-testlogs` is.
pub(crate) struct Timings {
    folder: Utf8PathBuf,
    /// The tests that were asked for and have no report, or an unreadable one and the fault.
    missing: Mutex<BTreeMap<Label, Option<Diagnostic>>>,
}

/// Which part of a test a report is of, from a folder's name such as `shard_1_of_4_run_2_of_3`.
struct Shard {
    number: u32,
    total: u32,
}

impl Timings {
    pub(crate) fn open(folder: &Utf8Path) -> Result<Self> {
        folder.read_dir_utf8().map_err(|error| {
            let message = format!("cannot read the timings in `{folder}`: {}", error.kind());
            Diagnostic::error(message)
                .help("run the tests with Bazel first, and name its `bazel-testlogs`")
        })?;
        Ok(Self {
            folder: folder.to_owned(),
            missing: Mutex::default(),
        })
    }

    /// The time of all the shards of a test together.
    pub(super) fn seconds_of(&self, test: &Label) -> Option<u32> {
        let outcome = longest_run(&self.folder.child(test.path()));
        if let Ok(Some(seconds)) = outcome {
            return Some(seconds);
        }
        let mut missing = self.missing.lock().unwrap();
        missing.insert(test.clone(), outcome.err());
        None
    }

    /// Says which tests were planned without a time.
    pub(crate) fn warnings(&self) -> Vec<Diagnostic> {
        let missing = self.missing.lock().unwrap();
        let mut warnings: Vec<Diagnostic> = missing.values().flatten().cloned().collect();
        if !missing.is_empty() {
            let tests = some_of(missing.keys());
            let warning = Diagnostic::warning(format!("`{}` has no time for {tests}", self.folder));
            warnings.push(warning.note("a test without a time keeps the whole of its time limit"));
        }
        warnings
    }
}

/// The seconds of a test's slowest whole run. Bazel keeps the reports of earlier runs that had
/// other numbers of shards.
fn longest_run(folder: &Utf8Path) -> Result<Option<u32>> {
    let mut reports = vec![(Shard::ONLY, folder.child(REPORT))];
    for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
        reports.extend(
            Shard::named(entry.file_name())
                .map(|it| (it, folder.child(entry.file_name()).child(REPORT))),
        );
    }
    let mut by_total: BTreeMap<u32, BTreeMap<u32, u32>> = BTreeMap::new();
    for (shard, report) in reports.iter().filter(|(_, report)| report.is_file()) {
        let fault = |cause: String| Diagnostic::warning(format!("cannot read `{report}`: {cause}"));
        let bytes = std::fs::read(report).map_err(|error| fault(error.to_string()))?;
        let seconds = seconds_in_report(&bytes).map_err(fault)?;
        let shards = by_total.entry(shard.total).or_default();
        let slowest = shards.entry(shard.number).or_default();
        *slowest = seconds.max(*slowest);
    }
    by_total.retain(|total, shards| shards.keys().copied().eq(1..=*total));
    let sum = |shards: &BTreeMap<u32, u32>| shards.values().copied().fold(0, u32::saturating_add);
    Ok(by_total.values().map(sum).max())
}

impl Shard {
    const ONLY: Self = Self {
        number: 1,
        total: 1,
    };

    fn named(folder: &str) -> Option<Self> {
        match folder.split('_').collect::<Vec<_>>()[..] {
            ["run", _, "of", _] => Some(Self::ONLY),
            ["shard", number, "of", total] | ["shard", number, "of", total, "run", _, "of", _] => {
                Some(Self {
                    number: number.parse().ok()?,
                    total: total.parse().ok()?,
                })
            }
            _ => None,
        }
    }
}

/// How long the run took that a test.xml describes, rounded up.
pub(crate) fn seconds_in_report(xml: &[u8]) -> Result<u32, String> {
    let text = String::from_utf8_lossy(xml);
    let mut reader = quick_xml::Reader::from_str(&text);
    let mut sums = [None; TIMED_ELEMENTS.len()];
    let mut open_elements = 0_usize;
    loop {
        let event = reader.read_event().map_err(|error| error.to_string())?;
        match &event {
            Event::Start(_) => open_elements += 1,
            Event::End(_) => open_elements -= 1,
            Event::Eof if open_elements > 0 => return Err("it is cut short".to_owned()),
            Event::Eof => break,
            _ => {}
        }
        if let Event::Start(element) | Event::Empty(element) = &event
            && let Some((kind, seconds)) = time_of(element)
        {
            *sums[kind].get_or_insert(0.0) += seconds;
        }
    }
    let longest = sums.into_iter().flatten().reduce(f64::max);
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the cast saturates, which is what is wanted"
    )]
    longest
        .map(|seconds| seconds.ceil() as u32)
        .ok_or("it holds no time".to_owned())
}

/// The position of the element among `TIMED_ELEMENTS`, and its time.
fn time_of(element: &BytesStart) -> Option<(usize, f64)> {
    let kind = TIMED_ELEMENTS
        .iter()
        .position(|it| it.as_bytes() == element.name().as_ref())?;
    let time = element.try_get_attribute("time").ok()??;
    let seconds: f64 = str::from_utf8(&time.value).ok()?.parse().ok()?;
    (seconds >= 0.0).then_some((kind, seconds))
}
