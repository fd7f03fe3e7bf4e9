#pragma once

#include <cstdint>
#include <vector>

#include "schedule/dependencies.hpp"
#include "schedule/schedule.hpp"

namespace tutti {

/// How one rank of a communicator reaches the others.
struct Reach {
  static constexpr int remote = -1;

  int own_rank = 0;
  std::vector<int> job_rank;
  std::vector<int> neighbour_index;  ///< `remote` for a rank that shared memory does not reach.
  int neighbour_count = 0;
};

/// A schedule made ready to run, for every size.
struct Plan {
  /// The low bits of a message's tag tell it from the others of its segment.
  static constexpr int tag_bits = 8;

  static constexpr int no_step = -1;

  struct Route {
    int neighbour = Reach::remote;  ///< The peer of a message; for a publication, this rank.
    std::uint32_t key = 0;
    std::uint32_t tag = 0;
    int transfer = 0;            ///< Which of a segment's transfers, if the peer is remote.
    int first_packing_cell = 0;  ///< Where such a message is packed, if its cells lie apart.
    bool can_lend = false;       ///< No step awaits this send, so its reader may take its time.
    bool is_final = false;       ///< It writes output that no step reads. Any step may have this.
    /// Of a message from a neighbour: a local copy that waits to be done in the same loop, and a
    /// send whose data for a later segment takes the message's place in its crate.
    int rider = no_step;
    int refill = no_step;
  };

  /// With `wants_in_place`, the input may be the output if `runs_in_place` then says so.
  Plan(const Schedule& abstract, const Reach& reach, bool wants_in_place);

  Schedule schedule;
  Dependencies dependencies;
  std::vector<Route> routes;
  std::vector<int> first_steps;
  bool runs_in_place = false;
  bool reads_input = false;
  bool writes_output = false;
  bool has_neighbours = false;
  bool collects = false;  ///< It receives through shared memory.

  /// What a segment sends through shared memory.
  std::size_t posted_messages = 0;
  std::size_t posted_cells = 0;
  std::size_t posted_coded_cells = 0;
  std::size_t lendable_cells = 0;

  std::size_t transfer_count = 0;
  std::size_t packing_cells = 0;

 private:
  Route route_message(const Step& step, int index, const Reach& reach);
  void braid_copies();
};

}  // namespace tutti
