#!/usr/bin/env bash
# The image's health check. It asks the kernel where the server listens, so it holds for the sidecar and the plane,
# wherever their host and port were set. Usage: health-check.sh [PID of the container's first process]
pid=${1:-1}

# The server is the first process that listens, going down from init to its oldest child.
while [ -n "$pid" ]; do
  address=$(ss --no-header --listening --tcp --numeric --processes | awk -v owner="pid=$pid," 'index($0, owner) { print $4; exit }')
  if [ -n "$address" ]; then
    # "*" stands for all interfaces. Docker knows only the exit codes 0 and 1.
    curl --fail --silent --show-error --globoff --noproxy '*' "http://${address/#\*/127.0.0.1}/health" || exit 1
    exit 0
  fi
  pid=$(pgrep --oldest --parent "$pid")
done
echo "the server is not listening" >&2
exit 1
