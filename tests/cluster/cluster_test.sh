#!/usr/bin/env bash
# The set-ups of clusters, with no PERDIX_DIR: a private /tmp for each job, poor homes, and hosts of one name.
# Each FUSE mount of the home has its own locks and sockets, as each host's mount of a shared disk has.
if [[ -z ${IN_NAMESPACE:-} ]]; then
  namespace=(unshare --mount)
  ((EUID == 0)) || namespace+=(--user --map-root-user)
  "${namespace[@]}" true || exit 77
  IN_NAMESPACE=1 exec "${namespace[@]}" bash "$0" "$@"
fi
# shellcheck source=tests/examples/harness.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../examples/harness.sh"
unset XDG_STATE_HOME
mkdir home
home=$scratch/home
mounts=()
trap '((${#mounts[@]} == 0)) || umount --lazy -- "${mounts[@]}"; clean_up' EXIT

# Covers /tmp with an empty one, in which this test's own folders are still found.
cover_tmp() {
  local kept
  for kept in "$scratch" "${bin%/*}"; do
    [[ $kept != /tmp/* ]] || exec {folder}<"$kept"
    set -- "$@" "$kept" "${folder:-}"
    unset folder
  done
  mount -t tmpfs none /tmp
  for (( ; $# > 0; )); do
    [[ -z $2 ]] || { mkdir -p -- "$1" && mount --no-canonicalize --rbind "/proc/self/fd/$2" "$1"; }
    shift 2
  done
}
cover_tmp
cd -- "$scratch"
[[ $scratch != /tmp/* ]] || mounts+=(/tmp)
export -f cover_tmp
export scratch bin

as_user() { env "$mark" HOME="$home" PERDIX_HOST=node PATH="$bin:$PATH" "$@"; }
perdix() { as_user "$bin/perdix" "$@"; }
in_private_tmp() { as_user unshare --mount bash -ec 'cover_tmp; exec "$@"' - "$@"; }

# on HOST COMMAND... runs it with that host's mount of the home, and its boot id.
on() {
  # shellcheck disable=SC2016 # For the shell that it starts.
  home=$scratch/$1 as_user unshare --mount sh -c 'mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"' \
    "$scratch/$1.boot" "${@:2}"
}

# mount_home HOST [BINDFS_OPTION...]
mount_home() {
  if ! command -v bindfs >/dev/null || [[ ! -w /dev/fuse ]]; then skip 'it needs bindfs and /dev/fuse'; fi
  mkdir "$1"
  echo "$1" >"$1.boot"
  env "$mark" LD_PRELOAD="${preload:-}" bindfs --no-allow-other "${@:2}" "$scratch/home" "$scratch/$1"
  mounts=("$scratch/$1" "${mounts[@]}")
}

mount_home_with_no_locks() {
  [[ -e $bin/../tests/libpoor_disk.so ]] || fail 'libpoor_disk.so has not been built'
  preload=$bin/../tests/libpoor_disk.so mount_home a --multithreaded --enable-lock-forwarding
  ! flock a/tried true 2>/dev/null || fail 'the disk has locks'
  home=$scratch/a
}

field() { grep -oP "\"$1\": ?\"?\K[^\",}]*"; }
shows() { [[ $("${@:2}" 2>/dev/null) == *"$1"* ]]; }
expect() { local found; found=$("${@:2}") || true; [[ $found == "$1" ]] || fail "'${*:2}' gives '$found', not '$1'"; }
has_ended() { [[ ! -e /proc/$1/fd/0 ]]; }

kill_daemon() {
  local daemon
  daemon=$("$@" status --json | field pid)
  kill -KILL "$daemon"
  eventually has_ended "$daemon"
}

# Everything that takes a lock or has a socket.
expect_all_to_work() {
  local daemon
  perdix run -d -n job -- sed 's/^/got /; q' >/dev/null
  seq 3 | perdix pipe numbers
  daemon=$(perdix status --json | field pid)
  ! as_user perdixd 2>err || fail 'a second daemon runs'
  expect_line err 'running already'
  expect "$(seq 3)" perdix cat --cursor mine numbers
  expect '' perdix cat --cursor mine numbers
  kill_daemon perdix
  shows '"live"' perdix ls --json job || fail 'the job is given up'
  [[ $(perdix status --json | field pid) != "$daemon" ]] || fail 'the daemon is the same'
  perdix send job hello --enter
  perdix wait job
  expect $'hello\ngot hello' perdix cat --plain job
  perdix stop
}

test_jobs_with_a_private_tmp_share_one_daemon() {
  local job launchers=()
  for job in 1 2 3 4; do
    # shellcheck disable=SC2016
    in_private_tmp perdix run -d -n "job/$job" -- sh -c 'touch /tmp/mine$0; read line; ls /tmp | grep ^mine' "$job" \
      >/dev/null &
    launchers+=($!)
  done
  for job in "${launchers[@]}"; do wait "$job" || fail 'a job did not start'; done
  kill_daemon perdix # As Slurm does at the end of the job that has started it.
  for job in 1 2 3 4; do
    in_private_tmp perdix send "job/$job" --enter
    perdix wait "job/$job"
    expect $'\n'"mine$job" perdix cat --plain "job/$job"
  done
  expect node ls home/.local/state/perdix
  perdix stop
}

test_a_job_that_changes_its_home_keeps_its_daemon() {
  perdix run -n job -- env HOME="$scratch/tmp" sh -c 'echo inner | perdix pipe inner' </dev/null
  expect inner perdix cat inner
  perdix stop
}

test_a_home_with_no_locks() {
  mount_home_with_no_locks
  expect_all_to_work
  [[ ! -e /tmp/perdix-0 ]] || fail '/tmp is used, which other jobs might not see'
}

test_a_home_with_no_special_files_either() {
  NO_FIFOS=1 mount_home_with_no_locks
  ! mkfifo a/fifo 2>/dev/null || fail 'the disk has FIFOs'
  expect_all_to_work
}

test_jobs_with_nothing_in_common_are_read_together() {
  NO_FIFOS=1 mount_home_with_no_locks
  echo one | in_private_tmp perdix pipe job/1
  echo two | in_private_tmp perdix pipe job/2
  expect $'node/job/1   | one\nnode~2/job/2 | two' perdix cat --host 'node*' 'job/*'
  for process in $(marked_processes); do [[ $(<"/proc/$process/comm") != perdixd ]] || kill "$process"; done
}

test_a_home_that_takes_no_new_file_is_still_read() {
  mount -t tmpfs -o nr_inodes=64 none home
  mounts=("$home" "${mounts[@]}")
  echo kept | perdix pipe earlier
  perdix stop
  rm -r home/.local/state/perdix/node/run-* # As after a boot.
  for ((file = 0; ; ++file)); do touch "home/$file" 2>/dev/null || break; done
  expect kept perdix cat earlier
  rm home/[0-9]*
  echo more | perdix pipe later
  kill_daemon perdix
  expect $'earlier | kept\nlater   | more' perdix cat earlier later
  perdix stop
}

test_two_hosts_of_one_name_each_keep_their_own_history() {
  local host writers=()
  for host in a b; do mount_home "$host"; done
  for host in a b; do
    mkfifo "$host.lines"
    on "$host" perdix pipe train <"$host.lines" &
    writers+=($!)
  done
  exec 3>a.lines 4>b.lines
  seq -f 'a%g' 1000 >&3
  seq -f 'b%g' 1000 >&4
  for host in a b; do
    eventually shows "${host}1000" on "$host" perdix cat train 3>&- 4>&-
    kill_daemon on "$host" perdix 3>&- 4>&-
  done
  seq -f 'a%g' 1001 2000 >&3
  seq -f 'b%g' 1001 2000 >&4
  exec 3>&- 4>&-
  for host in "${writers[@]}"; do wait "$host" || fail 'a pipe has failed'; done
  for host in a b a b; do
    expect "$(seq -f "$host%g" 2000)" on "$host" perdix cat train
    on "$host" perdix stop
  done
  for host in a b; do
    expect "${host}2000" eval "on $host perdix cat --cursor mine train | tail -n 1"
    on "$host" perdix stop
  done
  expect 4000 eval "perdix cat --host 'node*' train | wc -l"
}

# expect_to_yield BEGIN END. These commands begin and end a time in which the host a cannot beat.
expect_to_yield() {
  local daemon writer token
  OUTAGE=$scratch/outage preload=$bin/../tests/libpoor_disk.so mount_home a
  mount_home b
  mkfifo lines
  on a perdix pipe train <lines &
  writer=$!
  exec 3>lines
  echo before >&3
  eventually shows before on a perdix cat train 3>&-
  daemon=$(on a perdix status --json | field pid)
  eval "$1"
  token=$(echo home/.local/state/perdix/node/history/owner/*)
  mv "$token" "${token%.*}.1" # Long ago.
  echo other | on b perdix pipe evaluate 3>&-
  eval "$2"
  eventually has_ended "$daemon"
  exec 3>&-
  wait "$writer" || fail 'the pipe has failed'
  on b perdix stop
  expect $'train    | before\nevaluate | other' eval 'on b perdix cat train evaluate 2>err'
  ! grep -q damaged err || fail 'history is damaged'
  expect after on a perdix cat 'unnamed/**'
  for host in a b; do on "$host" perdix stop; done
}

# shellcheck disable=SC2016 # For eval.
test_a_host_that_stood_still_leaves_its_history_to_the_one_that_took_over() {
  expect_to_yield 'kill -STOP "$daemon"' 'echo after >&3; kill -CONT "$daemon"'
}

test_so_does_a_host_whose_disk_failed_for_a_while() { expect_to_yield 'touch outage' 'rm outage; echo after >&3'; }

test_two_machines_that_share_locks_do_not_share_a_cursor() {
  local follower
  ln -s home box
  echo box >box.boot
  echo line | perdix pipe log
  perdix stop
  as_user perdix tail -F --host node --cursor mine log >out &
  follower=$!
  eventually grep -q line out
  ! on box perdix cat --host node --cursor mine log 2>err || fail 'both have the cursor'
  expect_line err 'is in use'
  for process in $(marked_processes); do kill "$process"; done
  wait "$follower" || true
  on box perdix cat --host node --cursor mine log
}

test_history_moves_to_a_new_machine_of_the_same_name() {
  for host in a b; do mount_home "$host"; done
  echo kept | on a perdix pipe earlier
  on a perdix stop
  touch -d '2 days ago' home/.local/state/perdix/node/run-*
  expect kept on b perdix cat earlier
  expect 1 eval 'ls -d home/.local/state/perdix/*/run-* | wc -l'
  on b perdix stop
}

test_a_home_that_is_mounted_anew_gets_its_history_back() {
  for mount in a b; do mount_home "$mount"; done
  echo first | home=$scratch/a perdix pipe earlier
  home=$scratch/b
  perdix ls 2>err
  expect_line err "streams of 'node~2'; --host 'node' reads"
  perdix stop
  home=$scratch/a perdix stop
  expect first perdix cat earlier
  perdix stop
}

test_a_container_with_another_boot_id_shares_the_daemon() {
  ln -s home box
  echo box >box.boot
  perdix ls >/dev/null
  on box perdix run -d -n job -- cat >/dev/null
  expect "$(perdix status --json | field pid)" eval 'on box perdix status --json | field pid'
  perdix kill job
  perdix stop
}

# expect_to_return COMMAND... is a profiler. A job from outside uses the program's daemon, and must not keep it.
expect_to_return() {
  local daemon profiler writer
  mkfifo in.lines out.lines
  as_user "$@" "$bin/perdix" pipe inside <in.lines >out 2>err &
  profiler=$!
  exec 3>in.lines
  echo profiled >&3
  eventually shows profiled perdix cat --host node inside
  daemon=$(perdix status --json | field pid)
  perdix pipe outside <out.lines 3>&- &
  writer=$!
  exec 4>out.lines
  echo one >&4
  eventually shows one perdix cat outside
  exec 3>&-
  eventually has_ended "$daemon"
  wait "$profiler" || fail 'the profiler has failed'
  echo two >&4
  exec 4>&-
  wait "$writer"
  expect $'inside  | profiled\noutside | one\noutside | two' perdix cat inside outside
  perdix stop
}

test_nsys_returns() {
  # Where it is not installed, its variable stands for it.
  if command -v nsys >/dev/null; then
    expect_to_return nsys profile --output report
  else
    expect_to_return env NSYS_PROFILING_SESSION_ID=1
  fi
}

# They need a GPU, so their variable stands for them.
test_ncu_and_compute_sanitizer_return() { expect_to_return env NVIDIA_PROCESS_INJECTION_XML_TARGET_SETTINGS=1; }

test_strace_returns() {
  strace -f -o /dev/null true 2>/dev/null || skip 'it needs strace, and the right to trace'
  expect_to_return strace -f -o /dev/null
}

only_mounts_are_left() {
  local process
  for process in $(marked_processes); do [[ $(cat "/proc/$process/comm") == bindfs ]] || return 1; done
}

"test_$case_name"
eventually only_mounts_are_left
