# shellcheck shell=dash
# Threads on all CPUs take memory, recorded in steps and exactly at once. See guest.sh.

start steps memory --page-sample off
start exact memory --page-sample off --rss-step off
billing malloc 48 32
stop steps
stop exact
