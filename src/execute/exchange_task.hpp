// Alltoall, Gather, Scatter, their v-forms and the calls with edges: each block goes straight to
// its receiver.
//
// Every block that is sent has a cursor, and travels in pieces that tell its whole length. So
// the work is in proportion to the blocks and their bytes, and a receiver's room may be any size.
#pragma once

#include <list>
#include <memory>

#include "execute/task.hpp"

namespace tutti {

class ExchangeTask final : public Task {
 public:
  /// The arguments outlive the run, which may be over at once.
  void start(const Call& call, const Pace& pace, const Channel& channel);

  bool progress() override;
  void list_awaited(std::vector<Awaited>& awaited) const override;
  void cancel() override;
  bool forgo(int rank) override;
  [[nodiscard]] std::uint32_t rounds_begun() const override;
  [[nodiscard]] bool has_begun() const override { return has_begun_; }

  [[nodiscard]] Truncation truncation() const { return truncation_; }
  /// The length of the block of which this is a piece's header.
  static std::size_t length_in(const Header& header) {
    return header.length & ((std::uint64_t{1} << piece_shift) - 1);
  }

 private:
  /// Above the length, a header holds the pieces' size less one.
  static constexpr int piece_shift = 44;

  /// One block of a buffer.
  struct Block {
    std::byte* address = nullptr;
    const TypeMap* map = nullptr;
    std::size_t bytes = 0;
    bool travels_if_empty = false;

    [[nodiscard]] bool travels() const { return bytes != 0 || travels_if_empty; }
    [[nodiscard]] UserBuffer buffer() const {
      return {.base = reinterpret_cast<std::intptr_t>(address), .map = map, .block_bytes = bytes};
    }
  };
  struct Cursor {
    Block block;
    /// What the sender has. A receiver takes it for its room until the first piece says.
    std::size_t length = 0;
    std::uint64_t first_tag = 0;
    std::size_t offset = 0;
    std::uint64_t pieces = 0;
    /// The first piece, which tells the length, has yet to leave or to come.
    bool is_untold = block.travels();

    [[nodiscard]] bool is_finished() const { return offset >= length && !is_untold; }
    [[nodiscard]] std::byte* place() const { return block.address + offset; }
    /// How many of the next `bytes` have a place in the buffer.
    [[nodiscard]] std::size_t room_for(std::size_t bytes) const {
      return std::min(bytes, block.bytes - std::min(offset, block.bytes));
    }
  };
  struct Pair {
    int rank = 0;
    int local_index = Reach::remote;
    Cursor out;
    Cursor in;

    [[nodiscard]] bool is_finished() const { return out.is_finished() && in.is_finished(); }
  };
  struct PieceInTransit {
    Transfer transfer;
    std::size_t offset = 0;
    std::unique_ptr<std::byte[]> packed;
  };
  /// A remote pair whose turn has come.
  struct Port {
    Pair pair;
    bool is_counted = false;               ///< Among the pace's ports.
    std::size_t incoming_piece_bytes = 0;  ///< 0 until the first piece says.
    std::list<PieceInTransit> sends;
    std::list<PieceInTransit> receives;
  };

  void add_pair(int rank);
  [[gnu::always_inline]] inline void add_blocks(int rank, std::uint32_t key, const Block& out,
                                                const Block& in);
  bool post_whole(int local_index, const Block& block, std::uint64_t tag);
  bool take_whole(int local_index, const Block& block, std::uint64_t tag);
  void choose_ways_of_copying();
  void learn_length(Pair& pair, const Header& header);
  [[nodiscard]] Header next_header(Cursor& out, std::size_t piece_bytes, std::size_t bytes);
  /// In place, a piece may only land where its counterpart has left.
  [[nodiscard]] bool may_land(const Pair& pair, std::size_t bytes) const {
    return !call_->is_in_place || pair.out.is_finished() ||
           pair.in.offset + bytes <= pair.out.offset;
  }
  [[nodiscard]] bool own_block_rides_with(const Pair& pair) const;
  bool copy_own(std::size_t most_bytes);

  bool serve_local_pairs();
  bool may_post(const Pair& pair, bool& is_pool_full);
  void post(Pair& pair);
  bool collect(Pair& pair);
  bool borrow(const Cursor& in, const Message& message, std::size_t bytes);
  void consume_long(Pair& pair, const Message& message, std::size_t bytes);

  [[nodiscard]] bool needs_port(const Pair& pair) const;
  bool serve_ports();
  bool send_pieces(Port& port);
  bool receive_pieces(Port& port);

  const Call* call_ = nullptr;
  const Channel* channel_ = nullptr;
  const Pace* pace_ = nullptr;
  std::size_t piece_bytes_ = 0;
  std::size_t local_piece_bytes_ = 0;
  std::size_t least_loan_bytes_ = 0;
  std::size_t budget_ = 0;
  bool streams_ = false;
  bool has_begun_ = false;
  Pair own_;
  std::vector<Pair> local_pairs_;
  std::vector<Pair> remote_pairs_;
  std::size_t next_remote_ = 0;
  std::list<Port> ports_;
  std::size_t busy_ports_ = 0;
  Outbox outbox_;
  std::vector<std::byte> borrowed_;
  Truncation truncation_;
};

}  // namespace tutti
