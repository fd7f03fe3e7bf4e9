// All-to-all on a torus or mesh of any dimension, by messages that keep to one axis each.
//
// Cost:   bottom-up: lg p steps of p/2 blocks, with up to a/8 of them on a channel of a torus of
//         side a; folded, 3 lg a - 3 steps and (9/16) a^3 m in 2D, 4 lg a - 3 and (3/4) a^4 m in
//         3D. shift: a - 1 steps and p (a - 1)/2 blocks an axis, one message to a channel.
//         doubling: lg a steps an axis, of up to p/2 blocks, on shared channels.
// Wins:   on short blocks, where start-ups outweigh the blocks that are passed on.
// Serves: bottom-up, sides that are powers of two; it folds only where they are equal and 16 or
//         more (8 on a mesh). Shift and doubling serve any sides.
#include <array>

#include "algorithms/grid/axis_by_axis.hpp"
#include "algorithms/grid/bottom_up.hpp"

namespace tutti {
namespace {

enum TorusForm : std::uint8_t { bottom_up, shift, doubling };
constexpr std::array<std::string_view, 3> torus_form_names = {"bottom-up", "shift", "doubling"};
constexpr std::array<Parameter, 3> torus_parameters = {
    {{Key::form, 0, 2, torus_form_names}, {Key::fold, 0, 1}, barriers_parameter}};

/// A shift passes each block on at every step, which makes its schedule slow to build beyond this.
constexpr int most_shift_steps = 128;

int form_of(const Lattice& lattice, const Parameters& parameters) {
  return parameters.get(Key::form, BottomUp::all_levels(lattice) > 0 ? bottom_up : doubling);
}

BottomUp swaps_of(const Lattice& lattice, const Parameters& parameters) {
  return {lattice, BottomUp::all_levels(lattice),
          parameters.get(Key::fold) == 1 ? BottomUp::all_folds(lattice) : 0};
}

AxisByAxis hops_of(const Lattice& lattice, int form) {
  return {lattice, form == shift ? AxisByAxis::Hops::single : AxisByAxis::Hops::doubling};
}

void build_torus(Builder& builder, const Problem& problem, const Parameters& parameters) {
  const Seat seat{problem, builder.rank()};
  const Lattice& lattice = seat.lattice();
  Pacer pacer{builder, seat, barrier_interval(lattice, parameters)};
  if (const int form = form_of(lattice, parameters); form == bottom_up) {
    const BottomUp swaps = swaps_of(lattice, parameters);
    Cargo cargo{builder, seat, swaps.most_layers()};
    swaps.build(builder, seat, cargo, pacer, true);
    cargo.deliver();
  } else {
    Cargo cargo{builder, seat};
    hops_of(lattice, form).build(builder, seat, cargo, pacer);
    cargo.deliver();
  }
}

template <typename Exchange>
Cost cost_with(const Exchange& exchange, const Lattice& lattice, const Parameters& parameters) {
  Meter meter{lattice.layout()};
  Cost cost = Cargo::handling_cost(lattice);
  cost.copied += exchange.measure(meter);
  cost += meter.cost();
  return cost +=
         barriers_cost(lattice, exchange.step_count(), barrier_interval(lattice, parameters));
}

Cost torus_cost(const Problem& problem, const Parameters& parameters) {
  const Lattice lattice = lattice_of(problem);
  const int form = form_of(lattice, parameters);
  return form == bottom_up ? cost_with(swaps_of(lattice, parameters), lattice, parameters)
                           : cost_with(hops_of(lattice, form), lattice, parameters);
}

Refusal torus_refusal(const Problem& problem, const Parameters& parameters) {
  if (const Refusal refusal = needs_full_lanes(problem); !refusal.empty()) {
    return refusal;
  }
  const Lattice lattice = lattice_of(problem);
  const int form = form_of(lattice, parameters);
  if (form == bottom_up && BottomUp::all_levels(lattice) == 0) {
    return "bottom-up needs sides that are powers of two";
  }
  if (form == shift && hops_of(lattice, form).step_count() > most_shift_steps) {
    return "shift would take more than 128 steps";
  }
  return {};
}

std::vector<Parameters> torus_variants(const Problem& problem) {
  std::vector<Parameters> found;
  if (!needs_full_lanes(problem).empty()) {
    return found;
  }
  const Lattice lattice = lattice_of(problem);
  for (int barriers = 0; barriers <= (lattice.is_physical() ? 1 : 0); ++barriers) {
    const auto add = [&](TorusForm form, int fold) {
      found.push_back({{Key::form, form}, {Key::fold, fold}, {Key::barriers, barriers}});
    };
    if (BottomUp::all_levels(lattice) > 0) {
      add(bottom_up, 0);
    }
    add(doubling, 0);
    // These two send more so as to keep to one message a channel, which only a grid rewards.
    if (lattice.is_physical()) {
      add(shift, 0);
      if (BottomUp::all_folds(lattice) > 0) {
        add(bottom_up, 1);
      }
    }
  }
  return found;
}

}  // namespace

void add_alltoall_torus(Entries& entries) {
  entries.push_back(
      {.collective = Collective::alltoall,
       .name = "torus",
       .description = "on a torus or mesh: combines blocks, and sends along one axis at a time",
       .formula = "lg p (ts + load p/2 m tw); shift: (side-1)(ts + p/2 m tw) an axis",
       .parameters = torus_parameters,
       .variants = torus_variants,
       .refusal = torus_refusal,
       .cost = torus_cost,
       .build = build_torus});
}

}  // namespace tutti
