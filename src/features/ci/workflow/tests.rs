//! The forms that workflows take.

use proptest::prelude::*;
use serde_json::json;

use super::*;

/// `A b`, which declares a pool and a container, and `C`, which declares neither.
fn builds() -> Builds {
    let build = |name: &str, place: Option<&str>| {
        let fields = json!({
            "name": name, "pool": place, "container": place, "groups": [name], "aliases": [format!("kokoro/{name}")],
            "subcommand": "test", "prefetch": true, "target_patterns": [], "configs": [], "build_tag_filters": [],
            "test_tag_filters": [], "flags": [], "startup_flags": [], "setup_commands": [],
        });
        serde_json::from_value(fields).unwrap()
    };
    Builds::new(
        vec![build("A b", Some("x")), build("C", None)],
        "ci.bzl",
        String::new(),
    )
    .unwrap()
}

/// The findings as `LINE: MESSAGE`, where only `A b` needs a job.
fn findings(files: &[&str]) -> Vec<String> {
    let builds = builds();
    let files: Vec<_> = files
        .iter()
        .enumerate()
        .map(|(n, text)| (format!("{n}.yml"), (*text).to_owned()))
        .collect();
    let found = check(&builds, &[&builds.all()[0]], &files).findings;
    found
        .iter()
        .map(|finding| {
            format!(
                "{}: {}",
                finding.location().unwrap().line,
                finding.message()
            )
        })
        .collect()
}

/// A job in the right place for `A b`, with further keys and one script.
fn job(keys: &str, script: &str) -> String {
    let script = script.replace('\n', "\n          ");
    format!(
        "jobs:\n  j:\n    runs-on: x\n    container: x\n    {keys}\n    steps:\n      - run: |\n          {script}\n"
    )
}

const NOT_RUN: &str = "1: no job runs build `A b`";

#[test]
fn recognises_the_ways_to_start_a_build() {
    for (keys, script) in [
        ("", "bzlgen ci run 'A b'"),
        ("", "bzlgen ci run 2>&1 > log A_b"),
        (
            "",
            "cd x && \"$HOME/bin/bzlgen\" ci --file ci.bzl run \\\n  --attempts 2 a_b 2>&1 | tee log",
        ),
        (
            "",
            "bazel run @bzlgen -- ci run --build \"A b_github_actions\"",
        ),
        (
            "",
            "if true; then python \"$GITHUB_WORKSPACE\"\\\\ci\\\\build.py --build=A_B; fi",
        ),
        ("", "./ci.sh --build='A b_github_actions'"),
        ("env: {KOKORO_JOB_NAME: kokoro/A b}", "ci/build.py"),
        ("env: {KOKORO_JOB_NAME: kokoro/A b}", "bzlgen ci run"),
        (
            "env: {N: A}",
            "bzlgen ci run \"${N} b\"\nbzlgen ci run \"$env:N b\"\nbzlgen ci run '${{ env.N }} b'",
        ),
        (
            "strategy: {matrix: {p: [A], q: [b]}}",
            "bzlgen ci run '${{matrix.p}} ${{ matrix['q'] }}'",
        ),
        (
            "strategy: {matrix: {include: [{n: A b}, {n: C}]}}",
            "bzlgen ci run '${{ matrix.n }}'",
        ),
        (
            "strategy: {matrix: {o: [1], include: [{o: 1, n: A b}]}}",
            "bzlgen ci run '${{ matrix.n }}'",
        ),
        (
            "strategy: {matrix: {n: [A b, D], exclude: [{n: D}]}}",
            "bzlgen ci run '${{ matrix.n }}'",
        ),
        (
            "strategy: {matrix: {n: \"${{ fromJSON('[\\\"A b\\\"]') }}\"}}",
            "bzlgen ci run '${{ matrix.n }}'",
        ),
        (
            "strategy: {matrix: {job_info: [{name: A b}]}}",
            "./own-script",
        ),
    ] {
        assert_eq!(findings(&[&job(keys, script)]), [""; 0], "{keys} {script}");
    }
}

#[test]
fn a_mention_is_not_a_run() {
    for script in [
        "# bzlgen ci run a_b",
        "echo bzlgen ci run a_b",
        "bzlgen ci run a_b --dry-run",
        "npm ci run",
        "build.py -j4",
    ] {
        assert_eq!(findings(&[&job("", script)]), [NOT_RUN], "{script}");
    }
}

