#!/bin/bash
# command.sh TUTTI: `tutti simulate` as a user runs it.
# shellcheck source=tests/unit/expect.sh
source "$(dirname "$0")/../expect.sh"
unset "${!TUTTI_@}"
export XDG_CONFIG_HOME=/nonexistent

table=$(mktemp)
trap 'rm "$table"' EXIT
printf 'version = 1\n[[link]]\nkind = "network"\nts_us = 100\ntw_ns_per_byte = 100\n' > "$table"

ring=(simulate allgather --topology ring --hosts 4 --bytes 1000 --table "$table")
expect 0 '^ +lower bound +400 us ' "${ring[@]}"
expect 0 '^. +ring:[^ ]+ +600 us +600 us +1\.50x ' "${ring[@]}" --algorithm RING
expect 0 '^. +ring:[^ ]+ +- +600 us ' "${ring[@]}" --max-messages 11
expect 0 '^\* +mesh-hybrid:levels=0' simulate MPI_Alltoall --topology 'Mesh: 4 X 4' --bytes '16 KiB' \
  --table "$table" --algorithm bruck:radix=2,mesh-hybrid:barriers=0
expect 0 '^ +if the switch could compute +[0-9]' simulate barrier

expect 2 '^tutti: .*--bytes 64k' simulate bcast
expect 2 '^tutti: mesh:4x4 has 16 nodes, but .* 9 hosts' simulate barrier --topology mesh:4x4 --hosts 9
expect 2 '^tutti: .*takes 2 to 4096' simulate barrier --topology mesh:100x100
expect 2 '^tutti: .*takes 2 to 4096' simulate barrier --topology mesh:1x1
expect 2 '^tutti: the limit is 1024 hosts' simulate alltoall --bytes 1k --hosts 4096
expect 2 '^tutti: unknown topology "tours"' simulate barrier --topology tours:4x4
expect 2 '^tutti: .*cannot serve this call: .*powers of two' \
  simulate alltoall --topology torus:3x3 --bytes 8 --algorithm torus:form=bottom-up
expect 2 '^tutti: .*no schedule' simulate barrier --algorithm host
expect 2 '^tutti: .*missing\.toml' simulate barrier --table missing.toml
