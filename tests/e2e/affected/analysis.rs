//! What only analysis reads: registered toolchains, flags, aspects and transitions.

use super::{assert_edits, workspace};

const RULES: &str = r#"
def _nothing(*args):
    pass

_checker = aspect(_nothing, attrs = {"_tool": attr.label(default = "//tools:checker")})
checked = rule(_nothing, attrs = {"deps": attr.label_list(aspects = [_checker])})

def _to_flavour(settings, attr):
    return {"//flags:library": "//%s:library" % attr.flavour}

_flavoured = transition(implementation = _to_flavour, inputs = [], outputs = ["//flags:library"])
flavoured = rule(_nothing, cfg = _flavoured, attrs = {"flavour": attr.string()})
"#;
const FLAGS: &str = "label_flag(name = 'library', build_setting_default = ':usual')
alias(name = 'short', actual = ':library')
filegroup(name = 'usual')
filegroup(name = 'other', srcs = ['other.txt'])
filegroup(name = 'switch')
";

#[test]
fn a_registered_toolchain_that_breaks_stops_every_test() {
    let build = "toolchain_type(name = 'type')
toolchain(name = 'one', toolchain_type = ':type', toolchain = ':tool', target_settings = ['//when'])
filegroup(name = 'tool')
";
    let checkout = workspace(
        &[
            ("MODULE.bazel", "register_toolchains('//tc:all')\n"),
            ("tc/BUILD", build),
            (
                "when/BUILD",
                "config_setting(name = 'when', values = {'cpu': 'k8'})",
            ),
        ],
        &[],
    );
    assert_edits(
        &checkout,
        &[
            ("sed -i s/k8/arm/ when/BUILD", ""),
            ("rm tc/BUILD", "*"),
            ("rm when/BUILD", "*"),
            ("sed -i \"s/':type'/':typo'/\" tc/BUILD", "*"),
            (
                "echo \"register_toolchains('//tc:two')\" >> MODULE.bazel",
                "*",
            ),
            (
                "echo \"register_toolchains('//tc:tool')\" >> MODULE.bazel",
                "*",
            ),
            (
                "echo \"register_toolchains('//nowhere:all')\" >> MODULE.bazel",
                "*",
            ),
        ],
    );
}

#[test]
fn a_flag_may_be_a_switch_or_be_set_through_an_alias() {
    let checkout = workspace(
        &[
            (
                ".bazelrc",
                "build --//flags:short=//flags:other --no//flags:switch",
            ),
            ("flags/BUILD", FLAGS),
            ("flags/other.txt", ""),
        ],
        &[("user", "//flags:library")],
    );
    assert_edits(
        &checkout,
        &[
            ("echo x > flags/other.txt", "user"),
            ("sed -i /switch/d flags/BUILD", "*"),
            ("sed -i /^label_flag/d flags/BUILD", "*"),
        ],
    );
}

#[test]
fn an_aspect_needs_to_see_its_tool_and_a_transition_may_compute_any_label() {
    let checkout = workspace(
        &[
            ("rules/BUILD", ""),
            ("rules/defs.bzl", RULES),
            (
                "tools/BUILD",
                "filegroup(name = 'checker', visibility = ['//rules:__pkg__'])",
            ),
            ("flags/BUILD", FLAGS),
            (
                "sweet/BUILD",
                "filegroup(name = 'library', srcs = ['a.txt'])",
            ),
            ("sweet/a.txt", ""),
            (
                "app/BUILD",
                "load('//rules:defs.bzl', 'checked', 'flavoured')
filegroup(name = 'plain')
checked(name = 'checked', deps = [':plain'])
flavoured(name = 'flavoured', flavour = 'sweet')",
            ),
        ],
        &[
            ("checked", "//app:checked"),
            ("flavoured", "//app:flavoured"),
        ],
    );
    assert_edits(
        &checkout,
        &[
            ("echo x > sweet/a.txt", "flavoured"),
            ("sed -i s/rules:/sweet:/ tools/BUILD", "checked flavoured"),
        ],
    );
}

#[test]
fn a_label_that_a_rule_gets_through_an_unknown_counts() {
    let rules = "load('@far//:defs.bzl', 'TYPES', 'linter', 'tool')
def _nothing(ctx):
    pass
linted = rule(_nothing, attrs = {'deps': attr.label_list(aspects = [linter(config = '//tools:config')])})
tooled = rule(_nothing, attrs = {'_tool': attr.label(default = tool('//tools:tool'))})
typed = rule(_nothing, toolchains = TYPES + ['//tools:type'])
";
    let tools = "filegroup(name = 'config', srcs = ['config.txt'])
filegroup(name = 'tool', srcs = ['tool.txt'])
toolchain_type(name = 'type')
filegroup(name = 'compiler', srcs = ['compiler.txt'])
toolchain(name = 'one', toolchain_type = ':type', toolchain = ':compiler')";
    let app = "load(':defs.bzl', 'linted', 'tooled', 'typed')
linted(name = 'linted')\ntooled(name = 'tooled')\ntyped(name = 'typed')";
    let checkout = workspace(
        &[
            ("MODULE.bazel", "bazel_dep(name = 'far', version = '1')"),
            ("app/defs.bzl", rules),
            ("app/BUILD", app),
            ("tools/BUILD", tools),
        ],
        &[
            ("linted", "//app:linted"),
            ("tooled", "//app:tooled"),
            ("typed", "//app:typed"),
        ],
    );
    assert_edits(
        &checkout,
        &[
            ("touch tools/config.txt", "linted"),
            ("touch tools/tool.txt", "tooled"),
            ("touch tools/compiler.txt", "typed"),
        ],
    );
}
