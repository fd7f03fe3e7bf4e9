#include "select/settings.hpp"

#include <cmath>

#include "tests.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

Settings clean(const Variables& variables) {
  std::vector<std::string> complaints;
  Settings settings = parse_settings(variables, complaints);
  assert_string_equal(complaints.empty() ? "" : complaints.front().c_str(), "");
  return settings;
}

std::string only_complaint(const std::string& name, const std::string& value) {
  std::vector<std::string> complaints;
  const Settings settings = parse_settings({{name, value}}, complaints);
  assert_int_equal(complaints.size(), 1);
  assert_true(steering_settings(settings) == steering_settings({}));
  assert_contains(complaints.front(), name);
  return complaints.front();
}

void only_our_variables_are_read(void**) {
  const std::array<const char*, 5> environment = {"PATH=/bin", "TUTTI_TABLE=a=b", "TUTTI",
                                                  "tutti_verify=1", nullptr};
  const Settings settings = clean(tutti_variables(environment.data()));
  assert_string_equal(settings.table_file.c_str(), "a=b");
  assert_true(settings.verify);
}

void switches_read_as_people_type_them(void**) {
  for (const char* on : {"1", "true", "TRUE", "Yes", "on", " y\r", "\"1\""}) {
    assert_true(clean({{"TUTTI_DISABLE", on}}).disable);
  }
  for (const char* off : {"0", "false", "No", "OFF", ""}) {
    assert_false(clean({{"TUTTI_DISABLE", off}}).disable);
  }
}

void times_may_have_units(void**) {
  for (const char* text : {"90", "90s", "1.5 min", "9e1", "0.025h"}) {
    assert_true(std::abs(clean({{"TUTTI_TIMEOUT", text}}).timeout_seconds - 90) <= 1e-6);
  }
  for (const char* text : {"-1", "soon", "nan", "inf", "1,5"}) {
    assert_contains(only_complaint("TUTTI_TIMEOUT", text), "seconds");
  }
}

void a_misspelling_gets_the_valid_choices(void**) {
  assert_contains(only_complaint("TUTTI_ALGORITM", "bcast=host"), "TUTTI_ALGORITHM");
  assert_contains(only_complaint("TUTTI_TRANSPORT", "tcp"), "auto, fabric, mpi");
  assert_contains(only_complaint("TUTTI_VERIFY", "ture"), "true");
  assert_contains(only_complaint("TUTTI_ALGORITHM", "alreduce=ring"), "allreduce, allgather");
  assert_contains(only_complaint("TUTTI_ALGORITHM", "bcast=host,allreduce=rign"), "ring-gather");
  assert_contains(only_complaint("TUTTI_ALGORITHM", "allreduce=ring:segmnet=4k"), "segment");
  assert_contains(only_complaint("TUTTI_ALGORITHM", "ring:segment=4k"), "COLLECTIVE=ALGORITHM");
  assert_contains(only_complaint("TUTTI_ALGORITHM", "bcast=host:window=2"), "no parameters");
  assert_contains(only_complaint("TUTTI_TOPOLOGY", "tours:4x4"), "torus");
}

void only_a_near_miss_of_a_name_is_remarked_on(void**) {
  for (const char* name : {"TUTTI_ROOT", "TUTTI_HOME", "TUTTI_DIR", "TUTTI_BASE", "TUTTI_VERSION",
                           "TUTTI_PREFIX", "TUTTI_PATH", "TUTTI_LIB", "TUTTI_INC", "TUTTI_"}) {
    clean({{name, "/opt"}});
  }
  for (const char* name : {"TUTTI_TABEL", "TUTTI_TABLES", "TUTTI_TABLE_FILE", "tutti_tble"}) {
    assert_contains(only_complaint(name, "x"), "did you mean TUTTI_TABLE?");
  }
  assert_contains(only_complaint("TUTTI_ALGO", "x"), "TUTTI_ALGORITHM?");
  assert_contains(only_complaint("TUTTI_HOSTBUFFER", "1"), "TUTTI_HOST_BUFFERS?");
}

void the_report_takes_a_switch_or_a_file(void**) {
  for (const auto& [text, file] : Variables{{"1", "-"},
                                            {"True", "-"},
                                            {"-", "-"},
                                            {"0", ""},
                                            {"off", ""},
                                            {"./1", "./1"},
                                            {"on.json", "on.json"}}) {
    assert_string_equal(clean({{"TUTTI_REPORT", text}}).report_file.c_str(), file.c_str());
  }
}

void ranks_that_spell_a_setting_differently_agree(void**) {
  const Variables tidy = steering_settings(clean(
      {{"TUTTI_ALGORITHM", "allreduce=ring:segment=65536,bcast=host"}, {"TUTTI_VERIFY", "1"}}));
  const Variables typed = steering_settings(
      clean({{"TUTTI_ALGORITHM", " MPI_Bcast = HOST; Allreduce=Ring : Segment=64 KiB,"},
             {"TUTTI_VERIFY", "yes"},
             {"TUTTI_TRANSPORT", "Auto"}}));
  assert_true(tidy == typed);
  assert_string_equal(tidy.at("TUTTI_ALGORITHM").c_str(),
                      "allreduce=ring:segment=65536,bcast=host");
}

}  // namespace
}  // namespace tutti

int run_settings_tests() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(only_our_variables_are_read),
      cmocka_unit_test(switches_read_as_people_type_them),
      cmocka_unit_test(times_may_have_units),
      cmocka_unit_test(a_misspelling_gets_the_valid_choices),
      cmocka_unit_test(only_a_near_miss_of_a_name_is_remarked_on),
      cmocka_unit_test(the_report_takes_a_switch_or_a_file),
      cmocka_unit_test(ranks_that_spell_a_setting_differently_agree),
  };
  return cmocka_run_group_tests_name("settings", tests, nullptr, nullptr);
}
