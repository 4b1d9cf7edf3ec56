#!/usr/bin/env bash
# shellcheck source=tests/examples/harness.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/harness.sh"

test_host_writes_warnings() {
  run 0 "$bin/perdix-hello-host"
  run 0 "$bin/perdix" cat hello
  diff - out <<<$'checking 4 rows\nrow 1 is nan\nrow 3 is nan' || fail 'the stream has other text'
  run 0 "$bin/perdix" cat --json hello
  [[ $(grep -cE '"level": ?"warning"' out) == 2 ]] || fail 'there are not two warnings'
  run 0 "$bin/perdix" stop
  no_process_is_left || fail 'a process was left behind'
}

"test_$case_name"
