#include "transport/fabric/environment.hpp"

#include <rdma/fi_errno.h>
#include <rdma/fi_ext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "transport/fabric/fabric.hpp"
#include "transport/fabric/memory_monitor.hpp"
#include "unit_test.hpp"

namespace {

using namespace tutti::fabric;

/// Empty if the provider may be opened.
std::string objection_to(std::string_view name) {
  try {
    require_environment_for(*std::ranges::find(providers, name, &Provider::name));
    return {};
  } catch (const std::exception& error) {
    return error.what();
  }
}

int start_afresh(void** /*state*/) { return clearenv(); }

/// glibc's setenv would have reallocated the list.
void a_thread_that_reads_the_variables_keeps_its_list(void**) {
  setenv("FI_TCP_MAX_SAVED", "7", 1);
  char** const list = environ;
  const char* const entry = list[0];
  tutti::prepare_fabric_environment();
  assert_true(environ != list && list[0] == entry && list[1] == nullptr);
  assert_string_equal(getenv("FI_TCP_MAX_SAVED"), "7");
  setenv("LATER", "1", 1);
  assert_string_equal(getenv("FI_TCP_STAGING_SBUF_SIZE"), "0");
}

void tcp_needs_its_staging_buffer_off(void**) {
  assert_contains(objection_to("tcp"), "FI_TCP_STAGING_SBUF_SIZE is not 0");
  setenv("FI_NET_STAGING_SBUF_SIZE", "9000", 1);
  tutti::prepare_fabric_environment();
  assert_true(objection_to("tcp").empty());
  assert_contains(objection_to("net"), "FI_NET_STAGING_SBUF_SIZE is not 0");
}

/// What stands in for libfabric has been given this monitor, and answers so.
fid_mem_monitor* imported = nullptr;
int answer_to_import = 0;

Library mock_library(int answer) {
  imported = nullptr;
  answer_to_import = answer;
  static fi_ops operations{.close = [](fid*) { return 0; },
                           .bind =
                               [](fid*, fid* monitor, std::uint64_t) {
                                 imported = reinterpret_cast<fid_mem_monitor*>(monitor);
                                 return answer_to_import;
                               }};
  static fid cache{.ops = &operations};
  return {
      .version = []() -> std::uint32_t { return FI_VERSION(1, 17); },
      .open =
          [](std::uint32_t, const char*, void*, std::size_t, std::uint64_t, fid** opened, void*) {
            *opened = &cache;
            return 0;
          }};
}

void the_native_mpi_sees_no_variable_for_hardware(void**) {
  setenv("TUTTI_PROVIDER", "verbs", 1);
  tutti::prepare_fabric_environment();
  assert_null(getenv("FI_MR_CACHE_MONITOR"));
  assert_null(getenv("FI_OFI_RXM_USE_SRX"));
}

void hardware_gets_the_kernels_monitor_or_no_cache(void**) {
  prepare_for_hardware(mock_library(0), false);
  if (kernel_monitor(FI_VERSION(1, 17)).empty()) {
    assert_true(imported != nullptr && getenv("FI_MR_CACHE_MONITOR") == nullptr);
  } else {
    assert_null(imported);
    assert_string_equal(getenv("FI_MR_CACHE_MONITOR"), "userfaultfd");
  }
}

void a_library_that_the_native_mpi_has_loaded_starts_no_monitor(void**) {
  prepare_for_hardware(mock_library(0), true);
  assert_true(imported != nullptr && imported->export_ops->subscribe(imported, &imported, 8) != 0);
  assert_null(getenv("FI_MR_CACHE_MONITOR"));
  prepare_for_hardware(mock_library(-FI_EBUSY), true);
  assert_contains(error_of([] { prepare_for_hardware(mock_library(-FI_ENOSYS), true); }),
                  "set FI_MR_CACHE_MONITOR=disabled");
}

void the_users_monitor_stands(void**) {
  setenv("FI_MR_CACHE_MONITOR", "kdreg2", 1);
  prepare_for_hardware(mock_library(0), false);
  assert_null(imported);
  assert_string_equal(getenv("FI_MR_CACHE_MONITOR"), "kdreg2");
}

void opx_needs_a_key_that_it_can_parse(void**) {
  assert_contains(objection_to("opx"), "FI_OPX_UUID");
  setenv("FI_OPX_UUID", "01234567-89ab-cdef-0000", 1);
  assert_contains(objection_to("opx"), "FI_OPX_UUID");
  setenv("FI_OPX_UUID", "00112233445566778899aabbccddEEFF", 1);
  assert_true(objection_to("opx").empty());
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test_setup(a_thread_that_reads_the_variables_keeps_its_list, start_afresh),
      cmocka_unit_test_setup(tcp_needs_its_staging_buffer_off, start_afresh),
      cmocka_unit_test_setup(the_native_mpi_sees_no_variable_for_hardware, start_afresh),
      cmocka_unit_test_setup(hardware_gets_the_kernels_monitor_or_no_cache, start_afresh),
      cmocka_unit_test_setup(a_library_that_the_native_mpi_has_loaded_starts_no_monitor,
                             start_afresh),
      cmocka_unit_test_setup(the_users_monitor_stands, start_afresh),
      cmocka_unit_test_setup(opx_needs_a_key_that_it_can_parse, start_afresh)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
