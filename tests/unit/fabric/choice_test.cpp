#include "transport/fabric/choice.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "transport/fabric/machine.hpp"
#include "unit_test.hpp"

namespace {

using namespace tutti::fabric;
using Offers = std::vector<Offer>;

Offer offer(std::string_view provider, const std::string& interface, const std::string& network,
            int speed = 0) {
  return {.provider = *std::ranges::find(providers, provider, &Provider::name),
          .interface = interface,
          .network = network,
          .speed = speed,
          .is_loopback = interface == "lo"};
}

const Offers typical{offer("tcp;ofi_rxm", "eth0", "10.0.0.0/24", 1000),
                     offer("net", "lo", "127.0.0.1/32"), offer("net", "eth0", "10.0.0.0/24", 1000),
                     offer("net", "eth1", "10.1.0.0/24", 25000)};

/// What the last host would try first; empty if the hosts have nothing in common.
std::string first_choice(const std::vector<Offers>& hosts, const Wishes& wishes = {}) {
  std::vector<Menu> menus;
  std::vector<Route> routes;
  for (const Offers& offers : hosts) {
    routes = routes_for(offers, wishes);
    std::ranges::transform(routes, menus.emplace_back().items.begin(),
                           [](const Route& route) { return Menu::Item{.key = route.key}; });
  }
  const std::vector<Menu::Item> common = common_items(menus);
  if (common.empty()) {
    return {};
  }
  const Offer& chosen = hosts.back()[std::ranges::find(routes, common[0].key, &Route::key)->offer];
  return std::string(chosen.provider.name) + " " + chosen.interface;
}

void assert_choice(const std::string& found, const char* expected) {
  assert_string_equal(found.c_str(), expected);
}

void the_best_provider_and_fastest_interface_win(void**) {
  assert_choice(first_choice({typical, typical}), "net eth1");
}

void hardware_has_to_be_named(void**) {
  for (const Provider& provider : providers) {
    if (!provider.is_tcp()) {
      const Offers hardware{offer(provider.name, "nic0", "fabric", 400000)};
      Offers both = typical;
      both.push_back(hardware.front());
      assert_false(may_use(provider, "") || may_use(provider, "tcp"));
      assert_choice(first_choice({both, both}), "net eth1");
      assert_contains(error_of([&] { first_choice({hardware}); }), "no provider");
      assert_contains(first_choice({both, both}, {.provider = std::string(provider.name)}), "nic0");
    }
  }
}

void each_rank_takes_its_nearest_nic(void**) {
  const auto near = [](int own) {
    Offers offers;
    for (int nic = 0; nic < 4; ++nic) {
      offers.push_back(offer("cxi", "cxi" + std::to_string(nic), "cxi"));
      offers.back().distance = std::abs(nic - own);
    }
    return offers;
  };
  assert_choice(first_choice({near(0), near(2)}, {.provider = "cxi"}), "cxi cxi2");
  assert_choice(first_choice({near(3), near(1)}, {.provider = "cxi"}), "cxi cxi1");
  Offers slow_but_near = typical;
  slow_but_near.back().distance = 22;
  assert_choice(first_choice({slow_but_near}), "net eth1");
}

void equally_near_nics_are_taken_in_turn(void**) {
  Offers offers{offer("cxi", "cxi0", "cxi"), offer("cxi", "cxi1", "cxi"),
                offer("cxi", "cxi2", "cxi")};
  offers[1].distance = 10;
  for (const auto& [turn, nic] : {std::pair{0, "cxi cxi0"}, {1, "cxi cxi2"}, {2, "cxi cxi0"}}) {
    assert_choice(first_choice({offers, offers}, {.provider = "cxi", .turn = turn}), nic);
  }
}

void only_one_host_uses_the_loopback(void**) {
  assert_choice(first_choice({typical}, {.is_one_host = true}), "net lo");
  assert_contains(error_of([] { first_choice({{offer("net", "lo", "127.0.0.1/32")}}); }),
                  "no interface but the loopback");
}

void a_subnet_or_a_name_in_common_will_do(void**) {
  assert_choice(first_choice({typical, {offer("net", "ens3", "10.0.0.0/24")}}), "net ens3");
  assert_choice(first_choice({typical, {offer("net", "eth0", "10.9.0.0/24")}}), "net eth0");
  assert_choice(first_choice({typical, {offer("net", "ens3", "10.9.0.0/24")}}), "");
  assert_choice(
      first_choice(
          {typical, {offer("net", "eth1", "10.0.0.0/24"), offer("net", "eth0", "10.1.0.0/24")}}),
      "net eth0");
}

void providers_and_their_versions_must_be_equal(void**) {
  assert_choice(first_choice({typical, {offer("tcp", "eth0", "10.0.0.0/24")}}), "");
  Offer newer = typical.back();
  newer.dialect = 2;
  assert_choice(first_choice({typical, {newer}}), "");
}

void wishes_are_read_as_people_type_them(void**) {
  assert_choice(first_choice({typical}, {.provider = "TCP"}), "tcp;ofi_rxm eth0");
  assert_choice(first_choice({typical}, {.provider = " tcp;ofi_rxm", .interface = "ETH0 "}),
                "tcp;ofi_rxm eth0");
  assert_choice(first_choice({typical}, {.interface = "lo"}), "net lo");
}

void bad_wishes_get_the_valid_choices(void**) {
  assert_contains(error_of([] { routes_for(typical, {.provider = "nett"}); }),
                  "TUTTI_PROVIDER: there is no provider \"nett\"; use one of: tcp;ofi_rxm, net");
  assert_contains(error_of([] { routes_for(typical, {.interface = "ib0"}); }),
                  "TUTTI_INTERFACE: there is no interface \"ib0\"; use one of: eth0, lo, eth1");
  const std::string absent = error_of([] { routes_for(typical, {.provider = "verbs"}); });
  assert_contains(absent, "finds no device");
  assert_true(absent.ends_with("these work here: tcp;ofi_rxm, net"));
  assert_contains(error_of([] { routes_for({}, {}); }), "no provider");
}

void an_address_may_repeat_only_within_a_host(void**) {
  assert_false(is_address_on_two_hosts({{1, 7}, {2, 8}, {1, 7}, {2, 8}}));
  assert_true(is_address_on_two_hosts({{1, 7}, {2, 8}, {1, 7}, {3, 7}}));
  assert_false(is_address_on_two_hosts({{1, 0}, {2, 0}}));
}

/// A stand-in for /sys.
struct MockSysfs {
  MockSysfs() {
    std::string name = std::filesystem::temp_directory_path() / "tutti-sysfs-XXXXXX";
    root = mkdtemp(name.data());
  }
  ~MockSysfs() { std::filesystem::remove_all(root); }

