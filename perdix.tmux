#!/usr/bin/env bash
# Adds perdix's keys and status-line segment to the running tmux. docs/tmux.md describes them.
set -euo pipefail

checkout=$(CDPATH='' cd -- "$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")" && pwd)

# The room that the segment may take, as in src/cli/tmux/segment.cpp.
segment_columns=40

# option NAME DEFAULT
option() {
  local value
  value=$(tmux show-option -gqv "$1")
  printf '%s' "${value:-$2}"
}

fail() {
  printf 'perdix.tmux: %s\n' "$1" >&2
  tmux display-message "perdix.tmux: $1"
  exit 1
}

# tmux takes a ; at the end of an argument for the end of its command.
literal() { printf '%s' "${1/%;/\\;}"; }

find_program() {
  local built=$checkout/build/bin/perdix
  [[ $checkout != */share/perdix ]] || built=${checkout%/share/perdix}/bin/perdix
  program=$(option @perdix-program '')
  program=${program/#\~\//"$HOME"/}
  [[ -n $program || ! -x $built ]] || program=$built
  program=$(command -v -- "${program:-perdix}" || true)
  [[ -x $program ]] || fail 'cannot find perdix; build it in the checkout, or set @perdix-program to its path'
}

# bind KEY NOTE COMMAND...
bind() { [[ $1 == off ]] || tmux bind-key -N "$2" -- "$(literal "$1")" "${@:3}"; }

place_segment() {
  local side left right length segment='#{E:@perdix-segment}'
  side=$(option @perdix-status right)
  left=$(option status-left '')
  right=$(option status-right '')
  [[ $side =~ ^(left|right|off)$ ]] || fail '@perdix-status is left, right or off'
  [[ $side != off && $left$right != *@perdix-segment* ]] || return 0
  if [[ $side == left ]]; then
    tmux set-option -g -- status-left "$left$segment"
  else
    tmux set-option -g -- status-right "$(literal "$segment$right")"
  fi
  # A reloaded tmux.conf may set the text again, and leave the length as it was raised.
  length=$(option "status-$side-length" 0)
  [[ $length != "$(option "@perdix-raised-$side" '')" ]] || return 0
  tmux set-option -g "status-$side-length" $((length + segment_columns))
  tmux set-option -g "@perdix-raised-$side" $((length + segment_columns))
}

find_program
quote="'\\''"
command="'${program//\'/"$quote"}'"

[[ -z ${PERDIX_DIR:-} ]] || tmux set-environment -g PERDIX_DIR "$(literal "$PERDIX_DIR")"
# Formats name the program through an option, whose value they do not expand again.
tmux set-option -g @perdix-command "$command"
# Until a command has printed its first line, tmux puts <'COMMAND' not ready> in its place.
tmux set-option -g @perdix-segment '#{s/^<.*>$//:#(exec #{@perdix-command} __tmux-segment)}'

bind "$(option @perdix-pick-key A)" 'Pick a perdix stream, and open it in a pane' \
  display-popup -EE -w 80% -h 70% "exec $command __tmux-pick"
bind "$(option @perdix-record-key T)" 'Record this pane into a perdix stream, or stop' \
  run-shell -b 'exec #{@perdix-command} __tmux-record #{pane_id}'
place_segment
