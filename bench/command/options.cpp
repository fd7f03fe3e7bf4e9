#include "command/options.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cmath>

#include "common/text.hpp"

namespace tutti::bench {
namespace {

constexpr std::string_view help = R"(Usage: mpirun ... tutti-bench BENCHMARK... [OPTION...]

A BENCHMARK is a collective such as allreduce, iallreduce or allreduce_init, all the blocking ones
(all), latency or bandwidth.

OSU's options:
  -m, --message-size [MIN:]MAX[:FACTOR]  sizes, such as 8:8m or 24:6m:4; they double by default
  -i, --iterations N      timed calls at each size; with --compare, in each round
  -x, --warmup N          untimed calls before them
  -M, --mem-limit SIZE    leave out sizes that need a larger buffer (default 512m)
  -f, --full              also the fastest and slowest rank, and the iterations
  -c, --validation        check every result; the exit status is 1 if one is wrong
  -T, --type TYPE,...     mpi_char, mpi_int, mpi_float, mpi_double, or all (the first three)
  -l, --in-place          use MPI_IN_PLACE
  -z, --tail-lat[=P,...]  also percentiles (default 50,90,99)
  -k, --root-rank ROOT    fixed:RANK or rotate
  -t, --num-test-calls N  calls of MPI_Test while a non-blocking call overlaps a computation

Tutti's options:
      --compare           alternate Tutti and the host MPI, and print the speed-up
      --sweep             compare every algorithm too
      --buffers KIND      fresh (rewritten before each call; the default with --compare) or untouched
      --timing KIND       with --compare: one-by-one (each call from a barrier) or back-to-back
      --strided           use every other element of the buffers; not for reductions
      --json FILE         also write the results to FILE, for `tutti report`
  -h, --help
  -v, --version
)";

enum LongOnly : int { compare = UCHAR_MAX + 1, sweep, buffers, timing, strided, json };

// getopt_long, as in OSU, so that "-z50,99" and "-fc" mean what they do there.
constexpr const char* short_options = "-:m:i:x:M:fcT:lz::k:t:hv";
constexpr std::array<option, 20> long_options = {
    {{"message-size", required_argument, nullptr, 'm'},
     {"iterations", required_argument, nullptr, 'i'},
     {"warmup", required_argument, nullptr, 'x'},
     {"mem-limit", required_argument, nullptr, 'M'},
     {"full", no_argument, nullptr, 'f'},
     {"validation", no_argument, nullptr, 'c'},
     {"type", required_argument, nullptr, 'T'},
     {"in-place", no_argument, nullptr, 'l'},
     {"tail-lat", optional_argument, nullptr, 'z'},
     {"root-rank", required_argument, nullptr, 'k'},
     {"num-test-calls", required_argument, nullptr, 't'},
     {"compare", no_argument, nullptr, compare},
     {"sweep", no_argument, nullptr, sweep},
     {"buffers", required_argument, nullptr, buffers},
     {"timing", required_argument, nullptr, timing},
     {"strided", no_argument, nullptr, strided},
     {"json", required_argument, nullptr, json},
     {"help", no_argument, nullptr, 'h'},
     {"version", no_argument, nullptr, 'v'},
     {}}};
constexpr int positional = 1;

template <typename Number>
Number parse_number(std::string_view text, Number least, Number most) {
  text = trimmed(text);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || !(number >= least) ||
      number > most) {
    throw InputError{fmt::format("{:?} is not a number from {} to {}", text, least, most)};
  }
  return number;
}

std::uint64_t parse_bytes(std::string_view text) {
  text = trimmed(text);
  return text.starts_with("2^") ? std::uint64_t{1} << parse_number(text.substr(2), 0, 62)
                                : parse_size(text);
}

void read_sizes(std::string_view text, Options& options) {
  const auto take = [&] {
    const std::string_view piece = text.substr(0, text.find(':'));
    text.remove_prefix(std::min(text.size(), piece.size() + 1));
    return trimmed(piece).empty() ? std::nullopt : std::optional{parse_bytes(piece)};
  };
  options.min_bytes = text.find(':') == std::string_view::npos ? std::nullopt : take();
  options.max_bytes = take();
  options.size_factor = text.empty() ? 2 : parse_number(text, 1.01, 1e6);
}

