# shellcheck shell=bash disable=SC2034
# What the scripts share. It is sourced, so its variables are used elsewhere.
set -euo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd -P)
build=$(realpath --canonicalize-missing -- "${PERDIX_BUILD_DIR:-$root/build}")
cores=$(nproc)

# Other versions format differently, and have other checks.
clang_version=22
clang_venv=$root/.cache/clang-$clang_version
ruff_venv=$root/.cache/ruff-and-mypy
pytest_venv=$root/.cache/pytest
# For the tests of real torchrun and real models.
torch_venv=$root/.cache/torch
# promtool and nats-server, for the tests.
programs=$root/.cache/bin

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit 1
}

usage() {
  printf 'usage: scripts/%s %s\n' "${0##*/}" "$1" >&2
  exit 2
}

has_command() { command -v -- "$1" >/dev/null; }

has_header() {
  local prefix prefixes
  IFS=: read -ra prefixes <<<"/usr:/usr/local:${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    [[ ! -e $prefix/include/$1 ]] || return 0
  done
  printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | "${CXX:-c++}" -E -x c++ - &>/dev/null
}

# Prints the path of the system's static utf8proc, or fails.
find_utf8proc() {
  local prefix prefixes file
  IFS=: read -ra prefixes <<<"/usr:/usr/local:${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    for file in "$prefix"/{lib/x86_64-linux-gnu,lib64,lib}/libutf8proc.a; do
      [[ ! -f $file || ! -f $prefix/include/utf8proc.h ]] || { echo "$file" && return; }
    done
  done
  return 1
}

# Prints the path of clang-format or clang-tidy in the project's version, or fails.
find_clang_tool() {
  local tool
  for tool in "$1-$clang_version" "$clang_venv/bin/$1" "$1"; do
    if [[ $("$tool" --version 2>/dev/null) == *"version $clang_version."* ]]; then
      command -v -- "$tool"
      return
    fi
  done
  return 1
}

# Prints the clang for sanitizers and fuzzers: the project's version, or else the system's.
find_clang() { command -v "clang++-$clang_version" || command -v clang++; }

has_sanitizers() {
  local clang
  clang=$(find_clang) && compgen -G "$("$clang" -print-resource-dir)/lib/*/libclang_rt.fuzzer*"
}

# toolkit_of NVCC prints its toolkit's folder. It asks, since NVCC can be a script that runs one elsewhere.
toolkit_of() {
  local top
  top=$("$1" --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p')
  [[ -d $top/nvvm ]] && realpath -- "$top"
}

# conda_create FOLDER [OPTION...] PACKAGE... makes an environment from conda-forge, unless it is there with these packages.
# What is downloaded stays beside it, since the packages' licences are only there.
conda_create() {
  local tool
  [[ "${*:2}" != "$(cat -- "$1/installed" 2>/dev/null)" ]] || return 0
  tool=$(command -v "${MAMBA_EXE:-micromamba}" || command -v mamba || command -v "${CONDA_EXE:-conda}") ||
    die "this needs micromamba, mamba or conda on PATH. micromamba is one file and needs no root; its manual says how to get it"
  say "installing from conda-forge into $1"
  rm -rf -- "$1"
  CONDA_PKGS_DIRS=${1%/*}/downloads "$tool" create --yes --quiet --override-channels --channel conda-forge --prefix "$@" >&2 ||
    die "${tool##*/} could not install: ${*:2}"
  echo "${*:2}" >"$1/installed"
}

# configure FOLDER [CMAKE_OPTION...]. A folder that has a generator keeps it, since CMake refuses to change one.
# The scripts also serve a machine that has no nvcc.
configure() {
  [[ -e $1/CMakeCache.txt || -n ${CMAKE_GENERATOR:-} ]] || set -- "$@" -G Ninja
  PERDIX_CUDA=${PERDIX_CUDA:-AUTO} cmake -S "$root" -B "$@"
}

# compile FOLDER [CMAKE_OPTION...]
compile() { cmake --build "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}"; }

# copy_users_project FOLDER makes a project that uses perdix from C, C++ and CUDA.
copy_users_project() {
  mkdir -- "$1"
  cp -- "$root"/{tests/package/CMakeLists.txt,examples/hello.cu,examples/hello_host.cpp} "$1"
  # shellcheck disable=SC2016 # These are Markdown's.
  sed -n '/^```c$/,/^```$/{/^```/!p}' "$root/docs/c-api.md" >"$1/example.c"
}

# cached NAME prints a setting of the build folder.
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
