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
  Offers with_hardware = typical;
  with_hardware.push_back(offer("verbs;ofi_rxm", "mlx5_0", "IB-0xfe80"));
  assert_choice(first_choice({with_hardware, with_hardware}), "verbs;ofi_rxm mlx5_0");
  assert_choice(first_choice({with_hardware, typical}), "net eth1");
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
  assert_contains(error_of([] { routes_for({}, {}); }), "no provider");
}

void an_address_may_repeat_only_within_a_host(void**) {
  assert_false(is_address_on_two_hosts({{1, 7}, {2, 8}, {1, 7}, {2, 8}}));
  assert_true(is_address_on_two_hosts({{1, 7}, {2, 8}, {1, 7}, {3, 7}}));
  assert_false(is_address_on_two_hosts({{1, 0}, {2, 0}}));
}

void only_active_hardware_is_a_fast_nic(void**) {
  namespace fs = std::filesystem;
  std::string name = fs::temp_directory_path() / "tutti-sysfs-XXXXXX";
  const fs::path classes = mkdtemp(name.data());
  const auto write = [&classes](const fs::path& file, const char* text) {
    fs::create_directories(classes / file.parent_path());
    std::ofstream(classes / file) << text;
  };
  write("infiniband/rxe0/ports/1/state", "4: ACTIVE\n");
  write("infiniband/mlx5_0/ports/1/state", "1: DOWN\n");
  write("net/eth0/speed", "25000\n");
  write("net/eth1/speed", "-1\n");
  assert_choice(fast_nic(classes), "");
  write("cxi/cxi0/uevent", "");
  assert_choice(fast_nic(classes), "cxi0");
  write("infiniband/mlx5_0/ports/2/state", "4: ACTIVE\n");
  assert_choice(fast_nic(classes), "mlx5_0");
  assert_int_equal(interface_speed("eth0", classes), 25000);
  assert_int_equal(interface_speed("eth1", classes), 0);
  assert_int_equal(interface_speed("lo", classes), 0);
  fs::remove_all(classes);
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(the_best_provider_and_fastest_interface_win),
                              cmocka_unit_test(only_one_host_uses_the_loopback),
                              cmocka_unit_test(a_subnet_or_a_name_in_common_will_do),
                              cmocka_unit_test(providers_and_their_versions_must_be_equal),
                              cmocka_unit_test(wishes_are_read_as_people_type_them),
                              cmocka_unit_test(bad_wishes_get_the_valid_choices),
                              cmocka_unit_test(an_address_may_repeat_only_within_a_host),
                              cmocka_unit_test(only_active_hardware_is_a_fast_nic)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
