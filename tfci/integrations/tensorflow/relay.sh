#!/bin/sh
# Stands in for a program that has to run outside the sandbox. relay.py is the other end.
call=${0%/*/*}/relay/$$
printf '%s\0' "${0##*/}" "$PWD" "$@" >"$call.words"
: >"$call.ready"
until [ -s "$call.status" ]; do sleep 0.05; done
cat "$call.out"
cat "$call.err" >&2
read -r status <"$call.status"
rm "$call".*
exit "$status"
