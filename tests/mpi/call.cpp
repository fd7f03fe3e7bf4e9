#include "call.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "performance.hpp"

namespace suite {
namespace {

using enum Collective;
using tutti::receives_from_each;
using tutti::reduces;
using tutti::sends_to_each;

using Value = std::array<std::byte, largest_item_bytes>;

/// A run of items: what `senders` ranks from `from` on hold for rank `to`, reduced.
struct Block {
  int from;
  int senders;
  int to;
  std::size_t length;
  std::size_t place = 0;
};

struct Blocks {
  std::vector<Block> list;
  std::size_t end = 0;
};

/// One side of a call as MPI's arguments.
struct Side {
  void* pointer = nullptr;
  int count = 12345;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  std::vector<int> counts;
  std::vector<int> displacements;
};

class BlockPerformance final : public Performance {
 public:
  explicit BlockPerformance(const Call& call)
      : Performance(call),
        kind_(call.collective),
        rank_(rank_in(call.comm)),
        size_(size_of(call.comm)),
        root_(call.root()),
        mixes_forms_(call.mixes_forms && !reduces(kind_)),
        in_place_(call.in_place && kind_ != bcast && (!is_rooted(kind_) || rank_ == root_)),
        inputs_(input_blocks()),
        outputs_(output_blocks()),
        input_(*call.item, form(0), inputs_.end),
        output_(*call.item, form(1), std::max(inputs_.end, outputs_.end)),
        keeps_input_(in_place_ && (kind_ == scatter || kind_ == scatterv)),
        overlays_input_(in_place_ && !keeps_input_),
        send_(overlays_input_ ? Side{MPI_IN_PLACE} : side_of(input_, inputs_)),
        receive_(keeps_input_ ? Side{MPI_IN_PLACE} : side_of(output_, outputs_)),
        shares_(side_of(input_, inputs_).counts) {
    if (kind_ == exscan) {  // MPICH wants a buffer even from rank 0.
      receive_.pointer = output_.pointer();
    }
  }

  void fill() override {
    ++fills_;
    Buffer& source = overlays_input_ ? output_ : input_;
    visit(overlays_input_ ? inputs_in_place() : inputs_,
          [&](std::size_t index, const Value& value) { source.put(index, value.data()); });
  }

  int invoke(MPI_Request* request) override;

  void check() override {
    if (!keeps_input_) {
      expect(output_, outputs_, "output");
    }
    if (!overlays_input_) {
      expect(input_, inputs_, "input");
    } else if (reduces(kind_)) {
      // What the output does not cover of the input is now undefined.
      visit(inputs_in_place(),
            [&](std::size_t index, const Value& value) { output_.take(index, value.data()); });
    }
    if (!input_.is_all_poison() || !output_.is_all_poison()) {
      complain("it wrote outside its output");
    }
  }

 private:
  [[nodiscard]] Form form(int side) const {
    const int buffer = 2 * rank_ + side;
    const std::uint64_t random = mix(call_.seed, static_cast<std::uint64_t>(buffer));
    return mixes_forms_ ? static_cast<Form>(random % form_count) : Form::plain;
  }

  [[nodiscard]] std::size_t grain() const { return mixes_forms_ ? items_in_any_form : 1; }

  [[nodiscard]] std::size_t length(int from, int to) const {
    const auto count = static_cast<std::size_t>(kind_ == barrier ? 0 : call_.count);
    const std::size_t grains = (count + grain() - 1) / grain();
    if (!has_uneven_blocks(kind_)) {
      return grains * grain();
    }
    const int first = receives_from_each(kind_) ? from : to;
    const int second = sends_to_each(kind_) ? to : from;
    if (first == call_.idle_rank || second == call_.idle_rank) {
      return 0;
    }
    // An all-to-all in place receives as much from each rank as it sends there.
    const int pair = call_.in_place ? std::min(first, second) * size_ + std::max(first, second)
                                    : first * size_ + second;
    const std::uint64_t random = mix(~call_.seed, static_cast<std::uint64_t>(pair));
    return (random % 7 == 0 ? 0 : random / 7 % (2 * grains + 1)) * grain();
  }

  /// Under an odd seed, blocks that have displacements lie in reverse order with gaps.
  [[nodiscard]] Blocks placed(std::vector<Block> list) const {
    const bool is_scattered =
        has_uneven_blocks(kind_) && !reduces(kind_) && list.size() > 1 && call_.seed % 2 == 1;
    std::size_t end = 0;
    for (std::size_t nth = 0; nth < list.size(); ++nth) {
      Block& block = list[is_scattered ? list.size() - 1 - nth : nth];
      block.place = end + (is_scattered ? grain() : 0);
      end = block.place + block.length;
    }
    return {std::move(list), end};
  }

