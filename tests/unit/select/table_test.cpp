#include "select/table.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>

#include "common/text.hpp"
#include "select/selector.hpp"
#include "tests.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

namespace fs = std::filesystem;

struct Folder {
  fs::path path = fs::temp_directory_path() / ("tutti-table-test-" + std::to_string(getpid()));

  Folder() { fs::create_directories(path); }
  ~Folder() { fs::remove_all(path); }

  [[nodiscard]] std::string write(const std::string& name, const std::string& text) const {
    fs::create_directories((path / name).parent_path());
    std::ofstream{path / name} << text;
    return path / name;
  }
};

std::string fault_in(const std::string& text) {
  return error_of([&] { parse_table(text, "site.toml"); });
}

void a_table_of_format_1_still_opens(void**) {
  const Table table = read_table("format-1.toml");
  assert_int_equal(table.origin.hosts, 4);
  const LinkEntry& link = table.link(Link::network, WireKind::fabric);
  assert_false(link.is_built_in);
  assert_true(std::abs(link.model.lines.back().tw * 1e9 - 42) <= 2);
  assert_true(link.points.size() > 10);
  assert_true(table.link(Link::network, WireKind::mpi).wire == WireKind::mpi);
  assert_true(table.link(Link::cache, WireKind::none).is_built_in);
  assert_false(table.rules.empty());
  assert_false(table.measurements.empty());
}

void what_is_written_reads_back(void**) {
  Table table = read_table("format-1.toml");
  table.origin.processor = "a \"quoted\"\\ name\n[[rule]]";
  assert_true(table.provider.empty());
  table.provider = "verbs;ofi_rxm";
  const std::string text = format_table(table);
  const Table again = parse_table(text, "again");
  assert_string_equal(again.provider.c_str(), "verbs;ofi_rxm");
  assert_int_equal(again.rules.size(), table.rules.size());
  assert_string_equal(format_table(again).c_str(), text.c_str());
}

void missing_parts_are_the_built_in_ones(void**) {
  const Table table = parse_table(
      "version = 1\n[[link]]\nkind = 'network'\ntw_ns_per_byte = 40\n[[rule]]\nalgorithm = 'host'",
      "");
  const Machine machine = table.machine(WireKind::mpi);
  const Machine built_in = built_in_table().machine(WireKind::mpi);
  assert_true(std::abs(machine.over(Link::network).lines[0].tw * 1e9 - 40) <= 1e-6);
  assert_true(machine.over(Link::network).gap == built_in.over(Link::network).gap);
  assert_true(machine.over(Link::host).lines[0].ts == built_in.over(Link::host).lines[0].ts);
  assert_true(machine.reduce_seconds_per_byte == built_in.reduce_seconds_per_byte);
  assert_int_equal(table.rules.size(), collective_count);
}

void a_table_as_typed_reads_as_a_clean_one(void**) {
  const Table clean = parse_table(R"(version = 1
[[rule]]
collective = "allreduce"
hosts = "2..8"
ranks_per_host = 4
op = "min-max"
max_size = 65536
algorithm = "ring:segment=4096"
[[rule]]
collective = "bcast"
algorithm = "host")",
                                  "");
  const Table typed = parse_table(
      "\xEF\xBB\xBFVersion = \"1\"\r\n[[rule]]\r\nCOLLECTIVE = ['MPI_Allreduce']\r\nHosts = '2 - 8'"
      "\r\nranks-per-host = 4.0\r\nop = 'MIN_MAX'\r\nMax_Size = '64\u00a0KiB'\r\n"
      "algorithm = ' Ring:Segment=4k '\r\n[[Rule]]\r\ncollective = 'Bcast'\r\nalgorithm = "
      "'HOST'\r\n",
      "");
  assert_int_equal(clean.rules.size(), 2);
  assert_string_equal(format_table(typed).c_str(), format_table(clean).c_str());
}

