# shellcheck shell=bash
# Drives a program in a real terminal, which is tmux's. It needs shell_helpers.sh.

windows_opened=0
terminal() { tmux -u -f /dev/null -S "$PWD/terminal" "$@"; }

# Runs a shell command at 80 by 24. Afterwards the screen has "status N", and then ", restored" if
# the terminal's settings are as they were.
open_terminal() {
  # shellcheck disable=SC2016
  printf '%s\n' 'unset COLUMNS' 'before=$(stty -g)' "$1" 'printf "status %s" $?' \
    '[[ $(stty -g) != "$before" ]] || echo ", restored"' 'sleep 30' >in-terminal.sh
  trap 'terminal kill-server 2>/dev/null || true' EXIT
  window=window$((++windows_opened))
  terminal new-session -d -s "$window" -x 80 -y 24 'bash in-terminal.sh'
}

press() { terminal send-keys -t "$window" "$@"; }
resize() { terminal resize-window -t "$window" -x "$1" -y "$2"; }
screen_has() { terminal capture-pane -t "$window" -p | grep -e "$1" >/dev/null; }
screen_lacks() { ! screen_has "$1"; }
has_colors() { terminal capture-pane -t "$window" -p -e | grep $'\e\\[3[1-7]m' >/dev/null; }

# These two wait for it, and print the screen if they give up.
shows() { wait_for screen_has "$1" || { terminal capture-pane -t "$window" -p >&2 && echo "lacks $1" >&2 && false; }; }
lacks() { wait_for screen_lacks "$1" || { terminal capture-pane -t "$window" -p >&2 && echo "has $1" >&2 && false; }; }
