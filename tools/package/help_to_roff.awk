# Turns the options in a program's --help into a man page's paragraphs.
{ gsub(/\\/, "\\e") }
/^Usage:/ { next }
/^(Positionals|Options|Subcommands):$/ { listing = 1; next }
/^Examples:$/ { print ".PP\n.nf"; examples = 1 }
/^$/ { listing = 0; if (examples) print ".fi"; examples = 0; next }
listing && /^  [^ ]/ {
  has_text = substr($0, 30, 2) ~ /^ [^ ]/ && substr($0, 3, 28) ~ /  |^[^ ]*( [A-Z]+)? $/
  term = has_text ? substr($0, 3, 28) : substr($0, 3)
  sub(/ +$/, "", term)
  gsub(/-/, "\\-", term)
  print ".TP\n\\fB" term "\\fR"
  if (has_text) print "\\&" substr($0, 31)
  next
}
{ if (!examples) sub(/^ +/, ""); print "\\&" $0 }
