#include "harness/workload.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <string>

#include "common/text.hpp"

namespace tutti::bench {
namespace {

/// The collective whose buffers lie as this one's do.
Collective laid_out_as(Collective collective) {
  using enum Collective;
  return !has_edges(collective)                                                  ? collective
         : collective == neighbor_allgather || collective == neighbor_allgatherv ? allgather
                                                                                 : alltoall;
}

bool has_blocks(Collective collective) {
  return sends_to_each(collective) || receives_from_each(laid_out_as(collective));
}

int peers_of(const Case& shape, int ranks) {
  return is_neighbourhood(shape.collective) ? std::clamp(ranks - 1, 1, 2) : ranks;
}

bool shares_bytes(const Case& shape) {
  return shape.shares_bytes && reduces(shape.collective) && has_blocks(shape.collective);
}

int exact_bits(const Case& shape, int ranks) {
  constexpr int wide_bits = 10;
  constexpr int int8_bits = Values::bits_of_any_element;
  if (shape.element != Element::int8) {
    return wide_bits;
  }
  const auto carries = static_cast<int>(std::bit_width(static_cast<unsigned>(ranks - 1)));
  return reduces(shape.collective) ? std::max(1, int8_bits - carries) : int8_bits;
}

std::vector<int> counts_of(const Case& shape, std::size_t element_bytes, int ranks) {
  const auto blocks = static_cast<std::uint64_t>(ranks);
  const bool multiplies = has_blocks(shape.collective) && !shares_bytes(shape);
  const auto count =
      static_cast<std::uint64_t>(mpi_count_of(shape.bytes, element_bytes, multiplies ? ranks : 1));
  std::vector<int> counts(blocks, static_cast<int>(count));
  for (std::uint64_t rank = 0; shares_bytes(shape) && rank < blocks; ++rank) {
    const std::uint64_t extra = has_uneven_blocks(shape.collective) ? rank : 0;
    counts[rank] = static_cast<int>((count + blocks - 1 - extra) / blocks);
  }
  return counts;
}

std::shared_ptr<MPI_Datatype> strided_type_of(Element element) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  PMPI_Type_create_resized(mpi_type_of(element, false), 0,
                           static_cast<MPI_Aint>(2 * Values{element}.element_bytes()), &type);
  PMPI_Type_commit(&type);
  return {new MPI_Datatype{type}, [](MPI_Datatype* made) {
            PMPI_Type_free(made);
            delete made;
          }};
}

/// At run time, because Open MPI 4 and 5 differ in the persistent calls' names, and some MPIs have
/// none.
void* find_function(const Case& shape, Side side) {
  std::string name{name_of(shape.collective, shape.form)};
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  for (const std::string prefix : {"PMPI_", "PMPIX_"}) {
    if (void* function =
            dlsym(RTLD_DEFAULT, (prefix + name).c_str() + (side == Side::host ? 0 : 1))) {
      return function;
    }
  }
  throw InputError{"this MPI has no MPI_" + name};
}

}  // namespace

struct Workload::Requests {
  explicit Requests(const Case& shape)
      : functions{find_function(shape, Side::tutti), find_function(shape, Side::host)} {}
  Requests(const Requests&) = delete;
  Requests& operator=(const Requests&) = delete;
  ~Requests() {
    for (MPI_Request& handle : handles) {
      if (handle != MPI_REQUEST_NULL) {
        MPI_Request_free(&handle);
      }
    }
  }

