# Turns one --help into roff. `name` is the program's, followed by the command's if it is one.

function roff(text) {
  gsub(/\\/, "\\\\e", text)
  gsub(/-/, "\\\\-", text)
  return text ~ /^[.']/ ? "\\&" text : text
}

function trimmed(text) {
  gsub(/^ +| +$/, "", text)
  return text
}

# A flag, argument or command. CLI11 puts what a flag excludes after its name, and here it follows the description.
function begin_item(term) {
  end_item()
  if (match(term, / Excludes: /)) {
    excluded = substr(term, RSTART + RLENGTH)
    term = substr(term, 1, RSTART - 1)
  }
  sub(/ REQUIRED/, "", term)
  sub(/, *-/, ", -", term)
  print ".TP\n.B " roff(term)
}

function end_item() {
  gsub(/ +/, ", ", excluded)
  if (excluded != "") print ".br\nNot with " roff(excluded) "."
  excluded = ""
}

BEGIN { is_command = name ~ / / }

NR == 1 {
  summary = $0
  next
}

/^Usage: / {
  usage = ".B " roff(substr($0, 8))
  if (is_command) print ".SS \"" roff(substr($0, 8)) "\"\n" roff(summary)
  else print ".SH NAME\n" name " \\- " roff(summary) "\n.SH SYNOPSIS\n" usage
  in_usage = 1
  next
}

/^ *$/ {
  in_usage = 0
  in_list = 0
  next
}

in_usage {
  print ".br\n.B " roff(trimmed($0))
  next
}

/^Example:$/ {
  end_item()
  print ".PP\nExample:"
  in_example = 1
  next
}

in_example {
  print ".br\n.B " roff(trimmed($0))
  next
}

/^[A-Za-z]+:$/ {
  end_item()
  if (!is_command) print ".SH " toupper(substr($0, 1, length($0) - 1))
  in_list = 1
  next
}

!in_list {
  end_item()
  print ".PP\n" roff($0)
  next
}

is_command && /^ +-h, *--help / { next }

# A description begins in column 31, or on the next line if the flag reaches that far.
/^                              / {
  print roff(trimmed($0))
  next
}

{
  line = substr($0, 3)
  if (match(line, /[^ ,]  +/)) cut = RSTART + 1
  else if (substr(line, 28) ~ /^ [A-Z][a-z ]/ && substr(line, 28) !~ /^ Excludes:/) cut = 28
  else cut = length(line) + 1
  begin_item(trimmed(substr(line, 1, cut - 1)))
  if (trimmed(substr(line, cut)) != "") print roff(trimmed(substr(line, cut)))
}

END { end_item() }
