// Alltoallw and the neighbourhood collectives. A block's values and length follow from its two
// ranks and from which of their blocks it is.
#include <algorithm>
#include <deque>
#include <numeric>

#include "performance.hpp"

namespace suite {
namespace {

/// One end of an edge.
struct End {
  int peer = MPI_PROC_NULL;
  int nth = 0;  ///< The same at both ends.
};

std::vector<End> in_order_of_appearance(const std::vector<int>& ranks) {
  std::vector<End> ends;
  for (auto rank = ranks.begin(); rank != ranks.end(); ++rank) {
    ends.push_back({*rank, static_cast<int>(std::count(ranks.begin(), rank, *rank))});
  }
  return ends;
}

/// The receiving ends, or else the sending ones.
std::vector<End> ends_of(const Call& call, bool receives) {
  int kind = MPI_UNDEFINED;
  int count = size_of(call.comm);
  MPI_Topo_test(call.comm, &kind);
  std::vector<int> ranks(64);
  if (call.collective == Collective::alltoallw) {
    ranks.resize(static_cast<std::size_t>(count));
    std::iota(ranks.begin(), ranks.end(), 0);
  } else if (kind == MPI_CART) {
    // An edge goes by the direction in which it leaves its sender.
    std::vector<End> ends;
    MPI_Cartdim_get(call.comm, &count);
    for (int dimension = 0; dimension < count; ++dimension) {
      End below{0, 2 * dimension + (receives ? 1 : 0)};
      End above{0, 2 * dimension + (receives ? 0 : 1)};
      MPI_Cart_shift(call.comm, dimension, 1, &below.peer, &above.peer);
      ends.insert(ends.end(), {below, above});
    }
    return ends;
  } else if (kind == MPI_GRAPH) {
    MPI_Graph_neighbors_count(call.comm, rank_in(call.comm), &count);
    MPI_Graph_neighbors(call.comm, rank_in(call.comm), count, ranks.data());
  } else {
    std::vector<int> others(ranks.size());
    std::vector<int> weights(2 * ranks.size());
    int out_count = 0;
    int is_weighted = 0;
    MPI_Dist_graph_neighbors_count(call.comm, &count, &out_count, &is_weighted);
    MPI_Dist_graph_neighbors(call.comm, count, (receives ? ranks : others).data(), weights.data(),
                             out_count, (receives ? others : ranks).data(), &weights[ranks.size()]);
    count = receives ? count : out_count;
  }
  ranks.resize(static_cast<std::size_t>(count));
  return in_order_of_appearance(ranks);
}

class EdgePerformance final : public Performance {
 public:
  explicit EdgePerformance(const Call& call)
      : Performance(call),
        rank_(rank_in(call.comm)),
        gathers_(call.collective == Collective::neighbor_allgather ||
                 call.collective == Collective::neighbor_allgatherv),
        is_even_(call.collective == Collective::neighbor_allgather ||
                 call.collective == Collective::neighbor_alltoall),
        has_types_(call.collective == Collective::alltoallw ||
                   call.collective == Collective::neighbor_alltoallw),
        in_place_(call.in_place && call.collective == Collective::alltoallw),
        out_(side_of(gathers_ ? std::vector<End>{{rank_}} : ends_of(call, false), false)),
        in_(side_of(ends_of(call, true), true)) {}

  void fill() override {
    ++fills_;
    visit(in_place_ ? in_ : out_, false,
          [](Buffer& buffer, std::size_t index, const void* value) { buffer.put(index, value); });
  }

  int invoke(MPI_Request* request) override;

  void check() override {
    const auto expect = [&](Buffer& buffer, std::size_t index, const void* value) {
      if (!buffer.take(index, value)) {
        complain(fmt::format("item {} is wrong", index));
      }
    };
    visit(in_, true, expect);
    if (!in_place_) {
      visit(out_, false, expect);
    }
    if (!std::ranges::all_of(in_.buffers, &Buffer::is_all_poison) ||
        !std::ranges::all_of(out_.buffers, &Buffer::is_all_poison)) {
      complain("it wrote outside its output");
    }
  }

