#!/usr/bin/env bash
# scripts/check-includes, on this tree and on copies that break its rules.
# shellcheck source=tests/examples/harness.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/harness.sh"

copy_tree() { mkdir tree && cp -r "$root"/{include,kernels,src,daemon,bench,docs} tree; }

test_this_tree_is_as_its_table_says() { run 0 "$root/scripts/check-includes"; }

test_a_wrong_include_fails_however_it_is_spelt() {
  copy_tree
  printf '#include %s\n' '"cli/commands.hpp"' '<output/tty.hpp>' '"../views/console.hpp"' >>tree/src/bridge/push.cpp
  run 1 "$root/scripts/check-includes" tree
  expect_line err 'push.cpp:[0-9]+: bridge may not include cli/commands.hpp'
  expect_line err 'bridge may not include output/tty.hpp'
  expect_line err 'bridge may not include ../views/console.hpp'
}

test_a_cycle_an_unused_arrow_and_a_folder_with_no_row_fail() {
  copy_tree
  sed -i -E '/^. .src.format/s/ \|$/ cli |/' tree/docs/architecture.md
  mkdir tree/src/new && echo >tree/src/new/new.cpp
  run 1 "$root/scripts/check-includes" tree
  expect_line err 'cli is not listed above format'
  expect_line err 'format includes nothing of cli'
  expect_line err 'new.cpp: its folder has no row'
}

"test_$case_name"
