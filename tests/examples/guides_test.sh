#!/usr/bin/env bash
# The examples are built, and kernels_test.cpp runs them. This holds the guides to them.
# shellcheck source=tests/examples/harness.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/harness.sh"

test_show_only_code_that_is_in_an_example() {
  local guide
  cat -- "$root"/examples/*.cu | sed 's/^ *//' >examples
  for guide in README.md docs/{kernels,queue,tokens}.md; do
    # shellcheck disable=SC2016 # These are Markdown's.
    sed -n '/^```cpp$/,/^```$/{/^```/!s/^ *//p}' "$root/$guide" >shown
    [[ -s shown ]] || fail "$guide shows no code"
    ! grep -vxFf examples shown >out || fail "$guide has lines that no example has"
  done
}

"test_$case_name"
