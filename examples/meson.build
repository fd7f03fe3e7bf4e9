heat = executable('heat', 'heat.c', dependencies: [program_mpi, cc.find_library('m')])
executable('primes', 'primes.c', dependencies: program_mpi)
