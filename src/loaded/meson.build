# libtutti.so links it, and so it needs only libc.
loaded = declare_dependency(include_directories: include_directories('..'),
  link_with: static_library('loaded', 'objects.c', c_args: '-D_GNU_SOURCE',
                            override_options: ['optimization=2']))