  [[nodiscard]] Blocks input_blocks() const {
    std::vector<Block> list;
    const bool has_input =
        rank_ == root_ || (kind_ != bcast && kind_ != scatter && kind_ != scatterv);
    for (int to = 0; has_input && to < (sends_to_each(kind_) ? size_ : 1); ++to) {
      list.push_back({rank_, 1, to, length(rank_, to)});
    }
    return placed(list);
  }

  [[nodiscard]] Blocks output_blocks() const {
    const int to = sends_to_each(kind_) ? rank_ : 0;
    const bool only_root_receives = kind_ == reduce || kind_ == gather || kind_ == gatherv;
    std::vector<Block> list;
    if ((only_root_receives && rank_ != root_) || (kind_ == bcast && rank_ == root_) ||
        (kind_ == exscan && rank_ == 0)) {
      return {};
    }
    if (reduces(kind_)) {
      list.push_back({0,
                      kind_ == scan     ? rank_ + 1
                      : kind_ == exscan ? rank_
                                        : size_,
                      to, length(0, to)});
    } else if (receives_from_each(kind_)) {
      for (int from = 0; from < size_; ++from) {
        list.push_back({from, 1, to, length(from, to)});
      }
    } else {
      list.push_back({root_, 1, to, length(root_, to)});
    }
    return placed(list);
  }

  [[nodiscard]] Blocks inputs_in_place() const {
    Blocks inputs = inputs_;
    for (Block& block : inputs.list) {
      if (receives_from_each(kind_)) {
        const int peer = sends_to_each(kind_) ? block.to : rank_;
        block.place = outputs_.list[static_cast<std::size_t>(peer)].place;
      }
    }
    return inputs;
  }

  template <typename Visit>
  void visit(const Blocks& blocks, Visit visit_item) const {
    Value value{};
    Value next{};
    for (const Block& block : blocks.list) {
      for (std::size_t index = 0; index < block.length; ++index) {
        const auto random = [&](int from) {
          return mix(call_.seed << 20 ^ static_cast<std::uint64_t>(from * size_ + block.to),
                     index + (fills_ << 32));
        };
        call_.item->make(random(block.from), value.data());
        for (int nth = 1; nth < block.senders; ++nth) {
          call_.item->make(random(block.from + nth), next.data());
          call_.item->fold(value.data(), next.data());
        }
        visit_item(block.place + index, value);
      }
    }
  }

  void expect(Buffer& buffer, const Blocks& blocks, const char* name) const {
    visit(blocks, [&](std::size_t index, const Value& value) {
      if (!buffer.take(index, value.data())) {
        complain(fmt::format("{} item {} of {} is wrong", name, index, blocks.end));
      }
    });
  }

  /// A side that means nothing on this rank stays junk.
  static Side side_of(Buffer& buffer, const Blocks& blocks) {
    if (blocks.list.empty()) {
      return {};
    }
    Side side{buffer.pointer(), buffer.units(blocks.list[0].length), buffer.type()};
    for (const Block& block : blocks.list) {
      side.counts.push_back(buffer.units(block.length));
      side.displacements.push_back(buffer.units(block.place));
    }
    return side;
  }

  int invoke_reduction(const void* from, void* to, MPI_Request* request);

