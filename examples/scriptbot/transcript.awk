# Reading and pricing transcript lines, for the agent and both probes. These functions understand
# the one-line objects that ScriptBot and Mainstay write, not JSON in general.

# The string member `key` of the current line as a JSON literal, quotes included, or "" without one.
function literal(key) {
  if (!match($0, "\"" key "\": *\"([^\"\\\\]|\\\\.)*\"")) return ""
  return after_key()
}

# The whole-number member `key` of the current line, or 0 without one.
function number(key) {
  if (!match($0, "\"" key "\": *[0-9]+")) return 0
  return after_key() + 0
}

function after_key(    member) {
  member = substr($0, RSTART, RLENGTH)
  sub(/^[^:]*: */, "", member)
  return member
}

function is_turn() {
  return $0 ~ /^[{]"timestamp":".*[}]\r?$/
}

function is_large_model() {
  return literal("model") == "\"script-large\""
}

# What the current turn cost, in dollars. The rates are per million tokens.
function price(    small) {
  small = 2 * number("input") + 10 * number("output") + 0.2 * number("cache_read") + 2.5 * number("cache_write")
  return small * (is_large_model() ? 5 : 1) / 1000000
}
