// All-to-all on a 2D mesh by j levels of cyclic exchange and then a direct exchange, after Sundar,
// Jayasimha, Panda and Sadayappan. After the levels, nodes that agree in the j low bits of both
// coordinates hold blocks only for each other, and form a spread-out mesh of their own.
//
// With barriers, ranks take turns so that no two messages of a step share a channel. With none,
// each message leaves as soon as its blocks are there.
//
// Cost:   on a x a with g = 2^j, a rank sends 2j + (a/g)^2 - 1 messages, and the middle channels
//         carry (g a^2/2 + a^3/4) m. With barriers it takes g + a^3/(4 g^2) steps.
// Wins:   j = 0 on long blocks, as it meets the middle cut's bound; more levels on short ones.
// Serves: a 2D mesh or torus whose sides g divides. Barriers need a square one, with a/g being 1 or
//         a multiple of 4.
#include <algorithm>
#include <array>
#include <bit>
#include <numbers>
#include <numeric>

#include "algorithms/grid/bottom_up.hpp"
#include "algorithms/grid/direct_order.hpp"

namespace tutti {
namespace {

struct Hybrid {
  Hybrid(const Lattice& lattice, const Parameters& parameters)
      : levels(parameters.get(Key::levels)),
        spacing(1 << levels),
        rows(lattice.extent(0) / spacing),
        columns(lattice.extent(1) / spacing),
        barriers(barrier_interval(lattice, parameters)) {}

  [[nodiscard]] int direct_members() const { return rows * columns; }
  [[nodiscard]] bool can_take_turns() const {
    return rows == columns && (rows == 1 || rows % 4 == 0);
  }
  [[nodiscard]] long cyclic_steps() const { return levels > 0 ? spacing : 0; }
  /// The spread-out meshes go in `spacing` batches, within which they share no row or column.
  [[nodiscard]] long steps() const { return cyclic_steps() + spacing * direct_step_count(rows); }

  int levels;
  int spacing;
  int rows;  ///< Of a spread-out mesh.
  int columns;
  int barriers;
};

int most_levels(const Lattice& lattice) {
  return std::countr_zero(static_cast<unsigned>(lattice.extent(0) | lattice.extent(1)));
}

/// Its multiples mix near and far members, so that the middle channels have work from first to
/// last.
int scattering_stride(int members) {
  auto stride = static_cast<int>(members / std::numbers::phi);
  while (std::gcd(stride, members) != 1) {
    ++stride;
  }
  return stride;
}

/// The exchange within this rank's spread-out mesh, whose members are numbered row by row.
class DirectPhase {
 public:
  DirectPhase(Builder& builder, const Seat& seat, const Hybrid& hybrid, Cargo& cargo)
      : builder_(builder),
        seat_(seat),
        hybrid_(hybrid),
        stage_(cargo.next_stage(true)),
        row_(seat.coordinate(0) / hybrid.spacing),
        column_(seat.coordinate(1) / hybrid.spacing),
        me_(row_ * hybrid.columns + column_) {}

  void run_in_turns(Pacer& pacer) {
    const int batch = (seat_.coordinate(0) ^ seat_.coordinate(1)) % hybrid_.spacing;
    const long first = hybrid_.cyclic_steps() + batch * direct_step_count(hybrid_.rows);
    for (const DirectMove& move : direct_moves(hybrid_.rows, row_, column_)) {
      pacer.go_to(first + move.step);
      exchange(move.to, move.from);
    }
  }

  void run_freely(Pacer& pacer) {
    const int members = hybrid_.direct_members();
    const bool is_physical = seat_.lattice().is_physical();
    const long stride = is_physical ? scattering_stride(members) : 1;
    for (int turn = 1; turn < members; ++turn) {
      // A mesh is fastest with all its channels busy; a switch, with one flow on each link.
      if (turn == 1 || !is_physical) {
        pacer.begin_step();
      }
      if (turn > 1 && !is_physical) {
        builder_.fence();
      }
      const auto distance = static_cast<int>(turn * stride % members);
      exchange((me_ + distance) % members, wrapped(me_ - distance, members));
    }
    exchange(me_, me_);
  }

