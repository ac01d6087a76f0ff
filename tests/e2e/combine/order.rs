//! Members that import the same modules in different orders.

use super::members::{assert_only_fails, imports, run, suite};

/// Imports may change places only in these folders, so each case is tried in both.
const FOLDERS: [&str; 2] = ["", "site-packages/"];

/// `second` works out `SEEN` as it loads, which is true only if `first` has run by then.
const DEPENDENCIES: [(&str, &str); 12] = [
    (
        "import os\nos.environ['LEVEL'] = '1'",
        "import os\nSEEN = 'LEVEL' in os.environ",
    ),
    (
        "import config\nconfig.IS_ON = True",
        "import config\nSEEN = config.IS_ON",
    ),
    (
        "import config\nconfig.OPTIONS['on'] = 1",
        "import config\nSEEN = bool(config.OPTIONS)",
    ),
    (
        "import config\nconfig.register('fast')",
        "import config\nSEEN = config.names()",
    ),
    (
        "import config\nconfig.Settings.is_on = True",
        "import config\nSEEN = config.Settings.is_on",
    ),
    (
        "import config\nconfig.turn_on()",
        "from config import IS_ON as SEEN",
    ),
    (
        "import builtins\nbuiltins.GIFT = 1",
        "import builtins\nSEEN = hasattr(builtins, 'GIFT')",
    ),
    (
        "import sys\nsys.setrecursionlimit(4321)",
        "import sys\nSEEN = sys.getrecursionlimit() == 4321",
    ),
    ("", "import sys\nSEEN = 'first' in sys.modules"),
    (
        "import warnings\nwarnings.simplefilter('error')",
        "import warnings\ntry:\n    SEEN = bool(warnings.warn('old'))\nexcept UserWarning:\n    SEEN = True",
    ),
    (
        "import sys\nsys.path.append('extra')",
        "try:\n    from hidden import SEEN\nexcept ImportError:\n    SEEN = False",
    ),
    (
        "import sys\nsys.modules['planted'] = sys",
        "try:\n    import planted as SEEN\nexcept ImportError:\n    SEEN = False",
    ),
];

const CONFIG: &str = "IS_ON = False\nOPTIONS = {}\nclass Settings:\n    is_on = False\n\
    def turn_on():\n    global IS_ON\n    IS_ON = True\n\
    _names = []\ndef register(name):\n    _names.append(name)\ndef names():\n    return list(_names)\n";

#[test]
fn a_member_whose_order_is_wrong_fails_whichever_order_the_others_have() {
    let right = "import first\nimport second";
    let wrong = "import second\nimport first";
    for folder in FOLDERS {
        for (first, second) in DEPENDENCIES {
            let paths =
                ["first.py", "second.py", "config.py"].map(|name| format!("{folder}{name}"));
            let files = [
                (paths[0].as_str(), first),
                (&paths[1], second),
                (&paths[2], CONFIG),
                ("extra/hidden.py", "SEEN = True"),
            ];
            let needs_it = [(right, "second.SEEN"), (wrong, "second.SEEN")];
            assert_only_fails(&suite(&needs_it, &files, &[]), "b");
            let minds_it = [(wrong, "not second.SEEN"), (right, "not second.SEEN")];
            assert_only_fails(&suite(&minds_it, &files, &[]), "b");
        }
    }
}

#[test]
fn an_import_cycle_fails_the_member_that_enters_it_at_the_wrong_point() {
    for folder in FOLDERS {
        let paths = ["one.py", "two.py"].map(|name| format!("{folder}{name}"));
        let files = [
            (paths[0].as_str(), "import two\nX = two.Y\n"),
            (&paths[1], "import one\nY = 2\n"),
        ];
        let sandbox = suite(
            &[("import one, two", "True"), ("import two, one", "True")],
            &files,
            &[],
        );
        assert_only_fails(&sandbox, "b");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn libraries_that_do_not_affect_each_other_are_shared_in_any_order() {
    let files = [
        ("site-packages/one.py", "import json\nprint('[heavy]')"),
        ("site-packages/two.py", "import json, decimal"),
    ];
    let members = [
        ("import one, two", "one and two"),
        ("import two, one", "one and two"),
        ("import csv, one", "'two' not in sys.modules"),
    ];
    assert_eq!(imports(&run(&suite(&members, &files, &[])), 3), 1);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn the_log_says_why_a_member_keeps_its_own_order() {
    let (first, second) = DEPENDENCIES[0];
    let files = [
        ("site-packages/first.py", first),
        ("site-packages/second.py", second),
    ];
    let members = [
        ("import first, second", "second.SEEN"),
        ("import second, first", "not second.SEEN"),
    ];
    let run = run(&suite(&members, &files, &[]));
    imports(&run, 2);
    let reason = "pkg/b_test.py keeps its own order of imports: an import sets the variable LEVEL";
    assert!(run.stderr.contains(reason), "{run}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn what_the_members_import_through_their_own_modules_is_shared() {
    let files = [
        (
            "foo.py",
            "\"\"\"Foo.\"\"\"\nimport json\nimport heavy\nNAME = json.dumps('foo')",
        ),
        ("bar/__init__.py", ""),
        ("bar/baz.py", "from . import inner\nNAME = inner.heavy.MODE"),
        ("bar/inner.py", "import heavy"),
    ];
    let members = [
        ("import foo", "'bar' not in sys.modules"),
        ("from bar import baz", "'foo' not in sys.modules"),
        ("import heavy", "'json' not in sys.modules"),
    ];
    let run = run(&suite(&members, &files, &[]));
    assert_eq!(imports(&run, 3), 1);
    let summary = run
        .stderr
        .lines()
        .find(|line| line.starts_with("Sharing saved about"));
    assert!(summary.is_some_and(|line| line.contains("heavy")), "{run}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn the_log_names_the_line_that_prevents_sharing() {
    let member = (
        "import os\nos.environ['MODE'] = 'x'\nimport heavy",
        "heavy.MODE",
    );
    let run = run(&suite(&[member; 2], &[], &[]));
    assert_eq!(imports(&run, 2), 2);
    let expected = "Not shared: heavy (2 times)\n  pkg/a_test.py runs code at line 2\n";
    assert!(run.stderr.contains(expected), "{run}");
}
