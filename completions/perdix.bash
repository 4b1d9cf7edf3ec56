#!/usr/bin/env bash
# Source this file, or link it as ~/.local/share/bash-completion/completions/perdix.

_perdix() {
  local command_words
  COMPREPLY=()
  {
    read -r command_words || return 0
    mapfile -t COMPREPLY
  } < <("${1/#\~\//$HOME/}" __complete --bash -- "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)

  if ((command_words == 1)) && [[ $2 != */* ]]; then
    mapfile -t COMPREPLY < <(compgen -c -- "$2")
  elif ((command_words > 0)); then
    compopt -o default
  fi
}

complete -F _perdix perdix
