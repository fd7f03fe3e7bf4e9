#include "report/run_report.hpp"

#include <algorithm>
#include <tuple>

#include "report/json.hpp"

namespace tutti {
namespace {

std::uint64_t count_calls(const RunReport& report, std::optional<std::string_view> algorithm) {
  std::uint64_t count = 0;
  for (const CallRow& row : report.calls) {
    count += !algorithm || row.algorithm == algorithm ? row.count : 0;
  }
  return count;
}

Json json_of(const CallRow& row) {
  return {
      {"collective", row.collective}, {"algorithm", row.algorithm}, {"parameters", row.parameters},
      {"transport", row.transport},   {"min_bytes", row.min_bytes}, {"max_bytes", row.max_bytes},
      {"count", row.count},           {"seconds", row.seconds},     {"reason", row.reason}};
}

/// In the units of a tuning table.
Json json_of(const TimedNetwork& network) {
  return {{"ts_us", network.ts * 1e6},
          {"gap_us", network.gap * 1e6},
          {"tw_ns_per_byte", network.tw * 1e9},
          {"favours_rendezvous", network.favours_rendezvous}};
}

void read_network(const JsonInput& file, RunReport& report) {
  read_json_if_present(file, "spared_bytes", report.spared_bytes);
  if (const auto network = file.find("network"); network != file.end() && !network->is_null()) {
    report.network = {json_field<double>(*network, "ts_us") / 1e6,
                      json_field<double>(*network, "gap_us") / 1e6,
                      json_field<double>(*network, "tw_ns_per_byte") / 1e9,
                      json_field<bool>(*network, "favours_rendezvous")};
  }
}

CallRow call_row_from(const JsonInput& row) {
  CallRow call;
  call.collective = json_field<std::string>(row, "collective");
  call.algorithm = json_field<std::string>(row, "algorithm");
  call.parameters = json_field<std::string>(row, "parameters");
  call.transport = json_field<std::string>(row, "transport");
  call.reason = json_field<std::string>(row, "reason");
  call.min_bytes = json_field<std::uint64_t>(row, "min_bytes");
  call.max_bytes = json_field<std::uint64_t>(row, "max_bytes");
  call.count = json_field<std::uint64_t>(row, "count");
  call.seconds = json_field<double>(row, "seconds");
  return call;
}

template <typename Value>
Json json_or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// It may be negative.
std::optional<double> number_or_null(const JsonInput& object, const char* key) {
  const auto value = object.find(key);
  if (value == object.end() || value->is_null()) {
    return std::nullopt;
  }
  if (!value->is_number()) {
    throw InputError{fmt::format("\"{}\" must be a number or null", key)};
  }
  return value->get<double>();
}

Json json_of(const CallSite& site) {
  Json frames = Json::array();
  for (const CodeFrame& frame : site.frames) {
    frames.push_back({{"module", frame.module},
                      {"offset", frame.offset},
                      {"function", frame.function},
                      {"file", frame.file},
                      {"line", frame.line}});
  }
  return {{"call", site.call},
          {"count", site.count},
          {"seconds", site.seconds},
          {"waiting_seconds", json_or_null(site.waiting_seconds)},
          {"late_rank", json_or_null(site.late_rank)},
          {"frames", frames}};
}

CallSite call_site_from(const JsonInput& row) {
  CallSite site;
  site.call = json_field<std::string>(row, "call");
  site.count = json_field<std::uint64_t>(row, "count");
  site.seconds = json_field<double>(row, "seconds");
  site.waiting_seconds = number_or_null(row, "waiting_seconds");
  if (number_or_null(row, "late_rank")) {
    site.late_rank = json_field<int>(row, "late_rank");
  }
  read_json_list(row, "frames", [&](const JsonInput& place) {
    CodeFrame& frame = site.frames.emplace_back();
    frame.module = json_field<std::string>(place, "module");
    frame.offset = json_field<std::uint64_t>(place, "offset");
    frame.function = json_field<std::string>(place, "function");
    frame.file = json_field<std::string>(place, "file");
    frame.line = json_field<int>(place, "line");
  });
  return site;
}

Json json_of(const Computing& group) {
  return {{"first_rank", group.first_rank},
          {"ranks", group.ranks},
          {"mean_seconds", group.mean_seconds},
          {"most_seconds", group.most_seconds}};
}

Json json_of(const LateRank& late) {
  return {{"rank", late.rank}, {"host", late.host}, {"seconds", late.seconds}};
}

template <typename Item>
Json json_list_of(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) {
    list.push_back(json_of(item));
  }
  return list;
}

/// Reports of release 0.2 lack all of these.
void read_profile(const JsonInput& file, RunReport& report) {
  read_json_if_present(file, "user", report.user);
  read_json_if_present(file, "point_to_point_seconds", report.point_to_point_seconds);
  read_json_if_present(file, "other_mpi_seconds", report.other_mpi_seconds);
  const std::optional<double> low = number_or_null(file, "saved_seconds_low");
  if (const std::optional<double> high = number_or_null(file, "saved_seconds_high"); low && high) {
    report.saved_interval = {*low, *high};
  }
  if (file.contains("call_sites")) {
    read_json_list(file, "call_sites",
                   [&](const JsonInput& row) { report.call_sites.push_back(call_site_from(row)); });
  }
  if (file.contains("computing")) {
    read_json_list(file, "computing", [&](const JsonInput& row) {
      report.computing.push_back({json_field<int>(row, "first_rank"), json_field<int>(row, "ranks"),
                                  json_field<double>(row, "mean_seconds"),
                                  json_field<double>(row, "most_seconds")});
    });
  }
}

/// Reports of release 0.1 lack all of these.
void read_job(const JsonInput& file, RunReport& report) {
  read_json_if_present(file, "program", report.program);
  read_json_if_present(file, "date", report.date);
  read_json_if_present(file, "version", report.version);
  read_json_if_present(file, "table", report.table);
  read_json_if_present(file, "job_seconds", report.job_seconds);
  read_json_if_present(file, "collective_seconds", report.collective_seconds);
  read_json_if_present(file, "waiting_seconds", report.waiting_seconds);
  read_json_if_present(file, "is_partial", report.is_partial);
  report.saved_seconds = number_or_null(file, "saved_seconds");
  if (file.contains("late_ranks")) {
    read_json_list(file, "late_ranks", [&](const JsonInput& row) {
      LateRank& late = report.late_ranks.emplace_back();
      late.rank = json_field<int>(row, "rank");
      late.host = json_field<std::string>(row, "host");
      late.seconds = json_field<double>(row, "seconds");
    });
  }
}

}  // namespace

