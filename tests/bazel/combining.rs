//! Combined tests under `bazel test`: shards, filters, arguments, the XML report and the checks.

use crate::fixture::{Bazel, assert_contains};
use crate::python::{ABSLTEST, UNITTEST, ran, ran_in_shards, test_file, write_build};
use crate::sandbox::Run;

const BUILD: &str = r#"
[py_library(name = file[:-3] + "_lib", srcs = [file]) for file in glob(["*_test.py"], exclude = ["device_test.py"])]

MIXED = [":plain_test_lib", ":absl_test_lib", ":alone_test_lib"]
combined_py_test(name = "whole", tests = MIXED, isolate = ["alone_test_lib"])
combined_py_test(name = "sharded", tests = MIXED, isolate = ["alone_test_lib"], shard_count = 3)
combined_py_test(name = "arguments", tests = [":flag_test_lib", ":absl_test_lib"], args = ["--word=given"])
combined_py_test(name = "failing", tests = MIXED + [":failing_test_lib"], isolate = [":failing_test_lib"], tags = ["manual"])
combined_py_test(name = "tagged", tests = ["plain_test.py", "absl_test.py"], tags = ["no-cache"], preload = ["absl.flags"])

tf_xla_py_test(name = "device_test", srcs = ["device_test.py"])
tf_xla_combined_py_test(name = "xla", tests = [":device_test_lib", ":absl_test_lib"], runner = "absl.testing.absltest")

combined_py_test(name = "shadowed", tests = MIXED[:2], style = "star", tags = ["manual"])
combined_py_test(name = "allowed", tests = MIXED[:2], style = "star", allow = ["shadowed-class"])
combined_py_test(name = "warned", tests = [":set_up_test_lib"], style = "star")
combined_py_test(name = "strict", tests = [":set_up_test_lib"], style = "star", strict = True, tags = ["manual"])
"#;

/// A test that prints the value of the first of the flags it defines.
fn flag_test(names: &[&str]) -> String {
    format!(
        "from absl import flags\n{ABSLTEST}\n\
         for name in {names:?}: flags.DEFINE_string(name, None, '')\n\
         class FlagTest(runner.TestCase):\n    def test_flag(self): print('<%s>' % flags.FLAGS.{})\n\
         if __name__ == '__main__':\n    runner.main()\n",
        names[0]
    )
}

fn write_workspace(bazel: &Bazel) {
    write_build(bazel, "combine", BUILD);
    for (name, text) in [
        ("plain", test_file(UNITTEST, &["a", "b", "c"])),
        ("absl", test_file(ABSLTEST, &["d", "e"])),
        ("alone", test_file(UNITTEST, &["f", "g"])),
        (
            "failing",
            test_file(UNITTEST, &["h"]).replace("print('<h>')", "self.fail()"),
        ),
        (
            "set_up",
            test_file(UNITTEST, &["i"]).replace(
                "runner.main()",
                "import os; os.environ['A'] = ''; runner.main()",
            ),
        ),
        ("flag", flag_test(&["word"])),
        ("device", flag_test(&["test_device", "types"])),
    ] {
        bazel
            .sandbox
            .write(&format!("combine/{name}_test.py"), text);
    }
}

/// The cases in a test's XML report, each followed by `!` if it failed.
fn report(bazel: &Bazel, test: &str) -> String {
    let script = "import sys, xml.etree.ElementTree as xml
cases = xml.parse(sys.argv[1]).iter('testcase')
print(*sorted(case.get('name') + '!' * len(case.findall('failure')) for case in cases), end='')";
    let path = format!("bazel-testlogs/combine/{test}/test.xml");
    Run::of(bazel.sandbox.command("python3").args(["-c", script, &path])).success()
}

pub fn check(bazel: &Bazel) {
    write_workspace(bazel);
    let everything = bazel.run(&["test", "//combine:all"]);
    assert_contains(&everything.stderr, "combine/set_up_test.py");
    everything.success();
    let all = ["a", "b", "c", "d", "e", "f", "g"];
    assert_eq!(ran(bazel, "combine/whole"), all);
    assert_eq!(
        report(bazel, "whole"),
        "test_a test_b test_c test_d test_e test_f test_g"
    );
    assert_eq!(ran_in_shards(bazel, "combine/sharded", 3), all);
    assert_eq!(ran(bazel, "combine/arguments"), ["d", "e", "given"]);
    assert_eq!(ran(bazel, "combine/device_test_cpu"), ["XLA_CPU"]);
    assert_eq!(ran(bazel, "combine/device_test_gpu"), ["XLA_GPU"]);
    assert_eq!(ran(bazel, "combine/tagged"), ["a", "b", "c", "d", "e"]);
    assert_eq!(ran(bazel, "combine/xla_cpu"), ["XLA_CPU", "d", "e"]);
    assert_eq!(ran(bazel, "combine/xla_gpu"), ["XLA_GPU", "d", "e"]);
    assert_eq!(ran(bazel, "combine/allowed"), ["d", "e"]);

    for word in ["b", "f"] {
        bazel
            .run(&[
                "test",
                "//combine:whole",
                &format!("--test_filter=SameTest.test_{word}"),
            ])
            .success();
        assert_eq!(ran(bazel, "combine/whole"), [word]);
    }
    bazel
        .run(&[
            "test",
            "//combine:arguments",
            "--test_arg=--word=overridden",
        ])
        .success();
    assert_eq!(ran(bazel, "combine/arguments"), ["d", "e", "overridden"]);

    bazel
        .run(&["test", "//combine:whole", "--test_filter=NoSuchTest"])
        .success();
    assert_contains(
        &bazel.run(&["test", "//combine:failing"]).stdout,
        "1 fails locally",
    );
    assert_eq!(
        report(bazel, "failing"),
        "test_a test_b test_c test_d test_e test_f test_g test_h!"
    );

    assert_contains(
        &bazel.run(&["build", "//combine:shadowed"]).failure(),
        "shadowed-class",
    );
    assert_contains(
        &bazel.run(&["build", "//combine:strict"]).failure(),
        "combine/set_up_test.py",
    );
}
