# shellcheck shell=bash
# The algorithms and components that each peer lets a user force.

# numbered NAME PATTERN "VARIABLE..." ALLREDUCES ALLGATHERS ALLTOALLS: for peers that number their
# algorithms from 1. One job forces the same number for every collective that has so many.
numbered() {
  local -A count=([allreduce]=$4 [allgather]=$5 [alltoall]=$6)
  local number collective affected variables
  for ((number = 1; number <= $4 || number <= $5 || number <= $6; number++)); do
    affected='' variables=$3
    for collective in allreduce allgather alltoall; do
      ((number <= count[$collective])) || continue
      affected+=" $collective"
      variables+=" ${2/lower/$collective}=$number"
      variables=${variables/UPPER/${collective^^}}
    done
    echo "$1-$number|$affected|$variables"
  done
}

open_mpi_settings() {
  local all="allreduce allgather alltoall"
  numbered tuned OMPI_MCA_coll_tuned_lower_algorithm OMPI_MCA_coll_tuned_use_dynamic_rules=1 6 "$1" 5
  echo "coll-sm|allreduce|OMPI_MCA_coll_sm_priority=100"
  echo "coll-han|allreduce allgather|OMPI_MCA_coll_han_priority=100"
  echo "coll-ucc|$all|OMPI_MCA_coll_ucc_enable=1 OMPI_MCA_coll_ucc_priority=100"
}

# mpich_setting COLLECTIVE ALGORITHM...
mpich_setting() {
  local algorithm variable=MPIR_CVAR_${1^^}
  for algorithm in "${@:2}"; do
    echo "$1-$algorithm|$1|${variable}_DEVICE_COLLECTIVE=0 ${variable}_INTRA_ALGORITHM=$algorithm"
  done
}

mpich_settings() {
  mpich_setting allreduce recursive_doubling recursive_multiplying reduce_scatter_allgather tree recexch ring
  mpich_setting allgather brucks recursive_doubling ring recexch_doubling
  mpich_setting alltoall brucks pairwise scattered
  echo "release_gather|allreduce|MPIR_CVAR_ALLREDUCE_COMPOSITION=3" \
    "MPIR_CVAR_ALLREDUCE_POSIX_INTRA_ALGORITHM=release_gather"
}

# Prints a line of "NAME|COLLECTIVES|VARIABLES" for each setting of the peer $1.
settings_of() {
  case $1 in
    ompi4) open_mpi_settings 6 ;;
    ompi5) open_mpi_settings 7 ;;
    mpich5 | mvapich) mpich_settings ;;
    impi) numbered adjust I_MPI_ADJUST_UPPER '' 12 5 4 ;;
  esac
}
