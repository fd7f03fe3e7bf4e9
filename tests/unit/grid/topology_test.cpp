#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "algorithms/patterns/meter.hpp"
#include "topology/grid.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

using Nodes = std::vector<int>;

Grid grid_of(std::string_view text) { return parse_topology(text).grid; }

class CoordinatesFile {
 public:
  explicit CoordinatesFile(std::string_view text)
      : path_(std::filesystem::temp_directory_path() / "tutti-coordinates-XXXXXX") {
    close(mkstemp(path_.data()));
    std::ofstream{path_, std::ios::binary} << text;
  }
  ~CoordinatesFile() { unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

FittedTopology fit_file(const std::string& network, std::string_view text,
                        const std::vector<std::string>& hosts = {"a1", "b2"}) {
  return fit(parse_topology(network + "@" + CoordinatesFile{text}.path()), hosts);
}

void reads_topologies_as_people_type_them(void**) {
  for (const auto& [typed, meant] :
       std::map<std::string, std::string>{{"switch", "switch"},
                                          {" Ring ", "ring"},
                                          {"ring:8", "ring:8"},
                                          {"MESH: 4 X 8", "mesh:4x8"},
                                          {"torus:4*4*2", "torus:4x4x2"},
                                          {"torus:8", "ring:8"}}) {
    assert_string_equal(describe(grid_of(typed)).c_str(), meant.c_str());
  }
  assert_true(parse_topology("mesh:2x2 @ /a:b/c@d ").coordinates_file == "/a:b/c@d");
}

void names_the_fault_in_a_topology(void**) {
  for (const auto& [typed, cause] :
       std::map<std::string, std::string>{{"tours:4x4", "switch, ring, mesh, torus"},
                                          {"", "unknown topology"},
                                          {"mesh", "needs a size"},
                                          {"mesh:", "not a grid's size"},
                                          {"mesh:4x", "not a grid's size"},
                                          {"mesh:4x0", "not a grid's size"},
                                          {"mesh:4x-4", "not a grid's size"},
                                          {"mesh:4.5x4", "not a grid's size"},
                                          {"mesh:99999x99999x99999", "more than"},
                                          {"ring:4x4", "one dimension"},
                                          {"switch:4", "no size"},
                                          {"ring@", "no coordinates file"}}) {
    assert_contains(error_of([&text = typed] { parse_topology(text); }), cause);
  }
}

void a_misfit_names_both_sizes(void**) {
  assert_contains(error_of([] {
                    fit(parse_topology("mesh:4x4"), {"a", "b", "c"});
                  }),
                  "mesh:4x4 has 16 nodes, but the job runs on 3 hosts");
  assert_contains(error_of([] { fit_file("mesh:1x1", "a1 0 0"); }),
                  "mesh:1x1 has 1 node, but the job runs on 2 hosts");
  const FittedTopology ring = fit(parse_topology("ring"), {"a", "b", "c"});
  assert_true(ring.grid == grid_of("ring:3") && ring.node_of_host == Nodes({0, 1, 2}));
}

void reads_coordinates_as_people_save_them(void**) {
  for (const std::string_view text : {
           "a1 1 2\nb2 0 1\n",
           "\uFEFFa1\t1\t2\r\n\r\nb2\t0\t1",
           "a1 1 2\rb2 0 1\r",
           "# rack 7\nunused 0 0\n  B2 0 1 # spare\nA1 1 2\na1 1 2\n",
           "\"host\",\"x\",\"y\"\n\"a1\",1,2\n\"b2\",0,1\n",
           "a1: (1, 2)\nb2 = [0, 1]\n",
           "a1.example.org 1x2\nb2.example.org 0x1\n",
       }) {
    assert_true(fit_file("mesh:2x3", text).node_of_host == Nodes({5, 1}));
  }
  assert_true(fit_file("mesh:2x3", "a1 1 2\nb2 0 1", {"b2.example.org", "A1"}).node_of_host ==
              Nodes({1, 5}));
  assert_true(fit_file("ring", "a1 2\nb2 0\nc3 1\nc3 1").grid == grid_of("ring:3"));
}

void names_the_line_at_fault(void**) {
  using namespace std::string_literals;
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {"a1 0 0\r\nb2 1\r\n", ":2: \"b2 1\" is not a host name and 2 whole numbers"},
           {"a1 0 0\nb2 one two", ":2: \"b2 one two\" is not"},
           {"a1 1 1\nb2 2 1", ":2: (2, 1) lies outside mesh:2x2; coordinates count from 0"},
           {"a1 0 0\n\nb2 0 0", ":3: line 1 has already put a1 at (0, 0)"},
           {"a1 0 0\na1 0 1", ":2: line 1 has already put a1 at (0, 0)"},
           {"a1 0 0\nb22 0 1", "not the job's host b2"},
           {"", "not the job's host a1"},
           {"\xFF\xFE"
            "a\0"s,
            "not UTF-8"}}) {
    assert_contains(error_of([&saved = text] { fit_file("mesh:2x2", saved); }), cause);
  }
  assert_contains(error_of([] { fit_file("ring:2", "a 0", {"a.one", "a.two"}); }), "full names");
  assert_contains(error_of([] { fit(parse_topology("ring@/no/such"), {"a"}); }), "No such file");
  assert_contains(error_of([] { fit(parse_topology("ring@/"), {"a"}); }), "Is a directory");
  assert_contains(error_of([] { fit(parse_topology("ring@/dev/zero"), {"a"}); }), "16 MiB");
}