  Collective kind_;
  int rank_;
  int size_;
  int root_;
  bool mixes_forms_;
  bool in_place_;
  Blocks inputs_;
  Blocks outputs_;
  Buffer input_;
  Buffer output_;
  bool keeps_input_;
  bool overlays_input_;
  Side send_;
  Side receive_;
  std::vector<int> shares_;  ///< Of a reduce-scatter.
};

int BlockPerformance::invoke(MPI_Request* request) {
  const auto& [from, send_count, send_type, send_counts, send_places] = send_;
  const auto& [to, count, type, counts, places] = receive_;
  MPI_Comm comm = call_.comm;
  switch (kind_) {
    case barrier:
      return IN_FORM(Barrier, barrier, comm);
    case bcast:
      return rank_ == root_ ? IN_FORM(Bcast, bcast, from, send_count, send_type, root_, comm)
                            : IN_FORM(Bcast, bcast, to, count, type, root_, comm);
    case allgather:
      return IN_FORM(Allgather, allgather, from, send_count, send_type, to, count, type, comm);
    case alltoall:
      return IN_FORM(Alltoall, alltoall, from, send_count, send_type, to, count, type, comm);
    case gather:
      return IN_FORM(Gather, gather, from, send_count, send_type, to, count, type, root_, comm);
    case scatter:
      return IN_FORM(Scatter, scatter, from, send_count, send_type, to, count, type, root_, comm);
    case allgatherv:
      return IN_FORM(Allgatherv, allgatherv, from, send_count, send_type, to, counts.data(),
                     places.data(), type, comm);
    case gatherv:
      return IN_FORM(Gatherv, gatherv, from, send_count, send_type, to, counts.data(),
                     places.data(), type, root_, comm);
    case scatterv:
      return IN_FORM(Scatterv, scatterv, from, send_counts.data(), send_places.data(), send_type,
                     to, count, type, root_, comm);
    case alltoallv:
      return IN_FORM(Alltoallv, alltoallv, from, send_counts.data(), send_places.data(), send_type,
                     to, counts.data(), places.data(), type, comm);
    default:
      return invoke_reduction(from, to, request);
  }
}

int BlockPerformance::invoke_reduction(const void* from, void* to, MPI_Request* request) {
  const Item& item = *call_.item;
  switch (kind_) {
    case allreduce:
      return IN_FORM(Allreduce, allreduce, from, to, call_.count, item.type, item.op, call_.comm);
    case reduce:
      return IN_FORM(Reduce, reduce, from, to, call_.count, item.type, item.op, root_, call_.comm);
    case scan:
      return IN_FORM(Scan, scan, from, to, call_.count, item.type, item.op, call_.comm);
    case exscan:
      return IN_FORM(Exscan, exscan, from, to, call_.count, item.type, item.op, call_.comm);
    case reduce_scatter_block:
      return IN_FORM(Reduce_scatter_block, reduce_scatter_block, from, to, call_.count, item.type,
                     item.op, call_.comm);
    default:
      return IN_FORM(Reduce_scatter, reduce_scatter, from, to, shares_.data(), item.type, item.op,
                     call_.comm);
  }
}

}  // namespace

void Performance::complain(const std::string& what) const {
  fail(fmt::format("{} (the last call was by {}:{}), {} times {}, seed {}{}{}: {}",
                   name_of(call_.collective, call_.form), last_algorithm(), last_parameters(),
                   call_.count, call_.item->name, call_.seed, call_.in_place ? ", in place" : "",
                   call_.mixes_forms ? ", mixed forms" : "", what));
}

Pending::Pending(const Call& call)
    : performance_(has_edges(call.collective) ? performance_with_edges(call)
                                              : std::make_unique<BlockPerformance>(call)) {
  if (call.form != CallForm::persistent) {
    refill();
  }
  invoke();
}

void Pending::invoke() {
  if (performance_->invoke(&request) != MPI_SUCCESS) {
    performance_->complain("it returned an error");
  }
}

Pending::Pending(Pending&& other) noexcept
    : request(std::exchange(other.request, MPI_REQUEST_NULL)),
      performance_(std::move(other.performance_)) {}

Pending::~Pending() {
  if (request != MPI_REQUEST_NULL) {
    MPI_Request_free(&request);
  }
}

void Pending::refill() { performance_->fill(); }

void Pending::start() {
  refill();
  require(MPI_Start(&request) == MPI_SUCCESS, "a start returned an error");
}

void Pending::repeat() {
  refill();
  invoke();
}

void Pending::check() {
  if ((request != MPI_REQUEST_NULL) != (performance_->call().form == CallForm::persistent)) {
    performance_->complain("its handle is wrong once it is complete");
  }
  performance_->check();
}

void Pending::finish() {
  if (request != MPI_REQUEST_NULL && MPI_Wait(&request, MPI_STATUS_IGNORE) != MPI_SUCCESS) {
    performance_->complain("its wait returned an error");
  }
  check();
}

void perform(const Call& call) {
  Pending pending{call};
  if (call.form == CallForm::persistent) {
    pending.start();
    pending.finish();
    pending.start();
  }
  pending.finish();
}

void perform_each(int count, std::uint64_t seed, MPI_Comm comm) {
  for (const Collective collective : all_collectives) {
    perform({collective, count, seed++, comm});
  }
}

}  // namespace suite
