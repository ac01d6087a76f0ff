//! Finds the files that look like tests, by their names and then their text.

use crate::base::label::join;
use crate::base::tree::Kind;
use crate::workspace::Repo;
use crate::workspace::glob::matches_path;

/// Each language's globs for test files, and the texts that mark a file as really holding tests.
#[rustfmt::skip]
const LANGUAGES: [(&[&str], &[&str]); 7] = [
    (&["*_test.py", "test_*.py"], &["def test"]),
    (&["*_test.cc", "*_test.cpp", "*_test.c", "*_test.cxx", "*_unittest.cc", "*_unittest.cpp", "*-test.cc", "test_*.cc", "test_*.cpp"], &["TEST(", "TEST_F(", "TEST_P(", "TEST_CASE", "KJ_TEST"]),
    (&["*_test.go"], &["func Test"]),
    (&["*Test.java", "*Tests.java", "Test*.java"], &["@Test", "junit.Test ", "extends TestCase"]),
    (&["tests/*.rs", "*_test.rs", "*_tests.rs"], &["#[test]", "::test]"]),
    (&["*_test.sh"], &[""]),
    (
        &["*.test.js", "*.spec.js", "*_test.js", "*.test.mjs", "*.test.jsx", "*.test.ts", "*.spec.ts", "*_test.ts", "*.test.tsx", "*.spec.tsx"],
        &["it(", "test(", "describe("],
    ),
];
/// Folders that hold input to tests, or another project's code.
const NOT_OURS: [&str; 7] = [
    "fixtures",
    "node_modules",
    "test_data",
    "testdata",
    "third_party",
    "vendor",
    "__fixtures__",
];

pub(super) struct TestFiles<'a> {
    pub(super) repo: &'a Repo,
    /// The globs from `bzlgen.toml`. A file that matches one is a test, whatever its text.
    pub(super) globs: Option<&'a [String]>,
}

fn ends_with(path: &str, glob: &str) -> bool {
    // Most names fail on their extension, which is far quicker to compare.
    let extension = glob.rsplit(['*', '?']).next().unwrap_or_default();
    path.ends_with(extension) && {
        let pattern: Vec<_> = ["**"].into_iter().chain(glob.split('/')).collect();
        matches_path(&pattern, &path.split('/').collect::<Vec<_>>())
    }
}

/// The texts that mark a file as holding tests, if it is named like a test in some language.
fn marks_for(path: &str) -> Option<&'static [&'static str]> {
    let mut languages = LANGUAGES.iter();
    let (_, marks) = languages.find(|(globs, _)| globs.iter().any(|it| ends_with(path, it)))?;
    Some(marks)
}

impl TestFiles<'_> {
    pub(super) fn is_named(&self, path: &str) -> bool {
        match self.globs {
            Some(globs) => globs.iter().any(|glob| ends_with(path, glob)),
            None if path.ends_with("_test.py") => true,
            None => {
                ["test", "Test", "spec"].iter().any(|it| path.contains(it))
                    && marks_for(path).is_some()
                    && !path.split('/').any(|it| NOT_OURS.contains(&it))
            }
        }
    }

    /// Whether a file that is named like a test has tests of its own.
    pub(super) fn has_tests(&self, path: &str) -> bool {
        let Some(marks) = marks_for(path).filter(|_| self.globs.is_none()) else {
            return true;
        };
        let bytes = self.repo.read(path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        marks.iter().any(|mark| text.contains(mark)) && !text.contains("public abstract class")
    }

    pub(super) fn walk(&self, folder: &str, enters_packages: bool, paths: &mut Vec<String>) {
        let repo = self.repo;
        let entries = repo.tree.list(folder).unwrap_or_default();
        for entry in entries.iter() {
            let path = join(folder, &entry.name);
            if entry.kind == Kind::File && self.is_named(&path) {
                paths.push(path);
            } else if entry.kind == Kind::Folder && !repo.ignores(&path) {
                // Tools' folders, Bazel's outputs, virtual environments and other workspaces hold no
                // tests of this one.
                let is_foreign = entry.name.starts_with('.')
                    || &*entry.name == "node_modules"
                    || path.starts_with("bazel-")
                    || repo.tree.kind(&join(&path, "pyvenv.cfg")).is_some()
                    || repo.holds_repo_at(&path);
                if !is_foreign && (enters_packages || !repo.is_package(&path)) {
                    self.walk(&path, enters_packages, paths);
                }
            }
        }
    }
}
