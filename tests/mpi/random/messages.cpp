#include "messages.hpp"

namespace suite {
namespace {

constexpr std::size_t length_bits = 17;

/// Each message is a part of this. It never changes, so a send need not be waited for.
const int* numbers_from(int first) {
  static const std::vector<int> numbers = [] {
    std::vector<int> all(std::size_t{2} << length_bits);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }();
  return &numbers[static_cast<std::size_t>(first)];
}

/// A rank's message counts up from its rank plus the tag.
class Receive final : public Operation {
 public:
  Receive(Dice& dice, MPI_Comm comm)
      : length(dice.of_up_to_bits(length_bits)),
        tag(dice.int_below(constructors_tag)),
        next((rank_in(comm) + 1) % size_of(comm)),
        previous((rank_in(comm) + size_of(comm) - 1) % size_of(comm)),
        wanted_source(dice.one_in(2) ? MPI_ANY_SOURCE : previous),
        wanted_tag(dice.one_in(2) ? MPI_ANY_TAG : tag),
        sent(numbers_from(rank_in(comm) + tag)),
        received(static_cast<std::size_t>(length) + 1, -1) {}

  void refill() override { std::ranges::fill(received, -1); }

  void check(const MPI_Status* status) override {
    require(std::equal(received.begin(), received.end() - 1, numbers_from(previous + tag)) &&
                received.back() == -1,
            "a message between the collectives is wrong");
    if (status != nullptr) {
      int count = -1;
      MPI_Get_count(status, MPI_INT, &count);
      require(status->MPI_SOURCE == previous && status->MPI_TAG == tag && count == length,
              "a receive's status is wrong");
    }
  }

  int length;
  int tag;
  int next;
  int previous;
  int wanted_source;
  int wanted_tag;
  const int* sent;
  std::vector<int> received;
};

}  // namespace

void add_messages(Dice dice, MPI_Comm comm, bool are_persistent, Operations& operations) {
  auto receive = std::make_unique<Receive>(dice, comm);
  auto send = std::make_unique<Operation>();
  receive->is_persistent = send->is_persistent = are_persistent;
  const bool is_synchronous = dice.one_in(2);
  const auto post_receive = are_persistent ? MPI_Recv_init : MPI_Irecv;
  const auto post_send = are_persistent   ? (is_synchronous ? MPI_Ssend_init : MPI_Send_init)
                         : is_synchronous ? MPI_Issend
                                          : MPI_Isend;
  post_receive(receive->received.data(), receive->length + 1, MPI_INT, receive->wanted_source,
               receive->wanted_tag, comm, &receive->request);
  post_send(receive->sent, receive->length, MPI_INT, receive->next, receive->tag, comm,
            &send->request);
  operations.push_back(std::move(receive));
  if (are_persistent || !dice.one_in(4)) {
    operations.push_back(std::move(send));
  }
}

void exchange_messages(Dice dice, MPI_Comm comm) {
  Receive receive{dice, comm};
  MPI_Status status;
  MPI_Sendrecv(receive.sent, receive.length, MPI_INT, receive.next, receive.tag,
               receive.received.data(), receive.length + 1, MPI_INT, receive.wanted_source,
               receive.wanted_tag, comm, &status);
  receive.check(&status);
}

}  // namespace suite
