#!/bin/bash
# command.sh TUTTI: what the command prints, and how it answers mistakes.
# shellcheck source=tests/unit/expect.sh
source "$(dirname "$0")/../expect.sh"

expect 0 '^tutti [0-9]+\.[0-9]+\.[0-9]+$' --version
expect 2 '^Usage: tutti'
expect 2 '^tutti: .*chek.*tutti --help' chek
expect 0 '^allreduce +ring +[A-Za-z]' algorithms
expect 0 '^alltoall +bruck +.*radix=' algorithms MPI_Alltoall
expect 2 '^tutti: unknown collective "allreduse"; use one of: allreduce, ' algorithms allreduse
expect 0 '^1 proved, 0 failed$' check allreduce RING --max-ranks 5
expect 0 '^allreduce +ring +proved' check MPI_Iallreduce ring --max-ranks 3
expect 0 '^the pairing of blocks.* proved' check neighbor_alltoall_init --max-ranks 4
expect 0 '^alltoallv +[a-z]' algorithms alltoallw
expect 2 '^tutti: unknown allreduce algorithm "rign"' check allreduce rign
expect 2 '^tutti: .*no schedule' check allreduce host
expect 2 '^tutti: --max-ranks: .*tutti check --help' check --max-ranks 1
expect 2 '^tutti: the limit is 512 ranks' check alltoall --max-ranks 4096
expect 2 '^tutti: .*--max-ranks' check --max-ranks many
