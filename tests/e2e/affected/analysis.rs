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

#[test]
fn a_broken_condition_of_a_registered_toolchain_stops_every_test() {
    let conditions = "package(default_visibility = ['//visibility:public'])
constraint_setting(name = 'setting')
config_setting(name = 'on', constraint_values = [':value'])
constraint_value(name = 'value', constraint_setting = ':setting')
";
    let build = "toolchain_type(name = 'type')
toolchain(name = 'one', toolchain_type = ':type', toolchain = ':tool', target_settings = ['//when:on'],
    exec_compatible_with = ['//when:value'])";
    let module = "use_repo_rule('//:make.bzl', 'make')(name = 'hub')
register_toolchains('//tc:all', '@hub//:all')";
    let checkout = workspace(
        &[
            ("MODULE.bazel", module),
            ("BUILD", ""),
            (
                "make.bzl",
                "make = repository_rule(lambda ctx: ctx.file('BUILD'))",
            ),
            ("tc/BUILD", build),
            ("when/BUILD", conditions),
        ],
        &[],
    );
    assert_edits(
        &checkout,
        &[
            ("sed -i /^constraint_value/d when/BUILD", "*"),
            ("sed -i s/public/private/ when/BUILD", "*"),
            ("sed -i /use_repo_rule/d MODULE.bazel", "*"),
            ("echo \"filegroup(name = 'more')\" >> when/BUILD", ""),
        ],
    );
}

#[test]
fn the_flags_of_rc_files_reach_all_that_they_need_and_no_more() {
    let rc = "build --aspects=//lint:defs.bzl%lint --//lint:mode=a
test --test_output=errors
build:fork --override_module=far=%workspace%/fork";
    let code = "load('@far//:defs.bzl', 'ATTRS')
load(':helpers.bzl', 'unused')
lint = aspect(lambda target, ctx: [], attrs = ATTRS | {'_rules': attr.label(default = Label('rules.cfg'))})
mode = rule(lambda ctx: [], build_setting = config.string(flag = True))
number = rule(lambda ctx: [], build_setting = config.int(flag = True))";
    let build = "load(':defs.bzl', 'mode', 'number')
exports_files(['rules.cfg'])
mode(name = 'mode', build_setting_default = 'b')
";
    let checkout = workspace(
        &[
            (".bazelrc", rc),
            ("MODULE.bazel", "bazel_dep(name = 'far', version = '1')"),
            ("lint/BUILD", build),
            ("lint/defs.bzl", code),
            ("lint/helpers.bzl", "unused = 1"),
            ("lint/rules.cfg", ""),
            (
                "errors/BUILD",
                "filegroup(name = 'errors', srcs = ['e.txt'])",
            ),
            ("errors/e.txt", ""),
            ("fork/BUILD", "filegroup(name = 'f', srcs = ['f.txt'])"),
            ("fork/f.txt", ""),
        ],
        &[],
    );
    assert_edits(
        &checkout,
        &[
            ("sed -i s/1/2/ MODULE.bazel", "*"),
            ("echo x > lint/rules.cfg", "*"),
            ("echo x > fork/f.txt", "*"),
            ("sed -i '/^mode/s/True/False/' lint/defs.bzl", "*"),
            ("sed -i \"s/^mode(/number(/; s/'b'/1/\" lint/BUILD", "*"),
            ("sed -i \"s/'b'/'c'/\" lint/BUILD", ""),
            ("echo x > errors/e.txt", ""),
        ],
    );
}

#[test]
fn a_computed_default_may_name_a_target_beside_its_rule() {
    let code = "def _tool(kind):
    return Label(':' + kind)
tooled = rule(lambda ctx: [], attrs = {'kind': attr.string(), '_tool': attr.label(default = _tool)})";
    let checkout = workspace(
        &[
            ("rules/defs.bzl", code),
            (
                "rules/BUILD",
                "[filegroup(name = it, srcs = [it + '.sh']) for it in ['fast', 'slow']]",
            ),
            (
                "app/BUILD",
                "load('//rules:defs.bzl', 'tooled')\ntooled(name = 'app', kind = 'fast')",
            ),
        ],
        &[("app", "//app")],
    );
    assert_edits(
        &checkout,
        &[("touch rules/fast.sh", "app"), ("touch rules/slow.sh", "")],
    );
}

#[test]
fn the_dev_toolchains_of_another_module_and_a_pattern_that_subtracts_do_not_count() {
    let tools = "module(name = 'tools')
bazel_dep(name = 'helper', dev_dependency = True)
register_toolchains('@helper//:all', dev_dependency = True)";
    let checkout = workspace(
        &[
            (".bazelrc", "test:quick -- //... -//slow:slow"),
            (
                "MODULE.bazel",
                "bazel_dep(name = 'tools')\nlocal_path_override(module_name = 'tools', path = 'tools')\n",
            ),
            ("tools/MODULE.bazel", tools),
            ("slow/BUILD", "filegroup(name = 'slow', srcs = ['data'])"),
        ],
        &[],
    );
    assert_edits(
        &checkout,
        &[
            ("sed -i s/@helper/@other/ tools/MODULE.bazel", ""),
            ("touch slow/data", ""),
        ],
    );
}
