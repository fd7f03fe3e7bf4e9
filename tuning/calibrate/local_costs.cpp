#include "calibrate/local_costs.hpp"

#include <chrono>
#include <cstring>
#include <vector>

#include "algorithms/coded/packing_kernels.hpp"
#include "reduce/kernels.hpp"
#include "report/statistics.hpp"

namespace tutti::calibrate {
namespace {

constexpr std::size_t cell_words = 4 << 10;
constexpr std::size_t cell_bytes = cell_words * sizeof(std::uint64_t);
constexpr std::size_t vector_words = 16 * cell_words;
constexpr int sweeps = 21;

/// `work` gets the first word of each cell of a vector in turn.
template <typename Work>
double seconds_per_byte(Work&& work) {
  std::vector<double> seconds;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t first = 0; first < vector_words; first += cell_words) {
      work(first);
    }
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return median_of(seconds) / (vector_words * sizeof(std::uint64_t));
}

}  // namespace

void measure_local_costs(Table::Costs& costs) {
  constexpr Operation sum{Op::sum, Element::uint64};
  std::vector<std::uint64_t> input(vector_words);
  std::vector<std::uint64_t> output(vector_words);
  std::vector<std::byte> cell(cell_bytes + coded_header_bytes);
  for (std::size_t index = 0; index < vector_words; ++index) {
    input[index] = static_cast<std::uint32_t>(index * 0x9e3779b9);
  }
  const auto in = [&](std::size_t first) { return reinterpret_cast<std::byte*>(&input[first]); };
  const auto out = [&](std::size_t first) { return reinterpret_cast<std::byte*>(&output[first]); };

  costs.repack_per_byte =
      seconds_per_byte([&](std::size_t first) { std::memcpy(out(first), in(first), cell_bytes); });
  const Kernel add = find_kernel(sum);
  costs.reduce_per_byte = seconds_per_byte(
      [&](std::size_t first) { add(out(first), in(first), cell.data(), cell_words); });
  const coded::PackingKernels& packing = coded::packing_kernels();
  constexpr double passes = 3;
  costs.encode_per_byte = seconds_per_byte([&](std::size_t first) {
                            packing.pack({{in(first)}, {cell.data()}, cell_words, sum, 0});
                            packing.unpack({{cell.data()}, {out(first)}, cell_words, sum, 0});
                          }) /
                          passes;
}

}  // namespace tutti::calibrate