void a_fault_is_named_with_its_file_and_line(void**) {
  const std::string rule = "version = 1\n[[rule]]\n";
  const std::vector<std::array<std::string, 3>> cases = {
      {"", ":1: ", "version is missing"},
      {"\nversion = 2\nfuture = 1", ":2: ", "newer"},
      {rule + "algorithm = ring", ":3: ", "quotes"},
      {rule + "collective = 'allgather'\nalgorithm = 'rign'", ":4: ", "host, "},
      {rule + "algoritm = 'ring'", ":3: ", "max_size, algorithm"},
      {rule + "hosts = 2", ":2: ", "no algorithm"},
      {rule + "hosts = '8..2'\nalgorithm = 'host'", ":3: ", "range"},
      {rule + "hosts = -2\nalgorithm = 'host'", ":3: ", "range"},
      {rule + "collective = []\nalgorithm = 'host'", ":3: ", "empty"},
      {rule + "max_size = '64 kg'\nalgorithm = 'host'", ":3: ", "not a size"},
      {rule + "min_size = 9\nmax_size = 8\nalgorithm = 'host'", ":4: ", "less than"},
      {rule + "Algorithm = 'host'\nalgorithm = 'ring'", ":4: ", "twice"},
      {"version = 1\n[[link]]\nkind = 'host'\nts_us = nan", ":4: ", "ts_us"},
      {"version = 1\n[[link]]\nkind = 'host'\ntw_ns_per_byte = 0", ":4: ", "tw_ns_per_byte"},
      {"version = 1\n" + std::string(100'000, '['), ":2: ", "longer"},
  };
  for (const auto& [text, line, cause] : cases) {
    assert_contains(fault_in(text), "site.toml" + line);
    assert_contains(fault_in(text), cause);
  }
}

void damage_gives_a_table_or_a_message(void**) {
  const std::string whole = read_table_text("format-1.toml");
  std::mt19937 random{5};
  for (int trial = 0; trial < 100; ++trial) {
    std::string text = whole.substr(0, whole.find("[[rule]]\n") + 400);
    text[random() % text.size()] = "0-.e\"=\n []{},xk"[random() % 15];
    const std::string fault = fault_in(text.substr(0, text.rfind("\n\n")));
    assert_true(fault.empty() || fault.starts_with("site.toml:"));
  }
}

void what_is_no_table_is_refused_at_once(void**) {
  const Folder folder;
  const auto refusal = [](const std::string& path) { return error_of([&] { read_table(path); }); };
  const std::string huge = folder.write("huge", "");
  fs::resize_file(huge, std::uint64_t{1} << 32);
  assert_contains(refusal(huge), "limit is 1 MiB");
  assert_int_equal(mkfifo((folder.path / "fifo").c_str(), 0600), 0);
  assert_contains(refusal(folder.path / "fifo"), "not a regular file");
  assert_contains(refusal("/dev/zero"), "not a regular file");
  assert_contains(refusal(folder.path), "directory");
  assert_contains(refusal(folder.path / "absent"), "absent: cannot read");
}

void the_first_table_that_exists_is_used(void**) {
  const Folder folder;
  setenv("XDG_CONFIG_HOME", (folder.path / "user").c_str(), 1);
  std::vector<std::string> complaints;
  const auto rule_count = [&](const std::string& named) {
    return load_table(find_table_text({.table_file = named}, folder.path, "", complaints).text)
        ->rules.size();
  };
  const std::string rule = "version = 1\n[[rule]]\nalgorithm = 'host'\ncollective = ";
  assert_int_equal(rule_count(""), built_in_table().rules.size());
  (void)folder.write("etc/tutti/table.toml", rule + "'scan'");
  assert_int_equal(rule_count(""), 1);
  (void)folder.write("user/tutti/table.toml", rule + "['scan', 'bcast']");
  assert_int_equal(rule_count(""), 2);
  assert_int_equal(rule_count(folder.write("named", rule + "['scan', 'bcast', 'reduce']")), 3);
  assert_true(complaints.empty());

  assert_int_equal(rule_count(folder.write("bad", rule + "'scna'")), built_in_table().rules.size());
  assert_int_equal(complaints.size(), 1);
  assert_contains(complaints[0], "bad:4: unknown collective \"scna\"");

  assert_int_equal(rule_count(folder.write("other", rule + "'scan'\n[machine]\nprocessor = 'Z80'")),
                   1);
  assert_int_equal(complaints.size(), this_processor().empty() ? 1 : 2);
}

void each_mpi_has_its_own_rules(void**) {
  const Folder folder;
  setenv("XDG_CONFIG_HOME", (folder.path / "user").c_str(), 1);
  std::vector<std::string> complaints;
  const auto found = [&](const char* mpi) {
    return find_table_text({}, folder.path, mpi, complaints);
  };
  assert_string_equal(found("MPICH 4.0.2").file.c_str(), "built-in");
  const std::string general =
      folder.write("etc/tutti/table.toml",
                   "version = 1\n[machine]\nmpi = 'Open MPI 4.1.4'\n[[link]]\nkind = 'network'\n"
                   "tw_ns_per_byte = 40\n[[rule]]\nalgorithm = 'host'");
  assert_false(load_table(found("Open MPI v4.1.6, package: Debian").text)->rules.empty());
  assert_true(complaints.empty());
  for (const char* other : {"Open MPI v5.0.1", "MPICH Version:\t4.0.2\nMPICH Release date"}) {
    const FoundTable table = found(other);
    assert_true(table.file == general && load_table(table.text)->rules.empty());
    const Machine machine = load_table(table.text)->machine(WireKind::mpi);
    assert_true(std::abs(machine.over(Link::network).lines[0].tw * 1e9 - 40) <= 1e-6);
  }
  assert_int_equal(complaints.size(), 2);
  assert_contains(complaints[1],
                  R"(under "Open MPI 4.1.4", not MPICH 4.0.2; using its link costs)");
  assert_contains(complaints[1], "table-mpich-4.toml");
  for (const char* place : {"etc/tutti/table-mpich-4.toml", "user/tutti/table-mpich-4.toml"}) {
    const std::string own = folder.write(place, "version = 1");
    assert_true(found("MPICH Version: 4.0.2").file == own);
    assert_true(found("Open MPI v4.1.4").file == general);
  }
  assert_string_equal(table_name_for("Intel(R) MPI Library 2021.17 for Linux* OS").c_str(),
                      "table-intelmpi-2021.toml");
  assert_string_equal(table_name_for("MVAPICH2 Version: 2.3").c_str(), "table-mvapich2-2.toml");
}

void ranks_get_every_rule_and_no_trailing_measurement(void**) {
  const Folder folder;
  const std::string saved = read_table_text("format-1.toml");
  const auto loaded = [&](const std::string& text) {
    std::vector<std::string> complaints;
    return load_table(
        find_table_text({.table_file = folder.write("table", text)}, "", "", complaints).text);
  };
  const Table whole = parse_table(saved, "");
  assert_true(loaded(saved)->measurements.empty());
  assert_int_equal(loaded(saved)->rules.back().line, whole.rules.back().line);
  assert_int_equal(
      loaded(saved + " [[rule]]\ncollective = 'scan'\nalgorithm = 'host'")->rules.size(),
      whole.rules.size() + 1);
  assert_true(loaded(saved + "junk")->link(Link::network, WireKind::fabric).is_built_in);
}

}  // namespace
}  // namespace tutti

int run_table_tests() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(a_table_of_format_1_still_opens),
      cmocka_unit_test(what_is_written_reads_back),
      cmocka_unit_test(missing_parts_are_the_built_in_ones),
      cmocka_unit_test(a_table_as_typed_reads_as_a_clean_one),
      cmocka_unit_test(a_fault_is_named_with_its_file_and_line),
      cmocka_unit_test(damage_gives_a_table_or_a_message),
      cmocka_unit_test(what_is_no_table_is_refused_at_once),
      cmocka_unit_test(the_first_table_that_exists_is_used),
      cmocka_unit_test(each_mpi_has_its_own_rules),
      cmocka_unit_test(ranks_get_every_rule_and_no_trailing_measurement),
  };
  return cmocka_run_group_tests_name("table", tests, nullptr, nullptr);
}
