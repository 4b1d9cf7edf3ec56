#!/usr/bin/env bash
# shellcheck source=tests/examples/harness.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/harness.sh"

# With programs and no CMake cache, the script builds nothing.
mkdir -p prebuilt/bin
ln -s "$bin"/{perdixd,perdix,perdix-demo} prebuilt/bin
marked+=(PERDIX_BUILD_DIR="$scratch/prebuilt")
demo=$root/scripts/demo

expect_nothing_left() {
  [[ -z $(ls -A tmp) ]] || fail "files were left behind: $(ls -A tmp)"
  [[ ! -e instance ]] || fail "the caller's PERDIX_DIR was used"
  no_process_is_left || fail 'a process was left behind'
}

expect_checked() { expect_line "$1" "^demo: each stream equals its file \($2 checked\)"; }

# expect_stream NAME FILE: the lines shown under the name are the file's, in order.
expect_stream() {
  awk -v name="$1" '$1 == name { sub(/^[^|]*\| ?/, ""); print }' out | diff - "$2" || fail "$1 does not show $2"
}

test_piped_shows_each_file_under_its_name() {
  seq 5000 >numbers
  seq -f 'línea %g' 300 >words
  run 0 "$demo" numbers "$scratch/words"
  expect_stream demo/numbers numbers
  expect_stream demo/words words
  [[ $(wc -l <out) == 5300 ]] || fail 'there is other output'
  expect_line err '^demo: writing from (a kernel on|host threads, because) .+'
  expect_checked err 2
  expect_nothing_left
}

test_takes_the_licences_by_default() {
  local licences=()
  mapfile -t licences < <(find /usr/share/common-licenses -maxdepth 1 -type f -printf '%f\n')
  if ((${#licences[@]} == 0)); then
    run 1 "$demo"
    expect_line err 'there are no licence texts'
  else
    run 0 "$demo"
    diff <(cut -d ' ' -f 1 out | sort -u) <(printf 'demo/%s\n' "${licences[@]}" | sort) || fail 'other streams'
    expect_checked err "${#licences[@]}"
  fi
  expect_nothing_left
}

test_host_threads_write_when_no_gpu_is_visible() {
  seq 10 >numbers
  run 0 env CUDA_VISIBLE_DEVICES= "$demo" numbers
  cmp out numbers || fail 'one stream is not shown as it is'
  expect_line err '^demo: writing from host threads, because .+'
}

test_takes_any_name_and_any_bytes() {
  local name names=(a/same b/same same-2 - -n '*' same@1 '{host}' ' space ' $'new\nline' $'\xff\xc2\x85\xed\xa0\x80' é✓
    "$(printf 'é%.0s' {1..127})")
  mkdir a b
  for name in "${names[@]}"; do printf 'this is %s\n' "$name" >"./$name"; done
  : >empty
  printf 'one\nno newline' >unfinished
  head -c 6000000 /dev/zero >one-line
  run 0 "$demo" empty unfinished one-line "$BASH" "${names[@]}"
  expect_line out '^demo/same-2 +\| this is b/same$'
  expect_line out '^demo/é✓ +\| this is é✓$'
  expect_line out '^demo/\?{6} +\| this is'
  expect_checked err $((${#names[@]} + 4))
  expect_nothing_left
}

test_ends_when_its_reader_does() {
  seq 300000 >numbers
  "${marked[@]}" "$demo" numbers 2>err | head -n 1 >out || fail 'the demo failed'
  expect_line out '^1$'
  expect_checked err 1
  expect_nothing_left
}

test_refuses_what_it_cannot_read() {
  seq 10 >numbers
  run 1 "$demo" numbers absent
  expect_line err "^demo: cannot read 'absent': there is no such file$"
  [[ ! -s out ]] || fail 'it started all the same'
  run 1 "$demo" tmp
  expect_line err 'not a regular file$'
  run 2 "$demo" --wrong
  expect_nothing_left
}

test_fails_when_a_stream_differs() {
  # Each reading of this file gives other bytes.
  run 1 "$demo" /proc/sys/kernel/random/uuid
  expect_line err '^demo: the stream demo/uuid differs from'
  expect_nothing_left
}

test_cleans_up_when_terminated() {
  local status=0
  seq 2 >numbers
  "${marked[@]}" PERDIX_DEMO_SECONDS=1000 "$demo" numbers >out 2>err &
  eventually grep -qsx 1 out
  kill -TERM $!
  wait $! || status=$?
  ((status == 143)) || fail "it exited with $status"
  expect_nothing_left
}

terminal() { "${marked[@]}" tmux -S tmux.socket -f /dev/null "$@"; }

# The shell in the terminal outlives Ctrl-C, and the demo, to say how that ended.
start_in_terminal() {
  terminal new-session -d -x 200 -y 50 bash -c 'trap : INT; "$@"; echo "status $?"; exec cat' bash "$@"
}

screen_shows() { terminal capture-pane -p >out && grep -qE -- "$1" out; }

no_perdix_is_left() {
  local process
  for process in $(marked_processes); do
    ! grep -qs ^perdix "/proc/$process/comm" || return
  done
}

close_terminal() {
  terminal kill-server
  eventually no_process_is_left
  expect_nothing_left
}

test_opens_the_overview_in_a_terminal_and_checks_afterwards() {
  seq 5 >first
  seq 6 10 >second
  start_in_terminal env PERDIX_DEMO_SECONDS=0 "$demo" first second
  eventually screen_shows ' demo/first +ended .* 5$'
  eventually screen_shows ' demo/second +ended .* 10$'
  eventually screen_shows ' jobs/shell +live .* type here\$$'
  terminal send-keys q
  eventually screen_shows '^status'
  expect_line out '^status 0$'
  expect_checked out 2
  close_terminal
}

test_is_live_in_a_terminal_and_can_be_left_early() {
  printf 'early\nlate\n' | tee first >second
  start_in_terminal env PERDIX_DEMO_SECONDS=1000 "$demo" first second
  eventually screen_shows ' demo/first +live .* early$'
  eventually screen_shows ' demo/second +live .* early$'
  ! grep -q 'late$' out || fail 'the lines were not paced'
  terminal send-keys C-c
  eventually screen_shows '^status'
  expect_line out '^status 0$'
  expect_line out 'were not checked$'
  eventually no_perdix_is_left
  close_terminal
}

test_cleans_up_when_its_terminal_closes() {
  seq 2 >numbers
  start_in_terminal env PERDIX_DEMO_SECONDS=1000 "$demo" numbers
  eventually screen_shows ' demo/numbers +live .* 1$'
  close_terminal
}

"test_$case_name"
