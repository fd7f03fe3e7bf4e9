whatis("Tutti @VERSION@: faster collectives for MPI programs")
help("Put `tutti run` before your program: srun tutti run --report - ./app. See `man tutti`.")

local root = [==[@PREFIX@]==]
prepend_path("PATH", pathJoin(root, "bin"))
prepend_path("MANPATH", pathJoin(root, "@MANDIR@"))
prepend_path("PKG_CONFIG_PATH", pathJoin(root, "@LIBDIR@", "pkgconfig"))
