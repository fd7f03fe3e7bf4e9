#include "runtime/link_timer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "common/limits.hpp"
#include "unit_test.hpp"

namespace tutti {
namespace {

/// A network with a clock of its own, whose peers acknowledge all that has been sent.
class ModelNetwork final : public Transport, public System {
 public:
  explicit ModelNetwork(const TimedNetwork& truth) : truth_(truth) {}

  void send(Transfer& transfer) override {
    now_ += truth_.gap;
    const bool is_in_the_slower_way =
        (transfer.bytes > eager_piece_bytes) != truth_.favours_rendezvous;
    link_free_at_ = std::max(link_free_at_, now_) + static_cast<double>(transfer.bytes) *
                                                        truth_.tw * (is_in_the_slower_way ? 2 : 1);
    transfer.done = true;
  }
  void receive(Transfer& transfer) override {
    if (transfer.bytes == 1) {
      const double ts = truth_.ts * (transfer.peer == odd_peer ? 50 : 1);
      now_ = link_free_at_ - truth_.gap + 2 * ts;
      now_ += ++acknowledgements_ % trips_between_stalls == 0 ? 0.01 : 0;
    } else if (cold_bytes > 0) {
      cold_bytes -= static_cast<std::int64_t>(transfer.bytes);
      now_ += static_cast<double>(transfer.bytes) * truth_.tw * 4;
    }
    transfer.done = true;
  }
  void cancel(Transfer& /*receive*/) override {}
  bool progress() override { return true; }
  void visit_unexpected(const std::function<void(int, const Header&)>& /*visit*/) override {}

  std::int64_t now_nanoseconds() override {
    return broken_clock ? broken_clock() : std::llround(now_ * 1e9);
  }
  void yield() override {}
  void nap() override {}

  TimedNetwork measure() { return LinkTimer{*this, *this}.measure(std::array{1, 2, 3}); }

  int odd_peer = 0;  ///< It is much farther away than the others.
  int trips_between_stalls = INT32_MAX;
  std::int64_t cold_bytes = 0;  ///< So many of the first bytes from a peer are slow.
  std::function<std::int64_t()> broken_clock;

 private:
  TimedNetwork truth_;
  double now_ = 0;
  double link_free_at_ = 0;
  int acknowledgements_ = 0;
};

constexpr TimedNetwork infiniband{1.5e-6, 0.3e-6, 0.08e-9, true};
constexpr TimedNetwork ethernet{20e-6, 3e-6, 0.8e-9, false};
constexpr TimedNetwork slow{50e-6, 10e-6, 80e-9, false};
constexpr TimedNetwork far_apart{2e-3, 10e-6, 80e-9, false};

void assert_near(const TimedNetwork& found, const TimedNetwork& truth) {
  for (const auto figure : {&TimedNetwork::ts, &TimedNetwork::gap, &TimedNetwork::tw}) {
    assert_in_range(std::lround(100 * (found.*figure) / (truth.*figure)), 85, 115);
  }
  assert_int_equal(found.favours_rendezvous, truth.favours_rendezvous);
}

void the_figures_are_found(void**) {
  for (const TimedNetwork& truth : {infiniband, ethernet, slow, far_apart}) {
    ModelNetwork network{truth};
    assert_near(network.measure(), truth);
    assert_true(truth.ts > 1e-3 || network.now_nanoseconds() < 20'000'000);
  }
}

void stalls_and_one_odd_peer_change_nothing(void**) {
  for (int trips = 5; trips < 40; ++trips) {
    ModelNetwork network{ethernet};
    network.trips_between_stalls = trips;
    network.odd_peer = 1 + trips % 3;
    assert_near(network.measure(), ethernet);
  }
}

void a_cold_connection_favours_neither_way(void**) {
  for (const TimedNetwork& truth : {infiniband, ethernet}) {
    for (std::int64_t megabytes = 1; megabytes <= 4; ++megabytes) {
      ModelNetwork network{truth};
      network.cold_bytes = megabytes << 20;
      assert_near(network.measure(), truth);
    }
  }
}

void a_broken_clock_gives_a_possible_network(void**) {
  std::mt19937_64 random{1};
  for (int trial = 0; trial < 100; ++trial) {
    ModelNetwork network{ethernet};
    network.broken_clock = [&] { return static_cast<std::int64_t>(random() >> 2 >> trial % 63); };
    const TimedNetwork found = network.measure();
    assert_true(0 < found.gap && found.gap <= found.ts && found.ts <= 0.1);
    assert_true(0 < found.tw && found.tw <= 10e-6);
  }
}

}  // namespace
}  // namespace tutti

int main() {
  using namespace tutti;
  const CMUnitTest tests[] = {
      cmocka_unit_test(the_figures_are_found),
      cmocka_unit_test(stalls_and_one_odd_peer_change_nothing),
      cmocka_unit_test(a_cold_connection_favours_neither_way),
      cmocka_unit_test(a_broken_clock_gives_a_possible_network),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
