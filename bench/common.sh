# shellcheck shell=bash
# What the scripts in this folder share. They run on one host, with the system's Open MPI.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$root/build/release
runs=5
job_seconds=600
# nproc would repeat what OpenMP is told.
cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
export LC_ALL=C OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

fail() {
  echo "${0##*/}: $*" >&2
  exit 2
}

progress() { echo "${0##*/}: $*" >&2; }

# read_options "NAME..." ARGUMENT...: each "--NAME VALUE" sets the variable NAME. The help is the
# script's first comment.
read_options() {
  local names=$1
  shift
  while (($#)); do
    case $1 in
      -h | --help) sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" && exit ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
    esac
    [[ $1 == --* && " $names " == *" ${1#--} "* ]] || fail "$1 is not understood; see --help"
    (($# > 1)) || fail "$1 needs a value"
    printf -v "${1#--}" %s "$2"
    shift 2
  done
  demand_count --runs "$runs"
  build=$(realpath -m "$build")
  library=$build/interpose/libtutti.so.0
}

demand_count() { [[ $2 =~ ^[1-9][0-9]*$ ]] || fail "$1 needs a count, not \"$2\""; }

# demand_names OPTION "GIVEN..." "VALID..."
demand_names() {
  local name
  for name in $2; do
    [[ " $3 " == *" $name "* ]] || fail "$1: unknown name \"$name\"; use some of: ${3// /,}"
  done
}

# need [PACKAGE...]: installs those of Debian's that are missing, and what a build needs.
need() (
  # shellcheck source=scripts/setup.sh
  source "$root/scripts/setup.sh"
  install_packages "${build_packages[@]}" "${open_mpi_packages[@]}" "$@" >&2
)

# build_library [TARGET...]: with the back end for Open MPI, and the targets.
build_library() {
  [[ -f $build/build.ninja ]] || meson setup "$build" "$root" >&2
  ninja -C "$build" preload interpose/libtutti-openmpi.so "$@" >&2
}

# Sets `scratch` to a folder that lasts as long as the script.
make_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}

# set_launcher RANKS: sets the array `launcher`, for a job on this host.
set_launcher() {
  launcher=(timeout -k 5 "$job_seconds" "$(command -v mpirun.openmpi || echo mpirun)" -n "$1")
  (($1 <= cores)) || launcher+=(--oversubscribe --bind-to none --mca mpi_yield_when_idle 1)
}

# launch RANKS tutti|host [NAME=VALUE...] PROGRAM [ARGUMENT...]
launch() {
  local launcher preload=
  set_launcher "$1"
  [[ $2 == host ]] || preload=$library
  "${launcher[@]}" env LD_PRELOAD="$preload" "${@:3}" </dev/null
}

# The two sides in the order for run number $1: each goes first in turn.
sides_for() { (($1 % 2)) && echo host tutti || echo tutti host; }

# Turns lines of "LABEL<tab>NUMBER" into a Markdown table with a row for each label.
median_table() {
  awk -F '\t' '
    function shown(x) { return sprintf(x >= 100 || x <= -100 ? "%.0f" : "%.3g", x) }
    NF == 2 {
      if (!($1 in count)) labels[++rows] = $1
      for (i = ++count[$1]; i > 1 && value[$1, i - 1] > $2 + 0; i--) value[$1, i] = value[$1, i - 1]
      value[$1, i] = $2 + 0
    }
    END {
      print "| | Median | Least | Most | Runs |\n|---|--:|--:|--:|--:|"
      for (row = 1; row <= rows; row++) {
        label = labels[row]
        n = count[label]
        median = (value[label, int((n + 1) / 2)] + value[label, int(n / 2) + 1]) / 2
        printf "| %s | %s | %s | %s | %d |\n", label, shown(median), shown(value[label, 1]),
          shown(value[label, n]), n
      }
    }'
}

describe_machine() {
  echo "$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), $cores cores, $(uname -sm)"
}
