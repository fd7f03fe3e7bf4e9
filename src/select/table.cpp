#include "select/table.hpp"

#include <array>

#include "common/text.hpp"

namespace tutti {
namespace {

constexpr std::array<std::string_view, link_count> link_names = {"cache", "host", "network"};
constexpr std::array<std::string_view, 5> op_kind_names = {"float-sum", "integer-sum", "min-max",
                                                           "user", "other"};

}  // namespace

std::string_view name_of(WireKind wire) { return wire_names[static_cast<std::size_t>(wire)]; }
std::string_view name_of(Link link) { return link_names[static_cast<std::size_t>(link)]; }
std::string_view name_of(OpKind kind) { return op_kind_names[static_cast<std::size_t>(kind)]; }

WireKind parse_wire(std::string_view name) {
  return static_cast<WireKind>(parse_name(name, wire_names, "transport"));
}

Link parse_link(std::string_view name) {
  return static_cast<Link>(parse_name(name, link_names, "kind of link"));
}

OpKind parse_op_kind(std::string_view name) {
  return static_cast<OpKind>(parse_name(name, op_kind_names, "kind of op"));
}

OpKind op_kind_of(const Problem& problem) {
  if (!reduces(problem.collective)) {
    return OpKind::other;
  }
  if (!problem.operation) {
    return OpKind::user;
  }
  const auto [op, element] = *problem.operation;
  if (op == Op::sum) {
    return element <= Element::uint64 ? OpKind::integer_sum : OpKind::float_sum;
  }
  return op == Op::min || op == Op::max ? OpKind::min_max : OpKind::other;
}

void set_op(Problem& problem, OpKind kind) {
  constexpr std::array<std::optional<Operation>, op_kind_names.size()> typical = {
      Operation{Op::sum, Element::float64}, Operation{Op::sum, Element::uint64},
      Operation{Op::max, Element::uint64}, std::nullopt, Operation{Op::bit_or, Element::uint64}};
  if (reduces(problem.collective)) {
    problem.operation = typical[static_cast<std::size_t>(kind)];
    problem.order =
        kind == OpKind::float_sum || kind == OpKind::user ? Order::same_bits : Order::any;
  }
}

bool Scope::covers(const Problem& problem, WireKind used_wire) const {
  const Layout& layout = *problem.layout;
  const bool is_all_shared = problem.has_shared_memory && layout.host_count() == 1;
  return collective == problem.collective &&
         hosts.holds(static_cast<std::uint64_t>(layout.host_count())) &&
         ranks_per_host.holds(static_cast<std::uint64_t>(layout.fewest_ranks_per_host())) &&
         ranks_per_host.holds(static_cast<std::uint64_t>(layout.most_ranks_per_host())) &&
         (!wire || *wire == (is_all_shared ? WireKind::none : used_wire)) &&
         (!op || *op == op_kind_of(problem));
}

const LinkEntry& Table::link(Link kind, WireKind wire) const {
  const auto fitness = [&](const LinkEntry& entry) {
    return entry.kind != kind ? 0 : entry.wire == wire ? 3 : !entry.wire ? 2 : 1;
  };
  const LinkEntry* best = &links.front();
  for (const LinkEntry& entry : links) {
    if (fitness(entry) > fitness(*best)) {
      best = &entry;
    }
  }
  return *best;
}

Machine Table::machine(WireKind wire) const {
  return {.links = {link(Link::cache, wire).model, link(Link::host, wire).model,
                    link(Link::network, wire).model},
          .reduce_seconds_per_byte = costs.reduce_per_byte,
          .copy_seconds_per_byte = costs.repack_per_byte,
          .encode_seconds_per_byte = costs.encode_per_byte,
          .eager_bytes = eager_bytes_of(wire)};
}

}  // namespace tutti
