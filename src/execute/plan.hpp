#pragma once

#include <cstdint>
#include <vector>

#include "schedule/dependencies.hpp"
#include "schedule/schedule.hpp"

namespace tutti {

/// A schedule made ready to run, for every size.
struct Plan {
  static constexpr int no_step = -1;

  struct Route {
    bool is_remote = false;
    std::uint32_t key = 0;       ///< Tells a message from the others of its pair and segment.
    int transfer = 0;            ///< Which of a segment's transfers, if the peer is remote.
    int first_packing_cell = 0;  ///< Where such a message is packed, if its cells lie apart.
    bool can_lend = false;       ///< No step awaits this send, so its reader may take its time.
    bool is_final = false;       ///< It writes output that no step reads. Any step may have this.
    /// Of a message from a local rank: a local copy that waits to be done in the same loop, and a
    /// send whose data for a later segment takes the message's place in its crate.
    int rider = no_step;
    int refill = no_step;
  };

  /// With `wants_in_place`, which is for teams that have no remote rank, the input may be the
  /// output if `runs_in_place` then says so.
  Plan(const Schedule& abstract, const std::function<bool(int)>& is_remote, bool wants_in_place);

  Schedule schedule;
  Dependencies dependencies;
  std::vector<Route> routes;
  std::vector<int> first_steps;
  bool runs_in_place = false;
  bool reads_input = false;
  bool writes_output = false;
  bool collects = false;  ///< It receives through shared memory.

  /// What a segment sends through shared memory.
  std::size_t posted_messages = 0;
  std::size_t posted_cells = 0;
  std::size_t posted_coded_cells = 0;
  std::size_t lendable_cells = 0;

  std::size_t transfer_count = 0;
  std::size_t packing_cells = 0;

 private:
  Route route_message(const Step& step, int index, bool is_remote);
  void braid_copies();
};

}  // namespace tutti
