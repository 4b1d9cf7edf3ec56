# Reads docs/architecture.md and then the sources. A folder's name is its path as an #include has it.

function folder_of(path) {
  sub(/^src\//, "", path)
  if (path ~ /^(include\/)?perdix\//) return "perdix"
  return sub(/\/[^\/]*$/, "", path) ? path : ""
}

function fail(place, message) {
  print place ": " message
  failed = 1
}

BEGIN { split("perdix os utf8 streams", basics) }

NR == FNR {
  if (/^## /) in_table = $0 == "## Folders"
  if (!in_table || !/^\| `/) next
  split($0, cells, / *\| */)
  gsub(/`/, "", cells[2])
  folder = folder_of(cells[2])
  for (i in basics) {
    if (basics[i] in is_listed) allowed[folder, basics[i]] = 1
  }
  for (i = split(cells[4], uses, /, /); i > 0; --i) {
    if (!(uses[i] in is_listed)) fail(FILENAME ":" FNR, uses[i] " is not listed above " folder)
    allowed[folder, uses[i]] = 1
    unused[folder, uses[i]] = FILENAME ":" FNR
  }
  is_listed[folder] = allowed[folder, folder] = 1
  next
}

FNR == 1 {
  folder = folder_of(FILENAME)
  if (!(folder in is_listed)) fail(FILENAME, "its folder has no row")
}

/^ *# *include *["<]/ {
  split($0, parts, /["<>]/)
  used = folder_of(parts[2])
  if (/include *</ && !(used in is_listed)) next
  if (!((folder, used) in allowed)) fail(FILENAME ":" FNR, folder " may not include " parts[2])
  delete unused[folder, used]
}

END {
  for (pair in unused) {
    split(pair, parts, SUBSEP)
    fail(unused[pair], parts[1] " includes nothing of " parts[2])
  }
  exit failed
}
