# shellcheck shell=bash disable=SC2034,SC2154
# The programs of bench/programs. Each has as little work for a rank as a job at its strong-scaling
# limit, and enough steps that Tutti's start-up is under 3% of a run without it. In the program's
# own folder, prepare_NAME sets `command`, and results_of_NAME prints what must agree from a run's
# output, which is in `log`.

inputs=$root/bench/inputs
all_programs="scalapack cg pipecg dolfinx openfoam fftw espresso cp2k gromacs lammps hpcc training"
all_programs+=" mpi4py_fft meep abinit"
declare -A packages=([scalapack]=scalapack-mpi-test [cg]=python3-petsc4py [pipecg]=python3-petsc4py
  [dolfinx]=python3-dolfinx [fftw]="libfftw3-dev libfftw3-mpi-dev"
  [espresso]="quantum-espresso quantum-espresso-data" [cp2k]="cp2k cp2k-data"
  [training]="python3-mpi4py python3-numpy libopenblas0-serial"
  [mpi4py_fft]=python3-mpi4py-fft [meep]="python3-meep-openmpi python3-matplotlib" [abinit]="abinit abinit-data")

# by_setting ON_ONE_HOST ON_THE_NETWORK [ON_DELAYED_LINKS]
by_setting() {
  case $setting in
    host) echo "$1" ;;
    network) echo "$2" ;;
    delayed) echo "${3:-$2}" ;;
  esac
}

# The same for a number of steps, which --shorten divides.
steps() { echo $((($(by_setting "$@") + shorten - 1) / shorten)); }

# Without PETSc's development package, Debian's petsc4py is found only through PETSC_DIR.
find_petsc() { export PETSC_DIR=${PETSC_DIR:-$(compgen -G '/usr/lib/petscdir/*/*-real' | tail -n 1)}; }