void routes_by_dimension_and_the_shorter_way(void**) {
  assert_true(route(grid_of("mesh:3x4"), 3, 8) == Nodes({3, 7, 11, 10, 9, 8}));
  assert_true(route(grid_of("torus:3x4"), 3, 8) == Nodes({3, 11, 8}));
  assert_true(route(grid_of("ring:4"), 2, 0) == Nodes({2, 3, 0}));
  assert_true(route(grid_of("ring:4"), 1, 3) == Nodes({1, 0, 3}));
  assert_true(route(grid_of("mesh:2x2"), 1, 1) == Nodes({1}));
  assert_true(route(grid_of("switch"), 7, 2) == Nodes({7, 2}));
}

void channel_loads_agree_with_routes(void**) {
  std::mt19937 random{7};
  for (const std::string_view text : {"mesh:5x4", "torus:4x6", "torus:3x2x5", "ring:8"}) {
    const Grid grid = grid_of(text);
    std::uniform_int_distribution<int> any_node{0, node_count(grid) - 1};
    const Layout layout = Layout::uniform(node_count(grid), 1, grid);
    Meter meter{layout};
    std::map<std::pair<int, int>, int> walked;
    int busiest = 0;
    for (int cells = 1; cells < 200; ++cells) {
      const int from = any_node(random);
      const Nodes nodes = route(grid, from, any_node(random));
      for (std::size_t hop = 1; hop < nodes.size(); ++hop) {
        busiest = std::max(busiest, walked[{nodes[hop - 1], nodes[hop]}] += cells);
      }
      meter.route(grid, 0, from, nodes.back(), cells);
      meter.end_round();
      assert_int_equal(meter.cost().over(Link::network).busiest, busiest);
    }
  }
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {cmocka_unit_test(reads_topologies_as_people_type_them),
                              cmocka_unit_test(names_the_fault_in_a_topology),
                              cmocka_unit_test(a_misfit_names_both_sizes),
                              cmocka_unit_test(reads_coordinates_as_people_save_them),
                              cmocka_unit_test(names_the_line_at_fault),
                              cmocka_unit_test(routes_by_dimension_and_the_shorter_way),
                              cmocka_unit_test(channel_loads_agree_with_routes)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
