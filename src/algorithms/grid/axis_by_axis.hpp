#pragma once

#include <cstdint>

#include "algorithms/grid/cargo.hpp"
#include "algorithms/grid/lattice.hpp"
#include "algorithms/grid/pacer.hpp"
#include "algorithms/patterns/meter.hpp"

namespace tutti {

/// All-to-all along one axis after another, for any side lengths. The blocks that have equally far
/// to go round the axis travel together.
class AxisByAxis {
 public:
  enum class Hops : std::uint8_t {
    single,    ///< In each step, all that are not yet there go to the next node.
    doubling,  ///< In step i, those whose distance has bit i set go 2^i nodes on.
  };

  AxisByAxis(const Lattice& lattice, Hops hops) : lattice_(lattice), hops_(hops) {}

  [[nodiscard]] int step_count() const;
  void build(Builder& builder, const Seat& seat, Cargo& cargo, Pacer& pacer) const;
  /// Returns the cells that a rank repacks.
  double measure(Meter& meter) const;

 private:
  const Lattice& lattice_;
  Hops hops_;
};

}  // namespace tutti
