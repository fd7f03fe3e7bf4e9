#include "simulate/script.hpp"

#include <algorithm>
#include <utility>

#include "check/messages.hpp"
#include "common/numbers.hpp"

namespace tutti::simulate {
namespace {

constexpr std::uint64_t element_bytes = 8;

/// Cuts a call as the executor does, but into segments that are exactly equal.
struct Cutting {
  Cutting(const Problem& problem, int chunks, int most_cell_bytes) {
    const auto count = static_cast<std::uint64_t>(chunks);
    const std::uint64_t column =
        chunks == 1 ? problem.bytes
                    : divide_rounding_up(problem.bytes, count * element_bytes) * element_bytes;
    const auto most = static_cast<std::uint64_t>(std::max(1, most_cell_bytes));
    segments = static_cast<long>(std::max<std::uint64_t>(1, divide_rounding_up(column, most)));
    cell_bytes = static_cast<double>(column) / static_cast<double>(segments);
    vector_bytes = static_cast<double>(problem.bytes) / static_cast<double>(segments);
  }

  long segments;
  double cell_bytes;
  double vector_bytes;
};

/// Turns one rank's steps into tasks.
class Pricer {
 public:
  Pricer(const Schedule& schedule, const Cutting& cutting, const Cost& cost, const Machine& machine)
      : schedule_(schedule), cutting_(cutting), cost_(cost), machine_(machine) {}

  [[nodiscard]] Task task_of(const Step& step) const {
    switch (step.action) {
      case Action::send:
        return message(Task::Kind::send, step.peer, step.left);
      case Action::receive:
        return message(Task::Kind::receive, step.peer, step.out);
      case Action::copy:
        return {.seconds = bytes_of(step.out) * machine_.copy_seconds_per_byte};
      case Action::reduce:
        return {.seconds = bytes_of(step.out) * machine_.reduce_seconds_per_byte};
      case Action::transform:
        return {.seconds = cost_.encoded / static_cast<double>(schedule_.transforms.size()) *
                           cutting_.cell_bytes * machine_.encode_seconds_per_byte};
      default:
        return {};
    }
  }

 private:
  [[nodiscard]] Task message(Task::Kind kind, int peer, const Slice& cells) const {
    const double bytes = bytes_of(cells);
    if (bytes == 0 && cells.count > 0) {
      return {};  // Both ends know that these cells are empty.
    }
    const double packing = cells.is_adjacent() ? 0 : bytes * machine_.copy_seconds_per_byte;
    return {.kind = kind, .peer = peer, .bytes = bytes, .seconds = packing};
  }

  [[nodiscard]] double bytes_of(const Slice& cells) const {
    double bytes = schedule_.chunks == 1 ? cells.count * cutting_.cell_bytes : 0;
    for (int nth = 0; schedule_.chunks > 1 && nth < cells.count; ++nth) {
      const double before = chunk_of(cells.buffer, cells.index(nth)) * cutting_.cell_bytes;
      bytes += std::clamp(cutting_.vector_bytes - before, 0.0, cutting_.cell_bytes);
    }
    const Traffic& traffic = cost_.over(Link::network);
    return cells.buffer == Buffer::coded ? bytes * traffic.volume / traffic.messages : bytes;
  }

  [[nodiscard]] int chunk_of(Buffer buffer, int cell) const {
    if (buffer == Buffer::input || buffer == Buffer::output) {
      return cell;
    }
    const auto& mirrors = buffer == Buffer::coded ? schedule_.coded : schedule_.scratch;
    return mirrors[static_cast<std::size_t>(cell)].cell;
  }

  const Schedule& schedule_;
  const Cutting& cutting_;
  const Cost& cost_;
  const Machine& machine_;
};

void join_sends_to_receives(Script& script, const proofs::Messages& messages) {
  for (int rank = 0; const Part& part : script.parts) {
    for (int task = 0; task < std::ssize(part.tasks); ++task) {
      if (const auto [sender, send] = messages.source_of({rank, task}); sender >= 0) {
        Part& other = script.parts[static_cast<std::size_t>(sender)];
        other.tasks[static_cast<std::size_t>(send)].peer_task = task;
      }
    }
    ++rank;
  }
}

}  // namespace

std::optional<Script> script_of(const Recipe& recipe, const Problem& problem,
                                const Machine& machine, long most_messages) {
  const Cutting cutting{problem, recipe.cost.chunks, recipe.parameters.get(Key::segment)};
  Script script{.hosts = problem.rank_count(),
                .segments = cutting.segments,
                .window = recipe.parameters.get(Key::window, 1)};
  proofs::Messages messages{recipe.part_count};
  long sends = 0;
  for (int rank = 0; rank < recipe.part_count; ++rank) {
    const Schedule schedule = lowered(recipe.schedule_of(rank), [](int) { return true; });
    const Pricer pricer{schedule, cutting, recipe.cost, machine};
    Part part{.dependencies = find_dependencies(schedule)};
    for (const Step& step : schedule.steps) {
      part.tasks.push_back(pricer.task_of(step));
    }
    sends += std::ranges::count(schedule.steps, Action::send, &Step::action);
    if (sends > most_messages / script.segments) {
      return std::nullopt;
    }
    messages.add(schedule);
    script.parts.push_back(std::move(part));
  }
  messages.match();
  join_sends_to_receives(script, messages);
  return script;
}

}  // namespace tutti::simulate