  // By side.
  std::array<void*, 2> functions;
  std::array<MPI_Request, 2> handles{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Request* started = nullptr;
};

struct Workload::Edges {
  explicit Edges(const Workload& workload) {
    const auto peers = static_cast<int>(workload.counts_.size());
    const int block_bytes =
        mpi_count_of(static_cast<std::size_t>(workload.counts_[0]) * workload.extent(), 1, peers);
    for (int peer = 0; peer < peers; ++peer) {
      types.push_back(workload.type_);
      wide_offsets.push_back(offsets.emplace_back(peer * block_bytes));
    }
    const int ranks = workload.ranks_;
    sources = {(workload.rank_ + ranks - 1) % ranks, (workload.rank_ + 1) % ranks};
    if (is_neighbourhood(workload.shape_.collective)) {
      const std::array targets = {sources[1], sources[0]};
      const std::array weights = {1, 1};
      MPI_Dist_graph_create_adjacent(workload.comm_, peers, sources.data(), weights.data(), peers,
                                     targets.data(), weights.data(), MPI_INFO_NULL, 0, &ring);
    }
  }
  Edges(const Edges&) = delete;
  Edges& operator=(const Edges&) = delete;
  ~Edges() {
    if (ring != MPI_COMM_NULL) {
      MPI_Comm_free(&ring);
    }
  }

