# Makes a compile database that clang-tidy can use from CMake's, whose commands for .cu files are nvcc's.
# $side is the half of CUDA code to parse, host or device. $unlisted is the .cu files that custom commands compile.

def words: [scan("(?:-isystem )?(?:[^\\s\"\\\\]|\\\\.|\"(?:[^\"\\\\]|\\\\.)*\")+")];

def paths_and_definitions: words | map(select(test("^-(D|I|isystem)")) | sub("^-isystem="; "-isystem "));

def for_clang:
  .command = ([
    "clang++ -x cuda --cuda-\($side)-only --cuda-gpu-arch=sm_75 -nocudalib -Wno-unknown-cuda-version -std=c++20",
    @sh "--cuda-path=\($toolkit) -isystem \($toolkit + "/include/cccl")",
    (.command | paths_and_definitions[]),
    @sh "-c \(.file)"
  ] | join(" "));

def unlisted_entries: $unlisted | split("\n")[] | {directory: $root, file: ., command: "-Iinclude"};

# A file that several targets compile is linted once.
. + [unlisted_entries] | unique_by(.file) | map(if .file | endswith(".cu") then for_clang else . end)
