#include "rounding.hpp"

#include <cfenv>

#include "../performance.hpp"

namespace suite {
namespace {

/// In each place one rank has 1 or -1, another has far less than its last bit, and the rest have 0.
/// So just one addition is inexact, whatever the grouping.
template <typename T>
class RoundedSum final : public Operation {
 public:
  RoundedSum(Dice dice, MPI_Comm comm, CallForm form, MPI_Datatype type)
      : dice_(dice),
        rank_(rank_in(comm)),
        size_(size_of(comm)),
        is_scan_(dice_.one_in(4)),
        input_(1 + static_cast<std::size_t>(dice_.of_up_to_bits(16))),
        output_(input_.size()),
        expected_(input_.size()) {
    kind = Kind::collective;
    is_persistent = form == CallForm::persistent;
    if (!is_persistent) {
      fill();
    }
    require(invoke({.count = static_cast<int>(input_.size()), .comm = comm, .form = form}, type,
                   &request) == MPI_SUCCESS,
            "a sum returned an error");
    is_served = was_served();
    require(is_served || !expects_service(), "Tutti passed a sum of floats on");
  }

  void refill() override { fill(); }

  void check(const MPI_Status* /*status*/) override {
    for (std::size_t index = 0; index < output_.size(); ++index) {
      // The native MPI adds in whichever mode it finds at the time.
      const T error = output_[index] - expected_[index];
      if (is_served ? error != 0 : error * error > tiny) {
        fail(fmt::format("item {} of {} of a sum is {:a}, not {:a} as in rounding mode {:#x}",
                         index, output_.size(), output_[index], expected_[index], mode_));
      }
    }
  }

 private:
  static constexpr T tiny = 0x1p-40f * (sizeof(T) > sizeof(float) ? 0x1p-40f : 1);

  int invoke(const Call& call_, MPI_Datatype type, MPI_Request* request) {
    return is_scan_ ? IN_FORM(Scan, scan, input_.data(), output_.data(), call_.count, type, MPI_SUM,
                              call_.comm)
                    : IN_FORM(Allreduce, allreduce, input_.data(), output_.data(), call_.count,
                              type, MPI_SUM, call_.comm);
  }

  void fill() {
    set_any_rounding_mode(dice_.shared());
    mode_ = std::fegetround();
    const int last_rank = is_scan_ ? rank_ : size_ - 1;
    for (std::size_t index = 0; index < input_.size(); ++index) {
      const int large_rank = dice_.int_below(size_);
      const int tiny_rank = (large_rank + 1 + dice_.int_below(std::max(1, size_ - 1))) % size_;
      const T large = dice_.one_in(2) ? 1 : -1;
      const T small = size_ == 1 ? 0 : dice_.one_in(2) ? tiny : -tiny;
      input_[index] = rank_ == large_rank ? large : rank_ == tiny_rank ? small : 0;
      // The compiler must not add these itself, in its own mode.
      const volatile T left = large_rank <= last_rank ? large : 0;
      const volatile T right = tiny_rank <= last_rank ? small : 0;
      expected_[index] = left + right;
      output_[index] = 7;
    }
  }

  Dice dice_;
  int rank_;
  int size_;
  bool is_scan_;
  int mode_ = 0;
  std::vector<T> input_;
  std::vector<T> output_;
  std::vector<T> expected_;
};

}  // namespace

void set_any_rounding_mode(Dice dice) {
  constexpr std::array modes = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  std::fesetround(modes[dice.below(modes.size())]);
}

std::unique_ptr<Operation> rounded_sum(Dice dice, MPI_Comm comm, CallForm form) {
  switch (dice.below(3)) {
    case 0:
      return std::make_unique<RoundedSum<float>>(dice, comm, form, MPI_FLOAT);
    case 1:
      return std::make_unique<RoundedSum<double>>(dice, comm, form, MPI_DOUBLE);
    default:  // x86 keeps its mode in another register.
      return std::make_unique<RoundedSum<long double>>(dice, comm, form, MPI_LONG_DOUBLE);
  }
}

}  // namespace suite
