// What can be told from one step alone.
#include <algorithm>

#include "check/proofs.hpp"

namespace tutti::proofs {
namespace {

constexpr std::array<std::string_view, 4> buffer_names = {"input", "output", "scratch", "coded"};

class StepChecker {
 public:
  StepChecker(const Problem& problem, const Schedule& schedule, int rank)
      : problem_(problem),
        schedule_(schedule),
        rank_(rank),
        sizes_{schedule.input_cells, schedule.output_cells,
               static_cast<int>(schedule.scratch.size()), static_cast<int>(schedule.coded.size())} {
  }

  void run() {
    for (const Step& step : schedule_.steps) {
      if (step.action == Action::transform) {
        check_transform(schedule_.transforms.at(at(step.peer)));
      } else {
        check_read(step.left);
        check_read(step.right);
        check_write(step.out);
        check_counts(step);
        check_overlap(step.out, step.left);
        check_overlap(step.out, step.right);
        check_peers(step);
      }
      ++index_;
    }
  }

 private:
  void require(bool holds, const char* otherwise, Promise promise = Promise::buffers) const {
    if (!holds) {
      throw Broken{promise, fmt::format("{} {}", describe(schedule_, rank_, index_), otherwise)};
    }
  }

  void check_read(const Slice& slice) const {
    if (slice.count == 0) {
      return;
    }
    require(slice.count > 0 && slice.run >= 0, "has a negative number of cells");
    const int size = sizes_[static_cast<std::size_t>(slice.buffer)];
    bool is_inside =
        slice.first >= 0 && (!slice.is_adjacent() || slice.first + slice.count <= size);
    for (int nth = 0; !slice.is_adjacent() && nth < slice.count; ++nth) {
      is_inside = is_inside && slice.index(nth) >= 0 && slice.index(nth) < size;
    }
    require(is_inside, "reaches outside its buffer");
    require(has_buffer(problem_, rank_, slice.buffer), "uses a buffer that the rank lacks");
  }

  void check_write(const Slice& slice) const {
    check_read(slice);
    require(slice.count == 0 || slice.buffer != Buffer::input, "writes to the input");
    require(slice.is_adjacent() || std::abs(slice.stride) >= slice.run, "writes a cell twice");
  }

  void check_counts(const Step& step) const {
    const int out = step.out.count;
    const int left = step.left.count;
    const int right = step.right.count;
    const bool is_reduction =
        step.action == Action::reduce || step.action == Action::receive_reduce;
    require(!is_reduction || reduces(problem_.collective), "reduces, but the collective has no op");
    require((step.action != Action::copy || left == out) &&
                (step.action != Action::reduce || (left == out && right == out)) &&
                (step.action != Action::receive_reduce || left + right == out),
            "has operands that differ in their number of cells", Promise::lengths);
  }

  void check_overlap(const Slice& out, const Slice& operand) const {
    if (out.buffer != operand.buffer || operand.count == 0 || out == operand) {
      return;
    }
    std::vector<int> written;
    bool is_same = true;
    for (int nth = 0; nth < out.count; ++nth) {
      written.push_back(out.index(nth));
      is_same = is_same && out.index(nth) == operand.index(nth);
    }
    std::ranges::sort(written);
    for (int nth = 0; !is_same && nth < operand.count; ++nth) {
      require(!std::ranges::binary_search(written, operand.index(nth)),
              "overlaps its own operand in part");
    }
  }

  void check_peer(int peer) const {
    require(peer >= 0 && peer < problem_.rank_count() && peer != rank_, "names no other rank",
            Promise::matching);
  }

  void check_peers(const Step& step) const {
    if (step.action == Action::publish) {
      for (const int reader : schedule_.audiences.at(at(step.peer))) {
        check_peer(reader);
      }
    } else if (step.action == Action::send || is_incoming(step.action)) {
      check_peer(step.peer);
    }
    require(step.channel <= last_channel, "names no channel", Promise::matching);
  }

  void check_transform(const Transform& transform) const {
    require(transform.kernel != nullptr, "has no kernel");
    require(transform.chunk >= 0 && transform.chunk < schedule_.input_cells, "names no chunk");
    constexpr const char* too_many = "hands its kernel several cells as one";
    for (const Slice& slice : transform.reads) {
      check_read(slice);
      require(slice.count <= 1, too_many);
    }
    for (const Slice& slice : transform.writes) {
      check_write(slice);
      require(slice.count <= 1, too_many);
    }
  }

  const Problem& problem_;
  const Schedule& schedule_;
  int rank_;
  std::array<int, 4> sizes_;
  int index_ = 0;
};

std::string action_text(const Step& step) {
  const auto operand = [&](const Slice& slice) {
    return slice.count > 0 ? describe(slice) : fmt::format("rank {}'s message", step.peer);
  };
  switch (step.action) {
    case Action::send:
      return fmt::format("send {} to rank {}", describe(step.left), step.peer);
    case Action::publish:
      return fmt::format("publish {}", describe(step.left));
    case Action::receive:
      return fmt::format("receive {} from rank {}", describe(step.out), step.peer);
    case Action::receive_reduce:
    case Action::reduce:
      return fmt::format("{} = {} + {}", describe(step.out), operand(step.left),
                         operand(step.right));
    case Action::copy:
      return fmt::format("{} = {}", describe(step.out), describe(step.left));
    case Action::transform:
      return "transform";
    case Action::fence:
      break;
  }
  return "fence";
}

}  // namespace

std::string describe(const Slice& slice) {
  const std::string_view name = buffer_names[static_cast<std::size_t>(slice.buffer)];
  if (slice.count <= 1) {
    return slice.count == 0 ? "a signal" : fmt::format("{}[{}]", name, slice.first);
  }
  return fmt::format(
      "{}[{}..{}{}]", name, slice.first, slice.index(slice.count - 1),
      slice.is_adjacent() ? "" : fmt::format(", {} in every {}", slice.run, slice.stride));
}

std::string describe(const Schedule& schedule, int rank, int step) {
  return fmt::format("rank {}, step {} ({})", rank, step, action_text(schedule.steps[at(step)]));
}

bool has_buffer(const Problem& problem, int rank, Buffer buffer) {
  using enum Collective;
  const Collective c = problem.collective;
  const bool is_root = rank == problem.root;
  if (buffer == Buffer::input) {
    return is_root || (c != bcast && c != scatter && c != scatterv);
  }
  if (buffer != Buffer::output) {
    return true;
  }
  if (c == reduce || c == gather || c == gatherv) {
    return is_root;
  }
  return (c != bcast || !is_root) && (c != exscan || rank != 0);
}

void prove_steps(const Problem& problem, const Schedule& schedule, int rank) {
  StepChecker{problem, schedule, rank}.run();
}

}  // namespace tutti::proofs
