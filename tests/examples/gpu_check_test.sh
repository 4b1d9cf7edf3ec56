#!/usr/bin/env bash
# Checks the verdicts of scripts/gpu-check, on programs that only print and exit as the real ones would.
# shellcheck source=tests/examples/harness.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/harness.sh"

# fake PATH BODY
fake() {
  printf '#!/usr/bin/env bash\n%s\n' "$2" >"$1"
  chmod +x "$1"
}

# fake_tests BODY
fake_tests() { fake made/tests/a-gpu-tests "[[ \$1 != --gtest_list_tests ]] || exec printf 'A.\n  B\n'; $1"; }

# expect_failure REGEX
expect_failure() {
  run 1 "$root/scripts/gpu-check" made
  expect_line out "^FAIL +$1"
  [[ $(tail -n 1 out) == 'gpu-check: FAILED 1 of '* ]] || fail 'the last line does not say so'
}

passes='echo "[  PASSED  ] 2 tests."'
mkdir -p made/bin made/tests
fake_tests "$passes"
fake made/bin/perdix-bench 'echo a table'
fake made/bin/compute-sanitizer "echo \"\$*\" >sanitized; $passes"

test_passes_when_all_is_well() {
  run 0 "$root/scripts/gpu-check" made
  expect_line sanitized '--tool memcheck .*--error-exitcode [1-9].*/a-gpu-tests --gtest_filter=-\*Unsanitized\*'
  expect_line out '^a table$'
  [[ $(tail -n 1 out) == 'gpu-check: clean, all 3 checks passed' ]] || fail 'the last line does not say so'
}

test_fails_with_no_tests() {
  rm made/tests/a-gpu-tests
  run 1 "$root/scripts/gpu-check" made
  expect_line err 'there is no .*-gpu-tests'
}

test_fails_when_no_test_ran() {
  fake_tests 'echo "[  PASSED  ] 0 tests."'
  expect_failure 'a-gpu-tests: no test ran'
}

test_fails_on_a_skipped_test() {
  fake_tests "$passes; echo '[  SKIPPED ] A.B'"
  expect_failure 'a-gpu-tests: tests were skipped'
  expect_line out 'SKIPPED \] A\.B'
}

test_fails_on_a_failed_test() {
  fake_tests "$passes; exit 1"
  expect_failure 'a-gpu-tests: exit status 1'
}

test_fails_on_a_memory_error() {
  fake made/bin/compute-sanitizer "$passes; echo '========= Invalid __global__ write'; exit 99"
  expect_failure 'a-gpu-tests under memcheck: exit status 99'
  expect_line out 'Invalid __global__ write'
}

test_fails_with_the_benchmark() {
  fake made/bin/perdix-bench 'exit 1'
  expect_failure 'perdix-bench --quick: exit status 1'
}

test_judges_pythons_tests_where_there_is_torch() {
  mkdir -p made/python/perdix
  local lists="[[ \$* != *--collect-only* ]] || exec echo python/tests/test_a.py::test_a"
  fake made/bin/python3 "$lists; echo '3 passed, 9 deselected in 1.0s'"
  run 0 "$root/scripts/gpu-check" made
  expect_line out '^ok +python: 3 tests'
  fake made/bin/python3 "$lists; echo '3 passed, 1 skipped in 1.0s'"
  expect_failure 'python: tests were skipped'
  fake made/bin/python3 "$lists; echo '1 failed, 2 passed in 1.0s'; [[ \$1 == -c ]]"
  expect_failure 'python: exit status 1'
  fake made/bin/python3 'exit 1'
  run 0 "$root/scripts/gpu-check" made
  expect_line out "Python's tests are left out"
}

"test_$case_name"
