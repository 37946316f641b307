#!/bin/sh
# Times `lockstep validate` on logs of 200,000 and 2,000,000 steps, and TLC on the first.
# Usage: make bench-validate TLC='java -XX:+UseParallelGC -cp /path/to/tla2tools.jar tlc2.TLC'   (needs GNU time)
set -eu
tlc=${1:?give the command that runs TLC}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$(dirname "$0")"
go build -o "$work/" .. ../../../cmd/lockstep
cp ../Mailbox.* MailboxTrace.* "$work"
cd "$work"
./mailbox -letters 100000 >log.jsonl
./mailbox -letters 1000000 >long.jsonl

measure() {
	name=$1
	shift
	env time -f "$name: %e s, %U s of CPU, %M KB" "$@" >output || { cat output; exit 1; }
}
measure "lockstep, 200,000 steps" ./lockstep validate Mailbox.tla log.jsonl
measure "lockstep, 2,000,000 steps" ./lockstep validate Mailbox.tla long.jsonl
# shellcheck disable=SC2086 # the command has arguments
measure "TLC, 200,000 steps" $tlc -workers 1 MailboxTrace
