#!/usr/bin/env bash
# Runs bzlgen's commands for a GitHub job, and writes its summary. action.yml describes the inputs.
# Every command runs even if an earlier one fails, so that one run shows all that is wrong.
set -uo pipefail
# A pattern such as //a:* is not for the shell, and Git Bash on Windows must not take //... for a path.
set -f
export MSYS2_ARG_CONV_EXCL='*'

# The exit status with which bzlgen says that its answer leaves something out.
readonly PARTIAL=3
# The exit status with which Bazel says that the patterns hold no test.
readonly NO_TESTS=4
# GitHub drops a summary of over 1 MiB.
readonly MOST_BYTES_SHOWN=20000

read -rd '' -a commands <<<"$INPUT_COMMANDS"
read -rd '' -a targets <<<"$INPUT_TARGETS"
read -rd '' -a bazel <<<"$INPUT_BAZEL"
config=${INPUT_CONFIG:+"--config=$INPUT_CONFIG"}
base=${INPUT_BASE:-${GITHUB_BASE_REF:+"origin/$GITHUB_BASE_REF"}}
log="$RUNNER_TEMP/bzlgen-output.txt"

refuse() {
  echo "error: $1" >&2
  exit 2
}

# Runs bzlgen with the rc files that Bazel is going to read, since they decide what is affected.
bzlgen() {
  local word previous='' program=(bzlgen)
  for word in "${bazel[@]}"; do
    case "$previous $word" in
      "--bazelrc "* | *" --bazelrc" | *" --bazelrc="* | *" --"*_rc | *" --"*_rc_files) program+=("$word") ;;
    esac
    previous=$word
  done
  command "${program[@]}" "$@"
}

say() {
  printf '%s\n\n' "$1" >>"$GITHUB_STEP_SUMMARY"
}

# Adds a file to the summary. Markdown takes indented lines as plain text, whatever they hold.
show() {
  say "$(head -c "$MOST_BYTES_SHOWN" "$1" | tr '\r' '\n' | sed 's/^/    /')"
  if [ "$(wc -c <"$1")" -gt "$MOST_BYTES_SHOWN" ]; then say "The log has the rest."; fi
}

# Runs bzlgen with its output in both the job's log and the summary.
reported() {
  bzlgen "$@" 2>&1 | tee "$log"
  local status=$?
  show "$log"
  return "$status"
}

# Runs bzlgen with its answer in the file $1, and its messages in both the job's log and the summary.
answered_in() {
  bzlgen "${@:2}" 2>&1 >"$1" | tee "$log"
  local status=$?
  if [ -s "$log" ]; then show "$log"; fi
  return "$status"
}

run_fetch() {
  reported fetch --keep-going -- "${targets[@]}"
  local status=$?
  if [ "$status" != "$PARTIAL" ]; then return "$status"; fi
  say "Not everything could be fetched. The other commands give the safe answer for what is absent."
}

# Runs `check` or `audit`: once for annotations, and once for people.
run_findings() {
  bzlgen "$1" --output github -- "${targets[@]}" 2>/dev/null
  reported "$1" -- "${targets[@]}"
}

run_test() {
  local files
  files=$(git ls-files -- '*.test.bzl' '*.test.bzl.snap') || return
  if [ -n "$files" ]; then reported test; else say "There is no \`*.test.bzl\` file, so no macro was tested."; fi
}

run_diff() {
  if [ -z "$base" ]; then
    say "This run has no base to compare with."
    return
  fi
  local markdown="$RUNNER_TEMP/bzlgen-diff.md"
  answered_in "$markdown" diff "$base...HEAD" --output markdown -- "${targets[@]}"
  local status=$?
  say "$(cat "$markdown")"
  # A package may be broken only at the base, and the change that mends it must pass.
  [ "$status" = 0 ] || [ "$status" = "$PARTIAL" ]
}

bazel_test() {
  "${bazel[@]}" test ${config:+"$config"} "$@"
  local status=$?
  case $status in
    0) say "Bazel passed." ;;
    "$NO_TESTS") say "Bazel found no test to run." ;;
    *) say "Bazel exited with status $status." && return 1 ;;
  esac
}

run_affected() {
  if [ -z "$base" ]; then
    say "This run has no base to compare with, so every test runs."
    bazel_test -- "${targets[@]}"
    return
  fi
  local tests="$RUNNER_TEMP/bzlgen-tests.txt"
  answered_in "$tests" affected --tests ${config:+"$config"} "$base...HEAD" -- "${targets[@]}"
  local status=$?
  if [ -s "$tests" ]; then
    cat "$tests"
    show "$tests"
    bazel_test --target_pattern_file="$tests" --skip_incompatible_explicit_targets || return
  elif [ "$status" = 0 ]; then
    say "No test is affected."
  fi
  return "$status"
}

if [ "${commands[*]:-}" = none ]; then exit; fi
if [ "${#targets[@]}" = 0 ]; then refuse "\`targets\` has no pattern"; fi
if [ "${#bazel[@]}" = 0 ]; then refuse "\`bazel\` has no command"; fi
for command in "${commands[@]:-}"; do
  case $command in
    fetch | check | test | diff | audit | affected) ;;
    *) refuse "\`commands\` takes fetch, check, test, diff, audit and affected, or none alone, but has \`$command\`" ;;
  esac
done

failed=
for command in "${commands[@]}"; do
  echo "== bzlgen $command"
  say "## bzlgen $command"
  case $command in
    check | audit) run_findings "$command" ;;
    fetch) run_fetch ;;
    test) run_test ;;
    diff) run_diff ;;
    affected) run_affected ;;
  esac || {
    failed="$failed $command"
    say "**This failed.**"
  }
done
if [ -n "$failed" ]; then
  echo "::error::these commands of bzlgen failed:$failed"
  exit 1
fi
