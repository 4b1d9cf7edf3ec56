# shellcheck shell=bash
# Makes a minimal root of this machine's release, and runs commands in it. Sourced after common.sh.

file_variables='SSL_CERT_FILE|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE|PIP_(CERT|CLIENT_CERT|CONFIG_FILE)'
passed_variables="$file_variables|PIP_.*|(https?|no)_proxy|(HTTPS?|NO)_PROXY"
passed_variables+='|CUDAARCHS|CMAKE_BUILD_PARALLEL_LEVEL|CTEST_PARALLEL_LEVEL'
isolated_pid=''

# become_root ARGUMENT... runs this script anew under sudo, unless it is root's already.
become_root() {
  if ((EUID != 0)); then
    has_command sudo || die 'making a root and mounting need root'
    exec sudo --preserve-env bash "$0" "$@"
  fi
  unshare --mount --pid --fork --mount-proc true || die 'this machine does not allow mount and PID namespaces'
}

# isolated COMMAND... runs it as process 1 of new PID and mount namespaces, so its processes and mounts end with it.
# It is in the background, since a signal interrupts `wait` but not a command. Bash ignores SIGINT there, which env undoes.
isolated() {
  local status=0
  setpriv --pdeathsig KILL unshare --mount --pid --fork --kill-child --mount-proc env --default-signal "$@" </dev/null &
  isolated_pid=$!
  wait "$isolated_pid" || status=$?
  isolated_pid=''
  return "$status"
}

# Killing process 1, and not unshare, lets this return only when the namespace is empty.
stop_isolated() {
  local first
  [[ -n $isolated_pid ]] || return 0
  first=$(cat "/proc/$isolated_pid/task/$isolated_pid/children") || true
  kill -KILL "${first:-$isolated_pid}" || true
  wait "$isolated_pid" || true
} 2>/dev/null

# Sets `mirror`, `suite` and `components` from the source that gives this machine its own release.
find_mirror() {
  local system uri origin codename release component
  # shellcheck source=/dev/null
  read -r system suite < <(source /etc/os-release && echo "$ID ${VERSION_CODENAME:-}")
  mirror='' components=''
  # shellcheck disable=SC2016 # These are apt's.
  while IFS='|' read -r uri origin codename release component; do
    [[ ${origin,,} == "$system" && $codename == "$suite" && $release != *-* && $uri == "${mirror:-$uri}" ]] || continue
    mirror=$uri
    [[ ,$components, == *,"$component",* ]] || components+=${components:+,}$component
  done < <(apt-get indextargets --format '$(REPO_URI)|$(ORIGIN)|$(CODENAME)|$(RELEASE)|$(COMPONENT)' 'Identifier: Packages')
  [[ -n $mirror ]] || return 1
  mirror=${mirror%/}
  [[ $mirror != mirror+file:* ]] || mirror=$(awk '/^http/ { print $1; exit }' "${mirror#*:}")
}

# copy_network_settings ROOT
copy_network_settings() {
  local name file files=(/etc/{resolv.conf,hosts,pip.conf,xdg/pip/pip.conf} /etc/ssl/certs/ca-certificates.crt)
  # Installing ca-certificates makes the bundle anew, from Debian's authorities and these.
  files+=(/usr/local/share/ca-certificates)
  for name in $(compgen -e | grep -xE "$file_variables"); do files+=("${!name}"); done
  mapfile -t -O "${#files[@]}" files < <(apt-config dump | sed -nE 's/^Acquire::https::(.*::)?CaInfo "(.*)";$/\2/Ip')
  for file in "${files[@]}"; do
    [[ $file != /* || ! -e $file ]] || cp --recursive --dereference --remove-destination --parents -- "$file" "$1"
  done
  for file in .pip/pip.conf .config/pip/pip.conf; do
    [[ ! -f $HOME/$file ]] || install -D --mode=600 -- "$HOME/$file" "$1/root/$file"
  done
  apt-config dump | sed -nE '/^Acquire::(https?::|Check-|Retries|ForceIP)/Ip' >"$1/etc/apt/apt.conf.d/90network"
}

# make_root FOLDER
make_root() {
  local mirror suite components name proxy proxies=()
  find_mirror || { apt-get -q update >&2 || true; find_mirror; } || die "apt has no source for this system's own release"
  # debootstrap downloads with wget, which does not read apt's settings.
  for name in http https; do
    proxy=$(apt-config dump --format '%v%n' "Acquire::$name::Proxy" | sed -n 1p)
    [[ $proxy != *://* ]] || proxies+=("${name}_proxy=$proxy")
  done
  say "making a minimal root of $suite"
  isolated "${proxies[@]}" debootstrap --variant=minbase --components="$components" "$suite" "$1" "$mirror" &>"$1.log" ||
    die "debootstrap failed:"$'\n'"$(tail -n 20 -- "$1.log")"
  copy_network_settings "$1"
}

# enter ROOT LENT COMMAND... is process 1. It pivots, since the kernel refuses user namespaces to a chroot.
enter() {
  mount --bind -- "$1" "$1"
  cd -- "$1" || exit
  mount -t proc proc proc
  mount -t sysfs -o ro sysfs sys
  mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
  mount -t tmpfs tmpfs dev/shm
  if [[ -n $2 ]]; then
    mkdir -p ".${2##*:}"
    mount --bind -o ro -- "${2%:*}" ".${2##*:}"
  fi
  pivot_root . mnt
  /bin/umount --lazy /mnt
  # It stays, to reap orphans.
  "${@:3}" || exit
}

# inside ROOT LENT FOLDER COMMAND... runs it in FOLDER of ROOT, with a new login's variables and the network's.
# LENT is empty, or FOLDER:PLACE for a folder of this machine's to show there read-only.
inside() {
  local name variables=(HOME=/root LANG=C.UTF-8 PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin)
  for name in $(compgen -e | grep -xE "$passed_variables"); do variables+=("$name=${!name}"); done
  isolated bash -ec "$(declare -f enter); enter \"\$@\"" enter "$1" "$2" \
    /usr/bin/env --ignore-environment --chdir="$3" "${variables[@]}" "${@:4}"
}
