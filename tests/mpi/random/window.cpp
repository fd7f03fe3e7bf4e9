#include "window.hpp"

namespace suite {
namespace {

constexpr std::size_t get_length_bits = 14;

class Get final : public Operation {
 public:
  Get(std::size_t length, int first) : received(length, -1), expected_(length) {
    std::iota(expected_.begin(), expected_.end(), first);
  }

  void check(const MPI_Status* /*status*/) override {
    require(received == expected_, "MPI_Rget got the wrong data");
  }

  std::vector<int> received;

 private:
  std::vector<int> expected_;
};

}  // namespace

bool Window::is_possible([[maybe_unused]] MPI_Comm comm) {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
  // It has none for one rank, nor across TCP hosts.
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  const bool is_one_host = size_of(host) == size_of(comm);
  MPI_Comm_free(&host);
  return is_one_host && size_of(comm) > 1;
#else
  return true;
#endif
}

Window::Window(MPI_Comm comm)
    : target_((rank_in(comm) + 1) % size_of(comm)), cells_(std::size_t{2} << get_length_bits) {
  std::iota(cells_.begin() + 1, cells_.end(), rank_in(comm) + 1);
  MPI_Win_create(cells_.data(), static_cast<MPI_Aint>(cells_.size() * sizeof(int)), sizeof(int),
                 MPI_INFO_NULL, comm, &window_);
  MPI_Win_lock_all(0, window_);
}

Window::~Window() {
  MPI_Win_unlock_all(window_);
  MPI_Win_free(&window_);
}

std::unique_ptr<Operation> Window::start_get(Dice dice) {
  const int length = 1 + dice.of_up_to_bits(get_length_bits);
  const int place = 1 + dice.int_below(100);
  auto get = std::make_unique<Get>(length, target_ + place);
  MPI_Rget(get->received.data(), length, MPI_INT, target_, place, length, MPI_INT, window_,
           &get->request);
  return get;
}

void Window::count_up() {
  const int one = 1;
  int before = -1;
  MPI_Fetch_and_op(&one, &before, MPI_INT, target_, 0, MPI_SUM, window_);
  MPI_Win_flush(target_, window_);
  require(before == count_++, "a counter in a window is wrong");
}

}  // namespace suite
