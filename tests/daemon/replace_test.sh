#!/usr/bin/env bash
# `perdixd --replace`, by which the systemd unit takes over from a daemon that was started on demand.
# shellcheck source=tests/examples/harness.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../examples/harness.sh"

perdix() { "${marked[@]}" "$bin/perdix" "$@"; }
daemon_pid() { perdix status --json 2>/dev/null | grep -oP '"pid": ?\K[0-9]+'; }
is_daemon() { [[ $(daemon_pid) == "$1" ]]; }

start_replacement() {
  "${marked[@]}" "$bin/perdixd" --replace 2>>err &
  replacement=$!
  eventually is_daemon "$replacement"
}

test_starts_where_none_runs_and_stops_with_success() {
  start_replacement
  run 0 "$bin/perdix" stop
  wait "$replacement" || fail "perdixd exited with $?"
}

test_a_live_producer_loses_nothing() {
  local round writer first flood
  mkfifo input
  perdix pipe numbers <input &
  writer=$!
  exec 3>input
  echo 0 >&3
  eventually perdix cat numbers &>/dev/null
  for round in 0 1 2; do
    first=$(daemon_pid)
    seq $((round * 200000 + 1)) $(((round + 1) * 200000)) >&3 &
    flood=$!
    start_replacement 3>&-
    ((first != replacement)) || fail 'the daemon is the same'
    wait "$flood"
  done
  exec 3>&-
  wait "$writer" || fail "pipe exited with $?"
  cmp <(perdix cat numbers) <(seq 0 600000) || fail 'the stream has other text'
  is_daemon "$replacement" || fail 'the producer started a daemon of its own'
  run 0 "$bin/perdix" stop
}

"test_$case_name"
eventually no_process_is_left