bool CallRow::has_sizes() const {
  return max_bytes > 0 || (algorithm != "host" && collective.find("barrier") == std::string::npos);
}

void RunReport::add(const CallRow& row) {
  const auto alike = std::ranges::find(calls, row.treatment(), &CallRow::treatment);
  if (alike == calls.end()) {
    calls.push_back(row);
    return;
  }
  alike->min_bytes = std::min(alike->min_bytes, row.min_bytes);
  alike->max_bytes = std::max(alike->max_bytes, row.max_bytes);
  alike->count += row.count;
  alike->seconds += row.seconds;
}

void RunReport::merge(const RunReport& other) {
  for (const CallRow& row : other.calls) {
    add(row);
  }
  for (const std::string& note : other.notes) {
    if (std::ranges::find(notes, note) == notes.end()) {
      notes.push_back(note);
    }
  }

  const int own_weight = std::max(ranks, 1);
  const int other_weight = std::max(other.ranks, 1);
  ranks = own_weight + other_weight;
  const auto mean = [&](double own, double others) {
    return (own * own_weight + others * other_weight) / ranks;
  };
  job_seconds = mean(job_seconds, other.job_seconds);
  collective_seconds = mean(collective_seconds, other.collective_seconds);
  point_to_point_seconds = mean(point_to_point_seconds, other.point_to_point_seconds);
  other_mpi_seconds = mean(other_mpi_seconds, other.other_mpi_seconds);
  is_partial = is_partial || other.is_partial;
  spared_bytes += other.spared_bytes;
}

std::uint64_t RunReport::calls_served() const { return count_calls(*this, {}) - calls_passed(); }
std::uint64_t RunReport::calls_passed() const { return count_calls(*this, "host"); }
std::uint64_t RunReport::calls_copied() const { return count_calls(*this, "copy"); }

std::string_view RunReport::verdict() const {
  // Two runs of one job often differ by as much.
  constexpr double unnoticed_share = 0.05;
  if (!saved_interval) {
    return "unknown";
  }
  const auto [low, high] = *saved_interval;
  if (low > 0 || high < 0) {
    return low > 0 ? "faster" : "slower";
  }
  return std::max(-low, high) <= unnoticed_share * job_seconds ? "no difference" : "unknown";
}

std::string to_json(const RunReport& report) {
  std::vector<CallRow> rows = report.calls;
  std::ranges::stable_sort(
      rows, {}, [](const CallRow& row) { return std::tie(row.collective, row.min_bytes); });
  const std::optional<Interval>& interval = report.saved_interval;
  return json_text({{"program", report.program},
                    {"user", report.user},
                    {"date", report.date},
                    {"version", report.version},
                    {"table", report.table},
                    {"host_mpi", report.host_mpi},
                    {"ranks", report.ranks},
                    {"hosts", report.hosts},
                    {"is_partial", report.is_partial},
                    {"job_seconds", report.job_seconds},
                    {"collective_seconds", report.collective_seconds},
                    {"point_to_point_seconds", report.point_to_point_seconds},
                    {"other_mpi_seconds", report.other_mpi_seconds},
                    {"verdict", report.verdict()},
                    {"saved_seconds", json_or_null(report.saved_seconds)},
                    {"saved_seconds_low", interval ? Json(interval->low) : Json()},
                    {"saved_seconds_high", interval ? Json(interval->high) : Json()},
                    {"waiting_seconds", report.waiting_seconds},
                    {"late_ranks", json_list_of(report.late_ranks)},
                    {"network", report.network ? json_of(*report.network) : Json()},
                    {"spared_bytes", report.spared_bytes},
                    {"calls_served", report.calls_served()},
                    {"calls_passed", report.calls_passed()},
                    {"notes", report.notes},
                    {"calls", json_list_of(rows)},
                    {"call_sites", json_list_of(report.call_sites)},
                    {"computing", json_list_of(report.computing)}});
}

RunReport run_report_from_json(std::string_view text) {
  const JsonInput file = parse_json(text);
  RunReport report;
  read_json_list(file, "calls", [&](const JsonInput& row) { report.add(call_row_from(row)); });
  read_json_list(file, "notes", [&](const JsonInput& note) {
    if (!note.is_string()) {
      throw InputError{"a note must be text"};
    }
    report.notes.push_back(note.get<std::string>());
  });
  report.host_mpi = json_field<std::string>(file, "host_mpi");
  report.ranks = json_field<int>(file, "ranks");
  report.hosts = json_field<int>(file, "hosts");
  read_job(file, report);
  read_network(file, report);
  read_profile(file, report);
  return report;
}

}  // namespace tutti
