#include "transport/fabric/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "transport/fabric/fabric.hpp"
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

void only_named_hardware_changes_the_memory_monitor(void**) {
  setenv("TUTTI_PROVIDER", "tcp", 1);
  tutti::prepare_fabric_environment();
  assert_null(getenv("FI_MR_CACHE_MONITOR"));
  assert_contains(objection_to("verbs;ofi_rxm"), "set FI_MR_CACHE_MONITOR=userfaultfd");
  setenv("TUTTI_PROVIDER", "Verbs ", 1);
  tutti::prepare_fabric_environment();
  assert_true(objection_to("verbs;ofi_rxm").empty());
}

void opx_needs_a_key_that_it_can_parse(void**) {
  setenv("TUTTI_PROVIDER", "opx", 1);
  tutti::prepare_fabric_environment();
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
      cmocka_unit_test_setup(only_named_hardware_changes_the_memory_monitor, start_afresh),
      cmocka_unit_test_setup(opx_needs_a_key_that_it_can_parse, start_afresh)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