 private:
  void exchange(int to, int from) {
    if (to == me_) {
      builder_.copy(cells_of(stage_.from, me_), cells_of(stage_.to, me_));
      return;
    }
    builder_.send(rank_of(to), cells_of(stage_.from, to));
    builder_.receive({rank_of(from)}, cells_of(stage_.to, from));
  }

  /// The first node of the member's square of `spacing` nodes a side.
  [[nodiscard]] int corner_of(int member) const {
    return (member / hybrid_.columns * seat_.lattice().stride(0) + member % hybrid_.columns) *
           hybrid_.spacing;
  }

  [[nodiscard]] int rank_of(int member) const {
    return seat_.lattice().rank_at(seat_.node() + corner_of(member) - corner_of(me_), seat_.lane());
  }

  [[nodiscard]] Slice cells_of(const Slice& cells, int member) const {
    const int lanes = seat_.lattice().lanes();
    const int run = hybrid_.spacing * lanes;
    return cells.strided(corner_of(member) * lanes, hybrid_.spacing * run, run,
                         seat_.lattice().stride(0) * lanes);
  }

  Builder& builder_;
  const Seat& seat_;
  const Hybrid& hybrid_;
  Cargo::Stage stage_;
  int row_;
  int column_;
  int me_;
};

/// At level i the nodes fall into 2^i classes, and one class at a time swaps along each axis.
void swap_in_turns(const Seat& seat, const Hybrid& hybrid, Cargo& cargo, Pacer& pacer) {
  for (int level = 0; level < hybrid.levels; ++level) {
    const int own_class = (seat.coordinate(0) ^ seat.coordinate(1)) % (1 << level);
    const int first_step = level == 0 ? 0 : (1 << level) + own_class / 2 * 2;
    for (const int turn : {0, 1}) {
      pacer.go_to(first_step + turn);
      cargo.swap((own_class + turn) % 2, level,
                 hybrid.direct_members() == 1 && level == hybrid.levels - 1 && turn == 1);
    }
  }
}

void build_hybrid(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Seat seat{problem, builder.rank()};
  const Hybrid hybrid{seat.lattice(), parameters};
  const bool has_direct_phase = hybrid.direct_members() > 1;
  Cargo cargo{builder, seat};
  Pacer pacer{builder, seat, hybrid.barriers};
  if (hybrid.barriers == 0) {
    BottomUp{seat.lattice(), hybrid.levels}.build(builder, seat, cargo, pacer, !has_direct_phase);
    if (has_direct_phase) {
      DirectPhase{builder, seat, hybrid, cargo}.run_freely(pacer);
    }
  } else {
    swap_in_turns(seat, hybrid, cargo, pacer);
    if (has_direct_phase) {
      DirectPhase{builder, seat, hybrid, cargo}.run_in_turns(pacer);
    }
    pacer.go_to(hybrid.steps() - 1);
  }
  cargo.deliver();
}

void measure_direct_phase(Meter& meter, const Lattice& lattice, const Hybrid& hybrid,
                          double message_cells) {
  const int others = hybrid.direct_members() - 1;
  if (!lattice.is_physical()) {
    for (int row = 0; row < hybrid.rows; ++row) {
      // Beyond our own row, the message to the next column stands for those to the later ones.
      const int sampled = row == 0 ? hybrid.columns : std::min(2, hybrid.columns);
      for (int column = row == 0 ? 1 : 0; column < sampled; ++column) {
        meter.shift((row * lattice.stride(0) + column) * hybrid.spacing, message_cells);
        meter.end_round(row > 0 && column > 0 ? hybrid.columns - 1 : 1);
      }
    }
    return;
  }
  for (const int axis : {0, 1}) {
    const double cells = message_cells * (axis == 0 ? hybrid.columns : hybrid.rows);
    for (int distance = hybrid.spacing; distance < lattice.extent(axis);
         distance += hybrid.spacing) {
      const auto further = [&](int from) { return (from + distance) % lattice.extent(axis); };
      lattice.route(meter, axis, further, cells);
    }
  }
  for (int other = 0; other < others; ++other) {
    meter.leave_hosts(lattice.lanes(), message_cells);
  }
  meter.end_round();
}

Cost hybrid_cost(const Problem& problem, const Parameters& parameters) {
  const Lattice lattice = lattice_of(problem);
  const Hybrid hybrid{lattice, parameters};
  const int ranks = problem.rank_count();
  const int message_cells = ranks / hybrid.direct_members();
  Meter meter{lattice.layout()};
  double repacked = BottomUp{lattice, hybrid.levels}.measure(meter);
  if (hybrid.direct_members() > 1) {
    measure_direct_phase(meter, lattice, hybrid, message_cells);
    repacked += hybrid.levels > 0 ? 2 * ranks - message_cells : message_cells;
  }
  Cost cost = meter.cost();
  cost.copied = repacked;
  if (hybrid.barriers != 0) {
    const auto cyclic_steps = static_cast<double>(hybrid.cyclic_steps());
    Traffic& network = cost.over(Link::network);
    network.rounds = static_cast<double>(hybrid.steps());
    network.volume = lattice.lanes() *
                     (cyclic_steps * ranks / 2 + (network.rounds - cyclic_steps) * message_cells);
    cost += barriers_cost(lattice, hybrid.steps(), hybrid.barriers);
  }
  return cost += Cargo::handling_cost(lattice);
}

Refusal refuse_shape(const Problem& problem) {
  if (const Refusal refusal = needs_full_lanes(problem); !refusal.empty()) {
    return refusal;
  }
  return lattice_of(problem).axis_count() == 2 ? Refusal{} : "needs a grid of two dimensions";
}

Refusal hybrid_refusal(const Problem& problem, const Parameters& parameters) {
  if (const Refusal refusal = refuse_shape(problem); !refusal.empty()) {
    return refusal;
  }
  const Lattice lattice = lattice_of(problem);
  if (parameters.get(Key::levels) > most_levels(lattice)) {
    return "needs sides that 2^levels divides";
  }
  const Hybrid hybrid{lattice, parameters};
  if (hybrid.barriers != 0 && !hybrid.can_take_turns()) {
    return "with barriers, needs a square grid whose side over 2^levels is 1 or a multiple of 4";
  }
  return refuse_too_many_barriers(lattice, hybrid.steps(), hybrid.barriers);
}

std::vector<Parameters> hybrid_variants(const Problem& problem) {
  std::vector<Parameters> found;
  if (!refuse_shape(problem).empty()) {
    return found;
  }
  const Lattice lattice = lattice_of(problem);
  for (int levels = 0; levels <= most_levels(lattice); ++levels) {
    found.push_back({{Key::levels, levels}, {Key::barriers, 0}});
    if (const Hybrid hybrid{lattice, found.back()};
        lattice.is_physical() && hybrid.can_take_turns()) {
      found.push_back(
          {{Key::levels, levels}, {Key::barriers, usual_barrier_interval(hybrid.steps())}});
    }
  }
  return found;
}

constexpr std::array<Parameter, 2> hybrid_parameters = {{{Key::levels, 0, 12}, barriers_parameter}};

}  // namespace

void add_alltoall_mesh_hybrid(Entries& entries) {
  entries.push_back(
      {.collective = Collective::alltoall,
       .name = "mesh-hybrid",
       .description = "on a 2D mesh: levels of cyclic exchange, then a direct exchange",
       .formula = "(2j + p/4^j - 1) ts + (2^j p/2 + p^1.5/4) m tw, for j levels",
       .parameters = hybrid_parameters,
       .variants = hybrid_variants,
       .refusal = hybrid_refusal,
       .cost = hybrid_cost,
       .build = build_hybrid});
}

}  // namespace tutti
