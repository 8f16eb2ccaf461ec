"""A small server for a job's `services`, and the command that asks it for its word."""

SERVE = """#!/bin/bash
echo "serving $WORD"; sleep ${PAUSE-0.5}; unset LANG
exec -a ${CALLED-tfci-test-server} perl -e 'socket(S, 2, 1, 0); setsockopt(S, 1, 2, 1);
  bind(S, pack("SnC4x8", 2, $ENV{PORT}, 127, 0, 0, 1)) or die "the port is taken"; listen(S, 9);
  while (accept(C, S)) { print C "$ENV{WORD}$ARGV[0]\\n"; close(C) }' "$@"
"""
ASK = "cat </dev/tcp/127.0.0.1/$PORT"
