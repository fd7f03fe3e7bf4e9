project('tutti', 'c', 'cpp',
  version: '0.3.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'c_std=gnu11', 'warning_level=2', 'buildtype=plain',
                    'optimization=2', 'pkgconfig.relocatable=true',
                    # Each target is compiled as one file, which takes a third of the time.
                    'unity=on', 'unity_size=1000'])

# Without contraction, hosts with different CPUs compute the same sums and the same costs.
add_project_arguments('-Wconversion', '-ffp-contract=off', '-fvisibility=hidden',
  '-ffunction-sections', '-fdata-sections',
  '-DTUTTI_VERSION_TEXT="@0@"'.format(meson.project_version()), language: ['c', 'cpp'])
add_project_arguments('-fvisibility-inlines-hidden', '-Wno-missing-field-initializers',
  language: 'cpp')
if get_option('unity') == 'on'
  # GCC takes the included source files for headers.
  add_project_arguments(meson.get_compiler('cpp').get_supported_arguments('-Wno-subobject-linkage'),
    language: 'cpp')
endif

if not get_option('tests')
  add_project_arguments('-DNDEBUG', language: 'cpp')
endif

public_headers = include_directories('include')
threads = dependency('threads')
dl = dependency('dl')
fmt = dependency('fmt', include_type: 'system')

subdir('src')
subdir('interpose')
subdir('bench')
subdir('tuning')
subdir('packaging')
if get_option('tests')
  subdir('examples')
  subdir('tests')
endif
