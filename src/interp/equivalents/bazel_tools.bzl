"""Stands in for the repository rules of @bazel_tools.

`local_repository` stays an unknown, whose calls are recognised by its name.
"""

load(":define.bzl", "analysis_only")

git_repository = repository_rule(analysis_only)
http_archive = repository_rule(analysis_only)
http_file = repository_rule(analysis_only)
http_jar = repository_rule(analysis_only)
new_git_repository = repository_rule(analysis_only)

def maybe(repo_rule, name, **kwargs):
    if not native.existing_rule(name):
        repo_rule(name = name, **kwargs)
