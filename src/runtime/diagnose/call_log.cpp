#include "runtime/diagnose/call_log.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tutti {
namespace {

constexpr std::array op_names = {"MPI_SUM",  "MPI_PROD", "MPI_MAX",    "MPI_MIN",
                                 "MPI_LAND", "MPI_LOR",  "MPI_LXOR",   "MPI_BAND",
                                 "MPI_BOR",  "MPI_BXOR", "MPI_MAXLOC", "MPI_MINLOC"};
// clang-format off
constexpr std::array element_names = {
    "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float", "double", "long double", "float128", "float16", "bfloat16",
    "complex float", "complex double", "complex long double", "complex float128",
    "short-int pairs", "int pairs", "long-int pairs", "float-int pairs", "double-int pairs",
    "long double-int pairs", "float pairs", "double pairs"};
// clang-format on

}  // namespace

std::string function_name(Collective collective, CallForm form) {
  const std::string_view name = name_of(collective, form);
  return fmt::format("MPI_{:c}{}", name.front() - 'a' + 'A', name.substr(1));
}

std::string describe_reduction(const CallKind& kind) {
  switch (kind.reduction) {
    using enum CallKind::Reduction;
    case predefined:
      return fmt::format("{} of {}", op_names.at(static_cast<std::size_t>(kind.operation.op)),
                         element_names.at(static_cast<std::size_t>(kind.operation.element)));
    case commutative:
      return "a commutative op";
    case non_commutative:
      return "a non-commutative op";
    default:
      return {};
  }
}

std::string describe(const CallRecord& record) {
  if (record.number.team == 0) {
    return "MPI_Finalize";
  }
  const Collective collective = record.kind.collective;
  std::vector<std::string> details;
  if (record.kind.reduction == CallKind::Reduction::invalid) {
    details.emplace_back("arguments that are invalid or unknown to Tutti");
  } else if (collective != Collective::barrier) {
    details.push_back(fmt::format(
        "{}{} bytes", has_uneven_blocks(collective) ? "blocks of up to " : "", record.bytes));
    if (const std::string reduction = describe_reduction(record.kind); !reduction.empty()) {
      details.push_back(reduction);
    }
    if (is_rooted(collective)) {
      details.push_back(fmt::format("root {}", record.kind.root));
    }
  }
  if (!record.state.is_blocking) {
    details.emplace_back("not blocking");
  }
  return details.empty()
             ? function_name(collective)
             : fmt::format("{} ({})", function_name(collective), fmt::join(details, ", "));
}

std::string list_ranks(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) {
      ++last;
    }
    if (last < first + 2) {
      last = first;
    }
    runs.push_back(first == last ? std::to_string(ranks[first])
                                 : fmt::format("{}-{}", ranks[first], ranks[last]));
  }
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(runs, ", "));
}

Records excerpt(Records records, CallRecord call) {
  if (const auto named = std::ranges::find(records, call.call, &CallRecord::call);
      call.number.team == 0 && named != records.end()) {
    call = *named;
  }
  std::erase_if(records, [&](const CallRecord& record) {
    return record.number.team != call.number.team && record.number.team != 0;
  });
  const auto sequence_of = [](const CallRecord& record) {
    return record.number.team != 0 ? record.number.sequence : UINT64_MAX;
  };
  std::ranges::sort(records, {}, sequence_of);
  const auto later = std::ranges::upper_bound(records, call.number.sequence, {}, sequence_of);
  const auto kept_later = std::min<std::ptrdiff_t>(2, records.end() - later);
  records.erase(later, records.end() - kept_later);
  records.erase(records.begin(), records.end() - std::min<std::ptrdiff_t>(most_records_in_excerpt,
                                                                          std::ssize(records)));
  return records;
}

const CallRecord* record_of(const Records& records, CallNumber number) {
  const auto found = std::ranges::find_if(records, [&](const CallRecord& record) {
    return record.number.team == number.team && record.number.sequence == number.sequence;
  });
  return found == records.end() ? nullptr : &*found;
}

bool has_made_later_call(const CallRecord& call, const Records& theirs) {
  return call.state.is_blocking && std::ranges::any_of(theirs, [&](const CallRecord& any) {
           return any.number.team != 0 && any.number.sequence > call.number.sequence;
         });
}

bool has_passed(const CallRecord& call, const Records& theirs) {
  const CallRecord* same = record_of(theirs, call.number);
  return (same != nullptr && same->state.is_finished) || has_made_later_call(call, theirs) ||
         (!theirs.empty() && theirs.back().number.team == 0);
}

Records CallLog::records() const {
  Records whole;
  for (std::size_t place = 0; place < words_.size(); place += record_words) {
    Words values{words_[place].load(std::memory_order_acquire)};
    // Backwards, so that the size is no older than the state.
    for (std::size_t word = record_words - 1; word > 0; --word) {
      values[word] = words_[place + word].load(std::memory_order_acquire);
    }
    if (values[0] != 0 && values[0] == words_[place].load(std::memory_order_relaxed)) {
      whole.push_back(std::bit_cast<CallRecord>(values));
    }
  }
  return whole;
}

}  // namespace tutti
