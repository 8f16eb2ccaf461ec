#!/usr/bin/env bash
# Starts an empty PostgreSQL on localhost, which trusts every client.
set -euo pipefail

# PostgreSQL refuses to run as root.
data=$HOME/database as_user=()
if ((EUID == 0)) && type -P setpriv >/dev/null; then
  # On the host, another user needs this right to reach root's toolchain.
  as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups --securebits=+no_setuid_fixup)
  as_user+=('--inh-caps=-all,+dac_override' --ambient-caps=+dac_override)
elif ((EUID == 0)); then
  data=/tmp/database as_user=(chroot --userspec=65534:65534 /)
fi

rm -rf "$data"
"${as_user[@]}" initdb --pgdata="$data" --username="$PGUSER" --auth=trust --no-sync
exec "${as_user[@]}" postgres -D "$data" -c fsync=off -c unix_socket_directories=