#[test]
fn says_when_it_cannot_tell() {
    let found = findings(&[&job("", "true\nbzlgen ci run \"${{ inputs.build }}\"")]);
    assert_eq!(
        found,
        [
            "9: which build job `j` runs is known only when it runs",
            NOT_RUN
        ]
    );
    let builds = builds();
    let file = ("a.yml".to_owned(), job("", "bzlgen ci run \"$(cat name)\""));
    assert!(
        !check(&builds, &[&builds.all()[0]], &[file])
            .findings
            .iter()
            .any(Diagnostic::is_error)
    );
}

#[test]
fn finds_every_kind_of_empty_matrix() {
    for matrix in [
        "",
        "{}",
        "{a: []}",
        "{a: [1], b: }",
        "{include: []}",
        "{a: [1], exclude: [{a: 1}]}",
    ] {
        let found = findings(&[&job(&format!("strategy: {{matrix: {matrix} }}"), "true")]);
        assert_eq!(
            found[0], "5: the matrix of job `j` is empty, so GitHub refuses the workflow",
            "{matrix}"
        );
    }
}

#[test]
fn follows_a_generated_matrix() {
    let workflow = |group: &str| {
        job(
            "strategy: {matrix: {include: '${{ fromJson(needs.plan.outputs.o) }}'}}",
            "bzlgen ci run '${{ matrix.name }}'",
        ) + "  plan:\n    outputs: {o: '${{ steps.s.outputs.k }}'}\n    steps:\n      - id: s\n        run: |\n"
            + "          echo \"other=$(bzlgen ci matrix)\" >> $GITHUB_OUTPUT\n"
            + &format!(
                "          echo \"k=$(bzlgen ci matrix --group \"{group}\")\" >> $GITHUB_OUTPUT\n"
            )
    };
    assert_eq!(findings(&[&workflow("A b")]), [""; 0]);
    assert_eq!(findings(&[&workflow("C")]), [NOT_RUN]);
    assert!(findings(&[&workflow("D")])[0].starts_with("15: group `D` is empty"));
}

#[test]
fn follows_a_called_workflow() {
    let reusable = job("", "bzlgen ci run '${{ inputs.build }}'");
    let caller = |name| {
        format!("jobs:\n  c:\n    uses: ./.github/workflows/1.yml\n    with: {{build: {name}}}")
    };
    assert_eq!(findings(&[&caller("A b"), &reusable]), [""; 0]);
    assert_eq!(
        findings(&[&caller("D"), &reusable]),
        ["4: job `j`: ci.bzl declares no build `D`", NOT_RUN]
    );
}

#[test]
fn compares_the_place_in_each_of_its_spellings() {
    let placed = |place: &str, flag| {
        findings(&[&format!(
            "jobs: {{j: {{{place}, steps: [run: bzlgen ci run a_b {flag}]}}}}"
        )])
    };
    assert_eq!(
        placed("runs-on: [self-hosted, x], container: {image: x}", ""),
        [""; 0]
    );
    assert_eq!(
        placed("runs-on: {group: g, labels: x}", "--container"),
        [""; 0]
    );
    assert_eq!(
        placed(
            "runs-on: '${{ vars.POOL }}', container: 'y:${{ vars.TAG }}'",
            ""
        ),
        [""; 0]
    );
    assert_eq!(
        placed("runs-on: [y, z]", ""),
        [
            "1: job `j` has no container, but build `A b` declares `x`",
            "1: job `j` has pool `y, z`, but build `A b` declares `x`"
        ]
    );
}

#[test]
fn finds_bare_branch_names() {
    for (condition, is_bare) in [
        ("github.ref == 'main'", true),
        ("${{ always() && 'release/1'!=github.ref }}", true),
        ("startsWith(github.ref, 'v')", true),
        ("test \"${{ github.ref }}\" = \"main\"", true),
        (
            "github.ref == 'refs/heads/main' || github.ref_name == 'main' || 'main' == github.ref_name",
            false,
        ),
        (
            "startsWith(github.ref, 'refs/tags') || endsWith(github.ref, 'main') || github.ref != ''",
            false,
        ),
        ("github.ref == format('refs/heads/{0}', 'main')", false),
    ] {
        let found = findings(&[&job(
            &format!("if: >\n      {condition}"),
            "bzlgen ci run a_b",
        )]);
        assert_eq!(
            found
                .iter()
                .filter(|it| it.starts_with("6: `github.ref`"))
                .count(),
            usize::from(is_bare),
            "{condition}"
        );
    }
}

