"""Stands in for the repository rules of @bazel_tools."""

load(":define.bzl", "analysis_only")

git_repository = repository_rule(analysis_only)
http_archive = repository_rule(analysis_only)
http_file = repository_rule(analysis_only)
http_jar = repository_rule(analysis_only)
local_repository = repository_rule(analysis_only)
new_git_repository = repository_rule(analysis_only)
new_local_repository = repository_rule(analysis_only)

def maybe(repo_rule, name, **kwargs):
    # The first declaration of a repository counts in any case.
    repo_rule(name = name, **kwargs)
