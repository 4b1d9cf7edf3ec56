# Turns what `tmux capture-pane -e` prints into SVG. It reads bytes (LC_ALL=C), and gives each character one column.
BEGIN {
  width = 8; height = 17; margin = 12; ink = "#d0d4dc"; paper = "#14161c"
  split("#20232b #f2686d #7fcf7a #e8c268 #62a8f0 #c88ae8 #56c8d8 #d0d4dc", basic, " ")
}

function level(step) { return step == 0 ? 0 : 55 + 40 * step }

function indexed(n) {
  if (n < 16) return basic[n % 8 + 1]
  if (n >= 232) return sprintf("#%02x%02x%02x", n * 10 - 2312, n * 10 - 2312, n * 10 - 2312)
  return sprintf("#%02x%02x%02x", level(int((n - 16) / 36)), level(int((n - 16) / 6) % 6), level((n - 16) % 6))
}

function set_style(parameters,    codes, count, i, code) {
  count = split(parameters == "" ? "0" : parameters, codes, ";")
  for (i = 1; i <= count; i++) {
    code = codes[i] + 0
    if (code == 0) { colour = ""; bold = dim = underline = inverse = 0 }
    else if (code == 1) bold = 1
    else if (code == 2) dim = 1
    else if (code == 4) underline = 1
    else if (code == 7) inverse = 1
    else if (code == 39) colour = ""
    else if (code >= 30 && code <= 37) colour = indexed(code - 30)
    else if (code == 38) { colour = indexed(codes[i + 2]); i += 2 }
  }
}

function columns_of(text) { gsub(/[\200-\277]/, "", text); return length(text) }

# Each run has its own place and length, so that columns line up in any font.
function draw(text,    x, y, cells, lead, look) {
  x = margin + column * width; y = margin + (NR - 1) * height; cells = columns_of(text); column += cells
  if (inverse && cells > 0) {
    body = body sprintf("<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>", x, y, cells * width, height,
                        colour ? colour : ink)
  }
  lead = match(text, /[^ ]/) - 1
  if (lead < 0) return
  text = substr(text, lead + 1); sub(/ +$/, "", text); cells = columns_of(text)
  gsub(/&/, "\\&amp;", text); gsub(/</, "\\&lt;", text); gsub(/>/, "\\&gt;", text)
  look = (inverse || colour ? " fill=\"" (inverse ? paper : colour) "\"" : "") (bold ? " font-weight=\"bold\"" : "")
  look = look (dim ? " opacity=\".55\"" : "") (underline ? " text-decoration=\"underline\"" : "")
  body = body sprintf("<text x=\"%d\" y=\"%d\" textLength=\"%d\"%s>", x + lead * width, y + 13, cells * width, look)
  body = body text "</text>"
}

{
  column = 0
  for (rest = $0; match(rest, /\033\[[0-9;:]*m/); rest = after) {
    after = substr(rest, RSTART + RLENGTH); parameters = substr(rest, RSTART + 2, RLENGTH - 3)
    draw(substr(rest, 1, RSTART - 1))
    set_style(parameters)
  }
  draw(rest)
  body = body "\n"
}

END {
  printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" xml:space=\"preserve\" fill=\"%s\"",
         columns * width + 2 * margin, NR * height + 2 * margin, ink
  print " font-family=\"'DejaVu Sans Mono',Menlo,Consolas,monospace\" font-size=\"13.29\">"
  print "<title>" title "</title>"
  print "<style>text{white-space:pre}</style>"
  print "<rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"" paper "\"/>"
  print body "</svg>"
}