 private:
  struct Span {
    End end;
    std::size_t place;
    std::size_t length;
  };
  struct Half {
    std::vector<Span> spans;
    std::deque<Buffer> buffers;  ///< One for each span if they have types of their own.
    void* pointer = nullptr;
    // Each has one more, so that none is null.
    std::vector<int> counts;
    std::vector<int> places;
    std::vector<MPI_Aint> wide_places;
    std::vector<MPI_Datatype> types;
  };

  [[nodiscard]] std::uint64_t name_of(int from, int to, int nth) const {
    return mix(call_.seed,
               static_cast<std::uint64_t>(gathers_ ? from : (from * 1000 + to) * 100 + nth));
  }

  [[nodiscard]] std::size_t length_of(int from, int to, int nth) const {
    const std::size_t grain = call_.mixes_forms ? items_in_any_form : 1;
    const std::size_t grains = (static_cast<std::size_t>(call_.count) + grain - 1) / grain;
    const std::uint64_t random =
        in_place_ ? name_of(std::min(from, to), std::max(from, to), 0) : name_of(from, to, nth);
    return grain * (is_even_ ? grains : random % 7 == 0 ? 0 : random / 7 % (2 * grains + 1));
  }

  /// Alltoallw's displacements are ints, which cannot reach from one allocation to another.
  [[nodiscard]] Half side_of(const std::vector<End>& ends, bool receives) const {
    const bool is_apart = call_.collective == Collective::neighbor_alltoallw;
    const auto any_form = [&](std::size_t nth) {
      const std::uint64_t random = mix(name_of(rank_, receives ? 1 : 0, 0), nth);
      return call_.mixes_forms ? static_cast<Form>(random % (form_count - (has_types_ ? 1 : 0)))
                               : Form::plain;
    };
    Half half;
    std::size_t end = 0;
    for (const End& each : ends) {
      const std::size_t length =
          receives ? length_of(each.peer, rank_, each.nth) : length_of(rank_, each.peer, each.nth);
      const std::size_t gap = is_even_ || ends.size() == 1 ? 0 : items_in_any_form;
      half.spans.push_back({each, is_apart ? 0 : end + gap, length});
      end += gap + length;
    }
    for (std::size_t nth = 0; nth < (is_apart ? ends.size() : 0); ++nth) {
      half.buffers.emplace_back(*call_.item, any_form(nth), half.spans[nth].length);
    }
    Buffer& whole = half.buffers.emplace_back(*call_.item, any_form(0), is_apart ? 0 : end);
    half.pointer = whole.pointer();
    const auto add = [&](Buffer& buffer, std::size_t place, std::size_t length) {
      MPI_Aint lower_bound = 0;
      MPI_Aint unit = 1;
      if (has_types_) {
        MPI_Type_get_extent(buffer.type(), &lower_bound, &unit);
      }
      half.counts.push_back(buffer.units(length));
      half.places.push_back(buffer.units(place) * static_cast<int>(unit));
      half.wide_places.push_back(reinterpret_cast<MPI_Aint>(buffer.pointer()) -
                                 reinterpret_cast<MPI_Aint>(half.pointer));
      half.types.push_back(buffer.type());
    };
    for (std::size_t nth = 0; nth < ends.size(); ++nth) {
      add(half.buffers[is_apart ? nth : 0], half.spans[nth].place, half.spans[nth].length);
    }
    add(whole, 0, is_even_ ? length_of(0, 0, 0) : 0);
    return half;
  }

  template <typename Visit>
  void visit(Half& half, bool receives, Visit visit_item) const {
    std::array<std::byte, largest_item_bytes> value{};
    for (std::size_t nth = 0; nth < half.spans.size(); ++nth) {
      const auto& [end, place, length] = half.spans[nth];
      const std::uint64_t name =
          receives ? name_of(end.peer, rank_, end.nth) : name_of(rank_, end.peer, end.nth);
      for (std::size_t index = 0; index < length && end.peer != MPI_PROC_NULL; ++index) {
        call_.item->make(mix(name + fills_, index), value.data());
        visit_item(half.buffers[half.buffers.size() > 1 ? nth : 0], place + index, value.data());
      }
    }
  }