  MPI_Comm ring = MPI_COMM_NULL;
  std::array<int, 2> sources{};  ///< Each one's block has the same place in both buffers.
  std::vector<MPI_Datatype> types;
  std::vector<int> offsets;
  std::vector<MPI_Aint> wide_offsets;
};

int mpi_count_of(std::uint64_t bytes, std::size_t element_bytes, int blocks) {
  // The margin lets blocks that share the count be rounded up.
  constexpr int most = INT_MAX - (1 << 24);
  if (bytes / element_bytes > static_cast<std::uint64_t>(most / blocks)) {
    throw InputError{format_size(bytes) + " is more elements than MPI's int counts hold here"};
  }
  return static_cast<int>(bytes / element_bytes);
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  PMPI_Comm_size(comm, &size);
  return size;
}

MPI_Datatype mpi_type_of(Element element, bool is_reduced) {
  switch (element) {
    case Element::int8:
      return is_reduced ? MPI_SIGNED_CHAR : MPI_CHAR;
    case Element::int32:
      return MPI_INT;
    case Element::int64:
      return MPI_INT64_T;
    case Element::uint64:
      return MPI_UINT64_T;
    case Element::float32:
      return MPI_FLOAT;
    default:
      return MPI_DOUBLE;
  }
}

std::uint64_t Workload::memory_bytes(const Case& shape, int ranks) {
  const Collective collective = shape.collective;
  const auto blocks = static_cast<std::uint64_t>(shares_bytes(shape) ? 1 : peers_of(shape, ranks));
  return shape.bytes * (has_blocks(collective) ? blocks : 1) * (shape.is_strided ? 2 : 1);
}

Workload::Workload(const Case& shape, MPI_Comm comm)
    : shape_(shape),
      comm_(comm),
      strided_type_(shape.is_strided ? strided_type_of(shape.element) : nullptr),
      type_(strided_type_ ? *strided_type_ : mpi_type_of(shape.element, reduces(shape.collective))),
      op_(shape.op == Op::sum   ? MPI_SUM
          : shape.op == Op::max ? MPI_MAX
                                : MPI_MIN),
      rank_(rank_in(comm)),
      ranks_(size_of(comm)),
      root_(shape.root),
      values_{shape.element, shape.op,
              shape.value_bits > 0 ? shape.value_bits : exact_bits(shape, ranks_),
              shape.is_strided},
      counts_(counts_of(shape, values_.element_bytes(), peers_of(shape, ranks_))),
      displacements_{0},
      edges_(has_edges(shape.collective) ? std::make_shared<Edges>(*this) : nullptr),
      requests_(shape.form != CallForm::blocking ? std::make_shared<Requests>(shape) : nullptr) {
  const Collective collective = laid_out_as(shape.collective);
  for (const int count : counts_) {
    displacements_.push_back(has_blocks(collective) ? displacements_.back() + count : 0);
  }
  const bool holds_all = !is_rooted(collective) || shape.rotates_root || rank_ == root_;
  const auto bytes_of = [&](bool has_all_blocks) {
    const int count = has_all_blocks && holds_all ? displacements_.back() : counts_[0];
    return static_cast<std::size_t>(count) * extent();
  };
  input_ = Buffer(bytes_of(sends_to_each(collective)));
  output_ = Buffer(
      bytes_of(receives_from_each(collective) || (shape.is_in_place && has_blocks(collective))));
  refresh();
}

bool Workload::is_in_place_here() const {
  return shape_.is_in_place && !is_neighbourhood(shape_.collective) &&
         (!is_rooted(shape_.collective) || rank_ == root_);
}

std::byte* Workload::output_block(int rank) const {
  const int displacement = displacements_[static_cast<std::size_t>(rank)];
  return output_.data() + static_cast<std::size_t>(displacement) * extent();
}

void Workload::rotate_root() { root_ = shape_.rotates_root ? (root_ + 1) % ranks_ : root_; }

void Workload::refresh() {
  ++values_.generation;
  const Collective collective = laid_out_as(shape_.collective);
  const bool only_root_sends =
      is_rooted(collective) && !reduces(collective) && !receives_from_each(collective);
  if (only_root_sends && rank_ != root_) {
    return;
  }
  std::byte* input = input_.data();
  if (collective == Collective::bcast || (is_in_place_here() && !only_root_sends)) {
    input = sends_to_each(collective) ? output_.data() : output_block(rank_);
  }
  const int count = sends_to_each(collective) ? displacements_.back() : counts_[0];
  values_.fill(input, rank_, 0, static_cast<std::size_t>(count));
}

bool Workload::is_right() const {
  using enum Collective;
  const Collective collective = laid_out_as(shape_.collective);
  if (is_neighbourhood(shape_.collective)) {
    const auto is_block_right = [&](std::size_t block) {
      const int first = sends_to_each(collective) ? displacements_[block] : 0;
      return values_.match(output_block(static_cast<int>(block)), edges_->sources[block], 1,
                           static_cast<std::size_t>(first), static_cast<std::size_t>(counts_[0]));
    };
    return is_block_right(0) && is_block_right(counts_.size() - 1);
  }
  const auto own = static_cast<std::size_t>(rank_);
  const auto count = static_cast<std::size_t>(counts_[own]);
  const auto first = static_cast<std::size_t>(sends_to_each(collective) ? displacements_[own] : 0);
  if (collective == bcast || collective == scatter || collective == scatterv) {
    return (collective != bcast && is_in_place_here()) ||
           values_.match(output_.data(), root_, 1, first, count);
  }
  if (collective == barrier || (is_rooted(collective) && rank_ != root_)) {
    return true;
  }
  if (reduces(collective)) {
    const int owners = collective == scan ? rank_ + 1 : collective == exscan ? rank_ : ranks_;
    return owners == 0 || values_.match(output_.data(), 0, owners, first, count);
  }
  for (int owner = 0; owner < ranks_; ++owner) {
    if (!values_.match(output_block(owner), owner, 1, first, count)) {
      return false;
    }
  }
  return true;
}

template <typename... Parameters>
void Workload::make(Side side, int (*blocking)(Parameters...),
                    std::type_identity_t<Parameters>... values) const {
  if (!requests_) {
    blocking(values...);
    return;
  }
  void* function = requests_->functions[static_cast<std::size_t>(side)];
  MPI_Request* request = requests_->started = &requests_->handles[static_cast<std::size_t>(side)];
  if (shape_.form == CallForm::nonblocking) {
    reinterpret_cast<int (*)(Parameters..., MPI_Request*)>(function)(values..., request);
    return;
  }
  if (*request == MPI_REQUEST_NULL) {
    reinterpret_cast<int (*)(Parameters..., MPI_Info, MPI_Request*)>(function)(
        values..., MPI_INFO_NULL, request);
  }
  MPI_Start(request);
}

void Workload::test() const {
  int is_done = 0;
  MPI_Test(requests_->started, &is_done, MPI_STATUS_IGNORE);
}

void Workload::wait() const {
  if (requests_) {
    MPI_Wait(requests_->started, MPI_STATUS_IGNORE);
  }
}

#define TUTTI_CALL(name, ...) make(side, side == Side::host ? PMPI_##name : MPI_##name, __VA_ARGS__)

void Workload::start(Side side) const {
  const bool in_place = is_in_place_here();
  const void* in = in_place ? MPI_IN_PLACE : input_.data();
  void* out = output_.data();
  void* scattered = in_place ? MPI_IN_PLACE : out;
  const int n = counts_[0];
  const int* counts = counts_.data();
  const int* places = displacements_.data();
  switch (shape_.collective) {
    using enum Collective;
    case allreduce:
      return TUTTI_CALL(Allreduce, in, out, n, type_, op_, comm_);
    case allgather:
      return TUTTI_CALL(Allgather, in, n, type_, out, n, type_, comm_);
    case alltoall:
      return TUTTI_CALL(Alltoall, in, n, type_, out, n, type_, comm_);
    case barrier:
      return TUTTI_CALL(Barrier, comm_);
    case bcast:
      return TUTTI_CALL(Bcast, out, n, type_, root_, comm_);
    case reduce:
      return TUTTI_CALL(Reduce, in, out, n, type_, op_, root_, comm_);
    case gather:
      return TUTTI_CALL(Gather, in, n, type_, out, n, type_, root_, comm_);
    case gatherv:
      return TUTTI_CALL(Gatherv, in, n, type_, out, counts, places, type_, root_, comm_);
    case scatter:
      return TUTTI_CALL(Scatter, input_.data(), n, type_, scattered, n, type_, root_, comm_);
    case scatterv:
      return TUTTI_CALL(Scatterv, input_.data(), counts, places, type_, scattered, n, type_, root_,
                        comm_);
    case allgatherv:
      return TUTTI_CALL(Allgatherv, in, n, type_, out, counts, places, type_, comm_);
    case alltoallv:
      return TUTTI_CALL(Alltoallv, in, counts, places, type_, out, counts, places, type_, comm_);
    case reduce_scatter:
      return TUTTI_CALL(Reduce_scatter, in, out, counts, type_, op_, comm_);
    case reduce_scatter_block:
      return TUTTI_CALL(Reduce_scatter_block, in, out, n, type_, op_, comm_);
    case scan:
      return TUTTI_CALL(Scan, in, out, n, type_, op_, comm_);
    case exscan:
      return TUTTI_CALL(Exscan, in, out, n, type_, op_, comm_);
    case alltoallw:
      return TUTTI_CALL(Alltoallw, in, counts, edges_->offsets.data(), edges_->types.data(), out,
                        counts, edges_->offsets.data(), edges_->types.data(), comm_);
    case neighbor_allgather:
      return TUTTI_CALL(Neighbor_allgather, in, n, type_, out, n, type_, edges_->ring);
    case neighbor_allgatherv:
      return TUTTI_CALL(Neighbor_allgatherv, in, n, type_, out, counts, places, type_,
                        edges_->ring);
    case neighbor_alltoall:
      return TUTTI_CALL(Neighbor_alltoall, in, n, type_, out, n, type_, edges_->ring);
    case neighbor_alltoallv:
      return TUTTI_CALL(Neighbor_alltoallv, in, counts, places, type_, out, counts, places, type_,
                        edges_->ring);
    case neighbor_alltoallw:
      return TUTTI_CALL(Neighbor_alltoallw, in, counts, edges_->wide_offsets.data(),
                        edges_->types.data(), out, counts, edges_->wide_offsets.data(),
                        edges_->types.data(), edges_->ring);
  }
}

#undef TUTTI_CALL

}  // namespace tutti::bench
