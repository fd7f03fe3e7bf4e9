fs = import('fs')
cc = meson.get_compiler('c')

# Each MPI is found through its compiler wrapper, the one thing that every installation has. The
# first of each family gets a back end, and the very first also builds our own MPI programs.
mpi_found = {}
candidates = []
wrappers = [get_option('mpicc')] + get_option('other_mpicc')
# With this flag, an MPI that also has the standard ABI describes that one.
foreach flags : [[], ['-mpi-abi']]
  foreach name : wrappers
    candidates += {'name': name, 'flags': flags}
  endforeach
endforeach
foreach candidate : candidates
  name = candidate['name']
  wrapper = find_program(name, required: name == get_option('mpicc') and name != 'mpicc')
  if not wrapper.found()
    continue
  endif
  compile_args = ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX']
  link_args = []
  follows_xlinker = false
  shown = run_command(wrapper, candidate['flags'], '-show', check: false).stdout()
  foreach word : shown.replace('"', '').split()
    if follows_xlinker
      link_args += '-Wl,' + word
    elif word.startswith('-I')
      compile_args += '-isystem' + word.substring(2)
    elif word.startswith('-DMPI_ABI')
      compile_args += word
    elif word.startswith('-L') and not word.startswith('-L/usr/lib') and 'rpath' not in shown
      # Some wrappers, such as conda's, leave the run-time path to their own compiler.
      link_args += [word, '-Wl,-rpath,' + word.substring(2)]
    elif word.startswith('-L') or word.startswith('-l') or word.startswith('-Wl,')
      link_args += word
    endif
    follows_xlinker = word == '-Xlinker'
  endforeach

  foreach family, mark : {'openmpi': 'OPEN_MPI', 'mpich': 'MPICH_NUMVERSION',
                          'standard': 'MPI_ABI_VERSION'}
    probe = '#include <mpi.h>\n#if !(@0@ > 0)\n#error\n#endif'.format(mark)
    if family in mpi_found or not cc.compiles(probe, args: compile_args)
      continue
    endif
    mpi = declare_dependency(compile_args: compile_args, link_args: link_args)
    if mpi_found.keys().length() == 0
      program_mpi = mpi
      program_mpi_family = family
    endif
    # Open MPI takes its prefix from its launcher's path, and refuses that of /bin.
    folder = run_command('realpath', fs.parent(wrapper.full_path()), check: true).stdout().strip()
    launcher = fs.name(name).replace('mpicc', 'mpiexec')
    fortran = fs.name(name).replace('mpicc', 'mpif90')
    mpi_found += {family: {
      'c': mpi,
      'launcher': find_program(folder / launcher, folder / 'mpiexec', required: false),
      'fortran': find_program(folder / fortran, required: false),
    }}
  endforeach
endforeach
if mpi_found.keys().length() == 0
  error('Found no MPI of the Open MPI or MPICH family, nor one with the standard ABI. ' +
        'Install one (Debian: libopenmpi-dev), load its module, ' +
        'or name its compiler wrapper with -Dmpicc=PATH.')
endif

subdir('mpi')

mpi_families = {}
backends = []
exports = 'entry/exports.map'
foreach family, mpi : mpi_found
  # It names no MPI library, because MPICH's relatives differ in soname.
  needs = [runtime, dl,
           mpi['c'].partial_dependency(compile_args: true)]
  abi = declare_dependency(include_directories: '.', dependencies: [reduce, dl],
    link_with: static_library('abi-' + family, 'abi/faults.cpp', 'abi' / family + '.cpp',
      dependencies: [reduce, mpi['c'].partial_dependency(compile_args: true)]))
  needs += abi
  # A target of their own, because each entry point inlines all that the compiler can see.
  entry_points = static_library('entry-' + family,
    'entry/construct.cpp', 'entry/entry_points.cpp', 'entry/watch.cpp',
    dependencies: needs, include_directories: public_headers)
  backend = shared_module('tutti-' + family, backend_sources, link_whole: entry_points,
    dependencies: needs, include_directories: public_headers,
    cpp_args: '-DTUTTI_LIBDIR="@0@"'.format(get_option('libdir')),
    link_args: ['-Wl,--gc-sections', '-Wl,--version-script=' + meson.current_source_dir() / exports],
    link_depends: exports,
    install: true, install_dir: get_option('libdir') / 'tutti')
  backends += backend
  mpi_families += {family: mpi + {'abi': abi, 'backend': backend}}
endforeach

# Its entry points are mere jumps only when optimised. It may never be unloaded, since the host
# holds callbacks into the back end.
libtutti = shared_library('tutti',
  'front/api.c', 'front/array_bindings.c', 'front/exports.c', 'front/loader.c',
  'front/mpi_symbols.c', 'front/no_report.c', 'front/redirect.c', 'front/symbols.c',
  c_args: '-D_GNU_SOURCE', include_directories: public_headers, dependencies: [dl, loaded, threads],
  link_args: ['-Wl,-z,nodelete',
              '-Wl,--version-script=' + meson.current_source_dir() / 'front/exports.map'],
  link_depends: 'front/exports.map', override_options: ['optimization=2'],
  soversion: meson.project_version().split('.')[0], install: true)

# All that a preload under the default MPI needs.
preload_targets = [libtutti, mpi_families[program_mpi_family]['backend']]
preload_targets += modules_apart
alias_target('preload', preload_targets)

# For installed programs that link libtutti: it holds wherever the prefix is moved.
program_rpath = '$ORIGIN' / '..' / get_option('libdir')

install_headers('../include/tutti.h')
import('pkgconfig').generate(libtutti, description: 'Faster collectives for MPI programs')
summary({'Back ends': mpi_families.keys(), 'MPI of the programs': program_mpi_family}, list_sep: ', ')
