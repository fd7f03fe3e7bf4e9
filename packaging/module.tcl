#%Module
module-whatis "Tutti @VERSION@: faster collectives for MPI programs"
proc ModulesHelp {} {
  puts stderr "Put `tutti run` before your program: srun tutti run --report - ./app. See `man tutti`."
}
conflict tutti

set root {@PREFIX@}
prepend-path PATH            $root/bin
prepend-path MANPATH         $root/@MANDIR@
prepend-path PKG_CONFIG_PATH $root/@LIBDIR@/pkgconfig
# An empty entry keeps the system's manual pages in reach.
append-path  MANPATH         {}