#[test]
fn names_what_is_not_a_workflow() {
    assert!(findings(&["jobs:\n  a: [\n"])[0].contains("invalid YAML"));
    assert!(findings(&["name: x"])[0].contains("has no `jobs`"));
}

const EXAMPLE: &str = include_str!("../../../../examples/ci/.github/workflows/ci.yml");

fn pieces(list: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec(
        prop::sample::select(list.split('~').collect::<Vec<_>>()),
        0..12,
    )
    .prop_map(|it| it.concat())
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn a_damaged_workflow_reads_the_same_with_either_line_ending(
        start in 0..EXAMPLE.len(),
        length in 0..40_usize,
        damage in pieces("é~\n~  ~: ~- ~[~]~{~}~'~\"~&a ~*a~${{~}}~#~|~null"),
    ) {
        let text = [&EXAMPLE[..start], &damage, &EXAMPLE[(start + length).min(EXAMPLE.len())..]].concat();
        prop_assert_eq!(findings(&[&text]), findings(&[&text.replace('\n', "\r\n")]));
    }

    #[test]
    fn no_line_of_a_script_hides_the_next(
        line in pieces("bzlgen ci run ~--build=~é~ ~$~$(~)~${~}~${{ matrix.a~ }}~'~\"~\\ ~;~#~github.ref~=="),
    ) {
        let found = findings(&[&job("", &format!("true {line}\nbzlgen ci run a_b"))]);
        prop_assert!(!found.iter().any(|finding| finding == NOT_RUN), "{found:?}");
    }
}

#[test]
fn takes_any_number_of_aliases_and_follows_its_own_repository() {
    let others: Vec<_> = (0..150)
        .map(|number| format!("  j{number}: {{runs-on: *pool}}\n"))
        .collect();
    let others = others.concat();
    let caller = format!(
        "jobs:\n  a: {{runs-on: &pool x, uses: $/.github/workflows/1.yml, with: {{build: A b}}}}\n{others}"
    );
    assert_eq!(
        findings(&[&caller, &job("", "bzlgen ci run '${{ inputs.build }}'")]),
        [""; 0]
    );
}

#[test]
fn a_matrix_must_give_each_job_a_runner() {
    let is_null = |runner: &str, matrix: &str| {
        let text = format!(
            "jobs:\n  j:\n    runs-on: ${{{{ {runner} }}}}\n    strategy:\n      matrix: {matrix}\n"
        );
        findings_of_check(&text, "null-runner") > 0
    };
    assert!(is_null("matrix.os", "{system: [a]}"));
    assert!(is_null(
        "matrix.os",
        "{os: [a], include: [{os: b}, {os: null}]}"
    ));
    assert!(is_null(
        "matrix.os",
        "{n: [1, 2], include: [{n: 1, os: a}]}"
    ));
    assert!(!is_null("matrix.os", "{n: [1, 2], include: [{os: a}]}"));
    assert!(!is_null("matrix.os || 'a'", "{n: [1]}"));
    assert!(!is_null(
        "matrix.os",
        "{n: [1], include: '${{ fromJSON(vars.MORE) }}'}"
    ));
}

#[test]
fn a_runner_may_be_null_in_a_list_or_for_want_of_a_matrix() {
    let strategy = "\n    strategy: {matrix: {n: [1]}}";
    for (runners, strategy, count) in [
        ("['${{ matrix.os }}']", strategy, 1),
        ("{labels: '${{ matrix.os }}'}", strategy, 1),
        ("{group: big, labels: '${{ matrix.os }}'}", strategy, 0),
        ("${{ matrix.os }}", "", 1),
        (
            "${{ matrix.os }}",
            "\n    strategy: ${{ fromJSON(vars.ALL) }}",
            0,
        ),
    ] {
        let text = format!("jobs:\n  j:\n    runs-on: {runners}{strategy}\n");
        assert_eq!(findings_of_check(&text, "null-runner"), count, "{text}");
    }
}

fn findings_of_check(text: &str, name: &str) -> usize {
    let found = check(&builds(), &[], &[("w.yml".to_owned(), text.to_owned())]).findings;
    found.iter().filter(|it| it.check() == Some(name)).count()
}
