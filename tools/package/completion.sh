# shellcheck shell=bash
# Bash completion for tracerd and tracerq. The words come from the programs' own help.
_tracerd_words() {
  local program=$1 word=$2 previous=$3 subcommands subcommand=()
  subcommands=$("$program" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]\+\).*/\1/p')
  if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$subcommands"; then
    subcommand=("${COMP_WORDS[1]}")
  fi
  case $previous in
    -c | --config | -o | --out | --output | --output-dir | --rules | --socket | --symbols | --tracefs) ;;
    --at | --history | --listen | --max-size | --metrics | --on-finding) ;;
    --fail-on) printf '%s\n' kill leak kill,leak ;;
    --reader | --compress | --format | --kind)
      "$program" "${subcommand[@]}" --help | sed -n "s/.*$previous .*{\(.*\)}.*/\1/p" | tr , '\n' ;;
    *)
      if [[ $word == -* ]]; then
        "$program" "${subcommand[@]}" --help | awk '/^  -/ { print $1 }' | grep -oE -- '--[a-z-]+'
        return
      fi
      ((COMP_CWORD > 1)) || echo "$subcommands"
      if [[ $program == *tracerd && ${subcommand[0]:-dump} == dump ]]; then
        "$program" list 2>/dev/null | awk '{ print $1 }'
      fi ;;
  esac
}

_tracerd() {
  local candidate
  COMPREPLY=()
  while read -r candidate; do
    [[ $candidate != "$2"* ]] || COMPREPLY+=("$candidate")
  done < <(_tracerd_words "$@")
}

complete -o default -F _tracerd tracerd tracerq