/// "N", "SIZE:N:N", or "SIZE:N,SIZE:N,...".
Iterations parse_iterations(std::string_view text, int least) {
  constexpr int most = 100'000'000;
  const std::vector<std::string_view> pieces = split(text, ":,");
  if (pieces.size() <= 1) {
    return {{{0, parse_number(text, least, most)}}};
  }
  Iterations iterations;
  for (std::size_t index = 0; index < pieces.size(); index += 2) {
    const bool has_size = index + 1 < pieces.size();
    iterations.up_to_bytes.emplace_back(
        has_size ? parse_bytes(pieces[index]) : 0,
        parse_number(pieces[index + (has_size ? 1 : 0)], least, most));
  }
  return iterations;
}

void read_types(std::string_view text, Options& options) {
  constexpr std::array<std::string_view, 5> names = {"mpi_char", "mpi_int", "mpi_float",
                                                     "mpi_double", "all"};
  constexpr std::array elements = {Element::int8, Element::int32, Element::float32,
                                   Element::float64};
  for (const std::string_view name : split(text, ",")) {
    const std::size_t index = parse_name(name, names, "type");
    if (index < elements.size()) {
      options.elements.push_back(elements[index]);
    } else {
      options.elements.assign(elements.begin(), elements.end() - 1);
    }
  }
}

void read_root(std::string_view text, Options& options) {
  constexpr std::array<std::string_view, 2> names = {"fixed", "rotate"};
  const std::size_t colon = text.find(':');
  options.rotates_root = parse_name(text.substr(0, colon), names, "kind of root") == 1;
  options.root =
      colon == std::string_view::npos ? 0 : parse_number(text.substr(colon + 1), 0, INT_MAX);
}

void read_benchmark(std::string_view name, Options& options) {
  std::vector<std::string_view> names;
  std::ranges::transform(all_collectives, std::back_inserter(names),
                         [](Collective collective) { return name_of(collective); });
  names.insert(names.end(), {"latency", "bandwidth", "all"});
  if (same_name(name.substr(0, 4), "osu_") || same_name(name.substr(0, 4), "mpi_")) {
    name.remove_prefix(4);
  }
  constexpr std::string_view osu_suffix = "_persistent";
  const std::string spelt =
      name.ends_with(osu_suffix)
          ? fmt::format("{}_init", name.substr(0, name.size() - osu_suffix.size()))
          : std::string{name};
  if (const auto call = find_call_name(spelt)) {
    options.benchmarks.push_back({.collective = collective_at(*call),
                                  .form = static_cast<CallForm>(*call / names_per_form)});
    return;
  }
  const std::size_t index =
      parse_name(same_name(name, "bw") ? "bandwidth" : name, names, "benchmark");
  if (names[index] == "all") {
    for (const Collective collective : all_collectives) {
      options.benchmarks.push_back({.collective = collective});
    }
  } else {
    using enum Benchmark::Kind;
    options.benchmarks.push_back({names[index] == "latency" ? latency : bandwidth});
  }
}

void read_option(int code, std::string_view value, Options& options) {
  switch (code) {
    case 'm':
      return read_sizes(value, options);
    case 'T':
      return read_types(value, options);
    case 'k':
      return read_root(value, options);
    case 't':
      options.test_calls = parse_number(value, 0, 1'000'000);
      return;
    case 'i':
      options.iterations = parse_iterations(value, 1);
      return;
    case 'x':
      options.warmup = parse_iterations(value, 0);
      return;
    case 'M':
      options.memory_limit_bytes = parse_bytes(value);
      return;
    case 'z':
      for (const std::string_view piece : split(value.empty() ? "50,90,99" : value, ",")) {
        options.percentiles.push_back(parse_number(piece, 1, 99));
      }
      return;
    case buffers:
      options.is_fresh =
          parse_name(value, std::array<std::string_view, 2>{"fresh", "untouched"}, "kind") == 0;
      return;
    case timing:
      options.is_one_by_one =
          parse_name(value, std::array<std::string_view, 2>{"one-by-one", "back-to-back"},
                     "kind") == 0;
      return;
    case json:
      options.json_file = value;
      return;
    case 'h':
    case 'v':
      options.text_to_show = code == 'h' ? help : "tutti-bench " TUTTI_VERSION_TEXT "\n";
      return;
    default:
      options.is_full |= code == 'f';
      options.validates |= code == 'c';
      options.is_in_place |= code == 'l';
      options.is_strided |= code == strided;
      options.sweeps |= code == sweep;
      options.compares |= code == sweep || code == compare;
  }
}

std::string spelling_of(int code) {
  return code <= UCHAR_MAX
             ? fmt::format("-{}", static_cast<char>(code))
             : fmt::format("--{}", std::ranges::find(long_options, code, &option::val)->name);
}

