# rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: tutti
  version: "0.3.0"

source:
  path: ../..

build:
  string: ${{ mpi }}_h${{ hash }}_0
  skip: not linux
  script:
    - export PKG_CONFIG_PATH="$PREFIX/lib/pkgconfig:$PREFIX/share/pkgconfig:$BUILD_PREFIX/lib/pkgconfig"
    - meson setup build-conda --prefix "$PREFIX" --libdir lib -Dmpicc="$PREFIX/bin/mpicc"
      -Dother_mpicc=[] -Dsimulator=disabled -Dsource_lines=enabled
    - meson install -C build-conda

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - meson >=1.0
    - ninja
    - pkg-config
    # Only for its headers. Built with these, Tutti works with any later version, such as the MPI's.
    - libfabric 1.22.*
  host:
    - ${{ mpi }}
    - cli11
    - elfutils
    - fmt
    - libhwloc
    - libhwy
    - nlohmann_json
    - tomlplusplus
    # The pkg-config files of elfutils and hwloc name these.
    - bzip2
    - liblzma-devel
    - libxml2-devel
    - zlib
    - zstd
  run:
    - ${{ mpi }}
    - libfabric
  ignore_run_exports:
    # Tutti links none of these.
    from_package: [libhwy, tomlplusplus, bzip2, liblzma-devel, libxml2-devel, zlib, zstd]

tests:
  - script:
      - tutti algorithms allreduce
      - OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 timeout -k 5 60
        mpiexec -n 2 tutti run --report - tutti-bench allreduce -m 8:8 2>&1 | grep '^Tutti served [1-9]'

about:
  summary: Faster collectives for MPI programs, with no rebuild
  license: BSD-3-Clause
  license_file: LICENSE