  int rank_;
  bool gathers_;
  bool is_even_;
  bool has_types_;
  bool in_place_;
  Half out_;
  Half in_;
};

int EdgePerformance::invoke(MPI_Request* request) {
  const void* from = out_.pointer;
  void* to = in_.pointer;
  MPI_Comm comm = call_.comm;
  switch (call_.collective) {
    case Collective::alltoallw:
      return in_place_ ? IN_FORM(Alltoallw, alltoallw, MPI_IN_PLACE, nullptr, nullptr, nullptr, to,
                                 in_.counts.data(), in_.places.data(), in_.types.data(), comm)
                       : IN_FORM(Alltoallw, alltoallw, from, out_.counts.data(), out_.places.data(),
                                 out_.types.data(), to, in_.counts.data(), in_.places.data(),
                                 in_.types.data(), comm);
    case Collective::neighbor_allgather:
      return IN_FORM(Neighbor_allgather, neighbor_allgather, from, out_.counts[0], out_.types[0],
                     to, in_.counts[0], in_.types[0], comm);
    case Collective::neighbor_allgatherv:
      return IN_FORM(Neighbor_allgatherv, neighbor_allgatherv, from, out_.counts[0], out_.types[0],
                     to, in_.counts.data(), in_.places.data(), in_.types[0], comm);
    case Collective::neighbor_alltoall:
      return IN_FORM(Neighbor_alltoall, neighbor_alltoall, from, out_.counts[0], out_.types[0], to,
                     in_.counts[0], in_.types[0], comm);
    case Collective::neighbor_alltoallv:
      return IN_FORM(Neighbor_alltoallv, neighbor_alltoallv, from, out_.counts.data(),
                     out_.places.data(), out_.types[0], to, in_.counts.data(), in_.places.data(),
                     in_.types[0], comm);
    default:
      return IN_FORM(Neighbor_alltoallw, neighbor_alltoallw, from, out_.counts.data(),
                     out_.wide_places.data(), out_.types.data(), to, in_.counts.data(),
                     in_.wide_places.data(), in_.types.data(), comm);
  }
}

}  // namespace

std::unique_ptr<Performance> performance_with_edges(const Call& call) {
  return std::make_unique<EdgePerformance>(call);
}

MPI_Comm with_topology(MPI_Comm comm, std::uint64_t kind) {
  const int size = size_of(comm);
  MPI_Comm made = MPI_COMM_NULL;
  if (kind % 4 < 2) {
    // A periodic dimension of two ranks has twin neighbours, and one of one rank has itself.
    const int side = size % 2 == 0 ? 2 : 1;
    const std::array extents = {side, size / side, 1};
    const std::array periods = {1, static_cast<int>(kind % 2), static_cast<int>(kind % 2)};
    MPI_Cart_create(comm, 3, extents.data(), periods.data(), 0, &made);
    return made;
  }
  const bool is_symmetric = kind % 4 == 2;
  const auto neighbours = [&](int rank, bool are_sources) {
    std::vector<int> list;
    for (int step = 0; step < 2 * size; ++step) {
      const int other = (rank + step) % size;
      const bool is_flipped = is_symmetric ? other < rank : are_sources;
      const int edge = is_flipped ? other * size + rank : rank * size + other;
      if (mix(kind + static_cast<unsigned>(step / size), static_cast<unsigned>(edge)) % 3 != 0) {
        list.push_back(other);
      }
    }
    list.reserve(1);
    return list;
  };
  if (is_symmetric) {
    std::vector<int> ends;
    std::vector<int> edges;
    edges.reserve(1);
    for (int rank = 0; rank < size; ++rank) {
      std::ranges::copy(neighbours(rank, false), std::back_inserter(edges));
      ends.push_back(static_cast<int>(edges.size()));
    }
    MPI_Graph_create(comm, size, ends.data(), edges.data(), 0, &made);
  } else {
    const std::vector<int> sources = neighbours(rank_in(comm), true);
    const std::vector<int> destinations = neighbours(rank_in(comm), false);
    const std::vector<int> weights(2 * static_cast<std::size_t>(size), 1);
    MPI_Dist_graph_create_adjacent(comm, static_cast<int>(sources.size()), sources.data(),
                                   weights.data(), static_cast<int>(destinations.size()),
                                   destinations.data(), weights.data(), MPI_INFO_NULL, 0, &made);
  }
  return made;
}

}  // namespace suite
