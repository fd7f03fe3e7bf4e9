# shellcheck shell=bash disable=SC2034
# What the scripts share: the packages that they need, and configuring a build folder.
set -euo pipefail
script=$(realpath --canonicalize-missing "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Open MPI refuses root, which is who a container often runs as.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# Debian's and Ubuntu's names.
build_packages=(g++ meson ninja-build pkg-config libfmt-dev libhwloc-dev libhwy-dev libfabric-dev
  libtomlplusplus-dev libcli11-dev nlohmann-json3-dev libdw-dev)
open_mpi_packages=(openmpi-bin libopenmpi-dev)
test_packages=("${build_packages[@]}" "${open_mpi_packages[@]}" mpich libmpich-dev gfortran
  libcmocka-dev libboost-context-dev libsimgrid-dev iproute2 vde-switch vde-wirefilter jq slurmctld slurmd slurm-client)
guest_packages=(qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 ibverbs-providers
  libfabric-bin openmpi-bin)
lint_packages=(clang-format clang-tidy shellcheck mypy)

die() {
  echo "${script##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the script.
usage() {
  sed -n '2,/^# shellcheck /{/shellcheck/!s/^# \{0,1\}//p}' "$script" >&2
  exit 2
}

is_installed() {
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2> /dev/null) == installed* ]]
}

# Installs what is missing. Where it cannot, it names the packages and goes on, since a cluster
# often provides the same software through modules.
install_packages() {
  local package missing=() as_root=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    as_root=(sudo)
    [[ -t 0 ]] || as_root+=(--non-interactive)
  fi
  if command -v apt-get > /dev/null && "${as_root[@]}" true 2> /dev/null; then
    echo "Installing ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    # One dead mirror fails the update, though the others may have all that we need.
    "${apt[@]}" update || true
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" > /dev/null && return
  fi
  echo "Cannot install packages, so going on with what is here. If something is missing, run this" >&2
  echo "or your system's equivalent: sudo apt-get install ${missing[*]}" >&2
}

# from_conda_forge FOLDER PACKAGE: for the few things that Debian lacks.
from_conda_forge() {
  [[ ! -d $1/bin ]] || return 0
  if ! command -v micromamba > /dev/null; then
    echo "This needs $2 from conda-forge. Install micromamba, or put that package in $1 with conda." >&2
    return 1
  fi
  micromamba create --yes --quiet -p "$1" --override-channels -c conda-forge "$2"
}

# configure FOLDER [MESON-OPTION...]; quiet unless it fails.
configure() {
  local again=() output
  [[ ! -f $1/build.ninja ]] || again=(--reconfigure)
  output=$(meson setup "${again[@]}" "$@" 2>&1) || {
    echo "$output" >&2
    return 1
  }
}

# The build that scripts/test runs and scripts/lint reads.
configure_tests() {
  configure "$@" -Dtests=true -Dwerror=true
}

# build_tests FOLDER [TARGET...]
build_tests() {
  install_packages "${test_packages[@]}"
  configure_tests "$1"
  ninja -C "$@"
}