void check_together(const Options& options) {
  if (options.benchmarks.empty()) {
    throw InputError{"name a benchmark, such as allreduce; see tutti-bench --help"};
  }
  if (options.sweeps &&
      std::ranges::any_of(options.benchmarks, has_edges, &Benchmark::collective)) {
    throw InputError{
        "--sweep: alltoallw and neighbor_* have no algorithms of their own; sweep alltoallv"};
  }
  if (options.compares && !std::ranges::all_of(options.benchmarks, &Benchmark::is_collective)) {
    throw InputError{
        "latency and bandwidth are the host MPI's own, so there is nothing to compare"};
  }
  if ((options.sweeps || options.rotates_root) &&
      std::ranges::count(options.benchmarks, CallForm::persistent, &Benchmark::form) != 0) {
    throw InputError{"a persistent call keeps its algorithm and root; drop --sweep and -k rotate"};
  }
  if (options.is_one_by_one && !options.compares) {
    throw InputError{"--timing is for --compare; OSU's layout times calls one by one"};
  }
  if (options.is_strided && std::ranges::any_of(options.benchmarks, [](const Benchmark& any) {
        return any.is_reduction() || !any.is_collective();
      })) {
    throw InputError{"--strided is only for collectives that do not reduce, such as alltoall"};
  }
  if (options.compares && !options.percentiles.empty()) {
    throw InputError{"-z needs single calls' times, which a comparison does not keep; drop one"};
  }
}

}  // namespace

std::string_view Benchmark::name() const {
  return is_collective()         ? name_of(collective, form)
         : kind == Kind::latency ? "latency"
                                 : "bandwidth";
}

int Iterations::at(std::uint64_t bytes, int otherwise) const {
  for (const auto& [most_bytes, count] : up_to_bytes) {
    if (bytes <= most_bytes) {
      return count;
    }
  }
  return up_to_bytes.empty() ? otherwise : up_to_bytes.back().second;
}

std::vector<Element> Options::elements_for(const Benchmark& benchmark) const {
  if (elements.empty() || !benchmark.has_size()) {
    return {benchmark.is_reduction() ? Element::int32 : Element::int8};
  }
  return elements;
}

std::vector<std::uint64_t> Options::sizes_for(const Benchmark& benchmark,
                                              std::size_t element_bytes) const {
  if (!benchmark.has_size()) {
    return {0};
  }
  const std::uint64_t least = min_bytes.value_or(element_bytes);
  const std::uint64_t usual_most = benchmark.is_collective() ? 1 << 20 : 4 << 20;
  const std::uint64_t most = max_bytes.value_or(std::max(least, usual_most));
  std::vector<std::uint64_t> sizes;
  auto size = static_cast<double>(least);
  while (size <= static_cast<double>(most)) {
    const std::uint64_t bytes = static_cast<std::uint64_t>(size) / element_bytes * element_bytes;
    if ((bytes > 0 || least == 0) && (sizes.empty() || bytes > sizes.back())) {
      sizes.push_back(bytes);
    }
    size = std::max(1.0, size * size_factor);
  }
  if (sizes.empty()) {
    throw InputError{fmt::format("-m: no size from {} to {} holds an element of {}",
                                 format_size(least), format_size(most),
                                 format_size(element_bytes))};
  }
  return sizes;
}

Options parse_options(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "tutti-bench");
  std::vector<char*> words;
  std::ranges::transform(arguments, std::back_inserter(words),
                         [](std::string& word) { return word.data(); });
  const auto count = static_cast<int>(words.size());
  Options options;
  bool names_buffers = false;
  optind = 0;
  for (int code = 0; (code = getopt_long(count, words.data(), short_options, long_options.data(),
                                         nullptr)) != -1;) {
    if (code == '?' || code == ':') {
      const std::string word =
          optopt == 0 ? arguments[static_cast<std::size_t>(optind) - 1] : spelling_of(optopt);
      throw InputError{fmt::format("{:?} {}; see tutti-bench --help", word,
                                   code == ':' ? "needs a value" : "is not understood")};
    }
    if (code == positional) {
      read_benchmark(optarg, options);
      continue;
    }
    try {
      read_option(code, optarg == nullptr ? "" : optarg, options);
    } catch (const InputError& error) {
      throw InputError{fmt::format("{}: {}", spelling_of(code), error.what())};
    }
    names_buffers |= code == buffers;
  }
  for (auto index = static_cast<std::size_t>(optind); index < arguments.size(); ++index) {
    read_benchmark(arguments[index], options);
  }
  options.is_fresh |= options.compares && !names_buffers;
  if (options.text_to_show.empty()) {
    check_together(options);
  }
  return options;
}

}  // namespace tutti::bench
