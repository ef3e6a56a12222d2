# Checks shared by the command-line clients. They read $out, the client's output with | between fields.
fail() { echo "$out" >&2; echo "$*"; exit 1; }

# want STEP REGEX: some line of the output matches.
want() { grep -Eq -- "$2" <<<"$out" || fail "$1: no line matches $2"; }

# errors STEP N: the client reported exactly N errors.
errors() {
  local found
  found=$(grep -Ei '(^|: )(error|fatal)\b|not found' <<<"$out")
  [ "$(grep -c . <<<"$found")" -eq "$2" ] || fail "$1: $(head -n1 <<<"${found:-no error}")"
}

# Customer 1. A masked value may be NULL or a stand-in.
customer() {
  local id email salary born seen=
  IFS='|' read -r id email salary born <<<"$out"
  [ "$id" = 1 ] || fail "customer: no row"
  if [ "${MASKED:-0}" != 1 ]; then
    want customer '^1\|u37\.zq7@example\.com\|777029\.00\|1911-01-08$'
    return
  fi
  [[ $email == *[zZ][qQ]7* ]] && seen+=", email"
  [[ $salary == 7770* ]] && seen+=", salary"
  [[ $born == 1911* ]] && seen+=", birth_date"
  [ -z "$seen" ] || fail "customer: canary in ${seen#, }"
}
