# shellcheck shell=bash disable=SC2034
# Sourced by each *_test.sh, which takes the folder of the programs and the name of a case.
set -euo pipefail

root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd -P)
bin=$1
case_name=$2
scratch=$(mktemp --directory --tmpdir 'perdix test.XXXXXX')
cd -- "$scratch"
mkdir tmp

# Every process that the case starts inherits this, which is how one that is left behind is found.
mark=PERDIX_TEST_CASE=$scratch
marked=(env "$mark" TMPDIR="$scratch/tmp" PERDIX_DIR="$scratch/instance")
unset "${!PERDIX_@}" WORLD_SIZE SLURM_STEP_NUM_TASKS TMUX

marked_processes() { grep -lszxF -- "$mark" /proc/[0-9]*/environ | cut -d / -f 3 || true; }

clean_up() {
  local process
  for process in $(marked_processes); do kill -KILL "$process" 2>/dev/null || true; done
  rm -rf -- "$scratch"
}
trap clean_up EXIT

fail() {
  printf 'FAILED: %s\n' "$*"
  tail -v -n 30 -- out err 2>/dev/null
  exit 1
} >&2

skip() {
  echo "skipped: $*"
  exit 77
}

# run STATUS COMMAND... leaves the command's output in the files `out` and `err`.
run() {
  local status=0
  "${marked[@]}" "${@:2}" >out 2>err </dev/null || status=$?
  ((status == $1)) || fail "$2 exited with $status, not $1"
}

# expect_line FILE REGEX
expect_line() { grep -qaE -- "$2" "$1" || fail "no line of $1 matches: $2"; }

# eventually COMMAND... The deadline only turns a hang into a message.
eventually() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || fail "never came true: $*"
    sleep 0.02
  done
}

no_process_is_left() { [[ -z $(marked_processes) ]]; }
