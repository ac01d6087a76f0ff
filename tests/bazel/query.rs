//! What `query` shows of Bazel's own rules. Bazel 7 has the most of them.

use serde_json::Value;

use crate::fixture::{Bazel, Mode};
use crate::sandbox::Sandbox;

const BUILD: &str = r#"
licenses(["notice"])

cc_library(name = "lib", srcs = ["lib.cc"], copts = select({":opt": ["-O2"], "//conditions:default": []}))
cc_binary(name = "tool", deps = [":lib"])
cc_test(name = "lib_test", deps = [":lib"], size = "small")
cc_test(name = "static_test", linkstatic = True)
proto_library(name = "message", srcs = ["message.proto"])
cc_proto_library(name = "message_cc", deps = [":message"])
java_library(name = "jar", srcs = ["A.java"])
py_test(name = "script_test", srcs = ["script_test.py"])
sh_test(name = "shell_test", srcs = ["shell_test.sh"])
config_setting(name = "opt", values = {"compilation_mode": "opt"})
test_suite(name = "suite")
"#;

#[test]
fn native_rules_have_every_field_that_bazel_gives_them() {
    let sandbox = Sandbox::new(&[("WORKSPACE", ""), ("BUILD", BUILD)]);
    let bazel = Bazel::plain(Mode::Workspace7, sandbox);
    let both = |flags: &[&str]| {
        let command = [&["query", "//:*"], flags].concat();
        let own = [
            &command[..],
            &["--bazel-version=7.7.1", "--noenable_bzlmod"],
        ]
        .concat();
        [
            bazel.run(&command).success(),
            bazel.sandbox.bzlgen(&own).success(),
        ]
    };

    let [expected, actual] = both(&["--output=xml", "--xml:default_values"]);
    assert_eq!(expected, actual);
    let parsed = |text: String| -> Vec<Value> {
        let lines = text.lines().map(serde_json::from_str);
        lines.map(Result::unwrap).collect()
    };
    let [expected, actual] = both(&["--output=streamed_jsonproto"]).map(parsed);
    assert_eq!(expected, actual);
}