  void write(const std::filesystem::path& file, const char* text) const {
    std::filesystem::create_directories(root / file.parent_path());
    std::ofstream(root / file) << text;
  }

  std::filesystem::path root;
};

void a_nic_is_as_far_as_its_numa_node(void**) {
  const MockSysfs sysfs;
  sysfs.write("devices/system/node/node0/distance", "10 12 32\n");
  sysfs.write("devices/system/node/node1/distance", "12 10 32\n");
  sysfs.write("devices/system/node/node8/distance", "32 32 10\n");
  sysfs.write("class/cxi/cxi0/device/numa_node", "1\n");
  sysfs.write("class/infiniband/rdmap0/device/numa_node", "8\n");
  sysfs.write("class/net/eth0/device/numa_node", "-1\n");
  assert_int_equal(nic_distance("cxi0", 1, sysfs.root), 0);
  assert_int_equal(nic_distance("cxi0", 0, sysfs.root), 2);
  assert_int_equal(nic_distance("cxi0", 8, sysfs.root), 22);
  assert_int_equal(nic_distance("rdmap0-rdm", 0, sysfs.root), 22);
  assert_int_equal(nic_distance("eth0", 8, sysfs.root), 0);
  assert_int_equal(nic_distance("bond0", 8, sysfs.root), 0);
}

void only_active_hardware_is_a_fast_nic(void**) {
  const MockSysfs sysfs;
  sysfs.write("class/infiniband/rxe0/ports/1/state", "4: ACTIVE\n");
  sysfs.write("class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n");
  sysfs.write("class/net/eth0/speed", "25000\n");
  sysfs.write("class/net/eth1/speed", "-1\n");
  assert_choice(fast_nic(sysfs.root), "");
  sysfs.write("class/cxi/cxi0/uevent", "");
  assert_choice(fast_nic(sysfs.root), "cxi0");
  sysfs.write("class/infiniband/mlx5_0/ports/2/state", "4: ACTIVE\n");
  assert_choice(fast_nic(sysfs.root), "mlx5_0");
  assert_int_equal(interface_speed("eth0", sysfs.root), 25000);
  assert_int_equal(interface_speed("eth1", sysfs.root), 0);
  assert_int_equal(interface_speed("lo", sysfs.root), 0);
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(the_best_provider_and_fastest_interface_win),
                              cmocka_unit_test(hardware_has_to_be_named),
                              cmocka_unit_test(each_rank_takes_its_nearest_nic),
                              cmocka_unit_test(a_nic_is_as_far_as_its_numa_node),
                              cmocka_unit_test(equally_near_nics_are_taken_in_turn),
                              cmocka_unit_test(only_one_host_uses_the_loopback),
                              cmocka_unit_test(a_subnet_or_a_name_in_common_will_do),
                              cmocka_unit_test(providers_and_their_versions_must_be_equal),
                              cmocka_unit_test(wishes_are_read_as_people_type_them),
                              cmocka_unit_test(bad_wishes_get_the_valid_choices),
                              cmocka_unit_test(an_address_may_repeat_only_within_a_host),
                              cmocka_unit_test(only_active_hardware_is_a_fast_nic)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