# ScaLAPACK's own test of LU: it factors and solves at orders under 100, on two grids in turn. Its
# test of iterative refinement is off, as Debian's build can hang in it under any MPI.
prepare_scalapack() {
  local orders blocks turn rows=() columns=()
  orders=$(seq -s ' ' 99 -4 23)
  [[ $setting != delayed ]] || orders=$(seq -s ' ' 23 -3 5)
  # No list may have more than 20 entries, so the block sizes repeat as well as the grids.
  blocks=$(by_setting "8 4 2 16 8 4 2 16 8 4 2 16 8 4 2 16 8 4 2 16" "8 4 8 4" 8)
  for turn in $(seq "$(steps 10 9 4)"); do rows+=(1 2) columns+=("$ranks" $((ranks / 2))); done
  printf '%s\n' "'LU'" "'MPI'" "'LU.out'" 6 "$(wc -w <<<"$orders")" "$orders" "$orders" \
    "$(wc -w <<<"$blocks")" "$blocks" 3 "3 1 9" "$(by_setting 3 2 1)" "3 1 5" \
    ${#rows[@]} "${rows[*]}" "${columns[*]}" 1.0 F >LU.dat
  command=("$(compgen -G '/usr/lib/*/scalapack/openmpi-tests/xdlu')")
}
results_of_scalapack() { grep -q ' 0 tests completed and failed' log && grep 'tests completed' log; }

# prepare_krylov SOLVES
prepare_krylov() {
  find_petsc
  command=(/usr/bin/python3 "$inputs/cg.py" "$program" "$1")
}
prepare_cg() { prepare_krylov "$(steps 80000 2700 17)"; }
results_of_cg() { grep ^Iterations log; }
prepare_pipecg() { prepare_krylov "$(steps 60000 1600 28)"; }
results_of_pipecg() { results_of_cg; }

# The first run compiles the forms, and leaves them in this folder for the others.
prepare_dolfinx() {
  find_petsc
  command=(XDG_CACHE_HOME="$PWD" /usr/bin/python3 "$inputs/diffusion.py" "$(steps 138000 6800 32)")
  "${launcher[@]}" env "${command[@]::3}" 1 </dev/null
}
results_of_dolfinx() { grep ^Heat log; }

# The flow settles after a few seconds, and steps then cost little. So a long run has short steps.
prepare_openfoam() {
  local microseconds
  microseconds=$(by_setting 150 2000)
  export WM_PROJECT_DIR=/usr/share/openfoam
  cp -r "$inputs/cavity/." .
  sed -i -e "s/^deltaT .*/deltaT ${microseconds}e-6;/" \
    -e "s/^endTime .*/endTime $(($(steps 17000 1140 5) * microseconds))e-6;/" system/controlDict
  sed -i "s/^numberOfSubdomains .*/numberOfSubdomains $ranks;/" system/decomposeParDict
  blockMesh
  decomposePar
  command=(icoFoam -parallel)
}
results_of_openfoam() { grep ^Courant log | tail -n 1; }

prepare_fftw() {
  "$(command -v mpicc.openmpi || echo mpicc)" -O1 "$inputs/fftw.c" -o fftw -lfftw3_mpi -lfftw3 -lm
  command=(./fftw "$(steps 215000 5100 12)")
}
results_of_fftw() { grep ^Power log; }

prepare_espresso() {
  sed -e "s/POINTS_A_SIDE/$(by_setting 5 1)/g; s/STEPS/$(steps 36 110 3)/" \
    -e "s/TOLERANCE/$(by_setting 1e-12 1e-12 1)/" "$inputs/silicon.in" >silicon.in
  command=(pw.x -in silicon.in)
}
results_of_espresso() { grep -E '^!|Total force|P=' log; }

prepare_cp2k() {
  command=(cp2k.psmp -E "STEPS=$(steps 94 24 0)" -E "ITERATIONS=$(by_setting 50 50 1)" -i "$inputs/water.inp")
}
results_of_cp2k() { grep 'ENERGY| Total' log; }

prepare_gromacs() {
  local count
  count=$(steps 51000 13400 1000)
  gmx_d grompp -f "$inputs/water.mdp" -p "$inputs/water.top" -c /usr/share/gromacs/top/spc216.gro
  command=(GMX_MAXBACKUP=-1 gmx_mpi_d mdrun -nsteps $((count > 100 ? count : 100)) -ntomp 1 -npme 0 -dlb no -notunepme)
}
# Trajectories part for good at the first difference in rounding, so only the early steps can agree.
results_of_gromacs() { sed -n '/^ *100  *0.1000/,/Pressure/p' md.log | grep -E '^ +-?[0-9]'; }

prepare_lammps() { command=(lmp -log none -var steps "$(steps 99000 13000 410)" -in "$inputs/melt.lmp"); }
results_of_lammps() { grep -A 10 '^ *Step' log; }

prepare_hpcc() {
  sed -e "s/^[0-9]* *Ns/1200 Ns/; s/^[0-9]* *Ps/1 Ps/; s/^[0-9]* *Qs/$ranks Qs/" \
    /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
  command=(hpcc)
}
# Each run adds to the file.
results_of_hpcc() {
  grep -E '^(Success|HPL_(Anorm|Xnorm).|PTRANS_residual|MPIRandomAccess_Errors|MPIFFT_maxErr)=' hpccoutf.txt |
    tail -n 8 | tr '=' ' '
  ! grep -qx Success=0 hpccoutf.txt
}

prepare_training() { command=(/usr/bin/python3 "$inputs/training.py" "$(steps 24000 46 31)"); }
results_of_training() { grep ^Loss log; }

prepare_mpi4py_fft() { command=(/usr/bin/python3 "$inputs/transforms.py" "$(steps 2750 43 52)"); }
results_of_mpi4py_fft() { grep ^Power log; }

prepare_meep() { command=(/usr/bin/python3 "$inputs/waveguide.py" "$(steps 7200 160 46)"); }
results_of_meep() { grep ^Fields log; }

prepare_abinit() {
  sed "s/STEPS/$(steps 325 450 490)/" "$inputs/silicon.abi" >silicon.abi
  command=(abinit silicon.abi)
}
results_of_abinit() { grep -E '^ +etotal' log; }
